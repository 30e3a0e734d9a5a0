"""How much of a gradient could be rounding error.

A sum is rounded in proportion to its terms, however small the sum itself is. So give every cell of every
gradient an error as large as itself, with a random sign, and send these errors back through the real rules.
Terms that cancel in the gradient no longer do, and what arrives is their size. Times the dtype's ε,
it is a sample of the rounding error.
"""

import functools
import math

import numpy as np

from ...arrays.devices import Shape
from ..sources.program import Step, Value
from ..sources.rules import fitted
from .backward import Backward
from .walk import Budget, Parcel, Walk, is_windowed, tried

_POOL = 65_521  # random numbers, used over and over. A prime, so that no axis lines up with the repeats
_SURELY, _PERHAPS = 4, 4096  # a gradient below this many times the sampled error is round-off
_DRIFT = 0.25  # errors are not all independent: one in a mean is shared by every cell of its group
_LEAST_SHARE = 0.1  # of a tensor's cells. In any large tensor, a few true sums are near 0 by chance


@functools.cache
def _pool() -> np.ndarray:
    random = np.random.default_rng(0)
    return (random.uniform(0.7, 1.3, _POOL) * random.choice([-1, 1], _POOL)).astype(np.float32)


def jitter(shape: Shape, seed: int) -> np.ndarray:
    """Numbers near 1 and −1. No two are equal, so no sum of them is exactly 0."""
    size, start = math.prod(shape), pow(seed + 2, 7, _POOL)
    if start + size <= _POOL:
        return _pool()[start : start + size].reshape(shape)
    return np.resize(np.roll(_pool(), -start), shape)


class Rounding(Walk[np.ndarray]):
    """`at(value)` is one random sample of the size of the terms that each cell's gradient was made from."""

    def __init__(self, backward: Backward, budget: Budget, sample: int = 0) -> None:
        super().__init__(backward, budget)
        self.sample = sample

    def settle(self, value: Value, arrived: Parcel) -> np.ndarray:
        if "error" not in arrived or value in self.backward.hooked:  # a hook may have rescaled the gradient
            return np.zeros(value.shape, value.dtype)
        return np.asarray(arrived["error"])

    def send(self, step: Step, wanted: list[int], found: np.ndarray) -> dict[int, Parcel]:
        op, error = self.backward.op(step), found
        if not (op.view and found.size == step.inputs[0].size):  # moving cells about rounds nothing
            error = found + self._signed(self.backward.finished[step.output], 2 * step.time)
        if is_windowed(step):
            return self.through_window(step, wanted, {"error": error})
        results = tried(self.backward, step, wanted, error)
        errors = {i: fitted(step, i, result) for i, result in zip(wanted, results)}
        if op.definition and not (op.elementwise or op.look.products or op.look.windows):
            # A norm's rule makes any g add up to 0, errors included. Its own rounding is not so tidy.
            errors = {i: self._signed(error, 2 * step.time + 1) for i, error in errors.items()}
        return {i: {"error": error} for i, error in errors.items()}

    def _signed(self, array: np.ndarray, seed: int) -> np.ndarray:
        signs = jitter(array.shape, seed + 1_000_003 * self.sample) + _DRIFT
        return np.asarray(np.abs(array) * signs, array.dtype)

    def noise(self, value: Value, gradient: np.ndarray) -> np.ndarray | None:
        """The cells whose gradient is not 0, but is nothing more than rounding error."""
        eps, size = float(np.finfo(gradient.dtype).eps), np.abs(gradient)
        error, nonzero = eps * np.abs(self.at(value)), size > 0
        sure = (size < _SURELY * error) & nonzero
        if np.count_nonzero(sure) <= (_LEAST_SHARE + 200 * eps) * np.count_nonzero(nonzero):
            return None
        if not (sure := sure & np.isfinite(error)).any():
            return None
        # One sample of the error may be small by chance, so the cells that are like the sure ones count too.
        alike = (size < min(_PERHAPS, 0.1 / eps) * error) & (size < 100 * np.quantile(size[sure], 0.9))
        return sure | (alike & nonzero)
