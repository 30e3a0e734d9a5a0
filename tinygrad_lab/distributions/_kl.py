"""KL(p ‖ q): the mean, over draws from p, of log p − log q. It is 0 only if they are the same."""

import math
from collections.abc import Callable
from typing import Any

from ..errors import UnsupportedError
from ..linalg import inv
from ..modes import composite
from ..nn.functional import softplus
from ..tensors.creation import full_like
from ..tensors.tensor import Tensor
from ._continuous import LOG_ROOT_2PI, Normal, Uniform
from ._discrete import Bernoulli, Categorical
from ._distribution import Distribution, Independent, sum_last
from ._vectors import MultivariateNormal

Formula = Callable[[Any, Any], Tensor]
_FORMULAS: dict[tuple[type, type], Formula] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """A decorator that gives `kl_divergence` its formula for a pair of kinds."""

    def register(formula: Formula) -> Formula:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


@composite
def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p ‖ q), for each cell of the batch."""
    for kind_p in type(p).__mro__:
        for kind_q in type(q).__mro__:
            if formula := _FORMULAS.get((kind_p, kind_q)):
                return formula(p, q)
    raise UnsupportedError(
        f"kl_divergence has no formula from {type(p).__name__} to {type(q).__name__}. It takes two "
        "distributions; for tensors of probabilities, use nn.functional.kl_div."
    )


def _term(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """p · log(p / q) for an outcome. It is 0 if p never has it, and else infinite if q never does."""
    return (p * log_ratio).masked_fill(q == 0, math.inf).masked_fill(p == 0, 0)


@register_kl(Categorical, Categorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    return _term(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    """log sigmoid(x) is −softplus(−x), which does not overflow."""
    one = _term(p.probs, q.probs, softplus(-q.logits) - softplus(-p.logits))
    return one + _term(1 - p.probs, 1 - q.probs, softplus(q.logits) - softplus(p.logits))


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, distance = (p.scale / q.scale) ** 2, ((p.loc - q.loc) / q.scale) ** 2
    return 0.5 * (ratio + distance - 1 - ratio.log())


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    """The mean of −log q over p is its value at p's mean, and half of p's spread as q measures it."""
    spread = ((inv(q.scale_tril.tril()) @ p.scale_tril) ** 2).sum((-2, -1))
    return spread / 2 - q.log_prob(p.loc) - p.entropy()


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    sticks_out = (p.low < q.low) | (p.high > q.high)
    return ((q.high - q.low) / (p.high - p.low)).log().masked_fill(sticks_out, math.inf)


@register_kl(Uniform, Normal)
def _uniform_to_normal(p: Uniform, q: Normal) -> Tensor:
    mean_square = p.variance + (p.mean - q.loc) ** 2
    return mean_square / (2 * q.variance) + q.scale.log() + LOG_ROOT_2PI - p.entropy()


@register_kl(Normal, Uniform)
def _normal_to_uniform(p: Normal, q: Uniform) -> Tensor:
    return full_like(p.loc, math.inf)  # some draws always land outside


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise UnsupportedError(f"kl_divergence needs events with the same axes, but got {p} and {q}.")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)
