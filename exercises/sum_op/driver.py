import numpy as np


def run(sum_op, grad, x, axis, keepdims):
    options = {"axis": axis} if axis is not None else {}
    if (pair := sum_op(x, **options, **({"keepdims": True} if keepdims else {}))) is None:
        return None
    if not isinstance(pair, tuple | list) or not callable(pair[-1]):
        raise TypeError("An op returns the pair (out, rule), in which rule is a function")
    out, rule = pair
    sum_op(np.ones(7), axis=0)  # other ops run before any rule does
    rule(grad + 1.0)
    parts = rule(grad)
    if not isinstance(parts, tuple | list) or len(parts) != 1:
        raise TypeError("The rule must return the tuple (grad_x,)")
    return out, *parts
