import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, ignores, numbers, slopes


def cases(rng):
    def case(f, x, h):
        return {"f": Code(f"lambda x: {f}"), "x": np.array(x), "h": h}

    for f in ("(x**3).sum()", "x.sum() ** 2", "np.sin(x).sum() * x.mean()"):
        for shape, h in (((1,), 0.5), ((2,), 0.25), ((2, 3), 1e-5)):
            yield case(f, numbers(rng, shape), h)
    square = "(x * x).sum() / 8"
    yield case(square, (100 + numbers(rng, (2,))).astype(np.float32), 1e-6)
    yield case(square, numbers(rng, (2, 1, 2)).astype(np.float32), 1e-6)
    yield case("(x * x).sum() * 1e40", numbers(rng, (3,)).astype(np.float32), 0.25)  # too large for float32
    for size in (2, 3):
        yield case(square, (1 + 2 * rng.integers(9, size=size)) * [1, -1, 1][:size], 0.25)
    yield case("x[0] * x[1] ** 2", np.full(2, rng.integers(2, 9)), 0.5)
    yield case("x**3", numbers(rng, ()), 0.5)
    yield case("(x[0] * x[1] ** 2).sum()", numbers(rng, (2, 1, 2, 1)), 2.0)
    yield case("x[0, 1] * x[1, 1]", numbers(rng, (2, 2)), 0.5)
    yield case("(x**3 + x).sum()", numbers(rng, (3,)) * [0, 1e-9, 1000], 0.5)


def all_at_once(f, x, h):
    steps = h * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([f(x + step) - f(x - step) for step in steps], x.shape) / (2 * h)


SPEC = Spec(
    title="A gradient, one nudge at a time",
    chapter=1,
    order=2,
    returns=["gradient"],
    cases=cases,
    domain=lambda h: h > 0,
    oracle=lambda f, x, h: slopes(f, x) if h < 1e-3 else None,
    alternatives=[all_at_once],
    hints=[
        "`np.array(x, dtype=np.float64)` gives you a float64 copy that is yours to change.",
        "`for cell in np.ndindex(x.shape)` visits every cell, whatever the shape.",
        "For each cell make two fresh copies of x, move that cell up in one and down in the other.",
    ],
    mistakes=[
        edit("float32_differences", "dtype=np.float64", "dtype='f4' if x.dtype == 'f4' else 'f8'"),
        edit("float32_differences", "x, dtype=np.float64", "x"),
        edit("float32_differences", "x, dtype=np.float64", "x", "np.zeros(x.shape)", "np.zeros_like(x)"),
        edit("float32_differences", "np.array(x, dtype=np.float64)", "x * 1.0"),
        edit("truncates_to_integers", "np.zeros(x.shape)", "out", "x = np.a", "out = 0 * x; x = np.a"),
        edit("one_sided_difference", "f(below)) / (2 * h)", "f(x)) / h"),
        edit("step_not_doubled", "(2 * h)", "h"),
        edit("nudge_not_undone", "/ (2 * h)", "/ (2 * h); x = below"),
        edit("nudge_not_undone", "/ (2 * h)", "/ (2 * h); x = above"),
        edit("shared_copy", "x.copy(), x.copy()", "x, x", why="Both nudges went into one array, and cancel."),
        edit("nudges_all_cells", "[cell] +=", " +=", "[cell] -=", " -=", why="Nudge one cell, not all."),
        edit("missing_brackets", "(f(above) - f(below))", "f(above) - f(below)"),
        edit("missing_brackets", "(2 * h)", "2 * h"),
        ignores("h", 1e-5),
    ],
)
