import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, numbers

SIGNS = [  # of z: a row for each example
    [[-1]], [[1]], [[-1], [-1]], [[-1], [1]], [[-1], [0]], [[-1], [1e-9]], [[-1], [-1], [-100]],
    [[-1], [-1], [0.01]], [[-1, 1], [-1, -1]], [[-1, -1], [1, 1]], [[-1, 1, -1], [-1, 1, -1]],
    [[1, -1, -1], [-1, -1, -1], [-1, -1, 1]], [[-1, 1], [-1, -1], [0, -1], [-1, -1], [-1, -1]],
]  # fmt: skip


def cases(rng):
    def case(signs):
        shape = np.shape(signs)
        return {"z": numbers(rng, shape, positive=True) * signs, "bias": numbers(rng, shape[1:]) + 0.25}

    yield from map(case, SIGNS)
    yield from extremes(case([[-1, 1], [-1, -1]]), "bias")
    yield case([[1, -1], [1, -1]])


def unit_by_unit(z, bias):
    return [b if max(column) > 0 else b - sum(column) / len(column) for b, column in zip(bias, z.T.tolist())]


DEAD, MOVED = "(z <= 0).all(axis=0)", "bias - z.mean(axis=0)"
SPEC = Spec(
    title="Revive dead units",
    chapter=16,
    order=3,
    returns=["new_bias"],
    cases=cases,
    domain=lambda z, bias: z.ndim == 2 and bias.shape == z.shape[1:],
    oracle=unit_by_unit,
    alternatives=[lambda z, bias: bias - z.mean(0) * ~np.maximum(z, 0).any(0)],
    hints=[
        "A unit is a column. `.all(axis=0)` asks whether something holds for every example.",
        "Adding d to a bias adds d to its whole column. Which d brings the column's mean to 0?",
    ],
    mistakes=[
        edit(
            "off_is_not_dead",
            ".all(",
            ".any(",
            why="A healthy unit is off for many examples. It is dead only if it is off for all.",
        ),
        edit(
            "off_is_not_dead",
            DEAD,
            "z.mean(axis=0) <= 0",
            why="A unit with a negative mean may still fire for some examples, and then it can learn.",
        ),
        edit("zero_counts_as_firing", "<=", "<", why="At z = 0 a ReLU gives 0, and passes no gradient."),
        edit("moves_living_units", DEAD, "True", why="A unit that fires must keep its bias."),
        edit("wrong_axis", "axis=0", "axis=1", why="The examples run along axis 0, and a unit is a column."),
        edit("wrong_axis", "z.mean(axis=0)", "z.mean()", why="Each unit has its own mean: use axis=0."),
        edit("wrong_sign", "bias - z", "bias + z", why="The mean is negative, so the bias must rise."),
        edit("old_bias_lost", MOVED, "-z.mean(axis=0)", why="z includes the old bias, so start from that."),
        edit("bias_reset", MOVED, "0.0", why="A bias of 0 may leave the unit dead. Use the mean of its z."),
        edit(
            "changes_input",
            f"return np.where(is_dead, {MOVED}, bias)",
            "bias[is_dead] -= z.mean(axis=0)[is_dead]; return bias",
        ),
    ],
)
