"""Attention as one op."""

from collections.abc import Sequence

from ..arrays.devices import Shape
from ..core.op import Value, Values
from ..traits import Look
from .defined import Fused
from .linalg import transposed
from .softmax import CausalSoftmax, Softmax


class Attention(Fused):
    """softmax(q @ kᵀ) @ v, for operands with the same batch axes. The queries are already scaled."""

    reads = ((0, 1, 2),) * 3
    formula = "softmax({a} @ {b}ᵀ) @ {c}"
    rules = ("∂L/∂scores @ {b}", "∂L/∂scoresᵀ @ {a}", "weightsᵀ @ g")
    sentence = "∂L/∂scores = weights · (g @ {c}ᵀ − Σ g · {y}): how much more a value helps than the mean did."
    each = (sentence, sentence, "Each value collects the gradients of the queries, by their weights for it.")
    look = Look(opens=True)

    def __init__(self, causal: bool) -> None:
        self.causal = causal
        if causal:
            self.formula = f"causal_{self.formula}"

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        batch = "sample head " * (len(shapes[0]) == 4)
        return [batch + last for last in ("token1* d", "token2 d", "token2 e", "token1* e")]

    def _softmax(self, q: Value) -> Softmax:
        return (CausalSoftmax if self.causal else Softmax)(q.ndim - 1)

    def definition(self, q: Value, k: Value, v: Value) -> Value:
        return self._softmax(q)(q @ transposed(k)) @ v

    def infer_shape(self, q: Shape, k: Shape, v: Shape) -> Shape:
        return (*q[:-1], v[-1])

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        q, k, v = operands
        weights = self._softmax(q)(q @ transposed(k))
        if i == 2:
            return transposed(weights) @ grad
        to_scores = self._softmax(q).backward(0, grad @ transposed(v), [], weights)
        return to_scores @ k if i == 0 else transposed(to_scores) @ q
