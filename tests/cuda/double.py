"""A strict stand-in for `cupy` and `cupyx`, for machines without a GPU. See `double_array` first.

Each function has CuPy's parameter names, and no more of them than the engine needs.
"""

import contextlib
import gc
from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.special

from tests.cuda.double_array import UFUNCS, fresh, host, kernel, matmul, ndarray, operand, sync


def asarray(a, dtype=None, order=None):
    """The one way on to the GPU. CuPy queues the copy and does not wait."""
    if order == "C" and not (a := asarray(a, dtype)).flags.c_contiguous:
        return array(a, order="C")
    if type(a) is ndarray:
        return a.astype(dtype or a.dtype, copy=False)
    return ndarray(np.array(a, dtype, order="F" if np.isfortran(np.asarray(a)) else "C"))


def array(obj, dtype=None, *, order="K"):
    return ndarray(np.array(host(obj), dtype, order=order))


def from_dlpack(array):
    """It shares the memory of what is on the GPU already."""
    return ndarray(host(array))


def ascontiguousarray(a):
    return a.astype(a.dtype, "C", copy=False) if host(a).ndim else a.reshape(1)


def full(shape, fill_value, dtype=None):
    return kernel(np.full, shape, operand(fill_value), dtype)


def zeros(shape, dtype=float):
    return full(shape, 0, dtype)


def ones(shape, dtype=float):
    return full(shape, 1, dtype)


def empty(shape, dtype=float):
    """The memory pool hands back whatever was there."""
    return full(shape, np.nan if np.dtype(dtype).kind == "f" else 113, dtype)


def zeros_like(a):
    return ndarray(np.zeros_like(host(a)))


def ones_like(a):
    return ndarray(np.ones_like(host(a)))


def empty_like(prototype):
    return ndarray(np.full_like(host(prototype), np.nan if prototype.dtype.kind == "f" else 113))


def arange(start, stop=None, *, dtype=None):
    return fresh(np.arange(start, stop, dtype=dtype))


def linspace(start, stop, num=50):
    return fresh(np.linspace(start, stop, num))


def eye(N, M=None, *, dtype=float):
    return fresh(np.eye(N, M, dtype=dtype))


def tri(N, *, dtype=float):
    return fresh(np.tri(N, dtype=dtype))


def where(condition, x, y):
    return kernel(np.where, host(condition), operand(x), operand(y))


def clip(a, a_min, a_max):
    return kernel(np.clip, host(a), operand(a_min), operand(a_max))


def vdot(a, b):
    return kernel(np.vdot, host(a), host(b))


def einsum(*operands):
    """It has no `out`, `order` or `casting`."""
    return kernel(np.einsum, operands[0], *map(host, operands[1:]))


def round(a):
    return kernel(np.round, host(a))


def concatenate(tup, axis=0):
    return fresh(np.concatenate([host(x) for x in tup], axis))


def stack(tup):
    return fresh(np.stack([host(x) for x in tup]))


def flip(a, axis=None):
    return a._view(np.flip(a._host, axis) if a.ndim else a._host)


def broadcast_to(array, shape):
    return array._view(np.broadcast_to(array._host, shape))


def as_strided(x, shape=None, strides=None):
    """Unlike every other view, this one has no `base`."""
    return ndarray(np.lib.stride_tricks.as_strided(host(x), shape, strides))


def may_share_memory(a, b):
    return np.may_share_memory(host(a), host(b))


def argsort(a, axis=-1, kind=None):
    return a.argsort(axis, kind)


def argwhere(a):
    sync()
    return fresh(np.argwhere(host(a)))


def searchsorted(a, v, side="left"):
    return fresh(np.searchsorted(host(a), host(v), side))


def _special(name):
    def function(x):
        return kernel(
            getattr(scipy.special, name), host(x), dtype="float32" if x.dtype.char == "f" else "float64"
        )

    function.__name__ = name
    return function


def polygamma(n, x):
    return kernel(scipy.special.polygamma, n, host(x))


_errors = {"linalg": "ignore"}


@contextlib.contextmanager
def errstate(*, linalg):
    outer, _errors["linalg"] = _errors["linalg"], linalg
    try:
        yield
    finally:
        _errors["linalg"] = outer


def _matrix(a):
    if a.dtype.char == "e":
        raise TypeError("float16 is unsupported in linalg")
    return host(a)


def _factorize(name, *matrices):
    """A failure gives garbage, unless `errstate` asks for the check, which waits."""
    if _errors["linalg"] == "raise":
        sync()
    try:
        return kernel(getattr(np.linalg, name), *map(_matrix, matrices))
    except np.linalg.LinAlgError:
        if _errors["linalg"] == "raise":
            raise
        return ones_like(matrices[-1])


def inv(a):
    return _factorize("inv", a)


def cholesky(a):
    return _factorize("cholesky", a)


def solve(a, b):
    if a.shape[:-1] != b.shape[:-1]:
        raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
    if a.ndim > 2 and a.size and not b.size:
        raise ZeroDivisionError("CuPy steps through the batch by the size of one right-hand side")
    return _factorize("solve", a, b)


def det(a):
    return kernel(np.linalg.det, _matrix(a))


def slogdet(a):
    with np.errstate(all="ignore"):
        return tuple(map(fresh, np.linalg.slogdet(_matrix(a))))


def _factors(name, a, **options):
    sync()
    return tuple(map(fresh, getattr(np.linalg, name)(_matrix(a), **options)))


def eigh(a):
    return _factors("eigh", a)


def svd(a, full_matrices=True):
    return _factors("svd", a, full_matrices=full_matrices)


def qr(a):
    return _factors("qr", a)


def getDeviceProperties(device):
    return {"name": b"Double", "major": 9, "minor": 0}


class MemoryPool:
    """It keeps one freed block."""

    _spare = 512

    def used_bytes(self):
        return sum(x.nbytes for x in gc.get_objects() if type(x) is ndarray and x.base is None)

    def total_bytes(self):
        return self.used_bytes() + MemoryPool._spare

    def free_all_blocks(self):
        MemoryPool._spare = 0


def get_default_memory_pool():
    return MemoryPool()


def is_available():
    return True


def deviceSynchronize():
    sync()


def _named(*members):
    return {member.__name__: member for member in members}


def _module(name, **members):
    module = ModuleType(name)
    vars(module).update(members)
    return module


cupy = _module(
    "cupy",
    **UFUNCS,
    **_named(ndarray, is_available, asarray, array, ascontiguousarray, may_share_memory, matmul, where, clip),
    **_named(full, zeros, ones, empty, zeros_like, ones_like, empty_like, arange, linspace, eye, tri),
    **_named(round, concatenate, stack, flip, broadcast_to, argsort, argwhere, searchsorted, vdot, einsum),
    **_named(np.promote_types, np.finfo, get_default_memory_pool, from_dlpack),
    lib=SimpleNamespace(stride_tricks=SimpleNamespace(as_strided=as_strided)),
    linalg=SimpleNamespace(**_named(inv, cholesky, solve, det, slogdet, eigh, svd, qr)),
    cuda=SimpleNamespace(
        runtime=SimpleNamespace(**_named(deviceSynchronize, getDeviceProperties)), MemoryPool=MemoryPool
    ),
)
MODULES = _named(
    cupy,
    _module("cupyx", errstate=errstate),
    _module(
        "cupyx.scipy.special",
        **_named(polygamma, *map(_special, ("erf", "erfc", "erfinv", "gammaln", "digamma"))),
    ),
)
