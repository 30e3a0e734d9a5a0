import copy
import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, identical, make, noise, ones, refuses, same_state
from tinygrad_lab import optim

OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"betas": (0.5, 0.6), "eps": 1e-2, "weight_decay": 0.1, "amsgrad": True, "maximize": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "amsgrad": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.7, "eps": 1e-2, "momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    ("Adadelta", {}),
    ("Adadelta", {"rho": 0.5, "eps": 1e-2, "weight_decay": 0.1, "maximize": True}),
    ("Adagrad", {"lr_decay": 0.2, "weight_decay": 0.1, "initial_accumulator_value": 0.5, "maximize": True}),
]


def setup(lib, name, options, dtype="float64"):
    params = [make(noise(*shape, dtype=dtype), lib, grad=True) for shape in [(2, 3), (), (0,), (4,)]]
    groups = [{"params": params[:3]}, {"params": params[3], "lr": 0.02, "note": "rare"}]
    return params, getattr(lib.optim, name)(groups, **options)


def train(params, optimizer, steps):
    """The last parameter has a gradient on some steps only."""
    for step in steps:
        optimizer.zero_grad(set_to_none=step != 5)
        sum((p * (step + 1)).sin().sum() for p in (params if step % 3 == 1 else params[:3])).backward()
        optimizer.step()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_optimizers_follow_pytorchs_trajectory(torch, name, options, dtype):
    (ours, our_optimizer), (theirs, their_optimizer) = (
        setup(lib, name, options, dtype) for lib in (tl, torch)
    )
    for step in range(10):
        train(ours, our_optimizer, [step])
        train(theirs, their_optimizer, [step])
        for a, b in zip(ours, theirs):
            close(a, b, f"step {step}")
    mine, truth = our_optimizer.state_dict(), their_optimizer.state_dict()
    for k, state in truth["state"].items():
        same_state(dict(sorted(mine["state"][k].items())), dict(sorted(state.items())), 1e-3)
    assert all(
        a.items() <= b.items() for a, b in zip(mine["param_groups"], truth["param_groups"], strict=True)
    )


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_an_optimizer_continues_from_pytorchs_state(torch, name, options):
    (ours, our_optimizer), (theirs, their_optimizer) = setup(tl, name, {}), setup(torch, name, options)
    train(theirs, their_optimizer, range(3))
    for a, b in zip(ours, theirs):
        a.detach().copy_(b.detach())
    our_optimizer.load_state_dict(their_optimizer.state_dict())
    train(ours, our_optimizer, range(3, 8))
    train(theirs, their_optimizer, range(3, 8))
    for a, b in zip(ours, theirs):
        close(a, b)


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_a_step_leaves_gradients_alone_and_stales_the_graph(name, options):
    p = make(noise(3), grad=True)
    optimizer, loss = getattr(optim, name)([p], **options), (p * p).sum()
    loss.backward(retain_graph=True)
    grad = p.grad.clone()
    optimizer.step()
    optimizer.step()
    identical(p.grad, grad)
    refuses(RuntimeError, ["in-place"], loss.backward)


def test_state_follows_its_parameter():
    layer = tl.nn.Linear(2, 1)
    optimizer = optim.Adam(layer.parameters())
    for x in (tl.ones(2), make(np.ones(2))):
        layer.to(x)(x).backward()
        optimizer.step()
    average = optimizer.state[layer.weight]["exp_avg"]
    assert average.device == x.device
    close(average, np.full((1, 2), 0.9 * 0.1 + 0.1 * 2), tolerance=1e-6)


def test_a_loaded_state_is_a_copy_and_must_fit():
    params, optimizer = setup(tl, "Adam", {})
    train(params, optimizer, range(2))
    saved = copy.deepcopy(optimizer.state_dict())
    optimizer.load_state_dict(saved)
    train(params, optimizer, range(2))
    assert saved["state"][0]["step"].item() == 2 and optimizer.state[params[0]]["step"].item() == 4
    refuses(ValueError, ["[3, 1]", "[4]"], lambda: optim.Adam(params).load_state_dict(saved))
    refuses(ValueError, ["SGD", "momentum"], lambda: setup(tl, "SGD", {})[1].load_state_dict(saved))
    saved["state"][3]["exp_avg"] = ones(5)
    refuses(ValueError, ["exp_avg", "(5,)", "(4,)"], lambda: optimizer.load_state_dict(saved))
    assert optimizer.state[params[0]]["step"].item() == 4


def test_a_closure_is_recorded_even_under_no_grad():
    p = make(3.0, grad=True)

    def closure():
        loss = p * p
        loss.backward()
        return loss

    with tl.no_grad():
        assert optim.SGD([p], lr=0.25).step(closure).item() == 9
    assert p.item() == 1.5


def test_an_optimizer_of_your_own():
    class Sign(optim.Optimizer):
        @tl.no_grad()
        def step(self):
            for group in self.param_groups:
                for p in group["params"]:
                    self.state[p]["seen"] = True
                    p -= group["lr"] * p.grad.sign()

    p = make([1.0, -1.0], grad=True)
    optimizer = Sign([p], {"lr": 0.25})
    p.square().sum().backward()
    optimizer.step()
    assert p.tolist() == [0.75, -0.75] and optimizer.state_dict()["state"] == {0: {"seen": True}}
    assert repr(optimizer) == "Sign (\nParameter Group 0\n    lr: 0.25\n)"


SCHEDULES = {
    "step": lambda s, o, **k: [s.StepLR(o, 3, 0.5, **k)],
    "cosine": lambda s, o, **k: [s.CosineAnnealingLR(o, 4, 1e-4, **k)],
    "lambda": lambda s, o, **k: [s.LambdaLR(o, lambda t: 1 / (1 + t), **k)],
    "lambdas": lambda s, o, **k: [s.LambdaLR(o, [lambda t: t / 5, math.cos], **k)],
    "chained": lambda s, o, **k: [s.CosineAnnealingLR(o, 5, **k), s.StepLR(o, 2, **k)],
}


def rates(optimizer, schedulers, count):
    found = []
    for _ in range(count):
        found.append([group["lr"] for group in optimizer.param_groups])
        assert schedulers[-1].get_last_lr() == found[-1]
        optimizer.step()
        for scheduler in schedulers:
            scheduler.step()
    return found


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedules_follow_pytorch_and_restart_as_it_does(torch, name):
    found = []
    for lib in (tl, torch):
        _, optimizer = setup(lib, "SGD", {})
        first = rates(optimizer, SCHEDULES[name](lib.optim.lr_scheduler, optimizer), 14)
        found.append(
            first + rates(optimizer, SCHEDULES[name](lib.optim.lr_scheduler, optimizer, last_epoch=14), 5)
        )
    np.testing.assert_allclose(*found, rtol=1e-10, atol=1e-18)


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedules_resume_from_their_state(name):
    (_, old), (_, new) = setup(tl, "SGD", {}), setup(tl, "SGD", {})
    before, after = (SCHEDULES[name](optim.lr_scheduler, optimizer) for optimizer in (old, new))
    rates(old, before, 3)
    for source, target in zip([old, *before], [new, *after]):
        target.load_state_dict(source.state_dict())
    assert rates(new, after, 9) == rates(old, before, 9)


@pytest.mark.parametrize("max_norm", [0.5, 100])
@pytest.mark.parametrize("norm_type", [2, 1, 3.0, math.inf, "inf"])
def test_clip_grad_norm(torch, max_norm, norm_type):
    found = []
    for lib in (tl, torch):
        params = [make(noise(*shape), lib, grad=True) for shape in [(2, 3), (), (4,)]]
        (params[0].square().sum() + params[1]).backward()
        total = lib.nn.utils.clip_grad_norm_(iter(params), max_norm, norm_type)
        found.append([total, params[0].grad, params[1].grad, lib.nn.utils.clip_grad_norm_(params[2], 1)])
    for a, b in zip(*found):
        close(a, b)


LATER_SCHEDULES = {
    "milestones": lambda s, o: s.MultiStepLR(o, [0, 3, 7, 7], 0.5),
    "exponential": lambda s, o: s.ExponentialLR(o, 0.8),
    "linear": lambda s, o: s.LinearLR(o, 0.1, 0.7, 6),
    "constant": lambda s, o: s.ConstantLR(o, 0.25, 9),
    "polynomial": lambda s, o: s.PolynomialLR(o, 11, 2.0),
    "multiplicative": lambda s, o: s.MultiplicativeLR(o, lambda k: 1 - k / 50),
    "restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 2, 2, 1e-4),
    "one cycle": lambda s, o: s.OneCycleLR(o, [0.5, 0.2], epochs=2, steps_per_epoch=7),
    "three phases": lambda s, o: s.OneCycleLR(o, 0.5, 14, anneal_strategy="linear", three_phase=True),
    "warm-up": lambda s, o: s.SequentialLR(
        o, [s.LinearLR(o, 0.1, 1, 3), s.CosineAnnealingLR(o, 6), s.StepLR(o, 2)], [3, 8]
    ),
    "plateau": lambda s, o: s.ReduceLROnPlateau(o, "min", 0.5, 1, 0.1, cooldown=1, min_lr=[0, 0.008]),
    "summit": lambda s, o: s.ReduceLROnPlateau(o, "max", patience=2, threshold=0.3, threshold_mode="abs"),
}


@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("name", LATER_SCHEDULES)
def test_more_schedules_follow_pytorch_across_a_save(torch, name, kind):
    def run(lib, save_at):
        found, saved = [], []
        for steps in (range(save_at), range(save_at, 14)):
            _, optimizer = setup(lib, kind, {})
            scheduler = LATER_SCHEDULES[name](lib.optim.lr_scheduler, optimizer)
            for target, state in zip((optimizer, scheduler), saved):
                target.load_state_dict(state)
            for k in steps:
                scheduler.step(*[2 + math.sin(k)] * (name in ("plateau", "summit")))
                momentum = [
                    g["betas"][0] if kind == "Adam" else g["momentum"] for g in optimizer.param_groups
                ]
                found.append(
                    [*scheduler.get_last_lr(), *(g["lr"] for g in optimizer.param_groups), *momentum]
                )
            saved = [optimizer.state_dict(), scheduler.state_dict()]
        return found

    np.testing.assert_allclose(run(tl, 5), run(torch, 14), rtol=1e-9, atol=1e-18)


def test_warm_restarts_take_a_fractional_epoch(torch):
    def run(lib):
        scheduler = lib.optim.lr_scheduler.CosineAnnealingWarmRestarts(setup(lib, "SGD", {})[1], 2, 3)
        return [scheduler.step(epoch) or scheduler.get_last_lr() for epoch in (0.5, 2, 7.25, 9, None, 1)]

    np.testing.assert_allclose(run(tl), run(torch))


@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
@pytest.mark.parametrize("name", LATER_SCHEDULES)
def test_a_schedule_goes_on_from_pytorchs_file(torch, name, tmp_path):
    def start(lib):
        _, optimizer = setup(lib, "Adam", {})
        return optimizer, LATER_SCHEDULES[name](lib.optim.lr_scheduler, optimizer)

    def rates(optimizer, scheduler):
        for k in range(6):
            scheduler.step(*[2 + math.sin(k)] * (name in ("plateau", "summit")))
            yield from (group["lr"] for group in optimizer.param_groups)

    ours, theirs = start(tl), start(torch)
    list(rates(*theirs))
    torch.save([part.state_dict() for part in theirs], tmp_path / "run.pt")
    for part, state in zip(ours, tl.load(tmp_path / "run.pt")):
        part.load_state_dict(state)
    assert list(rates(*ours)) == pytest.approx(list(rates(*theirs)), rel=1e-9)
