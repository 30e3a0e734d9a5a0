import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

PAIRS = [
    ((2,), (2,)), ((1,), (2,)), ((3,), (1,)), ((2, 1), (2,)), ((2, 3), (3,)), ((), (2, 2)), ((2,), (2, 2)),
    ((2,), ()), ((2, 2), (2, 1)), ((1, 1, 3), (2, 2, 3)), ((2, 1, 2, 1), (1, 3, 1, 2)), ((1, 2), (2, 3, 2)),
    ((3, 1), (3, 2)), ((), ()), ((1, 2), (2,)),
]  # fmt: skip


def cases(rng):
    yield from ({"a": numbers(rng, a), "b": numbers(rng, b)} for a, b in PAIRS)
    case = {"a": numbers(rng, (2, 1)), "b": numbers(rng, (2,)), "grad": uneven(rng, (2, 2))}
    yield from extremes(case, "a", "b", "grad")


def by_counting(a, b):
    def summed(grad, x):
        source = np.broadcast_to(np.arange(x.size).reshape(x.shape), np.shape(grad))
        return np.bincount(source.ravel(), np.ravel(grad)).reshape(x.shape)

    return [np.add(a, b), lambda grad: [summed(grad, x) for x in (a, b)]]


A, B = "unbroadcast(grad, a.shape)", "unbroadcast(grad, b.shape)"
SPEC = Spec(
    title="An op that brings its rule",
    chapter=13,
    order=1,
    returns=["out", "grad_a", "grad_b"],
    uses=["unbroadcast"],
    cases=cases,
    forward=lambda a, b: a + b,
    alternatives=[by_counting],
    hints=[
        "Define a function `rule(grad)` inside add_op. It can read `a` and `b` when it is called later.",
        "A sum passes the gradient on unchanged, but either operand may have been broadcast.",
        "Give `grad` to `unbroadcast` once for each operand's shape. Return `rule` itself, with no brackets.",
    ],
    mistakes=[
        ignores_grad(),
        edit("no_unbroadcast", A, "grad", B, "grad"),
        edit("no_unbroadcast", A, "grad"),
        edit("no_unbroadcast", B, "grad"),
        edit("swapped_gradients", f"{A}, {B}", f"{B}, {A}"),
        edit("mean_instead_of_sum", ".sum(", ".mean("),
        edit("rule_called_at_once", "a + b, rule", "a + b, rule(a + b)"),
        edit(
            "saved_outside_the_rule",
            "    def rule(grad):",
            "    add_op.saved = a, b\n    def rule(grad):\n        a, b = add_op.saved",
        ),
    ],
)
