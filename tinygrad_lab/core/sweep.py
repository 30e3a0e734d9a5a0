"""Backpropagation: visit the nodes from newest to oldest, and hand each one's gradient to its inputs.

A value that is used twice gets a gradient from each use, and the two add. Every use is newer than
the value, so by the time the sweep reaches a node, its sum is complete.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .backend import BUFFER, Array, xp
from .errors import ShapeError
from .graph import Node, Revive, Saved, history
from .modes import state
from .op import Op, Traced, Value, Values
from .sums import total

NO_GRADIENT = object()  # what a rule returns to say that nothing flows to an operand
LARGE = 4096  # bytes: see `_add_to_part`


@np.errstate(all="ignore")  # inf and NaN are ordinary values; detect_anomaly finds their source
def sweep(
    seeds: Sequence[tuple[Node, Value]],
    targets: Collection[Node] | None = None,
    retain_graph: bool = False,
    revive: Revive | None = None,
) -> dict[Node, Value]:
    """Push each seed gradient back from its node, and return what arrives at `targets`.

    The default targets are the nodes that fill a `.grad`. With `revive`, the rules run on Tensors,
    so the gradients have a history of their own and can be differentiated again.
    """
    np.setbufsize(BUFFER)  # for speed, until errstate exits
    oldest = min([node.order for node in targets]) if targets else 0
    nodes = history([node for node, _ in seeds], since=oldest)
    if targets is None:
        targets, useful = {node for node in nodes if node.owner is not None}, set(nodes)
    else:
        useful = _leading_to(targets, nodes)

    pending: dict[Node, Value] = {}  # local to this pass, so a second pass starts clean
    for node, seed in seeds:
        pending[node] = pending[node] + seed if node in pending else seed

    found = {}
    owned: set[Node] = set()  # whose pending sum is in memory that nothing else refers to
    for node in nodes:
        grad = pending.pop(node, None)
        if grad is None:
            continue
        for hook in node.hooks:
            grad = hook(grad)
        if node in targets:
            found[node] = grad
        if not useful.isdisjoint(node.inputs):
            _step(node, grad, useful, pending, owned, revive)
            if node.kept and not retain_graph:
                node.release()
    return found


def _step(node: Node, grad: Value, useful: set, pending: dict, owned: set, revive: Revive | None) -> None:
    """Run one node's rule, and add what it returns to the gradients of its inputs."""
    op = node.op
    if op._slices and revive is None and not state.taps and node.operands[0].nbytes > LARGE:
        return _add_to_part(node, grad, pending, owned)
    inputs: Sequence[Any] = node.inputs
    wanted = []
    for i, source in enumerate(inputs):
        if source in useful:
            wanted.append(i)
    values = [*node.operands, node.output]  # shapes alone, but for those that the rule reads
    for k in node.kept:
        values[k] = node.load(k, revive)
    output = values.pop()
    if node.notes and revive is None and node.notes_hold():
        results = op.fast_gradients(wanted, grad, values, node.notes)
    else:
        results = op.gradients(wanted, grad, values, output)
    for k, i in enumerate(wanted):
        source = inputs[i]
        if results[k] is not NO_GRADIENT:
            result = fit(op, results[k], source.output)
            for tap in state.taps:
                tap.on_gradient(node, i, grad, result)
            # Not `+=`: rules share arrays. Add, for one, hands the very same g to both of its operands.
            pending[source] = pending[source] + result if source in pending else result


def _add_to_part(node: Node, grad: Array, pending: dict, owned: set[Node]) -> None:
    """A slice's step, in place. Padding each of x's n rows with zeros, and adding those, would cost n²."""
    source: Any = node.inputs[0]
    if source not in owned:  # its sum so far may be shared
        so_far = pending.get(source)
        pending[source] = xp(grad).zeros(source.output.shape, grad.dtype) if so_far is None else so_far.copy()
        owned.add(source)
    part = node.op.forward(pending[source])
    part += grad


def _leading_to(targets: Collection[Node], nodes: Values) -> set[Node]:
    """The nodes whose gradient can reach a target. The others' rules need not run."""
    useful = set(targets)
    for node in reversed(nodes):
        if not useful.isdisjoint(node.inputs):
            useful.add(node)
    return useful


def fit(op: Op, grad: Value, operand: Saved) -> Value:
    """Give a rule's result the shape and dtype of its operand."""
    if not hasattr(grad, "shape"):
        raise TypeError(f"The backward rule of {op.name} returned {grad!r}, where an array is needed.")
    if grad.shape != operand.shape:
        grad = unbroadcast(op.name, grad, operand.shape)
    return grad if grad.dtype == operand.dtype else grad.astype(operand.dtype)


def unbroadcast(name: str, grad: Value, shape: tuple[int, ...]) -> Value:
    """Broadcasting uses one cell many times, so that cell's gradient is the sum over its copies."""
    added = len(grad.shape) - len(shape)
    if added < 0 or any(size not in (1, full) for size, full in zip(shape, grad.shape[added:])):
        raise ShapeError(
            f"The backward rule of {name} returned shape {grad.shape} for an operand of shape {shape}. "
            "A gradient has the shape of its operand, or a shape that the operand broadcasts to."
        )
    stretched = [added + k for k, size in enumerate(shape) if size != grad.shape[added + k]]
    axes = (*range(added), *stretched)
    summed = grad.sum(axis=axes) if isinstance(grad, Traced) or grad.dtype.kind != "f" else total(grad, axes)
    return summed.reshape(shape) if stretched else summed
