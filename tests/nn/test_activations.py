import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.engine.parity import agree, arrays, axis, close
from tests.nn.helpers import identical, make, noise, same_function
from tinygrad_lab.ops.conventions import CONVENTIONS

CELLWISE = [
    ("relu", {}),
    ("leaky_relu", {}),
    ("leaky_relu", {"negative_slope": -1.5}),
    ("elu", {}),
    ("elu", {"alpha": 0.3}),
    ("gelu", {}),
    ("gelu", {"approximate": "tanh"}),
    ("silu", {}),
    ("softplus", {}),
    ("softplus", {"beta": 2.0, "threshold": 1.5}),
    ("sigmoid", {}),
    ("tanh", {}),
]
SATURATED = np.array([-6e4, -900, -95, -21, -1e-20, -0.0, 0, 1e-20, 21, 95, 900, 6e4])


def order_for(name, x):
    """At 0 these two have no second derivative. We keep to the left piece, and PyTorch switches sides."""
    return 1 if name in ("elu", "prelu") and not x.all() else 2


@pytest.mark.parametrize(("name", "options"), CELLWISE)
@settings(max_examples=15)
@given(x=arrays())
def test_cellwise(torch, name, options, x):
    same_function(torch, name, x, order=order_for(name, x), **options)


@pytest.mark.parametrize(("name", "options"), CELLWISE)
def test_saturation(torch, name, options):
    for dtype in ("float64", "float32"):
        same_function(torch, name, SATURATED.astype(dtype), order=order_for(name, SATURATED), **options)
    same_function(torch, name, SATURATED.astype("float16"), order=1, **options)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "elu", "softplus"])
def test_infinite_inputs(torch, name):
    same_function(torch, name, np.array([-np.inf, np.inf]), order=1)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "elu", "silu"])
def test_inplace_changes_a_view_and_its_base(torch, name):
    def program(lib, x):
        base = x * 2
        row = base[0]
        assert getattr(lib.nn.functional, name)(row, inplace=True) is row
        return base

    agree(torch, program, noise(2, 5))
    with pytest.raises(RuntimeError, match="leaf"):
        getattr(F, name)(make([1.0], grad=True), inplace=True)


@pytest.mark.may_refuse("[hH]alving")
@pytest.mark.parametrize("name", ["glu", "softmax", "log_softmax"])
@settings(max_examples=25)
@given(data=st.data(), x=arrays())
def test_along_an_axis(torch, name, data, x):
    same_function(torch, name, x, dim=data.draw(axis(x)))


@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 3, 2)])
def test_softmax_without_a_dim_warns_and_guesses_as_pytorch_does(torch, shape):
    with pytest.warns(UserWarning, match="no dim"):
        same_function(torch, "softmax", noise(*shape))


@settings(max_examples=25)
@given(data=st.data(), x=arrays(), shared=st.booleans())
def test_prelu(torch, data, x, shared):
    slopes = data.draw(arrays((1 if shared or x.ndim < 2 else x.shape[1],), [x.dtype.name]))
    same_function(torch, "prelu", x, slopes, order=order_for("prelu", x))


@pytest.mark.parametrize(
    "function",
    [
        F.softplus,
        F.gelu,
        F.silu,
        F.elu,
        lambda x: F.binary_cross_entropy_with_logits(x, tl.ones_like(x)),
        lambda x: F.binary_cross_entropy(x.sigmoid(), tl.ones_like(x)),
        lambda x: F.huber_loss(x, tl.zeros_like(x)),
        lambda x: F.smooth_l1_loss(x, tl.zeros_like(x)),
        lambda x: F.cross_entropy(x, make(0)),
    ],
)
def test_smooth_functions_have_their_true_slope_under_every_convention(function):
    points, step, slopes = np.array([0.0, 1.0, 1.0, -1.0]), 1e-7 * np.eye(4), []
    for name in CONVENTIONS:
        x = make(points, grad=True)
        with tl.convention(name):
            function(x).sum().backward()
        slopes.append(x.grad)
        identical(x.grad, slopes[0])
    rises = [(function(make(points + h)) - function(make(points - h))).sum().item() for h in step]
    close(slopes[0], np.array(rises) / 2e-7, tolerance=1e-6)
