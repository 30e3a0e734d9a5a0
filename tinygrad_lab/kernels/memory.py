"""Keep arrays in the CPU's cache, and their memory in the process."""

import ctypes
import functools
import platform
from collections.abc import Sequence

import numpy as np

from ..arrays.devices import Array

BLOCK = 32_768  # cells


def blocks(*arrays: Array) -> list[Sequence[Array]]:
    """Arrays of one shape, cut into matching views that stay in the CPU's cache through a long formula."""
    first = arrays[0]
    if type(first) is not np.ndarray or first.size <= BLOCK or not all(x.flags.c_contiguous for x in arrays):
        return [arrays]
    flat = [x.reshape(-1) for x in arrays]
    return [[x[start : start + BLOCK] for x in flat] for start in range(0, first.size, BLOCK)]


@functools.cache
def keep_freed_memory() -> None:
    """glibc hands large freed arrays back to the system, so each training step would pay to map them again.

    The first large layer that runs asks it to keep arrays of up to 32 MB, and 64 MB in all.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((-3, 32 << 20), (-1, 64 << 20)):  # M_MMAP_THRESHOLD and M_TRIM_THRESHOLD
            ctypes.CDLL(None).mallopt(option, size)
