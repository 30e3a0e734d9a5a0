"""Generators: tensors made from a few numbers. No gradient flows into their arguments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import DeviceLike, library_for
from ..arrays.dtypes import DtypeLike, Number, result_type
from ..errors import ArgumentError
from .arguments import checked
from .base import TensorBase
from .data import leaf, numpy_dtype, shape_of


def _plain(value: Any) -> Any:
    """A tensor or NumPy scalar as a Python number."""
    if isinstance(value, TensorBase) and value.ndim:
        raise TypeError(f"A number or a 0-d tensor is needed here, not a tensor of shape {value.shape}.")
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, Number):
        raise TypeError(f"A number is needed here, not {value!r}.")
    return number


@checked
def full(
    size: Sequence[int],
    fill_value: Any,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Any:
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
) -> Any:
    """A 0-d tensor: a float, unless `dtype` says otherwise."""
    return full((), s, dtype=numpy_dtype(dtype), device=device, requires_grad=requires_grad, name=name)


def _filled_with(value: int, called: str) -> Callable[..., Any]:
    def generator(
        *sizes: Any,
        size: Sequence[int] | None = None,
        dtype: DtypeLike = None,
        device: DeviceLike = None,
        requires_grad: bool = False,
        name: str | None = None,
    ) -> Any:
        shape, kind = shape_of(sizes, size), numpy_dtype(dtype)
        return full(shape, value, dtype=kind, device=device, requires_grad=requires_grad, name=name)

    generator.__name__ = generator.__qualname__ = called
    generator.__doc__ = f"A tensor of the given sizes, filled with {value}."
    return checked(generator)


def like(generator: Callable[..., Any]) -> Callable[..., Any]:
    """The form of a generator that takes its shape, dtype and device from another tensor."""

    def generator_like(
        input: TensorBase, *args: Any, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
    ) -> Any:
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
) -> Any:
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
) -> Any:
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
) -> Any:
    shape = shape_of([n, n if m is None else m])
    return leaf(library_for(device).eye(*shape, dtype=numpy_dtype(dtype)), requires_grad, name)


@checked
def logspace(
    start: Any,
    end: Any,
    steps: int,
    base: float = 10.0,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Any:
    """`base` to each power of `linspace(start, end, steps)`."""
    powers = base ** linspace(start, end, steps, dtype="float64", device=device)
    return leaf(powers.to(dtype=numpy_dtype(dtype)).array, requires_grad, name)


@checked
def tril_indices(
    row: int, col: int, offset: int = 0, *, dtype: DtypeLike = "int64", device: DeviceLike = None
) -> Any:
    """The rows, and under them the columns, of the cells that `tril` keeps."""
    return ones(row, col, dtype="bool", device=device).tril(offset).nonzero().T.contiguous().to(dtype=dtype)


@checked
def triu_indices(
    row: int, col: int, offset: int = 0, *, dtype: DtypeLike = "int64", device: DeviceLike = None
) -> Any:
    return ones(row, col, dtype="bool", device=device).triu(offset).nonzero().T.contiguous().to(dtype=dtype)
