"""Values and gradients of the distributions, against PyTorch's. tests/interop has their seeded draws."""

import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.parity import agree, tensor_of
from tests.nn.helpers import make, noise, refuses
from tinygrad_lab.distributions import Bernoulli, Categorical, Independent, Normal, Uniform, kl_divergence

REALS, COINS, LABELS = noise(4, 2, 3, seed=5) / 9, noise(4, 1, 3) > 0, np.array([[2], [0], [1], [0]])
KINDS = {  # how to make one from two tensors, of shapes (2, 3) and (3,), and some of its outcomes
    "normal": (lambda d, a, b: d.Normal(a, b.exp()), REALS),
    "normal of a number": (lambda d, a, b: d.Normal(0.5, (a + b).exp()), REALS),
    "uniform": (lambda d, a, b: d.Uniform(-1 - a.exp(), 1 + b.exp()), REALS),
    "bernoulli": (lambda d, a, b: d.Bernoulli((a + b).sigmoid()), COINS.astype(float)),
    "bernoulli of logits": (lambda d, a, b: d.Bernoulli(logits=a * b * 9), COINS.astype(float)),
    "categorical": (lambda d, a, b: d.Categorical((a + b).exp()), LABELS),
    "categorical of logits": (lambda d, a, b: d.Categorical(logits=a * b), LABELS),
    "independent": (lambda d, a, b: d.Independent(d.Normal(a, b.exp()), 1), REALS),
    "covariance": (lambda d, a, b: d.MultivariateNormal(a, a.T @ a + b.exp().diag()), REALS),
    "precision": (lambda d, a, b: d.MultivariateNormal(a, None, a.T @ a + b.exp().diag()), REALS),
    "triangles": (lambda d, a, b: d.MultivariateNormal(b, scale_tril=(a[..., None] * b).exp().tril()), REALS),
    "expanded": (lambda d, a, b: d.Categorical(logits=a * b).expand((4, 2)), LABELS),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
@pytest.mark.parametrize("name", ["log_prob", "entropy", "perplexity", "mean", "variance", "stddev", "mode"])
def test_values_and_gradients(torch, kind, name):
    build, outcomes = KINDS[kind]

    def call(lib, a, b):
        found = getattr(build(lib.distributions, a, b), name)
        return (
            found(tensor_of(lib, outcomes)) if name == "log_prob" else found() if callable(found) else found
        )

    agree(torch, call, noise(2, 3), noise(3), order=2)


@pytest.mark.parametrize("kind", ["normal", "uniform"])
@pytest.mark.parametrize("name", ["cdf", "icdf"])
def test_cdf_and_its_inverse(torch, kind, name):
    def call(lib, a, b, x):
        return getattr(KINDS[kind][0](lib.distributions, a, b), name)(x.sigmoid())

    agree(torch, call, noise(2, 3), noise(3), noise(4, 1, 1), order=2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *((kind, kind) for kind in KINDS),
        ("bernoulli", "bernoulli of logits"),
        ("categorical of logits", "categorical"),
        ("uniform", "normal"),
        ("normal", "uniform"),
    ],
)
def test_kl_divergence(torch, first, second):
    def call(lib, a, b):
        d = lib.distributions
        return d.kl_divergence(KINDS[first][0](d, a, b), KINDS[second][0](d, a / 2 + 0.5, b + 0.3))

    agree(torch, call, noise(2, 3), noise(3), order=1)


def test_multinomial(torch):
    def call(lib, a):
        counts = tensor_of(lib, np.array([[[1.0, 4.0, 0.0]], [[2.0, 2.0, 1.0]]]))
        kinds = (
            lib.distributions.Multinomial(5, a.exp()),
            lib.distributions.Multinomial(5, logits=a).expand((2, 2)),
        )
        return [x for kind in kinds for x in (kind.log_prob(counts), kind.mean, kind.variance)]

    agree(torch, call, noise(2, 3), order=2)


def test_outcomes_that_never_come(torch):
    def call(lib, probs):
        d, even = lib.distributions, probs * 0 + 0.5
        masked = d.Categorical(logits=probs.masked_fill(probs == 0, -math.inf))
        found = [masked.entropy(), masked.log_prob(tensor_of(lib, np.array(0)))]
        for kind in (d.Categorical, d.Bernoulli):
            found += [kind(probs).entropy(), kind(probs).logits, kind(probs).enumerate_support()]
            found += [d.kl_divergence(kind(probs), kind(even)), d.kl_divergence(kind(even), kind(probs))]
        return found

    agree(torch, call, np.array([[0.0, 0.25, 0.75], [1.0, 0.0, 0.0]]), order=1)


@every_kind
def test_draws_have_the_right_shape_and_spread(kind):
    a, b = make(noise(2, 3) / 3, grad=True), make(noise(3) / 3)
    distribution = KINDS[kind][0](tl.distributions, a, b)
    draws = distribution.sample((40, 50))
    assert draws.shape == (40, 50, *distribution.batch_shape, *distribution.event_shape)
    assert not draws.requires_grad
    assert tl.allclose(-distribution.log_prob(draws).mean((0, 1)), distribution.entropy(), atol=0.12)


def test_rsample_sends_the_noise_to_the_scale():
    loc, scale = make([1.0, -2.0], grad=True), make([0.5, 3.0], grad=True)
    draws = Normal(loc, scale).rsample((7,))
    draws.sum().backward()
    assert loc.grad.tolist() == [7, 7] and tl.allclose(scale.grad, ((draws - loc) / scale).sum(0), atol=1e-5)


def test_a_parameter_first_read_under_no_grad_keeps_its_gradient():
    policy = Categorical(logits=make([0.0, 1.0], grad=True))
    with tl.no_grad():
        policy.sample()
    assert policy.probs.requires_grad


@pytest.mark.parametrize(
    ("error", "words", "attempt"),
    [
        (ValueError, ["scale", "-1"], lambda: Normal(0, -1)),
        (ValueError, ["loc", "detect_anomaly"], lambda: Normal(make([0.0, math.nan]), 1)),
        (ValueError, ["(2,)", "(3,)"], lambda: Normal(make([0.0, 0.0]), make([1.0, 1.0, 1.0]))),
        (ValueError, ["list"], lambda: Normal([0.0], 1)),
        (ValueError, ["Tensor", "0.5"], lambda: Normal(0, 1).log_prob(0.5)),
        (TypeError, ["sample((5,))"], lambda: Normal(0, 1).sample(5)),
        (ValueError, ["low", "2"], lambda: Uniform(2, 1)),
        (ValueError, ["from low to high"], lambda: Uniform(0, 1).log_prob(tl.tensor(2.0))),
        (ValueError, ["not both"], lambda: Bernoulli(0.5, 0.5)),
        (ValueError, ["0 to 1", "1.5"], lambda: Bernoulli(1.5)),
        (ValueError, ["0 or 1", "0.5"], lambda: Bernoulli(0.5).log_prob(tl.tensor(0.5))),
        (ValueError, ["axis"], lambda: Categorical(make(0.5))),
        (ValueError, ["at least 0"], lambda: Categorical(make([-1.0, 2.0]))),
        (ValueError, ["sum above 0"], lambda: Categorical(make([0.0, 0.0]))),
        (ValueError, ["0 to 1", "2"], lambda: Categorical(make([1.0, 1.0])).log_prob(make(2))),
        (NotImplementedError, ["log_prob"], lambda: Bernoulli(0.5).rsample()),
        (NotImplementedError, ["Normal to Bernoulli"], lambda: kl_divergence(Normal(0, 1), Bernoulli(0.5))),
        (ValueError, ["1 axes"], lambda: Independent(Normal(0, 1), 1)),
    ],
)
def test_slips_are_named(error, words, attempt):
    refuses(error, words, attempt)


def test_checks_can_be_turned_off():
    assert Uniform(0, 1, validate_args=False).log_prob(tl.tensor(2.0)) == -math.inf
