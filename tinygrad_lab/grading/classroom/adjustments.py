"""Read an instructor's lists of extensions and of overrides into the ledger."""

from collections.abc import Iterator
from pathlib import Path

from tinygrad_lab.grading.classroom import deadlines, sheet
from tinygrad_lab.grading.classroom.grades import BY_HAND, safe
from tinygrad_lab.grading.classroom.ledger import Ledger, Override, Problem
from tinygrad_lab.grading.classroom.roster import WHO
from tinygrad_lab.grading.classroom.scores import TOTAL
from tinygrad_lab.grading.classroom.sheet import Row, Sheet, plain
from tinygrad_lab.grading.classroom.summary import some
from tinygrad_lab.grading.errors import GradingError

_UNTIL = ("until", "deadline", "newdeadline", "due", "duedate", "extension", "days", "extradays")
_POINTS = ("points", "mark", "score", "grade")
_EXERCISE = ("exercise", "exercises", "chapter", "only")
_COMMENT = ("comment", "comments", "reason", "note")


def _table(path: Path, values: tuple[str, ...], example: str) -> Sheet:
    table = sheet.read(path, WHO, [*values, *_COMMENT, *_EXERCISE])
    if not set(values) & set(table.headings):
        raise GradingError(f"{path} lacks a heading. Its first row should read: {example}")
    return table


def _rows(table: Sheet, ledger: Ledger, values: tuple[str, ...]) -> Iterator[tuple[Row, str, list[str], str]]:
    """Each row, its student, its exercise or the exercises of its chapter if it names one, and its value."""
    people, listed = ledger.roster(everyone=True), {safe(name): name for name in ledger.students}
    earlier: dict[tuple[str, ...], Row] = {}
    for row in table.rows:
        who = next(filter(None, (table.identifier(row, heading) for heading in WHO)), "")
        found = [listed[who]] if who in listed else people.called(who)
        if len(found) != 1:
            doubt = f"could be {' or '.join(found)}" if found else "is neither graded here nor on the roster"
            raise table.error(row, f"{who!r} {doubt}. Write the student as grades.csv does.")
        if any(row.cells[len(table.titles) :]):
            raise table.error(row, "it has more cells than there are headings. Put quotes around a comma.")
        exercises, value = _exercises(table, row, ledger), table.cell(row, *values)
        first = earlier.setdefault((found[0], *exercises), row)
        if table.cell(first, *values) != value:
            raise table.error(row, f"it contradicts line {first.line} about {found[0]}. Keep one of them.")
        yield row, found[0], exercises, value


def _exercises(table: Sheet, row: Row, ledger: Ledger) -> list[str]:
    """The cell has what `--only` takes, with spaces between several. Empty if it is, or says "total"."""
    cell, chosen = table.cell(row, *_EXERCISE), set()
    whole = [name for name in ledger.columns if plain(name) == plain(cell)]
    for word in whole or ([] if plain(cell) == TOTAL else cell.split()):
        names = [n for n, c in ledger.columns.items() if word == n or sheet.number(word) == c.chapter]
        if not names:
            raise table.error(row, f"{word!r} is not graded here. Write it as grades.csv does.")
        chosen.update(names)
    return [name for name in ledger.columns if name in chosen]


def extend(ledger: Ledger, path: Path, exercises: list[str]) -> None:
    """A row gives a later deadline, or a number of days. An empty cell takes the extension back."""
    table = _table(path, _UNTIL, "student,until (or student,days)")
    rows = sorted(_rows(table, ledger, _UNTIL), key=lambda row: -len(row[2] or ledger.columns))
    for row, who, named, cell in rows:  # the narrowest row has the last word
        days = sheet.number(cell.lower().removesuffix("s").removesuffix("day"))
        if days is not None and not 0 <= days <= 366:
            raise table.error(row, f"{cell} is no number of days from 0 to 366. Write a date as 2026-10-05.")
        try:
            until = cell and deadlines.moment(cell, due=True) if days is None else days
        except GradingError as error:
            raise table.error(row, str(error)) from None
        student = ledger.students[who]
        for name in named or exercises:
            ledger.entry(student, name).extension, student.stale = until, True


def override(ledger: Ledger, path: Path, exercises: list[str]) -> list[Problem]:
    """A row sets an exercise's mark, or a total. An empty cell takes the override back."""
    table, problems = _table(path, _POINTS, "student,exercise,points,comment"), []
    for row, who, named, cell in _rows(table, ledger, _POINTS):
        student, points = ledger.students[who], sheet.number(cell)
        if cell and (points is None or points < 0 or cell.startswith("+")):
            raise table.error(row, f"{cell!r} is not a mark. Give the points that should stand, such as 1.5.")
        comment = table.cell(row, *_COMMENT) or BY_HAND
        new = Override(named or exercises, points or 0, comment, is_total=len(named) != 1)
        # One file may serve all term, and last week's total must not become this week's too.
        taken = [o for o in student.overrides if o.is_total and (o.points, o.comment) == (points, comment)]
        if taken and not named and new not in taken:
            text = f"Line {row.line} of {path.name} stays the total of {some(taken[0].exercises)}."
            problems.append(Problem("override", who, f"{text} For other exercises, name them in the row."))
            continue
        student.override(new)
        if not cell:
            student.overrides.remove(new)
    return problems
