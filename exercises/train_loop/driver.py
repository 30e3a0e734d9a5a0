import contextlib
import gc
import weakref


@contextlib.contextmanager
def no_automatic_collection():
    """Everything that is built meanwhile stays in the youngest generation, which is quick to collect."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def run(train_loop, start, leftover_grad, loss, lr, steps):
    params = [Value(x) for x in start]  # noqa: F821 (the checker provides the exercises in `uses`)
    for param in params:
        param.grad = leftover_grad
    calls, graphs, alive = 0, [], 0

    def loss_fn():
        nonlocal calls, alive
        calls += 1
        if calls == steps:
            gc.collect(0)  # an engine may link its nodes in circles
            alive = sum(graph() is not None for graph in graphs)
        result = loss(*params)
        with contextlib.suppress(TypeError):  # a class with __slots__ cannot be watched
            graphs.append(weakref.ref(result))
        return result

    with no_automatic_collection():
        losses = train_loop(list(params), loss_fn, lr, steps)
    if losses is None:
        return None
    kept = [*losses, *(param.data for param in params)]
    return {
        "losses": [getattr(item, "data", item) if hasattr(item, "grad") else item for item in losses],
        "params": [param.data.data if hasattr(param.data, "grad") else param.data for param in params],
        "holds a graph": alive > 2 or any(hasattr(item, "grad") for item in kept),  # the last may keep a name
        "extra calls of loss_fn": max(0, calls - steps),
    }
