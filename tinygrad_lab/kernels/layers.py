"""Softmax, cross-entropy and GELU."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays.devices import Array, xp
from ..core.op import Op, Values
from ..ops.fused import CrossEntropy, Gelu
from ..ops.softmax import CausalSoftmax, LogSoftmax, Softmax, later
from .cells import select
from .memory import blocks
from .registry import FastRule, kernel
from .sums import row_sums


def _is_safe_for_exp(x: Array) -> bool:
    """Does softmax need no shift? One maximum of the whole array is far quicker than one for each row."""
    return type(x) is np.ndarray and x.itemsize > 2 and x.size > 0 and -35 < x.min() <= x.max() < 35


@kernel(Softmax, CausalSoftmax)
def _softmax(op: Softmax, x: Array) -> tuple[Array, Op]:
    if not _is_safe_for_exp(x):
        return op.forward(x), op
    weights = np.exp(x)
    if isinstance(op, CausalSoftmax):
        weights *= (~later(x)).astype(x.dtype)
    weights /= op.total(weights)
    return weights, op


@kernel(CrossEntropy)
class _CrossEntropy(FastRule):
    """It keeps softmax(x) − onehot(label), which is the gradient but for a factor."""

    def _count(self, kept: Array, like: Array) -> Array:
        return int(np.count_nonzero(kept)) if type(kept) is np.ndarray else kept.sum(dtype=like.dtype)

    def forward(self, x: Array, labels: Array) -> Array:
        kept = labels != self.op.ignore_index
        cells = xp(x).arange(len(x)), labels * kept
        if _is_safe_for_exp(x):  # no probability rounds to 0
            p = np.exp(x)
            p /= row_sums(p)
            log_p = np.log(p[cells])
        else:
            log_p = LogSoftmax(1)(x)
            p, log_p = xp(x).exp(log_p), log_p[cells]
        p[cells] -= 1
        self.residuals = p, kept
        return select(-log_p, kept).sum() / self._count(kept, x)

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        errors, kept = self.residuals
        count = self._count(kept, errors)
        if type(kept) is np.ndarray and count == len(kept):
            return [errors * (grad / count)]
        return [errors * select(kept * (grad / count), kept)[:, None]]


_HEIGHT = 1 / math.sqrt(2 * math.pi)  # of the bell curve Φ′

# For a ≥ 0, Φ(−a) is 1 / p(a)⁸ to within 7e-8, which takes less time than one exp. These are the
# coefficients of p from a⁸ down: the fit with the least worst error in Φ(−a) and in a · Φ(−a).
_TAIL = [np.array(coefficient, np.float32) for coefficient in (
    2.92026705e-6, -1.4745957e-5, 8.85711131e-5, 1.67977106e-4, 1.00283635e-3,
    9.42055406e-3, 4.88232991e-2, 1.08761664e-1, 2 ** (1 / 8),
)]  # fmt: skip


def _odds(size: Array, out: Array) -> Array:
    """1 / Φ(−size): the polynomial by Horner's rule, squared three times."""
    p = np.multiply(size, _TAIL[0], out=out)
    for coefficient in _TAIL[1:-1]:
        p += coefficient
        p *= size
    p += _TAIL[-1]
    for _ in range(3):
        p *= p
    return p


def _approximate_gelu(x: Array) -> Array:
    y = np.empty_like(x, order="C" if 0 in x.strides else "K")  # a broadcast has no memory order of its own
    for part, result in blocks(x, y):
        size = abs(part)
        tail = np.divide(size, _odds(size, out=result), out=size)
        part.clip(0, np.inf, out=result)
        result -= tail  # GELU is relu(x) − |x| · Φ(−|x|)
        if np.isnan(tail.max()):  # inf / inf
            result[...] = Gelu().forward(part)
    return y


@kernel(Gelu)
class _Gelu(FastRule):
    """SciPy's erf is slow. float32 does not need all of its digits, and the slope can reuse the result."""

    keeps_result = True

    def serves(self, x: Array) -> bool:
        return type(x) is np.ndarray and x.ndim > 0

    def forward(self, x: Array) -> Array:
        y = _approximate_gelu(x) if x.dtype == np.float32 and x.size > 4096 else self.op.forward(x)
        self.residuals = (y,)
        return y

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        (x,), (y,) = operands, self.residuals
        gradient = np.empty_like(x)
        for part, result, g, slope in blocks(x, y, grad, gradient):
            np.divide(result, part, out=slope)  # y / x is Φ(x), but for 0 / 0
            bell = part * part
            if not bell.min(initial=1) > 0:
                slope[bell == 0] = 0.5
            bell *= -0.5
            np.exp(bell, out=bell)
            bell *= part
            bell *= _HEIGHT
            slope += bell
            slope *= g
        return [gradient]
