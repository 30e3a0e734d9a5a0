"""A warm Python that forks once for each answer, so that one answer's crash costs no other.

A job comes in as a pickle, which the trusted parent wrote. What goes back is lines of JSON: one
for each case, and a last one with `stop` if the run ended early.
"""

import contextlib
import gc
import json
import os
import pickle
import random
import select
import signal
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import numpy.random
import numpy.testing  # loaded before the fork, so that Watch sees it unchanged

from . import calls, guards

MAX_REPLY = 16 << 20
PATIENCE = 4  # the clock may run this many times longer than the limit on computing time


def run(job: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
    guards.limit_resources(job["seconds"], job["megabytes"])
    watch = guards.Watch(job["forbidden"], job["modules"])
    random.seed(0)
    np.random.seed(0)
    program = job["program"]
    try:
        space = calls.build(program, lambda: guards.time_limit(1))
        watch.offence = ""  # a statement that broke a rule was skipped, and the answer may not need it
        helpers = {name: space[name] for name in job["uses"] if name in space}
        answer = space[program["name"]]
        if job["amend"]:
            answer = calls.with_argument_as(answer, *job["amend"])
        function = calls.with_driver(answer, job["driver"], helpers)
        with guards.time_limit(job["seconds"]):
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


def _be_the_child(job: dict[str, Any], folder: str, results: int, printed: int) -> None:
    os.setsid()
    os.chdir(folder)
    if (user := job["user"]) is not None:
        os.chown(folder, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    with os.fdopen(results, "wb") as stream:

        def send(message: dict[str, Any]) -> None:
            stream.write(_line(message))
            stream.flush()  # if the next case hangs or crashes, the parent can tell which it was

        run(job, send)


def _collect(results: int, printed: int, seconds: float) -> tuple[bytes, str]:
    """Read a child's results until it ends or must be ended. Returns them, and the reason to end it."""
    deadline = time.monotonic() + PATIENCE * seconds
    reply, count, pipes = bytearray(), 0, [results, printed]
    while results in pipes:
        ready = select.select(pipes, [], [], max(0, deadline - time.monotonic()))[0]
        if time.monotonic() >= deadline:
            return bytes(reply), guards.too_slow(seconds)
        for pipe in ready:
            chunk = os.read(pipe, 1 << 16)
            if not chunk:
                pipes.remove(pipe)
            elif pipe == results:
                reply += chunk
            else:
                count += len(chunk)
        if count > calls.MAX_PRINTED:
            return bytes(reply), calls.TOO_LOUD
        if len(reply) > MAX_REPLY:
            return b"", f"It returned more than {MAX_REPLY >> 20} MB of results."
    return bytes(reply), ""


def _fork(job: dict[str, Any], private: list[IO[bytes]]) -> bytes:
    (results, results_end), (printed, printed_end) = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if (child := os.fork()) == 0:
            try:
                for stream in private:
                    stream.close()
                _be_the_child(job, folder, results_end, printed_end)
            finally:
                os._exit(0)
        os.close(results_end)
        os.close(printed_end)
        reply, reason = _collect(results, printed, job["seconds"])
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(results)
    os.close(printed)
    if not reason and status == -signal.SIGXCPU:
        reason = guards.too_slow(job["seconds"])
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

    gc.freeze()  # a child's collector then leaves the shared pages alone, so they are never copied
    reply(b"ready")
    os.dup2(nowhere, 2)
    while jobs.peek(1):
        job = pickle.load(jobs)
        if hasattr(os, "fork"):
            reply(_fork(job, [jobs, replies]))
        else:  # Windows: this process runs one job, and the parent starts another
            lines: list[dict[str, Any]] = []
            run(job, lines.append)
            reply(b"".join(map(_line, lines)))
            break
    os._exit(0)
