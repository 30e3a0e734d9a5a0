"""Where a backward pass went wrong."""

from typing import NamedTuple

import numpy as np

from .._numbers import Index, cell_name, precise
from ..sources.program import Step, Value
from .gradients import Gradients


class Fault(NamedTuple):
    step: Step
    note: str
    value: Value | None = None
    cell: Index | None = None
    returned: np.ndarray | None = None  # a gradient of the wrong shape


def first_not_finite(gradients: Gradients) -> Fault | None:
    """The first NaN in a gradient or, if there is none, the first infinity."""
    spoilt = {value for value, total in gradients.finished.items() if not np.isfinite(total).all()}
    infinity = None
    for step in gradients.sent:
        for value in (step.inputs[i] for i in gradients.sent[step] if step.inputs[i] in spoilt):
            total = gradients.gradient(value, step.time)
            if total is not None and np.isnan(total).any():
                return _fault(gradients, step, value, np.isnan(total), infinity)
            if total is not None and infinity is None and np.isinf(total).any():
                infinity = _fault(gradients, step, value, np.isinf(total), None)
    return infinity


def _fault(gradients: Gradients, step: Step, value: Value, bad: np.ndarray, infinity: Fault | None) -> Fault:
    index = tuple(int(k) for k in np.argwhere(bad)[0])
    number = precise(gradients.gradient(value, step.time)[index])
    note = f"The first {number} in a gradient: {step.op.name} gives it to {cell_name(value.name, index)}."
    steps = gradients.program.steps
    broken = next((s for s in steps if s.output.is_known and np.isnan(s.output.array).any()), None)
    if broken is not None:
        note += f" The forward pass had NaN already, first from {broken.op.name}, in {broken.output.name}."
    elif infinity and infinity.value:
        place = cell_name(infinity.value.name, infinity.cell or ())
        note += f" Look first at {infinity.step.op.name}, which gave ∞ to {place}: 0 × ∞ and ∞ − ∞ are NaN."
    elif number == "NaN":
        note += " NaN comes from 0 × ∞, 0 / 0 or ∞ − ∞, and spreads to every gradient behind it."
    return Fault(step, note, value, index)
