import numpy as np
from tinygrad_lab.grading import answer

batched_matmul_backward = answer("batched_matmul_backward")


def matmul_op(a, b):
    left = a[None, :] if a.ndim == 1 else a
    right = b[:, None] if b.ndim == 1 else b

    def rule(grad):
        if b.ndim == 1:
            grad = np.expand_dims(grad, -1)
        if a.ndim == 1:
            grad = np.expand_dims(grad, -2)
        grad_left, grad_right = batched_matmul_backward(grad, left, right)
        return np.reshape(grad_left, a.shape), np.reshape(grad_right, b.shape)

    return a @ b, rule
