import numpy as np
from tinygrad_lab.grading import answer

topological_sort = answer("topological_sort")  # yours once it passes; until then the reference


def play_tape(root, seed):
    """Run the backward pass from `root`, whose gradient is the array `seed`. Return nothing.

    Fill in `grad` for root, and for each tensor behind it that requires a gradient. Constants keep None.
    A tensor with parents gets the gradient of this pass alone. A leaf accumulates: it adds this pass to its
    `grad`, which starts as None, and its `grad` must be an array that nothing else shares.
    Call each rule once. Never write into `seed`, or into an array that a rule returned.

    >>> class Box:
    ...     def __init__(self, parents=(), rule=None):
    ...         self.parents, self.rule, self.requires_grad, self.grad = parents, rule, True, None
    >>> x = Box()
    >>> play_tape(Box((x, x), lambda grad: (3 * grad, 4 * grad)), np.array([1.0, 10.0]))  # 3x + 4x
    >>> x.grad
    array([ 7., 70.])
    """
    raise NotImplementedError
