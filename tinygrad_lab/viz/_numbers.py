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
    """Only an exact number loses its zeros: 100,001 is 1.0e5."""
    rounded = _digits(size, count)
    digits, power = f"{rounded:e}".split("e")
    return f"{float(digits):g}e{int(power)}" if float(rounded) == size else f"{digits}e{int(power)}"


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
    """For a sentence or a sum. Here too "1.000" is near 1, and "1" is 1."""

    def spell(size: float) -> str:
        if size >= 1e6 or 0 < size < 1e-4:
            return _scientific(size, 3)
        if size >= 999.95:
            return str(int(size + 0.5))
        rounded = _digits(size, 4)
        return f"{rounded:f}" if float(rounded).is_integer() and rounded != size else f"{float(rounded):g}"

    return _signed(x, spell)


def rough(x: float) -> str:
    """Two digits, for a size that varies from step to step."""
    return precise(float(f"{x:.2g}")) if 1e-3 <= abs(x) < 1e5 else short(x)


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%."""
    unit = 10.0**-decimals
    rounded = round(math.floor(100 * share / unit + 0.5) * unit, decimals)
    if 0 < share < 1 and rounded in (0, 100):
        return f">{100 - unit:g}%" if rounded else f"<{unit:g}%"
    return f"{rounded:g}%"


def spelled(array: np.ndarray) -> str:
    """A lone number, or a truth value."""
    return str(array.item()) if array.dtype.kind == "b" else precise(array.item())


def term(x: float) -> str:
    """A factor or a term of a sum: negative numbers go in brackets."""
    return f"({precise(x)})" if x < 0 else precise(x)


def in_bytes(count: int) -> str:
    if count < 1000:
        return counted(count, "byte")
    unit = min(3, int(math.log10(count) // 3))
    return f"{float(_digits(count / 1000**unit, 3)):g} {('kB', 'MB', 'GB')[unit - 1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], most: int = 4) -> str:
    """Join as "a, b and c", or as "a, b, c and 9 more"."""
    words = list(words)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def bracketed(name: str) -> str:
    """Brackets for an expression such as "a + b" or "−a", but not for a call such as "f(a, b)"."""
    is_call = re.fullmatch(r"[\w.]+(\([^()]*\)|\[[^][]*\])", name)
    return f"({name})" if (" " in name or name.startswith("−")) and not is_call else name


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
