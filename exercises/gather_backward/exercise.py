import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

PICKS = [
    ([0], 1), ([1], 2), ([0, 0], 1), ([1, 0], 3), ([1, 1], 2), ([2, 0, 2], 4), ([1, 2, 0], 3),
    ([3, 0, 3, 1, 3], 4), ([1, 1, 1, 1], 2), ([299, 0, 299], 300),
]  # fmt: skip


def cases(rng):
    def case(index, size):
        return {"x": np.zeros(size), "index": np.array(index), "size": size}

    yield from (case(*pick) for pick in [*PICKS, *((rng.integers(6, size=n), 7) for n in (4, 9))])
    yield from extremes(case([1, 0, 1], 2) | {"grad": numbers(rng, (3,))}, "grad")
    yield case([0, 1, 0], 2) | {"grad": np.full(3, numbers(rng, ()))}


ADD = "np.add.at(grad_x, index, grad)"
SPEC = Spec(
    title="Gather: scatter and add",
    chapter=7,
    order=1,
    cases=cases,
    domain=lambda x, index: x.ndim == index.ndim == 1,
    forward=lambda x, index: x[index],
    alternatives=[lambda grad, index, size: np.bincount(index, grad, size)],
    hints=[
        "Start from zeros in x's shape, and send each gradient back to the cell that was read.",
        "A cell that was read twice gets two gradients. Try `z[[0, 0]] += 1` on zeros, and look at z.",
        "`np.add.at(grad_x, index, grad)` adds once for every entry of index. So does a plain loop.",
    ],
    mistakes=[
        ignores_grad(),
        edit("repeated_indices_overwrite", ADD, "grad_x[index] = grad"),
        edit("repeated_indices_overwrite", ADD, "grad_x[index[::-1]] = grad[::-1]"),
        edit("mean_instead_of_sum", "x, index, grad)", "x, index, grad / np.bincount(index)[index])"),
        edit("not_the_derivative", ADD, "return grad[index]", why="It gathers again. The adjoint scatters."),
        edit(
            "ignores_argument", "zeros(size)", "zeros(max(index) + 1)", why="The result needs `size` cells."
        ),
        edit("truncates_to_integers", "zeros(size)", "zeros(size, int)"),
    ],
)
