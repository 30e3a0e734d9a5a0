"""Methods that work cell by cell."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from ..core.dtypes import Number, result_type
from ..core.errors import ArgumentError, DtypeError
from ..core.modes import composite
from ..core.op import Op, Value, raw
from ..ops import arithmetic, elementary, kinks
from ..ops.logic import Predicate
from ..ops.ties import Maximum, Minimum
from .arguments import checked_methods
from .base import TensorBase, apply
from .conversions import Conversions


def _number(value: Value) -> Value:
    return value.item() if isinstance(value, np.generic) else value


def kind_of(*values: Value) -> np.dtype:
    return result_type([_number(raw(value)) for value in values])


def check_mask(name: str, mask: Value) -> None:
    if kind_of(mask).kind != "b":
        raise DtypeError(
            f"{name} needs a bool mask, but got {kind_of(mask)}. Compare first, as in `mask != 0`."
        )


def _check_signed(name: str, *values: Value) -> None:
    if any(isinstance(x, TensorBase) and x._array.dtype.kind == "b" for x in values):
        raise DtypeError(f"{name} is not defined for bool tensors. Use ~ to invert a mask, or call .float().")


def _check_divisor(a: Value, b: Value) -> None:
    if kind_of(a, b).kind != "f" and not (b if isinstance(b, Number) else raw(b).all()):
        raise RuntimeError("ZeroDivisionError: whole numbers have no inf. Call .float() on one operand.")


def _scale(op: Op, a: Value, b: Value) -> Any:
    """Multiply or divide. A number such as 65536 does not fit float16, though the result may."""
    x = b if isinstance(a, Number) else a if isinstance(b, Number) else None
    if x is None or x._array.dtype.char != "e":  # NumPy's letter for float16
        return apply(op, a, b)
    return apply(op, *(x.float() if value is x else value for value in (a, b))).half()


@checked_methods
class Pointwise(Conversions):
    def add(self, other: Value, *, alpha: Number = 1) -> Self:
        return apply(arithmetic.Add(), self, other if alpha == 1 else other * alpha)

    def sub(self, other: Value, *, alpha: Number = 1) -> Self:
        _check_signed("Subtraction", self, other)
        return apply(arithmetic.Sub(), self, other if alpha == 1 else other * alpha)

    def mul(self, other: Value) -> Self:
        return _scale(arithmetic.Mul(), self, other)

    def div(self, other: Value, *, rounding_mode: str | None = None) -> Self:
        if rounding_mode is None:
            return _scale(arithmetic.Div(), self, other)
        if rounding_mode not in ("floor", "trunc"):
            raise ArgumentError(f"rounding_mode is None, 'floor' or 'trunc', not {rounding_mode!r}.")
        if rounding_mode == "trunc" and kind_of(self, other).kind == "f":
            return apply(arithmetic.Div(), self, other).trunc()
        floor: Any = Pointwise.floor_divide(self, other)
        return floor if rounding_mode == "floor" else floor + ((floor < 0) & (floor * other != self))

    def floor_divide(self, other: Value) -> Self:
        _check_divisor(self, other)
        return apply(arithmetic.FloorDivide(), self, other)

    def remainder(self, other: Value) -> Self:
        _check_divisor(self, other)
        return apply(arithmetic.Remainder(), self, other)

    def neg(self) -> Self:
        _check_signed("Negation", self)
        return apply(arithmetic.Neg(), self)

    def pow(self, exponent: Value) -> Self:
        exponent = _number(exponent)
        if not isinstance(exponent, Number):
            return apply(arithmetic.Pow(), self, exponent)
        if self._array.dtype.kind == "f":
            return apply(arithmetic.Power(exponent), self)
        kind = kind_of(self, exponent)
        if kind.kind != "f" and exponent < 0:
            raise DtypeError(f"Whole numbers have no power {exponent}. Call .float() first.")
        return apply(arithmetic.Power(exponent), self.to(dtype=kind))

    def square(self) -> Self:
        return self.pow(2)

    def reciprocal(self) -> Self:
        return self.pow(-1.0)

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

    def sigmoid(self) -> Self:
        return apply(elementary.Sigmoid(), self)

    def relu(self) -> Self:
        _check_signed("relu", self)
        return apply(kinks.Relu(), self)

    def abs(self) -> Self:
        _check_signed("abs", self)
        return apply(kinks.Abs(), self)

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

    clip = clamp

    def where(self, condition: Value, other: Value) -> Self:
        """This tensor's cells where `condition` holds, and `other`'s elsewhere."""
        check_mask("where", condition)
        return apply(kinks.Where(), condition, self, other)

    def masked_fill(self, mask: Value, value: Value) -> Self:
        check_mask("masked_fill", mask)
        if getattr(value, "ndim", 0):
            raise ArgumentError(f"masked_fill fills with one number, not shape {value.shape}. Use where().")
        return apply(kinks.Where(), mask, self._cell(value), self)

    def _cell(self, value: Value) -> Value:
        """A number or a tensor, in this tensor's dtype."""
        if isinstance(value, Conversions):
            return value.to(dtype=self.dtype)
        if not self.dtype.is_floating_point and self.dtype.name != "bool" and not math.isfinite(value):
            raise DtypeError(f"{value} does not fit in a tensor of {self.dtype}. Call .float() first.")
        return value if self.dtype.is_floating_point else np.array(value).astype(self.dtype).item()

    @composite
    def nan_to_num(self, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Self:
        if not self.dtype.is_floating_point:
            return self.clone()
        largest = float(np.finfo(self.dtype.dtype).max)
        result = self.masked_fill(self.isnan(), nan or 0.0)
        result = result.masked_fill(self.eq(math.inf), largest if posinf is None else posinf)
        return result.masked_fill(self.eq(-math.inf), -largest if neginf is None else neginf)

    def eq(self, other: Value) -> Self:
        return apply(Predicate("equal"), self, other)

    def ne(self, other: Value) -> Self:
        return apply(Predicate("not_equal"), self, other)

    def lt(self, other: Value) -> Self:
        return apply(Predicate("less"), self, other)

    def le(self, other: Value) -> Self:
        return apply(Predicate("less_equal"), self, other)

    def gt(self, other: Value) -> Self:
        return apply(Predicate("greater"), self, other)

    def ge(self, other: Value) -> Self:
        return apply(Predicate("greater_equal"), self, other)

    def logical_and(self, other: Value) -> Self:
        return apply(Predicate("logical_and"), self, other)

    def logical_or(self, other: Value) -> Self:
        return apply(Predicate("logical_or"), self, other)

    def logical_xor(self, other: Value) -> Self:
        return apply(Predicate("logical_xor"), self, other)

    def logical_not(self) -> Self:
        return apply(Predicate("logical_not", 1), self)

    def isnan(self) -> Self:
        return apply(Predicate("isnan", 1), self)

    def isinf(self) -> Self:
        return apply(Predicate("isinf", 1), self)

    def isfinite(self) -> Self:
        return apply(Predicate("isfinite", 1), self)

    def isclose(self, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Self:
        a, b = self.detach().to(dtype="float64"), other.detach().to(dtype="float64")
        near = a.eq(b).logical_or(a.sub(b).abs().le(b.abs().mul(rtol).add(atol)).logical_and(b.isfinite()))
        return near.logical_or(a.isnan().logical_and(b.isnan())) if equal_nan else near

    def allclose(self, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
        return bool(self.isclose(other, rtol, atol, equal_nan)._array.all())

    def equal(self, other: Value) -> bool:
        """Are the shapes and all the values the same?"""
        return self.shape == other.shape and bool(self.eq(other)._array.all())
