"""Healthy training runs and runs with a planted fault, each drawn at random from a seed."""

import itertools
import math

import numpy as np

import tinygrad_lab as tl
from tinygrad_lab import nn, viz
from tinygrad_lab.nn import functional as F

ACTIVATIONS = [nn.ReLU, nn.ReLU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.Tanh, nn.Tanh, nn.Sigmoid]


def mlp(sizes, activation, norm=False, last=()):
    layers = []
    for a, b in itertools.pairwise(sizes[:-1]):
        layers += [nn.Linear(a, b), *[nn.BatchNorm1d(b)] * norm, activation()]
    return nn.Sequential(*layers, nn.Linear(*sizes[-2:]), *last)


class Residual(nn.Module):
    def __init__(self, inputs, width, depth, outputs):
        super().__init__()
        self.first, self.head = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.blocks = nn.ModuleList(mlp([width] * 3, nn.ReLU) for _ in range(depth))

    def forward(self, x):
        x = self.first(x)
        for block in self.blocks:
            x = x + block(x)
        return self.head(F.relu(x))


class Recurrent(nn.Module):
    def __init__(self, inputs, width, outputs):
        super().__init__()
        self.read, self.cell = nn.Linear(inputs, width), nn.Linear(width, width)
        self.head = nn.Linear(width, outputs)

    def forward(self, x):
        h = tl.zeros(len(x), self.cell.in_features)
        for part in x.split(self.read.in_features, 1):
            h = (self.read(part) + self.cell(h)).tanh()
        return self.head(h)


class Transformer(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        self.tokens, self.places = nn.Embedding(8, width), nn.Parameter(tl.zeros(16, width))
        self.block = nn.TransformerEncoderLayer(width, 2, 2 * width, batch_first=True)
        self.head = nn.Linear(width, outputs)

    def forward(self, x):
        tokens = (x * 2 + 4).clamp(0, 7).long()
        return self.head(self.block(self.tokens(tokens) + self.places).mean(1))


class Images(nn.Module):
    def __init__(self, width, norm, outputs):
        super().__init__()
        self.a, self.b = nn.Conv2d(1, width, 3, padding=1), nn.Conv2d(width, width, 3, padding=1)
        self.norm, self.head = nn.BatchNorm2d(width) if norm else nn.Identity(), nn.Linear(4 * width, outputs)

    def forward(self, x):
        x = F.relu(self.norm(self.a(x.reshape(-1, 1, 4, 4))), inplace=True)
        return self.head(F.max_pool2d(self.b(x).relu(), 2).flatten(1))


class Case:
    """A model, its data and its recipe. `before` and `after` run around each step's backward pass."""

    def __init__(self, seed):
        tl.manual_seed(seed)
        self.rng = np.random.default_rng(seed)
        self.x = tl.randn(256, 16)
        self.scores = self.x @ tl.randn(16, 3) / 4 + self.x[:, :3] * self.x[:, 3:6] * self.pick(0, 0.5)
        self.y, self.loss = self.scores.argmax(1), F.cross_entropy
        self.steps, self.batch, self.passes, self.clip, self.schedule = (
            150,
            self.pick(32, 64, 256),
            1,
            None,
            None,
        )
        self.before = self.after = lambda step: None
        self.width, self.notes = self.pick(16, 32, 64), []

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def use(self, model, *recipes):
        name, lr = self.pick(*recipes or [("SGD", 0.1), ("momentum", 0.02), ("Adam", 0.003)])
        extra = {"momentum": 0.9} if name == "momentum" else {}
        kind = getattr(tl.optim, "SGD" if extra else name)
        self.model, self.optimizer = model, kind(model.parameters(), lr=lr, **extra)
        self.notes += [name, lr]
        return model

    def at(self, when, action):
        def before(step):
            if step == when:
                with tl.no_grad():
                    action()

        self.before = before
        return when

    def set_rate(self, rate):
        self.optimizer.param_groups[0]["lr"] = rate

    def train(self):
        schedule = self.schedule and tl.optim.lr_scheduler.LambdaLR(self.optimizer, self.schedule)
        losses = []
        for step in range(1, self.steps + 1):
            self.before(step)
            self.optimizer.zero_grad()
            for _ in range(self.passes):
                rows = tl.randperm(len(self.x))[: self.batch]
                loss = self.loss(self.model(self.x[rows]), self.y[rows]) / self.passes
                loss.backward()
            losses.append(loss.item())
            if self.clip:
                nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
            if self.after(step) != "skip":
                self.optimizer.step()
            if schedule:
                schedule.step()
            if step % 40 == 0:
                with tl.no_grad():
                    self.model.eval()(self.x)
                self.model.train()
        return losses

    def watch(self):
        with viz.watch(self.model, self.optimizer) as run:
            self.losses = self.train()
        return run


def healthy(seed):
    case = Case(seed)
    pick = case.pick
    case.steps, case.batch = pick(1, 2, 5, 10, 20, 100, 200, 400), pick(1, 4, 16, 32, 64, 256)
    task, outputs, last = (
        pick("classes", "classes", "classes", "moons", "binary", "regression", "large"),
        3,
        [],
    )
    if task in ("regression", "large"):
        case.y, case.loss = case.scores * 50 + 100 if task == "large" else case.scores, F.mse_loss
    elif task == "binary":
        case.y, case.loss, outputs = (case.scores[:, :1] > 0).float(), F.binary_cross_entropy, 1
        last = [nn.Sigmoid()]
    family = (
        "mlp" if last or task == "moons" else pick("mlp", "mlp", "norm", "res", "rnn", "cnn", "attention")
    )
    activation, width = pick(*ACTIVATIONS), pick(8, 16, 32, 64, 128)
    depth = pick(1, 2) if activation is nn.Sigmoid else pick(1, 2, 3, 4)
    if task == "large":  # a bounded activation would have to saturate to reach such targets
        family, activation = pick("mlp", "res"), pick(nn.ReLU, nn.GELU)
    if task == "moons":
        case.x = case.x[:, :2]
        case.y = (case.x[:, 1] > (2 * case.x[:, 0]).sin()).long()
    if pick(False, False, True):  # few enough to learn by heart, so that the loss nears 0
        case.x, case.y = case.x[:32], case.y[:32]
    if family == "norm":
        case.batch = max(case.batch, 16)
    model = {
        "res": lambda: Residual(16, case.width, 2 * depth, 3),
        "rnn": lambda: Recurrent(2, case.width, 3),
        "cnn": lambda: Images(pick(4, 8, 16), pick(False, True), 3),
        "attention": lambda: Transformer(16, 3),
    }.get(
        family, lambda: mlp([case.x.shape[1], *[width] * depth, outputs], activation, family == "norm", last)
    )()
    recipes = [("Adam", 0.001), ("Adam", 0.01), ("AdamW", 0.003), ("RMSprop", 0.001), ("SGD", 0.001)]
    if task != "large" and case.batch > 4:
        recipes += [("SGD", 0.01), ("SGD", 0.1), ("momentum", 0.01), ("momentum", 0.05), ("RMSprop", 0.01)]
    if task == "moons" and case.batch > 32:
        recipes += [("Adam", 0.03), ("Adam", 0.05), ("SGD", 0.5)]
    case.use(model, *recipes[: 4 if task == "large" else None])
    extra = pick(
        "",
        "",
        "",
        "zero biases",
        "zero head",
        "frozen",
        "passes",
        "clip",
        "warm",
        "cosine",
        "resumed",
        "resumed",
    )
    weights = [p for p in model.parameters() if p.ndim > 1]
    for p in model.parameters():
        if (extra == "zero biases" and p.ndim == 1 and family == "mlp") or (
            extra == "zero head" and p is weights[-1]
        ):
            nn.init.zeros_(p)
    if extra == "frozen":
        next(model.children()).requires_grad_(False)
    case.passes, case.clip = 3 if extra == "passes" else 1, 1.0 if extra == "clip" else None
    case.schedule = {
        "warm": lambda k: max(0, min(k / 30, 1 - k / (0.9 * case.steps + 30))),
        "cosine": lambda k: (1 + math.cos(math.pi * k / case.steps)) / 2,
    }.get(extra)
    if extra == "resumed":
        steps, case.steps = min(case.steps, 100), 300
        case.train()
        case.steps = steps
    case.notes += [task, family, activation.__name__, width, depth, extra, case.batch, case.steps]
    return case


# Each of these plants a fault, and returns its kind, the layers that may be blamed, and its step.


def saturated(case):
    activation, k = case.pick(nn.Tanh, nn.Tanh, nn.Sigmoid), case.pick(0, 2)
    model, factor = case.use(mlp([16, case.width, case.width, 3], activation)), case.pick(30, 100)
    factor *= 4 if activation is nn.Sigmoid else 1
    return "saturated", [str(k)], case.at(case.pick(1, 70), lambda: model[k].weight.mul_(factor))


def saturated_by_inputs(case):
    case.use(case.pick(mlp([16, case.width, 3], nn.Tanh), Recurrent(2, case.width, 3)))
    case.x = case.x * 50
    return "saturated", ["0", "read", "cell"], 1


def dead(case):
    k, share = case.pick(0, 2, 4), case.pick(1, 1, 0.85)
    model = case.use(mlp([16, 64, 64, 64, 3], nn.ReLU))
    return "dead", [str(k)], case.at(case.pick(1, 70), lambda: model[k].bias[: int(64 * share)].fill_(-30))


def dead_channels(case):
    model = case.use(Images(8, False, 3))
    name = case.pick("a", "b")
    return "dead", [name], case.at(case.pick(1, 70), lambda: getattr(model, name).bias.fill_(-30))


def vanishing(case):
    case.use(mlp([16, *[case.width] * case.pick(6, 10), 3], nn.Sigmoid), ("SGD", 0.1), ("Adam", 0.001))
    case.steps = case.pick(10, 100)
    return "vanishing", ["0"], 1


def exploding(case):
    depth, gain = case.pick((8, 8), (12, 5), (6, 20))
    model = case.use(mlp([16, *[case.width] * depth, 3], nn.ReLU), ("SGD", 1e-3), ("Adam", 0.001))
    case.at(1, lambda: [layer.weight.mul_(gain) for layer in model[::2]])
    return "exploding", [str(k) for k in range(len(model))], 1


def exploding_in_time(case):
    model = case.use(Recurrent(1, 64, 3))
    case.x = case.x.repeat(1, 3)
    case.steps = 30
    return "exploding", ["cell", "read"], case.at(1, lambda: model.cell.weight.mul_(8))


def diverging(case):
    case.use(mlp([16, case.width, 3], case.pick(nn.ReLU, nn.Tanh, nn.GELU)), ("SGD", 0.05))
    case.y, case.loss, rate = case.scores, F.mse_loss, case.pick(3, 10)
    return "diverging", [""], case.at(case.pick(1, 70), lambda: case.set_rate(rate))


def wrong_sign(case):
    case.use(mlp([16, case.width, 3], nn.ReLU), ("SGD", 0.2), ("Adam", 0.02))
    case.optimizer.param_groups[0]["maximize"] = True
    return "diverging", [""], 10


def not_finite(case):
    model, k = case.use(mlp([16, case.width, case.width, 3], nn.Tanh)), case.pick(0, 2, 4, None)
    target = case.x if k is None else model[k].weight[0]
    return "not finite", [str(k or 0)], case.at(case.pick(1, 70), lambda: target.detach().fill_(math.nan))


def detached(case):
    model, k = case.use(mlp([16, case.width, case.width, 3], nn.ReLU)), case.pick(0, 2)
    cut = lambda: model[k].register_forward_hook(lambda module, x, y: y.detach())  # noqa: E731
    return "no gradient", [str(k)], case.at(case.pick(1, 70), cut)


def unused(case):
    model = Residual(16, case.width, 2, 3)
    model.spare, case.steps = nn.Linear(4, 4), case.pick(3, 50)
    case.use(model)
    return "no gradient", ["spare"], 1


def large_steps(case):
    case.use(mlp([16, case.width, case.width, 3], case.pick(nn.ReLU, nn.Tanh)), ("Adam", 0.003))
    rate = case.pick(0.5, 1, 3)
    return "steps too large", ["0", "2", "4"], case.at(case.pick(1, 70), lambda: case.set_rate(rate))


def small_steps(case):
    case.use(mlp([16, case.width, 3], case.pick(nn.ReLU, nn.Tanh)))
    rate = case.pick(1e-6, 1e-7, 1e-9)
    return "steps too small", ["0", "2"], case.at(case.pick(1, 70), lambda: case.set_rate(rate))


def forgotten_step(case):
    case.use(mlp([16, case.width, 3], nn.ReLU))
    when = case.pick(1, 70)
    case.after = lambda step: "skip" if step >= when else None
    return "steps too small", ["0", "2"], when


def left_out(case):
    case.use(mlp([16, case.width, case.width, 3], nn.Tanh))
    k = case.pick(0, 2, 4)
    del case.optimizer.param_groups[0]["params"][k : k + 2]
    return "steps too small", [str(k)], 1


FAULTS = [
    saturated, saturated_by_inputs, dead, dead_channels, vanishing, exploding, exploding_in_time, diverging,
    wrong_sign, not_finite, detached, unused, large_steps, small_steps, forgotten_step, left_out,
]  # fmt: skip


def is_found(run, kind, layers, step):
    return any(f.kind == kind and f.layer in layers and abs(f.step - step) <= 15 for f in run.findings)
