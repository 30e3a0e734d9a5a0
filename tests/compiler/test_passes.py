"""What each pass does to a small program, and what the Python back end writes."""

import gc
import tracemalloc

import pytest

import tinygrad_lab as tl
from tests.compiler.helpers import both_ways
from tinygrad_lab import nn
from tinygrad_lab.compiler.compiled import latest_of
from tinygrad_lab.kernels.registry import use_kernels
from tinygrad_lab.nn import functional as F


def captured(function, *shapes):
    def program(wrap):
        step = wrap(function)
        yield [step(*(tl.randn(shape, requires_grad=True) for shape in shapes)) for _ in range(3)]

    return both_ways(program, "numpy", replays=2)[0]


def ops(step, stage):
    return [equation.op.name for equation in latest_of(step).stages[stage].equations]


def test_dead_code_goes_but_a_draw_that_nothing_reads_stays():
    step = captured(lambda x: (x.exp().sum(), tl.rand(2), x.sin())[-1], (2,))
    assert ops(step, "captured") == ["exp", "sum", "draw", "sin"]
    assert ops(step, "dead code") == ["draw", "sin"]


def test_constants_are_worked_out_and_idle_ops_dropped():
    step = captured(lambda x: (x * 1).T.T.clone() + tl.arange(3.0).exp(), (2, 3))
    assert ops(step, "constants") == ["add"]


def test_equal_chains_are_shared_but_not_draws_nor_unequal_settings():
    def function(x):
        return (x * 2).sin().sum(0) + (x * 2).sin().sum(0) + (x * 2).sin().sum(1) + tl.rand(2) - tl.rand(2)

    names = ops(captured(function, (2, 2)), "common subexpressions")
    assert [names.count(name) for name in ("mul", "sin", "sum", "draw")] == [1, 1, 2, 2]


def test_zero_and_minus_zero_are_not_one_constant():
    captured(lambda x: (1 / (x * 0.0), 1 / (x * -0.0), x.detach().clamp(-0.0, 0.0)), (2,))


@pytest.mark.parametrize(
    ("forward", "shapes", "pattern"),
    [
        (lambda x, w, b: x @ w.T + b, [(2, 3), (4, 3), (4,)], "linear layer"),
        (lambda x: sum(part.sin() for part in x.split(2, 1)), [(2, 6)], "joined pads"),
        (lambda x: sum(row.sin() for row in x), [(4, 3)], "add into window"),
        (
            lambda x: F.max_pool2d((x * 2).round().detach().add(x - x.detach()).relu(), 2, 1),
            [(1, 4, 4)],
            "pool before relu",
        ),
        (lambda x, w, b: F.layer_norm(x, (3,), w, b), [(2, 3), (3,), (3,)], "shared work"),
    ],
)
def test_a_fusion_is_found_and_changes_no_gradient(forward, shapes, pattern):
    with tl.use_kernels(True):
        step = captured(lambda *xs: tl.autograd.grad(forward(*xs).sin().sum(), xs), *shapes)
        reasons = latest_of(step).stages["fusion"].reasons.values()
    assert f"fused: {pattern}" in reasons


def test_the_source_reads_as_a_person_would_write_it():
    step = captured(tl.no_grad(lambda x, w: ((x @ w.T) * 2).tanh().exp()), (2, 3), (4, 3))
    lines = [line.strip() for line in step.source().splitlines()]
    assert lines[lines.index("def step(w, x):") + 2 :][:4] == [
        "matmul = x @ w.T", "matmul *= 2.0", "np.tanh(matmul, out=matmul)", "np.exp(matmul, out=matmul)",
    ]  # fmt: skip


def test_a_replay_needs_no_more_memory_than_the_plain_step():
    def peak(wrap):
        model = nn.Sequential(
            nn.Linear(64, 256), nn.Tanh(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 4)
        )
        optimizer, x = tl.optim.Adam(model.parameters()), tl.randn(256, 64)
        step = wrap(lambda: (optimizer.zero_grad(), model(x).square().mean().backward(), optimizer.step()))
        tracemalloc.start()
        try:
            step(), step(), step()
            gc.collect()  # what capturing left for the cycle collector, whose timing depends on other tests
            tracemalloc.reset_peak()
            step()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    with use_kernels(True):  # only a kernel updates a weight in place
        assert peak(tl.compile) <= peak(lambda function: function)


def test_capturing_does_not_hold_every_value():
    step, x = (
        tl.compile(lambda x: sum(row.sum() for row in x).backward()),
        tl.ones(100, 5000, requires_grad=True),
    )
    tracemalloc.start()
    try:
        step(x)
        assert tracemalloc.get_traced_memory()[1] < 10 * x.nbytes  # each row's gradient is as large as x
    finally:
        tracemalloc.stop()
