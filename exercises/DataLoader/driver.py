from itertools import islice

import numpy as np


def run(DataLoader, examples, batch_size, seed):
    """Example i is the row [i, -i], and its label is 100 + i. A seed of None asks for no shuffling."""

    def data():
        return np.arange(examples)[:, None] * [1.0, -1.0], 100 + np.arange(examples)

    def loader(x, y):
        return DataLoader(x, y, batch_size, *([] if seed is None else [np.random.default_rng(seed)]))

    def epoch(loader):
        return [(np.array(x), np.array(y)) for x, y in islice(loader, examples + 1)]

    def groups(batches):
        return [x[:, 0].tolist() for x, _ in batches]

    def order(batches):
        return [i for group in groups(batches) for i in group]

    x, y = data()
    dealer = loader(x, y)
    first, second = epoch(dealer), epoch(dealer)
    found = {
        "size of each batch": [len(rows) for rows, _ in first],
        "size of each batch, in a second epoch": [len(rows) for rows, _ in second],
        "len(loader)": len(dealer),
        "each example comes once": all(sorted(order(e)) == [*range(examples)] for e in (first, second)),
        "each label is with its example": all(np.array_equal(b, 100 - a[:, 1]) for a, b in first + second),
        "x or y was changed": not all(map(np.array_equal, (x, y), data())),
    }
    if seed is None:
        found["the order is kept"] = all(order(e) == [*range(examples)] for e in (first, second))
    elif examples >= 30 and 1 < batch_size < examples / 3:  # so that chance does not give the same batches
        sets = [{frozenset(group) for group in groups(e)} for e in (first, second)]
        runs = all(max(group) - min(group) < batch_size for group in groups(first) if group)
        found["the examples are mixed"] = not runs
        found["a second epoch mixes them anew"] = sets[0] != sets[1]
        found["the same seed gives the same order"] = groups(first) == groups(epoch(loader(*data())))
    return found
