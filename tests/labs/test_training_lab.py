import functools
import itertools
import math
import re
import signal
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.labs.page import control, still, words
from tinygrad_lab import nn
from tinygrad_lab.viz import labs
from tinygrad_lab.viz.labs import _training

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]]


def linear(weight, bias=None):
    layer = nn.Linear(len(weight[0]), len(weight), bias=bias is not None)
    layer.weight.data = tl.tensor(weight, dtype=tl.float32)
    if bias is not None:
        layer.bias.data = tl.tensor(bias, dtype=tl.float32)
    return layer


def watch(model, x, steps=1, **options):
    run = labs.training(model, **options)
    for _ in range(steps):
        model.zero_grad()
        loss = model(tl.tensor(x)).sum()
        loss.backward()
        run.log(loss)
    run._cell_ended()
    return run


def test_descent_by_hand():
    """L = (2w − 6)², so ∂L/∂w = 4(2w − 6), and each step halves the error."""
    model = linear([[1]])
    run = labs.training(model, [[2.0]], [6.0], steps=3, optimizer=tl.optim.SGD(model.parameters(), lr=1 / 16))
    assert (run.losses, run.norms, run.accuracy) == ([16, 4, 1], {"Linear": 4}, None)
    control(run, "Look back at step").value = 2
    assert "step 2 of 3 loss 4" in words(run) and "Linear: 8" in still(run)
    control(run, "Train 100 more").click()
    assert len(run.losses) == 103 and model.weight.item() == pytest.approx(3)


@pytest.mark.parametrize(
    ("outputs", "last", "labels"),
    [(2, [], [0, 1, 1, 0]), (1, [], [-1.0, 1, 1, -1]), (1, [nn.Sigmoid()], [0.0, 1, 1, 0])],
)
def test_it_learns_xor(outputs, last, labels):
    model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, outputs), *last)
    run = labs.training(model, XOR, labels, steps=80, lr=0.1)
    assert run.accuracy == 1 and run.losses[-1] < 0.02 and run.flags == {}


def test_a_norm_covers_weight_and_bias():
    assert watch(linear([[1, 1]], [0]), [[2.0, 2.0]]).norms == {"Linear": 3}


def test_vanishing_and_exploding():
    run = watch(nn.Sequential(linear([[1]]), linear([[1e-30]])), [[1.0]])
    assert run.norms["Linear 0"] == pytest.approx(1e-30, rel=1e-6, abs=0) and run.flags == {
        "Linear 0": "vanishing"
    }
    run = watch(nn.Sequential(linear([[1]]), linear([[1e25]])), [[1.0]])
    assert run.flags == {"Linear 0": "exploding"} and "Step 1: exploding" in words(run)


def test_dead_units_are_counted_and_a_dead_layer_is_found():
    x = np.linspace(1, 2, 40)[:, None].tolist()
    run = watch(nn.Sequential(linear([[1], [-1], [-2]]), nn.ReLU(), linear([[1, 1, 1]])), x, 5)
    assert run.dead == {"Linear 0": 2, "Linear 2": 0} and "2/3 dead" in words(run)
    run = watch(nn.Sequential(linear([[-1], [-2]]), nn.ReLU(), linear([[1, 1]], [0])), x, 5)
    assert run.flags["Linear 0"] == "dead" and run.findings[0].kind == "dead"


@pytest.mark.parametrize("logged", [lambda loss: loss, float], ids=["tensor", "number"])
def test_with_one_example_a_step_dead_units_take_twenty_steps_to_name(logged):
    model = nn.Sequential(linear([[1], [-1], [-2]]), nn.ReLU(), linear([[1, 1, 1]]))
    run = labs.training(model)
    for _ in range(20):
        assert run.flags == {}
        model.zero_grad()
        loss = model(tl.ones(1, 1)).sum()
        loss.backward()
        run.log(logged(loss))
    assert run.dead == {"Linear 0": 2, "Linear 2": 0} and run.flags == {"Linear 0": "dead"}


def own_loop(run, model, x, y, lr, steps, logged=lambda loss: loss):
    optimizer = tl.optim.SGD(model.parameters(), lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x * 1), y)  # backward frees this batch
        loss.backward()
        run.log(logged(loss))
        optimizer.step()
    run._cell_ended()
    return run


def moons(count=200):
    angle, label = tl.linspace(0, math.pi, count), tl.arange(count) % 2
    side = 1 - 2 * label
    return tl.stack([label + side * angle.cos(), label / 2 + side * angle.sin()], 1), label


@pytest.mark.parametrize("way", ["lab", "own loop", "own loop, with a number"])
def test_saturated_units_are_found_and_not_called_dead(way):
    model = nn.Sequential(linear([[1, 1], [1, -1]], [30, -30]), nn.Tanh(), linear([[1, 0], [0, 1]], [0, 0]))
    x, y = moons()
    run = labs.training(model, x, y, steps=25 if way == "lab" else None)
    if way != "lab":
        own_loop(run, model, x, y, 0.1, 25, float if "number" in way else lambda loss: loss)
    assert run.flags == {"Linear 0": "saturated"} and not any(run.dead.values())
    assert "100% saturated" in words(run) and "dead" not in words(run).partition("Play")[0].lower()


@pytest.mark.parametrize(("scale", "kinds"), [(30, ["saturated"]), (1, [])])
def test_a_hard_tanh_saturates_too(scale, kinds):
    tl.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 16), nn.Hardtanh(), nn.Linear(16, 2))
    model[0].weight.data *= scale
    run = labs.training(model, *moons(), steps=40)
    assert [finding.kind for finding in run.findings] == kinds and not any(run.dead.values())


def test_a_lab_that_cannot_see_the_activations_gives_no_tick():
    tl.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
    run = own_loop(labs.training(model), model, *moons(), 0.5, 10)
    assert "could not see the activations" in words(run) and "✓" not in words(run)
    assert "✓ Nothing wrong" in words(own_loop(labs.training(model), model, *moons(40), 0.5, 10))


@pytest.mark.parametrize("steps", [2, 30])
@pytest.mark.parametrize("own", [False, True])
def test_a_run_that_diverges_says_so_and_gets_no_tick(steps, own):
    tl.manual_seed(0)
    model, (x, y) = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2)), moons()
    run = labs.training(model, x, y, steps=None if own else steps, lr=100)
    if own:
        own_loop(run, model, x, y, 100, steps)
    assert max(run.losses) > 20 * run.losses[0] and "✓" not in words(run)
    assert re.search("Found:[^.]*diverging", words(run)) and "diverging" in repr(run)


@pytest.mark.parametrize("way", ["small batches", "small batches of your own", "uphill", "wrong sign"])
def test_other_ways_to_diverge(way):
    tl.manual_seed(0)
    model, (x, y) = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2)), moons()
    options = {
        "small batches": {"lr": 100, "batch_size": 8},
        "uphill": {"optimizer": tl.optim.SGD(model.parameters(), lr=0.1, maximize=True)},
        "wrong sign": {"lr": 0.03, "loss": lambda out, y: -nn.functional.cross_entropy(out, y)},
    }.get(way)
    if options:
        run = labs.training(model, x, y, steps=25, **options)
    else:
        run = own_loop(labs.training(model), model, x[::23], y[::23], 100, 25)
    assert abs(np.median(run.losses[-7:])) > 3 * abs(run.losses[0])
    assert "diverg" in words(run) and "✓" not in words(run)
    assert way != "small batches" or "diverging" in [finding.kind for finding in run.findings]


def test_a_loss_that_creeps_up_gets_no_tick():
    """Each step multiplies the error by −1.04."""
    model = linear([[1]], [0])
    optimizer = tl.optim.SGD([model.weight], lr=0.255)
    run = labs.training(model, [[2.0]], [2.01], steps=4, optimizer=optimizer)
    assert run.losses == sorted(run.losses) and "✓" not in words(run)


def test_plain_tensors_and_one_that_is_unused():
    used, unused = tl.tensor([3.0, 4.0], requires_grad=True), tl.ones(1, requires_grad=True)
    run = labs.training({"<used>": used, "unused": unused})
    with pytest.raises(RuntimeError, match=r"after loss\.backward\(\)"):
        run.log(1.0)
    (used * used / 2).sum().backward()
    run.log(-12.5)
    run._cell_ended()
    assert (run.losses, run.norms) == ([-12.5], {"<used>": 5, "unused": None})
    assert run.flags == {"unused": "no gradient"} and "<used>" in words(run)


def test_the_boundary_is_drawn_where_the_model_puts_it():
    """The plane spans -1 to 11 in 216 pixels, with y upwards. The model's line is x₁ = 2."""
    run = labs.training(linear([[0, 1]], [-2]), [[0, 0], [10, 10], [5, 3]], [0, 1, 0])
    line = re.search(r'<path d="(M[^"]*)" style="fill:none;stroke:var\(--quiet', still(run))[1]
    assert set(re.findall(r" ([\d.]+)", line)) == {"162.0"} and run.accuracy == 2 / 3
    assert labs.training(linear([[0, 1]], [-2]), [[0, 0], [5, 3]], [1, 0], threshold=5).accuracy == 0.5


@pytest.mark.parametrize("logged", [float, lambda loss: loss])
def test_watching_changes_nothing(logged):
    def weights(watched):
        tl.manual_seed(1)
        model = nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))
        x, y = tl.randn(8, 2), tl.arange(8) % 2
        optimizer, run = tl.optim.SGD(model.parameters(), lr=0.1), watched and labs.training(model, x, y)
        for _ in range(5):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            if watched:
                run.log(logged(loss))
            optimizer.step()
        return {name: value.tolist() for name, value in model.state_dict().items()}

    assert weights(True) == weights(False)


def test_batches_cover_the_data_once_a_pass():
    seen = []

    def loss(output, y):
        seen.extend(y.tolist())
        return output.sum()

    labs.training(nn.Linear(1, 1), np.ones((6, 1)), np.arange(6.0), steps=3, batch_size=2, loss=loss)
    assert sorted(seen) == [0, 1, 2, 3, 4, 5]


def test_divergence_stops_before_the_weights_are_lost():
    model = linear([[1]])
    run = labs.training(model, [[2.0]], [6.0], steps=99, optimizer=tl.optim.SGD(model.parameters(), lr=1e3))
    assert len(run.losses) < 10 and math.isinf(run.losses[-1]) and math.isfinite(model.weight.item())
    assert run.error is None and "not finite" in words(run)


def test_a_long_run_keeps_a_small_picture():
    run = watch(linear([[1]]), [[0.0]], 2000)
    assert run.error is None and len(still(run)) < 40_000 and len(run._frames) < 30


def test_data_that_does_not_fit_keeps_the_curve():
    model = linear([[1]])
    run = labs.training(model, XOR, [0, 1, 1, 0])
    model(tl.ones(1)).backward()
    run.log(0.25)
    run._cell_ended()
    assert "loss 0.25" in words(run) and "could not be run on the lab's x" in words(run)


def test_the_rate_can_be_changed_and_the_run_reset():
    model = linear([[1]])
    run = labs.training(model, [[2.0]], [6.0], steps=2, optimizer=tl.optim.SGD(model.parameters(), lr=1 / 16))
    control(run, "Learning rate").value = "fast"
    assert "must be a number of at least 0, not 'fast'" in words(run)
    control(run, "Learning rate").value = "0.125"
    control(run, "Reset").click()
    assert run.losses == [] and model.weight.item() == 1 and run.error is None
    run.train(2)
    assert run.losses == [16, 0]


@pytest.mark.parametrize("by_button", [True, False])
def test_training_in_turns_can_be_paused_and_taken_up_again(by_button, monkeypatch):
    """The kernel hears the controls between turns, with no thread. Here each turn is one step."""
    clock = itertools.count(0, 0.06)
    monkeypatch.setattr(_training, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    model = linear([[1]])
    run = labs.training(model, [[2.0]], [6.0], steps=0, optimizer=tl.optim.SGD(model.parameters(), lr=1 / 16))

    due = []
    loop = SimpleNamespace(call_later=lambda delay, *call: due.append(functools.partial(*call)))
    monkeypatch.setattr(_training, "running_loop", lambda: loop)

    def idle(turns):
        for _ in range(turns):
            if due:
                due.pop(0)()

    control(run, "Train 100 more").click() if by_button else run.train(100, wait=False)
    idle(2)
    control(run, "Pause").click()
    control(run, "Pause").click()  # a second press, or a late one, starts nothing
    idle(5)
    assert run.losses == [16, 4]
    control(run, "Learning rate").value = "1/8"
    control(run, "Train 98 more").click()
    idle(2)
    assert run.losses == [16, 4, 1, 0]
    control(run, "Reset").click()
    idle(5)
    assert run.losses == [] and model.weight.item() == 1
    run.train(50, wait=False)
    labs.training(model, [[2.0]], [6.0], steps=0)  # two labs must not pull at one model
    idle(5)
    assert run.losses == [] and "Paused, with 50 steps" in words(run)


def test_reset_repeats_the_run_exactly():
    model, (x, y) = nn.Linear(2, 2), moons(20)
    run = labs.training(model, x, y, steps=5, batch_size=8)
    first = list(run.losses)
    for _ in range(2):
        run.reset()
        run.train(5)
        assert run.losses == first


def test_an_interrupt_of_the_first_call_leaves_a_run():
    calls = iter(range(100))

    def loss(output, y):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return output.sum()

    run = labs.training(linear([[1]]), [[2.0]], [6.0], steps=9, loss=loss)
    assert len(run.losses) == 3 and "Stopped at step 4. It was interrupted" in words(run)
    control(run, "Train 6 more").click()
    assert len(run.losses) == 9


def test_an_interrupt_waits_for_the_step_to_end(request):
    """Otherwise it could leave half of the weights updated."""

    def loss(output, y):
        signal.raise_signal(signal.SIGINT)
        return output.sum()

    model, before = linear([[1]]), signal.default_int_handler
    request.addfinalizer(
        functools.partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, before))
    )
    run = labs.training(
        model, [[2.0]], [6.0], steps=9, loss=loss, optimizer=tl.optim.SGD([model.weight], lr=1)
    )
    assert (run.losses, model.weight.item()) == ([2], -1) and "Paused, with 8 steps to go" in words(run)
    with pytest.raises(KeyboardInterrupt):  # a loop around train() must stop too
        run.train(5)
    assert len(run.losses) == 2 and signal.getsignal(signal.SIGINT) is before


def test_it_has_the_findings_of_watch():
    model = nn.Sequential(linear([[1], [1]], [20, -20]), nn.Tanh(), linear([[1, 1]]))
    run = labs.training(model, [[1.0], [2.0]], [3.0, 4.5], steps=5)
    assert [(finding.kind, finding.layer) for finding in run.findings] == [("saturated", "0")]
    assert "Play step 1" in still(run) and "tl-w-good" not in still(run)


def test_bad_calls():
    model = nn.Linear(2, 1)
    for error, message, arguments, options in [
        (TypeError, "needs data", (model,), {"steps": 5}),
        (TypeError, "nn.Module, or a list", (len,), {}),
        (ValueError, "a row for each example", (model, XOR, [0, 1]), {}),
        (ValueError, "steps must be", (model, XOR, [0, 1, 1, 0]), {"steps": 1.5}),
        (ValueError, "needs two classes", (model, XOR, [0, 1, 2, 3]), {"steps": 1}),
    ]:
        with pytest.raises(error, match=message):
            labs.training(*arguments, **options)
