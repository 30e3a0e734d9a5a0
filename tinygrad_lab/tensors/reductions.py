"""Methods that work along axes: sums, extremes, statistics, softmax and sorting."""

from __future__ import annotations

import math
from typing import Any, Self

from ..arrays.dtypes import DtypeLike
from ..core.op import Op, Value
from ..core.record import apply
from ..errors import ArgumentError, RangeError
from ..modes import composite
from ..ops.indexing import GatherAlong, Pick
from ..ops.logic import Argsort, Search
from ..ops.products import Cumprod, Prod
from ..ops.reductions import Cumsum, Mean, Sum
from ..ops.softmax import LogSoftmax, Softmax
from ..ops.ties import Amax, Amin
from .arguments import Dims, axes_of, axis_of, checked_methods
from .base import TensorBase
from .checks import as_floats, widen
from .results import ValuesAndIndices


def _root(total: Any, p: float) -> Any:
    """total ** (1/p), with slope 0 at 0. That is the kink of a norm, where the formula gives NaN."""
    zero = total == 0
    safe = total.masked_fill(zero, 1)
    return (safe.sqrt() if p == 2 else safe ** (1 / p)).masked_fill(zero, 0)


@checked_methods
class Reductions(TensorBase):
    def _scan(self, op: Any, dim: int, *args: Any) -> Self:
        """Apply an op that keeps the shape. A 0-d tensor counts as one cell along an axis."""
        made: Op = op(axis_of(dim, self.shape), *args)
        return apply(made, self) if self.shape else apply(made, self.reshape(1)).reshape(())

    def sum(self, dim: Dims = None, keepdim: bool = False, *, dtype: DtypeLike = None) -> Self:
        op = Sum(axes_of(dim, self.array.shape), keepdim)
        return apply(op, self) if dtype is None else apply(op, self.to(dtype=dtype)).to(dtype=dtype)

    def mean(self, dim: Dims = None, keepdim: bool = False, *, dtype: DtypeLike = None) -> Self:
        return apply(Mean(axes_of(dim, self.array.shape), keepdim), as_floats(self, "mean", dtype))

    def prod(self, dim: int | None = None, keepdim: bool = False, *, dtype: DtypeLike = None) -> Self:
        x = self.to(dtype=dtype)
        if dim is None or not x.shape:
            return apply(Prod(axis_of(dim or 0, ())), x.flatten()).to(dtype=dtype)
        return apply(Prod(axis_of(dim, x.shape), keepdim), x).to(dtype=dtype)

    def cumsum(self, dim: int, *, dtype: DtypeLike = None) -> Self:
        return self.to(dtype=dtype)._scan(Cumsum, dim).to(dtype=dtype)

    def cumprod(self, dim: int, *, dtype: DtypeLike = None) -> Self:
        return self.to(dtype=dtype)._scan(Cumprod, dim).to(dtype=dtype)

    def all(self, dim: Dims = None, keepdim: bool = False) -> Self:
        return apply(Search("all", axes_of(dim, self.array.shape), keepdim), self)

    def any(self, dim: Dims = None, keepdim: bool = False) -> Self:
        return apply(Search("any", axes_of(dim, self.array.shape), keepdim), self)

    def amax(self, dim: Dims = None, keepdim: bool = False, ties: str | None = None) -> Self:
        """The largest value along axes. By default, tied cells split the gradient."""
        return apply(Amax(axes_of(dim, self.array.shape), keepdim, ties), self)

    def amin(self, dim: Dims = None, keepdim: bool = False, ties: str | None = None) -> Self:
        """The smallest value along axes. By default, tied cells split the gradient."""
        return apply(Amin(axes_of(dim, self.array.shape), keepdim, ties), self)

    def max(
        self, dim: Any = None, keepdim: bool = False, ties: str | None = None, *, other: Value = None
    ) -> Any:
        """max() is amax over all cells; max(dim) gives (values, indices); max(other) is maximum."""
        return self._extreme("max", dim if other is None else other, keepdim, ties)

    def min(
        self, dim: Any = None, keepdim: bool = False, ties: str | None = None, *, other: Value = None
    ) -> Any:
        """min() is amin over all cells; min(dim) gives (values, indices); min(other) is minimum."""
        return self._extreme("min", dim if other is None else other, keepdim, ties)

    def _extreme(self, name: str, dim: Any, keepdim: bool, ties: str | None) -> Any:
        if isinstance(dim, TensorBase):
            return getattr(self, f"{name}imum")(dim, ties)
        if dim is None:
            return getattr(self, f"a{name}")(None, keepdim, ties)
        if ties is not None:
            raise ArgumentError(
                f"{name}(dim) takes no tie rule: its gradient follows the index. Use a{name}."
            )
        axis, x = axis_of(dim, self.shape), self if self.shape else self.reshape(1)
        index = x._position(f"arg{name}", axis, keepdim=True)
        pair = apply(Pick(axis, name), x, index), index
        return ValuesAndIndices(*(part if keepdim and self.shape else part.squeeze(axis) for part in pair))

    def argmax(self, dim: int | None = None, keepdim: bool = False) -> Self:
        return self._position("argmax", dim, keepdim)

    def argmin(self, dim: int | None = None, keepdim: bool = False) -> Self:
        return self._position("argmin", dim, keepdim)

    def _position(self, name: str, dim: int | None, keepdim: bool) -> Self:
        if dim is None or not self.shape:
            flat = self.detach().flatten()._position(name, axis_of(dim or 0, ()), False)
            return flat.reshape((1,) * self.ndim) if keepdim else flat
        if not self.size(dim):
            raise RangeError(f"Axis {dim} of shape {self.shape} is empty, so it has no {name}.")
        return apply(Search(name, (axis_of(dim, self.shape),), keepdim), self)

    @composite
    def var(
        self,
        dim: Dims = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        *,
        correction: float | None = None,
    ) -> Self:
        """Σ (x − mean)² / (n − correction). The default correction, 1, gives the unbiased estimate."""
        if isinstance(dim, bool):  # var(False) is PyTorch's short form of unbiased=False
            dim, unbiased = None, dim
        if correction is None:
            correction = 1 if unbiased is None else int(unbiased)
        elif unbiased is not None:
            raise TypeError("Give var either unbiased or correction, not both.")
        x, axes = widen(as_floats(self, "var")), axes_of(dim, self.array.shape)
        # Measured from the first cell, equal values differ by exactly 0 and a large offset costs no digits.
        x = x - x.detach()[tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))]
        squares = (x - x.mean(axes, keepdim=True)).square().sum(axes, keepdim)
        return (squares / max(math.prod(x.shape[axis] for axis in axes) - correction, 0)).to(self.dtype)

    @composite
    def std(
        self,
        dim: Dims = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        *,
        correction: float | None = None,
    ) -> Self:
        variance = widen(as_floats(self, "std")).var(dim, unbiased, keepdim, correction=correction)
        return _root(variance, 2).to(self.dtype)

    @composite
    def norm(self, p: Any = "fro", dim: Dims = None, keepdim: bool = False, dtype: DtypeLike = None) -> Self:
        """(Σ |x|ᵖ)^(1/p), by default the Euclidean length. Its gradient at 0 is 0."""
        x, p = as_floats(self, "norm", dtype), 2 if p in ("fro", None) else p
        if isinstance(p, str):
            raise ArgumentError(f"norm supports a number, inf, -inf or 'fro' as p, not {p!r}.")
        if abs(p) == math.inf or (p < 0 and not x.numel()):
            return (x.abs().amax if p > 0 else x.abs().amin)(dim, keepdim)
        if p in (0, 1):
            return (x.abs() if p else x.sign().abs()).sum(dim, keepdim)
        wide = widen(x)
        if p < 0:  # one zero makes the sum infinite and the norm 0
            total = (wide.abs().masked_fill(wide == 0, 1) ** p).sum(dim, keepdim)
            return (total ** (1 / p)).masked_fill((wide == 0).any(dim, keepdim), 0).to(x.dtype)
        powers = wide.square() if p == 2 else wide.abs() ** p if p > 1 else _root(wide.abs(), 1 / p)
        return _root(powers.sum(dim, keepdim), p).to(x.dtype)

    @composite
    def logsumexp(self, dim: Dims, keepdim: bool = False) -> Self:
        """log Σ exp(x), computed as m + log Σ exp(x − m) for the maximum m, so nothing overflows."""
        x = self if self.dtype.is_floating_point else self.mul(1.0)
        if not x.numel():
            return x.exp().sum(dim, keepdim).log()
        peak = x.detach().amax(dim, keepdim=True).nan_to_num(0, 0, 0)  # inf − inf would be NaN
        total = (widen(x) - peak).exp().sum(dim, keepdim)
        return (total.log() + peak.reshape(total.shape)).to(x.dtype)

    def softmax(self, dim: int, dtype: DtypeLike = None) -> Self:
        return as_floats(self, "softmax", dtype)._wide_scan(Softmax, dim)

    def log_softmax(self, dim: int, dtype: DtypeLike = None) -> Self:
        return as_floats(self, "log_softmax", dtype)._wide_scan(LogSoftmax, dim)

    def _wide_scan(self, op: Any, dim: int) -> Self:
        wide = widen(self)
        return self._scan(op, dim) if wide is self else wide._scan(op, dim).to(self.dtype)

    def argsort(self, dim: int = -1, descending: bool = False, stable: bool = False) -> Self:
        """The positions that sort the tensor. The order is always stable."""
        return self._scan(Argsort, dim, descending)

    @composite
    def sort(self, dim: int = -1, descending: bool = False, stable: bool = False) -> ValuesAndIndices:
        return self._take(dim, self.argsort(dim, descending))

    @composite
    def topk(self, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ValuesAndIndices:
        """The k largest values and their positions, always in order. Of tied cells, the first come first."""
        order = self.argsort(dim, largest)
        if not 0 <= k <= (self.size(dim) if self.shape else 1):
            raise RangeError(f"topk cannot take {k} cells from axis {dim} of shape {self.shape}.")
        return self._take(dim, order.narrow(dim, 0, k).contiguous() if self.shape else order)

    def _take(self, dim: int, index: Value) -> ValuesAndIndices:
        values = apply(GatherAlong(axis_of(dim, self.shape)), self, index) if self.shape else self.clone()
        return ValuesAndIndices(values, index)
