"""What the training lab adds to a watched run's charts: one step's gradients, and its decision boundary."""

import math
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import contourpy
import numpy as np

from .._numbers import clipped, counted, listed, precise, rough, text_width
from ..training.picture import power
from ._markup import div, titled, verdict
from ._monitor import Reading
from ._plots import ALARM, GRAD, QUIET, TEXT, VALUE, WIRE, fill, rect, scaled, stroke, svg, text, through

_SIDE = 216  # pixels: the height of a panel
_GRID = 36
_MOST_POINTS = 400
_MOST_LAYERS = 24
_CLASSES = (VALUE, GRAD, "#12a06a", "#cc79a7", "#e6b800", "#56b4e9", "#9455ff", WIRE)
# Classes differ in shape as well as in colour.
_SHAPES = (
    "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0",
    "m0-3.3l3.1 5.6h-6.2z",
    "m-2.3-2.3h4.6v4.6h-4.6z",
)


class Frame(NamedTuple):
    step: int
    readings: list[Reading]
    accuracy: float | None = None
    scores: np.ndarray | None = None  # [point of the plane's grid, class]
    trouble: str = ""


class Plane:
    """Labelled 2-D points, and a grid around them on which to ask the model."""

    def __init__(self, points: np.ndarray, labels: np.ndarray) -> None:
        finite = np.isfinite(points).all(1)
        points, labels = points[finite], labels[finite]
        low, high = points.min(0), points.max(0)
        margin = np.where(high > low, 0.1 * (high - low), 1)
        low, high = low - margin, high + margin
        self.grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID).T), -1).reshape(-1, 2)
        xs, ys = (
            scaled(points[:, 0], low[0], high[0], 0, _SIDE),
            scaled(points[:, 1], low[1], high[1], _SIDE, 0),
        )
        shown = np.zeros(len(points), bool)
        shown[np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]] = True
        self.caption, self._marks = "Decision boundary", ""
        for k in np.unique(labels):
            mine = shown & (labels == k)
            path = "".join(f"M{x:.1f} {y:.1f}{_SHAPES[int(k) % 3]}" for x, y in zip(xs[mine], ys[mine]))
            self._marks += fill(path, _CLASSES[int(k) % len(_CLASSES)], 0.9)

    def draw(self, scores: np.ndarray) -> str:
        """A class's region is where its score leads the best of the others."""
        parts: list[str] = []
        edges: list[str] = []
        across, up = np.linspace(0, _SIDE, _GRID), np.linspace(_SIDE, 0, _GRID)
        for k in np.unique(scores.argmax(1)) if np.isfinite(scores).all() else ():
            lead = scores[:, k].astype(float) - np.delete(scores, k, 1).max(1)
            contours: Any = contourpy.contour_generator(across, up, lead.reshape(_GRID, _GRID))
            rings = [
                ring for xy, ends in zip(*contours.filled(0, np.inf)) for ring in np.split(xy, ends[1:-1])
            ]
            parts.append(fill("".join(map(through, rings)), _CLASSES[k % len(_CLASSES)], 0.17))
            edges += map(through, contours.lines(0))
        parts += [stroke("".join(edges), QUIET, 1.3), self._marks]
        return svg(_SIDE, _SIDE, "The data, over the regions that the model gives to each class", *parts)


def picture(
    losses: Sequence[float],
    frame: Frame,
    plane: Plane | None,
    scored: str,
    stopped: str,
    status: str,
    kinds: Sequence[str],
) -> str:
    """`kinds` are those of the run's findings, whose details are a long way down."""
    facts, panels = [], []
    if frame.step:
        of = f" of {len(losses):,}" * (frame.step < len(losses))
        facts = [("step", f"{frame.step:,}{of}"), ("loss", precise(losses[frame.step - 1]))]
        wide = _bars(frame.readings, 480 if plane else 640, _SIDE if plane else 0)
        narrow = _bars(frame.readings, 300, 0)  # shrunk to fit, the wide one's text would be tiny
        panels = [div("tl-wide", wide), f'<div class="tl-narrow" style="display:none">{narrow}</div>']
    if frame.accuracy is not None:
        facts.append((f"accuracy on {scored}", f"{frame.accuracy:.1%}"))
    if plane and frame.scores is not None:
        panels.append(_panel(plane.caption, _SIDE, div("tl-plane", plane.draw(frame.scores))))
    spans = [f'<span>{name} <b data-name="{name}">{value}</b></span> ' for name, value in facts]
    spans += [f'<span role="status">{status}</span>'] * bool(status)
    numbers = div("tl-facts", *spans, verdict(False, f"Found: {listed(kinds)}") if kinds else "")
    trouble = stopped or frame.trouble
    alert = f'<p class="tl-bad" role="alert">{escape(trouble)}</p>' * bool(trouble)
    return div("tl-section", numbers, alert, div("tl-panels", *panels))


def _panel(title: str, width: float, plot: str) -> str:
    """Panels grow and shrink together, so that they fill a row."""
    size = f"display:inline-block;flex:{width:.0f} 1 {0.82 * width:.0f}px;max-width:{1.35 * width:.0f}px"
    return f'<div style="{size}">{titled(title, plot)}</div>'


def _decades(low: float, high: float, most: int) -> tuple[int, int, range]:
    """Whole powers of ten around a span of exponents, and those to label."""
    first = math.floor(low)
    last = max(math.ceil(high), first + 1)
    return first, last, range(last, first - 1, -math.ceil((last - first) / most))


def _bars(readings: list[Reading], width: int, least_height: int) -> str:
    chosen = np.unique(
        np.linspace(0, len(readings) - 1, min(len(readings), _MOST_LAYERS)).round().astype(int)
    )
    shown = [readings[k] for k in chosen]
    names = [clipped(reading.name[::-1], 22)[::-1] for reading in shown]  # a path's end says the most
    notes = [reading.note for reading in shown]
    left = max(text_width(name, 11) for name in names) + 8
    right = width - 58 - max(text_width(note, 12.5) for note in notes)
    width, right = width + max(0, left + 90 - right), max(right, left + 90)
    powers = [math.log10(r.norm) for r in shown if r.norm and math.isfinite(r.norm)]
    low, high, ticks = _decades(
        min(powers, default=0) - 0.5, max(powers, default=0), max(2, (right - left) // 45)
    )
    pitch = max(16.0, min(34.0, (max(least_height, 90) - 30) / len(shown)))
    height = max(least_height, pitch * len(shown) + 30)
    parts = []
    for tick in ticks if powers else ():
        x = scaled(tick, low, high, left, right)
        parts += [stroke(f"M{x:.1f} 8V{height - 22}", WIRE, 1, 0.25), text(x, height - 9, power(tick))]
    for k, (reading, name, note) in enumerate(zip(shown, names, notes)):
        y, norm = 8 + (height - 30 - pitch * len(shown)) / 2 + pitch * (k + 0.5), reading.norm
        parts.append(text(left - 8, y, name, "end", TEXT))
        if norm:
            end = scaled(math.log10(norm), low, high, left, right) if math.isfinite(norm) else right
            bar = min(16, pitch - 6)
            parts.append(
                rect(
                    left,
                    y - bar / 2,
                    end - left,
                    bar,
                    WIRE if reading.flag == "vanishing" else ALARM if reading.flag else GRAD,
                    0.8,
                )
            )
        parts.append(text(right + 48, y, "–" if norm is None else rough(norm), "end", TEXT))
        parts.append(text(right + 56, y, note, "start", ALARM if reading.flag else QUIET, bool(reading.flag)))
    said = "; ".join(
        f"{r.name}: {'none' if r.norm is None else precise(r.norm)} {n}" for r, n in zip(shown, notes)
    )
    some = f", {len(shown)} of {counted(len(readings), 'layer')}" * (len(shown) < len(readings))
    return _panel(f"Gradient norm at this step (log scale{some})", width, svg(width, height, said, *parts))
