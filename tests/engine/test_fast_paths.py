"""Sizes and values at which the fused ops and the optimizers leave their plain paths, against PyTorch."""

import itertools

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import signed
from tests.engine.parity import agree, close, numpy, tensor_of
from tinygrad_lab.kernels.memory import BLOCK


def test_float32_gelu_is_as_close_to_the_truth_as_float32_allows(torch):
    x = np.concatenate([np.linspace(-25, 25, 2 * BLOCK + 7), [0, 1e30, -1e30, np.nan]])
    found = []
    for lib, dtype in ((tl, "float32"), (torch, "float64")):
        leaf = tensor_of(lib, x.astype("float32").astype(dtype)).requires_grad_()
        y = lib.nn.functional.gelu(leaf)
        found.append([numpy(z).astype(float) for z in (y, *lib.autograd.grad(y.sum(), leaf))])
    for ours, truth in zip(*found):
        close(ours, truth, tolerance=5e-7)


@pytest.mark.parametrize("scale", [1, 34, 36, 500])  # softmax needs no shift below 35
@pytest.mark.parametrize("offset", [0, 1000])  # normalization measures from the first cell at an offset
def test_rows(torch, scale, offset):
    def layers(lib, x, labels):
        F = lib.nn.functional
        loss = F.cross_entropy(x, labels, ignore_index=3)
        return x.softmax(1), loss, F.layer_norm(x, (70,)), x.sum(0), x.mean(1)

    agree(torch, layers, signed(80, 70) / 0.95 * scale + offset, np.arange(80) % 70, order=1)


def test_a_nearly_sure_answer_keeps_its_small_loss(torch):
    x, labels = np.array([[30.0, 18.0], [-34.0, 34.0]], "float32"), np.array([0, 0])
    agree(torch, lambda lib, x, y: lib.nn.functional.cross_entropy(x[:1], y[:1]) * 1e3, x, labels, order=0)
    agree(torch, lambda lib, x, y: lib.nn.functional.cross_entropy(x, y), x, labels, order=1)


@pytest.mark.parametrize("pool", [{}, {"stride": 1}, {"stride": 3}, {"stride": 2, "dilation": 2}])
def test_convolution_in_several_bands_then_pooling(torch, pool):
    def stage(lib, x, weight, bias):
        F = lib.nn.functional
        return F.max_pool2d(F.conv2d(x, weight, bias, padding=1, groups=2).relu(), 2, **pool)

    x = np.random.default_rng(0).standard_normal((16, 8, 25, 23))
    agree(torch, stage, x, signed(4, 4, 3, 3), signed(4), order=1)


@pytest.mark.parametrize("transposed", [False, True])
def test_adam_in_several_blocks(torch, transposed):
    def train(lib, start):
        p = (start.T if transposed else start).clone().requires_grad_()
        optimizer = lib.optim.AdamW([p], lr=0.1, amsgrad=True)
        for _ in range(3):
            optimizer.zero_grad()
            p.sin().sum().backward()
            optimizer.step()
        return p

    agree(torch, train, signed(3, BLOCK // 2), order=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gelu_at_and_beside_zero_and_at_infinity(torch, dtype):
    x = np.tile([0.0, -0.0, 1e-45, -1e-45, 1e-38, 1e-30, -1e-23, 1e-22, -1e-12, 1e-200, 3.0], 400)
    agree(torch, lambda lib, x: lib.nn.functional.gelu(x), x.astype(dtype), order=1)
    assert numpy(tl.nn.functional.gelu(tensor_of(tl, np.full(5000, np.inf, dtype)))).min() == np.inf


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("queries", "keys"), [(70, 70), (33, 100), (100, 33), (300, 300), (5000, 1)])
@pytest.mark.parametrize("shift", [0, 30, -30, 2000])  # of the scores: as they are, divided, and shifted
def test_attention_in_bands(torch, causal, queries, keys, shift):
    def attend(lib, q, k, v):
        y = lib.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal, scale=1)
        assert lib is torch or y.grad_fn.name() == "attention"
        return y

    q, k, v = signed(2, queries, 4), signed(2, keys, 4, phase=1.0), signed(2, keys, 3)
    q[..., 0], k[..., 0] = shift, 1
    agree(torch, attend, q, k, v, order=1)


def test_attention_ignores_an_overflow_among_the_later_keys(torch):
    q, k, v = (signed(1, 2, 64, 4, phase=phase).astype("float32") for phase in (0.0, 1.0, 2.0))
    k[..., -1, :] *= 1000

    def attend(lib, *operands):
        return lib.nn.functional.scaled_dot_product_attention(*operands, is_causal=True)[..., :-1, :]

    agree(torch, attend, q, k, v, order=1)


@pytest.mark.parametrize("axes", [(), (0,), (1,), (0, 1)])
def test_layer_norm_with_only_some_gradients_wanted(torch, axes):
    def layer(lib, x, *parts):
        parts = [part if k in axes else part.detach() for k, part in enumerate(parts)]
        return lib.nn.functional.layer_norm(x.transpose(0, 1), (2, 5), *parts)

    agree(torch, layer, signed(3, 4, 2, 5) + 100, signed(2, 5), signed(2, 5, phase=1.0))


def test_many_slices_of_one_large_tensor(torch):
    def pieces(lib, x, other):
        h, twin = x * 2, other * 1
        early = h[::3, 1:].sum() + h.diagonal().square().sum() + h.sin().sum() + h[None, 5].sum()
        rows = sum(row.sum() * k for k, row in enumerate(h.unbind()))
        return early, rows, *h.split(7, 1), h + twin  # this Add hands h and its twin one array

    agree(torch, pieces, signed(40, 30), signed(40, 30, phase=1.0), order=1)


def test_slices_of_a_large_tensor_make_its_gradient_once(monkeypatch):
    monkeypatch.setattr(tl.ops.Pad, "forward", None)
    x = tensor_of(tl, np.ones((100, 20))).requires_grad_()
    seed = tensor_of(tl, np.ones((100, 20)))
    with tl.use_kernels(True):
        tl.autograd.backward([sum(x.split(1)).sum(), x], [None, seed])
    assert (numpy(x.grad) == 2).all() and (numpy(seed) == 1).all()


@pytest.mark.parametrize("shape", [(3, 1, 20, 9), (5000, 2, 3), (2, 4100), (70, 70, 2), (1, 300)])
def test_sums_along_any_axes_in_any_memory_order(shape):
    cells = np.random.default_rng(0).uniform(1, 2, shape).astype("float32")
    everything = range(len(shape))
    for order in itertools.permutations(everything):
        x, same = tensor_of(tl, cells).permute(order), cells.transpose(order)
        for axes in (axes for n in everything for axes in itertools.combinations(everything, n + 1)):
            close(x.sum(axes), same.sum(axes, "float64").astype("float32"), tolerance=5e-6)


def test_a_long_column_of_float32_does_not_drown_its_terms():
    sums = tensor_of(tl, np.full((2_000_000, 2), 0.1, "float32")).sum(0)
    close(sums, np.full(2, 200_000, "float32"), tolerance=2e-6)


@pytest.mark.parametrize("score", [18.0, -18.0])
def test_attention_keeps_the_range_of_float32(score):
    q, k, v = (tensor_of(tl, np.full((80, 1), x, "float32")).requires_grad_() for x in (1, score, 1e30))
    y = tl.nn.functional.scaled_dot_product_attention(q, k, v)
    (y.sum() * 1e-34).backward()
    np.testing.assert_allclose([numpy(y).mean() / 1e30, numpy(v.grad).mean() / 1e-34], 1, rtol=1e-5)


def test_a_large_product_of_a_column_and_a_row(torch):
    agree(torch, lambda lib, a, b: a @ b, signed(3, 20, 1), signed(1, 30))
