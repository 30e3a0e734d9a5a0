import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, windows


def cases(rng):
    def case(shape, axis, start, length):
        x = np.zeros(shape).take(range(length), axis)
        return {"x": x, "axis": axis % len(shape), "start": start, "length": length, "full": shape[axis]}

    yield from (case(*window) for window in windows())
    yield from extremes(case((3,), 0, 0, 2) | {"grad": numbers(rng, (3,))}, "grad")


def pad(x, axis, start, full):
    widths = [(0, 0)] * x.ndim
    widths[axis] = (start, full - start - x.shape[axis])
    return np.pad(x, widths)


END = "start + length)"
SPEC = Spec(
    title="Pad: drop the border's gradient",
    chapter=6,
    order=1,
    cases=cases,
    domain=lambda axis, start, length: axis >= 0 and start >= 0 and length > 0,
    forward=pad,
    alternatives=[lambda grad, axis, start, length: np.split(grad, [start, start + length], axis)[1]],
    hints=[
        "The zeros are constants, so their gradient goes nowhere. Which cells of the output came from x?",
        "Cut the window from `start` to `start + length` out of grad. Pad's backward is narrow.",
        "To slice along any axis, build a list of `slice(None)`, "
        "replace entry `axis`, and index with its tuple.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("start", 0),
        ignores("axis", 0),
        ignores("axis", -1),
        edit("negative_zero_slice", END, "-(grad.shape[axis] - start - length))"),
        edit("length_as_end", END, "length)"),
        edit("off_by_one", END, "start + length + 1)"),
        edit("off_by_one", END, "start + length - 1)"),
        edit("off_by_one", "(start, start + length)", "(start + 1, start + length + 1)"),
        edit(
            "border_kept", "grad[tuple(window)]", "grad", why="The border is not x's. Cut its gradient off."
        ),
        edit(
            "border_kept", END, "None)", why="The zeros after x are not x's either. Stop at start + length."
        ),
        edit("assumes_equal_borders", END, "grad.shape[axis] - start)", why="The two borders may differ."),
        edit(
            "counts_from_the_end",
            "(start, start + length)",
            "(-start - length, -start or None)",
            why="`start` counts from the front of the axis.",
        ),
    ],
)
