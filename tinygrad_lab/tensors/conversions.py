"""Methods that read a tensor out, copy it, or change its dtype or device."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np

from ..arrays import devices
from ..arrays.devices import CPU, CUDA, Array, DeviceLike, to_device
from ..arrays.dtypes import DtypeLike, as_dtype
from ..arrays.formats import strided
from ..core.record import apply, wrap
from ..errors import ShapeError
from ..modes import peek
from ..ops.shapes import Copy, Detach, Transfer
from .arguments import axis_of, checked_methods
from .base import TensorBase, layout_of
from .escapes import detached, note_escape
from .pictures import expose, let_go, share
from .ufuncs import Ufuncs
from .views import view

_STATE = ("node", "trace_key")


@checked_methods
class Conversions(TensorBase):
    def size(self, dim: int | None = None) -> Any:
        """The shape, or the size of one axis."""
        return self.shape if dim is None else self.array.shape[axis_of(dim, self.array.shape)]

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return int(self.array.size)

    nelement = numel

    def element_size(self) -> int:
        return self.dtype.itemsize

    itemsize = property(element_size)

    @property
    def nbytes(self) -> int:
        return self.numel() * self.dtype.itemsize

    def stride(self, dim: int | None = None) -> Any:
        """How many cells apart in memory two neighbours are: along each axis, or along one."""
        steps = tuple(step // self.array.itemsize for step in self.array.strides)
        return steps if dim is None else steps[axis_of(dim, self.array.shape)]

    def data_ptr(self) -> int:
        """The address of the first cell. A view that starts at the same cell has the same."""
        return int(self.array.data.ptr if self.is_cuda else self.array.ctypes.data)

    def storage_offset(self) -> int:
        """How many cells into its block of memory this tensor starts."""
        block = self.array
        while hasattr(block.base, "strides") and hasattr(block.base, "base"):
            block = block.base
        return (self.data_ptr() - wrap(block).data_ptr()) // self.array.itemsize

    layout, is_sparse = strided, False

    def is_complex(self) -> bool:
        return False

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_contiguous(self) -> bool:
        """Do the cells lie in memory in reading order?"""
        return bool(self.array.flags.c_contiguous)

    @property
    def is_cuda(self) -> bool:
        return self.device == CUDA

    @property
    def is_cpu(self) -> bool:
        return self.device == CPU

    def get_device(self) -> int:
        return 0 if self.is_cuda else -1

    def item(self) -> Any:
        """The only cell, as a Python number."""
        if self.array.size != 1:
            raise ShapeError(
                f"A tensor of shape {self.shape} has {self.numel()} cells, so it is not one number or one "
                "truth value. Use tolist(), or reduce it with sum(), any() or all()."
            )
        note_escape(self)
        return peek(self, ".item(), or an if, float() or index of it").item()

    def tolist(self) -> Any:
        note_escape(self)
        return peek(self, ".tolist()").tolist()

    def numpy(self, *, force: bool = False) -> np.ndarray:
        """The values, sharing memory. The engine cannot see what is written through this array."""
        if self.requires_grad and not force:
            raise RuntimeError(
                "This tensor requires grad, and NumPy would silently drop its history. "
                "Use tensor.detach().numpy() if that is what you want."
            )
        if self.is_cuda and not force:
            raise TypeError("This tensor is on the GPU. Use tensor.cpu().numpy() to copy it over first.")
        note_escape(self)
        peek(self, ".numpy()")
        return to_device(expose(self), CPU).view()

    def detach(self) -> Self:
        """The same memory, with no history."""
        if self.node is not None:
            detached.add(self.version)
        return view(Detach(), self)

    def detach_(self) -> Self:
        """Drop this tensor's own history, as a recurrent network does with its state between batches."""
        if self._link is not None:
            raise RuntimeError("A view shares its base's history, so it cannot drop it. Use x = x.detach().")
        self._leaf = self._leaf if self.is_leaf else None
        let_go(self)
        self.node = self.trace_key = None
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
        if layout_of(value.array) != layout_of(self.array) and self._leaf is not None:
            wanted = self.requires_grad  # if so, an integer dtype is refused
            fresh = wrap(value.array).requires_grad_(wanted or value.dtype.is_floating_point)._leaf
            if fresh is not None:
                fresh.owner, fresh.hooks = self._leaf.owner, self._leaf.hooks
            self._leaf, self.node = fresh, fresh if wanted else None
        elif layout_of(value.array) != layout_of(self.array) and self.requires_grad:
            raise ShapeError(f"A result of shape {self.shape} cannot take .data of another shape or dtype.")
        if share(value) is not self.array:
            let_go(self)
            self.node, self._link = self.node, None  # it is a view no longer
            self.array, self.version = value.array, value.version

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
            elif isinstance(target, str | devices.device) or type(target) is int:
                device = target
            elif target is not None:
                dtype = target
        result = self
        if dtype is not None and as_dtype(dtype) is not self.dtype:
            result = apply(Copy(as_dtype(dtype).dtype), result)
        if device is not None and devices.device(device) != self.device:
            result = apply(Transfer(self.device, devices.device(device)), result)
        return result.clone() if copy and result is self else result

    def astype(self, dtype: DtypeLike) -> Self:
        """NumPy's spelling of `to(dtype)`, so that a rule can use it on arrays and tensors alike."""
        return self.to(dtype=dtype)

    def type_as(self, other: TensorBase) -> Self:
        return self.to(other)

    def cpu(self) -> Self:
        return self.to(CPU)

    def cuda(self, device: DeviceLike = None, non_blocking: bool = False) -> Self:
        return self.to(device=device or CUDA)

    def pin_memory(self) -> Self:
        """In PyTorch this readies CPU memory for a quicker trip to the GPU. Here it changes nothing."""
        return self

    __array_ufunc__ = Ufuncs()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        if self.array.size != 1:
            raise ShapeError(
                f"A tensor of shape {self.shape} has {self.numel()} cells, so it is not one number, as math "
                "and float() need. Use its own methods, such as x.sin(), which also keep the gradient."
            )
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.dtype.is_floating_point or self.numel() != 1:
            raise TypeError(f"Only one integer can be an index, not shape {self.shape} of {self.dtype}.")
        return int(self.item())

    def __len__(self) -> int:
        if not self.array.ndim:
            raise TypeError("A 0-d tensor has no len() and cannot be iterated over. Use .item().")
        return self.array.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle and copy: the values and the user's attributes, with a node of their own."""
        if not self.is_leaf:
            raise RuntimeError(
                f"Only leaves can be copied or pickled, not the result of {self.node}. Use detach()."
            )
        peek(self, "a copy or a pickle")
        own = {key: value for key, value in vars(self).items() if key[0] != "_" and key not in _STATE}
        state = None, {**own, "name": self.name, "_grad": self._grad}
        return _restore, (type(self), expose(self), self.requires_grad), state

    def __copy__(self) -> Self:
        twin = _restore(type(self), share(self), self.requires_grad and self.is_leaf)
        twin.version, twin.name = self.version, self.name  # the memory is shared, so its version is too
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        _, (cls, array, requires_grad), (_, own) = self.__reduce__()
        twin = memo[id(self)] = _restore(cls, array.copy(), requires_grad)
        for key, value in own.items():
            setattr(twin, key, copy.deepcopy(value, memo))
        return twin


def _restore(cls: type[TensorBase], array: Array, requires_grad: bool) -> Any:
    restored = wrap(array, kind=cls)
    expose(restored)  # pickle can hand one array to several tensors
    return restored.requires_grad_(requires_grad)
