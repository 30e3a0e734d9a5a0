"""The close-up of one step in a saved picture. This mirrors viz/closeup.js, without the pointer."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._numbers import Json, short
from ..trace.layout import Point, point_on
from ..trace.panels import cell_box, is_row
from ..trace.steps import Moment, layer_at, marks_at
from .brush import Box, Brush, rect

_LINES_PER_OPERAND = 8
_RESTS = (0.7, 0.6, 0.8, 0.5, 0.4, 0.3, 0.2, 0.87, 0.13)


class _Route(NamedTuple):
    tensor: int
    source: int
    target: int
    slope: float
    amount: float
    reason: str


def close_up(brush: Brush, moment: Moment, stage: Json, moving: bool) -> str:
    t = brush.theme
    under, over = ([], []) if moment.phase == "start" else _Overlay(brush, moment, stage, moving).pieces()
    backings = (
        rect((p["x"], p["y"] + 1, p["w"], p["h"] - 2), 0, 0, f'fill="{t.ground}"') for p in stage["panels"]
    )
    pieces = [*under, *backings, *(brush.panel(panel, moment) for panel in stage["panels"])]
    for label in stage["labels"]:
        anchor = "end" if label["style"] == "beside" else "middle" if "middle" in label["style"] else ""
        look = (13, t.text, anchor, "bold") if label["style"] else (11, t.quiet, anchor, "")
        pieces.append(brush.text(label["x"], label["y"], label["text"], *look))
    pieces += [_line(_down((x0, y0), (x1, y1)), t.hue(moment.phase), 2) for x0, y0, x1, y1 in stage["links"]]
    return "".join([*pieces, *over])


def _down(start: Point, end: Point) -> list[Point]:
    middle = (start[1] + end[1]) / 2
    return [start, (start[0], middle), (end[0], middle), end]


def _enclosing(boxes: Sequence[Box]) -> Box:
    x, y = (min(box[k] for box in boxes) for k in (0, 1))
    return x, y, max(box[0] + box[2] for box in boxes) - x, max(box[1] + box[3] for box in boxes) - y


def _spelled(curve: Sequence[Point]) -> str:
    return "{:g},{:g}C{:g},{:g} {:g},{:g} {:g},{:g}".format(*(k for point in curve for k in point))


def _line(curve: Sequence[Point], colour: str, width: float, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="4 4"' if dashed else ""
    return f'<path d="M{_spelled(curve)}" fill="none" stroke="{colour}" stroke-width="{width:.1f}"{dashes}/>'


def _overlap(a: Box, b: Box) -> float:
    return math.prod(max(0, min(a[k] + a[k + 2], b[k] + b[k + 2]) - max(a[k], b[k])) for k in (0, 1))


class _Overlay:
    def __init__(self, brush: Brush, moment: Moment, stage: Json, moving: bool) -> None:
        self.brush, self.theme, self.moment, self.stage, self.moving = (
            brush,
            brush.theme,
            moment,
            stage,
            moving,
        )
        self.tensors, self.item = brush.trace["tensors"], brush.trace["items"][moment.item]
        self.side, self.backward = self.item[moment.phase], moment.phase == "backward"
        self.part, self.output = "grad" if self.backward else "value", self.item["outputs"][0]
        self.panels = {(panel["tensor"], panel["part"]): panel for panel in stage["panels"] if panel["cw"]}
        self.taken: list[Box] = [(p["x"], p["y"], p["w"], p["h"]) for p in stage["panels"]]
        self.tokens: list[str] = []
        self.under: list[str] = []
        self.converging, self.hue = False, brush.theme.hue(moment.phase)

    def pieces(self) -> tuple[list[str], list[str]]:
        """What goes behind the cells, and what goes over them."""
        drawn = [*self._routes(), *self._tags()]
        for mark in marks_at(self.brush.trace, self.moment):
            if mark["cell"] is not None and (mark["tensor"], self.part) in self.panels:
                box = self._box(mark["tensor"], mark["cell"], self.part)
                drawn += [
                    _outline(box, self.theme.alarm, 2.4),
                    self.brush.badge(box[0] + box[2] - 1, box[1] + 1),
                ]
        return self.under, [*drawn, *self.tokens]

    def _box(self, tensor: int, cell: int, part: str) -> Box:
        return cell_box(self.tensors[tensor], self.panels[tensor, part], cell)

    def _number(self, tensor: int, cell: int, part: str) -> str:
        layer = layer_at(self.tensors[tensor], part, self.moment)
        return short(layer["cells"][cell]) if layer else ""

    def _shown(self) -> list[_Route]:
        routes = [
            _Route(
                table["tensor"],
                source,
                table["target"][k],
                float(table["slope"][k]),
                float(table["amount"][k]),
                table["reasons"].get(str(k), ""),
            )
            for table in self.item.get("routes") or ()
            for k, source in enumerate(table["source"])
        ]
        if self.side["many"]:
            tensor, cell = self.side["focus"] or (None, None)
            routes = [
                r
                for r in routes
                if (r.source == cell if tensor == self.output else (r.tensor, r.target) == (tensor, cell))
            ]
        return [r for r in routes if self.backward or r.slope != 0 or not self.item.get("selects")]

    def _routes(self) -> Iterator[str]:
        shown, many = self._shown(), self.side["many"]
        self.converging = len({(r.tensor, r.target) for r in shown}) < len({r.source for r in shown})
        largest = max((abs(r.amount) for r in shown if math.isfinite(r.amount)), default=0) or 1
        for source in {r.source for r in shown if many}:
            yield _outline(self._box(self.output, source, self.part), self.hue, 2)
        for tensor in dict.fromkeys(route.tensor for route in shown):
            routes = [route for route in shown if route.tensor == tensor]
            for part in dict.fromkeys(("value", self.part) if many else ()):
                if (tensor, part) in self.panels and (
                    part == self.part or self.side["focus"][0] == self.output
                ):
                    colour = self.theme.value if part == "value" else self.hue
                    yield from (_outline(self._box(tensor, r.target, part), colour, 1.6) for r in routes)
            if (tensor, self.part) not in self.panels:
                continue
            heights = {(result[1], operand[1]) for result, operand in map(self._ends, routes)}
            matrix = len(heights) > 1 or not self.panels[tensor, self.part]["font"]
            if self.stage.get("crossing") or (many and len(routes) > (2 if matrix else _LINES_PER_OPERAND)):
                self._bundle(routes)
            else:
                yield from (self._route(route, largest) for route in routes)

    def _ends(self, route: _Route) -> tuple[Box, Box]:
        return self._box(self.output, route.source, self.part), self._box(
            route.tensor, route.target, self.part
        )

    def _route(self, route: _Route, largest: float) -> str:
        (x0, y0, w0, h0), (x1, y1, w1, _) = self._ends(route)
        curve = _down((x0 + w0 / 2, y0 + h0 - 1), (x1 + w1 / 2, y1 + 1))
        if self.backward and route.amount == route.slope == 0:
            if not route.reason.startswith("lost a m"):
                self.under.append(
                    _line(
                        curve, self.theme.tie if "tie" in route.reason else self.theme.wire, 1.4, dashed=True
                    )
                )
            return ""
        self.under.append(
            _line(curve, self.hue, 1.3 + 2 * min(1, abs(route.amount) / largest) if self.backward else 1.4)
        )
        self._token(
            short(route.amount) if self.backward else self._number(route.tensor, route.target, "value"), curve
        )
        dots = "".join(f'<circle cx="{x:g}" cy="{y:g}" r="2.2" fill="{self.hue}"/>' for x, y in curve[::3])
        return _line(curve, self.hue, 0.3) + dots

    def _bundle(self, routes: list[_Route]) -> None:
        """One ribbon for a window, a row or a column, with each amount in its cell's corner."""
        ends = [self._ends(route) for route in routes]
        top, bottom = (_enclosing([pair[k] for pair in ends]) for k in (0, 1))
        paint = f'fill="{self.hue}" fill-opacity=".16"'
        if self.stage.get("crossing"):
            self.under.append(rect(_enclosing([top, bottom]), 1, 0, paint))
        else:
            left = _down((top[0], top[1] + top[3]), bottom[:2])
            right = _down((top[0] + top[2], top[1] + top[3]), (bottom[0] + bottom[2], bottom[1]))
            self.under.append(f'<path d="M{_spelled(left)}L{_spelled(right[::-1])}z" {paint}/>')
        legible = self.backward and self.side["focus"][0] == self.output and len(routes) <= 16
        for route, (result, operand) in zip(routes if legible else (), ends):
            start = result[0] + result[2] / 2, result[1] + result[3] / 2
            corner, text = (
                (operand[0] + operand[2] - 9, operand[1]),
                "+" * (route.amount > 0) + short(route.amount),
            )
            if route.amount != 0 and operand[3] >= (26 if len(text) <= 3 else 31):
                self._token(text, [start, start, corner, corner], 1)

    def _token(self, text: str, curve: list[Point], rest: float | None = None) -> None:
        if not text:
            return
        t, w, hollow = self.theme, max(20, 8 + 7.4 * len(text)), rest not in (None, 1)

        def box(at: float) -> Box:
            x, y = point_on(curve, at)
            return x - w / 2 - 1, y - 10.5, w + 2, 21

        def cost(at: float) -> float:
            return sum(
                _overlap(box(at), other) * (1 if k < len(self.stage["panels"]) else 3)
                for k, other in enumerate(self.taken)
            )

        rest = min((1 - at if self.converging else at for at in _RESTS), key=cost) if rest is None else rest
        crowded = any(_overlap(box(rest), other) > 100 for other in self.taken[len(self.stage["panels"]) :])
        if crowded and rest < 1:
            return
        self.taken.append(box(rest))
        paint = (
            f'fill="{t.ground}" stroke="{t.wire}"'
            if hollow
            else f'fill="{t.solid(self.moment.phase)}" stroke="{t.ground}"'
        )
        body = rect((-w / 2, -10, w, 20), 0, 10, f'{paint} stroke-width="1.5"')
        body += self.brush.text(0, 4, text, 11.5, t.quiet if hollow else "#fff", "middle", "bold")
        body = f'<g transform="scale(.85)">{body}</g>' if rest == 1 else body
        # In an animation, a number travels its whole route.
        stops = (point_on(curve, k / 8 if self.backward else 1 - k / 8) for k in range(9))
        path = ";".join(f"--p{k}:translate({x:.0f}px,{y:.0f}px)" for k, (x, y) in enumerate(stops))
        motion = f' class="go" style="{path}"' if self.moving else ""
        x, y = point_on(curve, rest)
        self.tokens.append(f'<g transform="translate({x:.1f} {y:.1f})"{motion}>{body}</g>')

    def _tags(self) -> Iterator[str]:
        t = self.theme
        for tag in self.side["tags"]:
            tensor, cell, part, kind = (tag[key] for key in ("tensor", "cell", "part", "kind"))
            if (tensor, part) not in self.panels:
                continue
            box = self._box(tensor, cell, part)
            if kind == "tie":
                yield _outline(box, t.tie, 1.8)
            elif kind != "sum":  # on small cells, dashes would make a mesh
                yield _outline(box, t.wire, 0.7) if box[2] < 20 else _outline(box, t.quiet, 1.2, dashed=True)
            if not is_row(self.tensors[tensor]) or not self.panels[tensor, part]["font"]:
                continue
            x, foot = (
                box[0] + box[2] / 2,
                max(p["y"] + p["h"] for p in self.stage["panels"] if p["tensor"] == tensor),
            )
            if kind in ("dropped", "filled"):
                dropped = kind == "dropped"
                curve = (
                    _down((x, foot - 1), (x, foot + 45))
                    if dropped
                    else _down((x, box[1] - 35), (x, box[1] + 1))
                )
                self._token(
                    self._number(tensor, cell, "grad") if dropped else "0", curve, 0.42 if dropped else 0.1
                )
                yield _line(curve, t.wire, 1.2, dashed=True) + (
                    self.brush.text(x, foot + 55, "✕", 11, t.quiet, "middle") if dropped else ""
                )
            colour = {"tie": t.tie, "sum": t.grad_ink}.get(kind, t.quiet)
            yield self.brush.text(
                x, foot + (68 if kind == "dropped" else 13), tag["text"], 11, colour, "middle", "bold"
            )


def _outline(box: Box, colour: str, width: float, dashed: bool = False) -> str:
    return rect(
        box,
        0.5,
        3.5,
        f'fill="none" stroke="{colour}" stroke-width="{width}"' + ' stroke-dasharray="3 3"' * dashed,
    )
