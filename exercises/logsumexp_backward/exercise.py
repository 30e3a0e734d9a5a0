import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, logits, numbers


def cases(rng):
    yield from logits(rng)
    yield from extremes({"x": numbers(rng, (2, 2)), "axis": 1, "grad": numbers(rng, (2,))}, "grad")


def from_the_output(grad, x, axis):
    out = np.logaddexp.reduce(x, axis, keepdims=True)
    return grad.reshape(out.shape) * np.exp(x - out)


SPEC = Spec(
    title="The gradient of a smooth maximum",
    chapter=9,
    order=4,
    cases=cases,
    forward=lambda x, axis: np.logaddexp.reduce(x, axis),
    alternatives=[from_the_output],
    hints=[
        "Go back through log, sum and exp. You have met the result in this chapter.",
        "The local slope is softmax(x). Compute it stably, and put grad's missing axis back.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", -1),
        ignores("axis", 0),
        edit("unstable_exponentials", " - x.max(axis, keepdims=True)", ""),
        edit("unstable_exponentials", "x.max(axis, keepdims=True)", "x.max()"),
        edit("reduced_axis_not_restored", "np.expand_dims(grad, axis)", "grad"),
        edit("missing_factor", " / scaled.sum(axis, keepdims=True)", ""),
        edit("missing_factor", "* scaled /", "* np.ones(x.shape) /"),
    ],
)
