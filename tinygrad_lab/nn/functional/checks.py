"""What the functions here ask of their arguments."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any, cast

from ...arrays.devices import Shape
from ...arrays.dtypes import float16, float32
from ...errors import ArgumentError, DtypeError, ShapeError
from ...tensors.arguments import F, whole
from ...tensors.checks import as_floats
from ...tensors.tensor import Tensor

Sizes = int | Sequence[int]


def need_tensors(name: str, *values: object) -> None:
    for value in values:
        if not isinstance(value, Tensor):
            kind = type(value).__name__
            raise TypeError(f"{name} needs a tinygrad_lab Tensor, but got {kind}. Wrap it in tl.tensor(...).")


def need_floats(name: str, *values: Tensor) -> None:
    need_tensors(name, *values)
    for value in values:
        as_floats(value, name)


def need_same_dtype(name: str, input: Tensor, *others: Tensor | None) -> None:
    """The input and whichever of the layer's own tensors it has."""
    given = [other for other in others if other is not None]
    need_tensors(name, input, *given)
    for other in given:
        if other.array.dtype != input.array.dtype:
            raise DtypeError(
                f"{name} needs its tensors in the same dtype, but got {input.dtype} and {other.dtype}. "
                "NumPy's floats are float64 and a layer's are float32: call .float() on the data."
            )


def need_shape(name: str, shape: Shape, input: Tensor, **tensors: Tensor | None) -> None:
    for role, tensor in tensors.items():
        if tensor is not None and tensor.shape != shape:
            raise ShapeError(
                f"{name} on an input of shape {input.shape} needs a {role} of shape {shape}, but got "
                f"{tensor.shape}. Check the sizes that it was made with, and the order of the input's axes."
            )


def need_mask(name: str, mask: Tensor) -> None:
    need_tensors(name, mask)
    if mask.array.dtype.kind not in "bf":
        raise DtypeError(f"{name} must hold bools or floats, not {mask.dtype}. Call .bool() on it.")


def need_choice(what: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ArgumentError(
            f"{what}={value!r} is not supported. Choose from {', '.join(map(repr, choices))}."
        )


def need_fraction(what: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ArgumentError(f"{what} must be from 0 to 1, not {value}.")


def per_axis(what: str, value: Sizes, count: int, least: int = 1) -> Shape:
    """One size for each of `count` axes, from one number for all or from a list."""
    sizes = tuple([whole(size, what) for size in (value if isinstance(value, Sequence) else (value,))])
    if len(sizes) not in (1, count) or min(sizes) < least:
        raise ArgumentError(f"{what} must be one number or {count}, each at least {least}, not {value}.")
    return sizes if len(sizes) == count else sizes * count


def widened(function: F) -> F:
    """Work in float32 if the input is float16, whose squares overflow at 256, and round once at the end."""

    def wide(value: Any) -> Any:
        return value.to(float32) if isinstance(value, Tensor) and value.dtype == float16 else value

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        floats = {x.array.dtype.char for x in (*args, *options.values()) if isinstance(x, Tensor)}
        if "e" not in floats or "f" in floats or "d" in floats:  # NumPy's letters for float16, 32 and 64
            return function(*args, **options)
        return function(*map(wide, args), **{key: wide(x) for key, x in options.items()}).to(float16)

    return cast(F, call)


def with_old_reduction(loss: F) -> F:
    """Take the keywords `size_average` and `reduce`, by which older programs choose a reduction."""

    @functools.wraps(loss)
    def call(*args: Any, size_average: Any = None, reduce: Any = None, **options: Any) -> Any:
        if size_average is not None or reduce is not None:
            total = "mean" if size_average is None or size_average else "sum"
            chosen = options["reduction"] = total if reduce is None or reduce else "none"
            warnings.warn(f"size_average and reduce are outdated. Pass reduction={chosen!r}.", stacklevel=2)
        return loss(*args, **options)

    return cast(F, call)
