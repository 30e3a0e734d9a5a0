"""Comparisons and logic. Their results have no gradient."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from ..arrays.devices import is_gpu_array
from ..arrays.dtypes import Number
from ..core.op import Value
from ..core.record import apply
from ..errors import DtypeError
from ..ops.logic import Predicate
from .arguments import checked_methods
from .base import TensorBase
from .checks import kind_of
from .writes import update


def _bitwise(name: str, *values: Value) -> Any:
    if kind_of(*values).kind == "f":
        advice = "Bracket comparisons: (x > 0) & (x < 1)."
        if name == "bitwise_xor":
            advice = "In Python, ^ is exclusive or. For a power, use **, as in x ** 2."
        raise DtypeError(f"& | ^ ~ << and >> need bools or integers. {advice}")
    return apply(Predicate(name, len(values)), *values)


def _comparable(other: object) -> bool:
    return isinstance(other, TensorBase | Number | np.generic | np.ndarray) or is_gpu_array(other)


@checked_methods
class Comparisons(TensorBase):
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

    def isposinf(self) -> Self:
        return self.isinf() & self.gt(0)

    def isneginf(self) -> Self:
        return self.isinf() & self.lt(0)

    def bitwise_and(self, other: Value) -> Self:
        return _bitwise("bitwise_and", self, other)

    def bitwise_or(self, other: Value) -> Self:
        return _bitwise("bitwise_or", self, other)

    def bitwise_xor(self, other: Value) -> Self:
        return _bitwise("bitwise_xor", self, other)

    def bitwise_not(self) -> Self:
        return _bitwise("invert", self)

    def bitwise_left_shift(self, other: Value) -> Self:
        return _bitwise("left_shift", self, other)

    def bitwise_right_shift(self, other: Value) -> Self:
        return _bitwise("right_shift", self, other)

    def isclose(self, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Self:
        a, b = self.detach().to(dtype="float64"), other.detach().to(dtype="float64")
        near = a.eq(b).logical_or(a.sub(b).abs().le(b.abs().mul(rtol).add(atol)).logical_and(b.isfinite()))
        return near.logical_or(a.isnan().logical_and(b.isnan())) if equal_nan else near

    def allclose(self, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
        return bool(self.isclose(other, rtol, atol, equal_nan).all())

    def equal(self, other: Value) -> bool:
        """Are the shapes and all the values the same?"""
        return self.shape == other.shape and bool(self.eq(other).all())

    __lt__, __le__, __gt__, __ge__ = lt, le, gt, ge
    __hash__ = object.__hash__  # two tensors with equal values are still two tensors

    def __eq__(self, other: object) -> Any:
        return self.eq(other) if _comparable(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.ne(other) if _comparable(other) else NotImplemented

    def __contains__(self, element: Value) -> bool:
        return bool(self.eq(element).any())

    def __and__(self, other: Value) -> Self:
        return _bitwise("bitwise_and", self, other)

    def __or__(self, other: Value) -> Self:
        return _bitwise("bitwise_or", self, other)

    def __xor__(self, other: Value) -> Self:
        return _bitwise("bitwise_xor", self, other)

    def __lshift__(self, other: Value) -> Self:
        return _bitwise("left_shift", self, other)

    def __rshift__(self, other: Value) -> Self:
        return _bitwise("right_shift", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __rlshift__(self, other: Value) -> Self:
        return _bitwise("left_shift", other, self)

    def __rrshift__(self, other: Value) -> Self:
        return _bitwise("right_shift", other, self)

    def __invert__(self) -> Self:
        return _bitwise("invert", self)

    def __iand__(self, other: Value) -> Self:
        return update(self, Comparisons.__and__, other)

    def __ior__(self, other: Value) -> Self:
        return update(self, Comparisons.__or__, other)

    def __ixor__(self, other: Value) -> Self:
        return update(self, Comparisons.__xor__, other)

    def __ilshift__(self, other: Value) -> Self:
        return update(self, Comparisons.__lshift__, other)

    def __irshift__(self, other: Value) -> Self:
        return update(self, Comparisons.__rshift__, other)
