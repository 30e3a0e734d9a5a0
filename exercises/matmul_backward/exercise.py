import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

PAIRS = [
    ((1, 1), (1, 1)), ((1, 2), (2, 1)), ((2, 2), (2, 2)), ((2, 2), (2,)), ((1, 2), (2,)), ((3, 2), (2,)),
    ((2, 1), (1, 3)), ((2, 3), (3, 4)), ((3, 3), (3, 3)), ((3, 3), (3,)), ((3, 1), (1,)),
    ((2, 5), (5, 1)), ((1, 3), (3, 2)),
]  # fmt: skip


def cases(rng):
    yield from ({"a": numbers(rng, a), "b": numbers(rng, b)} for a, b in PAIRS)
    yield from extremes({name: numbers(rng, (2, 2)) for name in ("a", "b", "grad")}, "a", "b", "grad")


def by_indices(grad, a, b):
    k = "k" * (b.ndim - 1)
    return np.einsum(f"i{k},j{k}->ij", grad, b), np.einsum(f"i{k},ij->j{k}", grad, a)


SPEC = Spec(
    title="Matrix products",
    chapter=7,
    order=4,
    returns=["grad_a", "grad_b"],
    cases=cases,
    domain=lambda a, b: a.ndim == 2 and b.ndim in (1, 2),
    forward=lambda a, b: a @ b,
    alternatives=[by_indices],
    hints=[
        "out[i, k] is the sum over j of a[i, j] * b[j, k]. "
        "Which outputs does a[i, j] reach, with what slope?",
        "Let the shapes guide you: only one product of (m, p) and (n, p) gives (m, n).",
        "For matrices, grad @ b.T and a.T @ grad. For a vector b, grad_a is an outer product.",
    ],
    mistakes=[
        ignores_grad(),
        edit("transpose_of_vector", "b.ndim == 1", "False"),
        edit("missing_transpose", ".T", ""),
        edit("missing_transpose", "b.T", "b"),
        edit("missing_transpose", "a.T", "a"),
        edit("transposed", "outer(grad, b)", "outer(b, grad)"),
        edit("transposed", "a.T @ grad", "grad.T @ a"),
        edit(
            "wrong_order",
            "grad @ b.T",
            "b.T @ grad",
            "a.T @ grad",
            "grad @ a.T",
            why="Matrix products do not commute. grad takes the place of the operand that it is for.",
        ),
        edit(
            "elementwise_product",
            "grad @ b.T",
            "grad * b",
            "a.T @ grad",
            "a * grad",
            why="This is the rule for a * b. In a @ b each cell reaches a whole row or column.",
        ),
    ],
)
