"""Write grades.csv, and take what an instructor has changed in it as overrides."""

import csv
import hashlib
import io
import itertools
import re
from pathlib import Path

from tinygrad_lab._writing import write_whole
from tinygrad_lab.grading.classroom import intake, scores, sheet
from tinygrad_lab.grading.classroom.ledger import Ledger, Override, Problem, Student
from tinygrad_lab.grading.classroom.platforms import Sender
from tinygrad_lab.grading.classroom.scores import TOTAL
from tinygrad_lab.grading.errors import GradingError

NAME = "grades.csv"
BY_HAND = "Set by the instructor."
_SUMMARIES = (TOTAL, "sum", "mean", "average", "median", "max", "min")  # rows that people add at the foot


def safe(student: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some split cells at semicolons."""
    return re.sub(r"""(^|;)(?=[\s"]*[=+\-@])""", r"\1'", student)


def text(table: dict[str, dict[str, float]], exercises: list[str]) -> str:
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(["student", *exercises, TOTAL])
    for student, marks in table.items():
        writer.writerow([safe(student), *(f"{marks[name]:g}" for name in (*exercises, TOTAL))])
    return content.getvalue()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def on_disk(out: Path, name: str = NAME) -> bytes:
    return (out / name).read_bytes() if (out / name).is_file() else b""


def keep_copy(out: Path, content: bytes, name: str = NAME) -> str:
    """An edited file may hold more than marks, such as a column of remarks."""
    copies = (out / f"{Path(name).stem}.edited-{n}.csv" for n in itertools.count(1))
    copy = next(path for path in copies if not path.exists() or path.read_bytes() == content)
    write_whole(copy, content)
    return copy.name


def read(out: Path) -> tuple[list[str], list[tuple[str, dict[str, str]]]]:
    """The headings beside `student`, and each row's student and cells."""
    table = sheet.read(out / NAME, ["student"], [TOTAL])
    if not table.titles:
        raise GradingError(f"{out / NAME} has no heading `student`.")
    who = table.headings.index("student")
    titles = [TOTAL if heading == TOTAL else title for title, heading in zip(table.titles, table.headings)]
    columns = {title: i for i, title in enumerate(titles) if title and i != who}
    rows = [(row.at(who), {title: row.at(i) for title, i in columns.items()}) for row in table.rows]
    return list(columns), [row for row in rows if row[0]]


def take_edits(ledger: Ledger) -> list[Problem]:
    """A mark that differs from what we last wrote was set by hand, and becomes an override."""
    try:
        _, rows = read(ledger.out)
    except GradingError as error:
        return [Problem("edited", "", f"No marks were taken from it: {error}")]
    people, problems = ledger.roster(everyone=True), []
    listed = {" ".join(safe(name).split()): name for name in ledger.students}
    present = {listed[label] for label, _ in rows if label in listed}
    headings = {sheet.plain(name): name for name in (*ledger.columns, TOTAL)} | {n: n for n in ledger.columns}
    for label, cells in rows:
        others = [name for name in people.called(label) if name not in present]  # 00412 may come back as 412
        name = listed.get(label) or (others[0] if len(others) == 1 else "")
        numbers = {}
        for title, cell in cells.items():
            if column := headings.get(title) or headings.get(sheet.plain(title)):
                if (points := sheet.number(cell)) is not None:
                    numbers[column] = points
                elif cell:
                    problems.append(Problem("edited", name or label, f"{cell!r} under {title} is no mark."))
        if not name and (re.search(r"\dE\+\d", label) or sheet.plain(label) in _SUMMARIES or not numbers):
            problems.append(Problem("edited", "", f"The row {label} is no student's, and was left out."))
        else:
            _override(ledger, ledger.students[name or intake.new_row(ledger, Sender(label))], numbers)
    return problems


def _override(ledger: Ledger, student: Student, numbers: dict[str, float]) -> None:
    shown = student.shown or [{}]
    edits = {n: x for n, x in numbers.items() if all(abs(x - row.get(n, 0)) > 1e-4 for row in shown)}
    total = edits.pop(TOTAL, None)
    for name, points in edits.items():
        student.override(Override([name], points, BY_HAND))
    if total is not None and abs(total - scores.marks(student, ledger.columns)[TOTAL]) > 1e-4:
        # The cells do not explain it, so the difference goes to the exercises that were graded last.
        latest = Override(ledger.latest or list(ledger.columns), 0, BY_HAND, is_total=True)
        student.override(latest)
        latest.points = round(total - scores.marks(student, ledger.columns)[TOTAL], 6)
