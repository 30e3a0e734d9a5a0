"""Pictures that need no browser script: one step as a plain SVG, or all of them as a CSS animation.

The trace holds the geometry; this draws it as the player does, with every colour written out.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from .._numbers import Json
from ..trace.plates import percent
from ..trace.steps import Moment, marks_at, moments, through_lens
from .brush import Brush, Theme, escaped
from .closeup import close_up

SECONDS_PER_STEP = 1.8
_FONTS = "Inter, system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
_BAR, _WORDS, _PAD, _GAP = 44, 330, 18, 26


class _Sheet:
    """The page of one level: a bar, the graph, and below it the close-up with its words."""

    def __init__(self, trace: Json, level: int, theme: Theme, shown: list[Moment]) -> None:
        self.trace, self.level, self.brush, self.theme = (
            trace,
            trace["levels"][level],
            Brush(trace, theme),
            theme,
        )
        self.steps = moments(trace, level)
        self.near = {moment: Brush(through_lens(trace, moment), theme) for moment in shown}
        stages = [self._side(moment)["stage"] or {"w": 0, "h": 0} for moment in shown]
        self.stage_w = max(420, *(stage["w"] for stage in stages))
        with_graph = trace.get("graph", True)
        self.w = max(self.level["w"] * with_graph, self.stage_w + _WORDS + 3 * _PAD)
        self.w = max(
            self.w, *(self._size(t)[0] + 2 * _PAD for moment in shown for t in self._plated(moment)), 0
        )
        self.plates_top = _BAR + (self.level["h"] + 4) * with_graph
        self.top = self.plates_top + max(self._plates(moment)[1] for moment in shown)
        self.left = (self.w - self.stage_w - _WORDS - _PAD) / 2
        self.lower = (
            max(*(stage["h"] for stage in stages), *(self._words(moment)[1] for moment in shown)) + 2 * _PAD
        )
        self.h = self.top + self.lower

    def _side(self, moment: Moment) -> Json:
        return (
            self.level
            if moment.phase == "start"
            else self.near[moment].trace["items"][moment.item][moment.phase]
        )

    def _plated(self, moment: Moment) -> list[Json]:
        side = self._side(moment)
        tensors = (self.near[moment].trace["tensors"][key] for key in side.get("plates", ()))
        return [tensor for tensor in tensors if "plate" in tensor or not side["stage"]]

    def _size(self, tensor: Json) -> tuple[int, int]:
        box = tensor.get("plate") or tensor["card"]
        return box["w"], box["h"]

    def _plates(self, moment: Moment) -> tuple[str, int]:
        """The step's large tensors, in centred rows, and the height that they take."""
        rows: list[list[Json]] = []
        for tensor in self._plated(moment):
            if not rows or sum(self._size(t)[0] + _GAP for t in (*rows[-1], tensor)) > self.w:
                rows.append([])
            rows[-1].append(tensor)
        pieces, y = [], 0
        for row in rows:
            x = (self.w + _GAP - sum(self._size(tensor)[0] + _GAP for tensor in row)) / 2
            for tensor in row:
                body = (
                    self.near[moment].plate(tensor, moment)
                    if "plate" in tensor
                    else self._card(tensor, moment)
                )
                pieces.append(f'<g transform="translate({x:g} {self.plates_top + y + 12:g})">{body}</g>')
                x += self._size(tensor)[0] + _GAP
            y += max(self._size(tensor)[1] for tensor in row) + 12
        return "".join(pieces), y

    def _card(self, tensor: Json, moment: Moment) -> str:
        panels = "".join(self.brush.panel(panel, moment) for panel in tensor["card"]["panels"])
        return self.brush.card(tensor["card"], None) + panels + self.brush.flag(tensor, moment)

    def ground(self) -> str:
        t, w, h = self.theme, self.w, self.h
        return (
            f'<rect x=".5" y=".5" width="{w - 1}" height="{h - 1}" rx="10" fill="{t.paper}"/>'
            f'<path d="M.5 {self.top}H{w - 0.5}V{h - 10.5}a10 10 0 0 1 -10 10H10.5a10 10 0 0 1 -10 '
            f'-10z" fill="{t.ground}"/>'
            f'<path d="M0 {_BAR}H{w}M0 {self.plates_top}H{w}M0 {self.top}H{w}" stroke="{t.line}"/>'
            f'<rect x=".5" y=".5" width="{w - 1}" height="{h - 1}" rx="10" fill="none" stroke="{t.line}"/>'
            f'<rect x="{w - 152}" y="16" width="12" height="12" rx="2" fill="{t.value}" fill-opacity=".45"/>'
            f'<rect x="{w - 90}" y="16" width="12" height="12" rx="2" fill="{t.grad}" fill-opacity=".45"/>'
            + self.brush.text(w - 135, 26, "value", 12, t.quiet)
            + self.brush.text(w - 73, 26, "gradient", 12, t.quiet)
        )

    def layers(self, moment: Moment, moving: bool) -> Iterator[tuple[int, str]]:
        """The pieces of one step's picture, each with its depth."""
        yield 0, self._timeline(moment)
        if self.trace.get("graph", True):
            shift = f'<g transform="translate({(self.w - self.level["w"]) / 2:g} {_BAR + 2})">'
            yield from ((depth, f"{shift}{piece}</g>") for depth, piece in self._graph(moment))
        yield 5, self._plates(moment)[0]
        if stage := self._side(moment)["stage"]:
            x, y = self.left + (self.stage_w - stage["w"]) / 2, self.top + (self.lower - stage["h"]) / 2
            picture = close_up(self.near[moment], moment, stage, moving)
            yield 5, f'<g transform="translate({x:g} {y:g})">{picture}</g>'
        yield (
            5,
            f'<g transform="translate({self.left + self.stage_w + _PAD:g} {self.top + _PAD})">'
            f"{self._words(moment)[0]}</g>",
        )

    def _timeline(self, moment: Moment) -> str:
        t, k, last = self.theme, self.steps.index(moment), len(self.steps) - 1
        unit = (self.w - 300) / max(last, 1)
        turn, at = 20 + unit * len(self.level["items"]), 20 + unit * k
        bars = [
            (20, turn, t.value, 0.3),
            (turn, 20 + unit * last, t.grad, 0.3),
            (20, min(at, turn), t.value, 1),
            (turn, at, t.grad, 1),
        ]
        line = "".join(
            f'<path d="M{a:g} 17H{b:g}" stroke="{c}" stroke-width="4" opacity="{o}"/>'
            for a, b, c, o in bars
            if b > a
        )
        names = "".join(
            self.brush.text((a + b) / 2, 36, name, 11, t.quiet, "middle")
            for (a, b, _, _), name in zip(bars, ("forward", "backward"))
            if b > a
        )
        thumb = f'<circle cx="{at:g}" cy="17" r="6.5" fill="{t.solid(moment.phase)}"/>'
        return line + names + thumb + self.brush.text(self.w - 262, 26, f"step {k} of {last}", 12, t.text)

    def _graph(self, moment: Moment) -> Iterator[tuple[int, str]]:
        t, boxes = self.theme, self.level["boxes"]
        active = -1 if moment.phase == "start" else moment.item
        lit = [
            edge for edge in self.level["edges"] if any(boxes[k].get("item") == active for k in edge["ends"])
        ]
        touched, hue = {k for edge in lit for k in edge["ends"]}, t.hue(moment.phase)
        yield (
            1,
            "".join(
                f'<path d="{edge["d"]}" fill="none" stroke="{t.wire}" stroke-width="1.3"/>'
                for edge in self.level["edges"]
            ),
        )
        yield (
            2,
            "".join(f'<path d="{edge["d"]}" fill="none" stroke="{hue}" stroke-width="2"/>' for edge in lit),
        )
        for k, box in enumerate(boxes):
            place = f'<g transform="translate({box["x"]:g} {box["y"]:g})">'
            if "item" in box:
                yield (
                    3,
                    place + self.brush.pill(box, moment.phase if box["item"] == active else None) + "</g>",
                )
                continue
            card = self.trace["tensors"][box["tensor"]]["card"]
            yield 3, place + self.brush.card(card, hue if k in touched else None) + "</g>"
            yield from ((4, place + self.brush.panel(panel, moment) + "</g>") for panel in card["panels"])
            yield 4, place + self.brush.flag(self.trace["tensors"][box["tensor"]], moment) + "</g>"

    def _causes(self, moment: Moment) -> Iterator[tuple[str, float, str, str]]:
        results = self.trace["items"][moment.item]["outputs"] if moment.phase == "backward" else []
        for tensor in self._plated(moment) if results else ():
            if "why" in tensor and tensor["id"] not in results:
                yield tensor["why"], 12.5, self.theme.text, "bold"
                causes = "; ".join(f"{percent(share)} {words}" for words, share in tensor["causes"][:4])
                yield causes, 12.5, self.theme.tie, ""

    def _words(self, moment: Moment) -> tuple[str, int]:
        t, side = self.theme, self._side(moment)
        item = {} if moment.phase == "start" else self.trace["items"][moment.item]
        check = side.get("check")
        paragraphs = [
            (f"{item['label']}, {moment.phase}" if item else side["heading"], 15, t.text, "bold"),
            ((item.get("source") or {}).get("code"), 12, t.quiet, "code"),
            *((mark["note"], 12.5, t.alarm, "bold") for mark in marks_at(self.trace, moment)),
            *((formula, 13, t.text, "maths") for formula in side.get("formulas", ())),
            (side["text"], 12.5, t.text, ""),
            (side.get("working"), 12.5, t.grad_ink, ""),
            *self._causes(moment),
            (check and check["text"], 12.5, t.good if check and check["ok"] else t.alarm, "bold"),
            (side.get("memory"), 11.5, t.quiet, ""),
        ]
        pieces, y = [], 0.0
        for text, size, colour, style in paragraphs:
            for line in textwrap.wrap(text or "", int(_WORDS / size / (0.62 if style else 0.54))):
                y += size * 1.42
                pieces.append(self.brush.text(0, y - 4, line, size, colour, style=style))
            y += 8 if text else 0
        return "".join(pieces), round(y)

    def document(self, title: str, body: str) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.w}" height="{self.h}" '
            f'viewBox="0 0 {self.w} {self.h}" '
            f'role="img" font-family="{_FONTS}">'
            f"<title>{escaped(title)}</title>{self.ground()}{body}</svg>"
        )


def still(trace: Json, level: int, step: int, theme: Theme) -> str:
    moment = moments(trace, level)[step]
    sheet = _Sheet(trace, level, theme, [moment])
    pieces = sorted(sheet.layers(moment, False), key=lambda pair: pair[0])
    return sheet.document(
        f"Step {step} of a forward and backward pass", "".join(piece for _, piece in pieces)
    )


def animated(trace: Json, theme: Theme) -> str:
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
