import numpy as np
from tinygrad_lab.grading.authoring import (
    AXES,
    AXIS_TUPLES,
    Spec,
    edit,
    extremes,
    ignores,
    ignores_grad,
    numbers,
)


def cases(rng):
    for shape, axis in (*AXES, *AXIS_TUPLES):
        for keepdims in (False, True):
            yield {"x": np.zeros(shape), "shape": shape, "axis": axis, "keepdims": keepdims}
    case = {"x": np.zeros((2, 2)), "shape": (2, 2), "axis": 1, "keepdims": False, "grad": numbers(rng, (2,))}
    yield from extremes(case, "grad")


def by_reshaping(grad, shape, axis, keepdims):
    return np.zeros(shape) + grad.reshape(np.zeros(shape).sum(axis, keepdims=True).shape)


SPEC = Spec(
    title="Sum along axes",
    chapter=5,
    order=3,
    cases=cases,
    forward=lambda x, axis, keepdims: x.sum(axis, keepdims=keepdims),
    alternatives=[by_reshaping],
    hints=[
        "Every cell that went into a sum has slope 1, so it gets that sum's gradient.",
        "The backward of a sum is a broadcast. But broadcasting lines axes up from the right.",
        "Unless keepdims, put the summed axes back with `np.expand_dims(grad, axis)`. Then broadcast.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", -1),
        ignores("keepdims", False),
        edit("reduced_axis_not_restored", "not keepdims", "False"),
        edit("not_broadcast_back", "np.broadcast_to(grad, shape)", "grad"),
        edit("mean_instead_of_sum", "(grad, shape)", "(grad, shape) * grad.size / np.prod(shape)"),
    ],
)
