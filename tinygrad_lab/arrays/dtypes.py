"""Element types, and PyTorch's rules for mixing them. NumPy's rules differ: they favour float64."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import DtypeError

Number = bool | int | float


class dtype:
    """An element type. NumPy accepts it wherever it accepts its own."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.dtype = self.__numpy_dtype__ = np.dtype(name)  # the attributes that NumPy looks for
        self.is_floating_point = self.dtype.kind == "f"
        self.is_signed, self.is_complex = self.dtype.kind in "if", False
        self.itemsize = self.dtype.itemsize

    def __repr__(self) -> str:
        return f"tl.{self.name}"

    def __eq__(self, other: Any) -> bool:
        return other is self or (isinstance(other, _KINDS) and self.dtype == other)

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


_KINDS = (dtype, np.dtype, type)
_NAMES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
DTYPES = {np.dtype(name): dtype(name) for name in _NAMES}
bool_, uint8, int8, int16, int32, int64, float16, float32, float64 = DTYPES.values()
DtypeLike = Any  # one of the above, or NumPy's name for it

_default_float = float32
_RANK = {"b": 0, "u": 1, "i": 1, "f": 2}  # by NumPy's `kind`: bool < integer < float


def as_dtype(kind: DtypeLike) -> dtype:
    """Our dtype for a NumPy dtype or name."""
    found = kind if isinstance(kind, dtype) else DTYPES.get(np.dtype(kind).newbyteorder("="))
    if found is None:
        raise DtypeError(
            f"Tensors cannot hold {np.dtype(kind)}. They hold {', '.join(_NAMES)}: "
            "convert the data to one of these first, for example with .astype('float32')."
        )
    return found


def get_default_dtype() -> dtype:
    """The dtype that Python floats become: float32 unless it was changed."""
    return _default_float


def set_default_dtype(d: dtype) -> None:
    """Choose the dtype that Python floats become, and that `zeros`, `randn` and layers use."""
    global _default_float
    if not as_dtype(d).is_floating_point:
        raise DtypeError(f"The default dtype must be a float type, not {d}.")
    _default_float = as_dtype(d)


def dtype_of_number(number: Number) -> np.dtype:
    if isinstance(number, float):
        return _default_float.dtype
    return bool_.dtype if isinstance(number, bool) else int64.dtype


def result_type(values: Sequence[Any]) -> np.dtype:
    """The dtype in which arrays and Python numbers meet.

    The highest kind wins: bool < integer < float. Within that kind, arrays with axes decide the
    width, then 0-d arrays, then numbers. So float32 times a 0-d float64 is still float32.
    """
    best, best_claim = bool_.dtype, (-1, -1)
    for value in values:
        if isinstance(value, Number):
            kind, priority = dtype_of_number(value), 0
        else:
            kind, priority = value.dtype, 2 if value.ndim else 1
        claim = (_RANK[kind.kind], priority)
        if claim > best_claim:
            best, best_claim = kind, claim
        elif claim == best_claim:
            best = np.promote_types(best, kind)
    return best


def can_cast(source: DtypeLike, target: DtypeLike) -> bool:
    """May a result be stored in place? A float never silently becomes an integer, nor that a bool."""
    return _RANK[np.dtype(source).kind] <= _RANK[np.dtype(target).kind]
