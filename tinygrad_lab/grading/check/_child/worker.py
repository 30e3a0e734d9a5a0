"""A warm Python that forks once for each answer, so that one answer's crash costs no other.

A job comes in as a pickle, which the trusted parent wrote. What goes back is lines of JSON: one
for each case, and a last one with `stop` if the run ended early.
"""

import contextlib
import gc
import json
import os
import pickle
import platform
import random
import select
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import numpy.random

from . import calls, guards, timing
from .pretence import as_if_new

_TOO_MUCH = f"It returned more than {guards.MAX_FILE >> 20} MB of results."


def can_fork() -> bool:
    """On macOS, NumPy multiplies matrices with a system library that may crash after a fork."""
    return hasattr(os, "fork") and sys.platform != "darwin"


def run(job: dict[str, Any], send: Callable[[dict[str, Any]], object]) -> None:
    watch = guards.Watch(job["forbidden"], job["modules"])
    random.seed(0)
    program = job["program"]
    try:
        with timing.time_limit(job["seconds"]):
            space = calls.build(program, lambda: timing.time_limit(1))
        watch.offence = ""  # a statement that broke a rule was skipped, and the answer may not need it
        helpers = {name: space[name] for name in job["uses"] if name in space}
        answer = space[program["name"]]
        if job["amend"]:
            answer = calls.with_argument_as(answer, *job["amend"])
        function = calls.with_driver(answer, job["driver"], helpers)
        with timing.time_limit(job["seconds"]):
            for outcome in calls.call_each(function, job["cases"], job["returns"]):
                watch.check()
                if outcome.error == "MemoryError":
                    raise calls.Stop(f"It ran past the memory limit of {job['megabytes']} MB.")
                if outcome.error in ("NameError", "AttributeError") and space["__skipped__"]:
                    outcome.text += ". Earlier, " + space["__skipped__"][0]
                values = {
                    label: [array.shape, array.dtype == bool, array.tobytes().hex()]
                    for label, array in (outcome.values or {}).items()
                }
                send({**vars(outcome), "values": values or None})
    except calls.Stop as stop:
        send({"stop": str(stop)})
    except BaseException as error:
        outcome = calls.failure(error)
        send({"stop": f"Its definition raised {outcome.error}: {outcome.text} {outcome.where}".strip()})


def _line(message: dict[str, Any]) -> bytes:
    return b"\n" + json.dumps(message).encode() + b"\n"


def run_here(pickled: bytes) -> bytes:
    """Run a job with no fork, as on Windows, on macOS and in a browser, and then undo what it did."""
    job, lines = pickle.loads(pickled), list[bytes]()
    with as_if_new(hidden=[*job["forbidden"], *job["modules"]]):
        run(job, lambda message: lines.append(_line(message)))
    reply = b"".join(lines)
    return reply if len(reply) < guards.MAX_FILE else _line({"stop": _TOO_MUCH})


def _be_the_child(pickled: bytes, folder: str, results: int, printed: int) -> None:
    job = pickle.loads(pickled)
    os.setsid()
    os.chdir(folder)
    guards.limit_resources(job["seconds"], job["megabytes"])
    if (user := job["user"]) is not None:
        os.chown(folder, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    run(job, lambda message: os.write(results, _line(message)))  # at once, since the next case may crash


def _wait(printed: int, seconds: float) -> str:
    """Wait until a child ends or must be ended. Returns the reason to end it."""
    deadline, count = time.monotonic() + timing.PATIENCE * seconds, 0
    while select.select([printed], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (chunk := os.read(printed, 1 << 16)):
            return ""
        if (count := count + len(chunk)) > calls.MAX_PRINTED:
            return calls.TOO_LOUD
    return timing.too_slow(seconds)


def _fork(pickled: bytes, seconds: float, private: list[IO[bytes]]) -> bytes:
    """Results go through a file: a pipe would wake this process for every case."""
    printed, printed_end = os.pipe()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as results,
    ):
        if (child := os.fork()) == 0:
            try:
                for stream in private:
                    stream.close()
                _be_the_child(pickled, folder, results.fileno(), printed_end)
            finally:
                os._exit(0)
        os.close(printed_end)
        reason = _wait(printed, seconds)
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        results.seek(0)
        reply = results.read()
    os.close(printed)
    if len(reply) >= guards.MAX_FILE:
        reply, reason = b"", _TOO_MUCH
    if not reason and status == -signal.SIGXCPU:
        reason = timing.too_slow(seconds)
    # The parent reads this last line only when some case has no result.
    return reply + _line({"stop": reason or "It ended the Python process early, by os._exit or a crash."})


def main() -> None:
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def reply(content: bytes) -> None:
        replies.write(len(content).to_bytes(8, "big") + content)
        replies.flush()

    np.random.seed(0)
    platform.uname()  # numpy.testing asks this. On Windows the first call starts a process
    sys.addaudithook(guards.refuse_processes)
    gc.freeze()  # a child's collector then leaves the shared pages alone, so they are never copied
    reply(b"ready")
    os.dup2(nowhere, 2)
    while jobs.peek(1):
        pickled, seconds = pickle.load(jobs)  # only the child unpacks the job, so none leaves a trace here
        reply(_fork(pickled, seconds, [jobs, replies]) if can_fork() else run_here(pickled))
    os._exit(0)
