"""Maxima and minima. The winner gets the gradient; when several tie, the op's tie rule decides.

Under "first", "last" and "split" the shares add up to the incoming gradient, which makes each a
valid subgradient. Under "all" they do not: maximum(x, x) gets slope 2. A NaN beats every number.
"""

import math
from typing import Any

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..core.op import OUTPUT, Elementwise, Value, Values
from ..errors import RangeError
from .conventions import current, tie_rule
from .kinks import Gate, portion
from .reductions import Reduction, Sum

# The share of a tie that goes to (the left operand, the right operand).
_SHARES = {"first": (1, 0), "last": (0, 1), "split": (0.5, 0.5), "all": (1, 1)}


class Maximum(Elementwise):
    reads = ((0, 1), (0, 1))
    formula = "{name}({a}, {b})"
    sentence = "Each gradient goes to the operand that won its position."
    wins, loses = ">", "<"
    ties: str

    def __init__(self, ties: str | None = None) -> None:
        self.ties = tie_rule(ties, current().maximum)

    @property
    def rules(self) -> tuple[str, ...]:  # type: ignore[override]
        def rule(sign: str, share: float) -> str:
            if share == 0.5:
                return f"g · ([{{a}} {sign} {{b}}] + ½[{{a}} = {{b}}])"
            return f"g · [{{a}} {dict(zip('<>', '≤≥'))[sign] if share else sign} {{b}}]"

        return tuple(map(rule, (self.wins, self.loses), _SHARES[self.ties]))

    def forward(self, a: Array, b: Array) -> Array:
        return getattr(xp(a), self.name)(a, b)

    def _contest(self, i: int, operands: Values) -> tuple[Value, Value]:
        """Where operand i wins outright, and where it ties."""
        mine, other = operands[i], operands[1 - i]
        won, tied = mine > other if self.wins == ">" else mine < other, mine == other
        my_nan, other_nan = mine != mine, other != other
        if self.ties == "split":  # as in PyTorch, where neither operand loses beside a NaN
            return won | my_nan | other_nan, tied
        return won | (my_nan & ~other_nan), tied | (my_nan & other_nan)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return portion(grad, *self._contest(i, operands), _SHARES[self.ties][i])

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        won, tied = self._contest(i, operands)
        return {f"lost a {self.name}": ~won & ~tied, "lost a tie": tied & (_SHARES[self.ties][i] == 0)}


class Minimum(Maximum):
    wins, loses = "<", ">"


class Amax(Reduction):
    reads = ((0, OUTPUT),)
    formula, rules = "the {contest} of {x} over axes {axes}", ("g · (this cell's share of the {contest})",)
    sentence = "Only the cells that hold the {contest} can move it, so only they get its gradient."
    contest = "maximum"
    ties: str

    def __init__(
        self, axes: Shape, keepdim: bool = False, ties: str | None = None, among: Any = None
    ) -> None:
        """`among(x)` is a mask of the cells that may win, if some are only padding."""
        super().__init__(axes, keepdim)
        self.ties, self.among = tie_rule(ties, current().amax), among

    def infer_shape(self, shape: Shape) -> Shape:
        result = super().infer_shape(shape)
        if any(shape[axis] == 0 for axis in self.axes):
            raise RangeError(f"Shape {shape} is empty along axes {self.axes}, so it has no {self.contest}.")
        return result

    def forward(self, x: Array) -> Array:
        return (x.max if self.contest == "maximum" else x.min)(axis=self.axes, keepdims=self.keepdim)

    def _best(self, x: Value, output: Value) -> Value:
        best = (x == self.unreduce(output, x.shape)) | (x != x)
        return best if self.among is None else best & self.among(x)

    def _chosen(self, best: Value) -> Value:
        """The best cells that the tie rule rewards. First and last are in reading order."""
        if self.ties in ("split", "all"):
            return best
        order = xp(best).arange(math.prod(best.shape)).reshape(best.shape)
        rank = best * (1 + order if self.ties == "last" else order.size - order)
        return best & (rank == Amax(self.axes, keepdim=True)(rank))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        chosen, grad = self._chosen(self._best(x, output)), self.unreduce(grad, x.shape)
        if self.ties == "split":
            grad = grad / Sum(self.axes, keepdim=True)(chosen).astype(np.promote_types(x.dtype, "float32"))
        return Gate()(grad, chosen)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        best = self._best(operands[0], output)
        return {f"lost a {self.contest}": ~best, "lost a tie": best & ~self._chosen(best)}


class Amin(Amax):
    contest = "minimum"
