"""x[key], and writes to it. A key has integers, slices and None, or else index arrays side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape
from ...errors import RangeError
from . import hlo
from .functions import aligned, where
from .symbol import Symbol, provides


def _in_full(key: Any, ndim: int) -> list[Any]:
    """With a part for every axis."""
    parts = [*key] if isinstance(key, tuple) else [key]
    at = next((k for k, part in enumerate(parts) if part is ...), len(parts))
    missing = ndim - sum(part is not None and part is not ... for part in parts)
    return [*parts[:at], *[slice(None)] * missing, *parts[at + 1 :]]


def ranges_of(key: Any, shape: Shape) -> tuple[list[range], Shape]:
    """The rising range that a key with no arrays takes from each axis, and the axes that it reverses."""
    parts = [part for part in _in_full(key, len(shape)) if part is not None]
    taken = [range(size)[part] for size, part in zip(shape, parts)]
    ranges = [r if isinstance(r, range) else range(r, r + 1) for r in taken]
    return [r if r.step > 0 else r[::-1] for r in ranges], tuple(
        k for k, r in enumerate(ranges) if r.step < 0
    )


def _refuse_outside(*is_outside: Any) -> None:
    if any(is_outside):
        raise RangeError("An index is out of bounds. Run the step without tl.compile to see which.")


class _Places:
    """The cells that index arrays name, as `gather` and `scatter` want them."""

    def __init__(self, key: Any, shape: Shape) -> None:
        parts = _in_full(key, len(shape))
        self.axes = [k for k, part in enumerate(parts) if not isinstance(part, slice)]
        indices = [hlo.constant(parts[k], "int64") for k in self.axes]
        # XLA would quietly move an index that is out of bounds, so the host is told of one.
        self.outside = [
            ((index < -shape[k]) | (index >= shape[k])).any()
            for k, index in zip(self.axes, indices)
            if isinstance(parts[k], Symbol)
        ]
        indices = aligned(*(where(i < 0, i + shape[k], i) for k, i in zip(self.axes, indices)))
        first, self.picked = self.axes[0], indices[0].shape
        self.table = hlo.concatenate([index.reshape(*self.picked, 1) for index in indices], len(self.picked))
        self.shape = (*shape[:first], *self.picked, *shape[self.axes[-1] + 1 :])
        self.whole = [k for k in range(len(self.shape)) if not first <= k < first + len(self.picked)]

    def tested(self, result: Symbol) -> Symbol:
        return hlo.tested(result, _refuse_outside, *self.outside)


@provides()
def getitem(x: Symbol, key: Any) -> Symbol:
    if any(getattr(part, "shape", None) is not None for part in _in_full(key, x.ndim)):
        return _gather(x, _Places(key, x.shape))
    ranges, backwards = ranges_of(key, x.shape)
    return hlo.flip(hlo.cut(x, ranges), backwards).reshape(np.broadcast_to(0, x.shape)[key].shape)


def _gather(x: Symbol, at: _Places) -> Symbol:
    sizes = hlo.integers([1 if k in at.axes else size for k, size in enumerate(x.shape)])
    numbers = (
        f"#stablehlo.gather<offset_dims = {at.whole}, collapsed_slice_dims = {at.axes}, "
        f"start_index_map = {at.axes}, index_vector_dim = {len(at.picked)}>"
    )
    text = f'"stablehlo.gather"($, $) <{{dimension_numbers = {numbers}, slice_sizes = {sizes}}}>'
    return at.tested(hlo.emit(text, [x, at.table], at.shape))


def scatter(name: str, x: Symbol, key: Any, new: Symbol) -> Symbol:
    """x with `new` merged into x[key] by the instruction of this name, or with no name, put there."""
    at = _Places(key, x.shape)
    numbers = (
        f"#stablehlo.scatter<update_window_dims = {at.whole}, inserted_window_dims = {at.axes}, "
        f"scatter_dims_to_operand_dims = {at.axes}, index_vector_dim = {len(at.picked)}>"
    )
    text = f'"stablehlo.scatter"($, $, $) <{{scatter_dimension_numbers = {numbers}}}> '
    operands = [x, at.table, fitted(new.astype(x.dtype), at.shape)]
    return at.tested(hlo.emit(text + hlo.merging(name, x.dtype), operands, x.shape))


def fitted(new: Symbol, shape: Shape) -> Symbol:
    """As in an assignment, which also drops leading axes of size 1."""
    return hlo.broadcast_to(new.reshape(new.shape[max(new.ndim - len(shape), 0) :]), shape)


def cell_numbers(shape: Shape) -> Symbol:
    """Each cell's place in reading order."""
    return hlo.iota((int(np.prod(shape)),), 0).reshape(shape)


def with_block(x: Symbol, ranges: Sequence[range], new: Symbol) -> Symbol:
    """x with `new` in these ranges."""
    new = new.reshape([*map(len, ranges)])
    if any(r.step > 1 for r in ranges):
        inside = hlo.spread(hlo.constant(np.ones(new.shape, bool)), ranges, x.shape)
        return where(inside, hlo.spread(new, ranges, x.shape), x)
    operands = [x, new, *(hlo.constant(r.start, "int64") for r in ranges)]
    return hlo.emit(f"stablehlo.dynamic_update_slice {hlo.slots(operands)}", operands, x.shape)
