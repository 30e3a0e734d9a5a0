"""The answers on disk in a workspace, and the copies kept of those that were checked in a notebook."""

from collections.abc import Sequence
from pathlib import Path

from tinygrad_lab.grading.check._answers import Answer
from tinygrad_lab.grading.check.catalog import Exercise
from tinygrad_lab.grading.check.result import Progress, Result
from tinygrad_lab.grading.check.runner import OwnRunner, Runner
from tinygrad_lab.grading.check.sources import code_files, read_all
from tinygrad_lab.grading.check.submission import RECORDED, Submission
from tinygrad_lab.grading.check.workspace import catalog
from tinygrad_lab.grading.files import write_text

_HEADER = "# A copy of what check() last saw in a notebook. Edit the notebook, not this file.\n"
_ONLY_A_COPY = (
    "This answer is not saved: no notebook or .py file has it, only the copy in {copy}. "
    "Save the notebook before you hand it in."
)
_LACKS_THE_FIX = (
    "A version that passed is not saved: {files} has another, and that one is marked. "
    "Save the notebook. The version that passed is in {copy}."
)
_recorded: set[Path] = set()  # by this process


class Saved(Submission):
    """Gives the verdicts that `grade` would give this folder, and says what is still to be saved."""

    def __init__(self, root: Path, runner: Runner) -> None:
        self._root = root
        files, self.unreadable = read_all(code_files(root))
        super().__init__(files, catalog(root), runner)

    def _best(self, exercise: Exercise) -> Result:
        result, copy = super()._best(exercise), f"{RECORDED}/{exercise.name}.py"
        files = [file.name for file, _ in self.answers(exercise)]
        if files == [copy]:
            result._unsaved = True
            result.notes.append(_ONLY_A_COPY.format(copy=copy))
        elif not result and self._copy_passes(exercise):
            result._unsaved = True
            result.notes.insert(0, _LACKS_THE_FIX.format(files=" and ".join(files), copy=copy))
        return result

    def _copy_passes(self, exercise: Exercise) -> bool:
        copies = [pair for pair in self._found(exercise) if pair[0].name == f"{RECORDED}/{exercise.name}.py"]
        return any(self.check(exercise, *pair) for pair in copies)

    def record(self, exercise: Exercise, answer: Answer, passed: bool) -> None:
        """Keep a copy. An experiment that fails does not replace a pass from another notebook."""
        path = self._root / RECORDED / f"{exercise.name}.py"
        if passed or path in _recorded or not self._copy_passes(exercise):
            write_text(path, _HEADER + answer.source())
            _recorded.add(path)


def check_all(root: Path, exercises: Sequence[Exercise]) -> Progress:
    with OwnRunner() as runner:
        saved = Saved(root, runner)
        return Progress([(exercise, saved.result(exercise.name)) for exercise in exercises], saved.unreadable)
