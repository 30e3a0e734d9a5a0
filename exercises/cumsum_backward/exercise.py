import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers


def cases(rng):
    yield from ({"x": numbers(rng, (size,))} for size in (1, 2, 3, 4, 7, 12))
    yield from extremes({"x": numbers(rng, (3,)), "grad": numbers(rng, (3,))}, "grad")
    yield {"x": numbers(rng, (4,)), "grad": numbers(rng, (2,))[[0, 1, 1, 0]]}
    yield {"x": np.zeros(800)}  # long enough for the driver to see a Jacobian


def with_a_loop(grad):
    totals = [0.0]
    for cell in reversed(grad.tolist()):
        totals.append(totals[-1] + cell)
    return totals[:0:-1]


SPEC = Spec(
    title="A vector-Jacobian product without the Jacobian",
    chapter=4,
    order=2,
    cases=cases,
    domain=lambda x: x.ndim == 1,
    forward=lambda x: np.cumsum(x),
    alternatives=[with_a_loop, lambda grad: grad.sum() - np.cumsum(grad) + grad],
    hints=[
        "Which outputs does x[j] go into?",
        "x[j] goes into out[j] and every later output, so it collects all their gradients.",
        "That is a cumulative sum from the right: reverse, cumsum, and reverse again.",
    ],
    mistakes=[
        ignores_grad(),
        edit("transposed", "[::-1]", "", why="This is J @ grad, the forward map. Backward is grad @ J."),
        edit("wrong_order", ")[::-1]", ")"),
        edit(
            "reversed_once", "grad[::-1]", "grad", why="The sum still runs from the left. Reverse grad too."
        ),
        edit("missing_term", "np.cumsum(grad[::-1])[::-1]", "grad"),
        edit(
            "builds_the_jacobian",
            "np.cumsum(grad[::-1])[::-1]",
            "grad @ np.tri(len(grad))",
            why="It builds an n by n array, too large for a long vector. A running sum needs only n cells.",
        ),
    ],
)
