def run(chain_backward, steps, x, grad):
    given = list(steps)
    grad_x = chain_backward(given, x, grad)
    if given != steps:
        raise RuntimeError("it changes the list `steps`, so a second call would go wrong")
    return grad_x
