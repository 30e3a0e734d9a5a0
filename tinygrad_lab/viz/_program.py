"""The graph behind a tensor, copied out as a plain list of steps and the values between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.backend import Shape, to_device
from ..core.graph import Node, Saved
from ..core.op import OUTPUT, Op
from ._errors import TooLargeError
from ._record import KEPT, Kept

MAX_OPS = 50_000
REPLAY_BYTES = 500_000_000


@dataclass(eq=False)
class Value:
    """A tensor in the picture."""

    shape: Shape
    dtype: np.dtype
    array: np.ndarray | None  # None if it is large and nothing kept it
    node: Node | None  # None for a constant
    saved: Saved
    maker: Step | None = None
    uses: list[Step] = field(default_factory=list)
    name: str = ""
    original: Value | None = None  # of a constant: the value that it was detached from
    role: str = ""  # where the name is from: "variable", "parameter", "number", or "" if made up
    changed: bool = False  # of a leaf: it was updated between two of its uses

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Step:
    """One op as it ran. Its `time` is its place in the forward pass."""

    time: int
    op: Op
    node: Node
    inputs: list[Value]
    output: Value
    arrays: list[np.ndarray | None]  # the operands as this op saw them, and then its result
    kept: Kept | None
    span: int = 1  # how many ops it stands for

    @property
    def records(self) -> list[Saved]:
        return [*self.node.operands, self.node.output]

    @property
    def read(self) -> list[bool]:
        """For each of the `records`: does the rule read it?"""
        return [k in self.node.kept for k in (*range(len(self.inputs)), OUTPUT)]

    @property
    def wanted(self) -> list[int]:
        return [i for i, value in enumerate(self.inputs) if value.node is not None]

    @property
    def complete(self) -> bool:
        return all(array is not None for array in self.arrays)

    def fill(self, text: str, names: list[str] | None = None) -> str:
        return self.op.fill(text, names or [value.name for value in self.inputs], self.output.name)


class Program:
    def __init__(self, root: Node) -> None:
        self.steps: list[Step] = []
        self.values: list[Value] = []
        self.by_node: dict[Node, Value] = {}
        self._room = REPLAY_BYTES
        self._constants: dict[int, Value] = {}
        for node in _ops_behind(root):
            self._add_step(node)
        if root.op is None:
            self._add_value(root.output, root, None)
        self.root = self.by_node[root]
        owners = {value.saved.version: value for value in reversed(self.values) if value.node is not None}
        for value in self.values:
            if value.node is None:
                value.original = _original(value, owners.get(value.saved.version))

    def _add_step(self, node: Node) -> None:
        assert node.op is not None
        kept = KEPT.get(node)
        copies = [*kept.operands, kept.output] if kept else [None] * (len(node.operands) + 1)
        arrays = [_array_of(node, k, copies[k]) for k in (*range(len(node.operands)), OUTPUT)]
        inputs = [self._operand(*each) for each in zip(node.operands, node.inputs, arrays)]
        for i, value in enumerate(inputs):
            if arrays[i] is None and value.maker is not None and value.array is not None:
                arrays[i] = value.array.astype(node.operands[i].dtype, copy=False)
        if arrays[-1] is None:
            arrays[-1] = self._replayed(node, arrays[:-1])
        output = self._add_value(node.output, node, arrays[-1])
        output.maker = step = Step(len(self.steps), node.op, node, inputs, output, arrays, kept)
        self.steps.append(step)
        for value in dict.fromkeys(inputs):
            value.uses.append(step)

    def _replayed(self, node: Node, operands: list[np.ndarray | None]) -> np.ndarray | None:
        """A large result that nothing kept, computed again. Only the library's own ops are sure to repeat."""
        if node.op is None or not node.op._built_in or node.name() == "transfer":
            return None
        if any(a is None for a in operands) or node.output.nbytes > self._room:
            return None
        self._room -= node.output.nbytes
        with np.errstate(all="ignore"):
            return np.asarray(node.op.forward(*operands))

    def _operand(self, saved: Saved, source: Node | None, array: np.ndarray | None) -> Value:
        if source is not None:
            value = self.by_node.get(source) or self._add_value(saved, source, array)
            value.array = array if value.array is None else value.array
            if source.op is None and saved.picture is not None and saved.dtype == value.dtype:
                value.changed |= not _same(value.array, array)
            return value
        # All the weak references to one tensor are one object, even after the tensor has died.
        known = self._constants.get(id(saved.source))
        if known is None or not _same(known.array, array):
            known = self._constants[id(saved.source)] = self._add_value(saved, None, array)
        return known

    def _add_value(self, saved: Saved, node: Node | None, array: np.ndarray | None) -> Value:
        value = Value(saved.shape, saved.dtype, array, node, saved)
        self.values.append(value)
        if node is not None:
            self.by_node[node] = value
        return value

    def find(self, tensor: Any) -> Value | None:
        """The value that a Tensor is in this picture, if it is in it."""
        if tensor._node in self.by_node:
            return self.by_node[tensor._node]
        return next((value for value in reversed(self.values) if value.saved.source() is tensor), None)


def _ops_behind(root: Node) -> list[Node]:
    """Like the engine's `history`, but oldest first, and it gives up at the limit."""
    seen, stack, ops = {root}, [root], []
    while stack:
        node = stack.pop()
        if node.op is not None:
            ops.append(node)
        if len(ops) > MAX_OPS:
            raise TooLargeError(
                f"This graph has more than {MAX_OPS:,} ops, which is the visualizer's "
                "limit. Run fewer steps or "
                "layers, or detach() a tensor partway so that the picture starts there."
            )
        fresh = {source for source in node.inputs if source is not None and source not in seen}
        seen |= fresh
        stack += fresh
    return sorted(ops, key=lambda node: node.order)


def _array_of(node: Node, k: int, recorded: np.ndarray | None) -> np.ndarray | None:
    """The values as the op saw them: from its picture, `record`, what its rule reads, or the live tensor."""
    saved = node.saved(k)
    array = saved.picture
    if array is None and recorded is None and not saved.changed:
        array, tensor = node.kept.get(k), saved.source()
        if array is None and tensor is not None and tensor._version is saved.version:
            array = tensor._array
    # A copy, since the view outlives the next update.
    return recorded if array is None else np.array(to_device(array, "cpu"), saved.dtype)


def _original(constant: Value, sharer: Value | None) -> Value | None:
    """Among a value that shares a constant's memory and those it is a view of, the one that it equals."""
    while sharer is not None and not (sharer.shape == constant.shape and _same(sharer.array, constant.array)):
        sharer = sharer.maker.inputs[0] if sharer.maker and sharer.maker.op.view else None
    return sharer


def _same(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b, equal_nan=a.dtype.kind == "f"))
