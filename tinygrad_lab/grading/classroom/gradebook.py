"""Fill in one column of a platform's own export, and leave every other byte as it came."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tinygrad_lab.grading.classroom import scores, sheet
from tinygrad_lab.grading.classroom.ledger import Ledger, Problem, Student
from tinygrad_lab.grading.classroom.roster import PERSONAL, Roster, is_maximum, participant
from tinygrad_lab.grading.classroom.sheet import Row, Sheet
from tinygrad_lab.grading.classroom.summary import some
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import text_and_encoding

NAME = "gradebook.csv"
# What Canvas, Blackboard and Brightspace put after an assignment's name.
_SUFFIX = re.compile(
    r"\s*(?:\(\d+\)|(?:\[.*\])?\s*\|\d+|\[Total Pts.*|(?:Points Grade\s*)?<.*>|Points Grade)$"
)
_MAXIMUM = re.compile(r"(?:Total Pts: ?(?:up to )?|MaxPoints: ?)([\d.,]+)")
_EXCUSED = ("ex", "excused", "exempt", "exempted")


def _column(table: Sheet, wanted: str) -> int:
    wanted = " ".join(wanted.split())
    spellings = (
        lambda title: title == wanted,
        lambda title: title.casefold() == wanted.casefold(),
        lambda title: (
            wanted.casefold() in (_SUFFIX.sub("", title).casefold(), title.split(" <")[0].casefold())
        ),
    )
    matches = ([i for i, title in enumerate(table.titles) if title and fits(title)] for fits in spellings)
    found = next(filter(None, matches), [])
    if len(found) > 1:
        listed = " and ".join(repr(table.titles[i]) for i in found)
        raise GradingError(f"--gradebook {wanted!r} fits {listed} in {table.path}. Give one whole heading.")
    usable = [i for i, heading in enumerate(table.headings) if heading and heading not in PERSONAL]
    usable = [i for i in usable if not any(row.at(i) == "(read only)" for row in table.rows[:3])]
    if not found or found[0] not in usable:
        fault = "cannot take marks" if found else "is not a column"
        listed = ", ".join(repr(table.titles[i]) for i in usable) or "none"
        raise GradingError(
            f"--gradebook {wanted!r} {fault} in {table.path}. Its other columns are: {listed}. "
            "For a new one, make the assignment on the platform and export again, or add its heading."
        )
    return found[0]


def _with_cell(record: str, separator: str, column: int, value: str) -> str:
    """One row's text with one cell replaced. It is quoted if the old one was."""
    body = record.rstrip("\r\n\x1a\0")
    field = re.compile(rf'(?: *"(?:[^"]|"")*")?[^{re.escape(separator)}]*')
    cells, start = [], 0
    while start <= len(body) and (found := field.match(body, start)):
        cells.append(found[0])
        start = found.end() + 1
    cells += [""] * (column + 1 - len(cells))
    cells[column] = f'"{value}"' if cells[column].lstrip().startswith('"') or separator in value else value
    return separator.join(cells) + record[len(body) :]


@dataclass
class Gradebook:
    roster: Roster
    table: Sheet
    column: int
    text: str
    byte_order_mark: bytes
    encoding: str

    @property
    def title(self) -> str:
        return self.table.titles[self.column]

    @property
    def keys(self) -> list[str]:
        """What the ledger may know this column by.

        Moodle and GitHub Classroom export each assignment by itself, always with the same heading.
        Moodle's participant numbers tell its worksheets apart.
        """
        rows = [row for _, row in self.roster.rows]
        own = (participant(self.table, row) or self.table.cell(row, "assignmentname") for row in rows)
        return [f"{self.title} ({mark})" for mark in own if mark] or [self.title]

    def _maximum(self) -> float | None:
        """As Blackboard and Brightspace give it, then Canvas, then Moodle and GitHub Classroom."""
        cells = _MAXIMUM.findall(self.title)
        cells += [row.at(self.column) for row in self.table.rows[:3] if is_maximum(row)]
        cells += [self.table.cell(self.roster.rows[0][1], "maximumgrade", "pointsavailable")]
        return next(filter(None, map(sheet.number, cells)), None)

    def _decimal_mark(self) -> str:
        cells = [cell for row in self.table.rows for cell in row.cells if re.fullmatch(r"\d+[.,]\d\d?", cell)]
        return "," if 2 * sum("," in cell for cell in cells) > len(cells) else "."

    def filled(
        self, ledger: Ledger, exercises: list[str], out_of: float | None
    ) -> tuple[bytes, list[Problem]]:
        """The file with each student's total for `exercises`, and what to know before uploading it."""
        title, full = self.title, sum(ledger.columns[name].points for name in exercises)
        notes = list(self._cautions(ledger, exercises, out_of or full))
        in_doubt = {name for student in ledger.students.values() for name in student.could_be}
        lines, comma = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", self.text), self._decimal_mark()
        for name, row in self.roster.rows:
            student, old = ledger.students[name], row.at(self.column)
            total = _scaled(scores.marks(student, exercises)[scores.TOTAL], full, out_of)
            if reason := _left_alone(student, exercises, old, name in in_doubt):
                notes.append((name, f"{title} stays {old or 'empty'}: {reason}."))
            elif (before := sheet.number(old)) != total:
                notes += [(name, f"{title} was {old}, and is {total:g}.")] if before is not None else []
                self._put(lines, row, f"{total:g}".replace(".", comma))
        content = self.byte_order_mark + "".join(lines).encode(self.encoding)
        return content, [Problem("gradebook", *note) for note in notes]

    def _cautions(self, ledger: Ledger, exercises: list[str], top: float) -> Iterator[tuple[str, str]]:
        if len(exercises) < len(ledger.columns):
            share = f"{len(exercises)} of {len(ledger.columns)} exercises"
            yield "", f"{self.title} holds the total of {share}: {some(exercises)}."
        if (maximum := self._maximum()) and abs(maximum - top) > 1e-6:
            advice = f"To scale them, add --out-of {maximum:g}."
            yield "", f"{self.title} is out of {maximum:g}, but these marks are out of {top:g}. {advice}"
        for name, student in ledger.students.items():
            if name not in self.roster.students:
                yield from [(name, "They have marks, but no row in it.")] * scores.handed_in(
                    student, exercises
                )
            elif any(0 < len({*o.exercises} & {*exercises}) < len(o.exercises) for o in student.overrides):
                yield name, f"{self.title} leaves out their overridden total, which spans other exercises."

    def _put(self, lines: list[str], row: Row, value: str) -> None:
        span = slice(row.line - 1, row.last_line)
        record = _with_cell("".join(lines[span]), self.table.separator, self.column, value)
        lines[span] = [record] + [""] * (row.last_line - row.line)  # later rows keep their line numbers


def _scaled(total: float, full: float, out_of: float | None) -> float:
    """To hundredths, but never up to full marks."""
    if not out_of or not full:
        return total
    scaled = round(out_of * total / full, 2)
    return min(scaled, scores.part_of(out_of, 1 - 1e-6)) if total < full - 1e-6 else scaled


def _left_alone(student: Student, exercises: Collection[str], old: str, in_doubt: bool) -> str:
    """Why a cell must not be written, or ""."""
    if old.casefold() in _EXCUSED:
        return "they are excused"
    answered = any(scores.score(student.entries.get(name)).status != "todo" for name in exercises)
    if answered or any(name in exercises for o in student.overrides for name in o.exercises):
        return ""
    if in_doubt:
        return "an unmatched submission could be theirs"
    if scores.handed_in(student, exercises):
        return "their submission has no answers" if sheet.number(old) else ""
    return "they have no submission here" if old.strip("-") and sheet.number(old) != 0 else ""


def read(roster: Roster, wanted: str) -> Gradebook:
    assert roster.table
    content = roster.table.path.read_bytes()
    column, (text, encoding) = _column(roster.table, wanted), text_and_encoding(content)
    byte_order_mark = content.removesuffix(text.encode(encoding, "replace"))
    if len(byte_order_mark) > 4:
        raise GradingError(f"{roster.table.path} cannot be written back as it is. Save it as CSV in UTF-8.")
    return Gradebook(roster, roster.table, column, text, byte_order_mark, encoding)
