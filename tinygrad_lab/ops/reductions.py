"""Sum and Broadcast are adjoint: one adds many cells into one, the other copies one into many."""

import math
from collections.abc import Sequence

from ..arrays.devices import Array, Shape
from ..arrays.routines import strided, total
from ..core.op import Op, Value, Values
from ..errors import RangeError, ShapeError
from ..traits import numbered_axes
from .shapes import Flip, Reshape, check_axis


class Reduction(Op):
    """An op that merges all the cells along `axes`, which count from 0."""

    def __init__(self, axes: Shape, keepdim: bool = False) -> None:
        self.axes, self.keepdim = tuple(sorted(axes)), keepdim
        if self.axes and self.axes[0] < 0:
            self.check_first = True  # NumPy would accept it

    def infer_shape(self, shape: Shape) -> Shape:
        if self.axes and (self.axes[0] < 0 or self.axes[-1] >= len(shape)):
            raise RangeError(f"{self.name} cannot reduce axes {self.axes} of shape {shape}.")
        if self.keepdim:
            return self._kept(shape)
        return tuple([size for axis, size in enumerate(shape) if axis not in self.axes])

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        shape = shapes[0]
        kept = ("one" if axis in self.axes else str(axis) for axis in range(len(shape)))
        return numbered_axes(len(shape)), " ".join(name for name in kept if self.keepdim or name != "one")

    def _kept(self, shape: Shape) -> Shape:
        return tuple([1 if axis in self.axes else size for axis, size in enumerate(shape)])

    def count(self, shape: Shape) -> int:
        """How many cells merge into each cell of the result."""
        return math.prod([shape[axis] for axis in self.axes])

    def unreduce(self, value: Value, shape: Shape) -> Value:
        """Put the reduced axes back with size 1, so that `value` lines up with the operand again."""
        if self.keepdim or not value.shape:
            return value
        return Reshape(self._kept(shape))(value)


class Sum(Reduction):
    reads = ((),)
    linear = True
    check_first = False
    formula, rules = "Σ {x} over axes {axes}", ("g, copied along axes {axes}",)
    sentence = "Every cell counted once in its sum, so each gets a copy of that sum's gradient."

    def forward(self, x: Array) -> Array:
        if x.dtype.kind != "f":
            return x.sum(axis=self.axes, keepdims=self.keepdim, dtype="int64")
        return self.finish(total(x, self.axes), x)

    def finish(self, sums: Array, x: Array) -> Array:
        """Give the sums the result's shape and dtype."""
        return (sums.reshape(self._kept(x.shape)) if self.keepdim else sums).astype(x.dtype, copy=False)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        shape = operands[0].shape
        return Broadcast(shape)(self.unreduce(grad, shape))


class Mean(Sum):
    formula, rules = "Σ {x} / n over axes {axes}", ("g / n, copied along axes {axes}",)
    sentence = "Each of the n cells counts 1/n in its mean, so they share its gradient equally."

    def forward(self, x: Array) -> Array:
        return self.finish(total(x, self.axes) / self.count(x.shape), x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return super().backward(i, grad * (1 / max(self.count(operands[0].shape), 1)), operands, output)


class Broadcast(Op):
    """Repeat x along new leading axes and axes of size 1, without copying it."""

    reads = ((),)
    linear = view = True
    formula, rules = "{x}, copied to shape {shape}", ("Σ g over the copies",)
    sentence = "One cell was used many times, so it collects the sum of its copies' gradients."

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def infer_shape(self, shape: Shape) -> Shape:
        pairs = zip(reversed(shape), reversed(self.shape))
        too_few = len(shape) > len(self.shape) or min(self.shape, default=0) < 0
        if too_few or any(size not in (1, full) for size, full in pairs):
            raise ShapeError(
                f"Shape {shape} cannot be broadcast to {self.shape}: lined up from the right, only "
                "axes of size 1 can grow, and new axes go on the left."
            )
        return self.shape

    def forward(self, x: Array) -> Array:
        # A stride of 0 stays on the same cell at every step.
        strides = [0] * (len(self.shape) - x.ndim)
        for size, stride in zip(x.shape, x.strides):
            strides.append(0 if size == 1 else stride)
        return strided(x[...], self.shape, tuple(strides))  # `[...]` makes an array of a NumPy number

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad  # the sweep sums over broadcast axes, for this op as for all others


class Scan(Op):
    """An op that works along one axis and keeps the shape."""

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return [numbered_axes(len(shapes[0]), [self.axis])] * 2

    def infer_shape(self, shape: Shape) -> Shape:
        check_axis(self.name, self.axis, shape)
        return shape


class Cumsum(Scan):
    reads = ((),)
    linear = True
    formula, rules = "running sum of {x} along axis {axis}", ("running sum of g, from the far end",)
    sentence = "A cell is part of its own total and of every later one, so it collects all their gradients."

    def forward(self, x: Array) -> Array:
        if x.dtype.kind != "f":
            return x.cumsum(axis=self.axis, dtype="int64")
        return x.cumsum(axis=self.axis, dtype="float64").astype(x.dtype, copy=False)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        flip = Flip((self.axis,))
        return flip(self(flip(grad)))
