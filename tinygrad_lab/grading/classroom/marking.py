"""Mark one student. This is the unit of work for a local process and for a Dask worker alike."""

import gc
import hashlib
import json
import math
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tinygrad_lab.grading.check import cards
from tinygrad_lab.grading.check.catalog import EXPLANATIONS, Catalog, Exercise, fingerprint, folders_in, load
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.check.submission import Cells, Submission, require_working
from tinygrad_lab.grading.classroom import sandbox, similarity
from tinygrad_lab.grading.errors import GradingError

Marks = dict[str, Any]  # plain JSON: {"results": {exercise: {...}}, "unprotected": reason}
_TURN = threading.Lock()  # the parser and the warning filters are not safe to share between threads
_unpacked: list[tempfile.TemporaryDirectory[str]] = []


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs besides the files. With the added exercises, it needs no shared disk."""

    secret: str
    added: tuple[tuple[str, bytes], ...]  # ("NAME/stub.py", its content), ...
    version: str
    sandbox: bool | None  # None: where it is available
    private: tuple[str, ...]  # paths, as text: a Windows path cannot be unpickled on Linux


def part_of(points: float, part: float) -> float:
    """Rounded down to hundredths, so that only the whole gives full marks."""
    if part >= 1 or points <= 0:
        return points
    return min(math.floor(points * part * 100 + 1e-6), math.ceil(points * 100 - 1e-6) - 1) / 100


def added_files(extra: tuple[Path, ...]) -> tuple[tuple[str, bytes], ...]:
    folders = [folder for root in extra for folder in folders_in(root)]
    return tuple(
        (f"{f.name}/{path.name}", path.read_bytes()) for f in folders for path in sorted(f.glob("*.py"))
    )


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@cache
def _grader() -> str:
    sources = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.parent.rglob("*.py"))]
    return digest(sources, EXPLANATIONS)


def version_of(exercises: Iterable[Exercise]) -> str:
    """Changes with these exercises and with the grader's own code."""
    return digest(_grader(), fingerprint(exercises))


@cache
def _load(added: tuple[tuple[str, bytes], ...]) -> tuple[Catalog, str]:
    extra: tuple[Path, ...] = ()
    if added:
        _unpacked.append(
            tempfile.TemporaryDirectory(prefix="tinygrad-lab-")
        )  # removed when this process ends
        extra = (Path(_unpacked[-1].name),)
    for name, content in added:
        (extra[0] / name).parent.mkdir(exist_ok=True)
        (extra[0] / name).write_bytes(content)
    catalog = load(extra)
    gc.freeze()  # the modules and exercises stay for good, so the collector need not walk them each time
    return catalog, version_of(catalog.values())


def unprotected(wanted: bool | None) -> str:
    """Why learners' code will run without the sandbox here, or "" if it will be confined."""
    reason = "you passed --no-sandbox" if wanted is False else sandbox.obstacle()
    if wanted and reason:
        raise GradingError(f"--sandbox cannot be met: {reason}.")
    return reason


class _TakingTurns(Runner):
    """Gives up the turn while a child process works, so that a Dask worker's other threads can go on."""

    def run(self, job: dict[str, Any]) -> tuple[list[Any], str]:
        _TURN.release()
        try:
            return super().run(job)
        finally:
            _TURN.acquire()


def mark(assignment: Assignment, student: str, files: dict[str, Cells], names: list[str]) -> Marks:
    with _TURN:
        return _mark(assignment, student, files, names)


def _mark(assignment: Assignment, student: str, files: dict[str, Cells], names: list[str]) -> Marks:
    catalog, version = _load(assignment.added)
    if version != assignment.version:
        raise GradingError("A worker has another version of tinygrad-lab. Install the same one everywhere.")
    reason = unprotected(assignment.sandbox)
    # Each student gets a new worker, so no trace of one student's code is in reach of the next.
    with _TakingTurns([] if reason else sandbox.command(tuple(map(Path, assignment.private)))) as runner:
        require_working(runner, catalog)
        submission = Submission(files, catalog, runner, assignment.secret, student)
        results = [submission.result(name) for name in names]
    unexplained = [r.exercise for r in results if r.status == "failed" and not r.diagnosis]
    prints = similarity.prints_of(submission, catalog, names, unexplained)
    rows = {
        r.exercise: {
            "status": r.status,
            "share": r.share,
            "pattern": r.pattern,
            "conflicts": [text for text in submission.conflicts if text in r.notes],
            "diagnosis": r.diagnosis,
            "why": r._why,
            "print": prints.get(r.exercise),
            "text": f"{r._mark}: {r.message}",  # its repr depends on what the console can show
            "html": cards.card(r),
        }
        for r in results
    }
    return {"results": rows, "unprotected": reason}
