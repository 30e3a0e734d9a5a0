import numpy as np


def rnn_step_backward(grad, out, h, x, w, u):
    """Forward was one step of an RNN: out = tanh(h @ w + x @ u). Return (grad_h, grad_w, grad_u).

    The old state h is (batch, n), and so are `out` and its gradient `grad`. The input x is (batch, m),
    w is (n, n), and u is (m, n). x is data, so it needs no gradient.

    >>> h, x, w, u = np.array([[2.0]]), np.array([[-6.0]]), np.array([[1.5]]), np.array([[0.5]])
    >>> rnn_step_backward(np.array([[10.0]]), np.tanh(h @ w + x @ u), h, x, w, u)
    (array([[15.]]), array([[20.]]), array([[-60.]]))
    """
    raise NotImplementedError
