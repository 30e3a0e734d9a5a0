"""Check gradients that were worked out by hand against the engine's."""

from __future__ import annotations

import functools
import html
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ._errors import TooLargeError
from ._numbers import Index, bracketed, counted
from ._show import picture_of, program_behind, seed_of
from ._view import View
from .analysis.backward import Backward
from .analysis.mistakes import Answer
from .sources import numbers_of, source_of
from .sources.program import Value
from .sources.untouched import same_random_state
from .trace.builder import Options
from .trace.drawn import no_gradient
from .trace.flow import LiveFlow
from .trace.steps import opening


class Checked(NamedTuple):
    """One tensor's verdict."""

    tensor: Any  # the user's own
    value: Value
    given: np.ndarray  # the user's gradient
    mistake: str | None  # None if it is right
    cell: Index | None  # the one that is furthest off; None if it is right, or has the wrong shape
    unchecked: int = 0  # of a right one: cells that differ, but by less than its largest cell's rounding


class GradientCheck:
    """What `viz.check_gradients` found. It is true if every gradient is right."""

    def __init__(self, backward: Backward, checked: list[Checked]) -> None:
        self._backward = backward
        self.checked = checked  # nearest the loss first
        self.wrong = next((each for each in checked if each.mistake), None)

    @property
    def passed(self) -> bool:
        return self.wrong is None

    @property
    def first_wrong(self) -> Any:
        """The tensor nearest the loss whose gradient is wrong, or None. Its mistake spreads to later ones."""
        return self.wrong.tensor if self.wrong else None

    @property
    def message(self) -> str:
        if self.wrong is None:
            doubts = (
                f" But {counted(each.unchecked, 'cell')} of {each.value.name} differ, and are too small "
                "beside its largest to be judged in this dtype. Check again in float64."
                for each in self.checked
                if each.unchecked > 0.1 * each.value.size
            )
            return f"Right: {counted(len(self.checked), 'gradient')} checked.{''.join(doubts)}"
        return f"The first wrong gradient is that of {self.wrong.value.name}: {self.wrong.mistake}"

    @functools.cached_property
    def view(self) -> View:
        """The true backward pass, open at the step and cell that went wrong, beside the user's gradient."""
        flow, wrong = LiveFlow(self._backward), self.wrong
        options = _beside(wrong) if wrong else Options()
        for fold in (True, False):  # a fold hides the middle rounds of a loop
            view = picture_of(flow, replace(options, fold=fold))
            if wrong is None or wrong.value in flow.places:
                break
        trace = view._trace
        if wrong and wrong.value in flow.places:
            view.mark(wrong.value, wrong.cell, self.message)
            trace["marks"].insert(0, trace["marks"].pop())  # the player opens at the first
            trace["opening"] = opening(trace)
        elif wrong:
            trace["notes"].insert(0, self.message)
        return view

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        width = max(len(each.value.name) for each in self.checked)
        lines = (
            f"  {each.value.name:{width}}  {f'wrong: {each.mistake}' if each.mistake else 'right'}"
            for each in self.checked
        )
        return "\n".join([self.message, *lines])

    def _repr_html_(self) -> str:
        text = f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'
        try:
            return text if self.passed else text + self.view._repr_html_()
        except TooLargeError:
            return text


def check_gradients(loss: Any, gradients: Mapping[Any, Any]) -> GradientCheck:
    """Check gradients worked out by hand, as in `check_gradients(loss, {logits: dlogits, h: dh})`.

    It finds the wrong one that is nearest the loss, and says how it is wrong. It changes no `.grad`.
    """
    program = program_behind("check_gradients", loss)
    if not isinstance(gradients, Mapping):
        raise TypeError(f"check_gradients takes a dict such as {{h: dh}}, not {type(gradients).__name__}.")
    if not gradients:
        raise ValueError("There is nothing to check. Give tensors and their gradients, as in {h: dh}.")
    backward = Backward(program, seed_of(program, None))
    samples, checked = Answer.samples(backward), []
    for tensor, gradient in gradients.items():
        value = _value_of(tensor, backward)
        given = _numbers(gradient, value)
        with np.errstate(all="ignore"), same_random_state():
            answer = Answer(backward, samples, value, given)
            is_true = answer.is_true(given)
            verdict = (
                (None, None, answer.unchecked()) if is_true else (answer.mistake(), answer.worst_cell(), 0)
            )
        checked.append(Checked(tensor, value, given, *verdict))
    return GradientCheck(backward, sorted(checked, key=lambda each: _finished_at(each.value), reverse=True))


def _finished_at(value: Value) -> tuple[float, int]:
    """Backward finishes a gradient at the value's first use, so the later that is, the nearer the loss."""
    return value.uses[0].time if value.uses else math.inf, value.maker.time if value.maker else -1


def _value_of(tensor: Any, backward: Backward) -> Value:
    if source_of(tensor) is None:
        raise TypeError(
            f"Each key must be a tensor of the forward pass, as in {{h: dh}}, not {type(tensor).__name__}."
        )
    backward.program.refuse_other(tensor)
    value = backward.program.find(tensor)
    if value is None:
        raise ValueError(
            f"The loss does not depend on {getattr(tensor, 'name', None) or 'the tensor'} of shape "
            f"{tuple(tensor.shape)}. Is it detached, a constant, or from an earlier forward pass? Or are a "
            "key and its gradient swapped?"
        )
    if not value.needs_grad or value in backward.unknown:
        raise ValueError(f"The gradient of {value.name} cannot be checked. {no_gradient(value, backward)}")
    if backward.fault and backward.is_unfinished(value):
        raise ValueError(f"The gradient of {value.name} cannot be checked. {backward.fault.note}")
    return value


def _numbers(gradient: Any, value: Value) -> np.ndarray:
    problem = f"The gradient of {value.name} must be a Tensor, an array or a list of numbers"
    try:
        given = numbers_of(gradient)
    except ValueError:
        raise ValueError(f"{problem}, with rows of equal length.") from None
    if given.dtype.kind not in "fiub":
        raise TypeError(f"{problem}, not {type(gradient).__name__}.")
    return given


def _beside(wrong: Checked) -> Options:
    """Draw the user's gradient at the step that completes the true one, with numbers at the wrong cell."""
    value, cell = wrong.value, wrong.cell
    aims = {value: int(np.ravel_multi_index(cell, value.shape))} if cell else {}
    words = "This is the gradient that you worked out."
    extras = [(step, wrong.given, f"your ∂L/∂{bracketed(value.name)}", words) for step in value.uses[:1]]
    return Options(aims=aims, extras=extras)
