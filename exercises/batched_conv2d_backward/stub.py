import numpy as np


def batched_conv2d_backward(grad, x, w, stride, padding):
    """Forward was a convolution layer, as nn.Conv2d has it. Return (grad_x, grad_w, grad_bias).

    x is (batch, channels, height, width), w is (filters, channels, kernel height, kernel width), and the
    bias is (filters,). First each image got `padding` zeros on all four sides. Then out[n, f, i, j] is
    bias[f], plus the sum of w[f] times the window of image n, through all its channels, whose top left
    corner is at row i * stride and column j * stride. `stride` and `padding` are integers.

    >>> x, w = np.array([1.0, 2.0]).reshape(1, 2, 1, 1), np.array([3.0, 4.0]).reshape(1, 2, 1, 1)
    >>> [part.ravel() for part in batched_conv2d_backward(np.full((1, 1, 1, 1), 10.0), x, w, 1, 0)]
    [array([30., 40.]), array([10., 20.]), array([10.])]
    """
    raise NotImplementedError
