"""Functions made of pieces. The gradient is that of the piece in use; at a joint, a convention decides."""

from ..arrays.devices import Array, xp
from ..core.op import OUTPUT, Elementwise, Reads, Value, Values
from ..traits import Look
from .conventions import current
from .shapes import Detach


def zeros_like(grad: Value) -> Value:
    """Zeros with no history, as an array or as a Tensor, whichever the gradient is."""
    return Gate()(Detach()(grad), xp(grad).zeros((), bool))


class Gate(Elementwise):
    """Let x through where `switch` is not 0. It selects: multiplying would make NaN of inf · 0."""

    reads = ((1,), (1,))
    promoted = slice(0, 1)
    formula, rules = "{a} where {b} ≠ 0, else 0", ("g · [{b} ≠ 0]", "0")
    sentence = "The gradient passes through the same cells as the value did."
    each = (
        sentence,
        "A switch is on or off, so it has no slope.",
    )

    def forward(self, x: Array, switch: Array) -> Array:
        return xp(x).where(switch != 0, x, 0)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        switch = operands[1]
        return self(grad, switch if i == 0 else Step("zeros_like")(switch))


def portion(grad: Value, whole: Value, joint: Value, slope: float) -> Value:
    """All of the gradient where `whole`, `slope` times it at the `joint`, and none elsewhere."""
    if slope in (0, 1):
        return Gate()(grad, whole | joint if slope else whole)
    return Where()(joint, grad * slope, Gate()(grad, whole))


class Where(Elementwise):
    reads = (None, (0,), (0,))
    promoted = slice(1, 3)
    formula, rules = "{b} where {a}, else {c}", ("", "g · [{a}]", "g · [not {a}]")
    look = Look(selects=True)
    sentence = "Each gradient goes to the branch that was chosen; the other branch gets 0."

    def forward(self, condition: Array, a: Array, b: Array) -> Array:
        return xp(condition).where(condition, a, b)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        condition = operands[0]
        return Gate()(grad, condition if i == 1 else ~condition)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        condition = xp(output).broadcast_to(operands[0], output.shape)
        return {"branch not taken": ~condition if i == 1 else condition}


class Relu(Elementwise):
    reads: Reads = ((OUTPUT,),)
    formula, rules = "max({x}, 0)", ("g · [{x} > 0]",)
    sentence = "Positive cells pass their gradient on unchanged; the others are flat, and stop it."

    def __init__(self) -> None:
        self.slope_at_zero = current().relu
        if self.slope_at_zero:  # the result cannot tell 0 from a negative input
            self.reads, self.rules = ((0,),), ("g · [{x} ≥ 0]",)
            self.sentence = "Negative cells are flat, and stop their gradient; the others pass it on."

    def forward(self, x: Array) -> Array:
        return xp(x).maximum(x, 0)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Gate()(grad, ~(operands[0] < 0) if self.slope_at_zero else output)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"dead ReLU": operands[0] < 0 if self.slope_at_zero else operands[0] <= 0}


class Abs(Elementwise):
    reads = ((0,),)
    formula, rules = "|{x}|", ("g · sign({x})",)
    sentence = "Negative cells flip their gradient. At exactly 0 the slope is taken as {slope_at_zero}."

    def __init__(self) -> None:
        self.slope_at_zero = current().abs

    def forward(self, x: Array) -> Array:
        return abs(x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        slope = Step("sign")(x)
        return grad * (Where()(x == 0, self.slope_at_zero, slope) if self.slope_at_zero else slope)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {} if self.slope_at_zero else {"at the kink of abs": operands[0] == 0}


class Clamp(Elementwise):
    """Hold x on one side of a bound: at most the bound if `upper`, else at least."""

    reads = ((0, 1), (0, 1))
    formula, rules = "{a}, but {limit} {b}", ("g · [{a} is free]", "g · [{a} is held]")
    sentence = (
        "A held cell no longer follows {a}. At the bound itself the slope is taken as {slope_at_bound}."
    )
    each = (sentence, "A held cell follows the bound, so {b} gets the gradients of the cells that it holds.")

    def __init__(self, upper: bool) -> None:
        self.upper, self.limit = upper, "at most" if upper else "at least"
        self.slope_at_bound = current().clamp

    def forward(self, x: Array, bound: Array) -> Array:
        return xp(x).minimum(x, bound) if self.upper else xp(x).maximum(x, bound)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        mine, other = operands[i], operands[1 - i]
        slope = self.slope_at_bound if i == 0 else 1 - self.slope_at_bound
        return portion(grad, mine < other if self.upper else mine > other, mine == other, slope)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        stopped = self.backward(i, xp(output).ones_like(output), operands, output) == 0
        return {"clamped" if i == 0 else "bound not reached": stopped}


class Step(Elementwise):
    """A staircase: sign, floor, ceil, round, trunc, or the single step `zeros_like`."""

    reads = ((),)
    formula, rules = "{name}({x})", ("0",)
    sentence = "The result is flat between its jumps, so no gradient passes."

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, x: Array) -> Array:
        if self.name == "sign":  # NumPy's sign of NaN is NaN, and PyTorch's is 0
            return xp(x).where(x < 0, -1, x > 0).astype(x.dtype)
        return getattr(xp(x), self.name)(x) if x.dtype.kind == "f" else x.copy()

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return zeros_like(grad)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"on a flat step": xp(output).ones(output.shape, bool)}
