import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, ignores_grad, numbers, uneven


def cases(rng):
    def case(f, vjp, x, shape=None):
        grad = uneven(rng, x.shape if shape is None else shape)
        return {"f": Code(f"lambda x: {f}"), "vjp": Code(f"lambda g, x: {vjp}"), "x": x, "grad": grad}

    for shape in ((1,), (2,), (2, 3)):
        yield case("x**2", "g * 2 * x", numbers(rng, shape))
        yield case("x**2", "g * 3 * x", numbers(rng, shape, positive=True))
        yield case("np.sin(x)", "np.cos(x)", numbers(rng, shape))
    yield case("x[::-1]", "g", numbers(rng, (3,)))
    yield case("x.sum(axis=1)", "g[:, None] + 0 * x", numbers(rng, (2, 3)), (2,))
    for size in (2, 3):
        yield case("x", "g", (100 + numbers(rng, (size,))).astype(np.float32))
        yield case("np.maximum(x, 0)", "g * (x > 0)", numbers(rng, (size,)) * np.arange(size))
    yield case("x.max()", "g * np.array([1, 0, 0])", np.full(3, numbers(rng, ())), ())
    yield case("x**2", "g * x", numbers(rng, (2,), positive=True))
    for where in ([1, 0, 0], [0, 1, 0], [0, 0, -1]):
        yield case("x", f"g + {where}", numbers(rng, (3,)))
    yield case("abs(x)", "2 * g * np.sign(x)", numbers(rng, (3,)) * [0, 1, 1e-9])
    yield case("np.minimum(x, 0)", "g * (x < 0)", numbers(rng, (2,)) * [0, 1])
    for bend in (0.003, 0.0075):  # the two slopes differ by twice as much: less than 0.01, then more
        yield case(f"50 * x + {bend} * abs(x)", "49 * g", np.zeros(1)) | {"grad": np.ones(1)}
    yield case("x**2", "g * x", numbers(rng, ()))
    yield from (case("x**2", "g * x", numbers(rng, shape)) for shape in ((2, 2), (2, 1, 2)))
    yield case("x.sum(axis=0)", "g * x", numbers(rng, (2, 1, 2)), (1, 2))
    yield case("x", "g * x", numbers(rng, (1, 2, 1, 2)) * 1000)
    yield case("x", "1.01 * g", numbers(rng, (3,))) | {"grad": numbers(rng, (3,)) * [0, 1000, 1e-9]}


def with_slopes(f, vjp, x, grad):
    x, gaps = x.astype(float), [0]
    for step, claimed in zip(1e-5 * np.eye(x.size).reshape(x.size, *x.shape), np.ravel(vjp(grad, x))):
        left, right = np.diff([np.vdot(grad, f(at)) for at in (x - step, x, x + step)]) / 1e-5
        gaps += [abs(np.mean([left, right]) - claimed)] * int(abs(right - left) < 0.01)
    return max(gaps)


SPEC = Spec(
    title="Write a gradient checker",
    chapter=4,
    order=4,
    returns=["error"],
    cases=cases,
    domain=lambda f, x, grad: np.shape(f(x)) == grad.shape,
    oracle=with_slopes,
    alternatives=[with_slopes],
    atol=1e-3,
    hints=[
        "`lambda x: np.sum(grad * f(x))` is a function with one output, like those of chapter 1.",
        "For each cell work out the slope to the right and to the left. "
        "Their mean is the central difference.",
        "Skip a cell whose two slopes differ by more than 0.01. Of the others, "
        "keep the largest absolute gap.",
    ],
    mistakes=[
        edit("ignores_grad", "grad * f(", "f("),
        ignores_grad(),
        edit("differences_at_a_kink", "<= 0.01", ">= 0"),
        edit("float32_differences", "x, dtype=np.float64", "x", "<= 0.01", ">= 0"),
        edit("float32_differences", "x, dtype=np.float64", "x"),
        edit("step_not_doubled", "right) / 2", "right)"),
        edit(
            "signed_error",
            "abs((left",
            "((left",
            why="Without abs, a gradient that is too large goes unseen.",
        ),
        edit("sums_errors", "max(worst, abs(", "worst + (abs(", why="Return the largest gap, not their sum."),
        edit("missing_brackets", "(left + right) / 2", "left + right / 2"),
    ],
)
