import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad_lab.grading.authoring import IMAGES, Spec, edit, extremes, ignores, ignores_grad, numbers


def cases(rng):
    yield from ({"x": numbers(rng, x), "w": numbers(rng, w), "stride": s} for x, w, s in IMAGES)
    case = {
        "x": numbers(rng, (2, 3)),
        "w": numbers(rng, (2, 2)),
        "stride": (1, 1),
        "grad": numbers(rng, (1, 2)),
    }
    yield from extremes(case, "x", "w", "grad")


def convolve(x, w, stride):
    return np.tensordot(sliding_window_view(x, w.shape)[:: stride[0], :: stride[1]], w)


def by_kernel_cell(grad, x, w, stride):
    grad_x, grad_w = np.zeros(x.shape), np.zeros(w.shape)
    for cell in np.ndindex(w.shape):
        met = np.ix_(*(k + step * np.arange(n) for k, step, n in zip(cell, stride, grad.shape)))
        grad_x[met] += grad * w[cell]
        grad_w[cell] = np.vdot(grad, x[met])
    return grad_x, grad_w


SPEC = Spec(
    title="Convolution over an image",
    chapter=11,
    order=2,
    returns=["grad_x", "grad_w"],
    cases=cases,
    forward=convolve,
    alternatives=[by_kernel_cell],
    hints=[
        "It is the one-dimensional rule with two loops.",
        "The window of out[i, j] has rows from i * down and columns from j * across, and w's shape.",
        "Axis 0 is the height in x, w, grad and stride alike. Test on an image that is not square.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("stride", (1, 1)),
        edit("height_width_swapped", "(down, across) =", "(across, down) ="),
        edit("height_width_swapped", "(height, width),", "(width, height),"),
        edit("height_width_swapped", "ndindex(grad.shape)", "ndindex(grad.shape[::-1])"),
        edit("height_width_swapped", "grad[i, j]", "grad[j, i]"),
        edit("overlapping_windows_overwrite", "[window] +=", "[window] ="),
        edit("overwrites_gradient", "grad_w +=", "grad_w ="),
        edit(
            "kernel_flipped", "] * w\n", "] * w[::-1, ::-1]\n", why="A window's cell met the same cell of w."
        ),
        edit("mean_instead_of_sum", "x[window]\n", "x[window] / grad.size\n"),
        edit("length_as_end", "i * down + height", "height", "j * across + width", "width"),
    ],
)
