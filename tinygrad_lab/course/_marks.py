"""What can be drawn on a plot. Each mark holds its numbers, and draws itself between two axes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import contourpy
import numpy as np

from ._axis import Axis
from ._svg import BLUE, GREY, ORANGE, tag, text, through


@dataclass
class Mark:
    xs: np.ndarray  # these two must fit on the plot
    ys: np.ndarray
    label: str
    color: str
    layer: ClassVar[int] = 1  # higher layers are drawn over lower ones

    def draw(self, x: Axis, y: Axis) -> str:
        raise NotImplementedError

    def swatch(self, x: float, y: float) -> str:
        """Its sign in the legend, 18 pixels wide, from x on."""
        return tag("rect", x=x + 4, y=y - 5.5, width=11, height=11, rx=2, fill=self.color)


def _stroke(path: str, color: str, width: float, opacity: float = 1, dashed: bool = False) -> str:
    dashes = f"{2 * width + 1:g} {2 * width + 2:g}" if dashed else None
    look: dict[str, Any] = {"stroke_width": width, "stroke_opacity": opacity, "stroke_dasharray": dashes}
    return tag(
        "path", d=path, fill="none", stroke=color, stroke_linecap="round", stroke_linejoin="round", **look
    )


def _dots(xs: np.ndarray, ys: np.ndarray, color: str, radius: float, opacity: float = 1) -> str:
    """A line of no length, with round ends, is a dot."""
    path = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, ys) if np.isfinite(x + y))
    return _stroke(path, color, 2 * radius, opacity)


@dataclass
class Line(Mark):
    width: float
    opacity: float
    dashed: bool
    dotted: bool

    def draw(self, x: Axis, y: Axis) -> str:
        return self._through(x.pixels(self.xs), y.pixels(self.ys), slice(None))

    def swatch(self, x: float, y: float) -> str:
        return self._through(np.array([x, x + 9, x + 18]), np.full(3, y), slice(1, 2))

    def _through(self, xs: np.ndarray, ys: np.ndarray, dotted: slice) -> str:
        line = _stroke(through(xs, ys), self.color, self.width, self.opacity, self.dashed)
        return line + (
            _dots(xs[dotted], ys[dotted], self.color, self.width + 1, self.opacity) if self.dotted else ""
        )


@dataclass
class Dots(Mark):
    radius: float
    opacity: float
    layer = 2

    def draw(self, x: Axis, y: Axis) -> str:
        return _dots(x.pixels(self.xs), y.pixels(self.ys), self.color, self.radius, self.opacity)

    def swatch(self, x: float, y: float) -> str:
        return tag("circle", cx=x + 10, cy=y, r=4, fill=self.color)


@dataclass
class Bars(Mark):
    """`xs` are the bars' left and right edges, in pairs. Sets of bars share those places, side by side."""

    sets: list["Bars"]
    layer = 0

    def draw(self, x: Axis, y: Axis) -> str:
        place = next(k for k, bars in enumerate(self.sets) if bars is self)
        floor = y.start if y.log else float(y.pixels(np.array(0.0)))
        boxes = []
        for (left, right), top in zip(x.pixels(self.xs).reshape(-1, 2), y.pixels(self.ys)):
            width = 0.8 * (right - left) / len(self.sets)
            if np.isfinite(top + width):
                start = left + 0.1 * (right - left) + place * width
                boxes.append(f"M{start:.1f} {floor:.1f}V{top:.1f}h{0.95 * width:.1f}V{floor:.1f}z")
        return tag("path", d="".join(boxes), fill=self.color, fill_opacity=0.9)


@dataclass
class Rule(Mark):
    def draw(self, x: Axis, y: Axis) -> str:
        upright = [f"M{at:.1f} {y.start:.1f}V{y.end:.1f}" for at in x.pixels(self.xs) if np.isfinite(at)]
        level = [f"M{x.start:.1f} {at:.1f}H{x.end:.1f}" for at in y.pixels(self.ys) if np.isfinite(at)]
        return _stroke("".join(upright + level), self.color, 1.3, dashed=True)

    def swatch(self, x: float, y: float) -> str:
        return _stroke(f"M{x:.1f} {y:.1f}h18", self.color, 1.3, dashed=True)


@dataclass
class Note(Mark):
    words: str
    layer = 3

    def draw(self, x: Axis, y: Axis) -> str:
        """Above the point, on the side that has more room."""
        across, up = float(x.pixels(self.xs)[0]), float(y.pixels(self.ys)[0])
        if not np.isfinite(across + up):
            return ""
        shift, anchor = (7, "start") if across < (x.start + x.end) / 2 else (-7, "end")
        return text(
            across + shift, up + (12 if up < y.end + 20 else -11), self.words, anchor, fill=self.color
        )


@dataclass
class Surface(Mark):
    """A height at each point of a grid: as that many contour lines, or with none, shaded by its sign."""

    heights: np.ndarray
    levels: int
    layer = -1

    def draw(self, x: Axis, y: Axis) -> str:
        finite = self.heights[np.isfinite(self.heights)]
        if not finite.size:
            return ""
        contours: Any = contourpy.contour_generator(x.pixels(self.xs), y.pixels(self.ys), self.heights)
        if self.levels:
            levels = np.linspace(finite.min(), finite.max(), self.levels + 2)[1:-1]
            curves = [curve for level in levels for curve in contours.lines(level)]
            return _stroke("".join(through(*curve.T) for curve in curves), GREY, 1, 0.5)
        shades = []
        for low, high, color in ((-np.inf, 0, BLUE), (0, np.inf, ORANGE)):
            shapes = zip(*contours.filled(low, high))  # each is an outline, then the outlines of its holes
            rings = [ring for points, starts in shapes for ring in np.split(points, starts[1:-1])]
            path = "".join(through(*ring.T) + "z" for ring in rings)
            shades.append(tag("path", d=path, fill=color, fill_opacity=0.17, fill_rule="evenodd"))
        return "".join(shades)
