import numpy as np


def standardize_inputs(x, train):
    """Shift and scale each column of x by the mean and the standard deviation of that column in `train`.

    Both are (examples, features). The standard deviation divides by the number of examples. A column that
    is constant in `train` has none to divide by: shift it, and do not scale it.

    >>> standardize_inputs(np.array([[50.0, 9.0]]), np.array([[10.0, 7.0], [30.0, 7.0]]))
    array([[3., 2.]])
    """
    raise NotImplementedError
