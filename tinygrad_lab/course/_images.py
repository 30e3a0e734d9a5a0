"""Matrices as pictures."""

from typing import Any

import numpy as np

from ..viz.render.tiles import png_url
from ._svg import BLUE, GREY, ORANGE, RED, Picture, numbers, tag, title

_WIDTH, _LARGEST, _GAP, _PER_ROW = 840, 190, 16, 10
_LEVELS = 127  # of opacity, for each sign


def images(values: dict[str, Any] | None = None, gradients: dict[str, Any] | None = None) -> None:
    """Draw a row of matrices under their titles, each on its own scale. After ten, a new row begins.

    As in the player, values are blue and gradients are orange. Negative cells swap those colours.
    Cells that are NaN or infinite are red.
    """
    pictures = [(*item, BLUE, ORANGE) for item in (values or {}).items()]
    pictures += [(*item, ORANGE, BLUE) for item in (gradients or {}).items()]
    if not pictures:
        raise ValueError('There is nothing to draw. Give matrices by title: images({"weights": w}).')
    matrices = [_matrix(cells, name) for name, cells, _, _ in pictures]
    across = min(len(pictures), _PER_ROW)
    side = min(_LARGEST, (_WIDTH + _GAP) // across - _GAP)
    pitch = 26 + _GAP + max(side * len(cells) / max(cells.shape) for cells in matrices)
    parts = []
    for k, ((name, _, plus, minus), cells) in enumerate(zip(pictures, matrices)):
        middle, top = k % across * (side + _GAP) + (side + _GAP) / 2, k // across * pitch
        height, width = (side * length / max(cells.shape) for length in cells.shape)
        place = {"x": middle - width / 2, "y": top + 26, "width": width, "height": height}
        parts.append(title(middle, top + 11, str(name), side + _GAP - 4, "middle"))
        parts.append(tag("image", href=_url(cells, plus, minus), style="image-rendering:pixelated", **place))
    names = "; ".join(str(name) for name, *_ in pictures)
    Picture(across * (side + _GAP), top + pitch - _GAP / 2, f"Images: {names}", "".join(parts)).show()


def _matrix(cells: Any, name: str) -> np.ndarray:
    matrix = numbers(cells, repr(name))
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(
            f"{name!r} has shape {matrix.shape}, but a picture needs rows and columns. Index or reshape it."
        )
    return matrix


def _url(cells: np.ndarray, plus: str, minus: str) -> str:
    finite = np.isfinite(cells)
    cells = np.where(finite, cells, 0)
    levels = np.ceil(np.abs(cells) / (np.abs(cells).max() or 1) * _LEVELS)  # only a true 0 is grey
    codes = np.where(finite, levels + _LEVELS * (cells < 0), 2 * _LEVELS + 1).astype(np.uint8)
    shades = [f"{hue}{34 + 221 * k // _LEVELS:02x}" for hue in (plus, minus) for k in range(1, _LEVELS + 1)]
    colours = [bytes.fromhex(colour[1:]) for colour in (GREY + "22", *shades, RED + "ff")]
    return png_url(codes.tobytes(), cells.shape[1], colours)
