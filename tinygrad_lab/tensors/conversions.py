"""Methods that read a tensor out, copy it, or change its dtype or device."""

from __future__ import annotations

import copy
import math
from typing import Any, Self

import numpy as np

from ..core import backend
from ..core.backend import CPU, CUDA, Array, DeviceLike, to_device
from ..core.dtypes import DtypeLike, as_dtype
from ..core.errors import ShapeError
from ..ops.shapes import Copy, Detach, Transfer
from .arguments import axis_of, checked_methods
from .base import TensorBase, apply, layout_of, wrap


@checked_methods
class Conversions(TensorBase):
    __array_ufunc__ = None  # makes `array * tensor` call Tensor.__rmul__, which keeps the graph

    def size(self, dim: int | None = None) -> Any:
        """The shape, or the size of one axis."""
        return self.shape if dim is None else self.shape[axis_of(dim, self.shape)]

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return math.prod(self.shape)

    nelement = numel

    def element_size(self) -> int:
        return self.dtype.itemsize

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_contiguous(self) -> bool:
        """Do the cells lie in memory in reading order?"""
        return self._scrambled or bool(self._array.flags.c_contiguous)

    @property
    def is_cuda(self) -> bool:
        return self.device == CUDA

    def item(self) -> Any:
        """The only cell, as a Python number."""
        if self._array.size != 1:
            raise ShapeError(
                f"A tensor of shape {self.shape} has {self.numel()} cells, so it is not one number or one "
                "truth value. Use tolist(), or reduce it with sum(), any() or all()."
            )
        return self._array.item()

    def tolist(self) -> Any:
        return self._array.tolist()

    def numpy(self, *, force: bool = False) -> np.ndarray:
        """The values, sharing memory. The engine cannot see what is written through this array."""
        if self.requires_grad and not force:
            raise RuntimeError(
                "This tensor requires grad, and NumPy would silently drop its history. "
                "Use tensor.detach().numpy() if that is what you want."
            )
        if self.is_cuda and not force:
            raise TypeError("This tensor is on the GPU. Use tensor.cpu().numpy() to copy it over first.")
        return to_device(self._share(), CPU).view()

    def detach(self) -> Self:
        """The same memory, with no history."""
        return apply(Detach(), self)

    def detach_(self) -> Self:
        """Drop this tensor's own history, as a recurrent network does with its state between batches."""
        if self._base is not None:
            raise RuntimeError("A view shares its base's history, so it cannot drop it. Use x = x.detach().")
        self._leaf = self._leaf if self.is_leaf else None
        self._forget()
        self._node = self._mark = None
        return self

    @property
    def data(self) -> Self:
        """The same as `detach()`. Assigning to it swaps the tensor's values and keeps its identity."""
        return self.detach()

    @data.setter
    def data(self, value: TensorBase) -> None:
        if not isinstance(value, TensorBase):
            raise TypeError(f".data must be a Tensor, not {type(value).__name__}. Wrap it in tl.tensor(...).")
        self._rebind(value)

    def _rebind(self, value: TensorBase) -> None:
        if layout_of(value._array) != layout_of(self._array) and self._leaf is not None:
            wanted = self.requires_grad  # if so, an integer dtype is refused
            fresh = wrap(value._array).requires_grad_(wanted or value.dtype.is_floating_point)._leaf
            if fresh is not None:
                fresh.owner, fresh.hooks = self._leaf.owner, self._leaf.hooks
            self._leaf, self._node = fresh, fresh if wanted else None
        elif layout_of(value._array) != layout_of(self._array) and self.requires_grad:
            raise ShapeError(f"A result of shape {self.shape} cannot take .data of another shape or dtype.")
        if value._share() is not self._array:
            self._forget()
            self._scrambled = False
            self._array, self._version, self._base = value._array, value._version, None

    def clone(self) -> Self:
        """A copy in new memory, through which gradients flow."""
        return apply(Copy(), self)

    def contiguous(self) -> Self:
        return self if self.is_contiguous() else apply(Copy(order="C"), self)

    def to(
        self,
        *targets: Any,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
        non_blocking: bool = False,  # a hint, which PyTorch too may ignore
        copy: bool = False,
    ) -> Self:
        """This tensor on another device, in another dtype, or both. Gradients flow back across."""
        for target in targets:
            if isinstance(target, TensorBase):
                device, dtype = target.device, target.dtype
            elif isinstance(target, str | backend.device):
                device = target
            elif target is not None:
                dtype = target
        result = self
        if dtype is not None and as_dtype(dtype) is not self.dtype:
            result = apply(Copy(as_dtype(dtype).dtype), result)
        if device is not None and backend.device(device) != self.device:
            result = apply(Transfer(self.device, backend.device(device)), result)
        return result.clone() if copy and result is self else result

    def astype(self, dtype: DtypeLike) -> Self:
        """NumPy's spelling of `to(dtype)`, so that a rule can use it on arrays and tensors alike."""
        return self.to(dtype=dtype)

    def type_as(self, other: TensorBase) -> Self:
        return self.to(other)

    def cpu(self) -> Self:
        return self.to(CPU)

    def cuda(self) -> Self:
        return self.to(CUDA)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.dtype.is_floating_point or self.numel() != 1:
            raise TypeError(f"Only one integer can be an index, not shape {self.shape} of {self.dtype}.")
        return int(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A 0-d tensor has no len() and cannot be iterated over. Use .item().")
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle and copy: the values and the user's attributes, with a node of their own."""
        if not self.is_leaf:
            raise RuntimeError(
                f"Only leaves can be copied or pickled, not the result of {self.node}. Use detach()."
            )
        own = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        state = None, {**own, "name": self.name, "_grad": self._grad}
        return _restore, (type(self), self._share(), self.requires_grad), state

    def __copy__(self) -> Self:
        twin = _restore(type(self), self._share(), self.requires_grad and self.is_leaf)
        twin._version, twin.name = self._version, self.name  # the memory is shared, so its version is too
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        _, (cls, array, requires_grad), (_, own) = self.__reduce__()
        twin = memo[id(self)] = _restore(cls, array.copy(), requires_grad)
        for key, value in own.items():
            setattr(twin, key, copy.deepcopy(value, memo))
        return twin


def _restore(cls: type[TensorBase], array: Array, requires_grad: bool) -> Any:
    restored = wrap(array, kind=cls)
    restored._mark_shared()  # pickle can hand one array to several tensors
    return restored.requires_grad_(requires_grad)
