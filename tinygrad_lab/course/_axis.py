"""One axis of a plot: its range, its ticks, and where a number falls on it."""

import math
from dataclasses import dataclass

import numpy as np

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FARTHEST = 1e300  # so that the length of an axis is a float


@dataclass
class Axis:
    """`low` and `high` are exponents if the axis is logarithmic. `start` and `end` are their pixels."""

    low: float
    high: float
    log: bool
    whole: bool = False  # every number on it is an integer, so its ticks are too
    start: float = 0
    end: float = 1

    @classmethod
    def around(
        cls, values: np.ndarray, log: bool, limits: tuple[float, float] | None, margin: float
    ) -> "Axis":
        """An axis that shows all the values that it can, or exactly the limits."""
        spots = _flat(np.array(limits, float) if limits else values, log)
        spots = spots[np.isfinite(spots)]
        low, high = (float(spots.min()), float(spots.max())) if spots.size else (0.0, 1.0)
        if high - low <= max(1e-9 * abs(high), 1e-300):  # nothing but rounding to tell them apart
            room = 0.5 if log or abs(high) < 1e-290 else abs(high) / 2
        else:
            room = 0 if limits else margin * (high - low)
        if log:
            room = min(room, 5)  # in powers of ten: more could pass the largest float
        return cls(low - room, high + room, log, bool(values.size and (values == np.round(values)).all()))

    def pixels(self, values: np.ndarray) -> np.ndarray:
        """NaN for what has no place: NaN, infinity, and on a log axis 0 or less."""
        with np.errstate(over="ignore"):
            share = np.clip((_flat(values, self.log) - self.low) / (self.high - self.low), -1e4, 1e4)
        return self.start + share * (self.end - self.start)

    def ticks(self, most: int) -> dict[float, str]:
        """Round numbers, and how to write them."""
        if not self.log:
            return _even(self.low, self.high, most, self.whole)
        powers = _multiples(self.low, self.high, max(1, round(_step(self.high - self.low, most))))
        if len(powers) >= 3:
            plain = all(-3 <= power <= 4 for power in powers)
            return {10.0**p: f"{10.0**p:,g}" if plain else "10" + str(p).translate(_RAISED) for p in powers}
        for digits in ((1, 2, 5), (1, 3), (1,)):
            spots = [
                d * 10.0**p for p in range(math.floor(self.low), math.ceil(self.high) + 1) for d in digits
            ]
            spots = [spot for spot in spots if self.low <= math.log10(spot) <= self.high]
            if 2 <= len(spots) <= most + 1:
                return {spot: _written(spot, 1) for spot in spots}
        return _even(10**self.low, 10**self.high, most, self.whole)


def _flat(values: np.ndarray, log: bool) -> np.ndarray:
    values = np.where(np.abs(values) <= _FARTHEST, values, np.nan)
    return np.log10(np.where(values > 0, values, np.nan)) if log else values


def _step(length: float, most: int) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that cuts the length into `most` parts or fewer."""
    power = 10.0 ** math.floor(math.log10(length / most))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power * most >= length * 0.999)


def _multiples(low: float, high: float, step: float) -> list:
    return [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _even(low: float, high: float, most: int, whole: bool) -> dict[float, str]:
    step = _step(high - low, most)
    spots = _multiples(low, high, max(step, 1) if whole and high - low >= 1 else step)
    largest = max(abs(low), abs(high))
    if 1e-3 <= largest < 1e7:
        places = max(0, -math.floor(math.log10(step) + 1e-9)) if any(spot % 1 for spot in spots) else 0
        return {spot: f"{spot:z,.{places}f}".replace("-", "−") for spot in spots}
    return {spot: _written(spot, 2 + math.ceil(math.log10(largest / step))) for spot in spots}


def _written(x: float, digits: int) -> str:
    mantissa, _, power = f"{x:.{max(digits, 6)}g}".partition("e")
    return (mantissa + (f"e{int(power)}" if power else "")).replace("-", "−")
