"""Ops that move cells without changing them. Each gradient simply retraces its cell's move."""

import math
from typing import Any

import numpy as np

from ..arrays.devices import Array, Shape, device, to_device, xp
from ..arrays.dtypes import DtypeLike
from ..arrays.routines import strided
from ..core.op import Op, Value, Values
from ..errors import RangeError, ShapeError
from ..traits import Look


def check_axis(name: str, axis: int, shape: Shape) -> None:
    if not 0 <= axis < len(shape):
        raise RangeError(f"{name} cannot use axis {axis}: shape {shape} has {len(shape)} axes.")


class Move(Op):
    """A linear op of one operand, whose rule reads no values."""

    reads = ((),)
    linear = True


class Reshape(Move):
    view = True
    formula, rules = "{x} in shape {shape}", ("g, in the shape of {x}",)
    sentence = "The cells keep their reading order, and so do their gradients."

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def infer_shape(self, shape: Shape) -> Shape:
        if math.prod(shape) != math.prod(self.shape) or min(self.shape, default=0) < 0:
            raise ShapeError(
                f"Shape {shape} has {math.prod(shape)} cells, which cannot be arranged as {self.shape}. "
                "The sizes must multiply to the same number; one of them may be -1, to be worked out."
            )
        return self.shape

    def forward(self, x: Array) -> Array:
        return x.reshape(self.shape)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Reshape(operands[0].shape)(grad)


class Permute(Move):
    view = True
    formula, rules = "{x} with its axes in the order {axes}", ("g, with the inverse order",)
    sentence = "The inverse permutation takes each gradient back to where its cell came from."

    def __init__(self, axes: Shape) -> None:
        self.axes = axes

    @property
    def look(self) -> Look:  # type: ignore[override]
        return Look("{x}.T" if self.axes == (1, 0) else "")

    def infer_shape(self, shape: Shape) -> Shape:
        if sorted(self.axes) != list(range(len(shape))):
            raise ShapeError(f"permute must name each axis of shape {shape} once, but got {self.axes}.")
        return tuple([shape[axis] for axis in self.axes])

    def forward(self, x: Array) -> Array:
        return x.transpose(self.axes)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Permute(tuple(map(self.axes.index, range(len(self.axes)))))(grad)


class Flip(Move):
    formula, rules = "{x}, reversed along axes {axes}", ("g, reversed again",)
    sentence = "Reversing twice puts everything back."

    def __init__(self, axes: Shape) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        return xp(x).flip(x, self.axes).copy()

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return self(grad)


class Slice(Move):
    """x[key], for a key of integers, slices and None. Its adjoint is Place."""

    view = True
    formula, rules = "{x}[{text}]", ("g, among zeros in the shape of {x}",)
    look = Look("{x}[{text}]")
    sentence = "The chosen cells get their gradients back; the others get zeros."

    def __init__(self, key: tuple[Any, ...]) -> None:
        self.key = key

    @property
    def text(self) -> str:
        def spell(part: slice) -> str:
            bounds = (part.start, part.stop, part.step)
            return ":".join("" if bound is None else str(bound) for bound in bounds).removesuffix(":")

        return ", ".join(spell(part) if isinstance(part, slice) else str(part) for part in self.key)

    def infer_shape(self, shape: Shape) -> Shape:
        return self.forward(np.ndarray(shape, bool, b"0", 0, (0,) * len(shape))).shape  # no memory used

    def forward(self, x: Array) -> Array:
        return x[(*self.key, ...)]  # with `...` a single cell is a 0-d view, not a copied scalar

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Place(self, operands[0].shape)(grad)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"not selected": self.backward(i, xp(output).ones_like(output), operands, output) == 0}


class Diagonal(Slice):
    """The main diagonal of the last two axes."""

    formula = "the diagonal of {x}"

    def __init__(self) -> None:
        super().__init__(())

    def forward(self, x: Array) -> Array:
        # One step down the diagonal is one row and one column.
        return strided(x, (*x.shape[:-2], min(x.shape[-2:])), (*x.strides[:-2], sum(x.strides[-2:])))


class Strided(Slice):
    """Any view, in one step: from cell `start` of x in reading order, `steps[k]` cells apart along axis k."""

    name = "as_strided"
    formula = "a view of {x} in shape {shape}, from cell {start} in steps of {steps}"

    def __init__(self, start: int, shape: Shape, steps: Shape) -> None:
        self.start, self.shape, self.steps = start, shape, steps

    def infer_shape(self, shape: Shape) -> Shape:
        return self.shape

    def forward(self, x: Array) -> Array:
        cells = xp(x).ascontiguousarray(x).reshape(-1)[self.start :]
        return strided(cells, self.shape, tuple(step * x.itemsize for step in self.steps))


class Place(Move):
    """Put x into the cells that `part` selects from zeros of the given shape."""

    formula, rules = "{x} among zeros, in shape {shape}", ("g, at the cells that {x} filled",)
    sentence = "The zeros are constant, so their gradient is dropped."

    def __init__(self, part: Slice, shape: Shape) -> None:
        self.part, self.shape = part, shape

    def infer_shape(self, shape: Shape) -> Shape:
        return self.shape

    def forward(self, x: Array) -> Array:
        result = xp(x).zeros(self.shape, x.dtype)
        self.part.forward(result)[...] = x
        return result

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return self.part(grad)


class Copy(Move):
    """A copy in new memory: in another dtype if one is given, and row by row if `order` is "C"."""

    elementwise = True
    formula, rules = "a copy of {x}", ("g",)
    sentence = "A copy passes its gradient on, in the dtype of the original."

    def __init__(self, dtype: DtypeLike = None, order: str = "K") -> None:
        self.dtype, self.order = dtype, order

    def forward(self, x: Array) -> Array:
        repeats = self.order == "K" and 0 in x.strides  # a broadcast has no layout worth keeping
        return x.astype(x.dtype if self.dtype is None else self.dtype, order="C" if repeats else self.order)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad  # the sweep casts it


class Transfer(Move):
    """Copy x between the CPU and the GPU."""

    elementwise = True
    formula, rules = "{x}, moved to {target}", ("g, moved to {source}",)
    sentence = "The gradient makes the same trip in the other direction."

    def __init__(self, source: device, target: device) -> None:
        self.source, self.target = source, target

    def forward(self, x: Array) -> Array:
        return to_device(x, self.target)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Transfer(self.target, self.source)(grad)


class Detach(Op):
    """The same values, as a constant."""

    reads = (None,)
    view = elementwise = True
    formula = "{x}, as a constant"
    sentence = "The result has no history, so no gradient flows back through it."

    def forward(self, x: Array) -> Array:
        return x
