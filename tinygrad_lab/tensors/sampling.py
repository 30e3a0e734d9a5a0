"""Methods that draw random numbers."""

from __future__ import annotations

from typing import Any, Self

from ..arrays.dtypes import DtypeLike
from ..core.record import apply
from ..ops.logic import Bucket
from .arguments import checked_methods
from .base import TensorBase
from .checks import as_floats
from .generators import Generator, draw, require


@checked_methods
class Sampling(TensorBase):
    def _noise(self, method: str, generator: Generator | None, dtype: DtypeLike = None) -> Any:
        return draw(method, self.array.shape, dtype or self.dtype, self.device, generator)

    def uniform_(self, a: float = 0.0, b: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(a <= b, f"uniform_ needs its lower bound first, but got {a} and {b}.")
        return self.copy_(self._noise("random", generator) * (b - a) + a)

    def normal_(self, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(std >= 0, f"A standard deviation cannot be {std}.")
        return self.copy_(self._noise("standard_normal", generator) * std + mean)

    def log_normal_(self, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None) -> Self:
        require(std > 0, f"log_normal_ needs a positive standard deviation, not {std}.")
        return self.copy_((self._noise("standard_normal", generator) * std + mean).exp())

    def exponential_(self, lambd: float = 1.0, *, generator: Generator | None = None) -> Self:
        require(lambd > 0, f"exponential_ needs a positive rate, not {lambd}.")
        return self.copy_(self._noise("standard_exponential", generator) / lambd)

    def bernoulli(self, *, generator: Generator | None = None) -> Self:
        """1 with each cell's probability, and otherwise 0."""
        require(self.ge(0) & self.le(1), "bernoulli needs probabilities from 0 to 1.")
        return (self._noise("random", generator) < self).to(self.dtype)

    def multinomial(
        self, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
    ) -> Self:
        """Draw positions along the last axis, in proportion to the weights there."""
        weights = as_floats(self.detach(), "multinomial").to(dtype="float64")
        require(
            self.ndim in (1, 2), f"multinomial needs a vector or a matrix of weights, not shape {self.shape}."
        )
        require(
            weights.isfinite() & (weights >= 0), "multinomial's weights hold inf, NaN or a negative number."
        )
        needed = 1 if replacement else num_samples
        require(num_samples > 0, f"multinomial cannot draw {num_samples} samples.")
        require((weights > 0).sum(-1) >= needed, f"multinomial needs {needed} nonzero weights in each row.")
        if not replacement:  # a race: each runner's time is exponential, at a rate of its weight
            return (weights / weights._noise("standard_exponential", generator)).topk(num_samples).indices
        edges = weights.cumsum(-1).reshape(-1, self.shape[-1])
        darts = draw("random", (len(edges), num_samples), "float64", self.device, generator) * edges[:, -1:]
        return apply(Bucket(), edges, darts).reshape(*self.shape[:-1], num_samples)
