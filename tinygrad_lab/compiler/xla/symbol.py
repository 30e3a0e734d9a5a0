"""A symbol stands for the result of one instruction. NumPy's functions, given one, make another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...arrays.devices import Shape, Wrapper

F = TypeVar("F")

FUNCTIONS: dict[str, Callable[..., Any]] = {}  # by NumPy's names. The files after this one fill it
_births = itertools.count()


def provides(*names: str) -> Callable[[F], F]:
    """Register a function under these names, or else under its own."""

    def register(function: Any) -> Any:
        FUNCTIONS.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


def _method(name: str) -> Any:
    return lambda *args, **options: FUNCTIONS[name](*args, **options)


class Symbol(NDArrayOperatorsMixin, Wrapper):
    """`text` is the instruction, with a $ in the place of each operand's name."""

    array = None
    name = ""  # that of the program's value, if it is one
    order: Shape = ()  # of its operand's axes, if it is a transpose
    results = 1  # of its instruction. If there are more, each has a symbol whose text is #0, #1, ...
    tests: Sequence[tuple[Callable[..., None], Sequence[Symbol]]] = ()  # that the host must run, to trust it

    def __init__(self, shape: Sequence[int], dtype: Any, text: str = "", operands: Sequence[Symbol] = ()):
        self.shape: Shape = tuple(map(int, shape))
        self.dtype, self.text, self.operands = np.dtype(dtype), text, operands
        self.ndim, self.size, self.itemsize = len(shape), math.prod(self.shape), self.dtype.itemsize
        self.birth = next(_births)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        is_plain = method == "__call__" and not options
        return self.__array_function__(ufunc, (), operands, {}) if is_plain else NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        found = FUNCTIONS.get(function.__name__)
        return found(*args, **options) if found else NotImplemented

    def __tensor_op__(self, op: Any, operands: Sequence[Any]) -> Any:
        return FUNCTIONS["lower"](op, *operands)

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError("A symbol has no numbers yet.")

    __bool__ = __iter__ = __array__
    __hash__ = object.__hash__
    __getitem__, astype, copy = _method("getitem"), _method("astype"), _method("copy")
    sum, prod, max, min, all, any = map(_method, ("sum", "prod", "max", "min", "all", "any"))
    cumsum, cumprod, argmax, argmin = map(_method, ("cumsum", "cumprod", "argmax", "argmin"))
    transpose, swapaxes = _method("transpose"), _method("swapaxes")

    def reshape(self, *shape: Any) -> Symbol:
        return FUNCTIONS["reshape"](self, shape[0] if shape and np.iterable(shape[0]) else shape)

    @property
    def T(self) -> Symbol:
        return self.transpose(range(self.ndim)[::-1])
