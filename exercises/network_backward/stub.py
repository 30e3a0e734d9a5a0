import numpy as np


def network_backward(x, targets, kept, p, w1, gamma, beta, w2, b2):
    """Forward is written out below, and the loss is the mean cross-entropy of `logits` and `targets`.

    Return a dict from each of these names to the loss's gradient in that array, in that array's shape:
        logits, w2, b2, dropped, hidden, scaled, gamma, beta, normal, spread, variance, centred, mean, z, w1
    x is (batch, inputs), and `targets` holds each row's class. No cell of `scaled` is exactly 0.

    >>> x, kept, one = np.array([[-1.0], [1.0]]), np.array([[True], [True]]), np.ones(1)
    >>> last_layer = np.zeros((1, 2)), np.zeros(2)
    >>> found = network_backward(x, np.array([0, 0]), kept, 0.5, one[None], one, 3 * one, *last_layer)
    >>> found["b2"], found["w2"].round(3)
    (array([-0.5,  0.5]), array([[-3.,  3.]]))
    """
    z = x @ w1
    mean = z.mean(axis=0)
    centred = z - mean
    variance = (centred**2).mean(axis=0)
    spread = np.sqrt(variance + 1e-5)
    normal = centred / spread
    scaled = normal * gamma + beta
    hidden = np.maximum(scaled, 0)
    dropped = hidden * kept / (1 - p)
    logits = dropped @ w2 + b2  # noqa: F841 (start from here)

    raise NotImplementedError
