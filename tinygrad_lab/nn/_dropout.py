"""Dropout as modules. They act while training, and do nothing after `eval()`."""

from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Call, settings
from .functional.checks import need_fraction


@settings
class _Dropout(Call):
    _shown = "p={p}, inplace={inplace}"
    p: float = 0.5
    inplace: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        need_fraction("The dropout probability", self.p)

    def forward(self, input: Tensor) -> Tensor:
        return type(self).function(input, self.p, self.training, self.inplace)


class Dropout(_Dropout):
    """Zero each cell with chance p."""

    function = F.dropout


class Dropout1d(_Dropout):
    """Zero each whole channel of (batch, channels, length) with chance p."""

    function = F.dropout1d


class Dropout2d(_Dropout):
    """Zero each whole channel of (batch, channels, height, width) with chance p."""

    function = F.dropout2d


class Dropout3d(_Dropout):
    """Zero each whole channel of (batch, channels, depth, height, width) with chance p."""

    function = F.dropout3d


class AlphaDropout(_Dropout):
    """The dropout that goes with SELU: it keeps a mean of 0 and a variance of 1."""

    function = F.alpha_dropout
