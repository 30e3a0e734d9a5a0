"""Every op, and seeded random programs of views and writes, replayed on numbers that were not captured."""

import os
import random

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.compiler.helpers import BACKENDS, both_ways
from tests.engine import op_examples
from tests.engine.test_random_programs import STEPS
from tinygrad_lab.ops.logic import Nonzero

PROGRAMS = int(os.environ.get("RANDOM_PROGRAMS", 200))
EXAMPLES = [(op, operands) for op, operands in op_examples.examples() if operands and type(op) is not Nonzero]


@pytest.mark.parametrize(("op", "operands"), EXAMPLES, ids=[op.name for op, _ in EXAMPLES])
def test_an_op_and_two_derivatives(op, operands):
    def derivatives(*xs):
        y, found = op(*xs), []
        for _ in range(2):
            if not getattr(y, "requires_grad", False):
                break
            wanted = [x for x in xs if x.requires_grad]
            found += tl.autograd.grad(y.sin().sum(), wanted, retain_graph=True, allow_unused=True)
            parts = tl.autograd.grad(y.sin().sum(), wanted, create_graph=True, materialize_grads=True)
            y = sum((part * part).sum() for part in parts)
        return tl.as_tensor(y).detach(), found

    def program(wrap):
        step = wrap(derivatives)
        for scale in (1, 1.02, 0.97):
            arrays = [x * scale if x.dtype.kind == "f" else x for x in map(np.asarray, operands)]
            yield step(*(tl.tensor(x, requires_grad=x.dtype.kind == "f") for x in arrays))

    both_ways(program, "numpy", replays=2)


def run(steps, a, b, state):
    pool = [a * 1, b * 1, state, a.new_ones(2, 3)]
    for step, i, j in steps:
        with tl.set_grad_enabled(pool[i].version is not state.version):
            pool.append(STEPS[step](pool[i], pool[j]))
    loss = sum((x * (k + 1)).sin().sum() for k, x in enumerate(pool))
    (slope,) = tl.autograd.grad(loss, a, create_graph=True)
    (loss + slope.square().sum()).backward()
    return [x.detach() for x in pool[3:]]


def operands():
    return *(tl.randn(2, 3, dtype=tl.float64, requires_grad=True) for _ in range(2)), tl.randn(2, 3).double()


def write_program(seed):
    """Steps are drawn at random, and kept if they can run."""
    rng, steps = random.Random(seed), []
    for _ in range(10):
        size = 4 + len(steps)
        step = (rng.randrange(len(STEPS)), max(rng.randrange(size), rng.randrange(size)), rng.randrange(size))
        try:
            run([*steps, step], *operands())
        except (RuntimeError, IndexError):
            continue
        steps.append(step)
    return steps


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("start", range(0, PROGRAMS, 100))
def test_random_programs(start, backend):
    for seed in range(start, start + (100 if backend == "numpy" else 15), 1 + (PROGRAMS == 200)):
        steps = write_program(seed)

        def program(wrap, steps=steps):
            step = wrap(lambda *tensors: run(steps, *tensors))
            for a, b, state in (operands() for _ in range(3)):
                yield step(a, b, state), a.grad, b.grad, state

        try:
            both_ways(program, backend, replays=2)
        except Exception as error:
            raise AssertionError(f"program {seed}: {steps}") from error
