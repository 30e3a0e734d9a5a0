import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit

IN_ORDER = [(2, 1), (3, 2), (4, 2), (2, 3), (3, 3), (7, 3), (1, 1)]  # examples, batch size
SHUFFLED = [(30, 6), (32, 5), (41, 8), (12, 20)]


def cases(rng):
    yield from ({"examples": n, "batch_size": size, "seed": None} for n, size in IN_ORDER)
    yield from (
        {"examples": n, "batch_size": size, "seed": int(rng.integers(1, 1000))} for n, size in SHUFFLED
    )


def oracle(examples, batch_size):
    whole, rest = divmod(examples, batch_size)
    sizes = [batch_size] * whole + [rest] * (rest > 0)
    return {"size of each batch": sizes, "len(loader)": len(sizes)}


class WithAList:
    def __init__(self, x, y, batch_size, rng=None):
        self.pairs, self.cuts, self.rng = (x, y), range(batch_size, len(y), batch_size), rng

    def __len__(self):
        return len(self.cuts) + 1

    def __iter__(self):
        order = list(range(len(self.pairs[0])))
        if self.rng:
            self.rng.shuffle(order)
        return zip(*(np.split(array[order], self.cuts) for array in self.pairs))


DRAW, STARTS = "self.rng.permutation(count)", "range(0, count, self.batch_size)"
LENGTH = "int(np.ceil(len(self.x) / self.batch_size))"
SHORT = "The examples that are left over make one last, shorter batch. It counts in `len` too."
SPEC = Spec(
    title="A data loader",
    chapter=14,
    order=5,
    returns=[],
    cases=cases,
    domain=lambda examples, batch_size, seed: min(examples, batch_size, 1 if seed is None else seed) > 0,
    oracle=oracle,
    alternatives=[WithAList],
    hints=[
        "Shuffle row numbers, not the data: one order then serves both x and y.",
        "Draw the order inside `__iter__`, which runs anew for each loop. `rng.permutation(n)` gives one.",
        "Step through the order with `range(0, n, batch_size)`, and `yield` a pair for each slice of it.",
    ],
    mistakes=[
        edit(
            "last_batch_dropped", STARTS, "range(0, count - self.batch_size + 1, self.batch_size)", why=SHORT
        ),
        edit("last_batch_dropped", LENGTH, "len(self.x) // self.batch_size", why=SHORT),
        edit(
            "last_batch_dropped",
            LENGTH,
            "len(self.x) // self.batch_size",
            STARTS,
            "range(0, len(self) * self.batch_size, self.batch_size)",
            why=SHORT,
        ),
        edit(
            "one_batch_too_many",
            LENGTH,
            "len(self.x) // self.batch_size + 1",
            why="When the batch size divides the count, nothing is left over. Round the quotient up.",
        ),
        edit("counts_examples", LENGTH, "len(self.x)", why="A loader's length is its number of batches."),
        edit(
            "labels_shuffled_apart",
            "self.y[rows]",
            "self.y[start : start + self.batch_size]",
            why="Examples and labels are in different orders. Index both with the same row numbers.",
        ),
        edit(
            "shuffled_once",
            DRAW,
            f"vars(self).setdefault('order', {DRAW})",
            why="Every epoch has the same batches. Draw the order in `__iter__`, not in `__init__`.",
        ),
        edit("never_shuffled", DRAW, "np.arange(count)", why="Given an `rng`, draw the order from it."),
        edit(
            "drawn_with_replacement",
            DRAW,
            "self.rng.integers(count, size=count)",
            why="Independent draws repeat some examples and miss a third of them. Use a permutation.",
        ),
        edit(
            "generator_not_used",
            DRAW,
            "np.random.permutation(count)",
            why="Draw from `self.rng`, so that the caller's seed decides the order.",
        ),
        edit(
            "changes_input",
            "for start",
            "self.x[:], self.y[:], order = self.x[order], self.y[order], np.sort(order)\n        for start",
            why="The caller's arrays are shuffled in place. Shuffle row numbers, and leave the data alone.",
        ),
        edit("length_as_end", "start : start + self.batch_size", "start : self.batch_size"),
    ],
)
