import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

SCALES = [
    [1], [0], [1, 0], [1, -1], [1e-14, 1], [1, 1e-18], [1e-300, 1], [-1e-18, 1], [1e6, -1e6],
    [[1, 0], [1, -1]], [[1, 0, -1], [-1, 1, 1]], [[[1, -1]], [[0, 1]]], [[[[1], [0]], [[-1], [1]]]],
]  # fmt: skip


def cases(rng):
    yield from ({"x": numbers(rng, np.shape(scale), positive=True) ** 2 * scale} for scale in SCALES)
    yield from extremes({"x": numbers(rng, (4,), positive=True), "grad": numbers(rng, (4,))}, "grad")


def masked(grad, x):
    result = np.zeros(x.shape)
    result[x > 0] = 0.5 * grad[x > 0] * x[x > 0] ** -0.5
    return result


SPEC = Spec(
    title="A safe where",
    chapter=8,
    order=5,
    cases=cases,
    domain=lambda x: x.ndim > 0,
    forward=lambda x: np.sqrt(np.maximum(x, 0)),
    alternatives=[masked],
    hints=[
        "The slope of sqrt is 1 / (2 * sqrt(x)). What is it at 0, and what is 0 times that?",
        "A mask cannot remove a NaN by multiplying. Keep bad inputs away from sqrt in the first place.",
        "Replace x with 1 wherever the branch is not taken, compute the slope, and then mask.",
    ],
    mistakes=[
        ignores_grad(),
        edit("nan_from_untaken_branch", "np.sqrt(safe)", "np.sqrt(x)"),
        edit("nan_from_untaken_branch", "np.sqrt(safe)", "np.sqrt(np.maximum(x, 0))"),
        edit("nan_from_untaken_branch", "np.sqrt(safe)", "np.sqrt(x)", " * taken", ""),
        edit(
            "nan_from_untaken_branch",
            "x > 0",
            "x >= 0",
            why="At x = 0 the slope of sqrt is infinite. Use x > 0.",
        ),
        edit(
            "untaken_branch_not_masked", " * taken", "", why="The safe stand-in's slope must be masked out."
        ),
        edit("missing_factor", "2 * ", ""),
        *(
            edit(
                "epsilon_changes_slope",
                "np.sqrt(safe)",
                form,
                why="An epsilon spoils the slope of tiny inputs.",
            )
            for e in (1e-12, 1e-9, 1e-8)
            for form in (f"np.sqrt(safe + {e})", f"np.sqrt(np.maximum(safe, {e}))")
        ),
        edit("missing_brackets", "(2 * np.sqrt(safe))", "2 * np.sqrt(safe)"),
    ],
)
