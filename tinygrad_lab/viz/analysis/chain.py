"""A small composite or module as one op, whose rule is a sweep through its ops.

So a closed conv2d or max_pool2d is probed like any op, and shows windows rather than reshapes.
"""

import copy
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from ...core.op import Op
from ...core.sweep import sweep
from ...modes import Setting
from ...traits import Look
from ..sources.program import Step
from ..sources.rules import call_rule, float_operands, mirror
from .backward import Backward
from .outline import Part

MOST_STEPS, MOST_CELLS = 24, 30_000


class Chain(Op):
    pure = True
    level = False  # pretend that every contest is a tie, which shows who takes part in it

    def __init__(self, part: Part, backward: Backward) -> None:
        self.part, self.name = part, part.function or part.label
        self.ops = {step: backward.op(step) for step in part.steps}
        self.reads = tuple(() if value.dtype.kind == "f" else None for value in part.inputs)
        contests = [op for op in self.ops.values() if op.ties]
        self.ties = contests[0].ties if len(contests) == 1 else None
        looks = [op.look for op in self.ops.values()]
        working = [op for op in self.ops.values() if not op.view]
        self.look = Look(
            products=len(working) == 1 and working[0].look.products,
            windows=any(look.windows for look in looks),
        )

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

        def asked_of(step: Step) -> list[int]:
            """Those that need a gradient, and the constants that a probe asks about."""
            return sorted({*step.wanted, *(i for i in float_operands(step) if step.inputs[i] in asked)})

        def rule(step: Step) -> Any:
            op, arrays = self.ops[step], None if asked_of(step) == step.wanted else step.arrays
            arrays = zeroed(step.arrays) if self.level and op.ties else arrays
            return SimpleNamespace(
                gradients=lambda these, g, *_: call_rule(step, op, these, np.asarray(g), arrays)
            )

        nodes = mirror(asked, self.ops, rule, asked_of)
        with Setting("listeners", []):
            found = sweep({nodes[self.part.outputs[0]]: grad}, {nodes[value] for value in asked}, True)
        return [np.asarray(found.get(nodes[value], np.zeros(value.shape, value.dtype))) for value in asked]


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
    records, arrays = [v.record for v in (*inputs, output)], [v.array for v in (*inputs, output)]
    unread = [False] * len(records)
    return Step(part.steps[0].time, op, inputs, output, records, arrays, unread, span=len(part.steps))
