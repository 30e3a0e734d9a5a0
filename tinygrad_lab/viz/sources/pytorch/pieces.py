"""Each node behind a PyTorch tensor, with its operands by name, and a rule that works on arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..program import Value
from . import functions, private, rules
from .nodes import edges_of, is_leaf, kind_of, nodes_behind
from .notes import Call, Note, Seen, among, as_numpy, as_torch, note_of
from .private import Node
from .twins import TWINS
from .values import Operand, Values, record_of

_CONSTANTS = ("self", "other", "input", "weight", "target", "index", "mask")  # of the names that nodes save

Ask = Callable[[np.ndarray], dict[str, Any]]  # from the result's gradient, the operands' or None


@dataclass(eq=False)
class Piece:
    """One result of a node. A node with several, such as split's, is drawn once for each that is used."""

    node: Node
    kind: str
    note: Note | None
    is_recorded: bool
    operands: dict[str, Operand]  # by PyTorch's names for them
    settings: dict[str, Any]  # the op's arguments, and what its node saved
    error: Exception | None  # that backward would raise here
    saved: list[Value]
    other_bytes: int  # that it saves beside those
    number: int
    output: Value
    ask: Ask


class Graph:
    def __init__(self, loss: torch.Tensor, nearby: list[torch.Tensor]) -> None:
        values = self.values = Values(loss.device)
        self.was_freed = False
        self.is_trusted = True  # are the leaves sure to be as the forward pass saw them?
        nodes = nodes_behind(loss.grad_fn) if loss.grad_fn else []
        self.root = values.at(loss.grad_fn, loss.output_nr) if nodes else values.leaf(loss)
        for edge in (edge for node in nodes for edge in edges_of(node)):
            values.at(*edge)
        self.pieces = [piece for node in nodes for piece in _Reader(self, node).pieces()]
        self.has_lost_leaves = self.was_freed and any(leaf not in values.noted for leaf in values.leaves)
        values.meet([*values.leaves.values(), *nearby, loss], self.is_trusted)


class _Reader:
    """Reads one node."""

    def __init__(self, graph: Graph, node: Node) -> None:
        self.node, self.values, self.note, self.kind = node, graph.values, note_of(node), kind_of(node)
        self.results, self.live = dict(sorted(self.values.results[node].items())), rules.saved_by(node)
        self.edges = {k: self.values.at(*e) for k, e in enumerate(node.next_functions) if e[0] is not None}
        self.names: dict[int, str] = {}  # of the edges
        graph.was_freed |= any(map(rules.is_freed, self.live.lost.values()))
        graph.is_trusted &= not self.live.lost

    def pieces(self) -> Iterator[Piece]:
        note = self.note
        for number, value in self.results.items():
            if note and number in note.results:
                self.values.seen_as(value, note.results[number])
                self.values.hooks[value] = note.hooks.get(number, {})
        call = note.call if note and note.call and self._fits(note.call) else None
        operands = self._recorded(call) if call else self._unrecorded()
        rule, saved = self._rule(call)
        settings, error = {**(call.arguments if call else {}), **saved.things}, self._error()
        kept, other_bytes = self._saved(operands, saved)
        for number, output in self.results.items():
            shared = self.node, self.kind, note, bool(call), dict(operands), settings, error, kept
            yield Piece(*shared, other_bytes, number, output, self._on_arrays(rule, number))
            other_bytes = 0

    def _fits(self, call: Call) -> bool:
        """The edges follow the order of the arguments that need a gradient."""
        shapes = [record_of(seen).shape for seen in _tensors(call).values() if seen.needs_grad]
        return shapes == [value.shape for value in self.edges.values()]

    def _recorded(self, call: Call) -> dict[str, Operand]:
        operands, edges = {}, iter(self.edges.items())
        for name, seen in _tensors(call).items():
            if seen.needs_grad:
                k, value = next(edges)
                self.names[k], operands[name] = name, self.values.seen_as(value, seen)
            else:
                operands[name] = self.values.constant(seen)
        return operands

    def _unrecorded(self) -> dict[str, Operand]:
        """Only a twin's entry knows what the edges are called."""
        is_listed = self.kind in TWINS and not private.function_class(self.node)
        names = TWINS[self.kind][0].split() if is_listed else []
        names = names[1:] if np.isscalar(self.live.things.get("self")) else names  # as in 2 ** x
        operands, leaves = {}, self.note.leaves if self.note else {}
        for k, value in self.edges.items():
            name = self.names[k] = names[k] if k < len(names) else f"tensors{k}"
            operands[name] = self.values.seen_as(value, leaves[k]) if k in leaves else Operand(value, None)
        for name in _CONSTANTS:
            tensor = self.live.things.get(name)
            if isinstance(tensor, torch.Tensor) and not tensor.requires_grad and name not in operands:
                operands[name] = self.values.constant(tensor)
        return operands

    def _rule(self, call: Call | None) -> tuple[rules.Rule, rules.Saved]:
        """A rule that outlives the graph, if there can be one, and what its node saved."""
        node, note, live, homes = self.node, self.note, self.live, self.values.homes
        if private.function_class(node):
            device = homes[next(iter(self.results.values()))][1]
            rule = functions.function_rule(node, note, live, self.results, device)
            if len(self.results) > 1:
                noise = np.random.default_rng(0).normal
                grads = {k: as_torch(noise(0, 10, v.shape), *homes[v]) for k, v in self.results.items()}
                rule = functions.additive(rule, grads, node)
            return rule, live
        can_be_freed = live.lost or next(among(live.things, torch.Tensor), None) is not None
        if note and call and (can_be_freed or call.base) and (fresh := rules.replayed(call, note, node)):
            return rules.node_rule(fresh), rules.saved_by(fresh)
        return rules.node_rule(node, rules.why_lost(note)), live

    def _saved(self, operands: dict[str, Operand], saved: rules.Saved) -> tuple[list[Value], int]:
        """The values that it saved, and the bytes of all else. A live node also gives their numbers."""
        found, others = [], 0
        tensors = [(name, x) for name, thing in saved.things.items() for x in among(thing, torch.Tensor)]
        for name, tensor in tensors:
            if saved is self.live and tensor.requires_grad and (value := self.values.find(tensor)):
                self.values.fill(value, tensor)
                found.append(value)
            elif name in operands:
                found.append(operands[name].value)
            elif tensor.requires_grad and name != "tensors" and tensor.output_nr in self.results:
                found.append(self.results[tensor.output_nr])
            elif tensor.ndim:
                others += tensor.numel() * tensor.element_size()
        return found, others

    def _error(self) -> Exception | None:
        """A saved tensor that was changed in place is a fault, unless that was an update of the weights."""
        edges = {name: self.node.next_functions[k][0] for k, name in self.names.items() if self.live.lost}
        for name, error in self.live.lost.items():
            if rules.is_stale(error) and not (name in edges and _is_weights(edges[name])):
                return RuntimeError(str(error).partition(" Hint")[0])
        return None

    def _on_arrays(self, rule: rules.Rule, number: int) -> Ask:
        homes = self.values.homes
        home, edges = (
            homes[self.results[number]],
            [(k, self.names[k], homes[v][0]) for k, v in self.edges.items()],
        )

        def ask(grad: np.ndarray) -> dict[str, Any]:
            with private.unseen():
                grads = rule({number: as_torch(np.asarray(grad), *home)})
                return {name: _gradient(grads[k], dtype) for k, name, dtype in edges}

        return ask


def _is_weights(node: Node) -> bool:
    """A leaf, or its transpose."""
    return is_leaf(node) or (kind_of(node) in ("t", "permute") and is_leaf(node.next_functions[0][0]))


def _tensors(call: Call) -> dict[str, Seen]:
    """An op's tensors by name. Those in a list are numbered, and a view that it wrote to is its base."""
    named = {}
    for name, thing in call.arguments.items():
        if isinstance(thing, Seen):
            named[name] = thing
        elif isinstance(thing, list | tuple):
            named |= {f"{name}{k}": seen for k, seen in enumerate(thing) if isinstance(seen, Seen)}
    return named | ({next(iter(named)): call.base} if call.base else {})


def _gradient(grad: Any, dtype: torch.dtype) -> np.ndarray | None:
    if grad is not None and not isinstance(grad, torch.Tensor):
        raise TypeError(f"Its backward returned a {type(grad).__name__}, where a tensor or None is needed.")
    if grad is not None and grad.is_complex() != dtype.is_complex:
        grad = grad.real if grad.is_complex() else grad.to(dtype)
    return None if grad is None else as_numpy(grad)
