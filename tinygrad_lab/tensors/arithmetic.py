"""Arithmetic: as methods, as operators, and in place."""

from __future__ import annotations

from typing import Any, Self

from ..arrays.devices import raw
from ..arrays.dtypes import Number
from ..core.op import Op, Value
from ..core.record import apply
from ..errors import ArgumentError, DtypeError
from ..modes import check
from ..ops.arithmetic import Add, Div, Mul, Neg, Sub
from ..ops.powers import FloorDivide, Pow, Power, Remainder
from .arguments import checked_methods
from .base import TensorBase
from .checks import check_signed, kind_of, plain_number
from .nodes import number_came_first
from .writes import update

_ADD, _MUL = Add(), Mul()  # they have no settings, so one of each serves every call


def _check_divisor(a: Value, b: Value) -> None:
    if kind_of(a, b).kind != "f":
        check(_refuse_zero, raw(b)) if isinstance(b, TensorBase) else _refuse_zero(b)


def _refuse_zero(divisor: Any) -> None:
    if not (divisor if isinstance(divisor, Number) else divisor.all()):
        raise RuntimeError("ZeroDivisionError: whole numbers have no inf. Call .float() on one operand.")


def _scale(op: Op, a: Value, b: Value) -> Any:
    """Multiply or divide. A number such as 65536 does not fit float16, though the result may."""
    x = b if isinstance(a, Number) else a if isinstance(b, Number) else None
    if x is None or x.array.dtype.char != "e":  # NumPy's letter for float16
        return apply(op, a, b)
    return apply(op, *(x.float() if value is x else value for value in (a, b))).half()


def _reflected(method: Any, left: Value, right: Value) -> Any:
    result = method(left, right)
    return result if getattr(left, "shape", ()) else number_came_first(result)


@checked_methods
class Arithmetic(TensorBase):
    def add(self, other: Value, *, alpha: Number = 1) -> Self:
        return apply(Add(), self, other if alpha == 1 else other * alpha)

    def sub(self, other: Value, *, alpha: Number = 1) -> Self:
        check_signed("Subtraction", self, other)
        return apply(Sub(), self, other if alpha == 1 else other * alpha)

    def mul(self, other: Value) -> Self:
        return _scale(Mul(), self, other)

    def div(self, other: Value, *, rounding_mode: str | None = None) -> Self:
        if rounding_mode is None:
            return _scale(Div(), self, other)
        if rounding_mode not in ("floor", "trunc"):
            raise ArgumentError(f"rounding_mode is None, 'floor' or 'trunc', not {rounding_mode!r}.")
        if rounding_mode == "trunc" and kind_of(self, other).kind == "f":
            return apply(Div(), self, other).trunc()
        floor: Any = Arithmetic.floor_divide(self, other)
        return floor if rounding_mode == "floor" else floor + ((floor < 0) & (floor * other != self))

    def floor_divide(self, other: Value) -> Self:
        _check_divisor(self, other)
        return apply(FloorDivide(), self, other)

    def remainder(self, other: Value) -> Self:
        _check_divisor(self, other)
        return apply(Remainder(), self, other)

    def neg(self) -> Self:
        check_signed("Negation", self)
        return apply(Neg(), self)

    def pow(self, exponent: Value) -> Self:
        exponent = plain_number(exponent)
        if not isinstance(exponent, Number):
            return apply(Pow(), self, exponent)
        if self.array.dtype.kind == "f":
            return apply(Power(exponent), self)
        kind = kind_of(self, exponent)
        if kind.kind != "f" and exponent < 0:
            raise DtypeError(f"Whole numbers have no power {exponent}. Call .float() first.")
        return apply(Power(exponent), self.to(dtype=kind))

    def square(self) -> Self:
        return self.pow(2)

    def reciprocal(self) -> Self:
        return self.pow(-1.0)

    __sub__, __truediv__, __floordiv__, __mod__, __pow__, __neg__ = (
        sub,
        div,
        floor_divide,
        remainder,
        pow,
        neg,
    )

    def __add__(self, other: Value) -> Self:
        return apply(_ADD, self, other)

    def __mul__(self, other: Value) -> Self:
        return self.mul(other) if self.array.itemsize == 2 else apply(_MUL, self, other)

    def __pos__(self) -> Self:
        return self

    def __radd__(self, other: Value) -> Self:
        return _reflected(Arithmetic.add, other, self)

    def __rsub__(self, other: Value) -> Self:
        return _reflected(Arithmetic.sub, other, self)

    def __rmul__(self, other: Value) -> Self:
        return _reflected(Arithmetic.mul, other, self)

    def __rtruediv__(self, other: Value) -> Self:
        return _reflected(Arithmetic.div, other, self)

    def __rfloordiv__(self, other: Value) -> Self:
        return _reflected(Arithmetic.floor_divide, other, self)

    def __rmod__(self, other: Value) -> Self:
        return _reflected(Arithmetic.remainder, other, self)

    def __rpow__(self, other: Value) -> Self:
        return _reflected(Arithmetic.pow, other, self)

    def add_(self, other: Value, *, alpha: Number = 1) -> Self:
        return update(self, Arithmetic.add, other, alpha=alpha)

    def sub_(self, other: Value, *, alpha: Number = 1) -> Self:
        return update(self, Arithmetic.sub, other, alpha=alpha)

    def mul_(self, other: Value) -> Self:
        return update(self, Arithmetic.mul, other)

    def div_(self, other: Value, *, rounding_mode: str | None = None) -> Self:
        return update(self, Arithmetic.div, other, rounding_mode=rounding_mode)

    def addcmul_(self, tensor1: Value, tensor2: Value, *, value: Number = 1) -> Self:
        return self.add_(tensor1 * tensor2, alpha=value)

    def addcdiv_(self, tensor1: Value, tensor2: Value, *, value: Number = 1) -> Self:
        return self.add_(tensor1 / tensor2, alpha=value)

    def pow_(self, exponent: Value) -> Self:
        return update(self, Arithmetic.pow, exponent)

    __iadd__, __isub__, __imul__, __itruediv__, __ipow__ = add_, sub_, mul_, div_, pow_

    def __ifloordiv__(self, other: Value) -> Self:  # type: ignore[misc]
        return update(self, Arithmetic.floor_divide, other)

    def __imod__(self, other: Value) -> Self:  # type: ignore[misc]
        return update(self, Arithmetic.remainder, other)
