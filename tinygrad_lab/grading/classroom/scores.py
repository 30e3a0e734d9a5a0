"""From a student's answers to their points: which answers stand, which counts, and for how much."""

from collections.abc import Collection
from typing import NamedTuple

from tinygrad_lab.grading.classroom import deadlines
from tinygrad_lab.grading.classroom.deadlines import Lateness
from tinygrad_lab.grading.classroom.ledger import Answer, Entry, Student
from tinygrad_lab.grading.classroom.marking import part_of

TOTAL = "total"


class Score(NamedTuple):
    points: float = 0.0
    answer: Answer | None = None
    late: Lateness = Lateness()

    @property
    def status(self) -> str:
        return self.answer.status if self.answer else "todo"


def _scored(answer: Answer, entry: Entry) -> Score:
    if answer.status == "todo":
        return Score(0, answer)
    late = deadlines.lateness(answer.time, answer.tagged_late, entry.terms, entry.extension)
    earned = 1 if answer.status == "passed" else min(answer.share, 0.9999) * entry.terms.partial
    return Score(part_of(answer.worth, earned * (1 - late.cost)), answer, late)


def score(entry: Entry | None) -> Score:
    """The answer with most points; of equals, one on time, and then the last."""
    scored = [_scored(answer, entry) for answer in reversed(entry.answers)] if entry else []
    return max(scored, key=lambda s: (s.points, s.status != "todo", not s.late.cost), default=Score())


def marks(student: Student, exercises: Collection[str]) -> dict[str, float]:
    """Their points for these exercises and in total, with overrides."""
    points = {name: score(student.entries.get(name)).points for name in exercises}
    within = [o for o in student.overrides if all(name in points for name in o.exercises)]
    points |= {o.exercises[0]: o.points for o in within if not o.is_total}
    extra = sum(o.points - sum(points[name] for name in o.exercises) for o in within if o.is_total)
    return points | {TOTAL: round(sum(points.values()) + extra, 6)}


def is_answered(answers: list[Answer]) -> bool:
    return any(answer.status != "todo" for answer in answers)


def handed_in(student: Student, exercises: Collection[str]) -> bool:
    return any(entry.answers for name, entry in student.entries.items() if name in exercises)


def take(entry: Entry, new: list[Answer], notes: Collection[str]) -> str:
    """Add one run's answers. If an earlier answer still counts with more points, say why.

    `notes` has the kinds of the notes on the submission.
    """
    attempts = {(answer.files, answer.time, answer.tagged_late) for answer in new}
    untimed = {answer.files for answer in new}  # a time may become known later, from a worksheet
    earlier = [
        old
        for old in entry.answers
        if (old.files, old.time, old.tagged_late) not in attempts
        and (old.time or old.tagged_late is not None or old.files not in untimed)
    ]
    reasons = {id(old): [_spares(answer, old, entry, notes) for answer in new] for old in earlier}
    standing = [old for old in earlier if old.status != "todo" and all(reasons[id(old)])]
    dropped = {old.files for old in earlier if old not in standing}
    entry.answers, entry.replaced = standing + new, sorted({*entry.replaced, *dropped})
    best = score(entry)
    is_kept = id(best.answer) in reasons and (
        best.points > max(_scored(answer, entry).points for answer in new)
    )
    return reasons[id(best.answer)][-1] if is_kept else ""


def _spares(new: Answer, old: Answer, entry: Entry, notes: Collection[str]) -> str:
    """Why a new answer does not take the place of an old one, or "" if it does."""
    if "unreadable" in notes:
        return "could not all be read"
    if "check the match" in notes and new.sender != old.sender:
        return "may be someone else's"
    if new.status == "todo":
        return "has no answer there"
    if new.time and old.time and (deadlines.seconds_after(new.time, old.time, entry.terms.timezone) or 0) < 0:
        return "is older"
    late = _scored(new, entry).late
    if new.tagged_late or (late.text and late.known):
        return "is late"
    seen = new.files in entry.replaced or any(new.files == answer.files for answer in entry.answers)
    return "was marked before a resubmission" if seen and new.source != old.source else ""
