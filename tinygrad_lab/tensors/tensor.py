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
from .counting import Counting
from .data import tensor
from .filling import Filling
from .formulas import Formulas
from .gradients import Gradients
from .indexing import Indexing
from .pointwise import Pointwise
from .products import Products
from .rearranging import Rearranging
from .reductions import Reductions
from .sampling import Sampling
from .shapes import Shapes
from .spellings import add_spellings
from .statistics import Statistics
from .typed import TYPES, TensorType, from_sizes_or_data, type_named


class Tensor(
    Arithmetic,
    Pointwise,
    Formulas,
    Comparisons,
    Reductions,
    Statistics,
    Counting,
    Products,
    Shapes,
    Indexing,
    Rearranging,
    Filling,
    Sampling,
    Conversions,
    Gradients,
):
    """An array that can remember how it was computed. Make one with `tl.tensor`.

    As in PyTorch, `Tensor([1, 2])` holds floats, and `Tensor(2, 3)` has the shape (2, 3).
    """

    def __init__(self, *data: Any, device: DeviceLike = None) -> None:
        self.array = from_sizes_or_data(data, dtypes.get_default_dtype(), device).array

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def __format__(self, spec: str) -> str:
        """A 0-d tensor formats as its number, so f"{loss:.3f}" works."""
        return format(self.item(), spec) if not self.shape else object.__format__(self, spec)

    def new(self, *data: Any) -> Tensor:
        """The older way to make a tensor of this dtype and device, from sizes or from data."""
        return from_sizes_or_data(data, self.dtype, self.device)

    def new_empty(self, *sizes: Any, **options: Any) -> Tensor:
        return creation.empty(*sizes, **self._alike(options))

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

    def type(self, dtype: Any = None, non_blocking: Any = False) -> Any:
        """This tensor in a dtype, or as a type such as FloatTensor. With no argument: its type's name."""
        if dtype is None:
            return next(name for name, kind in TYPES.items() if isinstance(self, kind))
        if dtype is Tensor:
            return self.to("cpu", dtypes.get_default_dtype())
        kind = type_named(dtype) if isinstance(dtype, str) and "." in dtype else dtype
        return self.to(kind.device, kind.dtype) if isinstance(kind, TensorType) else self.to(dtype=kind)

    def byte(self) -> Self:
        return self.to(dtypes.uint8)

    def char(self) -> Self:
        return self.to(dtypes.int8)

    def short(self) -> Self:
        return self.to(dtypes.int16)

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


add_spellings(Tensor)
Traced.tensor_class = Tensor
