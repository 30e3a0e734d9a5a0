import numpy as np


def run(matmul_op, grad, a, b):
    if (pair := matmul_op(a, b)) is None:
        return None
    if not isinstance(pair, tuple | list) or not callable(pair[-1]):
        raise TypeError("An op returns the pair (out, rule), in which rule is a function")
    out, rule = pair
    matmul_op(np.ones((1, 7)), np.ones((7, 1)))  # other ops run before any rule does
    rule(grad + 1.0)
    parts = rule(grad)
    if not isinstance(parts, tuple | list) or len(parts) != 2:
        raise TypeError("The rule must return the tuple (grad_a, grad_b)")
    return out, *parts
