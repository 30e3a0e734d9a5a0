"""The kinds of input that an answer could get wrong alone: one rank, axis, option, sign or magnitude."""

import ast
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_lab.grading.authoring import Code
from tinygrad_lab.grading.check.catalog import Case, Exercise

_AXIS_NAMES = {"axis", "axes", "dim", "dims"}
_EXACT = (ast.Eq, ast.NotEq, ast.In, ast.NotIn, ast.Is, ast.IsNot)
_SIGNS = {-1: "negative", 0: "zero", 1: "positive"}
TINY, HUGE = 1e-6, 20


def is_int(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_ints(value: Any) -> bool:
    return isinstance(value, tuple) and all(map(is_int, value))


def is_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def is_word(value: Any) -> bool:
    """An option such as "mean", as against the text of a program."""
    return isinstance(value, str) and not isinstance(value, Code) and not re.search(r"[=(\n]", value)


def shapes_of(case: Case) -> dict[str, tuple[int, ...]]:
    """The shapes of a case's arrays. An entry `shape` stands for an array that the answer is not given."""
    shapes = {name: value.shape for name, value in case.items() if isinstance(value, np.ndarray)}
    return shapes | ({"shape": case["shape"]} if is_ints(case.get("shape")) else {})


def rank_of(case: Case) -> int:
    """The number of axes that a case's `axis` counts among."""
    return max(map(len, shapes_of(case).values()), default=0)


class Parameters:
    """What an exercise's solution, statement and cases say about its parameters."""

    def __init__(self, exercise: Exercise, cases: list[Case]) -> None:
        self._inputs, self._statement, self._first = exercise._inputs, exercise.statement, cases[0]
        self._nodes = list(ast.walk(ast.parse(exercise.solution)))
        self.axes = {name for name in self._first if name in _AXIS_NAMES or self._is_used_as_axis(name)}
        self._values = {name: [case[name] for case in cases if name in case] for name in self._first}
        self._options = {name: self._named_options(name) for name in self._first}

    def _is_used_as_axis(self, name: str) -> bool:
        uses = [n.value for n in self._nodes if isinstance(n, ast.keyword) and n.arg == "axis"]
        subscripts = [n for n in self._nodes if isinstance(n, ast.Subscript)]
        uses += [n.slice for n in subscripts if getattr(n.value, "attr", "") == "shape"]
        return any(getattr(use, "id", "") == name for use in uses)

    def _named_options(self, name: str) -> list[Any]:
        """Both truth values, or else the constants that the solution tests for."""
        values = self._values[name]
        if all(isinstance(value, bool) for value in values):
            return [False, True]
        tests = [n for n in self._nodes if isinstance(n, ast.Compare) and isinstance(n.ops[0], _EXACT)]
        places: list[Any] = [test for test in tests if getattr(test.left, "id", "") == name]
        if any(map(is_word, values)):
            places += [key for n in self._nodes if isinstance(n, ast.Dict) for key in n.keys if key]
            places += [n for n in self._nodes if isinstance(n, ast.MatchValue)]
        found = [n.value for place in places for n in ast.walk(place) if isinstance(n, ast.Constant)]
        return list(dict.fromkeys(found))

    def suggested(self, name: str) -> list[Any]:
        """Values to try. An option that the solution leaves to its `else` may be quoted in the statement."""
        quoted = re.findall(r"""["'](\w+)["']""", self._statement)
        return self._options.get(name, []) + quoted * any(map(is_word, self._values.get(name, [])))

    def odd_signs(self, case: Case) -> list[str]:
        """The settings with a sign that no case gives them. Most are nonsense, like a negative step."""
        return [
            f"`{name}` is {_SIGNS[np.sign(value)]}"
            for name, value in case.items()
            if _is_number(value) and name not in self.axes and value not in self._options.get(name, [])
            if all(
                np.sign(usual) != np.sign(value)
                for usual in filter(_is_number, self._values.get(name, [value]))
            )
        ]

    def traits(self, case: Case) -> dict[str, bool]:
        """Each trait in words, and whether it is an edge: a kind that statements often leave open."""
        if odd := self.odd_signs(case):
            return dict.fromkeys(odd, True) if len(odd) == 1 else {}
        return {
            f"`{name}` {words}": is_edge
            for name in self._inputs
            for words, is_edge in self._traits(name, case[name], rank_of(case))
        }

    def _traits(self, name: str, value: Any, rank: int) -> Iterator[tuple[str, bool]]:
        if isinstance(value, np.ndarray):
            yield from _of_array(value)
        elif name in self.axes and (is_int(value) or is_ints(value)):
            yield from _of_axis(value, rank)
        elif name == "shape" and is_ints(value):
            yield _of_rank(len(value))
        elif isinstance(value, int | float | None) or is_word(value) or is_ints(value):
            yield from ((f"is {option!r}", False) for option in self._options[name] if option == value)
            if not np.array_equal(value, self._first[name]):
                yield f"is not {self._first[name]!r}", False


def _is_number(value: Any) -> bool:
    return is_int(value) or (isinstance(value, float) and not math.isnan(value))


def _of_rank(rank: int) -> tuple[str, bool]:
    return f"is {rank}-D", rank not in (1, 2, 3)


def _of_array(array: np.ndarray) -> Iterator[tuple[str, bool]]:
    if array.ndim <= 4:
        yield _of_rank(array.ndim)
    if array.ndim == 2 and min(array.shape) > 1:
        yield ("is square" if len(set(array.shape)) == 1 else "is not square"), True
    if array.ndim > 1 and 1 in array.shape:
        yield "has an axis of size 1", True
    if array.dtype.kind in "iu" and len(np.unique(array)) < array.size:
        yield "has a repeat", False
    if is_floats(array):
        kinds = {"negative": array < 0, "positive": array > 0}
        yield from ((f"has a {kind} cell", False) for kind, cells in kinds.items() if cells.any())
        kinds = {"zero": array == 0, "tiny": (array != 0) & (abs(array) < TINY), "huge": abs(array) > HUGE}
        yield from ((f"has a {kind} cell", True) for kind, cells in kinds.items() if cells.any())


def _of_axis(value: Any, rank: int) -> Iterator[tuple[str, bool]]:
    if is_ints(value):
        yield "is a tuple", True
        if any(axis < 0 for axis in value):
            yield "is a tuple with a negative axis", True
    elif 0 < rank <= 4:
        yield ("is negative" if value < 0 else "is not negative"), False
        yield f"names axis {value % rank} of {rank}-D input", rank > 3
        if value < 0:
            yield f"is {value} for {rank}-D input", True
