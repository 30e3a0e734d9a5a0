"""The parent's side of a worker process. Whatever comes back is parsed as untrusted data."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tinygrad_lab.grading.check import _chains
from tinygrad_lab.grading.check._child import timing, worker
from tinygrad_lab.grading.check._child.calls import MAX_CELLS, Outcome
from tinygrad_lab.grading.errors import GradingError

_chains.protect()

_HERE = Path(__file__).resolve().parent
# Where the worker finds NumPy and, if an exercise allows it, tinygrad_lab.
LIBRARY_PATH = [str(Path(np.__file__).parent.parent), str(_HERE.parents[2])]
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); sys.path += sys.argv[2:]; "
    "import _child.worker as worker; del sys.path[0]; worker.main()"
)
_MAX_REPLY = 32 << 20


def _environment() -> dict[str, str]:
    """Only what Python and NumPy need: the grader's own may hold secrets."""
    needed = ["LD_LIBRARY_PATH"]
    if sys.platform == "win32":  # it finds libraries on PATH, and has no /tmp
        needed = ["SYSTEMROOT", "PATH", "TEMP", "TMP"]
    threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
    inherited = {name: os.environ[name] for name in needed if name in os.environ}
    return inherited | threads | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


class Runner:
    """Runs jobs in a worker, which starts on first use and again after it dies."""

    def __init__(self, sandbox: Sequence[str] = (), user: int | None = None) -> None:
        """`sandbox` goes before the worker's command. A root process may have answers run as `user`."""
        self._sandbox, self._user = list(sandbox), user
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process is not None:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()  # an idle worker ends by itself
                self._process.wait(1)
            self._process.kill()
            self._process.wait()
            for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
                with contextlib.suppress(OSError):
                    pipe.close()
            self._process = None

    def start(self) -> None:
        command = [*self._sandbox, sys.executable, "-P", "-B", "-c", _START, str(_HERE), *LIBRARY_PATH]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=_environment())
        if self._receive(120) != b"ready":
            self._process.kill()
            reason = self._process.stderr.read().decode(errors="replace").strip()[-500:]
            self.close()
            raise GradingError(f"The process that runs answers did not start: {reason}")

    def _receive(self, seconds: float) -> bytes | None:
        watchdog = threading.Timer(seconds, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            size = int.from_bytes(self._process.stdout.read(8), "big")
            return self._process.stdout.read(size) if 0 < size <= _MAX_REPLY else None
        finally:
            watchdog.cancel()

    def run(self, job: dict[str, Any]) -> tuple[list[Outcome], str]:
        """The outcomes of the cases that ran, and why the rest did not ("" if all did)."""
        if self._process is None or self._process.poll() is not None:
            self.close()
            self.start()
        started, patience = time.monotonic(), (timing.PATIENCE + 1) * job["seconds"] + 5
        try:
            pickle.dump((pickle.dumps({**job, "user": self._user}), job["seconds"]), self._process.stdin)
            self._process.stdin.flush()
            reply = self._receive(patience)
        except OSError:
            reply = None
        outcomes, stop = _parse(reply or b"", len(job["cases"]))
        if not reply and not worker.can_fork() and time.monotonic() - started > patience - 1:
            stop = timing.too_slow(job["seconds"])  # stuck in a library, where only the watchdog reaches
        if stop:
            self.close()  # the next answer gets a worker that this one cannot have disturbed
        return outcomes, stop


class OwnRunner(Runner):
    """For a learner's own answers. Where no process can start, as in a browser, they run in this one."""

    def run(self, job: dict[str, Any]) -> tuple[list[Outcome], str]:
        if self._process is None:
            try:
                self.start()
            except (OSError, RuntimeError):  # no processes, or no threads
                self.close()
                return _parse(worker.run_here(pickle.dumps(job)), len(job["cases"]))
        return super().run(job)


def _parse(reply: bytes, count: int) -> tuple[list[Outcome], str]:
    outcomes: list[Outcome] = []
    for line in filter(None, reply.split(b"\n")):
        if len(outcomes) == count:
            break
        try:
            message = json.loads(line)
            if "stop" in message:
                return outcomes, _text(message["stop"]) or "It stopped early."
            outcomes.append(_outcome(message))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            return outcomes, "It sent the grader something other than its results."
    return outcomes, "" if len(outcomes) == count else "It hung or ended the process that was running it."


def _text(value: object) -> str:
    """Short, and free of control characters that a terminal would obey."""
    text = str(value)[:700]
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _lines(value: object) -> str:
    return "\n".join(map(_text, str(value)[:700].split("\n")))


def _outcome(message: dict[str, Any]) -> Outcome:
    values = None
    if message["values"] is not None:
        values = {}
        for label, (shape, is_bool, cells) in message["values"].items():
            if len(cells) > 16 * MAX_CELLS:
                raise ValueError("too many cells")
            array = np.frombuffer(bytes.fromhex(cells), np.uint8 if is_bool else np.float64).reshape(shape)
            values[_text(label)] = array.astype(bool if is_bool else np.float64)
    error, text, where, there = (_text(message[key]) for key in ("error", "text", "where", "there"))
    printed, listing = (_lines(message[key]) for key in ("printed", "listing"))
    changed = [_text(name) for name in message["changed"][:10]]
    return Outcome(values, error, text, where, there, printed, changed, listing)
