"""Layers and losses as plain functions. Most are short composites, so they need no backward rule."""

# isort: off
# fmt: off
from ...tensors.functions import sigmoid, tanh
from ._activations import elu, gelu, glu, leaky_relu, log_softmax, prelu, relu, silu, softmax, softplus
from ._convolution import conv1d, conv2d, conv_transpose2d, fold, unfold
from ._layers import (
    batch_norm, dropout, embedding, group_norm, layer_norm, linear, normalize, one_hot, rms_norm,
    scaled_dot_product_attention,
)
from ._losses import (
    binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, huber_loss, kl_div, l1_loss,
    mse_loss, nll_loss, smooth_l1_loss,
)
from ._padding import pad
from ._pooling import adaptive_avg_pool2d, avg_pool1d, avg_pool2d, interpolate, max_pool1d, max_pool2d

__all__ = [
    "adaptive_avg_pool2d", "avg_pool1d", "avg_pool2d", "batch_norm", "binary_cross_entropy",
    "binary_cross_entropy_with_logits", "conv1d", "conv2d", "conv_transpose2d", "cross_entropy", "dropout",
    "elu", "embedding", "fold", "gelu", "glu", "group_norm", "huber_loss", "interpolate", "kl_div",
    "l1_loss", "layer_norm", "leaky_relu", "linear", "log_softmax", "max_pool1d", "max_pool2d", "mse_loss",
    "nll_loss", "normalize", "one_hot", "pad", "prelu", "relu", "rms_norm", "scaled_dot_product_attention",
    "sigmoid", "silu", "smooth_l1_loss", "softmax", "softplus", "tanh", "unfold",
]

# These are for the layers, and not public.
from ._convolution import conv_padding as conv_padding
from ._layers import attention_weights as attention_weights, padding_row as padding_row
from ._recurrent import gru_cell as gru_cell, lstm_cell as lstm_cell, rnn_cell as rnn_cell
# fmt: on
