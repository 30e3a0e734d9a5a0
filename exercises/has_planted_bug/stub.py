import numpy as np


def has_planted_bug(f, vjp):
    """Return True if `vjp(grad, x)` is a wrong backward rule for f, and False if it is right.

    This time you choose the test inputs. f takes a matrix of any shape with at least two rows and two
    columns, and is smooth except where a cell is 0 or two cells are equal. `grad` has the shape of f(x).
    Each planted bug passes some lazy test. A rule that raises ValueError or gives the wrong shape is wrong.

    >>> has_planted_bug(np.exp, lambda grad, x: np.exp(x))  # passes whenever grad is all ones
    True
    >>> has_planted_bug(np.exp, lambda grad, x: grad * np.exp(x))
    False
    """
    raise NotImplementedError
