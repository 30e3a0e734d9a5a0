"""Functions of several tensors that only line them up: NumPy's ways to stack, and grids of pairs."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ..errors import ShapeError
from ..modes import composite
from ..traits import broadcast_shapes as _common_shape
from .arguments import checked, sizes_of
from .base import Size
from .functions import cat, listed_tensors, meshgrid, stack
from .tensor import Tensor


def _at_least(axes: int, x: Tensor) -> Tensor:
    """A vector becomes a row, and a matrix gets a last axis."""
    x = x.reshape(1) if not x.ndim else x
    x = x.unsqueeze(0) if x.ndim < min(axes, 2) else x
    return x.unsqueeze(2) if x.ndim < axes else x


def _each_at_least(axes: int, tensors: Sequence[Any]) -> Any:
    if len(tensors) == 1 and isinstance(tensors[0], Tensor):
        return _at_least(axes, tensors[0])
    listed = listed_tensors(f"atleast_{axes}d", tensors[0] if len(tensors) == 1 else tensors)
    return tuple(_at_least(axes, x) for x in listed)


def atleast_1d(*tensors: Any) -> Any:
    return _each_at_least(1, tensors)


def atleast_2d(*tensors: Any) -> Any:
    return _each_at_least(2, tensors)


def atleast_3d(*tensors: Any) -> Any:
    return _each_at_least(3, tensors)


@checked
@composite
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side: vectors end to end, and anything else along axis 1."""
    parts = atleast_1d(listed_tensors("hstack", tensors))
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@checked
@composite
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join one under another. A vector counts as a row."""
    return cat(atleast_2d(listed_tensors("vstack", tensors)), 0)


@checked
@composite
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(atleast_3d(listed_tensors("dstack", tensors)), 2)


@checked
@composite
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side. A vector counts as a column."""
    return cat(
        [x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in listed_tensors("column_stack", tensors)], 1
    )


@composite
def block_diag(*tensors: Tensor) -> Tensor:
    """The matrices along a diagonal, among zeros."""
    blocks, rows, start = atleast_2d(listed_tensors("block_diag", tensors)), [], 0
    if any(x.ndim > 2 for x in blocks):
        raise ShapeError(f"block_diag needs matrices or vectors, not shapes {[x.shape for x in tensors]}.")
    width = sum(x.shape[1] for x in blocks)
    for x in blocks:
        rows.append(x.pad(1, start, width))
        start += x.shape[1]
    return cat(rows)


@composite
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one cell from each vector."""
    grids = [grid.flatten() for grid in meshgrid(*tensors)]
    return stack(grids, 1) if len(grids) > 1 else grids[0]


def broadcast_shapes(*shapes: Any) -> Size:
    return Size(_common_shape("broadcast_shapes", *(sizes_of([shape]) for shape in shapes)))


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = _common_shape(
        "broadcast_tensors", *(x.shape for x in listed_tensors("broadcast_tensors", tensors))
    )
    return tuple(x.expand(shape) for x in tensors)


@checked
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for each way to choose r cells of a vector."""
    if input.ndim != 1 or r < 1:
        raise ShapeError(f"combinations needs a vector and r ≥ 1, but got shape {input.shape} and {r}.")
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return input[input.new_tensor(list(choose(range(len(input)), r)), dtype="int64").reshape(-1, r)]


@checked
def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    """Turn positions in reading order into one position along each axis."""
    sizes = sizes_of([shape])
    if indices.array.dtype.kind not in "iu":
        raise TypeError(f"unravel_index needs integers, not {indices.dtype}.")
    return tuple(indices // math.prod(sizes[k + 1 :]) % size for k, size in enumerate(sizes))
