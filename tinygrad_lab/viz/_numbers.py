"""How numbers and names read, and how wide they are."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_HALF_UP, Context
from typing import Any, TypeAlias

import numpy as np

Json: TypeAlias = Any  # as it comes from a file or a browser, unchecked
Index = tuple[int, ...]


def encode(x: float) -> float | str:
    """JSON has no NaN or infinity, so they become strings. Seven digits are all that float32 has."""
    x = float(x)
    if not math.isfinite(x):
        return str(x)
    return int(x) if x.is_integer() and abs(x) < 1e15 else float(f"{x:.7g}")


def _signed(x: float | str, spell: Callable[[float], str]) -> str:
    x = float(encode(float(x)))
    if math.isnan(x):
        return "NaN"
    return ("−" if x < 0 else "") + ("∞" if math.isinf(x) else spell(abs(x)))


def _digits(size: float, count: int) -> Any:
    """Round to `count` significant digits, with halves going up as they do in the browser."""
    return Context(prec=count, rounding=ROUND_HALF_UP).create_decimal(size)


def _scientific(size: float, count: int) -> str:
    digits, power = f"{_digits(size, count):e}".split("e")
    return f"{float(digits):g}e{int(power)}"


@functools.lru_cache(maxsize=4096)
def short(x: float | str) -> str:
    """What fits in a cell. A rounded number keeps its point, so "1.0" is near 1 and "1" is 1."""

    def spell(size: float) -> str:
        if size >= 1e5 or 0 < size < 0.001:
            return _scientific(size, 2)
        if len(exact := f"{size:.7g}") <= 5:
            return exact
        return str(int(size + 0.5)) if size >= 99.95 else f"{_digits(size, 2 if size < 1 else 3):f}"

    return _signed(x, spell)


def precise(x: float | str) -> str:
    def spell(size: float) -> str:
        if size >= 1e6 or 0 < size < 1e-4:
            return _scientific(size, 3)
        return str(int(size + 0.5)) if size >= 1000 else f"{float(_digits(size, 4)):g}"

    return _signed(x, spell)


def term(x: float) -> str:
    """A factor or a term of a sum: negative numbers go in brackets."""
    return f"({precise(x)})" if x < 0 else precise(x)


def in_bytes(count: int) -> str:
    unit = min(3, int(math.log10(max(count, 1)) // 3))
    return f"{float(f'{count / 1000**unit:.3g}'):g} {('bytes', 'kB', 'MB', 'GB')[unit]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], most: int = 4) -> str:
    """Join as "a, b and c", or as "a, b, c and 9 more"."""
    words = list(words)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def bracketed(name: str) -> str:
    """Brackets for an expression such as "a + b", but not for a call such as "f(a, b)"."""
    return f"({name})" if " " in name and not re.fullmatch(r"[\w.]+(\([^()]*\)|\[[^][]*\])", name) else name


def unravel(cell: int, shape: Sequence[int]) -> Index:
    return tuple(int(k) for k in np.unravel_index(cell, shape))


def cell_name(name: str, index: Sequence[int]) -> str:
    return f"{bracketed(name)}[{', '.join(map(str, index))}]" if len(index) else name


def clipped(text: str, most: int) -> str:
    if len(text) > most and "." in text and " " not in text:  # a module path says most at its end
        return f"…{text[1 - most :]}"
    return text if len(text) <= most else f"{text[: most - 1]}…"


# In ems, rounded up from DejaVu Sans: the widest font that a browser or the PNG export is likely to use.
_WIDTHS = {" .,:;'|ijl/": 0.34, "()[]ftr-": 0.41, "cszxyvk": 0.6, "×−+=<>wMW∞·^~#": 0.87, "m@…%": 1.0}
_EMS = {letter: width for letters, width in _WIDTHS.items() for letter in letters}


@functools.lru_cache(maxsize=4096)
def text_width(text: str, size: float = 12, bold: bool = False) -> int:
    ems = sum(_EMS.get(c) or (1 if c > "\u2e7f" else 0.76 if c.isupper() else 0.64) for c in text)
    return math.ceil(ems * size * (1.11 if bold else 1))
