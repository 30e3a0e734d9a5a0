"""The parts of a saved picture as SVG text: cells, tiles, cards, plates and pills."""

import html
import math
import re
from typing import NamedTuple

from .._numbers import Json, short
from ..trace.panels import cell_box
from ..trace.steps import Moment, layer_at
from .tiles import image_url

Box = tuple[float, float, float, float]
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STYLES = {
    "": "",
    "bold": ' font-weight="600"',
    "code": ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace"',
    "maths": ' font-family="DejaVu Sans, Verdana, sans-serif"',  # it has every sign that a formula uses
}


class Theme(NamedTuple):
    paper: str
    ground: str
    soft: str
    line: str
    wire: str
    quiet: str
    text: str
    grad_ink: str
    tie: str
    good: str
    alarm: str
    value: str = "#3b7cf0"
    grad: str = "#f06a1d"

    @property
    def value_ink(self) -> str:
        return self.value

    def hue(self, phase: str) -> str:
        return "#db5815" if phase == "backward" else self.value

    def solid(self, phase: str) -> str:
        return "#c2410c" if phase == "backward" else "#2563d6"


THEMES = {
    "light": Theme(
        paper="#ffffff", ground="#f9fafb", soft="#eef0f3", line="#d4d8df", wire="#a5afbc", quiet="#616873",
        text="#1a1f27", grad_ink="#973407", tie="#7644cc", good="#0d704a", alarm="#cc1f4e",
    ),
    "dark": Theme(
        paper="#212121", ground="#262728", soft="#2f3134", line="#464a51", wire="#6e7785", quiet="#ababab",
        text="#e9e9e9", grad_ink="#f89568", tie="#a977ff", good="#59bd97", alarm="#f24574",
    ),
}  # fmt: skip


def escaped(text: str) -> str:
    return html.escape(NOT_XML.sub("\ufffd", text))


def rect(box: Box, inset: float, radius: float, paint: str) -> str:
    x, y, w, h = box
    return (
        f'<rect x="{x + inset:g}" y="{y + inset:g}" width="{w - 2 * inset:g}" '
        f'height="{h - 2 * inset:g}" rx="{radius:g}" {paint}/>'
    )


class Brush:
    def __init__(self, trace: Json, theme: Theme) -> None:
        self.trace, self.theme = trace, theme

    def text(
        self, x: float, y: float, text: str, size: float, colour: str, anchor: str = "", style: str = ""
    ) -> str:
        look = f' text-anchor="{anchor}"' if anchor else ""
        look += _STYLES[style]
        return f'<text x="{x:g}" y="{y:g}" font-size="{size:g}" fill="{colour}"{look}>{escaped(text)}</text>'

    def badge(self, x: float, y: float) -> str:
        return f'<circle cx="{x:g}" cy="{y:g}" r="7" fill="{self.theme.alarm}"/>' + self.text(
            x, y + 4, "!", 11, "#fff", "middle", "bold"
        )

    def card(self, card: Json, hue: str | None) -> str:
        t = self.theme
        paint = f'fill="{t.paper}" stroke="{hue or t.line}" stroke-width="{1.8 if hue else 1.2}"'
        title, size = (
            self.text(7, 16, card["title"], 12, t.text, style="bold"),
            self.text(card["w"] - 7, card.get("foot", 16), card["size"], 11, t.quiet, "end"),
        )
        return rect((0, 0, card["w"], card["h"]), 0, 7, paint) + title + size

    def pill(self, box: Json, phase: str | None) -> str:
        t, item, w, h = self.theme, self.trace["items"][box["item"]], box["w"], box["h"]
        plain = f'fill="{t.soft}" stroke="{t.line if item["kind"] == "op" else t.wire}"'
        paint, ink, quiet = (
            (f'fill="{t.solid(phase)}"', "#fff", "#fff") if phase else (plain, t.text, t.quiet)
        )
        first, last = item["time"]
        badge = (
            self.badge(w - 3, -1)
            if any(first <= mark["time"] <= last for mark in self.trace["marks"])
            else ""
        )
        if item["kind"] == "op":
            return (
                rect((0, 0, w, h), 0, h / 2, paint)
                + self.text(w / 2, 16, item["label"], 12, ink, "middle")
                + badge
            )
        words = self.text(w / 2, 16, item["label"], 12, ink, "middle", "bold") + self.text(
            w / 2, 30, item["detail"].removesuffix(" ▸"), 11, quiet, "middle"
        )
        return rect((3, -3, w, h), 0, 7, plain) + rect((0, 0, w, h), 0, 7, paint) + words + badge

    def panel(self, panel: Json, moment: Moment) -> str:
        tensor = self.trace["tensors"][panel["tensor"]]
        layer = layer_at(tensor, panel["part"], moment) or {}
        if not panel["cw"]:
            return self._tile(tensor, panel, layer)
        cells = layer.get("cells") or [None] * tensor["grid"]["count"]
        return "".join(
            self._cell(cell_box(tensor, panel, k), panel, x, layer.get("scale", 0))
            for k, x in enumerate(cells)
        )

    def _cell(self, box: Box, panel: Json, number: float | str | None, scale: float) -> str:
        t, font, is_grad = self.theme, panel["font"], panel["part"] == "grad"
        inset, radius = (1, 3) if font else (0.5, 1)
        if number is None:
            return rect(box, inset, radius, f'fill="{t.wire}" fill-opacity=".12"')
        x = float(number)
        fill, ink = (t.grad, t.grad_ink) if is_grad else (t.value, t.text)
        if not math.isfinite(x):
            fill, ink, depth = t.text, t.paper, 1.0
        elif x == 0:
            ink, depth = t.quiet, 0.06
        else:
            depth = 0.12 + 0.28 * abs(x) / scale if font else 0.15 + 0.8 * abs(x) / scale
        shape = rect(
            box,
            inset,
            min(box[2:]) / 2 - inset if x < 0 else radius,
            f'fill="{fill}" fill-opacity="{depth:.2f}"',
        )
        centre = box[0] + box[2] / 2, box[1] + box[3] / 2 + 0.35 * font
        return shape + (self.text(*centre, short(x), font, ink, "middle", "bold" * is_grad) if font else "")

    def _tile(self, tensor: Json, panel: Json, layer: Json, skipped: int = 0) -> str:
        t, (x, y, w, h), own = self.theme, (panel[key] for key in "xywh"), tensor.get("map")
        tiles = layer["tiles"][str(self._sample(own))] if own and "tiles" in layer else []
        if not own or skipped + panel["tile"] >= len(tiles):
            return rect((x, y, w, h), 0, 0, f'fill="{t.wire}" fill-opacity=".12"')
        letters, (rows, columns) = tiles[skipped + panel["tile"]], own["pixels"]
        picture = (
            f'<image href="{image_url(letters, columns, panel["part"])}" x="{x:g}" y="{y:g}" width="{w:g}" '
            f'height="{h:g}" preserveAspectRatio="none" image-rendering="optimizeSpeed"/>'
        )
        picture += rect((x, y, w, h), 0, 0, f'fill="none" stroke="{t.line}"')
        for match in re.finditer("!", letters) if letters.count("!") <= 12 else ():
            row, column = divmod(match.start(), columns)
            ring = (x + w * (column + 0.5) / columns - 4.5, y + h * (row + 0.5) / rows - 4.5, 9, 9)
            picture += rect(ring, 0, 4.5, f'fill="none" stroke="{t.text}" stroke-width="1.5"')
        lines = enumerate(layer["stats"] if panel.get("stats") else (), 1)
        return picture + "".join(self.text(x, y + h + 13 * k, line, 11, t.quiet) for k, line in lines)

    def _sample(self, own: Json) -> int:
        return 0 if own["sample"] is None else self.trace["samples"]["held"][0] % own["shape"][own["sample"]]

    def flag(self, tensor: Json, moment: Moment) -> str:
        layers = [layer for part in ("grad", "value") if (layer := layer_at(tensor, part, moment))]
        said = next((layer for layer in reversed(layers) if layer.get("broken")), layers[0] if layers else {})
        if "foot" not in tensor["card"] or not said.get("flag"):
            return ""
        x, y = 7, tensor["card"]["foot"]
        return self.text(x, y, said["flag"], 11, self.theme.alarm if said["broken"] else self.theme.quiet)

    def shapes(self, shapes: list[Json]) -> str:
        """What Python has placed already: see trace/scene.py."""

        def drawn(shape: Json) -> str:
            ink = getattr(self.theme, shape["ink"])
            if "d" in shape:
                return f'<path d="{escaped(shape["d"])}" fill="{ink}" fill-opacity=".75"/>'
            x, y, size, anchor = (shape[key] for key in ("x", "y", "size", "anchor"))
            anchor = {"start": "", "middle": "middle"}.get(anchor, "end")
            text = self.text(x, y, shape["text"], size, ink, anchor, "bold" * (size >= 12))
            return f'<g transform="rotate(-90 {x:g} {y:g})">{text}</g>' if shape["anchor"] == "up" else text

        return "".join(map(drawn, shapes))

    def plate(self, tensor: Json, moment: Moment) -> str:
        """Its first tiles, or those that the lens is on."""
        plate, own, frame = tensor["plate"], tensor["map"], tensor.get("frame", [])
        counted = [
            k for k in range(len(own["shape"])) if k not in (own["rows"], own["columns"], own["sample"])
        ]
        lensed = -1
        if frame and (own["sample"] is None or frame[own["sample"]][0] == self._sample(own)):
            lensed = sum(frame[k][0] * math.prod(own["shape"][j] for j in counted if j > k) for k in counted)
            lensed -= own["first"]
        skipped = lensed - lensed % plate["per_page"] if 0 <= lensed < len(own["captions"]) else 0
        pieces = [self.shapes(plate["shapes"])]
        for panel in (panel for panel in plate["panels"] if skipped + panel["tile"] < len(own["captions"])):
            pieces.append(self._tile(tensor, panel, layer_at(tensor, panel["part"], moment) or {}, skipped))
            if plate["per_page"] > 1 and panel["part"] == "value":
                caption, middle = own["captions"][skipped + panel["tile"]], panel["x"] + panel["w"] / 2
                pieces.append(self.text(middle, panel["y"] - 4, caption, 11, self.theme.quiet, "middle"))
            if skipped + panel["tile"] == lensed:
                pieces.append(self._lens(frame, own, panel))
        for part, (x, y) in plate["summaries"].items():
            shapes = (layer_at(tensor, part, moment) or {}).get("shapes", [])
            pieces.append(f'<g transform="translate({x:g} {y:g})">{self.shapes(shapes)}</g>')
        return "".join(pieces)

    def _lens(self, frame: list[list[int]], own: Json, panel: Json) -> str:
        def span(axis: int | None, at: float, size: float) -> tuple[float, float]:
            start, stop = (0, 1) if axis is None else (k / own["shape"][axis] for k in frame[axis])
            length = max(6, size * (stop - start)) + 2
            return at + size * (start + stop) / 2 - length / 2, length

        (x, w), (y, h) = (
            span(own["columns"], panel["x"], panel["w"]),
            span(own["rows"], panel["y"], panel["h"]),
        )
        return rect((x, y, w, h), 0, 1.5, f'fill="none" stroke="{self.theme.text}" stroke-width="2"')
