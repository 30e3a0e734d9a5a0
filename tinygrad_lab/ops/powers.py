"""Powers, and division with a remainder."""

from ..arrays.devices import Array, xp
from ..arrays.routines import divide_whole
from ..core.op import OUTPUT, Elementwise, Value, Values
from ..traits import Look
from .elementary import Log
from .kinks import Gate, Step, Where, zeros_like
from .logic import Predicate


class Power(Elementwise):
    """x to a fixed power."""

    name = "pow"
    reads = ((0,),)
    formula, rules = "{x}^{n}", ("g · {n} · {x}^({n} − 1)",)
    sentence = "The power rule: the exponent comes down as a factor, and drops by one."
    look = Look("{x} ** {n}")

    def __init__(self, exponent: float) -> None:
        self.exponent = exponent
        self.floating = isinstance(exponent, float)

    @property
    def n(self) -> str:
        """The exponent, as pictures write it."""
        return f"(−{-self.exponent:.7g})" if self.exponent < 0 else f"{self.exponent:.7g}"

    def forward(self, x: Array) -> Array:
        return x**self.exponent

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        n, x = self.exponent, operands[0]
        if n == 0:  # x⁰ is constant, but the formula would give 0 · 0⁻¹ = NaN at 0
            return Gate()(grad, Step("zeros_like")(x))
        return grad * (n * (x if n == 2 else Power(n - 1)(x)))


class Pow(Elementwise):
    """A power whose exponent is a tensor too."""

    reads = ((0, 1), (0, 1, OUTPUT))
    formula, rules = "{a}^{b}", ("g · {b} · {a}^({b} − 1)", "g · {y} · log({a})")
    look = Look("{a} ** {b}", ordered=True)
    sentence = "The base follows the power rule; the exponent's slope is the result times log(base)."
    each = (
        "The power rule: the exponent comes down as a factor, and drops by one.",
        "The slope in the exponent is the result times the logarithm of the base.",
    )

    def forward(self, a: Array, b: Array) -> Array:
        if a.dtype.kind == "f":
            return a**b
        return xp(a).where((b >= 0) | (abs(a) == 1), a ** abs(b), 0).astype(a.dtype)  # 2⁻¹ rounds to 0

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        # At a base of 0 both formulas meet 0 · inf where the slope is 0. A base of 1 gives that 0.
        a, b = operands
        if i == 0:
            flat = (b == 0) & ~Predicate("isfinite", 1)(1 / a)
            return grad * (b * Where()(flat, 1, a) ** (b - 1))
        flat = (a == 0) & (b >= 0)
        return grad * (output * Log()(Where()(flat, 1, a)))


class FloorDivide(Elementwise):
    reads = ((), ())
    formula, rules = "⌊{a} / {b}⌋", ("0", "0")
    look = Look(ordered=True)
    sentence = "The result is flat between its jumps, so no gradient passes."

    def forward(self, a: Array, b: Array) -> Array:
        return divide_whole(a, b)[0]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return zeros_like(grad)


class Remainder(Elementwise):
    reads = ((), (0, 1))
    formula, rules = "{a} − {b} · ⌊{a} / {b}⌋", ("g", "−g · ⌊{a} / {b}⌋")
    look = Look(ordered=True)
    sentence = "Between jumps, this is {a} minus a fixed number of copies of {b}."

    def forward(self, a: Array, b: Array) -> Array:
        return divide_whole(a, b)[1]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad if i == 0 else -grad * FloorDivide()(*operands)
