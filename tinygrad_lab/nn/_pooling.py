"""Pooling as modules. The maths is in `functional`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Call, settings
from .functional.checks import Sizes, per_axis


class _Pool(Call):
    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}"
    _axes = 0  # if not 0, the sizes are kept as tuples of this length, as PyTorch keeps them
    kernel_size: Sizes
    stride: Sizes | None
    padding: Sizes

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stride is None:  # by default, the windows just touch
            self.stride = self.kernel_size
        for name in ("kernel_size", "stride", "padding") if self._axes else ():
            setattr(self, name, per_axis(name, getattr(self, name), self._axes, least=0))

    def extra_repr(self) -> str:
        return super().extra_repr() + self._unusual(ties=None)


@settings
class _MaxPool(_Pool):
    _shown = _Pool._shown + ", dilation={dilation}, ceil_mode={ceil_mode}"
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0
    dilation: Sizes = 1
    return_indices: bool = False
    ceil_mode: bool = False
    _: KW_ONLY
    ties: str | None = None


class MaxPool1d(_MaxPool):
    """The largest cell of each window along a sequence. `ties` is "first", "last", "split" or "all"."""

    function = F.max_pool1d


class MaxPool2d(_MaxPool):
    """The largest cell of each window of an image. `ties` is "first", "last", "split" or "all"."""

    function = F.max_pool2d


class MaxPool3d(_MaxPool):
    """The largest cell of each window of a volume. `ties` is "first", "last", "split" or "all"."""

    function = F.max_pool3d


@settings
class _MaxUnpool(_Pool):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:  # type: ignore[override]
        return type(self).function(input, indices, output_size=output_size, **self._options())


class MaxUnpool1d(_MaxUnpool):
    """Put each maximum back where MaxPool1d(return_indices=True) found it, among zeros."""

    function = F.max_unpool1d
    _axes = 1


class MaxUnpool2d(_MaxUnpool):
    """Put each maximum back where MaxPool2d(return_indices=True) found it, among zeros."""

    function = F.max_unpool2d
    _axes = 2


class MaxUnpool3d(_MaxUnpool):
    """Put each maximum back where MaxPool3d(return_indices=True) found it, among zeros."""

    function = F.max_unpool3d
    _axes = 3


@settings
class _AvgPool(_Pool):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0
    ceil_mode: bool = False
    count_include_pad: bool = True


class AvgPool1d(_AvgPool):
    """The mean of each window along a sequence."""

    function = F.avg_pool1d
    _axes = 1


@settings
class AvgPool2d(_AvgPool):
    """The mean of each window of an image."""

    function = F.avg_pool2d
    divisor_override: int | None = None


@settings
class AvgPool3d(_AvgPool):
    """The mean of each window of a volume."""

    function = F.avg_pool3d
    divisor_override: int | None = None


@settings
class _LPPool(Call):
    norm_type: float
    kernel_size: Sizes
    stride: Sizes | None = None
    ceil_mode: bool = False


class LPPool1d(_LPPool):
    """(Σ xᵖ) ^ (1 / p) over each window along a sequence."""

    function = F.lp_pool1d


class LPPool2d(_LPPool):
    """(Σ xᵖ) ^ (1 / p) over each window of an image."""

    function = F.lp_pool2d


class LPPool3d(_LPPool):
    """(Σ xᵖ) ^ (1 / p) over each window of a volume."""

    function = F.lp_pool3d


@settings
class _Adaptive(Call):
    _shown = "output_size={output_size}"
    output_size: int | Sequence[int | None]


class AdaptiveAvgPool1d(_Adaptive):
    """Average down to a given length, whatever the input's."""

    function = F.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_Adaptive):
    """Average down to a given height and width, whatever the input's."""

    function = F.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_Adaptive):
    """Average down to a given depth, height and width, whatever the input's."""

    function = F.adaptive_avg_pool3d


@settings
class _AdaptiveMax(_Adaptive):
    return_indices: bool = False
    _: KW_ONLY
    ties: str | None = None


class AdaptiveMaxPool1d(_AdaptiveMax):
    """Take maxima down to a given length, whatever the input's."""

    function = F.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMax):
    """Take maxima down to a given height and width, whatever the input's."""

    function = F.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMax):
    """Take maxima down to a given depth, height and width, whatever the input's."""

    function = F.adaptive_max_pool3d
