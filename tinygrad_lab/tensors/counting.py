"""Which values occur, and how often. Counts and positions are whole numbers, so they have no gradient."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays.devices import check_same_device, xp
from ..core.op import Value
from ..core.record import apply, wrap
from ..errors import ArgumentError, DtypeError, ShapeError
from ..modes import composite
from ..ops.logic import Bucket
from .arguments import checked_methods, whole
from .base import TensorBase
from .checks import as_floats, kind_of
from .data import tensor


class Histogram(NamedTuple):
    hist: Any
    bin_edges: Any


def _places(like: Any, count: int) -> Any:
    return wrap(xp(like).arange(count, dtype="int64"))


def _distinct(x: Any, dim: int | None, sort: bool, return_inverse: bool, return_counts: bool) -> Any:
    """Put the items in order, if asked. Equal ones then form runs, and each run's first item is kept."""
    items = x.flatten() if dim is None else x.movedim(dim, 0)
    if not items.shape:
        raise ShapeError(f"A 0-d tensor has no axis {dim} to find distinct slices along. Leave dim out.")
    rows = items.detach().reshape(len(items), math.prod(items.shape[1:]))
    order = _places(x, len(rows))
    for column in reversed(range(rows.shape[1] if sort else 0)):  # stable sorts, the first column last
        order = order[rows[order, column].argsort(stable=True)]
    rows, starts = rows[order], order == order
    starts[1:] = (rows[1:] != rows[:-1]).any(1)
    runs = starts.cumsum(0) - 1
    values = items[order[starts]]
    results = [values if dim is None else values.movedim(0, dim)]
    if return_inverse:
        results.append(runs.scatter(0, order, runs).reshape(x.shape if dim is None else -1))
    if return_counts:
        results.append(runs.bincount())
    return tuple(results) if len(results) > 1 else results[0]


def _span(name: str, x: Any, bins: int, bounds: Any, margin: float) -> tuple[float, float]:
    """The outer edges: those given, or else the smallest and largest cell. Equal ones move apart."""
    low, high = map(float, bounds or ((x.min(), x.max()) if x.numel() else (0, 0 if name == "histc" else 1)))
    if whole(bins, "The number of bins") < 1:
        raise ArgumentError(f"{name} needs at least one bin, not {bins}.")
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ArgumentError(
            f"{name} cannot cut the range from {low} to {high} into bins. It must be finite and in order: "
            "give one, or leave out the cells that are NaN or inf."
        )
    return (low - margin, high + margin) if low == high else (low, high)


def _even_edges(low: float, high: float, bins: int, dtype: np.dtype) -> np.ndarray:
    """Each half is counted from its own end and rounded once. So a cell on an edge gets PyTorch's bin."""
    ends = np.array([low, high], dtype)
    first, last, step = (Fraction(float(x)) for x in (*ends, (ends[1] - ends[0]) / bins))
    edges = [first + step * k if k < (bins + 1) // 2 else last - step * (bins - k) for k in range(bins + 1)]
    return np.array(edges, float).astype(dtype)


@checked_methods
class Counting(TensorBase):
    @composite
    def unique(
        self,
        sorted: bool = True,  # they always are, as in PyTorch
        return_inverse: bool = False,
        return_counts: bool = False,
        dim: int | None = None,
    ) -> Any:
        """The distinct values, or slices along `dim`; if asked, which one each cell is, and their counts.

        A value's gradient goes to the first cell that holds it.
        """
        return _distinct(self, dim, True, return_inverse, return_counts)

    @composite
    def unique_consecutive(
        self, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
    ) -> Any:
        """Like `unique`, but only neighbours merge: [1, 1, 2, 1] becomes [1, 2, 1]."""
        return _distinct(self, dim, False, return_inverse, return_counts)

    @composite
    def bincount(self, weights: Value = None, minlength: int = 0) -> Self:
        """How often each of 0, 1, 2, ... occurs, or the sum of the weights where it does."""
        if self.array.dtype.kind not in "iu" and self.numel():
            raise DtypeError(f"bincount needs integers, not {self.dtype}. Call .long(), or use histc.")
        if self.ndim != 1 or self.lt(0).any() or minlength < 0:
            raise ArgumentError(f"bincount needs a vector with no negative number, but got {self!r:.200}.")
        if weights is None:
            weights = self.new_ones(self.shape, dtype="int64")
        elif weights.shape != self.shape:
            raise ShapeError(f"bincount needs weights of shape {self.shape}, not {weights.shape}.")
        elif weights.dtype.name != "float32":
            weights = weights.double()
        size = max(int(self.max()) + 1 if self.numel() else 0, minlength)
        return weights.new_zeros(size).index_add(0, self.long(), weights)

    @composite
    def histc(self, bins: int = 100, min: float = 0, max: float = 0) -> Self:
        """The counts in equal bins from min to max, or over all the cells if those two are equal."""
        x = as_floats(self.detach(), "histc").flatten()
        low, high = (x.new_tensor(end) for end in _span("histc", x, bins, min != max and (min, max), 1))
        x = x[(x >= low) & (x <= high)]
        return ((x - low) * bins / (high - low)).long().clamp(max=bins - 1).bincount(None, bins).to(x.dtype)

    @composite
    def histogram(
        self, bins: Value = 100, *, range: Any = None, weight: Value = None, density: bool = False
    ) -> Histogram:
        """The counts, and the edges of the bins. A bin holds its left edge, and the last one its right too.

        `bins` is their number or their edges. With `density`, the area under the bars is 1.
        """
        x = as_floats(self.detach(), "histogram").flatten()
        if not isinstance(bins, TensorBase):
            bins = x.new_tensor(_even_edges(*_span("histogram", x, bins, range, 0.5), bins, x.array.dtype))
        elif range is not None or bins.ndim != 1 or len(bins) < 2 or not (bins.diff() >= 0).all():
            raise ArgumentError(f"histogram needs a vector of rising edges and no range, but got {bins}.")
        if weight is not None and weight.shape != self.shape:
            raise ShapeError(f"histogram needs weights of shape {self.shape}, not {weight.shape}.")
        edges = bins.detach().clone()
        inside = (x >= edges[0]) & (x <= edges[-1])
        index = x[inside].bucketize(edges[1:-1], right=True)
        counts = index.bincount(None if weight is None else weight.flatten()[inside], len(edges) - 1)
        counts = counts.to(x.dtype)
        return Histogram(counts / counts.sum() / edges.diff() if density else counts, edges)

    def searchsorted(
        self, values: Value, *, out_int32: bool = False, right: bool = False, side: str | None = None
    ) -> Self:
        """Where each value would go in this sorted row: before any equal cells, or with `right` after."""
        if side not in (None, "left", "right") or (right and side == "left"):
            raise ArgumentError(
                f"side is 'left' or 'right', and must agree with right={right}, not {side!r}."
            )
        dtype = kind_of(self, values)
        values = values if isinstance(values, TensorBase) else tensor(values, dtype, self.device)
        check_same_device("searchsorted", [self.array, values.array])
        if not self.shape or (self.ndim > 1 and self.shape[:-1] != values.shape[:-1]):
            raise ShapeError(f"searchsorted cannot look for shape {values.shape} in rows of {self.shape}.")
        rows = math.prod(self.shape[:-1])
        if not values.numel():
            return values.new_zeros(values.shape, dtype="int32" if out_int32 else "int64")
        op = Bucket(side or ("right" if right else "left"))
        found = apply(op, self.detach().reshape(rows, self.shape[-1]), values.detach().reshape(rows, -1))
        return found.reshape(values.shape).to(dtype="int32" if out_int32 else "int64")

    def bucketize(self, boundaries: Value, *, out_int32: bool = False, right: bool = False) -> Self:
        if boundaries.ndim != 1:
            raise ShapeError(f"bucketize needs a vector of boundaries, not shape {boundaries.shape}.")
        return boundaries.searchsorted(self, out_int32=out_int32, right=right)

    def isin(self, test_elements: Value, *, invert: bool = False) -> Self:
        """Is each cell among the test elements?"""
        if not isinstance(test_elements, TensorBase):
            return self.ne(test_elements) if invert else self.eq(test_elements)
        known = test_elements.detach().flatten().sort().values
        found = (known.searchsorted(self) < known.searchsorted(self, right=True)) & ~self.isnan()
        return ~found if invert else found
