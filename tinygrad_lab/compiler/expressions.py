"""How a person would write each simple op with NumPy or CuPy."""

import math
from collections.abc import Callable

from ..ops import arithmetic, elementary, kinks, powers
from ..ops.linalg import Matmul
from ..ops.logic import Predicate
from ..ops.reductions import Sum
from ..ops.shapes import Copy, Permute, Reshape, Slice
from ..ops.windows import Cat, Narrow
from .program import Equation, Var

Name = Callable[[Var], str]

_OPERATORS = {
    arithmetic.Add: ("+", "add"),
    arithmetic.Sub: ("-", "subtract"),
    arithmetic.Mul: ("*", "multiply"),
    arithmetic.Div: ("/", "divide"),
}
_FUNCTIONS = {
    arithmetic.Neg: "negative",
    kinks.Abs: "absolute",
    **{getattr(elementary, name): name.lower() for name in ("Exp", "Log", "Tanh", "Sqrt", "Sin", "Cos")},
}


def library_of(var: Var) -> str:
    return "np" if var.device == "cpu" else "cp"


def _operands(equation: Equation, name: Name) -> list[str]:
    """A number beside a value is written out. The array libraries give it that value's dtype."""

    has_value = any(var.constant is None and var.dtype == equation.output.dtype for var in equation.inputs)

    def text(var: Var) -> str:
        if not has_value or var.constant is None or var.shape or var.dtype.kind != "f":
            return name(var)
        number = float(str(var.dtype.type(var.constant.item())))
        if not math.isfinite(number):
            return name(var)
        return f"({number})" if math.copysign(1, number) < 0 else repr(number)

    return [*map(text, equation.inputs)]


def expression(equation: Equation, name: Name) -> str | None:
    op, kind = equation.op, type(equation.op)
    if not equation.inputs or not equation.outputs:
        return None
    first, library, is_float = (
        equation.inputs[0],
        library_of(equation.output),
        equation.output.dtype.kind == "f",
    )
    if kind in _OPERATORS and is_float:
        return f" {_OPERATORS[kind][0]} ".join(_operands(equation, name))
    if kind is arithmetic.Neg and is_float:
        return f"-{name(first)}"
    if kind is Predicate or (kind in _FUNCTIONS and is_float):
        return f"{library}.{_FUNCTIONS.get(kind, op.name)}({', '.join(map(name, equation.inputs))})"
    if kind is powers.Power and op.exponent == 2 and is_float:
        return f"{name(first)} * {name(first)}"
    if kind is Matmul and all(len(x.shape) == 2 for x in equation.inputs) and first.shape[1] > 1:
        return " @ ".join(map(name, equation.inputs))
    if kind is Sum and is_float and first.size <= 256 and first.dtype.itemsize > 2 and first.shape:
        return f"{name(first)}.sum({op.axes}{', keepdims=True' * op.keepdim})"
    if kind is Cat:
        return f"{library}.concatenate([{', '.join(map(name, equation.inputs))}], {op.axis})"
    return _move(equation, name) if first.shape else None


def _move(equation: Equation, name: Name) -> str | None:
    op, kind, x = equation.op, type(equation.op), equation.inputs[0]
    if kind is Reshape:
        return f"{name(x)}.reshape({tuple(map(int, op.shape))})"
    if kind is Permute:
        return f"{name(x)}.T" if op.axes == (1, 0) else f"{name(x)}.transpose{tuple(map(int, op.axes))}"
    if kind is Slice and op.key and equation.output.shape:
        return f"{name(x)}[{op.text}]"
    if kind is Narrow:
        return f"{name(x)}[{':, ' * op.axis}{op.start}:{op.start + op.length}]"
    return f"{name(x)}.astype({equation.output.dtype.name!r})" if kind is Copy else None


def in_place_form(equation: Equation, target: Var, name: Name) -> str | None:
    """The same statement, with the result left in one of the operands."""
    kind, out = type(equation.op), equation.outputs[:1]
    if (
        kind not in (*_OPERATORS, *_FUNCTIONS, kinks.Relu, kinks.Gate)
        or not out[0].shape
        or out[0].dtype.kind != "f"
    ):
        return None
    operands, library = _operands(equation, name), library_of(target)
    if kind is kinks.Relu:
        return f"{name(target)}.clip(0, {library}.inf, out={name(target)})" if target.size > 4096 else None
    if kind is kinks.Gate:
        x, switch = equation.inputs
        mask = name(switch) + " != 0" * (switch.dtype != bool)
        return f"select({name(x)}, {mask}, out={name(x)})" if target is x and library == "np" else None
    if kind in _FUNCTIONS:
        return f"{library}.{_FUNCTIONS[kind]}({operands[0]}, out={name(target)})"
    sign, function = _OPERATORS[kind]
    if target is equation.inputs[0] or sign in "+*":
        return f"{name(target)} {sign}= {operands[target is equation.inputs[0]]}"
    return f"{library}.{function}({', '.join(operands)}, out={name(target)})"
