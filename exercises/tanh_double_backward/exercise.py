import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers


def cases(rng):
    yield from elementwise(rng, "g", "x", huge=100)
    yield {
        "g": numbers(rng, (2,)),
        "x": numbers(rng, (2,)) + [400, -800],
    }  # where cosh ** 2, then cosh, overflows


SPEC = Spec(
    title="The backward of a backward",
    chapter=12,
    order=2,
    returns=["grad_g", "grad_x"],
    cases=cases,
    forward=lambda g, x: g / np.cosh(x) ** 2,
    alternatives=[lambda grad, g, x: (grad / np.cosh(x) ** 2, -2 * grad * g * np.tanh(x) / np.cosh(x) ** 2)],
    hints=[
        "Forget where the formula came from. It is a product of g and a function of x.",
        "With y = tanh(x), the slope of 1 - y ** 2 in y is -2y. Then go on from y to x.",
    ],
    mistakes=[
        ignores_grad(),
        edit("missing_factor", "y * slope", "y"),
        edit("missing_factor", "grad * g", "grad"),
        edit("wrong_sign", "-2", "2"),
        edit("input_for_output", "np.tanh(x)", "x"),
        edit(
            "drops_the_graph", "grad * g * -2 * y * slope", "0 * x", why="The saved tanh(x) is no constant."
        ),
    ],
)
