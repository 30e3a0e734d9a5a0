import numpy as np


def batch_norm_backward(grad, x, gamma, eps):
    axes = (0, *range(2, x.ndim))  # all but the channels
    spread = np.sqrt(x.var(axis=axes, keepdims=True) + eps)
    normal = (x - x.mean(axis=axes, keepdims=True)) / spread
    g = grad * gamma.reshape(spread.shape)
    through_mean = g.mean(axis=axes, keepdims=True)
    through_variance = normal * (g * normal).mean(axis=axes, keepdims=True)
    grad_x = (g - through_mean - through_variance) / spread
    return grad_x, (grad * normal).sum(axis=axes), grad.sum(axis=axes)
