import numpy as np


def run(cross_entropy_op, grad, logits, targets):
    if (pair := cross_entropy_op(logits, targets=targets)) is None:
        return None
    if not isinstance(pair, tuple | list) or not callable(pair[-1]):
        raise TypeError("An op returns the pair (out, rule), in which rule is a function")
    out, rule = pair
    cross_entropy_op(np.ones((2, 2)), targets=np.array([0, 1]))  # other ops run before any rule does
    rule(np.asarray(grad + 1.0))
    parts = rule(grad)
    if not isinstance(parts, tuple | list) or len(parts) != 1:
        raise TypeError("The rule must return the tuple (grad_logits,)")
    return out, *parts
