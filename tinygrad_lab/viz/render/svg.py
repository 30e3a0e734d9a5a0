"""Pictures that need no browser script: one step as a plain SVG, or all of them as a CSS animation.

The trace holds the scenes. This sets them on a page, where the player has its HTML.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from .._numbers import percent
from ..analysis.leaks import WARNING
from ..trace import scene
from ..trace.schema import Scene, Shown, Tensor, Trace
from ..trace.steps import Moment, marks_at, marks_on, moments, through_lens
from .brush import Brush, badge, element, escaped, moved
from .styles import Theme

SECONDS_PER_STEP = 1.8
_FONTS = "Inter, system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
_BAR, _WORDS, _PAD, _GAP = 44, 330, 18, 26
_STYLES = {
    "": {},
    "middle": {"text-anchor": "middle"},
    "bold": {"font-weight": "600"},
    "code": {"font-family": "DejaVu Sans Mono, Menlo, Consolas, monospace"},
    "maths": {"font-family": "DejaVu Sans, Verdana, sans-serif"},  # it has every sign that a formula uses
}
Paragraph = tuple[str, float, str, str]  # its words, size, colour and style


def _picture(tensor: Tensor) -> Scene:
    return tensor.get("plate") or tensor["card"]


class _Sheet:
    """The page of one level: a bar, the graph, and below it the close-up with its words."""

    def __init__(self, trace: Trace, level: int, theme: Theme, shown: list[Moment]) -> None:
        self.trace, self.level, self.theme = trace, trace["levels"][level], theme
        self.steps, self.drawn = moments(trace, level), dict[tuple[int, int], str]()
        self.near = {at: Brush(through_lens(trace, at), at, theme, self.drawn) for at in shown}
        stages = [self._shown(moment)["stage"] or scene.blank() for moment in shown]
        self.stage_w, with_graph = max(420, *(stage["w"] for stage in stages)), trace.get("graph", True)
        plates = (_picture(tensor)["w"] + 2 * _PAD for moment in shown for tensor in self._plated(moment))
        self.w = max(self.level["w"] * with_graph, self.stage_w + _WORDS + 3 * _PAD, *plates)
        self.plates_top = _BAR + (self.level["h"] + 4) * with_graph
        self.plates, self.words = (
            {at: self._plates(at) for at in shown},
            {at: self._words(at) for at in shown},
        )
        self.top = self.plates_top + max(h for _, h in self.plates.values())
        self.left = (self.w - self.stage_w - _WORDS - _PAD) / 2
        self.lower = max(*(stage["h"] for stage in stages), *(h for _, h in self.words.values())) + 2 * _PAD
        self.h = self.top + self.lower

    def _shown(self, moment: Moment) -> Shown:
        if moment.phase == "start":
            return self.level
        return self.near[moment].trace["items"][moment.item][moment.phase]

    def _plated(self, moment: Moment) -> list[Tensor]:
        shown = self._shown(moment)
        tensors = (self.near[moment].trace["tensors"][key] for key in shown["plates"])
        return [tensor for tensor in tensors if "plate" in tensor or not shown["stage"]]

    def _plates(self, moment: Moment) -> tuple[str, int]:
        """The step's large tensors, in centred rows, and the height that they take."""
        rows: list[list[Tensor]] = []
        for tensor in self._plated(moment):
            if not rows or sum(_picture(each)["w"] + _GAP for each in (*rows[-1], tensor)) > self.w:
                rows.append([])
            rows[-1].append(tensor)
        pieces, y, brush = [], 0, self.near[moment]
        for row in rows:
            x = (self.w + _GAP - sum(_picture(tensor)["w"] + _GAP for tensor in row)) / 2
            for tensor in row:
                body = brush.plate(tensor) if "plate" in tensor else "".join(brush.card(tensor))
                pieces.append(moved(x, self.plates_top + y + 12, body))
                x += _picture(tensor)["w"] + _GAP
            y += max(_picture(tensor)["h"] for tensor in row) + 12
        return "".join(pieces), y

    def _text(
        self, x: float, y: float, words: str, size: float, colour: str = "quiet", style: str = ""
    ) -> str:
        look = {"fill": self.theme.colour(colour), **_STYLES[style]}
        return element("text", {"x": x, "y": y, "font-size": size, **look}, escaped(words))

    def ground(self) -> str:
        w, h = self.w, self.h
        paper, ground, line, value, grad = map(
            self.theme.colour, ("paper", "ground", "line", "value", "grad")
        )
        return (
            f'<rect x=".5" y=".5" width="{w - 1}" height="{h - 1}" rx="10" fill="{paper}"/>'
            f'<path d="M.5 {self.top}H{w - 0.5}V{h - 10.5}a10 10 0 0 1 -10 10H10.5a10 10 0 0 1 -10 '
            f'-10z" fill="{ground}"/>'
            f'<path d="M0 {_BAR}H{w}M0 {self.plates_top}H{w}M0 {self.top}H{w}" stroke="{line}"/>'
            f'<rect x=".5" y=".5" width="{w - 1}" height="{h - 1}" rx="10" fill="none" stroke="{line}"/>'
            f'<rect x="{w - 152}" y="16" width="12" height="12" rx="2" fill="{value}" fill-opacity=".45"/>'
            f'<rect x="{w - 90}" y="16" width="12" height="12" rx="2" fill="{grad}" fill-opacity=".45"/>'
            + self._text(w - 135, 26, "value", 12)
            + self._text(w - 73, 26, "gradient", 12)
        )

    def layers(self, moment: Moment, moving: bool) -> Iterator[tuple[int, str]]:
        """The pieces of one step's picture, each with its depth."""
        yield 0, self._timeline(moment)
        if self.trace.get("graph", True):
            yield from self._graph(moment, (self.w - self.level["w"]) / 2, _BAR + 2)
        yield 5, self.plates[moment][0]
        if stage := self._shown(moment)["stage"]:
            x, y = self.left + (self.stage_w - stage["w"]) / 2, self.top + (self.lower - stage["h"]) / 2
            yield 5, moved(x, y, self.near[moment].stage(stage, moving))
        yield 5, moved(self.left + self.stage_w + _PAD, self.top + _PAD, self.words[moment][0])

    def _timeline(self, moment: Moment) -> str:
        k, last = self.steps.index(moment), len(self.steps) - 1
        unit, (value, grad) = (self.w - 300) / max(last, 1), map(self.theme.colour, ("value", "grad"))
        turn, at, end = 20 + unit * len(self.level["items"]), 20 + unit * k, 20 + unit * last
        bars = [
            (20, turn, value, 0.3),
            (turn, end, grad, 0.3),
            (20, min(at, turn), value, 1),
            (turn, at, grad, 1),
        ]
        line = "".join(
            f'<path d="M{a:g} 17H{b:g}" stroke="{c}" stroke-width="4" opacity="{o}"/>'
            for a, b, c, o in bars
            if b > a
        )
        names = "".join(
            self._text((a + b) / 2, 36, name, 11, style="middle")
            for (a, b, _, _), name in zip(bars, ("forward", "backward"))
            if b > a
        )
        thumb = f'<circle cx="{at:g}" cy="17" r="6.5" fill="{self.theme.colour("solid", moment.phase)}"/>'
        return line + names + thumb + self._text(self.w - 262, 26, f"step {k} of {last}", 12, "text")

    def _graph(self, moment: Moment, x: float, y: float) -> Iterator[tuple[int, str]]:
        brush, edges = Brush(self.trace, moment, self.theme, self.drawn), self.level["edges"]
        lit = (scene.path(edge["d"], f"edge {moment.phase}") for edge in edges if moment.item in edge["lit"])
        yield 1, moved(x, y, brush.shapes(scene.path(edge["d"], "edge") for edge in edges))
        yield 2, moved(x, y, brush.shapes(lit))
        for box in self.level["boxes"]:
            state = moment.phase if moment.item in box["lit"] else ""
            if "item" in box:
                item = self.trace["items"][box["item"]]
                (own,), others = brush.pieces(item["pill"], f"pill {item['kind']} {state}"), []
                own += brush.shapes([badge(box["w"] - 3, -1)]) if marks_on(self.trace, box["item"]) else ""
            else:
                own, *others = brush.card(self.trace["tensors"][box["tensor"]], state)
            yield 3, moved(x + box["x"], y + box["y"], own)
            yield from ((4, moved(x + box["x"], y + box["y"], panel)) for panel in others)

    def _paragraphs(self, moment: Moment) -> Iterator[Paragraph]:
        if moment.phase == "start":
            yield from ((self.level["heading"], 15, "text", "bold"), (self.level["text"], 12.5, "text", ""))
            return
        item = self.trace["items"][moment.item]
        side = item[moment.phase]
        yield f"{item['label']}, {moment.phase}", 15, "text", "bold"
        yield item["source"]["code"] if item["source"] else "", 12, "quiet", "code"
        yield from ((mark["note"], 12.5, "alarm", "bold") for mark in marks_at(self.trace, moment))
        if moment.phase == "backward":
            yield from ((note, 12.5, "alarm", "") for note in self.trace["notes"] if note.startswith(WARNING))
        yield from ((formula, 13, "text", "maths") for formula in side["formulas"])
        yield side["text"], 12.5, "text", ""
        yield side.get("working", ""), 12.5, "grad-ink", ""
        for tensor in self._plated(moment) if moment.phase == "backward" else ():
            if "why" in tensor and tensor["id"] not in item["outputs"]:
                yield tensor["why"], 12.5, "text", "bold"
                yield (
                    "; ".join(f"{percent(float(share))} {words}" for words, share in tensor["causes"][:4]),
                    12.5,
                    "tie",
                    "",
                )
        if check := side.get("check"):
            yield check["text"], 12.5, "good" if check["ok"] else "alarm", "bold"
        yield side["memory"], 11.5, "quiet", ""
        if any(tensor["map"]["sample"] is not None for tensor in self._plated(moment) if "map" in tensor):
            yield f"The tiles are those of sample {self.trace['samples']['held'][0]}.", 11.5, "quiet", ""

    def _words(self, moment: Moment) -> tuple[str, int]:
        pieces, y = [], 0.0
        for text, size, colour, style in self._paragraphs(moment):
            for line in textwrap.wrap(text, int(_WORDS / size / (0.62 if style else 0.54))):
                y += size * 1.42
                pieces.append(self._text(0, y - 4, line, size, colour, style))
            y += 8 if text else 0
        return "".join(pieces), round(y)

    def document(self, title: str, body: str) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.w}" height="{self.h}" '
            f'viewBox="0 0 {self.w} {self.h}" '
            f'role="img" font-family="{_FONTS}">'
            f"<title>{escaped(title)}</title>{self.ground()}{body}</svg>"
        )


def still(trace: Trace, level: int, step: int, theme: Theme) -> str:
    moment = moments(trace, level)[step]
    sheet = _Sheet(trace, level, theme, [moment])
    pieces = sorted(sheet.layers(moment, False), key=lambda pair: pair[0])
    return sheet.document(
        f"Step {step} of a forward and backward pass", "".join(piece for _, piece in pieces)
    )


def animated(trace: Trace, theme: Theme) -> str:
    """Each piece is drawn once, and shown during the steps that have it. With no CSS, the last step shows."""
    steps = moments(trace, 0)
    sheet = _Sheet(trace, 0, theme, steps)
    during: dict[tuple[int, str], list[int]] = defaultdict(list)
    for k, moment in enumerate(steps):
        for layer in dict.fromkeys(sheet.layers(moment, True)):
            during[layer].append(k)
    beats = len(steps) + 1  # the last step stays for two
    seconds = beats * SECONDS_PER_STEP
    names: dict[tuple[int, ...], str] = {}
    body = []
    for (_, piece), shown in sorted(during.items(), key=lambda pair: pair[0][0]):
        if len(shown) < len(steps):
            name = names.setdefault(tuple(shown), f"s{len(names)}")
            at_rest = "visible" if shown[-1] == len(steps) - 1 else "hidden"
            piece = f'<g class="{name}" visibility="{at_rest}">{piece}</g>'
        body.append(piece)

    def keyframes(shown: tuple[int, ...]) -> str:
        changes = [k for k in range(len(steps)) if k == 0 or (k in shown) != (k - 1 in shown)]
        stops = [*((100 * k / beats, k) for k in changes), (100, len(steps) - 1)]
        return "".join(f"{at:.3f}%{{visibility:{'visible' if k in shown else 'hidden'}}}" for at, k in stops)

    # It starts on the last step, so a first glance, or a screenshot, has every number.
    timing = f"{seconds:g}s step-end {-(len(steps) - 1) * SECONDS_PER_STEP:g}s infinite"
    rules = [
        f".{name}{{animation:{name} {timing}}}@keyframes {name}{{{keyframes(shown)}}}"
        for shown, name in names.items()
    ]
    stops = "".join(f"{at}%{{transform:var(--p{k})}}" for k, at in enumerate(range(0, 64, 8)))
    rules.append(
        f".go{{animation:go {SECONDS_PER_STEP}s linear infinite}}@keyframes "
        f"go{{{stops}64%,100%{{transform:var(--p8)}}}}"
    )
    style = f"<style>@media (prefers-reduced-motion:no-preference){{{''.join(rules)}}}</style>"
    return sheet.document("A forward and backward pass, step by step", style + "".join(body))
