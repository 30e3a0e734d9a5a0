import numpy as np


def exp_backward(grad, x):
    """Forward was out = exp(x), cell by cell. Return grad_x.

    You get the input x, not the output. `grad` has x's shape.

    >>> exp_backward(np.array([5.0]), np.array([0.0]))
    array([5.])
    """
    raise NotImplementedError
