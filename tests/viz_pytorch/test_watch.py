"""`viz.watch` on a PyTorch training loop."""

import copy
import gc

import numpy as np
import pytest

from tinygrad_lab import viz

torch = pytest.importorskip("torch", reason="needs PyTorch: install the `torch` extra")
F, nn = torch.nn.functional, torch.nn
pytestmark = pytest.mark.usefixtures("rough_layout")


@pytest.fixture
def data():
    torch.manual_seed(0)
    x = torch.randn(64, 8)
    return x, (x[:, 0] * x[:, 1] > 0).long()


def mlp(activation=nn.ReLU, depth=2):
    hidden = [layer for _ in range(depth - 1) for layer in (nn.Linear(16, 16), activation())]
    return nn.Sequential(nn.Linear(8, 16), activation(), *hidden, nn.Linear(16, 2))


def train(model, optimizer, x, y, steps=60):
    for _ in range(steps):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()


def watched(model, x, y, lr=0.01, kind=torch.optim.Adam, parameters=None):
    optimizer = kind(parameters or model.parameters(), lr)
    with viz.watch(model, optimizer) as run:
        train(model, optimizer, x, y)
    return run


def test_a_healthy_run_has_no_findings_and_is_not_changed(data):
    model = nn.Sequential(
        nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(True), nn.Dropout(0.1), nn.Linear(16, 2)
    )
    twin, state = copy.deepcopy(model), torch.get_rng_state()
    run = watched(model, *data)
    torch.set_rng_state(state)
    train(twin, torch.optim.Adam(twin.parameters(), 0.01), *data)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    assert (run.steps, run.findings) == (60, [])
    assert "Linear 0" in run._repr_html_()


def test_an_early_step_is_played_with_its_own_weights(data):
    model = mlp(lambda: nn.ReLU(inplace=True))
    first = copy.deepcopy(model)
    F.cross_entropy(first(data[0]), data[1]).backward()
    view = watched(model, *data).play(1)
    for p, old in zip(model.parameters(), first.parameters()):
        np.testing.assert_array_equal(view._find(p).array, old.detach())
        np.testing.assert_allclose(view._flow.backward.gradient(view._find(p)), old.grad, atol=1e-7)
    assert not view._trace["notes"]


def dead():
    model = mlp()
    nn.init.constant_(model[2].bias, -20)
    return model, {}


def saturated():
    model = mlp(nn.Tanh)
    nn.init.normal_(model[0].weight, std=30)
    return model, {}


def left_out():
    model = mlp()
    return model, {"parameters": model[2:].parameters()}


def detached():
    model = mlp()
    model[1].register_forward_hook(lambda module, args, result: result.detach())
    return model, {}


@pytest.mark.parametrize(
    ("plant", "kind", "layer"),
    [
        (dead, "dead", "2"),
        (saturated, "saturated", "0"),
        (lambda: (mlp(nn.Sigmoid, 12), {"kind": torch.optim.SGD}), "vanishing", None),
        (left_out, "steps too small", "0"),
        (detached, "no gradient", "0"),
    ],
)
def test_a_planted_fault_is_named(data, plant, kind, layer):
    model, options = plant()
    finding = watched(model, *data, **options).findings[0]
    assert kind in finding.kind and layer in (None, finding.layer)
    assert finding.play().steps


def test_the_first_nan_is_found_at_its_step(data):
    model, (x, y) = mlp(), data
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with viz.watch(model, optimizer) as run:
        train(model, optimizer, x, y, 20)
        train(model, optimizer, x.log(), y, 3)
    assert run.findings[0].step == 21 and "data given to linear" in str(run.findings[0])


def test_a_loop_that_updates_through_data(data):
    x, y = data
    w, b = torch.randn(8, 2, requires_grad=True), torch.zeros(2, requires_grad=True)
    first = w.detach().clone()
    with viz.watch({"w": w, "b": b}) as run:
        for _ in range(30):
            loss = F.cross_entropy(x @ w + b, y)
            w.grad = b.grad = None
            loss.backward()
            for p in (w, b):
                p.data -= 0.5 * p.grad
    assert (run.steps, run.findings, run.loss) == (30, [], loss.item())
    np.testing.assert_array_equal(run.play(1)._find(w).array, first)


def test_closures_schedulers_accumulation_and_record_inside(data):
    model, (x, y) = mlp(), data
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)

    def closure():
        optimizer.zero_grad()
        for half in (slice(32), slice(32, None)):
            with viz.record():
                loss = F.cross_entropy(model(x[half]), y[half])
            loss.backward()
        assert "not kept" not in repr(viz.show(loss))
        return loss

    with viz.watch(model, optimizer) as run:
        for _ in range(3):
            optimizer.step(closure)
            schedule.step()
    assert run.steps == 3 and run.playable


def test_only_the_steps_that_can_be_played_are_held(data):
    from tinygrad_lab.viz.sources.pytorch.notes import Note

    def count():
        gc.collect()
        return sum(type(thing) is Note for thing in gc.get_objects())

    before = count()
    run = watched(mlp(), *data)
    assert count() - before == 10 * len(run.playable)  # three linear layers of two nodes, two ReLUs, the loss
