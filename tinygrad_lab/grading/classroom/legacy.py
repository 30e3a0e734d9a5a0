"""Open a grading folder of format 1, whose marks are in grades.csv and whose verdicts are in the feedback."""

import contextlib
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from tinygrad_lab.grading.check.catalog import Catalog, load
from tinygrad_lab.grading.classroom import grades, intake, marking, platforms, scores, sheet
from tinygrad_lab.grading.classroom.deadlines import Terms
from tinygrad_lab.grading.classroom.ledger import Answer, Column, Ledger, Student
from tinygrad_lab.grading.errors import GradingError

_TITLE = re.compile(r"(.*): [\d.]+ of ([\d.]+)\n")
_TEXT = re.compile(r"\n\n([✓✗]) (\w+): .*?(?=\n\n[✓✗] \w+: |\n\Z)", re.DOTALL)
_CARD = re.compile(
    r'<div class="tlg tlg-(?:passed|failed) [^>]*><p><b class="tlg-name">. (\w+)</b>'
    r'.*?(?=<div class="tlg |</body>)',
    re.DOTALL,
)
_STANDARD_NOTES = ("No submission;", "No answer found", "Nothing in the submission")


class _Feedback(NamedTuple):
    stem: str
    full: float
    results: dict[str, dict[str, Any]]
    unanswered: list[str]
    missing: bool
    unreadable: list[str]


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _feedback(folder: Path, stems: list[str]) -> dict[str, _Feedback]:
    found = {}
    for stem in stems:
        text, page = (_read(folder / f"{Path(stem).name}.{suffix}") for suffix in ("txt", "html"))
        cards = {card[1]: card[0] for card in _CARD.finditer(page)}
        results: dict[str, dict[str, Any]] = {}
        for block in _TEXT.finditer(text):
            mistake = re.search(r"^Mistake: (\w+)\. (.*)", block[0], re.MULTILINE)
            results[block[2]] = {
                "status": "passed" if block[1] == "✓" else "failed",
                "diagnosis": mistake and mistake[1],
                "why": mistake[2] if mistake else "",
                "text": block[0].strip(),
                "html": cards.get(block[2], ""),
            }
        if title := _TITLE.match(text):
            listed = re.search(r"^No answer found for: (.*)\.$", text, re.MULTILINE)
            unanswered = listed[1].split(", ") if listed else []
            notes = re.split("\n\n[✓✗] ", text)[0].strip().split("\n\n")[1:]
            unreadable = [note for note in notes if not note.startswith(_STANDARD_NOTES)]
            missing = any(note.startswith("No submission;") for note in notes)
            found[title[1]] = _Feedback(stem, float(title[2]), results, unanswered, missing, unreadable)
    return found


def _columns(
    titles: list[str], rows: dict[str, dict[str, str]], feedback: dict[str, _Feedback], catalog: Catalog
) -> dict[str, Column]:
    """An instructor's exercise that this run was not given is worth what those who passed it got."""
    judged = dict.fromkeys(name for f in feedback.values() for name in (*f.results, *f.unanswered))
    has_marks = [t for t in titles if any(sheet.number(cells[t]) is not None for cells in rows.values())]
    names = [t for t in titles if t in judged] + list(judged) if judged else has_marks
    columns, bundled = {}, load()
    for name in dict.fromkeys(name for name in names if name != scores.TOTAL):
        awarded = Counter(filter(None, (sheet.number(cells.get(name, "")) for cells in rows.values())))
        known = catalog.get(name)
        points = known.points if known else awarded.most_common(1)[0][0] if awarded else 0
        columns[name] = Column(points, known.chapter if known else 99, Terms(), own=name not in bundled)
    unknown = [column for column in columns.values() if not column.points]
    rest = max((f.full for f in feedback.values()), default=0) - sum(c.points for c in columns.values())
    for column in unknown:
        column.points = max(rest, 0) / len(unknown)
    return columns


def restore(out: Path, state: dict[str, Any], catalog: Catalog) -> Ledger:
    """The ledger holds the grader's verdicts. Where grades.csv differs, `grades.take_edits` finds it."""
    ledger, titles, rows = Ledger(out), list[str](), {}
    with contextlib.suppress(GradingError):
        titles, listed = grades.read(out)
        rows = dict(listed)
    stems = state.get("feedback", [path.stem for path in sorted(out.glob("feedback/*.txt")) if rows])
    feedback = _feedback(out / "feedback", stems)
    ledger.columns = _columns(titles, rows, feedback, catalog)
    described = {sheet.plain(name) for name in feedback}
    names = [*feedback, *(label for label in rows if sheet.plain(label) not in described)]
    names = names[: len(stems)] if len(feedback) == len(stems) > 0 else names  # the rest were added by hand
    answered = {name: set(theirs.results) for name, theirs in feedback.items()}
    origins = platforms.origins({name: name for name in names}, lambda sender: False, answered=answered)
    unedited = grades.digest(grades.on_disk(out)) == state.get("grades")
    for name in names:
        sender = origins[name].sender
        student = ledger.students[intake.new_row(ledger, sender, name)]
        cells = rows.get(grades.safe(name)) or rows.get(name, {})
        _fill(ledger, student, feedback.get(name), cells, unedited)
        if state and name in feedback:  # with no state, the notes may be a later format's, on other things
            student.notes = [["unreadable", text] for text in feedback[name].unreadable]
        student.shown = [scores.marks(student, ledger.columns)]
        student.stale = False
    ledger.latest, ledger.written = list(ledger.columns), [state["grades"]] if unedited else []
    return ledger


def _fill(
    ledger: Ledger, student: Student, feedback: _Feedback | None, cells: dict[str, str], unedited: bool
) -> None:
    record = {"results": feedback.results if feedback else {}}
    ledger.hold(key := marking.digest(record), record)
    if feedback:
        student.stem = feedback.stem
    for name, column in ledger.columns.items():
        entry, mark = ledger.entry(student, name), sheet.number(cells.get(name, "")) or 0
        status = "passed" if mark and (unedited or mark == column.points) else "todo"
        if feedback:
            status = feedback.results.get(name, {}).get("status", "todo")
        if not (feedback and feedback.missing):
            passed = status == "passed"
            entry.answers = [Answer(status, float(passed), mark if unedited and mark else column.points, key)]
