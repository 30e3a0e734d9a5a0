"""Lazy layers read their input's size from the first batch. Then they become the ordinary layer."""

import inspect
from typing import Any, ClassVar

from ..arrays.devices import Shape
from ..errors import ShapeError
from ..modes import no_grad
from ..tensors.tensor import Tensor
from . import _convolution as conv
from . import _norms as norms
from ._layers import Linear
from ._module import Module
from ._parameter import Uninitialized, UninitializedBuffer, UninitializedParameter
from .functional import need_image
from .functional.checks import need_tensors


class LazyModuleMixin(Module):
    """For a lazy layer of your own: `materialize` each UninitializedParameter in `initialize_parameters`."""

    cls_to_become: ClassVar[type | None] = None
    _is_ready = False

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs an initialize_parameters method.")

    def has_uninitialized_params(self) -> bool:
        return any(isinstance(x, Uninitialized) for x in (self._parameters | self._buffers).values())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._is_ready:
            self.initialize_parameters(*args, **kwargs)
            if self.has_uninitialized_params():
                raise RuntimeError(
                    f"{type(self).__name__}.initialize_parameters left a tensor with no shape."
                )
            self._is_ready, self.__class__ = True, self.cls_to_become or type(self)
        return Module.__call__(self, *args, **kwargs)


class _Lazy(LazyModuleMixin):
    """Made as the ordinary layer with an input size of 0, but with stand-ins for its tensors."""

    _size: ClassVar[str]  # the attribute that holds the input's size

    def __init_subclass__(cls) -> None:
        """Each class below becomes its second base, and takes all of that one's arguments but the first."""
        if cls.__module__ == __name__ and len(cls.__bases__) == 2:
            ordinary = cls.cls_to_become = cls.__bases__[1]
            _, *others = inspect.signature(ordinary).parameters.values()
            cls.__signature__ = inspect.Signature(others)  # type: ignore[attr-defined]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(0, *args, **options)  # type: ignore[call-arg]
        for table, kind in ((self._parameters, UninitializedParameter), (self._buffers, UninitializedBuffer)):
            for name, x in table.items():
                if x is not None and x.ndim:
                    table[name] = kind(x.requires_grad, x.device, x.dtype)

    def _size_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _shape(self, name: str, size: int) -> Shape:
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Nothing is drawn before the first input."""
        if getattr(self, self._size):
            super().reset_parameters()  # type: ignore[misc]

    @no_grad
    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        need_tensors(type(self).__name__, input)
        size = self._size_of(input)
        tensors = {k: x for k, x in (self._parameters | self._buffers).items() if x is not None}
        loaded = {name: x.clone() for name, x in tensors.items() if not isinstance(x, Uninitialized)}
        shapes = {name: self._shape(name, size) for name in tensors if name != "num_batches_tracked"}
        for name in loaded.keys() & shapes.keys():
            if loaded[name].shape != shapes[name]:
                raise ShapeError(
                    f"{type(self).__name__} on an input of shape {input.shape} needs a {name} of shape "
                    f"{shapes[name]}, but it was given one of shape {loaded[name].shape}."
                )
        setattr(self, self._size, size)
        if self.has_uninitialized_params():
            for name in tensors.keys() - loaded.keys():
                tensors[name].materialize(shapes[name])
            self.reset_parameters()
            for name, value in loaded.items():
                tensors[name].copy_(value)


class LazyLinear(_Lazy, Linear):
    """A Linear that takes `in_features` from its first input."""

    _size = "in_features"

    def _size_of(self, input: Tensor) -> int:
        return input.size(-1)

    def _shape(self, name: str, size: int) -> Shape:
        return (self.out_features, size) if name == "weight" else (self.out_features,)


class _LazyConv(_Lazy):
    _size = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        need_image(type(self).__name__, input, self._axes)
        if (channels := input.shape[-self._axes - 1]) % self.groups:
            raise ShapeError(f"The channels of shape {input.shape} do not divide into {self.groups} groups.")
        return channels

    def _shape(self, name: str, size: int) -> Shape:
        first, second = (size, self.out_channels) if self._transposed else (self.out_channels, size)
        return (first, second // self.groups, *self.kernel_size) if name == "weight" else (self.out_channels,)


class _LazyNorm(_Lazy):
    _size = "num_features"

    def _size_of(self, input: Tensor) -> int:
        self._check_axes(input)
        return input.shape[1]

    def _shape(self, name: str, size: int) -> Shape:
        return (size,)


class LazyConv1d(_LazyConv, conv.Conv1d):
    """A Conv1d that takes `in_channels` from its first input."""


class LazyConv2d(_LazyConv, conv.Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""


class LazyConv3d(_LazyConv, conv.Conv3d):
    """A Conv3d that takes `in_channels` from its first input."""


class LazyConvTranspose1d(_LazyConv, conv.ConvTranspose1d):
    """A ConvTranspose1d that takes `in_channels` from its first input."""


class LazyConvTranspose2d(_LazyConv, conv.ConvTranspose2d):
    """A ConvTranspose2d that takes `in_channels` from its first input."""


class LazyConvTranspose3d(_LazyConv, conv.ConvTranspose3d):
    """A ConvTranspose3d that takes `in_channels` from its first input."""


class LazyBatchNorm1d(_LazyNorm, norms.BatchNorm1d):
    """A BatchNorm1d that takes `num_features` from its first input."""


class LazyBatchNorm2d(_LazyNorm, norms.BatchNorm2d):
    """A BatchNorm2d that takes `num_features` from its first input."""


class LazyBatchNorm3d(_LazyNorm, norms.BatchNorm3d):
    """A BatchNorm3d that takes `num_features` from its first input."""
