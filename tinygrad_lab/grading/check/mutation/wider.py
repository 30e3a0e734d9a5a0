"""Inputs beyond an exercise's cases: other ranks, axes, sizes, options, signs, scales and programs.

They are made blindly, so many are nonsense. The caller keeps those on which the right answers agree.
"""

import contextlib
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from tinygrad_lab.grading.authoring import numbers, uneven
from tinygrad_lab.grading.check.catalog import Case, Exercise, by_name
from tinygrad_lab.grading.check.mutation.edits import one_edit
from tinygrad_lab.grading.check.mutation.traits import (
    Parameters,
    is_floats,
    is_int,
    is_ints,
    is_word,
    rank_of,
    shapes_of,
)

MAX_CELLS = 150  # finite differences cost several calls for each


class Widener:
    def __init__(self, exercise: Exercise, parameters: Parameters, cases: list[Case]) -> None:
        self._forward, self._parameters, self._rng = (
            exercise._spec.forward,
            parameters,
            np.random.default_rng(0),
        )
        self._cases = [case for case in cases if _is_small(case)]
        # Arrays that have one shape in every case are taken to need it.
        shapes = [shapes_of(case) for case in cases]
        pairs = combinations(shapes[0], 2)
        self._twins = [(a, b) for a, b in pairs if all(one.get(a) == one.get(b) for one in shapes)]

    def sample(self, size: int) -> Iterator[Case]:
        """Up to `size` inputs. Each is a case after one to three changes, and the plainer ones come first."""
        for number in range(size if self._cases else 0):
            case = self._pick(self._cases)
            with contextlib.suppress(Exception):  # `forward` refuses nonsense in any way it likes
                for _ in range(1 + 3 * number // size):
                    case = self._changed(case)
                shapes = shapes_of(case)
                if _is_small(case) and all(shapes.get(a) == shapes.get(b) for a, b in self._twins):
                    yield case

    def _pick(self, items: Any) -> Any:
        return items[self._rng.integers(len(items))]

    def _changed(self, case: Case) -> Case:
        shaped = [name for name in shapes_of(case) if not (self._forward and name in ("out", "grad"))]
        if shaped and self._rng.random() < 0.4:
            # Most often all arrays of the top rank change shape together.
            top = [name for name in shaped if len(shapes_of(case)[name]) == rank_of(case)] or shaped
            case = case | self._reshaped(case, self._pick([top, top, shaped, [self._pick(shaped)]]))
        else:
            name = self._pick([name for name in case if not (self._forward and name == "out")])
            case = case | {name: self._pick(self._other_values(name, case) or [case[name]])}
        if self._forward:
            case["out"] = np.asarray(by_name(self._forward, case))
            if "grad" in case and np.shape(case["grad"]) != case["out"].shape:
                case["grad"] = uneven(self._rng, case["out"].shape)
        return case

    def _other_values(self, name: str, case: Case) -> list[Any]:
        value, rank = case[name], rank_of(case)
        if isinstance(value, np.ndarray):
            return self._other_cells(value)
        if isinstance(value, str) and not is_word(value):
            return [type(value)(one_edit(value, self._pick))]  # a slip in a program gives another input
        others = list(self._parameters.suggested(name))
        if name in self._parameters.axes and is_ints(value):
            others += [tuple(self._rng.permutation(value).tolist()), tuple(a % rank - rank for a in value)]
        elif name in self._parameters.axes:
            others += range(-rank, rank)
        elif is_int(value):
            others += [value + 1, value + 2, value - 1, -value, 0]
        elif isinstance(value, float):
            others += [value / 2, value * 2, -value, 0.0]
        elif is_ints(value) and name != "shape":
            others += [value[::-1], tuple(n + 1 for n in value)]
        return others

    def _other_cells(self, array: np.ndarray) -> list[np.ndarray]:
        repeated, zeroed = array.copy(), array.copy()
        repeated.flat[self._rng.integers(array.size)] = self._pick([array.max(), array.flat[0]])
        zeroed.flat[self._rng.integers(array.size)] = 0
        others = [repeated, zeroed, self._rng.permutation(array.ravel()).reshape(array.shape)]
        if is_floats(array):
            others += [-array, abs(array), *(array * scale for scale in (1e-9, 0.01, 30, 300))]
        return [np.asarray(other, array.dtype) for other in others]

    def _reshaped(self, case: Case, names: list[str]) -> Case:
        """The named arrays with an axis added, dropped, resized or moved. `axis` follows its own."""
        shapes, size = shapes_of(case), self._pick([1, 2, 2, 3, 5])
        rank = max(len(shapes[name]) for name in names)
        layout = self._pick(_layouts(rank))
        changed: Case = {}
        for name in names:
            kept = [axis for axis in layout if axis is None or -axis <= len(shapes[name])]
            shape = tuple(size if axis is None else shapes[name][axis] for axis in kept)
            changed[name] = shape if name == "shape" else self._filled(case[name], shape)
        for name in self._parameters.axes:
            if is_int(axis := case[name]) and rank and axis % rank - rank in layout:
                changed[name] = layout.index(axis % rank - rank) - len(layout) * (axis < 0)
        return changed

    def _filled(self, like: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if is_floats(like):
            return numbers(self._rng, shape, positive=bool((like > 0).all())).astype(like.dtype)
        return np.asarray(self._rng.choice(like.ravel(), shape))


def _is_small(case: Case) -> bool:
    return all(np.prod(shape) <= MAX_CELLS for shape in shapes_of(case).values())


def _layouts(rank: int) -> list[list[int | None]]:
    """Each gives, for every axis of a new array, the old axis counted from the end, or None for a new one."""
    old: list[int | None] = list(range(-rank, 0))
    added = [[*old[:i], None, *old[i:]] for i in range(rank + 1) if rank < 4]
    dropped = [old[:i] + old[i + 1 :] for i in range(rank)]
    resized = [[*old[:i], None, *old[i + 1 :]] for i in range(rank)]
    pairs = combinations(range(rank), 2)
    moved = [[*old[:i], old[j], *old[i + 1 : j], old[i], *old[j + 1 :]] for i, j in pairs]
    return added + dropped + resized + moved
