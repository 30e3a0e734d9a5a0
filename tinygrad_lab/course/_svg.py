"""Pieces of SVG, and a finished picture as a notebook's output."""

import base64
from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

import numpy as np
from IPython import get_ipython
from IPython.display import display

from .._writing import printable
from ..viz.render.brush import NOT_XML

# The player's colours. Text is a middle grey on no background, so one picture suits both themes.
BLUE, ORANGE, PURPLE, GREEN, GREY, RED = "#3b7cf0", "#f06a1d", "#9455ff", "#1fa67a", "#7b8699", "#f0245c"
FONT = 12.5


def numbers(values: Any, name: str) -> np.ndarray:
    """A copy, as floats, of an array, a tensor on any device, or a list of numbers or tensors."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        return [plain(item) for item in value] if is_list else value

    try:
        return np.array(plain(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be numbers, in a list, an array or a tensor ({error}).") from None


def tag(name: str, inside: str = "", **attributes: Any) -> str:
    """One element. `stroke_width=2` becomes stroke-width="2", and None is left out."""
    given = {key.replace("_", "-"): value for key, value in attributes.items() if value is not None}
    pairs = (f' {key}="{_words(round(v, 2) if isinstance(v, float) else v)}"' for key, v in given.items())
    return f"<{name}{''.join(pairs)}>{inside}</{name}>"


def _words(value: Any) -> str:
    return escape(NOT_XML.sub("\ufffd", str(value)))


def text(x: float, y: float, words: str, anchor: str = "middle", **look: Any) -> str:
    """Words, centred on the height y."""
    return tag("text", _words(words), x=x, y=y + 4.5, text_anchor=anchor, **look)


def text_width(words: str, size: float = FONT) -> float:
    """An estimate that errs on the wide side, since the font is the reader's."""
    return size * sum(
        0.36 if letter in " .,:;'|!()iljtfr" else 1 if ord(letter) > 0x2E7F else 0.64 for letter in words
    )


def title(x: float, y: float, words: str, room: float, anchor: str) -> str:
    """Bold words, made smaller where they would not fit."""
    size = min(13.5, room / (1.08 * text_width(words, 1) or 1))
    return text(x, y, words, anchor, font_size=size, font_weight=600)


def through(xs: np.ndarray, ys: np.ndarray) -> str:
    """A path through the points, with a gap at each that is not finite."""
    there = np.isfinite(xs) & np.isfinite(ys)
    joined = np.append(False, there[:-1])
    return "".join(
        f"L{x:.1f} {y:.1f}" if join else f"M{x:.1f} {y:.1f}h0"  # h0 shows a point that stands alone
        for x, y, join in zip(xs[there], ys[there], joined[there])
    )


class Picture(NamedTuple):
    width: float
    height: float
    description: str
    body: str

    def svg(self) -> str:
        return tag(
            "svg",
            self.body,
            xmlns="http://www.w3.org/2000/svg",
            width=self.width,
            height=self.height,
            viewBox=f"0 0 {self.width:g} {self.height:g}",
            role="img",
            aria_label=self.description,
            fill=GREY,
            font_size=FONT,
            font_family="system-ui, sans-serif",
        )

    def bundle(self) -> dict[str, str]:
        """JupyterLab hides an SVG output until the notebook is trusted, but it shows an <img>."""
        svg = self.svg()
        address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        image = f'<img src="{address}" alt="{_words(self.description)}" style="max-width:100%">'
        return {"text/html": image, "image/svg+xml": svg, "text/plain": f"<{self.description}>"}

    def show(self) -> None:
        if get_ipython() is None:
            print(printable(self.bundle()["text/plain"]))
        else:
            display(self.bundle(), raw=True)
