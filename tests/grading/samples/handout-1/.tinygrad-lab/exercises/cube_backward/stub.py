def cube_backward(grad, x):
    """out = x ** 3.

    >>> cube_backward(1.0, 2.0)
    12.0
    """
    raise NotImplementedError
