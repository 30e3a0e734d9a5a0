"""Nodes remember small values, so that any graph can be drawn later.

A picture is the tensor's own array for as long as nothing can change that, and a copy from then on.
"""

import math
import weakref
from collections.abc import Sequence
from typing import Any

from ..arrays.devices import Array
from ..core.graph import Node, Saved
from ..core.op import OUTPUT
from ..core.record import Traced, wrap

PICTURE_CELLS = 256


class Remembered(Saved):
    """A value as the graph remembers it. The op that made it and the ops that use it may share one."""

    __slots__ = ("array_type", "is_number", "name", "picture", "source", "trace_key")
    array_type: type  # which tells its device
    is_number: bool  # set only for a number on the left of an operator
    name: str | None
    picture: Array  # None for a large value
    source: weakref.ref[Any]  # the tensor
    trace_key: Any

    @property
    def changed(self) -> bool:
        return self.version.count != self.count

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Pictured(Traced):
    _remembered: Remembered | None = None  # the graph's record of the present value
    _name: str | None = None
    trace_key: Any = None  # by which a listener knows this value again, as forward mode must

    @staticmethod
    def remember(tensors: Sequence[Any], arrays: Sequence[Array]) -> list[Any]:
        records = []
        for i, tensor in enumerate(tensors):
            saved, array = tensor._remembered, arrays[i]
            if saved is None or array is not tensor.array:
                saved, version = Remembered(), tensor.version
                saved.shape, saved.dtype, saved.array_type = array.shape, array.dtype, type(array)
                saved.version, saved.count, saved.source = version, version.count, weakref.ref(tensor)
                saved.name, saved.trace_key = tensor._name, tensor.trace_key
                saved.picture = array if array.size <= PICTURE_CELLS else None
                if array is tensor.array and array.base is None and not version.shared:
                    tensor._remembered = saved
                elif saved.picture is not None:
                    saved.picture = array.copy()
            records.append(saved)
        return records


def let_go(tensor: Any) -> None:
    """The tensor is about to change, so the graph's record of it must stand alone from here on."""
    if (saved := tensor._remembered) is not None:
        saved.picture = None if saved.picture is None else saved.picture.copy()
        tensor._remembered = None


def share(tensor: Any) -> Array:
    """The tensor's array, for another tensor to hold. Its memory can then change without its knowledge."""
    if not tensor.version.shared:
        let_go(tensor)
        tensor.version.shared = True
    return tensor.array


def expose(tensor: Any) -> Array:
    """The same, for code outside the engine, whose writes are not even counted."""
    tensor.version.exposed = True
    return share(tensor)


def load_tensors(node: Node) -> list[Any]:
    """`Node.load` for a rule that is itself recorded: residuals are Tensors, with their old nodes."""
    values = node.load()
    for k in node.residuals:
        saved = node.saved[k]
        tensor = values[k] = wrap(node.residuals[k], saved.version)
        tensor.node = node if k == OUTPUT else node.inputs[k]
        tensor._name, tensor.trace_key = saved.name, saved.trace_key
        tensor._remembered = None if saved.version.shared else saved
    return values
