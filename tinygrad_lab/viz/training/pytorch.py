"""How the watcher hears a PyTorch training loop. It is imported only once the program has PyTorch.

Its recorder copies nothing while ops run, but for a value that is about to be written over.
"""

import contextlib
import functools
import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from ...ops.elementary import Sigmoid, Tanh
from ...ops.fused import Gelu
from ...ops.kinks import Relu
from .._errors import TooLargeError
from .._show import picture_of, seed_of
from .._view import View
from ..analysis.backward import Backward
from ..analysis.names import name_values
from ..sources.pytorch import private
from ..sources.pytorch.nodes import edges_of, is_leaf, kind_of, nodes_behind
from ..sources.pytorch.notes import NOWHERE, WATCHED, Copier, Note, Seen, among, as_numpy, place_of
from ..sources.pytorch.private import Node
from ..sources.pytorch.program import TorchProgram
from ..sources.pytorch.recorder import Recorder, is_traced
from ..trace.builder import Options
from ..trace.flow import LiveFlow
from .engine import flat_cells
from .forward import Call, measure, norm
from .parameters import Parameters
from .readings import GRAPH_BYTES, SMALL_BATCH, Graph, Step

_ACTIVATIONS = {op.name: op for op in (Relu, Tanh, Sigmoid, Gelu)}


class _Listener(Recorder):
    key = WATCHED

    def __init__(self, on_backward: Callable[..., Any]) -> None:
        super().__init__(math.inf)
        self.on_backward, self.is_paused = on_backward, False
        self.latest: weakref.ref[torch.Tensor] | None = None  # the last result that was one number
        self._borrowed: dict[int, weakref.WeakSet[Seen]] = defaultdict(weakref.WeakSet)  # by memory

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_traced() or self.is_paused:
            return function(*args, **(kwargs or {}))
        run = functools.partial(super().__torch_function__, function, types, args, kwargs)
        if function in (torch.Tensor.backward, torch.autograd.backward):
            return self.on_backward(next(among((args, kwargs), torch.Tensor)), None, run)
        if function is torch.autograd.grad and not kwargs.get("create_graph"):
            return self.on_backward(next(among(args, torch.Tensor)), args[1], run)
        result = run()
        if type(result) is torch.Tensor and result.requires_grad and not result.ndim:
            self.latest = weakref.ref(result)
        return result

    def whereabouts(self) -> Any:
        return NOWHERE

    def share_view(self, call: Any, result: torch.Tensor) -> None:
        pass

    def see(self, tensor: torch.Tensor) -> Seen:
        seen = Seen(tensor, tensor.detach())
        if seen.place is None:
            seen.values = self.copier.copy(tensor)
        else:
            self._borrowed[tensor.untyped_storage().data_ptr()].add(seen)
        return seen

    def before_op(self, op: Any, tensors: list[torch.Tensor]) -> None:
        if tensors and private.writes_to_first(op) and place_of(tensors[0]) is not None:
            for seen in self._borrowed.pop(tensors[0].untyped_storage().data_ptr(), ()):
                seen.values = self.copier.copy(seen.values)

    def forget(self) -> None:
        self._borrowed = defaultdict(
            weakref.WeakSet, {key: own for key, own in self._borrowed.items() if own}
        )


class Tap:
    """Tells a Stepper when the backward passes and the updates happen, as the engine's Tap does."""

    def __init__(self, parameters: Parameters, optimizer: Any, stepper: Any) -> None:
        self.parameters, self.optimizer, self.stepper = parameters, optimizer, stepper
        self._listener, self._undo = _Listener(self._backward), contextlib.ExitStack()
        self._loss: torch.Tensor | None = None  # of the latest pass that reached a parameter
        self._arrived: dict[str, float | None] = {}
        self._has_filled_grads = False

    def attach(self) -> None:
        if self.optimizer is not None:
            self._undo.enter_context(self.optimizer.register_step_pre_hook(self._before_update))
            self._undo.enter_context(self.optimizer.register_step_post_hook(self._after_update))
        self._undo.enter_context(self._listener.listening())

    def detach(self) -> None:
        self._undo.close()

    def _backward(self, loss: torch.Tensor, inputs: Any, run: Callable[[], Any]) -> Any:
        """`inputs` are those of `autograd.grad`, which returns its gradients and fills no `.grad`."""
        with private.unseen():
            is_ours = (
                self._reaches(loss)
                if inputs is None
                else any(id(x) in self.parameters.owners for x in inputs)
            )
            if is_ours:
                self.stepper.before_backward(is_cleared=self._loss is not None and self._is_cleared())
                self._loss, self._has_filled_grads = loss, inputs is None
                self.stepper.during_backward(float(loss.detach().mean()))
        result = run()
        if is_ours:
            with private.unseen():
                returned = {id(x): grad for x, grad in zip(inputs or (), result or ())}
                self._arrived = self.parameters.gradients(
                    (lambda p: returned.get(id(p))) if returned else None
                )
        return result

    def _reaches(self, loss: torch.Tensor) -> bool:
        waiting, seen = [loss.grad_fn] if loss.grad_fn else [], set[Node]()
        while waiting:
            node = waiting.pop()
            if is_leaf(node) and id(node.variable) in self.parameters.owners:
                return True
            if node.name() == "CheckpointFunctionBackward":  # it hides the parameters inside it
                return True
            fresh = {edge for edge, _ in edges_of(node)} - seen
            seen |= fresh
            waiting += fresh
        return False

    def _is_cleared(self) -> bool:
        """Has zero_grad been called since the last backward pass? If not, this one adds to the same step."""
        return not (self._has_filled_grads and any(self.parameters.gradients().values()))

    def _before_update(self, optimizer: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        def heard() -> Any:
            self._listener.is_paused = False
            loss = closure()
            self._begin_update()
            return loss

        closure: Any = options.get("closure") or next(filter(callable, args[1:2]), None)
        if closure is None:
            return self._begin_update()
        return args[:1], {**options, "closure": heard}

    def _begin_update(self) -> None:
        with private.unseen():
            self.stepper.before_update()
        self._listener.is_paused = True

    def _after_update(self, *_: Any) -> None:
        self._listener.is_paused = False
        with private.unseen():
            self.stepper.after_update()

    def arrived(self) -> dict[str, float | None]:
        return self._arrived or self.parameters.gradients(lambda p: None)

    def abandoned_loss(self) -> float | None:
        """The last result that was one number, if it is not finite, and backward has not run."""
        last: Any = self._listener.latest and self._listener.latest()
        if last is None or last.isfinite():
            return None
        self._loss = last
        return last.item()

    def forget(self, only_last_pass: bool = False) -> None:
        """The values go with the graph, which the loop lets go of."""
        if self._loss is not None and self._listener.latest and self._listener.latest() is self._loss:
            self._listener.latest = None
        self._loss, self._arrived = None, {}
        self._listener.forget()

    def look(self, step: Step, weights: Any) -> None:
        """Measure the activations of the latest pass, and keep its graph."""
        with contextlib.suppress(TooLargeError):
            nodes = nodes_behind(self._loss.grad_fn) if self._loss is not None else []
            notes = {node: node.metadata[WATCHED] for node in nodes if WATCHED in node.metadata}
            shapes = {layer: tuple(own[0].shape) for layer, own in self.parameters.layers.items()}
            calls = self._calls(notes)
            measure(calls, shapes, step)
            seen = [each for note in notes.values() for each in note.all_seen() if each.values is not None]
            if step.batch < SMALL_BATCH:
                step.data = sum(norm(as_numpy(each.values)) for each in seen if self._is_data(each))
            step.graph = self._keep(seen) if notes else None
        self.parameters.blame_weights(step)

    def _is_data(self, seen: Seen) -> bool:
        model = self.parameters.model
        buffers = model.buffers() if hasattr(model, "buffers") else ()
        return not seen.needs_grad and not any(seen.tensor() is buffer for buffer in buffers)

    def _calls(self, notes: dict[Node, Note]) -> list[Call]:
        calls: dict[Node, Call] = {}
        for node, note in notes.items():
            operands = [*among(note.call.arguments if note.call else note.leaves, Seen)]
            result = next(iter(note.results.values()))
            if any(each.values is None for each in (*operands, result)):
                continue
            edges = iter(edges_of(node))
            inputs = [calls.get(next(edges, [None])[0]) if each.needs_grad else None for each in operands]
            arrays = [as_numpy(each.values) for each in operands]
            if note.call is None:  # a Function, whose other operands are known only as earlier results
                earlier = [calls[edge] for edge, _ in edges_of(node) if edge in calls]
                inputs, arrays = (
                    [*earlier, *[None] * len(arrays)],
                    [*(call.output for call in earlier), *arrays],
                )
            owners, kind = self.parameters.owners, kind_of(node)
            layers = [owners[id(each.tensor())] for each in operands if id(each.tensor()) in owners]
            is_activation = kind in _ACTIVATIONS and len(arrays) == 1
            flat = functools.partial(flat_cells, _ACTIVATIONS[kind]()) if is_activation else None
            name = note.scope.name if note.scope and not note.scope.module else kind
            calls[node] = Call(name, inputs, arrays, as_numpy(result.values), layers, flat)
        return list(calls.values())

    def _keep(self, seen: list[Seen]) -> Graph | None:
        sizes = {each.place: math.prod(each.shape) * each.dtype.itemsize for each in seen}
        if sum(sizes.values()) > GRAPH_BYTES:
            return None
        copier = Copier(math.inf)
        for each in seen:
            each.values = copier.copy(each.values)
        return functools.partial(_play, self.parameters.model, self._loss)


class _Played(TorchProgram):
    shows_grads = False  # they belong to a later step


def _play(model: Any, loss: torch.Tensor, title: str) -> View:
    program = _Played(loss)
    name_values(program, {"model": model, "loss": loss})
    return picture_of(LiveFlow(Backward(program, seed_of(program, None))), Options(), title)


class TorchParameters(Parameters):
    kind, tap = torch.Tensor, Tap

    @staticmethod
    def fits(model: Any) -> bool:
        things = list(model.values()) if isinstance(model, Mapping) else model
        return isinstance(model, torch.nn.Module) or next(among(things, torch.Tensor), None) is not None

    def array(self, tensor: Any) -> np.ndarray:
        return as_numpy(tensor)

    def grad(self, parameter: Any) -> Any:
        return parameter.grad

    def norm(self, tensor: Any) -> float:
        """On the tensor's own device, so that only one number is fetched."""
        size = float(torch.linalg.vector_norm(tensor.detach().to_dense()))
        return size if 1e-15 < size < 1e15 and tensor.itemsize >= 4 else super().norm(tensor)

    def writes(self) -> int:
        """PyTorch counts no write through `.data`, so the numbers are asked too. NaN hashes by identity."""
        return hash(tuple((private.version(p), str(float(p.detach().sum()))) for p in self.all))
