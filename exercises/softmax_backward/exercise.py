import math

import numpy as np
from tinygrad_lab.grading.authoring import AXES, Spec, edit, extremes, ignores, ignores_grad, numbers


def cases(rng):
    for shape, axis in AXES:  # logs of small whole numbers give probabilities that are easy to read
        yield {"x": np.log(3.0 + rng.permutation(math.prod(shape)).reshape(shape)), "axis": axis}
    for offsets in ([0, 0, -1000], [0, -1000], [0, -20]):  # outputs of exactly 0 and 1, and nearly so
        yield {"x": numbers(rng, (len(offsets),)) + offsets, "axis": 0}
    yield {"x": np.zeros(3), "axis": 0}
    yield from extremes({"x": numbers(rng, (3,)), "axis": 0, "grad": numbers(rng, (3,))}, "grad")


def by_jacobians(grad, out, axis):
    g, p = np.moveaxis(grad, axis, -1), np.moveaxis(out, axis, -1)
    jacobians = p[..., None] * (np.eye(p.shape[-1]) - p[..., None, :])
    return np.moveaxis((jacobians @ g[..., None])[..., 0], -1, axis)


SPEC = Spec(
    title="Softmax couples its row",
    chapter=9,
    order=3,
    cases=cases,
    forward=lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
    alternatives=[by_jacobians],
    hints=[
        "d out[i] / d x[j] is out[i] * (1 - out[i]) when i = j, and -out[i] * out[j] otherwise.",
        "Multiply by grad[i] and sum over i. All terms share the factor out[j].",
        "grad_x = out * (grad - s), where s is the row's sum of grad * out. "
        "Each row of the result sums to 0.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", -1),
        ignores("axis", 0),
        edit("diagonal_only", "- average", "* (1 - out)"),
        edit("missing_term", " - average", ""),
        edit("missing_factor", "(grad * out)", "grad"),
        edit("reduced_axis_not_restored", ", keepdims=True", ""),
        edit(
            "wrong_axis",
            "axis, keepdims=True",
            "",
            why="The sum runs over each row alone, not over everything.",
        ),
        edit("mean_instead_of_sum", ".sum(", ".mean("),
        edit("wrong_sign", "grad - average", "grad + average"),
    ],
)
