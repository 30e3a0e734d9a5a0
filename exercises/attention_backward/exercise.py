import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

SIZES = [  # queries, keys, d, width
    (1, 2, 1, 1), (1, 2, 4, 1), (2, 2, 2, 2), (2, 3, 2, 1), (3, 3, 3, 3), (2, 4, 3, 5), (3, 2, 1, 2),
    (2, 1, 2, 2),
]  # fmt: skip


def cases(rng):
    def case(queries, keys, d, width):
        q, k = numbers(rng, (queries, d)) / 2, numbers(rng, (keys, d)) / 2
        return {"q": q, "k": k, "v": numbers(rng, (keys, width))}

    yield from (case(*sizes) for sizes in SIZES)
    for q in ([[2.0]], [[2.0], [-2.0]]):
        yield {"q": np.array(q), "k": 498 + numbers(rng, (2, 1)) / 2, "v": numbers(rng, (2, 1))}
    yield {
        "q": np.array([[2.0]]),
        "k": numbers(rng, (3, 1)) / 2 + [[498], [-498], [498]],
        "v": numbers(rng, (3, 1)),
    }
    plain = case(2, 2, 1, 1) | {"grad": numbers(rng, (2, 1))}
    yield from extremes(plain, "q", "k", "v", "grad", huge=400)


def weights(q, k):
    scores = q @ k.T / np.sqrt(q.shape[1])
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def from_the_output(grad, q, k, v):
    """As FlashAttention does it: the row sums come from the output."""
    p = weights(q, k)
    change = p * np.einsum("iw,ijw->ij", grad, v - (p @ v)[:, None]) / q.shape[1] ** 0.5
    return change @ k, change.T @ q, np.einsum("ij,iw->jw", p, grad)


SPEC = Spec(
    title="Attention",
    chapter=12,
    order=4,
    returns=["grad_q", "grad_k", "grad_v"],
    cases=cases,
    domain=lambda q, k, v: q.ndim == k.ndim == v.ndim == 2,
    forward=lambda q, k, v: weights(q, k - k.mean(axis=0)) @ v,  # a shift of all keys changes no weight
    alternatives=[from_the_output],
    hints=[
        "Recompute p with a stable softmax. `out = p @ v` then gives grad_v and grad_p.",
        "Take grad_p through the softmax rule, row by row, and then through the division by sqrt(d).",
        "In q @ k.T the second operand is transposed, so grad_k = grad_scores.T @ q.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "missing_factor",
            "grad_scores * scale",
            "grad_scores",
            why="The 1 / sqrt(d) applies backward too.",
        ),
        edit("wrong_count", "q.shape[1]", "v.shape[1]", why="d is the width of q and k."),
        edit("wrong_count", "q.shape[1]", "len(k)", why="d is the width of q and k, not the number of keys."),
        edit(
            "missing_transpose",
            "grad_product.T @ q",
            "q.T @ grad_product",
            why="That is the gradient of k.T. Transpose it to get that of k.",
        ),
        edit("diagonal_only", "(grad_p - (grad_p * p).sum(axis=1, keepdims=True))", "(1 - p) * grad_p"),
        edit("unstable_exponentials", " - scores.max(axis=1, keepdims=True)", ""),
        edit("unstable_exponentials", "scores.max(axis=1, keepdims=True)", "scores.max()"),
        edit("missing_transpose", "grad_product.T", "grad_product"),
        edit("missing_transpose", "p.T @ grad", "p @ grad"),
        edit("wrong_axis", "axis=1", "axis=0"),
        edit("reduced_axis_not_restored", "p).sum(axis=1, keepdims=True)", "p).sum(axis=1)"),
        edit("wrong_operand", "@ k, grad_product.T @ q", "@ q, grad_product.T @ k"),
    ],
)
