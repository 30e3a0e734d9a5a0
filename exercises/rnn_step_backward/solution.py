def rnn_step_backward(grad, out, h, x, w, u):
    grad_sum = grad * (1 - out**2)
    return grad_sum @ w.T, h.T @ grad_sum, x.T @ grad_sum
