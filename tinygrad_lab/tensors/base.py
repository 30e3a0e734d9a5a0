"""A tensor's attributes: its shape and dtype, its place in the graph, and its `.grad`."""

from __future__ import annotations

import math
import warnings
import weakref
from typing import TYPE_CHECKING, Any, Self

from ..arrays import devices, dtypes
from ..arrays.devices import Array, xp
from ..core.graph import Node
from ..core.op import Op, Values
from ..core.record import wrap
from ..errors import DtypeError, ShapeError
from .guards import call
from .pictures import Pictured, let_go
from .views import Link, NodeOfView


class Size(tuple):
    """A shape. It is a tuple, but `Tensor(size)` can tell it from data."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        found = tuple.__getitem__(self, key)
        return Size(found) if type(key) is slice else found

    def __add__(self, other: Any) -> Any:
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: Any) -> Any:
        return Size(tuple(self) * count)

    __rmul__ = __mul__


class TensorBase(Pictured):
    """What every family of methods builds on. A family may call any public method of Tensor."""

    node: Node | None = NodeOfView()  # type: ignore[assignment]
    _link: Link | None = None  # if it is a view
    _undo: tuple[Op, ...] = ()  # leads back through the shapes that `t_` and its kind have left behind
    _leaf: Node | None = None  # kept while requires_grad is off, with its hooks
    _grad: Any = None
    _after_hooks: Any = ()  # called once .grad is filled

    if TYPE_CHECKING:  # the methods of the other families

        def __getattr__(self, name: str) -> Any: ...

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return wrap(None, kind=cls)

    def __tensor_op__(self, op: Op, operands: Values) -> Any:
        return call(op, operands)

    @property
    def name(self) -> str | None:
        """What the visualizer and error messages call it."""
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        let_go(self)
        self._name = None if name is None else str(name)

    @property
    def shape(self) -> Size:
        return Size(self.array.shape)

    @property
    def ndim(self) -> int:
        return self.array.ndim

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.DTYPES[self.array.dtype]

    @property
    def device(self) -> devices.device:
        return devices.device_of(self.array)

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor; None for a leaf."""
        node = self.node
        return None if node is None or node.op is None else node

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    @property
    def requires_grad(self) -> bool:
        return self.node is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self.requires_grad_(wanted)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Ask for this tensor's gradient, or stop asking."""
        if bool(requires_grad) == self.requires_grad:
            return self
        if not self.is_leaf:
            raise RuntimeError(
                f"Only a leaf can stop requiring gradients, and this tensor is the result of {self.node}. "
                "Use detach() to get its values without their history."
            )
        if requires_grad and not self.dtype.is_floating_point:
            raise DtypeError(
                f"Only floating point tensors can require gradients, and this one is {self.dtype}: "
                "whole numbers cannot change a little. Write 1.0 for 1, or call .float()."
            )
        if requires_grad and self._leaf is None:
            let_go(self)
            (saved,) = self.remember([self], [self.array])
            saved.picture = self._remembered = (
                None  # a leaf outlives its values; each use has its own picture
            )
            leaf = Node(None, None, (), [saved], {})
            leaf.owner, self._leaf = weakref.ref(self), leaf
        self.node, self._link = (
            self._leaf if requires_grad else None,
            None,
        )  # a view's history starts here too
        return self

    @property
    def grad(self) -> Any:
        """The sum of the gradients that `backward` has delivered, or None."""
        if self._grad is None and (node := self.grad_fn) and node.owner is None:
            message = "Only leaves keep their .grad. Call retain_grad() on this tensor before backward."
            warnings.warn(message, stacklevel=2)
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and not isinstance(grad, TensorBase):
            raise TypeError(f"A .grad is a Tensor or None, not {type(grad).__name__}.")
        if grad is not None:
            check_grad(self, grad.array)
        self._grad = grad


def check_grad(tensor: TensorBase, grad: Array) -> None:
    if layout_of(grad) != layout_of(tensor.array):
        raise ShapeError(
            f"A .grad must match its tensor ({tensor.shape}, {tensor.dtype}, {tensor.device}), "
            f"but this one is ({grad.shape}, {dtypes.as_dtype(grad.dtype)}, {devices.device_of(grad)})."
        )


def stored_grad(tensor: TensorBase) -> Any:
    """`.grad`, without the warning for a tensor that is no leaf."""
    return tensor._grad


def has_grad_hooks(tensor: TensorBase | None) -> bool:
    return tensor is not None and bool(tensor._after_hooks)


def store_grad(tensor: TensorBase, grad: Any) -> None:
    """Put back a `.grad` as it was, even if the tensor's shape has changed since."""
    tensor._grad = grad


def layout_of(array: Array) -> tuple[Any, ...]:
    return array.shape, array.dtype, xp(array)
