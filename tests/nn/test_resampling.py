"""Pooling with indices, every mode of resizing, and sampling at a grid."""

import numpy as np
import pytest

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.nn.helpers import agree, make, noise, same_call, same_function, twins

TIED = np.maximum(noise(2, 2, 5, 6).round(), 0)
TIED[0, 0, :3] = -np.inf


@pytest.mark.parametrize("window", [(2,), (3, 2, 1), ((2, 3), 1, (1, 0), (1, 2)), (2, 2, 0, 1, True)])
def test_indices_at_ties_and_beside_padding(torch, window):
    same_function(torch, "max_pool2d", TIED, *window, return_indices=True, order=1)


@pytest.mark.parametrize(
    ("window", "x"), [((2,), TIED), ((3, 2, 1), TIED[1:]), (((2, 3), 1, (1, 0)), TIED[1])]
)
def test_unpooling(torch, window, x):
    def program(lib, x):
        pooled = lib.nn.functional.max_pool2d(x, *window, return_indices=True)
        return lib.nn.functional.max_unpool2d(*pooled, *window, output_size=x.shape[-2:])

    agree(torch, program, x)


def test_unpooling_gives_a_cell_that_won_twice_its_true_gradient():
    def program(x):
        return F.max_unpool1d(*F.max_pool1d(x, 2, 1, return_indices=True), 2, 1)

    x = make(np.array([[1.0, 5.0, 2.0]]), grad=True)
    assert tl.autograd.gradcheck(program, x)
    assert tl.autograd.grad(program(x).sum(), x)[0].tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("size", [(2, 4), (None, 3), (7, 1), 1])
def test_adaptive_maxima_at_ties(torch, size):
    same_function(torch, "adaptive_max_pool2d", TIED, output_size=size, return_indices=True, order=1)


@pytest.mark.parametrize(
    ("ties", "grad", "indices"),
    [
        ("first", [1, 0, 1, 0, 0, 1, 0], [0, 2, 5]),
        ("last", [0, 0, 1, 1, 0, 0, 1], [2, 3, 6]),
        ("split", [0.5, 0, 1, 0.5, 0, 0.5, 0.5], [0, 2, 5]),
    ],
)
def test_indices_follow_the_tie_rule(ties, grad, indices):
    for pool in (tl.nn.AdaptiveMaxPool1d(3, True, ties=ties), tl.nn.MaxPool1d(3, 2, 0, 1, True, ties=ties)):
        x = make([[1.0, 0, 1, 1, 0, 2, 2]], grad=True)
        values, found = pool(x)
        assert found.tolist() == [indices] and tl.autograd.grad(values.sum(), x)[0].tolist() == [grad]


RESIZES = [
    *[(mode, {}) for mode in ("nearest-exact", "area")],
    *[(mode, {"align_corners": corners}) for mode in ("bicubic", "trilinear") for corners in (False, True)],
    *[(mode, {"antialias": True}) for mode in ("bilinear", "bicubic", "lanczos")],
    ("bicubic", {"antialias": True, "align_corners": True}),
]


@pytest.mark.parametrize(("mode", "options"), RESIZES)
def test_resizing(torch, mode, options):
    x = noise(1, 2, 7, 4, 2) if mode == "trilinear" else noise(1, 2, 7, 4)
    n = x.ndim - 2
    for target in (
        {"size": (3, 9, 1)[:n]},
        {"scale_factor": (0.6, 1.7, 2)[:n]},
        {"scale_factor": 1.6, "recompute_scale_factor": True},
    ):
        same_function(torch, "interpolate", x, mode=mode, **options, **target, order=1)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "n"), [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3)])
def test_a_spatial_transformer(torch, mode, n, padding, corners):
    def program(lib, x, theta):
        grid = lib.nn.functional.affine_grid(theta, (2, 2, *(3, 2, 4)[:n]), corners)
        return grid, lib.nn.functional.grid_sample(x, grid, mode, padding, corners)

    agree(torch, program, noise(2, 2, *(4, 3, 1)[:n]), noise(2, n, n + 1), order=1)


def test_a_transposed_convolution_to_a_given_size(torch):
    models = twins(torch, lambda lib: lib.nn.ConvTranspose2d(2, 1, 3, (2, 3), 1))
    for size in [(5, 6), (1, 1, 6, 4)]:
        same_call(torch, *models, noise(1, 2, 3, 2), output_size=size)
