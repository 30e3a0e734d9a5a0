"""Neural networks: modules own the parameters, and `functional` does the maths. Start with `_module`."""

# isort: off
# fmt: off
from . import functional, init, utils
from ._activations import (
    ELU, GELU, GLU, LeakyReLU, LogSoftmax, PReLU, ReLU, SiLU, Sigmoid, Softmax, Softplus, Tanh,
)
from ._attention import MultiheadAttention, TransformerDecoderLayer, TransformerEncoderLayer
from ._containers import ModuleDict, ModuleList, Sequential
from ._images import (
    AdaptiveAvgPool2d, AvgPool1d, AvgPool2d, CircularPad2d, ConstantPad2d, Conv1d, Conv2d, ConvTranspose2d,
    Fold, MaxPool1d, MaxPool2d, ReflectionPad2d, ReplicationPad2d, Unfold, Upsample, ZeroPad2d,
)
from ._layers import (
    BatchNorm1d, BatchNorm2d, Dropout, Embedding, Flatten, GroupNorm, Identity, LayerNorm, Linear, RMSNorm,
)
from ._losses import (
    BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, HuberLoss, KLDivLoss, L1Loss, MSELoss, NLLLoss,
    SmoothL1Loss,
)
from ._module import Module, Parameter
from ._recurrent import GRU, LSTM, RNN, GRUCell, LSTMCell, RNNBase, RNNCell, RNNCellBase

__all__ = [
    "ELU", "GELU", "GLU", "GRU", "LSTM", "RNN", "AdaptiveAvgPool2d", "AvgPool1d", "AvgPool2d", "BCELoss",
    "BCEWithLogitsLoss", "BatchNorm1d", "BatchNorm2d", "CircularPad2d", "ConstantPad2d", "Conv1d", "Conv2d",
    "ConvTranspose2d", "CrossEntropyLoss", "Dropout", "Embedding", "Flatten", "Fold", "GRUCell", "GroupNorm",
    "HuberLoss", "Identity", "KLDivLoss", "L1Loss", "LSTMCell", "LayerNorm", "LeakyReLU", "Linear",
    "LogSoftmax", "MSELoss", "MaxPool1d", "MaxPool2d", "Module", "ModuleDict", "ModuleList",
    "MultiheadAttention", "NLLLoss", "PReLU", "Parameter", "RMSNorm", "RNNBase", "RNNCell", "RNNCellBase",
    "ReLU", "ReflectionPad2d", "ReplicationPad2d", "Sequential", "SiLU", "Sigmoid", "SmoothL1Loss", "Softmax",
    "Softplus", "Tanh", "TransformerDecoderLayer", "TransformerEncoderLayer", "Unfold", "Upsample",
    "ZeroPad2d", "functional", "init", "utils",
]
# fmt: on
