import numpy as np
from tinygrad_lab.grading import answer

stable_logsumexp = answer("stable_logsumexp")  # yours once they pass; until then the references
cross_entropy_backward = answer("cross_entropy_backward")


def cross_entropy_op(logits, targets):
    """Compute the mean, over a batch, of -log(softmax(logits[i])[targets[i]]). Return (out, rule).

    `logits` has shape (batch, classes), and may hold cells as large as 1000. `targets` holds each row's
    class as an integer. It is an option and not an operand, so `rule(grad)` returns (grad_logits,) alone.

    >>> out, rule = cross_entropy_op(np.array([[1000.0, 0.0]]), np.array([1]))
    >>> float(out), rule(np.array(1.0))
    (1000.0, (array([[ 1., -1.]]),))
    """
    raise NotImplementedError
