"""Attention as one fused op. It divides the result, not the weights, and skips what causality hides."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.backend import Array, Shape, xp
from ..core.op import Value, Values
from ..core.sums import row_sums
from .fused import Noting
from .linalg import Matmul, transposed
from .softmax import CausalSoftmax, Softmax, later


class Attention(Noting):
    """softmax(q @ kᵀ) @ v, for operands with the same batch axes. The queries are already scaled."""

    reads = ((0, 1, 2),) * 3
    formula = "softmax({a} @ {b}ᵀ) @ {c}"
    rules = ("∂L/∂scores @ {b}", "∂L/∂scoresᵀ @ {a}", "weightsᵀ @ g")
    sentence = "∂L/∂scores = weights · (g @ {c}ᵀ − Σ g · {y}): how much more a value helps than the mean did."

    def __init__(self, causal: bool) -> None:
        self.causal = causal
        if causal:
            self.formula = f"causal_{self.formula}"

    def definition(self, q: Value, k: Value, v: Value) -> Value:
        softmax = (CausalSoftmax if self.causal else Softmax)(q.ndim - 1)
        return Matmul()(softmax(Matmul()(q, transposed(k))), v)

    def infer_shape(self, q: Shape, k: Shape, v: Shape) -> Shape:
        return (*q[:-1], v[-1])

    def _bands(self, q: Array) -> Iterator[tuple[slice, slice]]:
        """A few queries at a time, and the keys that any of them may see."""
        length = q.shape[-2]
        step = max(32, length // 8) if self.causal and xp(q) is np else length
        for start in range(0, length, step):
            end = min(start + step, length)
            yield slice(start, end), slice(end if self.causal else None)

    def _weights(self, q: Array, k: Array, first: int) -> tuple[Array, Array]:
        """exp of the scores, for the queries from number `first` on, and each row's sum."""
        arrays, weights = xp(q), q @ transposed(k)
        if arrays is np:  # most scores need no shift, and the sums show it; on a GPU, asking would be a sync
            np.exp(weights, out=weights)
            if self.causal:
                weights *= (~later(weights, first)).astype(q.dtype)
            sums = row_sums(weights)
            least, most = sums.min(), sums.max()
            if least > 1e-4 and most < 1e5:
                return weights, sums
            if least > 1e-20 and most < 1e30:  # left like this, they could push v or g out of range
                return np.divide(weights, sums, out=weights), np.ones_like(sums)
            weights = q @ transposed(k)
        scores = arrays.where(later(weights, first), -np.inf, weights) if self.causal else weights
        weights = arrays.exp(Softmax(q.ndim - 1).shifted(scores))
        return weights, row_sums(weights)

    def forward_with_notes(self, q: Array, k: Array, v: Array) -> tuple[Array, Values]:
        mixed, sums = (xp(q).empty((*q.shape[:-1], width), q.dtype) for width in (v.shape[-1], 1))
        tables = []
        for rows, keys in self._bands(q):
            weights, sums[..., rows, :] = self._weights(q[..., rows, :], k[..., keys, :], rows.start)
            xp(q).matmul(weights, v[..., keys, :], out=mixed[..., rows, :])
            tables.append(weights)
        return mixed / sums, (mixed, sums, *tables)

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        (q, k, v), (mixed, sums, *tables), arrays = operands, notes, xp(grad)
        g = arrays.divide(grad, sums, out=arrays.empty_like(mixed))  # so that `weights` need no dividing
        mean_help = row_sums(g * mixed) / sums
        to_q, to_k, to_v = arrays.empty_like(q), arrays.zeros_like(k), arrays.zeros_like(v)
        for (rows, keys), weights in reversed(list(zip(self._bands(q), tables))):
            s = g[..., rows, :] @ transposed(v[..., keys, :])
            s -= mean_help[..., rows, :]
            s *= weights
            arrays.matmul(s, k[..., keys, :], out=to_q[..., rows, :])
            for result, left, right in ((to_k, s, q), (to_v, weights, g)):
                if weights is tables[-1]:  # nothing to add to yet
                    arrays.matmul(transposed(left), right[..., rows, :], out=result[..., keys, :])
                else:
                    result[..., keys, :] += transposed(left) @ right[..., rows, :]
        return [(to_q, to_k, to_v)[i] for i in wanted]
