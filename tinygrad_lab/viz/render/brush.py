"""A trace's scenes as SVG text, at one moment."""

import html
import math
import re
from collections.abc import Iterable, Iterator, Mapping

from .._numbers import short
from ..trace import scene
from ..trace.scene import Area
from ..trace.schema import Layer, Number, Panel, PartName, Scene, Shape, Slot, Stage, Tensor, Token, Trace
from ..trace.steps import Moment, layer_at, marks_at
from .styles import Chain, Theme, paint
from .tiles import image_url

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
THEMES = {"light": Theme(ink="#000000", paper="#ffffff"), "dark": Theme(ink="#ffffff", paper="#212121")}
_GEOMETRY = {"x", "y", "width", "height", "rx", "d", "transform", "stroke-width", "fill-opacity", "font-size"}
_RINGED = 12  # so few NaNs could be overlooked


def escaped(text: str) -> str:
    return html.escape(NOT_XML.sub("\ufffd", text))


def element(tag: str, attributes: Mapping[str, float | str], inside: str = "") -> str:
    spelled = "".join(
        f' {name}="{escaped(x)}"' if isinstance(x, str) else f' {name}="{x:g}"'
        for name, x in attributes.items()
    )
    return f"<{tag}{spelled}>{inside}</{tag}>" if inside else f"<{tag}{spelled}/>"


def moved(x: float, y: float, inside: str) -> str:
    return inside and element("g", {"transform": f"translate({x:g} {y:g})"}, inside)


def badge(x: float, y: float) -> Shape:
    """Marks are set after the layout, by `view.mark`, so a trace has no shapes for them."""
    return scene.group(x, y, [scene.rect(Area(-7, -7, 14, 14), radius=7), scene.text(0, 4, "!", "")], "badge")


class Brush:
    def __init__(self, trace: Trace, moment: Moment, theme: Theme, drawn: dict[tuple[int, int], str]) -> None:
        """`drawn` keeps the panels of cells, which most steps of an animation share."""
        self.trace, self.moment, self.theme, self.drawn = trace, moment, theme, drawn

    def shapes(self, shapes: Iterable[Shape], within: Chain = (), skipped: int = 0) -> str:
        return "".join(self._shape(shape, within, skipped) for shape in shapes)

    def _shape(self, shape: Shape, within: Chain, skipped: int) -> str:
        chain = (*within, f"{shape['tag']} {shape['kind']}")
        own = (
            self._content(shape["slot"], skipped)
            if "slot" in shape
            else shape.get("shapes", shape.get("text"))
        )
        inside = escaped(own) if isinstance(own, str) else self.shapes(own or (), chain)
        if not inside and shape["tag"] in ("g", "text"):
            return ""
        geometry = {name: x for name, x in shape["at"].items() if name in _GEOMETRY}  # a file may name others
        return element(shape["tag"], geometry | paint(chain, self.theme), inside)

    def _layer(self, tensor: int, part: PartName) -> Layer:
        return layer_at(self.trace["tensors"][tensor], part, self.moment) or {}

    def _content(self, slot: Slot, skipped: int) -> str | list[Shape] | None:
        layer, k = self._layer(slot["tensor"], slot["part"]), slot["index"]
        if slot["shows"] == "caption":
            return "".join(self.trace["tensors"][slot["tensor"]]["map"]["captions"][skipped + k :][:1])
        if slot["shows"] == "stats":
            return "".join(layer.get("stats", [])[k : k + 1])
        if slot["shows"] == "foot":
            return (layer or self._layer(slot["tensor"], "value")).get("foot")
        return layer.get("summary")

    def pieces(self, drawing: Scene, kind: str = "", skipped: int | None = None) -> Iterator[str]:
        """Its shapes, and then each panel. On a plate, `skipped` of the held tiles are on earlier pages."""
        yield self.shapes(drawing["shapes"], (f"g {kind}",), skipped or 0)
        for panel in drawing["panels"]:
            tensor, layer = (
                self.trace["tensors"][panel["tensor"]],
                self._layer(panel["tensor"], panel["part"]),
            )
            yield (
                self._cells(tensor, panel, layer)
                if panel["cw"]
                else self._tile(tensor, panel, layer, skipped)
            )

    def _cells(self, tensor: Tensor, panel: Panel, layer: Layer) -> str:
        key, grid, cells = (id(panel), id(layer.get("cells"))), tensor["grid"], layer.get("cells")
        if key not in self.drawn:
            self.drawn[key] = "".join(
                self._cell(scene.cell_area(grid, panel, k), panel, cells[k] if cells else None, layer)
                for k in range(grid["count"] if grid else 0)
            )
        return self.drawn[key]

    def _cell(self, area: Area, panel: Panel, number: Number | None, layer: Layer) -> str:
        """Colour says value or gradient, depth says size, and shape says sign: negative cells are round."""
        x, font = 0 if number is None else float(number), panel["font"]
        kind = "empty" if number is None else "broken" if not math.isfinite(x) else "plain" if x else "zero"
        inset, radius, least, more = (1, 3, 0.12, 0.28) if font else (0.5, 1, 0.15, 0.8)
        shapes = [scene.rect(area, "", min(area.w, area.h) / 2 - inset if x < 0 else radius, inset)]
        if kind == "plain":
            shapes[0]["at"]["fill-opacity"] = round(least + more * abs(x) / layer["scale"], 2)
        if font and number is not None:
            shapes.append(scene.text(area.cx, area.y + area.h / 2 + 0.35 * font, short(x), ""))
            shapes[1]["at"]["font-size"] = font
        return self.shapes(shapes, (f"g cell {panel['part']} {kind}",))

    def _tile(self, tensor: Tensor, panel: Panel, layer: Layer, skipped: int | None) -> str:
        area, own, k = scene.area_of(panel), tensor.get("map"), (skipped or 0) + panel["tile"]
        if own and own["first"] + k >= own["count"]:
            return ""
        axis = own["sample"] if own else None
        sample = self.trace["samples"]["held"][0] % own["shape"][axis] if own and axis is not None else 0
        tiles = layer.get("tiles", {}).get(str(sample), [])[k:]
        image, shapes = "", [scene.rect(area, "tile-frame" if own and tiles else "tile-frame empty")]
        if own and tiles:
            (rows, columns), (x, y, w, h) = own["pixels"], area
            look = {"preserveAspectRatio": "none", "image-rendering": "optimizeSpeed"}
            image = element(
                "image", {"href": image_url(tiles[0], columns, panel["part"]), **shapes[0]["at"], **look}
            )
            for match in re.finditer("!", tiles[0]) if tiles[0].count("!") <= _RINGED else ():
                row, column = divmod(match.start(), columns)
                ring = Area(x + w * (column + 0.5) / columns - 4.5, y + h * (row + 0.5) / rows - 4.5, 9, 9)
                shapes.append(scene.rect(ring, "ring", 4.5))
        frame = None if skipped is None else tensor.get("frame")
        if own and frame and (frame["sample"], frame["tile"]) == (sample, own["first"] + k):
            shapes.append(scene.group(area.x, area.y, [frame["outline"]]))
        return image + self.shapes(shapes)

    def card(self, tensor: Tensor, state: str = "") -> list[str]:
        """Its pieces, and a ring around each marked cell."""
        panels, marks = tensor["card"]["panels"], self.trace["marks"]
        cells = [m["cell"] for m in marks if m["tensor"] == tensor["id"] and m["cell"] is not None]
        areas = (scene.cell_area(tensor["grid"], panels[-1], cell) for cell in cells if panels[-1]["cw"])
        rings = self.shapes(scene.outline(area, "marked") for area in areas)
        return [*self.pieces(tensor["card"], f"card {state}"), rings]

    def plate(self, tensor: Tensor) -> str:
        """The page that the lens is on, if the trace holds it."""
        plate, own = tensor["plate"], tensor["map"]
        tile = tensor["frame"]["tile"] if "frame" in tensor else 0
        skipped = tile - tile % plate["per_page"] - own["first"]
        return "".join(self.pieces(plate, "", skipped if 0 <= skipped < len(own["captions"]) else 0))

    def stage(self, stage: Stage, moving: bool) -> str:
        routes, tags, within = stage["routes"], stage["tags"], (f"g {self.moment.phase}",)
        over = self.shapes([*routes["over"], *tags["over"], *self._marks(stage)], within)
        tokens = (self._token(token, within, moving) for token in (*routes["tokens"], *tags["tokens"]))
        return "".join(
            [self.shapes(routes["under"], within), *self.pieces(stage, self.moment.phase), over, *tokens]
        )

    def _marks(self, stage: Stage) -> Iterator[Shape]:
        part = "grad" if self.moment.phase == "backward" else "value"
        panels = {p["tensor"]: p for p in reversed(stage["panels"]) if p["cw"] and p["part"] == part}
        for mark in marks_at(self.trace, self.moment):
            if mark["cell"] is not None and mark["tensor"] in panels:
                grid = self.trace["tensors"][mark["tensor"]]["grid"]
                area = scene.cell_area(grid, panels[mark["tensor"]], mark["cell"])
                yield from (scene.outline(area, "marked"), badge(area.x + area.w - 1, area.y + 1))

    def _token(self, token: Token, within: Chain, moving: bool) -> str:
        w, h, curve, owner = token["w"], token["h"], token["curve"], token["value_of"]
        if token["rest"] is None or (owner is not None and not self.trace["tensors"][owner]["value"]):
            return ""
        shapes = [scene.rect(Area(-w / 2, -h / 2, w, h), radius=h / 2), scene.text(0, 4, token["text"], "")]
        attributes = {"transform": "translate({:.1f} {:.1f})".format(*scene.point_on(curve, token["rest"]))}
        if moving:  # in an animation, a number travels its whole route
            stops = (
                scene.point_on(curve, k / 8 if self.moment.phase == "backward" else 1 - k / 8)
                for k in range(9)
            )
            style = ";".join(f"--p{k}:translate({x:.0f}px,{y:.0f}px)" for k, (x, y) in enumerate(stops))
            attributes |= {"class": "go", "style": style}
        return element("g", attributes, self.shapes(shapes, (*within, f"g token {token['kind']}")))
