import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.engine.parity import agree, arrays, close
from tests.nn.helpers import make, noise, ones, placed, same_function

FEW = st.integers(1, 2)
pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def sizes(n, least, most):
    return st.tuples(*[st.sampled_from(range(least, most + 1))] * n)


@st.composite
def images(draw, n=2, channels=FEW, batches=((2,), (1,), (), (0,)), dtypes=("float64", "float32")):
    extent = [draw(st.sampled_from([5, 4, 7, 6, 3, 2, 1])) for _ in range(n)]
    return draw(arrays((*draw(st.sampled_from(batches)), draw(channels), *extent), dtypes))


@pytest.mark.may_refuse("Calculated padded input size")
@pytest.mark.parametrize("n", [1, 2])
@settings(max_examples=60)
@given(data=st.data(), groups=FEW, inputs=FEW, outputs=FEW, biased=st.booleans())
def test_conv(torch, n, data, groups, inputs, outputs, biased):
    draw = data.draw
    x = draw(images(n, st.just(groups * inputs)))
    weight = draw(arrays((groups * outputs, inputs, *draw(sizes(n, 1, 3))), [x.dtype.name]))
    bias = draw(arrays((groups * outputs,), [x.dtype.name])) if biased else None
    padding = draw(sizes(n, 0, 2) | st.sampled_from(["same", "valid", 1]))
    stride = 1 if padding == "same" else draw(sizes(n, 1, 3))
    same_function(torch, f"conv{n}d", x, weight, bias, stride, padding, draw(sizes(n, 1, 2)), groups)


@pytest.mark.may_refuse("too small")
@settings(max_examples=60)
@given(data=st.data(), groups=FEW, inputs=FEW, outputs=FEW, stride=sizes(2, 1, 3), dilation=sizes(2, 1, 2))
def test_conv_transpose2d(torch, data, groups, inputs, outputs, stride, dilation):
    draw = data.draw
    x = draw(images(2, st.just(groups * inputs), [(2,), (1,), ()], ["float64"]))
    weight = draw(arrays((groups * inputs, outputs, *draw(sizes(2, 1, 3))), ["float64"]))
    extra = tuple(draw(st.integers(0, max(pair) - 1)) for pair in zip(stride, dilation))
    bias = draw(st.sampled_from([noise(groups * outputs), None]))
    same_function(
        torch, "conv_transpose2d", x, weight, bias, stride, draw(sizes(2, 0, 2)), extra, groups, dilation
    )


@st.composite
def pooling(draw, n):
    kernel = draw(sizes(n, 1, 3))
    padding = tuple(draw(st.integers(0, k // 2)) for k in kernel)
    stride = draw(st.none() | sizes(n, 1, 3))
    return {
        "kernel_size": kernel,
        "stride": stride or kernel,
        "padding": padding,
        "ceil_mode": draw(st.booleans()),
    }


@pytest.mark.may_refuse("too small|Invalid computed output size")
@pytest.mark.parametrize("n", [1, 2])
@settings(max_examples=60)
@given(data=st.data(), count_include_pad=st.booleans())
def test_pooling(torch, n, data, count_include_pad):
    x, options = data.draw(images(n)), data.draw(pooling(n))
    dilation = data.draw(sizes(n, 1, 2)) if min(x.shape[-n:]) > 1 else 1  # else a window may see only padding
    same_function(torch, f"max_pool{n}d", x, dilation=dilation, **options)
    same_function(torch, f"avg_pool{n}d", x, count_include_pad=count_include_pad, **options)


def test_whole_numbers_pool_and_convolve(torch):
    x = np.arange(-20, -4).reshape(1, 1, 4, 4)
    same_function(torch, "max_pool2d", x, 2, padding=1)
    same_function(torch, "conv2d", x, x[..., :2, :2].copy())


def test_padding_never_wins_a_pool(torch):
    x = np.array([[[[-1e308, -np.inf, -1], [-7, -np.inf, -5], [np.nan, 0, 0]]]])
    same_function(torch, "max_pool2d", x, 2, padding=1, order=1)


TIES = {"first": [0, 6, 0, 0], "last": [0, 0, 0, 6], "split": [0, 2, 2, 2], "all": [0, 6, 6, 6]}


def pooled_gradient(pool, shape):
    x = make([1.0, 5, 5, 5], grad=True)
    (6 * pool(x.reshape(shape))).sum().backward()
    return x.grad.tolist()


@pytest.mark.parametrize("ties", TIES)
def test_max_pool_tie_rules(ties):
    assert pooled_gradient(lambda x: F.max_pool2d(x, 2, ties=ties), (1, 2, 2)) == TIES[ties]
    assert pooled_gradient(placed(tl.nn.MaxPool1d(4, ties=ties)), (1, 4)) == TIES[ties]


@pytest.mark.parametrize(("name", "ties"), [("default", "first"), ("pytorch", "first"), ("dfdx", "all")])
def test_max_pool_keeps_the_convention_it_was_recorded_under(name, ties):
    assert pooled_gradient(tl.convention(name)(lambda x: F.max_pool2d(x, 2)), (1, 2, 2)) == TIES[ties]


@settings(max_examples=40)
@given(images(), st.tuples(*[st.sampled_from([2, 1, 3, 5, 9, None])] * 2) | FEW)
def test_adaptive_avg_pool2d(torch, x, size):
    same_function(torch, "adaptive_avg_pool2d", x, size)


@settings(max_examples=40)
@given(images(), sizes(2, 1, 3), sizes(2, 1, 2), sizes(2, 0, 2), sizes(2, 1, 3))
def test_unfold_and_fold(torch, x, kernel, dilation, padding, stride):
    def program(lib, x):
        columns = lib.nn.functional.unfold(x, kernel, dilation, padding, stride)
        return columns, lib.nn.functional.fold(columns.sin(), x.shape[-2:], kernel, dilation, padding, stride)

    agree(torch, program, x)


@settings(max_examples=60)
@given(data=st.data(), x=arrays(dtypes=["float64", "float32", "int64"]), value=st.sampled_from([None, 2.5]))
def test_constant_pad(torch, data, x, value):
    amounts = []
    for size in x.shape[::-1][: data.draw(st.sampled_from([3, 2, 1, 0]))]:
        before = data.draw(st.integers(-size, 2))
        amounts += [before, data.draw(st.integers(-size - min(before, 0), 2))]
    same_function(torch, "pad", x, amounts, value=value)


@pytest.mark.may_refuse("wrapping around|Padding size should be less")
@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@settings(max_examples=25)
@given(data=st.data(), n=FEW)
def test_pad_with_copies(torch, mode, data, n):
    x = data.draw(images(n))
    same_function(torch, "pad", x, data.draw(sizes(2 * n, -1 if min(x.shape[-n:]) > 4 else 0, 3)), mode)


def test_pad_never_returns_a_view():
    x = ones(3)
    for amounts in [(0, 0), (-1, 0), ()]:
        F.pad(x, amounts).zero_()
    assert x.tolist() == [1, 1, 1]


@pytest.mark.may_refuse("greater than 0")
@pytest.mark.parametrize(("mode", "n"), [("nearest", 1), ("nearest", 2), ("linear", 1), ("bilinear", 2)])
@settings(max_examples=30)
@given(data=st.data(), align=st.booleans())
def test_interpolate(torch, mode, n, data, align):
    x = data.draw(images(n, batches=[(2,), (1,), (0,)]))
    options = {"mode": mode, "align_corners": None if mode == "nearest" else align}
    if data.draw(st.booleans()):
        same_function(torch, "interpolate", x, size=data.draw(sizes(n, 1, 11)), **options)
    else:
        factor = data.draw(st.sampled_from([2, 0.5, 1.5, 3.0, 1.7, 1.0, 0.7]))
        same_function(torch, "interpolate", x, scale_factor=factor, **options)


def test_a_factor_that_rounds_to_the_same_size(torch):
    same_function(torch, "interpolate", noise(1, 1, 5, 12), scale_factor=1.1, mode="bilinear")
    # PyTorch reads the same cells for "nearest", but sends each gradient to the cell at its own position.
    same_function(torch, "interpolate", noise(1, 1, 5), scale_factor=1.1, order=0)
    x = make(noise(1, 1, 5), grad=True)
    F.interpolate(x, scale_factor=1.1).sum().backward()
    assert x.grad.tolist() == [[[2, 1, 1, 1, 0]]]


def test_nearest_reads_the_cells_that_pytorch_reads(torch):
    for old in range(1, 30, 2):
        x = np.arange(old, dtype="float32").reshape(1, 1, old)
        for new in (3, 14, 22, 39, 46, 82):
            close(F.interpolate(make(x), new), torch.nn.functional.interpolate(make(x, torch), new))


def test_an_infinite_cell_spoils_only_its_own_bins(torch):
    x = noise(1, 1, 5, 5)
    x[0, 0, 2, 4] = np.inf
    same_function(torch, "adaptive_avg_pool2d", x, 3, order=1)
    same_function(torch, "avg_pool2d", x, 2, ceil_mode=True, order=1)
    same_function(torch, "interpolate", x, 7, order=1)


@pytest.mark.parametrize("size", [2, 41])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_the_padding_never_wins_a_window(torch, size, ceil_mode):
    same_function(torch, "max_pool2d", np.full((2, 2, size, size), -np.inf), 2, 2, 1, 1, ceil_mode, order=1)
