import numpy as np


def dropout_backward(grad, kept, p, training):
    """Forward was dropout, with a chance p (from 0, and below 1) of dropping each cell. Return grad_x.

    `kept` is the mask that was drawn: True for a cell that stayed. While `training`, dropped cells became 0
    and the others were divided by 1 - p. Otherwise x went through as it was, whatever `kept` holds.

    >>> dropout_backward(np.array([3.0, 6.0]), np.array([False, True]), 0.25, True)
    array([0., 8.])
    """
    raise NotImplementedError
