"""What an exercise's `exercise.py` is written with. See docs/writing-exercises.md."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

__all__ = [
    "AXES",
    "AXIS_TUPLES",
    "FORBIDDEN",
    "IMAGES",
    "REDUCTIONS",
    "SHAPES",
    "WINDOWS",
    "Code",
    "Mistake",
    "Spec",
    "edit",
    "elementwise",
    "extremes",
    "ignores",
    "ignores_grad",
    "logits",
    "numbers",
    "slopes",
    "tied",
    "uneven",
    "windows",
    "within",
]

FORBIDDEN = (
    "tinygrad_lab",
    "torch",
    "jax",
    "autograd",
    "tensorflow",
    "tinygrad",
    "micrograd",
    "scipy",
    "sklearn",
)
SHAPES = ((1,), (2,), (3,), (), (2, 2), (2, 3), (3, 1), (1, 4), (2, 3, 4))
# fmt: off
AXES = (  # (shape, axis): each axis of ranks 1 to 4, from the front and from the end; then axes of size 1
    ((2,), 0), ((3,), -1), ((2, 2), 0), ((2, 2), 1), ((3, 2), -2), ((2, 3), -1),
    ((2, 3, 4), 0), ((2, 3, 4), 1), ((2, 3, 4), 2), ((2, 2, 2), -3), ((2, 2, 2), -2), ((2, 2, 2), -1),
    ((3, 2, 2, 2), 0), ((2, 3, 2, 2), 1), ((2, 2, 3, 2), 2), ((2, 2, 2, 3), 3),
    ((2, 2, 1, 2), -4), ((1, 2, 2, 2), -3), ((2, 1, 2, 2), -2), ((2, 2, 2, 2), -1),
    ((1,), 0), ((1, 3), 1), ((2, 1), 1), ((5, 1), 0),
)
AXIS_TUPLES = (  # (shape, axes): one, some and all, in any order and of either sign
    ((2, 3), (0, 1)), ((2, 2), (1,)), ((2, 2, 2), (0, -1)), ((2, 3, 4), (2, 1)), ((2, 3, 2), (-2, -3)),
    ((2, 1, 3), (0, 1, 2)), ((2, 3, 2, 3), (3, -4)),
)
REDUCTIONS = (  # (shape, axis). Square shapes hide a misplaced axis from NumPy, so that values show it.
    ((2,), 0), ((2, 2), 1), ((2, 2), 0), ((1, 3), -1), ((2, 1), 1), ((2, 3), 1), ((2, 3), -2), ((3, 3), -1),
    ((2, 3), (0, 1)), ((2, 3, 4), 1), ((2, 2, 2), (0, -1)), ((2, 3, 4), (1, 2)),
    ((3, 2, 2), 0), ((2, 2, 3), 2), ((2, 2, 2), -1),
)
WINDOWS = (  # (full shape, axis, start, length): in the middle, at each end, and the whole axis
    ((2,), 0, 1, 1), ((2,), 0, 0, 1), ((3,), 0, 1, 1), ((2,), 0, 0, 2), ((5,), 0, 1, 2), ((4,), -1, 2, 2),
    ((2, 3), 1, 1, 2), ((3, 2), 0, 1, 1), ((3, 3), 1, 0, 2), ((3, 3), -1, 1, 1), ((4, 1), -2, 1, 2),
    ((2, 4, 3), 1, 2, 1), ((2, 3, 4), -2, 0, 2), ((4, 2, 2), 0, 1, 2), ((2, 3, 5), 2, 2, 2),
)
IMAGES = (  # (image, window, stride)
    ((1, 3), (1, 2), (1, 1)), ((2, 2), (2, 2), (1, 1)), ((3, 1), (2, 1), (1, 1)), ((3, 3), (2, 2), (1, 1)),
    ((2, 4), (2, 2), (2, 2)), ((3, 4), (2, 2), (1, 2)), ((3, 3), (1, 2), (2, 1)), ((4, 5), (2, 3), (2, 1)),
    ((5, 3), (3, 2), (1, 1)), ((5, 6), (2, 2), (2, 3)), ((6, 4), (1, 1), (3, 2)),
)
# fmt: on


class Code(str):
    """The source of an argument that is a function. It is evaluated beside the answer, with `np`."""


@dataclass(frozen=True)
class Mistake:
    """A known wrong rule: the solution after `edits`, or `rule`, called on arguments changed by `given`.

    `why` may be left out for a name that the shared catalogue explains. Variants may share a name.
    """

    name: str
    why: str = ""
    edits: tuple[tuple[str, str], ...] = ()
    rule: Callable[..., Any] | None = None
    given: dict[str, Callable[[Any], Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Spec:
    """Everything about an exercise but its stub, solution and driver.

    `cases(rng)` yields dicts. `forward`, `oracle`, `closest` and `domain` take any of a case's entries by
    name; the answer gets those that its signature names.
    """

    title: str
    chapter: int
    hints: Sequence[str]
    cases: Callable[[np.random.Generator], Iterable[dict[str, Any]]]
    mistakes: Sequence[Mistake] = ()
    alternatives: Sequence[Callable[..., Any]] = ()  # right answers, written differently
    returns: Sequence[str] = ("grad_x",)  # empty when a driver returns a dict
    forward: Callable[..., Any] | None = None  # for a backward rule: the function it differentiates
    oracle: Callable[..., Any] | None = None  # otherwise: an independent way to the right values
    closest: Callable[..., Any] | None = None  # where several answers are right: the one nearest `got`
    domain: Callable[..., Any] | None = None  # false for a case that the statement rules out
    uses: Sequence[str] = ()  # earlier exercises that this one builds on
    order: int = 0  # within the chapter
    points: float = 1
    forbidden: Sequence[str] = FORBIDDEN
    rtol: float = 1e-5
    atol: float = 1e-7
    seconds: float = 5
    format: int = 1
    public: Callable[[np.random.Generator], Iterable[dict[str, Any]]] | None = None  # for `init --private`
    dictated: bool = False  # its lesson gives the answer line by line, so alike answers are never flagged


def edit(name: str, *old_new: str, why: str = "") -> Mistake:
    """The mistake of writing `new` where the solution has `old`. Give one pair or several."""
    if not old_new or len(old_new) % 2:
        raise ValueError(f"edit({name!r}) needs pairs of old and new text, and got {len(old_new)} strings")
    return Mistake(name, why, edits=tuple(zip(old_new[::2], old_new[1::2])))


def ignores(argument: str, usual: Any) -> Mistake:
    """The mistake of acting as if `argument` were always `usual`."""
    why = f"It acts as if `{argument}` were always {usual!r}, so it is right only for that value."
    return Mistake("ignores_argument", why, given={argument: lambda _: usual})


def ignores_grad() -> Mistake:
    """The mistake that an incoming gradient of all ones would hide."""
    return Mistake("ignores_grad", given={"grad": np.ones_like})


@cache
def _grid(size: int) -> np.ndarray:
    step = 0.5 if size <= 4 else 0.1 if size <= 28 else 0.01 if size <= 290 else 1 / size
    grid = np.round(np.arange(1, round(3 / step) + 1) * step, 6)
    return grid[grid != 1]


def numbers(rng: np.random.Generator, shape: Sequence[int], positive: bool = False) -> np.ndarray:
    """Distinct, short numbers up to 3 in size and of both signs. Never 0 or ±1, which hide mistakes."""
    size = math.prod(shape)
    cells = rng.permutation(_grid(size))[:size]
    if not positive:
        cells[int(rng.random() < 0.5) :: 2] *= -1
        rng.shuffle(cells)
    return cells.reshape(shape)


def uneven(rng: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """An incoming gradient whose cells all differ, so that one sent to the wrong place shows."""
    size = math.prod(shape)
    cells = 2.0 + rng.permutation(size + 4)[:size]
    if size > 3:  # larger ones also have fractions and negative cells
        cells = (cells + 0.5) / (1 if size <= 12 else 10)
        cells[2::3] *= -1
        rng.shuffle(cells)
    return cells.reshape(shape)


def tied(rng: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """Numbers from a set of three, so that exact ties are common."""
    return rng.choice(numbers(rng, (3,)), shape)


def extremes(case: dict[str, Any], *names: str, huge: float = 1000) -> Iterator[dict[str, Any]]:
    """Copies of `case`, each with one of the named arrays changed: a cell set to 0, all tiny, or all huge.

    Tiny is 1e-9 times the array, and huge is `huge` times it.
    """
    for name in names:
        with_zero = np.array(case[name])
        with_zero.flat[0] = 0
        for value in (with_zero, case[name] * 1e-9, case[name] * huge):
            yield {**case, name: value}


def elementwise(rng: np.random.Generator, *names: str, huge: float = 1000) -> Iterator[dict[str, Any]]:
    """Cases for a rule that works cell by cell: every rank, then `extremes` of each operand and of `grad`."""
    for shape in (*SHAPES, (2, 1, 3, 2)):
        operands = numbers(rng, (len(names), *shape))  # drawn together, so that no two are equal
        yield {name: np.array(cells) for name, cells in zip(names, operands)}
    yield from extremes({name: numbers(rng, (2,)) for name in (*names, "grad")}, *names, huge=huge)
    for case in extremes({"grad": numbers(rng, (2,))}, "grad"):
        yield {name: numbers(rng, (2,)) for name in names} | case


def windows() -> Iterator[tuple[tuple[int, ...], int, int, int]]:
    """(full shape, axis, start, length): the vectors and matrices of `WINDOWS`, and each axis of `AXES`."""
    yield from (window for window in WINDOWS if len(window[0]) < 3)
    yield (9,), 0, 4, 3
    for shape, axis in AXES:
        if len(shape) > 2:  # start, length and the rest all differ, so none can stand in for another
            full = [min(size, 2) for size in shape]
            full[axis] = 6
            yield tuple(full), axis, *((1, 2) if axis < 0 else (2, 3))


def logits(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Cases with `x` and `axis` for the softmax family: ordinary ones, and ones where exp gives inf or 0."""
    for shape, axis in AXES:
        yield {"x": numbers(rng, shape), "axis": axis}
    rows = np.array([[997, 997], [0, 0], [-997, -997]])
    for offsets in ([997, 0], [-997, -997], [-997, 997, 997, -997], rows[:2], rows[1:]):
        yield {"x": numbers(rng, np.shape(offsets)) + offsets, "axis": -1}
    for offsets, axis in ((rows.T, 0), (np.stack([rows.T, -rows.T]), 1)):
        yield {"x": numbers(rng, offsets.shape) + offsets, "axis": axis}
    yield {"x": np.array([1, 1, 0, 1e-9]) * numbers(rng, (), positive=True), "axis": 0}  # a tie for the top


def slopes(function: Callable[[np.ndarray], Any], x: Any, h: float = 1e-6) -> np.ndarray:
    """Central differences of a scalar function in each cell of `x`; NaN at a kink, where none exists."""
    x = np.array(x, dtype=np.float64)
    result, here = np.empty(x.shape), function(x)
    for cell in np.ndindex(x.shape):
        step = np.zeros(x.shape)
        step[cell] = h
        right, left = (function(x + step) - here) / h, (here - function(x - step)) / h
        smooth = abs(right - left) <= 1e-2 * (1 + min(abs(right), abs(left)))
        result[cell] = (right + left) / 2 if smooth else np.nan
    return result


def within(got: np.ndarray, one_end: Any, other_end: Any) -> np.ndarray:
    """The values nearest to `got` between two ends: at a kink, any slope between the two sides is valid."""
    return np.clip(np.nan_to_num(got), np.minimum(one_end, other_end), np.maximum(one_end, other_end))
