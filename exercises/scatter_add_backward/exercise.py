import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers


def cases(rng):
    def case(index, size, row=()):
        return {"x": numbers(rng, (len(index), *row)), "index": np.array(index), "size": size}

    for index, size in (([1], 2), ([0, 0], 1), ([1, 2, 0], 3), ([2, 0, 2], 4), (rng.integers(4, size=7), 5)):
        yield from (case(index, size, row) for row in ((), (2,)))
    yield from (case([1, 0], 2, (1,)), case([2, 2], 3, (3,)))
    yield from extremes(case([1, 0, 1], 2) | {"grad": numbers(rng, (2,))}, "grad")


SPEC = Spec(
    title="Scatter-add: gather again",
    chapter=7,
    order=3,
    cases=cases,
    domain=lambda x, index: x.ndim <= 2 and index.ndim == 1,
    forward=lambda x, index, size: np.eye(size)[index].T @ x,
    alternatives=[lambda grad, index: [grad[i] for i in index]],
    hints=[
        "x[i] went into exactly one cell of the output, with slope 1.",
        "This forward pass is gather's backward pass. Adjoints come in pairs.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "mean_instead_of_sum",
            "grad[index]",
            "(grad[index].T / (index == index[:, None]).sum(0)).T",
            why="Cells that were added together do not share the gradient: each gets all of it.",
        ),
        edit(
            "repeat_listed_once",
            "grad[index]",
            "grad[sorted(set(index))]",
            why="It reads each position once, in rising order. Each x[i] needs grad at its own index[i].",
        ),
        edit(
            "ignores_argument",
            "grad[index]",
            "grad",
            why="It returns grad as it came, whatever `index` says.",
        ),
    ],
)
