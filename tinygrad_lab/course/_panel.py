"""The frame of a plot (title, legend, ticks and labels), and several of them in one picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ._axis import Axis
from ._marks import Bars, Mark, Surface
from ._svg import FONT, GREY, Picture, tag, text, text_width, title

_LINE = 19  # the height of a line of text


@dataclass(repr=False, eq=False)
class Panel:
    title: str
    x: str
    y: str
    log: str
    xlim: tuple[float, float] | None
    ylim: tuple[float, float] | None
    equal: bool
    height: float | None
    marks: list[Mark] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the bars at 0, 1, 2 and so on

    def _axes(self) -> tuple[Axis, Axis]:
        xs = np.concatenate([[], *(mark.xs for mark in self.marks)])
        ys = np.concatenate([[], *(mark.ys for mark in self.marks)])
        bars = [mark for mark in self.marks if isinstance(mark, Bars)]
        filled = any(isinstance(mark, Surface) for mark in self.marks)
        x = Axis.around(xs, "x" in self.log, self.xlim, 0 if filled else 0.025)
        y = Axis.around(np.append(ys, [0] * len(bars)), "y" in self.log, self.ylim, 0 if filled else 0.06)
        if bars:
            x.whole = all((mark.xs.reshape(-1, 2).mean(1) % 1 == 0).all() for mark in bars)
        if bars and not self.ylim and y.log:
            y.low -= 0.1 * (y.high - y.low)  # or the shortest bar would hardly show
        elif bars and not self.ylim and not (ys < 0).any():
            y.low = 0
        return x, y

    def _legend(self, width: float) -> list[tuple[Mark, float, int]]:
        """Each labelled mark, with its place along a line and the number of that line."""
        entries, across, line = [], 0.0, 0
        for mark in (mark for mark in self.marks if mark.label):
            length = 24 + text_width(mark.label)
            if across and across + length > width:
                across, line = 0, line + 1
            entries.append((mark, across, line))
            across += length + 14
        return entries

    def margins(self, width: float, height: float) -> tuple[float, float, float]:
        """The room that its words need: to the left, above and below."""
        ticks = self._axes()[1].ticks(_most(height, 42)).values()
        left = 14 + max(map(text_width, ticks), default=0) + _LINE * bool(self.y) + 10 * self.equal
        lines = max((line + 1 for _, _, line in self._legend(width - left)), default=0)
        return left, 8 + 22 * bool(self.title) + _LINE * lines, 26 + _LINE * bool(self.x)

    def draw(self, left: float, top: float, width: float, height: float, head: float) -> str:
        """The numbers go in the given box. The title and the legend go in the `head` pixels above it."""
        x, y = self._axes()
        x.start, x.end, y.start, y.end = left, left + width, top + height, top
        if self.equal:
            _equalize(x, y)
        parts = [title(left, top - head + 11, self.title, width + 12, "start"), self._frame(x, y)]
        for mark, across, line in self._legend(width + _RIGHT):
            level = top - head + 11 + 22 * bool(self.title) + _LINE * line
            parts += [mark.swatch(left + across, level), text(left + across + 24, level, mark.label, "start")]
        marks = "".join(mark.draw(x, y) for mark in sorted(self.marks, key=lambda mark: mark.layer))
        box = {"x": left - 3, "y": top - 3, "width": width + 6, "height": height + 6}  # an inner <svg> clips
        view = " ".join(f"{side:.2f}" for side in box.values())
        return "".join(parts) + tag("svg", marks, viewBox=view, **box)

    def _frame(self, x: Axis, y: Axis) -> str:
        width, height, parts = x.end - x.start, y.start - y.end, []
        for spot, words in y.ticks(_most(height, 42)).items():
            level = float(y.pixels(np.array(spot)))
            parts.append(text(x.start - 8, level, words, "end"))
            parts.append(tag("path", d=f"M{x.start:.1f} {level:.1f}h{width:.1f}", stroke=GREY, opacity=0.18))
        ticks = dict(enumerate(self.names)) or x.ticks(_most(width, 58))
        widest = max((text_width(words, 1) for words in ticks.values()), default=0)
        size = min(FONT, 0.95 * width / (len(ticks) * widest or 1))
        for spot, words in ticks.items():
            across = float(x.pixels(np.array(spot)))
            parts.append(text(across, y.start + 15, words, font_size=size))
            parts.append(tag("path", d=f"M{across:.1f} {y.start:.1f}v4", stroke=GREY))
        parts.append(tag("path", d=f"M{x.start:.1f} {y.start:.1f}h{width:.1f}", stroke=GREY))
        parts.append(text(x.start + width / 2, y.start + 34, self.x, style="white-space:pre"))
        edge = x.start - self.margins(width, height)[0] + 9
        parts.append(
            text(0, 0, self.y, transform=f"translate({edge:.1f} {y.end + height / 2:.1f}) rotate(-90)")
        )
        return "".join(parts)


_RIGHT = 22  # room for half of the last tick's number


def _most(length: float, spacing: float) -> int:
    return min(10, max(4, round(length / spacing) + 1))


def _equalize(x: Axis, y: Axis) -> None:
    """Widen one axis until a unit is as long on both."""
    per_pixel = max((axis.high - axis.low) / abs(axis.end - axis.start) for axis in (x, y))
    for axis in (x, y):
        middle, half = (axis.low + axis.high) / 2, per_pixel * abs(axis.end - axis.start) / 2
        axis.low, axis.high = middle - half, middle + half


def picture(panels: Sequence[Panel], columns: int) -> Picture:
    """Panels in rows. The frames of a row are level, and those of a column line up."""
    whole = 720 if columns == 1 else 840
    width, top, parts = whole / columns, 0.0, []
    usual = (220 if columns < 3 else 170) if len(panels) <= columns else 140
    height = max(panel.height or usual for panel in panels)
    margins = [panel.margins(width, height) for panel in panels]
    lefts = [max(left for left, _, _ in margins[column::columns]) for column in range(columns)]
    for row in range(math.ceil(len(panels) / columns)):
        here = slice(row * columns, (row + 1) * columns)
        _, head, foot = map(max, zip(*margins[here]))
        for column, (panel, left) in enumerate(zip(panels[here], lefts)):
            parts.append(panel.draw(column * width + left, top + head, width - left - _RIGHT, height, head))
        top += head + height + foot + 6
    names = [panel.title or " against ".join(filter(None, [panel.y, panel.x])) for panel in panels]
    return Picture(whole, top - 6, f"Plot: {'; '.join(filter(None, names)) or 'untitled'}", "".join(parts))
