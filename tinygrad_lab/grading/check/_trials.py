"""Hold what an answer did on one case against what the solution does."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tinygrad_lab.grading.check._child.calls import Arrays, Outcome, as_arrays
from tinygrad_lab.grading.check._exercise import Case, Exercise, by_name
from tinygrad_lab.grading.errors import GradingError

# Runs the answer anew on some cases. Gives their outcomes, and why it stopped early, or "".
Attempt = Callable[[list[Case]], tuple[list[Outcome], str]]


@dataclass(eq=False)
class Trial:
    """One call of an answer, beside the solution's values."""

    exercise: Exercise
    case: Case
    solution: Arrays
    outcome: Outcome

    @property
    def got(self) -> Arrays:
        return self.outcome.values or {}

    @cached_property
    def want(self) -> Arrays:
        return _nearest_right(self.exercise, self.case, self.solution, self.outcome)

    @cached_property
    def wrong(self) -> dict[str, np.ndarray | None]:
        return differences(self.exercise, self.got, self.want) if self.got else {}

    @cached_property
    def is_right(self) -> bool:
        return bool(self.got) and not self.wrong

    @property
    def kind(self) -> str:
        """How it fails: "values", "shape", or an exception's name. It is "" where it does not."""
        if not self.got:
            return self.outcome.error
        return "shape" if any(mask is None for mask in self.wrong.values()) else "values" * bool(self.wrong)


def right_values(exercise: Exercise, case: Case) -> Arrays:
    outcome = exercise._call(exercise._right_rule, case)
    if outcome.values is None:
        raise GradingError(
            f"The solution of {exercise.name} fails on its own case: {outcome.error} {outcome.text}"
        )
    return outcome.values


def differences(exercise: Exercise, got: Arrays, want: Arrays) -> dict[str, np.ndarray | None]:
    """For each output that differs, a mask of its wrong cells, or None if its shape is wrong."""
    wrong: dict[str, np.ndarray | None] = {}
    for label, right in want.items():
        if label not in got or got[label].shape != right.shape:
            wrong[label] = None
        elif got[label].tobytes() != right.tobytes():
            close = _close(got[label], right, exercise._spec.rtol, exercise._spec.atol)
            if not close.all():
                wrong[label] = ~close
    return wrong


def _close(got: np.ndarray, right: np.ndarray, rtol: float, atol: float) -> np.ndarray:
    """`np.isclose`, which takes most of its time over infinities and NaN."""
    if got.dtype == right.dtype == np.float64 and math.isfinite(
        float(np.vdot(got, got)) + float(np.vdot(right, right))
    ):
        return abs(got - right) <= atol + rtol * abs(right)
    return np.isclose(got, right, rtol, atol, equal_nan=True)


def _nearest_right(exercise: Exercise, case: Case, want: Arrays, outcome: Outcome) -> Arrays:
    """Where several answers are right, an outcome is held against the one nearest to it."""
    got, spec = outcome.values, exercise._spec
    if not spec.closest or not got or any(k not in got or got[k].shape != want[k].shape for k in want):
        return want

    def unlabelled(arrays: Arrays) -> Any:
        parts = tuple(arrays[label].astype(np.float64) for label in want)
        return parts[0] if len(parts) == 1 else parts

    nearest = by_name(spec.closest, {**case, "got": unlabelled(got), "want": unlabelled(want)})
    return as_arrays(nearest, list(want))


def is_right(exercise: Exercise, case: Case, want: Arrays, outcome: Outcome) -> bool:
    return Trial(exercise, case, want, outcome).is_right


def alike(exercise: Exercise, one: Outcome, other: Outcome) -> bool:
    """The same values, or the same kind of exception."""
    if one.values is None or other.values is None:
        return _kind_of_error(one) == _kind_of_error(other)
    return not differences(exercise, one.values, other.values)


def _kind_of_error(outcome: Outcome) -> tuple[str, str]:
    """An exception's type, and its first words without the numbers and shapes."""
    return outcome.error, " ".join(re.findall(r"[A-Za-z]{2,}", outcome.text)[:4])
