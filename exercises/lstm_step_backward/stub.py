import numpy as np


def lstm_step_backward(grad, scores, c):
    """Forward was out = np.stack(lstm_step(scores, c)). Return (grad_scores, grad_c).

    So grad[0] is the gradient of new_h, and grad[1] is what the next step sends straight to new_c. Each is
    (batch, n), as the old memory c is. grad_scores is (batch, 4 * n), in the order of `scores`: input gate,
    forget gate, candidate, output gate. Work the gates out again. Scores may be as large as ±1000.

    >>> lstm_step_backward(np.array([[[8.0]], [[2.0]]]), np.zeros((1, 4)), np.zeros((1, 1)))
    (array([[0., 0., 3., 0.]]), array([[3.]]))
    """
    raise NotImplementedError
