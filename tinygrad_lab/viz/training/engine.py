"""How the watcher hears our engine's ops and backward passes. It only reads.

While ops run, it notes which arrays they used. All measuring waits for the end of the step, when the loss
and the gradients have shown whether this step deserves a close look.
"""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays.devices import Array, raw, to_device
from ...core.graph import Node, history
from ...core.op import OUTPUT, Op
from ...core.record import wrap
from ...core.state import state
from ...core.sweep import Sparse
from ...modes import Listener, Setting
from ...tensors.base import store_grad, stored_grad
from ...tensors.tensor import Tensor
from .._errors import TooLargeError
from .._show import show
from .._view import View
from ..sources.engine import EngineProgram
from ..sources.program import MAX_OPS, Kept
from ..sources.record import KEPT
from .forward import Call, is_finite, measure, norm
from .parameters import Parameters
from .readings import GRAPH_BYTES, SMALL_BATCH, Graph, Step

FLAT_SLOPE = 0.02  # of the slope at 0. For tanh that means |y| > 0.99


class _Ran(NamedTuple):
    """What one op used and made. None of it is a copy."""

    arrays: Sequence[Array]
    output: Array
    constants: list[Any]  # the operands that need no gradient, such as inputs and frozen weights


class Tap(Listener):
    """Hears a training loop, and tells a Stepper when its backward passes and its updates happen."""

    def __init__(self, parameters: Parameters, optimizer: Any, stepper: Any) -> None:
        self.parameters, self.optimizer, self.stepper = parameters, optimizer, stepper
        self._ran: weakref.WeakKeyDictionary[Node, _Ran] = weakref.WeakKeyDictionary()
        self._root: Node | None = None  # where the latest sweep began
        self._at = (-1, 0)  # where it is now
        self._arrived: dict[int, Array] = {}  # what it has sent to each parameter
        self._loss: Node | None = None  # the root of the latest sweep that reached a parameter

    def attach(self) -> None:
        if self.optimizer is not None:
            self.optimizer.step = _WatchedStep(self.optimizer, self)
        self.__enter__()

    def detach(self) -> None:
        watched = getattr(self.optimizer, "step", None)
        if isinstance(watched, _WatchedStep) and watched.tap is self:
            del self.optimizer.step
            if watched.was_own:
                self.optimizer.step = watched.step
        self.close()

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        if (node := result.node) is not None and node.op is op:
            self._ran[node] = _Ran(arrays, result.array, [x for x in operands if x.node is None])

    def on_gradient(self, node: Node, i: int, gradient: Any) -> None:
        if (node.order, -i) >= self._at:  # a sweep only moves to older nodes, so this is a new one
            self._root = node
        self._at = node.order, -i
        source: Any = node.inputs[i]
        if source.op is None and (key := id(source.owner())) in self.parameters.owners:
            if self._root is not None:
                self._begin_pass(self._root)
            part = gradient.dense() if isinstance(gradient, Sparse) else raw(gradient)
            self._arrived[key] = self._arrived[key] + part if key in self._arrived else part

    def _begin_pass(self, root: Node) -> None:
        self.stepper.before_backward(is_cleared=self._loss is not None and self._is_cleared())
        self._root, self._loss, self._arrived = None, root, {}
        loss = _value(root, self._ran)
        self.stepper.during_backward(loss.item() if loss.size == 1 else float(loss.mean()))

    def _is_cleared(self) -> bool:
        """Has zero_grad been called since the last backward pass? If not, this one adds to the same step."""
        grads = (stored_grad(p) for p in self.parameters.all if id(p) in self._arrived)
        return all(grad is None or not norm(grad.array) for grad in grads)

    def arrived(self) -> dict[str, float | None]:
        """The last pass's gradients, for a step whose `.grad`s have been cleared unseen."""
        return self.parameters.gradients(lambda p: self._arrived.get(id(p)))

    def abandoned_loss(self) -> float | None:
        """The last op's result, if it is one number that is not finite, and backward has not run."""
        last = max(self._ran, key=lambda node: node.order, default=None)
        if last is None or self._ran[last].output.size != 1 or is_finite(self._ran[last].output):
            return None
        self._loss = last
        return float(_value(last, self._ran).item())

    def forget(self, only_last_pass: bool = False) -> None:
        """Let go of a step's arrays. If it has ended late, those of the next forward pass must stay."""
        if not only_last_pass:
            self._ran.clear()
        elif self._loss is not None:
            for node in history([self._loss]):
                self._ran.pop(node, None)
        self._loss, self._arrived = None, {}

    def look(self, step: Step, weights: dict[int, Array]) -> None:
        """Measure the activations of the latest pass, and keep its graph."""
        if self._loss is not None:
            nodes = [node for node in reversed(history([self._loss])) if node in self._ran]
            self._measure(nodes, step)
            step.graph = self._keep(self._loss, nodes, weights)
        self.parameters.blame_weights(step)

    def look_back(self, result: Tensor, step: Step) -> bool:
        """Measure a pass that was not heard, if its values can all be found or computed again."""
        if result.node is None:
            return False
        try:
            ops = EngineProgram(result).steps
        except TooLargeError:
            return False
        if not ops or not all(op.complete for op in ops):
            return False
        nodes = [node for node in reversed(history([result.node])) if node.op is not None]
        for node, op in zip(nodes, ops):
            constants = [value for value in op.inputs if not value.needs_grad]
            tensors = [wrap(value.array) if value.tensor() is None else value.tensor() for value in constants]
            self._ran[node] = _Ran(op.arrays[:-1], op.arrays[-1], tensors)
        self._measure(nodes, step)
        return True

    def _measure(self, nodes: list[Node], step: Step) -> None:
        shapes = {layer: own[0].array.shape for layer, own in self.parameters.layers.items()}
        measure(self._calls(nodes), shapes, step)
        if step.batch < SMALL_BATCH:
            step.data = sum(norm(x.array) for node in nodes for x in self._ran[node].constants)

    def _calls(self, nodes: list[Node]) -> list[Call]:
        calls: dict[Node | None, Call] = {}
        for node in nodes:
            (arrays, output, constants), owners = self._ran[node], self.parameters.owners
            leaves = [x.owner() for x in node.inputs if x is not None and x.owner is not None]
            layers = [owners[id(x)] for x in (*leaves, *constants) if id(x) in owners]
            # Within SiLU, a flat sigmoid blocks nothing. Within a recurrent cell, it does.
            is_part = node.scope and not node.scope.module and not node.scope.name.endswith("_cell")
            is_activation = node.op.elementwise and len(arrays) == 1 and not is_part
            flat = functools.partial(flat_cells, node.op) if is_activation else None
            calls[node] = Call(node.op.name, [*map(calls.get, node.inputs)], arrays, output, layers, flat)
        return list(calls.values())

    def _keep(self, root: Node, nodes: list[Node], weights: dict[int, Array]) -> Graph | None:
        """Copy only what the player cannot compute again: weights, inputs and the results of impure ops."""
        copies = {id(p.array): weights[id(p)] for p in self.parameters.all if id(p) in weights}
        wanted: dict[Node, list[Array | None]] = {}
        for node in nodes:
            ran = self._ran[node]
            needed = [source is None or source not in self._ran for source in node.inputs]
            values = zip([*ran.arrays, ran.output], [*needed, not node.op.pure], node.saved)
            wanted[node] = [x if need and not saved.changed else None for x, need, saved in values]
        distinct = {id(x): x for arrays in wanted.values() for x in arrays if x is not None}
        if len(nodes) > MAX_OPS or sum(x.size * x.dtype.itemsize for x in distinct.values()) > GRAPH_BYTES:
            return None
        host = {
            key: to_device(copies[key] if key in copies else x.copy(), "cpu") for key, x in distinct.items()
        }
        for node, arrays in wanted.items():
            *operands, output = (host.get(id(x)) for x in arrays)
            KEPT.setdefault(node, Kept(operands, output, [None] * len(operands), [("", "")]))
        loss = wrap(_value(root, self._ran).copy())
        loss.node = root
        return functools.partial(_play, self.parameters, loss)


def _value(root: Node, ran: Mapping[Node, _Ran]) -> np.ndarray:
    value = ran[root].output if root in ran else root.saved[OUTPUT].picture
    return np.zeros(1) if value is None else to_device(value, "cpu")


def _play(parameters: Parameters, loss: Tensor, title: str) -> View:
    """The `.grad`s belong to a later step, so the player must not see them."""
    model = parameters.model  # noqa: F841 (`show` names tensors after its caller's variables)
    grads = [stored_grad(p) for p in parameters.all]
    try:
        for p in parameters.all:
            store_grad(p, None)
        with Setting("listeners", []):
            return show(loss, title=title)
    finally:
        for k, grad in enumerate(grads):
            store_grad(parameters.all[k], grad)


class _WatchedStep:
    """Stands in for `optimizer.step`. Nothing listens to the update itself, which keeps it fast."""

    def __init__(self, optimizer: Any, tap: Tap) -> None:
        self.optimizer, self.tap = optimizer, tap
        self.step, self.was_own = optimizer.step, "step" in vars(optimizer)

    def __call__(self, *args: Any, **options: Any) -> Any:
        stepper, listeners = self.tap.stepper, state.listeners

        def heard(closure: Callable[[], Any]) -> Any:
            with Setting("listeners", listeners):
                loss = closure()
            stepper.before_update()
            return loss

        if args and callable(args[0]):
            args = (functools.partial(heard, args[0]), *args[1:])
        elif callable(options.get("closure")):
            options["closure"] = functools.partial(heard, options["closure"])
        else:
            stepper.before_update()
        try:
            with Setting("listeners", [listener for listener in listeners if listener is not self.tap]):
                return self.step(*args, **options)
        finally:
            stepper.after_update()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the optimizer is not watched, and steps its own parameters."""
        return functools.partial, (type(self.optimizer).step, self.optimizer)


def flat_cells(op: Op, x: Array, y: Array) -> dict[str, np.ndarray]:
    """The op says which kind of activation it is, by the reasons that it gives for a blocked gradient."""
    x, y = to_device(x, "cpu"), to_device(y, "cpu")
    masks = op.blocked(0, [x], y)
    if "saturated" in masks:  # learning slows long before the slope is as small as that mask asks
        zero = np.zeros(1)
        steepest = op.backward(0, np.ones(1), [zero], op.forward(zero))
        return {"saturated": abs(op.backward(0, np.ones_like(x), [x], y)) < FLAT_SLOPE * abs(steepest)}
    return {"dead": masks["dead ReLU"]} if "dead ReLU" in masks else {}
