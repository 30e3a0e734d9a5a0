import numpy as np
from tinygrad_lab.grading import answer

Tensor = answer("Tensor")  # your engine from chapter 13 once it passes; until then the reference


def train_epoch(model, loader, optimizer):
    """Take one step for each batch of `loader`. Return the mean loss per example, as a float.

    A batch is a pair of arrays: inputs, and their classes. `model` maps a Tensor of inputs to a Tensor of
    logits, and the loss is their cross-entropy. Call the model once for a batch, and count the loss that it
    had before its step. Batches may differ in size, and the parameters' `grad` may hold leftovers.

    >>> from types import SimpleNamespace
    >>> w = Tensor([[0.0, 0.0]], requires_grad=True)
    >>> still = SimpleNamespace(zero_grad=lambda: None, step=lambda: None)
    >>> round(train_epoch(lambda x: x @ w, [(np.array([[4.0]]), np.array([1]))], still), 3), w.grad
    (0.693, array([[ 2., -2.]]))
    """
    raise NotImplementedError
