"""The geometry of a large tensor's plate: its tiles, their labels, and a histogram of each part."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._numbers import clipped, percent, short, text_width, unravel
from ..analysis.lens import Window
from . import scene
from .scene import Area
from .schema import Frame, Layer, Panel, PartName, Plate, Shape, Slot, Tensor
from .tiles import Arrangement, some_cells

COLUMN, GAP = 132, 12  # the values and the gradient each have a column for their histogram
WIDTH = 2 * COLUMN + GAP
PITCH = 12  # of labels along an axis
_BINS, _BAR, _SUMMARY = 22, 24, 84


def tile_size(cells: tuple[int, int], width: float, height: float) -> tuple[int, int]:
    """Cells are square, unless that would make a sliver."""
    side = min(height / max(cells[0], 1), width / max(cells[1], 1))
    least = min(width, height) * (0.2 if cells[0] == 1 else 0.45)
    return round(max(cells[1] * side, least)), round(max(cells[0] * side, least))


def captions(tiles: Arrangement) -> list[str]:
    """For each tile that is held: its index, or its label."""

    def caption(tile: int) -> str:
        index = tiles.index_of(0, tile)
        places = [(tiles.axes[k].labels, index[k]) for k in tiles.tile_axes if tiles.shape[k] > 1]
        return ", ".join(clipped(labels[k], 8) if labels else str(k) for labels, k in places)  # type: ignore[arg-type]

    return [caption(tile) for tile in tiles.tiles]


def axis_name(tiles: Arrangement, axis: int) -> str:
    return tiles.axes[axis].role or f"axis {axis}"


def plate(tensor: Tensor, tiles: Arrangement) -> Plate:
    """Several tiles stand in a row of values above a row of gradients. A lone one has its gradient beside."""
    parts, tiles = scene.parts_of(tensor), replace(tiles, first=0)  # every page has the same geometry
    down, along = (() if k is None else tiles.axes[k].labels for k in (tiles.rows, tiles.columns))
    count = min(len(tiles.tiles), 2 if down or along else 8 if math.prod(tiles.cells) <= 49 else 4)
    if max(map(text_width, captions(tiles))) > WIDTH / count:
        count = min(count, 4)
    gap, is_lone = 3 if count > 4 else 4, count == 1
    room = COLUMN if is_lone else min((WIDTH + gap) / count - gap, 84)
    w, h = tile_size(tiles.cells, room, min(room, 116))
    w, h = (max(size, PITCH * min(len(words), 16)) for size, words in ((w, along), (h, down)))
    left = max((text_width(clipped(word, 10), 11) + 5 for word in down), default=0)
    foot = max((text_width(clipped(word, 10), 11) + 5 for word in along), default=0)
    top, pitch = 22 if is_lone else 35, max(w + GAP, COLUMN + GAP - left) if is_lone else max(w, room) + gap
    panels = [
        scene.tile_panel(tensor, part, round(left + pitch * across), top + row * (h + gap), w, h, tile)
        for k, part in enumerate(parts)
        for tile, across, row in ([(0, k, 0)] if is_lone else [(n, n, k) for n in range(count)])
    ]
    right, bottom = int(panels[-1]["x"] + w), int(panels[-1]["y"] + h)
    width = max(right, WIDTH if len(parts) > 1 else COLUMN + 40)
    size = "×".join(map(str, tensor["shape"]))
    title = clipped(tensor["name"], 24)
    width = max(width, text_width(title, 13, bold=True) + text_width(size, 11) + 10)
    shapes = [scene.text(0, 13, title, "label name"), scene.text(width, 13, size, "label end")]
    for panel in panels:
        area = scene.area_of(panel)
        shapes += _labels(area, down if area.x == left else (), along if area.bottom == bottom else ())
        if panel["part"] == "value" and not is_lone:
            slot = Slot(tensor=tensor["id"], shows="caption", part="value", index=panel["tile"])
            shapes.append(scene.filled_by(scene.text(area.cx, area.y - 4, "", "label middle"), slot))
    for k, part in enumerate(parts):
        slot = Slot(tensor=tensor["id"], shows="summary", part=part, index=0)
        shapes.append(scene.filled_by(scene.group(k * (COLUMN + GAP), bottom + foot + 4), slot))
    return Plate(w=width, h=bottom + foot + _SUMMARY, shapes=shapes, panels=panels, per_page=count)


def _labels(area: Area, down: Sequence[str], along: Sequence[str]) -> Iterator[Shape]:
    """Every label if there is room, and otherwise every second or third."""
    (x, y, w, h), kind = area, "label dark end"
    for k in range(0, len(down), math.ceil(PITCH * len(down) / h) or 1):
        yield scene.text(x - 4, y + h * (k + 0.5) / len(down) + 3.5, clipped(down[k], 10), kind)
    for k in range(0, len(along), math.ceil(PITCH * len(along) / w) or 1):
        yield scene.upright(x + w * (k + 0.5) / len(along) + 3.5, y + h + 4, clipped(along[k], 10), kind)


def frame(tensor: Tensor, window: Window, tiles: Arrangement, panel: Panel) -> Frame:
    """A lens's window on a tile. Where an image was flattened, it lies along one row of that."""
    corner = int(np.ravel_multi_index([start for start, _ in window], tensor["shape"]))
    starts, lengths = unravel(corner, tiles.shape), [stop - start for start, stop in window]
    if len(window) != len(starts):
        lengths = [1] * (len(starts) - 1) + [min(lengths[-1], tiles.shape[-1] - starts[-1])]

    def span(axis: int | None, size: int) -> tuple[float, float]:
        start, cells, count = (0, 1, 1) if axis is None else (starts[axis], lengths[axis], tiles.shape[axis])
        length = max(6, size * cells / count) + 2
        return size * (start + cells / 2) / count - length / 2, length

    (x, w), (y, h) = span(tiles.columns, panel["w"]), span(tiles.rows, panel["h"])
    (sample, tile), outline = tiles.place_of(corner), scene.rect(Area(x, y, w, h), "lens", 1.5)
    return Frame(plane=[tiles.rows, tiles.columns], sample=sample, tile=tile, corner=corner, outline=outline)


def summary(array: np.ndarray, part: PartName, masked: np.ndarray | None, units: int | None) -> Layer:
    """A histogram of the cells that are not 0, with the share that are, and any that are not finite.

    `units` is the axis of an image's channels. The tiles on show may not be the ones that are all 0.
    """
    is_hidden = masked is not None and part == "value"
    cells = array[~masked] if masked is not None and is_hidden else array
    broken = cells.size - np.count_nonzero(np.isfinite(cells))
    zeros = 1 - np.count_nonzero(array != 0) / array.size
    kind = "NaN" if broken and np.isnan(cells).any() else "∞"
    flag = f"{broken:,} {kind}" if broken else f"{percent(zeros)} zero"
    lines = [flag if broken or masked is None else f"{percent(masked.mean())} masked" if is_hidden else flag]
    others = some_cells(cells).astype(float)
    others = others[np.isfinite(others) & (others != 0)]
    if not others.size:
        others = cells[np.isfinite(cells) & (cells != 0)].astype(float)
    shapes = [scene.text(0, 11, "values" if part == "value" else "gradient", f"label {part}")]
    shapes.append(scene.text(COLUMN, 11, lines[0], f"label end {'alarm' if broken else 'dark'}"))
    heights = [0.0] * _BINS
    if others.size:
        low, high = np.quantile(others, [0.005, 0.995], method="nearest")
        places = (
            (others.clip(low, high) / 2 - low / 2) / (high / 2 - low / 2) if high > low else others * 0 + 0.5
        )
        counts = np.bincount((places * (_BINS - 1e-6)).astype(int), minlength=_BINS)
        heights = np.ceil(_BAR * counts / counts.max()).tolist()
        shapes += [
            scene.text(0, 29 + _BAR, short(low)),
            scene.text(COLUMN, 29 + _BAR, short(high), "label end"),
        ]
        finite = cells[np.isfinite(cells)] if broken else cells
        size = max(float(finite.max()), -float(finite.min()))
        shapes.append(
            scene.text(0, 43 + _BAR, *_blank_units(array, units) or (f"largest size: {short(size)}", "label"))
        )
    shapes.append(scene.bars(0, 17 + _BAR, COLUMN, heights, part))
    return {
        "summary": shapes,
        "flag": _flag(flag, part, bool(broken), zeros, others),
        "broken": int(broken),
        "zeros": float(zeros),
    }


def _blank_units(array: np.ndarray, units: int | None) -> tuple[str, str] | None:
    if units is None:
        return None
    blank = np.count_nonzero(~array.any(tuple(axis for axis in range(array.ndim) if axis != units)))
    return (f"{blank}/{array.shape[units]} channels all 0", "label alarm") if blank else None


def _flag(words: str, part: PartName, is_broken: bool, zeros: float, others: np.ndarray) -> str:
    """For a card. Each tile has its own scale of colour, so only a number can show a gradient vanish."""
    if part == "value":
        return words * is_broken
    return f"g: {words}" if is_broken or zeros >= 0.2 else f"g ≈ {short(np.median(np.abs(others)))}"
