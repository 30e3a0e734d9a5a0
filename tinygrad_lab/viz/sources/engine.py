"""Our own engine's graphs, as a source of pictures."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...arrays.devices import to_device
from ...core.graph import Node
from ...core.op import OUTPUT
from ...core.record import Traced
from ...errors import changed_since
from ...kernels.registry import FastRule
from ...tensors.base import store_grad, stored_grad
from ...tensors.pictures import Remembered
from .program import MAX_OPS, Program, Record, Step, Value, no_graph, too_many_ops
from .record import DETACHED, KEPT
from .replay import Known, Replay, as_array


class EngineProgram(Program):
    def __init__(self, loss: Any, nearby: Iterable[Any] = ()) -> None:
        root = loss.node
        if root is None:
            raise no_graph(tuple(loss.shape))
        self.steps, self.values, self.paths = [], [], {}
        self._by_node: dict[Node, Value] = {}
        self._constants: dict[int, Value] = {}
        self._replay, self._nodes = Replay(), _ops_behind(root)
        for node in self._nodes:
            self._add_step(node)
        if root.op is None:  # a leaf may have changed since its node was made
            self._add_value(root.saved[OUTPUT], root, self.to_numpy(loss))
        self.root = self._by_node[root]
        self.was_freed = any(x is None for node in self._nodes for x in node.residuals.values())
        owners = {value.record.block: value for value in reversed(self.values) if value.needs_grad}
        for value in self.values:
            if not value.needs_grad:
                value.original = _original(value, owners.get(value.record.block))
                value.is_detached = value.original is not None or value.record.block in DETACHED
        self._by_tensor = {id(tensor): v for v in self.values if (tensor := v.tensor()) is not None}
        leaves = (value.tensor() for value in self.values if value.needs_grad and not value.maker)
        self._updatable = {leaf.version for leaf in leaves if leaf is not None}

    def _add_step(self, node: Node) -> None:
        kept, places = KEPT.get(node), (*range(len(node.inputs)), OUTPUT)
        copies = [*kept.operands, kept.output] if kept else [None] * len(node.saved)
        arrays = [self._replay.found(node, k, copies[k], kept is not None) for k in places]
        inputs = [self._operand(*each) for each in zip(node.saved, node.inputs, arrays)]
        for i, value in enumerate(inputs):
            if arrays[i] is None and value.maker is not None and value.known is not None:
                is_cast = value.dtype != node.saved[i].dtype
                arrays[i] = value.array.astype(node.saved[i].dtype) if is_cast else value.known
        if arrays[-1] is None:
            arrays[-1] = self._replay.again(node, arrays[:-1])
        output = self._add_value(node.saved[OUTPUT], node, arrays[-1])
        records, read = [*map(_record, node.saved)], [k in node.residuals for k in places]
        step = Step(len(self.steps), node.op, inputs, output, records, arrays, read, node.scope, kept)
        output.maker, step.extra_bytes = step, node.rule.nbytes if isinstance(node.rule, FastRule) else 0
        self.steps.append(step)
        for value in dict.fromkeys(inputs):
            value.uses.append(step)

    def _operand(self, saved: Remembered, source: Node | None, array: Known) -> Value:
        if source is not None:
            value = self._by_node.get(source) or self._add_value(saved, source, array)
            value.known = array if value.known is None else value.known
            if value.tensor() is None:  # it may have been named after it was made
                value.name = value.name or saved.name or ""
            if source.op is None and saved.picture is not None and saved.dtype == value.dtype:
                value.changed |= not _same(value.known, array)
            return value
        # All the weak references to one tensor are one object, even after the tensor has died.
        known = self._constants.get(id(saved.source))
        if known is None or not _same(known.known, array):
            known = self._constants[id(saved.source)] = self._add_value(saved, None, array)
        return known

    def _add_value(self, saved: Remembered, node: Node | None, array: Known) -> Value:
        tensor, device = saved.source(), "cpu" if saved.array_type is np.ndarray else "cuda"
        value = Value(
            _record(saved), array, node is not None, saved.source, device, node.hooks if node else ()
        )
        value.name = (saved.name if tensor is None else tensor.name) or ""
        self.values.append(value)
        if node is not None:
            self._by_node[node] = value
        return value

    @staticmethod
    def is_tensor(thing: object) -> bool:
        return isinstance(thing, Traced)

    @staticmethod
    def to_numpy(tensor: Any) -> np.ndarray:
        return np.array(to_device(tensor.array, "cpu"))

    def find(self, tensor: Any) -> Value | None:
        """By node where there is one: after an in-place write, a tensor means its newer value."""
        if tensor.node in self._by_node:
            return self._by_node[tensor.node]
        value = self._by_tensor.get(id(tensor))
        return value if value and value.tensor() is tensor else None

    @property
    def orders(self) -> dict[int, Value]:
        """The values that need a gradient, by when their nodes were made."""
        return {node.order: value for node, value in self._by_node.items()}

    def stored_grad(self, value: Value) -> np.ndarray | None:
        leaf = None if value.maker else value.tensor()
        grad = None if leaf is None else stored_grad(leaf)
        return None if grad is None else self.to_numpy(grad)

    def refuse_stale(self, step: Step, written: Collection[Hashable]) -> None:
        """An update of the leaves is no fault, unless backward came after it."""
        node = self._nodes[step.time]
        for k, array in node.residuals.items():
            saved = node.saved[k]
            is_stale = array is not None and saved.changed
            if saved.version in written or (
                is_stale and (node.refused or saved.version not in self._updatable)
            ):
                raise changed_since(step.op.name, "its result" if k == OUTPUT else "an operand", saved)

    @contextmanager
    def undoing_hooks(self) -> Iterator[None]:
        """A hook may remove itself, or write to a `.grad`: it meets a copy, which is thrown away."""
        hooks = [(value.hooks, list(value.hooks)) for value in self.values if isinstance(value.hooks, list)]
        live = (value.tensor() for value in self.values if hooks and value.needs_grad)
        grads = {id(tensor): (tensor, stored_grad(tensor)) for tensor in live if tensor is not None}
        try:
            for tensor, grad in grads.values():
                store_grad(tensor, None if grad is None else grad.detach().clone())
            yield
        finally:
            for now, before in hooks:
                now[:] = before
            for tensor, grad in grads.values():
                store_grad(tensor, grad)


def _record(saved: Remembered) -> Record:
    return Record(saved.shape, saved.dtype, saved.version)


def _ops_behind(root: Node) -> list[Node]:
    """Like the engine's `history`, but oldest first, and it gives up at the limit."""
    seen, stack, ops = {root}, [root], []
    while stack:
        node = stack.pop()
        if node.op is not None:
            ops.append(node)
        if len(ops) > MAX_OPS:
            raise too_many_ops(MAX_OPS)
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
