"""Walk PyTorch's graph, from a `grad_fn` along its `next_functions`."""

import re

from ..program import MAX_OPS, too_many_ops
from . import private
from .private import Node


def kind_of(node: Node) -> str:
    """NativeBatchNormBackward0 is "batch_norm"."""
    name = re.sub(r"^.*::|Backward[s\d]*$", "", node.name())
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])", "_", name).lower()
    if private.function_class(node):
        return name
    name = re.sub(r"^(native|cudnn|miopen|mkldnn)_|_with_indices$", "", name)
    return "attention" if name.startswith("scaled_dot_product") else name


def edges_of(node: Node) -> list[tuple[Node, int]]:
    return [(edge, number) for edge, number in node.next_functions if edge is not None]


def is_leaf(node: Node) -> bool:
    return hasattr(node, "variable") and not node.next_functions


def nodes_behind(root: Node) -> list[Node]:
    """Oldest first. Each thread numbers its own nodes, so the edges have the last word."""
    inputs: dict[Node, list[Node]] = {}
    waiting = [root]
    while waiting:
        if (node := waiting.pop()) not in inputs:
            inputs[node] = [edge for edge, _ in edges_of(node) if not is_leaf(edge)]
            waiting += inputs[node]
        if len(inputs) > MAX_OPS:
            raise too_many_ops(MAX_OPS)
    placed: dict[Node, None] = {}
    waiting = sorted(inputs, key=private.number, reverse=True)
    while waiting:
        missing = [node for node in inputs[waiting[-1]] if node not in placed]
        if missing:
            waiting += missing
        else:
            placed.setdefault(waiting.pop())
    return list(placed)
