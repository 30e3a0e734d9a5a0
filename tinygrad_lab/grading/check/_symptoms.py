"""Say how wrong results differ from the right ones. Each sentence is true of all the trials given."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from tinygrad_lab.grading.check._facts import RATES, is_axis, shape_of
from tinygrad_lab.grading.check._trials import Trial
from tinygrad_lab.grading.check.evidence import number

Pairs = list[tuple[np.ndarray, np.ndarray]]  # got and want
_SHAPES: list[tuple[str, Callable[[np.ndarray, np.ndarray], bool]]] = [
    ("is one number, where an array is due", lambda got, want: got.ndim == 0),
    ("lacks axes of length 1", lambda got, want: _but_for_ones(got, want) and got.ndim < want.ndim),
    ("has extra axes of length 1", lambda got, want: _but_for_ones(got, want) and got.ndim > want.ndim),
    ("has the right cells, but flattened", lambda got, want: _close(got, want.ravel())),
    ("is transposed", lambda got, want: want.ndim > 1 and _close(got, want.mT)),
    ("has the right cells in another shape", lambda got, want: _close(_sorted(got), _sorted(want))),
    ("has too few axes", lambda got, want: got.ndim < want.ndim),
    ("has too many axes", lambda got, want: got.ndim > want.ndim),
    ("has too few cells", lambda got, want: got.size < want.size),
    ("has too many cells", lambda got, want: got.size > want.size),
]
_VALUES: list[tuple[str, Callable[[np.ndarray, np.ndarray], bool]]] = [
    ("is all zeros", lambda got, want: not got.any()),
    ("is right but for its sign", lambda got, want: _close(got, -want)),
    ("is transposed", lambda got, want: want.ndim > 1 and _close(got, want.mT)),
    ("is in reverse order", lambda got, want: _close(got, np.flip(want))),
    ("has the right cells in the wrong places", lambda got, want: _close(_sorted(got), _sorted(want))),
    ("is right but cut to whole numbers", lambda got, want: _close(got, np.trunc(want))),
]
_WRONG_CELLS: list[tuple[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = [
    ("are NaN", lambda got, want: np.isnan(got)),
    ("are infinite or NaN", lambda got, want: ~np.isfinite(got)),
    ("are 0", lambda got, want: got == 0),
    ("should be 0, and are not", lambda got, want: want == 0),
    ("have the wrong sign", lambda got, want: np.isclose(got, -want, 1e-4, 0)),
]


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and bool((abs(one - other) <= 1e-7 + 1e-4 * abs(other)).all())


def _sorted(array: np.ndarray) -> np.ndarray:
    return np.sort(array, axis=None)


def _but_for_ones(got: np.ndarray, want: np.ndarray) -> bool:
    return _close(got.squeeze(), want.squeeze())


def of_shapes(trials: list[Trial]) -> str:
    bad = [(label, t) for t in trials for label, mask in t.wrong.items() if mask is None]
    if missing := [label for label, trial in bad if label not in trial.got]:
        return f"{missing[0]} is missing."
    pairs = [(1.0 * t.got[label], 1.0 * t.want[label]) for label, t in bad]
    words = next((words for words, holds in _SHAPES if all(holds(*pair) for pair in pairs)), None)
    return f"{_subject([label for label, _ in bad])} {words or 'has the wrong shape'}."


def _subject(labels: list[str]) -> str:
    return f"`{labels[0]}`" if len(set(labels)) == 1 else "A result"


def of_values(trials: list[Trial]) -> str:
    labels = list(dict.fromkeys(label for trial in trials for label in trial.wrong))
    if len(trials[0].want) == 2 and all(map(_is_swapped, trials)):
        return " and ".join(f"`{label}`" for label in trials[0].want) + " have changed places."
    right = [
        f"`{name}`" for name, part in trials[0].want.items() if name not in labels and part.dtype != bool
    ]
    sentences = [f"{' and '.join(right)} {'are' if right[1:] else 'is'} right."] if 0 < len(right) < 3 else []
    found = {name: _of_result(name, [t for t in trials if name in t.wrong]) for name in labels[:2]}
    for label, words in found.items():
        count = sum(label in trial.wrong for trial in trials)
        if words and len(set(found.values())) == 1 and len(found) > 1:
            return " ".join([*sentences, f"Where a result is wrong, it {words}."])
        if words:
            sentences.append(
                f"`{label}` {words}." if count == len(trials) else f"Where `{label}` is wrong, it {words}."
            )
    return " ".join(sentences)


def _is_swapped(trial: Trial) -> bool:
    pairs = zip(trial.got.values(), reversed(trial.want.values()))
    return len(trial.want) == 2 and all(_close(1.0 * got, 1.0 * want) for got, want in pairs)


def _of_result(label: str, trials: list[Trial]) -> str:
    if trials[0].want[label].dtype == bool:
        said = {bool(cell) for trial in trials for cell in trial.got[label][trial.wrong[label]]}
        if len(said) > 1:
            return ""
        is_one = all(trial.want[label].size == 1 for trial in trials)
        return (
            f"is {said.pop()}, and should not be" if is_one else f"has cells that should not be {said.pop()}"
        )
    pairs = [(1.0 * t.got[label], 1.0 * t.want[label]) for t in trials]
    if all(_close(got, want) for got, want in pairs):  # it would also pass for transposed, or reordered
        return "is off by 0.01% at most"
    whole = next((words for words, holds in _VALUES if all(holds(*pair) for pair in pairs)), None)
    if whole := whole or _by_a_factor(trials, pairs):
        return whole
    got, want = (np.concatenate([p[i][t.wrong[label]] for p, t in zip(pairs, trials)]) for i in (0, 1))
    where, how = _where(label, trials), _of_cells(got, want)
    if where:
        return f"is wrong only in {where}" + f", and those {how}" * bool(how)
    return f"has cells that {how}" * bool(how)


def _by_a_factor(trials: list[Trial], pairs: Pairs) -> str | None:
    """The factor may be a number, an input, or a count such as the length of the axis."""
    got, want = (np.concatenate([pair[i].ravel() for pair in pairs]) for i in (0, 1))
    if (factor := _ratio(got, want)) is not None:
        smaller = f"{_fraction(1 / factor)} (too small)" if 0 < factor < 0.99 else None
        return f"is right but for a factor of {smaller or _fraction(factor) + ' (too large)' * (factor > 1)}"
    if got.size > 2 and _close(got - want, np.full(got.shape, offset := got[0] - want[0])):
        return f"is {number(abs(offset), 4)} too {'high' if offset > 0 else 'low'} in every cell"
    if got.size < 4:
        return None
    quantities = [dict(_quantities(trial)) for trial in trials]
    for name in quantities[0]:
        rows = [(*pair, row.get(name, np.nan)) for pair, row in zip(pairs, quantities)]
        if all(np.shape(factor) in ((), want.shape) for _, want, factor in rows):
            if all(_close(got, want * factor) for got, want, factor in rows):
                return f"is right but for an extra factor of {name}"
            if all(_close(got * factor, want) for got, want, factor in rows):
                return f"is right but for a missing factor of {name}"
    ratios = [_ratio(got.ravel(), want.ravel()) for got, want in pairs if np.count_nonzero(want) > 1]
    if len(ratios) > 2 and all(ratios) and len({round(ratio or 0, 4) for ratio in ratios}) > 1:
        examples = ", ".join([*dict.fromkeys(_fraction(ratio or 0) for ratio in ratios)][:3])
        return f"is right but for a factor that depends on the input ({examples}, ...)"
    return None


def _quantities(trial: Trial) -> Iterator[tuple[str, np.ndarray | float]]:
    inputs = {name: trial.case[name] for name in trial.exercise._inputs}
    for name, value in inputs.items():
        if is_axis(name) and isinstance(value, int) and abs(value + 0.5) < len(shape_of(inputs)):
            yield f"the length of `{name}`", shape_of(inputs)[value]
        elif isinstance(value, np.ndarray | int | float):
            yield f"`{name}`", 1.0 * value
    if isinstance(grad := inputs.get("grad"), np.ndarray):
        sizes = sorted([grad.size, next(iter(trial.want.values())).size])
        yield "the number of cells that are summed or copied", sizes[1] / max(sizes[0], 1)
    for name, value in inputs.items():
        if isinstance(value, np.ndarray) and value.ndim:
            yield f"`len({name})`", len(value)
            yield f"`{name}.shape[-1]`", value.shape[-1]
            yield f"`{name}.size`", value.size


def _ratio(got: np.ndarray, want: np.ndarray) -> float | None:
    """got / want, if that is one number in at least two cells."""
    top = np.argmax(abs(want))
    factor = float(got[top] / want[top])
    return factor if np.count_nonzero(want) > 1 and factor and _close(got, want * factor) else None


def _fraction(factor: float) -> str:
    simple = Fraction(factor).limit_denominator(12)
    is_simple = simple.denominator not in (1, 2, 4, 5, 10) and abs(simple - factor) < 1e-6
    return str(simple) if is_simple else number(factor, 6 if abs(factor - 1) < 1e-2 else 4)


def _of_cells(got: np.ndarray, want: np.ndarray) -> str:
    for words, holds in _WRONG_CELLS:
        if holds(got, want).all():
            return words
    if (factor := _ratio(got, want)) is not None:
        return f"are off by a factor of {_fraction(factor)}"
    if (abs(got - want) < 0.01 * abs(want)).all():
        return "are off by less than 1%"
    return ""


def _where(label: str, trials: list[Trial]) -> str:
    """The smallest region that holds every wrong cell, if nearly all of its cells are wrong."""
    wrong = [np.asarray(trial.wrong[label]) for trial in trials]
    regions = [dict(_regions(trial, label)) for trial in trials]
    count, total, best = sum(mask.sum() for mask in wrong), sum(mask.size for mask in wrong), (np.inf, "")
    for name in regions[0]:
        if all(name in region and not (mask & ~region[name]).any() for mask, region in zip(wrong, regions)):
            size = sum(region[name].sum() for region in regions)
            if count >= 3 and size <= min(1.34 * count, total - 3) and size < best[0]:
                best = size, name
    return best[1]


def _regions(trial: Trial, label: str) -> Iterator[tuple[str, np.ndarray]]:
    shape, inputs = trial.want[label].shape, {name: trial.case[name] for name in trial.exercise._inputs}
    numbers = {
        n: v for n, v in inputs.items() if isinstance(v, np.ndarray | float) and np.shape(v) in ((), shape)
    }
    arrays = {name: v for name, v in numbers.items() if isinstance(v, np.ndarray) and v.shape == shape}
    for name in sorted(arrays, key=lambda name: name == "grad"):
        others = {
            f"`{n}`": v for n, v in numbers.items() if n not in (name, "grad", *RATES) and name != "grad"
        }
        for other, value in ({"0": 0} | others).items():
            gap = arrays[name] - value
            tests = {"==": gap == 0, "<": gap < 0, ">": gap > 0, "<=": gap <= 0, ">=": gap >= 0}
            yield from ((f"cells where `{name}` {sign} {other}", mask) for sign, mask in tests.items())
            yield f"cells where `{name}` is within 0.01 of {other}", abs(gap) < 0.01
        yield f"cells where `{name}` is large (beyond ±10)", abs(arrays[name]) > 10
    order = np.arange(trial.want[label].size).reshape(shape)
    yield from (("its first cell", order == 0), ("its last cell", order == order.size - 1))
    if shape:
        rows, columns = np.indices(shape)[[0, -1]]
        yield from (("its first row", rows == 0), ("its last row", rows == shape[0] - 1))
        yield from (("its first column", columns == 0), ("its last column", columns == shape[-1] - 1))
