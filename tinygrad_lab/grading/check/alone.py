"""A notebook with no workspace, as on Colab: its answers are in the cells that have run."""

import sys
from pathlib import Path
from typing import Any

from tinygrad_lab.grading.check import _typed
from tinygrad_lab.grading.check.catalog import Exercise, load
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.check.sources import read_all
from tinygrad_lab.grading.check.submission import Submission

HOW_TO_HAND_IN = (
    "There is no workspace here, so this counts the cells that have run in this notebook since it started. "
    "To hand it in, save it and download it as .ipynb."
)


class Alone(Submission):
    """Gives the verdicts that `grade` would give this notebook, with the .py files that it has imported."""

    def __init__(self, shell: Any, runner: Runner, checked: dict[str, Result]) -> None:
        """`checked` has the last verdicts on answers whose text is not known, as in a script."""
        files, self.unreadable = read_all((path.name, path) for path in _own_modules())
        super().__init__(files | {"this notebook": _typed.cells_run(shell) if shell else []}, load(), runner)
        self._checked, self._in_a_notebook = checked, shell is not None

    def _best(self, exercise: Exercise) -> Result:
        return self._checked[exercise.name] if exercise.name in self._checked else super()._best(exercise)

    def stands_in(self, name: str) -> str:
        if not self._in_a_notebook:
            return super().stands_in(name)
        return f"The reference `{name}` stands in, since this notebook has no passing answer of yours to it."


def _own_modules() -> list[Path]:
    here = Path.cwd()
    beside = {path.stem: path for path in here.glob("*.py") if path.stem in sys.modules}
    loaded_from = {name: getattr(sys.modules[name], "__file__", None) or "" for name in beside}
    return [path for name, path in beside.items() if Path(loaded_from[name]).resolve() == path.resolve()]
