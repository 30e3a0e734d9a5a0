"""Sums of floats that are both quick and accurate, whichever axes they run along.

NumPy's own sum is slow over short runs of cells, and across memory it keeps one running total, which
drowns its small terms. A product with a vector of ones is the same sum, and several times quicker.
"""

import functools
import math

import numpy as np

from ..arrays.devices import Array, Shape
from ..arrays.routines import total
from ..core.op import Op
from ..ops.reductions import Mean, Sum
from .registry import kernel

_RUN = 4096  # the most terms that one running total of float32 takes

_ones = functools.lru_cache(maxsize=16)(np.ones)


@kernel(total)
def fast_total(x: Array, axes: Shape) -> Array:
    """The sum over `axes`, which are in order. Its dtype may be wider than that of x."""
    if type(x) is np.ndarray and x.itemsize > 2:
        if x.size <= 256 or not axes or (len(axes) == x.ndim and x.flags.c_contiguous):
            return np.add.reduce(x, axes)
        if x.flags.c_contiguous:
            return _by_products(x, axes)
        order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
        if (in_memory := x.transpose(order)).flags.c_contiguous:
            result = fast_total(in_memory, tuple(k for k, axis in enumerate(order) if axis in axes))
            return result.transpose(np.argsort([axis for axis in order if axis not in axes]))
    return total(x, axes)


def _by_products(x: np.ndarray, axes: Shape) -> np.ndarray:
    """Sum over the last stretch of neighbouring axes, and then over the others."""
    if axes == (0,) and x.ndim == 2 and len(x) <= _RUN // 4:  # the commonest sum: a bias's gradient
        return _ones(len(x), x.dtype) @ x
    start, end = axes[-1], axes[-1] + 1
    while start - 1 in axes:
        start -= 1
    before, after, count = x.shape[:start], x.shape[end:], math.prod(x.shape[start:end])
    cells = x.reshape(math.prod(before), count, -1)
    if cells.shape[2] == 1:  # along memory NumPy adds in pairs, so a long row is safe
        result = cells[..., 0] @ _ones(count, x.dtype) if 1 < count <= _RUN else cells.sum(1)
    else:
        result = _ones(count, x.dtype) @ cells if count <= _RUN // 4 else _in_stretches(cells)
    result, others = result.reshape(before + after), axes[: start - end]
    return fast_total(result, others) if others else result


def _in_stretches(cells: np.ndarray, length: int = 256) -> np.ndarray:
    """Sum over the middle of three axes: short stretches first, and then their totals in float64."""
    before, count, after = cells.shape
    stretches, rest = np.split(cells, [count - count % length], axis=1)
    totals = _ones(length, cells.dtype) @ stretches.reshape(before, count // length, length, after)
    return totals.sum(1, "float64") + rest.sum(1, "float64")


def row_sums(x: Array) -> Array:
    """The sum over the last axis, which stays with size 1."""
    if type(x) is np.ndarray and x.itemsize > 2 and x.size and x.shape[-1] <= _RUN:
        return (x.reshape(-1, x.shape[-1]) @ _ones(x.shape[-1], x.dtype)).reshape(*x.shape[:-1], 1)
    return fast_total(x, (x.ndim - 1,)).astype(x.dtype, copy=False).reshape(*x.shape[:-1], 1)


@kernel(Sum)
def _sum(op: Sum, x: Array) -> tuple[Array, Op]:
    if type(x) is np.ndarray and x.size <= 256 and x.dtype.char in "fd":
        return np.add.reduce(x, op.axes, keepdims=op.keepdim), op  # type: ignore[call-overload]
    op.infer_shape(x.shape)
    return op.finish(fast_total(x, op.axes), x) if x.dtype.kind == "f" else op.forward(x), op


@kernel(Mean)
def _mean(op: Mean, x: Array) -> tuple[Array, Op]:
    op.infer_shape(x.shape)
    return op.finish(fast_total(x, op.axes) / op.count(x.shape), x), op
