"""All that a grading folder remembers. It is one file, replaced whole, so a run counts fully or not at all.

Feedback is bulky, and lies beside it in one record for each attempt that was marked.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from tinygrad_lab.grading.classroom.deadlines import Terms
from tinygrad_lab.grading.classroom.marking import Marks
from tinygrad_lab.grading.classroom.platforms import Sender
from tinygrad_lab.grading.classroom.roster import Roster
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import as_disks_compare, not_reserved, write_text

FORMAT = 2
STATE = Path(".grading", "state.json")
IF_DAMAGED = (
    "Restore it from a backup. Or delete it, and the marks are read back from grades.csv and feedback."
)


class Problem(NamedTuple):
    """Something for the instructor to look at."""

    kind: str
    student: str
    text: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


@dataclass
class Answer:
    """The verdict on one exercise in one attempt."""

    status: str
    share: float
    worth: float
    record: str  # where its feedback is
    files: str = ""  # a digest of the attempt's code
    basis: str = ""  # a digest of the exercise and the grader
    secret: str = ""  # a digest too
    source: str = ""  # a digest of the download's path
    sender: str = ""
    time: str = ""
    tagged_late: bool | None = None


@dataclass
class Override:
    """Points that stand in place of the marks for these exercises."""

    exercises: list[str]
    points: float
    comment: str
    is_total: bool = False


@dataclass
class Entry:
    """One student and one exercise. Of the `answers`, the one with most points counts."""

    terms: Terms
    answers: list[Answer] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)  # the `files` of answers that were superseded
    extension: str | float = ""


@dataclass
class Student:
    stem: str  # of their feedback files
    sender: Sender | None = None  # None for a student from a roster
    keys: list[str] = field(default_factory=list)  # as in `Roster`
    name: str = ""  # their full name, where the row goes by an id
    could_be: list[str] = field(default_factory=list)  # for an unmatched row, whom on the roster
    entries: dict[str, Entry] = field(default_factory=dict)
    overrides: list[Override] = field(default_factory=list)
    notes: list[list[str]] = field(default_factory=list)  # [kind, text], on their latest submission
    # Their row in grades.csv as last announced, then as written by runs that may not have finished.
    shown: list[dict[str, float]] = field(default_factory=list)
    stale: bool = True  # their feedback files are yet to be written

    def override(self, new: Override) -> None:
        """It takes the place of those of its kind on the same exercises."""
        rivals = [
            o for o in self.overrides if o.is_total == new.is_total and {*o.exercises} & {*new.exercises}
        ]
        self.overrides, self.stale = [o for o in self.overrides if o not in rivals] + [new], True


@dataclass
class Column:
    points: float
    chapter: int
    terms: Terms
    own: bool = False  # from --exercises
    assignment: str = ""  # the same for the exercises that were graded together
    solution: dict[str, Any] = field(default_factory=dict)  # its print, for the flags


@dataclass
class Ledger:
    out: Path
    columns: dict[str, Column] = field(default_factory=dict)
    students: dict[str, Student] = field(default_factory=dict)
    latest: list[str] = field(default_factory=list)  # the exercises of the last run
    written: list[str] = field(default_factory=list)  # digests of grades.csv, as for `Student.shown`
    obsolete: list[str] = field(default_factory=list)  # stems of feedback files that are yet to be removed
    history: list[list[str]] = field(default_factory=list)  # [when, student, what changed]
    gradebooks: dict[str, list[str]] = field(default_factory=dict)  # the exercises in each column filled
    filled: list[str] = field(default_factory=list)  # digests of each gradebook.csv
    _records: dict[str, Marks | None] = field(default_factory=dict)
    _unsaved: dict[str, Marks] = field(default_factory=dict)

    @property
    def full(self) -> float:
        return sum(column.points for column in self.columns.values())

    def add(self, name: str, sender: Sender | None) -> Student:
        self.students[name] = Student(self.free_stem(name), sender)
        return self.students[name]

    def free_stem(self, name: str) -> str:
        """A file name that is safe and distinct on every system."""
        taken = {as_disks_compare(student.stem) for student in self.students.values()}
        base = not_reserved(re.sub(r"[^\w@.-]+", "_", name).strip(".-")[:60] or "_")
        stems = itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2)))
        return next(stem for stem in stems if as_disks_compare(stem) not in taken)

    def remove(self, name: str) -> Student:
        self.obsolete.append(self.students[name].stem)
        return self.students.pop(name)

    def forget(self, name: str) -> str:
        """Remove a student's row or an exercise's column, and say what it held."""
        if name in self.students:
            marks = (self.remove(name).shown or [{}])[0]
            return f"Their row is removed. Its total was {marks.get('total', 0):g}."
        if self.columns.pop(name, None) is None:
            raise GradingError(
                f"--forget {name!r} is no student or exercise here. Write it as grades.csv does."
            )
        self.latest = [exercise for exercise in self.latest if exercise != name]
        for student in self.students.values():
            student.entries.pop(name, None)
            student.overrides, student.stale = [o for o in student.overrides if name not in o.exercises], True
        return "Its column is removed."

    def entry(self, student: Student, exercise: str) -> Entry:
        if exercise not in student.entries:
            student.entries[exercise], student.stale = Entry(self.columns[exercise].terms), True
        return student.entries[exercise]

    def roster(self, everyone: bool = False) -> Roster:
        """The students of every roster so far. `everyone` adds the rows that submissions made."""
        return Roster({n: set(s.keys) for n, s in self.students.items() if everyone or not s.sender})

    def _record_path(self, key: str) -> Path:
        return self.out / STATE.with_name(f"marks-{key}.json")

    def record(self, key: str) -> Marks | None:
        if key not in self._records:
            self._records[key] = None
            with contextlib.suppress(OSError, ValueError):
                self._records[key] = json.loads(self._record_path(key).read_text("utf-8"))
        return self._records[key]

    def hold(self, key: str, record: Marks) -> None:
        """Keep a record until `save_records`."""
        self._records[key] = self._unsaved[key] = record

    def save_records(self) -> None:
        while self._unsaved:
            key, record = self._unsaved.popitem()
            write_text(self._record_path(key), json.dumps(record))

    def save(self) -> None:
        self.save_records()
        kept = {name: value for name, value in vars(self).items() if name != "out" and name[0] != "_"}
        write_text(self.out / STATE, json.dumps({"format": FORMAT, **kept}, default=vars))

    def tidy(self) -> None:
        """Remove what nothing refers to, and the drafts that a killed run left."""
        students = self.students.values()
        used = {a.record for s in students for entry in s.entries.values() for a in entry.answers}
        unused = set(self.out.glob(str(STATE.with_name("marks-*.json")))) - set(map(self._record_path, used))
        drafts = [
            p for folder in ("", "feedback", STATE.parent) for p in (self.out / folder).glob(".*.draft")
        ]
        for path in (*unused, *drafts):
            with contextlib.suppress(OSError):  # Windows deletes no open file. A later run will
                path.unlink()


def restore(out: Path, state: dict[str, Any]) -> Ledger:
    def entry(terms: dict[str, Any], answers: list[dict[str, Any]], **rest: Any) -> Entry:
        return Entry(Terms(**terms), [Answer(**answer) for answer in answers], **rest)

    def student(sender: Any, entries: dict[str, Any], overrides: list[Any], **rest: Any) -> Student:
        return Student(
            sender=sender and Sender(**sender),
            entries={name: entry(**value) for name, value in entries.items()},
            overrides=[Override(**override) for override in overrides],
            **rest,
        )

    try:
        columns = {n: Column(**c | {"terms": Terms(**c["terms"])}) for n, c in state["columns"].items()}
        students = {name: student(**value) for name, value in state["students"].items()}
        rest = ("latest", "written", "obsolete", "history", "gradebooks", "filled")
        return Ledger(out, columns, students, *(state[key] for key in rest))
    except (KeyError, TypeError, AttributeError):
        raise GradingError(f"{out / STATE} has format {FORMAT}, but is damaged. {IF_DAMAGED}") from None


@contextlib.contextmanager
def locked(out: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """Runs on one folder take turns. The system frees the lock of a run that is killed."""
    (out / STATE).parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / STATE.with_name("lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        waiting()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
