"""Smooth functions of one value. Each rule is g times a derivative from the calculus table."""

import math

from ..arrays.devices import Array, xp
from ..arrays.routines import erf
from ..core.op import OUTPUT, Elementwise, Value, Values

SATURATED = 1e-4  # the visualizer calls a slope below this flat


class Smooth(Elementwise):
    """`forward` is the array library's function of the same name, unless a subclass says otherwise."""

    floating = True
    function = ""  # the library's name for it, where that differs

    def forward(self, x: Array) -> Array:
        return getattr(xp(x), self.function or self.name)(x)


class Exp(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "exp({x})", ("g · {y}",)
    sentence = "exp is its own derivative, so the rule reuses the result."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * output


class Log(Smooth):
    reads = ((0,),)
    formula, rules = "log({x})", ("g / {x}",)
    sentence = "The smaller the input, the steeper the logarithm."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / x


class Tanh(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "tanh({x})", ("g · (1 − {y}²)",)
    sentence = "The slope is 1 at 0, and vanishes as the result nears ±1."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return (1 - output * output) * grad

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"saturated": 1 - output * output < SATURATED}


class Sigmoid(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "1 / (1 + exp(−{x}))", ("g · {y} · (1 − {y})",)
    sentence = "The slope is at most 1/4, and vanishes as the result nears 0 or 1."

    def forward(self, x: Array) -> Array:
        return 1 / (1 + xp(x).exp(-x))  # if exp overflows, 1 / inf is the right 0

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (output * (1 - output))

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"saturated": output * (1 - output) < SATURATED}


class Softplus(Smooth):
    reads = ((0,),)
    formula, rules = "log(1 + exp({x}))", ("g · sigmoid({x})",)
    sentence = "A smooth ReLU: its slope rises from 0 to 1, and is 1/2 at 0."

    def forward(self, x: Array) -> Array:
        return xp(x).maximum(x, 0) + xp(x).log1p(xp(x).exp(-abs(x)))  # this exp cannot overflow

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * Sigmoid()(x)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"saturated": output < SATURATED}  # this far left, the slope is about the result


class Sqrt(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "√{x}", ("g / (2 · {y})",)
    sentence = "The square root gets ever steeper towards 0, where its slope is infinite."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad / (2 * output)


class Rsqrt(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "1 / √{x}", ("−g · {y}³ / 2",)
    sentence = "This is the power rule for the exponent −1/2, written with the result."

    def forward(self, x: Array) -> Array:
        return 1 / xp(x).sqrt(x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (-0.5 * output * output * output)


class Expm1(Smooth):
    reads = ((0,),)
    formula, rules = "exp({x}) − 1", ("g · exp({x})",)
    sentence = "Subtracting 1 leaves the slope of exp unchanged."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * Exp()(x)


class Log1p(Smooth):
    reads = ((0,),)
    formula, rules = "log(1 + {x})", ("g / (1 + {x})",)
    sentence = "This is the logarithm's rule, shifted by 1."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / (1 + x)


class Log2(Smooth):
    reads = ((0,),)
    formula, rules = "log₂({x})", ("g / ({x} · log 2)",)
    sentence = "This is the logarithm's rule, divided by log 2."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / (x * math.log(2))


class Log10(Smooth):
    reads = ((0,),)
    formula, rules = "log₁₀({x})", ("g / ({x} · log 10)",)
    sentence = "This is the logarithm's rule, divided by log 10."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / (x * math.log(10))


class Sin(Smooth):
    reads = ((0,),)
    formula, rules = "sin({x})", ("g · cos({x})",)
    sentence = "The slope of the sine is the cosine."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * Cos()(x)


class Cos(Smooth):
    reads = ((0,),)
    formula, rules = "cos({x})", ("−g · sin({x})",)
    sentence = "The slope of the cosine is minus the sine."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return -grad * Sin()(x)


class Tan(Smooth):
    reads = ((OUTPUT,),)
    formula, rules = "tan({x})", ("g · (1 + {y}²)",)
    sentence = "The slope is never below 1, and grows with the result."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (1 + output * output)


class Asin(Smooth):
    reads = ((0,),)
    function = "arcsin"
    formula, rules = "asin({x})", ("g / √(1 − {x}²)",)
    sentence = "An inverse has the reciprocal slope: 1 over the cosine of the result."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / Sqrt()((1 - x) * (1 + x))  # 1 - x * x loses digits near ±1


class Acos(Smooth):
    reads = ((0,),)
    function = "arccos"
    formula, rules = "acos({x})", ("−g / √(1 − {x}²)",)
    sentence = "acos is π/2 minus asin, so its slope is the opposite."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return -grad / Sqrt()((1 - x) * (1 + x))


class Atan(Smooth):
    reads = ((0,),)
    function = "arctan"
    formula, rules = "atan({x})", ("g / (1 + {x}²)",)
    sentence = "The slope is 1 at 0, and fades on both sides."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / (1 + x * x)


class Sinh(Smooth):
    reads = ((0,),)
    formula, rules = "sinh({x})", ("g · cosh({x})",)
    sentence = "The slope of sinh is cosh."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * Cosh()(x)


class Cosh(Smooth):
    reads = ((0,),)
    formula, rules = "cosh({x})", ("g · sinh({x})",)
    sentence = "The slope of cosh is sinh, with no change of sign."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * Sinh()(x)


class Asinh(Smooth):
    reads = ((0,),)
    function = "arcsinh"
    formula, rules = "asinh({x})", ("g / √({x}² + 1)",)
    sentence = "An inverse has the reciprocal slope: 1 over cosh of the result."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / Sqrt()(x * x + 1)


class Acosh(Smooth):
    reads = ((0,),)
    function = "arccosh"
    formula, rules = "acosh({x})", ("g / √({x}² − 1)",)
    sentence = "An inverse has the reciprocal slope: 1 over sinh of the result."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / Sqrt()(x * x - 1)


class Atanh(Smooth):
    reads = ((0,),)
    function = "arctanh"
    formula, rules = "atanh({x})", ("g / (1 − {x}²)",)
    sentence = "Where tanh flattens, towards ±1, its inverse steepens."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad / ((1 - x) * (1 + x))


class Erf(Smooth):
    reads = ((0,),)
    formula, rules = "erf({x})", ("g · 2/√π · exp(−{x}²)",)
    sentence = "erf is the area under a bell curve, so its slope is that curve."

    def forward(self, x: Array) -> Array:
        return erf(x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        return grad * (2 / math.sqrt(math.pi) * Exp()(-x * x))
