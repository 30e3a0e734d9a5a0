"""Resizing, one axis at a time: each new cell is a weighted sum of a few old ones, which Gather reads."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Array, Shape, xp
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...tensors.arguments import checked
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ._adaptive import adaptive_mean
from ._convolution import need_image
from ._padding import along, take
from .checks import Sizes, need_choice, need_floats, need_tensors, per_axis

Factors = float | Sequence[float] | None

# The modes that blend neighbours, and how many axes each resizes. The others resize any number.
_BLENDS = {"linear": 1, "bilinear": 2, "trilinear": 3, "bicubic": 2, "lanczos": 2}


def cubic(distance: Any, a: float = -0.75) -> tuple[Any, Any]:
    """A cell's weight in Keys' cubic: its formula for distances up to 1, and the one for 1 to 2."""
    d = distance
    return ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)


def _weighted(x: Tensor, axis: int, places: Array, weights: Array) -> Tensor:
    """New cell i is Σ weights[i] · x[places[i]]. A place beyond the edge reads the edge."""
    arrays = xp(x.array)
    cells = take(x, axis, arrays.asarray(np.clip(places, 0, x.shape[axis] - 1)))
    if not weights.all():  # so that an infinite cell which takes no part makes no NaN
        cells = where(along(arrays.asarray(weights != 0), axis, x), cells, 0)
    return (cells * along(arrays.asarray(weights.astype(x.array.dtype)), axis, x)).sum(axis + 1)


def _nearest(x: Tensor, axis: int, count: int, step: float, offset: float) -> Tensor:
    arrays = xp(x.array)  # in float32, as in PyTorch: rounding decides which cell is read at an edge
    places = (arrays.arange(count, dtype="float32") + offset) * step
    return take(x, axis, arrays.minimum(places, x.shape[axis] - 1))


def _linear(x: Tensor, axis: int, places: Array) -> Tensor:
    last, arrays = x.shape[axis] - 1, xp(x.array)
    places = arrays.asarray(np.clip(places, 0, last))
    left = arrays.floor(places)
    share = along((places - left).astype(x.array.dtype), axis, x)
    return take(x, axis, left) * (1 - share) + take(x, axis, arrays.minimum(left + 1, last)) * share


def _cubic(x: Tensor, axis: int, places: Array) -> Tensor:
    cells = np.floor(places)[:, None] + np.arange(-1, 3)
    distance = abs(cells - places[:, None])
    return _weighted(x, axis, cells, np.where(distance <= 1, *cubic(distance)))


def _antialiased(x: Tensor, axis: int, count: int, step: float, mode: str) -> Tensor:
    """When shrinking, the filter widens with the step, so that no old cell is skipped."""
    reach, stretch = {"bilinear": 1, "bicubic": 2, "lanczos": 3}[mode], max(step, 1)
    centers = (np.arange(count)[:, None] + 0.5) * step
    first = np.maximum(np.floor(centers - reach * stretch + 0.5), 0)
    cells = first + np.arange(math.ceil(2 * reach * stretch) + 1)
    d = abs(cells + 0.5 - centers) / stretch
    filters = {
        "bilinear": 1 - d,
        "bicubic": np.where(d <= 1, *cubic(d, -0.5)),
        "lanczos": np.sinc(d) * np.sinc(d / 3),
    }
    weights = np.where((d < reach) & (cells < x.shape[axis]), filters[mode], 0)
    return _weighted(x, axis, cells, weights / weights.sum(1, keepdims=True))


def _resize(
    x: Tensor, axis: int, count: int, step: float, mode: str, corners: Any, antialias: bool
) -> Tensor:
    """Sample an axis at `count` places, which lie `step` cells apart, or else run from corner to corner."""
    if mode not in _BLENDS:
        return _nearest(x, axis, count, step, 0.5 if mode == "nearest-exact" else 0.0)
    if corners:
        step = (x.shape[axis] - 1) / (count - 1) if count > 1 else 0
    if count == x.shape[axis] and (antialias or mode != "bicubic"):
        step = 1
    if antialias:
        return _antialiased(x, axis, count, step, mode)
    places = np.arange(count) * step if corners else (np.arange(count) + 0.5) * step - 0.5
    return (_cubic if mode == "bicubic" else _linear)(x, axis, places.astype("float64"))


def _check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    need_choice("mode", mode, "nearest", "nearest-exact", "area", *_BLENDS)
    (need_tensors if "nearest" in mode else need_floats)("interpolate", input)
    n = input.ndim - 2
    if n < 1 or 0 in input.shape[2:] or n != _BLENDS.get(mode, min(n, 3) if mode == "area" else n):
        raise ShapeError(
            f"interpolate cannot use mode={mode!r} on shape {input.shape}. After (batch, channels), 'linear' "
            "takes one axis, 'bilinear', 'bicubic' and 'lanczos' two, 'trilinear' three, and 'nearest' any."
        )
    if mode not in _BLENDS and align_corners is not None:
        raise ArgumentError(f"mode={mode!r} has no align_corners. Leave it out.")
    if antialias and _BLENDS.get(mode) != 2:
        raise ArgumentError(f"antialias is for 'bilinear', 'bicubic' and 'lanczos', not for {mode!r}.")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ArgumentError("mode='lanczos' needs antialias=True, and no align_corners.")


def _plan(shape: Shape, size: Sizes | None, factor: Factors, recompute: Any) -> tuple[Shape, list[float]]:
    """The new sizes, and how many old cells apart the new ones lie."""
    old, n = shape[2:], len(shape) - 2
    if (size is None) == (factor is None) or (recompute and factor is None):
        raise ArgumentError("interpolate needs either size or scale_factor, and can recompute only a factor.")
    if size is not None:
        new = per_axis("size", size, n)
        return new, [a / b for a, b in zip(old, new)]
    factors: Any = factor if isinstance(factor, Sequence) else [factor] * n
    if len(factors) != n:
        raise ShapeError(f"Shape {shape} has {n} axes to resize, but scale_factor is {factors}.")
    new = per_axis("The new size", [math.floor(a * f) for a, f in zip(old, factors)], n)
    return new, [a / b if recompute else 1 / f for a, b, f in zip(old, new, factors)]


@checked
@composite
def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the axes after (batch, channels), by copying the nearest cell or blending the neighbours."""
    _check_mode(input, mode, align_corners, antialias)
    new, steps = _plan(input.shape, size, scale_factor, recompute_scale_factor)
    if mode == "area":
        return adaptive_mean("interpolate", input, len(new), new)
    for axis, (count, step) in enumerate(zip(new, steps), 2):
        input = _resize(input, axis, count, step, mode, align_corners, antialias)
    return input


@checked
def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The older name of `interpolate`."""
    warnings.warn("upsample is outdated. Call interpolate, with the same arguments.", stacklevel=3)
    return interpolate(input, size, scale_factor, mode, align_corners)


def _need_pixels(name: str, input: Tensor, factor: int) -> None:
    need_tensors(name, input)
    per_axis("The factor", factor, 1)
    if input.ndim < 3:
        need_image(name, input, 2)


@checked
@composite
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Enlarge an image by a factor r, by laying each r² channels out as an r × r block of pixels."""
    _need_pixels("pixel_shuffle", input, upscale_factor)
    (*batch, channels, height, width), r = input.shape, upscale_factor
    if channels % r**2:
        raise ShapeError(f"pixel_shuffle by {r} needs a multiple of {r**2} channels, but got {input.shape}.")
    blocks = input.reshape(math.prod(batch) * channels // r**2, r, r, height, width).permute(0, 3, 1, 4, 2)
    return blocks.reshape(*batch, channels // r**2, height * r, width * r).clone()


@checked
@composite
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Undo pixel_shuffle: each r × r block of pixels becomes r² channels."""
    _need_pixels("pixel_unshuffle", input, downscale_factor)
    (*batch, channels, height, width), r = input.shape, downscale_factor
    if height % r or width % r:
        raise ShapeError(f"pixel_unshuffle needs a height and width that {r} divides, but got {input.shape}.")
    blocks = input.reshape(math.prod(batch) * channels, height // r, r, width // r, r).permute(0, 2, 4, 1, 3)
    return blocks.reshape(*batch, channels * r**2, height // r, width // r).clone()
