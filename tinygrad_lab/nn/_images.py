"""Unfolding, resizing and padding as modules. The maths is in `functional`."""

from collections.abc import Sequence
from typing import Any

from ..tensors.arguments import checked
from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Call, Stateless, settings
from .functional.checks import Sizes


@settings
class Unfold(Call):
    """Each window of an image as a column."""

    function = F.unfold
    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1


@settings
class Fold(Call):
    """Add columns back into an image: the adjoint of Unfold."""

    function = F.fold
    output_size: Sizes
    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1


@settings
class Upsample(Call):
    """Resize by copying the nearest cell, or by blending the neighbours."""

    function = F.interpolate
    size: Sizes | None = None
    scale_factor: float | Sequence[float] | None = None
    mode: str = "nearest"
    align_corners: bool | None = None
    recompute_scale_factor: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (factor := self.scale_factor) is not None:
            self.scale_factor = tuple(map(float, factor)) if isinstance(factor, Sequence) else float(factor)

    def extra_repr(self) -> str:
        return self._settings("size" if self.scale_factor is None else "scale_factor", "mode")


class UpsamplingNearest2d(Upsample):
    """Upsample, by copying the nearest cell."""

    @checked
    def __init__(self, size: Sizes | None = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor)


class UpsamplingBilinear2d(Upsample):
    """Upsample, by blending the neighbours, with the corners kept in place."""

    @checked
    def __init__(self, size: Sizes | None = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "bilinear", True)


@settings
class PixelShuffle(Call):
    """Enlarge an image by a factor r, by laying each r² channels out as a block of pixels."""

    function = F.pixel_shuffle
    upscale_factor: int


@settings
class PixelUnshuffle(Call):
    """Undo PixelShuffle."""

    function = F.pixel_unshuffle
    downscale_factor: int


@settings
class _Pad(Stateless):
    """`padding` is one width for all sides, or (left, right, top, bottom, front, back) as far as they go."""

    _mode, _axes, _shown = "constant", 2, "{padding}"
    padding: Sizes

    def __post_init__(self) -> None:
        super().__post_init__()
        self.padding = self._sides()

    def _sides(self) -> tuple[int, ...]:
        return tuple(self.padding) if isinstance(self.padding, Sequence) else (self.padding,) * 2 * self._axes

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self._sides(), self._mode, getattr(self, "value", None))


@settings
class _ConstantPad(_Pad):
    _shown = "padding={padding}, value={value}"
    value: float


class ZeroPad1d(_Pad):
    """A border of zeros, for a sequence."""

    _axes = 1


class ZeroPad2d(_Pad):
    """A border of zeros, for an image."""

    _axes = 2


class ZeroPad3d(_Pad):
    """A border of zeros, for a volume."""

    _axes = 3


class ConstantPad1d(_ConstantPad):
    """A border filled with `value`, for a sequence."""

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """A border filled with `value`, for an image."""

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """A border filled with `value`, for a volume."""

    _axes = 3


class ReflectionPad1d(_Pad):
    """A mirrored border, for a sequence."""

    _mode, _axes = "reflect", 1


class ReflectionPad2d(_Pad):
    """A mirrored border, for an image."""

    _mode, _axes = "reflect", 2


class ReflectionPad3d(_Pad):
    """A mirrored border, for a volume."""

    _mode, _axes = "reflect", 3


class ReplicationPad1d(_Pad):
    """A border that repeats the edge, for a sequence."""

    _mode, _axes = "replicate", 1


class ReplicationPad2d(_Pad):
    """A border that repeats the edge, for an image."""

    _mode, _axes = "replicate", 2


class ReplicationPad3d(_Pad):
    """A border that repeats the edge, for a volume."""

    _mode, _axes = "replicate", 3


class CircularPad1d(_Pad):
    """A border that wraps round from the opposite side, for a sequence."""

    _mode, _axes = "circular", 1


class CircularPad2d(_Pad):
    """A border that wraps round from the opposite side, for an image."""

    _mode, _axes = "circular", 2


class CircularPad3d(_Pad):
    """A border that wraps round from the opposite side, for a volume."""

    _mode, _axes = "circular", 3
