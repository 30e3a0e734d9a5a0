"""Root causes of whole tensors, on planted faults whose shares are known by construction."""

import contextlib
import math
import tracemalloc

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf
from tinygrad_lab import nn, viz
from tinygrad_lab.nn import functional as F

pytestmark = pytest.mark.usefixtures("rough_layout")


@pytest.fixture(autouse=True)
def _seeded():
    tl.manual_seed(0)


def weights(*shape):
    return tl.randn(*shape, requires_grad=True)


def mixed(y):
    """A loss that gives every cell a different gradient."""
    return (y * (tl.rand(y.shape) + 0.5)).sum()


def planted_mlp(*middle):
    """Units 0 to 9 of 40 are off for every sample, and the others are on."""
    net = nn.Sequential(nn.Linear(20, 40), nn.ReLU(), *middle, nn.Linear(40, 5))
    with tl.no_grad():
        net[0].bias[:10], net[0].bias[10:] = -100, 10
    return net


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("after_backward", [False, True])
def test_dead_units_are_found_in_the_weights_on_both_sides(recorded, after_backward):
    net, x, target = planted_mlp(), tl.randn(64, 20), tl.randn(64, 5)
    with viz.record() if recorded else contextlib.nullcontext():
        loss = F.mse_loss(net(x), target)
    if after_backward:
        loss.backward()
    view = viz.show(loss)
    for tensor in (net[0].weight, net[0].bias, net[2].weight):
        assert view.causes(tensor) == {"dead unit in relu (net.1)": 0.25}
    assert view.causes(net[2].bias) == {}
    text = view.explain(net[2].weight)
    assert "shape (5, 40)" in text and "25%: dead unit" in text and "every sample: 10 of 40" in text
    assert "dead unit in relu (net.1)" in view.explain(net[2].weight, (3, 2))
    assert "No cell's gradient is 0" in view.explain(net[2].bias)


def test_dropout_is_told_from_dead_units():
    net = planted_mlp(nn.Dropout(0.6))
    before = net[0](tl.randn(64, 20))
    after = net[2](net[1](before))
    view = viz.show(mixed(net[3](after)))
    dropped = (after.detach().numpy()[:, 10:] == 0).sum() / (64 * 40)
    assert view.causes(before) == {"dropout (net.2)": dropped, "dead unit in relu (net.1)": 0.25}
    assert next(iter(view.causes(before))) == "dropout (net.2)"
    assert view.causes(net[3].weight) == {"dead unit in relu (net.1)": 0.25}


def test_a_masked_row_is_not_blamed_on_the_dead_units_in_between():
    x, kept = weights(16, 30), (tl.arange(16) < 12).float()[:, None]
    h = x
    for _ in range(4):
        h = (h @ weights(30, 30) - 1).relu()
    assert viz.show(mixed(h * kept)).causes(x) == {"masked in mul": 0.25}


def test_pooling_has_losers_and_ties():
    pool, x = nn.MaxPool2d(2), weights(2, 2, 12, 12)
    with tl.no_grad():
        x[0, 0] = 1
    assert viz.show(mixed(pool(x * 2))).causes(x) == {
        "lost a maximum in max_pool2d (pool)": 9 / 16,
        "lost a tie in max_pool2d (pool)": 3 / 16,
    }


def test_a_dead_channel_reaches_the_next_convolution():
    net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 3, 3))
    with tl.no_grad():
        net[0].bias[0] = -100
    view = viz.show(mixed(net(tl.randn(4, 1, 12, 12))))
    assert view.causes(net[0].weight) == view.causes(net[3].weight) == {"dead unit in relu (net.1)": 0.25}
    assert "every sample: 1 of 4" in view.explain(net[3].weight)


@pytest.mark.parametrize("low", [-math.inf, -1e9])
@pytest.mark.parametrize("added", [False, True])
def test_padded_keys_and_values_are_masked(low, added):
    q, k, v, padding = weights(2, 12, 16), weights(2, 12, 16), weights(2, 12, 16), tl.arange(12) >= 9
    scores = q @ k.mT / 4
    scores = scores + tl.zeros(12).masked_fill(padding, low) if added else scores.masked_fill(padding, low)
    view = viz.show(mixed(scores.softmax(-1) @ v))
    for tensor in (k, v):
        ((words, share),) = view.causes(tensor).items()
        assert words.startswith("masked in") and share == 0.25
    assert view.causes(q) == {}


def test_a_mask_inside_a_fused_op():
    q, k, v = (weights(8, 32, 8) for _ in range(3))
    view = viz.show(mixed(F.scaled_dot_product_attention(q, k, v, is_causal=True)))
    assert view.causes(q) == {"masked in scaled_dot_product_attention": 1 / 32}  # the first has one key
    scores = weights(4, 5)
    view = viz.show(F.cross_entropy(scores, tl.tensor([0, 1, -100, 2])))
    assert view.causes(scores) == {"masked in cross_entropy": 0.25}


@pytest.mark.parametrize("rows", [8, 800])
def test_unused_rows(rows):
    tok = nn.Embedding(rows, 16)
    view = viz.show(mixed(tok(tl.tensor([0, 3, 3]))))
    assert view.causes(tok.weight) == {"unused row in embedding (tok)": (rows - 2) / rows}


def test_zero_weights_and_zero_inputs():
    net, x = nn.Sequential(nn.Linear(8, 30), nn.Tanh(), nn.Linear(30, 3)), tl.randn(20, 8)
    x[:, :2] = 0
    assert viz.show(mixed(net(x))).causes(net[0].weight) == {"zero input in linear (net.0)": 0.25}
    nn.init.zeros_(net[2].weight)
    assert viz.show(mixed(net(x))).causes(net[0].bias) == {"zero weights in linear (net.2)": 1}


@pytest.mark.parametrize(
    ("function", "causes"),
    [
        (lambda x: (x * 10).tanh(), {"saturated in tanh": 0.5}),
        (lambda x: (x * 200).softmax(0), {"saturated in softmax": 1}),
        (lambda x: F.cross_entropy(x[None] * 200, tl.tensor([3])), {"saturated in cross_entropy": 1}),
        (lambda x: (x * 25).softmax(0)[0], {"saturated in softmax": 0.5}),
        (lambda x: x * 1e-30 * 1e-30, {"underflow in mul": 1}),
        (lambda x: x @ tl.full((4, 4), 1e-30) * 1e-30, {"underflow in matmul": 1}),
        (lambda x: 1 / (1 + (x * 50).exp()), {"overflow in the forward pass in exp": 0.25}),
        (lambda x: (x * 15).softmax(0)[3], {"saturated in softmax": 0.25}),
        (lambda x: (e := (x * 50).exp()) / e.sum(), {"overflow in the forward pass in exp": 1}),
        (lambda x: x * 1e-20 * 1e30 * 1e20, {"overflow in the backward pass in mul": 1}),
        (lambda x: (x * x).sqrt(), {"infinite slope in sqrt": 0.25}),
        (lambda x: (x + 0.5).sqrt(), {"invalid value in sqrt": 0.25}),
        (lambda x: 1 / x, {"infinite at zero in div": 0.25}),
        (lambda x: tl.where(x > 0, x.log(), 0), {"infinite at zero in log": 0.25, "masked in where": 0.25}),
        (lambda x: tl.tensor([[1, math.nan, 1, 1]]) @ x, {"NaN in the input in matmul": 0.25}),
        (lambda x: (x + tl.full((4,), -math.inf)).softmax(0), {"NaN from a mask in softmax": 1}),
        (lambda x: F.leaky_relu(x) * tl.tensor([0.0, 1, 1, 0]), {"masked in mul": 0.5}),
        (lambda x: x - x, {"routes cancel in sub": 1}),
        (lambda x: x.detach() * x[1], {"detached before mul": 0.75}),
    ],
)  # fmt: skip
def test_each_kind_is_followed_through_other_ops(function, causes):
    x = leaf([-1, 0, 0.5, 2])
    assert viz.show(mixed(function(x.view(2, 2).T.T.reshape(4) * 1))).causes(x) == causes


def test_a_legitimate_mask_is_not_blamed_for_nan():
    w, x = weights(20, 20), tl.randn(20, 20)
    x[3, 3] = 200
    scores = (x.requires_grad_().exp() @ w).masked_fill(tl.ones(20, 20).triu(1).bool(), -math.inf)
    spoilt = 1 - (16 * 19) / 400  # all of row 3, and the 4 columns that query 3 may look at
    assert viz.show(mixed(scores.softmax(-1))).causes(w) == pytest.approx(
        {"overflow in the forward pass in exp": spoilt}
    )


def test_a_users_own_op():
    class Ramp(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.clamp(min=0)

        @staticmethod
        def backward(ctx, grad):
            return grad * (ctx.saved_tensors[0] > 0)

    x, w = weights(30, 20), weights(20, 3)
    with viz.record():
        loss = mixed(Ramp.apply(x + tl.where(tl.arange(20) < 5, -10.0, 10.0)) @ w)
    view = viz.show(loss)
    assert view.causes(x) == view.causes(w) == {"dead unit in Ramp": 0.25}


def test_a_rule_that_refuses_made_up_numbers():
    class Picky(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 1

        @staticmethod
        def backward(ctx, grad):
            assert not grad.isnan().any()
            return grad

    x = weights(20, 20)
    assert sum(viz.show((Picky.apply(x) - x.detach()).sqrt().sum()).causes(x).values()) == 1


@pytest.mark.parametrize("head", [mixed, lambda y: (y**2).mean(), lambda y: mixed(y.mean((2, 3)))])
def test_a_bias_before_batch_norm_gets_round_off(head):
    net = nn.Sequential(nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8))
    view = viz.show(head(net(tl.randn(16, 1, 20, 20))))
    assert view.causes(net[0].bias) == {"round-off in conv2d (net.0)": 1}
    assert view.causes(net[1].weight) == {}


def test_only_the_key_bias_gets_round_off():
    qkv = nn.Linear(16, 48)
    view = viz.show(mixed(F.scaled_dot_product_attention(*qkv(tl.randn(4, 10, 16)).split(16, -1))))
    assert view.causes(qkv.bias) == {"round-off in linear (qkv)": 1 / 3}
    assert view.causes(qkv.weight) == {}


@pytest.mark.parametrize("dtype", [tl.float16, tl.float32, tl.float64])
def test_round_off_is_told_from_a_small_gradient(dtype):
    x, w = tl.randn(40, 30).to(dtype), (weights(30, 30) / 5).to(dtype)
    assert viz.show((x @ w).softmax(-1).sum()).causes(w) == {"round-off in softmax": 1}
    tiny = 1e-2 if dtype == tl.float16 else 1e-25
    assert not any("round-off" in words for words in viz.show(mixed((x @ w).softmax(-1)) * tiny).causes(w))


def test_a_long_loop_needs_no_recursion():
    h = x = leaf([1.0, 2.0])
    for _ in range(1200):
        h = h * 0.5
    assert viz.show(h.sum()).causes(x) == {"underflow in mul": 1}


def test_a_loop_of_writes_keeps_no_mask_for_each_round():
    rows, width = 200, 512
    x, out = weights(rows, width), tl.zeros(rows, width)
    for t in range(150):
        out[t] = x[t] * 2
    out[:50] = 0
    view = viz.show(mixed(out))
    tracemalloc.start()
    causes, peak = view.causes(x), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert causes == {"overwritten in overwrite": 0.25, "not selected in slice": 0.25}
    assert peak < 20 * 4 * rows * width  # a mask of bytes for each round would be 37 times the tensor


def test_what_is_outside_the_graph_or_not_known():
    x, unused, constant = weights(30, 30), weights(3), tl.ones(30)
    loss = F.dropout(x * constant).sum()
    view = viz.show(loss)
    assert view.causes(unused) == {"detached or unused": 1}
    assert view.causes(constant) == {"detached, or a constant": 1}
    loss.backward()  # frees the mask
    with pytest.raises(ValueError, match=r"not known.*viz\.record"):
        viz.show(loss).causes(x)
    assert "not known" in viz.show(loss).explain(x)


def test_a_budget_bounds_the_work_but_not_a_question():
    x = leaf([-1, 2])
    view = viz.show(x.relu().sum())
    causes = type(view._flow.causes)(view._flow.backward)
    causes.cells_left, view._flow.causes = 1, causes
    assert causes.shares(view._flow.find(x)) is None
    assert view.causes(x) == {"dead unit in relu": 0.5}


def test_a_loaded_picture_has_the_shares_that_were_saved(tmp_path):
    x = leaf([-1, 2])
    loaded = viz.load(viz.show(x.relu().sum()).save(tmp_path / "g.json"))
    (entry,) = (entry for entry in loaded._trace["tensors"] if entry["name"] == "x")
    entry["causes"] = [["dead unit in relu", 0.5]]
    assert loaded.causes("x") == {"dead unit in relu": 0.5} and "50%: dead unit" in loaded.explain("x")
    del entry["causes"]
    with pytest.raises(ValueError, match="saved picture does not hold them"):
        loaded.causes("x")


@pytest.mark.parametrize("seed", range(25))
def test_shares_add_up_in_random_programs(seed):
    random = np.random.default_rng(seed)
    mask = tl.tensor(random.random((36, 36)) < 0.3)
    layers = [
        tl.relu, tl.exp, tl.sqrt, F.dropout, F.gelu, lambda h: (h * 30).tanh(), lambda h: h.softmax(0),
        lambda h: h @ h.T, lambda h: h.masked_fill(mask, 0), lambda h: h + h[3], lambda h: h.cumsum(0),
        lambda h: h - h.amax(1, keepdim=True), lambda h: tl.cat([h[:9], h[:27]]), lambda h: h.sort().values,
        lambda h: F.layer_norm(h, (36,)), lambda h: h[tl.arange(36) // 2], lambda h: h.double().float(),
    ]  # fmt: skip
    tensors = [weights(36, 36)]
    for k in random.integers(len(layers), size=5):
        tensors.append(layers[k](tensors[-1]))
    loss = mixed(tensors[-1][:30])
    view = viz.show(loss)
    for tensor, grad in zip(tensors, tl.autograd.grad(loss, tensors)):
        causes, lost = view.causes(tensor), ((grad == 0) | ~grad.isfinite()).double().mean().item()
        noise = sum(share for words, share in causes.items() if "round-off" in words)
        assert sum(causes.values()) - noise - 0.01 <= lost <= sum(causes.values()) + 0.01


@pytest.mark.parametrize("masked", [lambda x, m: x - 1e9 * m, lambda x, m: x + -1e4 * m])
def test_a_large_number_that_is_added_or_taken_away_is_a_mask(masked):
    x, mask = tl.randn(30, 20, requires_grad=True), (tl.arange(20) < 4).float()
    ((words, share),) = viz.show((masked(x, mask).softmax(1) * tl.randn(30, 20)).sum()).causes(x).items()
    assert words.startswith("masked") and share == 0.2


def test_a_softmax_of_one_cell_is_not_saturated():
    x = tl.randn(30, 1, requires_grad=True)
    (words,) = viz.show((x.softmax(1) * tl.randn(30, 1)).sum()).causes(x)
    assert "saturated" not in words


def test_dead_channels_are_counted_after_the_model_has_gone():
    def picture():
        net = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 2))
        net[0].bias.data[:3], net[0].bias.data[3:] = -30, 1
        with viz.record():
            loss = net(tl.randn(4, 1, 8, 8)).square().sum()
        return viz.show(loss)

    assert "(net.1). Units that are off for every sample: 3 of 8" in picture().explain("net.0.weight")
