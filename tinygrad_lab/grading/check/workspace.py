"""A learner's copy of the course. Nothing here ever replaces a file that the learner has changed."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check import _sealed
from tinygrad_lab.grading.check.catalog import Catalog, Exercise, folders_in, is_apart, load, select
from tinygrad_lab.grading.check.editions import Changes, Editions
from tinygrad_lab.grading.check.submission import RECORDED
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text

FORMAT = 1
STATE = ".tinygrad-lab"
_MARKER, _ADDED = f"{STATE}/workspace.json", f"{STATE}/exercises"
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


def _settings(root: Path) -> dict[str, Any]:
    """`only`, if it is there, lists a handout's exercises."""
    if not (root / _MARKER).exists():
        return {}
    return read_versioned(root / _MARKER, FORMAT, "Delete it and run `tinygrad-lab init` again.")


def find(start: str | Path | None = None) -> Path | None:
    """The workspace that holds `start`, or the current folder."""
    here = Path(start or ".").resolve()
    return next((folder for folder in (here, *here.parents) if _settings(folder)), None)


def require(start: str | Path | None = None) -> Path:
    root = find(start)
    if root is None:
        raise GradingError(
            f"{Path(start or '.').resolve()} is not in a course workspace. "
            "Go to yours (`cd my-course`), or make one with `tinygrad-lab init my-course`."
        )
    return root


def _added(root: Path | None) -> tuple[Path, ...]:
    return (root / _ADDED,) if root and (root / _ADDED).is_dir() else ()


def catalog(root: Path | None) -> Catalog:
    """The bundled exercises, and those that an instructor added to this workspace."""
    return load(_added(root))


def chosen(root: Path, words: Sequence[str] = ()) -> list[Exercise]:
    """The exercises that `words` name, or all. Of a chapter, or of all, a handout has only its own."""
    named, only = select(catalog(root), words), _settings(root).get("only")
    return [e for e in named if only is None or e.name in (*only, *words)] or named


def create(
    root: Path,
    extra: Sequence[Path] = (),
    only: Sequence[str] = (),
    private: Sequence[Path] = (),
    beside: bool = False,
) -> Changes:
    """Copy into `root` whatever it lacks, and update what the learner has not changed.

    With `beside`, a changed file gets its newer edition as a second file.
    """
    _refuse_unfit(root, private)
    settings, everything = _settings(root), load((*_added(root), *extra, *private))
    editions = Editions(root, root / STATE, beside)
    own = {folder.name: folder for source in (*extra, *private) for folder in folders_in(source)}
    names = _handed_out(settings, everything, only, list(own))
    exercises = [exercise for exercise in everything.values() if names is None or exercise.name in names]
    files = [*_lessons(exercises, is_handout=names is not None), *_stubs(exercises)]
    hidden = [folder.name for source in private for folder in folders_in(source)]
    for name, content in list(_own_files([everything[name] for name in own], exercises, hidden)):
        write_text(
            root / name, content.decode()
        )  # these are the checker's, and follow the instructor's edits

    was_set_up = (root / "test_exercises.py").exists()
    for name, content, holds in files:
        if was_set_up and not (root / name).exists():
            _start_afresh(root, [n for n in holds if n in settings.get("only", everything)])
        editions.give(name, content)
    editions.save()
    (editions.changes.kept if settings else editions.changes.added).append(_MARKER)
    if (new := {"format": FORMAT} | ({} if names is None else {"only": names})) != settings:
        write_text(root / _MARKER, json.dumps(new))
    return editions.changes


def _refuse_unfit(root: Path, private: Sequence[Path]) -> None:
    if root.exists() and not root.is_dir():
        raise GradingError(f"{root} is a file. Name a folder for the course.")
    if (root / "tinygrad_lab" / "_paths.py").exists():
        raise GradingError(f"{root} is tinygrad-lab's own source. Name another folder, such as my-course.")
    for folder in (folder for source in private for folder in folders_in(source)):
        for solution in (folder / "solution.py", root / _ADDED / folder.name / "solution.py"):
            if solution.exists() and solution.resolve().is_relative_to(root.resolve()):
                raise GradingError(f"{solution} would be handed out with {root}. Use a new folder.")


def _handed_out(
    settings: dict[str, Any], everything: Catalog, only: Sequence[str], own: list[str]
) -> list[str] | None:
    """A handout's exercises, or None for the whole course. A later `init` can only add to them."""
    asked = [exercise.name for exercise in select(everything, only)] if only and "all" not in only else own
    if "all" in only or ("only" not in settings and (settings or not only)):
        return None
    return [name for name in everything if name in (*settings.get("only", ()), *asked)]


File = tuple[str, bytes, list[str]]  # its name, its content, and the exercises that are answered in it


def _lessons(exercises: list[Exercise], is_handout: bool) -> Iterator[File]:
    """A lesson's name starts with the number of its chapter. The primer and the tour belong to none."""
    notebooks = data_dir("notebooks")
    for path in sorted(notebooks.rglob("*")):
        parts = path.relative_to(notebooks).parts
        if path.is_file() and not any(part.startswith((".", "__")) for part in parts):
            holds = [e.name for e in exercises if parts[0].startswith(f"{e.chapter:02}_") and not is_apart(e)]
            if holds or not is_handout or path.suffix != ".ipynb":
                yield "/".join(("notebooks", *parts)), path.read_bytes(), holds


def _stubs(exercises: list[Exercise]) -> Iterator[File]:
    for exercise in exercises:
        yield f"exercises/{exercise.name}.py", exercise.stub.encode(), [exercise.name]
    yield "test_exercises.py", _TESTS.encode(), []
    yield "pytest.ini", b"[pytest]\ntestpaths = test_exercises.py\n", []


def _own_files(
    own: list[Exercise], handed_out: list[Exercise], private: list[str]
) -> Iterator[tuple[str, bytes]]:
    """An instructor's exercises that are handed out, and those that they build on."""
    wanted = list(handed_out)
    for exercise in wanted:
        wanted += [exercise._catalog[name] for name in exercise._spec.uses]
    for exercise in (exercise for exercise in own if exercise.name in {e.name for e in wanted}):
        if exercise.name in private:
            parts = _sealed.files_of(exercise)
        else:
            parts = {path.name: path.read_bytes() for path in exercise._folder.glob("*.py")}
        yield from ((f"{_ADDED}/{exercise.name}/{name}", content) for name, content in parts.items())


def _start_afresh(root: Path, names: list[str]) -> None:
    """The learner has moved a file away, so the copies of its answers stop counting too. They are kept."""
    for copy in filter(Path.exists, (root / RECORDED / f"{name}.py" for name in names)):
        old = (copy.with_suffix(f".old-{number}.txt") for number in itertools.count(1))
        copy.rename(next(path for path in old if not path.exists()))
