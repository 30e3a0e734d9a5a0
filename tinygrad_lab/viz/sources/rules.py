"""Run the real rules, and the engine's own sweep, on a picture's copies of the values."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ...arrays.devices import raw, to_device
from ...arrays.placeholder import Placeholder
from ...core.graph import Node
from ...core.op import NO_GRADIENT, Op
from ...core.record import Traced, wrap
from ...core.sweep import fit
from ...tensors.guards import one_each
from .program import Step, Value

Arrays = Sequence[np.ndarray | None]


def call_rule(
    step: Step,
    op: Op,
    wanted: Sequence[int],
    grad: np.ndarray,
    arrays: Arrays | None = None,
    written: set[Hashable] | None = None,
) -> list[Any]:
    """What a rule returns. As in the engine, it sees only the values that it said it reads.

    `written` collects the memory that a Function would have changed, had it been given the real tensors.
    """
    arrays = step.residuals if arrays is None else arrays
    seen: list[Any] = [saved if array is None else array for saved, array in zip(step.records, arrays)]
    if op.pure:
        with np.errstate(all="ignore"):
            return list(op.gradients(wanted, grad, seen[:-1], seen[-1]))
    # Any other rule may write to its arguments, and may hold tensors of the device that it ran on.
    home = step.output.device
    grad, *seen = (to_device(x.copy(), home) if isinstance(x, np.ndarray) else x for x in (grad, *seen))
    if op.takes_tensors:
        seen = [x if isinstance(x, Placeholder) else wrap(x) for x in seen]
    with np.errstate(all="ignore"):
        results = one_each(op, wanted, grad, seen[:-1], seen[-1])
    if written is not None:
        written.update(
            s.block for s, x in zip(step.records, seen) if isinstance(x, Traced) and x.version.count
        )
    return [to_device(raw(result), "cpu") for result in results]


def float_operands(step: Step) -> list[int]:
    """The operands that the rule could be asked about, constants included, if all its values are known."""
    able = (
        i for i, value in enumerate(step.inputs) if value.dtype.kind == "f" and step.op.reads[i] is not None
    )
    return list(able) if step.complete else step.wanted


def fitted(step: Step, i: int, result: Any) -> np.ndarray:
    saved = step.records[i]
    if result is NO_GRADIENT:
        return np.zeros(saved.shape, saved.dtype)
    with np.errstate(all="ignore"):
        return np.asarray(fit(step.op, result, saved))


def mirror(
    sources: Iterable[Value],
    steps: Iterable[Step],
    rule: Callable[[Step], Any],
    asked: Callable[[Step], list[int]],
) -> dict[Value, Node]:
    """A graph like the program's for the sweep to run on, since the real one must be left as it is.

    `rule` gives what answers `gradients` for a step, and `asked` the operands that it is asked about.
    """
    nodes = {value: Node(None, None, (), [value.record], {}) for value in sources}
    for step in steps:
        chosen = set(asked(step))
        inputs = [nodes.get(value) if i in chosen else None for i, value in enumerate(step.inputs)]
        nodes[step.output] = Node(step.op, rule(step), inputs, step.records, {})
    return nodes
