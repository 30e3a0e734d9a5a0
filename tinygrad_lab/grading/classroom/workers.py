"""Spread the marking over this machine's cores, or over a Dask cluster."""

import multiprocessing
import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from functools import partial

from tinygrad_lab.grading.check.submission import Cells
from tinygrad_lab.grading.classroom import marking
from tinygrad_lab.grading.classroom.marking import Assignment, Marks
from tinygrad_lab.grading.errors import GradingError

Work = dict[str, tuple[str, dict[str, Cells], list[str]]]  # by record: a student, their files, the exercises


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a pool process ends when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def here(assignment: Assignment, work: Work, jobs: int | None) -> Iterator[tuple[str, Marks]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = min(jobs or cores or 1, len(work))
    if sys.platform == "win32":
        jobs = min(jobs, 61)  # it allows a pool no more
    if jobs <= 1:
        yield from ((key, marking.mark(assignment, *job)) for key, job in work.items())
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        futures = {pool.submit(marking.mark, assignment, *job): key for key, job in work.items()}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenExecutor:
        raise GradingError("A grading process was killed. Run the same command again to resume.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def on_dask(assignment: Assignment, work: Work, address: str) -> Iterator[tuple[str, Marks]]:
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
            client.submit(partial(marking.mark, assignment, *job), key=f"mark-{secrets.token_hex(8)}"): key
            for key, job in work.items()
        }
        yield from ((futures[f], f.result()) for f in distributed.as_completed(futures, loop=client.loop))
