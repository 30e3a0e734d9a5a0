"""What cannot be captured runs eagerly, with one warning that names the line and the reason."""

import copy
import gc
import random
import threading
import warnings
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.compiler.helpers import both_ways
from tinygrad_lab import nn, optim, viz
from tinygrad_lab.compiler import compiled


class Double(tl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, g):
        return g * 2


def hooked(x):
    y = x.clone().requires_grad_()
    y.register_hook(lambda g: g * 2)
    y.sum().backward()
    return y.grad


def with_module_hook():
    layer = nn.Tanh()
    layer.register_forward_hook(lambda module, args, result: result + 1)
    return lambda x: layer(x)


def from_an_iterator():
    batches = iter([tl.randn(3) for _ in range(9)])
    return lambda x: x + next(batches)


def with_a_schedule_inside():
    w = tl.ones(3, requires_grad=True)
    optimizer = optim.SGD([w], 0.1)
    schedule = optim.lr_scheduler.StepLR(optimizer, 6)

    def step(x):
        (w * x).sum().backward()
        optimizer.step()
        schedule.step()
        return w + 0

    return step


def keeping_a_list():
    seen = []
    return lambda x: seen.append(x * 2) or tl.stack(seen).sum(0)


def with_its_own_count():
    class Signed(optim.Optimizer):
        def step(self):
            for p in self.param_groups[0]["params"]:
                self.state[p]["t"] = self.state[p].get("t", 0) + 1
                p.data.sub_(1 / self.state[p]["t"])

    w = tl.ones(3, requires_grad=True)
    optimizer = Signed([w], {})
    return lambda x: optimizer.step() or w.detach() * x


def python_random():
    random.seed(0)
    return lambda x: x * random.random()


def with_lossy_saving(x):
    y = x.clone().requires_grad_()
    with tl.autograd.graph.saved_tensors_hooks(lambda t: t.round(), lambda t: t):
        return tl.autograd.grad(y.sin().sum(), y)


CASES = {
    "saved tensors": (lambda: with_lossy_saving, "hooks pack"),
    "branch": (lambda: lambda x: x * 2 if x.sum() > 0 else -x, r"x.sum\(\) > 0.*reads a tensor's numbers"),
    "item": (lambda: lambda x: x * x[0].item(), r"test_refusals.py, line \d+ .*\.item\(\)"),
    "numpy": (lambda: lambda x: tl.from_numpy(np.sin(x.numpy())), r"\.numpy\(\)"),
    "tensor": (lambda: lambda x: tl.tensor([x[0], x[1]]), "Use stack"),
    "equal": (lambda: lambda x: x * x.equal(x.abs()), "reads a tensor's numbers"),
    "mask": (lambda: lambda x: x[x > 0].sum(), "shape depends on data"),
    "unique": (lambda: lambda x: x.round().unique().sum(), "data|numbers"),
    "hook": (lambda: hooked, r"backward\(\).*hook"),
    "module hook": (with_module_hook, "Tanh has a hook"),
    "function": (lambda: lambda x: Double.apply(x), "Double is an Op or a Function"),
    "iterator": (from_an_iterator, "could not find again"),
    "seed": (lambda: lambda x: (tl.manual_seed(1), x + tl.rand(3))[1], "seeds or rewinds"),
    "python's random": (python_random, "Python's or NumPy's random"),
    "schedule": (with_a_schedule_inside, "each call changes"),
    "list": (keeping_a_list, "each call changes seen"),
    "own count": (with_its_own_count, "each call changes w.t"),
}


@pytest.mark.parametrize(("make", "words"), CASES.values(), ids=CASES)
def test_it_runs_eagerly_with_one_warning(make, words):
    def program(wrap):
        step = wrap(make())
        yield [step(tl.randn(3)) for _ in range(9)]

    with pytest.warns(UserWarning, match=f"runs eagerly.*({words})") as caught:
        both_ways(program, "numpy", fullgraph=False, replays=0)
    assert len(caught) == 1


@pytest.mark.parametrize(("make", "words"), CASES.values(), ids=CASES)
def test_fullgraph_raises(make, words):
    step = tl.compile(make(), fullgraph=True)
    with pytest.raises(RuntimeError, match=words):
        [step(tl.randn(3)) for _ in range(9)]
    assert not tl.core.state.state.listeners


def test_a_hook_that_is_added_later_is_not_skipped():
    layer = nn.Linear(2, 1)
    step = tl.compile(lambda x: (layer.zero_grad(), layer(x).sum().backward()))
    step(tl.ones(2)), step(tl.ones(2))
    for register in (layer.bias.register_hook, layer.register_forward_hook):
        with register(lambda *given: given[-1] * 5), pytest.warns(UserWarning, match="hook"):
            step(tl.ones(2))
        assert layer.bias.grad == 5


def test_nor_is_one_that_follows_the_accumulation():
    w = tl.ones((), requires_grad=True)
    step = tl.compile(lambda: (setattr(w, "grad", None), (w * 2).backward()))
    step(), step()
    w.register_post_accumulate_grad_hook(lambda leaf: leaf.grad.mul_(5))
    with pytest.warns(UserWarning, match="hook"):
        step()
    assert w.grad == 10
    with pytest.raises(RuntimeError, match="It runs eagerly"):
        step.source()


def test_an_array_argument_and_a_graph_from_outside():
    with pytest.warns(UserWarning, match="NumPy array"):
        step = tl.compile(lambda x: tl.tensor(x) * 2)
        assert [step(np.array([k])).item() for k in range(3)] == [0, 2, 4]
    w, step = tl.ones((), requires_grad=True), tl.compile(lambda y: (y * 3).backward())
    with pytest.warns(UserWarning, match="made before the call"):
        for _ in range(3):
            step(w * 2)
    assert w.grad == 18


def test_python_runs_only_while_capturing_and_the_cache_is_bounded():
    calls = []
    step = tl.compile(lambda x: calls.append(1) or x + 1, fullgraph=True)
    assert [step(tl.ones(1) * k).item() for k in range(4)] == [1, 2, 3, 4] and len(calls) == 1
    with pytest.warns(UserWarning, match="captured anew at every call.*args.0 keeps changing"):
        for size in range(2, 50):
            step(tl.ones(size))
    assert len(step._state.entries) == compiled.MOST_PROGRAMS


def test_it_keeps_no_argument_alive():
    step, x = tl.compile(lambda x: x * 2), tl.ones(1000)
    step(x), step(x)
    array = weakref.ref(x.array)
    del x
    gc.collect()
    assert array() is None


def test_an_error_in_the_function_leaves_the_engine_as_it_was():
    with pytest.raises(RuntimeError, match="broadcast"):
        tl.compile(lambda x: x + tl.ones(3))(tl.ones(2))
    assert not isinstance(tl.Tensor.array, property) and tl.Tensor._grad is None


def test_listeners_hear_the_plain_ops_and_compiled_functions_nest():
    inner = tl.compile(lambda x: x.sin(), fullgraph=True)
    outer, x = tl.compile(lambda x: inner(x) * 2, fullgraph=True), tl.ones(2, requires_grad=True)
    outer(x), outer(x)
    assert "np.sin" in outer.source()
    with viz.record():
        assert outer(x).grad_fn.name() == "mul"
    assert copy.deepcopy(tl.compile(nn.Linear(2, 3)))(x).shape == (3,)


def test_another_thread_is_not_captured():
    other = []

    def step(x):
        thread = threading.Thread(target=lambda: other.append((tl.ones(2) * 3).sum().item()))
        thread.start(), thread.join()
        return x + 1

    with warnings.catch_warnings(action="error"):
        assert tl.compile(step)(tl.ones(())) == 2 and other == [6]


def test_bad_arguments():
    with pytest.raises(ValueError, match="no back end 'inductor'"):
        tl.compile(lambda: 0, backend="inductor")
    with pytest.raises(TypeError, match="not Tensor"):
        tl.compile(tl.ones(1))
    with pytest.raises(RuntimeError, match="Call it once first"):
        tl.compile(lambda: 0).source()
