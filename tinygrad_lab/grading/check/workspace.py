"""A learner's copy of the course. Nothing here ever replaces a file that the learner can edit."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check._answers import Answer, File
from tinygrad_lab.grading.check.catalog import Catalog, Exercise, folders_in, load
from tinygrad_lab.grading.check.result import Progress
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.check.sources import cells_of, code_files
from tinygrad_lab.grading.check.submission import RECORDED, Submission
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text

FORMAT = 1
STATE = ".tinygrad-lab"
_IF_DAMAGED = "Delete it and run `tinygrad-lab init` again."
_TESTS = '''"""Run `pytest` in this folder to check every exercise, or `pytest -k NAME` for one."""

from pathlib import Path

import pytest

from tinygrad_lab import grading

RESULTS = grading.progress(workspace=Path(__file__).parent)


@pytest.mark.parametrize("name", RESULTS)
def test_exercise(name):
    if not RESULTS[name].passed:
        pytest.fail(RESULTS[name].message, pytrace=False)
'''


def _course_files(extra: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    notebooks = data_dir("notebooks")
    for path in sorted(notebooks.rglob("*")):
        parts = path.relative_to(notebooks).parts
        if path.is_file() and not any(part.startswith((".", "__")) for part in parts):
            yield "/".join(("notebooks", *parts)), path.read_bytes()
    for exercise in load(tuple(extra)).values():
        yield f"exercises/{exercise.name}.py", exercise.stub.encode()
    for folder in (folder for root in extra for folder in folders_in(root)):
        yield from (
            (f"{STATE}/exercises/{folder.name}/{p.name}", p.read_bytes()) for p in folder.glob("*.py")
        )
    yield "test_exercises.py", _TESTS.encode()
    yield "pytest.ini", b"[pytest]\ntestpaths = test_exercises.py\n"
    yield f"{STATE}/workspace.json", json.dumps({"format": FORMAT}).encode()


def create(root: Path, extra: Sequence[Path] = ()) -> tuple[list[str], list[str]]:
    """Copy into `root` whatever it lacks. Returns the names that were added, and those that were kept."""
    if root.exists() and not root.is_dir():
        raise GradingError(f"{root} is a file. Name a folder for the course.")
    if (root / "tinygrad_lab" / "_paths.py").exists():
        raise GradingError(f"{root} is tinygrad-lab's own source. Name another folder, such as my-course.")
    if (marker := root / STATE / "workspace.json").exists():
        read_versioned(marker, FORMAT, _IF_DAMAGED)
    added: list[str] = []
    kept: list[str] = []
    for name, content in list(_course_files(extra)):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(root / name, "xb") as file:  # "x" fails on any existing entry, even a broken link
                file.write(content)
            added.append(name)
        except FileExistsError:
            kept.append(name)
    return added, kept


def find(start: str | Path | None = None) -> Path | None:
    """The workspace that holds `start`, or the current folder."""
    here = Path(start or ".").resolve()
    for folder in (here, *here.parents):
        if (marker := folder / STATE / "workspace.json").is_file():
            read_versioned(marker, FORMAT, _IF_DAMAGED)
            return folder
    return None


def require(start: str | Path | None = None) -> Path:
    root = find(start)
    if root is None:
        raise GradingError(
            f"{Path(start or '.').resolve()} is not in a course workspace. "
            "Go to yours (`cd my-course`), or make one with `tinygrad-lab init my-course`."
        )
    return root


def catalog(root: Path | None) -> Catalog:
    """The bundled exercises, and those that an instructor added to this workspace."""
    added = root / STATE / "exercises" if root else None
    return load((added,) if added and added.is_dir() else ())


def record(root: Path, name: str, source: str) -> None:
    header = "# A copy of what check() last saw in a notebook. Edit the notebook, not this file.\n"
    write_text(root / RECORDED / f"{name}.py", header + source)


class Saved(Submission):
    """The answers on disk in a workspace."""

    def __init__(self, root: Path, runner: Runner) -> None:
        self.unreadable: list[str] = []
        files, self._saved_at = {}, {}
        for name, path in code_files(root):
            try:
                files[name] = cells_of(name, path.read_bytes())
                self._saved_at[name] = path.stat().st_mtime_ns
            except (GradingError, OSError) as error:
                self.unreadable.append(str(error))
        super().__init__(files, catalog(root), runner)

    def _current(self, found: list[tuple[File, Answer]]) -> list[tuple[File, Answer]]:
        """A recorded answer and the notebook it was typed in are one answer: the newer counts."""
        notebooks = [self._saved_at[file.name] for file, _ in found if file.name.endswith(".ipynb")]
        recorded = [self._saved_at[file.name] for file, _ in found if RECORDED in file.name]
        if recorded and max(recorded) > max(notebooks, default=0):
            return [pair for pair in found if not pair[0].name.endswith(".ipynb")]
        return [pair for pair in found if RECORDED not in pair[0].name]


def check_all(root: Path, exercises: Sequence[Exercise]) -> Progress:
    with Runner() as runner:
        saved = Saved(root, runner)
        return Progress([(exercise, saved.result(exercise.name)) for exercise in exercises], saved.unreadable)
