import numpy as np
from tinygrad_lab.grading import answer

rnn_step_backward = answer("rnn_step_backward")  # yours once it passes; until then the reference


def rnn_backward(grad, out, h0, x, w, u):
    """Backpropagate through time. Return (grad_h0, grad_w, grad_u).

    Forward began with h = h0, of shape (batch, n), and did this for t = 0, 1, ..., at least once:
        h = tanh(h @ w + x[t] @ u)
        out[t] = h
    So x is (steps, batch, m), and `out` is (steps, batch, n). The loss may read every state: grad[t] is
    what it sends straight to out[t]. You may call `rnn_step_backward`.

    >>> zeros, w, u = np.zeros((2, 1, 1)), np.array([[0.5]]), np.array([[1.0]])
    >>> rnn_backward(np.array([[[10.0]], [[4.0]]]), zeros, zeros[0], zeros, w, u)[0]
    array([[6.]])
    """
    raise NotImplementedError
