"""The one seam between NumPy and CuPy.

Ops write `xp(x).exp(x)`: `xp` gives the library that owns the array. What the two libraries
spell differently lives here, and CuPy is imported only when a program asks for "cuda".
"""

from __future__ import annotations

import contextvars
import importlib
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from .errors import ArgumentError, DtypeError, LinAlgError

Array = Any  # a NumPy or CuPy array
Shape = tuple[int, ...]

BLOCK = 32_768  # cells: see `blocks`
BUFFER = 2048  # cells: NumPy copies shorter runs into a buffer first. Its default, 8192, copies needlessly

# As in PyTorch, inf and NaN are ordinary values, so ops run where NumPy does not warn of them:
# `quiet().run(function, ...)`. It is `np.errstate(all="ignore")` at a tenth of the cost.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
_QUIET.run(np.setbufsize, BUFFER)
quiet = _QUIET.copy

# glibc hands large freed blocks back to the system, which makes every step pay to map them again.
# It keeps blocks up to the largest size that it has seen freed, so free one: no page is ever touched.
np.empty(31 << 20, "uint8")


class device:
    """Where a tensor's values live: "cpu" (NumPy) or "cuda" (CuPy, on the first visible GPU)."""

    def __init__(self, type: str | device, index: int | None = None) -> None:
        name = str(type) if index is None else f"{type}:{index}"
        if name not in ("cpu", "cpu:0", "cuda", "cuda:0"):
            raise ArgumentError(
                f"There is no device {name!r}: use 'cpu' or 'cuda'. "
                "To choose among several GPUs, set CUDA_VISIBLE_DEVICES before Python starts."
            )
        self.type: str = name.partition(":")[0]
        self.index = 0 if self.type == "cuda" else None

    def __str__(self) -> str:
        return "cuda:0" if self.type == "cuda" else "cpu"

    def __repr__(self) -> str:
        return "device(type='cuda', index=0)" if self.type == "cuda" else "device(type='cpu')"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device | str) and str(other) in (self.type, str(self))

    def __hash__(self) -> int:
        return hash(self.type)


CPU, CUDA = device("cpu"), device("cuda")
DeviceLike = device | str | None


def is_gpu_array(value: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def xp(array: Array) -> Any:
    """The array library, NumPy or CuPy, that `array` belongs to."""
    if type(array) is np.ndarray or isinstance(array, np.generic) or not is_gpu_array(array):
        return np
    return sys.modules["cupy"]


def device_of(array: Array) -> device:
    return CPU if xp(array) is np else CUDA


def library_for(where: DeviceLike) -> Any:
    """The array library for a device; None means the CPU."""
    if where is None or device(where) == CPU:
        return np
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        fault = "is not installed" if error.name == "cupy" else "is installed but fails to load"
        raise RuntimeError(
            f"device='cuda' needs CuPy, which {fault}. Install this package's `cuda12` or "
            "`cuda13` extra, whichever matches the CUDA version that nvidia-smi prints, or use 'cpu'."
        ) from error
    if not cupy.is_available():
        raise RuntimeError(
            "device='cuda' was asked for and CuPy is installed, but it finds no NVIDIA GPU and driver. "
            "Check that nvidia-smi runs, or use 'cpu'."
        )
    return cupy


def to_device(array: Array, where: DeviceLike) -> Array:
    """The same values on another device. From the GPU, this waits for all its queued work."""
    target = library_for(where)
    if xp(array) is target:
        return array
    return array.get() if target is np else target.asarray(array)


def check_same_device(name: str, arrays: Sequence[Array]) -> None:
    if len({xp(array) for array in arrays}) > 1:
        places = " and ".join(dict.fromkeys(f"{array.shape} on {device_of(array)}" for array in arrays))
        raise RuntimeError(
            f"{name} needs all its tensors on the same device, but got {places}. "
            "Move one with .to(device), and a model with model.to(device)."
        )


def divide_whole(a: Array, b: Array) -> tuple[Array, Array]:
    """a // b and a % b. CuPy rounds a / b first, which makes 1.0 // 0.1 ten, and 1.0 % inf NaN."""
    arrays = xp(a)
    if a.dtype.kind != "f":
        return a // b, a % b
    if arrays is np:
        return divmod(a, b)
    rest = arrays.fmod(a, b)  # exact, but with the sign of a, where % takes that of b
    flipped = (rest != 0) & ((rest < 0) != (b < 0))
    quotient = arrays.where(b == 0, a / b, arrays.rint((a - rest) / b) - flipped)
    return quotient, arrays.where(flipped, rest + b, rest)


def erf(x: Array) -> Array:
    special = importlib.import_module("scipy.special" if xp(x) is np else "cupyx.scipy.special")
    return special.erf(x).astype(x.dtype, copy=False)


def strided(x: Array, shape: Shape, strides: Shape) -> Array:
    """A writable view of x's memory, which moves `strides[k]` bytes per step along axis k."""
    if type(x) is np.ndarray and x.flags.c_contiguous and x.size:
        return np.ndarray(shape, x.dtype, x, 0, strides)  # as_strided, without its microseconds
    # CuPy's as_strided leaves `base` unset, as if the memory were new. Its view() does set it.
    return xp(x).lib.stride_tricks.as_strided(x, shape, strides).view()


def select(values: Array, mask: Array, out: np.ndarray | None = None) -> Array:
    """`where(mask, values, 0)` for floats. Unlike `values * mask`, it turns inf and NaN into 0 too."""
    if xp(values) is not np:
        return xp(values).where(mask, values, 0)
    # All-zero bits are the float 0, so multiply the bits by 0 or 1: several times faster than where.
    bits = f"i{values.itemsize}"
    if out is None and 0 in values.strides and mask.shape == values.shape:
        out = np.empty_like(mask, values.dtype)  # a broadcast has no memory order of its own
    return np.multiply(values.view(bits), mask, out=None if out is None else out.view(bits)).view(
        values.dtype
    )


def linalg(name: str, *matrices: Array) -> Any:
    """Call a routine of `linalg`. Left alone, CuPy would return garbage for a singular matrix."""
    x = matrices[0]
    if x.dtype.name not in ("float32", "float64"):
        raise DtypeError(f"{name} needs float32 or float64, not {x.dtype}. Call .float() first.")
    strict = xp(x) is not np and name not in ("det", "slogdet")  # a determinant may be 0
    try:
        with importlib.import_module("cupyx").errstate(linalg="raise") if strict else nullcontext():
            return getattr(xp(x).linalg, name)(*matrices)
    except np.linalg.LinAlgError:
        fault = "not positive definite" if name == "cholesky" else "singular"
        raise LinAlgError(
            f"{name} failed: a matrix in shape {x.shape} is {fault}. Adding a small multiple of "
            "the identity often helps."
        ) from None


def overlap(a: Array, b: Array) -> bool:
    """Do the stretches of memory under two arrays meet?"""
    if type(a) is np.ndarray is type(b):
        return np.may_share_memory(a, b)
    return xp(a) is xp(b) and bool(xp(a).may_share_memory(a, b))


def blocks(*arrays: Array) -> list[Sequence[Array]]:
    """Arrays of one shape, cut into matching views that stay in the CPU's cache through a long formula."""
    first = arrays[0]
    if type(first) is not np.ndarray or first.size <= BLOCK or not all(x.flags.c_contiguous for x in arrays):
        return [arrays]
    flat = [x.reshape(-1) for x in arrays]
    return [[x[start : start + BLOCK] for x in flat] for start in range(0, first.size, BLOCK)]
