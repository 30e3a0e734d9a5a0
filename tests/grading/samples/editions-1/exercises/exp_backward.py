def exp_backward(grad, x):
    """An edition that only this workspace knows of."""
    raise NotImplementedError
