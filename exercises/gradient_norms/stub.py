import numpy as np


def gradient_norms(grad, states, w):
    """Follow the last state's gradient back through an RNN. Return its norm after 0, 1, 2, ... steps back.

    Step t made states[t] = tanh(old state @ w + something). `states` is (steps, batch, n), and `grad`,
    which is (batch, n), is the gradient of states[-1]. The loss reads no other state.
    A norm is the square root of the sum of the squares of all cells. Return steps + 1 of them, as an array
    or a list: first that of `grad` itself, and last that of the state from before the first step.

    >>> gradient_norms(np.array([[-8.0]]), np.array([[[0.5]], [[0.0]]]), np.array([[0.5]]))
    array([8. , 4. , 1.5])
    """
    raise NotImplementedError
