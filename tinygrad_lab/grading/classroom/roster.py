"""Read a roster, and find the student whom a submission's name means."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tinygrad_lab.grading.classroom import platforms, sheet
from tinygrad_lab.grading.classroom.platforms import Sender
from tinygrad_lab.grading.classroom.sheet import Row, Sheet, plain, words
from tinygrad_lab.grading.errors import GradingError

# Headings, as `plain` leaves them. The first that a row fills gives `student` in grades.csv.
_IDS = (
    *("studentid", "id", "sid", "studentnumber", "studentno", "idnumber", "sisuserid", "orgdefinedid"),
    *("userid", "rosteridentifier"),
)
_LOGINS = (
    *("student", "username", "user", "login", "sisloginid", "netid", "email", "emailaddress", "mail"),
    *("identifier", "githubusername"),
)
_NAMES = ("name", "fullname", "studentname")
_FIRST, _LAST = ("firstname", "givenname", "first"), ("lastname", "surname", "familyname", "last")
WHO = (*_IDS, *_LOGINS, *_NAMES)
PERSONAL = (*WHO, *_FIRST, *_LAST)
_PARTICIPANT = re.compile(r"(?:parti|parte|teiln|deeln)\D*(\d+)", re.IGNORECASE)  # Moodle, in a few languages


def exact(text: str) -> str:
    """The key of an id or username. It keeps a_lee and alee apart, which `plain` does not."""
    return "=" + text.casefold().lstrip("#")


@dataclass
class Roster:
    """A student's keys are the `plain` forms of their ids and name, `exact` ones, and `Sender.key`s."""

    students: dict[str, set[str]]
    notes: list[str] = field(default_factory=list)
    table: Sheet | None = None
    rows: list[tuple[str, Row]] = field(default_factory=list)

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        owners: dict[str, list[str]] = {}
        for student, keys in self.students.items():
            for key in keys:
                owners.setdefault(key, []).append(student)
        return owners

    def having(self, key: str) -> list[str]:
        return self._owners.get(key, [])

    def uses(self, platform: str) -> bool:
        return any(key.startswith(f"{platform}:") for key in self._owners)

    def called(self, text: str) -> list[str]:
        if text in self.students:
            return [text]
        return self.having(exact(text)) or self.having(plain(text))

    def _cell(self, student: str, *headings: str) -> str:
        row = next((row for name, row in self.rows if name == student), None)
        return self.table.cell(row, *headings) if self.table and row else ""

    def full_name(self, student: str) -> str:
        parts = f"{self._cell(student, *_FIRST)} {self._cell(student, *_LAST)}".strip()
        name = self._cell(student, *_NAMES) or parts or self._cell(student, "student")
        return "" if name in student else name

    def submitted(self, student: str, sender: Sender) -> str:
        """The time that the roster gives. Moodle's and GitHub's hold only for their own assignment."""
        if self._cell(student, "studentrepositoryname").casefold() == sender.label.casefold():
            return self._cell(student, "submissiontimestamp")
        number = re.match(r"[^_]+_(\d+)(_|$)", sender.label)
        is_its_own = {sender.key, f"moodle:{number and number[1]}"} & self.students.get(student, set())
        return self._cell(student, "submitted", "submittedat", *["lastmodifiedsubmission"] * bool(is_its_own))

    def knows(self, sender: Sender) -> bool:
        found, whole = self.find(sender)
        return whole and bool(found)

    def match(self, label: str) -> tuple[list[str], bool]:
        """`find`, for a name by itself."""
        if found := self.called(label):
            return found, True
        repositories = [label] if self.uses("github") else []
        return self.find(platforms.origins({label: label}, self.knows, None, repositories)[label].sender)

    def find(self, sender: Sender) -> tuple[list[str], bool]:
        """The students whom a sender may be, and whether that is sure."""
        if not sender.platform:
            return self._by_label(sender.label)
        if found := self.having(sender.key):
            return found, True
        if sender.platform == "github" and not self.uses("github"):
            found = self.called(sender.label) or self.called(sender.id)
            return (found, True) if found else self._by_label(sender.label)
        if sender.platform == "github":  # a repository that was made again ends in -1
            found = self.called(sender.label) or self.having(exact(sender.id))
            return (found, True) if found else (self.having(re.sub(r"-\d$", "", sender.key)), False)
        if sender.platform == "blackboard":
            return self._by_username(sender.id)
        return self._by_name(sender)

    def _by_username(self, user: str) -> tuple[list[str], bool]:
        """a_lee is not the student whose username is alee, but may be the one who is listed only as A Lee."""
        if found := self.having(exact(user)) or self.having(f"mail:{user.casefold()}"):
            return found, True
        if user.isdigit():
            return self.called(user), True
        spelled = re.compile(r"mail:|=.*[^\W\d]")
        return [s for s in self.called(user) if not any(map(spelled.match, self.students[s]))], False

    def _by_name(self, sender: Sender) -> tuple[list[str], bool]:
        """Moodle's and Brightspace's numbers are their own, and equal a student's id only by chance."""
        by_id = self.called(sender.id) if sender.platform != "moodle" else []
        by_name, whole = self._by_label(sender.name)
        if both := [student for student in by_id if student in by_name]:
            return both, True
        if sender.platform == "canvas" and by_id:
            return sorted({*by_id, *by_name}), True
        return by_name, whole and not self.uses(sender.platform)

    def _by_label(self, label: str) -> tuple[list[str], bool]:
        if found := self.called(label):
            return found, True
        # Some releases of Moodle name a folder Ann Lee_503 and no more.
        short = re.match(r"([^_]+)_(\d+)(_|$)", label)
        found = self.having(f"moodle:{short[2]}") if short else []
        if short and found and (found[0] in self.called(short[1]) or _PARTICIPANT.match(label)):
            return found, True
        parts = words(label)[:20]
        runs = {(i, j): "".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1)}
        # The 2 in "hw_2" is no student number, and "ann_lee" is Ann Lee rather than Ann.
        hits = {r: found for r, text in runs.items() if len(text) > 2 and (found := self.having(plain(text)))}
        longest = [a for a in hits if not any(b != a and b[0] <= a[0] and a[1] <= b[1] for b in hits)]
        return sorted({student for run in longest for student in hits[run]}), False


def _table(path: Path, id_column: str | None) -> Sheet:
    table = sheet.read(path, [plain(id_column)] if id_column else [*WHO, *_LAST], PERSONAL)
    if table.titles:
        return table
    if not id_column and not any(any(row.cells[1:]) for row in table.rows):
        return Sheet(path, table.separator, ["id"], table.rows)  # a bare list of students
    first = ", ".join(table.rows[0].cells) if table.rows else ""
    raise GradingError(
        f"No heading in the roster {path} names the students; its first row is {first!r}. "
        "Head a column `id`, `student`, `username`, `email` or `name`, or give its heading with --id-column."
    )


def participant(table: Sheet, row: Row) -> str:
    found = _PARTICIPANT.fullmatch(table.cell(row, "identifier", "id"))
    return found[1] if found else ""


def _names(table: Sheet, row: Row, id_column: str | None) -> dict[str, str]:
    """What a row may be called, best first, by heading."""
    headings = [plain(id_column)] if id_column else []
    # Moodle numbers its participants afresh for each assignment, so that number is the last resort.
    numbered = ["identifier"] if participant(table, row) else []
    headings += [heading for heading in WHO if heading not in numbered] + ["lastname", *numbered]
    full = f"{table.cell(row, *_FIRST)} {table.cell(row, *_LAST)}".strip()
    names: dict[str, str] = {}
    for heading in dict.fromkeys(headings):
        if heading == "lastname" and set(_LAST) & set(table.headings):
            names[heading] = full
        elif heading in table.headings:
            names[heading] = (
                table.cell(row, heading) if any(names.values()) else table.identifier(row, heading)
            )
    return names


def _keys(table: Sheet, row: Row, names: dict[str, str]) -> set[str]:
    forms = [f"{table.cell(row, *_LAST)} {table.cell(row, *_FIRST)}"]
    keys = set()
    for heading, cell in names.items():
        forms += [cell, cell.split("@")[0], *_turned(cell)]
        if plain(cell) and heading not in (*_NAMES, "lastname") and " " not in cell:
            keys.add(exact(cell))
    own = {
        "mail": table.cell(row, "email", "emailaddress", "mail").split("@")[0],
        "moodle": participant(table, row),
        "github": table.cell(row, "githubusername"),
        "canvas": table.cell(row, "id") if {"sisloginid", "sisuserid"} & set(table.headings) else "",
    }
    keys |= {Sender("", platform, value).key for platform, value in own.items() if value}
    return keys | {plain(form) for form in forms} - {""}


def _turned(name: str) -> list[str]:
    """ "Doe, Jane" may be filed as "Jane Doe", and "Jane Doe" as "doejane"."""
    if "," in name:
        return [" ".join(reversed(name.split(",", 1)))]
    parts = name.split()
    return [" ".join(parts[i:] + parts[:i]) for i in range(1, len(parts))]


def is_maximum(row: Row) -> bool:
    """Canvas's row under the headings."""
    return any(plain(cell) == "pointspossible" for cell in row.cells[:5])


def _people(table: Sheet, id_column: str | None, notes: list[str]) -> list[tuple[str, Row, set[str]]]:
    start = next((i + 1 for i, row in enumerate(table.rows[:3]) if is_maximum(row)), 0)
    named = [(row, _names(table, row, id_column)) for row in table.rows if not is_maximum(row)]
    filled = {heading for _, names in named for heading, name in names.items() if plain(name)}
    people, lacking = [], list[tuple[Row, str]]()
    for row, names in named:
        student = next((name for name in names.values() if plain(name)), "")
        main = next((heading for heading in names if heading in filled), next(iter(names)))
        if plain(row.cells[0]) == "total" or (not student and row in table.rows[:start]):
            continue
        title = table.titles[table.headings.index(main)] if main in table.headings else "name"
        if not student:
            notes.append(f"Roster line {row.line} has no {title}, and was left out.")
            continue
        lacking += [(row, student)] * (not plain(names[main]))
        people.append((student, row, _keys(table, row, names)))
    if lacking:
        row, student = lacking[0]
        others = f" So it is with {len(lacking) - 1} more." * (len(lacking) > 1)
        notes.append(f"Roster line {row.line} has no {title}, so {student} stands for it.{others}")
    return people


def read(path: Path, id_column: str | None = None) -> Roster:
    table = _table(path, id_column)
    roster = Roster({}, table=table)
    people = _people(table, id_column, roster.notes)
    count = Counter(student.casefold() for student, _, _ in people)
    first: dict[str, tuple[str, Row]] = {}
    for student, row, keys in people:
        if count[student.casefold()] > 1 and (number := participant(table, row)):
            student = f"{student}_{number}"
        student, earlier = first.setdefault(student.casefold(), (student, row))
        if roster.students.setdefault(student, keys) != keys:
            raise GradingError(
                f"{path}: lines {earlier.line} and {row.line} give {student} to two different people."
            )
        if earlier != row:
            roster.notes.append(f"Roster line {row.line} repeats {student} from line {earlier.line}.")
        roster.rows.append((student, row))
    if not roster.students:
        raise GradingError(f"The roster {path} lists no students.")
    return roster
