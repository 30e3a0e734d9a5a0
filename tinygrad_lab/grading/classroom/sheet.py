"""Read a table as spreadsheets and learning platforms save it: any separator, title rows, empty rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import decode

MAX_BYTES = 10 << 20
_SEPARATORS = ",;\t|"


def words(text: str) -> list[str]:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
    )
    return re.findall(r"[^\W_]+", letters)


def plain(text: str) -> str:
    """Without case, accents or punctuation, and without the leading zeros that spreadsheets drop."""
    joined = "".join(words(text))
    return joined.lstrip("0") or "0" if joined.isdigit() else joined


def number(cell: str) -> float | None:
    """A mark, with a decimal point or comma. None for anything else."""
    text = (
        unicodedata.normalize("NFKC", cell)
        .replace("−", "-")
        .replace(",", ".")
        .replace(" ", "")
        .removeprefix("'")
    )
    return float(text) if re.fullmatch(r"[+-]?(\d{1,9}\.?\d*|\.\d+)([Ee][+-]0\d)?", text) else None


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Sheet:
    path: Path
    separator: str
    titles: list[str]  # the headings as written; none if no row holds a wanted one
    rows: list[Row]

    def __post_init__(self) -> None:
        self.headings = [plain(title) for title in self.titles]

    def cell(self, row: Row, *headings: str) -> str:
        """The first filled cell under one of these headings, which are given as `plain` leaves them."""
        return next(
            filter(None, (row.at(self.headings.index(h)) for h in headings if h in self.headings)), ""
        )

    def identifier(self, row: Row, heading: str) -> str:
        """An id, without what spreadsheets put around one."""
        cell = self.cell(row, heading)
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
            raise self.error(row, f"a spreadsheet rounded the id {cell}. Format ids as text.")
        return re.sub(r"""^(?:="(.*)"|'(\d+)|(\d+)[.,]0{1,2})$""", r"\1\2\3", cell)

    def error(self, row: Row, text: str) -> GradingError:
        return GradingError(f"{self.path}, line {row.line}: {text}")


def _text(path: Path) -> str:
    if not path.is_file():
        raise GradingError(f"The file {path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise GradingError(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    content = path.read_bytes()
    if content.startswith((b"PK\3\4", b"\xd0\xcf")):
        raise GradingError(f"{path} is a workbook. Save it as CSV.")
    text = decode(content)
    if "\0" in text.rstrip("\0"):
        raise GradingError(f"{path} is not text. Save it as CSV in UTF-8.")
    return re.sub("[\ufeff\u200b\0\x1a]", "", text.replace("\r\n", "\n").replace("\r", "\n"))


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, end = [], 0
    for cells in reader:
        row = Row(end + 1, end := reader.line_num, [" ".join(cell.split()) for cell in cells])
        # A lone # is no comment where cells follow: it is how Brightspace writes a blank id.
        if any(cell.strip("#") for cell in row.cells) and not row.cells[0].startswith(("# ", "sep=")):
            rows.append(row)
    return rows


def _has_open_quote(text: str) -> bool:
    closed = re.sub(r"""(^|[,;\t|]) *"(?:[^"]|"")*" *(?=[,;\t|\n]|$)""", r"\1", text, flags=re.MULTILINE)
    return re.search(r"""(^|[,;\t|]) *"[^"\n]*\n""", closed, re.MULTILINE) is not None


def read(path: Path, wanted: Collection[str], known: Collection[str] = ()) -> Sheet:
    """The heading row has one of the `wanted` headings, and more `known` ones than any other row."""
    text, known = _text(path), {*wanted, *known}
    try:
        tables = {separator: _rows(text, separator) for separator in _SEPARATORS}
    except csv.Error as error:
        raise GradingError(f"{path} is not CSV: {error}.") from None
    options = [
        (sum(heading in known for heading in headings), len(row.cells), -i, -_SEPARATORS.index(separator))
        for separator, rows in tables.items()
        for i, row in enumerate(rows[:20])
        if set(headings := [plain(cell) for cell in row.cells]) & set(wanted)
    ]
    if not options:
        widest = max(tables, key=lambda s: sum(any(row.cells[1:]) for row in tables[s]))
        return Sheet(path, widest, [], tables[widest])
    if _has_open_quote(text):
        raise GradingError(f"{path} has a quote that is never closed, which would swallow rows.")
    *_, place, rank = max(options)
    separator = _SEPARATORS[-rank]
    head, *below = tables[separator][-place:]
    return Sheet(path, separator, head.cells, [row for row in below if row.cells != head.cells])
