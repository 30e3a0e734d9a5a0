"""Liveness: a value lives from the equation that makes it to the last one that reads it.

After that its memory can be freed. Better still, the last reader may put its own result there: `y = exp(x)`
becomes `exp(x, out=x)`. A *buffer* is one block of memory, with the values that it holds in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...ops.updates import Update
from ..kept import Keeping
from ..program import Equation, Program, Var


@dataclass(eq=False)
class Buffer:
    values: list[Var]  # one after another. Views of them are not listed
    start: int  # the place of the equation that makes it, or −1 for an input or a constant
    end: int = -1  # the place of its last reader, or the program's length if it outlives the call


@dataclass
class Plan:
    buffers: dict[Var, Buffer] = field(default_factory=dict)  # the one that each value is in, or looks into
    reused: dict[Var, Var] = field(default_factory=dict)  # a result, and the operand whose memory it takes
    last_read: dict[Var, int] = field(default_factory=dict)


def liveness(program: Program, can_take: Callable[[Equation], list[tuple[Var, Var]]]) -> Plan:
    """`can_take` gives the pairs of a result and an operand that the back end could put in one place."""
    plan = Plan()
    for place, equation in enumerate(program.equations):
        plan.last_read.update(dict.fromkeys((*equation.inputs, *equation.outputs), place))
    plan.last_read.update(dict.fromkeys(program.results, len(program.equations)))

    def hold(var: Var, buffer: Buffer) -> None:
        plan.buffers[var], buffer.end = buffer, max(buffer.end, plan.last_read.get(var, -1))

    for var in (*program.inputs, *program.constants()):
        hold(var, Buffer([var], -1))
    for place, equation in enumerate(program.equations):
        if getattr(equation.op, "view", False):
            hold(equation.output, plan.buffers[equation.inputs[0]])
            continue
        for result, operand in can_take(equation):
            if result not in plan.buffers and _is_free(operand, result, place, equation, plan, program):
                plan.reused[result] = operand
                plan.buffers[operand].values.append(result)
                hold(result, plan.buffers[operand])
        for result in (var for var in equation.outputs if var not in plan.buffers):
            hold(result, Buffer([result], place))
        if isinstance(equation.op, Keeping) and equation.op.keeps_result:
            hold(equation.outputs[1], plan.buffers[equation.output])
    return plan


def _is_free(operand: Var, result: Var, place: int, equation: Equation, plan: Plan, program: Program) -> bool:
    buffer = plan.buffers[operand]
    if buffer.values[-1] is not operand or buffer.end != place or operand.type != result.type:
        return False
    others = [var for var in equation.inputs if plan.buffers[var] is buffer]
    if len(others) > 1 and (isinstance(equation.op, Update) or equation.op.in_place or len(set(others)) > 1):
        return False  # it would read cells that it has already written
    # An input's memory is the caller's. It may take only the value that is to be left there anyway.
    return buffer.start >= 0 or program.writes.get(operand) is result
