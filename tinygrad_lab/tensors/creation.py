"""Generators: tensors made from data or from a few numbers. No gradient flows into their arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.backend import CPU, Array, DeviceLike, Shape, is_gpu_array, library_for, to_device
from ..core.dtypes import DtypeLike, Number, as_dtype, dtype_of_number, get_default_dtype, result_type
from ..core.errors import ArgumentError, ShapeError
from .arguments import checked, sizes_of
from .base import TensorBase, wrap

if TYPE_CHECKING:
    from .tensor import Tensor


def leaf(array: Array, requires_grad: bool = False, name: str | None = None) -> Tensor:
    made = wrap(array)
    if name is not None:
        made.name = str(name)
    return made.requires_grad_(True) if requires_grad else made


def numpy_dtype(dtype: DtypeLike, default: DtypeLike = None) -> np.dtype:
    """The dtype that was asked for, or else `default`, or else the default float."""
    return as_dtype(next(kind for kind in (dtype, default, get_default_dtype()) if kind is not None)).dtype


def shape_of(args: Sequence[Any], size: Sequence[int] | None = None) -> Shape:
    shape = sizes_of(args, size)
    if min(shape, default=0) < 0:
        raise ShapeError(f"A tensor cannot have a negative size, but the shape asked for is {shape}.")
    return shape


def _plain(value: Any) -> Any:
    """A tensor or NumPy scalar as a Python number."""
    if isinstance(value, TensorBase) and value.ndim:
        raise TypeError(f"A number or a 0-d tensor is needed here, not a tensor of shape {value.shape}.")
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, Number):
        raise TypeError(f"A number is needed here, not {value!r}.")
    return number


def _unpacked(data: Any, samples: dict[Any, Any]) -> Any:
    """Nested lists with arrays in place of tensors. Keeps one value of each type in `samples`."""
    if isinstance(data, list | tuple | range):
        return [_unpacked(item, samples) for item in data]
    if isinstance(data, TensorBase):
        data = to_device(data._array, CPU)
        data = data.reshape(()) if data.size == 1 else data  # as in PyTorch, one cell counts as a number
    samples[type(data), getattr(data, "dtype", None)] = data
    return data


def _as_array(data: Any) -> tuple[Array, DtypeLike]:
    """The data as an array, and the dtype that PyTorch would give it."""
    if isinstance(data, TensorBase):
        return data._share(), data.dtype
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
) -> Tensor:
    """A new tensor with a copy of `data`. Python floats become float32; an array keeps its dtype."""
    array, natural = _as_array(data)
    with np.errstate(all="ignore"):
        array = array.astype(numpy_dtype(dtype, natural), order="C" if 0 in array.strides else "K")
    return leaf(array if device is None else to_device(array, device), requires_grad, name)


@checked
def as_tensor(data: Any, dtype: DtypeLike = None, device: DeviceLike = None) -> Tensor:
    """Like `tensor`, but it avoids the copy when it can, and a tensor keeps its history."""
    if type(data) is np.ndarray and data.dtype.isnative and dtype in (None, data.dtype):
        data = from_numpy(data)
    if isinstance(data, TensorBase):
        return data.to(dtype=dtype, device=device)  # type: ignore[attr-defined]
    return tensor(data, dtype, device)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A tensor that shares the array's memory. The engine cannot see what is written through the array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy needs a NumPy array, not {type(ndarray).__name__}. Use tl.tensor(...).")
    if ndarray.dtype != as_dtype(ndarray.dtype).dtype:
        raise ArgumentError("This array has another machine's byte order. Copy it with tl.tensor(...).")
    made = wrap(np.asarray(ndarray))
    made._mark_shared()
    return made


@checked
def full(
    size: Sequence[int],
    fill_value: Any,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    value = _plain(fill_value)
    kind = numpy_dtype(dtype, result_type([value]))
    return leaf(library_for(device).full(shape_of([size]), value, kind), requires_grad, name)


@checked
def scalar_tensor(
    s: Any,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A 0-d tensor: a float, unless `dtype` says otherwise."""
    return full((), s, dtype=numpy_dtype(dtype), device=device, requires_grad=requires_grad, name=name)


def _filled_with(value: int, called: str) -> Callable[..., Tensor]:
    def generator(
        *sizes: Any,
        size: Sequence[int] | None = None,
        dtype: DtypeLike = None,
        device: DeviceLike = None,
        requires_grad: bool = False,
        name: str | None = None,
    ) -> Tensor:
        shape, kind = shape_of(sizes, size), numpy_dtype(dtype)
        return full(shape, value, dtype=kind, device=device, requires_grad=requires_grad, name=name)

    generator.__name__ = generator.__qualname__ = called
    generator.__doc__ = f"A tensor of the given sizes, filled with {value}."
    return checked(generator)


def like(generator: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The form of a generator that takes its shape, dtype and device from another tensor."""

    def generator_like(
        input: Tensor, *args: Any, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
    ) -> Tensor:
        return generator(
            input.shape,
            *args,
            dtype=numpy_dtype(dtype, input.dtype),
            device=device or input.device,
            **options,
        )

    generator_like.__name__ = generator_like.__qualname__ = f"{generator.__name__}_like"
    generator_like.__doc__ = f"`{generator.__name__}`, with the shape, dtype and device of `input`."
    return generator_like


zeros, ones = _filled_with(0, "zeros"), _filled_with(1, "ones")
empty = _filled_with(0, "empty")  # leftover memory would make a forgotten initialisation unrepeatable
zeros_like, ones_like, empty_like, full_like = like(zeros), like(ones), like(empty), like(full)


@checked
def arange(
    start: Any = 0,
    end: Any = None,
    step: Any = 1,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """start, start + step, ... up to but not including end. `arange(n)` counts from 0."""
    start, end, step = map(_plain, (0, start, step) if end is None else (start, end, step))
    if step == 0 or not all(map(math.isfinite, (start, end, step))) or (end - start) * step < 0:
        raise ArgumentError(
            f"arange can never get from {start} to {end} in steps of {step}. All three must be finite, "
            "and the step must be nonzero and lead towards the end."
        )
    exact = not any(isinstance(number, float) for number in (start, end, step))
    count = len(range(start, end, step)) if exact else math.ceil((end - start) / step)
    values = start + step * library_for(device).arange(count, dtype="int64" if exact else "float64")
    return leaf(values.astype(numpy_dtype(dtype, "int64" if exact else None)), requires_grad, name)


@checked
def linspace(
    start: Any,
    end: Any,
    steps: int,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """`steps` evenly spaced values, both ends included."""
    values = library_for(device).linspace(_plain(start), _plain(end), *shape_of([steps]))
    return leaf(values.astype(numpy_dtype(dtype)), requires_grad, name)


@checked
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    shape = shape_of([n, n if m is None else m])
    return leaf(library_for(device).eye(*shape, dtype=numpy_dtype(dtype)), requires_grad, name)
