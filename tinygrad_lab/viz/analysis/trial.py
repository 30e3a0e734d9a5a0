"""Find where a learner's own engine first goes wrong, on the way back from the loss.

A gradient is wrong for one of two reasons. A rule may be wrong, which nudging its op shows. Or the rules
may be right, and `.grad` is not the sum of what they sent.
"""

from collections.abc import Iterator

import numpy as np

from .._numbers import Index, cell_name, counted, listed, precise, term, unravel
from ..sources.program import Step, Value
from .faults import Fault
from .gradients import Gradients

CELLS = 64  # of each operand that are nudged


def first_untrue(gradients: Gradients) -> tuple[Fault | None, list[str]]:
    """The fault nearest the loss, if there is one, and notes on what was checked."""
    unchecked, deaf = [], []
    for step in gradients.sent:
        if not _repeats(step):
            unchecked.append(step.op.name)
        elif fault := next(_wrong_rules(gradients, step), None):
            if _listens(step, fault.value):
                return fault, []
            deaf.append(step.op.name)
        finished = (step.inputs[i] for i in gradients.sent[step] if step.inputs[i].uses[0] is step)
        if fault := next(filter(None, (_wrong_sum(gradients, value) for value in finished)), None):
            return fault, []
    notes = [f"No rule was found wrong by nudging its op, at up to {CELLS} cells of each operand."]
    if unchecked:
        notes.append(
            f"Not checked: {listed(dict.fromkeys(unchecked))}, whose op now gives another result. "
            "It is random, or an operand has changed since the forward pass and is drawn as it is now."
        )
    if deaf:
        notes.append(
            f"Not checked: {listed(dict.fromkeys(deaf))}, whose op ignores an array that it is given. "
            "Let it compute from its arguments, and not from a tensor's .data."
        )
    if gradients.program.seed is None:
        notes.append("The loss has no .grad yet, so the picture ran your rules and added them up itself.")
    return None, notes


def _repeats(step: Step) -> bool:
    *operands, output = step.arrays
    try:
        again = step.op.forward(*operands)
    except Exception:
        return False
    return again.shape == output.shape and np.allclose(again, output, 1e-12, 0, equal_nan=True)


def _listens(step: Step, value: Value | None) -> bool:
    """Does the result depend on this operand? If the op reads it from elsewhere, a nudge goes unfelt."""
    rng = np.random.default_rng(0)
    operands = [rng.uniform(0.1, 0.9, array.shape) for array in step.arrays[:-1]]
    moved = [rng.uniform(1, 19, x.shape) if each is value else x for each, x in zip(step.inputs, operands)]
    try:
        return not np.array_equal(step.op.forward(*operands), step.op.forward(*moved))
    except Exception:
        return True


def _wrong_rules(gradients: Gradients, step: Step) -> Iterator[Fault]:
    grad = gradients.gradient(step.output)
    for i, sent in gradients.amounts(step).items():
        value, scale = step.inputs[i], np.abs(sent[np.isfinite(sent)]).max(initial=0)
        for cell in _spread(sent):
            low, high, noise = _slopes(step, i, cell, grad)
            room = 1e-4 * max(abs(low), abs(high)) + 1e-7 * scale + noise
            is_smooth = high - low <= 100 * room  # at a kink, or a NaN, nudging cannot tell
            if is_smooth and not low - room <= sent[cell] <= high + room:
                place, due = cell_name(value.name, cell), (low + high) / 2
                words = (
                    f"The first wrong gradient: the rule of {step.op.name} sends {precise(sent[cell])} to "
                    f"{place}, and nudging {place} shows that {precise(due * (abs(due) > room))} is due."
                )
                yield Fault(step, words, value, cell)


def _spread(sent: np.ndarray) -> list[Index]:
    """Every cell of a small array. Of a large one: the largest gradient's, and a fixed random choice."""
    if sent.size <= CELLS:
        return list(np.ndindex(sent.shape))
    chosen = np.random.default_rng(0).choice(sent.size, CELLS - 1, replace=False)
    return [unravel(int(cell), sent.shape) for cell in (np.abs(sent).argmax(), *chosen)]


def _slopes(step: Step, i: int, cell: Index, grad: np.ndarray) -> tuple[float, float, float]:
    """The lower and the higher one-sided slope of Σ grad · result, and their rounding error."""
    *operands, output = step.arrays
    h, slopes = 1e-6 * max(1, abs(operands[i][cell])), []
    for nudge in (h, -h):
        moved = operands[i].copy()
        moved[cell] += nudge
        try:
            change = step.op.forward(*operands[:i], moved, *operands[i + 1 :]) - output
        except Exception:  # the op refuses what lies on this side
            return np.nan, np.nan, np.nan
        slopes.append(np.sum(change * grad) / nudge)
    # A result is rounded like the largest numbers that went into it, which may have cancelled.
    largest = max(np.abs(array).max(initial=0) for array in step.arrays)
    noise = 1e-14 * largest * np.abs(grad).sum() / h
    return float(np.min(slopes)), float(np.max(slopes)), float(noise)


def _wrong_sum(gradients: Gradients, value: Value) -> Fault | None:
    stored, step = gradients.program.stored_grad(value), value.uses[0]
    if gradients.program.seed is None or (stored is None and value.maker):
        return None
    if stored is None:
        return Fault(step, f"A gradient is sent to {value.name}, but its .grad is None.", value)
    if stored.shape != value.shape:
        shapes = f"has shape {stored.shape}, and should have {value.shape}"
        return Fault(step, f"The first wrong gradient: {value.name}.grad {shapes}.", value)
    uses = (use for use in reversed(value.uses) if use in gradients.sent)
    parts = [part for use in uses for i, part in gradients.amounts(use).items() if use.inputs[i] is value]
    total = np.sum(parts, axis=0)
    if not np.array_equal(gradients.gradient(value), stored) or np.allclose(stored, total, 1e-9, 1e-12):
        return None
    cell = unravel(int(np.argmax(np.abs(stored - total))), value.shape)
    terms = f"{' + '.join(term(part[cell]) for part in parts)} = " * (1 < len(parts) <= 6)
    words = (
        f"The first wrong gradient: {cell_name(value.name, cell)} gets {terms}{precise(total[cell])} from "
        f"its {counted(len(parts), 'use')}, but .grad holds {precise(stored[cell])}."
    )
    if any(np.allclose(stored, part, 1e-9, 1e-12) for part in parts):
        words += " Only one use was counted."
    elif not value.maker:
        words += " Does it still hold an earlier pass, or did something write to it?"
    return Fault(step, words, value, cell)
