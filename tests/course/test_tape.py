"""A tape, compiled by the solutions of lesson 18, does on new numbers what the engine does."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import course, grading
from tinygrad_lab.nn import functional as F

LOSSES = {
    "kinks": lambda x, w, y: tl.maximum(x @ w, x).relu().amax(1).sum(),
    "labels": lambda x, w, y: F.cross_entropy(x @ w, y),
    "slices": lambda x, w, y: (x[1:] @ w[:, :2]).sum() * (w[0] * w[-1]).sum(),
    "gather": lambda x, w, y: (w[y] * x).tanh().mean(),
    "two sums": lambda x, w, y: (w.sum(0) * w.sum(1) ** 2).sum(),
    "norm": lambda x, w, y: (F.layer_norm(x @ w, (3,)).softmax(1) * x).sum(),
    "mixed dtypes": lambda x, w, y: ((x.double() @ w.double()) * x * y[:, None]).sum(),
}


def compiled(function, **inputs):
    names = "capture_program", "remove_dead_code", "share_subexpressions", "liveness", "generate_python"
    capture, prune, share, plan, generate = (grading.exercise(name)._reference for name in names)
    tape = course.tape(function, **inputs)
    program, constants, outputs = capture(tape.entries, tape.inputs, tape.outputs)
    program, outputs = share(prune(program, outputs), outputs)
    space = tape.functions | constants
    exec(generate(program, list(inputs), outputs, plan(program, outputs)), space)
    return space["run"]


def draw(rows=5):
    return {"x": tl.randn(rows, 3), "w": tl.randn(3, 3), "y": tl.randint(3, (rows,))}


def step_of(loss_of):
    def step(x, w, y):
        loss = loss_of(x, w := w.detach().requires_grad_(), y)
        return loss.detach(), *tl.autograd.grad(loss, w)

    return step


@pytest.mark.parametrize("name", LOSSES)
def test_a_replay_on_new_numbers_is_the_eager_step(name):
    tl.manual_seed(0)
    step = step_of(LOSSES[name])
    run, new = compiled(step, **draw()), draw()
    for got, want in zip(run(*(each.numpy() for each in new.values())), step(**new), strict=True):
        np.testing.assert_allclose(got, want.numpy(), rtol=1e-5, atol=1e-6)


def test_a_mean_is_captured_for_one_size_of_batch():
    run = compiled(step_of(lambda x, w, y: (x @ w).square().mean()), **draw())
    with pytest.raises(ValueError, match="broadcast"):
        run(*(each.numpy() for each in draw(10).values()))


def test_draws_share_a_name_only_if_they_are_alike():
    other = tl.Generator()
    tape = course.tape(lambda: [tl.rand(2), tl.rand(2), tl.rand(3), tl.randn(2), tl.rand(2, generator=other)])
    assert [op for op, _, _ in tape.entries] == ["draw", "draw", "draw_2", "draw_3", "draw_4"]


def test_what_a_tape_cannot_hold_is_refused():
    x = tl.ones(2)
    with pytest.raises(RuntimeError, match="change in place"):
        course.tape(lambda x: x.add_(1), x=x)
    assert x.add_(1).tolist() == [2, 2]  # it was unchanged, and nothing is listening now
    with pytest.raises(RuntimeError, match="change in place"):
        w = tl.ones(2, requires_grad=True)
        w.grad = tl.ones(2)
        course.tape(lambda w: tl.optim.SGD([w], lr=0.1).step() or w, w=w)
    for inputs in ({"a": x, "b": x}, {"a": x, "b": 2.0}):
        with pytest.raises(TypeError, match="Each input"):
            course.tape(lambda a, b: a * b, **inputs)
    with pytest.raises(TypeError, match="must return a tensor"):
        course.tape(lambda x: x.sum().item(), x=x)
