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
    yield from ({"x": np.zeros(shape), "shape": shape, "axis": axis} for shape, axis in (*AXES, *AXIS_TUPLES))
    yield from extremes(
        {"x": np.zeros((2, 3)), "shape": (2, 3), "axis": 1, "grad": numbers(rng, (2,))}, "grad"
    )


def by_sizes(grad, shape, axis):
    cells = np.ones(shape)
    return cells * np.reshape(grad, cells.sum(axis, keepdims=True).shape) * (grad.size / cells.size)


COUNT = "np.prod(np.take(shape, axis))"
SPEC = Spec(
    title="Mean along axes",
    chapter=5,
    order=4,
    cases=cases,
    forward=lambda x, axis: x.mean(axis),
    alternatives=[by_sizes],
    hints=[
        "A mean is a sum, divided by a constant.",
        "The constant is the number of cells in one mean: the product of the reduced axes' sizes.",
        "Restore the axes with np.expand_dims, broadcast to `shape`, and divide by that count.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", 0),
        ignores("axis", -1),
        edit("mean_divides_by_output_size", COUNT, "grad.size"),
        edit("wrong_count", COUNT, "np.prod(shape)"),
        edit("wrong_count", COUNT, "shape[0]"),
        edit(
            "missing_factor", COUNT, "1", why="This is the rule for a sum. A mean also divides by the count."
        ),
        edit("reduced_axis_not_restored", "np.expand_dims(grad, axis)", "grad"),
        edit(
            "not_broadcast_back",
            "np.broadcast_to(np.expand_dims(grad, axis), shape)",
            "np.expand_dims(grad, axis)",
        ),
    ],
)
