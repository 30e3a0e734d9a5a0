NAMES = [  # from the loss backwards, so that the first wrong result is the one to mend
    "logits", "w2", "b2", "dropped", "hidden", "scaled", "gamma", "beta", "normal", "spread", "variance",
    "centred", "mean", "z", "w1",
]  # fmt: skip


def run(network_backward, x, targets, kept, p, w1, gamma, beta, w2, b2):
    found = network_backward(x, targets, kept, p, w1, gamma, beta, w2, b2)
    if found is None:
        return None
    if not isinstance(found, dict):
        raise TypeError(f"Return a dict from names to gradients, not this {type(found).__name__}.")
    if missing := [name for name in NAMES if name not in found]:
        raise LookupError(f"Still to do: the gradients of {', '.join(missing)}.")
    return {f"grad_{name}": found[name] for name in NAMES}
