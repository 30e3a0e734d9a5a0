"""Constants: work out now what depends on no input, and drop the ops that change nothing."""

from dataclasses import replace

from ...core.op import Op
from ...core.record import run
from ...ops.arithmetic import Div, Mul
from ...ops.reductions import Broadcast, Sum
from ...ops.shapes import Copy, Permute, Reshape
from ..program import Equation, Program, Var
from .dead_code import tidied

LARGEST = 1_000_000  # bytes. A constant is held for good, so a larger one is made anew at each call


def constants(program: Program) -> Program:
    same: dict[Var, Var] = {}
    makers: dict[Var, Equation] = {}
    kept, reasons = [], {}
    for equation in program.equations:
        equation = _shortened(equation.renamed(same), makers)
        if (var := _folded(equation)) is not None:
            same[equation.output], reasons[equation.number] = var, "a constant, worked out now"
        elif (var := _unchanged(equation)) is not None:
            same[equation.output], reasons[equation.number] = var, f"it is just {var}"
        else:
            kept.append(equation)
            makers.update(dict.fromkeys(equation.outputs, equation))
    return tidied(program.rewritten(kept, reasons, same))


def _folded(equation: Equation) -> Var | None:
    op, inputs = equation.op, equation.inputs
    if not (isinstance(op, Op) and op.pure and not op.in_place) or any(x.constant is None for x in inputs):
        return None
    if equation.output.nbytes > LARGEST and not op.view:
        return None
    return replace(equation.output, constant=run(op, [var.constant for var in inputs])[0])


def _unchanged(equation: Equation) -> Var | None:
    """x · 1, x / 1, a copy, or a move that moves nothing. Not x + 0, which turns −0 into 0."""
    op, inputs = equation.op, equation.inputs
    if isinstance(op, Mul) and _is_one(inputs[0]):
        x = inputs[1]
    elif (
        (isinstance(op, Mul | Div) and _is_one(inputs[1]))
        or isinstance(op, Copy | Reshape | Broadcast)
        or (isinstance(op, Sum) and not op.axes)
        or (isinstance(op, Permute) and list(op.axes) == sorted(op.axes))
    ):
        x = inputs[0]
    else:
        return None
    return x if x.type == equation.output.type else None


def _is_one(var: Var) -> bool:
    return var.constant is not None and var.nbytes <= LARGEST and bool((var.constant == 1).all())


def _shortened(equation: Equation, makers: dict[Var, Equation]) -> Equation:
    """Two reshapes in a row are one, and so are two permutations."""
    op, before = equation.op, makers.get(equation.inputs[0]) if equation.inputs else None
    if before and isinstance(op, Reshape) and isinstance(before.op, Reshape):
        return replace(equation, inputs=before.inputs)
    if before and isinstance(op, Permute) and isinstance(before.op, Permute):
        return replace(equation, op=Permute(tuple(before.op.axes[k] for k in op.axes)), inputs=before.inputs)
    return equation
