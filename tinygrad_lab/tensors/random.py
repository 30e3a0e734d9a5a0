"""Random tensors. A seed repeats a run of this engine; PyTorch draws other numbers from the same seed."""

from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..core.op import Value
from ..errors import ArgumentError
from .arguments import checked, whole
from .base import TensorBase
from .creation import like
from .data import numpy_dtype, shape_of
from .generators import Generator, draw, require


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
        made = draw(method, shape_of(sizes, size), dtype, device, generator)
        made.name = name
        return made.requires_grad_(requires_grad)

    drawn.__name__, drawn.__qualname__, drawn.__doc__ = called, called, doc
    return checked(drawn)


rand = _drawn_with("random", "rand", "Uniform numbers from 0 up to, but not including, 1.")
randn = _drawn_with("standard_normal", "randn", "Normal numbers with mean 0 and variance 1.")
rand_like, randn_like = like(rand), like(randn)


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
    if whole(low, "randint's low") >= whole(high, "randint's high"):
        raise ArgumentError(f"There are no whole numbers from {low} up to, but not including, {high}.")
    kind, bounds = numpy_dtype(dtype, "int64"), (int(low), int(high))
    return draw("integers", shape_of([size]), kind, device, generator, bounds).requires_grad_(requires_grad)


@checked
def randperm(
    n: int, *, generator: Generator | None = None, dtype: DtypeLike = None, device: DeviceLike = None
) -> Any:
    """The numbers 0 to n - 1 in random order."""
    order = draw("random", shape_of([n]), "float64", device, generator).argsort()
    return order.to(dtype=numpy_dtype(dtype, "int64"))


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
