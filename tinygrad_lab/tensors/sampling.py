"""Methods that draw random numbers."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from ..arrays.streams import Cells, cells_of, largest_whole
from ..core.op import Value
from ..core.record import apply
from ..ops.logic import Bucket
from ..ops.random import Shares
from .arguments import checked_methods, whole
from .base import TensorBase
from .checks import as_floats
from .generators import Generator, draw, require, stream_of


@checked_methods
class Sampling(TensorBase):
    def _noise(self, method: str, generator: Generator | None, *arguments: Any) -> Any:
        return draw(method, cells_of(self.array), self.device, generator, *arguments)

    def uniform_(self, a: float = 0.0, b: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(a <= b, f"uniform_ needs its lower bound first, but got {a} and {b}.")
        require(math.isfinite(b - a), f"uniform_ needs finite bounds, but got {a} and {b}.")
        return self.copy_(self._noise("uniform", generator, float(a), float(b)))

    def normal_(self, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(std >= 0, f"A standard deviation cannot be {std}.")
        return self.copy_(self._noise("normal", generator) * std + mean)

    def log_normal_(self, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None) -> Self:
        require(std > 0, f"log_normal_ needs a positive standard deviation, not {std}.")
        cells = cells_of(self.array)
        cells = cells._replace(axes=cells.axes or tuple(range(self.ndim)))  # PyTorch takes these one by one
        return self.copy_((draw("normal", cells, self.device, generator) * std + mean).exp())

    def exponential_(self, lambd: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(lambd > 0, f"exponential_ needs a positive rate, not {lambd}.")
        return self.copy_(self._noise("exponential", generator) / lambd)

    def random_(
        self, low: int | None = None, to: int | None = None, *, generator: Generator | None = None
    ) -> Self:
        """Whole numbers from `low` up to, but not including, `to`. `random_(to)` starts at 0.

        With no bounds, they go as far as the dtype can count.
        """
        if low is None and to is None:
            return self.copy_(self._noise("natural", generator))
        low, to = (whole(x, "A bound") for x in ((0, low) if to is None else (low or 0, to)))
        require(low < to, f"There are no whole numbers from {low} up to, but not including, {to}.")
        top = largest_whole(self.array.dtype)
        bottom = {"f": -top, "i": -top - 1}.get(self.array.dtype.kind, 0)
        require(bottom <= low and to <= top + 1, f"{self.dtype} cannot count from {low} to {to - 1}.")
        return self.copy_(self._noise("integers", generator, low, to))

    def _coins(self, p: Value, cells: Cells, generator: Generator | None) -> Any:
        require((p >= 0) & (p <= 1), "bernoulli needs probabilities from 0 to 1.")
        dtype = as_floats(p, "bernoulli").array.dtype if isinstance(p, TensorBase) else "float64"
        cells = cells._replace(dtype=np.promote_types(dtype, stream_of(generator).coin_dtype))
        return draw("uniform", cells, self.device, generator) < p

    def bernoulli(self, p: float | None = None, *, generator: Generator | None = None) -> Self:
        """1 with each cell's probability, or with the probability `p`, and otherwise 0."""
        cells = Cells(self.array.shape, self.array.dtype)
        return self._coins(self if p is None else p, cells, generator).to(self.dtype)

    def bernoulli_(self, p: Value = 0.5, *, generator: Generator | None = None) -> Self:
        return self.copy_(self._coins(p, cells_of(self.array), generator))

    def multinomial(
        self, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
    ) -> Self:
        """Draw positions along the last axis, in proportion to the weights there."""
        stream, weights = stream_of(generator), as_floats(self.detach(), "multinomial")
        weights = weights.to(dtype=np.promote_types(self.array.dtype, stream.weight_dtype))
        require(
            self.ndim in (1, 2), f"multinomial needs a vector or a matrix of weights, not shape {self.shape}."
        )
        require(
            weights.isfinite() & (weights >= 0), "multinomial's weights hold inf, NaN or a negative number."
        )
        num_samples = whole(num_samples, "num_samples")
        most = math.inf if replacement else self.shape[-1]
        require(0 < num_samples <= most, f"multinomial cannot draw {num_samples} of {self.shape[-1]} cells.")
        needed = 1 if replacement or stream.in_pytorchs_order else num_samples  # PyTorch goes on to the zeros
        require((weights > 0).sum(-1) >= needed, f"multinomial needs {needed} nonzero weights in each row.")
        if not replacement or (num_samples == 1 and stream.in_pytorchs_order):
            # A race: each runner's time is exponential, at a rate of its weight.
            cells = cells_of(self.array, weights.dtype, gaps=False)
            speeds = weights / draw("exponential", cells, self.device, generator)
            return speeds.argmax(-1, keepdim=True) if num_samples == 1 else speeds.topk(num_samples).indices
        edges = apply(Shares(), weights.reshape(-1, self.shape[-1]))
        darts = draw("uniform", Cells((len(edges), num_samples), np.dtype(float)), self.device, generator)
        return apply(Bucket(), edges, darts).reshape(*self.shape[:-1], num_samples)
