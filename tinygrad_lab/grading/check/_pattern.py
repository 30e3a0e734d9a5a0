"""Describe a failure with no list of known mistakes: vary the input, and say which inputs fail and how."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tinygrad_lab.grading.check import _symptoms
from tinygrad_lab.grading.check._child.calls import Outcome
from tinygrad_lab.grading.check._facts import POSITION, Facts, facts_of
from tinygrad_lab.grading.check._separate import Condition, bits, conditions, separate, sufficient
from tinygrad_lab.grading.check._trials import Attempt, Trial, alike
from tinygrad_lab.grading.check._vary import Domain, blends, smaller, variations
from tinygrad_lab.grading.check.catalog import Case

_READABLE = 12  # a case with more cells than this is shrunk
_PROBES = 20  # new cases in one round
_ROUNDS = 4
_CHALLENGES = 2
_SECOND_CALL = (
    "It fails on the second call: an input that it gets right at first goes wrong when it is repeated."
)
_LATER_CALL = (
    "The input below is right on a first call, and fails on a second call that follows other inputs."
)
_STATE = "Something lasts from one call to the next, such as a global or a list as a default argument."


class Pattern(NamedTuple):
    text: str
    smallest: Trial
    keeps_state: bool = False
    fails_past_axis_1: bool = False


def find(trials: list[Trial], attempt: Attempt | None) -> Pattern:
    """`trials` go from small to large, and one at least is wrong. With an `attempt`, more are made."""
    search = _Search(trials)
    if attempt is not None and (state := search.vary(attempt)):
        return Pattern(f"{state} {_STATE}", search.smallest, keeps_state=True)
    with np.errstate(all="ignore"):
        return Pattern(search.describe(), search.smallest, fails_past_axis_1=search.fails_past_axis_1())


def when(trials: list[Trial], chosen: list[bool], verb: str) -> str:
    """A sentence on the inputs where something happens, as in "It changes its input only when ..."."""
    return _Search(trials).when(verb, bits(chosen), bits(not flag for flag in chosen))


def _cells(trial: Trial) -> int:
    return sum(getattr(trial.case[name], "size", 0) for name in trial.exercise._inputs)


def _spread(cases: list[Case]) -> list[Case]:
    """Four of them, from the first to the last."""
    return [cases[i * (len(cases) - 1) // 3] for i in range(4)] if cases else []


class _Search:
    def __init__(self, trials: list[Trial]) -> None:
        self.exercise, self.trials = trials[0].exercise, list(trials)
        self._drawn = trials
        self._found: dict[tuple[int, int], Condition | None] = {}
        self.smallest = next((trial for trial in trials if not trial.is_right), trials[0])

    @cached_property
    def table(self) -> list[Facts]:
        """The facts of each trial. An answer that fails on every input needs none."""
        return [facts_of({name: t.case[name] for name in self.exercise._inputs}) for t in self._drawn]

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self.exercise, self.table)

    def vary(self, attempt: Attempt) -> str:
        """Try inputs near the failing one, and smaller ones. Returns words if calls affect each other."""
        first, shown = self.trials[0], self.smallest
        repeats = [shown, shown, first]
        again = self._try(self._neighbours(), attempt, repeats)
        right = [Trial(self.exercise, t.case, t.solution, o).is_right for t, o in zip(repeats, again)]
        if right[:1] == [True]:
            return _LATER_CALL if right[1:2] == [True] else _SECOND_CALL
        if first.is_right and right[2:] == [False]:
            return _SECOND_CALL
        if len(again) > 1 and not alike(self.exercise, again[0], again[1]):
            return "It fails, and on the second call with the same input it gives another result."
        for _ in range(_ROUNDS):
            before = self.smallest
            if _cells(before) > _READABLE:
                self._try(smaller(before.case), attempt, [])
                same = [
                    t
                    for t in self.trials
                    if t.kind == before.kind and t.outcome.where == before.outcome.where
                ]
                self.smallest = min([before, *same], key=_cells)
            if self.smallest is before:
                break
        for _ in range(_CHALLENGES):
            if not self._refute(attempt):
                break
        return ""

    def _refute(self, attempt: Attempt) -> bool:
        """Look for a failure outside the condition that seems to explain them all. Was one found?

        One case may be the only one with a large `t`, and also the only one with three axes.
        """
        count = len(self.trials)
        if (condition := self._condition(*self._verdicts())) is None:
            return False

        def key(facts: Facts) -> tuple[object, ...]:
            return tuple(facts.get(fact) for fact in condition.facts)

        met = {key(facts) for i, facts in enumerate(self.table) if condition.holds >> i & 1}
        self._try(self._blends(condition), attempt, [], lambda facts: key(facts) not in met)
        return not all(trial.is_right for trial in self.trials[count:])

    def _blends(self, condition: Condition) -> Iterator[Case]:
        """Failures crossed with passes from outside the condition, one input at a time."""
        small = [(i, t) for i, t in enumerate(self.trials) if _cells(t) <= 10 * _READABLE]
        failures = [t.case for _, t in small if not t.is_right]
        passes = [t.case for i, t in small if not condition.holds >> i & 1]
        for failure, passed in zip(_spread(failures), _spread(passes)[::-1]):
            yield from blends(self.exercise, passed, failure)
            yield from blends(self.exercise, failure, passed)

    def _verdicts(self) -> tuple[int, int]:
        return bits(not t.is_right for t in self.trials), bits(t.is_right for t in self.trials)

    def _condition(self, failing: int, passing: int) -> Condition | None:
        if passing and (failing, passing) not in self._found:
            self._found[failing, passing] = separate(conditions(self.table), failing, passing)
        return self._found.get((failing, passing))

    def _neighbours(self) -> Iterator[Case]:
        """Of failures and passes in turn: a coincidence seldom survives a change to both."""
        small = [trial for trial in self.trials if _cells(trial) <= 10 * _READABLE]
        failures, passes = ([trial for trial in small if trial.is_right == flag] for flag in (False, True))
        starts = [self.smallest, *passes[-1:], *failures[1:][-1:]] if passes else []
        cases = [trial.case for trial in self.trials]
        for row in itertools.zip_longest(*(variations(self.exercise, t.case, cases) for t in starts)):
            yield from filter(None, row)

    def _try(
        self,
        cases: Iterable[Case],
        attempt: Attempt,
        first: list[Trial],
        is_wanted: Callable[[Facts], bool] = bool,
    ) -> list[Outcome]:
        """Add the fair ones among `cases` to the trials. Returns the outcomes of `first`, run before them."""
        fair = filter(None, (self._domain.probe(case, is_wanted) for case in itertools.islice(cases, 60)))
        probes = list(itertools.islice(fair, _PROBES))
        if not first and not probes:
            return []
        outcomes, _ = attempt([trial.case for trial in first] + [case for case, _, _ in probes])
        for (case, want, facts), outcome in zip(probes, outcomes[len(first) :]):
            self.trials.append(Trial(self.exercise, case, want, outcome))
            self.table.append(facts)
        return outcomes[: len(first)]

    def describe(self) -> str:
        """Which inputs fail, and then how, for those that fail as the smallest does."""
        failures = [self.smallest, *(t for t in self.trials if not t.is_right and t is not self.smallest)]
        failing, passing = self._verdicts()
        same = [trial for trial in failures if trial.kind == self.smallest.kind]
        how = self._how(self.smallest.kind, same).strip()
        if how and len(same) < len(failures):
            others = dict.fromkeys(_KINDS.get(t.kind, f"raise {t.kind}") for t in failures if t not in same)
            how = f"In {len(same)} of the failures: {how} Others {' or '.join(others)}."
        return f"{self.when('fails', failing, passing)} {how}".strip()

    def when(self, verb: str, failing: int, passing: int) -> str:
        fails, total = failing.bit_count(), (failing | passing).bit_count()
        if not passing:
            return f"It {verb} on all {total} inputs tried."
        if condition := self._condition(failing, passing):
            such = (condition.holds & (failing | passing)).bit_count()
            share = f"{fails} of {such}" if fails < such else f"all {such}" if such > 1 else "the 1"
            counts = f"{share} such input{'s' * (such > 1)} tried, and none of the other {total - such}"
            return f"It {verb} only when {condition.text} ({counts})."
        start = f"It {verb} on {fails} of the {total} inputs tried"
        if condition := sufficient(conditions(self.table), failing, passing):
            return f"{start}, among them all {condition.holds.bit_count()} where {condition.text}."
        return f"{start}."

    def _how(self, kind: str, trials: list[Trial]) -> str:
        if trials[0].outcome.listing:  # its numbers are only counts, and the text says more
            return ""
        if kind == "values":
            return _symptoms.of_values(trials)
        if kind == "shape":
            return _symptoms.of_shapes(trials)
        outcome = trials[0].outcome
        there = f" There, {outcome.there}." if outcome.there else ""
        return f"{raised(outcome).rstrip('.')}.{there} {self._cause(outcome)}"

    def _cause(self, outcome: Outcome) -> str:
        arguments = ", ".join(self.exercise._parameters)
        if outcome.error == "NameError" and (name := re.search(r"'(\w+)'", outcome.text)):
            return (
                f"Nothing sets `{name[1]}`: is it a typing slip, a missing import, or meant as an argument?"
            )
        if outcome.error == "TypeError" and "argument" in outcome.text and not outcome.where and arguments:
            return f"It is called as `{self.exercise.name}({arguments})`."
        return _CAUSES.get(outcome.error, "")

    def fails_past_axis_1(self) -> bool:
        """Is it right along axes 0 and 1 of arrays with more, and wrong along the others?"""
        if not any(trial.is_right for trial in self.trials):
            return False
        far: list[bool] = []
        near: list[bool] = []
        for trial, facts in zip(self.trials, self.table):
            position = next((value for fact, value in facts.items() if fact.yes == POSITION), None)
            if position is not None and trial.case.get("axis", 0) >= 0:
                (far if position > 1 else near).append(trial.is_right)
            elif position is None and not trial.is_right and not isinstance(trial.case.get("axis"), tuple):
                return False
        return len(far) >= 2 and sum(far) <= len(far) / 4 and all(near)


_KINDS = {"values": "give wrong values", "shape": "give a wrong shape", "Unusable": "give no array"}
_CAUSES = {
    "RecursionError": "Calls nest deeper than Python allows.",
    "OverflowError": "A number grew too large for a float, as exp does above 709.",
    "NotImplementedError": "A part of the stub is still to be written.",
    "UnboundLocalError": "On this input, no branch sets that variable before it is read.",
}


def raised(outcome: Outcome, in_full: bool = True) -> str:
    if outcome.error == "Unusable":
        return outcome.text
    if not in_full:
        return f"It raised {outcome.error}."
    text = f": {outcome.text.strip()}" if outcome.text else ""
    return f"It raised {outcome.error}{text}" + (f" ({outcome.where})" if outcome.where else "")
