"""Random programs of views, writes and reuse, against PyTorch to second order and in forward mode."""

import os
import random

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import signed
from tests.engine.parity import close, pull, tensor_of
from tinygrad_lab.kernels import windows

PROGRAMS = int(os.environ.get("RANDOM_PROGRAMS", 600))


def fitted(y, x):
    """Values from y that broadcast to x. They alias y only where that is well defined."""
    return y if y.shape == x.shape or y.ndim == 0 else y.sum()


def assign(x, key, value):
    x[key] = value
    return x


STEPS = [
    # New values
    lambda x, y: x * fitted(y, x),
    lambda x, y: x + fitted(y, x),
    lambda x, y: x.sin(),
    lambda x, y: x.tanh(),
    lambda x, y: x.clone(),
    lambda x, y: x.new_ones(x.shape),
    lambda x, y: x.sum(0),
    lambda x, y: x[[0, 0]],
    # Views
    lambda x, y: x[-1],
    lambda x, y: x[..., ::2],
    lambda x, y: x[None],
    lambda x, y: x.transpose(0, -1),
    lambda x, y: x.reshape(-1),
    lambda x, y: x.narrow(-1, 1, 1),
    lambda x, y: x.diagonal(),
    lambda x, y: x.expand(2, *x.shape)[1],
    lambda x, y: x.contiguous(),
    # Writes
    lambda x, y: x.mul_(0.7),
    lambda x, y: x.mul_(fitted(y, x).clone()),
    lambda x, y: x.add_(fitted(y, x).clone(), alpha=0.5),
    lambda x, y: x.div_(fitted(y, x) ** 2 + 1),
    lambda x, y: x.copy_(fitted(y, x).cos()),
    lambda x, y: x.clamp_(min=-0.123),
    lambda x, y: x.fill_(0.3),
    lambda x, y: x.masked_fill_(x > 0.456, -0.2),
    lambda x, y: assign(x, 0, y.mean()),
    lambda x, y: assign(x, [-1], x[:1] * 2),
    lambda x, y: assign(x, x < 0.111, y.mean()),
    lambda x, y: assign(x, 0, x[0].add_(y.sum())),
]


def run(program, a, b):
    pool = [a * 1, b * 1, a.new_ones(2, 3)]
    for step, i, j in program:
        pool.append(STEPS[step](pool[i], pool[j]))
    return tuple(x * 1 for x in pool)


def leaves(lib):
    return [tensor_of(lib, signed(2, 3, phase=k)).requires_grad_() for k in (0, 1)]


def write_program(torch, seed):
    """Steps are drawn at random, and kept if PyTorch can run them."""
    rng, program = random.Random(seed), []
    for _ in range(12):
        size = 3 + len(program)
        step = (rng.randrange(len(STEPS)), max(rng.randrange(size), rng.randrange(size)), rng.randrange(size))
        try:
            run([*program, step], *leaves(torch))
        except (RuntimeError, IndexError):
            continue
        program.append(step)
    return program


def derivatives(lib, program):
    xs = leaves(lib)
    values = run(program, *xs)
    first = pull(lib, values, xs)
    on_arrays = pull(lib, values, xs, create_graph=False)
    return [*values, *on_arrays, *first, *pull(lib, first, xs)]


@pytest.mark.parametrize("start", range(0, PROGRAMS, 100))
def test_against_pytorch(torch, start, monkeypatch):
    if start % 200:  # every other batch adds slices' gradients in place, as large tensors do
        monkeypatch.setattr(windows, "LARGE", 8)  # more than one cell: a 0-d sum is a scalar, with no parts
    compared = 0
    for seed in range(start, start + 100):
        program = write_program(torch, seed)
        try:
            theirs = derivatives(torch, program)
        except RuntimeError:  # a saved value was changed: we must refuse too, or be right
            refuses_or_is_right(program)
            continue
        compared += 1
        for ours, truth in zip(derivatives(tl, program), theirs, strict=True):
            close(ours, truth, f"program {seed}: {program}")
        direction = tuple(x.detach().cos() for x in leaves(tl))
        _, pushed = tl.autograd.functional.jvp(
            lambda a, b, p=program: run(p, a, b), tuple(leaves(tl)), direction
        )
        # <g, J v> = <J'g, v>, and PyTorch has J'g.
        forward = sum((t * tensor_of(tl, np.array(signed(*t.shape) + 1.5))).sum().item() for t in pushed)
        reverse = sum((g.detach().numpy() * v.cpu().numpy()).sum() for g, v in zip(theirs[-4:-2], direction))
        assert forward == pytest.approx(reverse), seed
    assert compared > 50


def refuses_or_is_right(program):
    try:
        ours = derivatives(tl, program)[-4:-2]
    except RuntimeError as error:
        assert "in-place" in str(error)
        return
    start, h = [x.detach() for x in leaves(tl)], 1e-6
    direction = [x.cos() for x in start]

    def total(step):
        xs = [x + step * v for x, v in zip(start, direction)]
        return sum(
            (y * tensor_of(tl, np.array(signed(*y.shape) + 1.5))).sum().item() for y in run(program, *xs)
        )

    slope = sum((g * v).sum().item() for g, v in zip(ours, direction))
    assert slope == pytest.approx((total(h) - total(-h)) / (2 * h), rel=1e-5, abs=1e-5)
