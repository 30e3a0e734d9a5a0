"""Find the simplest condition on the inputs that tells failures from passes.

A set of trials is an integer with one bit for each, so `&` and `|` are "and" and "or".
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tinygrad_lab.grading.check._facts import Fact, Facts


class Condition(NamedTuple):
    text: str
    holds: int
    cost: float
    facts: tuple[Fact, ...] = ()  # those that it speaks of


def bits(flags: Iterator[Any] | list[Any]) -> int:
    return sum(1 << i for i, flag in enumerate(flags) if flag)


def conditions(table: list[Facts]) -> list[Condition]:
    """The cheapest condition for each set of trials that some fact picks out."""
    columns: dict[Fact, dict[Any, int]] = {}
    for i, row in enumerate(table):
        for fact, value in row.items():
            column = columns.setdefault(fact, {})
            column[value] = column.get(value, 0) | 1 << i
    found = [Condition(*c, (fact,)) for fact, column in columns.items() for c in _of(fact, column)]
    found.sort(key=lambda c: -c.cost)
    return list({c.holds: c for c in found if 0 < c.holds < (1 << len(table)) - 1}.values())


def _of(fact: Fact, column: dict[Any, int]) -> Iterator[tuple[str, int, float]]:
    if "{}" not in fact.yes:
        yield fact.yes, column.get(True, 0), fact.cost
        yield fact.no, column.get(False, 0) if fact.no else 0, fact.cost + 0.1
        return
    known, below = sum(column.values()), 0
    for value in sorted(column):
        text, is_count = f"{value:g}" if isinstance(value, float) else str(value), " has {} " in fact.yes
        exactly = fact.yes.format(text).replace(" 1 axes", " 1 axis").replace(" 1 entries", " 1 entry")
        yield exactly, column[value], fact.cost + 0.2
        other = fact.yes.format(f"{'other than' if is_count else 'not'} {text}")
        yield other, known - column[value], fact.cost + 0.35
        if not isinstance(value, str):
            yield fact.yes.format(f"{text} or more"), known - below, fact.cost + 0.15
            below |= column[value]
            yield fact.yes.format(f"{text} or {'fewer' if is_count else 'less'}"), below, fact.cost + 0.3


def separate(options: list[Condition], failing: int, passing: int) -> Condition | None:
    """A condition that every failure meets and few passes do, if chance is unlikely to have made it."""
    needed = [c for c in options if c.holds & failing == failing and passing & ~c.holds]
    enough = [  # "is 0.7, or is 4.9" would only list the cases, so dear conditions are not joined
        c
        for c in options
        if c.cost < 2.1 and c.holds & failing and (c.holds & passing).bit_count() <= passing.bit_count() // 5
    ]
    needed.sort(key=lambda c: _price(c, failing, passing))
    enough.sort(key=lambda c: (-(c.holds & failing).bit_count(), c.cost))
    candidates = list(needed)
    for a, b in itertools.combinations(needed[:20], 2):
        both = Condition(f"{a.text} and {b.text}", a.holds & b.holds, a.cost + b.cost, a.facts + b.facts)
        candidates.append(both)
    for a, b in itertools.combinations(enough[:20], 2):
        if (a.holds | b.holds) & failing == failing:
            either = f"{a.text}, or when {b.text}"
            candidates.append(Condition(either, a.holds | b.holds, a.cost + b.cost + 0.8, a.facts + b.facts))
    fair = [c for c in candidates if (c.holds & passing).bit_count() <= _room(c, needed, failing)]
    best = min(fair, key=lambda c: _price(c, failing, passing), default=None)
    if best is None:
        return None
    # Among dozens of facts, one holds for most inputs and spares a few passes by chance. It must do better.
    says_nothing = Condition("", failing | passing, -0.5 if best.holds & passing else 0.8)
    return best if _price(best, failing, passing) < _price(says_nothing, failing, passing) else None


def _room(condition: Condition, simple: list[Condition], failing: int) -> float:
    """How many passes may meet it. Two facts together fit by chance far more often than one does."""
    return failing.bit_count() * (1.5 if condition in simple else 0.25)


def sufficient(options: list[Condition], failing: int, passing: int) -> Condition | None:
    """Failing that: a condition that only failures meet, and half of them at least."""
    found = [
        c for c in options if not c.holds & passing and 2 * c.holds.bit_count() >= failing.bit_count() > 3
    ]
    share = failing.bit_count() / (failing | passing).bit_count()
    found = [c for c in found if share ** c.holds.bit_count() < 1e-3]  # where most fail, any few all do
    return max(found, key=lambda c: c.holds.bit_count() - 4 * c.cost, default=None)


def _price(condition: Condition, failing: int, passing: int) -> float:
    """The length of a description: the condition, and then which of the trials that meet it fail."""
    fails, passes = failing.bit_count(), (condition.holds & passing).bit_count()
    return 3 * condition.cost + math.log2(math.comb(fails + passes, fails))
