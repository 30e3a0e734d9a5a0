import numpy as np


class DataLoader:
    """Deal out the examples in batches. Row i of the array `x` is one example, and y[i] is its label.

    Each `for` loop over a loader is one epoch: it gives pairs of arrays (x_batch, y_batch), in which every
    example comes exactly once. Batches have `batch_size` rows, but the last may have fewer.
    With a NumPy generator `rng`, each epoch draws a new order from it. With None, the order is kept.
    `len` gives the number of batches. Leave `x` and `y` as they are.

    >>> loader = DataLoader(np.array([[0.0], [1.0], [2.0]]), np.array([7, 8, 9]), 2)
    >>> len(loader), [labels.tolist() for _, labels in loader]
    (2, [[7, 8], [9]])
    """

    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng

    def __len__(self):
        raise NotImplementedError

    def __iter__(self):
        raise NotImplementedError
