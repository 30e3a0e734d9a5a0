"""PyTorch's names for walking the graph by hand, as in `loss.grad_fn.next_functions[0][0]`.

They are added to Node here, since backpropagation itself needs none of them.
"""

from typing import Any

from ..core.graph import Node


def number_came_first(result: Any) -> Any:
    """Note that the program wrote `2 * x`. PyTorch computes `x * 2`, and so lists x first."""
    if (node := result.node) is not None and node.inputs[0] is None:
        node.saved[0].is_number = True
    return result


def _next_functions(node: Node) -> tuple[tuple[Node | None, int], ...]:
    """The node of each operand that could have a gradient, or None where it needs none.

    The 0 beside it says which result of that node is meant, and a node here has only one.
    """
    sources = [source for i, source in enumerate(node.inputs) if node.op.reads[i] is not None]
    if getattr(node.saved[0], "is_number", False):
        sources.reverse()
    return tuple((source, 0) for source in sources)


def _variable(node: Node) -> Any:
    """The tensor whose `.grad` a leaf's node fills, or None once that tensor is gone."""
    if node.op is not None:
        raise AttributeError(f"Only a leaf's node has a variable, and this is the node of {node.name()}.")
    return node.owner and node.owner()


Node.next_functions, Node.variable = property(_next_functions), property(_variable)  # type: ignore[attr-defined]
