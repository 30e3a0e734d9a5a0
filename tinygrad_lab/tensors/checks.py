"""Checks and conversions that several families of methods need."""

import math
from typing import Any

import numpy as np

from ..arrays.devices import raw
from ..arrays.dtypes import DtypeLike, result_type
from ..core.op import Value
from ..core.record import Traced
from ..errors import DtypeError


def plain_number(value: Value) -> Value:
    return value.item() if isinstance(value, np.generic) else value


def kind_of(*values: Value) -> np.dtype:
    return result_type([plain_number(raw(value)) for value in values])


def check_mask(name: str, mask: Value) -> None:
    if kind_of(mask).kind != "b":
        raise DtypeError(
            f"{name} needs a bool mask, but got {kind_of(mask)}. Compare first, as in `mask != 0`."
        )


def check_signed(name: str, *values: Value) -> None:
    for x in values:
        if isinstance(x, Traced) and x.array.dtype.kind == "b":
            raise DtypeError(
                f"{name} is not defined for bool tensors. Use ~ to invert a mask, or call .float()."
            )


def as_floats(x: Any, name: str, dtype: DtypeLike = None) -> Any:
    x = x if dtype is None else x.to(dtype=dtype)
    if x.array.dtype.kind != "f":
        raise DtypeError(f"{name} needs floating point values, not {x.dtype}. Call .float() first.")
    return x


def widen(x: Any) -> Any:
    """float16 overflows at 65504, so squares and exponentials are summed in float32."""
    return x.to(dtype="float32") if x.array.itemsize == 2 else x


def as_cell(like: Any, value: Value) -> Value:
    """A number or a tensor, in the dtype of `like`."""
    if isinstance(value, Traced):
        return value.to(dtype=like.dtype)  # type: ignore[attr-defined]
    if not like.dtype.is_floating_point and like.dtype.name != "bool" and not math.isfinite(value):
        raise DtypeError(f"{value} does not fit in a tensor of {like.dtype}. Call .float() first.")
    return value if like.dtype.is_floating_point else np.array(value).astype(like.dtype).item()
