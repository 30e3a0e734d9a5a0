import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

PAIRS = [
    ((2, 1, 1), (1, 1)), ((1, 1), (2, 1, 1)), ((1, 2), (2, 2)), ((2, 1, 2), (2, 2, 1)),
    ((2, 2, 2), (2, 2, 2)), ((2, 2, 2), (2, 2)), ((1, 2, 3), (2, 3, 1)), ((3, 2, 3), (3, 2)),
    ((2, 1, 2, 3), (3, 3, 2)), ((2, 1, 2), (1, 2, 5)), ((2, 3), (2, 2, 3, 1)), ((2, 2, 1, 2), (2, 2)),
    ((1, 2, 2), (2, 2)), ((1, 2, 2, 2), (3, 1, 2, 2)), ((2, 1, 2), (2, 2, 2, 1)), ((2, 3), (3, 2)),
    ((2, 2), (2, 3)),
]  # fmt: skip


def cases(rng):
    yield from ({"a": numbers(rng, a), "b": numbers(rng, b)} for a, b in PAIRS)
    case = {"a": numbers(rng, (2, 1, 2)), "b": numbers(rng, (2, 1)), "grad": numbers(rng, (2, 1, 1))}
    yield from extremes(case, "a", "b", "grad")


def matrix_by_matrix(grad, a, b):
    grad_a, grad_b = np.zeros(a.shape), np.zeros(b.shape)
    for batch in np.ndindex(grad.shape[:-2]):
        i, j = (tuple(k % n for k, n in zip(batch[grad.ndim - x.ndim :], x.shape)) for x in (a, b))
        grad_a[i] += grad[batch] @ b[j].T
        grad_b[j] += a[i].T @ grad[batch]
    return grad_a, grad_b


SPEC = Spec(
    title="Matrix products in batches",
    chapter=7,
    order=5,
    returns=["grad_a", "grad_b"],
    uses=["unbroadcast"],
    cases=cases,
    forward=lambda a, b: a @ b,
    alternatives=[matrix_by_matrix],
    hints=[
        "Each batch entry follows the matrix rule. `.T` will not do, since it reverses the batch axes too.",
        "Use `.swapaxes(-1, -2)`, and then unbroadcast each result to its operand's shape.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "batch_axes_not_summed",
            "unbroadcast(grad_a, a.shape), unbroadcast(grad_b, b.shape)",
            "grad_a, grad_b",
        ),
        edit("batch_axes_not_summed", "unbroadcast(grad_a, a.shape)", "grad_a"),
        edit("transposes_all_axes", ".swapaxes(-1, -2)", ".T"),
        edit("missing_transpose", ".swapaxes(-1, -2)", ""),
        edit("mean_instead_of_sum", ".sum(", ".mean("),
        edit("size_one_axes_not_summed", "size == 1", "False"),
        edit("size_one_axes_dropped", ", keepdims=True", ""),
    ],
)
