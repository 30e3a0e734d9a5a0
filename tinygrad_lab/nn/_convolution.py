"""Convolutions as modules. The maths is in `functional`."""

from collections.abc import Sequence
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ShapeError
from ..tensors.arguments import checked
from ..tensors.tensor import Tensor
from . import functional as F
from ._layers import Weighted
from .functional import conv_padding, need_image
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
        convolve = getattr(F, f"conv{self._axes}d")
        return convolve(input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        none, one = (0,) * self._axes, (1,) * self._axes
        shown = self._settings("kernel_size", "stride")
        shown += self._unusual(padding=none, dilation=one, output_padding=none, groups=1)
        shown += ", bias=False" * (self.bias is None)
        shown += self._unusual(padding_mode="zeros")
        return f"{self.in_channels}, {self.out_channels}, {shown}".replace("'", "")


class Conv1d(_Conv):
    """Slide learned filters along (batch, channels, length)."""

    _axes = 1


class Conv2d(_Conv):
    """Slide learned filters over (batch, channels, height, width)."""


class Conv3d(_Conv):
    """Slide learned filters through (batch, channels, depth, height, width)."""

    _axes = 3


class _ConvTranspose(_Conv):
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
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        need_choice("padding_mode", padding_mode, "zeros")
        window = kernel_size, stride, per_axis("padding", padding, self._axes, least=0), dilation
        super().__init__(in_channels, out_channels, *window, groups, bias, "zeros", device, dtype)
        self.output_padding = per_axis("output_padding", output_padding, self._axes, least=0)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._extra(input, tuple(output_size))
        stamp = getattr(F, f"conv_transpose{self._axes}d")
        return stamp(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )

    def _extra(self, input: Tensor, wanted: tuple[int, ...]) -> list[int]:
        """A strided convolution takes several sizes to one. The output padding chooses among them."""
        n = self._axes
        need_image(type(self).__name__, input, n)
        axes = zip(input.shape[-n:], self.stride, self.padding, self.dilation, self.kernel_size)
        least = tuple((size - 1) * s - 2 * p + d * (k - 1) + 1 for size, s, p, d, k in axes)
        extra = [a - b for a, b in zip(wanted[-n:], least)]
        if len(wanted) not in (n, input.ndim) or not all(0 <= e < s for e, s in zip(extra, self.stride)):
            raise ShapeError(
                f"Shape {input.shape} gives a result of size {least}, or larger by less than the stride "
                f"{self.stride}, so output_size cannot be {wanted}."
            )
        return extra


class ConvTranspose1d(_ConvTranspose):
    """The adjoint of Conv1d: each cell stamps a learned pattern, so a stride enlarges the sequence."""

    _axes = 1


class ConvTranspose2d(_ConvTranspose):
    """The adjoint of Conv2d: each cell stamps a learned pattern, so a stride enlarges the image."""

    _axes = 2


class ConvTranspose3d(_ConvTranspose):
    """The adjoint of Conv3d: each cell stamps a learned pattern, so a stride enlarges the volume."""

    _axes = 3
