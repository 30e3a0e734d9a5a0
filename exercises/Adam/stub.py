import numpy as np
from tinygrad_lab.grading import answer

adam_step = answer("adam_step")  # yours once it passes; until then the reference


class Adam:
    """An optimizer: it holds a list of parameters, and each one's own m, v and count of steps.

    `step()` moves each parameter's `data` by `adam_step`, at the rate that `self.lr` has now. It leaves
    `grad` alone. A parameter whose `grad` is None took no part: skip it, and do not count the step for it.
    `zero_grad()` sets each `grad` to None.

    >>> from types import SimpleNamespace
    >>> w = SimpleNamespace(data=np.array([1.0]), grad=np.array([100.0]))
    >>> optimizer = Adam([w], lr=0.25)
    >>> optimizer.step()
    >>> optimizer.zero_grad()
    >>> w.data, w.grad
    (array([0.75]), None)
    """

    def __init__(self, params, lr):
        raise NotImplementedError

    def step(self):
        raise NotImplementedError

    def zero_grad(self):
        raise NotImplementedError
