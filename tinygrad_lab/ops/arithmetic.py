"""The four operations. The maths is in `reads`, `forward` and `backward`; the strings are for pictures."""

from ..arrays.devices import Array
from ..core.op import Elementwise, Value, Values
from ..traits import Look


class Add(Elementwise):
    reads = ((), ())  # neither gradient needs any value
    linear = True
    formula, rules = "{a} + {b}", ("g", "g")
    look = Look("{a} + {b}")
    sentence = "A sum moves one for one with each term, so both get the whole gradient."
    each = tuple(f"A sum moves one for one with {x}, which gets the whole gradient." for x in ("{a}", "{b}"))

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad


class Sub(Elementwise):
    reads = ((), ())
    linear = True
    formula, rules = "{a} − {b}", ("g", "−g")
    look = Look("{a} - {b}", ordered=True)
    sentence = "The first operand gets the whole gradient; the one that is subtracted gets its negative."
    each = (
        "The result moves one for one with {a}, which gets the whole gradient.",
        "Raising {b} lowers the result, so its gradient changes sign.",
    )

    def forward(self, a: Array, b: Array) -> Array:
        return a - b

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad if i == 0 else -grad


class Neg(Elementwise):
    reads = ((),)
    linear = True
    formula, rules = "−{x}", ("−g",)
    look = Look("−{x}")
    sentence = "The gradient changes sign, as the value did."

    def forward(self, x: Array) -> Array:
        return -x

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return -grad


class Mul(Elementwise):
    reads = ((1,), (0,))  # each operand's gradient reads the other operand
    formula, rules = "{a} · {b}", ("g · {b}", "g · {a}")
    look = Look("{a} * {b}")
    sentence = "Each factor's gradient is scaled by the other factor."
    each = tuple(f"The gradient is scaled by the other factor, {other}." for other in ("{b}", "{a}"))

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * operands[1 - i]


class Div(Elementwise):
    reads = ((1,), (0, 1))
    floating = True
    formula, rules = "{a} / {b}", ("g / {b}", "−g · {a} / {b}²")
    look = Look("{a} / {b}", ordered=True)
    sentence = "The numerator's gradient is divided too; a denominator further from 0 shrinks the result."
    each = (
        "The gradient is divided by {b}, as the value was.",
        "The further {b} is from 0, the smaller the result, and the flatter its slope.",
    )

    def forward(self, a: Array, b: Array) -> Array:
        return a / b

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        a, b = operands
        return grad / b if i == 0 else -grad * (a / b / b)  # b * b would overflow sooner
