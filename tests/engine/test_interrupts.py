"""Ctrl-C at any point leaves the modes as they were, and the graph usable."""

import itertools
import signal
import sys

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab.core.state import state
from tinygrad_lab.utils.checkpoint import checkpoint


def interrupted(function, k):
    """Ctrl-C as the k-th Python call starts, where CPython looks for one. False if there are fewer."""
    calls, before = itertools.count(1), sys.gettrace()

    def trace(frame, event, arg):
        if next(calls) == k:
            raise KeyboardInterrupt

    sys.settrace(trace)
    try:
        function()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(before)
    return next(calls) > k


def modes():
    return state.grad_enabled, list(state.listeners), state.scope, state.convention, np.geterr()


def inside(block):
    def run(x):
        with block():
            (x * x).sum()

    return run


def training_step(x):
    model = tl.nn.Linear(2, 1)
    optimizer = tl.optim.Adam(model.parameters())
    return lambda: (model(x).sum().backward(), optimizer.step())


PROGRAMS = {
    "backward": lambda x: (x * x).sum().backward(),
    "second order": lambda x: tl.autograd.grad(x.pow(3).sum(), x, create_graph=True)[0].sum().backward(),
    "no_grad": inside(tl.no_grad),
    "decorated": tl.no_grad()(lambda x: x * 2),
    "convention": inside(lambda: tl.convention("pytorch")),
    "anomaly": inside(tl.autograd.detect_anomaly),
    "composite": lambda x: x.var(),
    "checkpoint": lambda x: checkpoint(tl.tanh, x).sum().backward(),
    "forward mode": lambda x: tl.autograd.functional.jvp(tl.sin, x, tl.ones(2)),
    "training": lambda x: training_step(x)(),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # it struck in a __del__
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_modes_are_as_they_were(program):
    x, before = tl.tensor([1.0, 2.0], requires_grad=True), modes()
    program(x)
    for k in itertools.count(1):
        if not interrupted(lambda: program(x), k):
            break
        assert modes() == before, f"call {k}"
    assert k > 5


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupted_backward_gives_every_gradient_or_none_and_can_run_again():
    for k in itertools.count(1):
        a, b = tl.tensor([1.0, 2.0], requires_grad=True), tl.tensor([3.0, 5.0], requires_grad=True)
        loss = (a * b * a).sum()
        if not interrupted(loss.backward, k):
            break
        assert (a.grad is None) == (b.grad is None)
        if a.grad is None:
            loss.backward()
        assert (a.grad.tolist(), b.grad.tolist()) == ([6, 20], [1, 4]), f"call {k}"
    assert k > 20


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("size", [2, 2000])
@pytest.mark.parametrize("write", [lambda y, x: y.mul_(3), lambda y, x: y.__setitem__(slice(1), 3 * x[:1])])
def test_an_interrupted_write_changes_the_value_and_its_history_or_neither(write, size):
    for k in itertools.count(1):
        x = tl.ones(size, requires_grad=True)
        y = x * 1
        if not interrupted(lambda: write(y, x), k):  # noqa: B023
            break
        y.sum().backward()
        assert x.grad[0].item() == y[0].item(), f"call {k}"  # y is linear in x, and x is 1
    assert k > 10


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_a_real_signal_cannot_strike_between_two_gradients():
    leaves = [tl.ones(500_000, requires_grad=True) for _ in range(8)]
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for delay in np.geomspace(1e-5, 5e-3, 25):
        for x in leaves:
            x.grad = tl.zeros_like(x)
        loss = sum(x.sum() for x in leaves)
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            loss.backward()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            pass
        assert len({x.grad[0].item() for x in leaves}) == 1
    signal.signal(signal.SIGALRM, previous)
