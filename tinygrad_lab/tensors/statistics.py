"""Summaries that are made of sorting, sums and products: medians, quantiles, covariances and their kin."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Self

from ..arrays.devices import xp
from ..core.op import Value
from ..core.record import apply, wrap
from ..errors import ArgumentError, RangeError, ShapeError
from ..modes import composite
from ..ops.windows import Cat
from .arguments import Dims, axis_of, checked_methods
from .base import TensorBase
from .checks import as_floats
from .data import to_write
from .results import ValuesAndIndices


class MinAndMax(NamedTuple):
    min: Any
    max: Any


def _picked(x: Any, dim: int, index: Any, keepdim: bool) -> ValuesAndIndices:
    """The cells at these positions, of which there is one along `dim`."""
    pair = x.gather(dim, index), index
    return ValuesAndIndices(*(part if keepdim else part.squeeze(dim) for part in pair))


def _ranked(x: Any, dim: int, rank: int) -> Any:
    """The position of the cell that sorting would put at `rank`."""
    if not 0 <= rank < (x.size(dim) if x.shape else 1):
        raise RangeError(f"Axis {dim} of shape {x.shape} has no cell of rank {rank + 1}.")
    return x.argsort(dim, stable=True).narrow(dim, rank, 1).clone() if x.shape else x.argsort(dim)


def _running(x: Any, dim: int, beats: str) -> ValuesAndIndices:
    """The best cell so far, and of tied ones the last. Each round doubles how far back a cell has looked."""
    if not x.shape:
        return ValuesAndIndices(x.clone(), x.argsort(dim))
    rows = x.detach().movedim(dim, -1)
    places = wrap(xp(x).arange(rows.shape[-1], dtype="int64"))
    best, reach = places.expand(rows.shape), 1
    while reach < rows.shape[-1]:
        earlier = best[..., (places - reach).clamp(min=0)]
        old, new = rows.gather(-1, earlier), rows.gather(-1, best)
        best, reach = best.where(getattr(new, beats)(old) | new.isnan(), earlier), 2 * reach
    index = best.movedim(-1, dim).clone()
    return ValuesAndIndices(x.gather(dim, index), index)


@checked_methods
class Statistics(TensorBase):
    @composite
    def kthvalue(self, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
        """The k-th smallest value, counting from 1, and its position."""
        return _picked(self, dim, _ranked(self, dim, k - 1), keepdim)

    @composite
    def median(self, dim: int | None = None, keepdim: bool = False) -> Any:
        """The middle value, or the lower of the two. With `dim`, it gives (values, indices)."""
        if dim is None and not self.numel():
            return self.sum() * math.nan
        if dim is None:  # the largest of the lower half, so that tied cells share the gradient
            middle = self.detach().flatten().median(0).values
            return self.masked_fill(self > middle, -math.inf).amax() if self.requires_grad else middle
        index = _ranked(self, dim, ((self.size(dim) if self.shape else 1) - 1) // 2)
        nan = self.isnan()
        return _picked(self, dim, nan.argmax(dim, True).where(nan.any(dim, True), index), keepdim)

    @composite
    def mode(self, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
        """The most common value, or the smallest of those, and its last position."""
        axis, x = axis_of(dim, self.shape), self.detach() if self.shape else self.detach().reshape(1)
        values, order = x.movedim(axis, -1).sort(-1, stable=True)
        values = values.contiguous()
        ends = values.searchsorted(values, right=True)
        last = ends.gather(-1, (ends - values.searchsorted(values)).argmax(-1, True)) - 1
        index = order.gather(-1, last).movedim(-1, axis)
        return _picked(self, dim, index if self.shape else index.reshape(()), keepdim)

    @composite
    def quantile(
        self, q: Value, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
    ) -> Self:
        """The value with a share q of the cells below it. Several q give the result a first axis."""
        x, q = as_floats(self, "quantile"), to_write(self, q)
        rows = x.flatten() if dim is None or not x.shape else x.movedim(dim, -1)
        if q.ndim > 1 or not ((q >= 0) & (q <= 1)).all() or not x.numel():
            raise ArgumentError(f"quantile needs cells, and a number or vector from 0 to 1, but got {q}.")
        last = rows.shape[-1] - 1
        ranks = (q.flatten() * last).expand(*rows.shape[:-1], -1)
        ranks = ranks.masked_fill(rows.isnan().any(-1, keepdim=True), last)  # where sorting puts a NaN
        below, above = ranks.detach().floor(), ranks.detach().ceil()
        ends = {"lower": (below,), "higher": (above,), "nearest": (ranks.detach().round(),)}
        if interpolation not in (*ends, "linear", "midpoint"):
            raise ArgumentError(
                f"interpolation is linear, midpoint, {', '.join(ends)}, not {interpolation!r}."
            )
        rows = rows.sort(-1).values
        found, *upper = [rows.gather(-1, rank.long()) for rank in ends.get(interpolation, (below, above))]
        if upper:
            found = found.lerp(*upper, ranks - below if interpolation == "linear" else 0.5)
        shape = x.detach().sum(dim, keepdim).shape
        return found.movedim(-1, 0).reshape((*q.shape, *shape))

    @composite
    def cummax(self, dim: int) -> ValuesAndIndices:
        return _running(self, dim, "ge")

    @composite
    def cummin(self, dim: int) -> ValuesAndIndices:
        return _running(self, dim, "le")

    def aminmax(self, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
        return MinAndMax(self.amin(dim, keepdim), self.amax(dim, keepdim))

    def count_nonzero(self, dim: Dims = None) -> Self:
        return self.ne(0).sum(dim)

    @composite
    def nansum(self, dim: Dims = None, keepdim: bool = False) -> Self:
        return self.masked_fill(self.isnan(), 0).sum(dim, keepdim)

    @composite
    def nanmean(self, dim: Dims = None, keepdim: bool = False) -> Self:
        return as_floats(self, "nanmean").nansum(dim, keepdim) / (~self.isnan()).sum(dim, keepdim)

    @composite
    def diff(self, n: int = 1, dim: int = -1, prepend: Value = None, append: Value = None) -> Self:
        """Each cell minus the one before it, n times over."""
        if n < 0 or not self.shape:
            raise ArgumentError(f"diff cannot take {n} differences of shape {self.shape}.")
        x, parts = self, [part for part in (prepend, self, append) if part is not None]
        if len(parts) > 1 and n:
            x = apply(Cat(axis_of(dim, self.shape), [part.size(dim) for part in parts]), *parts)
        for _ in range(min(n, x.size(dim))):
            later, earlier = (x.narrow(dim, start, x.size(dim) - 1) for start in (1, 0))
            x = later ^ earlier if x.dtype.name == "bool" else later - earlier
        return x if n else x.clone()

    @composite
    def dist(self, other: Value, p: float = 2) -> Self:
        return (self - other).norm(p)

    @composite
    def cov(self, *, correction: int = 1) -> Self:
        """The covariance of each pair of rows. A row is a variable, and a column an observation."""
        if self.ndim > 2:
            raise ShapeError(f"cov needs a vector or a matrix, not shape {self.shape}.")
        rows = (self if self.ndim == 2 else self.reshape(1, -1)).mul(1.0)
        centred = rows - rows.mean(1, keepdim=True)
        return (centred @ centred.T / max(rows.shape[1] - correction, 0)).squeeze()

    @composite
    def corrcoef(self) -> Self:
        covariance = self.cov()
        if not covariance.shape:
            return covariance.div(covariance)
        spread = covariance.diagonal().sqrt()
        return (covariance / spread[:, None] / spread).clamp(-1, 1)
