"""Changing a tensor in place.

A graph describes values, and a value never changes. So a recorded write is an op that makes a new
value from the old one, after which the tensor points at the new node. The write also counts up the
memory's version: that tells its views to catch up, and stops any rule that saved the old numbers.
"""

import operator
from typing import Any

import numpy as np

from ..arrays.devices import Array, check_same_device
from ..arrays.dtypes import can_cast
from ..arrays.quiet import quiet
from ..arrays.routines import add_at, overlap
from ..core.graph import Version
from ..core.op import KERNELS, Value, Values
from ..core.record import apply, record, wrap
from ..core.state import state
from ..errors import DtypeError, ShapeError
from ..kernels.registry import in_place
from ..kernels.windows import windowed_rule
from ..modes import no_grad
from ..ops.indexing import Gather
from ..ops.reductions import Broadcast
from ..ops.shapes import Copy, Permute, Reshape
from ..ops.updates import Update
from ..ops.writes import AddInto, Overwrite, Write
from .base import TensorBase
from .pictures import let_go
from .views import adopt, owner_of, stands_alone

_ARRAY = operator.attrgetter("array")


def mutable(tensor: TensorBase) -> Array:
    """The tensor's array, for changing. Every write in the engine passes through here."""
    array = tensor.array
    if 0 in array.strides and array.size and any(n > 1 and not s for n, s in zip(array.shape, array.strides)):
        raise RuntimeError(
            f"This tensor of shape {array.shape} is expanded: several of its cells are one place in "
            "memory, so they cannot be written separately. Write to a clone() of it."
        )
    if type(array) is np.ndarray and not array.flags.writeable:
        raise RuntimeError("This tensor shares a read-only NumPy array. Write to a clone() of it.")
    if tensor._remembered is not None:
        let_go(tensor)
    tensor.version.count += 1
    return array


def write(
    target: TensorBase,
    value: TensorBase,
    gather: Gather | None = None,
    indices: Values = (),
    add: bool = False,
) -> None:
    """Overwrite `target`, or the cells of it that `gather` picks, or add to them. The shapes must fit."""
    base = owner_of(target)
    if value.version is base.version or overlap(value.array, target.array):
        value = snapshot(value)  # CuPy does not check whether it is reading the memory that it writes
    indices = [snapshot(index) if index.version is base.version else index for index in indices]
    if not _recorded(target, value):
        key = gather.key(*[index.array for index in indices]) if gather else ...
        quiet().run(add_at if add else operator.setitem, mutable(target), key, value.array)
        return
    base = target if stands_alone(target) and not (state.grad_enabled and value.requires_grad) else base
    path = () if target is base else target._link.route()  # type: ignore[union-attr]
    op = (AddInto if add else Overwrite)(path, target.array.shape, gather)
    operands = [value.to(dtype=base.dtype), *[index.clone().to(base.device) for index in indices]]
    rule = windowed_rule(op, base.array) if KERNELS and base.dtype.is_floating_point else op
    if rule is op:
        _commit(base, target, apply(op, base, *operands))
    else:
        _record_and_write(op, rule, base, target, operands)


def _record_and_write(op: Write, rule: Any, base: TensorBase, target: TensorBase, operands: Values) -> None:
    """The same as computing the op and copying its result back, at the cost of its window alone."""
    old, new = _twin(base, base.array, base.version), wrap(base.array, base.version)
    arrays = [x.array for x in (old, *operands)]
    mutable(target)
    record(op, rule, [old, *operands], arrays, new)
    try:
        adopt(base, new if state.grad_enabled else _twin(base, None, key=new.trace_key))
        quiet().run(op.write, *arrays)
    except BaseException:  # Ctrl-C must not leave the old values with the new history
        adopt(base, old)
        raise


def update(target: TensorBase, method: Any, *args: Any, **options: Any) -> Any:
    """target = method(target, ...), in place: this is `+=`, `clamp_` and the like."""
    recorded = _recorded(target, *args, *options.values())
    value = method(snapshot(target) if recorded else target, *args, **options)
    if value.shape != target.shape:
        raise ShapeError(
            f"An in-place result of shape {value.shape} does not fit the tensor's shape {target.shape}. "
            "Write `x = x + y` for `x += y`."
        )
    check_same_device("An in-place op", [target.array, value.array])
    if not can_cast(value.dtype, target.dtype):
        raise DtypeError(
            f"An in-place result of {value.dtype} cannot be stored in a tensor of {target.dtype}. "
            "Write `x = x / y` for `x /= y`, or convert the tensor first."
        )
    if recorded and owner_of(target) is target:  # all of it changes, so the result's own node will do
        _commit(target, target, value if value.dtype == target.dtype else apply(Copy(target.dtype), value))
    else:
        write(target, value)
    return target


def rearrange(target: Any, method: Any, *args: Any, **options: Any) -> Any:
    """target = method(target, ...), where that is a view of all its cells: this is `t_` and the like."""
    _recorded(target)  # refuses a leaf that is being recorded
    old, is_base = target.array.shape, target._link is None
    new = method(target, *args, **options)
    if new._link is None:  # it has no cells, and so no memory to share
        target.data = new
        return target
    if target.requires_grad and not state.grad_enabled:
        if not (is_base and target.is_leaf):
            raise RuntimeError("Under no_grad, a result's shape cannot change in place. Write x = x.t().")
        target.data = new  # it stays a leaf
    else:
        adopt(target, new)
        target.array = new.array
    if is_base:  # its older views must find their way from the new shape
        (step,) = new._link.path
        back = step if isinstance(step, Permute) else Reshape(old)  # swapping twice swaps back
        target._undo = (back, *target._undo)
    else:
        target._link.path, target._link.undone = new._link.path, new._link.undone
    return target


def check_fits(value: TensorBase, shape: tuple[int, ...]) -> None:
    try:
        Broadcast(shape).infer_shape(value.shape)
    except ShapeError:
        raise ShapeError(
            f"Values of shape {value.shape} cannot be written to a place of shape {shape}: they must "
            "have that shape, or broadcast to it."
        ) from None


def _recorded(target: TensorBase, *values: Value) -> bool:
    """Must this write go into the graph? Refuses the writes that cannot."""
    base = owner_of(target)
    for listener in state.listeners:
        listener.on_write(target)
    if not state.grad_enabled:
        return bool(state.listeners)
    if base.requires_grad and base.is_leaf:
        raise RuntimeError(
            f"A leaf that requires grad (shape {base.shape}), or a view of one, cannot be changed in place "
            "while recording: its gradient would belong to values that are gone. To update parameters, "
            "write inside `with tl.no_grad():`."
        )
    needed = any(isinstance(x, TensorBase) and x.requires_grad for x in (base, *values))
    if needed and target._link is not None and target._link.frozen:
        raise RuntimeError(
            "This view was made under no_grad, so writing to it now would leave its base with a wrong "
            "history. Make the view and write to it either both inside no_grad, or both outside."
        )
    return needed or bool(state.listeners)


def snapshot(tensor: TensorBase) -> TensorBase:
    """The same value, with the same node, in other memory. `x *= y` needs the old x for y's gradient."""
    twin = _twin(tensor, tensor.array.copy(order="K"))
    _tell_copy(twin, tensor)
    return twin


def _tell_copy(target: TensorBase, source: TensorBase) -> None:
    for listener in state.listeners:
        listener.on_copy(target, source)


def _twin(tensor: TensorBase, array: Array, version: Version | None = None, key: Any = ...) -> TensorBase:
    twin = wrap(array, version)
    twin.node, twin._name = tensor.node, tensor._name
    twin.trace_key = tensor.trace_key if key is ... else key
    return twin


def _commit(base: TensorBase, target: TensorBase, new: TensorBase) -> None:
    """Copy a result into the base's memory. Under no_grad the base keeps its history, as a weight must."""
    history = new if state.grad_enabled else _twin(base, None, key=new.trace_key)
    mutable(target)  # refuses an expanded view
    adopt(base, history, new.array)
    _tell_copy(base, new)


def run_update(op: Update, *operands: Any) -> None:
    """Run an optimizer's op, and leave the new values in the operands that it changes."""
    if (kernel := in_place(op)) and not state.listeners:
        kernel(op, *map(mutable, operands[: op.changed]), *map(_ARRAY, operands[op.changed :]))
        return
    with no_grad():
        for target, new in zip(operands, apply(op, *operands)):
            write(target, new)
