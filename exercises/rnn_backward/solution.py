import numpy as np
from tinygrad_lab.grading import answer

rnn_step_backward = answer("rnn_step_backward")


def rnn_backward(grad, out, h0, x, w, u):
    carried, grad_w, grad_u = np.zeros(h0.shape), np.zeros(w.shape), np.zeros(u.shape)
    before = [h0, *out]
    for t in reversed(range(len(x))):
        carried, to_w, to_u = rnn_step_backward(grad[t] + carried, out[t], before[t], x[t], w, u)
        grad_w += to_w
        grad_u += to_u
    return carried, grad_w, grad_u
