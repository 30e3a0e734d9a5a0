"""Probability distributions whose parameters are tensors.

A draw has no slope, and there are two ways round that. `rsample` writes the draw as a smooth function of
the parameters and of plain noise, as a VAE does. Or draw with `sample`, and differentiate `log_prob` of
what came, weighted by how good it was, as a policy gradient does.
"""

from ._continuous import Normal, Uniform
from ._discrete import Bernoulli, Categorical
from ._distribution import Distribution, Independent
from ._kl import kl_divergence, register_kl
from ._vectors import Multinomial, MultivariateNormal

__all__ = [
    "Bernoulli", "Categorical", "Distribution", "Independent", "Multinomial", "MultivariateNormal", "Normal",
    "Uniform", "kl_divergence", "register_kl",
]  # fmt: skip
