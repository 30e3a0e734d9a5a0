"""From tensors to the sweep and back: `backward`, `grad` and hooks."""

from __future__ import annotations

import itertools
import operator
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..arrays.devices import raw, xp
from ..arrays.quiet import quiet, quiet_here
from ..core.graph import Node, history
from ..core.op import Value
from ..core.record import apply, wrap
from ..core.state import state
from ..core.sweep import sweep
from ..errors import ArgumentError, ShapeError
from ..ops.shapes import Copy
from .arguments import checked, checked_methods
from .base import TensorBase, check_grad, layout_of
from .data import to_write
from .pictures import load_tensors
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


def _seed(output: Any, gradient: Any, on_tensors: bool) -> tuple[Node, Value]:
    """Where backward starts, and with which gradient. For a loss that is ∂L/∂L = 1."""
    node = _node(output, "The output")
    if gradient is None:
        if output.array.size != 1:
            raise ShapeError(
                f"backward needs one number to differentiate, but this output has shape {output.shape}, "
                "which is not a scalar. Reduce it with .sum() or .mean(), or pass a gradient of that shape."
            )
        one = output.array.copy()
        one[...] = 1
        return node, wrap(one) if on_tensors else one
    if not isinstance(gradient, TensorBase):
        raise TypeError(f"The starting gradient must be a Tensor, not {type(gradient).__name__}.")
    if gradient.shape != output.shape:
        raise ShapeError(
            f"The starting gradient has shape {gradient.shape}, but the output has {output.shape}."
        )
    gradient = to_write(output, gradient)
    return node, gradient if on_tensors else gradient.array


def _pairs(outputs: Any, gradients: Any) -> list[tuple[Any, Any]]:
    outputs = listed(outputs)
    gradients = [None] * len(outputs) if gradients is None else listed(gradients)
    if len(outputs) != len(gradients):
        raise ArgumentError(f"There are {len(outputs)} outputs, but {len(gradients)} starting gradients.")
    return list(zip(outputs, gradients))


def _differentiate(
    starts: list[tuple[Any, Any]], targets: Any, retain_graph: bool | None, create_graph: bool, deliver: Any
) -> Any:
    """Run the sweep from pairs of an output and its gradient, and call `deliver` with what it finds."""
    on_tensors = create_graph or (bool(state.listeners) and any(x.needs_tensors for x in state.listeners))
    seeds: dict[Node, Value] = {}
    for output, gradient in starts:
        node, seed = _seed(output, gradient, on_tensors)
        seeds[node] = seeds[node] + seed if node in seeds else seed
    retain, outer = create_graph if retain_graph is None else retain_graph, state.grad_enabled
    try:
        state.grad_enabled = create_graph  # the rules' own ops are recorded only for a higher derivative
        found = quiet_here().run(sweep, seeds, targets, retain, load_tensors if on_tensors else Node.load)
        return deliver(found, targets)
    except KeyboardInterrupt:
        _restore_residuals(seeds)
        raise
    finally:
        state.grad_enabled = outer


def _restore_residuals(roots: Iterable[Node]) -> None:
    """Let an interrupted pass run again, as far as the nodes' pictures hold what it has freed."""
    for node in history(roots):
        for k, array in node.residuals.items():
            node.residuals[k] = node.saved[k].picture if array is None else array


def _own(grad: Value) -> Any:
    """A gradient in memory of its own: the sweep's may be shared, or a broadcast of one cell."""
    if not isinstance(grad, TensorBase):
        return wrap(np.array(grad) if isinstance(grad, np.generic) else grad.copy())
    if state.grad_enabled and not grad.is_leaf and grad.array.flags.c_contiguous:
        return snapshot(grad)
    return apply(Copy(order="C"), grad)


def _fill_grads(found: dict[Node, Value], chosen: dict[Node, Any] | None) -> None:
    """Add each gradient to its tensor's `.grad`: all at the end, so that a pass that fails changes none."""
    with _ONE_AT_A_TIME:
        replaced, added, hooked = [], [], []
        while found:
            node, grad = found.popitem()
            tensor: Any = chosen[node] if chosen else node.owner and node.owner()
            if tensor is None or tensor.node is None:
                continue
            if tensor.node is not node:  # `.data` may have changed its shape since
                check_grad(tensor, raw(grad))
            if tensor._after_hooks:
                hooked.append(tensor)
            if tensor._grad is None:
                replaced.append((tensor, "_grad", _own(grad)))
            elif state.grad_enabled or tensor._grad.requires_grad:
                replaced.append((tensor, "_grad", tensor._grad + grad))
            else:
                added.append((tensor._grad if isinstance(grad, TensorBase) else mutable(tensor._grad), grad))
        # One call with no Python inside it, so that Ctrl-C cannot strike between two tensors.
        changes = itertools.chain(
            itertools.starmap(setattr, replaced), itertools.starmap(operator.iadd, added)
        )
        quiet().run(list, changes)
    for tensor in reversed(hooked):
        for hook in list(tensor._after_hooks):
            hook(tensor)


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
    _differentiate(_pairs(tensors, grad_tensors), chosen, retain_graph, create_graph, _fill_grads)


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

    def one_for_each(found: dict[Node, Value], _: Any) -> tuple[Any, ...]:
        for position, (x, node) in enumerate(zip(inputs, nodes)):
            if node not in found and not (materialize_grads or allow_unused):
                raise RuntimeError(
                    f"Input {position} (shape {x.shape}) was not used to compute the outputs. Pass "
                    "allow_unused=True to get None for it, or materialize_grads=True to get zeros."
                )
        return tuple([_own(found[node]) if node in found else unused(x) for x, node in zip(inputs, nodes)])

    def unused(x: Any) -> Any:
        return wrap(xp(x).zeros_like(x.array)).requires_grad_(create_graph) if materialize_grads else None

    return _differentiate(_pairs(outputs, grad_outputs), set(nodes), retain_graph, create_graph, one_for_each)


def clear_gradients(parameters: Iterable[TensorBase], set_to_none: bool) -> None:
    """backward adds to .grad, so each training step must start by clearing it."""
    for parameter in parameters:
        is_dropped = set_to_none or parameter._grad is None
        parameter._grad = None if is_dropped else parameter._grad.detach().zero_()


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
class Gradients(TensorBase):
    def backward(
        self,
        gradient: Value = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Sequence[Value] | Value = None,
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of each leaf that it depends on."""
        if gradient is None and inputs is None:
            _differentiate([(self, None)], None, retain_graph, create_graph, _fill_grads)
        else:
            backward([self], [gradient], retain_graph, create_graph, inputs)

    def retain_grad(self) -> None:
        """Fill this tensor's `.grad` too, although it is not a leaf."""
        _node(self, "A tensor that retains its gradient").owner = weakref.ref(self)

    @property
    def retains_grad(self) -> bool:
        return self.grad_fn is not None and self.grad_fn.owner is not None

    def register_hook(self, hook: Callable[[Any], Any]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is complete. A result other than None replaces it."""

        def call(grad: Value) -> Value:
            given = _own(grad)  # so that changing it in place affects no other tensor
            result = hook(given)
            result = given if result is None else result
            if not isinstance(result, TensorBase) or layout_of(result.array) != layout_of(given.array):
                raise ShapeError(
                    f"A hook must return None or a tensor like its gradient ({given.shape}, {given.dtype}), "
                    f"but it returned {result!r}."
                )
            return result if isinstance(grad, TensorBase) else raw(result)

        node = _node(self, "A tensor with a hook")
        node.hooks = hooks = node.hooks if isinstance(node.hooks, list) else []
        return RemovableHandle(hooks, call)

    def register_post_accumulate_grad_hook(self, hook: Callable[[Any], None]) -> RemovableHandle:
        """Call `hook(self)` at the end of each backward pass that adds to this leaf's `.grad`."""
        if _node(self, "A tensor with a hook").op is not None:
            raise RuntimeError("Only a leaf accumulates a .grad. For other tensors, use register_hook.")
        self._after_hooks = hooks = self._after_hooks if isinstance(self._after_hooks, list) else []
        return RemovableHandle(hooks, lambda tensor: hook(tensor))  # a function of its own for each handle
