"""Tools around a model: for its gradients, its weights, and sequences of different lengths."""

from . import prune, rnn
from ._clipping import clip_grad_norm_, clip_grad_value_
from ._weights import parameters_to_vector, spectral_norm, vector_to_parameters, weight_norm

__all__ = [
    "clip_grad_norm_", "clip_grad_value_", "parameters_to_vector", "prune", "rnn", "spectral_norm",
    "vector_to_parameters", "weight_norm",
]  # fmt: skip
