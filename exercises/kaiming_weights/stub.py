import numpy as np


def kaiming_weights(noise, slope):
    """Scale `noise`, which was drawn with variance 1, into weights that keep the signal's mean square.

    It is (outputs, inputs) for a linear layer, or (filters, channels, height, width) for a convolution.
    The activation is z where z > 0, and slope * z elsewhere. The factor depends on the shape and the slope
    alone, and not on the numbers that were drawn.

    >>> kaiming_weights(np.array([[1.0, -2.0, 0.5, 3.0]]), 1.0)
    array([[ 0.5 , -1.  ,  0.25,  1.5 ]])
    """
    raise NotImplementedError
