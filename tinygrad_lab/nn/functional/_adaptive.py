"""Pooling to a given size, whatever the input's. Each axis is cut into that many bins, which may overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Array, Shape, xp
from ...core.record import wrap
from ...modes import composite
from ...ops.conventions import current, tie_rule
from ...ops.ties import Amax
from ...tensors.arguments import checked
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ._convolution import need_image, windows_of
from ._padding import along, take
from ._pooling import max_pool, winners
from .checks import need_floats, per_axis, widened

OutputSize = int | Sequence[int | None]  # None keeps an axis


def _counts(name: str, x: Tensor, n: int, sizes: Any) -> Shape:
    need_image(name, x, n)
    if isinstance(sizes, Sequence) and len(sizes) == n:
        sizes = [old if new is None else new for old, new in zip(x.shape[-n:], sizes)]
    return per_axis("output_size", sizes, n)


def _bins(size: int, count: int) -> tuple[Array, Array]:
    """A row of places for each bin. The rows are of one length, so a mask tells which places count."""
    bins = np.arange(count)[:, None]
    start, end = bins * size // count, ((bins + 1) * size + count - 1) // count
    places = start + np.arange((end - start).max())
    return np.minimum(places, end - 1), places < end


def _average_bins(x: Tensor, axis: int, count: int) -> Tensor:
    size = x.shape[axis]
    if size % count == 0:
        return x.unflatten(axis, (count, size // count)).mean(axis + 1)
    places, inside = map(xp(x.array).asarray, _bins(size, count))
    cells = where(along(inside, axis, x), take(x, axis, places), 0)
    return cells.sum(axis + 1) / along(inside.sum(axis=1), axis, x)


@widened
def adaptive_mean(name: str, x: Tensor, n: int, output_size: OutputSize) -> Tensor:
    counts = _counts(name, x, n, output_size)
    need_floats(name, x)
    if max(counts) == 1 and x.numel():
        return x.mean(tuple(range(-n, 0)), keepdim=True)
    for axis, count in enumerate(counts, x.ndim - n):
        x = _average_bins(x, axis, count)
    return x


def _boxes(sizes: Shape, counts: Shape) -> tuple[Array, Array]:
    """`_bins` for several axes, with their cells numbered in reading order: shape (*counts, cells)."""
    n = len(sizes)
    places, inside = np.array(0), np.array(True)
    for k, (size, count) in enumerate(zip(sizes, counts)):
        others = [axis for axis in range(2 * n) if axis not in (k, n + k)]
        own, is_own = (np.expand_dims(table, others) for table in _bins(size, count))
        places, inside = places * size + own, inside & is_own
    return places.reshape(*counts, -1), inside.reshape(*counts, -1)


def _adaptive_max(n: int, x: Tensor, output_size: OutputSize, indices: bool, ties: str | None) -> Any:
    counts = _counts(f"adaptive_max_pool{n}d", x, n, output_size)
    sizes, ties = x.shape[-n:], tie_rule(ties, current().max_pool)
    if not any(size % count for size, count in zip(sizes, counts)):
        kernel = [size // count for size, count in zip(sizes, counts)]
        return max_pool(x, windows_of(n, kernel, kernel, 1), (0,) * n, [0] * n, indices, ties)
    places, inside = _boxes(sizes, counts)
    numbers = xp(x.array).asarray(places.astype("int64"))
    windows = take(x.flatten(-n), x.ndim - n, numbers)
    largest = Amax((x.ndim,), ties=ties, among=lambda cells: xp(cells).asarray(inside))(windows)
    return (largest, winners(windows, wrap(numbers), (-1,), ties)) if indices else largest


@checked
@composite
def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average down to a given length, whatever the input's. None keeps an axis."""
    return adaptive_mean("adaptive_avg_pool1d", input, 1, output_size)


@checked
@composite
def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average down to a given height and width, whatever the input's. None keeps an axis."""
    return adaptive_mean("adaptive_avg_pool2d", input, 2, output_size)


@checked
@composite
def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average down to a given depth, height and width, whatever the input's. None keeps an axis."""
    return adaptive_mean("adaptive_avg_pool3d", input, 3, output_size)


@checked
@composite
def adaptive_max_pool1d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False, *, ties: str | None = None
) -> Any:
    """Take maxima down to a given length, whatever the input's.

    Backward: each bin's gradient goes to its largest cell alone.
    """
    return _adaptive_max(1, input, output_size, return_indices, ties)


@checked
@composite
def adaptive_max_pool2d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False, *, ties: str | None = None
) -> Any:
    """Take maxima down to a given height and width, whatever the input's.

    Backward: each bin's gradient goes to its largest cell alone.
    """
    return _adaptive_max(2, input, output_size, return_indices, ties)


@checked
@composite
def adaptive_max_pool3d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False, *, ties: str | None = None
) -> Any:
    """Take maxima down to a given depth, height and width, whatever the input's.

    Backward: each bin's gradient goes to its largest cell alone.
    """
    return _adaptive_max(3, input, output_size, return_indices, ties)
