"""Plain facts about a case's inputs, such as "an index repeats". No exercise has to supply them."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lab.grading.authoring import Code
from tinygrad_lab.grading.check._code_facts import of_code


class Fact(NamedTuple):
    """A question about the inputs. It is either yes or no, or has a value that goes where `yes` has {}.

    Of two facts that tell failures from passes equally well, the one with the lower `cost` is told.
    """

    yes: str
    no: str = ""
    cost: float = 1


Facts = dict[Fact, Any]
Found = Iterator[tuple[Fact, Any]]
POSITION = "the axis is number {}, counted from 0"
# These are no bounds, so it means nothing that a cell lies above one.
RATES = ("lr", "momentum", "h", "eps", "p", "slope")


def facts_of(inputs: dict[str, Any]) -> Facts:
    inputs = {name: _plain(value) for name, value in inputs.items()}
    found: Facts = {}
    for name, value in inputs.items():
        found.update(_of_value(name, value))
    for (a, one), (b, other) in itertools.combinations(inputs.items(), 2):
        found.update(_of_pair(a, one, b, other))
    found.update(_of_axis(inputs))
    found.update(_of_norm(inputs))
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, list) and value and all(isinstance(item, float) for item in value):
        return np.array(value)
    return value.item() if isinstance(value, np.generic) else value


def is_axis(name: str) -> bool:
    return name.startswith(("axis", "axes", "dim"))


def _of_value(name: str, value: Any) -> Found:
    it = f"`{name}`"
    if isinstance(value, np.ndarray):
        cost = 1.5 if name in ("grad", "out") else 1  # these follow from the others
        yield from _of_array(
            it, cost, cost + 0.3 * (name == "grad"), value.shape, value.dtype, value.tobytes()
        )
    elif isinstance(value, Code) or (isinstance(value, str) and ("\n" in value or name == "program")):
        subject = "the program" if name == "program" else it
        yield from ((Fact(f"{subject} {words}", "", cost), True) for words, cost in of_code(str(value)))
    elif isinstance(value, bool | str) or value is None:
        yield Fact(f"{it} is {{}}", cost=0.9), repr(value)
    elif isinstance(value, int | float):
        yield Fact(f"{it} is {{}}", cost=1.2 if isinstance(value, int) else 2), value
        yield Fact(f"{it} is negative", f"{it} is not negative", 0.9), value < 0
        yield Fact(f"{it} is 0", f"{it} is not 0"), value == 0
        yield Fact(f"{it} is not a whole number", "", 1.6), bool(value % 1)
    elif isinstance(value, tuple | list) and all(isinstance(item, int | np.integer) for item in value):
        yield from _of_shape(it, value, 1) if "shape" in name else _of_integers(it, tuple(value))
    elif isinstance(value, tuple | list):
        yield from _of_list(it, value)


@functools.lru_cache(256)  # a varied case keeps most of its arrays
def _of_array(it: str, cost: float, cell_cost: float, shape: Any, dtype: np.dtype, data: bytes) -> list[Any]:
    array = np.frombuffer(data, dtype).reshape(shape)
    return [*_of_shape(it, shape, cost), *_of_cells(it, array, cell_cost)]


def _of_shape(it: str, shape: Any, cost: float) -> Found:
    size = math.prod(shape)
    yield Fact(f"{it} has {{}} axes", cost=cost), len(shape)
    yield Fact(f"{it} has more than one cell", f"{it} has one cell at most", cost), size > 1
    yield Fact(f"{it} has an axis of length 1", f"{it} has no axis of length 1", cost + 0.3), 1 in shape
    yield Fact(f"{it} has over 100 cells", "", cost + 0.5), size > 100
    if len(shape) > 1:
        yield Fact(f"{it} is not square", f"{it} is square", cost + 0.2), shape[-1] != shape[-2]


def _of_cells(it: str, array: np.ndarray, cost: float) -> Found:
    cells = array.ravel().tolist()
    repeats, low, high = len(set(cells)) < len(cells), min(cells, default=0), max(cells, default=0)
    yield Fact(f"{it} holds {{}} numbers", cost=cost), str(array.dtype)
    yield Fact(f"{it} has a negative cell", f"{it} has no negative cell", cost + 0.1), low < 0
    yield Fact(f"{it} has a positive cell", f"{it} has no positive cell", cost + 0.4), high > 0
    if array.dtype.kind in "iu":
        yield Fact(f"an index repeats in {it}", f"no index repeats in {it}", 0.7), repeats
        yield Fact(f"{it} is not sorted", f"{it} is sorted", 1.4), cells != sorted(cells)
        yield Fact(f"{it} has a 0", f"{it} has no 0", 1.6), 0 in cells
        return
    yield Fact(f"{it} has a cell that is exactly 0", f"{it} has no zeros", cost), 0 in cells
    yield Fact(f"{it} is all zeros", f"{it} is not all zeros", cost - 0.05), not any(cells)
    yield Fact(f"{it} has a cell that is 0 or less", "", cost + 0.2), low <= 0
    yield Fact(f"{it} has a fraction", "", cost + 0.3), any(c % 1 for c in cells)
    near = any(0 < b - a < 0.0099 * min(1, abs(a) + abs(b)) for a, b in itertools.pairwise(sorted(cells)))
    yield Fact(f"cells of {it} nearly tie", "", cost + 0.2), near  # two tiny cells need not be near
    yield Fact(f"{it} has a cell that is 1 or -1", "", cost + 0.5), 1 in cells or -1 in cells
    yield Fact(f"cells of {it} tie", f"no cells of {it} tie", cost + 0.1), repeats
    if array.ndim == 2 and array.size and it == "`train`":  # a data set, whose columns are its features
        yield Fact(f"a column of {it} is constant", "", cost), bool((array == array[0]).all(axis=0).any())
    yield Fact(f"{it} has a tiny cell (under 0.001)", "", cost + 0.3), any(0 < abs(c) < 1e-3 for c in cells)
    yield Fact(f"{it} has an infinite cell", "", cost), np.inf in (-low, high)
    for limit in (10, 100):
        yield Fact(f"{it} has a large cell (above {limit})", "", cost + 1 / limit), high > limit
        yield Fact(f"{it} has a very negative cell (below -{limit})", "", cost + 1 / limit), low < -limit
        yield Fact(f"{it} has a large cell (beyond ±{limit})", "", cost + 2 / limit), max(high, -low) > limit


def _of_integers(it: str, values: tuple[int, ...]) -> Found:
    yield Fact(f"{it} has {{}} entries", cost=1.3), len(values)
    yield Fact(f"{it} has a negative entry", f"{it} has no negative entry"), min(values, default=0) < 0
    if len(values) > 1:
        order = [value % len(values) for value in values]
        yield Fact(f"the entries of {it} differ", f"the entries of {it} are equal"), len(set(values)) > 1
        yield Fact(f"{it} has an entry above 1", f"{it} has no entry above 1", 1.3), max(values) > 1
        if sorted(order) == list(range(len(order))) and is_axis(it.strip("`")):
            moved = [i for i, j in enumerate(order) if i != j]
            cycle = Fact(f"{it} moves three or more axes in a cycle", f"{it} only swaps pairs of axes")
            yield cycle, any(order[order[i]] != i for i in moved)
            yield Fact(f"{it} moves an axis", f"{it} moves no axis"), bool(moved)


def _of_list(it: str, items: Any) -> Found:
    yield Fact(f"{it} has {{}} entries", cost=1.5), len(items)
    yield Fact(f"{it} has over 100 entries", "", 0.9), len(items) > 100
    if items and all(isinstance(item, list) for item in items) and isinstance(sum(items[:9], [0])[-1], int):
        twice = any(len(set(item)) < len(item) for item in items)
        shared = max(Counter(x for item in items for x in set(item)).values(), default=0) > 1
        yield Fact(f"an entry of {it} lists a number twice", "", 1.1), twice
        yield Fact(f"two entries of {it} share a number", "", 1.1), shared
        yield Fact(f"a number occurs more than once in {it}", "", 1.2), twice or shared
    elif items and all(isinstance(item, np.ndarray | tuple) for item in items):
        shapes = {getattr(item, "shape", item) for item in items}
        yield Fact(f"the shapes in {it} differ", f"the shapes in {it} are equal"), len(shapes) > 1
        yield Fact(f"an entry of {it} has {{}} axes", cost=1.3), max(map(len, shapes))


def _of_pair(a: str, one: Any, b: str, other: Any) -> Found:
    both = f"`{a}` and `{b}`"
    shapes: list[Any] = [v if "shape" in n else getattr(v, "shape", None) for n, v in ((a, one), (b, other))]
    if all(isinstance(shape, tuple) for shape in shapes):
        cost, ranks = 1.4 if "grad" in (a, b) else 1.1, [*map(len, shapes)]
        yield Fact(f"{both} differ in shape", f"{both} have one shape", cost), shapes[0] != shapes[1]
        yield Fact(f"{both} differ in their number of axes", "", cost), ranks[0] != ranks[1]
        stretched = any(i != j and 1 in (i, j) for i, j in zip(shapes[0][::-1], shapes[1][::-1]))
        yield Fact(f"an axis of length 1 is stretched between {both}", "", cost + 0.1), stretched
    if isinstance(one, np.ndarray) and a != "grad" and isinstance(other, np.ndarray | float | int):
        if np.shape(other) in (one.shape, ()) and one.dtype.kind == "f" and not (is_axis(b) or b in RATES):
            yield from _of_order(both, f"`{a}`", f"`{b}`", one - other, 1 if np.ndim(other) else 1.5)
    elif type(one) is type(other) and type(one) in (int, tuple) and not (is_axis(a) or is_axis(b)):
        pairs = list(zip(one, other)) if isinstance(one, tuple) else [(one, other)]
        if all(isinstance(i, int) and isinstance(j, int) for i, j in pairs):
            yield Fact(f"`{a}` exceeds `{b}`", "", 1.3), any(i > j for i, j in pairs)
            yield Fact(f"`{b}` exceeds `{a}`", "", 1.3), any(i < j for i, j in pairs)
            yield (
                Fact(f"`{a}` is not a multiple of `{b}`", f"`{a}` is a multiple of `{b}`", 1.8),
                any(j and i % j for i, j in pairs),
            )


def _of_order(both: str, a: str, b: str, difference: np.ndarray, cost: float) -> Found:
    gaps = np.ravel(difference).tolist()
    yield Fact(f"{both} tie in some cell", f"{both} never tie", cost - 0.1), 0 in gaps
    yield Fact(f"{both} nearly tie in some cell", "", cost + 0.1), any(0 < abs(gap) < 0.01 for gap in gaps)
    yield Fact(f"{a} is above {b} in some cell", "", cost + 0.3), max(gaps, default=0) > 0
    yield Fact(f"{a} is below {b} in some cell", "", cost + 0.3), min(gaps, default=0) < 0


def _of_norm(inputs: dict[str, Any]) -> Found:
    for name in (name for name, value in inputs.items() if "norm" in name and isinstance(value, float)):
        norm = math.hypot(*(np.linalg.norm(v.ravel()) for v in inputs.values() if isinstance(v, np.ndarray)))
        yield (
            Fact(f"the norm exceeds `{name}`", f"the norm is within `{name}`", 0.9),
            bool(norm > inputs[name]),
        )


def shape_of(inputs: dict[str, Any]) -> tuple[int, ...]:
    """The shape that an `axis` argument refers to: the one with most axes."""
    shapes = [
        v if "shape" in n and isinstance(v, tuple) else getattr(v, "shape", ()) for n, v in inputs.items()
    ]
    return max(shapes[::-1], key=len, default=())


def _of_axis(inputs: dict[str, Any]) -> Found:
    name, shape = next(filter(is_axis, inputs), ""), shape_of(inputs)
    if name in ("axis", "dim"):
        yield Fact(f"`{name}` is a tuple", f"`{name}` is not a tuple", 0.9), isinstance(inputs[name], tuple)
    axis: Any = inputs.get(name)
    axes = axis if isinstance(axis, tuple) else (axis,)
    if name not in ("axis", "dim") or not all(
        isinstance(i, int) and -len(shape) <= i < len(shape) for i in axes
    ):
        return
    length = math.prod(shape[i] for i in axes)
    yield (
        Fact(f"there is more than one cell along `{name}`", f"there is one cell along `{name}`", 1.1),
        length > 1,
    )
    yield Fact("a negative axis is given", "no negative axis is given", 1.05), min(axes, default=0) < 0
    if isinstance(axis, tuple):
        positions = [i % len(shape) for i in axes]
        yield (
            Fact(f"`{name}` lists a later axis before an earlier one", "", 1.2),
            positions != sorted(positions),
        )
    if isinstance(axis, int):
        position = axis % len(shape)
        yield Fact(POSITION, cost=1.1), position
        yield Fact(f"`{name}` is the last axis", f"`{name}` is not the last axis"), position == len(shape) - 1
        yield Fact(f"`{name}` is the first axis", f"`{name}` is not the first axis"), position == 0
        counts = {f"`{n}`": value for n, value in inputs.items() if type(value) is int and n != name}
        yield from _of_window(counts | {"the length of the axis": length})


def _of_window(counts: dict[str, int]) -> Found:
    """A start and a length may fill a whole, or leave some of it over."""
    for (a, one), (b, other) in itertools.combinations(counts.items(), 2):
        yield Fact(f"{a} equals {b}", "", 1.5), one == other
        yield Fact(f"{a} exceeds {b}", "", 1.5), one > other
        for c, whole in counts.items():
            if c not in (a, b):
                yield Fact(f"{a} + {b} exceeds {c}", "", 2), one + other > whole
            if c not in (a, b) and one + other <= whole:
                yield Fact(f"{a} + {b} equals {c}", f"{a} + {b} is less than {c}", 1.2), one + other == whole
                off_centre = f"{a} does not centre {b} in {c}"
                yield Fact(off_centre, "", 1.4), 2 * one + other != whole
