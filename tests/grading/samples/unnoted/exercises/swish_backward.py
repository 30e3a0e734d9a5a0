import numpy as np


def swish_backward(grad, x):
    """Forward was s = 1 / (1 + exp(-x)), then out = x * s. Return grad_x.

    x reaches out along two paths: directly, and through the sigmoid s. Follow each path back,
    and combine what arrives.

    >>> swish_backward(np.array([6.0]), np.array([0.0]))
    array([3.])
    """
    raise NotImplementedError
