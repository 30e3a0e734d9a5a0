import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, within


def cases(rng):
    def case(places, low, high):
        """0 is `low` and 2 is `high`, exactly."""
        x = np.where(np.equal(places, 2), high, low + np.multiply(places, (high - low) / 2))
        return {"x": x, "low": low, "high": high}

    for places in ([-1], [1], [3], [0, 2], [-1, 1, 3], [[1, 3], [1, -1]], [[0, 1, 3], [2, -1, 1.5]]):
        yield case(places, *sorted(numbers(rng, (2,)).tolist()))
    near, bound = [-1e-12, 1e-12, 2 - 1e-12, 2 + 1e-12], float(numbers(rng, (), positive=True))
    yield case(near, -bound, 4.0)
    for low, high in ((0, 5), (-bound, 0.0), (bound, 7.5), (-7.5, -bound), (-1000.0, 2000.0), (1e-9, 3e-9)):
        yield case([-1, 0, 1, 2, 3], low, high)
    for shape in ((2, 1, 3), (1, 3, 2, 1)):
        yield case(rng.permutation([-1, 0, 0.5, 1, 2, 3]).reshape(shape), -bound, bound)
    yield from extremes(case([1, 0.5, 1.5, 3], -bound, bound) | {"grad": numbers(rng, (4,))}, "grad")


SPEC = Spec(
    title="Clamp: two kinks",
    chapter=8,
    order=4,
    cases=cases,
    domain=lambda x, low, high: x.ndim > 0 and low < high,
    forward=lambda x, low, high: np.clip(x, low, high),
    closest=lambda got, want, grad, x, low, high: within(got, grad * ((low < x) & (x < high)), want),
    alternatives=[
        lambda grad, x, low, high: grad * (low < x) * (x < high),
        lambda grad, x, low, high: grad * np.heaviside(x - low, 0.5) * np.heaviside(high - x, 0.5),
    ],
    hints=[
        "Outside the bounds the output is a constant.",
        "Combine the two comparisons with &, each in brackets.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "clamps_the_gradient",
            "np.where(inside, grad, 0.0)",
            "np.clip(grad, low, high)",
            why="It applies the forward function to grad. The bounds are about x.",
        ),
        edit("ignores_argument", " & (x <= high)", "", why="It checks `low` only."),
        edit("ignores_argument", "(low <= x) & ", "", why="It checks `high` only."),
        edit(
            "never_blocked",
            "&",
            "|",
            why="It passes everything. Test x, not the output, against both bounds.",
        ),
        edit(
            "mask_inverted",
            "grad, 0.0",
            "0.0, grad",
            why="The mask is inverted: clamped cells get nothing.",
        ),
        edit(
            "approximate_tie",
            "(low <= x) & (x <= high)",
            "(low - 1e-8 <= x) & (x <= high + 1e-8)",
            why="A cell just outside a bound is treated as on it. Compare exactly, as the forward pass did.",
        ),
    ],
)
