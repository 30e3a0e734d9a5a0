"""The ties lab's table, and its close-up of the first tie."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from .._numbers import listed, precise, short
from ._markup import cell, div, grid, largest, paragraph, sign, table, titled, verdict
from ._plots import ALARM, GRAD, TEXT, TIE, VALUE, WIRE, dot, fill, stroke, svg, text, through

_LIBRARIES = {"default": "tinygrad_lab", "pytorch": "PyTorch", "jax": "JAX"}


class Row(NamedTuple):
    label: str
    gradients: np.ndarray  # [input, cell]
    shares: np.ndarray  # [output, input, cell]: the slope that the rule uses
    libraries: list[str]


class Study(NamedTuple):
    formula: str
    names: list[str]
    inputs: np.ndarray  # [input, cell]
    output: np.ndarray
    grad: np.ndarray
    left: np.ndarray  # [output, input, cell]: the true slope on each side
    right: np.ndarray
    rows: list[Row]
    contest: bool  # cells compete for a gradient, as in a maximum; otherwise the op has a kink

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        sides = [np.tensordot(self.grad, slopes, 1) + 0.0 for slopes in (self.left, self.right)]
        return np.minimum(*sides), np.maximum(*sides)

    def conserves(self, row: Row) -> bool:
        """Output by output, so that errors of opposite signs cannot cancel."""
        return bool(np.allclose(row.shares.sum(axis=(1, 2))[self.grad != 0], 1))

    def tied(self) -> np.ndarray:
        return (self.left != self.right).any(axis=0)


def picture(study: Study, unknown: Sequence[str]) -> str:
    tied, scale = study.tied(), largest(study.inputs)
    inputs = [
        titled(name, grid(x, "value", name, scale, at))
        for name, x, at in zip(study.names, study.inputs, tied)
    ]
    result = titled(study.formula, grid(study.output, "value", "result", scale))
    arriving = titled("its gradient g", grid(study.grad, "grad", "g"))
    note = "The Rust libraries (topos, dfdx, numr, rust-autograd) were read from source, not run."
    if unknown:
        note += f" Nothing is claimed here for {listed(_LIBRARIES.get(name, name) for name in unknown)}."
    return div(
        "tl-section",
        div("tl-flow", *inputs, sign("→"), result, arriving),
        div("tl-scroll", _comparison(study)),
        paragraph(note, "tl-note"),
    ) + div("tl-section tl-ground tl-flow tl-middle", _close_up(study))


def _comparison(study: Study) -> str:
    (low, high), tied = study.interval(), study.tied()
    scale = largest(low, high)
    heads = [
        "Rule",
        *(f"∂L/∂{name}" for name in study.names),
        "Conserved?" if study.contest else "Valid?",
        "Used by",
    ]
    rows = [[f"<th>{head}</th>" for head in heads]]
    for row in study.rows:
        grids = [
            grid(values, "grad", f"{row.label} {name}", scale, at)
            for name, values, at in zip(study.names, row.gradients, tied)
        ]
        if study.contest:
            judged = verdict(study.conserves(row), _totals(study, row))
        else:
            inside = bool(((low <= row.gradients) & (row.gradients <= high)).all())
            judged = verdict(inside, "in the interval" if inside else "outside the interval")
        chips = " ".join(
            f'<span class="tl-chip">{_LIBRARIES.get(name, name)}</span>' for name in row.libraries
        )
        columns = [*grids, judged, chips or '<span class="tl-note">none of these</span>']
        rows.append([f'<th class="tl-rule">{escape(row.label)}</th>', *(f"<td>{c}</td>" for c in columns)])
    spans = [
        table([map(_span, lows, highs)], f"interval {n}") for n, lows, highs in zip(study.names, low, high)
    ]
    meaning = '<td colspan="2" class="tl-note">A subgradient lies between the slopes on either side.</td>'
    rows.append(['<th class="tl-rule">interval</th>', *(f"<td>{span}</td>" for span in spans), meaning])
    return table(rows, "rules", "tl-table")


def _totals(study: Study, row: Row) -> str:
    """Adding the shares of each output first keeps a small gradient from being lost beside large ones."""
    shares = row.shares.sum(axis=(1, 2)).round(6)
    arrived, left = (precise(math.fsum(grad)) for grad in (study.grad, study.grad * shares))
    if arrived == left and not study.conserves(row):
        return "errors only cancel" if math.fsum(study.grad * (shares - 1)) == 0 else "a little more out"
    return f"{arrived} in, {left} out"


def _span(low: float, high: float) -> str:
    if low == high:
        return cell(low, "plain", np.inf)
    words = f"{short(low)}…{short(high)}"
    return cell(
        1, "plain", np.inf, "tl-tie tl-span", words if len(words) < 7 else words.replace("…", "…<br>")
    )


def _close_up(study: Study) -> str:
    places = np.argwhere(study.left != study.right)
    if not len(places):
        advice = "Make two competing cells equal" if study.contest else "Put a cell exactly on the corner"
        return paragraph(
            f"No cell is at a tie or a kink, so there is one slope and every rule agrees. {advice}."
        )
    k, i, j = place = tuple(places[0])
    name, left, right = f"{study.names[i]}[{j}]", study.left[place], study.right[place]
    words = [
        f"<b>Close-up of {name} = {precise(study.inputs[i, j])}</b>",
        paragraph(
            f"Lower it, and the result moves with slope {precise(left)}. Raise it, and the slope is "
            f"{precise(right)}. There is no derivative here: any slope in the shaded fan touches the corner."
        ),
    ]
    plots = [_corner(name, left, right, [(row.label, row.shares[place]) for row in study.rows])]
    if study.contest:
        others = [f"{study.names[p]}[{q}]" for output, p, q in places[1:] if output == k]
        splits = [
            (row.label, row.shares[place], row.shares[k].sum() - row.shares[place]) for row in study.rows
        ]
        plots.append(_shares(name, others[0] if len(others) == 1 else "the others", splits))
        words.append(
            paragraph(
                f"Raise {listed([name, *others])} together, and the result rises just as fast. So their "
                "shares must add up to 1. A rule off that line is no subgradient: it invents gradient."
            )
        )
    return "".join(plots) + div("tl-words", *words)


def _corner(name: str, left: float, right: float, slopes: list[tuple[str, float]]) -> str:
    """The result as one cell moves, and the line that each rule takes for its tangent."""
    x, reach = 82, 68
    rise = 58 if left * right < 0 else 66
    y = 80

    def at(step: float, slope: float) -> tuple[float, float]:
        return x + step * reach, y - step * slope * rise

    parts = [fill(through([(x, y), at(side, left), at(side, right)]), TIE, 0.13) for side in (-1, 1)]
    parts.append(stroke(through([at(-1, left), (x, y), at(1, right)]), VALUE, 4))
    labels: dict[float, list[str]] = {}
    for label, slope in slopes:
        labels.setdefault(slope, []).append(label)
    for slope, names in labels.items():
        parts.append(stroke(through([at(-1, slope), at(1, slope)]), GRAD, 1.4, dashed=True))
        parts.append(text(x + reach + 7, at(1, slope)[1], ", ".join(names), "start", TEXT, bold=True))
    parts += [dot(x, y, TIE, 4.5), text(x + 14, 168, f"the result as {name} moves")]
    return svg(
        224, 178, f"The result has slope {precise(left)} left of {name}, and {precise(right)} right", *parts
    )


def _shares(name: str, others: str, splits: list[tuple[str, float, float]]) -> str:
    """Each rule as a point: one cell's share across, and the other tied cells' share up."""
    top = max(1.0, *(rest for _, _, rest in splits))

    def at(mine: float, rest: float) -> tuple[float, float]:
        return 26 + mine * 116, 142 - rest / top * 112

    parts = [
        stroke(through([at(0, top * 1.06), at(0, 0), at(1.12, 0)]), WIRE, 1),
        stroke(through([at(0, 1), at(1, 0)]), TIE, 7, 0.3),
        text(at(1, 0)[0], 154, "1"), text(15, 152, "0"), text(14, at(0, 1)[1], "1"),
        text(84, 168, f"share of {name}"), text(8, 8, f"share of {others}", "start"),
    ]  # fmt: skip
    for label, mine, rest in splits:
        x, y = at(mine, rest)
        colour = GRAD if np.isclose(mine + rest, 1) else ALARM
        parts += [dot(x, y, colour, 4.5), text(x + 8, y - 7, label, "start", TEXT, bold=True)]
    return svg(188, 178, "Valid rules lie on the line where the shares add up to 1", *parts)
