"""The backward pass: visit the nodes from newest to oldest, and hand each one's gradient to its inputs.

A value that is used twice gets a gradient from each use, and the two add. Every use is newer than
the value, so by the time the sweep reaches a node, its sum is complete.
"""

from collections.abc import Callable, Collection
from typing import Any

from ..arrays.devices import Shape, Wrapper
from ..arrays.routines import total
from ..errors import ShapeError
from .graph import Node, history
from .op import KERNELS, NO_GRADIENT, OUTPUT, Op, Value
from .state import state

Load = Callable[[Node], list[Value]]  # how a rule gets its residuals: as arrays, or as Tensors


def sweep(
    seeds: dict[Node, Value],
    targets: Collection[Node] | None = None,
    retain_graph: bool = False,
    load: Load = Node.load,
) -> dict[Node, Value]:
    """Push each seed gradient back from its node, and return the gradients that arrive at `targets`.

    For a loss, the seed is ∂L/∂L = 1. The default targets are the nodes that fill a `.grad`;
    `autograd.grad` names others. `retain_graph` keeps the residuals, for a second pass.
    """
    nodes = history(seeds) if targets is None else between(seeds, targets)
    needed, pending, found = set(nodes), dict(seeds), {}
    for node in nodes:
        grad = pending.pop(node, None)
        if grad is None:  # no rule sent it anything
            continue
        is_target = node.owner is not None if targets is None else node in targets
        if isinstance(grad, Sparse):
            grad = grad.finished(node, is_target)
        for hook in node.hooks:
            grad = hook(grad)
        if is_target:
            found[node] = grad
        if not needed.isdisjoint(node.inputs):  # some input is waiting for a gradient
            for source, part in chain_rule(node, grad, needed, load):
                # Not `+=`: rules share arrays. Add, for one, hands the very same g to both operands.
                pending[source] = pending[source] + part if source in pending else part
            if node.residuals and not retain_graph:
                node.release()
    return found


def chain_rule(node: Node, grad: Value, needed: set[Node], load: Load) -> list[tuple[Any, Value]]:
    """Run one node's rule. Returns each needed input, with what this use adds to its gradient."""
    wanted = []
    for i, source in enumerate(node.inputs):
        if source in needed:
            wanted.append(i)
    operands, parts = load(node), []
    output = operands.pop()
    for k, part in enumerate(node.rule.gradients(wanted, grad, operands, output)):
        if part is not NO_GRADIENT:
            source = node.inputs[wanted[k]]
            like = source.saved[OUTPUT]  # type: ignore[union-attr]
            if getattr(part, "shape", None) != like.shape or part.dtype is not like.dtype:
                part = fit(node.op, part, like)
            parts.append((source, part))
            for listener in state.listeners:
                listener.on_gradient(node, wanted[k], part)
    return parts


def between(roots: Collection[Node], targets: Collection[Node]) -> list[Node]:
    """The nodes on some path from a root back to a target. The others' rules need not run."""
    nodes, reaching = history(roots, since=min([t.order for t in targets], default=0)), set(targets)
    for node in reversed(nodes):
        if not reaching.isdisjoint(node.inputs):
            reaching.add(node)
    return [node for node in nodes if node in reaching]


def fit(op: Op, grad: Value, operand: Any) -> Value:
    """Give a rule's result the shape and dtype of its operand."""
    if not hasattr(grad, "shape"):
        raise TypeError(f"The backward rule of {op.name} returned {grad!r}, where an array is needed.")
    if grad.shape != operand.shape:
        grad = unbroadcast(op.name, grad, operand.shape)
    return grad if grad.dtype == operand.dtype else grad.astype(operand.dtype)


def unbroadcast(name: str, grad: Value, shape: Shape) -> Value:
    """Broadcasting uses one cell many times, so that cell's gradient is the sum over its copies."""
    added = len(grad.shape) - len(shape)
    if added < 0 or any(size not in (1, full) for size, full in zip(shape, grad.shape[added:])):
        raise ShapeError(
            f"The backward rule of {name} returned shape {grad.shape} for an operand of shape {shape}. "
            "A gradient has the shape of its operand, or a shape that the operand broadcasts to."
        )
    stretched = [added + k for k, size in enumerate(shape) if size != grad.shape[added + k]]
    axes = (*range(added), *stretched)
    is_tensor = isinstance(grad, Wrapper)
    summed = grad.sum(axes) if is_tensor else KERNELS.get(total, total)(grad, axes)  # the same sum
    return summed.reshape(shape) if stretched else summed


class Sparse:
    """A gradient that is zero but for a few windows, as that of x[0] is. Such gradients add cheaply."""

    def dense(self) -> Value:
        """The same gradient as an ordinary array."""
        raise NotImplementedError

    def finished(self, node: Node, is_wanted: bool) -> Value:
        """The complete gradient of `node`, in a form that its hooks, its rule and the caller can use."""
        raise NotImplementedError
