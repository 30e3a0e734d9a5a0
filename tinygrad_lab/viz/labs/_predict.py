"""Guess a gradient before seeing it. The answer stays in Python until it is guessed or asked for."""

import functools
import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ...tensors.tensor import Tensor
from .._errors import TooLargeError
from .._numbers import Index, cell_name, clipped, counted, precise
from ..sources.untouched import same_random_state
from ..trace.explain import explain
from ._fields import Cells, InputError, as_array, as_rows, check_size, number
from ._lab import Lab, box, callers_variables, view_of
from ._markup import cell, div, grid, paragraph, table, titled, verdict

MOST_CELLS = 36
_OPEN = 3  # explanations that start unfolded
_EXACT_BELOW = 1e5  # in float32, most larger numbers are whole
_MOST_SEARCHED = 3000  # cells, on the way from a guess to the loss
_HOW = "Enter checks. Whole answers must be exact; round others to two or more significant digits."
_HELD_BACK = "The working would give away a cell that is still blank. Guess the rest, or press Reveal."


def predict(loss: Tensor, *tensors: Tensor, question: str = "") -> "Predict":
    """Ask for the gradient of `loss` at each cell of `tensors`; mark the guesses, and say why."""
    return Predict(loss, tensors, question, callers_variables())


def is_right(guess: float, answer: float) -> bool:
    """A whole answer must be exact. Any other may be rounded to two or more significant digits."""
    if not math.isfinite(answer) or not math.isfinite(guess):
        return str(guess) == str(answer)
    if guess == 0 or answer == 0:
        return abs(guess - answer) <= 1e-7 * (guess == 0)  # what is left when float32 sums cancel
    if math.isclose(guess, answer, rel_tol=5e-7 if guess % 1 == 0 else 1e-5):
        return True
    if abs(answer) < _EXACT_BELOW and math.isclose(answer, round(answer), rel_tol=2e-7):
        return False
    first = math.floor(math.log10(abs(answer)))
    for unit in (10.0 ** (first - k) for k in range(1, 7)):  # the place of the second digit, the third, …
        if abs(guess / unit - round(guess / unit)) < 1e-6 and abs(guess - answer) <= 0.5001 * unit:
            return True
    return False


class _Question(NamedTuple):
    tensor: Any  # as the view knows it
    at: Index
    label: str
    answer: float
    field: Any


class Predict(Lab):
    """`marks` says of each checked cell whether it was right. Editing a guess takes its mark away."""

    def __init__(
        self, loss: Tensor, tensors: Sequence[Tensor], question: str, variables: Mapping[str, Any]
    ) -> None:
        if not tensors or not all(isinstance(tensor, Tensor) for tensor in (loss, *tensors)):
            raise TypeError(
                "predict takes the loss and the tensors to ask about, as in labs.predict(loss, x)."
            )
        if loss.numel() != 1:
            raise ValueError(
                f"The loss must be one number, but has shape {loss.shape}. Reduce it with .sum()."
            )
        check_size("The question", sum(tensor.numel() for tensor in tensors), MOST_CELLS)
        self.marks: dict[str, bool] = {}
        self._view = view_of(loss, variables)
        self._is_checking = self._revealed = False
        self._guesses: dict[str, float] = {}  # those that have been checked, and not edited since
        self._questions: list[_Question] = []
        self._inputs: list[tuple[str, str, Cells]] = []
        for tensor in {id(tensor): tensor for tensor in tensors}.values():
            self._ask(tensor)
        names = " and ".join(name for name, _, _ in self._inputs)
        self._prompt = paragraph(question or f"What gradient reaches {names}?", "tl-question")
        check, reveal = ipywidgets.Button(description="Check"), ipywidgets.Button(description="Reveal")
        check.add_class("tl-primary").on_click(lambda _: self._check())
        reveal.on_click(lambda _: self.reveal())
        pairs = [box("tl-pair", ipywidgets.HTML(values), cells) for _, values, cells in self._inputs]
        controls = box("tl-controls tl-ends", *pairs, box("tl-buttons", check, reveal))
        how = ipywidgets.HTML(paragraph(_HOW, "tl-note tl-how"))
        super().__init__("Predict", [ipywidgets.HTML(self._prompt), controls, how])
        self._saved.pulse.on_msg(self._catch_up)
        self._start()

    def _ask(self, tensor: Tensor) -> None:
        flow = self._view._flow
        found = flow.find(tensor)
        if found is None:
            raise ValueError(f"There is nothing to predict. {self._view.explain(tensor)}")
        name = flow.facts(found)[0]
        while name in (other for other, _, _ in self._inputs):  # marks are kept by name
            name += "′"
        cells = Cells(f"∂L/∂{name}", tensor.shape, "grad").add_class("tl-guess")
        for index, field in zip(np.ndindex(tensor.shape), cells.boxes):
            answer = flow.gradient(found, index)
            if isinstance(answer, str):
                raise ValueError(f"There is nothing to predict: {name} has no gradient. {answer}")
            question = _Question(found, index, cell_name(name, index), float(answer), field)
            field.placeholder, field.continuous_update = "?", True
            field.observe(functools.partial(self._edited, question), "value")
            field.on_msg(self._heard)
            self._questions.append(question)
        recorded = getattr(found, "array", None)  # an optimizer may have changed the tensor since
        values = as_array(tensor if recorded is None else recorded, name)
        self._inputs.append((name, titled(name, grid(values, "value", name)), cells))

    def _heard(self, field: Any, message: dict[str, Any], buffers: Any) -> None:
        if message.get("event") == "submit":  # Enter
            self._check()

    def guess(self, *gradients: Any) -> bool:
        """Type one gradient per tensor, and press Check. Is every cell right?"""
        arrays = [as_array(gradient, "A guess") for gradient in gradients]
        given, wanted = [array.shape for array in arrays], [cells.shape for _, _, cells in self._inputs]
        if given != wanted:
            raise ValueError(f"Give one guess per tensor, with shapes {wanted}, not {given}.")
        with self._holding():
            for array, (_, _, cells) in zip(arrays, self._inputs):
                cells.write(array)
        self._check()
        return not self.error and all(self.marks.values())

    def reveal(self) -> None:
        """Show and explain every cell."""
        self._revealed = True
        self._check()

    def _edited(self, question: _Question, change: Any) -> None:
        self._guesses.pop(question.label, None)
        self._refresh()

    def _catch_up(self, pulse: Any, message: dict[str, Any], buffers: Any) -> None:
        """Just before Enter or a click, the browser tells what the boxes hold."""
        for question, text in zip(self._questions, message["typed"]):
            question.field.value = text

    def _check(self) -> None:
        self._is_checking = True
        try:
            self._refresh()
        finally:
            self._is_checking = False

    def _read(self) -> dict[str, float]:
        guesses = {}
        for question in self._questions:
            text = question.field.value.strip().replace("∞", "inf").replace("−", "-")
            try:
                if text.lower() in ("nan", "inf", "-inf"):  # gradients can be these too
                    guesses[question.label] = float(text)
                elif text:
                    guesses[question.label] = number(text, question.label)
            except InputError:
                if not self._revealed:
                    raise
        if not guesses and not self._revealed:
            raise InputError("Type a guess in at least one box first, or press Reveal.")
        return guesses

    def _draw(self) -> str:
        if self._is_checking:
            self._guesses = self._read()
        asked = [q for q in self._questions if q.label in self._guesses]
        self.marks = {q.label: is_right(self._guesses[q.label], q.answer) for q in asked}
        for question in self._questions:
            _mark(question.field, self.marks.get(question.label))
        if not asked and not self._revealed:
            return ""
        shown = sorted(
            self._questions if self._revealed else asked, key=lambda q: self.marks.get(q.label, 0.5)
        )
        score = verdict(all(self.marks.values()), self._score()) if asked else "The gradient, cell by cell:"
        if asked and all(self.marks.values()) and self._secrets():
            score = escape(self._score())  # the tick is for the whole answer
        reasons = (
            self._reason(q, k == 0 or (k < _OPEN and not self.marks.get(q.label)))
            for k, q in enumerate(shown)
        )
        doubts = (paragraph(warning, "tl-alert") for warning in self._view._warnings)
        return div("tl-section", f'<p role="status" class="tl-score">{score}</p>', *reasons, *doubts)

    def _secrets(self) -> list[_Question]:
        """The cells whose answers the learner has not been told."""
        return [] if self._revealed else [q for q in self._questions if q.label not in self.marks]

    def _score(self) -> str:
        unmarked = self._secrets()
        edited = sum(bool(question.field.value.strip()) for question in unmarked)
        rest = [(edited, "to check"), (len(unmarked) - edited, "still to guess")]
        words = "".join(f" {counted(count, 'cell')} {what}." for count, what in rest if count)
        return f"{sum(self.marks.values())} of {len(self.marks)} right.{words}"

    def _on_the_way(self, question: _Question) -> set[tuple[Any, Index]] | None:
        """The cells between this one and the loss, which its explanation quotes. None if too many."""
        flow, way = self._view._flow, [(question.tensor, question.at)]
        seen: set[tuple[Any, Index]] = set()
        for place in way:  # it grows meanwhile
            try:
                further = {(source, route.source) for route, source in flow.arrivals(*place)} - seen
            except TooLargeError:
                return None
            way += further
            seen |= further
            if len(seen) > _MOST_SEARCHED:
                return None
        return seen

    def _explained(self, question: _Question) -> tuple[str, str]:
        """A first line with the cause, and the working: as much as keeps the unmarked cells secret."""
        flow, secrets = self._view._flow, self._secrets()
        way = self._on_the_way(question) if secrets else set()
        if way is None or any((q.tensor, q.at) in way for q in secrets):
            return f"{question.label} has gradient {precise(question.answer)}.", _HELD_BACK
        first, _, rest = explain(flow, question.tensor, question.at).partition("\n")
        gradients = (flow.gradient(*place) for place in way if place[0] != flow.loss)
        quoted = {precise(x) for x in gradients if not isinstance(x, str)} - {precise(question.answer)}
        return first, _HELD_BACK if any(precise(q.answer) in quoted for q in secrets) else rest

    def _reason(self, question: _Question, unfolded: bool) -> str:
        with same_random_state():
            first, rest = self._explained(question)
        why = "<br>".join(map(escape, rest.splitlines())) or "No route leads to this cell."
        right = self.marks.get(question.label)
        said = (
            "" if right is None else verdict(right, f"You said {clipped(question.field.value.strip(), 24)}.")
        )
        return (
            f"<details{' open' * unfolded}><summary>{said} {escape(first)}</summary>"
            f"{div('tl-why', why)}</details>"
        )

    def _still(self) -> str:
        pairs, questions = [], iter(self._questions)
        for name, values, cells in self._inputs:
            layout = as_rows(np.zeros(cells.shape))
            rows = [[self._still_cell(next(questions)) for _ in row] for row in layout]
            pairs.append(div("tl-pair", values, titled(f"∂L/∂{name}", table(rows, "guess"))))
        return self._prompt + div("tl-controls", *pairs) + super()._still()

    def _still_cell(self, question: _Question) -> str:
        if question.label in self.marks:
            return cell(self._guesses[question.label], "grad", math.inf, _MARKS[self.marks[question.label]])
        if self._revealed:
            return cell(question.answer, "grad", math.inf)
        return cell(0, "grad", 1, text=escape(clipped(question.field.value.strip(), 8)) or "?")

    def __repr__(self) -> str:
        names = ", ".join(name for name, _, _ in self._inputs)
        return f"Predict the gradient of {names}. {self._score() if self.marks else 'No guess yet.'}"


_MARKS = {True: "tl-right", False: "tl-wrong"}


def _mark(field: Any, right: bool | None) -> None:
    field._dom_classes = () if right is None else (_MARKS[right],)
