"""PyTorch's graph behind a tensor, as a Program."""

import functools
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ....modes import Scope
from ..program import Program, Step, Value, no_graph
from . import private
from .linear import with_linear_layers
from .notes import as_numpy, as_torch
from .pieces import Graph, Piece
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
            if self._graph.has_lost_leaves and all(piece.kind in TWINS for piece in self._graph.pieces):
                # Backward has freed the values. They can be worked out again, if that gives the same loss.
                cautious, hopeful = (self._graph, self.steps, pieces), Graph(loss, tensors)
                hopeful.is_trusted, hopeful.has_lost_leaves = True, False
                pieces = self._read(hopeful)
                if not all(map(is_confirmed, self.steps)):
                    self._graph, self.steps, pieces = cautious
        self.root, self.was_freed, self.paths = self._graph.root, self._graph.was_freed, {}
        self._errors = {step: piece.error for step, piece in zip(self.steps, pieces) if piece.error}
        self._link(pieces)
        self.notes = list(self._notes(pieces))

    def _read(self, graph: Graph) -> list[Piece]:
        pieces = with_linear_layers(graph)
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
            hooks = self._graph.values.hooks.get(value, {}).values()
            value.hooks = [
                functools.partial(_run_hook, hook, self._graph.values.homes[value]) for hook in hooks
            ]

    def _notes(self, pieces: list[Piece]) -> Iterator[str]:
        if self._graph.has_lost_leaves:
            yield "Leaves are drawn with the values that they have now, which an update may have changed."
        if any(piece.note is None for piece in pieces) and all(value.is_known for value in self.values):
            yield f"For modules as groups, source lines and hooks: {RECORD[0].lower()}{RECORD[1:]}"
        if any(piece.kind == "backward_hook_function" for piece in pieces):
            yield "Modules' backward hooks are not run. If one changes a gradient, that change is not drawn."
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
            value = self._graph.values.find(tensor)
        return value if value in self._members else None

    def stored_grad(self, value: Value) -> np.ndarray | None:
        leaf = self._graph.values.leaves.get(value) if self.shows_grads else None
        return None if leaf is None or leaf.grad is None else self.to_numpy(leaf.grad)

    def refuse_stale(self, step: Step, written: Collection[Hashable]) -> None:
        if step in self._errors:
            raise self._errors[step]

    @contextmanager
    def undoing_hooks(self) -> Iterator[None]:
        """A hook may remove itself, or write to a `.grad`: it meets a copy, which is thrown away."""
        hooks = [(own, dict(own)) for own in self._graph.values.hooks.values() if own]
        grads = [(leaf, leaf.grad) for leaf in self._graph.values.leaves.values() if hooks]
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
