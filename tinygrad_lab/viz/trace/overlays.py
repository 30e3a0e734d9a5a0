"""What lies over a close-up's cells: routes with the numbers that travel along them, and tags."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._numbers import short
from . import scene
from .scene import Area, curve_down, enclosing, outline, path, spelled
from .schema import CloseUp, Overlay, PartName, RouteTable, Shape, Stage, Tensor, Token

_MOST_LINES = 8  # to one operand. More merge into a ribbon
_RESTS = (0.7, 0.6, 0.8, 0.5, 0.4, 0.3, 0.2, 0.87, 0.13)  # along a curve, best first


class Tag(NamedTuple):
    """It points out one cell: a tie, a border, a gradient that is dropped or filled in, or a sum."""

    tensor: int
    cell: int
    part: PartName
    kind: str
    text: str


class _Route(NamedTuple):
    tensor: int
    source: int
    target: int
    slope: float
    amount: float
    reason: str


class Painter:
    """Lays out the overlays of one side of a step, whose result is the tensor `output`."""

    def __init__(self, tensors: Sequence[Tensor], output: int, stage: Stage, backward: bool) -> None:
        self.tensors, self.output, self.stage, self.backward = tensors, output, stage, backward
        self.part: PartName = "grad" if backward else "value"
        self.panels = {(p["tensor"], p["part"]): p for p in reversed(stage["panels"]) if p["cw"]}

    def _area(self, tensor: int, cell: int, part: PartName | None = None) -> Area:
        return scene.cell_area(self.tensors[tensor]["grid"], self.panels[tensor, part or self.part], cell)

    def _ends(self, route: _Route) -> tuple[Area, Area]:
        return self._area(self.output, route.source), self._area(route.tensor, route.target)

    def routes(self, tables: Sequence[RouteTable], side: CloseUp) -> Overlay:
        every, drawn, many = list(_unpacked(tables)), scene.no_overlay(), side["many"]
        shown = [
            r for r in every if (r.tensor, self.part) in self.panels and (r.slope or not side["selects"])
        ]
        tensor, cell = side["focus"] or (None, None)
        if many:
            shown = [r for r in shown if (tensor, cell) in ((self.output, r.source), (r.tensor, r.target))]
        largest = max((abs(r.amount) for r in shown if math.isfinite(r.amount)), default=0) or 1
        for operand in dict.fromkeys(route.tensor for route in shown):
            routes = [route for route in shown if route.tensor == operand]
            if self.stage["crossing"] or (many and self._are_too_many(routes)):
                self._bundle(drawn, routes, tensor == self.output)
                continue
            for route in routes:
                self._line(drawn, route, largest, many)
        _settle([token for token in drawn["tokens"] if not token["kind"]], self.stage)
        if many and shown:
            sources = {route.source for route in shown}
            partners = [r for r in every if r.source in sources and r.tensor != tensor]
            drawn["over"] += self._windows(shown, partners)
        return drawn

    def _are_too_many(self, routes: list[_Route]) -> bool:
        heights = {(result.y, operand.y) for result, operand in map(self._ends, routes)}
        is_row = len(heights) == 1 and self.panels[routes[0].tensor, self.part]["font"]
        return len(routes) > (_MOST_LINES if is_row else 2)

    def _carried(self, route: _Route) -> tuple[float | None, int | None]:
        """Its number, if that is known, and the tensor whose value it is."""
        if self.backward:
            return route.amount, None
        layer = self.tensors[route.tensor]["value"]
        return float(layer["cells"][route.target]) if layer else None, route.tensor

    def _line(self, drawn: Overlay, route: _Route, largest: float, with_losers: bool) -> None:
        """It passes behind the cells, so they stay readable. A thread on top shows where it ends."""
        curve = curve_down(*self._ends(route))
        d = spelled(curve)
        if self.backward and route.amount == route.slope == 0:
            if with_losers or not route.reason.startswith("lost a m"):
                drawn["under"].append(path(d, f"route blocked{' tie' * ('tie' in route.reason)}", 1.4))
            return
        share = 0 if math.isnan(route.amount) else min(1, abs(route.amount) / largest)
        drawn["under"].append(path(d, "route", round(1.3 + 2 * share, 2) if self.backward else 1.4))
        drawn["over"] += [path(d, "thread"), path("".join(f"M{x:g},{y:g}h0" for x, y in curve[::3]), "dots")]
        number, value_of = self._carried(route)
        if number is not None:
            drawn["tokens"].append(scene.token(short(number), curve, "", None, value_of))

    def _bundle(self, drawn: Overlay, routes: list[_Route], from_result: bool) -> None:
        """One ribbon for a window, a row or a column, with each amount in its cell's corner."""
        ends, panel = [self._ends(route) for route in routes], self.panels[routes[0].tensor, self.part]
        top, bottom = (enclosing([pair[k] for pair in ends]) for k in (0, 1))
        if self.stage["crossing"]:
            x, y, w, h = enclosing([top, bottom, *(self._area(r.tensor, r.target, "value") for r in routes)])
            drawn["under"].append(path(f"M{x:g},{y + 1:g}h{w:g}v{h - 2:g}h{-w:g}z", "ribbon"))
        else:
            drawn["under"].append(path(_ribbon(top, bottom), "ribbon"))
            drawn["over"].append(path(_ribbon(top, bottom), "veil"))
        for route, (result, operand) in zip(routes if panel["font"] and len(routes) <= 16 else (), ends):
            number, value_of = self._carried(route)
            if number is not None and (number or not self.backward):
                text = "+" * (self.backward and number > 0) + short(number)
                curve = _to_corner(result, operand) if from_result else _to_corner(operand, result)[::-1]
                stays = self.backward and from_result and panel["ch"] >= (26 if len(text) <= 3 else 31)
                drawn["tokens"].append(scene.token(text, curve, "small", 1 if stays else None, value_of))

    def _windows(self, shown: list[_Route], partners: list[_Route]) -> Iterator[Shape]:
        """Frames around the routes' ends, and the values that they were computed from."""
        cells: list[tuple[int, PartName, int]] = [(self.output, self.part, r.source) for r in shown]
        cells += [(r.tensor, "grad", r.target) for r in shown if self.backward]
        cells += [(r.tensor, "value", r.target) for r in partners]
        planes: dict[tuple[int, PartName, int], list[Area]] = defaultdict(list)
        for tensor, part, cell in dict.fromkeys(cells):
            if (tensor, part) in self.panels and (grid := self.tensors[tensor]["grid"]):
                planes[tensor, part, cell // (grid["rows"] * grid["cols"])] += [
                    self._area(tensor, cell, part)
                ]
        for (_, part, _), areas in planes.items():
            whole = enclosing(areas)
            is_full = whole.w * whole.h == len(areas) * areas[0].w * areas[0].h
            yield from (outline(area, f"window {part}") for area in ([whole] if is_full else areas))

    def tags(self, tags: Sequence[Tag]) -> Overlay:
        drawn = scene.no_overlay()
        for tag in (tag for tag in tags if (tag.tensor, tag.part) in self.panels):
            area, grid = self._area(tag.tensor, tag.cell, tag.part), self.tensors[tag.tensor]["grid"]
            drawn["over"] += [outline(area, tag.kind)] if tag.kind != "sum" else []
            if grid and grid["count"] <= grid["cols"] and self.panels[tag.tensor, tag.part]["font"]:
                self._spell_out(drawn, tag, area)
        return drawn

    def _spell_out(self, drawn: Overlay, tag: Tag, area: Area) -> None:
        """A single row has room for words below, and for a gradient to fall out or a zero to fall in."""
        foot = max(p["y"] + p["h"] for p in self.stage["panels"] if p["tensor"] == tag.tensor)
        if tag.kind == "dropped":
            curve = curve_down(area, area._replace(y=foot + 44))
            number = self.tensors[tag.tensor]["grads"][-1]["cells"][tag.cell]
            drawn["tokens"].append(scene.token(short(number), curve, tag.kind, 0.42))
            cross = scene.text(area.cx, foot + 55, "✕", "label middle")
            drawn["over"] += [path(spelled(curve), "route blocked"), cross]
            foot += 55
        elif tag.kind == "filled":
            curve = curve_down(area._replace(y=area.y - 34, h=0), area)
            drawn["tokens"].append(scene.token("0", curve, tag.kind, 0.1))
            drawn["over"].append(path(spelled(curve), "route blocked"))
        if tag.text:
            drawn["over"].append(scene.text(area.cx, foot + 13, tag.text, f"label middle tag {tag.kind}"))


def _unpacked(tables: Sequence[RouteTable]) -> Iterator[_Route]:
    for table in tables:
        rows = zip(table["source"], table["target"], map(float, table["slope"]), map(float, table["amount"]))
        yield from (
            _Route(table["tensor"], *row, table["reasons"].get(str(k), "")) for k, row in enumerate(rows)
        )


def _ribbon(top: Area, bottom: Area) -> str:
    y0, y1, middle = top.bottom, bottom.y, (top.bottom + bottom.y) / 2
    a, b, c, d = top.x, bottom.x, bottom.x + bottom.w, top.x + top.w
    left, right = [[a, y0], [a, middle], [b, middle], [b, y1]], [[c, y1], [c, middle], [d, middle], [d, y0]]
    return f"{spelled(left)}L{spelled(right)[1:]}z"


def _to_corner(start: Area, end: Area) -> scene.Curve:
    x, y = start.cx, start.y + start.h / 2
    return [
        [(x + (end.x + end.w - 9 - x) * k / 3) // 1, (y + (end.y + 1 - y) * k / 3) // 1] for k in range(4)
    ]


def _overlaps(area: Area, others: list[Area]) -> list[float]:
    left, top, right, bottom = area.x, area.y, area.x + area.w, area.y + area.h
    return [
        (min(right, x + w) - max(left, x)) * (min(bottom, y + h) - max(top, y))
        for x, y, w, h in others
        if x < right and left < x + w and y < bottom and top < y + h
    ]


def _settle(tokens: list[Token], stage: Stage) -> None:
    """Rest each number on its curve, clear of the cells and of the numbers placed before it."""
    panels, taken = [scene.area_of(panel) for panel in stage["panels"]], list[Area]()
    starts, ends = ({token["curve"][k][0] for token in tokens} for k in (0, 3))
    rests = [round(1 - t, 2) for t in _RESTS] if len(ends) < len(starts) else _RESTS  # where they are apart
    for token in tokens:
        places = []
        for rest in rests:
            x, y = scene.point_on(token["curve"], rest)
            area = Area(x - token["w"] / 2 - 1, y - 10.5, token["w"] + 2, 21)
            covered = sum(_overlaps(area, panels)) + 3 * sum(_overlaps(area, taken))
            places.append((int(covered + 0.001), rest, area))  # whole pixels, so rounding never decides
            if covered == 0:
                break
        _, rest, area = min(places, key=lambda place: place[0])
        if max(_overlaps(area, taken), default=0) <= 100:
            token["rest"] = rest
            taken.append(area)
