"""The values of a PyTorch graph, with all that can be known of their numbers.

Those come from a note, from what some node saved, or from a tensor that is still alive.
"""

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch

from ..program import Record, Value
from . import private
from .nodes import is_leaf
from .notes import Copier, Seen, as_numpy, place_of
from .private import Node

_ROOM = 1_000_000_000  # bytes, for copies of values that no note has


class Operand(NamedTuple):
    value: Value
    array: np.ndarray | None  # as this op saw it, if that was noted
    name: str | None = None  # of the user's variable


def record_of(like: Any) -> Record:
    """For anything with a shape and a dtype of PyTorch's."""
    one = as_numpy(torch.empty((), dtype=like.dtype, device="cpu"))
    record = Record((*like.shape, *one.shape), one.dtype, object())
    if (name := str(like.dtype).removeprefix("torch.")) != one.dtype.name:
        record.stands_for = name, torch.finfo(like.dtype).eps
    return record


class Values:
    def __init__(self, device: torch.device) -> None:
        self.leaves: dict[Value, torch.Tensor] = {}
        self.results: dict[Node, dict[int, Value]] = {}  # those of each node that are used
        self.homes: dict[Value, tuple[torch.dtype, torch.device]] = {}
        self.hooks: dict[Value, dict[int, Any]] = {}
        self.noted: set[Value] = set()
        self.met: set[Value] = set()  # those whose tensors the user still has
        self._copier, self._device = Copier(_ROOM), device
        self._by_id: dict[int, Value] = {}  # the leaves
        self._likes: dict[Node, list[Any]] = {}
        self._arrays: dict[int, tuple[torch.Tensor, np.ndarray]] = {}
        self._constants: dict[Any, Value] = {}  # by the id of their array, and by their place in memory

    def at(self, node: Node, number: int) -> Value:
        """The value that an edge leads to."""
        if is_leaf(node):
            return self.leaf(node.variable)
        if node not in self.results:
            self.results[node], self._likes[node] = {}, private.results(node)
        if number not in self.results[node]:
            like = self._likes[node][number]
            if like.is_nested_tensor:
                raise TypeError(f"{node.name()} makes a nested tensor, which has no one shape to draw.")
            value = self.results[node][number] = Value(record_of(like), None, True)
            self.homes[value] = like.dtype, getattr(like, "device", self._device)
        return self.results[node][number]

    def leaf(self, tensor: torch.Tensor) -> Value:
        if id(tensor) not in self._by_id:
            value = self._by_id[id(tensor)] = Value(record_of(tensor), None, True, weakref.ref(tensor))
            self.leaves[value], self.homes[value] = tensor, (tensor.dtype, tensor.device)
        return self._by_id[id(tensor)]

    def constant(self, thing: Any) -> Operand:
        """From a Seen, a tensor or a number."""
        if not isinstance(thing, Seen | torch.Tensor):
            number = np.array(thing)
            return Operand(Value(Record((), number.dtype, object()), number), number)
        seen = thing if isinstance(thing, Seen) else self._now(thing)
        array = self._array(seen)
        value = None if array is None else self._constants.get(id(array))
        if value is None:
            value = Value(record_of(seen), array, False, seen.tensor, is_detached=seen.is_detached)
            self._constants[id(array)] = self._constants[seen.place] = value
        return Operand(value, array, seen.name)

    def find(self, tensor: torch.Tensor) -> Value | None:
        if tensor.grad_fn is not None:
            return self.results.get(tensor.grad_fn, {}).get(tensor.output_nr)
        if tensor.requires_grad:
            return self._by_id.get(id(tensor))
        # A constant may have entered as another object, such as a view of all of it.
        value = self._constants.get(place_of(tensor))
        if value is None or value.tensor() is tensor or not value.is_known:
            return value
        return value if np.array_equal(value.array, as_numpy(tensor)) else None

    def seen_as(self, value: Value, seen: Seen) -> Operand:
        array = self._array(seen)
        self.noted.add(value)
        self.homes[value] = seen.dtype, seen.device
        if value.known is None:
            value.known = array
        elif value in self.leaves and array is not None and array is not value.known:
            value.changed |= not np.array_equal(array, value.array, equal_nan=True)
        return Operand(value, array, seen.name)

    def fill(self, value: Value, tensor: torch.Tensor) -> None:
        if not value.is_known:
            value.known = self._array(self._now(tensor))

    def meet(self, tensors: Iterable[torch.Tensor], is_intact: bool) -> None:
        """A live tensor has its hooks and its numbers. A leaf that was noted without them stays unknown,
        unless the graph is intact: it may have been updated since."""
        for tensor in tensors:
            value = self.find(tensor)
            if value is not None and not value.needs_grad and value.tensor() is None:
                value.tensor = weakref.ref(tensor)
            elif value is not None and value.needs_grad:
                self.met.add(value)
                self.hooks[value] = private.hooks(tensor) or self.hooks.get(value, {})
                if is_intact or value not in self.leaves or value not in self.noted:
                    self.fill(value, tensor)

    def _now(self, tensor: torch.Tensor) -> Seen:
        return Seen(tensor, self._copier.copy(tensor))

    def _array(self, seen: Seen) -> np.ndarray | None:
        if seen.values is not None and id(seen.values) not in self._arrays:
            self._arrays[id(seen.values)] = seen.values, as_numpy(seen.values)
        return None if seen.values is None else self._arrays[id(seen.values)][1]
