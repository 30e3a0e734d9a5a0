from functools import partial

import numpy as np
from tinygrad_lab.grading.authoring import AXES, Spec, edit, extremes, ignores, ignores_grad, numbers, uneven

OFFSETS = [
    [[0, 0], [-1, 0]], [0, 0.005], [0, 1e-9], [1e-14, 0], [[1e-9, 0], [0, 1e-9]], [[0, 0, 0], [1, 0, 1]],
]  # fmt: skip


def cases(rng):
    for shape, axis in AXES:
        x = numbers(rng, shape)
        if len(shape) < 3:
            yield {"x": x, "axis": axis}
        if shape[axis] > 1:
            x = x.copy()
            row = np.moveaxis(x, axis, -1)[(0,) * (len(shape) - 1)]
            row[[0, -1]] = row.max()  # a tie in one row, and in no other
            yield {"x": x, "axis": axis}
    for offsets in OFFSETS:
        yield {"x": numbers(rng, ()) + offsets, "axis": -1}
    yield {"x": np.array([[0.0, -2], [0, 0]]), "axis": 1, "grad": -uneven(rng, (2,))}
    case = {"x": -numbers(rng, (2, 2), positive=True), "axis": 1, "grad": numbers(rng, (2,))}
    yield from extremes(case, "x", "grad")


def closest(got, want, grad, x, axis):
    shares = got / np.expand_dims(grad, axis)
    allowed = np.where(x == x.max(axis, keepdims=True), shares > -1e-9, abs(shares) < 1e-9)
    valid = allowed.all(axis, keepdims=True) & np.isclose(shares.sum(axis, keepdims=True), 1)
    return np.where(valid, got, want)


def one_winner(grad, x, axis, last=False):
    index = (
        x.shape[axis] - 1 - np.flip(x, axis).argmax(axis, keepdims=True)
        if last
        else x.argmax(axis, keepdims=True)
    )
    result = np.zeros(x.shape)
    np.put_along_axis(result, index, np.expand_dims(grad, axis), axis)
    return result


TOP = "x == x.max(axis, keepdims=True)"
SPEC = Spec(
    title="Max along an axis: ties are your choice",
    chapter=8,
    order=3,
    cases=cases,
    forward=lambda x, axis: x.max(axis),
    closest=closest,
    alternatives=[one_winner, partial(one_winner, last=True)],
    hints=[
        "Only a cell that equals its maximum can move the output.",
        "`x == x.max(axis, keepdims=True)` marks them. How much gradient comes out if it marks two?",
        "Divide the mask by its sum along the axis, and multiply by grad with that axis put back.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", -1),
        ignores("axis", 0),
        edit("ties_counted_twice", " / winners.sum(axis, keepdims=True)", ""),
        edit(
            "ties_dropped",
            "winners / winners.sum(axis, keepdims=True)",
            "winners * (winners.sum(axis, keepdims=True) == 1)",
        ),
        edit("approximate_tie", TOP, "np.isclose(x, x.max(axis, keepdims=True))"),
        edit("approximate_tie", TOP, "x.max(axis, keepdims=True) - x < 1e-2"),
        edit("reduced_axis_not_restored", "np.expand_dims(grad, axis)", "grad"),
        edit("reduced_axis_not_restored", ", keepdims=True", "", "np.expand_dims(grad, axis)", "grad"),
        edit(
            "wrong_count",
            "winners.sum(axis, keepdims=True)",
            "winners.sum()",
            why="Count each maximum's own ties.",
        ),
        edit("gradient_to_loser", "x.max", "x.min"),
        edit(
            "differences_at_a_kink",
            "winners.sum(axis, keepdims=True)",
            "winners.sum(axis, keepdims=True).clip(1, 2)",
            why="Each tied cell gets half, however many tie, as in a central difference. Shares add up to 1.",
        ),
    ],
)
