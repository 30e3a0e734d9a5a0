import numpy as np


def choose_rate(rates, losses):
    """Return the learning rate whose runs ended with the lowest mean validation loss.

    losses[i] holds the results of rates[i], one for each random seed. A rate is out if any of its runs
    ended in NaN or infinity, and at least one rate is not. The rates come in any order. Of several that
    tie, take the smallest.

    >>> float(choose_rate(np.array([0.01, 0.1, 1.0]), np.array([[0.9, 0.8], [0.3, 0.4], [0.1, np.nan]])))
    0.1
    """
    raise NotImplementedError
