import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

ONE = "w = parameter({w})\noptimizer = Adam([w], lr=0.1)"
TWO = "w, b = parameter({w}), parameter({b})\noptimizer = Adam([w, b], lr=0.5)"
W, B, STEP, ZERO = "w.grad = array({w})", "b.grad = array({b})", "optimizer.step()", "optimizer.zero_grad()"
PROGRAMS = [
    [ONE, W, STEP],
    [ONE, W, ZERO],
    [ONE, W, STEP, W, STEP],
    [ONE, W, STEP, ZERO, W, STEP, ZERO],
    [ONE, W, "optimizer.lr = 0.01", STEP],
    [ONE, W, STEP, "w.grad = array([0.0, 0.0])", STEP],
    [ONE, "w.data = array({w})", W, STEP],
    [TWO, W, B, STEP, W, B, STEP, ZERO],
    [ONE, W, STEP, "optimizer = Adam([w], lr=0.1)", W, STEP],
    [ONE, W, STEP, "b = parameter({b})\nother = Adam([b], lr=0.5)", W, STEP],
    [TWO, B, STEP],
    [TWO, W, STEP, W, B, STEP],
    [TWO, W, B, STEP, "w.grad = None", STEP, W, STEP],
]


def cases(rng):
    for lines in PROGRAMS:
        filled = (
            line.format(w=numbers(rng, (2,)).tolist(), b=numbers(rng, (1, 1)).tolist()) for line in lines
        )
        yield {"program": "\n".join(filled)}


def oracle(program):
    """The course's own optimizer, which follows PyTorch's."""
    import tinygrad_lab as tl

    class Theirs(tl.optim.Adam):
        lr = property(None, lambda self, lr: self.param_groups[0].update(lr=lr))

    def array(data):
        return tl.tensor(data, dtype=tl.float64)

    names = {"Adam": Theirs, "array": array, "parameter": lambda data: array(data).requires_grad_()}
    exec(program, names)
    return {f"{name}.data": names[name].detach().numpy() for name in "wb" if name in names}


class FromTheHistory:
    """Both averages are weighted means of all of a parameter's gradients so far."""

    def __init__(self, params, lr):
        self.history, self.lr = {param: [] for param in params}, lr

    def step(self):
        for param, grads in self.history.items():
            if param.grad is None:
                continue
            grads.append(param.grad)
            ages = np.arange(len(grads))[::-1]
            m, v = np.average(grads, 0, 0.9**ages), np.average(np.square(grads), 0, 0.999**ages)
            param.data -= self.lr * m / (np.sqrt(v) + 1e-8)

    def zero_grad(self):
        for param in self.history:
            param.grad = None


KEEP, COUNT = "self.states[i] = m, v, t + 1", "m, v, t = self.states[i]"
ONE_COUNT = "Each parameter counts its own steps: the correction is for the zeros that its m and v began at."
SPEC = Spec(
    title="An optimizer keeps the state",
    chapter=14,
    order=4,
    returns=[],
    uses=["adam_step"],
    cases=cases,
    oracle=oracle,
    alternatives=[FromTheHistory],
    hints=[
        "In `__init__`, keep the parameters and `self.lr`, and start an m, a v and a count for each one.",
        "adam_step returns three new arrays. Put the first in `param.data`, and keep the other two.",
        "Test `param.grad is None` first. A parameter's first real step is number 1.",
    ],
    mistakes=[
        edit(
            "averages_not_kept",
            KEEP,
            "self.states[i] = *self.states[i][:2], t + 1",
            why="adam_step returns a new m and v. Store them, or every step starts from zeros again.",
        ),
        edit(
            "steps_not_counted",
            KEEP,
            "self.states[i] = m, v, t",
            why="Every step is taken as number 1, so the correction for early steps never fades.",
        ),
        edit(
            "counts_from_zero",
            "t + 1, self.lr",
            "t, self.lr",
            why="The first step is number 1. At 0, the correction divides by 1 - 0.9 ** 0, which is 0.",
        ),
        edit(
            "one_count_for_all",
            "def step(self):",
            "def step(self):\n        self.t = getattr(self, 't', 0) + 1",
            "t + 1, self.lr",
            "self.t, self.lr",
            why=ONE_COUNT,
        ),
        edit(
            "one_count_for_all",
            COUNT,
            f"{COUNT}; self.t = getattr(self, 't', 0) + 1",
            "t + 1, self.lr",
            "self.t, self.lr",
            why=ONE_COUNT,
        ),
        edit(
            "parameters_not_updated",
            "param.data, m, v =",
            "param, m, v =",
            why="`param = ...` only gives the name a new meaning. Set `param.data`.",
        ),
        edit(
            "unused_parameter_not_skipped",
            "param.grad is not None",
            "True",
            why="A parameter that the loss did not use has `grad` None. Skip it.",
        ),
        edit(
            "rate_fixed_at_the_start",
            "self.params, self.lr = params, lr",
            "self.params, self.rate = params, lr",
            "self.lr)",
            "self.rate)",
            why="Keep the rate in `self.lr`, and read it at each step, so that a schedule can change it.",
        ),
        edit(
            "zeros_for_none",
            "param.grad = None",
            "param.grad = np.zeros_like(param.data)",
            why="With a gradient of 0, Adam still moves a parameter. None says that it took no part.",
        ),
        edit(
            "state_shared_by_optimizers",
            "self.states = [",
            "Adam.states = [",
            why="What is set on the class belongs to all optimizers at once. Keep the state on `self`.",
        ),
        edit(
            "stops_at_an_unused_parameter",
            "            if param.grad is not None:",
            "            if param.grad is None:\n                return\n            else:",
            why="`return` and `break` skip all the later parameters too. `continue` skips only this one.",
        ),
    ],
)
