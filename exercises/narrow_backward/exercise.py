from functools import partial

import numpy as np
from tinygrad_lab.grading.authoring import (
    Mistake,
    Spec,
    edit,
    extremes,
    ignores,
    ignores_grad,
    numbers,
    windows,
)


def cases(rng):
    def case(shape, axis, start, length):
        return {
            "x": np.zeros(shape),
            "axis": axis,
            "start": start,
            "length": length,
            "full_extent": shape[axis],
        }

    yield from (case(*window) for window in windows())
    yield from extremes(case((3,), 0, 1, 2) | {"grad": numbers(rng, (2,))}, "grad")


def by_matrix(grad, axis, start, full_extent):
    return np.moveaxis(np.moveaxis(grad, axis, -1) @ np.eye(grad.shape[axis], full_extent, start), -1, axis)


def into_zeros(grad, axis, start, full_extent, end):
    grad = np.moveaxis(grad, axis, 0)
    result = np.zeros((full_extent, *grad.shape[1:]))
    result[start : end(start, len(grad), full_extent)] = grad
    return np.moveaxis(result, 0, axis)


SPEC = Spec(
    title="Narrow: the zeros come back",
    chapter=6,
    order=2,
    cases=cases,
    domain=lambda start, length: start >= 0 and length > 0,
    forward=lambda x, axis, start, length: x.take(range(start, start + length), axis),
    alternatives=[by_matrix],
    hints=[
        "A cell outside the window has no effect on the loss. What is its gradient?",
        "Put grad back where the window was, inside zeros. Narrow's backward is pad.",
        "np.pad takes a (before, after) pair for each axis. With the window, they add up to full_extent.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("start", 0),
        ignores("axis", 0),
        ignores("axis", -1),
        edit(
            "zeros_missing",
            "np.pad(grad, widths)",
            "grad",
            why="Cells outside the window need a gradient: 0.",
        ),
        edit(
            "zeros_missing", "(start, after)", "(start, 0)", why="The cells after the window need zeros too."
        ),
        edit("counts_from_the_end", "(start, after)", "(after, start)", why="`start` zeros go in front."),
        edit(
            "fills_with_ones", "widths)", "widths, constant_values=1)", why="An unused cell's gradient is 0."
        ),
        edit("negative_axis", "widths[axis] =", "if axis >= 0: widths[axis] ="),
        Mistake("negative_zero_slice", rule=partial(into_zeros, end=lambda start, n, full: start + n - full)),
        Mistake("length_as_end", rule=partial(into_zeros, end=lambda start, n, full: n)),
        edit("truncates_to_integers", "widths)", "widths).astype(int)"),
    ],
)
