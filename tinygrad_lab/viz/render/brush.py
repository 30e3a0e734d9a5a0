"""The parts of a saved picture as SVG text: cells, heat maps, cards and pills. This mirrors viz/cells.js."""

import html
import math
import re
from collections import defaultdict
from typing import NamedTuple

from .._numbers import Json, short
from ..trace.panels import cell_box
from ..trace.steps import Moment, layer_at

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
            self.text(card["w"] - 7, 16, card["size"], 11, t.quiet, "end"),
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
            return self._heat(tensor, panel, layer)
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

    def _heat(self, tensor: Json, panel: Json, layer: Json) -> str:
        t, (x, y, w, h) = self.theme, (panel[key] for key in "xywh")
        if not layer.get("heat"):
            return rect((x, y, w, h), 0, 2, f'fill="{t.wire}" fill-opacity=".12"')
        rows, cols = tensor["heat"]
        shapes: dict[str, str] = defaultdict(str)
        for k, code in enumerate(layer["heat"]):  # in units of one block
            row, col = divmod(k, cols)
            dot = code.isupper() and "stats" in panel  # in a card, a block is too small to have a shape
            shapes[code] += (
                f"M{col} {row}.5a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0" if dot else f"M{col} {row}h1v1h-1z"
            )
        shapes.pop("0", None)
        fill = t.grad if panel["part"] == "grad" else t.value
        paints = {
            code: f'fill="{t.text}"'
            if code == "!"
            else f'fill="{fill}" fill-opacity="{(ord(code.lower()) - 96) / 12:.2f}"'
            for code in shapes
        }
        lines = (
            self.text(x, y + h + 13 * k, line, 11, t.quiet)
            for k, line in enumerate(layer["stats"], 1)
            if panel.get("stats")
        )
        paths = "".join(f'<path d="{d}" {paints[code]}/>' for code, d in shapes.items())
        blocks = f'<g transform="translate({x:g} {y:g}) scale({w / cols:g} {h / rows:g})">{paths}</g>'
        return rect((x, y, w, h), 0, 2, f'fill="none" stroke="{t.line}"') + blocks + "".join(lines)
