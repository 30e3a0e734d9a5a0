"""A run as HTML that needs no kernel. The plots are images that stretch, and all words stay text."""

import base64
import functools
import itertools
import math
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from ..._paths import data_dir
from .._numbers import clipped, percent, precise, rough
from .findings import Finding
from .history import History

_BLUE, _ORANGE, _GREEN, _VIOLET = (59, 124, 240), (240, 106, 29), (18, 160, 106), (148, 85, 255)
_MAPS = {  # the title, the colour, and whether the scale is in powers of ten
    "gradient": ("Gradient norm", _ORANGE, True),
    "activation": ("Activations, root mean square", _BLUE, True),
    "update": ("Update ÷ weights", _GREEN, True),
    "dead": ("Dead units", _VIOLET, False),
    "saturated": ("Saturated activations", _VIOLET, False),
}
_LINE = 14  # pixels for a row with a label
_DECADES = 12  # at most, in one colour scale


@functools.cache
def style() -> str:
    """The style sheet, with the player's colours."""
    player, own = (
        (data_dir("viz") / name).read_text(encoding="utf-8") for name in ("player.css", "watch.css")
    )
    colours = re.findall(r"--[\w-]+: [^;]+;", player.partition(".player {")[2].partition("}")[0])
    return f".tl-watch, .tl-lab {{ {' '.join(colours)} }}\n{own}"


def _div(classes: str, *content: str, look: str = "") -> str:
    return f'<div class="{classes}"' + f' style="{look}"' * bool(look) + f">{''.join(content)}</div>"


def card(title: str, facts: Sequence[tuple[str, str]], charts: str, notes: str) -> str:
    numbers = "".join(f'<span>{name} <b data-name="{name}">{value}</b></span> ' for name, value in facts)
    heading = _div("tl-w-heading", f"<b>{escape(title)}</b> ", numbers)
    return f"<style>{style()}</style>{_div('tl-watch', heading, charts, notes)}"


def findings(
    found: Sequence[Finding],
    players: Mapping[int, tuple[int, str]],
    steps: int,
    is_running: bool,
    others: Sequence[str] = (),
) -> str:
    """Each step's player comes once, after the last finding that began there."""
    parts = []
    for k, finding in enumerate(found):
        head = f"<b>✗ Step {finding.step:,}: {finding.kind}.</b>"
        parts.append(f'<p class="tl-w-finding">{head} {escape(finding.message)}</p>')
        if finding.step in players and all(later.step != finding.step for later in found[k + 1 :]):
            shown, player = players[finding.step]
            label = f"▶ Play step {shown:,}" + ", the nearest that was kept" * (shown != finding.step)
            layer = next(first.layer for first in found if first.step == finding.step)  # where it opens
            parts.append(
                f'<details data-layer="{escape(layer)}"><summary>{label}</summary>{player}</details>'
            )
    parts += others
    if found and is_running:
        parts.append(
            '<p class="tl-w-quiet">These steps can be played once the loop ends, or is interrupted.</p>'
        )
    elif not parts and steps:
        parts.append(f'<p class="tl-w-good">✓ Nothing wrong was found{" so far" * is_running}.</p>')
    elif not parts:
        parts.append('<p class="tl-w-quiet">No steps yet. A step is backward(), then optimizer.step().</p>')
    return _div("tl-w-findings", *parts)


def charts(history: History, labels: Mapping[str, str], found: Sequence[Finding], marked: int | None) -> str:
    if not len(history.steps):
        return ""
    count = _columns_to_draw(history, found)
    last, end = int(history.steps[count - 1]), count * history.span
    steps = [-math.inf, *(finding.step for finding in found)]
    lines = [
        _rule(b, end, "tl-w-alarm") for a, b in itertools.pairwise(steps) if b - a > end / 40 and b <= last
    ]
    over = "".join([*lines, _rule(marked, end, "tl-w-marked") if marked and marked < last else ""])
    flagged = {finding.layer for finding in found}
    maps = [
        (name, {layer: row[:count] for layer, row in rows.items()})
        for name in _MAPS
        if (rows := history[name])
    ]
    longest = max((len(clipped(labels[layer], 24)) for _, rows in maps for layer in rows), default=0)
    axis = _axis(last, end)
    panels = [_loss(history, count, over, axis, is_wide=len(maps) % 2 == 0)]
    panels += [
        _map(name, rows, history.latest.get(name, {}), labels, flagged, over, axis) for name, rows in maps
    ]
    if count < len(history.steps):
        words = f"The charts end at step {last:,}: after it, the loss is NaN or infinite."
        panels.append(_div("tl-w-wide tl-w-quiet", words))
    return _div("tl-w-frame", _div("tl-w-charts", *panels, look=f"--names:{max(6, longest)}ch"))


def _columns_to_draw(history: History, found: Sequence[Finding]) -> int:
    """Steps that are all NaN show nothing, and would squeeze those that led there into a sliver."""
    if all(finding.kind != "not finite" for finding in found):
        return len(history.steps)
    return int(np.flatnonzero(np.isfinite(history.loss)).max(initial=0)) + 1


def _rule(step: float, end: int, kind: str) -> str:
    return _div(f"tl-w-rule {kind}", look=f"left:{(step - 0.5) / end:.2%}")


def _axis(last: int, end: int) -> str:
    unit = 10 ** max(0, math.floor(math.log10(last / 4)))
    unit *= next(k for k in (1, 2, 5, 10) if last <= 4.5 * k * unit)
    ticks = sorted({1, *range(unit, last + 1, unit)})
    return "".join(f'<span style="left:{(step - 0.5) / end:.1%}">{step:,}</span> ' for step in ticks)


def _panel(
    title: str, key: str, names: str, plot: str, latest: str, axis: str, height: float, kind: str
) -> str:
    return _div(
        f"tl-w-panel {kind}",
        _div("tl-w-title", f"<b>{title}</b> ", key),
        _div("tl-w-names", names),
        _div("tl-w-plot", plot, look=f"min-height:{height:.0f}px"),
        _div("tl-w-latest", latest),
        _div("tl-w-step", "step "),
        _div("tl-w-axis", axis),
    )


def _label(words: str, place: float, classes: str = "") -> str:
    return f'<span class="{classes}" style="top:{place:.2%}">{escape(words)}</span> '


def _image(kind: str, data: bytes, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(description)}" width="400" height="90" src="{source}">'


def power(exponent: int) -> str:
    return f"{10.0**exponent:g}" if -3 <= exponent <= 3 else f"1e{exponent}".replace("-", "−")


def _loss_ticks(low: float, high: float, is_log: bool) -> dict[float, str]:
    if is_log:
        first = math.floor(low)
        stride = max(1, math.ceil((high - first) / 4))
        return {k: power(k) for k in range(first, math.ceil(high) + stride, stride)}
    low, high = min(0, low), max(0, high)
    unit = 10.0 ** math.floor(math.log10((high - low) or 1))
    unit *= next(k for k in (0.25, 0.5, 1, 2, 5) if high - low <= 4 * k * unit)
    first = math.floor(low / unit)
    return {k * unit: precise(k * unit) for k in range(first, max(first + 1, math.ceil(high / unit)) + 1)}


def _loss(history: History, count: int, over: str, axis: str, is_wide: bool) -> str:
    """Each column's mean, inside a band from its least to its greatest."""
    known = np.isfinite(history.loss[:count])
    values = np.c_[history.loss, history.loss_range][:count][known].clip(-1e300, 1e300)
    if not len(values):
        return ""
    description = f"The loss went from {precise(values[0, 0])} to {precise(values[-1, 0])}"
    is_log = bool(values[:, 0].min() > 0 and values[:, 0].max() > 20 * values[:, 0].min())
    values = np.log10(values.clip(values[:, 0].min() / 100)) if is_log else values
    ticks = _loss_ticks(values.min(), values.max(), is_log)
    top, span = max(ticks), max(ticks) - min(ticks)
    xs, ys = (np.flatnonzero(known) + 0.5) / len(known) * 1000, 4 + (top - values) / span * 92

    def through(xs: np.ndarray, ys: np.ndarray) -> str:
        return "L".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys))

    places = {words: 4 + (top - value) / span * 92 for value, words in ticks.items()}
    grid = "".join(f"M0 {y:.1f}H1000" for y in places.values())
    line = 'fill="none" vector-effect="non-scaling-stroke" stroke-linecap="round" stroke-linejoin="round"'
    width = 1.7 if len(xs) > 1 else 7  # a single step is a dot
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 100" preserveAspectRatio="none">'
        f'<path d="{grid}" {line} stroke="#8794a6" stroke-opacity=".3"/>'
        f'<path d="M{through(xs, ys[:, 1])}L{through(xs[::-1], ys[::-1, 2])}" fill="#3b7cf0" opacity=".3"/>'
        f'<path d="M{through(xs, ys[:, 0])}h0" {line} stroke="#3b7cf0" stroke-width="{width}"/>'
        "</svg>"
    )
    names = "".join(_label(words, y / 100) for words, y in places.items())
    plot = _image("svg+xml", drawing.encode(), description) + over
    is_known = known[-1] and math.isfinite(history.latest_loss)
    latest = _label(rough(history.latest_loss), ys[-1, 0] / 100) if is_known else ""
    key = "<span>log scale</span>" * is_log
    return _panel("Loss", key, names, plot, latest, axis, 100, "tl-w-loss" + " tl-w-wide" * is_wide)


def _held(values: np.ndarray) -> np.ndarray:
    """Between close looks, a row keeps its last value."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), axis=1)
    return np.take_along_axis(values, latest, 1)


def _map(
    name: str,
    rows: Mapping[str, np.ndarray],
    newest: Mapping[str, float],
    labels: Mapping[str, str],
    flagged: set[str],
    over: str,
    axis: str,
) -> str:
    """A row for each layer, in which stronger colour means more."""
    title, colour, is_log = _MAPS[name]
    values = np.array(list(rows.values()))
    values = values if name == "gradient" else _held(values)
    if is_log:
        powers = np.log10(values, out=np.where(values == 0, -np.inf, np.nan), where=values > 0)
        seen = powers[np.isfinite(powers)] if np.isfinite(powers).any() else np.zeros(1)
        low = math.floor(
            max(np.quantile(seen, 0.1), np.median(seen) - _DECADES / 2)
        )  # outliers would flatten it
        high = max(math.ceil(min(seen.max(), low + _DECADES)), low + 1)
        levels, ends = (powers - low) / (high - low), (power(low), power(high))
    else:
        levels, ends = values, ("0", "100%")
    ramp = f"background:linear-gradient(90deg,rgba{(*colour, 0.08)},rgb{colour})"
    key = f'<span>{ends[0]} <i style="{ramp}"></i> {ends[1]}</span>'
    pitch = max(4, min(24, 80 // len(rows)), min(_LINE + 1, 400 // len(rows)))
    layers, names, latest = list(rows), "", ""
    for k in _labelled(layers, flagged, math.ceil(_LINE / pitch)):
        place, value = (k + 0.5) / len(rows), newest.get(layers[k], math.nan)
        names += _label(clipped(labels[layers[k]], 24), place, "tl-w-bad" * (layers[k] in flagged))
        latest += _label("–" if math.isnan(value) else rough(value) if is_log else percent(value), place)
    plot = _image("png", _png(levels, colour), f"{title}, for each layer over time") + over
    return _panel(title, key, names, plot, latest, axis, pitch * len(rows), "tl-w-map")


def _labelled(layers: list[str], flagged: set[str], gap: int) -> list[int]:
    """The rows whose names fit: those with a finding, the two ends, and then as many more as can be."""
    chosen: list[int] = []
    for k in [
        *(k for k, layer in enumerate(layers) if layer in flagged),
        0,
        len(layers) - 1,
        *range(len(layers)),
    ]:
        if all(abs(k - other) >= gap for other in chosen):
            chosen.append(k)
    return sorted(chosen)


def _png(levels: np.ndarray, colour: tuple[int, int, int]) -> bytes:
    """One colour in 64 opacities, so that it suits a light page and a dark one. NaN is left clear."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = np.nan_to_num(5.5 + 58 * levels.clip(0, 1)).astype(np.uint8)
    lines = np.pad(pixels, ((0, 0), (1, 0)))  # each begins with a filter type: none
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        [
            chunk(b"IHDR", struct.pack(">IIBBBBB", pixels.shape[1], len(pixels), 8, 3, 0, 0, 0)),
            chunk(b"PLTE", bytes(colour) * 64),
            chunk(b"tRNS", bytes(range(0, 256, 4))),
            chunk(b"IDAT", zlib.compress(lines.tobytes())),
            chunk(b"IEND", b""),
        ]
    )
