"""Attention that divides the result and not the weights, and skips what causality hides."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays.devices import Array, xp
from ..core.op import Values
from ..ops.attention import Attention
from ..ops.linalg import transposed
from ..ops.softmax import Softmax, later
from .memory import keep_freed_memory
from .registry import FastRule, kernel
from .sums import row_sums


def _turned(x: Array) -> Array:
    """xᵀ, as a copy: BLAS multiplies small matrices twice as fast if the right one lies by rows."""
    return np.ascontiguousarray(x.mT) if type(x) is np.ndarray else transposed(x)


@kernel(Attention)
class _Attention(FastRule):
    def serves(self, q: Array, k: Array, v: Array) -> bool:
        """In the plain op a hidden value is multiplied by 0, so a NaN there still spreads."""
        is_finite = not self.op.causal or xp(v) is not np or np.isfinite(v).all()
        return bool(q.size and k.size and v.size and is_finite)

    def _bands(self, q: Array) -> Iterator[tuple[slice, slice]]:
        """A few queries at a time, and the keys that any of them may see."""
        length, skips = q.shape[-2], self.op.causal and xp(q) is np
        step = max(32, length // 8) if skips else length
        for start in range(0, length, step):
            end = min(start + step, length)
            yield slice(start, end), slice(end if skips else None)

    def _weights(self, q: Array, turned_k: Array, first: int) -> tuple[Array, Array]:
        """exp of the scores, for the queries from number `first` on, and each row's sum."""
        arrays, weights = xp(q), q @ turned_k
        if arrays is np:  # most scores need no shift, and the sums show it; on a GPU, asking would be a sync
            np.exp(weights, out=weights)
            if self.op.causal:
                weights *= (~later(weights, first)).astype(q.dtype)
            sums = row_sums(weights)
            least, most = sums.min(), sums.max()
            if least > 1e-4 and most < 1e5:
                return weights, sums
            if least > 1e-20 and most < 1e30:  # left like this, they could push v or g out of range
                return np.divide(weights, sums, out=weights), np.ones_like(sums)
            weights = q @ turned_k
        scores = arrays.where(later(weights, first), -np.inf, weights) if self.op.causal else weights
        weights = arrays.exp(Softmax(q.ndim - 1).shifted(scores))
        return weights, row_sums(weights)

    def forward(self, q: Array, k: Array, v: Array) -> Array:
        keep_freed_memory()
        mixed, sums = (xp(q).empty((*q.shape[:-1], width), q.dtype) for width in (v.shape[-1], 1))
        tables, turned_k = [], _turned(k)
        for rows, keys in self._bands(q):
            weights, sums[..., rows, :] = self._weights(q[..., rows, :], turned_k[..., keys], rows.start)
            xp(q).matmul(weights, v[..., keys, :], out=mixed[..., rows, :])
            tables.append(weights)
        self.residuals = (mixed, sums, *tables)
        return mixed / sums

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        (q, k, v), (mixed, sums, *tables), arrays = operands, self.residuals, xp(grad)
        g = arrays.divide(grad, sums, out=arrays.empty_like(mixed))  # so that `weights` need no dividing
        mean_help, turned_v = row_sums(g * mixed) / sums, _turned(v)
        to_q, to_k, to_v = arrays.empty_like(q), arrays.zeros_like(k), arrays.zeros_like(v)
        for (rows, keys), weights in reversed(list(zip(self._bands(q), tables))):
            s = g[..., rows, :] @ turned_v[..., keys]
            s -= mean_help[..., rows, :]
            s *= weights
            arrays.matmul(s, k[..., keys, :], out=to_q[..., rows, :])
            for result, left, right in ((to_k, s, q), (to_v, weights, g)):
                if weights is tables[-1]:  # nothing to add to yet
                    arrays.matmul(transposed(left), right[..., rows, :], out=result[..., keys, :])
                else:
                    result[..., keys, :] += transposed(left) @ right[..., rows, :]
        return [(to_q, to_k, to_v)[i] for i in wanted]
