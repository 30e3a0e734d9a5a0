import numpy as np


class Descent:
    def __init__(self, weight):
        self.weight, self.steps = weight, 0

    def zero_grad(self):
        self.weight.grad = None

    def step(self):
        self.steps += 1
        if self.weight.grad is not None:
            self.weight.data = self.weight.data - 0.5 * self.weight.grad


def run(train_epoch, batches, weight, has_leftover_grad):
    """The model is x @ weight, and the optimizer plain descent at the rate 0.5."""
    weight, calls = Tensor(weight, requires_grad=True), []  # noqa: F821 (the checker provides what is in `uses`)
    weight.grad = np.array([[1.0, -1.0]]) if has_leftover_grad else None

    def model(x):
        calls.append(x)
        return x @ weight

    optimizer = Descent(weight)
    loss = train_epoch(model, [(np.array(x), np.array(y)) for x, y in batches], optimizer)
    if loss is None:
        return None
    is_tensor = hasattr(loss, "parents")
    return {
        "weight after the epoch": weight.data,
        "mean loss": loss.data if is_tensor else loss,
        "it returned a Tensor": is_tensor,
        "steps": optimizer.steps,
        "calls of the model": len(calls),
    }
