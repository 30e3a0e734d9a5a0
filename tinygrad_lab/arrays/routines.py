"""Routines in which NumPy and CuPy differ."""

import importlib
import math
import sys
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..errors import DtypeError, LinAlgError
from .devices import Array, Shape, xp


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


def special(name: str, x: Array, *before: int) -> Array:
    """Call a function of `scipy.special`."""
    if sys.platform == "emscripten" and name in ("erf", "erfc"):  # GELU must not cost a browser all of SciPy
        return np.asarray(np.frompyfunc(getattr(math, name), 1, 1)(x), x.dtype)
    functions = importlib.import_module("scipy.special" if xp(x) is np else "cupyx.scipy.special")
    return getattr(functions, name)(*before, x).astype(x.dtype, copy=False)


def erf(x: Array) -> Array:
    return special("erf", x)


def strided(x: Array, shape: Shape, strides: Shape) -> Array:
    """A writable view of x's memory, which moves `strides[k]` bytes per step along axis k."""
    if type(x) is np.ndarray and x.flags.c_contiguous and x.size:
        return np.ndarray(shape, x.dtype, x, 0, strides)  # as_strided, without its microseconds
    # CuPy's as_strided leaves `base` unset, as if the memory were new. Its view() does set it.
    return xp(x).lib.stride_tricks.as_strided(x, shape, strides).view()


def linalg(name: str, *matrices: Array, **options: Any) -> Any:
    """Call a routine of `linalg`. Left alone, CuPy would return garbage for a singular matrix."""
    x = matrices[0]
    if x.dtype.name not in ("float32", "float64"):
        raise DtypeError(f"{name} needs float32 or float64, not {x.dtype}. Call .float() first.")
    strict = xp(x) is not np and name not in ("det", "slogdet")  # a determinant may be 0
    try:
        with importlib.import_module("cupyx").errstate(linalg="raise") if strict else nullcontext():
            return getattr(xp(x).linalg, name)(*matrices, **options)
    except np.linalg.LinAlgError:
        if name in ("eigh", "svd"):
            raise LinAlgError(f"{name} failed on shape {x.shape}. Check it for NaN and inf.") from None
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


def total(x: Array, axes: Shape) -> Array:
    """The sum of floats over `axes`. A long running total drowns its small terms, so it gets float64."""
    wide = x.itemsize == 2 or math.prod([x.shape[axis] for axis in axes]) > 4096
    return x.sum(axis=axes, dtype="float64") if wide else x.sum(axis=axes)


def add_at(array: Array, key: Any, values: Array) -> None:
    """array[key] += values, but an index that repeats is counted each time."""
    xp(array).add.at(array, key, values.astype(array.dtype, copy=False))
