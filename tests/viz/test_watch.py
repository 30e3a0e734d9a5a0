"""What `viz.watch` measures, plays and leaves alone, in loops of every shape."""

import copy
import gc
import math
import pickle
import re
import tracemalloc

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz import runs
from tinygrad_lab import nn, viz
from tinygrad_lab.core.state import state
from tinygrad_lab.nn import functional as F
from tinygrad_lab.utils.checkpoint import checkpoint


def line(lr=1 / 16):
    """L = (2w − 6)², from w = 1. So ∂L/∂w = 4(2w − 6), and a rate of 1/16 halves the error."""
    model = nn.Linear(1, 1, bias=False)
    model.weight.data = tl.ones(1, 1)
    return model, tl.optim.SGD(model.parameters(), lr=lr)


def backward(model, weight=1):
    loss = weight * ((model(tl.tensor([[2.0]])) - 6) ** 2).sum()
    loss.backward()
    return loss


def descend(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        backward(model)
        optimizer.step()


def found(run):
    return [(finding.kind, finding.layer, finding.step) for finding in run.findings]


def test_the_numbers_by_hand():
    model, optimizer = line()
    with viz.watch(model, optimizer) as run:
        descend(model, optimizer, 2)
    assert run.steps == 2 and run.history.loss.tolist() == [16, 4]
    assert run.history["gradient"][""].tolist() == [16, 8]
    assert run.history["activation"][""].tolist() == [2, 4]
    assert run.history["update"][""].tolist() == [1 / 1, 0.5 / 2]
    assert repr(run) == "Training: 2 steps, loss 4\n  No findings."


def test_dead_and_saturated_shares_by_hand():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b, self.c = nn.Linear(1, 4), nn.Linear(4, 4), nn.Linear(4, 1)

        def forward(self, x):
            return self.c(self.b(F.relu(self.a(x))).tanh())

    model = Net()
    model.a.bias.data, model.b.bias.data = tl.tensor([-9.0, 2, 2, 2]), tl.tensor([20.0, -20, 20, 0])
    model.b.weight.data *= 0.01
    with viz.watch(model) as run:
        model(tl.rand(40, 1)).mean().backward()
    assert {k: v.tolist() for k, v in run.history["dead"].items()} == {"a": [0.25]}
    assert {k: v.tolist() for k, v in run.history["saturated"].items()} == {"b": [0.75]}


def closures(model, optimizer):
    for _ in range(3):
        optimizer.step(lambda: optimizer.zero_grad() or backward(model))


def accumulation(model, optimizer):
    for _ in range(3):
        backward(model, 0.5), backward(model, 0.5)
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)


def other_passes(model, optimizer):
    for _ in range(3):
        backward(model, 100)  # for some other model's sake
        optimizer.zero_grad()
        x = tl.ones(1, 1, requires_grad=True)
        tl.autograd.grad(model(x).sum(), x)
        backward(model)
        model(x), tl.no_grad(model.forward)(x)
        optimizer.step()


def by_hand(model, optimizer):
    for _ in range(3):
        backward(model)
        with tl.no_grad():
            model.weight -= model.weight.grad / 16
        model.zero_grad()


@pytest.mark.parametrize("loop", [closures, accumulation, other_passes, by_hand])
def test_a_step_is_an_update(loop):
    model, optimizer = line()
    with viz.watch(model, None if loop is by_hand else optimizer) as run:
        loop(model, optimizer)
    assert run.history["gradient"][""].tolist() == [16, 8, 4] and run.findings == []
    assert run.history["update"][""][:2].tolist() == [1, 0.25]


@pytest.mark.parametrize("clears", [True, False])
def test_a_forgotten_step(clears):
    model, optimizer = line()
    with viz.watch(model, optimizer) as run:
        for _ in range(3):
            clears and optimizer.zero_grad()
            backward(model)
    assert found(run) == [("steps too small", "", 1)] and "optimizer.step()" in run.findings[0].message


def test_a_loss_that_goes_from_below_one_to_ninety():
    model, optimizer = line(lr=0.285)  # each step multiplies the error by −1.28
    model.weight.data += 1.6
    with viz.watch(model, optimizer) as run:
        descend(model, optimizer, 11)
    assert run.history.loss[[0, -1]] == pytest.approx([0.64, 89.2], rel=0.01)
    assert ("diverging", "", 4) in found(run) and 'tl-w-good"' not in run._repr_html_()


def test_gradients_cleared_too_late():
    model, optimizer = line()
    with viz.watch(model, optimizer) as run:
        backward(model), optimizer.zero_grad(), optimizer.step()
    assert found(run) == [("no gradient", "", 1)] and "in that order" in run.findings[0].message


def test_a_loop_that_stops_at_nan_before_backward():
    model, optimizer = line()
    with viz.watch(model, optimizer) as run:
        descend(model, optimizer, 2)
        loss = (-model(tl.ones(1, 1))).log().sum()
    assert math.isnan(loss.item()) and found(run) == [("not finite", "", 3)]
    assert "the result of log" in run.findings[0].message


@pytest.mark.parametrize("seed", range(4))
def test_it_changes_no_bit(seed):
    def outcome(is_watched):
        case = runs.Case(seed)
        model = [
            runs.Transformer(8, 3),
            runs.Images(4, True, 3),
            nn.Sequential(runs.Recurrent(4, 8, 3), nn.Dropout()),
            runs.mlp([16, 8, 3], nn.GELU, norm=True),
        ][seed]
        case.use(model, [("AdamW", 0.01), ("momentum", 0.1), ("RMSprop", 0.01), ("Adam", 0.01)][seed])
        case.steps, case.passes, case.clip, case.batch = 6, 2, 0.1, 16
        case.watch() if is_watched else case.train()
        tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters()), tl.rand(3)]
        return [x.numpy().tobytes() for x in tensors]

    assert outcome(True) == outcome(False)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_error_unhooks_everything(error):
    model, optimizer = line()
    with pytest.raises(error), viz.watch(model, optimizer) as run:
        descend(model, optimizer, 2)
        backward(model)
        raise error
    descend(model, optimizer, 2)
    assert state.listeners == [] and "step" not in vars(optimizer)
    assert run.steps == 2 and "loss (): 4 " in repr(run.play()) and "<img" in run._repr_html_()
    with run:  # and it can go on
        descend(model, optimizer, 1)
    assert run.steps == 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_alone(clone):
    model, optimizer = line()
    with viz.watch(model, optimizer) as run:
        other, its_optimizer = clone((model, optimizer))
        descend(other, its_optimizer, 1)
    assert (run.steps, model.weight.item(), other.weight.item()) == (0, 1, 2)


def test_playing_shows_that_step_and_no_later_one():
    model = nn.Sequential(nn.Linear(20, 30), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(30, 1))
    optimizer, x, truth = tl.optim.SGD(model.parameters(), lr=0.01), tl.empty(40, 20), {}
    with viz.watch(model, optimizer) as run:
        for step in range(1, 61):
            x.copy_(tl.randn(40, 20))
            if step == 37:
                model[0].bias.data -= 50
            optimizer.zero_grad()
            checkpoint(model[3], model[2](model[1](model[0](x)))).sub(1).pow(2).mean().backward()
            truth[step] = model[0].weight.grad[2, 3].item(), model[3].bias.grad.item()
            optimizer.step()
    assert found(run) == [("dead", "0", 37)] and len(run.playable) <= 6
    for step, view in [(1, run.play(1)), (37, run.findings[0].play())]:
        ours = [
            sum(r.amount for r in view.routes(*cell))
            for cell in [(model[0].weight, (2, 3)), (model[3].bias, 0)]
        ]
        assert ours == pytest.approx(truth[step], rel=1e-4) and view._trace["title"] == f"Step {step}"
    assert re.fullmatch(r"Step \d+, the nearest to step 3 that was kept", run.play(3)._trace["title"])
    with pytest.raises(IndexError, match="steps 1 to 60"):
        run.play(61)


def test_the_page_has_a_player_and_keeps_text_as_text(tmp_path):
    used, unused = tl.ones(2, requires_grad=True), tl.ones(1, requires_grad=True)
    with viz.watch({"used": used, "<i>{x}": unused}, title="<u>") as run:
        used.sum().backward()
    page = run.save(tmp_path / "run.html").read_text(encoding="utf-8")
    words = re.sub(r"<script.*?</script>", "", page, flags=re.S)
    assert "<u>" not in words and "<i>" not in words and "&lt;i&gt;{x} gets no gradient" in words
    assert "Play step 1" in words and "tinygrad-player" in words and "✓" not in words


def test_on_the_gpu(gpu):
    case = runs.Case(0)
    expected = runs.dead_channels(case)
    case.model.cuda()
    case.x, case.y, case.steps, case.batch = case.x.cuda(), case.y.cuda(), expected[2] + 20, 16
    run = case.watch()
    assert runs.is_found(run, *expected) and "Play step" in run._repr_html_()


def test_a_thinned_history_holds_means():
    w = tl.zeros(1, requires_grad=True)
    with viz.watch([w]) as run:
        for step in range(1, 601):
            w.grad = None
            (w - step).sum().backward()
    assert run.history.span == 4 and run.history.steps[-1] == 600
    assert np.array_equal(run.history.loss, -np.arange(1, 601).reshape(-1, 4).mean(1))


@pytest.mark.slow
def test_memory_stops_growing():
    model, optimizer = line()
    sizes = []
    with viz.watch(model, optimizer):
        tracemalloc.start()
        for steps in (1000, 10_000):
            descend(model, optimizer, steps)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 50_000


def test_bad_calls(tmp_path):
    model, optimizer = line()
    for error, message, call in [
        (TypeError, "nn.Module, or a list", lambda: viz.watch(optimizer)),
        (TypeError, "must be an optimizer", lambda: viz.watch(model, 0.1)),
        (ValueError, "nothing to train", lambda: viz.watch(nn.ReLU())),
        (ValueError, "another model", lambda: viz.watch(line()[0], optimizer)),
        (ValueError, "No step", lambda: viz.watch(model).play()),
        (ValueError, "saved as .html", lambda: viz.watch(model).save(tmp_path / "run.png")),
    ]:
        with pytest.raises(error, match=message):
            call()
