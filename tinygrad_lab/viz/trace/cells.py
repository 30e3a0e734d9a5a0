"""A tensor's numbers in the trace: all of them, those of a window, or statistics."""

import math
from collections.abc import Sequence

import numpy as np

from .._numbers import encode, percent, precise, short, text_width
from ..analysis.lens import Window
from .schema import Layer

_CHUNK = 65_536  # cells that are widened at a time: a language model's table would take 300 MB at once


def shape_of(window: Window) -> list[int]:
    return [stop - start for start, stop in window]


def numbers(array: np.ndarray, window: Window | None) -> Layer:
    cells = (array[tuple(slice(*span) for span in window)] if window else array).reshape(-1).astype(float)
    scale = np.abs(cells[np.isfinite(cells)]).max(initial=0)
    return {"cells": [encode(x) for x in cells.tolist()], "scale": float(encode(scale))}


def digits(layers: Sequence[Layer]) -> float:
    """The widest label, in ems."""
    labels = map(short, {x for each in layers for x in each.get("cells", ())})
    return max((text_width(label, 100, bold=True) for label in labels), default=70) / 100


def statistics(array: np.ndarray) -> list[str]:
    with np.errstate(all="ignore"):
        low, high = float(array.min()), float(array.max())
        finite = array if math.isfinite(low) and math.isfinite(high) else array[np.isfinite(array)]
        if not finite.size:
            return ["all NaN or ∞"]
        parts = np.array_split(finite.ravel("K"), 1 + finite.size // _CHUNK)
        mean = sum(part.sum(dtype=float) for part in parts) / finite.size
        apart = (np.subtract(part, mean, dtype=float) for part in parts)
        spread = f"mean {short(mean)}, std {short(math.sqrt(sum(x @ x for x in apart) / finite.size))}"
    if finite is not array:
        return [spread, f"{array.size - finite.size:,} NaN or ∞"]
    zeros = 1 - np.count_nonzero(array != 0) / array.size
    share = f", {percent(zeros)} zero" if zeros >= 0.01 else ""
    return [spread, f"{short(low)} to {short(high)}{share}"]


def norm(array: np.ndarray) -> str:
    with np.errstate(all="ignore"):
        cells = array.ravel("K")
        return precise(math.sqrt(np.einsum("i,i", cells, cells, dtype=float)))
