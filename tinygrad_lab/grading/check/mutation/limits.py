"""Mutants run in this process, so one that loops forever or eats memory has to be stopped.

Their work is counted in lines. Unlike seconds, that count is the same on any machine, busy or not.
"""

import contextlib
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tinygrad_lab.grading.check._child import timing

SPARE_BYTES = 1 << 30
_COUNTED = ("<reference", "<driver>")  # the files of solutions, mutants and drivers


@dataclass
class Work:
    lines: int = 0


@contextlib.contextmanager
def limited(seconds: float, lines: float = math.inf) -> Iterator[Work]:
    """Raise Stop past `lines` lines. `seconds` is a distant last resort, for work inside a library."""
    work, overtime = Work(), timing.overtime(seconds, patience=math.inf)

    def count() -> str:
        work.lines += 1
        return f"It ran more than {lines:,} lines." if work.lines > lines else overtime()

    with timing.timer(seconds), timing.each_line(count, lambda f: f.f_code.co_filename.startswith(_COUNTED)):
        yield work


@contextlib.contextmanager
def little_memory() -> Iterator[None]:
    """On Linux, a huge allocation raises MemoryError. Elsewhere only the time limit bounds it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize() + SPARE_BYTES
    if before[0] == resource.RLIM_INFINITY or wanted < before[0]:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
