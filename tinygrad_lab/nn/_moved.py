"""A pickle names each class and function by where it was defined. These keep released names working."""

from typing import Any

from . import _attention, _convolution, _dropout, _embedding, _images, _layers, _norms, _pooling, _transformer
from . import functional as F

_MEMBERS: list[tuple[Any, str, Any]] = [  # where they were, their names, and where they are
    (_attention, "TransformerDecoderLayer TransformerEncoderLayer", _transformer),
    (_images, "AdaptiveAvgPool2d AvgPool1d AvgPool2d MaxPool1d MaxPool2d", _pooling),
    (_images, "Conv1d Conv2d ConvTranspose2d", _convolution),
    (_layers, "BatchNorm1d BatchNorm2d GroupNorm LayerNorm RMSNorm", _norms),
    (_layers, "Dropout", _dropout),
    (_layers, "Embedding", _embedding),
    (vars(F)["_layers"], "batch_norm embedding group_norm layer_norm rms_norm", F),
    (vars(F)["_pooling"], "adaptive_avg_pool2d interpolate", F),
]

for old, names, new in _MEMBERS:
    for name in names.split():
        setattr(old, name, getattr(new, name))
