"""The Python around a step changes, or the step changes it. A replay must notice only what matters."""

import dataclasses
import enum
import itertools
import random
import types

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.compiler.helpers import BACKENDS, both_ways
from tinygrad_lab import nn, optim
from tinygrad_lab.nn import functional as F
from tinygrad_lab.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error")
SCENES = []


def scene(replays):
    return lambda program: SCENES.append(pytest.param(program, replays, id=program.__name__)) or program


def calls(step, count=3):
    return [step(tl.randn(2, 3)) for _ in range(count)]


def fit(model, optimizer, x):
    optimizer.zero_grad()
    loss = model(x).sin().sum()
    loss.backward()
    optimizer.step()
    return loss


class Mode(enum.Enum):
    ONE, TWO = 1, 2


@scene(replays=9)
def settings_that_have_no_name_in_the_code(wrap):
    options, rows, flags, mode = {"negative_slope": 0.1}, [[1.0] for _ in range(70)], set(), Mode.ONE
    weights, layer = {"a": 1, "b": 2}, nn.Tanh()
    box, key = type("Box", (), {})(), "gain"

    def function(x):
        y = F.leaky_relu(layer(x), **options) * sum(weights.values()) * sum(rows[5]) + function.shift
        return y * len(flags) * getattr(box, key) + (mode is Mode.ONE)

    function.shift, box.gain, step = 0, 1, wrap(function)
    for change in (
        lambda: flags.add("on"),
        lambda: options.update(negative_slope=0.5),
        lambda: weights.update(b=3),
        lambda: rows[5].append(1.0),
        lambda: setattr(function, "shift", 1),
        lambda: setattr(layer, "forward", tl.sin),
        lambda: setattr(box, key, 2),
        lambda: None,
    ):
        yield calls(step, 2)
        change()
    mode = Mode.TWO
    yield calls(step)


@scene(replays=34)
def a_trainer_whose_schedule_and_log_move_on(wrap):
    class Trainer(nn.Module):
        def __init__(self, kind):
            super().__init__()
            self.model, self.log, self.calls = nn.Linear(3, 2), {"losses": [], "scale": 2}, 0
            self.optimizer = kind(self.parameters(), 0.1)
            self.schedule = optim.lr_scheduler.OneCycleLR(self.optimizer, 0.1, total_steps=11)

        def learn(self, x):
            self.calls += 1
            return fit(self.model, self.optimizer, x * self.log["scale"])

        def judge(self, x):
            self.optimizer.zero_grad()
            return self.model(x).detach() * getattr(self, "gain", 1)

    for trainer in map(Trainer, (optim.SGD, optim.Adam)):
        learn, judge = wrap(trainer.learn), wrap(trainer.judge)
        for trainer.epoch in range(10):
            trainer.log["losses"].append(learn(tl.randn(2, 3)).item())
            trainer.schedule.step()
            yield judge(tl.ones(3)), tl.tensor(trainer.log["losses"])


@scene(replays=8)
def a_learning_rate_that_the_step_reads_or_sets_or_is_a_tensor(wrap):
    model, rate = nn.Linear(3, 2), tl.tensor(0.1)
    first, second = optim.SGD(model.parameters(), 0.1), optim.SGD(model.parameters(), rate)
    reads = wrap(lambda x: fit(model, first, x) * first.param_groups[0]["lr"])
    sets = wrap(lambda x: first.param_groups[0].update({"lr": 0.1}) or fit(model, first, x))
    halved = wrap(lambda x: fit(model, second, x))
    for first.param_groups[0]["lr"] in (0.1, 0.5):
        yield calls(reads), calls(sets), calls(halved), rate.mul_(0.5)


@scene(replays=3)
def a_flag_a_new_global_and_a_record(wrap):
    @dataclasses.dataclass(frozen=True, slots=True)
    class Pair:
        total: tl.Tensor
        count: int

    names = {"state": types.SimpleNamespace(is_first=True, pair=Pair(tl.zeros(2, 3), 1)), "Pair": Pair}
    text = """def step(x):
        global last
        if state.is_first:
            x = x * 10
            state.is_first = False
        last = state.pair = Pair(state.pair.total + x, 1)
        return last"""
    exec(text, names)
    step = wrap(names["step"])
    for _ in range(5):
        yield step(tl.randn(2, 3)).total, names["last"].total, names["state"].pair.total


@scene(replays=3)
def results_and_arguments_that_are_views(wrap):
    data, shared = tl.randn(4, 2, 3), tl.zeros(3)

    @wrap
    def step(x):
        x -= x.mean()
        x[0] = x[1] * 2
        shared.data, y = x[1], x * 3
        return y[0], y, x.T

    for x in data:
        row, y, turned = step(x)
        row.zero_(), turned.add_(1)
        yield y, data, shared


@scene(replays=4)
def checkpoints_and_a_lazy_layer(wrap):
    model = nn.Sequential(nn.LazyLinear(3), nn.LayerNorm(3), nn.Tanh(), nn.BatchNorm1d(3, 0.1))
    optimizer, forward = optim.SGD(model.parameters(), 0.1), lambda x: checkpoint(model, x)
    yield calls(wrap(lambda x: fit(model, optimizer, x)))
    yield calls(wrap(lambda x: fit(forward, optimizer, x))), model.state_dict()
    later = wrap(lambda x: checkpoint(model[:3], x))
    yield [tl.autograd.grad(y.sin().sum(), model[0].weight) for y in calls(later)]


@scene(replays=2)
def a_gradient_from_one_result_to_another(wrap):
    model = nn.Linear(3, 2)
    step = wrap(lambda x: ((logits := model(x)).logsumexp(1).sum(), logits))
    for loss, logits in calls(step):
        yield tl.autograd.grad(loss + logits.square().sum(), [logits, model.weight])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("program", "replays"), SCENES)
def test_compiled_equals_plain(program, replays, backend):
    both_ways(program, backend, replays=replays)


def test_on_a_gpu(gpu):
    def program(wrap):
        model = nn.Linear(3, 2).cuda()
        optimizer = optim.SGD(model.parameters(), 0.1)
        schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=9)
        step = wrap(lambda x: fit(model, optimizer, x.cuda().abs() * 2))
        for _ in range(5):
            yield step(tl.randn(2, 3))
            schedule.step()

    both_ways(program, "numpy", replays=3)


def counting():
    state = {"t": 0}

    def step(x):
        state["t"] += 1
        return x / state["t"]

    return step


def catching(x):
    try:
        return tl.linalg.cholesky(x[:1, :1])
    except RuntimeError:
        return x[:1, :1] * 0


def taking(source, method):
    return lambda x: x * getattr(source, method)()


REFUSED = {
    "count": (counting, "each call changes state.t"),
    "error": (lambda: catching, r"cholesky.*catches an error"),
    "iterator": (lambda: taking(itertools.count(), "__next__"), "the iterator source"),
    "Random": (lambda: taking(random.Random(0), "random"), "random numbers"),
    "Generator": (lambda: taking(np.random.default_rng(0), "random"), "random numbers"),
}


@pytest.mark.parametrize(("make", "words"), REFUSED.values(), ids=REFUSED)
def test_python_that_moves_on_runs_eagerly_and_the_warning_is_the_callers(make, words):
    def program(wrap):
        step = wrap(make())
        yield [step(tl.ones(2, 2) * k) for k in range(-1, 5)]

    with pytest.warns(UserWarning, match=words) as caught:
        both_ways(program, "numpy", fullgraph=False, replays=0)
    assert [warning.filename for warning in caught] == [__file__]


def test_backward_through_a_used_loss_raises():
    model = nn.Linear(3, 2)
    optimizer = optim.SGD(model.parameters(), 0.1)
    for loss in calls(tl.compile(lambda x: fit(model, optimizer, x))):
        with pytest.raises(RuntimeError, match=r"second time|freed|in-place"):
            (loss + model.bias.sum()).backward()


@pytest.mark.parametrize("backend", BACKENDS)
def test_results_lie_in_memory_as_the_plain_ones_do(backend):
    def function(x):
        turned = x.permute(1, 2, 0).exp()
        return turned, turned.permute(2, 0, 1).view(-1), x.mT.clone(), x.mT * weight

    def program(wrap):
        step = wrap(function)
        for _ in range(3):
            results = step(tl.randn(2, 3, 4))
            results[1].zero_()  # and with it the first, which it is a view of
            yield results, [result.stride() for result in results]
            yield tl.autograd.grad(results[3].sum(), weight)

    weight = tl.ones((), requires_grad=True)
    both_ways(program, backend, replays=2)
