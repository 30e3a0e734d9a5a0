"""Max-pooling that keeps each window's winner on the way forward, and so never compares twice."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays.devices import Array
from ..core.op import Values
from ..core.state import state
from ..ops.convolution import MaxPool
from .registry import FastRule, kernel


@kernel(MaxPool)
class _MaxPool(FastRule):
    def serves(self, x: Array) -> bool:
        return type(x) is np.ndarray and x.size > 0

    def forward(self, x: Array) -> Array:
        unfold, size = self.op.unfold, x.shape[-len(self.op.unfold.kernel) :]
        # Number the cells of one image. A winner is known by how far it lies from its window's first cell.
        numbers = unfold.by_offset(unfold.windows(np.arange(math.prod(size)).reshape(size)))
        distances = np.array([cells.flat[0] for cells in numbers], np.min_scalar_type(numbers[-1].flat[0]))
        beats = {"first": np.greater, "last": np.greater_equal}.get(
            self.op.ties if state.grad_enabled else ""
        )
        first, *others = unfold.by_offset(unfold.windows(x))
        best, winner = first.copy(), np.zeros(first.shape, distances.dtype)
        for distance, cells in zip(distances[1:], others):
            cells = cells.copy()  # the lines below are far quicker on cells that are neighbours
            if beats:
                np.maximum(winner, beats(cells, best).view("uint8") * distance, out=winner)
            np.maximum(best, cells, out=best)
        is_plain = not beats or not best.min() > -np.inf  # shared ties, NaN, or padding in a tie
        self.residuals = None if is_plain else (winner, numbers[0].flatten())
        return best

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        (x,), (winner, starts) = operands, self.residuals
        cells = winner.reshape(-1, len(starts)).astype("int64")
        cells += starts
        cells += np.arange(0, x.size, x.size // len(cells))[:, None]
        result = np.zeros(x.size, grad.dtype)
        np.add.at(result, cells.reshape(-1), grad.reshape(-1))
        return [result.reshape(x.shape)]
