import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, extremes, ignores_grad, numbers, slopes, uneven

STEPS = {
    "square": "(lambda x: x**2, lambda g, x: g * 2 * x)",
    "sin": "(np.sin, lambda g, x: g * np.cos(x))",
    "cumsum": "(np.cumsum, lambda g, x: np.cumsum(g[::-1])[::-1])",
    "sum": "(lambda x: x.sum(0), lambda g, x: g + 0 * x)",
    "twice": "(lambda x: np.stack([x, x]), lambda g, x: g.sum(0))",
}


def cases(rng):
    def case(chain, shape, out=None, times=""):
        steps = Code("[" + ",\n ".join(STEPS[name] for name in chain.split()) + "]" + times)
        return {"steps": steps, "x": numbers(rng, shape), "grad": uneven(rng, shape if out is None else out)}

    for chain in ("square", "square square", "sin square", "cumsum square", "square cumsum sin", ""):
        yield from (case(chain, (size,)) for size in (1, 3))
    yield case("sin cumsum", (2,), times=" * 3")  # the very same functions, again
    yield from (
        case("square sum sin", (3, 2), (2,)),
        case("sin sum", (2,), ()),
        case("twice sin", (2,), (2, 2)),
    )
    yield from (case("sin square", shape) for shape in ((), (2, 3), (2, 2), (2, 1, 2), (1, 2, 2, 1)))
    yield from extremes(case("sin", (2,)), "x", "grad")


def apply(steps, x):
    return apply(steps[1:], steps[0][0](x)) if steps else x


def recursive(steps, x, grad):
    return steps[0][1](recursive(steps[1:], steps[0][0](x), grad), x) if steps else grad


SPEC = Spec(
    title="Chain the products",
    chapter=4,
    order=3,
    cases=cases,
    domain=lambda steps, x, grad: np.shape(apply(steps, x)) == grad.shape,
    oracle=lambda steps, x, grad: slopes(lambda x: np.sum(apply(steps, x) * grad), x),
    alternatives=[recursive],
    hints=[
        "Each vjp needs the input that its own f saw, so run the chain forward first.",
        "Save x before you apply each f.",
        "Walk the steps and their saved inputs in reverse, replacing grad with vjp(grad, input).",
    ],
    mistakes=[
        ignores_grad(),
        edit("wrong_order", "reversed(saved)", "saved"),
        edit("input_for_output", "(vjp, x)", "(vjp, f(x))"),
        edit(
            "inputs_not_saved",
            "x = f(x)",
            "pass",
            why="Every vjp gets the first x, not its own step's input.",
        ),
        edit(
            "saved_input_changed",
            "vjp(grad, its_input)",
            "vjp(grad, x)",
            why="Every vjp gets the chain's final value, not the input that its own f had.",
        ),
    ],
)
