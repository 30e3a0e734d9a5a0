"""What a write in place does, as a function from the old values and the new to the result."""

import math
from collections.abc import Sequence
from typing import Any

from ..arrays.devices import Array, Shape, xp
from ..arrays.routines import add_at, overlap
from ..core.op import Op, Reads, Value, Values
from ..core.sweep import unbroadcast
from ..traits import broadcast_shapes, numbered_axes
from .indexing import Gather
from .kinks import Gate


class LastWriter(Op):
    """For each place in the indices, the number of the last place that names the same cell."""

    promoted = slice(0)
    reads: Reads = (None,)
    formula = "which of the indices {a} is the last to name each cell"
    sentence = "The answer is a list of positions, which has no slope."

    def __init__(self, gather: Gather, shape: Shape) -> None:
        self.gather, self.shape, self.reads = gather, shape, (None,) * gather.count

    def infer_shape(self, *indices: Shape) -> Shape:
        return broadcast_shapes("Indexing", *indices)

    def forward(self, *indices: Array) -> Array:
        arrays = xp(indices[0])
        cells = arrays.zeros((), "int64")
        for size, part in zip(self.shape, self.gather.key(*indices)):
            if hasattr(part, "shape"):
                cells = cells * size + part.astype("int64") % size
        flat = cells.reshape(-1)
        order = arrays.argsort(flat, kind="stable")
        return order[arrays.searchsorted(flat[order], flat, side="right") - 1].reshape(cells.shape)


class Write(Op):
    """A write goes to a *window*: the view of `shape` that the ops in `path` take from the old values,
    or those of its cells that `gather` picks. The operands are the old values, the new, and the indices.
    """

    linear = in_place = True
    promoted = slice(0, 2)

    def __init__(self, path: Sequence[Op], shape: Shape, gather: Gather | None = None) -> None:
        self.path, self.shape, self.gather = path, shape, gather
        indices = tuple(range(2, 2 + gather.count)) if gather else ()
        self.reads = (indices, indices, *[None] * len(indices))

    def infer_shape(self, old: Shape, *others: Shape) -> Shape:
        return old

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        whole = numbered_axes(len(shapes[0]), range(len(shapes[0])))
        others = [" ".join(f"new{k}{axis}" for axis in range(len(s))) for k, s in enumerate(shapes[1:-1])]
        return [whole, *others, whole]

    def _view(self, x: Value) -> Value:
        for op in self.path:
            x = op(x)
        return x

    def window(self, x: Value, indices: Values) -> Value:
        return self.gather(self._view(x), *indices) if self.gather else self._view(x)

    def place(self, array: Array, indices: Values) -> tuple[Array, Any]:
        """A view of `array`, and a key, such that view[key] is the window."""
        view, key = self._view(array), self.gather.key(*indices) if self.gather else ...
        if overlap(view, array) or not view.size:
            return view, key
        # The array lies in memory unlike the original, and a reshape had to copy. Cells' numbers say where.
        cells = self._view(xp(array).arange(array.size).reshape(array.shape))[key]
        return array, tuple(cells // math.prod(array.shape[k + 1 :]) % n for k, n in enumerate(array.shape))

    def forward(self, old: Array, new: Array, *indices: Array) -> Array:
        result = xp(old).array(old, order="C")
        self.write(result, new, *indices)
        return result

    def write(self, array: Array, new: Array, *indices: Array) -> None:
        """Turn the old values into the result."""
        raise NotImplementedError


class Overwrite(Write):
    reads: Reads = ((), ())
    formula, rules = "{a}, with {b} written in", ("g, except where overwritten", "g, from where it landed")
    sentence = (
        "An overwritten cell never reached the result: its gradient goes to the value that replaced it."
    )
    each = (
        "An overwritten cell never reached the result, so it gets 0. The others keep their gradients.",
        "Each new cell gets the gradient of the place where it landed.",
    )

    def write(self, array: Array, new: Array, *indices: Array) -> None:
        view, key = self.place(array, indices)
        if self.gather is not None and hasattr(new, "ndim") and new.ndim:
            # where an index repeats, CuPy lets any of its values win
            shape = self.gather.infer_shape(self.shape, *[index.shape for index in indices])
            last, lead = LastWriter(self.gather, self.shape)(*indices), self.gather.lead
            in_a_row = (*shape[:lead], last.size, *shape[lead + last.ndim :])
            new = Gather(lead)(xp(new).broadcast_to(new, shape).reshape(in_a_row), last)
        view[key] = new

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        indices = operands[2:]
        if i == 0:
            return self(grad, 0, *indices)
        landed = self.window(grad, indices)
        if self.gather is None:
            return landed
        last = LastWriter(self.gather, self.shape)(*indices)  # an earlier write to the same cell was lost
        stayed = last == xp(last).arange(math.prod(last.shape)).reshape(last.shape)
        return Gate()(
            landed, stayed.reshape(*last.shape, *[1] * (landed.ndim - self.gather.lead - last.ndim))
        )

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        reached = self.backward(i, xp(output).ones_like(output), operands, output)
        return {"overwritten": unbroadcast(self.name, reached, operands[i].shape) == 0}


class AddInto(Write):
    reads: Reads = ((), ())
    formula, rules = "{a}, with {b} added in", ("g", "g, from where it was added")
    sentence = (
        "Adding leaves the old cells their whole gradient, and each new one gets a copy of its place's."
    )
    each = (
        "Adding leaves the old cells their whole gradient.",
        "Each new cell gets a copy of the gradient at the place where it was added.",
    )

    def write(self, array: Array, new: Array, *indices: Array) -> None:
        view, key = self.place(array, indices)
        if key is ...:
            view += new
        else:
            add_at(view, key, new)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad if i == 0 else self.window(grad, operands[2:])
