import numpy as np


def pad_backward(grad, axis, start, length):
    """Forward placed x inside zeros, at `start` along `axis`. Return grad_x.

    x had `length` cells along that axis, and `grad` has the padded shape.
    There may be no zeros at all on either side.

    >>> pad_backward(np.array([1.0, 2.0, 3.0, 4.0, 5.0]), 0, 1, 2)  # out was [0, x0, x1, 0, 0]
    array([2., 3.])
    """
    raise NotImplementedError
