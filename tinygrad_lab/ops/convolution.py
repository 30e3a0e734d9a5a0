"""Convolution and max-pooling as fused ops, on inputs of shape (batch, channels, *size).

Both are Unfold and then a matmul or a maximum: see their definitions. The fast forms keep the batch
axis innermost in memory, so that every copy moves long runs of cells however small the image is.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.backend import Array, Shape, select, xp
from ..core.conventions import current, tie_rule
from ..core.op import OUTPUT, Reads, Value, Values
from ..core.sums import total
from .fused import Fused, Noting
from .linalg import Matmul
from .shapes import Reshape
from .ties import Amax
from .windows import Fold, Pad, Unfold

_BAND = 2**20  # cells of unfolded windows at a time: a whole layer's would not stay in the CPU's cache


def _batch_last(x: Array) -> Array:
    return x.transpose(*range(1, x.ndim), 0)


def _batch_first(x: Array) -> Array:
    return x.transpose(-1, *range(x.ndim - 1))


class Conv(Fused):
    """Slide filters over x, which first gets `before` and `after` zeros on each of its last axes."""

    reads: Reads = ((1,), (0,), ())
    formula = "each window of {a}, times the filters {b}, summed"
    rules = ("fold({b}ᵀ @ g)", "g @ unfold({a})ᵀ", "Σ g over the batch and the positions")
    sentence = "A window met a filter; the result's gradient returns to each, scaled by the other."

    def __init__(
        self, unfold: Unfold, before: Shape, after: Shape, groups: int = 1, bias: bool = True
    ) -> None:
        self.unfold, self.before, self.after, self.groups = unfold, before, after, groups
        self.name, self.reads = f"conv{len(before)}d", self.reads[: 2 + bias]

    def definition(self, x: Value, weight: Value, bias: Value = None) -> Value:
        shape = self.infer_shape(x.shape, weight.shape)
        for axis, (before, size) in enumerate(zip(self.before, self._padded_size(x.shape)), 2):
            x = Pad(axis, before, size)(x) if size > x.shape[axis] else x
        filters = self._filters(weight)
        columns = Reshape((shape[0], self.groups, filters.shape[-1], math.prod(shape[2:])))(self.unfold(x))
        y = Reshape(shape)(Matmul()(filters, columns))
        return y if bias is None else y + Reshape((shape[1], *[1] * len(self.before)))(bias)

    def _filters(self, weight: Value) -> Value:
        """A matrix for each group, with a row for each output channel."""
        return Reshape((self.groups, weight.shape[0] // self.groups, math.prod(weight.shape[1:])))(weight)

    def _padded_size(self, shape: Shape) -> Shape:
        return tuple(map(sum, zip(self.before, shape[2:], self.after)))

    def infer_shape(self, x: Shape, weight: Shape, *bias: Shape) -> Shape:
        return (x[0], weight[0], *self.unfold.infer_shape(self._padded_size(x))[len(self.before) :])

    def _canvas(self, x: Any, like: Array) -> tuple[Array, Array]:
        """Padded zeros for x, batch innermost: the view of x's own cells, and the view of the windows."""
        canvas = _batch_first(
            xp(like).zeros((x.shape[1], *self._padded_size(x.shape), x.shape[0]), like.dtype)
        )
        inside = [slice(before, before + size) for before, size in zip(self.before, x.shape[2:])]
        return canvas[(..., *inside)], _batch_last(self.unfold.windows(canvas))

    def _bands(self, windows: Array) -> Iterator[tuple[Array, slice]]:
        """The windows of a few rows of the result at a time, and which columns of the product they give."""
        axis = 1 + len(self.before)  # windows are (channels, *kernel, *positions, batch)
        rows, width = windows.shape[axis], math.prod(windows.shape[axis + 1 :])
        step = max(_BAND * rows // max(windows.size, 1), 1) if xp(windows) is np else rows
        for row in range(0, rows, step):
            yield (
                windows[(*[slice(None)] * axis, slice(row, row + step))],
                slice(row * width, (row + step) * width),
            )

    def _columns(self, band: Array, depth: int) -> Array:
        return (
            xp(band)
            .ascontiguousarray(band)
            .reshape(self.groups, depth, math.prod(band.shape[-1 - len(self.before) :]))
        )

    def forward(self, x: Array, weight: Array, bias: Array = None) -> Array:
        (batch, channels, *size), filters = self.infer_shape(x.shape, weight.shape), self._filters(weight)
        inside, windows = self._canvas(x, x)
        inside[...] = x
        y = xp(x).empty((*filters.shape[:2], math.prod(size) * batch), x.dtype)
        for band, columns in self._bands(windows):
            xp(x).matmul(filters, self._columns(band, filters.shape[2]), out=y[..., columns])
        if bias is not None:
            y += bias.reshape(*filters.shape[:2], 1)
        return _batch_first(y.reshape(channels, *size, batch))

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        x, weight = operands[:2]
        per_group, cells = weight.shape[0] // self.groups, grad.size // max(weight.shape[0], 1)
        g = xp(grad).ascontiguousarray(_batch_last(grad)).reshape(self.groups, per_group, cells)
        rules = (self._to_input, self._to_filters)
        return [rules[i](g, x, weight) if i < 2 else total(grad, (0, *range(2, grad.ndim))) for i in wanted]

    def _to_input(self, g: Array, x: Any, weight: Array) -> Array:
        (inside, windows), transposed = self._canvas(x, g), self._filters(weight).transpose(0, 2, 1)
        for band, columns in self._bands(windows):
            pieces = (transposed @ g[..., columns]).reshape(band.shape)
            self.unfold.add_into(_batch_first(band), _batch_first(pieces))
        return inside

    def _to_filters(self, g: Array, x: Array, weight: Any) -> Array:
        (inside, windows), depth = self._canvas(x, g), math.prod(weight.shape[1:])
        inside[...] = x
        bands = self._bands(windows)
        result: Array = sum(
            self._columns(band, depth) @ g[..., columns].transpose(0, 2, 1) for band, columns in bands
        )
        return result.transpose(0, 2, 1).reshape(weight.shape)


class MaxPool(Noting):
    """The largest cell of each window."""

    reads = ((0, OUTPUT),)
    formula, rules = "the maximum of each window of {x}", ("Σ g · (this cell's share of the window)",)
    sentence = "Each window's gradient goes to the cell that won it. A cell that wins twice collects both."
    ties: str

    def __init__(self, unfold: Unfold, ties: str | None = None) -> None:
        self.unfold, self.ties = unfold, tie_rule(ties, current().max_pool)

    def _amax(self, x: Value) -> Amax:
        return Amax(tuple(range(x.ndim - len(self.unfold.kernel), x.ndim)), ties=self.ties)

    def definition(self, x: Value) -> Value:
        return self._amax(x)(self.unfold(x))

    def infer_shape(self, shape: Shape) -> Shape:
        n = len(self.unfold.kernel)
        return (*shape[:-n], *self.unfold.infer_shape(shape)[-n:])

    def forward_with_notes(self, x: Array) -> tuple[Array, Values]:
        first, *others = self.unfold.by_offset(self.unfold.windows(x))
        best = xp(x).maximum(first, others.pop() if others else first)
        for cells in others:
            xp(x).maximum(best, cells, out=best)
        return best, (best,)

    def fast_gradients(self, wanted: Sequence[int], grad: Array, operands: Values, notes: Values) -> Values:
        (x,), (best,), unfold = operands, notes, self.unfold
        if self.ties not in ("first", "last") or xp(x) is not np or np.isnan(best).any():
            shares = self._amax(x).backward(0, grad, [unfold(x)], best)
            return [Fold(unfold, x.shape[-len(unfold.kernel) :])(shares)]
        g, unclaimed = np.empty_like(best), np.ones_like(best, bool)
        g[...] = grad  # now laid out like x
        overlapping = any(k * d > s for k, d, s in zip(unfold.kernel, unfold.dilation, unfold.stride))
        tiled = not overlapping and best.size * math.prod(unfold.kernel) == x.size  # each cell gets written
        result = np.empty_like(x) if tiled else np.zeros_like(x)
        pairs = list(zip(unfold.by_offset(unfold.windows(x)), unfold.by_offset(unfold.windows(result))))
        pairs = pairs if self.ties == "first" else pairs[::-1]
        for k, (cells, place) in enumerate(pairs, 1):
            won = unclaimed  # the last cell has won whatever no other has
            if k < len(pairs):
                won = cells == best
                won &= unclaimed
                unclaimed ^= won
            if overlapping:
                place += select(g, won)
            else:
                select(g, won, out=place)
        return [result]

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        ones = xp(output).ones_like(output)
        got, tied = (op.gradients([0], ones, operands, output)[0] for op in (self, self.with_ties("all")))
        return {"lost a maximum": tied == 0, "lost a tie": (tied != 0) & (got == 0)}
