import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

TEXTS = [  # tokens, size, width
    ([1], 2, 2), ([0, 0], 1, 2), ([1, 1], 2, 1), ([1, 0], 3, 2), ([[0, 1], [1, 1]], 2, 2), ([[2], [0]], 3, 2),
    (1, 3, 2), ([[0, 1], [0, 2]], 3, 2), ([[[2, 0]], [[2, 2]]], 4, 3), ([[[[1], [0]], [[1], [3]]]], 4, 5),
]  # fmt: skip


def cases(rng):
    def case(tokens, size, width):
        return {"table": numbers(rng, (size, width)), "tokens": np.array(tokens), "size": size}

    yield from (case(*text) for text in [*TEXTS, (rng.integers(4, size=(2, 3)), 5, 3)])
    yield from extremes(case([1, 0, 1], 2, 2) | {"grad": uneven(rng, (3, 2))}, "grad")


ADD = "np.add.at(grad_table, tokens, grad)"
SPEC = Spec(
    title="An embedding table",
    chapter=7,
    order=2,
    returns=["grad_table"],
    cases=cases,
    forward=lambda table, tokens: table[tokens],
    alternatives=[
        lambda grad, tokens, size: np.tensordot(np.eye(size)[tokens], grad, [range(tokens.ndim)] * 2)
    ],
    hints=[
        "This is gather, with a whole row in place of each cell.",
        "A frequent token's row is read many times. np.add.at takes an index of any shape.",
    ],
    mistakes=[
        ignores_grad(),
        edit("repeated_indices_overwrite", ADD, "grad_table[tokens] = grad"),
        edit(
            "repeated_indices_overwrite",
            ADD,
            "for t, g in zip(np.atleast_1d(tokens), np.atleast_2d(grad)): grad_table[t] += g",
        ),
        edit(
            "mean_instead_of_sum",
            "e, tokens, grad)",
            "e, tokens, grad / np.bincount(tokens.flat)[tokens, None])",
        ),
        edit("wrong_axis", "shape[-1]", "shape[1]", why="The width is grad's last axis, not its second."),
        edit("ignores_argument", "(size, w", "(tokens.max() + 1, w", why="The result needs `size` rows."),
    ],
)
