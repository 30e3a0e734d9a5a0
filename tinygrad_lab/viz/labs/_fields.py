"""Boxes to type numbers in, and the reading of what was typed."""

import math
import re
from html import escape
from typing import Any

import ipywidgets
import numpy as np

from ...tensors.tensor import Tensor
from .._numbers import cell_name, clipped

LARGEST = 1e30


class InputError(ValueError):
    """Bad input, in words that can be shown as they are."""


def number(text: str, name: str) -> float:
    top, slash, bottom = text.replace("−", "-").partition("/")
    try:
        value = float(top) / (float(bottom) if slash else 1)
    except (ValueError, ZeroDivisionError):
        found = f"“{clipped(text.strip(), 24)}” is not a number" if text.strip() else "the box is empty"
        raise InputError(f"{name}: {found}. Type one such as 2, -0.5 or 1/3.") from None
    if not abs(value) <= LARGEST:
        raise InputError(f"{name}: {clipped(text.strip(), 24)} is out of range. Stay between -1e30 and 1e30.")
    return value


def numbers(text: str, name: str, most: int) -> np.ndarray:
    """A list, or a matrix if there are rows: "1 2; 3 4" and "[[1, 2], [3, 4]]" are the same."""
    rows = [re.findall(r"[^\s,\[\]()]+", row) for row in re.split(r";|\]\s*,?\s*\[", text)]
    is_matrix, rows = len(rows) > 1, [row for row in rows if row]
    if not rows:
        raise InputError(f"{name} is empty. Type some numbers, such as 1 2 3.")
    if len(lengths := sorted({len(row) for row in rows})) > 1:
        raise InputError(
            f"The rows of {name} must be equally long, but have {lengths[0]} and {lengths[-1]} cells."
        )
    check_size(name, len(rows) * lengths[0], most)
    values = np.array([[number(word, name) for word in row] for row in rows])
    return values if is_matrix else values[0]


def check_size(name: str, size: int, most: int) -> None:
    if not 0 < size <= most:
        raise InputError(f"{name} has {size:,} cells, but this lab draws from 1 to {most}.")


def as_array(value: Any, name: str) -> np.ndarray:
    """A copy, on the host, of an argument that should be numbers."""
    try:
        array = np.array(value.detach().cpu().numpy() if isinstance(value, Tensor) else value)
    except (ValueError, TypeError, RuntimeError):
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be a number, an even list, an array or a tensor, not {clipped(repr(value), 60)}."
        )
    return array


def spelled(x: Any) -> str:
    """The shortest text that reads back as this number."""
    if not math.isfinite(x) or x != int(x) or abs(x) >= 1e15:
        return str(x)
    whole = str(int(x))
    digits = whole.rstrip("0")
    return f"{digits}e{len(whole) - len(digits)}" if whole.endswith("000000") else whole


def as_rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1] if array.ndim else 1)


def typed(array: np.ndarray) -> str:
    text = "; ".join(" ".join(map(spelled, row)) for row in as_rows(array))
    return text + ";" * (array.ndim == 2 and len(array) == 1)


def text_field(name: str, value: str = "") -> Any:
    return ipywidgets.Text(value, description=name, continuous_update=False)


class Cells(ipywidgets.Box):
    """A tensor as a grid of boxes, each labelled for a screen reader."""

    def __init__(self, name: str, shape: tuple[int, ...], kind: str = "value") -> None:
        self.shape = shape
        self.boxes = [text_field(cell_name(name, index)) for index in np.ndindex(shape)]
        columns = f"repeat({shape[-1] if shape else 1}, max-content)"
        grid = ipywidgets.GridBox(self.boxes, layout={"grid_template_columns": columns})
        label = ipywidgets.HTML(f'<span class="tl-name">{escape(name)}</span>')
        super().__init__([label, grid], _dom_classes=["tl-cells", f"tl-{kind}"])

    def write(self, array: np.ndarray) -> None:
        for cell, x in zip(self.boxes, array.flat):
            cell.value = spelled(x)

    def read(self) -> np.ndarray:
        return np.reshape([number(cell.value, cell.description) for cell in self.boxes], self.shape)
