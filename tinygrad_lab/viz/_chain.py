"""A small composite or module as one op, whose rule runs its ops' rules in turn.

So a closed conv2d or max_pool2d is probed like any op, and shows windows rather than reshapes.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..core.graph import Node
from ..core.op import Op
from ._backward import Backward, call_rule, fitted, float_operands
from ._outline import Part
from ._program import Step, Value

MOST_STEPS, MOST_CELLS = 24, 30_000


class Chain(Op):
    level = False  # pretend that every contest is a tie, which shows who takes part in it

    def __init__(self, part: Part, backward: Backward) -> None:
        self.part, self.name = part, part.function or part.label
        self.ops = {step: backward.op(step) for step in part.steps}
        self.reads = tuple(() if value.dtype.kind == "f" else None for value in part.inputs)
        contests = [op for op in self.ops.values() if op.ties]
        self.ties = contests[0].ties if len(contests) == 1 else None

    def with_ties(self, ties: str) -> Self:
        other = super().with_ties(ties)
        other.ops = {step: op.with_ties(ties) if op.ties else op for step, op in self.ops.items()}
        return other

    def levelled(self) -> Self:
        other = copy.copy(self.with_ties("all"))
        other.level = True
        return other

    def gradients(self, wanted: Sequence[int], grad: Any, operands: Any, output: Any) -> list[np.ndarray]:
        asked = [self.part.inputs[i] for i in wanted]
        totals: dict[Value, Any] = {value: np.zeros(value.shape, value.dtype) for value in asked}
        totals[self.part.outputs[0]] = grad
        for step, op in reversed(self.ops.items()):
            constants = [i for i in float_operands(step) if i not in step.wanted and step.inputs[i] in asked]
            arrays = zeroed(step.arrays) if self.level and op.ties else step.arrays if constants else None
            these = sorted([*step.wanted, *constants])
            for i, result in zip(these, call_rule(step, op, these, np.asarray(totals[step.output]), arrays)):
                totals[step.inputs[i]] = totals.get(step.inputs[i], 0) + fitted(step, i, result)
        return [np.asarray(totals[value]) for value in asked]


def zeroed(arrays: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
    return [np.zeros_like(a) if a is not None and a.dtype.kind == "f" else a for a in arrays]


def as_one_step(part: Part, backward: Backward) -> Step | None:
    """The group as a step, if it is small and has one result."""
    if part.kind not in ("composite", "module") or len(part.outputs) != 1 or len(part.steps) > MOST_STEPS:
        return None
    if any(step not in backward.sent or step.output in backward.hooked for step in part.steps):
        return None
    if len(part.steps) == 1:
        return part.steps[0]
    if sum(step.output.size for step in part.steps) > MOST_CELLS:
        return None
    op, inputs, (output,) = Chain(part, backward), part.inputs, part.outputs
    node = Node(op, [value.node for value in inputs], [value.saved for value in inputs], output.saved, {})
    arrays = [value.array for value in (*inputs, output)]
    return Step(part.steps[0].time, op, node, inputs, output, arrays, None, len(part.steps))
