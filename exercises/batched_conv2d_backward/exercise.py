import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers

LAYERS = [  # x, w, stride, padding. The first few each add one thing
    ((1, 1, 1, 3), (1, 1, 1, 2), 1, 0), ((2, 1, 1, 1), (1, 1, 1, 1), 1, 0),
    ((1, 2, 1, 1), (2, 2, 1, 1), 1, 0), ((1, 1, 1, 1), (2, 1, 1, 1), 1, 0),
    ((1, 1, 3, 1), (1, 1, 1, 1), 2, 0), ((1, 1, 1, 2), (1, 1, 2, 2), 1, 1),
    ((1, 1, 3, 3), (1, 1, 2, 2), 1, 0), ((2, 2, 2, 2), (2, 2, 2, 2), 1, 0),
    ((1, 2, 2, 1), (1, 2, 3, 3), 2, 2), ((2, 3, 4, 5), (4, 3, 3, 2), 2, 1),
    ((3, 2, 5, 6), (1, 2, 1, 2), 3, 0),
]  # fmt: skip


def cases(rng):
    def case(x, w, stride, padding):
        arrays = {"x": numbers(rng, x), "w": numbers(rng, w), "bias": numbers(rng, w[:1])}
        return arrays | {"stride": stride, "padding": padding}

    yield from (case(*layer) for layer in LAYERS)
    plain = case((1, 2, 1, 3), (2, 2, 1, 2), 1, 0) | {"grad": numbers(rng, (1, 2, 1, 2))}
    yield from extremes(plain, "x", "w", "grad")


def windows_of(x, w, stride, padding):
    padded = np.pad(x, [(0,), (0,), (padding,), (padding,)])
    return sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]


def convolve(x, w, bias, stride, padding):
    return np.einsum("ncijuv,fcuv->nfij", windows_of(x, w, stride, padding), w) + bias[:, None, None]


def by_unfolding(grad, x, w, stride, padding):
    """Number the cells of x from 1, so that the padding's share lands in bin 0."""
    cells = windows_of(np.arange(1, x.size + 1).reshape(x.shape), w, stride, padding)
    sent = np.einsum("nfij,fcuv->ncijuv", grad, w)
    grad_x = np.bincount(cells.ravel(), sent.ravel(), x.size + 1)[1:].reshape(x.shape)
    grad_w = np.tensordot(grad, windows_of(x, w, stride, padding), ([0, 2, 3], [0, 2, 3]))
    return grad_x, grad_w, np.einsum("nfij->f", grad)


def is_layer(x, w, bias, stride, padding):
    fits = x.ndim == w.ndim == 4 and x.shape[1] == w.shape[1] and bias.shape == w.shape[:1]
    return fits and stride > 0 and padding >= 0


CROP = "padding : padding + height, padding : padding + width"
SPEC = Spec(
    title="Convolution with a batch and channels",
    chapter=15,
    order=4,
    returns=["grad_x", "grad_w", "grad_bias"],
    cases=cases,
    domain=is_layer,
    forward=convolve,
    alternatives=[by_unfolding],
    hints=[
        "Pad x first, find the gradient of the padded images, and cut the border off at the end.",
        "Loop over n, f, i and j. That output is the dot product of w[f] with a window through all channels.",
        "With g = grad[n, f, i, j], add g * w[f] to that window's gradient, g * window to grad_w[f], "
        "and g to grad_bias[f].",
    ],
    mistakes=[
        ignores_grad(),
        ignores("stride", 1),
        edit("overlapping_windows_overwrite", "[window] +=", "[window] ="),
        edit(
            "overwrites_gradient",
            "[window] +=",
            "[window] =",
            '"nf,fcuv->ncuv", g, w',
            '"n,cuv->ncuv", g[:, -1], w[-1]',
        ),
        edit(
            "overwrites_gradient",
            "grad_w +=",
            "grad_w =",
            '"nf,ncuv->fcuv", g, padded[window]',
            '"f,cuv->fcuv", g[-1], padded[window][-1]',
        ),
        edit(
            "pads_every_axis",
            "[(0, 0), (0, 0), (padding, padding), (padding, padding)]",
            "padding",
            "np.s_[:, :,",
            "np.s_[: len(x), : x.shape[1],",
            why="np.pad(x, padding) pads the batch and the channels too. Give it a pair for each axis.",
        ),
        edit("overwrites_gradient", "grad_w +=", "grad_w ="),
        edit(
            "filters_not_summed",
            '"nf,fcuv->ncuv", g, w',
            '"n,cuv->ncuv", g[:, -1], w[-1]',
            why="Only the last filter reaches grad_x. Every filter read the image, so their gradients add.",
        ),
        edit(
            "batch_axes_not_summed",
            '"nf,ncuv->fcuv", g, padded[window]',
            '"f,cuv->fcuv", g[-1], padded[window][-1]',
        ),
        edit(
            "mean_instead_of_sum",
            "grad_w, grad.sum(axis=(0, 2, 3))",
            "grad_w / len(x), grad.sum(axis=(0, 2, 3)) / len(x)",
            why="The batch is averaged by the loss, and `grad` already holds that 1 / n. Here, only add.",
        ),
        edit("mean_instead_of_sum", "grad.sum(", "grad.mean("),
        edit(
            "filters_and_channels_swapped",
            "nf,fcuv",
            "nf,cfuv",
            why="w[f, c] joins channel c of x to channel f of the output. Equal counts hide a swap.",
        ),
        edit("kernel_flipped", "g, w)", "g, w[:, :, ::-1, ::-1])", why="Within a window nothing is flipped."),
        edit("negative_zero_slice", CROP, "padding:-padding, padding:-padding"),
        edit("padding_not_removed", CROP, ":, :", why="grad_x has x's shape: cut the border's gradient off."),
        edit("padding_cut_on_one_side", CROP, ":height, :width", why="x begins at row and column `padding`."),
        edit("height_width_swapped", "(tall, wide) =", "(wide, tall) ="),
        edit("no_unbroadcast", "axis=(0, 2, 3)", "axis=0"),
    ],
)
