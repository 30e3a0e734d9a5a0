"""What a learner finds in the page: a workspace as `init` makes it, less what needs a terminal."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..grading.check import workspace
from ..grading.check.catalog import Exercise

_KERNEL = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
_MORE = "more_exercises.ipynb"


@dataclass
class Lesson:
    name: str  # of its file
    notebook: dict[str, Any]
    exercises: int

    @property
    def is_bundled(self) -> bool:
        return self.name != _MORE

    def _opening(self, pattern: str) -> str:
        found = re.search(pattern, "".join(self.notebook["cells"][0]["source"]), re.MULTILINE)
        return found[1] if found else ""

    @property
    def title(self) -> str:
        return self._opening(r"^# (.+)") or self.name

    @property
    def question(self) -> str:
        """A lesson opens with one, in bold. The tour has a first sentence."""
        return self._opening(r"\A.+\n\n\*\*([^*]+)\*\*") or self._opening(r"^(\w.*?[.?])(?:\s|$)")


@dataclass
class Course:
    lessons: list[Lesson]
    files: dict[str, bytes]  # by their paths in the workspace
    hidden: dict[str, str]  # the checker's own. Many hosts refuse a name that starts with a dot


def gather(root: Path, only: Sequence[str], private: Sequence[Path]) -> Course:
    """Make a workspace in `root`, and read it back. So a private exercise is sealed just as in a handout."""
    workspace.create(root, only=only, private=private)
    left = {exercise.name: exercise for exercise in workspace.chosen(root)}
    lessons = []
    for path in sorted(root.glob("notebooks/*.ipynb")):
        notebook = json.loads(path.read_bytes())
        code = "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code")
        asked = [name for name, exercise in left.items() if _is_asked(exercise, path.name, code)]
        lessons.append(Lesson(path.name, notebook, len(asked)))
        left = {name: exercise for name, exercise in left.items() if name not in asked}
    if left:
        lessons.append(Lesson(_MORE, _notebook_for(list(left.values())), len(left)))
    files = _read(root, "notebooks/**/*")
    for lesson in lessons:
        metadata = lesson.notebook["metadata"] | {"kernelspec": _KERNEL}
        files[f"notebooks/{lesson.name}"] = json.dumps(lesson.notebook | {"metadata": metadata}).encode()
    hidden = _read(root, f"{workspace.STATE}/workspace.json") | _read(
        root, f"{workspace.STATE}/exercises/**/*"
    )
    return Course(lessons, files, {name: content.decode() for name, content in hidden.items()})


def _is_asked(exercise: Exercise, lesson: str, code: str) -> bool:
    is_checked = re.search(rf"""check\(["']?{exercise.name}\b""", code)
    return bool(is_checked) and lesson.startswith(f"{exercise.chapter:02}_")


def _read(root: Path, pattern: str) -> dict[str, bytes]:
    paths = (
        path for path in sorted(root.glob(pattern)) if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _notebook_for(exercises: list[Exercise]) -> dict[str, Any]:
    """The page has no terminal, so an exercise that is in no lesson needs a notebook."""
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    cells = [
        new_markdown_cell("# More exercises\n\n**Exercises that your instructor has added to the lessons.**"),
        new_code_cell("from tinygrad_lab import grading"),
    ]
    for exercise in exercises:
        hint = f'For a hint, run `grading.hint("{exercise.name}")` in a new cell.'
        cells.append(new_markdown_cell(f"## {exercise.title}\n\n{hint}"))
        cells.append(new_code_cell(f"{exercise.stub.strip()}\n\n\ngrading.check({exercise.name})"))
    cells.append(new_code_cell("grading.progress()"))
    for number, cell in enumerate(cells):
        cell.id = f"more-{number}"
    return new_notebook(cells=cells)
