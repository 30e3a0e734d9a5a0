"""A compiled step does what the plain one does, on inputs and state that it was not captured with."""

import copy
import types
import warnings

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.compiler.helpers import BACKENDS, both_ways
from tinygrad_lab import nn, optim
from tinygrad_lab.nn import functional as F

SCENES = []


def scene(program):
    SCENES.append(program)
    return program


def batch(size=8):
    return tl.randn(size, 1, 4, 4), tl.randint(3, (size,))


def network():
    return nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1, bias=False), nn.BatchNorm2d(2), nn.ReLU(True), nn.MaxPool2d(2),
        nn.Flatten(), nn.Dropout(0.3), nn.Linear(8, 3),
    )  # fmt: skip


def trainer(wrap, model, optimizer, clip=0.5):
    def step(x, y):
        optimizer.zero_grad()
        logits = model(x)
        loss = F.cross_entropy(logits, y)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), clip)
        optimizer.step()
        return {"loss": loss, "right": (logits.argmax(1) == y).sum(), "norm": norm}

    return wrap(step)


def everything(model, optimizer):
    return model.state_dict(), [p.grad for p in model.parameters()], optimizer.state_dict()["state"]


@scene
def a_schedule_a_last_batch_and_eval(wrap):
    model = network()
    optimizer = optim.AdamW(model.parameters(), 0.05)
    schedule, step = optim.lr_scheduler.StepLR(optimizer, 1, 0.7), trainer(wrap, model, optimizer)
    results = []
    for epoch in range(4):
        model.train(epoch < 2)
        for size in (8, 8, 8, 3):
            results.append(step(*batch(size)))
            schedule.step()
    yield results, everything(model, optimizer)  # the first results have not been overwritten


@scene
def weights_that_are_loaded_replaced_and_frozen(wrap):
    model = network()
    optimizer = optim.SGD(model.parameters(), 0.1, momentum=0.9, dampening=0.1)
    step, start = trainer(wrap, model, optimizer), copy.deepcopy(model.state_dict())
    for change in (
        lambda: model.load_state_dict(start),
        lambda: optimizer.load_state_dict(optimizer.state_dict()),
        lambda: setattr(model[6].weight, "data", tl.randn(3, 8)),
        lambda: setattr(model[6], "bias", nn.Parameter(tl.ones(3))),
        lambda: optimizer.add_param_group({"params": [model[6].bias], "lr": 0.5}),
        lambda: model.__setitem__(2, nn.Tanh()),
        lambda: setattr(model[5], "p", 0.6),
        lambda: model[0].weight.requires_grad_(False),
        lambda: optimizer.param_groups[0].update(momentum=0.5),
        lambda: optimizer.state.clear(),
        lambda: model.append(nn.Linear(3, 3)),
    ):
        yield [step(*batch()) for _ in range(3)], everything(model, optimizer)
        change()
    yield [step(*batch()) for _ in range(3)], everything(model, optimizer)


@scene
def every_optimizer(wrap):
    for kind in (optim.SGD, optim.Adam, optim.RMSprop, optim.Adagrad, optim.Adadelta):
        model = nn.Sequential(nn.Flatten(), nn.Linear(16, 3))
        optimizer = kind(model.parameters(), lr=0.1, weight_decay=0.1)
        step = trainer(wrap, model, optimizer)
        yield [step(*batch()) for _ in range(4)], everything(model, optimizer)


@scene
def gradients_that_add_up_and_are_zeroed(wrap):
    layer = nn.Linear(2, 2)
    add = wrap(lambda x: layer(x).square().sum().backward())
    for k in range(9):
        add(tl.randn(3, 2))
        held = layer.weight.grad
        add(tl.randn(3, 2))
        yield held, layer.bias.grad
        layer.zero_grad(set_to_none=k > 4)


@scene
def updates_by_hand(wrap):
    w, b, lr = tl.randn(3, requires_grad=True), tl.zeros((), requires_grad=True), 0.1
    config, data = types.SimpleNamespace(decay=0.9), tl.randn(4, 3)

    @wrap
    def step():
        ((data @ w + b - 1) ** 2).mean().backward()
        w.data = w.data * config.decay - lr * w.grad
        with tl.no_grad():
            b.sub_(lr * b.grad)
        w.grad = None
        b.grad.zero_()

    for k in range(12):
        step()
        yield w, b, w.grad, b.grad
        data, lr, config.decay = tl.randn(4, 3), 0.1 if k < 4 else 0.05, 0.9 if k < 8 else 1


@scene
def new_ties_masks_and_indices(wrap):
    def step(x, mask, index):
        x = x.clone().requires_grad_()
        y = (
            tl.maximum(x, x.flip(0)).amax(1)
            + x.max(1).values
            + x.sort(1).values[:, 0]
            + x.topk(2).values.sum(1)
        )
        y = y.sum() + x.masked_fill(mask, -2).gather(1, index).sum() + x[index[:, 0]].abs().sum()
        z = x * 1
        z[index[:, 1]] = x[:, :1]
        z[mask] = 0
        y = (
            y
            + (z * x).sum()
            + F.max_pool2d(x.relu()[None], 2, 1).sum()
            + F.cross_entropy(x, index[:, 0], ignore_index=1)
        )
        return tl.autograd.grad(y, x)

    step = wrap(step)
    for convention in ("default", "dfdx"):
        with tl.convention(convention):
            for _ in range(5):
                yield step(tl.randint(-1, 2, (3, 3)).float(), tl.rand(3, 3) > 0.5, tl.randint(3, (3, 2)))


@scene
def arguments_that_alias(wrap):
    read = wrap(lambda a, b: (a * b.sin()).sum().backward())
    write = wrap(lambda a, b: a.add_(1) * b)
    for same in (False, False, True, True, False, True):
        a, b = tl.randn(2, requires_grad=True), tl.randn(2, requires_grad=True)
        read(a, a if same else b)
        yield a.grad, b.grad
    for other in [lambda a: a.clone()] * 2 + [
        lambda a: a,
        lambda a: a.detach(),
        lambda a: a.view(2, 2),
        lambda a: a.T,
    ] * 2:
        a = tl.randn(2, 2)
        yield write(a, other(a)), a
    table = tl.zeros(4, 2)
    fill = wrap(lambda row: table.sum() + row.fill_(1).numel())
    yield [fill(row) for row in table], table


@scene
def a_swap_and_results_that_are_inputs(wrap):
    def swap(a, b):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)
        return a, old, old, tl.ones(2)

    swap = wrap(swap)
    for _ in range(3):
        a, b = tl.randn(2), tl.randn(2)
        same, old, again, ones = swap(a, b)
        yield a, b, old.add_(1), ones.add_(1), b, same is a, old is again


@scene
def state_that_is_carried_from_call_to_call(wrap):
    class Runner(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.state = nn.LSTMCell(2, 3), None

        def forward(self, x):
            self.train()
            h, c = self.cell(x, self.state)
            h.sum().backward()
            self.state = h.detach(), c.detach()

    runner, total = Runner(), tl.zeros(())

    @wrap
    def step(x):
        nonlocal total
        runner(x)
        total = total + x.sum()

    for k in range(10):
        runner.eval()
        step(tl.randn(1, 2))
        yield runner.state, total, runner.training, runner.cell.weight_hh.grad
        runner.state = None if k % 4 == 3 else runner.state


@scene
def a_compiled_model_whose_backward_comes_later(wrap):
    model = network()
    fast, optimizer = wrap(model), optim.SGD(model.parameters(), 0.1)
    for _ in range(4):
        x, y = batch()
        fast.zero_grad()
        loss = F.cross_entropy(fast(x.requires_grad_()), y) + fast(x * 2).square().mean()
        (slope,) = tl.autograd.grad(loss, x, create_graph=True)
        (loss + slope.square().sum()).backward()
        optimizer.step()
        yield loss, x.grad, everything(model, optimizer)


@scene
def a_gan_with_a_gradient_penalty(wrap):
    maker, critic = (
        nn.Linear(2, 2),
        nn.Sequential(nn.Linear(2, 4), nn.LayerNorm(4), nn.GELU(), nn.Linear(4, 1)),
    )
    first, second = optim.Adam(maker.parameters(), 0.01), optim.SGD(critic.parameters(), 0.1)

    @wrap
    def step(real):
        fake = maker(tl.distributions.Normal(tl.zeros_like(real), real.std()).rsample())
        mixed = tl.lerp(real, fake.detach(), tl.rand(len(real), 1)).requires_grad_()
        (slope,) = tl.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        second.zero_grad()
        (F.binary_cross_entropy(critic(real).sigmoid(), tl.ones(4, 1)) + slope.norm()).backward()
        second.step()
        critic.requires_grad_(False)
        first.zero_grad()
        critic(fake).mean().backward()
        first.step()
        critic.requires_grad_(True)
        return tl.multinomial(real.softmax(1), 1)

    yield [step(tl.randn(4, 2)) for _ in range(5)], everything(maker, first), everything(critic, second)


@scene
def a_transformer_and_an_lstm(wrap):
    table, layer, rnn = (
        nn.Embedding(5, 8),
        nn.TransformerEncoderLayer(8, 2, 8, batch_first=True),
        nn.LSTM(8, 5, batch_first=True),
    )
    model = nn.ModuleList([table, layer, rnn])
    optimizer = optim.SGD(model.parameters(), 0.5)

    @wrap
    def step(ids):
        optimizer.zero_grad()
        loss = F.cross_entropy(rnn(layer(table(ids), src_key_padding_mask=ids == 9))[0].mT, ids)
        loss.backward()
        optimizer.step()
        return loss

    yield [step(tl.randint(5, (2, 3))) for _ in range(4)], everything(model, optimizer)


@scene
def plain_arguments_and_methods(wrap):
    class Scaler:
        def __init__(self, w):
            self.w = w

        @wrap
        def scale(self, x, by=1, *, mode="add"):
            return x * by + self.w if mode == "add" else x * by * self.w

    for by in (1, 1, 1.0, True, 2, 2, -0.0, 0.0):
        scaler = Scaler(tl.randint(5, (2,)))
        yield scaler.scale(tl.arange(2), by), scaler.scale(tl.arange(2), by=by, mode="mul")


@scene
def a_trainer_that_counts_outside_its_step(wrap):
    class Trainer:
        def __init__(self):
            self.model, self.step, self.scale = nn.Sequential(nn.Flatten(), nn.LazyLinear(3)), 0, 1
            self.optimizer, self.fast = optim.SGD(self.model.parameters(), 0.1), wrap(self.train)

        def train(self, x, y):
            self.optimizer.zero_grad()
            (F.cross_entropy(self.model(x), y) * self.scale).backward()
            self.optimizer.step()

        def fit(self):
            for self.step in range(40):
                self.scale = 1 + self.step // 20
                self.fast(*batch())
            return self.model.state_dict()

    trainer = Trainer()
    trainer.model(batch()[0])
    yield trainer.fit()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("program", SCENES, ids=lambda program: program.__name__)
def test_compiled_equals_plain(program, backend):
    with warnings.catch_warnings():
        warnings.filterwarnings("error")
        warnings.filterwarnings("ignore", ".*shares memory" if program is arguments_that_alias else "$^")
        both_ways(program, backend, replays=2)


def test_a_schedule_and_new_data_need_no_new_program():
    (step,) = both_ways(a_schedule_a_last_batch_and_eval, "numpy")
    assert (len(step._state.entries), step._state.replays) == (4, 11)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bad_label_raises_as_it_would_and_no_weight_moves(backend):
    model = nn.Sequential(nn.Flatten(), nn.Linear(16, 3))
    step = trainer(lambda f: tl.compile(f, backend=backend), model, optim.SGD(model.parameters(), 0.1))
    x, y = batch()
    step(x, y), step(x, y)
    before = model[1].weight.detach().clone()
    with pytest.raises(IndexError, match="Target -1 is out of bounds"):
        step(x, y * 0 - 1)
    np.testing.assert_array_equal(model[1].weight.detach(), before)


def test_a_replay_spoils_an_older_graph_as_an_update_does():
    w = tl.ones(2, requires_grad=True)
    step = tl.compile(tl.no_grad(lambda: w.mul_(2)))
    step(), step()
    loss = (w * w).sum()
    step()
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()


def test_a_count_that_only_shares_a_name_with_a_method_is_no_guard():
    assert both_ways(a_trainer_that_counts_outside_its_step, "numpy")[0]._state.replays == 37
