import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.engine.parity import agree, arrays, axis, close, numpy, shapes
from tests.nn.helpers import identical, make, noise, ones, same_function

SIZE = st.sampled_from([2, 3, 1])


def doubles(shape):
    return arrays(shape, ["float64"])


def maybe(shape):
    return st.none() | doubles(shape)


def order_for(weight, bias):
    """PyTorch's norms fail to take a second derivative when they have a bias but no weight."""
    return 1 if weight is None and bias is not None else 2


@settings(max_examples=40)
@given(data=st.data(), x=arrays(dtypes=["float64"]).filter(lambda x: x.ndim), outputs=SIZE | st.just(0))
def test_linear(torch, data, x, outputs):
    same_function(
        torch, "linear", x, data.draw(doubles((outputs, x.shape[-1]))), data.draw(maybe((outputs,)))
    )


def test_linear_with_one_row_of_weights(torch):
    same_function(torch, "linear", noise(2, 3), noise(3))


@pytest.mark.may_refuse("from empty tensor")
@settings(max_examples=30)
@given(shape=shapes(), table=arrays((4, 2)), padding_idx=st.sampled_from([None, 0, -1]), narrow=st.booleans())
def test_embedding_and_one_hot(torch, shape, table, padding_idx, narrow):
    ids = np.array(np.random.default_rng(len(shape)).integers(0, 4, shape))
    same_function(torch, "embedding", ids.astype("int32") if narrow else ids, table, padding_idx=padding_idx)
    same_function(torch, "one_hot", ids, num_classes=-1 if narrow else 5)


@settings(max_examples=30)
@given(data=st.data(), x=arrays(dtypes=["float64"]), p=st.sampled_from([2.0, 1.0, 3.0]))
def test_normalize(torch, data, x, p):
    same_function(torch, "normalize", x, p=p, dim=data.draw(axis(x)), order=2 if x.all() else 1)


@pytest.mark.may_refuse("more than 1 value")
@settings(max_examples=50)
@given(data=st.data(), batch=SIZE, channels=SIZE, rest=st.lists(SIZE, max_size=2), training=st.booleans())
def test_batch_norm_and_its_running_statistics(torch, data, batch, channels, rest, training):
    def program(lib, x, weight, bias):
        mean, variance = make(noise(channels), lib), make(noise(channels, seed=1) ** 2, lib)
        return (
            lib.nn.functional.batch_norm(x, mean, variance, weight, bias, training, 0.3, 1e-3),
            mean,
            variance,
        )

    # Without gaps: PyTorch's backward misreads a weight that has them.
    affine = [data.draw(st.none() | doubles((channels,)).map(np.copy)) for _ in range(2)]
    agree(torch, program, data.draw(doubles((batch, channels, *rest))), *affine, order=order_for(*affine))


def test_an_empty_batch_leaves_the_running_statistics_alone():
    mean, variance = ones(2), ones(2)
    assert F.batch_norm(ones(0, 2), mean, variance, training=True).shape == (0, 2)
    assert mean.tolist() == variance.tolist() == [1, 1]


@settings(max_examples=40)
@given(data=st.data(), batch=shapes(0, 2), last=st.lists(SIZE, min_size=1, max_size=2).map(tuple))
def test_layer_norm_and_rms_norm(torch, data, batch, last):
    x, weight, bias = data.draw(doubles(batch + last)), data.draw(maybe(last)), data.draw(maybe(last))
    same_function(torch, "layer_norm", x, last, weight, bias, eps=1e-3, order=order_for(weight, bias))
    same_function(torch, "rms_norm", x, last, weight, eps=1e-3)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_norms_by_dtype_with_their_default_eps(torch, dtype):
    x = (noise(3, 4) * [[1], [300], [0.1]]).astype(dtype)
    for name in ("layer_norm", "rms_norm"):
        same_function(torch, name, x, (4,), order=1)
    same_function(torch, "rms_norm", x * 1e-3, (4,), order=0)
    same_function(torch, "batch_norm", x, None, None, training=True, order=1)
    same_function(torch, "group_norm", x.reshape(1, 4, 3), 2, order=1)


@settings(max_examples=30)
@given(data=st.data(), groups=SIZE, each=SIZE, rest=st.lists(SIZE, max_size=2), affine=st.booleans())
def test_group_norm(torch, data, groups, each, rest, affine):
    weight, bias = (data.draw(doubles((groups * each,))) if affine else None for _ in range(2))
    same_function(
        torch, "group_norm", data.draw(doubles((2, groups * each, *rest))), groups, weight, bias, 1e-3
    )


def test_a_large_offset_costs_the_norms_no_digits():
    x = np.array([[0, 1, 3], [0, 0, 0]], "float32")
    truth = ((x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)).astype("float32")
    close(F.layer_norm(make(x + 7_654_321), (3,)), truth)
    close(F.batch_norm(make(x.T + 7_654_321), None, None, training=True), truth.T)


@settings(max_examples=50)
@given(data=st.data(), batch=shapes(0, 2), sizes=st.tuples(*[SIZE] * 4), scale=st.sampled_from([None, 0.7]))
def test_attention(torch, data, batch, sizes, scale):
    queries, keys, width, values = sizes
    shared = data.draw(st.sampled_from([batch, (1,) * len(batch)]))
    q, k, v = (
        data.draw(doubles(shape))
        for shape in [(*batch, queries, width), (*shared, keys, width), (*shared, keys, values)]
    )
    mask = data.draw(st.none() | arrays((queries, keys), ["bool", "float64"], [0.0, -np.inf, 1.0, -np.inf]))
    causal = mask is None and data.draw(st.booleans())
    with torch.nn.attention.sdpa_kernel(
        torch.nn.attention.SDPBackend.MATH
    ):  # the one with second derivatives
        same_function(torch, "scaled_dot_product_attention", q, k, v, mask, is_causal=causal, scale=scale)


def test_attention_drops_weights_and_not_outputs():
    q, values = ones(400, 2), tl.eye(4).to(ones(1).device)
    weights = numpy(F.scaled_dot_product_attention(q, ones(4, 2), values, dropout_p=0.5))
    assert set(weights.flat) == {0, 0.5} and abs(weights.mean() - 0.25) < 0.03


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_dropout_scales_the_survivors_and_their_gradients(dtype, inplace):
    x = make(np.ones(4000, dtype), grad=True)
    h = x * 1
    y = F.dropout(h, 0.75, inplace=inplace)
    y.sum().backward()
    assert (y is h) == inplace and y.dtype == x.dtype
    assert set(numpy(y).flat) == {0, 4} and abs((numpy(y) == 0).mean() - 0.75) < 0.03
    identical(x.grad, y)


def test_dropout_at_its_limits_and_under_a_seed():
    x = ones(50)
    assert F.dropout(x, 0.0) is x and F.dropout(x, 0.9, training=False) is x
    identical(F.dropout(x, 1.0), x * 0)
    tl.manual_seed(3)
    first, second = F.dropout(x), F.dropout(x)
    tl.manual_seed(3)
    identical(F.dropout(x), first)
    assert not tl.equal(first, second)
