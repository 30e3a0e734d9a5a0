"""Mutants run in this process, so one that loops forever or eats memory has to be stopped."""

import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tinygrad_lab.grading.check._child import calls, guards

SPARE_BYTES = 1 << 30


@contextlib.contextmanager
def limited(seconds: float) -> Iterator[None]:
    """Raise Stop after `seconds` of computing. Windows has no timer signal, so there each line is traced."""
    if hasattr(signal, "setitimer"):
        with guards.time_limit(seconds):
            yield
        return
    deadline, previous = time.thread_time() + seconds, sys.gettrace()

    def trace(*_: Any) -> Any:
        if time.thread_time() > deadline:
            raise calls.Stop(guards.too_slow(seconds))
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)


@contextlib.contextmanager
def little_memory() -> Iterator[None]:
    """On Linux, a huge allocation raises MemoryError. Elsewhere only the time limit bounds it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + SPARE_BYTES
    if before[0] == resource.RLIM_INFINITY or wanted < before[0]:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
