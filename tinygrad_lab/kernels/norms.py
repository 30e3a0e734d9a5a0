"""Normalization, with its result and 1 / σ kept for backward, and few temporary arrays."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..core.op import Op, Values
from ..ops.fused import LayerNorm, Moments, Standardize
from ..ops.reductions import Mean
from .registry import FastRule, kernel
from .sums import row_sums


def _average(x: Array, axes: Shape) -> Array:
    by_rows = axes == (x.ndim - 1,) and x.itemsize > 2  # a row's sum may not fit in float16
    return row_sums(x) / x.shape[-1] if by_rows else Mean(axes, keepdim=True)(x)


def _average_product(a: Array, b: Array, axes: Shape) -> Array:
    """The average of a · b. Where the last axes are long and among `axes`, that needs no temporary array."""
    start = a.ndim
    while start - 1 in axes:
        start -= 1
    count, kept = math.prod(a.shape[start:]), a.shape[:start]
    if xp(a) is not np or not 32 <= count <= 4096 or a.itemsize < 4 or not a.size:
        return _average(a * b, axes)
    means = np.vecdot(a.reshape(*kept, count), b.reshape(*kept, count)) / count
    means, others = means.reshape(*kept, *[1] * (a.ndim - start)), axes[: len(axes) - (a.ndim - start)]
    return _average(means, others) if others else means


def _is_near_zero(mean: Array, variance: Array) -> bool:
    """If so, rounding the mean costs few digits. On a GPU, asking would be a sync."""
    return xp(mean) is np and bool((mean * mean <= 16 * variance).all())


def _standardized(x: Array, op: Standardize) -> tuple[Array, Array]:
    """(x − mean) / σ, and 1 / σ."""
    y = x - (mean := _average(x, op.axes))
    variance = _average_product(y, y, op.axes)
    if not _is_near_zero(mean, variance):
        y -= _average(y, op.axes)  # what rounding left of the mean, so that equal values give exactly 0
        variance = _average_product(y, y, op.axes)
    scale = 1 / xp(x).sqrt(variance + op.eps)
    y *= scale
    return y, scale


def _to_input(grad: Array, y: Array, scale: Array, axes: Shape) -> Array:
    result = y * _average_product(grad, y, axes)
    result += _average(grad, axes)
    xp(y).subtract(grad, result, out=result)
    result *= scale
    return result


@kernel(Standardize)
class _Standardize(FastRule):
    keeps_result = True

    def serves(self, x: Array) -> bool:
        return x.ndim > 0 and x.dtype.kind == "f"

    def forward(self, x: Array) -> Array:
        self.residuals = _standardized(x, self.op)
        return self.residuals[0]

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        y, scale = self.residuals
        return [_to_input(grad, y, scale, self.op.axes)]


@kernel(LayerNorm)
class _LayerNorm(FastRule):
    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        self.residuals = _standardized(x, self.op.standardize)
        y = self.residuals[0] * weight
        y += bias
        return y

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        (z, scale), results = self.residuals, {2: grad}
        if 1 in wanted:
            results[1] = grad * z
        if 0 in wanted:
            results[0] = _to_input(grad * operands[1], z, scale, self.op.standardize.axes)
        return [results[i] for i in wanted]


@kernel(Moments)
def _moments(op: Moments, x: Array) -> tuple[Array, Op]:
    """The variance is mean(x²) − mean², which needs no temporary array, if that costs few digits."""
    mean = _average(x, op.axes)
    variance = _average_product(x, x, op.axes) - mean * mean
    if not _is_near_zero(mean, variance) or not np.isfinite(variance).all():
        y = x - mean
        variance = _average_product(y, y, op.axes)
    return xp(x).stack([mean, variance]).reshape(op.infer_shape(x.shape)), op
