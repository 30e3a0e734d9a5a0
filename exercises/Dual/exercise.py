import cmath

from tinygrad_lab.grading.authoring import Code, Spec, edit, numbers, slopes

BODIES = [
    "x + x", "x * x", "x + 5", "0.5 + x", "3 * x", "x * -0.5", "x**3", "x**-2", "x.exp()", "x.sin()",
    "(2 * x) ** 2", "(x * x).sin()", "(x * 0.5).exp()", "(x * x + 1) ** 0.5", "(1 + x) * (x * x + 2) + x",
    "(x.sin() * x).exp() * x**-1",
]  # fmt: skip


ONCE = [  # the last three use x again after each operation
    "x * 0 + x", "(3 * x) ** 1", "(3 * x) ** 0", "2 * (x * x) + -1.5", "(x * 20).exp()",
    "(x * 0 + 2) ** 3 * x", "(x + 5) * x + (x + x) * x", "x * 3 * x + x * x * x",
    "x**2 + x.exp() + x.sin() + x",
]  # fmt: skip


AT_ZERO = ["x**0 + x**1 + x**2", "x**0.0 + x**1.0", "(x + 2) * x + x.exp() + x.sin()"]


def cases(rng):
    def case(body, x):
        return {"f": Code(f"lambda x: {body}"), "x": float(x)}

    yield from (case(body, x) for body in BODIES for x in numbers(rng, (2,)))
    yield from (case(body, numbers(rng, (), positive=True)) for body in ONCE)
    yield from (case(body, 0) for body in AT_ZERO)
    x = numbers(rng, (), positive=True)
    yield from (case("x**-1", x * 1e-9), case("x**2 + x.sin()", x * 1000), case("x.exp() + x", -800 - x))


class Complex:
    """The complex step: the imaginary part of x + ih carries the slope, as a dual part would."""

    def __init__(self, value, slope=0.0):
        self.z = value + 1e-30j * slope
        self.value, self.slope = self.z.real, self.z.imag * 1e30

    def __add__(self, other):
        return Complex(self.z + getattr(other, "z", other))

    def __mul__(self, other):
        return Complex(self.z * getattr(other, "z", other))

    def __pow__(self, n):
        return Complex(self.z**n)

    def exp(self):
        return Complex(cmath.exp(self.z))

    def sin(self):
        return Complex(cmath.sin(self.z))

    __radd__, __rmul__ = __add__, __mul__


PRODUCT = "self.slope * other.value + self.value * other.slope"
SPEC = Spec(
    title="Dual numbers: exact slopes, carried forward",
    chapter=1,
    order=3,
    returns=["value", "slope"],
    cases=cases,
    oracle=lambda f, x: (f(Complex(x)).value, slopes(lambda x: f(Complex(float(x))).value, x)),
    alternatives=[Complex],
    hints=[
        "Start + and * by turning a plain number into `Dual(other, 0.0)`.",
        "The product rule has two terms: (uv)' = u'v + uv'.",
        "For **, exp and sin, multiply the function's own derivative by `self.slope`. Treat n = 0 apart.",
    ],
    mistakes=[
        edit("multiplies_slopes", PRODUCT, "self.slope * other.slope", why="(uv)' is u'v + uv', not u'v'."),
        edit("missing_term", PRODUCT, "self.slope * other.value"),
        edit("missing_term", "self.slope + other.slope", "self.slope"),
        edit("wrong_operand", PRODUCT, "self.slope * self.value + other.value * other.slope"),
        edit("constant_has_slope", "other, 0.0", "other, 1.0", why="A plain number is a constant: slope 0."),
        edit("no_chain_rule", " * self.slope)", ")", why="Multiply by `self.slope`, the inner function's."),
        edit("input_for_output", "out * self.slope", "self.value * self.slope"),
        edit("not_the_derivative", "math.cos", "math.sin"),
        edit("exponent_not_lowered", "** (n - 1)", "** n"),
        edit("power_rule_at_zero", " if n != 0 else 0.0", ""),
    ],
)
