"""Write grades.csv, each student's feedback, and the class report."""

import csv
import hashlib
import io
import itertools
import json
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import NamedTuple

from tinygrad_lab.grading.check import cards
from tinygrad_lab.grading.check.catalog import Exercise
from tinygrad_lab.grading.classroom import sandbox
from tinygrad_lab.grading.classroom.marking import Marks
from tinygrad_lab.grading.files import write_text

FORMAT = 1
_STYLE = Path(__file__).with_name("report.css").read_text("utf-8")
_STATUSES = ("passed", "failed", "todo")


class Problem(NamedTuple):
    kind: str
    student: str
    text: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


class Common(NamedTuple):
    """One mistake across the class."""

    name: str
    students: int
    exercises: list[tuple[str, int]]
    why: str


@dataclass
class Summary:
    headline: str
    protection: str
    problems: list[Problem]
    mistakes: list[Common]


def write(out: Path, exercises: list[Exercise], marks: dict[str, Marks], problems: list[Problem]) -> Summary:
    marker = out / ".grading" / "state.json"
    before = json.loads(marker.read_text("utf-8"))
    scores = {
        student: [e.points * (mark["results"][e.name]["status"] == "passed") for e in exercises]
        for student, mark in marks.items()
    }
    problems = problems + [
        Problem("two answers", s, text) for s, mark in marks.items() for text in mark["conflicts"]
    ]
    listed = {problem.student for problem in problems if problem.kind in ("missing", "unreadable")}
    for student, mark in marks.items():
        if student not in listed and all(row["status"] == "todo" for row in mark["results"].values()):
            problems.append(
                Problem("no answers", student, "Nothing in the submission has an exercise's name.")
            )
    problems += _keep_edited(out / "grades.csv", before.get("grades"))
    problems.sort()

    grades = _grades(exercises, scores)
    write_text(out / "grades.csv", grades)
    stems, full = _file_stems(list(marks)), sum(exercise.points for exercise in exercises)
    for stem in set(before.get("feedback", [])) - set(stems.values()):
        for suffix in ("txt", "html"):
            (out / "feedback" / f"{Path(stem).name}.{suffix}").unlink(missing_ok=True)
    state = {
        "format": FORMAT,
        "grades": hashlib.sha256(grades.encode()).hexdigest(),
        "feedback": list(stems.values()),
    }
    write_text(marker, json.dumps(state))
    for student, mark in marks.items():
        notes = [
            p.text
            for p in problems
            if p.student == student and p.kind in ("unreadable", "missing", "no answers")
        ]
        _feedback(
            out / "feedback", stems[student], f"{student}: {sum(scores[student]):g} of {full:g}", mark, notes
        )

    size = f"{_count(len(marks), 'student')}, {_count(len(exercises), 'exercise')}"
    headline = f"{size}. Median {statistics.median(map(sum, scores.values())):g} of {full:g}."
    reason = next((mark["unprotected"] for mark in marks.values() if mark["unprotected"]), "")
    protection = sandbox.UNPROTECTED.format(reason=reason) if reason else sandbox.PROTECTED
    summary = Summary(headline, protection, problems, _commonest(marks))
    tallies = {
        e.name: Counter(mark["results"][e.name]["status"] for mark in marks.values()) for e in exercises
    }
    write_text(out / "report.txt", _report_text(summary, tallies))
    write_text(out / "report.html", _report_html(summary, tallies))
    return summary


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"


def _keep_edited(path: Path, written: str | None) -> list[Problem]:
    """An instructor may have changed marks by hand. Those must survive a regrade."""
    if not path.exists() or hashlib.sha256(path.read_bytes()).hexdigest() == written:
        return []
    copy = next(p for n in itertools.count(1) if not (p := path.with_name(f"grades.edited-{n}.csv")).exists())
    path.rename(copy)
    return [Problem("edited", "", f"grades.csv had been changed by hand. That version is now {copy.name}.")]


def _grades(exercises: list[Exercise], scores: dict[str, list[float]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["student", *(exercise.name for exercise in exercises), "total"])
    for student, row in scores.items():
        # A spreadsheet runs a cell that starts like a formula, and some split cells at semicolons.
        safe = re.sub(r"""(^|;)(?=[\s"]*[=+\-@])""", r"\1'", student)
        writer.writerow([safe, *(f"{points:g}" for points in row), f"{sum(row):g}"])
    return text.getvalue()


def _file_stems(students: list[str]) -> dict[str, str]:
    """File names that are safe, and distinct also where a disk ignores case."""
    stems, taken = {}, set()
    for student in students:
        base = re.sub(r"[^\w@.-]+", "_", student).strip(".-")[:60] or "_"
        numbered = (f"{base}-{n}" for n in itertools.count(2))
        stems[student] = next(s for s in itertools.chain([base], numbered) if s.casefold() not in taken)
        taken.add(stems[student].casefold())
    return stems


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title>{cards.STYLE}<style>{_STYLE}</style>"
        f"<body><h1>{escape(title)}</h1>{body}</body></html>\n"
    )


def _feedback(folder: Path, stem: str, title: str, mark: Marks, notes: list[str]) -> None:
    rows = mark["results"]
    shown = [row for status in ("failed", "passed") for row in rows.values() if row["status"] == status]
    if missing := [name for name, row in rows.items() if row["status"] == "todo"]:
        notes = [*notes, f"No answer found for: {', '.join(missing)}."]
    write_text(folder / f"{stem}.txt", "\n\n".join([title, *notes, *(row["text"] for row in shown)]) + "\n")
    notices = "".join(cards.box("notice", f"<p>{escape(note)}</p>") for note in notes)
    write_text(folder / f"{stem}.html", _page(title, notices + "".join(row["html"] for row in shown)))


def _commonest(marks: dict[str, Marks]) -> list[Common]:
    made: dict[str, list[tuple[str, str, str]]] = {}
    for student, mark in marks.items():
        for exercise, row in mark["results"].items():
            if row["diagnosis"]:
                made.setdefault(row["diagnosis"], []).append((student, exercise, row["why"]))
    found = []
    for name, rows in made.items():
        students, exercises, whys = zip(*rows)
        found.append(
            Common(
                name, len(set(students)), Counter(exercises).most_common(), Counter(whys).most_common(1)[0][0]
            )
        )
    return sorted(found, key=lambda mistake: (-mistake.students, mistake.name))


def _places(mistake: Common, most: int = 4) -> str:
    more = len(mistake.exercises) - most
    return ", ".join(f"{name} ({n})" for name, n in mistake.exercises[:most]) + f" and {more} more" * (
        more > 0
    )


def _report_text(summary: Summary, tallies: dict[str, Counter[str]]) -> str:
    lines = [
        summary.headline,
        summary.protection,
        "",
        "To look at",
        *(f"  {p}" for p in [*map(str, summary.problems)] or ["nothing"]),
    ]
    lines += ["", "Commonest mistakes (students)"]
    lines += [f"  {m.students:4}  {m.name}: {_places(m, 99)}" for m in summary.mistakes] or ["  none named"]
    lines += ["", "passed  failed  no answer"]
    lines += [f"{t['passed']:6}  {t['failed']:6}  {t['todo']:9}  {name}" for name, t in tallies.items()]
    return "\n".join(lines) + "\n"


def _section(title: str, headings: list[str], rows: list[list[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    table = f'<table class="list"><tr>{head}</tr>{body}</table>' if rows else "<p>None.</p>"
    return f"<h2>{title}</h2>{cards.box('plain', table)}"


def _report_html(summary: Summary, tallies: dict[str, Counter[str]]) -> str:
    def bar(tally: Counter[str]) -> str:
        parts = "".join(
            f'<span class="tlg-{s}" style="flex:{tally[s]}"></span>' for s in _STATUSES if tally[s]
        )
        return f'<div class="tlg-bar">{parts}</div>'

    def mistake_row(m: Common) -> list[str]:
        about = f'{cards.prose(m.why)}<br><span class="tlg-dim">{escape(_places(m))}</span>'
        return [str(m.students), f'<b class="tlg-chip">{escape(m.name.replace("_", " "))}</b>', about]

    tone = "passed" if summary.protection == sandbox.PROTECTED else "notice"
    exercises = [
        [f"<code>{escape(name)}</code>", bar(t), *(str(t[s]) for s in _STATUSES)]
        for name, t in tallies.items()
    ]
    sections = [
        f"<p>{escape(summary.headline)}</p>{cards.box(tone, f'<p>{escape(summary.protection)}</p>')}",
        _section(
            "To look at", ["What", "Student", "Details"], [list(map(escape, p)) for p in summary.problems]
        ),
        _section(
            "Commonest mistakes",
            ["Students", "Mistake", "What happens, and where"],
            list(map(mistake_row, summary.mistakes[:15])),
        ),
        _section("Exercises", ["Exercise", "", "Passed", "Failed", "No answer"], exercises),
    ]
    return _page("Class report", "".join(sections))
