"""Methods that rearrange cells. Where PyTorch returns a view of the same memory, so do these."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

from ..arrays.devices import Shape, xp
from ..core.record import apply
from ..errors import ArgumentError, ShapeError
from ..modes import composite
from ..ops.kinks import Where
from ..ops.reductions import Broadcast
from ..ops.shapes import Diagonal, Flip, Permute, Place, Reshape, Slice
from ..ops.windows import Cat, Narrow, Pad, Unfold
from .arguments import Dims, axes_of, axis_of, checked_methods, sizes_of, whole
from .base import TensorBase
from .views import view as take_view


def _listed(value: Any) -> Shape:
    return sizes_of([value])


@checked_methods
class Shapes(TensorBase):
    def narrow(self, axis: int, start: int, length: int) -> Self:
        """`length` cells from `start` along `axis`. A negative start counts from the end."""
        axis, start = axis_of(axis, self.array.shape), whole(start, "narrow's start")
        if self.array.shape and -self.array.shape[axis] <= start < 0:
            start += self.array.shape[axis]
        return take_view(Narrow(axis, start, whole(length, "narrow's length")), self)

    def pad(self, axis: int, start: int, full_extent: int) -> Self:
        """This tensor at `start` along `axis`, among zeros, `full_extent` long: the adjoint of narrow."""
        op = Pad(
            axis_of(axis, self.array.shape), whole(start, "pad's start"), whole(full_extent, "pad's extent")
        )
        return apply(op, self)

    def reshape(self, *sizes: Any, shape: Sequence[int] | None = None) -> Self:
        """The same cells in another shape; one size may be -1. It copies only if it must."""
        shape = sizes_of(sizes, shape)
        if shape.count(-1) == 1 and (known := -math.prod(shape)) > 0 and self.array.size % known == 0:
            shape = tuple(self.array.size // known if size == -1 else size for size in shape)
        return take_view(Reshape(shape), self)

    def view(self, *sizes: Any, size: Sequence[int] | None = None) -> Self:
        """Like `reshape`, but it never copies."""
        result = self.reshape(sizes_of(sizes, size))
        if result.version is not self.version and self.array.size:
            raise ShapeError(
                f"view cannot show shape {self.shape} as {result.shape}: after a transpose or a slice, the "
                "cells are not in reading order in memory. Use reshape(), or contiguous() first."
            )
        return result

    def view_as(self, other: TensorBase) -> Self:
        return self.view(other.shape)

    def reshape_as(self, other: TensorBase) -> Self:
        return self.reshape(other.shape)

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Self:
        first, last = axis_of(start_dim, self.array.shape), axis_of(end_dim, self.array.shape) + 1
        if first >= last:
            raise ShapeError(
                f"flatten's start_dim {start_dim} comes after its end_dim {end_dim} in {self.shape}."
            )
        shape = (*self.array.shape[:first], math.prod(self.array.shape[first:last]), *self.array.shape[last:])
        return self if shape == self.array.shape else self.reshape(shape)

    def unflatten(self, dim: int, sizes: Sequence[int]) -> Self:
        axis = axis_of(dim, self.array.shape)
        return self.reshape(*self.array.shape[:axis], *sizes, *self.array.shape[axis + 1 :])

    def squeeze(self, dim: Dims = None) -> Self:
        axes = () if dim in ((), []) else axes_of(dim, self.array.shape)
        return self.reshape(
            [size for axis, size in enumerate(self.array.shape) if size != 1 or axis not in axes]
        )

    def unsqueeze(self, dim: int) -> Self:
        axis = axis_of(dim, self.array.shape, extra=1)
        return self.reshape(*self.array.shape[:axis], 1, *self.array.shape[axis:])

    def permute(self, *order: Any, dims: Sequence[int] | None = None) -> Self:
        return take_view(
            Permute(tuple(axis_of(dim, self.array.shape) for dim in sizes_of(order, dims))), self
        )

    def transpose(self, dim0: int, dim1: int) -> Self:
        a, b = axis_of(dim0, self.array.shape), axis_of(dim1, self.array.shape)
        return take_view(Permute(tuple({a: b, b: a}.get(axis, axis) for axis in range(self.ndim))), self)

    def movedim(self, source: int | Sequence[int], destination: int | Sequence[int]) -> Self:
        moved, places = (
            [axis_of(dim, self.array.shape) for dim in _listed(dims)] for dims in (source, destination)
        )
        order = [axis for axis in range(self.ndim) if axis not in moved]
        for place, axis in sorted(zip(places, moved, strict=True)):
            order.insert(place, axis)
        return self.permute(order[: self.ndim])

    def t(self) -> Self:
        if self.ndim > 2:
            raise ShapeError(f"t() is for matrices, not shape {self.shape}. Use transpose(dim0, dim1).")
        return self.T

    @property
    def T(self) -> Self:
        return self.permute(range(self.ndim)[::-1])

    @property
    def mT(self) -> Self:
        self._need_matrix("mT")
        n = self.array.ndim
        return take_view(Permute((*range(n - 2), n - 1, n - 2)), self)

    def _need_matrix(self, name: str) -> None:
        if self.ndim < 2:
            raise ShapeError(f"{name} needs at least two axes, but the shape is {self.shape}.")

    def expand(self, *sizes: Any, size: Sequence[int] | None = None) -> Self:
        """Repeat axes of size 1 without copying; -1 keeps an axis as it is."""
        shape = sizes_of(sizes, size)
        old = (-1,) * (len(shape) - self.ndim) + self.array.shape
        return take_view(Broadcast(tuple(was if new == -1 else new for was, new in zip(old, shape))), self)

    broadcast_to = expand

    def expand_as(self, other: TensorBase) -> Self:
        return self.expand(other.shape)

    @composite
    def repeat(self, *sizes: Any, repeats: Sequence[int] | None = None) -> Self:
        """Lay copies of the whole tensor side by side, so many along each axis."""
        counts = sizes_of(sizes, repeats)
        if len(counts) < self.ndim:
            raise ShapeError(f"repeat needs a count for each axis of shape {self.shape}, but got {counts}.")
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self.array.shape))
        spaced = self.reshape([n for _, size in pairs for n in (1, size)])
        return spaced.expand([n for pair in pairs for n in pair]).clone().reshape([a * b for a, b in pairs])

    def tile(self, *sizes: Any, dims: Sequence[int] | None = None) -> Self:
        counts = sizes_of(sizes, dims)
        return self.repeat((1,) * (self.ndim - len(counts)) + counts)

    def flip(self, *axes: Any, dims: Dims = None) -> Self:
        listed = sizes_of(axes, None if dims is None else _listed(dims))
        return apply(Flip(axes_of(listed, self.array.shape) if listed else ()), self)

    @composite
    def roll(self, shifts: int | Sequence[int], dims: Dims = None) -> Self:
        if dims is None or not self.array.shape:
            return self.flatten().roll(shifts, 0).reshape(self.array.shape)
        if len(_listed(shifts)) != len(_listed(dims)):
            raise ArgumentError(f"roll needs one shift for each axis, but got {shifts} for {dims}.")
        result = self
        for shift, dim in zip(_listed(shifts), _listed(dims)):
            size = self.size(dim)
            wrapped = shift % max(size, 1)
            front, back = result.split([size - wrapped, wrapped], dim)
            result = apply(Cat(axis_of(dim, self.array.shape), [wrapped, size - wrapped]), back, front)
        return result

    @composite
    def tril(self, diagonal: int = 0) -> Self:
        return apply(Where(), self._offsets("tril") <= diagonal, self, False)

    @composite
    def triu(self, diagonal: int = 0) -> Self:
        return apply(Where(), self._offsets("triu") >= diagonal, self, False)

    def _offsets(self, name: str) -> Any:
        """How far each cell lies to the right of the main diagonal."""
        self._need_matrix(name)
        rows, columns = (xp(self).arange(size) for size in self.array.shape[-2:])
        return columns - rows[:, None]

    @composite
    def diagonal(self, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Self:
        if axis_of(dim1, self.array.shape) == axis_of(dim2, self.array.shape):
            raise ShapeError(f"A diagonal needs two different axes of {self.shape}, not {dim1} and {dim2}.")
        matrix = self.movedim((dim1, dim2), (-2, -1))
        corner = (*[slice(None)] * (self.ndim - 2), slice(max(-offset, 0), None), slice(max(offset, 0), None))
        return take_view(Diagonal(), take_view(Slice(corner), matrix) if offset else matrix)

    @composite
    def diag(self, diagonal: int = 0) -> Self:
        """A matrix's diagonal as a vector, or a vector as the diagonal of a matrix."""
        if self.ndim == 2:
            return self.diagonal(diagonal).clone()
        if self.ndim != 1:
            raise ShapeError(f"diag needs a vector or a matrix, not shape {self.shape}. Use diagonal().")
        square, size = apply(Place(Diagonal(), self.array.shape * 2), self), len(self) + abs(diagonal)
        return square.pad(0, max(-diagonal, 0), size).pad(1, max(diagonal, 0), size) if diagonal else square

    def split(self, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Self, ...]:
        """Pieces of one length (the last may be shorter), or of the listed lengths."""
        size, lengths = self.size(dim), split_size_or_sections
        if not isinstance(lengths, Sequence):
            each = whole(lengths, "A piece's length")
            lengths = [min(each, size - start) for start in range(0, size, max(each, 1))] or [0]
        if sum(lengths) != size or min(lengths, default=0) < 0:
            raise ShapeError(
                f"split cannot cut axis {dim} of shape {self.shape} into {split_size_or_sections}."
            )
        starts = itertools.accumulate(lengths, initial=0)
        return tuple(self.narrow(dim, start, length) for start, length in zip(starts, lengths))

    def chunk(self, chunks: int, dim: int = 0) -> tuple[Self, ...]:
        if chunks < 1:
            raise ArgumentError(f"chunk needs at least 1 chunk, not {chunks}.")
        return self.split(-(-self.size(dim) // chunks) or [0] * chunks, dim)

    def unbind(self, dim: int = 0) -> tuple[Self, ...]:
        before = (slice(None),) * axis_of(dim, self.array.shape)
        return tuple(take_view(Slice((*before, k)), self) for k in range(self.size(dim)))

    def __iter__(self) -> Iterator[Self]:
        return (take_view(Slice((k,)), self) for k in range(len(self)))

    @composite
    def unfold(self, dimension: int, size: int, step: int) -> Self:
        """Sliding windows along one axis; a new last axis runs within each window. This is a copy."""
        if not self.array.shape:
            return self.reshape(1).unfold(dimension, size, step).reshape(size)
        windows = apply(Unfold((size,), (step,), (1,)), self.movedim(dimension, -1))
        return windows.movedim(-1, axis_of(dimension, self.array.shape))
