import numpy as np


def concatenate_backward(grad, axis, length_a):
    """Forward was out = np.concatenate([a, b], axis). Return (grad_a, grad_b).

    a had `length_a` cells along that axis, and b had the rest; either may have none. `axis` may be negative.

    >>> concatenate_backward(np.array([1.0, 2.0, 3.0]), 0, 1)
    (array([1.]), array([2., 3.]))
    """
    raise NotImplementedError
