"""The one checker: compare an answer's outcomes with the solution's, and name the mistake."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinygrad_lab.grading.authoring import Mistake
from tinygrad_lab.grading.check._child.calls import Arrays, Outcome, as_arrays
from tinygrad_lab.grading.check.catalog import EXPLANATIONS, Case, Exercise, by_name
from tinygrad_lab.grading.check.result import Evidence, Result
from tinygrad_lab.grading.errors import GradingError

NO_MATCH = "This matches none of the known mistakes. Work the input below through by hand."
NO_MATCH_RAISED = "This matches none of the known mistakes. Fix the error, which the input below sets off."


def not_started(exercise: Exercise) -> Result:
    return Result(exercise.name, "todo", "Not started.")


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
        elif not (got[label] == right).all():
            close = np.isclose(got[label], right, exercise._spec.rtol, exercise._spec.atol, equal_nan=True)
            if not close.all():
                wrong[label] = ~close
    return wrong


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
    if outcome.values is None:
        return False
    return not differences(exercise, outcome.values, _nearest_right(exercise, case, want, outcome))


def judge(exercise: Exercise, cases: list[Case], outcomes: list[Outcome], stop: str = "") -> Result:
    """`stop` says why the run ended, if it ended before every case had an outcome."""
    name = exercise.name
    if stop or len(outcomes) != len(cases):
        return Result(name, "failed", stop or "It gave no result for some cases.")
    if all(outcome.error == "NotImplementedError" for outcome in outcomes):
        return not_started(exercise)
    wants = [right_values(exercise, case) for case in cases]
    failing = [i for i, row in enumerate(zip(cases, wants, outcomes)) if not is_right(exercise, *row)]
    changing = [i for i, outcome in enumerate(outcomes) if outcome.changed]
    if not failing and not changing:
        return Result(name, "passed", f"All {len(cases)} cases pass.", share=1.0)

    smallest = (failing or changing)[0]
    case, outcome = cases[smallest], outcomes[smallest]
    got, want = outcome.values or {}, _nearest_right(exercise, case, wants[smallest], outcome)
    wrong = differences(exercise, got, want) if got else {}
    evidence = Evidence({key: case[key] for key in exercise._inputs}, case, got, want, wrong)
    result = Result(name, "failed", "", share=1 - len({*failing, *changing}) / len(cases), _evidence=evidence)
    changes = f"It changes its input `{outcomes[changing[0]].changed[0]}` in place." if changing else ""
    if not failing:
        result.summary = f"{changes} The values that it returns are right."
    else:
        problem = evidence.difference() if wrong else _describe(outcome)
        result.summary = f"{len(failing)} of {len(cases)} cases fail. {problem}"
        result.diagnosis, result._why = _diagnose(exercise, cases, wants, outcomes, failing)
    if result.diagnosis is None and changing:
        result.diagnosis, result._why = "changes_input", EXPLANATIONS["changes_input"]
    elif result.diagnosis is None and outcome.text.startswith("It returned None"):
        result.diagnosis, result._why = "returns_none", EXPLANATIONS["returns_none"]
    if "'NoneType'" in outcome.text:
        result.notes.append("A None took part. Does each of your functions and methods return its result?")
    if failing and changing:
        result.notes.append(changes)
    return result


def _describe(outcome: Outcome) -> str:
    if outcome.error == "Unusable":
        return outcome.text
    text = f": {outcome.text.strip()}" if outcome.text else ""
    return f"It raised {outcome.error}{text}" + (f" ({outcome.where})" if outcome.where else "")


@dataclass
class _Fit:
    """How a known wrong rule compares with an answer, as sets of case numbers."""

    mistake: Mistake
    same_values: set[int] = field(default_factory=set)  # both give the same wrong values
    same_errors: set[int] = field(default_factory=set)  # both raise the same kind of exception
    clashes: set[int] = field(default_factory=set)  # both give wrong values, and not the same
    unclear: set[int] = field(default_factory=set)  # both fail, in ways that cannot be compared
    only_theirs: set[int] = field(default_factory=set)
    only_known: set[int] = field(default_factory=set)

    @property
    def misfit(self) -> int:
        return len(self.clashes | self.unclear | self.only_theirs | self.only_known)

    def explains_all(self, smallest: int) -> bool:
        """It may fail more often than the answer, since a learner can slip in one branch only.

        An exception says little: alone, it counts only if it strikes in exactly the same cases. A few
        clashes are allowed beside many matches, since some wrong values depend on the order of a loop.
        """
        against, matches = self.clashes | self.only_theirs, len(self.same_values)
        if self.misfit == 0 or smallest in against:
            return self.misfit == 0
        return matches >= max(2, len(self.unclear) + 3 * len(against))

    def is_part(self) -> bool:
        """Does the answer reproduce every failure of this rule, among others?"""
        return bool(self.same_values or self.same_errors) and not (
            self.clashes or self.unclear or self.only_known
        )


def _diagnose(
    exercise: Exercise, cases: list[Case], wants: list[Arrays], outcomes: list[Outcome], failing: list[int]
) -> tuple[str | None, str]:
    """Name the known mistake that gives these very outcomes. If two fit equally well, name neither."""
    rows = list(zip(cases, wants, outcomes))
    fits: list[_Fit] = []
    for mistake in exercise._spec.mistakes:
        for rule in exercise._rules_of(mistake):
            exact_only = any(fit.misfit == 0 for fit in fits)
            fits += filter(None, [_fit(exercise, mistake, rule, rows, failing, exact_only)])
    best, also = [fit for fit in fits if fit.explains_all(failing[0])], ""
    parts = [fit for fit in fits if fit.is_part()]
    if not any(fit.misfit == 0 for fit in best) and all(
        any(i not in f.only_theirs for f in parts) for i in failing
    ):
        best = [fit for fit in parts if failing[0] not in fit.only_theirs]  # several mistakes at once
        others = sorted({fit.mistake.name for fit in parts} - {fit.mistake.name for fit in best})
        also = f" Other cases show a second mistake: {', '.join(others)}." if others else ""
    least = min((fit.misfit for fit in best), default=0)
    mistakes = [fit.mistake for fit in best if fit.misfit == least]
    names = sorted({mistake.name for mistake in mistakes})
    if len(names) == 1:
        return names[0], (mistakes[0].why or EXPLANATIONS[names[0]]) + also
    if names:
        return None, f"These cases cannot tell {' from '.join(names)}."
    return None, NO_MATCH_RAISED if outcomes[failing[0]].values is None else NO_MATCH


def _fit(
    exercise: Exercise,
    mistake: Mistake,
    rule: Callable[..., Any],
    rows: list[tuple[Case, Arrays, Outcome]],
    failing: list[int],
    exact_only: bool,
) -> _Fit | None:
    """Compare a wrong rule with the answer, case by case. None as soon as it is ruled out."""
    fit = _Fit(mistake)
    for i, (case, want, theirs) in enumerate(rows):
        known = exercise._call(rule, case)
        if is_right(exercise, case, want, known):
            fit.only_theirs.update([i] * (i in failing))
        elif i not in failing:
            fit.only_known.add(i)
        elif theirs.values is None or known.values is None:
            (fit.same_errors if _kind_of_error(theirs) == _kind_of_error(known) else fit.unclear).add(i)
        elif not differences(exercise, theirs.values, known.values):
            fit.same_values.add(i)
        elif fit.same_values:
            fit.clashes.add(i)
        else:
            return None
        if exact_only and fit.misfit:
            return None
        if failing[0] in fit.only_theirs and (fit.only_known or fit.unclear or fit.clashes):
            return None  # it explains neither all of the answer nor a part
    return fit


def _kind_of_error(outcome: Outcome) -> tuple[str, str]:
    """An exception's type, and its first words without the numbers and shapes."""
    return outcome.error, " ".join(re.findall(r"[A-Za-z]{2,}", outcome.text)[:4])
