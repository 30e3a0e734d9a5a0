import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers, uneven, within


def cases(rng):
    yield from elementwise(rng, "x")
    for scale in ([1, 0, 1, 0], [1e-300, 1e-300], [1e-9, 1e-3, 0, 1e-9, 1e-9]):
        yield {"x": numbers(rng, (len(scale),)) * scale + 0.0}
    yield {"x": np.array([1, 0, -1]) * numbers(rng, (), positive=True), "grad": -uneven(rng, (3,))}


SPEC = Spec(
    title="ReLU and its kink",
    chapter=8,
    order=1,
    cases=cases,
    forward=lambda x: np.maximum(x, 0),
    closest=lambda got, grad, x: within(got, grad * (x > 0), grad * (x >= 0)),
    oracle=lambda grad, x: grad * np.where(x == 0, np.nan, np.maximum(x, 0) / x),
    alternatives=[lambda grad, x: grad * (x >= 0), lambda grad, x: grad * np.heaviside(x, 0.5)],
    hints=["Where x is positive, ReLU copies it. Where x is negative, it is flat.", "Mask grad with x > 0."],
    mistakes=[
        ignores_grad(),
        edit(
            "masks_by_grad", "x > 0", "grad > 0", why="The sign of x decides. A negative gradient passes too."
        ),
        edit("input_for_output", "grad, 0.0", "grad * x, 0.0", why="The slope is 1 where x > 0, not x."),
        edit("gradient_to_loser", "x > 0", "x < 0"),
        edit("approximate_tie", "x > 0", "(x > 0) & ~np.isclose(x, 0)"),
        edit(
            "divides_by_zero",
            "np.where(x > 0, grad, 0.0)",
            "grad * np.maximum(x, 0) / x",
            why="0 / 0 is NaN.",
        ),
        edit("changes_input", "return np.where(x > 0, grad, 0.0)", "grad[x <= 0] = 0; return grad"),
    ],
)
