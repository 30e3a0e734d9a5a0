import numpy as np


def batch_norm_backward(grad, x, gamma, eps):
    """Forward was batch norm, in training. Return (grad_x, grad_gamma, grad_beta).

    x is (batch, channels) or (batch, channels, height, width), and gamma and beta are (channels,). A channel
    has one mean and one variance (divided by the count), taken over all its cells in the whole batch:
        normal = (x - mean) / sqrt(variance + eps)
        out = normal * gamma + beta, with the gamma and beta of each cell's channel

    >>> batch_norm_backward(np.array([[1.0], [0.0]]), np.array([[0.0], [2.0]]), np.array([4.0]), 3.0)
    (array([[ 0.75], [-0.75]]), array([-0.5]), array([1.]))
    """
    raise NotImplementedError
