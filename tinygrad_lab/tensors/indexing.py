"""x[key], x[key] = value, and the methods that take a tensor of indices."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from ..arrays.devices import Array, Shape, check_same_device, xp
from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError, DtypeError, RangeError, ShapeError
from ..modes import composite
from ..ops.indexing import Gather, GatherAlong, ScatterAdd, check_range
from ..ops.logic import Nonzero
from ..ops.writes import Overwrite
from .arguments import axis_of, checked_methods
from .base import TensorBase
from .data import to_write
from .keys import is_mask, select_cells
from .writes import check_fits, update, write


def _checked_index(name: str, x: TensorBase, axis: int, index: Any) -> Array:
    if not isinstance(index, TensorBase) or (index.array.dtype.kind != "i" and index.array.size):
        found = index.dtype if isinstance(index, TensorBase) else type(index).__name__
        raise DtypeError(f"{name} needs a tensor of integers as its index, not {found}. Call .long() on it.")
    check_same_device(name, [x.array, index.array])
    check_range(index.array, 0, x.shape[axis], f"{name}'s index", f"This is axis {axis} of shape {x.shape}.")
    return index if index.array.dtype.kind == "i" else index.to(dtype="int64")


def _along(name: str, x: Any, dim: int, index: Any) -> tuple[GatherAlong, Any, Any]:
    """The op of gather and scatter, with x and the index checked, and each given at least one axis."""
    axis, x = axis_of(dim, x.shape), x if x.shape else x.reshape(1)
    index = _checked_index(name, x, axis, index)
    index = index if index.shape else index.reshape(1)
    if index.ndim != x.ndim or any(n > x.shape[k] for k, n in enumerate(index.shape) if k != axis):
        raise ShapeError(
            f"{name} along axis {axis} of shape {x.shape} cannot use an index of shape {index.shape}: it "
            "needs as many axes, and to be no longer on the others."
        )
    return GatherAlong(axis), x, index


def _source(name: str, x: Any, src: Any, shape: Shape) -> Any:
    """The corner of `src` that an index of this shape covers."""
    if src.dtype != x.dtype:
        raise DtypeError(f"{name} cannot put {src.dtype} into {x.dtype}. Convert one with .to(dtype).")
    src = src if src.shape else src.to(x.device).reshape(1)
    check_same_device(name, [x.array, src.array])
    if src.ndim != len(shape) or any(n > size for n, size in zip(shape, src.shape)):
        raise ShapeError(f"{name} needs a source of shape {shape}, but got {src.shape}.")
    return src if src.shape == shape else src[tuple(map(slice, shape))]


def _slices(x: Any, dim: int, index: Any, source: Any) -> tuple[Gather, Any, Any, Any]:
    """The op of index_add, and its operands, checked."""
    axis, x = axis_of(dim, x.shape), x if x.shape else x.reshape(1)
    op, index = Gather(axis), _checked_index("index_add", x, axis, index).flatten()
    shape = op.infer_shape(x.shape, index.shape)
    if (source.shape or (1,)) != shape:
        raise ShapeError(f"index_add needs a source of shape {shape}, but got {source.shape}.")
    return op, x, index, _source("index_add", x, source, shape)


def _adds_exactly(x: Any) -> bool:
    """Can totals be made in x's own memory? Other dtypes need wider ones."""
    return x.dtype.name in ("float32", "float64")


def _winners(x: Any, own: Any, dim: int, index: Any, src: Any, largest: bool) -> tuple[Any, Any]:
    """Which cells of x, of those that take part, and which of src are the best in their place."""
    ranked, order = src.sort(dim, descending=not largest)
    place = Overwrite((), x.array.shape, GatherAlong(axis_of(dim, x.shape)))  # the last one written stays
    best = apply(place, x, ranked, index.gather(dim, order))
    best = (best.maximum(x) if largest else best.minimum(x)).where(own, best)
    return own & ((x == best) | x.isnan()), (src == best.gather(dim, index)) | src.isnan()


@checked_methods
class Indexing(TensorBase):
    def __getitem__(self, key: Any) -> Self:
        view, gather, indices = select_cells(self, key)
        return view if gather is None else apply(gather, view, *indices)

    def __setitem__(self, key: Any, value: Value) -> None:
        value = to_write(self, value)
        if is_mask(key) and key.shape == self.shape and not value.shape:  # this way needs no GPU sync
            self.masked_fill_(key.to(self.device), value)
            return
        view, gather, indices = select_cells(self, key)
        shape = view.shape if gather is None else gather.infer_shape(view.shape, *(i.shape for i in indices))
        while value.ndim > len(shape) and value.shape[0] == 1:
            value = value.squeeze(0)
        check_fits(value, shape)
        write(view, value, gather, indices)

    def gather(self, dim: int, index: Value) -> Self:
        """out[i, j] = self[index[i, j], j] for dim 0, and likewise along any axis."""
        op, x, cells = _along("gather", self, dim, index)
        result = apply(op, x, cells)
        return result if index.shape else result.reshape(())

    @composite
    def scatter_add(self, dim: int, index: Value, src: Value) -> Self:
        """Add each cell of `src` where `gather` would have read it: its adjoint."""
        op, x, index = _along("scatter_add", self, dim, index)
        result = x + apply(ScatterAdd(op, x.shape), _source("scatter_add", x, src, index.shape), index)
        return result if self.shape else result.reshape(())

    @composite
    def scatter(self, dim: int, index: Value, src: Value = None, *, value: Value = None) -> Self:
        """Write each cell of `src`, or one number, where `gather` would have read it."""
        return self.clone().scatter_(dim, index, src, value=value)

    @composite
    def scatter_reduce(
        self, dim: int, index: Value, src: Value, reduce: str, *, include_self: bool = True
    ) -> Self:
        """Each cell becomes the "sum", "mean", "amax" or "amin" of itself and the values sent to it."""
        if reduce not in ("sum", "mean", "amax", "amin"):
            raise ArgumentError(f"scatter_reduce can take the sum, mean, amax or amin, but not {reduce!r}.")
        _, x, index = _along("scatter_reduce", self, dim, index)
        src, zeros = _source("scatter_reduce", x, src, index.shape), x.new_zeros(x.shape, dtype="int64")
        sent = index.new_ones(index.shape, dtype="bool")
        own = (zeros.scatter_add(dim, index, sent.long()) == 0) | include_self
        if reduce in ("amax", "amin"):  # the mean of the winners, so that tied ones share the gradient
            own, sent = _winners(x.detach(), own, dim, index, src.detach(), reduce == "amax")
        total = x.masked_fill(~own, 0).scatter_add(dim, index, src.masked_fill(~sent, 0))
        if reduce != "sum":
            count = own.long().scatter_add(dim, index, sent.long())
            total = total.div(count, rounding_mode=None if x.is_floating_point() else "floor").to(x.dtype)
        return total.reshape(self.shape)

    def index_select(self, dim: int, index: Value) -> Self:
        """The slices along `dim` that a vector of indices names."""
        axis, x = axis_of(dim, self.shape), self if self.shape else self.reshape(1)
        index = _checked_index("index_select", x, axis, index)
        if index.ndim > 1:
            raise RangeError(f"index_select needs a vector of indices, not shape {index.shape}.")
        result = apply(Gather(axis), x, index.flatten())
        return result if self.shape else result.reshape(())

    @composite
    def index_add(self, dim: int, index: Value, source: Value, *, alpha: float = 1) -> Self:
        """Add the slices of `source` where `index_select` would have read them: its adjoint."""
        op, x, index, source = _slices(self, dim, index, source)
        added = apply(ScatterAdd(op, x.shape), source, index)
        return x.add(added, alpha=alpha) if self.shape else x.add(added, alpha=alpha).reshape(())

    def scatter_(self, dim: int, index: Value, src: Value = None, *, value: Value = None) -> Self:
        if (src is None) == (value is None):
            raise TypeError("scatter needs either src or value.")
        op, x, index = _along("scatter", self, dim, index)
        src = value if src is None else src
        new = _source("scatter", x, src, index.shape) if isinstance(src, TensorBase) else to_write(x, src)
        write(x, new, op, [index])
        return self

    def scatter_add_(self, dim: int, index: Value, src: Value) -> Self:
        if not _adds_exactly(self):
            return update(self, Indexing.scatter_add, dim, index, src)
        op, x, index = _along("scatter_add", self, dim, index)
        write(x, _source("scatter_add", x, src, index.shape), op, [index], add=True)
        return self

    def index_add_(self, dim: int, index: Value, source: Value, *, alpha: float = 1) -> Self:
        if not _adds_exactly(self):
            return update(self, Indexing.index_add, dim, index, source, alpha=alpha)
        op, x, index, source = _slices(self, dim, index, source)
        write(x, source if alpha == 1 else source * alpha, op, [index], add=True)
        return self

    @composite
    def repeat_interleave(self, repeats: Value = None, dim: int | None = None) -> Self:
        """Repeat each slice in turn: [a, b] becomes [a, a, b, b]. Alone, [1, 2] gives [0, 1, 1]."""
        if repeats is None:
            return (self.new_ones(len(self)).cumsum(0) - 1).repeat_interleave(self)
        x, axis = (self.flatten(), 0) if dim is None else (self, axis_of(dim, self.shape))
        counts = np.array(repeats.tolist() if isinstance(repeats, TensorBase) else repeats)
        if counts.shape not in ((), (1,), (x.size(axis),)) or (counts < 0).any():
            raise ArgumentError(f"Axis {axis} of shape {x.shape} cannot be repeated {counts.tolist()} times.")
        index = np.arange(x.size(axis)).repeat(counts.astype("int64"))
        return apply(Gather(axis), x, xp(x.array).asarray(index))

    def nonzero(self, *, as_tuple: bool = False) -> Any:
        """The positions of the cells that are not 0: a row for each, or a tensor for each axis."""
        rows = apply(Nonzero(), self if self.shape else self.reshape(1))
        return tuple(row.clone() for row in rows) if as_tuple else rows[: self.ndim].T.contiguous()
