"""Random tensors. A seed repeats a run of this engine, and under `as_torch` a run of PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..arrays.streams import Cells, cells_of
from ..core.op import Value
from ..errors import ArgumentError
from .arguments import checked, whole
from .base import TensorBase
from .data import numpy_dtype, shape_of
from .generators import Generator, draw, require


def _leaf(made: Any, requires_grad: bool, name: str | None = None) -> Any:
    made.name = name
    return made.requires_grad_(requires_grad)


def _drawn_with(method: str, called: str, doc: str) -> Callable[..., Any]:
    def drawn(
        *sizes: Any,
        size: Sequence[int] | None = None,
        generator: Generator | None = None,
        dtype: DtypeLike = None,
        device: DeviceLike = None,
        requires_grad: bool = False,
        name: str | None = None,
    ) -> Any:
        cells = Cells(shape_of(sizes, size), numpy_dtype(dtype))
        return _leaf(draw(method, cells, device, generator), requires_grad, name)

    drawn.__name__, drawn.__qualname__, drawn.__doc__ = called, called, doc
    return checked(drawn)


def _drawn_like(method: str, model: str) -> Callable[..., Any]:
    def drawn(
        input: TensorBase,
        *,
        generator: Generator | None = None,
        dtype: DtypeLike = None,
        device: DeviceLike = None,
        requires_grad: bool = False,
        name: str | None = None,
    ) -> Any:
        return _leaf(
            draw(method, _like(input, dtype), device or input.device, generator), requires_grad, name
        )

    drawn.__name__ = drawn.__qualname__ = f"{model}_like"
    drawn.__doc__ = f"`{model}`, with the shape, dtype and device of `input`."
    return checked(drawn)


def _like(input: TensorBase, dtype: DtypeLike) -> Cells:
    if not isinstance(input, TensorBase):
        raise TypeError(f"A Tensor is needed to take the shape from, not {type(input).__name__}.")
    return cells_of(input.array, numpy_dtype(dtype, input.dtype), gaps=False)


rand = _drawn_with("uniform", "rand", "Uniform numbers from 0 up to, but not including, 1.")
randn = _drawn_with("normal", "randn", "Normal numbers with mean 0 and variance 1.")
rand_like, randn_like = _drawn_like("uniform", "rand"), _drawn_like("normal", "randn")


def _bounds(low: Any, high: Any) -> tuple[int, int]:
    if whole(low, "randint's low") >= whole(high, "randint's high"):
        raise ArgumentError(f"There are no whole numbers from {low} up to, but not including, {high}.")
    return int(low), int(high)


@checked
def randint(
    low: Any = 0,
    high: Any = None,
    size: Any = None,
    *,
    generator: Generator | None = None,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Any:
    """Whole numbers from `low` up to, but not including, `high`. `randint(high, size)` starts at 0."""
    if high is None or size is None:
        low, high, size = 0, low, high if size is None else size
    if not isinstance(size, Sequence):
        raise TypeError(
            f"randint needs a shape as its last argument, as in randint(0, 10, (3,)), not {size!r}."
        )
    cells = Cells(shape_of([size]), numpy_dtype(dtype, "int64"))
    return _leaf(draw("integers", cells, device, generator, *_bounds(low, high)), requires_grad)


@checked
def randint_like(
    input: TensorBase,
    low: Any = 0,
    high: Any = None,
    *,
    generator: Generator | None = None,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Any:
    """`randint`, with the shape, dtype and device of `input`."""
    cells, bounds = _like(input, dtype), _bounds(0, low) if high is None else _bounds(low, high)
    return _leaf(draw("integers", cells, device or input.device, generator, *bounds), requires_grad)


@checked
def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Any:
    """The numbers 0 to n - 1 in random order."""
    cells = Cells(shape_of([n]), numpy_dtype(dtype, "int64"))
    return _leaf(draw("permutation", cells, device, generator), requires_grad)


@checked
def normal(
    mean: Value = 0.0,
    std: Value = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Any:
    """Normal numbers. No gradient reaches `mean` or `std`; for that, write mean + std * randn(...)."""
    mean, std = (x.detach() if isinstance(x, TensorBase) else x for x in (mean, std))
    require(std >= 0, "normal needs a standard deviation of at least 0.")
    if isinstance(spread := mean + std, TensorBase):
        size, dtype, device = size or spread.shape, dtype or spread.dtype, device or spread.device
    elif size is None:
        raise TypeError("normal needs a size when mean and std are both numbers.")
    noise = randn(size, generator=generator, dtype=dtype, device=device)
    return (noise * std + mean).requires_grad_(requires_grad)
