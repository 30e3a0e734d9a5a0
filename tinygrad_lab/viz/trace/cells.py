"""A tensor's entry in the trace: its cells if they are few, and otherwise a heat map and statistics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...tensors.pictures import PICTURE_CELLS
from .._errors import TooLargeError
from .._numbers import Json, encode, precise, short
from ..sources.program import Value
from .panels import FEW_CELLS

HEAT_ROWS, HEAT_COLS = 8, 24
Window = list[tuple[int, int]]  # per axis: start and stop


def window_of(value: Value, key: Any) -> Window:
    """Turn what would index the tensor, such as `np.s_[0, :4]`, into a span per axis."""
    parts = list(key) if isinstance(key, tuple) else [key]
    if any(part is ... for part in parts):
        k = next(k for k, part in enumerate(parts) if part is ...)
        parts[k : k + 1] = [slice(None)] * (len(value.shape) - len(parts) + 1)
    asked = f"The window {key!r} of {value.name}, shape {value.shape},"
    if len(parts) > len(value.shape):
        raise IndexError(f"{asked} has too many axes.")
    window = []
    for part, size in zip([*parts, *[slice(None)] * len(value.shape)], value.shape):
        if isinstance(part, int | np.integer):
            if not -size <= part < size:
                raise IndexError(f"{asked} has index {part} on an axis of size {size}.")
            window.append((int(part % size), int(part % size) + 1))
        elif isinstance(part, slice) and part.step in (None, 1):
            window.append(part.indices(size)[:2])
        else:
            raise TypeError(f"{asked} may hold only integers and slices with no step, as in np.s_[0, :4].")
    count = math.prod(max(0, stop - start) for start, stop in window)
    if count == 0:
        raise IndexError(f"{asked} is empty.")
    if count > PICTURE_CELLS:
        raise TooLargeError(
            f"{asked} has {count:,} cells, and at most {PICTURE_CELLS} can be drawn. Narrow it."
        )
    return window


def cut(array: np.ndarray, window: Window | None) -> np.ndarray:
    return array[tuple(slice(*span) for span in window)] if window else array


def heat_shape(shape: Sequence[int]) -> list[int]:
    """All the leading axes count as rows."""
    rows, cols = _as_table(shape)
    return [min(rows, HEAT_ROWS), min(cols, HEAT_COLS)]


def _as_table(shape: Sequence[int]) -> tuple[int, int]:
    sizes = [1, *(size for size in shape if size != 1)]
    return math.prod(sizes[:-1]), sizes[-1]


def layer(array: np.ndarray, with_cells: bool, window: Window | None) -> Json:
    """One array of numbers: a tensor's values, or its gradient at some moment."""
    result: Json = {}
    if with_cells:
        cells = cut(array, window).reshape(-1).astype(float)
        result["cells"] = [encode(x) for x in cells.tolist()]
        result["scale"] = encode(np.abs(cells[np.isfinite(cells)]).max(initial=0))
    if window or not with_cells or array.size > FEW_CELLS:
        result["heat"], result["stats"] = (
            (_heat(array), statistics(array)) if array.size else ("", ["no cells"])
        )
    return result


def digits(layers: Sequence[Json]) -> float:
    """The longest label, in characters; a point is about half as wide as a digit."""
    labels = map(short, {x for each in layers for x in each.get("cells", ())})
    return max((len(label) - 0.5 * ("." in label) + 0.6 * (label == "NaN") for label in labels), default=1)


def _heat(array: np.ndarray) -> str:
    """A letter per block of cells, for the block's most extreme cell: averages would hide an outlier."""
    rows, cols = heat_shape(array.shape)
    table = array.reshape(_as_table(array.shape))
    table = table if table.dtype.kind == "f" else table.astype(float)
    down, along = (np.arange(n) * size // n for n, size in zip((rows, cols), table.shape))
    high, low = (
        f.reduceat(f.reduceat(table, down), along, axis=1).astype(float) for f in (np.maximum, np.minimum)
    )
    broken = ~(np.isfinite(high) & np.isfinite(low))
    extreme = np.where(broken, 0, np.where(high >= -low, high, low))
    depth = np.ceil(9 * (np.abs(extreme) / (np.abs(extreme).max() or 1))).astype(int)
    codes = np.where(broken, ord("!"), np.where(depth == 0, ord("0"), np.where(extreme > 0, 96, 64) + depth))
    return codes.astype(np.uint8).tobytes().decode()


def statistics(array: np.ndarray) -> list[str]:
    with np.errstate(all="ignore"):
        low, high = float(array.min()), float(array.max())
        finite = array if math.isfinite(low) and math.isfinite(high) else array[np.isfinite(array)]
        if not finite.size:
            return ["all NaN or ∞"]
        wide = finite.astype(float).reshape(-1)
        mean = wide.mean()
        wide -= mean
        spread = f"mean {short(mean)}, std {short(math.sqrt(np.square(wide, out=wide).mean()))}"
    if finite is not array:
        return [spread, f"{array.size - finite.size:,} NaN or ∞"]
    zeros = 1 - np.count_nonzero(array != 0) / array.size
    share = f", {math.floor(100 * zeros)}% zero" if zeros >= 0.01 else ""
    return [spread, f"{short(low)} to {short(high)}{share}"]


def norm(array: np.ndarray) -> str:
    with np.errstate(all="ignore"):
        return precise(float(np.linalg.norm(array.astype(float).reshape(-1))))
