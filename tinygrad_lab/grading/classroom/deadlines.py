"""Read times, and work out how late an attempt is and what that costs."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser

from tinygrad_lab.grading.errors import GradingError

_PENALTY = re.compile(r"(\d+(?:\.\d+)?) ?%(?: ?(?:/|per |an? ) ?(day|hour))?", re.IGNORECASE)
_SECONDS = {"day": 86400, "hour": 3600}


@dataclass(frozen=True)
class Terms:
    """How an exercise is scored. Times are ISO text, with an offset only if one was given."""

    partial: bool = False
    deadline: str = ""
    penalty: str = ""
    timezone: str = ""

    def __str__(self) -> str:
        parts = ["partial credit" if self.partial else "all or nothing"]
        parts += [f"due {shown(self.deadline)} {self.timezone}".strip()] if self.deadline else []
        return ", ".join(parts + ([f"{self.penalty} off for late work"] if self.penalty else []))


class Lateness(NamedTuple):
    cost: float = 0.0  # the part of the points that is lost
    text: str = ""  # empty if it is on time
    known: bool = True


def shown(time: str) -> str:
    return re.sub(r"(?<=\d\d:\d\d):(00|59)", "", time.replace("T", " "), count=1)


def _zone_named(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("an abbreviation such as CST stands for several zones")
    return offset


def moment(text: str, *, due: bool = False) -> str:
    """A time in ISO form. A `due` date runs to the end of its day, and a due minute to its last second."""
    advice = "Write it as 2026-10-05 23:59, with +02:00 after it if you mean another time zone."
    signed = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text)  # dateutil reads UTC+2 as two hours behind UTC
    try:
        # What the text leaves out comes from the default, so two defaults show a missing day or year.
        readings = {
            parser.parse(signed, default=default, dayfirst=dayfirst, tzinfos=_zone_named)
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 2))
            for dayfirst in (False, not re.match(r"\s*\d{4}", text))
        }
    except (ValueError, OverflowError):
        raise GradingError(f"{text!r} is not a time that can be read. {advice}") from None
    if len(readings) > 1 or not re.search(r"\d{4}", text):
        raise GradingError(f"{text!r} can mean more than one day. {advice}")
    (time,) = readings
    if due and not re.search(r"\d:\d\d|\dT\d|\d ?[ap]\.?m", text, re.IGNORECASE):
        time = time.replace(hour=23, minute=59)
    if due and time.second == 0:
        time = time.replace(second=59)
    return time.replace(microsecond=0).isoformat()


def policy(text: str) -> str:
    """A late penalty in its one spelling: 20%, 10%/day or 1%/hour. None is empty."""
    found = _PENALTY.fullmatch(text.strip())
    if text.strip().lower() in ("none", "0"):
        return ""
    if not found or float(found[1]) > 100:
        raise GradingError(
            f"--late-penalty {text!r} is not a policy. Write 20% for any late work, 10%/day, 1%/hour or none."
        )
    return f"{found[1]}%" + (f"/{found[2].lower()}" if found[2] else "")


def zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise GradingError(
            f"There is no time zone {name!r}. Name one like America/New_York, or UTC."
        ) from None


def seconds_after(time: str, other: str, timezone: str, days: float = 0) -> float | None:
    """How long after `other` plus `days` a time is. None if only one has a zone, and no other is named."""
    pair = [datetime.fromisoformat(time), datetime.fromisoformat(other)]
    if timezone:
        pair = [t.astimezone(ZoneInfo(timezone)) if t.tzinfo else t for t in pair]
    pair[1] += timedelta(days=days)
    if timezone:  # in UTC, so that the night on which clocks change has its true length
        pair = [t.replace(tzinfo=ZoneInfo(timezone)).astimezone(UTC) for t in pair]
    return (pair[0] - pair[1]).total_seconds() if bool(pair[0].tzinfo) == bool(pair[1].tzinfo) else None


@cache
def lateness(time: str, tagged: bool | None, terms: Terms, extension: str | float) -> Lateness:
    """`tagged` is Canvas's word on it. An extension is a later deadline, or a number of days."""
    percent, _, unit = terms.penalty.partition("%")
    rate, unit = float(percent or 0) / 100, unit.lstrip("/")
    if not terms.deadline and not rate:
        return Lateness()
    if not time or not terms.deadline:
        if tagged and rate and not unit and not extension:
            return Lateness(rate, f"Canvas marks it as late: {percent}% off.")
        if tagged:
            return Lateness(0, "Canvas marks it as late, but not by how much: nothing was taken off.", False)
        lack = "No --deadline is set" if time else "The download does not tell when it was handed in"
        return Lateness() if tagged is False else Lateness(0, f"{lack}: nothing was taken off.", False)
    days = 0 if isinstance(extension, str) else extension
    dues = [terms.deadline, *([extension] if extension and isinstance(extension, str) else [])]
    delays = [seconds_after(time, due, terms.timezone, days) for due in dues]
    if None in delays:
        text = "Only one of its time and the deadline has a time zone, so --timezone is needed"
        return Lateness(0, f"{text}: nothing was taken off.", False)
    delay = min(delay or 0 for delay in delays)
    if delay <= 0:
        return Lateness()
    cost = min(1.0, rate * (math.ceil(delay / _SECONDS[unit]) if unit else 1))
    hours, minutes = divmod(math.ceil(delay / 60), 60)
    span = " ".join(f"{n} {u}" for n, u in ((hours // 24, "d"), (hours % 24, "h"), (minutes, "min")) if n)
    after = "its extension" if extension else "the deadline"
    price = f"{cost * 100:g}% off" if cost else "no penalty is set"
    return Lateness(cost, f"Handed in {shown(time)}, {span} after {after}: {price}.")
