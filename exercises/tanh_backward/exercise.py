import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers


def cases(rng):
    for case in elementwise(rng, "out"):
        out = np.clip(case.pop("out") / 4, -1, 1)  # a huge x gives exactly 1
        yield {**case, "x": np.where(abs(out) < 1, np.arctanh(out * (abs(out) < 1)), 1000 * out)}
    yield {"x": numbers(rng, (2,)) / 4 + [4, -4]}


SPEC = Spec(
    title="tanh, from its output",
    chapter=2,
    order=4,
    cases=cases,
    forward=lambda x: np.tanh(x),
    alternatives=[lambda grad, out: grad / np.cosh(np.arctanh(out)) ** 2],
    hints=[
        "tanh is steepest where it is 0, and flat where it nears -1 or 1.",
        "The derivative is 1 - tanh(x) ** 2, and tanh(x) is already in `out`.",
    ],
    mistakes=[
        ignores_grad(),
        edit("input_for_output", "out**2", "np.tanh(out) ** 2", "def", "import numpy as np\ndef"),
        edit("wrong_sign", "1 - out", "1 + out"),
        edit("missing_factor", "out**2", "out"),
        edit("missing_brackets", "(1 - out**2)", "1 - out**2", why="grad must multiply the whole slope."),
        edit("squares_the_difference", "(1 - out**2)", "(1 - out) ** 2", why="Only `out` is squared."),
    ],
)
