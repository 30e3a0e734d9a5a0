"""Looser and older ways of writing that PyTorch accepts. Without `as_torch`, each means something else."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.dtypes import Number, set_default_dtype
from ..core.graph import Node
from ..core.op import NO_GRADIENT, OUTPUT
from ..errors import UnsupportedError
from ..nn import Module
from ..tensors.creation import arange
from ..tensors.data import tensor
from ..tensors.nodes import operand_order
from ..tensors.pictures import load_tensors
from ..tensors.tensor import Tensor
from ..tensors.typed import TensorType, type_named
from ..tensors.ufuncs import Ufuncs
from ._storages import Storage
from ._wrapping import wrap


class DataParallel(Module):
    """With at most one GPU there is no batch to share out, so this only calls its module."""

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)


def set_default_tensor_type(kind: Any) -> None:
    kind = type_named(kind) if isinstance(kind, str) else kind
    if kind.device != "cpu":
        raise UnsupportedError("To put new tensors on the GPU, call torch.set_default_device('cuda').")
    set_default_dtype(kind.dtype)


def inclusive_range(start: float, end: float, step: float = 1, **options: Any) -> Tensor:
    """`torch.range`: floats, with the end included."""
    return arange(float(start), start + (int((end - start) / step) + 0.5) * step, step, **options)


def _factor_first(method: Callable[..., Any], keyword: str, count: int) -> Callable[..., Any]:
    """`p.add_(-lr, grad)` is the older form of `p.add_(grad, alpha=-lr)`."""

    @functools.wraps(method)
    def call(*args: Any, **options: Any) -> Any:
        if len(args) == count + 1 and isinstance(args[1], Number):
            return method(args[0], *args[2:], **{keyword: args[1]}, **options)
        return method(*args, **options)

    return call


def _aliasing(make: Callable[..., Any], kind_of: Callable[[Any], Any]) -> Callable[..., Any]:
    """`Tensor(x)` and `FloatTensor(x)` are views of x, with its history."""

    def call(kind: Any, *data: Any, **options: Any) -> Any:
        if len(data) == 1 and not options and isinstance(data[0], kind_of(kind)):
            return data[0][...]
        return make(kind, *data, **options)

    return call


def _start(init: Callable[..., None]) -> Callable[..., None]:
    """An alias is complete already, though Python goes on to call `__init__` on it."""
    return lambda self, *data, **options: init(self, *data, **options) if self.array is None else None


def _as_tensor_again(x: Tensor, array: np.ndarray, *context: Any) -> Tensor:
    """NumPy asks for this after `transpose`, `reshape` and their kind."""
    return tensor(array, device="cpu")


def _run_rule(node: Node, grad: Tensor) -> Any:
    """`y.grad_fn(g)` gives the gradients of the operands, before any broadcasting is undone."""
    *operands, output = load_tensors(node)
    wanted = [i for i, source in enumerate(node.inputs) if source is not None]
    found = dict(zip(wanted, node.rule.gradients(wanted, grad, operands, output)))
    parts = tuple(None if found.get(i) is NO_GRADIENT else found.get(i) for i in operand_order(node))
    return parts if len(parts) > 1 else parts[0]


def _saved(position: int) -> property:
    def get(node: Node) -> Any:
        k = OUTPUT if position == OUTPUT else operand_order(node)[position]
        return load_tensors(node)[k] if k in node.residuals else None

    return property(get)


def accept_pytorchs_habits() -> None:
    Ufuncs.lenient = True
    for name in ("add", "add_", "sub", "sub_"):
        wrap(Tensor, name, _factor_first, "alpha", 2)
    for name in ("addcmul", "addcmul_", "addcdiv", "addcdiv_"):
        wrap(Tensor, name, _factor_first, "value", 3)
    additions: list[tuple[Any, str, Any]] = [
        (Tensor, "__new__", _aliasing(Tensor.__new__, lambda kind: Tensor if kind is Tensor else ())),
        (Tensor, "__init__", _start(Tensor.__init__)),
        (TensorType, "__call__", _aliasing(TensorType.__call__, lambda kind: kind)),
        (Tensor, "__array_wrap__", _as_tensor_again),
        (Tensor, "__reversed__", lambda x: x.flip(0) if x.ndim else x),  # a tensor, and not an iterator
        (Tensor, "_version", property(lambda x: x.version.count)),
        (Tensor, "storage", lambda x: Storage(x, typed=True)),
        (Tensor, "untyped_storage", lambda x: Storage(x, typed=False)),
        (Tensor, "is_mps", False),
        (Node, "__call__", _run_rule),
        (Node, "_saved_self", _saved(0)),
        (Node, "_saved_other", _saved(1)),
        (Node, "_saved_result", _saved(OUTPUT)),
    ]
    for owner, name, value in additions:
        setattr(owner, name, value)
