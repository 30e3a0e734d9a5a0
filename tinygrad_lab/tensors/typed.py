"""`FloatTensor` and its kind: the older way to name a dtype and a device together."""

from typing import Any

import numpy as np

from ..arrays import dtypes
from ..arrays.devices import CPU, CUDA, DeviceLike, device
from ..errors import DtypeError
from .base import Size, TensorBase
from .creation import empty
from .data import tensor

_WORDS = {
    "Bool": dtypes.bool_, "Byte": dtypes.uint8, "Char": dtypes.int8, "Short": dtypes.int16,
    "Int": dtypes.int32, "Long": dtypes.int64, "Half": dtypes.float16, "Float": dtypes.float32,
    "Double": dtypes.float64,
}  # fmt: skip


def from_sizes_or_data(arguments: tuple[Any, ...], dtype: dtypes.dtype, where: DeviceLike) -> Any:
    """`Tensor(2, 3)` and `Tensor(x.shape)` give a shape, and `Tensor((2, 3))` gives data."""
    sizes = (int | Size) if len(arguments) == 1 else (int | np.integer)
    if all(isinstance(size, sizes) for size in arguments):
        return empty(*arguments or (0,), dtype=dtype, device=where)
    if len(arguments) > 1:
        raise TypeError(
            f"A tensor is made from whole sizes or from one list of data, not {arguments!r:.200}."
        )
    return tensor(arguments[0], dtype, where)


class TensorType(type):
    """Call one to make a tensor, or give it to `isinstance` or to `Tensor.type`."""

    dtype: dtypes.dtype
    device: device

    def __call__(cls, *data: Any) -> Any:
        return from_sizes_or_data(data, cls.dtype, cls.device)

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, TensorBase) and (x.dtype, x.device) == (cls.dtype, cls.device)


TYPES = {
    f"torch{where}.{word}Tensor": TensorType(
        f"{word}Tensor", (), {"dtype": dtype, "device": place, "__module__": f"tinygrad_lab{where}"}
    )
    for word, dtype in _WORDS.items()
    for where, place in (("", CPU), (".cuda", CUDA))
}


def type_named(name: str) -> TensorType:
    if name not in TYPES:
        raise DtypeError(f"There is no tensor type {name!r}. Give a dtype, such as tl.float32.")
    return TYPES[name]


def types_on(place: device) -> list[TensorType]:
    return [kind for kind in TYPES.values() if kind.device == place]
