"""Functions that work along axes, against PyTorch."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
from tests.engine.parity import agree, arrays, axes, axis, close, tensor_of

some = settings(max_examples=30)
KINDS = ("float64", "float32", "float64", "int32", "bool")


@pytest.mark.may_refuse("floating point|non-zero size")
@pytest.mark.parametrize("name", ["sum", "mean", "amax", "amin", "logsumexp", "all", "any", "var", "std"])
@some
@given(data=st.data(), x=arrays(dtypes=KINDS), keepdim=st.booleans())
def test_over_any_axes(torch, name, data, x, keepdim):
    dims = data.draw(axes(x))
    agree(torch, lambda lib, x: getattr(lib, name)(x, dim=dims, keepdim=keepdim), x)


@pytest.mark.may_refuse("floating point|reduction dim|empty")
@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "max", "min", "argmax", "argmin", "all", "var", "norm"]
)
@some
@given(x=arrays(dtypes=KINDS[:4]))
def test_whole_tensor(torch, name, x):
    agree(torch, lambda lib, x: getattr(x, name)(), x)


@pytest.mark.may_refuse("non-zero size")
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin", "prod"])
@some
@given(data=st.data(), x=arrays(dtypes=KINDS[:4]), keepdim=st.booleans())
def test_along_one_axis(torch, name, data, x, keepdim):
    dim = data.draw(axis(x))
    agree(torch, lambda lib, x: getattr(lib, name)(x, dim, keepdim), x)


@pytest.mark.may_refuse("softmax.* not implemented for '(Int|Bool)'")
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "softmax", "log_softmax"])
@some
@given(data=st.data(), x=arrays(dtypes=KINDS))
def test_scans(torch, name, data, x):
    assume(x.size or x.dtype.kind == "f" or "softmax" not in name)  # PyTorch forgets to refuse empty integers
    dim = data.draw(axis(x))
    agree(torch, lambda lib, x: getattr(lib, name)(x, dim), x)


@pytest.mark.may_refuse("k out of range")
@some
@given(data=st.data(), x=arrays(), descending=st.booleans(), k=st.integers(0, 3))
def test_sorting(torch, data, x, descending, k):
    dim = data.draw(axis(x))
    agree(torch, lambda lib, x: lib.sort(x, dim=dim, descending=descending, stable=True), x)
    agree(torch, lambda lib, x: lib.argsort(x, dim=dim, descending=descending, stable=True), x)
    distinct = np.array(
        x + 1e-3 * np.arange(x.size).reshape(x.shape)
    )  # PyTorch leaves tied cells' order open
    if x.ndim or k == 1:
        agree(torch, lambda lib, x: lib.topk(x, k, dim, descending), distinct)


@pytest.mark.may_refuse("cannot compute")
@pytest.mark.parametrize("p", [2, 1, 3, 1.5, 0.5, np.inf, -np.inf, -2])
@some
@given(data=st.data(), x=arrays(), keepdim=st.booleans())
def test_norm(torch, p, data, x, keepdim):
    dims = data.draw(axes(x))
    agree(torch, lambda lib, x: lib.norm(x, p, dims, keepdim), x, order=2 if x.all() else 1)


@some
@given(data=st.data(), x=arrays(dtypes=["float64"]))
def test_variance_corrections(torch, data, x):
    dim = data.draw(axis(x))
    agree(torch, lambda lib, x: (x.var(dim, unbiased=False), x.std(dim, correction=0), x.var(False)), x)


@pytest.mark.parametrize(
    "name", ["softmax", "log_softmax", "logsumexp", "max", "min", "sort", "argmax", "cumsum"]
)
def test_rows_with_inf_and_nan(torch, name):
    x = np.array([[1000, 0, -np.inf], [-np.inf] * 3, [np.inf, 0, 1], [1, np.nan, 2], [-1000, -1001, -999]])
    for row in x:
        agree(torch, lambda lib, x: getattr(x, name)(0), row, order=1)


def test_nan_wins_a_reduction_and_takes_its_gradient():
    x = tl.tensor([1.0, np.nan, 2.0], requires_grad=True)
    x.amax().backward()
    assert x.grad.tolist() == [0, 1, 0]


def test_cancellation_costs_no_digits(torch):
    offset = np.array([1e4, 1e4 + 1, 1e4 + 3], "float32")
    agree(torch, lambda lib, x: (x.var(), x.std(), x.softmax(0)), offset, order=0)
    agree(torch, lambda lib, x: x.std(), np.full(3, 0.1, "float32"), order=1)
    tenths = np.full((300_000, 2), 0.1, "float32")
    agree(torch, lambda lib, x: (x.sum(0), x.mean(0), x.cumsum(0)[-1]), tenths, order=0)
    agree(torch, lambda lib, x: (x.mean(), x.norm(), x.std()), np.full(5000, 300, "float16"), order=0)


def test_logsumexp_gradient_is_a_softmax_at_any_size():
    x = tl.tensor([1e8, 1e8], requires_grad=True)
    x.logsumexp(0).backward()
    assert x.grad.tolist() == [0.5, 0.5]


def test_numpy_spellings():
    x = tl.arange(6.0).reshape(2, 3)
    assert tl.sum(input=x, axis=1, keepdims=True).tolist() == [[3], [12]]
    assert tl.cat([x, x], axis=1).shape == (2, 6)
    assert x.narrow(dim=1, start=1, length=1).tolist() == [[1], [4]]


def test_long_totals_of_float16_neither_overflow_nor_stall():
    n = 70_000
    x = tl.zeros(n, dtype=tl.float16, requires_grad=True)
    assert x.softmax(0)[0].item() == pytest.approx(1 / n, rel=1e-2)
    assert x.logsumexp(0).item() == pytest.approx(np.log(n), rel=1e-3)
    assert tl.autograd.grad(x.log_softmax(0), x, tl.ones_like(x))[0].abs().max() < 1e-3
    assert tl.autograd.grad(x[tl.zeros(5000).long()].sum(), x)[0][0] == 5000
    assert tl.nn.functional.adaptive_avg_pool2d(x.view(1, 1, n) + 9, (1, 3)).tolist() == [[[9, 9, 9]]]


def test_a_long_cumprod_in_float32_keeps_its_accuracy():
    factors = (1 + np.tanh(np.random.default_rng(0).standard_normal(32769)) / 32770).astype("float32")
    truth = np.cumprod(factors, dtype="float64").astype("float32")
    close(tensor_of(tl, factors).cumprod(0), truth, tolerance=5e-7)
