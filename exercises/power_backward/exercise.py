import numpy as np
from tinygrad_lab.grading.authoring import SHAPES, Spec, edit, extremes, ignores, ignores_grad, numbers


def cases(rng):
    for shape, n in zip((*SHAPES, (2, 1, 3, 2)), (3, 2, -1, 4, 0.5, -2, 1.5, 0, 3, 2)):
        yield {"x": numbers(rng, shape, positive=isinstance(n, float)), "n": n}
    for n in (0, 0.0, 1, 1.0, 2, 3, 1.5):
        yield {"x": numbers(rng, (2,), positive=n == 1.5) * [0, 1], "n": n}
    for n in (1, 2.0, 7, -3, -0.5):
        yield {"x": numbers(rng, (2,), positive=n == -0.5), "n": n}
    for n, scale in ((-1, 1e-9), (0.5, 1e-14), (1, 1e-9), (3, 1000)):
        yield {"x": numbers(rng, (2,), positive=n == 0.5) * scale, "n": n}
    yield from extremes({"x": numbers(rng, (2,)), "n": 3, "grad": numbers(rng, (2,))}, "grad")


SPEC = Spec(
    title="Powers, also at zero",
    chapter=2,
    order=5,
    cases=cases,
    forward=lambda x, n: x**n,
    alternatives=[lambda grad, x, n: grad * n * np.power(x, n - 1 if n else 1)],
    hints=[
        "The power rule: n * x ** (n - 1).",
        "Try that at x = 0 with n = 0. What is 0 * 0.0 ** -1?",
        "x ** 0 is the constant 1, so return zeros when n is 0.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("n", 2),
        edit("power_rule_at_zero", "n == 0", "False"),
        edit("exponent_not_lowered", "(n - 1)", "n"),
        edit("missing_factor", "* n *", "*"),
        edit(
            "divides_by_zero", "x ** (n - 1)", "x**n / x", why="out / x is NaN at x = 0. Lower the exponent."
        ),
        edit("missing_brackets", "(n - 1)", "n - 1", why="`x ** n - 1` subtracts 1 from the power."),
    ],
)
