"""Pooling is Unfold and then a maximum or a mean. Resizing reads cells with Gather."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape, xp
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...ops.convolution import MaxPool
from ...ops.windows import Unfold
from ...tensors.arguments import checked
from ...tensors.creation import ones
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ._convolution import need_image, reaches, windows_of
from ._padding import along, bordered, take
from .checks import Sizes, need_choice, need_floats, need_tensors, per_axis, widened


def _pool_windows(
    name: str,
    n: int,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil: bool,
) -> tuple[Unfold, Shape, list[int]]:
    """The windows, and the cells to add before and after each axis."""
    need_image(name, x, n)
    windows = windows_of(n, kernel, kernel if stride in (None, (), []) else stride, dilation)
    before, after = per_axis("padding", padding, n, least=0), []
    if any(2 * p > k for p, k in zip(before, windows.kernel)):
        raise ArgumentError(f"{name}'s padding {padding} must be at most half of its kernel size {kernel}.")
    for size, p, step, reach in zip(x.shape[-n:], before, windows.stride, reaches(windows)):
        # ceil_mode lets one more window hang over the end, provided that it starts on a real cell.
        room = size + 2 * p - reach - 1
        overhang = -room % step
        after.append(p + overhang if ceil and 0 <= room + overhang < size + p else p)
    return windows, before, after


def _max_pool(x: Tensor, windows: Unfold, before: Shape, after: list[int], ties: str | None) -> Tensor:
    lowest = -math.inf if x.dtype.is_floating_point else np.iinfo(x.array.dtype).min
    border = list(zip(before, after)) if any(after) else []
    return MaxPool(windows, ties, border)(bordered(x, before, after, lowest))


@checked
@composite
def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    ties: str | None = None,
) -> Tensor:
    """The largest cell of each window along a sequence. `ties` is "first", "last", "split" or "all".

    Backward: each window's gradient goes to its largest cell alone.
    """
    plan = _pool_windows("max_pool1d", 1, input, kernel_size, stride, padding, dilation, ceil_mode)
    return _max_pool(input, *plan, ties)


@checked
@composite
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    ties: str | None = None,
) -> Tensor:
    """The largest cell of each window of an image. `ties` is "first", "last", "split" or "all".

    Backward: each window's gradient goes to its largest cell alone.
    """
    plan = _pool_windows("max_pool2d", 2, input, kernel_size, stride, padding, dilation, ceil_mode)
    return _max_pool(input, *plan, ties)


def _avg_pool(x: Tensor, windows: Unfold, before: Shape, after: list[int], count_pad: bool) -> Tensor:
    need_floats("avg_pool", x)
    n = len(before)
    within = tuple(range(-2 * n, -n))
    means = windows(bordered(x, before, after)).mean(within)
    if not any(after) or (count_pad and tuple(after) == before):
        return means
    # Some of the zeros must not count. Pooling ones shows what share of each window does.
    counted = bordered(ones(x.shape[-n:], dtype=x.dtype, device=x.device), before, before, int(count_pad))
    return means / windows(bordered(counted, (0,) * n, [a - b for a, b in zip(after, before)])).mean(within)


@checked
@composite
def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window along a sequence.

    Backward: each window's gradient is shared equally among its cells.
    """
    plan = _pool_windows("avg_pool1d", 1, input, kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(input, *plan, count_include_pad)


@checked
@composite
def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of an image.

    Backward: each window's gradient is shared equally among its cells.
    """
    plan = _pool_windows("avg_pool2d", 2, input, kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(input, *plan, count_include_pad)


def _average_bins(x: Tensor, axis: int, count: int) -> Tensor:
    """The means of `count` bins that cover an axis. If they cannot be equal, they overlap."""
    size, arrays = x.shape[axis], xp(x.array)
    if size % count == 0:
        return x.unflatten(axis, (count, size // count)).mean(axis + 1)
    bins = arrays.arange(count)
    start, end = bins * size // count, ((bins + 1) * size + count - 1) // count
    place = start[:, None] + arrays.arange(size // count + 2)  # enough for the longest bin
    cells = where(along(place < end[:, None], axis, x), take(x, axis, arrays.minimum(place, size - 1)), 0)
    return cells.sum(axis + 1) / along(end - start, axis, x)


@checked
@composite
@widened
def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average down to a given height and width, whatever the input's. None keeps an axis."""
    need_image("adaptive_avg_pool2d", input, 2)
    need_floats("adaptive_avg_pool2d", input)
    sizes: Any = output_size
    if isinstance(sizes, Sequence) and len(sizes) == 2:
        sizes = [old if new is None else new for old, new in zip(input.shape[-2:], sizes)]
    height, width = per_axis("output_size", sizes, 2)
    if height == width == 1 and input.numel():
        return input.mean((-2, -1), keepdim=True)
    return _average_bins(_average_bins(input, input.ndim - 2, height), input.ndim - 1, width)


def _resize(x: Tensor, axis: int, count: int, step: float, mode: str, align_corners: bool | None) -> Tensor:
    """Sample an axis at `count` places, which lie `step` cells apart."""
    last, arrays = x.shape[axis] - 1, xp(x.array)
    if mode == "nearest":  # in float32, as in PyTorch: rounding decides which cell is read at an edge
        return take(x, axis, arrays.minimum(arrays.arange(count, dtype="float32") * step, last))
    place, step = arrays.arange(count, dtype="float64"), 1 if count == last + 1 else step
    place = place * (last / max(count - 1, 1)) if align_corners else (place + 0.5) * step - 0.5
    place = arrays.clip(place, 0, last)
    left = arrays.floor(place)
    share = along((place - left).astype(x.array.dtype), axis, x)
    return take(x, axis, left) * (1 - share) + take(x, axis, arrays.minimum(left + 1, last)) * share


@checked
@composite
def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """Resize the axes after (batch, channels), by copying the nearest cell or blending the neighbours."""
    need_choice("mode", mode, "nearest", "linear", "bilinear")
    (need_tensors if mode == "nearest" else need_floats)("interpolate", input)
    old, n = input.shape[2:], input.ndim - 2
    if n < 1 or 0 in old or n != {"linear": 1, "bilinear": 2}.get(mode, n):
        raise ShapeError(
            f"interpolate cannot use mode={mode!r} on shape {input.shape}. After (batch, channels), "
            "'linear' takes one axis, 'bilinear' two, and 'nearest' any number."
        )
    if (size is None) == (scale_factor is None) or (mode == "nearest" and align_corners is not None):
        raise ArgumentError(
            "interpolate needs either size or scale_factor, and 'nearest' has no align_corners."
        )
    if size is None:
        factors: Any = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * n
        if len(factors) != n:
            raise ShapeError(f"Shape {input.shape} has {n} axes to resize, but scale_factor is {factors}.")
        new = per_axis("The new size", [math.floor(a * f) for a, f in zip(old, factors)], n)
        steps = [1 / factor for factor in factors]
    else:
        new = per_axis("size", size, n)
        steps = [a / b for a, b in zip(old, new)]
    for axis, (count, step) in enumerate(zip(new, steps), 2):
        input = _resize(input, axis, count, step, mode, align_corners)
    return input
