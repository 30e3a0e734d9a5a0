"""Python's operators, and the methods that work in place."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from ..core.backend import is_gpu_array, xp
from ..core.dtypes import Number
from ..core.errors import ArgumentError, DtypeError
from ..core.op import Value
from ..ops.arithmetic import Add, Mul
from ..ops.logic import Predicate
from .arguments import checked_methods
from .base import TensorBase, apply, wrap
from .creation import as_tensor
from .pointwise import Pointwise, kind_of
from .writes import check_fits, update, write

_ADD, _MUL = Add(), Mul()  # they have no settings, so one of each serves every call


def _bitwise(name: str, *values: Value) -> Any:
    if kind_of(*values).kind == "f":
        raise DtypeError("& | ^ and ~ need bool or integer tensors. Bracket comparisons: (x > 0) & (x < 1).")
    return apply(Predicate(name, len(values)), *values)


def _comparable(other: object) -> bool:
    return isinstance(other, TensorBase | Number | np.generic | np.ndarray) or is_gpu_array(other)


@checked_methods
class Operators(Pointwise):
    __sub__, __truediv__ = Pointwise.sub, Pointwise.div
    __floordiv__, __mod__, __pow__ = Pointwise.floor_divide, Pointwise.remainder, Pointwise.pow
    __lt__, __le__, __gt__, __ge__ = Pointwise.lt, Pointwise.le, Pointwise.gt, Pointwise.ge
    __neg__, __abs__ = Pointwise.neg, Pointwise.abs
    __hash__ = object.__hash__  # two tensors with equal values are still two tensors

    def __add__(self, other: Value) -> Self:
        return apply(_ADD, self, other)

    def __mul__(self, other: Value) -> Self:
        return self.mul(other) if self._array.itemsize == 2 else apply(_MUL, self, other)

    def __eq__(self, other: object) -> Any:
        return self.eq(other) if _comparable(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.ne(other) if _comparable(other) else NotImplemented

    def __contains__(self, element: Value) -> bool:
        return bool(self.eq(element)._array.any())

    def __pos__(self) -> Self:
        return self

    def __radd__(self, other: Value) -> Self:
        return Pointwise.add(other, self)

    def __rsub__(self, other: Value) -> Self:
        return Pointwise.sub(other, self)

    def __rmul__(self, other: Value) -> Self:
        return Pointwise.mul(other, self)

    def __rtruediv__(self, other: Value) -> Self:
        return Pointwise.div(other, self)

    def __rfloordiv__(self, other: Value) -> Self:
        return Pointwise.floor_divide(other, self)

    def __rmod__(self, other: Value) -> Self:
        return Pointwise.remainder(other, self)

    def __rpow__(self, other: Value) -> Self:
        return Pointwise.pow(other, self)

    def __and__(self, other: Value) -> Self:
        return _bitwise("bitwise_and", self, other)

    def __or__(self, other: Value) -> Self:
        return _bitwise("bitwise_or", self, other)

    def __xor__(self, other: Value) -> Self:
        return _bitwise("bitwise_xor", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Self:
        return _bitwise("invert", self)

    def add_(self, other: Value, *, alpha: Number = 1) -> Self:
        return update(self, Pointwise.add, other, alpha=alpha)

    def sub_(self, other: Value, *, alpha: Number = 1) -> Self:
        return update(self, Pointwise.sub, other, alpha=alpha)

    def mul_(self, other: Value) -> Self:
        return update(self, Pointwise.mul, other)

    def div_(self, other: Value, *, rounding_mode: str | None = None) -> Self:
        return update(self, Pointwise.div, other, rounding_mode=rounding_mode)

    def addcmul_(self, tensor1: Value, tensor2: Value, *, value: Number = 1) -> Self:
        return self.add_(tensor1 * tensor2, alpha=value)

    def addcdiv_(self, tensor1: Value, tensor2: Value, *, value: Number = 1) -> Self:
        return self.add_(tensor1 / tensor2, alpha=value)

    def pow_(self, exponent: Value) -> Self:
        return update(self, Pointwise.pow, exponent)

    def relu_(self) -> Self:
        return update(self, Pointwise.relu)

    def clamp_(self, min: Value = None, max: Value = None) -> Self:
        return update(self, Pointwise.clamp, min, max)

    def masked_fill_(self, mask: Value, value: Value) -> Self:
        return update(self, Pointwise.masked_fill, mask, value)

    __iadd__, __isub__, __imul__, __itruediv__, __ipow__ = add_, sub_, mul_, div_, pow_

    def __ifloordiv__(self, other: Value) -> Self:  # type: ignore[misc]
        return update(self, Pointwise.floor_divide, other)

    def __imod__(self, other: Value) -> Self:  # type: ignore[misc]
        return update(self, Pointwise.remainder, other)

    def __iand__(self, other: Value) -> Self:
        return update(self, Operators.__and__, other)

    def __ior__(self, other: Value) -> Self:
        return update(self, Operators.__or__, other)

    def __ixor__(self, other: Value) -> Self:
        return update(self, Operators.__xor__, other)

    def copy_(self, src: Value) -> Self:
        """Take the values of `src`, broadcast and converted to fit."""
        value = self._to_write(src)
        check_fits(value, self.shape)
        write(self, value)
        return self

    def fill_(self, value: Value) -> Self:
        if getattr(value, "ndim", 0):
            raise ArgumentError(f"fill_ takes one number, not shape {value.shape}. Use copy_().")
        return self.copy_(value)

    def zero_(self) -> Self:
        return self.copy_(0)

    def _to_write(self, value: Value) -> Any:
        """A number, array or tensor, as a tensor on this one's device."""
        if isinstance(value, Number | np.generic):
            with np.errstate(all="ignore"):
                cell = np.array(self._cell(value)).astype(self.dtype).item()
            return wrap(xp(self._array).full((), cell, self.dtype.dtype))
        return as_tensor(value, self.dtype, self.device)
