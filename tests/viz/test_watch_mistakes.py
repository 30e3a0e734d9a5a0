"""`viz.watch` on the mistakes that people make, and on sound runs that look like them."""

import re

import pytest

import tinygrad_lab as tl
from tests.viz.runs import mlp
from tinygrad_lab import nn, viz
from tinygrad_lab.nn import functional as F


@pytest.fixture(autouse=True)
def _seeded():
    tl.manual_seed(0)


def train(model, steps=15, lr=0.1, loss=F.cross_entropy, data=None, before=None, after=None, clears=True):
    """Plain SGD on one batch. `before` and `after` get the step and the optimizer, around backward."""
    x = tl.randn(64, 8)
    x, y = data or (x, x[:, :3].argmax(1))
    optimizer = tl.optim.SGD(model.parameters(), lr=lr)
    with viz.watch(model, optimizer) as run:
        for step in range(1, steps + 1):
            if before:
                before(step, optimizer)
            if clears:
                optimizer.zero_grad()
            loss(model(x), y).backward()
            if after:
                after(step, optimizer)
            optimizer.step()
    return run


def found(run):
    return [(finding.kind, finding.layer, finding.step) for finding in run.findings]


def drawn(model, deviation):
    for p in model.parameters():
        nn.init.normal_(p, 0, deviation)
    return model


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


@pytest.mark.parametrize("function", [F.gelu, F.silu, lambda x: x.clamp(min=0), lambda x: x * (x > 0)])
def test_any_rectifier_can_die(function):
    model = mlp([8, 16, 16, 3], lambda: Call(function))
    assert found(train(model)) == []
    model[2].bias.data -= 20
    assert found(train(model)) == [("dead", "2", 1)]


def test_four_examples_are_enough_if_they_are_all_that_there_is():
    model = mlp([8, 16, 3], nn.ReLU)
    model[0].bias.data -= 20
    assert found(train(model, 3, data=(tl.randn(4, 8), tl.tensor([0, 1, 2, 0])))) == [("dead", "0", 1)]


def test_a_softmax_can_saturate():
    model = mlp([8, 16, 3], nn.ReLU, last=[nn.Softmax(1)])
    assert found(train(model)) == []
    nn.init.normal_(model[2].weight, 0, 300)
    assert found(train(model, lr=0.001)) == [("saturated", "2", 1)]


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
def test_a_recurrent_layer_can_saturate(kind):
    model = nn.Sequential(kind(4, 8, batch_first=True), Call(lambda out: out[0][:, -1]), nn.Linear(8, 3))
    x, y = tl.randn(32, 2, 4), tl.randint(3, (32,))
    assert found(train(model, 6, data=(x, y))) == []
    assert found(train(model, 6, 0.001, data=(x * 255, y))) == [("saturated", "0", 1)]


def test_a_fault_between_close_looks_is_dated_to_its_step():
    model = mlp([8, 32, 32, 3], nn.Tanh)
    run = train(model, 45, 0.02, before=lambda step, _: step == 33 and model[0].weight.data.mul_(40))
    assert found(run) == [("saturated", "0", 33)]


def test_small_weights_with_no_biases_starve_every_layer_alike():
    model = drawn(nn.Sequential(*(nn.Linear(8, 8, bias=False) for _ in range(6))), 0.01)
    assert found(train(model)) == [("vanishing", "0", 1)]


def test_clipping_hides_no_explosion_and_can_be_too_tight():
    def clipped(model, limit):
        return train(model, after=lambda *_: nn.utils.clip_grad_norm_(model.parameters(), limit)).findings

    (finding,) = clipped(drawn(mlp([8, *[32] * 6, 3], nn.ReLU), 1), 1.0)
    assert (finding.kind, finding.step) == ("exploding", 1) and "before clipping" in finding.message
    (finding,) = clipped(mlp([8, 16, 3], nn.ReLU), 1e-6)
    assert (finding.kind, finding.step) == ("steps too small", 1) and "Clipping" in finding.message
    assert clipped(mlp([8, 16, 3], nn.ReLU), 0.05) == []


def test_a_loss_with_no_lower_bound():
    (finding, *_) = train(mlp([8, 16, 3], nn.ReLU), 80, loss=F.nll_loss).findings
    assert finding.kind == "diverging" and "no lower bound" in finding.message


def test_a_minimum_far_below_zero_is_no_fault():
    run = train(nn.Linear(8, 1), 60, loss=lambda out, _: (out * out - 20 * out).mean())
    assert run.loss < -99 and found(run) == []


def test_a_forgotten_zero_grad():
    run = train(mlp([8, 16, 3], nn.ReLU), 6, clears=False)
    assert found(run) == [("steps too large", "0", 2)] and "zero_grad()" in run.findings[0].message


def test_zeros_in_every_layer_from_the_start():
    run = train(mlp([8, 16, 1], nn.Tanh), 6, loss=lambda out, y: (out.softmax(1)[:, 0] - y).pow(2).mean())
    assert found(run) == [("no gradient", "2", 1)]


@pytest.mark.parametrize(("reduction", "lr"), [("mean", 0.1), ("sum", 0.001)])
def test_weights_with_far_to_go_may_hurry_but_not_overshoot(reduction, lr):
    def fit(lr):
        x, loss = tl.randn(64, 8) * 2, nn.MSELoss(reduction=reduction)
        return train(drawn(nn.Linear(8, 1), 0.001), 20, lr, loss, (x, 30 * x[:, :1] + 100))

    assert found(fit(lr)) == []
    assert ("steps too large", "", 1) in found(fit(10 * lr))


def test_a_steep_summed_loss_that_falls_is_no_explosion():
    x = tl.linspace(-3, 3, 500)[:, None] ** tl.tensor([1.0, 2, 3])
    run = train(drawn(nn.Linear(3, 1), 1), 20, 1e-6, nn.MSELoss(reduction="sum"), (x, x[:, :1].sin()))
    assert run.history["gradient"][""][0] > 300 * run.history.loss[0] ** 0.5 and found(run) == []


def test_a_decay_is_a_fault_only_if_it_ends_early():
    def decayed(factor):
        def decay(step, optimizer):
            optimizer.param_groups[0]["lr"] = 0.02 * factor**step

        return [kind for kind, *_ in found(train(mlp([8, 16, 3], nn.ReLU), 70, before=decay))]

    assert decayed(0.5) == ["steps too small"] and decayed(0.87) == []


def test_a_short_run_with_a_tiny_rate():
    assert [kind for kind, *_ in found(train(mlp([8, 16, 3], nn.ReLU), 3, 1e-8))] == ["steps too small"]


def test_the_charts_end_with_the_last_finite_step_and_its_own_numbers():
    w = tl.ones(1, requires_grad=True)
    with viz.watch([w]) as run:
        for step in range(1, 601):  # so many that a column is the mean of four
            w.grad = None
            (w * (float("nan") if step > 8 else 10 + step)).sum().backward()
    charts = run._repr_html_().partition('<div class="tl-w-findings">')[0]
    assert "The charts end at step 8:" in charts
    assert re.findall(r'tl-w-latest"><span[^>]*>([^<]*)', charts)[:2] == ["18", "18"]  # loss, and gradient
