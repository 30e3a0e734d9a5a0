"""Try each mutant of a solution on students' cases, and those that pass on a far wider sample."""

import contextlib
import io
import math
import pickle
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tinygrad_lab.grading.check._child.calls import Stop
from tinygrad_lab.grading.check._trials import is_right, right_values
from tinygrad_lab.grading.check.catalog import BORROWS, Case, Exercise, by_name
from tinygrad_lab.grading.check.mutation.edits import edits
from tinygrad_lab.grading.check.mutation.limits import limited, little_memory
from tinygrad_lab.grading.check.mutation.traits import Parameters, rank_of
from tinygrad_lab.grading.check.mutation.wider import Widener
from tinygrad_lab.grading.check.proof import agrees, secrets, truths

DRAWS = 2000  # tries at a wider input
# A mutant is taken to loop forever past LINES lines, and PATIENCE times as many as the solution runs.
LINES, PATIENCE = 20_000, 20


@dataclass
class Survivor:
    mutation: str
    inputs: dict[str, Any]  # on which it is wrong

    def __str__(self) -> str:
        with np.printoptions(precision=4):
            shown = [f"{name} = {' '.join(repr(value).split())}" for name, value in self.inputs.items()]
        return f"A mutant survives: {self.mutation}.\n  This input would expose it: " + ", ".join(shown)


@dataclass
class Tally:
    """What became of the mutants. Those `at_edges` are wrong only where a statement may promise nothing."""

    caught: int = 0
    equivalent: int = 0
    survivors: list[Survivor] = field(default_factory=list)
    at_edges: list[Survivor] = field(default_factory=list)
    inputs: int = 0  # the size of the wider sample

    @property
    def made(self) -> int:
        return self.caught + self.equivalent + len(self.survivors) + len(self.at_edges)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __str__(self) -> str:
        edges = f", {len(self.at_edges)} wrong only at an edge" if self.at_edges else ""
        counts = f"{self.caught} caught, {self.equivalent} equivalent{edges}, {len(self.survivors)} survived"
        return f"{self.made} mutants made: {counts}"


def try_mutants(exercise: Exercise, seeds: int = 3, strict: bool = False) -> Tally:
    """Mutate a sound exercise's solution. A mutant is caught only if the cases of every seed catch it."""
    quiet = contextlib.redirect_stdout(io.StringIO())
    with quiet, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), little_memory():
        trial = _Trial(exercise, seeds, strict)
        trial.spoil_results()
        trial.edit_source()
    return trial.tally


class _Input:
    """A case with its right values."""

    def __init__(self, exercise: Exercise, case: Case, is_drawn: bool) -> None:
        self.exercise, self.case, self.is_drawn = exercise, case, is_drawn
        with limited(exercise._spec.seconds, math.inf if is_drawn else 10 * LINES) as work:
            self.want = right_values(exercise, case)
        self.lines = work.lines

    def passes(self, rule: Callable[..., Any]) -> bool:
        try:
            with limited(self.exercise._spec.seconds, LINES + PATIENCE * self.lines):
                outcome = self.exercise._call(rule, self.case)
        except Stop:
            return False
        return not outcome.changed and is_right(self.exercise, self.case, self.want, outcome)

    @cached_property
    def standing(self) -> Literal["sure", "unsure", "nonsense"]:
        """Do all right answers agree here? Unsure: the independent truth has gaps, as at a kink."""
        if self.is_drawn:
            return "sure"
        exercise = self.exercise
        with contextlib.suppress(Exception, Stop):
            if all(self.passes(exercise._driven(right)) for right in exercise._spec.alternatives):
                with limited(10 * exercise._spec.seconds):  # finite differences make many calls
                    known = truths(exercise, self.case, list(self.want))
                if all(agrees(self.want[label], truth) for label, truth in known.items()):
                    return "sure" if known and all(np.isfinite(t).all() for t in known.values()) else "unsure"
        return "nonsense"


class _Trial:
    def __init__(self, exercise: Exercise, seeds: int, strict: bool) -> None:
        self.exercise, self.strict = exercise, strict
        self.students = [
            [_Input(exercise, case, True) for case in exercise._cases(s)] for s in secrets(seeds)
        ]
        drawn = [one for student in self.students for one in student]
        cases = [one.case for one in drawn]
        self.parameters = Parameters(exercise, cases)
        self.sample = drawn + self._wider(cases)
        self.tally = Tally(inputs=len(self.sample))

    def _wider(self, cases: list[Case]) -> list[_Input]:
        """New inputs within the exercise's domain, on which the solution gives finite numbers."""
        spec, kept = self.exercise._spec, {}
        for case in Widener(self.exercise, self.parameters, cases).sample(DRAWS):
            with contextlib.suppress(Exception, Stop):
                key = pickle.dumps([case[name] for name in self.exercise._inputs])
                lacks_axes = self.parameters.axes and not rank_of(case)  # NumPy lets axis 0 of a scalar pass
                if key in kept or lacks_axes or (spec.domain and not by_name(spec.domain, case)):
                    continue
                new = _Input(self.exercise, case, False)
                if all(np.isfinite(array).all() for array in [*new.want.values(), case.get("out", 0)]):
                    kept[key] = new
        return list(kept.values())

    def _survives(self, mutation: str, one: _Input, is_edge: bool) -> None:
        survivor = Survivor(mutation, {name: one.case[name] for name in self.exercise._inputs})
        (self.tally.at_edges if is_edge and not self.strict else self.tally.survivors).append(survivor)

    def spoil_results(self) -> None:
        """A mutant that is wrong for just one trait of input need not be run: a case with it catches it."""
        traits = self.parameters.traits
        always = set.intersection(
            *({t for one in student for t in traits(one.case)} for student in self.students)
        )
        self.tally.caught += len(always)
        missed: dict[str, tuple[_Input, bool]] = {}
        for one in self.sample:
            for trait, is_edge in traits(one.case).items():
                if trait not in always and trait not in missed and one.standing != "nonsense":
                    missed[trait] = one, is_edge
        for trait in sorted(missed):
            self._survives(f"a result spoiled when {trait}", *missed[trait])

    def edit_source(self) -> None:
        for source, slip in edits(BORROWS.sub("\n", self.exercise.solution)).items():
            rule = self._built(source)
            if rule is None or all(any(_failures(rule, student)) for student in self.students):
                self.tally.caught += 1
            elif exposed := self._exposed(rule):
                self._survives(f"the solution with {slip}", *exposed)
            else:
                self.tally.equivalent += 1

    def _built(self, source: str) -> Callable[..., Any] | None:
        exercise = self.exercise
        earlier = [exercise._catalog[name]._source for name in exercise._spec.uses]
        with contextlib.suppress(Exception, Stop), limited(exercise._spec.seconds, LINES):
            return exercise._driven(exercise._run("\n".join([*earlier, source]))[exercise.name])
        return None

    def _exposed(self, rule: Callable[..., Any]) -> tuple[_Input, bool] | None:
        """An input on which the rule is wrong, and whether all such inputs are edges."""
        at_edge = None
        for one in _failures(rule, self.sample):
            if one.standing == "sure" and not self.parameters.odd_signs(one.case):
                return one, False
            if one.standing != "nonsense":
                at_edge = at_edge or (one, True)
        return at_edge


def _failures(rule: Callable[..., Any], inputs: list[_Input]) -> Iterator[_Input]:
    return (one for one in inputs if not one.passes(rule))
