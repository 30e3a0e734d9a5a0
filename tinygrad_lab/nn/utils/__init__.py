"""Tools around a model: for its gradients, its weights, and sequences of different lengths."""

from . import rnn
from ._clipping import clip_grad_norm_

__all__ = ["clip_grad_norm_", "rnn"]
