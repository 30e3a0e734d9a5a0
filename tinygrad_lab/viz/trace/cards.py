"""The boxes of a graph: a card for each tensor, and a pill for each op or closed group."""

from .._numbers import clipped, text_width
from . import scene
from .panels import FEW_CELLS, coloured, is_row, numbered
from .plates import tile_size
from .scene import Area, parts_of, rect, text
from .schema import Panel, Scene, Shape, Tensor


def pill(label: str, detail: str | None) -> Scene:
    """A group has a line of detail, and looks like a pile."""
    w = max(text_width(label, bold=detail is not None), text_width(detail or "", 11)) + 16
    h, name = 24 if detail is None else 38, text(w / 2, 16, label, "title")
    if detail is None:
        return {"w": w, "h": h, "shapes": [rect(Area(0, 0, w, h), "face", h / 2), name], "panels": []}
    pile = [rect(Area(3, -3, w, h), "behind", 7), rect(Area(0, 0, w, h), "face", 7)]
    return {"w": w, "h": h, "shapes": [*pile, name, text(w / 2, 30, detail, "detail")], "panels": []}


def card(tensor: Tensor) -> Scene:
    """Numbers if they are few, else colours, else tiles."""
    if not tensor["grid"] or tensor["window"]:
        return _tiled_card(tensor)
    panels = [numbered(tensor, part, 12, 24, 21) for part in parts_of(tensor)]
    if panels[0]["w"] > (300 if is_row(tensor) else 200) or panels[0]["h"] > 90:
        if tensor["grid"]["count"] > FEW_CELLS:
            return _tiled_card(tensor)
        panels = [coloured(tensor, part, 72, 10) for part in parts_of(tensor)]
    w, h = panels[0]["w"], panels[0]["h"]
    beside = h > 1.15 * w and h > 45
    gap = 0 if is_row(tensor) else 5
    title, size = _heading(tensor)
    inner = (len(panels) * (w + gap) - gap, h) if beside else (w, len(panels) * (h + gap) - gap)
    width = max(inner[0] + 12, text_width(title, bold=True) + text_width(size, 11) + 20)
    for k, panel in enumerate(panels):
        panel["x"] = (width - inner[0]) // 2 + (k * (w + gap) if beside else 0)
        panel["y"] = 22 + (0 if beside else k * (h + gap))
    return framed(tensor, width, inner[1] + 28, panels)


def _heading(tensor: Tensor) -> tuple[str, str]:
    shape = tensor["shape"]
    return clipped(tensor["name"], 20), str(tuple(shape)) if len(shape) < 2 else "×".join(map(str, shape))


def framed(tensor: Tensor, w: int, h: int, panels: list[Panel], has_foot: bool = False) -> Scene:
    title, size = _heading(tensor)
    tip = Shape(tag="title", kind="", at={}, text=f"{tensor['name']}: {tensor['dtype']}, shape {size}")
    frame: Shape = {**rect(Area(0, 0, w, h), "frame", 7), "shapes": [tip]}
    shapes = [frame, text(7, 16, title, "name"), text(w - 7, h - 6 if has_foot else 16, size, "shape")]
    if has_foot:
        foot = scene.group(7, h - 6)
        shapes.append(
            scene.filled_by(foot, {"tensor": tensor["id"], "shows": "foot", "part": "grad", "index": 0})
        )
    return {"w": w, "h": h, "shapes": shapes, "panels": panels}


def _tiled_card(tensor: Tensor) -> Scene:
    """Its first tiles, and a line below for its shape and the share of zeros or the count of NaNs."""
    (title, size), own, parts = _heading(tensor), tensor.get("map"), parts_of(tensor)
    count, rows, columns = 1, 1, 1
    if own:
        count = min(len(own["captions"]), 4)
        rows, columns = (1 if axis is None else own["shape"][axis] for axis in (own["rows"], own["columns"]))
    is_beside = count == 1 and 3 * rows > columns // 4 and rows > 1
    w, h = tile_size((rows, columns), *((30, 30) if count > 1 else (50 if is_beside else 100, 44)))
    flags = (layer.get("flag", "") for layer in (tensor["value"], *tensor["grads"]) if layer)
    flag = max((text_width(words, 11, bold=True) for words in flags), default=0)
    across, down = (len(parts), 1) if is_beside else (count, len(parts))
    width = max(across * (w + 3) + 9, text_width(title, bold=True) + 14, text_width(size, 11) + flag + 22)
    panels = []
    for k, part in enumerate(parts):
        for tile in range(count):
            x = (width - across * (w + 3) + 3) // 2 + (k if is_beside else tile) * (w + 3)
            panels.append(scene.tile_panel(tensor, part, x, 22 + (not is_beside) * k * (h + 3), w, h, tile))
    return framed(tensor, width, 22 + down * (h + 3) + 15, panels, has_foot=True)
