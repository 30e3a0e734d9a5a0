"""How a tensor looks as text, and in a notebook."""

import html
import math
from typing import Any

import numpy as np

from ..arrays.devices import CPU, to_device
from ..arrays.dtypes import get_default_dtype
from ..modes import peek
from .print_options import options

_EDGE_ROWS, _EDGE_COLUMNS, _MATRICES = 5, 4, 3  # how much of a large tensor the HTML shows
_VALUE, _GRADIENT = "59 130 246", "234 88 12"  # the player's blue and orange
_MUTED = "color:var(--jp-ui-font-color2,GrayText)"
_INK = "color:var(--jp-ui-font-color1,var(--vscode-editor-foreground,CanvasText))"
_FONT = f"font:13px/1.6 var(--jp-ui-font-family,system-ui);{_INK}"


def _note(text: str) -> str:
    return f'<div style="{_MUTED}">{text}</div>'


def _facts(tensor: Any) -> list[str]:
    facts = [f"name={tensor.name!r}"] if tensor.name is not None else []
    if tensor.is_cuda:
        facts.append(f"device='{tensor.device}'")
    if tensor.grad_fn is not None:
        facts.append(f"grad_fn={tensor.grad_fn!r}")
    elif tensor.requires_grad:
        facts.append("requires_grad=True")
    return facts


def as_text(tensor: Any) -> str:
    values, facts = to_device(peek(tensor, "printing it"), CPU), _facts(tensor)
    implied = (get_default_dtype().name, "int64", "bool") if values.size else (get_default_dtype().name,)
    if tensor.dtype.name not in implied:
        facts.insert(0, f"dtype={tensor.dtype}")
    if values.size > options.threshold or (not values.size and values.ndim != 1):
        facts.insert(0, f"size={tensor.shape}")
    return f"tensor({', '.join([_cells(values), *facts])})"


def _cells(values: np.ndarray) -> str:
    # Tiny values switch to powers of ten, so that a vanishing gradient does not read as 0.
    tiny = values.dtype.kind == "f" and bool(((abs(values) < 1e-4) & (values != 0)).any())
    form = f"{{: .{options.precision}{'e' if options.sci_mode else 'f'}}}"
    return np.array2string(
        values,
        options.linewidth + len("tensor()"),
        options.precision,
        not tiny,
        ", ",
        "tensor(",
        formatter=None if options.sci_mode is None else {"float_kind": form.format},
        threshold=int(min(options.threshold, values.size)),
        edgeitems=max(options.edgeitems, 1),
        floatmode="maxprec_equal",
    )


def as_html(tensor: Any) -> str:
    """A heading, then the values and any gradient as shaded grids."""
    title = f"<b>{html.escape(str(tensor.name or type(tensor).__name__.lower()))}</b>"
    facts = [str(tensor.shape), tensor.dtype.name, *(f for f in _facts(tensor) if not f.startswith("name="))]
    grids = [("value", tensor.array, _VALUE)]
    if tensor._grad is not None:
        grids.append(("grad", tensor._grad.array, _GRADIENT))
    blocks = [
        f"<div>{_note(label) if len(grids) > 1 else ''}{_grids(to_device(array, CPU), rgb)}</div>"
        for label, array, rgb in grids
    ]
    return (
        f'<div style="{_FONT}">'
        f'{title} <span style="{_MUTED}">{html.escape(" · ".join(facts))}</span>'
        f'<div style="display:flex;flex-wrap:wrap;gap:4px 24px">{"".join(blocks)}</div></div>'
    )


def _grids(values: np.ndarray, rgb: str) -> str:
    """The first few matrices, and a note on whatever is left out."""
    if not values.size:
        return _note("no cells")
    values = np.atleast_2d(values)
    finite = values[np.isfinite(values)].astype(float)
    scale, count = float(abs(finite).max(initial=0)) or 1.0, math.prod(values.shape[:-2])
    parts = []
    for flat in range(min(count, _MATRICES)):
        index = tuple(int(k) for k in np.unravel_index(flat, values.shape[:-2]))
        label = _note(f"[{', '.join(map(str, index))}, :, :]") if index else ""
        parts.append(label + _table(values[index], scale, rgb))
    rows, columns = (
        len([k for k in _shown(n, e) if k is not None])
        for n, e in zip(values.shape[-2:], (_EDGE_ROWS, _EDGE_COLUMNS))
    )
    if (shown := rows * columns * len(parts)) < values.size:
        notes = [f"{shown} of {values.size:,} cells shown"]
        if finite.size:
            notes.append(f"min {finite.min():.4g}, mean {finite.mean():.4g}, max {finite.max():.4g}")
        if finite.size < values.size:
            notes.append(f"{values.size - finite.size:,} are NaN or inf")
        parts.append(_note(" · ".join(notes)))
    return "".join(parts)


def _shown(size: int, edge: int) -> list[int | None]:
    """Every position, or both ends with None for the gap."""
    return list(range(size)) if size <= 2 * edge + 1 else [*range(edge), None, *range(size - edge, size)]


def _table(matrix: np.ndarray, scale: float, rgb: str) -> str:
    columns = _shown(matrix.shape[1], _EDGE_COLUMNS)
    cells = [
        _cell(None if row is None or column is None else matrix[row, column].item(), scale, rgb)
        for row in _shown(matrix.shape[0], _EDGE_ROWS)
        for column in columns
    ]
    layout = f"display:grid;grid-template-columns:repeat({len(columns)},auto);gap:2px;width:max-content"
    return f'<div style="{layout};font-variant-numeric:tabular-nums;margin:2px 0">{"".join(cells)}</div>'


def _cell(value: Any, scale: float, rgb: str) -> str:
    if value is None:
        text, look = "⋯", _MUTED
    elif math.isfinite(value):
        text = (f"{value:.4g}" if isinstance(value, float) else str(value)).replace("-", "−")
        look = f"background:rgba({rgb.replace(' ', ',')},{0.08 + 0.3 * abs(value) / scale:.2f})"
    else:
        text, look = (
            "NaN" if math.isnan(value) else "∞" if value > 0 else "−∞",
            "background:#be185d;color:#fff",
        )
    return f'<span style="padding:2px 8px;border-radius:4px;text-align:center;{look}">{text}</span>'
