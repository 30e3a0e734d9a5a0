"""Convolution and max-pooling, on inputs of shape (batch, channels, *size).

Both first unfold the input into its windows. Then a convolution is one matmul, and pooling one maximum.
"""

import math
from collections.abc import Sequence

from ..arrays.devices import Array, Shape, xp
from ..core.op import Reads, Value, Values
from ..traits import Look
from .conventions import current, tie_rule
from .defined import Fused
from .linalg import transposed
from .reductions import Sum
from .shapes import Reshape
from .ties import Amax
from .windows import Fold, Narrow, Pad, Unfold


def _places(count: int, number: int) -> str:
    """Names for the axes of an image. Those of a window, an operand and a result are not the same."""
    return " ".join(f"{name}{number}" for name in ("depth", "row", "column")[-count:])


class Conv(Fused):
    """Slide filters over x, which first gets `before` and `after` zeros on each of its last axes."""

    reads: Reads = ((1,), (0,), ())
    formula = "each window of {a}, times the filters {b}, summed"
    rules = ("fold({b}ᵀ @ g)", "g @ unfold({a})ᵀ", "Σ g over the batch and the positions")
    sentence = "A window met a filter; the result's gradient returns to each, scaled by the other."
    each = (
        "A cell of {a} collects a gradient from each of its windows, scaled by the weight that it met.",
        "Each weight collects a gradient from every window, scaled by the cell of {a} that it met.",
        "{c} was added at every position, so it gets the sum of their gradients.",
    )
    look = Look(products=True)

    def __init__(
        self, unfold: Unfold, before: Shape, after: Shape, groups: int = 1, bias: bool = True
    ) -> None:
        self.unfold, self.before, self.after, self.groups = unfold, before, after, groups
        self.name, self.reads = f"conv{len(before)}d", self.reads[: 2 + bias]

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        n, made = len(self.before), "channel2" + "*" * (self.groups > 1)
        x, weight = f"sample channel1 {_places(n, 1)}", f"{made} channel1 {_places(n, 2)}"
        return (x, weight, *[made] * (len(shapes) - 3), f"sample {made} {_places(n, 3)}")

    def padded_size(self, shape: Shape) -> Shape:
        return tuple(map(sum, zip(self.before, shape[2:], self.after)))

    def infer_shape(self, x: Shape, weight: Shape, *bias: Shape) -> Shape:
        return (x[0], weight[0], *self.unfold.infer_shape(self.padded_size(x))[len(self.before) :])

    def filters(self, weight: Value) -> Value:
        """A matrix for each group, with a row for each output channel."""
        return Reshape((self.groups, weight.shape[0] // self.groups, math.prod(weight.shape[1:])))(weight)

    def _matrices(self, x: Value) -> Value:
        """For each sample and group, a matrix with a column for each position of the result."""
        n, batch = len(self.before), x.shape[0]
        return Reshape(
            (batch, self.groups, math.prod(x.shape[1:-n]) // self.groups, math.prod(x.shape[-n:]))
        )(x)

    def _columns(self, x: Value) -> Value:
        for axis, (before, size) in enumerate(zip(self.before, self.padded_size(x.shape)), 2):
            x = Pad(axis, before, size)(x) if size > x.shape[axis] else x
        return self._matrices(self.unfold(x))

    def definition(self, x: Value, weight: Value, bias: Value = None) -> Value:
        shape, columns = self.infer_shape(x.shape, weight.shape), self._columns(x)
        y = Reshape(shape)(self.filters(weight) @ columns)
        return y if bias is None else y + Reshape((shape[1], *[1] * len(self.before)))(bias)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x, weight, *_), g = operands, self._matrices(grad)
        if i == 2:
            return Sum((0, *range(2, grad.ndim)))(grad)
        if i == 1:
            return Reshape(weight.shape)(Sum((0,))(g @ transposed(self._columns(x))))
        size = self.padded_size(x.shape)
        windows = Reshape(self.unfold.infer_shape((*x.shape[:2], *size)))(
            transposed(self.filters(weight)) @ g
        )
        to_x = Fold(self.unfold, size)(windows)
        for axis, before in enumerate(self.before, 2):  # the padding's gradient is dropped
            to_x = Narrow(axis, before, x.shape[axis])(to_x)
        return to_x


class MaxPool(Fused):
    """The largest cell of each window. A `border` of (before, after) cells on each axis never wins."""

    reads = ((0,),)
    formula, rules = "the maximum of each window of {x}", ("Σ g · (this cell's share of the window)",)
    sentence = "Each window's gradient goes to the cell that won it. A cell that wins twice collects both."
    look = Look(windows=True)
    ties: str

    def __init__(self, unfold: Unfold, ties: str | None = None, border: Sequence[Shape] = ()) -> None:
        self.unfold, self.ties, self.border = unfold, tie_rule(ties, current().max_pool), border

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        n = len(self.unfold.kernel)
        batch = ["sample", "channel"][max(0, 2 + n - len(shapes[0])) :]
        return [" ".join([*batch, _places(n, k)]) for k in (1, 2)]

    def _amax(self, x: Value) -> Amax:
        n, size = len(self.unfold.kernel), x.shape[-len(self.unfold.kernel) :]

        def inside(windows: Value) -> Array:
            mask = xp(windows).zeros(size, bool)
            mask[tuple(slice(before, full - after) for (before, after), full in zip(self.border, size))] = (
                True
            )
            return self.unfold(mask)

        return Amax(tuple(range(x.ndim - n, x.ndim)), ties=self.ties, among=inside if self.border else None)

    def definition(self, x: Value) -> Value:
        return self._amax(x)(self.unfold(x))

    def infer_shape(self, shape: Shape) -> Shape:
        n = len(self.unfold.kernel)
        return (*shape[:-n], *self.unfold.infer_shape(shape)[-n:])

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        amax, windows = self._amax(x), self.unfold(x)
        shares = amax.backward(0, grad, [windows], amax(windows))
        return Fold(self.unfold, x.shape[-len(self.unfold.kernel) :])(shares)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        ones = xp(output).ones_like(output)
        got, tied = (op.backward(0, ones, operands, output) for op in (self, self.with_ties("all")))
        return {"lost a maximum": tied == 0, "lost a tie": (tied != 0) & (got == 0)}
