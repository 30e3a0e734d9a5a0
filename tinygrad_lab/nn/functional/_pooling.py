"""Pooling is Unfold and then a maximum or a mean."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape
from ...core.state import state
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...ops.convolution import MaxPool
from ...ops.indexing import check_range
from ...ops.windows import Unfold
from ...tensors.arguments import checked
from ...tensors.creation import arange, ones
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ._convolution import need_image, reaches, windows_of
from ._padding import bordered
from .checks import Sizes, need_floats, need_shape, need_tensors, per_axis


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


def winners(windows: Tensor, places: Tensor, axes: Shape, ties: str | None) -> Tensor:
    """For each window, the place of its largest cell: the one that gets the gradient. Padding's is −1."""
    windows = windows.detach()
    best = ((windows == windows.amax(axes, keepdim=True)) | windows.isnan()) & (places >= 0)
    if ties == "last":
        return where(best, places, -1).amax(axes)
    return where(best, places, np.iinfo("int64").max).amin(axes)


def max_pool(
    x: Tensor, windows: Unfold, before: Shape, after: list[int], indices: bool, ties: str | None
) -> Any:
    lowest = -math.inf if x.dtype.is_floating_point else np.iinfo(x.array.dtype).min
    op = MaxPool(windows, ties, list(zip(before, after)) if any(after) else [])
    padded, n = bordered(x, before, after, lowest), len(before)
    if not indices:
        return op(padded)
    numbers = arange(math.prod(x.shape[-n:]), device=x.device).reshape(x.shape[-n:])  # in reading order
    places = windows(bordered(numbers, before, after, -1))
    return op(padded), winners(windows(padded.detach()), places, tuple(range(-2 * n, -n)), op.ties)


@checked
@composite
def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    ties: str | None = None,
) -> Any:
    """The largest cell of each window along a sequence. `ties` is "first", "last", "split" or "all".

    Backward: each window's gradient goes to its largest cell alone.
    """
    plan = _pool_windows("max_pool1d", 1, input, kernel_size, stride, padding, dilation, ceil_mode)
    return max_pool(input, *plan, return_indices, ties)


@checked
@composite
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    ties: str | None = None,
) -> Any:
    """The largest cell of each window of an image. `ties` is "first", "last", "split" or "all".

    Backward: each window's gradient goes to its largest cell alone.
    """
    plan = _pool_windows("max_pool2d", 2, input, kernel_size, stride, padding, dilation, ceil_mode)
    return max_pool(input, *plan, return_indices, ties)


@checked
@composite
def max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    ties: str | None = None,
) -> Any:
    """The largest cell of each window of a volume. `ties` is "first", "last", "split" or "all".

    Backward: each window's gradient goes to its largest cell alone.
    """
    plan = _pool_windows("max_pool3d", 3, input, kernel_size, stride, padding, dilation, ceil_mode)
    return max_pool(input, *plan, return_indices, ties)


def _unpooled_size(x: Tensor, windows: Unfold, padding: Shape, wanted: Sequence[int] | None) -> Shape:
    n = len(padding)
    usual = [
        (a - 1) * s + k - 2 * p for a, s, k, p in zip(x.shape[-n:], windows.stride, windows.kernel, padding)
    ]
    size = tuple(usual if wanted is None else wanted[-n:] if len(wanted) == n + 2 else wanted)
    if (
        len(size) != n
        or min(size) < 1
        or any(abs(a - b) >= s for a, b, s in zip(size, usual, windows.stride))
    ):
        raise ShapeError(
            f"Shape {x.shape} unpools to size {tuple(usual)}, give or take less than the stride "
            f"{windows.stride}, so output_size cannot be {size}."
        )
    return size


def _max_unpool(
    n: int, x: Tensor, indices: Tensor, kernel: Sizes, stride: Sizes | None, padding: Sizes, size: Any
) -> Tensor:
    name = f"max_unpool{n}d"
    need_image(name, x, n)
    need_tensors(name, indices)
    need_shape(name, x.shape, x, index=indices)
    windows = windows_of(n, kernel, kernel if stride is None else stride, 1)
    size = _unpooled_size(x, windows, per_axis("padding", padding, n, least=0), size)
    advice = f"The result has size {size}. If the pooling's input was larger, pass its shape as output_size."
    check_range(indices.array, 0, math.prod(size), "The index", advice)
    values, places, blank = x.flatten(-n), indices.flatten(-n), x.new_zeros(*x.shape[:-n], math.prod(size))
    if state.convention != "pytorch":
        return blank.scatter(-1, places, values).unflatten(-1, size)
    # If a cell won two windows, one copy overwrites the other. PyTorch still gives both the gradient.
    endless = values.isinf()  # inf − inf would be NaN
    nothing, kept = (
        (values - values.detach()).masked_fill(endless, 0),
        where(endless, values, values.detach()),
    )
    return blank.scatter(-1, places, kept).scatter_add(-1, places, nothing).unflatten(-1, size)


@checked
@composite
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each maximum back where max_pool1d found it, among zeros.

    Backward: each value takes the gradient at the place where it was put.
    """
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


@checked
@composite
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each maximum back where max_pool2d found it, among zeros.

    Backward: each value takes the gradient at the place where it was put.
    """
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


@checked
@composite
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each maximum back where max_pool3d found it, among zeros.

    Backward: each value takes the gradient at the place where it was put.
    """
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)


def _avg_pool(
    x: Tensor, windows: Unfold, before: Shape, after: list[int], count_pad: bool, divisor: int | None = None
) -> Tensor:
    need_floats("avg_pool", x)
    n = len(before)
    within = tuple(range(-2 * n, -n))
    if divisor == 0:
        raise ArgumentError("divisor_override cannot be 0. For plain sums, pass 1.")
    if divisor is not None:
        return windows(bordered(x, before, after)).sum(within) / divisor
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
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of an image.

    Backward: each window's gradient is shared equally among its cells.
    """
    plan = _pool_windows("avg_pool2d", 2, input, kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(input, *plan, count_include_pad, divisor_override)


@checked
@composite
def avg_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of a volume.

    Backward: each window's gradient is shared equally among its cells.
    """
    plan = _pool_windows("avg_pool3d", 3, input, kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(input, *plan, count_include_pad, divisor_override)


def _lp_pool(n: int, x: Tensor, p: float, kernel: Sizes, stride: Sizes | None, ceil: bool) -> Tensor:
    windows, before, after = _pool_windows(f"lp_pool{n}d", n, x, kernel, stride, 0, 1, ceil)
    if p == 0:
        raise ArgumentError("norm_type cannot be 0, since the result is a sum to the power 1 / norm_type.")
    if math.isinf(p):
        sign = math.copysign(1, p)
        return sign * max_pool(sign * x.abs(), windows, before, after, False, None)
    total = _avg_pool(x**p, windows, before, after, True) * math.prod(windows.kernel)
    return total.masked_fill(total == 0, 0) ** (1 / p)  # the mask stops the root's infinite slope at 0


@checked
@composite
def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """(Σ xᵖ) ^ (1 / p) over each window along a sequence: a sum at p = 1, and nearer a maximum as p grows."""
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


@checked
@composite
def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """(Σ xᵖ) ^ (1 / p) over each window of an image: a sum at p = 1, and nearer a maximum as p grows."""
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


@checked
@composite
def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """(Σ xᵖ) ^ (1 / p) over each window of a volume: a sum at p = 1, and nearer a maximum as p grows."""
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)
