"""The nodes behind a PyTorch tensor, with all that can be known of their operands.

A value's numbers come from a note, from what some node saved, or from a tensor that is still alive.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from ..program import Record, Value
from . import private, rules
from .nodes import edges_of, is_leaf, kind_of, nodes_behind
from .notes import Call, Copier, Note, Seen, among, as_numpy, as_torch, note_of
from .private import Node
from .twins import TWINS

_ROOM = 1_000_000_000  # bytes, for copies of values that no note has
_CONSTANTS = ("self", "other", "input", "weight", "target", "index", "mask")  # of the names that nodes save


class Operand(NamedTuple):
    value: Value
    array: np.ndarray | None  # as this op saw it
    name: str | None = None  # of the user's variable


@dataclass(eq=False)
class Piece:
    """One result of a node. A node with several, such as split's, is drawn once for each that is used."""

    node: Node
    number: int
    kind: str
    note: Note | None
    output: Value
    operands: dict[str, Operand]  # by PyTorch's names for them
    settings: dict[str, Any]  # the op's arguments, and what its node saved
    rule: Callable[[np.ndarray], dict[str, np.ndarray | None]]  # the gradients of the operands that need one
    saved: list[Value] = field(default_factory=list)
    other_bytes: int = 0  # that it saves beside operands and results
    error: Exception | None = None  # that backward would raise here
    is_recorded: bool = False


def key_of(tensor: torch.Tensor) -> Any:
    return id(tensor) if tensor.grad_fn is None else (tensor.grad_fn, tensor.output_nr)


def _record(shape: Any, dtype: torch.dtype) -> Record:
    like = as_numpy(torch.empty((), dtype=dtype))
    record = Record((*shape, *like.shape), like.dtype, object())
    if (name := str(dtype).removeprefix("torch.")) != like.dtype.name:
        record.stands_for = name, torch.finfo(dtype).eps
    return record


class Graph:
    def __init__(self, loss: torch.Tensor, nearby: Iterable[torch.Tensor]) -> None:
        self.by_key: dict[Any, Value] = {}  # the values that need a gradient
        self.leaves: dict[Value, torch.Tensor] = {}
        self.places: dict[Any, Value] = {}  # of constants
        self.hooks: dict[Value, dict[int, Any]] = {}
        self.homes: dict[Value, tuple[torch.dtype, torch.device]] = {}
        self.met: set[Value] = set()  # those whose tensors the user still has
        self.was_freed = False
        self.is_trusted = True  # are the leaves sure to be as the forward pass saw them?
        self._noted: set[Value] = set()
        self._copier, self._device = Copier(_ROOM), loss.device
        self._arrays: dict[int, tuple[torch.Tensor, np.ndarray]] = {}
        self._constants: dict[int, Value] = {}
        self._numbers: dict[Node, list[int]] = {}  # of each node's results that are used
        self._results: dict[Node, list[Any]] = {}

        nodes = nodes_behind(loss.grad_fn) if loss.grad_fn else []
        self.root = self._value(loss.grad_fn, loss.output_nr) if nodes else self._leaf(loss)
        for edge in (edge for node in nodes for edge in edges_of(node)):
            self._value(*edge)
        self.pieces = [piece for node in nodes for piece in self._pieces(node)]
        self.unrecorded = [
            v for v in self.leaves if not v.is_known and self.was_freed and v not in self._noted
        ]
        for tensor in (*self.leaves.values(), *nearby, loss):
            self._meet(tensor)
        self._name_constants(nearby)

    def _value(self, node: Node, number: int) -> Value:
        if is_leaf(node):
            return self._leaf(node.variable)
        if (node, number) not in self.by_key:
            if node not in self._results:
                self._results[node], self._numbers[node] = private.results(node), []
            like = self._results[node][number]
            if like.is_nested_tensor:
                raise TypeError(f"{node.name()} makes a nested tensor, which has no one shape to draw.")
            value = self.by_key[node, number] = Value(_record(like.shape, like.dtype), None, True)
            self.homes[value] = like.dtype, getattr(like, "device", self._device)
            self._numbers[node].append(number)
        return self.by_key[node, number]

    def _leaf(self, tensor: torch.Tensor) -> Value:
        if id(tensor) not in self.by_key:
            value = Value(_record(tensor.shape, tensor.dtype), None, True, weakref.ref(tensor))
            self.by_key[id(tensor)], self.leaves[value] = value, tensor
            self.homes[value] = tensor.dtype, tensor.device
        return self.by_key[id(tensor)]

    def _meet(self, tensor: torch.Tensor) -> None:
        """A live tensor has its hooks. It has its numbers too, unless it may have been updated since."""
        value = self.by_key.get(key_of(tensor)) if tensor.requires_grad else None
        if value is not None:
            self.met.add(value)
            self.hooks[value] = private.hooks(tensor) or self.hooks.get(value, {})
            if not value.is_known and not (self.was_freed and value in self.leaves and value in self._noted):
                value.known = self._array(self._now(tensor))

    def _name_constants(self, nearby: Iterable[torch.Tensor]) -> None:
        """A saved constant may be a new object. The user's own is found by its place in memory."""
        for tensor in nearby:
            if not tensor.requires_grad and (value := self.constant_at(tensor)) and value.tensor() is None:
                value.tensor = weakref.ref(tensor)

    def constant_at(self, tensor: torch.Tensor) -> Value | None:
        value = self.places.get(Seen(tensor, None).place)
        is_same = value is not None and (
            value.tensor() is tensor or not value.is_known or np.array_equal(value.array, as_numpy(tensor))
        )
        return value if is_same else None

    def _now(self, tensor: torch.Tensor) -> Seen:
        return Seen(tensor, self._copier.copy(tensor))

    def _array(self, seen: Seen) -> np.ndarray | None:
        if seen.values is not None and id(seen.values) not in self._arrays:
            self._arrays[id(seen.values)] = seen.values, as_numpy(seen.values)
        return None if seen.values is None else self._arrays[id(seen.values)][1]

    def _seen_as(self, value: Value, seen: Seen) -> Operand:
        array = self._array(seen)
        self._noted.add(value)
        self.homes[value] = seen.dtype, seen.device
        if value.known is None:
            value.known = array
        elif value in self.leaves and array is not None and array is not value.known:
            value.changed |= not np.array_equal(array, value.array, equal_nan=True)
        return Operand(value, array, seen.name)

    def constant(self, thing: Any) -> Operand:
        """From a Seen, a tensor or a number."""
        if not isinstance(thing, Seen | torch.Tensor):
            number = np.array(thing)
            return Operand(Value(Record((), number.dtype, object()), number), number)
        seen = thing if isinstance(thing, Seen) else self._now(thing)
        array = self._array(seen)
        value = None if array is None else self._constants.get(id(array))
        if value is None:
            value = Value(
                _record(seen.shape, seen.dtype), array, False, seen.tensor, is_detached=seen.is_detached
            )
            self._constants[id(array)] = self.places[seen.place] = value
        return Operand(value, array, seen.name)

    def _pieces(self, node: Node) -> Iterator[Piece]:
        note, kind, live = note_of(node), kind_of(node), rules.saved_by(node)
        self.was_freed |= any(map(rules.is_freed, live.lost.values()))
        self.is_trusted &= not live.lost
        for number, seen in note.results.items() if note else ():
            if value := self.by_key.get((node, number)):
                self._seen_as(value, seen)
                self.hooks[value] = note.hooks.get(number, {})  # type: ignore[union-attr]
        recorded = self._recorded(node, note.call) if note and note.call else None
        operands, edges = recorded or self._unrecorded(node, kind, note, live)
        rule, saved = self._rule(node, note, live, bool(recorded))
        settings = {**(note.call.arguments if recorded else {}), **saved.things}  # type: ignore[union-attr]
        if not recorded:
            self._add_constants(operands, saved)
        kept, other_bytes = self._saved_values(node, operands, saved, is_live=saved is live)
        error = self._error(live, operands)
        numbers = sorted(self._numbers[node])
        if private.function_class(node) and len(numbers) > 1:
            rule = rules.additive(rule, {k: self._noise(self.by_key[node, k]) for k in numbers}, node)
        for number in numbers:
            output = self.by_key[node, number]
            on_arrays = self._on_arrays(
                rule, number, output, {k: (n, operands[n].value) for k, n in edges.items()}
            )
            yield Piece(
                node, number, kind, note, output, dict(operands), settings, on_arrays, kept, other_bytes, error,
                bool(recorded),
            )  # fmt: skip
            other_bytes = 0

    def _noise(self, value: Value) -> torch.Tensor:
        return as_torch(np.random.default_rng(0).normal(0, 10, value.shape), *self.homes[value])

    def _recorded(self, node: Node, call: Call) -> tuple[dict[str, Operand], dict[int, str]] | None:
        """The operands, and the name of each edge. The edges follow the order of the arguments."""
        named = dict(_flat(call.arguments))
        named |= {next(iter(named)): call.base} if call.base else {}
        edges = {k: self._value(*edge) for k, edge in enumerate(node.next_functions) if edge[0] is not None}
        needed = [name for name, seen in named.items() if seen.needs_grad]
        if [_record(named[n].shape, named[n].dtype).shape for n in needed] != [
            v.shape for v in edges.values()
        ]:
            return None
        values = dict(zip(needed, edges.values()))
        operands = {
            name: self._seen_as(values[name], seen) if name in values else self.constant(seen)
            for name, seen in named.items()
        }
        return operands, dict(zip(edges, needed))

    def _unrecorded(
        self, node: Node, kind: str, note: Note | None, live: rules.Saved
    ) -> tuple[dict[str, Operand], dict[int, str]]:
        """Only a twin's entry knows what the edges are called."""
        names = TWINS[kind][0].split() if kind in TWINS and not private.function_class(node) else []
        names = names[1:] if np.isscalar(live.things.get("self")) else names  # as in 2 ** x
        operands, edges = {}, {}
        for k, (edge, number) in enumerate(node.next_functions):
            if edge is not None:
                name = edges[k] = names[k] if k < len(names) else f"tensors{k}"
                value, seen = self._value(edge, number), note.leaves.get(k) if note else None
                operands[name] = self._seen_as(value, seen) if seen else Operand(value, None)
        return operands, edges

    def _add_constants(self, operands: dict[str, Operand], saved: rules.Saved) -> None:
        for name in _CONSTANTS:
            tensor = saved.things.get(name)
            if isinstance(tensor, torch.Tensor) and not tensor.requires_grad and name not in operands:
                operands[name] = self.constant(tensor)

    def _rule(
        self, node: Node, note: Note | None, live: rules.Saved, is_recorded: bool
    ) -> tuple[rules.Rule, rules.Saved]:
        """A rule that outlives the graph if there can be one, and what its node saved."""
        if private.function_class(node):
            return rules.function_rule(
                node, note, live, self.homes[self.by_key[node, self._numbers[node][0]]][1]
            ), live
        can_be_freed = live.lost or any(True for _ in among(live.things, torch.Tensor))
        if note and note.call and is_recorded and (can_be_freed or note.call.base):
            fresh = rules.replayed(note.call, note, node)
            if fresh is not None:
                return rules.node_rule(fresh), rules.saved_by(fresh)
        return rules.node_rule(node, rules.NOT_KEPT if note else rules.FREED), live

    def _saved_values(
        self, node: Node, operands: dict[str, Operand], saved: rules.Saved, is_live: bool
    ) -> tuple[list[Value], int]:
        """The values that it saved, and the bytes of all else. A live node also gives their numbers."""
        values, others = [], 0
        for name, thing in saved.things.items():
            for tensor in among(thing, torch.Tensor):
                value = self.by_key.get(key_of(tensor)) if is_live and tensor.requires_grad else None
                if value is not None and not value.is_known:
                    value.known = self._array(self._now(tensor))
                if value is None and name in operands:
                    value = operands[name].value
                elif value is None and tensor.requires_grad and not name.startswith("tensors"):
                    value = self.by_key.get((node, tensor.output_nr))
                values += [value] if value else []
                others += 0 if value or not tensor.ndim else tensor.numel() * tensor.element_size()
        return values, others

    def _error(self, live: rules.Saved, operands: dict[str, Operand]) -> Exception | None:
        """A saved tensor that was changed in place is a fault, unless that was an update of the weights."""
        for name, error in live.lost.items():
            value = operands[name].value if name in operands else None
            if rules.is_stale(error) and not (value in self.leaves or value in self._views_of_leaves):
                return RuntimeError(str(error).partition(" Hint")[0])
        return None

    @property
    def _views_of_leaves(self) -> list[Value]:
        views = (key for key in self.by_key if isinstance(key, tuple) and kind_of(key[0]) in ("t", "permute"))
        return [self.by_key[key] for key in views if all(is_leaf(edge) for edge, _ in edges_of(key[0]))]

    def _on_arrays(
        self, rule: rules.Rule, number: int, output: Value, edges: dict[int, tuple[str, Value]]
    ) -> Callable[[np.ndarray], dict[str, np.ndarray | None]]:
        homes = self.homes

        def on_arrays(grad: np.ndarray) -> dict[str, np.ndarray | None]:
            with private.unseen():
                grads = rule({number: as_torch(np.asarray(grad), *homes[output])})
                return {name: _gradient(grads[k], homes[value][0]) for k, (name, value) in edges.items()}

        return on_arrays


def _gradient(grad: Any, dtype: torch.dtype) -> np.ndarray | None:
    if grad is not None and not isinstance(grad, torch.Tensor):
        raise TypeError(f"Its backward returned a {type(grad).__name__}, where a tensor or None is needed.")
    if grad is not None and grad.is_complex() != dtype.is_complex:
        grad = grad.real if grad.is_complex() else grad.to(dtype)
    return None if grad is None else as_numpy(grad)


def _flat(arguments: dict[str, Any]) -> Iterator[tuple[str, Seen]]:
    """The tensors among an op's arguments. Those in a list are numbered."""
    for name, thing in arguments.items():
        if isinstance(thing, Seen):
            yield name, thing
        elif isinstance(thing, list | tuple):
            yield from ((f"{name}{k}", seen) for k, seen in enumerate(thing) if isinstance(seen, Seen))
