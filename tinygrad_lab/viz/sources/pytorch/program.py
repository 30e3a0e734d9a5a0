"""PyTorch's graph behind a tensor, as a Program."""

import functools
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ....modes import Scope
from ..program import Program, Step, Value, no_graph
from . import private
from .graph import Graph, Piece, key_of
from .notes import as_numpy, as_torch
from .rules import RECORD
from .steps import is_confirmed, step_of
from .twins import TWINS


class TorchProgram(Program):
    _graph: Graph
    shows_grads = True  # a watched step is played later, when the `.grad`s are another step's

    def __init__(self, loss: Any, nearby: Iterable[Any] = ()) -> None:
        if not loss.requires_grad:
            raise no_graph(tuple(loss.shape))
        with private.unseen(), torch.no_grad():
            tensors = [x for x in nearby if self.is_tensor(x) and not x.is_nested]
            pieces = self._read(Graph(loss, tensors))
            if self._graph.unrecorded and all(piece.kind in TWINS for piece in self._graph.pieces):
                # Backward has freed the values. They can be worked out again, if that gives the same loss.
                cautious, hopeful = (self._graph, self.steps, pieces), Graph(loss, tensors)
                hopeful.is_trusted, hopeful.unrecorded = True, []
                pieces = self._read(hopeful)
                if not all(map(is_confirmed, self.steps)):
                    self._graph, self.steps, pieces = cautious
        self.root, self.was_freed, self.paths = self._graph.root, self._graph.was_freed, {}
        self._errors = {step: piece.error for step, piece in zip(self.steps, pieces) if piece.error}
        self._link(pieces)
        self.notes = list(self._notes(pieces))

    def _read(self, graph: Graph) -> list[Piece]:
        pieces = _with_linear_layers(graph)
        self._graph, self.steps = graph, [step_of(piece, time, graph) for time, piece in enumerate(pieces)]
        return pieces

    def _link(self, pieces: list[Piece]) -> None:
        sizes = Counter(piece.note.scope for piece in pieces if piece.note)
        sizes.update(scope.parent for scope in list(sizes) if scope)
        for step, piece in zip(self.steps, pieces):
            step.output.maker, scope = step, piece.note.scope if piece.note else None
            step.scope = scope.parent if scope and sizes[scope] == 1 and _is_only_a_name(scope) else scope
            for value in dict.fromkeys(step.inputs):
                value.uses.append(step)
        for step, piece in zip(self.steps, pieces):
            if (
                step.kept and piece.note and piece.note.where.is_installed
            ):  # "layer1.out" says more than torchvision's "identity"
                step.kept.names[:] = [
                    None if _left_a_module(v, step) else n for v, n in zip(step.inputs, step.kept.names)
                ]
        ends = (value for step in self.steps for value in (*step.inputs, step.output))
        self.values = list(dict.fromkeys([*ends, self.root]))
        self._members = set(self.values)
        originals = {
            id(value.known): value for value in reversed(self.values) if value.needs_grad and value.is_known
        }
        for value in self.values:
            if not value.needs_grad and (value.is_detached or not value.uses[0].kept):
                value.original = originals.get(id(value.known))
                value.is_detached |= value.original is not None
            hooks = self._graph.hooks.get(value, {}).values()
            value.hooks = [functools.partial(_run_hook, hook, self._graph.homes[value]) for hook in hooks]

    def _notes(self, pieces: list[Piece]) -> Iterator[str]:
        if self._graph.unrecorded:
            yield "Leaves are drawn with the values that they have now, which an update may have changed."
        if any(piece.note is None for piece in pieces) and all(value.is_known for value in self.values):
            yield f"For modules as groups, source lines and hooks: {RECORD[0].lower()}{RECORD[1:]}"
        if any(value.record.type_name.startswith("complex") for value in self.values):
            yield "A complex number is drawn as a pair along a last axis: its real and its imaginary part."

    @staticmethod
    def is_tensor(thing: object) -> bool:
        return isinstance(thing, torch.Tensor)

    @staticmethod
    def to_numpy(tensor: Any) -> np.ndarray:
        with private.unseen():
            return as_numpy(tensor.detach().clone())

    def find(self, tensor: Any) -> Value | None:
        if not self.is_tensor(tensor) or tensor.is_nested:
            return None
        with private.unseen():
            graph = self._graph
            value = graph.by_key.get(key_of(tensor)) if tensor.requires_grad else graph.constant_at(tensor)
        return value if value in self._members else None

    def stored_grad(self, value: Value) -> np.ndarray | None:
        leaf = self._graph.leaves.get(value) if self.shows_grads else None
        return None if leaf is None or leaf.grad is None else self.to_numpy(leaf.grad)

    def refuse_stale(self, step: Step, written: Collection[Hashable]) -> None:
        if step in self._errors:
            raise self._errors[step]

    @contextmanager
    def undoing_hooks(self) -> Iterator[None]:
        """A hook may remove itself, or write to a `.grad`: it meets a copy, which is thrown away."""
        hooks = [(own, dict(own)) for own in self._graph.hooks.values() if own]
        grads = [(leaf, leaf.grad) for leaf in self._graph.leaves.values() if hooks]
        try:
            for leaf, grad in grads:
                leaf.grad = None if grad is None else grad.detach().clone()
            yield
        finally:
            for now, before in hooks:
                now.clear()
                now.update(before)
            for leaf, grad in grads:
                leaf.grad = grad


def _run_hook(hook: Any, home: tuple[torch.dtype, torch.device], grad: np.ndarray) -> np.ndarray:
    with private.unseen(), torch.no_grad():
        given = as_torch(np.array(grad), *home)
        changed = hook(given)
        return as_numpy(given if changed is None else changed)


def _left_a_module(value: Value, use: Step) -> bool:
    made_in = value.maker.scopes if value.maker else []
    return any(scope.module and scope not in use.scopes for scope in made_in)


def _is_only_a_name(scope: Scope) -> bool:
    """Dropout is one `mul` by a mask, but its name is the cause of the zeros."""
    return scope.module is None and "dropout" not in scope.name


def _with_linear_layers(graph: Graph) -> list[Piece]:
    """PyTorch runs a linear layer as view, t, addmm and view. They are drawn as one, and asked in turn."""
    uses = Counter(operand.value for piece in graph.pieces for operand in piece.operands.values())
    makers = {piece.output: piece for piece in graph.pieces}
    readers = {operand.value: piece for piece in graph.pieces for operand in piece.operands.values()}
    changes: dict[Piece, Piece | None] = {}

    def helper(other: Piece | None, kinds: tuple[str, ...], between: Value, core: Piece) -> Piece | None:
        """A neighbour that is part of the same call, and whose result nothing else can have seen."""
        is_own = other is not None and other.kind in kinds and uses[between] == 1 and between not in graph.met
        return other if is_own and _scope(other) is _scope(core) and other not in changes else None

    for core in graph.pieces:
        left, right = ("mat1", "mat2") if core.kind == "addmm" else ("self", "mat2")
        is_plain = core.settings.get("alpha", 1) == core.settings.get("beta", 1) == 1
        if core.kind not in ("addmm", "mm") or not is_plain or not {left, right} <= core.operands.keys():
            continue
        x, turned = core.operands[left].value, core.operands[right].value
        weight = helper(makers.get(turned), ("t",), turned, core)
        bias = core.operands.get("self") if core.kind == "addmm" else None
        if weight is None or (
            core.kind == "addmm" and (bias is None or bias.value.shape != turned.shape[1:])
        ):
            continue
        rows = helper(makers.get(x), ("view", "unsafe_view"), x, core)
        back = helper(readers.get(core.output), ("view", "unsafe_view"), core.output, core)
        if not (rows and back and _shape(rows) == (*back.output.shape[:-1], x.shape[1])):
            rows = back = None
        changes |= {piece: None for piece in (rows, weight, core) if piece}
        changes[back or core] = _linear(core, left, rows, weight, back)
    return [kept for piece in graph.pieces if (kept := changes.get(piece, piece))]


def _scope(piece: Any) -> Scope | None:
    return piece.note.scope if piece.note else None


def _shape(piece: Piece) -> tuple[int, ...]:
    return piece.operands["self"].value.shape


def _linear(core: Piece, left: str, rows: Piece | None, weight: Piece, back: Piece | None) -> Piece:
    operands = {
        "input": rows.operands["self"] if rows else core.operands[left],
        "weight": weight.operands["self"],
    }
    operands |= {"bias": core.operands["self"]} if core.kind == "addmm" else {}

    def rule(grad: Any) -> dict[str, np.ndarray | None]:
        sent: dict[str, Any] = core.rule(back.rule(grad)["self"] if back else grad)  # type: ignore[arg-type]
        found = {"weight": weight.rule(sent["mat2"])["self"]}
        found |= {"input": rows.rule(sent[left])["self"] if rows else sent[left]} if left in sent else {}
        return found | ({"bias": sent["self"]} if "bias" in operands and "self" in sent else {})

    inner = core.operands[left].value
    if rows and inner.is_known and not operands["input"].value.is_known:
        operands["input"].value.known = inner.array.reshape(_shape(rows))
    output = (back or core).output
    return replace(core, kind="linear", output=output, operands=operands, rule=rule, saved=[], other_bytes=0)
