import numpy as np


def lstm_step(scores, c):
    """Take one step of an LSTM, from its scores and its old memory c. Return (new_h, new_c).

    c is (batch, n). `scores` is (batch, 4 * n): n columns each for the input gate, the forget gate, the
    candidate and the output gate, in that order. A gate is the sigmoid of its scores, and the candidate is
    their tanh. The new memory is the share of the old one that the forget gate keeps, plus the share of the
    candidate that the input gate lets in. new_h is the output gate's share of the new memory's tanh.
    Scores may be as large as 1000, of either sign.

    >>> lstm_step(np.array([[0.0, 1000.0, -1000.0, -1000.0]]), np.array([[3.0]]))
    (array([[0.]]), array([[2.5]]))
    """
    raise NotImplementedError
