import numpy as np


def hessian_vector_product(gradient, x, v):
    """Return H @ v, where H is the matrix of second derivatives of some loss at the vector x.

    `gradient(x)` returns that loss's gradient. H @ v is the rate at which the gradient changes as x moves
    along v, so call `gradient` at most twice, however long x is. Use a central difference with a step
    of about 1e-5, in float64: x may be float32. v is not all zeros.

    >>> hessian_vector_product(lambda x: 3 * x**2, np.array([1.0, 2.0]), np.array([1.0, 10.0])).round(4)
    array([  6., 120.])
    """
    raise NotImplementedError
