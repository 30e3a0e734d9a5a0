"""Play a wrong backward rule beside the right one.

The visualizer finds routes by probing an op's real rule, so an answer only has to be dressed as an op.
An answer that is part of an engine needs no dress: the visualizer reads the graph that it builds.
"""

import contextlib
import copy
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tinygrad_lab as tl
from tinygrad_lab import ops, viz
from tinygrad_lab.core.op import OUTPUT, Op
from tinygrad_lab.grading.check._child.calls import Arrays
from tinygrad_lab.grading.check._child.timing import time_limit
from tinygrad_lab.grading.check.catalog import Case, Exercise
from tinygrad_lab.grading.check.evidence import Evidence
from tinygrad_lab.ops.softmax import Softmax

MAX_CELLS = 64


class _Rule(Op):
    """An op whose result is a case's `out`, and whose gradients are whatever `rule` returns."""

    def __init__(self, exercise: Exercise, rule: Callable[..., Any], case: Case) -> None:
        self.exercise, self.rule, self.case, self.out = exercise, rule, case, case["out"]
        self.name = exercise.name.removesuffix("_backward").removesuffix("_op")
        self.look = next((op.look for op in (ops.Matmul, Softmax) if op.name == self.name), self.look)
        self.operands = [label.removeprefix("grad_") for label in exercise._spec.returns if label != "out"]
        given = [i for i, name in enumerate(self.operands) if name in exercise._inputs]
        self.reads = ((*given, *[OUTPUT] * ("out" in exercise._inputs)),) * len(self.operands)
        at_zero = self._send(rule, np.zeros(self.out.shape))
        self.ignores_grad = any(np.nan_to_num(part).any() for part in at_zero)
        self.elementwise = self._stays_in_place(at_zero)

    def _send(self, rule: Callable[..., Any], grad: np.ndarray) -> list[np.ndarray]:
        outcome = self.exercise._call(rule, {**self.case, "grad": np.asarray(grad)})
        if outcome.values is None:
            raise RuntimeError(outcome.text)
        return [part.astype(np.float64) for label, part in outcome.values.items() if label != "out"]

    def _stays_in_place(self, results: list[np.ndarray]) -> bool:
        """Should each cell's gradient keep its position? A NaN shows where it goes, even at slope 0."""
        shapes = {array.shape for array in (*results, *(self.case[name] for name in self.operands))}
        if shapes != {self.out.shape}:
            return False
        for cell in np.eye(self.out.size, dtype=bool).reshape(-1, *self.out.shape):
            sent = self._send(self.exercise._right_rule, np.where(cell, np.nan, 0.0))
            if any((np.isnan(part) & ~cell).any() for part in sent):
                return False
        return True

    def infer_shape(self, *shapes: Any) -> tuple[int, ...]:
        return self.out.shape

    def forward(self, *arrays: Any) -> np.ndarray:
        return self.out.astype(np.float64)

    def gradients(self, wanted: Sequence[int], grad: Any, operands: Any, output: Any) -> list[np.ndarray]:
        results = self._send(self.rule, grad)
        if self.ignores_grad and np.isnan(grad).any():
            # The visualizer sends NaN to find routes of slope 0. Here, those are the ones that are due.
            due = self._send(self.exercise._right_rule, grad)
            results = [got + 0 * want if got.shape == want.shape else got for got, want in zip(results, due)]
        return [results[i] for i in wanted]


def _view(exercise: Exercise, rule: Callable[..., Any], case: Case, results: Arrays) -> viz.View:
    """Where a result has the wrong shape, its operand is drawn in that shape, without values."""
    op = _Rule(exercise, rule, case)
    shapes = {
        label.removeprefix("grad_"): result.shape for label, result in results.items() if label != "out"
    }
    blank = {name for name, shape in shapes.items() if shape != case[name].shape}
    values = {name: np.zeros(shape) if name in blank else case[name] for name, shape in shapes.items()}
    with tl.enable_grad():
        out = op(*(tl.tensor(v.astype(np.float64), requires_grad=True, name=n) for n, v in values.items()))
    return viz.show(out, case["grad"]).hide_values(*blank)


def _first_stray(got: np.ndarray, want: np.ndarray) -> tuple[int, ...] | None:
    """In a result of the wrong shape: the first cell, in reading order, that is extra or differs."""
    shared = min(got.size, want.size)
    differs = [*np.flatnonzero(~np.isclose(got.ravel()[:shared], want.ravel()[:shared])), shared]
    return tuple(map(int, np.unravel_index(differs[0], got.shape))) if differs[0] < got.size else None


def _graph(exercise: Exercise, answer: Any, case: Case) -> viz.View | None:
    """The driver's `graph` runs a case on the answer. It returns the variables by name, or None."""
    space = {name: exercise._catalog[name]._reference for name in exercise._called(())}
    exec(compile(exercise._driver or "", "<driver>", "exec"), space)
    with contextlib.redirect_stdout(io.StringIO()), time_limit(exercise._spec.seconds):
        variables = space["graph"](answer, *(copy.deepcopy(case[name]) for name in exercise._inputs))
        if variables is None or not variables["loss"].requires_grad:
            return None
        # `show` names tensors by its caller's variables.
        return eval("show(loss)", {**variables, "show": viz.show})


def _engines(exercise: Exercise, answer: Any, evidence: Evidence) -> dict[str, viz.View]:
    """An answer that raised has left no graph to draw."""
    yours = _graph(exercise, answer, evidence.case) if evidence.wrong else None
    if yours and not yours.marks:  # each rule fits its op, so an op or a link is what is wrong
        yours.notes = [f"{evidence.difference()} Is each op that the program ran in this graph?"]
    return {"Your engine": yours} if yours else {}


def views(exercise: Exercise, answer: Any, evidence: Evidence) -> dict[str, viz.View]:
    """The pictures of a failing answer, by title."""
    if exercise._spec.forward:
        return both_rules(exercise, exercise._driven(answer), evidence)
    return _engines(exercise, answer, evidence)


def both_rules(exercise: Exercise, rule: Callable[..., Any], evidence: Evidence) -> dict[str, viz.View]:
    """A rule that gave no arrays has no flow, so the right one stands alone."""
    case, got, want = evidence.case, evidence.got, evidence.want
    if "out" in evidence.wrong:  # the gradient of another function would only mislead
        return {}
    if max(array.size for array in (case["out"], *got.values(), *want.values())) > MAX_CELLS:
        return {}
    # Where ties are open, the right picture keeps the solution's choice.
    right = _view(exercise, exercise._right_rule, case, want)
    if not evidence.wrong:
        return {} if got else {"The right rule": right}
    with contextlib.redirect_stdout(io.StringIO()), time_limit(exercise._spec.seconds):
        yours = _view(exercise, rule, case, got)
    label, cell = evidence.first_wrong()
    operand = label.removeprefix("grad_")
    if cell is None:
        yours.mark(operand, _first_stray(got[label], want[label]), evidence.difference())
    else:
        yours.mark(operand, cell, f"First wrong cell: {evidence.difference()}")
    return {"Your rule": yours, "The right rule": right}
