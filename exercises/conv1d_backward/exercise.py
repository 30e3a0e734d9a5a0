import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers

SIZES = [  # cells of x, cells of w, stride
    (2, 2, 1), (2, 1, 1), (3, 2, 1), (3, 1, 2), (4, 2, 2), (5, 2, 2), (5, 3, 2), (6, 3, 1), (9, 2, 3),
    (1, 1, 1), (3, 2, 4), (12, 5, 3),
]  # fmt: skip


def cases(rng):
    yield from ({"x": numbers(rng, (n,)), "w": numbers(rng, (k,)), "stride": s} for n, k, s in SIZES)
    case = {"x": numbers(rng, (3,)), "w": numbers(rng, (2,)), "stride": 1, "grad": numbers(rng, (2,))}
    yield from extremes(case, "x", "w", "grad")


def by_full_convolution(grad, x, w, stride):
    spread = np.zeros(len(x) - len(w) + 1)
    spread[::stride] = grad
    return np.convolve(spread, w), np.correlate(x, spread)


SPEC = Spec(
    title="Convolution in one dimension",
    chapter=11,
    order=1,
    returns=["grad_x", "grad_w"],
    cases=cases,
    domain=lambda stride: stride > 0,
    forward=lambda x, w, stride: np.correlate(x, w)[::stride],
    alternatives=[by_full_convolution],
    hints=[
        "Each output is a dot product of one window with w. You know the rule for that.",
        "Loop over the outputs. Output i sends grad[i] * w to its window, and grad[i] * window to w.",
        "Windows overlap, and w is used by all of them: add with += in both places.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("stride", 1),
        edit("overlapping_windows_overwrite", "[window] +=", "[window] ="),
        edit("overwrites_gradient", "grad_w +=", "grad_w ="),
        edit(
            "kernel_flipped",
            "g * w",
            "g * w[::-1]",
            why="Within a window, cell k met w[k]. Nothing is flipped.",
        ),
        edit("kernel_flipped", "g * x[window]", "g * x[window][::-1]", why="grad_w is back to front."),
        edit("mean_instead_of_sum", "x[window]\n", "x[window] / len(grad)\n"),
        edit("swapped_gradients", "return grad_x, grad_w", "return grad_w, grad_x"),
        edit("length_as_end", "i * stride + len(w)", "len(w)"),
    ],
)
