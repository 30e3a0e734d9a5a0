import numpy as np
from tinygrad_lab.grading import answer

unbroadcast = answer("unbroadcast")  # yours once it passes; until then the reference


def add_op(a, b):
    """Add two arrays, which NumPy may broadcast. Return (out, rule).

    `rule` is a function. Given the gradient of `out`, it returns (grad_a, grad_b), each in the shape of its
    own operand. It is called later, when other ops have run, and perhaps more than once.

    >>> out, rule = add_op(np.array([1.0, 2.0]), np.array([5.0]))
    >>> out, rule(np.array([1.0, 10.0]))
    (array([6., 7.]), (array([ 1., 10.]), array([11.])))
    """
    raise NotImplementedError
