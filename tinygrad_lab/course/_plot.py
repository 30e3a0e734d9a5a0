"""Small plots in SVG. They need no matplotlib, so a lesson draws the same in a browser."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ._marks import Bars, Dots, Line, Note, Rule, Surface
from ._panel import Panel, picture
from ._svg import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, numbers

_COLORS = {"blue": BLUE, "orange": ORANGE, "purple": PURPLE, "green": GREEN, "grey": GREY, "red": RED}
Color = str | int | None


def plot(
    title: str = "",
    *,
    x: str = "",
    y: str = "",
    log: str = "",
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    equal: bool = False,
    height: float | None = None,
) -> "Plot":
    """Start an empty plot. Add to it with its methods, which can be chained, and then show it.

        chart = course.plot("The loss", x="step", y="loss", log="y")
        chart.line(losses, label="plain")  # with one list, x counts from 0
        chart.line(steps, others, label="with momentum", dashed=True)
        chart.show()

        plane = course.plot("Two classes").field(grid, grid, scores).dots(xs, ys, color=labels)
        course.show(plane, chart)  # side by side

    The methods are `line`, `dots`, `bars`, `field`, `contours`, `rule` and `note`. They take lists, arrays
    and tensors. A `label` puts a mark in the legend. A `color` is "blue", "orange", "purple", "green", "grey"
    or "red", or a number that counts through those; without one, each mark takes the next.

    `x` and `y` name the axes, and `log` is "x", "y" or "xy". `xlim` and `ylim` are (lowest, highest) to show.
    `equal` makes a unit as long on both axes. `height` is in pixels. A point that is NaN or infinite, or not
    positive on a log axis, leaves a gap. Every point is kept, so stay under about 100,000.
    """
    if log not in ("", "x", "y", "xy"):
        raise ValueError(f'log says which axes are logarithmic: "x", "y" or "xy", not {log!r}.')
    return Plot(
        Panel(
            str(title), str(x), str(y), log, _limits(xlim, "x", log), _limits(ylim, "y", log), equal, height
        )
    )


def show(*plots: "Plot", columns: int | None = None) -> None:
    """Show plots side by side. With `columns`, they fill rows of that many: 1 stacks them."""
    if not plots or not all(isinstance(one, Plot) for one in plots):
        raise TypeError("show takes what course.plot() made: show(left, right), or show(*plots) for a list.")
    if columns is not None and columns < 1:
        raise ValueError(f"columns must be 1 or more, not {columns}.")
    picture([one._panel for one in plots], min(columns or 4, len(plots))).show()


class Plot:
    """What `plot` returns. As the last line of a cell, it shows itself."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._turn = panel, 0

    def line(
        self,
        xs: Any,
        ys: Any = None,
        *,
        label: str = "",
        color: Color = None,
        width: float = 2,
        opacity: float = 1,
        dashed: bool = False,
        dots: bool = False,
    ) -> Self:
        """Join the points. With `dots`, mark each one too."""
        self._panel.marks.append(
            Line(*_points(xs, ys), str(label), self._color(color), width, opacity, dashed, dots)
        )
        return self

    def dots(
        self,
        xs: Any,
        ys: Any = None,
        *,
        label: str = "",
        color: Any = None,
        size: float = 3.5,
        opacity: float = 1,
    ) -> Self:
        """A dot of radius `size` at each point. `color` may also be a class for each: 0, 1, 2 and so on."""
        xs, ys = _points(xs, ys)
        if color is None or isinstance(color, str | int):
            self._panel.marks.append(Dots(xs, ys, str(label), self._color(color), size, opacity))
            return self
        classes = _row(color, "color")
        if len(classes) != len(xs) or not np.all((classes >= 0) & (classes == classes.round())):
            raise ValueError(f"color must give each of the {len(xs)} points a class: 0, 1, 2 and so on.")
        for k in np.unique(classes):
            name = f"{label} {k:.0f}" if label else ""
            self.dots(
                xs[classes == k], ys[classes == k], label=name, color=int(k), size=size, opacity=opacity
            )
        return self

    def bars(self, places: Any, heights: Any = None, *, label: str = "", color: Color = None) -> Self:
        """A bar at each place, which is a name or a number. Further sets of bars stand beside the first."""
        names = self._panel.names
        if hasattr(places, "keys") and heights is None:
            places, heights = list(places), list(places.values())
        if named := heights is not None and any(isinstance(place, str) for place in places):
            names += [name for name in dict.fromkeys(map(str, places)) if name not in names]
            places = [names.index(str(place)) for place in places]
        xs, ys = _points(places, heights)
        gaps = np.diff(np.unique(xs))
        half = gaps.min() / 2 if gaps.size and not named else 0.5
        sets = next((mark.sets for mark in self._panel.marks if isinstance(mark, Bars)), [])
        sets.append(
            Bars(np.column_stack([xs - half, xs + half]).ravel(), ys, str(label), self._color(color), sets)
        )
        self._panel.marks.append(sets[-1])
        return self

    def field(self, xs: Any, ys: Any, scores: Any) -> Self:
        """Shade the plane: orange where `scores[row][column]`, at `ys[row]` and `xs[column]`, is above 0."""
        return self.contours(xs, ys, scores, levels=0)

    def contours(self, xs: Any, ys: Any, heights: Any, *, levels: int = 10) -> Self:
        """Lines of equal height, as on a map. `heights[row][column]` is at `ys[row]` and `xs[column]`."""
        xs, ys, grid = _row(xs, "x"), _row(ys, "y"), numbers(heights, "The grid")
        if grid.shape != (len(ys), len(xs)) or min(grid.shape) < 2:
            raise ValueError(
                f"The grid has shape {grid.shape}, but needs a row for each of the {len(ys)} ys and a column "
                f"for each of the {len(xs)} xs, and at least two of each."
            )
        self._panel.marks.append(Surface(xs, ys, "", GREY, grid, levels))
        return self

    def rule(self, *, x: Any = (), y: Any = (), label: str = "", color: Color = "grey") -> Self:
        """A dashed line right across the plot, at an x or at a y."""
        self._panel.marks.append(Rule(_row(x, "x"), _row(y, "y"), str(label), self._color(color)))
        return self

    def note(self, x: Any, y: Any, words: str, *, color: Color = "grey") -> Self:
        """A few words beside a point."""
        self._panel.marks.append(Note(*_points(x, y), "", self._color(color), str(words)))
        return self

    def show(self) -> None:
        show(self)

    def svg(self) -> str:
        """The text of an SVG file."""
        return picture([self._panel], 1).svg()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return picture([self._panel], 1).bundle()

    def _color(self, color: Color) -> str:
        if color is None:
            color, self._turn = self._turn, self._turn + 1
        if isinstance(color, int | np.integer):
            return list(_COLORS.values())[color % len(_COLORS)]
        if color not in _COLORS:
            raise ValueError(f"color is a number or one of {', '.join(_COLORS)}, not {color!r}.")
        return _COLORS[color]


def _limits(limits: Sequence[float] | None, axis: str, log: str) -> tuple[float, float] | None:
    if limits is None:
        return None
    pair, least = _row(limits, f"{axis}lim"), 0 if axis in log else -np.inf
    if len(pair) != 2 or not least < pair[0] < pair[1] < np.inf:
        raise ValueError(f"{axis}lim is (lowest, highest), both positive on a log axis, not {limits!r}.")
    return pair[0], pair[1]


def _row(values: Any, name: str) -> np.ndarray:
    array = numbers(values, name)
    if sum(length > 1 for length in array.shape) > 1:
        raise ValueError(
            f"{name} has shape {array.shape}, but must be one row of numbers. Plot each by itself."
        )
    return array.ravel()


def _points(xs: Any, ys: Any) -> tuple[np.ndarray, np.ndarray]:
    if ys is None:
        ys = _row(xs, "y")
        return np.arange(len(ys), dtype=float), ys
    xs, ys = _row(xs, "x"), _row(ys, "y")
    if len(xs) != len(ys):
        raise ValueError(f"x has {len(xs)} numbers and y has {len(ys)}, but each point needs one of each.")
    return xs, ys
