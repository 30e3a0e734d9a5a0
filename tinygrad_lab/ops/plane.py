"""A point's distance from the origin, and its angle."""

from ..arrays.devices import Array, xp
from ..core.op import OUTPUT, Elementwise, Value, Values
from .kinks import Where


class Hypot(Elementwise):
    floating = True
    reads = ((0, OUTPUT), (1, OUTPUT))
    formula, rules = "√({a}² + {b}²)", ("g · {a} / {y}", "g · {b} / {y}")
    sentence = "Each side's slope is its share of the length."

    def forward(self, a: Array, b: Array) -> Array:
        return xp(a).hypot(a, b)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (operands[i] / output)


class Atan2(Elementwise):
    """The angle of the point that lies b to the right and a up."""

    floating = True
    reads = ((0, 1), (0, 1))
    formula, rules = "atan2({a}, {b})", ("g · {b} / ({a}² + {b}²)", "−g · {a} / ({a}² + {b}²)")
    sentence = "The further the point is from the origin, the less a step turns it."

    def forward(self, a: Array, b: Array) -> Array:
        return xp(a).arctan2(a, b)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        a, b = operands
        squared = a * a + b * b
        return grad * ((-a if i else b) / Where()(squared == 0, 1, squared))  # the origin has no angle
