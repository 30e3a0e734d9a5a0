import numpy as np


def batched_conv2d_backward(grad, x, w, stride, padding):
    (height, width), (tall, wide) = x.shape[2:], w.shape[2:]
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    grad_padded, grad_w = np.zeros(padded.shape), np.zeros(w.shape)
    for i, j in np.ndindex(grad.shape[2:]):
        window = np.s_[:, :, i * stride : i * stride + tall, j * stride : j * stride + wide]
        g = grad[:, :, i, j]
        grad_padded[window] += np.einsum("nf,fcuv->ncuv", g, w)
        grad_w += np.einsum("nf,ncuv->fcuv", g, padded[window])
    grad_x = grad_padded[:, :, padding : padding + height, padding : padding + width]
    return grad_x, grad_w, grad.sum(axis=(0, 2, 3))
