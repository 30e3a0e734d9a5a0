"""The program that Gradescope runs on one submission. `gradescope.py` packs it."""

import json
import math
import os
import stat
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.catalog import Catalog, folders_in, load
from tinygrad_lab.grading.check.hidden import Hidden, Public, handed_out
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.runner import LIBRARY_PATH, Runner
from tinygrad_lab.grading.check.sources import cells_of
from tinygrad_lab.grading.check.submission import require_working
from tinygrad_lab.grading.classroom import inbox, sandbox
from tinygrad_lab.grading.classroom.marking import part_of
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text

__all__ = ["FORMAT", "run"]

FORMAT = 1
DEADLINE = 9 * 60  # Gradescope scores zero for a run that passes 10 minutes
NOBODY = 65534
_NOT_RUN = "Not run: the time for the whole submission ran out. Fix the answers that pass their time limit."
_OUR_FAULT = "Not marked: the autograder failed on this exercise. Tell your instructor."


class _NoTime(Exception):
    """An answer needs longer than it can have just now. That is no verdict on it."""


class _Timed(Runner):
    """Cuts a job short to `seconds` of computing, and so that it ends before the clock reads `deadline`."""

    seconds = deadline = math.inf

    def run(self, job: dict[str, Any]) -> tuple[list[Any], str]:
        # A job that only waits is ended after five times its limit.
        seconds = min(job["seconds"], self.seconds, (self.deadline - time.monotonic()) / 5)
        if seconds <= 0:
            raise _NoTime
        outcomes, stop = super().run(job | {"seconds": seconds})
        if stop and seconds < job["seconds"]:
            raise _NoTime
        return outcomes, stop


class _Results:
    """results.json, which is whole and up to date after every change."""

    def __init__(self, root: Path, settings: dict[str, Any], catalog: Catalog, handin: inbox.Handin) -> None:
        self._path, self._started = root / "results" / "results.json", time.monotonic()
        self._partial = settings.get("partial", False)
        read = [f"Files read: {', '.join(sorted(handin.files))}."] * bool(handin.files)
        self._output = "\n".join([*handin.problems, *read])
        self._tests: dict[str, dict[str, Any]] = {
            name: {"name": name, "score": 0, "max_score": catalog[name].points, "status": "failed"}
            | {
                "output": _NOT_RUN,
                "output_format": "text",
                "visibility": settings.get("visibility", "visible"),
            }
            for name in settings["exercises"]
        }
        self._save()

    def mark(self, result: Result) -> None:
        test = self._tests[result.exercise]
        if result:
            test.update(score=test["max_score"], status="passed")
        elif self._partial:
            test.update(score=part_of(test["max_score"], min(result.share, 0.9999)))
        self.say(result.exercise, result.message)

    def say(self, name: str, output: str) -> None:
        self._tests[name]["output"] = output
        self._save()

    def _save(self) -> None:
        results = {
            "score": round(sum(test["score"] for test in self._tests.values()), 6),
            "execution_time": round(time.monotonic() - self._started),
            "output": self._output,
            "output_format": "text",
            "stdout_visibility": "hidden",  # it holds hidden cases
            "tests": list(self._tests.values()),
        }
        write_text(self._path, json.dumps(results, indent=1))


def _student(root: Path) -> str:
    """A group shares its cases. An instructor's test run has no users."""
    path = root / "submission_metadata.json"
    users = json.loads(path.read_text("utf-8")).get("users") if path.exists() else None
    return ",".join(
        sorted(str(user.get("sid") or user.get("email") or user.get("id")) for user in users or [])
    )


def _anyone_can_import() -> bool:
    libraries = [Path(os.__file__).resolve().parent, Path(LIBRARY_PATH[0]).resolve()]
    return all(path.stat().st_mode & stat.S_IXOTH for lib in libraries for path in (lib, *lib.parents))


def _runner(root: Path) -> _Timed:
    """Containers seldom allow bubblewrap. There, answers run as `nobody`, who may not see our files."""
    source = root / "source"
    (root / "results").mkdir(exist_ok=True)
    private = (source / "assignment.json", source / "added", data_dir("exercises"), root / "results")
    if not sandbox.obstacle():
        return _Timed(sandbox.command(private))
    if os.geteuid() != 0 or not _anyone_can_import():
        print(sandbox.UNPROTECTED.format(reason=sandbox.obstacle()), file=sys.stderr)
        return _Timed()
    # The upload too: a table kept there would be outside the text that seeds an answer's cases.
    for path in filter(Path.exists, (*private, root / "submission", root / "submission_metadata.json")):
        path.chmod(0o700)
    return _Timed(user=NOBODY)


def _assignment(source: Path) -> tuple[dict[str, Any], Catalog, list[str]]:
    """The settings, every exercise, and the names of the instructor's own."""
    settings = read_versioned(source / "assignment.json", FORMAT, "Build the autograder again.")
    added = folders_in(source / "added") if (source / "added").is_dir() else []
    return settings, load(added), [folder.name for folder in added]


def _each(names: Iterable[str], step: Callable[[str], None], on_fault: Callable[[str], None]) -> list[str]:
    """Returns the names for which there was no time. A fault in one exercise costs no other."""
    left = []
    for name in names:
        try:
            step(name)
        except _NoTime:
            left.append(name)
        except Exception:
            traceback.print_exc()
            on_fault(name)
    return left


def run(root: Path, deadline: float = DEADLINE) -> None:
    """Quick answers are marked first, then slow ones, and feedback comes last: marks matter most."""
    ends = time.monotonic() + deadline
    settings, catalog, own = _assignment(root / "source")
    handin = inbox.read_one(root / "submission")
    failed: list[str] = []

    def mark(name: str) -> None:
        results.mark(hidden.result(name))
        if details := hidden.in_full(name):
            failed.append(name)
            print(f"{name}, on the hidden cases: {details}\n", flush=True)

    def explain(name: str) -> None:
        marked, shown = hidden.result(name), public.result(name)
        if shown:
            results.say(name, f"It passes the public cases, but {marked.message}")
        else:
            results.say(name, f"{marked.summary.partition('. ')[0]}.\n\nOn the public cases: {shown.message}")

    with _runner(root) as runner, handed_out(catalog[name] for name in own) as course:
        require_working(runner, catalog)
        results = _Results(root, settings, catalog, handin)
        hidden = Hidden(handin.files, catalog, runner, settings["secret"], _student(root))
        public = Public(handin.files, course, runner)
        left, runner.deadline = settings["exercises"], ends
        for seconds in (1, math.inf):
            runner.seconds = seconds
            left = _each(left, mark, lambda name: results.say(name, _OUR_FAULT))
        _each((name for name in failed if name in course), explain, lambda name: None)


def _try(source: Path) -> None:
    """Hand in the solutions as a notebook, which takes every library that grading needs."""
    import nbformat  # here, since it takes a second, and every command loads this file

    settings, catalog, _ = _assignment(source)
    with Runner() as runner:
        for name in settings["exercises"]:
            cell = nbformat.v4.new_code_cell(f"%matplotlib inline\n{catalog[name].solution}")
            book = nbformat.writes(nbformat.v4.new_notebook(cells=[cell])).encode()
            files = {"try.ipynb": cells_of("try.ipynb", book)}
            if not (result := Hidden(files, catalog, runner, settings["secret"]).result(name)):
                raise GradingError(f"The solution of {name} fails in this image. {result.message}")
    print(f"All {len(settings['exercises'])} solutions pass, on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    if sys.argv[1] == "--try":
        _try(Path.cwd())
    else:
        run(Path(sys.argv[1]))
