"""The time limit on an answer. It needs no thread or second process, so it works in a browser too."""

import dis
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

from .calls import Stop, is_library

PATIENCE = 4  # the clock may run this many times longer than the limit on computing time
# A busy machine must not cost marks, so time counts only while this thread computes. A browser cannot tell.
computing_time = getattr(time, "thread_time", time.perf_counter)
# `while True: pass` is one instruction, which starts no new line. Its argument varies with Python's version.
_JUMP_TO_ITSELF = re.compile(re.escape(bytes([dis.opmap["JUMP_BACKWARD"]])) + b"[\x01\x02]")


def too_slow(seconds: float) -> str:
    return f"It ran past the time limit of {seconds:g} s. Is there a loop that never ends?"


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Raise Stop once the functions that the block calls have computed for `seconds`.

    A timer signal costs nothing. With none (Windows, a browser, a second thread), each line reads the clock.
    """
    return timer(seconds) if _has_timer() else each_line(overtime(seconds, PATIENCE), _is_answer)


def _has_timer() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


def _is_answer(frame: FrameType) -> bool:
    """A library is left to finish, and to tidy up. A reference can be handed a graph that has no end."""
    return frame.f_code.co_filename.startswith("<reference") or not is_library(frame)


@contextmanager
def timer(seconds: float) -> Iterator[None]:
    """The limit as a signal, which also reaches into libraries. It does nothing where there is none."""
    if not _has_timer():
        yield
        return
    deadline = computing_time() + seconds

    def expire(*_: Any) -> None:
        if computing_time() >= deadline:
            raise Stop(too_slow(seconds))

    handler = signal.signal(signal.SIGVTALRM, expire)
    outer = signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *outer)
        signal.signal(signal.SIGVTALRM, handler)


def overtime(seconds: float, patience: float) -> Callable[[], str]:
    """A function that gives "" until `seconds` are used up, and then the reason to stop."""
    deadline, started = computing_time() + seconds, time.perf_counter()

    def reason() -> str:
        waited = time.perf_counter() - started  # the cheaper clock, and never the slower
        is_over = waited >= seconds and (computing_time() >= deadline or waited >= patience * seconds)
        return too_slow(seconds) if is_over else ""

    return reason


class _Stubborn(Stop):
    """Python stops tracing when a tracer raises. If an answer swallows this, the tracing starts again."""

    resume: Callable[[], None]

    def __del__(self) -> None:
        self.resume()


@contextmanager
def each_line(reason: Callable[[], str], is_watched: Callable[[FrameType], bool]) -> Iterator[None]:
    """Before each line of the watched functions, raise Stop if there is a reason to."""
    interrupted: list[FrameType] = []
    previous = sys.gettrace()

    def on_call(frame: FrameType, *_: Any) -> Any:
        if not is_watched(frame):
            return None
        if _JUMP_TO_ITSELF.search(frame.f_code.co_code):
            frame.f_trace, frame.f_trace_opcodes = on_line, True
        return on_line

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        if event in ("line", "opcode") and (text := reason()):
            raise stop(frame, text)
        return on_line

    def stop(frame: FrameType, text: str) -> Stop:
        interrupted.append(frame)
        error = _Stubborn(text)
        error.resume = resume
        return error

    def resume() -> None:
        while interrupted:
            interrupted.pop().f_trace = on_line
            sys.settrace(on_call)

    sys.settrace(on_call)
    try:
        yield
    finally:
        interrupted.clear()
        sys.settrace(previous)
