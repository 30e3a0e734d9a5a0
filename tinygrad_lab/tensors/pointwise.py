"""Functions that work cell by cell."""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError
from ..modes import composite
from ..ops import elementary, kinks, plane, special
from ..ops.ties import Maximum, Minimum
from .arguments import checked_methods
from .base import TensorBase
from .checks import as_cell, check_mask, check_signed
from .writes import update


@checked_methods
class Pointwise(TensorBase):
    def rsqrt(self) -> Self:
        return apply(elementary.Rsqrt(), self)

    def sqrt(self) -> Self:
        return apply(elementary.Sqrt(), self)

    def exp(self) -> Self:
        return apply(elementary.Exp(), self)

    def expm1(self) -> Self:
        return apply(elementary.Expm1(), self)

    def log(self) -> Self:
        return apply(elementary.Log(), self)

    def log1p(self) -> Self:
        return apply(elementary.Log1p(), self)

    def log2(self) -> Self:
        return apply(elementary.Log2(), self)

    def log10(self) -> Self:
        return apply(elementary.Log10(), self)

    def sin(self) -> Self:
        return apply(elementary.Sin(), self)

    def cos(self) -> Self:
        return apply(elementary.Cos(), self)

    def tan(self) -> Self:
        return apply(elementary.Tan(), self)

    def asin(self) -> Self:
        return apply(elementary.Asin(), self)

    def acos(self) -> Self:
        return apply(elementary.Acos(), self)

    def atan(self) -> Self:
        return apply(elementary.Atan(), self)

    def sinh(self) -> Self:
        return apply(elementary.Sinh(), self)

    def cosh(self) -> Self:
        return apply(elementary.Cosh(), self)

    def tanh(self) -> Self:
        return apply(elementary.Tanh(), self)

    def asinh(self) -> Self:
        return apply(elementary.Asinh(), self)

    def acosh(self) -> Self:
        return apply(elementary.Acosh(), self)

    def atanh(self) -> Self:
        return apply(elementary.Atanh(), self)

    def erf(self) -> Self:
        return apply(elementary.Erf(), self)

    def erfinv(self) -> Self:
        return apply(special.Erfinv(), self)

    def erfc(self) -> Self:
        return apply(special.Erfc(), self)

    def lgamma(self) -> Self:
        return apply(special.Lgamma(), self)

    def digamma(self) -> Self:
        return apply(special.Lgamma(1), self)

    def atan2(self, other: Value) -> Self:
        return apply(plane.Atan2(), self, other)

    def hypot(self, other: Value) -> Self:
        return apply(plane.Hypot(), self, other)

    def sigmoid(self) -> Self:
        return apply(elementary.Sigmoid(), self)

    def relu(self) -> Self:
        check_signed("relu", self)
        return apply(kinks.Relu(), self)

    def abs(self) -> Self:
        check_signed("abs", self)
        return apply(kinks.Abs(), self)

    __abs__ = abs

    def sign(self) -> Self:
        return apply(kinks.Step("sign"), self)

    def floor(self) -> Self:
        return apply(kinks.Step("floor"), self)

    def ceil(self) -> Self:
        return apply(kinks.Step("ceil"), self)

    def trunc(self) -> Self:
        return apply(kinks.Step("trunc"), self)

    def round(self, *, decimals: int = 0) -> Self:
        """Round to the nearest; a half goes to the even neighbour."""
        if decimals:
            return self.mul(10.0**decimals).round().div(10.0**decimals)
        return apply(kinks.Step("round"), self)

    def maximum(self, other: Value, ties: str | None = None) -> Self:
        """The larger of two, cell by cell. `ties` is "first", "last", "split" or "all"."""
        return apply(Maximum(ties), self, other)

    def minimum(self, other: Value, ties: str | None = None) -> Self:
        """The smaller of two, cell by cell. `ties` is "first", "last", "split" or "all"."""
        return apply(Minimum(ties), self, other)

    @composite
    def clamp(self, min: Value = None, max: Value = None) -> Self:
        if min is None and max is None:
            raise ArgumentError("clamp needs a bound: give min=, max= or both.")
        floored = self if min is None else apply(kinks.Clamp(upper=False), self, min)
        return floored if max is None else apply(kinks.Clamp(upper=True), floored, max)

    def where(self, condition: Value, other: Value) -> Self:
        """This tensor's cells where `condition` holds, and `other`'s elsewhere."""
        check_mask("where", condition)
        return apply(kinks.Where(), condition, self, other)

    @composite
    def masked_fill(self, mask: Value, value: Value) -> Self:
        check_mask("masked_fill", mask)
        if getattr(value, "ndim", 0):
            raise ArgumentError(f"masked_fill fills with one number, not shape {value.shape}. Use where().")
        return apply(kinks.Where(), mask, as_cell(self, value), self)

    @composite
    def nan_to_num(self, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Self:
        if not self.dtype.is_floating_point:
            return self.clone()
        largest = float(np.finfo(self.dtype.dtype).max)
        result = self.masked_fill(self.isnan(), nan or 0.0)
        result = result.masked_fill(self.eq(math.inf), largest if posinf is None else posinf)
        return result.masked_fill(self.eq(-math.inf), -largest if neginf is None else neginf)

    def relu_(self) -> Self:
        return update(self, Pointwise.relu)

    def clamp_(self, min: Value = None, max: Value = None) -> Self:
        return update(self, Pointwise.clamp, min, max)

    def masked_fill_(self, mask: Value, value: Value) -> Self:
        return update(self, Pointwise.masked_fill, mask, value)
