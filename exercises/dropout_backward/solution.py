import numpy as np


def dropout_backward(grad, kept, p, training):
    if not training:
        return grad
    return np.where(kept, grad, 0.0) / (1 - p)
