import numpy as np


def accumulated_step(optimizer, loss_fn, pieces):
    """Make one update from a batch that comes in pieces. Return the whole batch's mean loss, as a float.

    `pieces` is a list of (inputs, targets), whose lengths may differ. loss_fn(inputs, targets) gives a
    piece's mean loss: a tensor, with arithmetic, `backward()` and `item()`. The optimizer has `zero_grad()`
    and `step()`, and its gradients may hold leftovers. The update must be the one that the whole batch
    would give. To save memory, call loss_fn once a piece, and go backward before you start on the next.

    >>> import tinygrad_lab as tl
    >>> w = tl.tensor(1.0, requires_grad=True)
    >>> pieces = [(tl.tensor([2.0, 2.0, 2.0]), tl.zeros(3)), (tl.tensor([6.0]), tl.zeros(1))]
    >>> accumulated_step(tl.optim.SGD([w], lr=0.25), lambda x, y: (w * x - y).mean(), pieces), w.item()
    (3.0, 0.25)
    """
    raise NotImplementedError
