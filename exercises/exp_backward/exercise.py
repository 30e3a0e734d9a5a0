import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers, uneven


def cases(rng):
    yield from elementwise(rng, "x", huge=25)
    yield {"x": numbers(rng, (2,)) + [80, -1000]}
    yield {"x": numbers(rng, (2,)) - 60, "grad": uneven(rng, (2,)) * 1e25}  # a tiny slope still counts


SPEC = Spec(
    title="The exponential",
    chapter=2,
    order=3,
    cases=cases,
    forward=lambda x: np.exp(x),
    alternatives=[lambda grad, x: np.e**x * grad],
    hints=["exp is its own derivative.", "The local slope is the output, exp(x). Multiply it by grad."],
    mistakes=[
        ignores_grad(),
        edit("input_for_output", "np.exp(x)", "x"),
        edit("not_the_derivative", "grad * np.exp(x)", "np.exp(grad)"),
        edit(
            "power_rule_for_exp",
            "np.exp(x)",
            "x * np.exp(x - 1)",
            why="The power rule needs a fixed exponent.",
        ),
        edit("changes_input", "return grad * np.exp(x)", "grad *= np.exp(x); return grad"),
    ],
)
