"""Grade a class: match submissions to students, mark those not yet marked, and write the reports."""

import contextlib
import json
import multiprocessing
import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tinygrad_lab.grading.check.catalog import Exercise, load, select
from tinygrad_lab.grading.check.submission import Cells
from tinygrad_lab.grading.classroom import inbox, marking, reports, roster
from tinygrad_lab.grading.classroom.marking import Assignment, Marks
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text

Work = dict[str, dict[str, Cells]]  # each student's files
FORMAT = reports.FORMAT
STATE = ".grading"


@dataclass
class Batch:
    """A class that has been read and matched. Nothing is written until `run`."""

    out: Path
    exercises: list[Exercise]
    work: Work = field(default_factory=dict)
    problems: list[reports.Problem] = field(default_factory=list)

    def add(self, handins: list[inbox.Handin], students: roster.Roster | None) -> None:
        """Give every submission a student, and list whatever an instructor should look at."""
        received: dict[str, list[str]] = {}
        for handin in handins:
            student = self._student_of(handin, students)
            about = "" if handin.stray and not (students and student in students.students) else student
            self.problems += [reports.Problem("unreadable", about, text) for text in handin.problems]
            if not handin.stray:
                received.setdefault(student, []).append(handin.name)
                self.work.setdefault(student, {}).update(handin.files)
        for student, names in received.items():
            if len(names) > 1:
                text = f"{' and '.join(names)} were graded together; each exercise's best answer counts."
                self.problems.append(reports.Problem("duplicate", student, text))
        if students:
            for student in students.students.keys() - received.keys():
                self.problems.append(reports.Problem("missing", student, "No submission; the marks are 0."))
            self.problems += [reports.Problem("roster", "", note) for note in students.notes]
            self.work = {student: {} for student in students.students} | self.work

    def _student_of(self, handin: inbox.Handin, students: roster.Roster | None) -> str:
        if students is None:
            return handin.label
        found, whole = students.match(handin.label)
        if len(found) == 1 and not whole:
            self.problems.append(
                reports.Problem("check the match", found[0], f"Only a part of {handin.name} fits them.")
            )
        elif len(found) != 1 and not handin.stray:
            who = f"could be {' or '.join(found)}" if found else "is not on the roster"
            self.problems.append(
                reports.Problem("unmatched", handin.label, f"{handin.name} {who}. It has its own row.")
            )
        if len(found) == 1:
            return found[0]
        return f"{handin.label} (unmatched)" if handin.label in students.students else handin.label

    def run(
        self,
        assignment: Assignment,
        jobs: int | None,
        scheduler: str | None,
        tell: Callable[[int, int], None],
    ) -> reports.Summary:
        """`tell(done, reused)` reports progress. Each student's marks are stored as soon as they exist."""
        stored = {s: self.out / STATE / f"{assignment.key(s, files)}.json" for s, files in self.work.items()}
        marks: dict[str, Marks] = {}
        for student, path in stored.items():
            with contextlib.suppress(OSError, ValueError):
                marks[student] = json.loads(path.read_text("utf-8"))
        reused, left = len(marks), {s: files for s, files in self.work.items() if s not in marks}
        tell(reused, reused)
        for student, result in (
            _on_dask(assignment, left, scheduler) if scheduler else _here(assignment, left, jobs)
        ):
            write_text(stored[student], json.dumps(result))
            marks[student] = result
            tell(len(marks), reused)
        return reports.write(self.out, self.exercises, {s: marks[s] for s in self.work}, self.problems)


def prepare(
    source: Path,
    out: Path,
    *,
    only: Sequence[str] = (),
    roster_file: Path | None = None,
    id_column: str | None = None,
    secret: str | None = None,
    extra: tuple[Path, ...] = (),
    sandbox: bool | None = None,
) -> tuple[Batch, Assignment]:
    catalog, out = load(extra), out.resolve()
    batch = Batch(out, select(catalog, only))
    if out == source.resolve() or out.is_file():
        raise GradingError(
            f"--out needs a folder of its own, and {out} is {'a file' if out.is_file() else 'the input'}."
        )
    if secret == "":
        raise GradingError("--secret is empty. Give some text, or leave it out to have one made.")
    if id_column and not roster_file:
        raise GradingError("--id-column names a column of the roster, so it needs --roster.")
    marker = out / STATE / "state.json"
    if marker.exists():
        read_versioned(marker, FORMAT, "Delete it, and grade again.")
    own = (out, *(path.resolve() for path in (roster_file, *extra) if path))
    students = roster.read(roster_file, id_column) if roster_file else None
    handins = inbox.read(source, catalog, skip=own)
    if all(handin.stray for handin in handins):
        raise GradingError(f"{source} holds no submissions: no .py files, notebooks, zips or folders.")
    batch.add(handins, students)
    if not marker.exists():
        write_text(marker, json.dumps({"format": FORMAT}))
    names, added = tuple(e.name for e in batch.exercises), marking.added_files(extra)
    private = (source.resolve(), *own)
    return batch, Assignment(
        names, secret or _kept_secret(out), added, marking.version_of(catalog), sandbox, private
    )


def _kept_secret(out: Path) -> str:
    path = out / "secret.txt"
    if not path.exists() or not path.read_text("utf-8").strip():
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(16) + "\n", "utf-8")
    return path.read_text("utf-8").strip()


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a pool process ends when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _here(assignment: Assignment, work: Work, jobs: int | None) -> Iterator[tuple[str, Marks]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = min(jobs or cores or 1, len(work))
    if jobs <= 1:
        yield from ((student, marking.mark(assignment, student, files)) for student, files in work.items())
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        futures = {pool.submit(marking.mark, assignment, s, files): s for s, files in work.items()}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenExecutor:
        raise GradingError("A grading process was killed. Run the same command again to resume.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _on_dask(assignment: Assignment, work: Work, address: str) -> Iterator[tuple[str, Marks]]:
    try:
        import distributed
    except ImportError:
        raise GradingError("--scheduler needs Dask: pip install 'tinygrad-lab[dask]'") from None
    try:
        client = distributed.Client(address, timeout="15s", set_as_default=False)
    except (OSError, ValueError) as error:
        raise GradingError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=120)
        except TimeoutError:
            raise GradingError(f"The scheduler at {address} has had no workers for two minutes.") from None
        # Dask would search plain lists and dicts for tasks; a partial keeps learners' text opaque.
        futures = {
            client.submit(partial(marking.mark, assignment, s, files), key=f"mark-{secrets.token_hex(8)}"): s
            for s, files in work.items()
        }
        yield from ((futures[f], f.result()) for f in distributed.as_completed(futures, loop=client.loop))
