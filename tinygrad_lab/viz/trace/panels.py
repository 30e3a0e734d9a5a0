"""The geometry of cells: a tensor's panels, and the stage on which a close-up sets them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._numbers import bracketed, clipped, text_width
from . import scene
from .scene import PLANE_GAP, Area, parts_of
from .schema import Grid, Panel, PartName, Shape, Slot, Stage, Tensor

FEW_CELLS = 48  # a tensor with more also has tiles, for where its cells would be too small
ROW_CELLS = 12  # a vector longer than this wraps
NARROW, WIDE, TALL = 450, 700, 420  # a close-up beside its words, or above them
SNUG = 400  # and in a player that is too narrow for either


class Look(NamedTuple):
    """How a close-up draws cells."""

    font: int  # 0: colours only
    least: int  # cell width
    height: int
    stacked: bool  # a matrix's values and gradients: one above the other, or side by side
    upright: bool = False  # is the result's stacked too?


def grid_of(shape: Sequence[int]) -> Grid:
    """The last two axes are rows and columns. The others make planes, `across` of them side by side."""
    sizes = [size for size in shape if size != 1] if len(shape) > 2 else list(shape)
    count = math.prod(sizes)
    rows, cols = ([1, 1, *sizes])[-2:]
    if count == cols > ROW_CELLS:
        cols = 8 if count <= 32 else 16
        rows = math.ceil(count / cols)
    planes = math.ceil(count / (rows * cols)) if count else 0
    across = max(1, min(planes, max(8 // max(cols, 1), round(math.sqrt(planes * rows / max(cols, 1))))))
    return {"count": count, "rows": rows, "cols": cols, "across": across}


def is_row(tensor: Tensor) -> bool:
    grid = tensor["grid"]
    return grid is not None and grid["count"] <= grid["cols"]


def _extent(tensor: Tensor) -> tuple[int, int, int, int]:
    """The columns and the rows of a plane, and how many planes stand across and down."""
    grid = tensor["grid"]
    assert grid is not None
    cols, rows, across = grid["cols"], grid["rows"], grid["across"]
    return cols, rows, across, math.ceil(grid["count"] / (rows * cols * across))


def _panel(tensor: Tensor, part: PartName, cw: int, ch: int, font: int) -> Panel:
    cols, rows, across, down = _extent(tensor)
    w, h = across * (cols * cw + PLANE_GAP) - PLANE_GAP, down * (rows * ch + PLANE_GAP) - PLANE_GAP
    return Panel(tensor=tensor["id"], part=part, x=0, y=0, w=w, h=h, cw=cw, ch=ch, font=font, tile=0)


def numbered(tensor: Tensor, part: PartName, font: int, least: int, height: int) -> Panel:
    return _panel(tensor, part, max(least, math.ceil(tensor["digits"] * font) + 5), height, font)


def coloured(tensor: Tensor, part: PartName, room: int, largest: int) -> Panel:
    cols, rows, across, down = _extent(tensor)
    side = max(3, min(largest, room // max(across * cols, down * rows)))
    return _panel(tensor, part, side, side, 0)


class _Label(NamedTuple):
    x: float
    y: float
    text: str
    kind: str = "label"


class _Block:
    """A tensor's panels and labels, which move together."""

    def __init__(
        self, tensor: Tensor, parts: Sequence[PartName], look: Look, above: bool, tagged: bool, beside: bool
    ) -> None:
        self.beside = beside
        self.panels: list[Panel] = []
        self.labels: list[_Label] = []
        self.x, self.w, self.h = 0.0, 0, 0
        name = clipped(tensor["name"], 22)
        if is_row(tensor) and look.font:
            self._row(tensor, name, parts, look, above, tagged)
            return
        across = (above and not look.upright) or not look.stacked
        above = above or not tensor["grid"]  # a tile has its statistics below
        x = y = 0
        for part in sorted(parts, reverse=True) if across else parts:
            panel = _stage_panel(tensor, part, look)
            of_gradient = f"∂L/∂{bracketed(name)}" if len(name) <= 12 else "its gradient"
            caption = name if part == "value" else of_gradient
            window = _window_text(tensor) if part == "value" or len(parts) == 1 else ""
            foot = 0 if panel["cw"] else 30
            extra = 14 * bool(_window_text(tensor) if across else window)  # a second line says which cells
            panel["x"], panel["y"] = x, y + (18 + extra if above else 0)
            self.panels.append(panel)
            line = y + (12 if above else panel["h"] + 15)
            self.labels.append(_Label(x + 1, line + extra * (above and not window), caption, "label name"))
            self.labels += [_Label(x + 1, line + 14, window)] if window else []
            w = max(panel["w"], text_width(caption, 13, bold=True), text_width(window, 11))
            h = panel["h"] + foot + 19 + extra
            self.w, self.h = max(self.w, x + w), max(self.h, y + h)
            x, y = (x + w + 14, y) if across else (x, y + h + 9)

    def _row(
        self, tensor: Tensor, name: str, parts: Sequence[PartName], look: Look, above: bool, tagged: bool
    ) -> None:
        name += _window_text(tensor)
        self.panels = [_stage_panel(tensor, part, look) for part in parts]
        w, h = self.panels[0]["w"], len(parts) * (look.height + 2) - 2
        beside = self.beside
        indent = (
            text_width(name, 13, bold=True) + 8
            if beside
            else max(0, text_width(name, 13, bold=True) - w) // 2
        )
        top = 20 if above and not beside else 0
        for k, panel in enumerate(self.panels):
            panel["x"], panel["y"] = indent, top + k * (look.height + 2)
        self.w, self.h = w + indent * (1 if beside else 2), top + h + (16 if tagged and not above else 0)
        if beside:
            self.labels.append(_Label(indent - 7, h // 2 + 4, name, "label name end"))
        else:
            self.h += 0 if above else 19
            self.labels.append(
                _Label(indent + w // 2, 13 if above else self.h - 4, name, "label name middle")
            )

    def move(self, dx: float, dy: float) -> None:
        self.x += dx
        for panel in self.panels:
            panel.update({"x": round(panel["x"] + dx), "y": round(panel["y"] + dy)})
        self.labels = [_Label(round(x + dx), round(y + dy), text, kind) for x, y, text, kind in self.labels]

    def port(self, part: PartName) -> Panel:
        return next((panel for panel in self.panels if panel["part"] == part), self.panels[0])


def _window_text(tensor: Tensor) -> str:
    window = tensor["window"]
    if not window or [stop - start for start, stop in window] == tensor["shape"]:
        return ""
    return f"[{', '.join(str(a) if b == a + 1 else f'{a}:{b}' for a, b in window)}]"


def _stage_panel(tensor: Tensor, part: PartName, look: Look) -> Panel:
    if not tensor["grid"]:
        return scene.tile_panel(tensor, part, 0, 0, 144, 40)
    if look.font:
        return numbered(tensor, part, look.font, look.least, look.height)
    return coloured(tensor, part, 130, 16)


def _looks() -> Iterator[tuple[Look, int]]:
    """From most to least readable, each with the width that it may take."""
    yield Look(14, 42, 31, False), NARROW
    yield Look(13, 32, 27, False), NARROW
    for look, width in ((Look(12, 26, 22, False), NARROW), (Look(13, 32, 27, False), WIDE)):
        yield look, width
        yield look._replace(stacked=True), width
    yield Look(12, 26, 22, False), WIDE
    yield Look(12, 26, 22, True), WIDE
    yield Look(0, 0, 0, False), NARROW + 40


def stage(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    backward: bool,
    tagged: bool,
    routed: bool,
    offset: int | None = None,
    snug: bool = False,
) -> Stage:
    """A step's close-up: results above, operands below, and room between them for the routes.

    If every route moves its cell by the same `offset`, the operand moves with them, so they run straight.
    A `snug` stage takes whatever height it needs to be narrow.
    """

    is_lens = any(tensor["window"] for tensor in (*outputs, *inputs))
    digits = max((tensor["digits"] for tensor in (*outputs, *inputs)), default=0)

    def arrange(look: Look) -> _Draft:
        def block(tensor: Tensor, above: bool) -> _Block:
            tensor = tensor if offset is None else {**tensor, "digits": digits}
            if not routed and not look.font and "map" in tensor and tensor["map"]["count"] == 1:
                tensor = {**tensor, "grid": None}
            parts = parts_of(tensor, backward)
            beside = all(
                len(other["name"]) <= 5 and not other["window"] for other in (outputs if above else inputs)
            )
            return _Block(tensor, parts if above else parts[::-1], look, above, tagged, beside)

        tops, bottoms = [block(t, True) for t in outputs], [block(t, False) for t in inputs]
        rows = [tops, *_wrap(bottoms, SNUG if snug else WIDE + 140 * is_lens if outputs else NARROW + 40)]
        width = max(300, *(_row_width(row) for row in rows))
        y = 2
        for row in filter(None, rows):
            x = (width - _row_width(row)) / 2
            for each in row:
                each.move(x, y)
                x += each.w + 22
            y += max(each.h for each in row) + (
                14 if row is not tops else (76 if is_lens else 104) if routed else 44
            )
        if len(tops) == len(bottoms) == 1:
            width = _line_up(tops[0], bottoms[0], "grad" if backward else "value", offset, width)
        blocks = [*tops, *bottoms]
        links = [] if routed or not tops else _links(tops, rows[1], backward)
        panels = [panel for each in blocks for panel in each.panels]
        labels = [label for each in blocks for label in each.labels]
        return _Draft(width, y - 12, panels, labels, links, len(rows) - 1)

    def best() -> _Draft:
        if snug:
            beside, stacked = (arrange(Look(12, 26, 22, True, stacks)) for stacks in (False, True))
            return beside if beside.w <= max(SNUG, stacked.w) else stacked
        for look, width in _looks():
            if is_lens and not look.font:  # a lens is for numbers, whatever room they take
                return arrange(Look(12, 26, 22, True))
            draft = arrange(look)
            if draft.w <= width and draft.h <= TALL and draft.rows <= (1 if outputs else 3):
                return draft
        return arrange(Look(0, 0, 0, True))

    w, h, panels, labels, links, _ = best()
    return staged(w, h, panels, [scene.text(*label) for label in labels], links)


class _Draft(NamedTuple):
    w: int
    h: int
    panels: list[Panel]
    labels: list[_Label]
    links: list[list[float]]
    rows: int


def staged(
    w: int, h: int, panels: list[Panel], labels: list[Shape], links: list[list[float]], crossing: bool = False
) -> Stage:
    """A stage, as yet with no routes or tags. A panel's backing hides the routes that pass behind it."""
    curves = (scene.curve_down(Area(x0, y0, 0, 0), Area(x1, y1, 0, 0)) for x0, y0, x1, y1 in links)
    shapes = [scene.path(scene.spelled(curve), "route", 2) for curve in curves]
    for panel in panels:
        area = scene.area_of(panel)
        shapes.append(scene.rect(area._replace(y=area.y + 1, h=area.h - 2), "backing"))
        for k in range(0 if panel["cw"] else 2):
            slot = Slot(tensor=panel["tensor"], shows="stats", part=panel["part"], index=k)
            shapes.append(scene.filled_by(scene.text(area.x, area.bottom + 13 * (k + 1), ""), slot))
    routes, tags = scene.no_overlay(), scene.no_overlay()
    return Stage(w=w, h=h, shapes=shapes + labels, panels=panels, crossing=crossing, routes=routes, tags=tags)


def _line_up(top: _Block, bottom: _Block, part: PartName, offset: int | None, width: int) -> int:
    """Put the two panels that routes join one above the other, and return the width that this takes."""
    a, b = top.port(part), bottom.port(part)
    straight = offset is not None and a["cw"] == b["cw"]
    bottom.move(
        a["x"] - b["x"] + (offset * a["cw"] if offset is not None and straight else (a["w"] - b["w"]) / 2), 0
    )
    left, right = min(top.x, bottom.x), max(top.x + top.w, bottom.x + bottom.w)
    width = max(width, round(right - left))
    for block in (top, bottom):
        block.move((width - right - left) / 2, 0)
    return width


def _row_width(row: Sequence[_Block]) -> int:
    return sum(block.w + 22 for block in row) - 22


def _wrap(blocks: Sequence[_Block], width: int) -> list[list[_Block]]:
    rows: list[list[_Block]] = [[]]
    for block in blocks:
        if rows[-1] and _row_width([*rows[-1], block]) > width:
            rows.append([])
        rows[-1].append(block)
    return rows


def _links(tops: Sequence[_Block], bottoms: Sequence[_Block], backward: bool) -> list[list[float]]:
    """Where there are no routes between cells, one line joins each operand to the result.

    The lines of several results meet first, since it is not known which operands each of them reaches.
    """
    part: PartName = "grad" if backward else "value"
    y = 4 + max(block.h for block in tops)
    ports = [
        [panel for block in row if (panel := block.port(part))["part"] == part] for row in (tops, bottoms)
    ]
    starts = [[p["x"] + p["w"] / 2, p["y"] + p["h"] + 2 if p["cw"] else y] for p in ports[0]]
    ends = [[end["x"] + end["w"] / 2, end["y"] - (3 if end["cw"] else 20)] for end in ports[1]]
    if len(starts) < 2 or not ends:
        start = next(iter(ports[0]), tops[0].port(part))
        return [[start["x"] + start["w"] / 2, y, *end] for end in ends]
    knot = [sum(x for x, _ in starts) / len(starts), (y + min(end[1] for end in ends)) / 2]
    return [*([*start, *knot] for start in starts), *([*knot, *end] for end in ends)]


def crossing_stage(result: Tensor, left: Tensor, right: Tensor, backward: bool) -> Stage | None:
    """matmul as it is taught: each result stands where its row of `left` meets its column of `right`."""
    if any(len(t["shape"]) != 2 or _extent(t)[0] != t["shape"][1] for t in (result, left, right)):
        return None
    digits = max(tensor["digits"] for tensor in (result, left, right))
    for font, least, height in ((14, 44, 34), (13, 36, 29), (12, 30, 24)):

        def panel(
            tensor: Tensor, part: PartName, look: tuple[int, int, int] = (font, least, height)
        ) -> Panel:
            return numbered({**tensor, "digits": digits}, part, *look)

        def caption(tensor: Tensor, part: PartName) -> str:
            name = clipped(tensor["name"], 12)
            return name if part == "value" else f"∂L/∂{bracketed(name)}"

        lefts, rights = ([panel(each, part) for part in parts_of(each, backward)] for each in (left, right))
        middle = panel(result, "grad" if backward else "value")
        x, y, labels = 0, 10, []
        for each in lefts:
            each["x"] = x
            x += max(each["w"], text_width(caption(left, each["part"]), 13, bold=True)) + 14
        x += 8
        for each in rights:
            each["x"], each["y"] = x, y
            labels.append(
                _Label(x - 8, y + each["h"] // 2 + 4, caption(right, each["part"]), "label name end")
            )
            y += each["h"] + 10
        y += 12
        middle["x"] = x
        for each, tensor in (*((each, left) for each in lefts), (middle, result)):
            each["y"] = y
            labels.append(
                _Label(each["x"] + 1, y + each["h"] + 16, caption(tensor, each["part"]), "label name")
            )
        w, h = x + max(middle["w"] + 16, text_width(labels[-1].text, 13, bold=True)), y + middle["h"] + 22
        if w <= (NARROW if font > 12 else WIDE) and h <= TALL:
            return staged(w, h, [*lefts, *rights, middle], [scene.text(*each) for each in labels], [], True)
    return None
