"""Read a roster as spreadsheets save it, and match submissions to its students."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import decode

MAX_BYTES = 10 << 20
# Headings, as `_plain` leaves them. The first that a roster has gives `student` in grades.csv.
_IDS = (
    "studentid",
    "id",
    "sid",
    "studentnumber",
    "studentno",
    "idnumber",
    "sisuserid",
    "orgdefinedid",
    "userid",
)
_LOGINS = ("student", "username", "user", "login", "sisloginid", "netid", "email", "emailaddress", "mail")
_NAMES = ("name", "fullname", "studentname")
_FIRST, _LAST = ("firstname", "givenname", "first"), ("lastname", "surname", "familyname", "last")
_KEYS = (*_IDS, *_LOGINS, *_NAMES)
# What learning platforms make of a file's name. Only the named groups identify the student.
_PLATFORMS = [
    re.compile(r"(?P<name>.+?)_\d+_assignsubmission_"),  # Moodle
    re.compile(r".+?_(?P<id>[^_]+)_attempt_\d{4}-\d\d-\d\d"),  # Blackboard
    re.compile(r"\d+-\d+ - (?P<name>.+?) ?- "),  # Brightspace
    re.compile(r"(?P<name>[^\W\d_][^_]*)_(?:LATE_|late_)?(?P<id>\d+)_\d+_"),  # Canvas
]


def _words(text: str) -> list[str]:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
    )
    return re.findall(r"[^\W_]+", letters)


def _plain(text: str) -> str:
    """Without case, accents or punctuation, and without the leading zeros that spreadsheets drop."""
    plain = "".join(_words(text))
    return plain.lstrip("0") or "0" if plain.isdigit() else plain


@dataclass
class Roster:
    students: dict[str, set[str]]  # each student, and every plain form of their ids and name
    notes: list[str]

    def match(self, label: str) -> tuple[list[str], bool]:
        """The students whom a submission's name may mean, and whether the whole name said so."""
        exact = [student for student in self.students if student.casefold() == label.casefold()]
        if found := exact or self._called(label):
            return found, True
        for platform in _PLATFORMS:
            if parts := platform.match(label):
                by_id, by_name = (self._called(parts.groupdict().get(key) or "") for key in ("id", "name"))
                return [s for s in by_id if s in by_name] or sorted({*by_id, *by_name}), True
        words = _words(label)[:20]
        runs = {(i, j): "".join(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1)}
        # The 2 in "hw_2" is no student number, and "ann_lee" is Ann Lee rather than Ann.
        hits = {run: found for run, text in runs.items() if len(text) > 2 and (found := self._called(text))}
        longest = [a for a in hits if not any(b != a and b[0] <= a[0] and a[1] <= b[1] for b in hits)]
        return sorted({student for run in longest for student in hits[run]}), False

    def _called(self, text: str) -> list[str]:
        key = _plain(text)
        return [student for student, keys in self.students.items() if key in keys]


def _text(path: Path) -> str:
    if not path.is_file():
        raise GradingError(f"The roster {path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise GradingError(f"The roster {path} is over the limit of {MAX_BYTES >> 20} MB.")
    content = path.read_bytes()
    if content.startswith((b"PK\3\4", b"\xd0\xcf")):
        raise GradingError(f"The roster {path} is a workbook. Save it as CSV.")
    text = decode(content)
    if "\0" in text.rstrip("\0"):
        raise GradingError(f"The roster {path} is not text. Save it as CSV in UTF-8.")
    return re.sub("[\ufeff\u200b\0\x1a]", "", text).replace("\r\n", "\n").replace("\r", "\n")


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row) and not re.match(r"#( |$)|sep=", row[0])]


def _has_open_quote(text: str) -> bool:
    closed = re.sub(r"""(^|[,;\t|]) *"(?:[^"]|"")*" *(?=[,;\t|\r\n]|$)""", r"\1", text, flags=re.MULTILINE)
    return re.search(r"""(^|[,;\t|\r]) *"[^"\r\n]*[\r\n]""", closed, re.MULTILINE) is not None


def _table(path: Path, wanted: tuple[str, ...]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The headings, and the numbered rows below them. The heading row is the one with most known headings."""
    text, known = _text(path), {*_KEYS, *_FIRST, *_LAST, *wanted}
    try:
        tables = [_rows(text, delimiter) for delimiter in ",;\t|"]
    except csv.Error as error:
        raise GradingError(f"The roster {path} is not CSV: {error}.") from None
    options = [
        ((sum(heading in known for heading in headings), len(row), -i), headings, rows[i + 1 :])
        for rows in tables
        for i, (_, row) in enumerate(rows[:20])
        if set(headings := [_plain(cell) for cell in row]) & set(wanted)
    ]
    if options and _has_open_quote(text):
        raise GradingError(f"The roster {path} has a quote that is never closed, which would swallow rows.")
    if options:
        return max(options, key=lambda option: option[0])[1:]
    if wanted[0] == _KEYS[0] and all(not any(row[1:]) for rows in tables for _, row in rows):
        return [wanted[0]], tables[0]  # a bare list of students
    first = ", ".join(tables[0][0][1]) if tables[0] else ""
    raise GradingError(
        f"No heading in the roster {path} names the students; its first row is {first!r}. "
        "Head a column `id`, `student`, `username`, `email` or `name`, or give its heading with --id-column."
    )


def _identifier(cell: str, path: Path, line: int) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
        raise GradingError(f"{path}, line {line}: a spreadsheet rounded the id {cell}. Format ids as text.")
    return re.sub(r"""^(?:="(.*)"|'(\d+)|(\d+)[.,]0{1,2})$""", r"\1\2\3", cell)


def read(path: Path, id_column: str | None = None) -> Roster:
    wanted = (_plain(id_column),) if id_column else (*_KEYS, *_LAST)
    headings, rows = _table(path, wanted)
    main = next(heading for heading in wanted if heading in headings)
    roster = Roster({}, [])
    lines: dict[str, tuple[int, set[str]]] = {}
    for line, row in rows:
        cells = dict(reversed(list(zip(headings, row))))  # of two equal headings, the first counts
        if [_plain(cell) for cell in row] == headings or _plain(row[0]) in ("pointspossible", "total"):
            continue
        first, last = (next((cells[h] for h in group if cells.get(h)), "") for group in (_FIRST, _LAST))
        student = f"{first} {last}".strip() if main in _LAST else _identifier(cells.get(main, ""), path, line)
        if not _plain(student):
            roster.notes.append(
                f"Roster line {line} has no {main}, and was left out: {', '.join(filter(None, row))}"
            )
            continue
        names = [student, f"{first} {last}", f"{last} {first}"]
        for cell in (cells.get(heading, "") for heading in _KEYS):
            names += [cell, cell.split("@")[0], *_turned(cell)]
        keys = {_plain(name) for name in names} - {""}
        earlier = lines.setdefault(student.casefold(), (line, keys))
        if earlier[0] == line:
            roster.students[student] = keys
        elif earlier[1] == keys:
            roster.notes.append(f"Roster line {line} repeats {student} from line {earlier[0]}.")
        else:
            raise GradingError(
                f"{path}: lines {earlier[0]} and {line} give {student} to two different people."
            )
    if not roster.students:
        raise GradingError(f"The roster {path} lists no students.")
    return roster


def _turned(name: str) -> list[str]:
    """ "Doe, Jane" may be filed as "Jane Doe", and "Jane Doe" as "doejane"."""
    if "," in name:
        return [" ".join(reversed(name.split(",", 1)))]
    words = name.split()
    return [" ".join(words[i:] + words[:i]) for i in range(1, len(words))]
