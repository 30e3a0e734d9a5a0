"""Read a folder or zip of submissions. Archives are read in memory and never unpacked on disk."""

import contextlib
import io
import os
import re
import stat
import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from tinygrad_lab.grading.check.sources import cells_of, is_clutter, is_code
from tinygrad_lab.grading.check.submission import Cells
from tinygrad_lab.grading.classroom import platforms
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import decode

MB = 1 << 20
MAX_FILE = 50 * MB  # one notebook with its pictures, or one student's zip
MAX_SUBMISSION = 200 * MB  # all that is read for one submission, unpacked
MAX_CODE = 4 * MB  # its code alone
MAX_FILES = 1_000
MAX_ENTRIES = 200_000  # in one archive
MAX_NESTING = 2
_JUNCTION = 0xA0000003  # a link on Windows that passes for a folder
_COURSE_FOLDERS = {"exercises", "notebooks", ".tinygrad-lab"}


@dataclass
class _Entry:
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]] | None
    refusal: str = ""  # why it must not be opened


@dataclass
class Handin:
    """One top-level file or folder. `stray` marks a loose file that is no kind of submission."""

    name: str
    label: str
    files: dict[str, Cells] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    stray: bool = False
    empty: bool = False  # it holds no code, and nothing that could not be read
    receipt: str = ""  # the start of a loose text file, such as Blackboard adds to each attempt


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _of_folder(folder: Path, skip: Collection[Path], within: tuple[str, ...] = ()) -> Iterator[_Entry]:
    try:
        paths = [path for path in sorted(folder.iterdir()) if not is_clutter(path.name) and path not in skip]
    except OSError as error:
        yield _Entry((*within, ""), 0, None, f"cannot be listed ({error.strerror})")
        return
    if not paths and len(within) == 1:
        yield _Entry((*within, ""), 0, None)
    for path in paths:
        parts = (*within, path.name)
        try:
            status = path.lstat()
        except OSError as error:  # as on Windows, for a path of 260 characters
            reason = f"cannot be reached ({error.strerror}). If its path is too long, grade the zip"
            yield _Entry(parts, 0, None, reason)
            continue
        if stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION:
            yield from _of_folder(path, skip, parts)
        elif stat.S_ISREG(status.st_mode):
            yield _Entry(parts, status.st_size, partial(_open, path))
        else:  # a link could lead to a solution, or to another student's work
            yield _Entry(parts, 0, None, "is a link or a special file, and was not followed")


def _of_zip(archive: zipfile.ZipFile) -> Iterator[_Entry]:
    if len(archive.infolist()) > MAX_ENTRIES:
        raise GradingError(f"it has more than {MAX_ENTRIES:,} entries")
    for info in archive.infolist():
        name = _zip_name(info).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        if not parts or any(map(is_clutter, parts)):
            continue
        if name.endswith("/"):
            yield _Entry((*parts, ""), 0, None)
        elif ".." in name.split("/") or re.match(r"/|[A-Za-z]:/", name):
            yield _Entry(parts, 0, None, f"is stored as {name}, which points outside the archive")
        elif stat.S_ISLNK(info.external_attr >> 16):
            yield _Entry(parts, 0, None, "is a link, and was not followed")
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            yield _Entry(parts, 0, None, "is not compressed with deflate, so its size cannot be bounded")
        else:
            yield _Entry(parts, info.file_size, partial(archive.open, info))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without setting the flag that says so."""
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


class _Reader:
    """Fills one Handin, within the limits."""

    def __init__(self, handin: Handin) -> None:
        self.handin, self.bytes, self.code, self.count = handin, 0, 0, 0

    def add(self, entry: _Entry, within: str = "", depth: int = 0) -> None:
        name = _printable(within + "/".join(entry.parts)).rstrip("/")
        is_zip = name.lower().endswith(".zip")
        if entry.refusal:
            self.handin.problems.append(f"{name} {entry.refusal}.")
        elif entry.open and (is_zip or is_code(name)) and self.count <= MAX_FILES:
            try:
                content = self._read(name, entry.size, entry.open)
                if is_zip:
                    self._add_zip(name, content, depth)
                else:
                    self._add_code(name, content)
            except GradingError as error:
                self.handin.problems.append(str(error))
            except Exception as error:  # zipfile and zlib have many ways to refuse damaged data
                self.handin.problems.append(f"{name} cannot be read ({type(error).__name__}: {error}).")

    def _read(self, name: str, size: int, opener: Callable[[], IO[bytes]]) -> bytes:
        self.count += 1
        if self.count > MAX_FILES:
            raise GradingError(f"{name} and later files are past the limit of {MAX_FILES:,} files.")
        if size > MAX_FILE:
            raise GradingError(f"{name} is {size / MB:.0f} MB, over the limit of {MAX_FILE // MB} MB a file.")
        if self.bytes + size > MAX_SUBMISSION:
            raise GradingError(f"{name} is past the limit of {MAX_SUBMISSION // MB} MB a submission.")
        self.bytes += size
        with opener() as stream:
            return stream.read(size)

    def _add_zip(self, name: str, content: bytes, depth: int) -> None:
        if depth >= MAX_NESTING:
            raise GradingError(f"{name} is past the limit of {MAX_NESTING} zips inside each other.")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in _of_zip(archive):
                self.add(entry, f"{name}/", depth + 1)

    def _add_code(self, name: str, content: bytes) -> None:
        cells = cells_of(name, content)
        size = sum(len(text) for _, text in cells)
        if self.code + size > MAX_CODE:
            raise GradingError(f"{name} is past the limit of {MAX_CODE // MB} MB of code a submission.")
        if name in self.handin.files:
            self.handin.problems.append(f"{name} is in the archive twice; the later one counts.")
        self.code += size
        self.handin.files[name] = cells


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in name)


def _handin(name: str, entries: list[_Entry]) -> Handin:
    name, loose = _printable(name), all(len(entry.parts) == 1 for entry in entries)
    handin = Handin(name, PurePosixPath(name).stem if loose else name)
    reader = _Reader(handin)
    for entry in entries:
        reader.add(entry)
    if not handin.files and not handin.problems:
        handin.empty = True
        handin.stray = loose and not name.lower().endswith(".zip")
        verb = "is not a" if handin.stray else "holds no"
        handin.problems.append(f"{name} {verb} .py file, notebook or zip of them.")
    if handin.stray and name.endswith(".txt") and entries[0].open:
        with contextlib.suppress(Exception), entries[0].open() as stream:  # the name alone will do
            handin.receipt = decode(stream.read(1000))
    return handin


def _grouped(entries: list[_Entry]) -> dict[str, list[_Entry]]:
    groups: dict[str, list[_Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.parts[0], []).append(entry)
    return dict(sorted(groups.items()))


def _by_student(
    entries: list[_Entry], source: Path, exercises: Collection[str], is_student: Callable[[str], bool]
) -> list[Handin]:
    """Zipping a folder of submissions puts that folder around them, and a source may be one student's own."""

    def is_one(name: str) -> bool:
        origin = platforms.parse(name)  # Canvas makes no folders, and week_3_2_final fits its pattern
        is_attempt = origin is not None and origin.sender.platform != "canvas"
        return is_attempt or is_student(name) or is_student(PurePosixPath(name).stem)

    def is_work(names: Collection[str]) -> bool:
        return any(PurePosixPath(name).stem in {*_COURSE_FOLDERS, *exercises} for name in names)

    tops = set(_grouped(entries))
    inner = [replace(e, parts=e.parts[1:]) for e in entries if e.parts[1:2] not in ((), ("",))]
    children, named = set(_grouped(inner)), any(map(is_one, tops))
    code = {entry.parts[0] for entry in entries if is_code(entry.parts[-1])}
    is_workspace = (source.is_file() and ".tinygrad-lab" in tops) or (
        2 * sum(is_work([name]) for name in code) > len(code)  # without the hidden folder
    )
    if not named and (is_one(source.name) or is_workspace):
        name = source.name if source.is_dir() else source.stem
        entries = [replace(entry, parts=(name, *entry.parts)) for entry in entries]
    elif len(tops) == 1 and children and not named and not is_work(children):
        several = len({PurePosixPath(name).stem for name in children}) > 1
        wrapper = source.is_file() and (several or tops & {source.stem, "submissions"})
        entries = inner if wrapper or any(map(platforms.parse, children)) else entries
    return [_handin(name, group) for name, group in _grouped(entries).items()]


def read_one(folder: Path) -> Handin:
    """A folder that holds one student's work."""
    return _handin(folder.name, list(_of_folder(folder, (), (folder.name,))))


def read(
    source: Path,
    exercises: Collection[str],
    skip: Collection[Path] = (),
    is_student: Callable[[str], bool] = lambda name: False,
) -> list[Handin]:
    """Every submission in `source`. Paths in `skip` are the instructor's own."""
    source = source.resolve()
    if (source / ".tinygrad-lab" / "workspace.json").is_file():
        return [_handin(source.name, list(_of_folder(source, skip, (source.name,))))]
    if source.is_dir() and os.access(source, os.R_OK):
        return _by_student(list(_of_folder(source, skip)), source, exercises, is_student)
    if not source.is_file():
        raise GradingError(
            f"{source} does not exist or cannot be read. Name a folder or a zip of submissions."
        )
    if is_code(source.name):
        return [_handin(source.name, [_Entry((source.name,), source.stat().st_size, partial(_open, source))])]
    try:
        with zipfile.ZipFile(source) as archive:
            return _by_student(list(_of_zip(archive)), source, exercises, is_student)
    except (zipfile.BadZipFile, GradingError) as error:
        raise GradingError(
            f"{source} is not a usable zip: {error}. Unpack it, and name the folder."
        ) from None
