"""The graph behind a tensor, copied out as a plain list of steps and the values between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays.devices import Shape
from ..core.graph import Node
from ..core.op import OUTPUT, Op
from ..kernels.registry import FastRule
from ..tensors.pictures import Remembered
from ._errors import TooLargeError
from ._record import KEPT, Kept
from ._replay import Known, Replay, as_array

MAX_OPS = 50_000


@dataclass(eq=False)
class Value:
    """A tensor in the picture."""

    shape: Shape
    dtype: np.dtype
    known: Known
    node: Node | None  # None for a constant
    saved: Remembered
    maker: Step | None = None
    uses: list[Step] = field(default_factory=list)
    name: str = ""
    original: Value | None = None  # of a constant: the value that it was detached from
    role: str = ""  # where the name is from: "variable", "parameter", "number", or "" if made up
    changed: bool = False  # of a leaf: it was updated between two of its uses

    @property
    def is_known(self) -> bool:
        return self.known is not None

    @property
    def array(self) -> Any:
        return as_array(self.known)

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
    known: list[Known]  # the operands as this op saw them, and then its result
    kept: Kept | None
    span: int = 1  # how many ops it stands for

    @property
    def records(self) -> list[Remembered]:
        return self.node.saved

    @property
    def arrays(self) -> list[Any]:
        return [as_array(known) for known in self.known]

    @property
    def residuals(self) -> list[np.ndarray | None]:
        """The `arrays` that the rule reads, and None for the others."""
        return [as_array(known) if read else None for read, known in zip(self.read, self.known)]

    @property
    def operands_for_rule(self) -> list[Any]:
        return [saved if array is None else array for saved, array in zip(self.records[:-1], self.residuals)]

    @property
    def extra_bytes(self) -> int:
        """What its kernel keeps for backward, beside operands and the result."""
        return self.node.rule.nbytes if isinstance(self.node.rule, FastRule) else 0

    @property
    def read(self) -> list[bool]:
        """For each of the `records`: does the rule read it?"""
        return [k in self.node.residuals for k in (*range(len(self.inputs)), OUTPUT)]

    @property
    def wanted(self) -> list[int]:
        return [i for i, value in enumerate(self.inputs) if value.node is not None]

    @property
    def complete(self) -> bool:
        return all(array is not None for array in self.known)

    def fill(self, text: str, names: list[str] | None = None) -> str:
        return self.op.fill(text, names or [value.name for value in self.inputs], self.output.name)


class Program:
    def __init__(self, root: Node) -> None:
        self.steps: list[Step] = []
        self.values: list[Value] = []
        self.by_node: dict[Node, Value] = {}
        self._replay = Replay()
        self._constants: dict[int, Value] = {}
        for node in _ops_behind(root):
            self._add_step(node)
        if root.op is None:
            self._add_value(root.saved[OUTPUT], root, None)
        self.root = self.by_node[root]
        self.was_freed = any(x is None for step in self.steps for x in step.node.residuals.values())
        owners = {value.saved.version: value for value in reversed(self.values) if value.node is not None}
        for value in self.values:
            if value.node is None:
                value.original = _original(value, owners.get(value.saved.version))

    def _add_step(self, node: Node) -> None:
        assert node.op is not None
        kept = KEPT.get(node)
        copies = [*kept.operands, kept.output] if kept else [None] * len(node.saved)
        arrays = [self._replay.found(node, k, copies[k]) for k in (*range(len(node.inputs)), OUTPUT)]
        inputs = [self._operand(*each) for each in zip(node.saved, node.inputs, arrays)]
        for i, value in enumerate(inputs):
            if arrays[i] is None and value.maker is not None and value.known is not None:
                is_cast = value.dtype != node.saved[i].dtype
                arrays[i] = value.array.astype(node.saved[i].dtype) if is_cast else value.known
        if arrays[-1] is None:
            arrays[-1] = self._replay.again(node, arrays[:-1])
        output = self._add_value(node.saved[OUTPUT], node, arrays[-1])
        output.maker = step = Step(len(self.steps), node.op, node, inputs, output, arrays, kept)
        self.steps.append(step)
        for value in dict.fromkeys(inputs):
            value.uses.append(step)

    def _operand(self, saved: Remembered, source: Node | None, array: Known) -> Value:
        if source is not None:
            value = self.by_node.get(source) or self._add_value(saved, source, array)
            value.known = array if value.known is None else value.known
            if source.op is None and saved.picture is not None and saved.dtype == value.dtype:
                value.changed |= not _same(value.known, array)
            return value
        # All the weak references to one tensor are one object, even after the tensor has died.
        known = self._constants.get(id(saved.source))
        if known is None or not _same(known.known, array):
            known = self._constants[id(saved.source)] = self._add_value(saved, None, array)
        return known

    def _add_value(self, saved: Remembered, node: Node | None, array: Known) -> Value:
        value = Value(saved.shape, saved.dtype, array, node, saved)
        self.values.append(value)
        if node is not None:
            self.by_node[node] = value
        return value

    def find(self, tensor: Any) -> Value | None:
        """The value that a Tensor is in this picture, if it is in it."""
        if tensor.node in self.by_node:
            return self.by_node[tensor.node]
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


def _original(constant: Value, sharer: Value | None) -> Value | None:
    """Among a value that shares a constant's memory and those it is a view of, the one that it equals."""
    while sharer is not None and not (sharer.shape == constant.shape and _same(sharer.known, constant.known)):
        sharer = sharer.maker.inputs[0] if sharer.maker and sharer.maker.op.view else None
    return sharer


def _same(a: Known, b: Known) -> bool:
    if a is b or a is None or b is None:
        return a is b
    return np.array_equal(as_array(a), as_array(b), equal_nan=a.dtype.kind == "f")
