"""The adjoint lab's picture: forward on the left, backward on the right, and the verdict below."""

import math
from html import escape
from typing import Any, NamedTuple

import numpy as np

from .._numbers import counted, listed, precise, short, term, text_width
from ._linearity import Linearity, tolerance
from ._markup import div, grid, largest, paragraph, sign, strength, titled, verdict
from ._plots import GRAD, TEXT, VALUE, rect, stroke, svg, text

_MOST_WIRED = 12  # cells in a row of the wiring diagram
_TERMS = 6


class Measured(NamedTuple):
    x: np.ndarray
    ax: np.ndarray
    y: np.ndarray
    aty: np.ndarray
    going: Linearity
    returning: Linearity
    dtype: np.dtype

    def products(self) -> tuple[float, float]:
        return _dot(self.ax, self.y), _dot(self.x, self.aty)

    def products_agree(self) -> bool:
        """As the reader sees them."""
        left, right = map(precise, self.products())
        return left == right

    def wrong(self) -> np.ndarray:
        """The entries of the backward matrix that differ from the forward one's transpose.

        Each is held to the sizes in its own row and column, so that a huge entry elsewhere hides nothing.
        """
        sizes = np.maximum(abs(self.going.matrix.T), abs(self.returning.matrix))
        scale = np.minimum(sizes.max(0), sizes.max(1, keepdims=True))
        return ~(abs(self.returning.matrix - self.going.matrix.T) <= tolerance(self.dtype) * scale)

    def holds(self) -> bool:
        return self.going.is_linear and self.returning.is_linear and not self.wrong().any()


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    terms = a.ravel() * b.ravel()
    return math.fsum(terms) if np.isfinite(terms).all() else float(terms.sum())


def picture(m: Measured, name: str, other: str) -> str:
    back = "Aᵀ" if m.holds() else "B"  # it has to earn the name
    forward = [f"<p><b>Forward: {escape(name)}</b></p>"]
    backward = [f"<p><b>Backward: {escape(other)}</b></p>"]
    if m.going.is_linear and m.returning.is_linear and max(m.going.matrix.shape) <= _MOST_WIRED:
        forward.append(_wires(m.going.matrix, m.x, m.ax, ("x", "A x"), VALUE))
        backward.append(_wires(m.returning.matrix, m.y, m.aty, ("y", f"{back} y"), GRAD))
    wrong = m.wrong() if m.going.is_linear else None
    forward.append(_product("A", m.going.matrix, "x", m.x, m.ax, "value", m.going.is_linear))
    backward.append(_product(back, m.returning.matrix, "y", m.y, m.aty, "grad", m.returning.is_linear, wrong))
    left, right = m.products()
    sums = [_inner("⟨A x, y⟩", m.ax, m.y, left), _inner(f"⟨x, {back} y⟩", m.x, m.aty, right)]
    flattened = m.x.ndim > 1 or m.y.ndim > 1
    note = paragraph("Tensors are laid out flat, in reading order.", "tl-note") * flattened
    if "dasharray" in "".join(forward):
        note += paragraph("A dashed wire has a negative weight.", "tl-note")
    sides = div("tl-sides", div("tl-side", *forward), div("tl-side", *backward))
    return div("tl-section", sides, note) + div(
        "tl-section tl-ground", *sums, f'<p role="status">{_verdict(m)}</p>'
    )


def _verdict(m: Measured) -> str:
    if not m.going.is_linear:
        words = "This function is not linear: no one matrix gives all its results, so it has no adjoint."
        return verdict(False, words) + _aside(m.going.counterexample("x", "A"))
    if not m.returning.is_linear:
        words = "The backward function is not linear in y, so it is no adjoint."
        return verdict(False, words) + _aside(m.returning.counterexample("y", "B"))
    if m.holds():
        return _agreement(m)
    luck = " The products agree only for this x and y." if m.products_agree() else ""
    count = counted(int(m.wrong().sum()), "outlined cell")
    return verdict(False, f"Not the adjoint: B differs from the transpose of A in {count}.{luck}")


def _agreement(m: Measured) -> str:
    """Claim no more than was seen."""
    doubts = listed(dict.fromkeys([*m.going.doubts, *m.returning.doubts]))
    scope = "every x and y that was tried" if doubts else "every x and y"
    aside = f"But it uses {doubts}, so it may not be linear everywhere. " * bool(doubts)
    if m.products_agree():
        words = f"Equal, and for {scope}: the backward matrix is the transpose of A."
    else:
        words = "The backward matrix is the transpose of A, so the totals differ only by rounding."
        digits = np.finfo(m.dtype).precision + 1
        aside += f"{m.dtype} keeps about {digits} digits, so a small number added to a huge one is lost."
    return verdict(True, words) + _aside(aside)


def _aside(words: str) -> str:
    return f' <span class="tl-aside">{escape(words)}</span>' if words else ""


def _inner(name: str, a: np.ndarray, b: np.ndarray, total: float) -> str:
    terms = [f"{term(p)}×{term(q)}" for p, q in zip(a.flat, b.flat)]
    shown = " + ".join(terms if len(terms) <= _TERMS + 2 else [*terms[:_TERMS], "…", terms[-1]])
    return f'<p class="tl-sum"><span>{name}</span> = {shown} = <b>{precise(total)}</b></p>'


def _product(
    name: str,
    matrix: np.ndarray,
    of: str,
    x: np.ndarray,
    result: np.ndarray,
    kind: str,
    equal: bool,
    wrong: Any = None,
) -> str:
    role = "forward" if kind == "value" else "backward"
    parts = [
        titled(
            name, div("tl-matrix", grid(matrix, "plain", f"{role} matrix", marked=wrong, mark="tl-wrong"))
        ),
        sign("×"),
        titled(of, grid(x.reshape(-1, 1), kind, of)),
        sign("=" if equal else "vs"),
        titled(f"{name} {of}" if equal else "result", grid(result.reshape(-1, 1), kind, role)),
    ]
    return div("tl-product" + " tl-dense" * (max(matrix.shape) > 8), *parts)


def _wires(
    matrix: np.ndarray, source: np.ndarray, target: np.ndarray, names: tuple[str, str], colour: str
) -> str:
    """A wire for each entry that is not 0. Values run down the page, and gradients run back up."""
    pitch = 40 if max(matrix.shape) <= 9 else 34
    pitch = max(pitch, *(text_width(short(x), 11.5) + 6 for x in (*source.flat, *target.flat)))
    width = pitch * max(matrix.shape)
    tops = (2, 86) if colour == VALUE else (86, 2)
    centres = [38 + (width - pitch * (n - 1)) / 2 + pitch * np.arange(n) for n in (source.size, target.size)]
    start, end = (29, 80) if colour == VALUE else (85, 34)
    arrow = "v3.5m-3.5-4l3.5 4l3.5-4" if colour == VALUE else "v-3.5m-3.5 4l3.5-4l3.5 4"
    parts = []
    for i, j in np.argwhere(matrix):
        a, b = centres[0][j], centres[1][i]
        path = f"M{a} {start}C{a} 57 {b} 57 {b} {end}{arrow}"
        weight = round(0.7 + 1.1 * abs(matrix[i, j]) / largest(matrix), 1)
        parts.append(stroke(path, colour, weight, 0.85, dashed=matrix[i, j] < 0))
    for name, values, xs, top in zip(names, (source, target), centres, tops):
        parts.append(text(xs[0] - pitch / 2 - 6, top + 13, name, "end", TEXT, bold=True))
        for x, value in zip(xs, values.flat):
            parts.append(
                rect(x - pitch / 2 + 1.5, top, pitch - 3, 26, colour, strength(value, largest(values)))
            )
            parts.append(text(x, top + 13, short(value), colour=TEXT))
    return svg(width + 76, 114, f"Which cells of {names[0]} reach which cells of {names[1]}", *parts)
