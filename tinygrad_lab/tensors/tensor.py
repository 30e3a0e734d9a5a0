"""Tensor: all the families of methods, in one class."""

from __future__ import annotations

from typing import Any, Self

from ..arrays import dtypes
from ..arrays.devices import DeviceLike
from ..core.record import Traced
from . import creation, display
from .arithmetic import Arithmetic
from .comparisons import Comparisons
from .conversions import Conversions
from .data import are_sizes, tensor
from .filling import Filling
from .gradients import Gradients
from .indexing import Indexing
from .pointwise import Pointwise
from .products import Products
from .reductions import Reductions
from .sampling import Sampling
from .shapes import Shapes


class Tensor(
    Arithmetic,
    Pointwise,
    Comparisons,
    Reductions,
    Products,
    Shapes,
    Indexing,
    Filling,
    Sampling,
    Conversions,
    Gradients,
):
    """An array that can remember how it was computed. Make one with `tl.tensor`.

    As in PyTorch, `Tensor([1, 2])` holds floats, and `Tensor(2, 3)` has the shape (2, 3).
    """

    def __init__(self, *data: Any, device: DeviceLike = None) -> None:
        if are_sizes(data):
            made = creation.empty(*data or (0,), device=device)
        else:
            made = tensor(*data, dtype=dtypes.get_default_dtype(), device=device)  # type: ignore[misc]
        self.array = made.array

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def __format__(self, spec: str) -> str:
        """A 0-d tensor formats as its number, so f"{loss:.3f}" works."""
        return format(self.item(), spec) if not self.shape else object.__format__(self, spec)

    def new_tensor(self, data: Any, **options: Any) -> Tensor:
        return tensor(data, **self._alike(options))

    def new_zeros(self, *sizes: Any, **options: Any) -> Tensor:
        return creation.zeros(*sizes, **self._alike(options))

    def new_ones(self, *sizes: Any, **options: Any) -> Tensor:
        return creation.ones(*sizes, **self._alike(options))

    def new_full(self, size: Any, fill_value: Any, **options: Any) -> Tensor:
        return creation.full(size, fill_value, **self._alike(options))

    def _alike(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"dtype": self.dtype, "device": self.device, **options}

    def type(self, dtype: dtypes.dtype) -> Self:
        return self.to(dtype=dtype)

    def half(self) -> Self:
        return self.to(dtypes.float16)

    def float(self) -> Self:
        return self.to(dtypes.float32)

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def int(self) -> Self:
        return self.to(dtypes.int32)

    def long(self) -> Self:
        return self.to(dtypes.int64)

    def bool(self) -> Self:
        return self.to(dtypes.bool_)


Traced.tensor_class = Tensor
