"""Convolution, pooling, padding and resizing as modules. The maths is in `functional`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ShapeError
from ..tensors.arguments import checked
from ..tensors.tensor import Tensor
from . import functional as F
from ._layers import Weighted
from ._module import Stateless, settings
from .functional import conv_padding
from .functional.checks import Sizes, need_choice, per_axis


class _Conv(Weighted):
    _axes, _transposed = 2, False

    @checked
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        need_choice("padding_mode", padding_mode, "zeros", "reflect", "replicate", "circular")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ShapeError(
                f"{in_channels} and {out_channels} channels must both divide into {groups} groups."
            )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = per_axis("kernel_size", kernel_size, self._axes)
        self.stride = per_axis("stride", stride, self._axes)
        self.dilation = per_axis("dilation", dilation, self._axes)
        border, _ = conv_padding(padding, self.kernel_size, stride, dilation)
        self.padding: Any = padding if isinstance(padding, str) else border
        self.padding_mode = padding_mode
        first, second = (in_channels, out_channels) if self._transposed else (out_channels, in_channels)
        super().__init__((first, second // groups, *self.kernel_size), out_channels, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            pairs = list(zip(*conv_padding(padding, self.kernel_size, self.stride, self.dilation)))
            input, padding = F.pad(input, [n for pair in pairs[::-1] for n in pair], self.padding_mode), 0
        convolve = F.conv1d if self._axes == 1 else F.conv2d
        return convolve(input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        none, one = (0,) * self._axes, (1,) * self._axes
        usual = {
            "padding": none,
            "dilation": one,
            "output_padding": none,
            "groups": 1,
            "padding_mode": "zeros",
        }
        changed = [name for name, value in usual.items() if getattr(self, name, value) != value]
        shown = self._settings("kernel_size", "stride", *changed)
        return (
            f"{self.in_channels}, {self.out_channels}, {shown}{', bias=False' if self.bias is None else ''}"
        )


class Conv1d(_Conv):
    """Slide learned filters along (batch, channels, length)."""

    _axes = 1


class Conv2d(_Conv):
    """Slide learned filters over (batch, channels, height, width)."""


class ConvTranspose2d(_Conv):
    """The adjoint of Conv2d: each cell stamps a learned pattern, so a stride enlarges the image."""

    _transposed = True

    @checked
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        *,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        padding = per_axis("padding", padding, 2, least=0)
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            "zeros",
            device,
            dtype,
        )
        self.output_padding = per_axis("output_padding", output_padding, 2, least=0)

    def forward(self, input: Tensor) -> Tensor:
        return F.conv_transpose2d(
            input,
            self.weight,
            self.bias,
            self.stride,
            self.padding,
            self.output_padding,
            self.groups,
            self.dilation,
        )


class _Call(Stateless):
    """Calls its `function` with its settings."""

    function: ClassVar[Callable[..., Tensor]]

    def __post_init__(self) -> None:
        super().__post_init__()
        if getattr(self, "stride", 1) is None:  # by default, pooling windows just touch
            self.stride: Sizes | None = self.kernel_size

    def forward(self, input: Tensor) -> Tensor:
        return type(self).function(input, **self._options())


@settings
class _MaxPool(_Call):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0
    dilation: Sizes = 1
    _: KW_ONLY
    ceil_mode: bool = False
    ties: str | None = None


class MaxPool1d(_MaxPool):
    """The largest cell of each window along a sequence. `ties` is "first", "last", "split" or "all"."""

    function = F.max_pool1d


class MaxPool2d(_MaxPool):
    """The largest cell of each window of an image. `ties` is "first", "last", "split" or "all"."""

    function = F.max_pool2d


@settings
class _AvgPool(_Call):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0
    ceil_mode: bool = False
    count_include_pad: bool = True


class AvgPool1d(_AvgPool):
    """The mean of each window along a sequence."""

    function = F.avg_pool1d


class AvgPool2d(_AvgPool):
    """The mean of each window of an image."""

    function = F.avg_pool2d


@settings
class AdaptiveAvgPool2d(_Call):
    """Average down to a given height and width, whatever the input's."""

    function = F.adaptive_avg_pool2d
    output_size: int | Sequence[int | None]


@settings
class Unfold(_Call):
    """Each window of an image as a column."""

    function = F.unfold
    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1


@settings
class Fold(_Call):
    """Add columns back into an image: the adjoint of Unfold."""

    function = F.fold
    output_size: Sizes
    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1


@settings
class Upsample(_Call):
    """Resize by copying the nearest cell, or by blending the neighbours."""

    function = F.interpolate
    size: Sizes | None = None
    scale_factor: float | Sequence[float] | None = None
    mode: str = "nearest"
    align_corners: bool | None = None


@settings
class ZeroPad2d(Stateless):
    """A border of zeros: one width for all sides, or (left, right, top, bottom)."""

    padding: Sizes
    _mode = "constant"

    def forward(self, input: Tensor) -> Tensor:
        sides = self.padding if isinstance(self.padding, Sequence) else (self.padding,) * 4
        return F.pad(input, sides, self._mode, getattr(self, "value", None))


@settings
class ConstantPad2d(ZeroPad2d):
    """A border filled with `value`."""

    value: float


class ReflectionPad2d(ZeroPad2d):
    """A border that mirrors the image."""

    _mode = "reflect"


class ReplicationPad2d(ZeroPad2d):
    """A border that repeats the image's edge."""

    _mode = "replicate"


class CircularPad2d(ZeroPad2d):
    """A border that wraps round from the opposite side."""

    _mode = "circular"
