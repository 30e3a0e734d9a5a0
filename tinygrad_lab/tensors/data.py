"""Tensors made from data: numbers, lists, arrays and other tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import CPU, Array, DeviceLike, Shape, get_default_device, is_gpu_array, to_device, xp
from ..arrays.dtypes import DtypeLike, Number, as_dtype, dtype_of_number, get_default_dtype, result_type
from ..arrays.quiet import quiet
from ..core.op import Value
from ..core.record import wrap
from ..errors import ArgumentError, ShapeError
from ..modes import peek
from .arguments import checked, sizes_of
from .base import TensorBase
from .checks import as_cell
from .escapes import note_escape
from .pictures import expose


def leaf(array: Array, requires_grad: bool = False, name: str | None = None) -> Any:
    made = wrap(array)
    if name is not None:
        made.name = name
    return made.requires_grad_(True) if requires_grad else made


def numpy_dtype(dtype: DtypeLike, default: DtypeLike = None) -> np.dtype:
    """The dtype that was asked for, or else `default`, or else the default float."""
    return as_dtype(next(kind for kind in (dtype, default, get_default_dtype()) if kind is not None)).dtype


def shape_of(args: Sequence[Any], size: Sequence[int] | None = None) -> Shape:
    shape = sizes_of(args, size)
    if min(shape, default=0) < 0:
        raise ShapeError(f"A tensor cannot have a negative size, but the shape asked for is {shape}.")
    return shape


def _unpacked(data: Any, samples: dict[Any, Any]) -> Any:
    """Nested lists with arrays in place of tensors. Keeps one value of each type in `samples`."""
    if isinstance(data, list | tuple | range):
        return [_unpacked(item, samples) for item in data]
    if isinstance(data, TensorBase):
        note_escape(data)
        data = to_device(peek(data, "tl.tensor of a list. Use stack"), CPU)
        data = data.reshape(()) if data.size == 1 else data  # as in PyTorch, one cell counts as a number
    samples[type(data), getattr(data, "dtype", None)] = data
    return data


def _as_array(data: Any) -> tuple[Array, DtypeLike]:
    """The data as an array, and the dtype that PyTorch would give it."""
    if isinstance(data, TensorBase):
        note_escape(data)
        return peek(data, "tl.tensor of it. Use clone"), data.dtype
    if is_gpu_array(data):
        return data, data.dtype
    samples: dict[Any, Any] = {}
    try:
        array = np.asarray(_unpacked(data, samples))
    except ValueError as error:
        raise ShapeError(f"A tensor's rows must all have the same length. NumPy says: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"A tensor holds real numbers, but this data is of NumPy's type {array.dtype}.")
    kinds = [
        dtype_of_number(x) if type(x) in (bool, int, float) else np.asarray(x).dtype for x in samples.values()
    ]
    return array, result_type([np.empty(0, kind) for kind in kinds]) if kinds else None


@checked
def tensor(
    data: Any,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Any:
    """A new tensor with a copy of `data`. Python floats become float32; an array keeps its dtype."""
    array, natural = _as_array(data)
    array = quiet().run(array.astype, numpy_dtype(dtype, natural), order="C" if 0 in array.strides else "K")
    stays = device is None and (isinstance(data, TensorBase) or is_gpu_array(data))
    return leaf(array if stays else to_device(array, device), requires_grad, name)


@checked
def as_tensor(data: Any, dtype: DtypeLike = None, device: DeviceLike = None) -> Any:
    """Like `tensor`, but it avoids the copy when it can, and a tensor keeps its history."""
    if type(data) is np.ndarray and data.dtype.isnative and dtype in (None, data.dtype):
        data, device = from_numpy(data), get_default_device() if device is None else device
    if isinstance(data, TensorBase):
        return data.to(dtype=dtype, device=device)
    return tensor(data, dtype, device)


def from_numpy(ndarray: np.ndarray) -> Any:
    """A tensor that shares the array's memory. The engine cannot see what is written through the array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy needs a NumPy array, not {type(ndarray).__name__}. Use tl.tensor(...).")
    if ndarray.dtype != as_dtype(ndarray.dtype).dtype:
        raise ArgumentError("This array has another machine's byte order. Copy it with tl.tensor(...).")
    made = wrap(np.asarray(ndarray))
    expose(made)
    return made


def to_write(like: Any, value: Value) -> Any:
    """A number, array or tensor, as a tensor with the dtype and device of `like`."""
    if isinstance(value, Number | np.generic):
        cell = quiet().run(np.array(as_cell(like, value)).astype, like.dtype).item()
        return wrap(xp(like).full((), cell, like.array.dtype))
    return as_tensor(value, like.dtype, like.device)
