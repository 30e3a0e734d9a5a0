"""The tensors that a module learns, and stand-ins for those whose shape is not known yet."""

from typing import Any, Self

from ..arrays.devices import DeviceLike, Shape
from ..arrays.dtypes import DtypeLike
from ..errors import ArgumentError
from ..tensors.creation import empty
from ..tensors.pictures import share
from ..tensors.tensor import Tensor


class Parameter(Tensor):
    """A tensor that is learned. Assign one to a Module's attribute, and `parameters()` lists it."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        data = empty(0) if data is None else data
        if not isinstance(data, Tensor):
            raise TypeError(
                f"Parameter needs a Tensor, not {type(data).__name__}. Wrap it in tl.tensor(...)."
            )
        self.array, self.version, self.name = share(data), data.version, data.name
        self.requires_grad_(requires_grad)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no gradient, so that a copied model's first backward adds to nothing."""
        restore, values, (_, own) = super().__reduce__()
        return restore, values, (None, {**own, "_grad": None})

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """A tensor that is not learned. Assigning one to a Module's attribute is `register_buffer`."""

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        data = Parameter(data, requires_grad=False)
        self.array, self.version, self.name, self.persistent = data.array, data.version, data.name, persistent


class Uninitialized(Tensor):
    """Has a dtype and a device, but no cells yet. It gets them in place, so an optimizer may hold it now."""

    _becomes: type[Tensor] = Tensor

    def __init__(
        self, requires_grad: bool = False, device: DeviceLike = None, dtype: DtypeLike = None
    ) -> None:
        self.blank = empty(0, device=device, dtype=dtype, requires_grad=requires_grad)

    def _refuse(self) -> Any:
        raise ArgumentError(
            f"This {type(self).__name__} has no shape yet: a lazy layer takes that from its first input. "
            "Call the model on one batch before you count, initialize or use its weights."
        )

    array = property(_refuse, lambda self, array: None)  # whatever needs the numbers comes through here
    dtype = property(lambda self: self.blank.dtype)
    device = property(lambda self: self.blank.device)
    requires_grad = property(lambda self: self.blank.requires_grad, lambda self, on: self.requires_grad_(on))

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.blank.requires_grad_(requires_grad)
        return self

    def materialize(self, shape: Shape, device: DeviceLike = None, dtype: DtypeLike = None) -> None:
        """Become an ordinary tensor of this shape."""
        cells = empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        blank = vars(self).pop("blank")
        self.__class__ = self._becomes  # type: ignore[assignment]
        self.array = cells.array
        self.requires_grad_(blank.requires_grad)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, self.device, self.dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self.requires_grad, self.device, self.dtype)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    _repr_html_ = None  # type: ignore[assignment]


class UninitializedBuffer(Uninitialized):
    """A lazy layer's buffer, before the first input."""


class UninitializedParameter(Uninitialized, Parameter):
    """A lazy layer's weight, before the first input."""

    _becomes = Parameter

    def __init__(
        self, requires_grad: bool = True, device: DeviceLike = None, dtype: DtypeLike = None
    ) -> None:
        super().__init__(requires_grad, device, dtype)
