"""Convolution, unfolded a few windows at a time so that they stay in the CPU's cache.

Unfolding copies short runs of cells: one row of an image each. Inside this file the batch axis may
therefore lie innermost in memory, which makes every run as long as the batch. In a result it never does.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays.devices import Array
from ..core.op import Values
from ..core.state import state
from ..ops.convolution import Conv
from .memory import keep_freed_memory
from .registry import FastRule, kernel
from .sums import fast_total

_BAND = 2**19  # cells of unfolded windows at a time


def _batch_last(x: Array) -> Array:
    return x.transpose(*range(1, x.ndim), 0)


def _batch_first(x: Array) -> Array:
    return x.transpose(-1, *range(x.ndim - 1))


def _in_reading_order(x: Array) -> Array:
    """A copy of x, whose batch axis is innermost in memory. That is quickest a few channels at a time."""
    if len(x) == 1:
        return np.ascontiguousarray(x)
    result, step = np.empty(x.shape, x.dtype), max(8192 // x[:, 0].size, 1)
    for start in range(0, x.shape[1], step):
        result[:, start : start + step] = x[:, start : start + step]
    return result


@kernel(Conv)
class _Conv(FastRule):
    def serves(self, x: Array, weight: Array, *bias: Array) -> bool:
        return type(x) is np.ndarray and x.size > 0 and weight.size > 0

    def _canvas(self, x: Any, batch_last: bool) -> tuple[Array, Array]:
        """Padded zeros for x: the view of x's own cells, and the view of the windows."""
        batch, shape = x.shape[0], (x.shape[1], *self.op.padded_size(x.shape))
        canvas: Array = np.zeros((*shape, batch) if batch_last else (batch, *shape), x.dtype)
        canvas = _batch_first(canvas) if batch_last else canvas
        inside = [slice(before, before + size) for before, size in zip(self.op.before, x.shape[2:])]
        return canvas[(..., *inside)], self.op.unfold.windows(canvas)

    def _bands(self, windows: Array) -> Iterator[tuple[Array, slice]]:
        """With the batch last: the windows of a few rows of the result, and which of its cells they give."""
        windows, axis = _batch_last(windows), 1 + len(self.op.before)
        rows, width = windows.shape[axis], math.prod(windows.shape[axis + 1 :])
        step = max(_BAND * rows // windows.size, 1)
        for row in range(0, rows, step):
            band = windows[(*[slice(None)] * axis, slice(row, row + step))]
            yield band, slice(row * width, (row + step) * width)

    def _columns(self, x: Array, depth: int) -> Iterator[tuple[Array, Any]]:
        """Matrices of unfolded windows, each with the key of its part of the result."""
        inside, windows = self._canvas(x, self.batch_last)
        inside[...] = x
        if self.batch_last:
            for band, cells in self._bands(windows):
                yield np.ascontiguousarray(band).reshape(self.op.groups, depth, -1), (..., cells)
            return
        step = max(_BAND // 4 * len(x) // windows.size, 1)
        for some in (slice(start, start + step) for start in range(0, len(x), step)):
            yield np.ascontiguousarray(windows[some]).reshape(len(x[some]), self.op.groups, depth, -1), some

    def forward(self, x: Array, weight: Array, bias: Array = None) -> Array:
        keep_freed_memory()
        shape, filters = self.op.infer_shape(x.shape, weight.shape), self.op.filters(weight)
        (groups, rows, depth), cells = filters.shape, math.prod(shape[2:])
        growth = groups * depth * cells / x[0].size  # of x, when it is unfolded
        # Moving the batch costs a slow copy of the input and of the result, so the windows must dwarf both.
        self.batch_last = len(x) == 1 or (growth > 3 and depth >= 4 * rows)
        columns: Any = self._columns(x, depth)
        if growth <= 3 and state.grad_enabled:  # with a stride they are few enough to keep
            columns = list(columns)
            self.residuals, self.keys = zip(*columns)
        y = np.empty(
            (groups, rows, cells * len(x)) if self.batch_last else (len(x), groups, rows, cells), x.dtype
        )
        for matrices, part in columns:
            np.matmul(filters, matrices, out=y[part])
            if bias is not None:
                y[part] += bias.reshape(groups, rows, 1)
        return (
            _in_reading_order(_batch_first(y.reshape(*shape[1:], -1)))
            if self.batch_last
            else y.reshape(shape)
        )

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        (x, weight, *_), results = operands, {}
        shape = (self.op.groups, weight.shape[0] // self.op.groups, -1)
        if 0 in wanted or self.batch_last:
            moved = np.ascontiguousarray(_batch_last(grad)).reshape(shape)
        if 0 in wanted:
            results[0] = self._to_input(moved, x, weight)
        if 1 in wanted:
            g = moved if self.batch_last else np.ascontiguousarray(grad).reshape(len(grad), *shape)
            results[1] = self._to_filters(g, x, weight)
        if 2 in wanted:
            results[2] = fast_total(grad, (0, *range(2, grad.ndim)))
        return [results[i] for i in wanted]

    def _to_input(self, g: Array, x: Any, weight: Array) -> Array:
        (inside, windows), filters = self._canvas(x, batch_last=True), self.op.filters(weight).mT
        for band, cells in self._bands(windows):
            pieces = (filters @ g[..., cells]).reshape(band.shape)
            self.op.unfold.add_into(_batch_first(band), _batch_first(pieces))
        return _in_reading_order(inside)

    def _to_filters(self, g: Array, x: Array, weight: Any) -> Array:
        depth = math.prod(weight.shape[1:])
        columns = zip(self.residuals, self.keys) if self.residuals else self._columns(x, depth)
        products = (matrices @ g[part].mT for matrices, part in columns)
        result: Array = sum(product if self.batch_last else product.sum(0) for product in products)
        return result.mT.reshape(weight.shape)
