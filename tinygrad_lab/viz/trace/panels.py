"""The geometry of cells, shared by the player and the saved pictures: cards in the graph, and close-ups.

A panel is one tensor's values or gradients: a grid of `cw` by `ch` cells, or one of its tiles if `cw` is 0.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._numbers import Json, bracketed, clipped, text_width
from .plates import tile_size

PLANE_GAP = 6
FEW_CELLS = 48  # a tensor with more also has tiles, for where its cells would be too small
ROW_CELLS = 12  # a vector longer than this wraps
NARROW, WIDE, TALL = 450, 700, 420  # a close-up beside its words, or above them


class Look(NamedTuple):
    """How a close-up draws cells."""

    font: int  # 0: colours only
    least: int  # cell width
    height: int
    stacked: bool  # a matrix's values and gradients: one above the other, or side by side


def grid_of(shape: Sequence[int]) -> Json:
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


def is_row(tensor: Json) -> bool:
    return bool(tensor["grid"]) and tensor["grid"]["count"] <= tensor["grid"]["cols"]


def cell_box(tensor: Json, panel: Json, cell: int) -> tuple[float, float, float, float]:
    rows, cols, across = (tensor["grid"][key] for key in ("rows", "cols", "across"))
    down, along = divmod(cell // (rows * cols), across)
    x = panel["x"] + along * (cols * panel["cw"] + PLANE_GAP) + cell % cols * panel["cw"]
    y = panel["y"] + down * (rows * panel["ch"] + PLANE_GAP) + cell // cols % rows * panel["ch"]
    return x, y, panel["cw"], panel["ch"]


def _extent(grid: Json) -> tuple[int, int]:
    """How many planes stand across, and how many down."""
    return grid["across"], math.ceil(grid["count"] / (grid["rows"] * grid["cols"] * grid["across"]))


def _panel(tensor: Json, part: str, cw: int, ch: int, font: int) -> Json:
    grid = tensor["grid"]
    across, down = _extent(grid)
    w, h = across * (grid["cols"] * cw + PLANE_GAP), down * (grid["rows"] * ch + PLANE_GAP)
    size = {"w": w - PLANE_GAP, "h": h - PLANE_GAP, "cw": cw, "ch": ch, "font": font}
    return {"tensor": tensor["id"], "part": part, "x": 0, "y": 0, **size}


def _tile(tensor: Json, part: str, w: int, h: int, tile: int = 0) -> Json:
    return {"tensor": tensor["id"], "part": part, "x": 0, "y": 0, "w": w, "h": h, "cw": 0, "tile": tile}


def _numbered(tensor: Json, part: str, font: int, least: int, height: int) -> Json:
    return _panel(tensor, part, max(least, math.ceil(tensor["digits"] * font) + 5), height, font)


def _coloured(tensor: Json, part: str, room: int, largest: int) -> Json:
    grid = tensor["grid"]
    across, down = _extent(grid)
    side = max(3, min(largest, room // max(across * grid["cols"], down * grid["rows"])))
    return _panel(tensor, part, side, side, 0)


def card(tensor: Json) -> Json:
    """A tensor in the graph: numbers if they are few, else colours, else tiles."""
    parts = ["value", "grad"] if tensor["needs_grad"] else ["value"]
    if not tensor["grid"] or tensor["window"]:
        return _tiled_card(tensor, parts)
    panels = [_numbered(tensor, part, 12, 24, 21) for part in parts]
    if panels[0]["w"] > (300 if is_row(tensor) else 200) or panels[0]["h"] > 90:
        if tensor["grid"]["count"] > FEW_CELLS:
            return _tiled_card(tensor, parts)
        panels = [_coloured(tensor, part, 72, 10) for part in parts]
    w, h = panels[0]["w"], panels[0]["h"]
    beside = h > 1.15 * w and h > 45
    gap = 0 if is_row(tensor) and panels[0]["cw"] else 5
    title, size = _heading(tensor)
    inner = (len(panels) * (w + gap) - gap, h) if beside else (w, len(panels) * (h + gap) - gap)
    width = max(inner[0] + 12, text_width(title, bold=True) + text_width(size, 11) + 20)
    for k, panel in enumerate(panels):
        panel["x"] = (width - inner[0]) // 2 + (k * (w + gap) if beside else 0)
        panel["y"] = 22 + (0 if beside else k * (h + gap))
    return {"w": width, "h": inner[1] + 28, "title": title, "size": size, "panels": panels}


def _heading(tensor: Json) -> tuple[str, str]:
    shape = tensor["shape"]
    return clipped(tensor["name"], 20), str(tuple(shape)) if len(shape) < 2 else "×".join(map(str, shape))


def _tiled_card(tensor: Json, parts: Sequence[str]) -> Json:
    """Its first tiles, and a line below for its shape and the share of zeros or the count of NaNs."""
    (title, size), own = _heading(tensor), tensor.get("map")
    count = min(len(own["captions"]), 4) if own else 1
    cells = (
        [1 if own[axis] is None else own["shape"][own[axis]] for axis in ("rows", "columns")]
        if own
        else [1, 1]
    )
    is_beside = count == 1 and 3 * cells[0] > cells[1] // 4 and cells[0] > 1
    w, h = tile_size(
        (cells[0], cells[1]), 30 if count > 1 else 50 if is_beside else 100, 30 if count > 1 else 44
    )
    flags = (layer.get("flag", "") for layer in (tensor["value"], *tensor["grads"]) if layer)
    flag = max((text_width(text, 11, bold=True) for text in flags), default=0)
    across, down = (len(parts), 1) if is_beside else (count, len(parts))
    width = max(across * (w + 3) + 9, text_width(title, bold=True) + 14, text_width(size, 11) + flag + 22)
    panels = []
    for k, part in enumerate(parts):
        for tile in range(count):
            x = (width - across * (w + 3) + 3) // 2 + (k if is_beside else tile) * (w + 3)
            panels.append(_tile(tensor, part, w, h, tile) | {"x": x, "y": 22 + (not is_beside) * k * (h + 3)})
    height = 22 + down * (h + 3) + 15
    return {"w": width, "h": height, "title": title, "size": size, "panels": panels, "foot": height - 6}


class _Block:
    """A tensor's panels and labels, which move together."""

    def __init__(
        self, tensor: Json, parts: Sequence[str], look: Look, above: bool, tagged: bool, beside: bool
    ) -> None:
        self.beside = beside
        self.panels: list[Json] = []
        self.labels: list[Json] = []
        self.x, self.w, self.h = 0.0, 0, 0
        name = clipped(tensor["name"], 22)
        if is_row(tensor) and look.font:
            self._row(tensor, name, parts, look, above, tagged)
            return
        across = above or not look.stacked
        above = above or not tensor["grid"]  # a tile has its statistics below
        x = y = 0
        for part in sorted(parts, reverse=True) if across else parts:
            panel = _stage_panel(tensor, part, look)
            of_gradient = f"∂L/∂{bracketed(name)}" if len(name) <= 12 else "its gradient"
            caption = name if part == "value" else of_gradient
            window = _window_text(tensor) if part == "value" or len(parts) == 1 else ""
            foot = 30 if panel.get("stats") else 0
            extra = 14 * bool(_window_text(tensor) if across else window)  # a second line says which cells
            panel.update(x=x, y=y + (18 + extra if above else 0))
            self.panels.append(panel)
            line = y + (12 if above else panel["h"] + 15)
            self.labels.append(_label(x + 1, line + extra * (above and not window), caption, "name"))
            self.labels += [_label(x + 1, line + 14, window, "")] if window else []
            w = max(panel["w"], text_width(caption, 13, bold=True), text_width(window, 11))
            h = panel["h"] + foot + 19 + extra
            self.w, self.h = max(self.w, x + w), max(self.h, y + h)
            x, y = (x + w + 14, y) if across else (x, y + h + 9)

    def _row(
        self, tensor: Json, name: str, parts: Sequence[str], look: Look, above: bool, tagged: bool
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
            panel.update(x=indent, y=top + k * (look.height + 2))
        self.w, self.h = w + indent * (1 if beside else 2), top + h + (16 if tagged and not above else 0)
        if beside:
            self.labels.append(_label(indent - 7, h // 2 + 4, name, "beside"))
        else:
            self.h += 0 if above else 19
            self.labels.append(_label(indent + w // 2, 13 if above else self.h - 4, name, "name middle"))

    def move(self, dx: float, dy: float) -> None:
        self.x += dx
        for part in (*self.panels, *self.labels):
            part.update(x=round(part["x"] + dx), y=round(part["y"] + dy))

    def port(self, part: str) -> Json:
        return next((panel for panel in self.panels if panel["part"] == part), self.panels[0])


def _label(x: float, y: float, text: str, style: str) -> Json:
    return {"x": x, "y": y, "text": text, "style": style}


def _window_text(tensor: Json) -> str:
    window = tensor["window"]
    if not window or [stop - start for start, stop in window] == tensor["shape"]:
        return ""
    return f"[{', '.join(str(a) if b == a + 1 else f'{a}:{b}' for a, b in window)}]"


def _stage_panel(tensor: Json, part: str, look: Look) -> Json:
    if not tensor["grid"]:
        return {**_tile(tensor, part, 144, 40), "stats": True}
    if look.font:
        return _numbered(tensor, part, look.font, look.least, look.height)
    return _coloured(tensor, part, 130, 16)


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
    outputs: Sequence[Json],
    inputs: Sequence[Json],
    backward: bool,
    tagged: bool,
    routed: bool,
    offset: int | None = None,
) -> Json:
    """A step's close-up: results above, operands below, and room between them for the routes.

    If every route moves its cell by the same `offset`, the operand moves with them, so they run straight.
    """

    is_lens = any(tensor["window"] for tensor in (*outputs, *inputs))
    digits = max((tensor["digits"] for tensor in (*outputs, *inputs)), default=0)

    def arrange(look: Look) -> Json:
        def block(tensor: Json, above: bool) -> _Block:
            tensor = tensor if offset is None else {**tensor, "digits": digits}
            if not routed and not look.font and tensor.get("map", {}).get("count") == 1:
                tensor = {**tensor, "grid": None}
            parts = ["value", "grad"] if backward and tensor["needs_grad"] else ["value"]
            beside = all(
                len(other["name"]) <= 5 and not other["window"] for other in (outputs if above else inputs)
            )
            return _Block(tensor, parts if above else parts[::-1], look, above, tagged, beside)

        tops, bottoms = [block(t, True) for t in outputs], [block(t, False) for t in inputs]
        rows = [tops, *_wrap(bottoms, WIDE + 140 * is_lens if outputs else NARROW + 40)]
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
        panels, labels = (
            [part for each in blocks for part in getattr(each, key)] for key in ("panels", "labels")
        )
        return {
            "w": width,
            "h": y - 12,
            "panels": panels,
            "labels": labels,
            "links": links,
            "rows": len(rows) - 1,
        }

    for look, width in _looks():
        if is_lens and not look.font:  # a lens is for numbers, whatever room they take
            return arrange(Look(12, 26, 22, True))
        result = arrange(look)
        if result["w"] <= width and result["h"] <= TALL and result["rows"] <= (1 if outputs else 3):
            return result
    return arrange(Look(0, 0, 0, True))


def _line_up(top: _Block, bottom: _Block, part: str, offset: int | None, width: int) -> int:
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
    """Where there are no routes between cells, one line joins each operand to the result."""
    part = "grad" if backward else "value"
    start, y = tops[0].port(part), 2 + max(block.h for block in tops)
    ends = [panel for block in bottoms if (panel := block.port(part))["part"] == part]
    return [
        [start["x"] + start["w"] / 2, y + 2, end["x"] + end["w"] / 2, end["y"] - (3 if end["cw"] else 20)]
        for end in ends
    ]


def crossing_stage(result: Json, left: Json, right: Json, backward: bool) -> Json | None:
    """matmul as it is taught: each result stands where its row of `left` meets its column of `right`."""
    if any(len(t["shape"]) != 2 or t["grid"]["cols"] != t["shape"][1] for t in (result, left, right)):
        return None
    digits = max(tensor["digits"] for tensor in (result, left, right))
    for font, least, height in ((14, 44, 34), (13, 36, 29), (12, 30, 24)):

        def panel(tensor: Json, part: str, look: tuple[int, int, int] = (font, least, height)) -> Json:
            return _numbered({**tensor, "digits": digits}, part, *look)

        def parts(tensor: Json) -> list[str]:
            return ["value", "grad"] if backward and tensor["needs_grad"] else ["value"]

        def caption(tensor: Json, part: str) -> str:
            name = clipped(tensor["name"], 12)
            return name if part == "value" else f"∂L/∂{bracketed(name)}"

        lefts, rights = [panel(left, p) for p in parts(left)], [panel(right, p) for p in parts(right)]
        middle = panel(result, "grad" if backward else "value")
        x, y, labels = 0, 10, []
        for each in lefts:
            each["x"] = x
            x += max(each["w"], text_width(caption(left, each["part"]), 13, bold=True)) + 14
        x += 8
        for each in rights:
            each.update(x=x, y=y)
            labels.append(_label(x - 8, y + each["h"] // 2 + 4, caption(right, each["part"]), "beside"))
            y += each["h"] + 10
        y += 12
        middle["x"] = x
        for each, tensor in (*((each, left) for each in lefts), (middle, result)):
            each["y"] = y
            labels.append(_label(each["x"] + 1, y + each["h"] + 16, caption(tensor, each["part"]), "name"))
        w, h = x + max(middle["w"] + 16, text_width(labels[-1]["text"], 13, bold=True)), y + middle["h"] + 22
        if w <= (NARROW if font > 12 else WIDE) and h <= TALL:
            return {
                "w": w,
                "h": h,
                "panels": [*lefts, *rights, middle],
                "labels": labels,
                "links": [],
                "crossing": True,
            }
    return None
