import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, uneven

PERMUTATIONS = [
    ((2,), (0,)), ((2,), (-1,)), ((1, 2), (1, 0)), ((2, 2), (1, 0)), ((2, 2), (0, 1)), ((2, 2), (-1, 0)),
    ((2, 3), (-1, -2)), ((1, 2, 3), (1, 2, 0)), ((2, 2, 2), (2, 0, 1)), ((2, 3, 4), (0, 2, 1)),
    ((2, 3, 4), (1, 2, 0)), ((2, 3, 4), (-1, 0, 1)), ((2, 2, 2), (1, 0, 2)), ((2, 2, 3), (2, -2, -3)),
    ((2, 2, 2), (-2, -1, -3)), ((2, 1, 3, 2), (3, 0, -2, 1)), ((2, 2, 2, 2), (1, 2, 3, 0)),
    ((2, 5, 2, 2), (-2, -1, -3, -4)),
]  # fmt: skip


def cases(rng):
    yield from ({"x": np.zeros(shape), "axes": axes} for shape, axes in PERMUTATIONS)
    yield from extremes({"x": np.zeros((2, 2)), "axes": (1, 0), "grad": uneven(rng, (2, 2))}, "grad")


SPEC = Spec(
    title="Permute: send every cell home",
    chapter=6,
    order=3,
    cases=cases,
    forward=lambda x, axes: x.transpose(axes),
    alternatives=[lambda grad, axes: np.moveaxis(grad, range(grad.ndim), axes)],
    hints=[
        "Forward only moved cells. Backward moves each gradient back to where its cell came from.",
        "You need the inverse permutation. Try (1, 2, 0) twice: does that get you back?",
        "np.argsort inverts a permutation, once negative axes are made positive with `% grad.ndim`.",
    ],
    mistakes=[
        ignores_grad(),
        edit("permutation_not_inverted", "(inverse)", "(axes)"),
        edit("inverted_with_negative_axes", " % grad.ndim", ""),
        edit(
            "reshape_for_transpose", "grad.transpose(inverse)", "grad.reshape(grad.transpose(inverse).shape)"
        ),
        edit(
            "ignores_argument", "transpose(inverse)", "T", why="`.T` reverses all axes, whatever `axes` says."
        ),
        edit(
            "reversed_not_inverted", "(inverse)", "(axes[::-1])", why="Reversing `axes` does not invert it."
        ),
    ],
)
