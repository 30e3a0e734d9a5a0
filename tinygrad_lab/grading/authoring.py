"""What an exercise's `exercise.py` is written with. See docs/writing-exercises.md."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

__all__ = [
    "FORBIDDEN",
    "IMAGES",
    "REDUCTIONS",
    "SHAPES",
    "WINDOWS",
    "Code",
    "Mistake",
    "Spec",
    "edit",
    "ignores",
    "ignores_grad",
    "logits",
    "numbers",
    "slopes",
    "tied",
    "uneven",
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
REDUCTIONS = (  # (shape, axis). Square shapes hide a misplaced axis from NumPy, so that values show it.
    ((2,), 0), ((2, 2), 1), ((2, 2), 0), ((1, 3), -1), ((2, 1), 1), ((2, 3), 1), ((2, 3), -2), ((3, 3), -1),
    ((2, 3), (0, 1)), ((2, 3, 4), 1), ((2, 2, 2), (0, -1)), ((2, 3, 4), (1, 2)),
)
WINDOWS = (  # (full shape, axis, start, length): in the middle, at each end, and the whole axis
    ((2,), 0, 1, 1), ((2,), 0, 0, 1), ((3,), 0, 1, 1), ((2,), 0, 0, 2), ((5,), 0, 1, 2), ((4,), -1, 2, 2),
    ((2, 3), 1, 1, 2), ((3, 2), 0, 1, 1), ((3, 3), 1, 0, 2), ((3, 3), -1, 1, 1), ((4, 1), -2, 1, 2),
    ((2, 4, 3), 1, 2, 1), ((2, 3, 4), -2, 0, 2),
)
IMAGES = (  # (image, window, stride)
    ((1, 3), (1, 2), (1, 1)), ((2, 2), (2, 2), (1, 1)), ((3, 1), (2, 1), (1, 1)), ((3, 3), (2, 2), (1, 1)),
    ((2, 4), (2, 2), (2, 2)), ((3, 4), (2, 2), (1, 2)), ((3, 3), (1, 2), (2, 1)), ((4, 5), (2, 3), (2, 1)),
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

    `cases(rng)` yields dicts. `forward`, `oracle` and `closest` take any of a case's entries by name;
    the answer gets those that its signature names.
    """

    title: str
    chapter: int
    hints: Sequence[str]
    cases: Callable[[np.random.Generator], Iterable[dict[str, Any]]]
    mistakes: Sequence[Mistake]
    alternatives: Sequence[Callable[..., Any]]  # right answers, written differently
    returns: Sequence[str] = ("grad_x",)  # empty when a driver returns a dict
    forward: Callable[..., Any] | None = None  # for a backward rule: the function it differentiates
    oracle: Callable[..., Any] | None = None  # otherwise: an independent way to the right values
    closest: Callable[..., Any] | None = None  # where several answers are right: the one nearest `got`
    uses: Sequence[str] = ()  # earlier exercises that this one builds on
    order: int = 0  # within the chapter
    points: float = 1
    forbidden: Sequence[str] = FORBIDDEN
    rtol: float = 1e-5
    atol: float = 1e-7
    seconds: float = 5
    format: int = 1
    public: Callable[[np.random.Generator], Iterable[dict[str, Any]]] | None = None  # for `init --private`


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


def numbers(rng: np.random.Generator, shape: Sequence[int], positive: bool = False) -> np.ndarray:
    """Distinct, short numbers up to 3 in size and of both signs. Never 0 or ±1, which hide mistakes."""
    size = math.prod(shape)
    step = 0.5 if size <= 4 else 0.1 if size <= 28 else 0.01 if size <= 290 else 1 / size
    grid = np.round(np.arange(1, round(3 / step) + 1) * step, 6)
    cells = rng.choice(grid[grid != 1], size, replace=False)
    if not positive:
        cells *= rng.permutation(np.resize(rng.permutation([1, -1]), size))
    return cells.reshape(shape)


def uneven(rng: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """An incoming gradient whose cells all differ, so that one sent to the wrong place shows."""
    size = math.prod(shape)
    cells = 2.0 + rng.permutation(size + 4)[:size]
    if size > 3:  # larger ones also have fractions and negative cells
        cells = (cells + 0.5) * rng.permutation(np.resize([1, 1, -1], size)) / (1 if size <= 12 else 10)
    return cells.reshape(shape)


def tied(rng: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """Numbers from a set of three, so that exact ties are common."""
    return rng.choice(numbers(rng, (3,)), shape)


def logits(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Cases with `x` and `axis` for the softmax family: ordinary ones, and ones where exp gives inf or 0."""
    for shape, axis in REDUCTIONS:
        if isinstance(axis, int):
            yield {"x": numbers(rng, shape), "axis": axis}
    for offsets in ([1000, 0], [-1000, -1000], [[1000, 1000], [0, 0]], [[0, 0, 0], [-1000, -1000, -1000]]):
        yield {"x": numbers(rng, np.shape(offsets)) + offsets, "axis": -1}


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
