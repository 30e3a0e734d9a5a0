import numpy as np
from tinygrad_lab.grading.authoring import AXES, Spec, edit, extremes, ignores_grad, numbers

EVERY = [((2,), None), ((2, 3), None), ((2, 1, 2), None), ((2, 2), (0, -1)), ((2, 3, 2), (2, 1))]


def cases(rng):
    def case(shape, axis, keepdims):
        return {"x": numbers(rng, shape), "axis": axis, "keepdims": keepdims}

    yield from (case(shape, axis, i % 3 == 2) for i, (shape, axis) in enumerate(AXES[:21]))
    yield from (case(shape, axis, keepdims) for shape, axis in EVERY for keepdims in (False, True))
    yield case((2, 1, 2, 2), None, False)
    yield from extremes(case((2, 2), 1, False) | {"grad": numbers(rng, (2,))}, "x", "grad")


def by_reshaping(x, axis=None, keepdims=False):
    kept = np.sum(x, axis, keepdims=True)
    return kept if keepdims else kept.squeeze(axis), lambda g: [np.reshape(g, kept.shape) + np.zeros(x.shape)]


CALL = "sum_backward(grad, x.shape, axes, keepdims)"
SPEC = Spec(
    title="An op with options",
    chapter=13,
    order=2,
    returns=["out", "grad_x"],
    uses=["sum_backward"],
    cases=cases,
    domain=lambda x: x.ndim > 0,
    forward=lambda x, axis, keepdims: x.sum(axis, keepdims=keepdims),
    alternatives=[by_reshaping],
    hints=[
        "Your sum_backward does the work. Read its arguments again: which value of `axis` does it not take?",
        "Turn None into the tuple of all of x's axes. Test with `axis is None`, since 0 is false too.",
        "Return `(gradient,)` from the rule. It is the comma that makes a tuple, not the brackets.",
    ],
    mistakes=[
        ignores_grad(),
        edit("not_a_tuple", f"({CALL},)", CALL),
        edit("rule_called_at_once", "keepdims), rule", "keepdims), rule(x.sum(axes, keepdims=keepdims))"),
        edit(
            "none_passed_on",
            "tuple(range(x.ndim))",
            "None",
            why="sum_backward takes an int or a tuple. For `axis=None`, give it the tuple of all the axes.",
        ),
        edit(
            "axis_zero_taken_for_none",
            "if axis is None",
            "if not axis",
            why="`not axis` is true for axis 0 as well as for None. Test with `axis is None`.",
        ),
        edit("drops_the_options", ", keepdims=keepdims", ""),
        edit("drops_the_options", "axes, keepdims),)", "axes, False),)"),
        edit("not_broadcast_back", CALL, "grad"),
        edit(
            "none_taken_for_one_axis",
            "tuple(range(x.ndim))",
            "0",
            why="None means all the axes, and not the first.",
        ),
    ],
)
