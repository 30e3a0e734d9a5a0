import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers


def cases(rng):
    yield from elementwise(rng, "x", huge=100)
    yield {"x": numbers(rng, (2,)) + [10, -10]}
    yield {"x": numbers(rng, (2,)) + [997, 0]}


SPEC = Spec(
    title="Two paths: x * sigmoid(x)",
    chapter=2,
    order=6,
    cases=cases,
    domain=lambda x: np.all(x >= -300) and np.all(x <= 1000),
    forward=lambda x: x / (1 + np.exp(-x)),
    alternatives=[lambda grad, x: grad * (1 + (1 + x) * np.exp(-x)) / (1 + np.exp(-x)) ** 2],
    hints=[
        "First undo the product: it sends grad * s to x, and grad * x to s.",
        "The sigmoid's slope is s * (1 - s). Use it to carry s's gradient on to x.",
        "Where two paths meet, their gradients add.",
    ],
    mistakes=[
        ignores_grad(),
        edit("missing_term", "direct + through_s", "direct"),
        edit("overwrites_gradient", "direct + through_s", "through_s"),
        edit("input_for_output", "s * (1 - s)", "x * (1 - x)"),
        edit("missing_factor", "grad * x *", "grad *"),
        edit("wrong_sign", "exp(-x)", "exp(x)"),
        edit("multiplies_paths", "direct +", "s *", why="Slopes multiply along a path, but paths add."),
        edit(
            "unstable_exponentials",
            "1 / (1 + np.exp(-x))",
            "np.exp(x) / (1 + np.exp(x))",
            why="exp(x) overflows above about 709, and inf / inf is NaN. Write s as the statement does.",
        ),
        edit("missing_brackets", "(1 - s)", "1 - s"),
    ],
)
