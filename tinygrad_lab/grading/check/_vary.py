"""Smaller and slightly different versions of a failing case, within what the exercise promises."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinygrad_lab.grading.check._child.calls import Arrays
from tinygrad_lab.grading.check._facts import Facts, facts_of, is_axis
from tinygrad_lab.grading.check._trials import is_right
from tinygrad_lab.grading.check.catalog import Case, Exercise, by_name

Probe = tuple[Case, Arrays, Facts]  # a new case, the solution's values on it, and its facts


def variations(exercise: Exercise, case: Case, others: list[Case]) -> Iterator[Case]:
    """Change one input at a time: to what it is in other cases, or in its signs, repeats and order."""
    for name in exercise._inputs:
        value = case[name]
        if isinstance(value, np.ndarray):
            if name != "out" and value.size:
                yield from (case | {name: np.asarray(new, value.dtype)} for new in _other_cells(value, name))
        elif isinstance(value, bool | int | float | tuple) or (isinstance(value, str) and value.isalpha()):
            pool = [value + 1, value - 1] if type(value) is int else []
            pool += [other[name] for other in others if isinstance(other[name], int | float | tuple | str)]
            yield from [case | {name: new} for new in dict.fromkeys(pool) if new != value][:4]


def blends(exercise: Exercise, case: Case, other: Case) -> Iterator[Case]:
    """`case` with one input at a time from `other`. An array keeps its shape, and takes the other's cells."""
    for name in exercise._inputs:
        old, new = case[name], other[name]
        if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
            yield case | {name: new}
        elif name != "out":
            yield case | {name: np.resize(new, old.shape)}


def _other_cells(array: np.ndarray, name: str) -> Iterator[np.ndarray]:
    ramp = np.arange(array.size).reshape(array.shape)
    if array.dtype.kind != "f":
        yield from (ramp, np.flip(array), np.full_like(array, array.max()))
    elif name == "grad":
        yield from (-array, array / 4)
    else:
        yield from (-array, np.abs(array), 0.5 + 2 * (ramp + 0.1) / array.size)


def smaller(case: Case) -> Iterator[Case]:
    """Cut each axis down. Lengths must often agree, so every input with that length is cut alike."""
    arrays = {name: value for name, value in case.items() if isinstance(value, np.ndarray) and name != "out"}
    for length in sorted({n for array in arrays.values() for n in array.shape if n > 1}, reverse=True):
        for kept in sorted({1, 2, length // 2, length - 1} - {length}):
            for part in (slice(kept), slice(-kept, None)):
                cut = {name: _cut(array, length, part) for name, array in arrays.items()}
                yield case | cut
                yield case | cut | _renumbered(case, length, kept)


def _cut(array: np.ndarray, length: int, part: slice) -> np.ndarray:
    return np.array(array[tuple(part if n == length else slice(None) for n in array.shape)])


def _renumbered(case: Case, old: int, new: int) -> Case:
    def renumber(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(renumber, value))
        return new if type(value) is int and value == old else value

    return {
        name: renumber(value)
        for name, value in case.items()
        if isinstance(value, int | tuple) and not is_axis(name)
    }


class Domain:
    """Tells whether a made-up case is a fair one. Such cases only explain a failure, and never cost marks."""

    def __init__(self, exercise: Exercise, table: list[Facts]) -> None:
        self._exercise, self._seen = exercise, {item for row in table for item in row.items()}
        self._tried: set[bytes] = set()
        self._second_opinions = [exercise._driven(other) for other in exercise._spec.alternatives[:1]]

    def probe(self, case: Case, is_wanted: Callable[[Facts], bool]) -> Probe | None:
        """It is fair if each fact about it holds for some real case, and two right answers agree on it."""
        exercise = self._exercise
        if not self._second_opinions or not self._is_new(case) or (done := self._completed(case)) is None:
            return None
        facts = facts_of({name: done[name] for name in exercise._inputs})
        if not (self._seen.issuperset(facts.items()) and is_wanted(facts) and self._is_allowed(done)):
            return None
        want = exercise._call(exercise._right_rule, done).values
        if want is None or not all(self._is_sound(done, label, part) for label, part in want.items()):
            return None
        agreed = all(is_right(exercise, done, want, exercise._call(o, done)) for o in self._second_opinions)
        return (done, want, facts) if agreed else None

    def _is_allowed(self, case: Case) -> bool:
        domain = self._exercise._spec.domain
        try:
            return not domain or bool(by_name(domain, case))
        except Exception:  # the inputs do not fit together
            return False

    def _is_new(self, case: Case) -> bool:
        values = (case[name] for name in self._exercise._inputs)
        key = repr([(v.shape, v.tobytes()) if isinstance(v, np.ndarray) else v for v in values]).encode()
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    def _completed(self, case: Case) -> Case | None:
        """With the output that its inputs now give, and a gradient of that shape."""
        forward = self._exercise._spec.forward
        if not forward:
            return case
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                out = np.asarray(by_name(forward, case))
        except Exception:  # the inputs no longer fit together
            return None
        resized = {"grad": np.resize(case["grad"], out.shape)} if "grad" in case else {}
        return case | {"out": out} | resized if out.size and np.isfinite(out).all() else None

    def _is_sound(self, case: Case, label: str, result: np.ndarray) -> bool:
        operand = case.get(label.removeprefix("grad_"), result)
        fits = not self._exercise._spec.forward or np.shape(operand) == result.shape
        return fits and bool(np.isfinite(result).all())
