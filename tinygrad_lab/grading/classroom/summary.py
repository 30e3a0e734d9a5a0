"""What there is to say about a class: changed marks, things to look at, and the commonest mistakes."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad_lab.grading.classroom import sandbox, scores, similarity
from tinygrad_lab.grading.classroom.deadlines import Terms
from tinygrad_lab.grading.classroom.ledger import Ledger, Override, Problem, Student
from tinygrad_lab.grading.classroom.scores import TOTAL, Score

MISSING = "No submission; the marks are 0."
NO_ANSWERS = "Nothing in the submission has an exercise's name."
# Each student has their own cases, so one mistake gives patterns that differ in their counts and places.
_PARTICULARS = {
    r" \([^()]* such inputs? tried[^()]*\)": "",
    r"all \d+ inputs tried": "every input tried",
    r"\d+ of the \d+ inputs tried": "some inputs",
    r"all \d+ where": "all where",
    r"In \d+ of the failures": "In some failures",
    r" \(in \S+, line \d+:.*": ".",
    r" \([^()]*, \.\.\.\)": "",
}
_SAYS_NOTHING = ("It fails on every input tried.", "It fails on some inputs.")


class Row(NamedTuple):
    """One student's standing."""

    name: str
    student: Student
    marks: dict[str, float]
    scores: dict[str, Score]
    results: dict[str, dict[str, Any]]  # the feedback on each answer that counts


class Common(NamedTuple):
    """One mistake across the class. One with no name is known by its pattern of failures."""

    name: str
    why: str
    students: int
    exercises: list[tuple[str, int]]


@dataclass
class Summary:
    headline: str
    terms: list[str]
    protection: str
    changes: list[Problem]
    problems: list[Problem]
    mistakes: list[Common]
    flags: list[similarity.Flag]
    involved: set[str]  # the students whom this run was given


def count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"


def some(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def rows_of(ledger: Ledger) -> list[Row]:
    rows = []
    for name, student in ledger.students.items():
        best = {exercise: scores.score(student.entries.get(exercise)) for exercise in ledger.columns}
        records = {e: ledger.record(score.answer.record) or {} for e, score in best.items() if score.answer}
        results = {e: r["results"][e] for e, r in records.items() if e in r.get("results", {})}
        rows.append(Row(name, student, scores.marks(student, ledger.columns), best, results))
    return rows


def changes(row: Row) -> str:
    """Each mark that differs from the last that was announced. A new exercise or student is no change."""
    before = row.student.shown[0] if row.student.shown else {}
    moved = [name for name in row.marks if name in before and abs(before[name] - row.marks[name]) > 1e-6]
    added = sum(points for name, points in row.marks.items() if name not in before)
    if moved == [TOTAL] and abs(before[TOTAL] + added - row.marks[TOTAL]) < 1e-6:
        return ""
    return ", ".join(f"{name} {before[name]:g} -> {row.marks[name]:g}" for name in moved)


def _overridden(override: Override, row: Row) -> str:
    marked = round(sum(row.scores[name].points for name in override.exercises), 6)
    what = f"The total of {some(override.exercises)}" if override.is_total else override.exercises[0]
    return f"{what} is {override.points:g}, where the grader gave {marked:g}. {override.comment}"


def remarks(row: Row) -> Iterator[tuple[str, str]]:
    """What both a student and their instructor should read, by kind."""
    yield from (
        (kind, text) for kind, text in row.student.notes if kind in ("unreadable", "kept", "attempts")
    )
    unreadable = any(kind == "unreadable" for kind, _ in row.student.notes)
    if lacking := [name for name, entry in row.student.entries.items() if not entry.answers]:
        everything = len(lacking) == len(row.student.entries) and not row.student.overrides
        yield "missing", MISSING if everything else f"No submission for {some(lacking)}."
    elif row.student.entries and not unreadable and all(s.status == "todo" for s in row.scores.values()):
        yield "no answers", NO_ANSWERS
    late: dict[tuple[str, str], list[str]] = {}
    for name, score in row.scores.items():
        if score.late.text:
            late.setdefault(("late" if score.late.known else "time unknown", score.late.text), []).append(
                name
            )
    answered = sum(score.status != "todo" for score in row.scores.values())
    for (kind, text), names in late.items():
        yield kind, text + f" This concerns {some(names)}." * (len(names) < answered)
    yield from (("override", _overridden(override, row)) for override in row.student.overrides)


def _doubtful_overrides(ledger: Ledger, row: Row) -> Iterator[str]:
    """They stand, but may be slips of the pen."""
    totalled = {name for o in row.student.overrides if o.is_total for name in o.exercises}
    for override in row.student.overrides:
        what, full = some(override.exercises), sum(ledger.columns[n].points for n in override.exercises)
        if override.points > full + 1e-6:
            yield f"{override.points:g} is more than the full {full:g} for {what}. It stands as extra credit."
        if not override.is_total and what in totalled:
            yield f"The mark for {what} does not move the total, which is overridden too."


def problems_of(ledger: Ledger, rows: list[Row]) -> list[Problem]:
    found = set()
    for row in rows:
        found |= {Problem("override", row.name, text) for text in _doubtful_overrides(ledger, row)}
        found |= {Problem(kind, row.name, text) for kind, text in (*row.student.notes, *remarks(row))}
        conflicts = [text for result in row.results.values() for text in result.get("conflicts", [])]
        found |= {Problem("two answers", row.name, text) for text in conflicts}
    untimed: dict[str, list[str]] = {}
    for problem in sorted(p for p in found if p.kind == "time unknown"):
        untimed.setdefault(problem.text, []).append(problem.student)
    for text, names in untimed.items():
        if len(names) > 10:  # a whole download without times is one fact
            found -= {Problem("time unknown", name, text) for name in names}
            found.add(Problem("time unknown", "", f"{text} Students: {', '.join(names)}."))
    return list(found)


def _terms(ledger: Ledger) -> list[str]:
    """How each exercise is scored, and for how many students, unless all of it is the default."""
    used: dict[tuple[str, int], list[str]] = {}
    for name in ledger.columns:
        tally = Counter(s.entries[name].terms for s in ledger.students.values() if name in s.entries)
        for terms, students in tally.items():
            used.setdefault((str(terms), students * (len(tally) > 1)), []).append(name)
    lines = []
    for (text, students), names in used.items():
        among = f" ({count(students, 'student')})" if students else ""
        lines.append(f"{some(names) if len(used) > 1 else 'Scoring'}{among}: {text}.")
    return [] if lines == [f"Scoring: {Terms()}."] else lines


def _mistake(exercise: str, result: dict[str, Any]) -> tuple[str, str, str]:
    """A failure's name, its sentence, and whatever else must agree for two to be one mistake.

    One name may cover several, such as ignoring `axis` and ignoring `ties`. Their sentences differ.
    """
    if result["diagnosis"]:
        return result["diagnosis"], result["why"], ""
    pattern = result["pattern"]
    for particular, general in _PARTICULARS.items():
        pattern = re.sub(particular, general, pattern, flags=re.DOTALL)
    code = sorted(result["print"]["lines"]) if pattern in _SAYS_NOTHING and result["print"] else []
    return "", pattern, " ".join([exercise, *code])


def _commonest(rows: list[Row]) -> list[Common]:
    made: dict[tuple[str, str, str], list[tuple[str, str]]] = {}
    for row in rows:
        for exercise, result in row.results.items():
            if result["diagnosis"] or result.get("pattern"):
                made.setdefault(_mistake(exercise, result), []).append((row.name, exercise))
    found = [
        Common(name, why, len({student for student, _ in pairs}), Counter(e for _, e in pairs).most_common())
        for (name, why, _), pairs in made.items()
    ]
    return sorted(found, key=lambda mistake: (-mistake.students, not mistake.name, mistake))


def _flags(ledger: Ledger, rows: list[Row]) -> list[similarity.Flag]:
    """Over the answers that count. Each assignment stands alone, so a later week cannot dilute a flag."""
    assignments: dict[str, dict[str, similarity.Reference]] = {}
    for name, column in ledger.columns.items():
        if column.solution:
            reference = similarity.Reference(column.chapter, column.solution)
            assignments.setdefault(column.assignment, {})[name] = reference
    found = []
    for references in assignments.values():
        prints = {
            row.name: {n: r["print"] for n, r in row.results.items() if n in references and r.get("print")}
            for row in rows
        }
        found += similarity.flags({name: own for name, own in prints.items() if own}, references)
    return found


def of(ledger: Ledger, rows: list[Row], problems: list[Problem]) -> Summary:
    involved = {row.name for row in rows if row.student.stale} | {problem.student for problem in problems}
    totals = [row.marks[TOTAL] for row in rows if scores.handed_in(row.student, ledger.columns)]
    headline = f"{count(len(rows), 'student')}, {count(len(ledger.columns), 'exercise')}."
    if totals:
        among = f", among the {len(totals)} who handed in" * (len(totals) < len(rows))
        headline += f" Median {statistics.median(totals):g} of {ledger.full:g}{among}."
    keys = {score.answer.record for row in rows for score in row.scores.values() if score.answer}
    reasons = {r["unprotected"] for key in keys if "unprotected" in (r := ledger.record(key) or {})}
    protection = sandbox.UNPROTECTED.format(reason=max(reasons)) if any(reasons) else sandbox.PROTECTED
    changed = [Problem("changed", row.name, text) for row in rows if (text := changes(row))]
    problems = sorted({*problems, *problems_of(ledger, rows)})
    return Summary(
        headline, _terms(ledger), protection * bool(reasons), changed, problems,
        _commonest(rows), _flags(ledger, rows), involved,
    )  # fmt: skip
