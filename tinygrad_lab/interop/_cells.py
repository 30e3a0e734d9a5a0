"""A tensor as PyTorch prints it: every cell in one notation and one width."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.devices import CPU, to_device
from ..arrays.dtypes import get_default_dtype
from ..tensors.print_options import options

_INDENT = len("tensor(")


def _notation(shown: np.ndarray) -> tuple[Callable[[Any], str], int]:
    """How to write a cell, and the width to pad it to. Zeros, NaN and inf have no say in either."""
    if shown.dtype.kind != "f":
        return str, max((len(str(cell)) for cell in shown.ravel().tolist()), default=1)
    cells = shown[np.isfinite(shown) & (shown != 0)].tolist()
    low, high = min(map(abs, cells), default=1), max(map(abs, cells), default=1)
    is_spread = high / low > 1000 or high > 1e8 or low < 1e-4
    if cells and (is_spread if options.sci_mode is None else options.sci_mode):
        form = f"{{:.{options.precision}e}}"
    else:
        form = "{:#.0f}" if all(cell.is_integer() for cell in cells) else f"{{:.{options.precision}f}}"
    return form.format, max((len(form.format(cell)) for cell in cells), default=1)


def _rows(values: np.ndarray, cut: list[bool], write: Callable[[Any], str], width: int, indent: int) -> str:
    """`cut` says which axes have lost their middle."""
    if values.ndim == 1:
        parts = [write(cell).rjust(width) for cell in values.tolist()]
    else:
        parts = [_rows(row, cut[1:], write, width, indent + 1) for row in values]
    if cut[0]:
        parts.insert(options.edgeitems, " ..." if values.ndim == 1 and parts else "...")
    if values.ndim == 1:
        count = max(1, math.floor((options.linewidth - indent) / (width + 2)))
        parts = [", ".join(parts[k : k + count]) for k in range(0, len(parts), count)]
    return "[" + ("," + "\n" * max(values.ndim - 1, 1) + " " * (indent + 1)).join(parts) + "]"


def _cells(values: np.ndarray) -> str:
    edge = options.edgeitems
    cut = [values.size > options.threshold and size > 2 * edge for size in values.shape]
    for axis in np.flatnonzero(cut):
        values = values.take(np.r_[:edge, -edge:0], axis)
    write, width = _notation(values)
    return _rows(values, cut, write, width, _INDENT) if values.ndim else write(values.item())


def _facts(tensor: Any) -> list[str]:
    facts, implied = [f"device='{tensor.device}'"] if tensor.is_cuda else [], [get_default_dtype().name]
    if tensor.numel():
        implied += ["int64", "bool"]
    if not options.edgeitems if tensor.numel() else tensor.ndim != 1:
        facts.append(f"size={tuple(tensor.shape)}")
    if tensor.dtype.name not in implied:
        facts.append(f"dtype=torch.{tensor.dtype.name}")
    if tensor.grad_fn is not None:
        facts.append(f"grad_fn=<{type(tensor.grad_fn).__name__}>")
    elif tensor.requires_grad:
        facts.append("requires_grad=True")
    return facts


def tensor_text(tensor: Any) -> str:
    text = "tensor(" + (_cells(to_device(tensor.array, CPU)) if tensor.numel() else "[]")
    used = len(text.rpartition("\n")[2]) + 2  # PyTorch counts the last line of cells as two longer
    for fact in _facts(tensor):
        if used + len(fact) + 2 > options.linewidth:
            text, used = f"{text},\n{' ' * _INDENT}{fact}", _INDENT + len(fact)
        else:
            text, used = f"{text}, {fact}", used + len(fact) + 2
    return text + ")"
