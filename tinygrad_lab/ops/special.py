"""Functions from probability, which SciPy computes: relatives of erf, and of the factorial."""

import math

from ..arrays.devices import Array
from ..arrays.routines import special
from ..core.op import OUTPUT, Value, Values
from .elementary import Exp, Smooth


class Erfc(Smooth):
    reads = ((0,),)
    formula, rules = "1 − erf({x})", ("−g · 2/√π · exp(−{x}²)",)
    sentence = "This is the tail of a bell curve, which shrinks by the curve's height."

    def forward(self, x: Array) -> Array:
        return special("erfc", x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * (-2 / math.sqrt(math.pi) * Exp()(-x * x))


class Erfinv(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "erf⁻¹({x})", ("g · √π/2 · exp({y}²)",)
    sentence = "An inverse function's slope is one over the function's own slope at the result."

    def forward(self, x: Array) -> Array:
        return special("erfinv", x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (math.sqrt(math.pi) / 2 * Exp()(output * output))


class Lgamma(Smooth):
    """log |Γ(x)|, where Γ(n + 1) = n!, or its derivative of the given order. The first is *digamma*."""

    reads = ((0,),)
    formula, rules = "derivative {order} of log Γ({x})", ("g · the next derivative of log Γ({x})",)
    sentence = "Each derivative of log Γ is a function of its own, which the library knows."

    def __init__(self, order: int = 0) -> None:
        self.order = order

    def forward(self, x: Array) -> Array:
        if self.order < 2:
            return special("digamma" if self.order else "gammaln", x)
        return special("polygamma", x, self.order - 1)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * Lgamma(self.order + 1)(*operands)
