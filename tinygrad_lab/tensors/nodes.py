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


def operand_order(node: Node) -> list[int]:
    """The operands that could have a gradient, as PyTorch lists them."""
    order = [i for i in range(len(node.inputs)) if node.op.reads[i] is not None]
    return order[::-1] if getattr(node.saved[0], "is_number", False) else order


def _next_functions(node: Node) -> tuple[tuple[Node | None, int], ...]:
    """The node of each operand, or None where it needs no gradient.

    The 0 beside it says which result of that node is meant, and a node here has only one.
    """
    return tuple((node.inputs[i], 0) for i in operand_order(node))


def _variable(node: Node) -> Any:
    """The tensor whose `.grad` a leaf's node fills, or None once that tensor is gone."""
    if node.op is not None:
        raise AttributeError(f"Only a leaf's node has a variable, and this is the node of {node.name()}.")
    return node.owner and node.owner()


Node.next_functions, Node.variable = property(_next_functions), property(_variable)  # type: ignore[attr-defined]
