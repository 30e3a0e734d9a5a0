"""A view shares its base's memory, so a write to either changes both.

A view therefore remembers how it was taken. After a write its node is out of date, and when that is next
asked for, the view is taken again from the base's new node.
"""

from typing import Any

import numpy as np

from ..arrays.devices import Array, xp
from ..arrays.routines import overlap
from ..core.graph import Node
from ..core.op import Op
from ..core.record import record, run, wrap
from ..core.state import state
from ..modes import Setting
from ..ops.reductions import Broadcast
from ..ops.shapes import Permute, Strided
from .pictures import share

_LONGEST_PATH = 8


class Link:
    """How a view was made: which tensor owns the memory, and which ops lead from there."""

    __slots__ = ("base", "frozen", "node", "path", "seen", "undone")
    base: Any
    path: tuple[Op, ...]
    node: Node | None
    seen: int  # the version's count when `node` was last right
    frozen: bool  # was it made under no_grad, from a tensor that needs gradients?
    undone: int  # how many steps of the base's `_undo` the path allows for

    def route(self) -> tuple[Op, ...]:
        """The path, from the shape that the base has now."""
        undo = self.base._undo
        if len(undo) != self.undone:
            self.path, self.undone = (*undo[: len(undo) - self.undone], *self.path), len(undo)
        return self.path


class NodeOfView:
    """Gives `node` for the tensors that have no such attribute of their own, which are the views."""

    def __get__(self, tensor: Any, owner: type | None = None) -> Any:
        if tensor is None:
            return self
        if tensor._link.seen != tensor.version.count:
            _catch_up(tensor)
        return tensor._link.node


def view(op: Op, x: Any) -> Any:
    """`apply`, for an op whose result may be a view of its one operand."""
    arrays = [share(x)]
    output, rule = run(op, arrays)
    is_view = output is x.array or overlap(output, x.array)
    result = wrap(output, x.version if is_view else None)
    record(op, rule, [x], arrays, result)
    return linked(result, op, x) if is_view else result


def linked(result: Any, op: Op, x: Any) -> Any:
    """Make `result` remember that it is the view that `op` took of x."""
    if op.reads[0] is not None:  # detach() shares the memory, but not the history
        outer, link = x._link, Link()
        link.base, link.path = (x, (op,)) if outer is None else (outer.base, (*outer.route(), op))
        link.undone = len(link.base._undo)
        link.frozen = bool(outer and outer.frozen) or (not state.grad_enabled and x.node is not None)
        link.node, link.seen = result.node, result.version.count
        if len(link.path) > _LONGEST_PATH and link.base.version is result.version:
            link.path = _shortcut(link.base.array, result.array, link.path)
        result._link = link
        del result.node
    return result


def _shortcut(base: Array, array: Array, path: tuple[Op, ...]) -> tuple[Op, ...]:
    """The same view in at most three ops, so that a long chain of views costs no more than a short one."""
    order = tuple(sorted(range(base.ndim), key=lambda axis: -base.strides[axis]))
    if xp(base) is not np or not base.transpose(order).flags.c_contiguous or not all(op.pure for op in path):
        return path
    start = (array.ctypes.data - base.ctypes.data) // base.itemsize
    steps = tuple(stride // base.itemsize for stride in array.strides)
    own = tuple(size if step else 1 for size, step in zip(array.shape, steps))  # a step of 0 repeats a cell
    before = () if base.flags.c_contiguous else (Permute(order),)
    return (*before, Strided(start, own, steps), *(() if own == array.shape else (Broadcast(array.shape),)))


def _catch_up(tensor: Any) -> None:
    link, again = tensor._link, tensor._link.base
    if again.version is tensor.version and not stands_alone(
        tensor
    ):  # unless `base.data = ...` has moved the base elsewhere
        old = link.node if again._leaf else None  # it must outlast a spell of requires_grad=False
        with Setting("grad_enabled", not link.frozen):
            for op in link.route():
                again = op(again)
        adopt(tensor, again, otherwise=old)
    link.seen = tensor.version.count


def adopt(tensor: Any, other: Any, values: Array = None, otherwise: Node | None = None) -> None:
    """Give `tensor` the history of `other`, and its `values`, with no call between for Ctrl-C to strike."""
    holder, new = tensor._link or tensor, other.node
    if values is not None:
        tensor.array[...] = values
    if holder.node is not None and new is not None and holder.node.op is not None:
        holder.node.owner, new.owner = None, holder.node.owner  # retain_grad follows the tensor
    holder.node, tensor.trace_key = new or otherwise, other.trace_key


def stands_alone(tensor: Any) -> bool:
    """Can the compiler take this view as it is? It may never have seen the base, which has no history."""
    is_compiling = bool(state.listeners) and all(listener.compiles for listener in state.listeners)
    return is_compiling and tensor._link is not None and tensor._link.base.node is tensor._link.node is None


def owner_of(tensor: Any) -> Any:
    """The tensor whose memory this is."""
    link = tensor._link
    return link.base if link is not None and link.base.version is tensor.version else tensor
