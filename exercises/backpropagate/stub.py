from tinygrad_lab.grading import answer

topological_sort = answer("topological_sort")  # yours once it passes; until then the reference


def backpropagate(root):
    """Add d root / d leaf to the `grad` of every leaf that `root` depends on. Return nothing.

    A node has `parents`, `slopes` (its local slope in each parent) and `grad`. A leaf has no parents.
    Leaves accumulate: after a second call their gradients have doubled. What you leave in the other
    nodes' `grad` is up to you, but it must not leak into the next call.
    Do a fixed amount of work for each node and edge, even when the graph is deep or reuses nodes.
    `root` itself is never a leaf.

    >>> class Node:
    ...     def __init__(self, parents=(), slopes=()):
    ...         self.parents, self.slopes, self.grad = parents, slopes, 0.0
    >>> x = Node()
    >>> y = Node([x], [2.0])  # y = 2x
    >>> backpropagate(Node([y, y], [3.0, 4.0]))  # 3y + 4y
    >>> x.grad
    14.0
    """
    raise NotImplementedError
