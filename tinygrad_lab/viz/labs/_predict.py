"""Guess a gradient before seeing it. The answer stays in Python until it is guessed or asked for."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ...tensors.tensor import Tensor
from .._numbers import Index, cell_name, counted, precise
from ..trace.explain import explain
from ._fields import Cells, InputError, as_array, as_rows, check_size, number
from ._lab import Lab, box, callers_variables, view_of
from ._markup import cell, div, grid, paragraph, table, titled, verdict

MOST_CELLS = 36
_OPEN = 3  # explanations that start unfolded


def predict(loss: Tensor, *tensors: Tensor, question: str = "") -> "Predict":
    """Ask for the gradient of `loss` at each cell of `tensors`; mark the guesses, and say why."""
    return Predict(loss, tensors, question, callers_variables())


def is_right(guess: float, answer: float) -> bool:
    """Whole numbers must be exact. Others may be rounded to two or more significant digits."""
    if not math.isfinite(answer) or not math.isfinite(guess):
        return str(guess) == str(answer)
    if math.isclose(guess, answer, rel_tol=5e-7, abs_tol=1e-7 if guess == 0 else 0):
        return True
    if guess.is_integer():
        return not math.isclose(answer, round(answer), rel_tol=5e-7) and abs(guess - answer) <= min(
            0.5, abs(guess) / 200
        )
    digits, power = f"{abs(guess):.6e}".split("e")
    last_place = int(power) - min(5, max(1, len(digits.rstrip("0")) - 2))
    return abs(guess - answer) <= 0.5001 * 10.0**last_place


class _Question(NamedTuple):
    tensor: Any  # as the view knows it
    at: Index
    label: str
    answer: float
    field: Any


class Predict(Lab):
    """`marks` says of each guessed cell whether it was right."""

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
        self._pressed = self._revealed = False
        self._guesses: dict[str, float] = {}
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
        super().__init__("Predict", [ipywidgets.HTML(self._prompt), controls])
        self._start()

    def _ask(self, tensor: Tensor) -> None:
        flow = self._view._flow
        found = flow.find(tensor)
        if found is None:
            raise ValueError(f"There is nothing to predict. {self._view.explain(tensor)}")
        name = flow.facts(found)[0]
        cells = Cells(f"∂L/∂{name}", tensor.shape, "grad")
        for index, field in zip(np.ndindex(tensor.shape), cells.boxes):
            answer = flow.gradient(found, index)
            if isinstance(answer, str):
                raise ValueError(f"There is nothing to predict: {name} has no gradient. {answer}")
            field.placeholder = "?"
            field.observe(lambda change: _mark(change["owner"], None), "value")
            self._questions.append(_Question(found, index, cell_name(name, index), float(answer), field))
        recorded = getattr(found, "array", None)  # an optimizer may have changed the tensor since
        values = as_array(tensor if recorded is None else recorded, name)
        self._inputs.append((name, titled(name, grid(values, "value", name)), cells))

    def guess(self, *gradients: Any) -> bool:
        """Type one gradient per tensor, and press Check. Is every cell right?"""
        arrays = [as_array(gradient, "A guess") for gradient in gradients]
        given, wanted = [array.shape for array in arrays], [cells.shape for _, _, cells in self._inputs]
        if given != wanted:
            raise ValueError(f"Give one guess per tensor, with shapes {wanted}, not {given}.")
        for array, (_, _, cells) in zip(arrays, self._inputs):
            cells.write(array)
        self._check()
        return not self.error and all(self.marks.values())

    def reveal(self) -> None:
        """Show and explain every cell."""
        self._revealed = True
        self._check()

    def _check(self) -> None:
        self._pressed = True
        self._refresh()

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
        if not self._pressed:
            return ""
        self._guesses = self._read()
        asked = [q for q in self._questions if q.label in self._guesses]
        self.marks = {q.label: is_right(self._guesses[q.label], q.answer) for q in asked}
        for question in self._questions:
            _mark(question.field, self.marks.get(question.label))
        shown = sorted(
            self._questions if self._revealed else asked, key=lambda q: self.marks.get(q.label, 0.5)
        )
        score = verdict(all(self.marks.values()), self._score()) if asked else "The gradient, cell by cell:"
        reasons = (
            self._reason(q, k == 0 or (k < _OPEN and not self.marks.get(q.label)))
            for k, q in enumerate(shown)
        )
        return div("tl-section", f'<p role="status" class="tl-score">{score}</p>', *reasons)

    def _score(self) -> str:
        blank = len(self._questions) - len(self.marks)
        rest = f" {counted(blank, 'cell')} still to guess." if blank and not self._revealed else ""
        return f"{sum(self.marks.values())} of {len(self.marks)} right.{rest}"

    def _reason(self, question: _Question, unfolded: bool) -> str:
        first, _, rest = explain(self._view._flow, question.tensor, question.at).partition("\n")
        why = "<br>".join(map(escape, rest.splitlines())) or "No route leads to this cell."
        right = self.marks.get(question.label)
        said = "" if right is None else verdict(right, f"You said {precise(self._guesses[question.label])}.")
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
        return cell(question.answer, "grad", math.inf) if self._revealed else cell(0, "grad", 1, text="?")

    def __repr__(self) -> str:
        names = ", ".join(name for name, _, _ in self._inputs)
        return f"Predict the gradient of {names}. {self._score() if self.marks else 'No guess yet.'}"


_MARKS = {True: "tl-right", False: "tl-wrong"}


def _mark(field: Any, right: bool | None) -> None:
    field._dom_classes = () if right is None else (_MARKS[right],)
