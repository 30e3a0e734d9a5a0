"""Makers of shapes. Python places each one once; the player and the SVG writer draw them as they come."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .schema import Grid, Overlay, Panel, PartName, Scene, Shape, Slot, Tensor, Token

PLANE_GAP = 6
Curve = list[list[float]]  # the four points of a Bézier curve


class Area(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @property
    def cx(self) -> float:
        return self.x + self.w / 2

    @property
    def bottom(self) -> float:
        return self.y + self.h


def area_of(panel: Panel) -> Area:
    return Area(panel["x"], panel["y"], panel["w"], panel["h"])


def cell_area(grid: Grid | None, panel: Panel, cell: int) -> Area:
    assert grid is not None
    rows, cols, w, h = grid["rows"], grid["cols"], panel["cw"], panel["ch"]
    down, along = divmod(cell // (rows * cols), grid["across"])
    x = panel["x"] + along * (cols * w + PLANE_GAP) + cell % cols * w
    return Area(x, panel["y"] + down * (rows * h + PLANE_GAP) + cell // cols % rows * h, w, h)


def enclosing(areas: Sequence[Area]) -> Area:
    x, y = min(area.x for area in areas), min(area.y for area in areas)
    return Area(x, y, max(area.x + area.w for area in areas) - x, max(area.bottom for area in areas) - y)


def parts_of(tensor: Tensor, backward: bool = True) -> list[PartName]:
    return ["value", "grad"] if backward and tensor["needs_grad"] else ["value"]


def tile_panel(tensor: Tensor, part: PartName, x: float, y: float, w: int, h: int, tile: int = 0) -> Panel:
    return Panel(tensor=tensor["id"], part=part, x=x, y=y, w=w, h=h, cw=0, ch=0, font=0, tile=tile)


def blank() -> Scene:
    return {"w": 0, "h": 0, "shapes": [], "panels": []}


def no_overlay() -> Overlay:
    return {"under": [], "over": [], "tokens": []}


def text(x: float, y: float, words: str, kind: str = "label") -> Shape:
    """Words on the baseline y."""
    return {"tag": "text", "kind": kind, "at": {"x": round(x, 1), "y": round(y, 1)}, "text": words}


def upright(x: float, y: float, words: str, kind: str) -> Shape:
    shape = text(x, y, words, kind)
    shape["at"]["transform"] = f"rotate(-90 {x:.1f} {y:.1f})"
    return shape


def rect(area: Area, kind: str = "", radius: float = 0, inset: float = 0) -> Shape:
    x, y, w, h = (round(k, 2) for k in area)
    at = {"x": x + inset, "y": y + inset, "width": w - 2 * inset, "height": h - 2 * inset, "rx": radius}
    return {"tag": "rect", "kind": kind, "at": {name: k for name, k in at.items() if k}}


def outline(area: Area, kind: str) -> Shape:
    return rect(area, f"outline {kind}{' fine' * (area.w < 20)}", 3.5, 0.5)


def path(d: str, kind: str, width: float | None = None) -> Shape:
    return {"tag": "path", "kind": kind, "at": {"d": d, "stroke-width": width} if width else {"d": d}}


def group(x: float, y: float, shapes: Iterable[Shape] = (), kind: str = "") -> Shape:
    return {"tag": "g", "kind": kind, "at": {"transform": f"translate({x:g} {y:g})"}, "shapes": [*shapes]}


def filled_by(shape: Shape, slot: Slot) -> Shape:
    return {**shape, "slot": slot}


def bars(x: float, y: float, width: float, heights: list[float], kind: str) -> Shape:
    """Bars that stand side by side on the line y."""
    step = width / len(heights)
    tops = "".join(f"V{y - height:.3g}h{step:.3g}" for height in heights)
    return path(f"M{x:g},{y + 0.6:g}{tops}V{y + 0.6:g}z", f"bars {kind}")


def curve_down(upper: Area, lower: Area) -> Curve:
    top, bottom = upper.bottom - 1, lower.y + 1
    middle = (top + bottom) / 2
    return [[upper.cx, top], [upper.cx, middle], [lower.cx, middle], [lower.cx, bottom]]


def spelled(curve: Curve) -> str:
    return "M{:g},{:g}C{:g},{:g} {:g},{:g} {:g},{:g}".format(*(k for point in curve for k in point))


def point_on(curve: Sequence[Sequence[float]], t: float) -> tuple[float, float]:
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = curve
    a, b, c, d = (1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3
    return a * ax + b * bx + c * cx + d * dx, a * ay + b * by + c * cy + d * dy


def token(words: str, curve: Curve, kind: str, rest: float | None, value_of: int | None = None) -> Token:
    h, squeeze = (16, 0.88) if kind == "small" else (20, 1)
    w = max(h, math.ceil((8 + 7.4 * len(words)) * squeeze))
    return Token(text=words, kind=kind, w=w, h=h, curve=curve, rest=rest, value_of=value_of)
