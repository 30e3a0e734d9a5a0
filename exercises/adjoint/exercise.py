import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, extremes, ignores_grad, numbers, slopes, uneven

MAPS = [
    ("x[::-1]", (2,)), ("np.cumsum(x)", (2,)), ("np.roll(x, 1)", (3,)), ("np.diff(x)", (3,)),
    ("x[[0, 0, 1]]", (2,)), ("np.pad(x, 1)", (2,)), ("x.T", (2, 3)), ("x.mean(axis=1)", (2, 4)),
    ("np.convolve(x, [1, 2, 3])", (4,)), ("x.sum()", (2, 2)),
    ("x @ [[1, 2], [-3, 4]]", (2, 2)), ("np.outer(x, [0.5, -2])", (2,)), ("x[:, 0, ::-1]", (2, 1, 2)),
    ("x.swapaxes(0, 3)", (2, 1, 1, 3)), ("x * [1e-9, 1e9]", (2,)), ("x[:1]", (5,)), ("x[::-1]", (2, 1, 2)),
    ("np.pad(x, 1, 'mean')", (2,)),  # it rounds an array of integers
]  # fmt: skip


def cases(rng):
    for body, shape in MAPS:
        out = eval(body, {"np": np, "x": np.zeros(shape)})
        yield {"f": Code(f"lambda x: {body}"), "shape": shape, "grad": uneven(rng, out.shape)}
    yield from extremes(
        {"f": Code("lambda x: np.cumsum(x)"), "shape": (2,), "grad": numbers(rng, (2,))}, "grad"
    )


def by_matrix(f, shape, grad):
    rows = [f(basis.reshape(shape)).ravel() for basis in np.eye(np.prod(shape, dtype=int))]
    return (rows @ grad.ravel()).reshape(shape)


SPEC = Spec(
    title="Every linear op's backward is its transpose",
    chapter=6,
    order=5,
    cases=cases,
    domain=lambda f, shape, grad: shape != () and np.shape(f(np.zeros(shape))) == grad.shape,
    oracle=lambda f, shape, grad: slopes(lambda x: np.sum(grad * f(x)), np.zeros(shape)),
    alternatives=[by_matrix],
    hints=[
        "The identity holds for every x. Which x makes its right side a single cell of the answer?",
        "Take x to be 1 in one cell and 0 elsewhere.",
        "For each cell, build that array afresh and store np.sum(grad * f(it)).",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "not_the_derivative",
            "return result",
            "return f(grad)",
            why="f(grad) is the map, not its transpose.",
        ),
        edit(
            "nudge_not_undone",
            "basis = np.zeros(shape)",
            "basis = basis if any(cell) else np.zeros(shape)",
            why="The earlier cells are still 1 when the next is measured. Start from zeros each time.",
        ),
        edit("mean_instead_of_sum", "np.sum", "np.mean"),
    ],
)
