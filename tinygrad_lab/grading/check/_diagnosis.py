"""Name a known mistake, but only where the answer does what that mistake does."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lab.grading.authoring import Mistake
from tinygrad_lab.grading.check._child.calls import Outcome
from tinygrad_lab.grading.check._trials import Attempt, Trial, alike, is_right
from tinygrad_lab.grading.check.catalog import EXPLANATIONS, Exercise

NO_MATCH = "This matches none of the known mistakes. Work the input below through by hand."
NO_MATCH_RAISED = "This matches none of the known mistakes. Fix the error, which the input below sets off."
IN_PART = "This is so on the input below, but not on every input."


class Diagnosis(NamedTuple):
    name: str | None
    why: str
    note: str = ""


def named(name: str) -> Diagnosis:
    return Diagnosis(name, EXPLANATIONS[name])


@dataclass
class _Fit:
    """How a known wrong rule compares with an answer, as sets of trial numbers."""

    mistake: Mistake
    same_values: set[int] = field(default_factory=set)  # both give the same wrong values
    telling: set[int] = field(default_factory=set)  # of those, the ones that chance is unlikely to give
    same_errors: set[int] = field(default_factory=set)  # both raise the same kind of exception
    clashes: set[int] = field(default_factory=set)  # both give wrong values, and not the same
    unclear: set[int] = field(default_factory=set)  # both fail, in ways that cannot be compared
    only_theirs: set[int] = field(default_factory=set)
    only_known: set[int] = field(default_factory=set)

    @property
    def misfit(self) -> int:
        return len(self.clashes | self.unclear | self.only_theirs | self.only_known)

    def explains_all(self, shown: int) -> bool:
        """The rule may fail more often than the answer, since a learner can slip in one branch only.
        That must then explain each of the answer's failures, and by telling values.

        An exception says little: alone, it counts only if it strikes in exactly the same cases. A few
        clashes are allowed beside many matches, since some wrong values depend on the order of a loop.
        """
        against = self.clashes | self.only_theirs
        if self.misfit == 0 or shown in against:
            return self.misfit == 0
        if self.only_known:
            return not against and len(self.telling) >= max(2, len(self.unclear))
        doubts = len(self.unclear) + 3 * len(against) if against else 0
        return len(self.same_values) >= max(2, doubts)

    def is_part(self) -> bool:
        """Does the answer reproduce every failure of this rule, among others?"""
        agrees = not (self.clashes or self.unclear or self.only_known)
        return agrees and bool(self.same_values or self.same_errors)


def diagnose(exercise: Exercise, trials: list[Trial], attempt: Attempt | None) -> Diagnosis:
    """The mistake behind the first failing trial, which is the one shown. Of two that fit alike, neither."""
    failing = [i for i, trial in enumerate(trials) if not trial.is_right]
    later = [*failing[1:], *(i for i, trial in enumerate(trials) if trial.is_right)]
    fits: list[_Fit] = []
    for mistake, rule, first in _likeliest_first(exercise, trials[failing[0]]):
        outcomes = chain([(failing[0], first)], ((i, exercise._call(rule, trials[i].case)) for i in later))
        if fit := _fit(mistake, outcomes, trials, failing[0], exact=any(fit.misfit == 0 for fit in fits)):
            fits += [fit] * (not mistake.given or _has_no_effect(fit, trials, attempt))
    best, note = [fit for fit in fits if fit.explains_all(failing[0])], ""
    parts = [fit for fit in fits if fit.is_part()]
    covered = all(any(i not in fit.only_theirs for fit in parts) for i in failing)
    if covered and not any(fit.misfit == 0 for fit in best):  # several mistakes at once
        best = [fit for fit in parts if failing[0] not in fit.only_theirs]
        others = sorted({fit.mistake.name for fit in parts} - {fit.mistake.name for fit in best})
        note = f"Other cases show a second mistake: {', '.join(others)}." if others else ""
    best = [fit for fit in best if fit.misfit == min(fit.misfit for fit in best)]
    names = sorted({fit.mistake.name for fit in best})
    if len(names) > 1:
        return Diagnosis(None, f"These cases cannot tell {' from '.join(names)}.")
    if not names:
        return Diagnosis(None, NO_MATCH if trials[failing[0]].got else NO_MATCH_RAISED)
    why = best[0].mistake.why or EXPLANATIONS[names[0]]
    return Diagnosis(names[0], f"{why} {IN_PART}" if best[0].only_known else why, note)


def _likeliest_first(exercise: Exercise, shown: Trial) -> list[tuple[Mistake, Callable[..., Any], Outcome]]:
    """Each wrong rule with its outcome on the shown input. Once one fits exactly, the rest soon drop out."""
    rules = [(mistake, rule) for mistake in exercise._spec.mistakes for rule in exercise._rules_of(mistake)]
    tried = [(mistake, rule, exercise._call(rule, shown.case)) for mistake, rule in rules]
    return sorted(tried, key=lambda known: not alike(exercise, shown.outcome, known[2]))


def _has_no_effect(fit: _Fit, trials: list[Trial], attempt: Attempt | None) -> bool:
    """To ignore an argument is a claim about every input, so one counterexample refutes it."""
    if fit.clashes or fit.only_theirs or fit.only_known or (fit.unclear and attempt is None):
        return False
    if not fit.unclear or attempt is None:
        return True
    unclear = [trials[i] for i in sorted(fit.unclear)]
    usual = [t.case | {name: make(t.case[name]) for name, make in fit.mistake.given.items()} for t in unclear]
    outcomes, stop = attempt(usual)
    return not stop and all(alike(t.exercise, t.outcome, other) for t, other in zip(unclear, outcomes))


def _is_telling(trial: Trial) -> bool:
    """Many mistakes give all zeros, or hand an input back as it came."""
    inputs = [trial.case[name] for name in trial.exercise._inputs]
    plain = [value for value in inputs if isinstance(value, np.ndarray)]
    results = [trial.got[label] for label in trial.wrong if label in trial.got]
    return any(r.any() and not any(np.array_equal(r, value) for value in plain) for r in results)


def _fit(
    mistake: Mistake, outcomes: Iterable[tuple[int, Outcome]], trials: list[Trial], shown: int, exact: bool
) -> _Fit | None:
    """Compare a wrong rule with the answer. None as soon as it is ruled out, which a failure does soonest."""
    fit, exercise = _Fit(mistake), trials[0].exercise
    for i, known in outcomes:
        trial = trials[i]
        if is_right(exercise, trial.case, trial.solution, known):
            fit.only_theirs.update([i] * (not trial.is_right))
        elif trial.is_right:
            fit.only_known.add(i)
        elif alike(exercise, trial.outcome, known):
            (fit.same_values if trial.got else fit.same_errors).add(i)
            fit.telling.update([i] * _is_telling(trial))
        elif not trial.got or known.values is None:
            fit.unclear.add(i)
        elif fit.same_values:
            fit.clashes.add(i)
        else:
            return None
        if exact and fit.misfit:
            return None
        if shown in fit.only_theirs and (fit.only_known or fit.unclear or fit.clashes):
            return None  # it explains neither all of the answer nor a part
    return fit
