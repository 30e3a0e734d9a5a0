"""Layers as single ops, for speed. Each has a plain `definition`, which is its specification.

A test holds the two equal, and the visualizer opens one into the other. Read the definitions first.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.backend import Array, Shape, blocks, select, xp
from ..core.op import OUTPUT, Op, Reads, Traced, Value, Values, raw
from ..core.sums import row_sums
from .elementary import Erf, Exp, Rsqrt
from .indexing import GatherAlong
from .kinks import Gate
from .linalg import Matmul, as_rows, transposed
from .reductions import Mean, Sum
from .shapes import Detach, Reshape, Slice
from .softmax import LogSoftmax, moderate


class Fused(Op):
    """An op whose fast rule works on arrays only. Higher derivatives are those of its definition."""

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        for value in (grad, *operands):
            if isinstance(value, Traced):
                return value._differentiate(self, wanted, grad, operands)
        return self.fast_gradients(wanted, grad, operands, self.notes(*operands))

    def notes(self, *arrays: Any) -> Values:
        return ()

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        raise NotImplementedError


class Noting(Fused):
    """A fused op whose forward pass leaves notes: arrays that its rule would otherwise compute again.

    They only save time. If the result is among them, `reads` lists OUTPUT, and a write to it drops them.
    """

    _takes_notes = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls._built_in:  # a user's subclass may override `forward`, which notes would bypass
            cls._takes_notes = False
            cls.reads = tuple(reads and tuple(k for k in reads if k != OUTPUT) for reads in cls.reads)

    def forward_with_notes(self, *arrays: Any) -> tuple[Array, Values]:
        raise NotImplementedError

    def forward(self, *arrays: Any) -> Array:
        return self.forward_with_notes(*arrays)[0]

    def notes(self, *arrays: Any) -> Values:
        return self.forward_with_notes(*arrays)[1]


class Linear(Op):
    reads: Reads = ((1,), (0,), ())
    check_first = False
    formula, rules = "{a} @ {b}ᵀ + bias", ("g @ {b}", "gᵀ @ {a}", "Σ g over the batch")
    sentence = (
        "Each output is a row of {a} times a row of {b}; its gradient returns to each, scaled by the other."
    )

    def __init__(self, bias: bool = True) -> None:
        if not bias:
            self.reads, self.formula = self.reads[:2], "{a} @ {b}ᵀ"

    def definition(self, x: Value, weight: Value, bias: Value = None) -> Value:
        product = Matmul()(x, transposed(weight))
        return product if bias is None else product + bias

    def infer_shape(self, x: Shape, weight: Shape, *bias: Shape) -> Shape:
        return (*x[:-1], weight[0])

    def forward(self, x: Array, weight: Array, bias: Array = None) -> Array:
        y = as_rows(x) @ weight.T
        if bias is not None:
            y += bias
        return y if x.ndim == 2 else y.reshape(*x.shape[:-1], len(weight))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x, weight, *_), rows = operands, as_rows(grad)
        if i == 0:
            return rows @ weight if x.ndim == 2 else (rows @ weight).reshape(x.shape)
        return rows.T @ as_rows(x) if i == 1 else rows  # the sweep sums the rows: the bias was broadcast


class Standardize(Noting):
    """Mean 0 and variance 1 over `axes`: the heart of batch, layer and group norm."""

    reads = ((0, OUTPUT),)
    formula, rules = "({x} − mean) / σ over axes {axes}", ("(g − mean(g) − {y} · mean(g · {y})) / σ",)
    sentence = "Shifting or scaling a whole group changes nothing, so those two parts of g are taken out."

    def __init__(self, axes: Shape, eps: float, keep_moments: bool = False) -> None:
        self.axes, self.eps, self.mean = axes, eps, Mean(axes, keepdim=True)
        self.keep_moments = keep_moments  # batch norm wants them for its running statistics

    def _from_first(self, x: Value) -> Value:
        """Measured from the first cell, equal values differ by exactly 0 and an offset costs no digits."""
        first = Slice(tuple(slice(1 if axis in self.axes else None) for axis in range(x.ndim)))
        return x - first(Detach()(x))

    def definition(self, x: Value) -> Value:
        x = self._from_first(x)
        centered = x - self.mean(x)
        return centered * Rsqrt()(self.mean(centered * centered) + self.eps)

    def _average(self, x: Array) -> Array:
        return row_sums(x) / x.shape[-1] if self.axes == (x.ndim - 1,) else self.mean.forward(x)

    def _centered(self, x: Array) -> tuple[Array, Array, Array]:
        """x − mean, the mean and the variance. It starts from the first cell only where it must."""
        on_cpu = xp(x) is np  # on a GPU, asking whether it must would be a sync
        mean: Array = self._average(x) if on_cpu or self.keep_moments else None
        if on_cpu:
            y = x - mean
            variance = self._average(y * y)
            if (mean * mean <= 16 * variance).all():
                return y, mean, variance
        y = self._from_first(x)
        y -= self._average(y)
        return y, mean, self._average(y * y)

    def forward_with_notes(self, x: Array) -> tuple[Array, Values]:
        y, mean, variance = self._centered(x)
        if self.keep_moments:
            self.moments = mean, variance
        scale = Rsqrt().forward(variance + self.eps)
        y *= scale
        return y, (y, scale)

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        y, scale = notes
        result = grad * y
        xp(y).multiply(y, self._average(result), out=result)
        result += self._average(grad)
        xp(y).subtract(grad, result, out=result)
        result *= scale
        return [result]


class LayerNorm(Noting):
    """Standardize over the last axes, then scale and shift."""

    reads = ((0, 1), (0,), (0,))
    formula = "standardize({a}) · {b} + {c}"
    rules = ("g · {b}, back through standardize", "Σ g · standardize({a})", "Σ g")
    sentence = "Shifting or scaling a whole group of {a} changes nothing, so those parts are taken out."

    def __init__(self, axes: Shape, eps: float) -> None:
        self.standardize = Standardize(axes, eps)

    def definition(self, x: Value, weight: Value, bias: Value) -> Value:
        return self.standardize(x) * weight + bias

    def notes(self, x: Array, *others: Value) -> Values:
        return self.standardize.notes(x)

    def forward_with_notes(self, x: Array, weight: Array, bias: Array) -> tuple[Array, Values]:
        z, scale = self.notes(x)
        y = z * weight
        y += bias
        return y, (z, scale)

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        results = {2: grad}  # the sweep sums these two over the rows
        if 1 in wanted:
            results[1] = grad * notes[0]
        if 0 in wanted:
            (results[0],) = self.standardize.fast_gradients([0], grad * operands[1], operands, notes)
        return [results[i] for i in wanted]


_HEIGHT = 1 / math.sqrt(2 * math.pi)  # of the bell curve Φ′

# For a ≥ 0, Φ(−a) is 1 / p(a)⁸ to within 7e-8, which takes less time than one exp. These are the
# coefficients of p from a⁸ down: the fit with the least worst error in Φ(−a) and in a · Φ(−a).
_TAIL = [np.array(coefficient, np.float32) for coefficient in (
    2.92026705e-6, -1.4745957e-5, 8.85711131e-5, 1.67977106e-4, 1.00283635e-3,
    9.42055406e-3, 4.88232991e-2, 1.08761664e-1, 2 ** (1 / 8),
)]  # fmt: skip


class Gelu(Noting):
    """x · Φ(x), where Φ is the chance that a standard normal number is below x."""

    reads = ((0, OUTPUT),)
    floating = elementwise = True
    formula, rules = "{x} · Φ({x})", ("g · (Φ({x}) + {x} · Φ′({x}))",)
    sentence = "A smooth ReLU: the slope rises from 0 to 1, with a slight dip and overshoot on the way."

    def definition(self, x: Value) -> Value:
        return x * (0.5 * (1 + Erf()(x * math.sqrt(0.5))))

    def forward_with_notes(self, x: Array) -> tuple[Array, Values]:
        # SciPy's erf is slow, and float32 does not need all of its digits.
        approximate = type(x) is np.ndarray and x.dtype == np.float32 and x.size > 4096
        y = self._approximated(np.ascontiguousarray(x)) if approximate else self.definition(x)
        return y, (y,)

    def _approximated(self, x: Array) -> Array:
        y = np.empty_like(x)
        for part, result in blocks(x, y):
            size, zeros = abs(part), np.zeros_like(part)
            tail = np.divide(size, self._odds(size, out=result), out=size)
            np.fmax(tail, zeros, out=tail)  # turns inf / inf into 0
            np.maximum(part, zeros, out=result)
            result -= tail  # GELU is relu(x) − |x| · Φ(−|x|)
        return y

    def _odds(self, size: Array, out: Array) -> Array:
        """1 / Φ(−size): the polynomial by Horner's rule, squared three times."""
        p = np.multiply(size, _TAIL[0], out=out)
        for coefficient in _TAIL[1:-1]:
            p += coefficient
            p *= size
        p += _TAIL[-1]
        for _ in range(3):
            p *= p
        return p

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        (x,), (y,) = operands, notes
        if type(x) is not np.ndarray:
            square = x * x
            return [grad * (xp(x).where(square == 0, 0.5, y / x) + x * Exp()(-0.5 * square) * _HEIGHT)]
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


class CrossEntropy(Noting):
    """The mean of −log softmax(x)[label] over the rows of x, but for those labelled `ignore_index`."""

    reads = ((0, 1), None)
    promoted = slice(0, 1)
    formula, rules = "mean of −log softmax({a})[{b}]", ("g · (softmax({a}) − onehot({b})) / n", "")
    sentence = "Each score's gradient is its probability, less 1 for the right class, shared over the n rows."

    def __init__(self, ignore_index: int = -100) -> None:
        self.ignore_index = ignore_index

    def definition(self, x: Value, labels: Value) -> Value:
        kept = raw(labels) != self.ignore_index
        picked = GatherAlong(1)(LogSoftmax(1)(x), (raw(labels) * kept)[:, None])
        return -Sum((0,))(Gate()(Reshape(kept.shape)(picked), kept)) / self._count(kept, x)

    def _count(self, kept: Array, x: Value) -> Array:
        return int(np.count_nonzero(kept)) if type(kept) is np.ndarray else kept.sum(dtype=raw(x).dtype)

    def infer_shape(self, x: Shape, labels: Shape) -> Shape:
        return ()

    def forward_with_notes(self, x: Array, labels: Array) -> tuple[Array, Values]:
        kept = labels != self.ignore_index
        cells, count = (xp(x).arange(len(x)), labels * kept), self._count(kept, x)
        if moderate(x):  # no probability rounds to 0
            p = np.exp(x)
            p /= row_sums(p)
            log_p = np.log(p[cells])
        else:
            log_p = LogSoftmax(1)(x)
            p, log_p = xp(x).exp(log_p), log_p[cells]
        p[cells] -= 1
        return select(-log_p, kept).sum() / count, (p, kept)

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        errors, kept = notes  # softmax(x) − onehot(label)
        count = self._count(kept, errors)
        if type(kept) is np.ndarray and count == len(kept):
            return [errors * (grad / count)]
        return [errors * select(kept * (grad / count), kept)[:, None]]
