import numpy as np


def cumsum_backward(grad):
    """Forward was out = np.cumsum(x) on a vector: out[i] = x[0] + ... + x[i]. Return grad_x.

    grad_x is the vector-Jacobian product grad @ J. Write J down for three cells, look at what the
    product does, and then do that without building J: on a long vector, the memory that you use is checked.

    >>> cumsum_backward(np.array([1.0, 10.0, 100.0]))
    array([111., 110., 100.])
    """
    raise NotImplementedError
