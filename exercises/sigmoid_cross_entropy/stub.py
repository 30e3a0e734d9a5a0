import numpy as np


def sigmoid_cross_entropy(logits, targets):
    """Return (loss, grad_logits): the loss of yes-or-no answers, and its gradient.

    Both are (examples, questions), and targets are from 0 to 1. With p = sigmoid(logit), a cell costs
    -target * log(p) - (1 - target) * log(1 - p). The loss adds up each row, and averages over the rows.
    Both results must stay finite and accurate for logits as large as 1000 or as small as -1000.

    >>> loss, grad = sigmoid_cross_entropy(np.array([[1000.0], [1000.0]]), np.array([[1.0], [0.0]]))
    >>> float(loss), grad.tolist()
    (500.0, [[0.0], [0.5]])
    """
    raise NotImplementedError
