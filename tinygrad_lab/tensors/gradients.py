"""From tensors to the sweep and back: `backward`, `grad` and hooks."""

from __future__ import annotations

import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ..core.backend import quiet, xp
from ..core.errors import ArgumentError, ShapeError
from ..core.graph import Node, Unread
from ..core.modes import Setting, state
from ..core.op import Value, Values, raw
from ..core.sweep import sweep
from ..ops.shapes import Copy
from .arguments import checked, checked_methods
from .base import TensorBase, layout_of, revive, wrap
from .products import Products
from .writes import mutable, snapshot

_ONE_AT_A_TIME = threading.RLock()  # two threads adding to one .grad would lose a share


def listed(value: Any) -> list[Any]:
    return list(value) if not isinstance(value, TensorBase) and hasattr(value, "__iter__") else [value]


def _node(tensor: Any, role: str) -> Node:
    if not isinstance(tensor, TensorBase):
        raise TypeError(f"{role} must be a Tensor, not {type(tensor).__name__}.")
    if (node := tensor.node) is None:
        raise RuntimeError(
            f"{role} (shape {tensor.shape}) does not require grad, so it is not in any graph. Give the "
            "inputs requires_grad=True, and check for no_grad, detach(), .item() or argmax on the way."
        )
    return node


def _seed(output: Any, gradient: Any) -> Any:
    """The gradient that backward starts from. For a loss it is ∂L/∂L = 1."""
    if gradient is None:
        if output._array.size != 1:
            raise ShapeError(
                f"backward needs one number to differentiate, but this output has shape {output.shape}, "
                "which is not a scalar. Reduce it with .sum() or .mean(), or pass a gradient of that shape."
            )
        return wrap(xp(output._array).ones(output.shape, output._array.dtype))
    if not isinstance(gradient, TensorBase):
        raise TypeError(f"The starting gradient must be a Tensor, not {type(gradient).__name__}.")
    if gradient.shape != output.shape:
        raise ShapeError(
            f"The starting gradient has shape {gradient.shape}, but the output has {output.shape}."
        )
    return gradient if layout_of(gradient._array) == layout_of(output._array) else output._to_write(gradient)


def _run(
    outputs: Any, gradients: Any, targets: set[Node] | None, retain_graph: bool | None, create_graph: bool
) -> dict[Node, Value]:
    outputs = listed(outputs)
    gradients = [None] * len(outputs) if gradients is None else listed(gradients)
    if len(outputs) != len(gradients):
        raise ArgumentError(f"There are {len(outputs)} outputs, but {len(gradients)} starting gradients.")
    on_tensors = create_graph or any(tap.needs_tensors for tap in state.taps)
    seeds = []
    for y, gradient in zip(outputs, gradients):
        node, seed = _node(y, "The output"), _seed(y, gradient)
        seeds.append((node, seed if on_tensors else seed._array))
    retain = create_graph if retain_graph is None else retain_graph
    with Setting("grad_enabled", create_graph):
        return sweep(seeds, targets, retain, revive if on_tensors else None)


def _own(grad: Value, create_graph: bool = False) -> Any:
    """A gradient in memory of its own: the sweep's may be shared, or a broadcast of one cell."""
    if isinstance(grad, Products):
        if create_graph and not grad.is_leaf and grad._array.flags.c_contiguous:
            return snapshot(grad)
        with Setting("grad_enabled", create_graph):
            return Copy(order="C")(grad)
    return wrap(xp(grad).array(grad, order="C"))


@checked
def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf, or of `inputs` alone."""
    chosen = None if inputs is None else {_node(x, "An input"): x for x in listed(inputs)}
    if grad_tensors is not None:  # copy them, since one may be a .grad that this pass adds to
        grad_tensors = [g if not isinstance(g, TensorBase) else snapshot(g) for g in listed(grad_tensors)]
    found = _run(tensors, grad_tensors, None if chosen is None else set(chosen), retain_graph, create_graph)
    with _ONE_AT_A_TIME:
        while found:  # only now, so that a pass that fails changes no .grad
            node, grad = found.popitem()
            tensor: Any = chosen[node] if chosen else node.owner and node.owner()
            if tensor is not None and tensor._node is not None:
                _accumulate(tensor, node, grad, create_graph)


def _accumulate(tensor: Any, node: Node, grad: Value, create_graph: bool) -> None:
    if tensor._grad is None and tensor._node is node:
        tensor._grad = _own(grad, create_graph)
    elif tensor._grad is None:  # `.data` has changed since, so let the setter check the fit
        tensor.grad = _own(grad, create_graph)
    elif isinstance(grad, TensorBase) or tensor._grad.requires_grad:
        with Setting("grad_enabled", create_graph):
            tensor.grad = tensor._grad + grad
    else:
        quiet().run(operator.iadd, mutable(tensor._grad), grad)


@checked
def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,  # many gradient penalties spell this default out
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradient of `outputs` for each of `inputs`, and leave every `.grad` alone.

    With `create_graph`, the results have a history, so they can be differentiated in turn.
    """
    if not only_inputs:
        raise ArgumentError("grad never fills a .grad, so only_inputs must be True. Call backward for that.")
    inputs = listed(inputs)
    nodes = [_node(x, "An input") for x in inputs]
    found = _run(outputs, grad_outputs, set(nodes), retain_graph, create_graph)
    results = []
    for position, (x, node) in enumerate(zip(inputs, nodes)):
        if node in found:
            results.append(_own(found[node], create_graph))
        elif materialize_grads:
            results.append(wrap(xp(x._array).zeros_like(x._array)).requires_grad_(create_graph))
        elif allow_unused:
            results.append(None)
        else:
            raise RuntimeError(
                f"Input {position} (shape {x.shape}) was not used to compute the outputs. Pass "
                "allow_unused=True to get None for it, or materialize_grads=True to get zeros."
            )
    return tuple(results)


class RemovableHandle:
    """Undoes the registration of a hook: call `remove()`, or use it in a `with` block."""

    def __init__(self, hooks: list[Any], hook: Any) -> None:
        self._hooks, self._hook = hooks, hook
        hooks.append(hook)

    def remove(self) -> None:
        self._hooks[:] = [hook for hook in self._hooks if hook is not self._hook]

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


@checked_methods
class Gradients(Products):
    @staticmethod
    def _differentiate(op: Any, wanted: Sequence[int], grad: Value, operands: Values) -> Values:
        """A fused op's gradients on Tensors: those of its plain definition, run again."""
        with Setting("grad_enabled", True):
            # The gradients do not depend on a value that `reads` leaves out, so zeros can stand for it.
            xs = [
                wrap(xp(raw(grad)).zeros(x.shape, x.dtype)) if isinstance(x, Unread) else x for x in operands
            ]
            xs = [x.clone().requires_grad_() if i in wanted else x for i, x in enumerate(xs)]
            y = op.definition(*xs)
        found = sweep([(y.node, grad)], {xs[i].node for i in wanted}, True, revive)
        return [found[xs[i].node] for i in wanted]

    def backward(
        self,
        gradient: Value = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Sequence[Value] | Value = None,
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of each leaf that it depends on."""
        backward([self], [gradient], retain_graph, create_graph, inputs)

    def retain_grad(self) -> None:
        """Fill this tensor's `.grad` too, although it is not a leaf."""
        _node(self, "A tensor that retains its gradient").owner = weakref.ref(self)

    def register_hook(self, hook: Callable[[Any], Any]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is complete. A result other than None replaces it."""

        def call(grad: Value) -> Value:
            given = _own(grad, state.grad_enabled)  # so that changing it in place affects no other tensor
            result = hook(given)
            result = given if result is None else result
            if not isinstance(result, TensorBase) or layout_of(result._array) != layout_of(given._array):
                raise ShapeError(
                    f"A hook must return None or a tensor like its gradient ({given.shape}, {given.dtype}), "
                    f"but it returned {result!r}."
                )
            return result if isinstance(grad, TensorBase) else raw(result)

        node = _node(self, "A tensor with a hook")
        node.hooks = hooks = node.hooks if isinstance(node.hooks, list) else []
        return RemovableHandle(hooks, call)
