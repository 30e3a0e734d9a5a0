import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, numbers


def cases(rng):
    def case(f, x):
        return {"f": Code(f"lambda x: {f}"), "x": x}

    for f in ("x * x[0]", "np.cumsum(x**2)", "x[1:] * x[:-1]", "np.append(np.sin(x), x.prod())"):
        yield from (case(f, numbers(rng, (size,))) for size in (2, 3))
    yield from (case("x * x", (100 + numbers(rng, (size,))).astype(np.float32)) for size in (2, 3))
    yield from (case(f, numbers(rng, (1,))) for f in ("x**3", "np.append(x, x**2)"))
    yield case("x[::-1]", numbers(rng, (3,)))  # a view of x, which changes if x is nudged in place
    yield case("np.cumsum(x)", numbers(rng, (5,)) * [0, 1e-9, 1000, 1, 1])
    yield case("1e5 * x**2", np.zeros(2))  # a one-sided difference is far off
    yield case("np.sin(100 * x)", numbers(rng, (2,)) / 1000)  # and so is a large step


def by_rows(f, x):
    steps = 1e-5 * np.eye(len(x))
    return [[(f(x + step)[i] - f(x - step)[i]) / 2e-5 for step in steps] for i in range(len(f(x)))]


SPEC = Spec(
    title="The Jacobian",
    chapter=4,
    order=1,
    returns=["jacobian"],
    cases=cases,
    domain=lambda x: x.ndim == 1,
    oracle=lambda f, x: np.transpose([f(x + 1e-20j * row).imag * 1e20 for row in np.eye(len(x))]),
    alternatives=[by_rows],
    rtol=1e-4,
    atol=1e-4,
    hints=[
        "Nudging one input moves every output. Is that a row of J, or a column?",
        "The rows of `h * np.eye(n)` are the n nudges.",
        "Collect one difference vector for each nudge, and stack them with `axis=1`.",
    ],
    mistakes=[
        edit("transposed", "axis=1", "axis=0"),
        edit("step_not_doubled", "(2 * h)", "h"),
        edit("float32_differences", "x, dtype=np.float64", "x"),
        edit(
            "nudges_all_cells", "np.eye(len(x),", "np.ones((len(x), len(x)),", why="Nudge one input, not all."
        ),
        edit("one_sided_difference", "f(x - step)) / (2 * h)", "f(x)) / h"),
        edit("missing_brackets", "(f(x + step) - f(x - step))", "f(x + step) - f(x - step)"),
        edit("missing_brackets", "(2 * h)", "2 * h"),
    ],
)
