import numpy as np
from tinygrad_lab.grading import answer

sum_backward = answer("sum_backward")  # yours once it passes; until then the reference


def sum_op(x, axis=None, keepdims=False):
    """Sum an array, as x.sum(axis, keepdims=keepdims) does. Return (out, rule).

    x has at least one axis. `axis` is an int, which may be negative, or a tuple of them, or None for all
    of them. `rule(grad)` returns a tuple with one gradient in it, since the op has one operand.

    >>> out, rule = sum_op(np.array([1.0, 2.0]))
    >>> float(out), rule(np.array(5.0))
    (3.0, (array([5., 5.]),))
    """
    raise NotImplementedError
