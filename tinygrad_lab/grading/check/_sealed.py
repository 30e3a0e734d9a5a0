"""A private exercise as students get it: its public cases with their results, and no solution.

The results of its known mistakes on those cases go with them, so that mistakes are still named.
"""

import dataclasses
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tinygrad_lab.grading.authoring import Code, Mistake, Spec
from tinygrad_lab.grading.check._child.calls import Arrays, Outcome
from tinygrad_lab.grading.check._exercise import Case, Exercise
from tinygrad_lab.grading.check._trials import Trial, differences, right_values
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned

FORMAT = 1
PUBLIC = "public.json"
_SETTINGS = (
    "title",
    "chapter",
    "order",
    "points",
    "hints",
    "returns",
    "uses",
    "forbidden",
    "rtol",
    "atol",
    "seconds",
)
_NUMBER = "#"  # a case's place among the public ones


def files_of(exercise: Exercise) -> dict[str, bytes]:
    """What is handed out in place of an exercise's folder."""
    cases = [case for case in exercise._cases(public=True) if _has_one_answer(exercise, case)]
    if not cases:
        raise GradingError(
            f"Every public case of {exercise.name} has several right answers, which only its `closest` can "
            "tell, and that is not handed out. Give its Spec some `public` cases that have one."
        )

    def outcomes(rule: Callable[..., Any]) -> list[Any]:
        done = (exercise._call(rule, case) for case in cases)
        return [[outcome.values, outcome.error, outcome.text] for outcome in done]

    content = {
        "format": FORMAT,
        "settings": {key: getattr(exercise._spec, key) for key in _SETTINGS},
        "inputs": list(exercise._inputs),
        "cases": [[case[name] for name in exercise._inputs] for case in cases],
        "right": [right_values(exercise, case) for case in cases],
        "mistakes": [
            [mistake.name, mistake.why, list(mistake.given), [*map(outcomes, exercise._rules_of(mistake))]]
            for mistake in exercise._spec.mistakes
        ],
    }
    files = {
        PUBLIC: json.dumps({key: _to_json(part) for key, part in content.items()}),
        "stub.py": exercise.stub,
    }
    return {name: text.encode() for name, text in (files | {"driver.py": exercise._driver}).items() if text}


def _has_one_answer(exercise: Exercise, case: Case) -> bool:
    """Where several results are right, `closest` moves towards one of these guesses."""
    if not exercise._spec.closest:
        return True
    want = right_values(exercise, case)
    others = [exercise._call(exercise._driven(other), case) for other in exercise._spec.alternatives]
    trials = (Trial(exercise, case, want, o) for o in [*others, *map(Outcome, _guesses(want))])
    return not any(differences(exercise, trial.want, want) for trial in trials)


def _guesses(want: Arrays) -> Iterator[Arrays]:
    for label, right in want.items():
        yield from (want | {label: right + step} for step in (-1e3, 1e3))
        for i in range(min(right.size - 1, 200)):
            swapped = right.flatten()
            swapped[[i, i + 1]] = swapped[[i + 1, i]]
            yield want | {label: swapped.reshape(right.shape)}


def _to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        kind = "array" if isinstance(value, np.ndarray) else "number"
        return {kind: [value.ravel().tolist(), value.dtype.name, value.shape]}
    if isinstance(value, Code):
        return {"code": str(value)}
    if isinstance(value, slice | range):
        return {type(value).__name__: _to_json([value.start, value.stop, value.step])}
    if isinstance(value, dict | tuple | set):
        kind = next(kind for kind in (dict, tuple, set) if isinstance(value, kind)).__name__
        return {kind: _to_json([*(value.items() if isinstance(value, dict) else value)])}
    if isinstance(value, list):
        return [*map(_to_json, value)]
    if value is None or isinstance(value, str | int | float):
        return value
    raise GradingError(f"A public case holds a {type(value).__name__}. Use arrays, numbers, text or Code.")


def _array(parts: list[Any]) -> np.ndarray:
    return np.array(parts[0], parts[1]).reshape(parts[2])


_READERS: dict[str, Callable[[Any], Any]] = {
    "array": _array,
    "number": lambda parts: _array(parts)[()],
    "code": Code,
    "slice": lambda parts: slice(*parts),
    "range": lambda parts: range(*parts),
    **{kind.__name__: kind for kind in (dict, tuple, set)},
}


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        ((kind, parts),) = value.items()
        return _READERS[kind](_from_json(parts))
    return [*map(_from_json, value)] if isinstance(value, list) else value


class _Stored(list[Outcome]):
    """Stands for a rule, of which only the outcomes on the public cases are known."""


class Sealed(Exercise):
    """It is checked as any exercise is, but only on its public cases, so a failing input is not varied."""

    def _read(self) -> tuple[str, Spec]:
        content = read_versioned(self._folder / PUBLIC, FORMAT, "Ask your instructor for the handout again.")
        self._public = {key: _from_json(part) for key, part in content.items()}
        mistakes = []
        for name, why, ignored, rules in self._public["mistakes"]:
            mistakes.append(Mistake(name, why, given=dict.fromkeys(ignored)))  # type: ignore[arg-type]
            stored: Any = [_Stored(Outcome(*parts) for parts in rule) for rule in rules]
            self._wrong_rules[id(mistakes[-1])] = stored
        return "", Spec(cases=lambda _: [], mistakes=mistakes, alternatives=[], **self._public["settings"])

    @cached_property
    def _inputs(self) -> tuple[str, ...]:
        return tuple(self._public["inputs"])

    @cached_property
    def _right_rule(self) -> Any:
        return _Stored(map(Outcome, self._public["right"]))

    @cached_property
    def _source(self) -> str:
        raise GradingError(f"{self.name} is private, so no reference can stand in. Solve it first.")

    def _cases(self, secret: str = "", student: str = "", public: bool = False) -> list[Case]:
        if secret:
            raise GradingError(f"{self._folder} is a handout. Grade with the exercise's own folder.")
        return [
            dict(zip(self._inputs, values)) | {_NUMBER: i} for i, values in enumerate(self._public["cases"])
        ]

    def _call(self, rule: Any, case: Case) -> Outcome:
        return (
            dataclasses.replace(rule[case[_NUMBER]])
            if isinstance(rule, _Stored)
            else super()._call(rule, case)
        )
