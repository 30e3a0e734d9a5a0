"""Softmax and its logarithm."""

import math
from collections.abc import Sequence

from ..arrays.devices import Array, Shape, xp
from ..core.op import OUTPUT, Value, Values
from ..traits import Look
from .defined import Fused
from .elementary import Exp, Log
from .kinks import Where
from .reductions import Scan, Sum
from .shapes import Detach
from .ties import Amax


def later(scores: Value, first: int = 0) -> Array:
    """Where a key (column) comes after its query (row), if the top row is query number `first`."""
    arrays, (rows, columns) = xp(scores), scores.shape[-2:]
    return arrays.arange(columns) > arrays.arange(first, first + rows)[:, None]


class AlongRow(Scan, Fused):
    floating = True
    look = Look(coupled=True)

    def total(self, x: Value) -> Value:
        return Sum((self.axis,), keepdim=True)(x)

    def shifted(self, x: Value) -> Value:
        """x minus its maximum. That leaves softmax unchanged, and exp can no longer overflow."""
        return x - Amax((self.axis,), keepdim=True)(Detach()(x)) if x.shape[self.axis] else x


class Softmax(AlongRow):
    reads = ((OUTPUT,),)
    formula, rules = "exp({x}) / Σ exp({x}) along axis {axis}", ("{y} · (g − Σ g · {y})",)
    sentence = (
        "The results sum to 1, so raising one input lowers all the other results: every cell feels every g."
    )
    look = Look(coupled=True, shift_invariant=True)

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        """Along the last of four axes, or of a square's, it is taken to be attention's."""
        *batch, rows, columns = (1, 1, *shapes[0])[-max(2, len(shapes[0])) :]
        if self.axis == len(batch) + 1 and (len(batch) == 2 or (len(batch) == 1 and rows == columns)):
            return ["sample head " * (len(batch) == 2) + "query key*"] * 2
        return super().name_axes(*shapes)

    def definition(self, x: Value) -> Value:
        weights = Exp()(self.shifted(x))
        return weights / self.total(weights)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return (grad - self.total(grad * output)) * output


class CausalSoftmax(Softmax):
    """Softmax along the last axis, in which row k sees only columns 0 to k. The others get 0."""

    formula = "softmax of each row of {x}, up to the diagonal"

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return ["sample head " * (len(shapes[0]) == 4) + "query* key*"] * 2

    def definition(self, x: Value) -> Value:
        return super().definition(Where()(later(x), -math.inf, x))

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"masked": xp(output).broadcast_to(later(output), output.shape)}


class LogSoftmax(AlongRow):
    reads = ((OUTPUT,),)
    formula, rules = "{x} − log Σ exp({x}) along axis {axis}", ("g − exp({y}) · Σ g",)
    sentence = "Each cell keeps its own gradient, less its probability's share of the row's total."

    def definition(self, x: Value) -> Value:
        shifted = self.shifted(x)
        return shifted - Log()(self.total(Exp()(shifted)))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad - Exp()(output) * self.total(grad)
