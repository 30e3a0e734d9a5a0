"""Gather and ScatterAdd are adjoint: one reads the cells that indices name, the other adds into them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..arrays.routines import add_at
from ..core.op import Op, Reads, Value, Values
from ..errors import RangeError
from ..modes import check
from ..traits import broadcast_shapes, numbered_axes


def check_range(
    index: Array, low: int, size: int, what: str, advice: str = "", spare: int | None = None
) -> None:
    """Refuse indices outside low..size-1, but for a `spare` one. CuPy would wrap them. On a GPU it syncs."""

    def in_range(index: Array) -> None:
        outside = (index < low) | (index >= size)
        if spare is not None:
            outside &= index.astype("int64", copy=False) != spare
        if outside.any():
            raise RangeError(
                f"{what} {int(index[outside][0])} is out of bounds: it must be from {low} to {size - 1}. "
                f"{advice}".strip()
            )

    check(in_range, index)


class Gather(Op):
    """x[:, ..., :, i, j], for `count` index arrays that stand for the axes from `axis` on."""

    reads: Reads = ((1,), None)
    linear = True
    promoted = slice(0, 1)
    formula, rules = "{a}[{b}] along axis {axis}", ("scatter_add(g), into zeros",)
    sentence = "Each gradient returns to the cell that was read. A cell read twice gets the sum of both."

    def __init__(self, axis: int = 0, count: int = 1) -> None:
        self.axis, self.count = axis, count
        self.reads = (tuple(range(1, count + 1)), *[None] * count)

    def infer_shape(self, shape: Shape, *indices: Shape) -> Shape:
        picked = broadcast_shapes("Indexing", *indices)
        return (*shape[: self.axis], *picked, *shape[self.axis + self.count :])

    @property
    def lead(self) -> int:
        """How many of the result's axes come before those of the indices."""
        return self.axis

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        x, *indices, _ = shapes
        own, picked = numbered_axes(len(x)).split(), [f"i{k}" for k in range(max(map(len, indices)))]
        result = [*own[: self.axis], *picked, *own[self.axis + self.count :]]
        each = (picked[len(picked) - len(shape) :] for shape in indices)
        return [" ".join(names) for names in (own, *each, result)]

    def key(self, *indices: Array) -> tuple[Any, ...]:
        return (*[slice(None)] * self.axis, *indices, ...)

    def forward(self, x: Array, *indices: Array) -> Array:
        return x[self.key(*indices)]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return ScatterAdd(self, operands[0].shape)(grad, *operands[1:])

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"not selected": self.backward(i, xp(output).ones_like(output), operands, output) == 0}


class GatherAlong(Gather):
    """Each cell of the index names a position along `axis`, and keeps its own on the other axes."""

    name = "gather"
    lead = 0

    def infer_shape(self, shape: Shape, *indices: Shape) -> Shape:
        return indices[0]

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        x, picked = (numbered_axes(len(shapes[0])).split() for _ in range(2))
        picked[self.axis] = "picked"
        return [" ".join(names) for names in (x, picked, picked)]

    def key(self, *indices: Array) -> tuple[Any, ...]:
        (index,) = indices
        grid = [
            xp(index).arange(n).reshape(-1, *[1] * (index.ndim - 1 - k)) for k, n in enumerate(index.shape)
        ]
        return (*grid[: self.axis], index, *grid[self.axis + 1 :])


class Pick(GatherAlong):
    """The values of max(dim) or min(dim): the cells that argmax or argmin chose."""

    formula, rules = "{a} at the index {b} of its {name} along axis {axis}", ("g, at the index {b}",)
    sentence = "The gradient follows the index that was returned, so the first of any tied cells gets it all."

    def __init__(self, axis: int, name: str) -> None:
        super().__init__(axis)
        self.name = name

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        (lost,), tied = super().blocked(i, operands, output).values(), operands[0] == output
        return {f"lost a {self.name}imum": lost & ~tied, "lost a tie": lost & tied}


class ScatterAdd(Op):
    """Add x into zeros of the given shape, at the cells that `gather` would read."""

    reads: Reads = ((1,), None)
    linear = True
    promoted = slice(0, 1)
    formula, rules = "{a}, added into zeros at {b}", ("gather(g), at {b}",)
    sentence = "Each cell gets a copy of the gradient at the place where it was added."

    def __init__(self, gather: Gather, shape: Shape) -> None:
        self.gather, self.shape, self.reads = gather, shape, gather.reads

    def infer_shape(self, *shapes: Shape) -> Shape:
        return self.shape

    def forward(self, x: Array, *indices: Array) -> Array:
        result = self.zeros(x)
        add_at(result, self.gather.key(*indices), x)
        return result.astype(x.dtype, copy=False)

    def zeros(self, x: Array) -> Array:
        """In float16, 2048 + 1 is 2048, so totals need a wider type.

        CuPy 14.0 cannot add into int64 or into small integers, but uint64 wraps round to the same bits.
        """
        return xp(x).zeros(self.shape, np.promote_types(x.dtype, "f4") if x.dtype.kind == "f" else "uint64")

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return self.gather(grad, *operands[1:])
