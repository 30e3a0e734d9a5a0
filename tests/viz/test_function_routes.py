"""The player draws the less common functions, and the routes that it draws sum to the true gradient."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf, summed
from tinygrad_lab import viz

PROGRAMS = {
    "unique": lambda x: x.unique(),
    "median": lambda x: x.median() + x.median(1).values,
    "quantile": lambda x: x.quantile(0.3, 1),
    "cummax": lambda x: x.cummax(1).values,
    "lerp": lambda x: x.lerp(x.exp(), 0.3).atan2(x).hypot(x[0]),
    "cdist": lambda x: tl.cdist(x, x + 1),
    "bincount": lambda x: tl.tensor([1, 0, 1]).bincount(x[0]) * x.histc(2),
    "masked_select": lambda x: x.masked_select(x > 0),
    "hstack": lambda x: tl.hstack([x, x.rot90(2)]),
    "svd": lambda x: tl.linalg.svd(x).U.sum() + tl.linalg.pinv(x),
    "eigh": lambda x: tl.linalg.eigh(x @ x.T).eigenvalues + tl.linalg.qr(x).R[:, 2],
    "sigmoid": lambda x: (x * 2).sigmoid_().t_().unsqueeze_(0).neg_(),
}


@pytest.mark.usefixtures("rough_layout")
@pytest.mark.parametrize("name", PROGRAMS)
def test_routes_sum_to_the_gradient(name):
    x = leaf([[0.3, -0.8, 0.5], [1.1, 0.3, -0.4]], "x")
    with viz.record():
        y = PROGRAMS[name](x)
        loss = (y * tl.arange(1, y.numel() + 1).reshape(y.shape)).sum()
    view = viz.show(loss)
    loss.backward()
    assert x.grad.any() and name in view.svg()
    np.testing.assert_allclose(summed(view.routes(x), x.shape), x.grad.numpy(), rtol=1e-4, atol=1e-5)
