"""Common subexpressions: the same op on the same values gives the same result, so once is enough."""

from collections.abc import Hashable
from typing import Any

from ...arrays.devices import CPU, to_device
from ...core.op import Op
from ..program import Equation, Gradient, Program, Var


def common_subexpressions(program: Program) -> Program:
    first: dict[Hashable, Equation] = {}
    same: dict[Var, Var] = {}
    kept, reasons = [], {}
    for equation in program.equations:
        equation = equation.renamed(same)  # so that a repeat of a whole chain is found link by link
        earlier = first.setdefault((key_of(equation.op), *map(_value, equation.inputs)), equation)
        if earlier is equation or equation.has_effect:  # two draws are alike, but not the same
            kept.append(equation)
        else:
            same.update(zip(equation.outputs, earlier.outputs))
            reasons[equation.number] = f"the same as {earlier.output}"
    return program.rewritten(kept, reasons, same)


def _value(var: Var) -> Hashable:
    """Each 2 in `x * 2` is a constant of its own, but they are all one number."""
    is_small = var.constant is not None and var.size <= 64
    return (var.type, to_device(var.constant, CPU).tobytes()) if is_small else var


def key_of(thing: Any) -> Hashable:
    """Equal for two ops of one kind with the same settings."""
    if isinstance(thing, Op | Gradient | dict):
        settings = thing if isinstance(thing, dict) else vars(thing)
        return repr(type(thing)), tuple((name, key_of(value)) for name, value in settings.items())
    if isinstance(thing, list | tuple):
        return tuple(map(key_of, thing))
    return repr(thing) if isinstance(thing, int | float | slice | str) else id(thing)
