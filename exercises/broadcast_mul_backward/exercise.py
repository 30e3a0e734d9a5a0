import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

PAIRS = [
    ((2,), (2,)), ((1,), (2,)), ((3,), (1,)), ((2, 1), (2,)), ((2, 3), (3,)), ((), (2, 2)), ((2,), (2, 2)),
    ((3, 1), (3, 4)), ((1, 1, 3), (2, 4, 3)), ((2, 1, 3), (4, 1)), ((2,), ()), ((), ()), ((1, 2), (2,)),
    ((2, 2), (2, 1)), ((2, 2, 2), (2,)), ((2,), (3, 1, 2)), ((2, 1, 2, 1), (1, 5, 1, 2)),
    ((2, 1), (1, 2)),
]  # fmt: skip


def cases(rng):
    yield from ({"a": numbers(rng, a), "b": numbers(rng, b)} for a, b in PAIRS)
    case = {"a": numbers(rng, (2, 1)), "b": numbers(rng, (2,)), "grad": uneven(rng, (2, 2))}
    yield from extremes(case, "a", "b", "grad")


def cell_by_cell(grad, a, b):
    results = np.zeros(a.shape), np.zeros(b.shape)
    sources = [np.arange(x.size).reshape(x.shape) for x in (a, b)]
    for g, i, j in np.broadcast(grad, *sources):
        results[0].flat[i] += g * b.flat[j]
        results[1].flat[j] += g * a.flat[i]
    return results


BOTH = "unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape)"
SPEC = Spec(
    title="A product with broadcasting",
    chapter=5,
    order=2,
    returns=["grad_a", "grad_b"],
    uses=["unbroadcast"],
    cases=cases,
    forward=lambda a, b: a * b,
    alternatives=[cell_by_cell],
    hints=[
        "Forward did two things: broadcast, then multiply. Undo them in reverse.",
        "Apply the rule for * at the full shape, and then unbroadcast each result.",
    ],
    mistakes=[
        ignores_grad(),
        edit("no_unbroadcast", BOTH, "grad * b, grad * a"),
        edit("no_unbroadcast", "unbroadcast(grad * b, a.shape)", "grad * b"),
        edit("no_unbroadcast", "unbroadcast(grad * a, b.shape)", "grad * a"),
        edit("wrong_operand", "* b, a.shape", "* a, a.shape", "* a, b.shape", "* b, b.shape"),
        edit(
            "wrong_order",
            BOTH,
            "unbroadcast(grad, a.shape) * b, unbroadcast(grad, b.shape) * a",
            why="It sums before it multiplies. Each copy met a different partner, so multiply first.",
        ),
        edit("mean_instead_of_sum", ".sum(", ".mean("),
        edit("size_one_axes_dropped", ", keepdims=True", ""),
        edit("size_one_axes_not_summed", "size == 1", "False"),
        edit("wrong_axis", "range(added)", "range(-added, 0)"),
    ],
)
