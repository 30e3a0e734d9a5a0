"""Changing a tensor in place.

A graph describes values, and a value never changes. So a recorded write is an op that makes a new
value from the old one, after which the tensor points at the new node. The write also counts up the
memory's version: that tells its views to catch up, and stops any rule that saved the old numbers.
"""

import math
from typing import Any

import numpy as np

from ..core.backend import Array, check_same_device, overlap, xp
from ..core.dtypes import can_cast
from ..core.errors import DtypeError, ShapeError
from ..core.modes import state
from ..core.op import Value
from ..ops.indexing import Overwrite
from ..ops.reductions import Broadcast
from ..ops.shapes import Copy
from .base import TensorBase, apply, wrap


def mutable(tensor: TensorBase) -> Array:
    """The tensor's array, for changing. Every write in the engine passes through here."""
    array = tensor._array
    if 0 in array.strides and array.size and any(n > 1 and not s for n, s in zip(array.shape, array.strides)):
        raise RuntimeError(
            f"This tensor of shape {array.shape} is expanded: several of its cells are one place in "
            "memory, so they cannot be written separately. Write to a clone() of it."
        )
    if type(array) is np.ndarray and not array.flags.writeable:
        raise RuntimeError("This tensor shares a read-only NumPy array. Write to a clone() of it.")
    tensor._forget()
    tensor._version.count += 1
    return array


def write(target: TensorBase, value: TensorBase, key: Any = ...) -> None:
    """target[key] = value, where the shapes are known to fit."""
    base = _owner(target)
    if not _recorded(target, value):
        # CuPy does not check whether it is reading the memory that it writes.
        source = value._array.copy() if overlap(value._array, target._array) else value._array
        with np.errstate(all="ignore"):
            mutable(target)[key] = source
        return
    slots = _slots(base, target, key, value)
    new = value if value.dtype == base.dtype else apply(Copy(base.dtype), value)
    _commit(base, target, apply(Overwrite(), base, new, wrap(slots)))


def update(target: TensorBase, method: Any, *args: Any, **options: Any) -> Any:
    """target = method(target, ...), in place: this is `+=`, `clamp_` and the like."""
    recorded = _recorded(target, *args, *options.values())
    value = method(snapshot(target) if recorded else target, *args, **options)
    if value.shape != target.shape:
        raise ShapeError(
            f"An in-place result of shape {value.shape} does not fit the tensor's shape {target.shape}. "
            "Write `x = x + y` for `x += y`."
        )
    check_same_device("An in-place op", [target._array, value._array])
    if not can_cast(value.dtype, target.dtype):
        raise DtypeError(
            f"An in-place result of {value.dtype} cannot be stored in a tensor of {target.dtype}. "
            "Write `x = x / y` for `x /= y`, or convert the tensor first."
        )
    if recorded and _owner(target) is target:  # all of it changes, so the result's own node will do
        _commit(target, target, value if value.dtype == target.dtype else apply(Copy(target.dtype), value))
    else:
        write(target, value)
    return target


def check_fits(value: TensorBase, shape: tuple[int, ...]) -> None:
    try:
        Broadcast(shape).infer_shape(value.shape)
    except ShapeError:
        raise ShapeError(
            f"Values of shape {value.shape} cannot be written to a place of shape {shape}: they must "
            "have that shape, or broadcast to it."
        ) from None


def _owner(tensor: TensorBase) -> TensorBase:
    base = tensor._base
    return base if base is not None and base._version is tensor._version else tensor


def _recorded(target: TensorBase, *values: Value) -> bool:
    """Must this write go into the graph? Refuses the writes that cannot."""
    base = _owner(target)
    if not state.grad_enabled:
        return bool(state.taps)
    if base.requires_grad and base.is_leaf:
        raise RuntimeError(
            f"A leaf that requires grad (shape {base.shape}), or a view of one, cannot be changed in place "
            "while recording: its gradient would belong to values that are gone. To update parameters, "
            "write inside `with tl.no_grad():`."
        )
    needed = any(isinstance(x, TensorBase) and x.requires_grad for x in (base, *values))
    if needed and target._frozen:
        raise RuntimeError(
            "This view was made under no_grad, so writing to it now would leave its base with a wrong "
            "history. Make the view and write to it either both inside no_grad, or both outside."
        )
    return needed or bool(state.taps)


def snapshot(tensor: TensorBase) -> TensorBase:
    """The same value, with the same node, in other memory. `x *= y` needs the old x for y's gradient."""
    old = wrap(tensor._array.copy(order="K"))
    old._node, old._mark, old.name = tensor.node, tensor._mark, tensor.name
    old._scrambled = tensor._scrambled
    return old


def _slots(base: TensorBase, target: TensorBase, key: Any, value: TensorBase) -> Array:
    """For each cell of the base, the number of the cell of `value` that lands on it, or -1."""
    arrays = xp(base._array)
    cells = arrays.arange(math.prod(base.shape)).reshape(base.shape)
    for op in target._path if target is not base else ():  # the view of the cells' numbers says where it is
        cells = op.forward(cells)
    slots = arrays.full(math.prod(base.shape), -1, "int64")
    slots[cells[key]] = arrays.arange(math.prod(value.shape)).reshape(value.shape)
    return slots.reshape(base.shape)


def _commit(base: TensorBase, target: TensorBase, new: TensorBase) -> None:
    mutable(target)  # refuses an expanded view
    base._array[...] = new._array
    if state.grad_enabled:
        base._adopt(new)
    else:
        base._mark = new._mark
