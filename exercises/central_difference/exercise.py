import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, ignores, numbers


def cases(rng):
    def case(f, x, h):
        return {"f": Code(f"lambda x: {f}"), "x": float(x), "h": h}

    for f in ("x * x", "x**3", "x**3 - 4 * x", "np.exp(x / 2)", "np.sin(3 * x)"):
        yield from (case(f, x, h) for x, h in zip(numbers(rng, (3,)), (0.5, 0.25, 1e-4)))
    x = numbers(rng, (), positive=True)
    yield from (case("x**3 + x", at, 0.5) for at in (0, 1e-9, 1000 * x))
    yield from (case("x**3", x, h) for h in (2.0, 50.0))
    yield case("abs(x)", x / 10, 0.5)
    yield case("np.sin(1e8 * x)", 0, 1e-9)  # a step or a divisor that is quietly raised shows


SPEC = Spec(
    title="A slope from two points",
    chapter=1,
    order=1,
    returns=["slope"],
    cases=cases,
    domain=lambda h: h > 0,
    oracle=lambda f, x, h: f(complex(x, 1e-20)).imag / 1e-20 if h == 1e-4 else None,  # the complex step
    alternatives=[lambda f, x, h: np.gradient([f(x - h), f(x), f(x + h)], h)[1]],
    hints=[
        "The two points are at x - h and x + h.",
        "The rise is the difference of f at those points. How far apart are they?",
        "Divide f(x + h) - f(x - h) by 2 * h, with brackets around the divisor.",
    ],
    mistakes=[
        edit("one_sided_difference", "f(x - h)) / (2 * h)", "f(x)) / h"),
        edit("one_sided_difference", "f(x + h)", "f(x)", "(2 * h)", "h"),
        edit("step_not_doubled", "(2 * h)", "h"),
        edit("missing_brackets", "(2 * h)", "2 * h", why="`/ 2 * h` divides by 2, then multiplies by h."),
        edit("wrong_sign", "f(x + h) - f(x - h)", "f(x - h) - f(x + h)"),
        ignores("h", 1e-5),
        edit("missing_brackets", "(f(x + h) - f(x - h))", "f(x + h) - f(x - h)"),
        edit("missing_brackets", "(f(x + h) - f(x - h)) / (2 * h)", "f(x + h) - f(x - h) / 2 * h"),
        edit("float32_differences", "    return", "    import numpy as np; x = np.float32(x)\n    return"),
    ],
)
