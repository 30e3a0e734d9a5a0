import tracemalloc

LONG = 500  # from here on, even a Jacobian of booleans takes far more memory than any list of the cells


def with_peak(function, grad):
    """The result, and the most bytes that were held at once to compute it."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        return function(grad), tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def run(cumsum_backward, grad):
    if len(grad) < LONG:
        return cumsum_backward(grad)
    for _ in range(2):  # a first call may also import or cache something
        grad_x, peak = with_peak(cumsum_backward, grad)
        if peak < 0.75 * len(grad) ** 2:
            return grad_x
    raise RuntimeError("too much memory: it holds as much as a whole Jacobian would take")
