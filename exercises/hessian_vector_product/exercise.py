import numpy as np
from tinygrad_lab.grading.authoring import Code, Mistake, Spec, edit, numbers, uneven


def cases(rng):
    def case(body, x, v):
        return {"gradient": Code(f"lambda x: {body}"), "x": x, "v": v}

    for body in ("3 * x**2", "2 * x.sum() + x", "x[::-1] + np.cos(x)", "x * (x @ x)"):
        yield from (case(body, numbers(rng, (size,)), uneven(rng, (size,))) for size in (2, 4))
    for size in (2, 3):
        yield case(
            "x * x", (100 + numbers(rng, (size,))).astype(np.float32), uneven(rng, (size,)).astype(np.float32)
        )
    yield case("3 * x**2", numbers(rng, (1,)), uneven(rng, (1,)))
    yield case("x", numbers(rng, (2,)), numbers(rng, (2,)))  # x itself, which changes if x is moved in place
    yield case(
        "x + x.sum()", numbers(rng, (5,)) * [0, 1e-9, 1000, 1, 1], numbers(rng, (5,)) * [1, 50, 1, 0, 1e-9]
    )
    yield case("1e4 * x**2", np.zeros(2), uneven(rng, (2,)))  # a one-sided difference is far off
    yield case("np.sin(20 * x)", np.zeros(2), numbers(rng, (2,)))  # and so is a large step


def along_a_unit_vector(gradient, x, v):
    length = np.linalg.norm(v.astype(float))
    return (
        np.subtract(*(gradient(x + v.astype(float) * step / length) for step in (1e-4, -1e-4)))
        * length
        / 2e-4
    )


def whole_hessian(gradient, x, v):
    return v @ [(gradient(x + step) - gradient(x - step)) / 2e-5 for step in 1e-5 * np.eye(len(x))]


def is_gentle(gradient, x, v):
    """The statement allows any step of about 1e-5, so the choice must make no difference."""
    fine, coarse = ((gradient(x + h * v) - gradient(x - h * v)) / h for h in np.array([5e-6, 3e-5]))
    return x.ndim == 1 and v.any() and np.allclose(coarse, fine, 5e-5, 5e-5)


SPEC = Spec(
    title="Hessian-vector products",
    chapter=12,
    order=1,
    returns=["product", "extra_calls"],
    cases=cases,
    domain=is_gentle,
    oracle=lambda gradient, x, v: (gradient(x + 1e-20j * v.astype(float)).imag * 1e20, 0),
    alternatives=[along_a_unit_vector],
    rtol=1e-4,
    atol=1e-4,
    hints=[
        "In chapter 1 you nudged one cell. You may as well nudge along any direction.",
        "Compare the gradient at x + h * v with the gradient at x - h * v.",
    ],
    mistakes=[
        edit("step_not_doubled", "(2 * h)", "h"),
        edit("float32_differences", ", dtype=np.float64", ""),
        edit(
            "diagonal_only",
            "h * v",
            "h",
            "/ (2 * h)",
            "/ (2 * h) * v",
            why="Nudge along v. Do not scale by it after.",
        ),
        edit("ignores_argument", "h * v", "h", why="It nudges every cell alike, whatever v is."),
        Mistake(
            "builds_the_hessian",
            "The values are right, but cost two calls for each cell of x.",
            rule=whole_hessian,
        ),
        edit("one_sided_difference", "gradient(x - h * v)) / (2 * h)", "gradient(x)) / h"),
        edit(
            "missing_brackets",
            "(gradient(x + h * v) - gradient(x - h * v))",
            "gradient(x + h * v) - gradient(x - h * v)",
        ),
        edit("missing_brackets", "(2 * h)", "2 * h"),
    ],
)
