import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, numbers


def cases(rng):
    def case(f, xs):
        return {"f": Code(f"lambda {f}"), "xs": xs.tolist()}

    for f in (
        "a: a * a",
        "a, b: a * b",
        "a, b: a * a * b + 3 * b",
        "a, b, c: (a + b * c) ** 2",
        "a, b, c: a * c",
    ):
        yield from (case(f, numbers(rng, (f.count(",") + 1,))) for _ in range(2))
    yield case("a, b: a * a + 5 * b", np.full(2, numbers(rng, ())))
    yield case("a, b, c: a * b + 5 * c + a * a", numbers(rng, (3,)) * [0, 1000, 1e-9])
    yield case("a, b: a * b + 1e15", numbers(rng, (2,)))  # finite differences would be rounded away
    yield case("a, b, c, d, e: a * b + c * d * e", numbers(rng, (5,)))


def by_complex_step(f, xs):
    return [f(*(xs + 1e-20j * direction)).imag * 1e20 for direction in np.eye(len(xs))]


SPEC = Spec(
    title="A gradient in forward mode",
    chapter=1,
    order=4,
    returns=["gradient"],
    uses=["Dual"],
    cases=cases,
    oracle=by_complex_step,
    alternatives=[by_complex_step],
    hints=[
        "To ask how f moves with input i, let only that input move.",
        "In run i, input i has slope 1 and all the others have slope 0.",
        "Build a fresh list of Duals for each run, call `f(*inputs)`, and keep its `.slope`.",
    ],
    mistakes=[
        edit("seeds_every_input", "j == i", "True", why="With every slope 1 you get the gradient's sum."),
        edit("seed_not_reset", "j == i", "j <= i", why="Earlier inputs still have slope 1. Reset them to 0."),
        edit("value_for_slope", "inputs).slope", "inputs).value", why="It collects values, not slopes."),
        edit(
            "seeds_by_value",
            "j == i",
            "x == xs[i]",
            why="Inputs that are equal get slope 1 together. Choose by position.",
        ),
    ],
)
