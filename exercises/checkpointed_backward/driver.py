import weakref


def run(checkpointed_backward, f, vjp, x, grad, steps, every):
    results, calls, calls_before_backward, peak = weakref.WeakValueDictionary(), 0, None, 0

    def counted(x):
        nonlocal calls, peak
        results[calls] = out = f(x)
        calls, peak = calls + 1, max(peak, len(results))
        return out

    def noted(g, x):
        nonlocal calls_before_backward
        if calls_before_backward is None:
            calls_before_backward = calls
        return vjp(g, x)

    grad_x = checkpointed_backward(counted, noted, x, grad, steps, every)
    if calls_before_backward is not None:  # an input that was not recomputed was kept, if only as a copy
        peak = max(peak, steps - 1 - (calls - calls_before_backward))
    return grad_x, calls > 2 * steps, peak > steps / every + 2 * every + 3
