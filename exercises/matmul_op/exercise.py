import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers

PAIRS = [
    ((1, 2), (2, 1)), ((2,), (2, 2)), ((2, 2), (2,)), ((2,), (2,)), ((2,), (2, 3)), ((3, 2), (2,)),
    ((2, 2), (2, 2)), ((2, 3), (3, 2)), ((2, 1, 2), (2, 3)), ((2,), (3, 2, 2)), ((2, 3, 2), (2,)),
    ((1, 2), (2, 2, 1)), ((2, 1, 1, 2), (3, 2, 2)), ((3,), (2, 1, 3, 2)), ((1,), (1, 2)), ((2, 1), (1,)),
]  # fmt: skip


def cases(rng):
    yield from ({"a": numbers(rng, a), "b": numbers(rng, b)} for a, b in PAIRS)
    case = {"a": numbers(rng, (2, 2)), "b": numbers(rng, (2,)), "grad": numbers(rng, (2,))}
    yield from extremes(case, "a", "b", "grad")


def cell_by_cell(a, b):
    """The product is linear in each operand, so a single 1 in its place gives that cell's slopes."""

    def units(x):
        return np.eye(x.size).reshape(-1, *x.shape)

    def rule(grad):
        grad_a = [np.sum(grad * (unit @ b)) for unit in units(a)]
        grad_b = [np.sum(grad * (a @ unit)) for unit in units(b)]
        return np.reshape(grad_a, a.shape), np.reshape(grad_b, b.shape)

    return np.matmul(a, b), rule


LEFT, RIGHT = "np.reshape(grad_left, a.shape)", "np.reshape(grad_right, b.shape)"
NO_VECTORS = "Your batched rule needs two axes in each operand. Make a vector a row or a column first."
EXTRA_AXIS = (
    "The axis of size 1 that made a vector a matrix is still there. Neither `out` nor a gradient has it."
)
GRAD_AXIS = (
    "`grad` has out's shape, which lacks the axis of size 1. Put it back: last for b, second last for a."
)
SPEC = Spec(
    title="An op for every matrix product",
    chapter=13,
    order=3,
    returns=["out", "grad_a", "grad_b"],
    uses=["batched_matmul_backward"],
    cases=cases,
    forward=lambda a, b: a @ b,
    alternatives=[cell_by_cell],
    hints=[
        "With two axes or more on each side, batched_matmul_backward is the whole rule. Start with that.",
        "A vector a becomes a row, `a[None, :]`, and a vector b a column. `grad` needs the same new axes.",
        "The product of the row and column versions has the shape that `grad` needs. Reshape `grad` to it, "
        "call your rule, and reshape each result to its operand's shape.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "vectors_not_handled",
            "a.ndim == 1",
            "False",
            "b.ndim == 1",
            "False",
            why=NO_VECTORS,
        ),
        edit("extra_axis_kept", LEFT, "grad_left", RIGHT, "grad_right", why=EXTRA_AXIS),
        edit("extra_axis_kept", "return a @ b", "return left @ right", why=EXTRA_AXIS),
        edit("gradient_lacks_the_axis", "np.expand_dims(grad, -1)", "grad", why=GRAD_AXIS),
        edit("gradient_lacks_the_axis", "(grad, -2)", "(grad, 0)", why=GRAD_AXIS),
        edit("size_one_axes_dropped", LEFT, "grad_left.squeeze()", RIGHT, "grad_right.squeeze()"),
        edit("rule_called_at_once", "a @ b, rule", "a @ b, rule(a @ b)"),
        edit("gradient_lacks_the_axis", "(grad, -1)", "(grad, min(1, grad.ndim))", why=GRAD_AXIS),
        edit(
            "dot_for_matmul",
            "return a @ b",
            "return np.dot(a, b)",
            why="On stacks, `np.dot` pairs each matrix of a with every matrix of b. Use `@`.",
        ),
    ],
)
