"""The XLA back end, beside the plain engine."""

import sys

import numpy as np
import pytest

import tinygrad_lab as tl
from benchmarks.workloads import WORKLOADS
from tests.engine.op_examples import examples, signed
from tinygrad_lab import ops
from tinygrad_lab.compiler.compiled import latest_of
from tinygrad_lab.compiler.program import Equation, NotCapturedError, Program, Var
from tinygrad_lab.compiler.xla import runner
from tinygrad_lab.compiler.xla.module import LEFT_OUT, module_of, unsupported
from tinygrad_lab.compiler.xla.runner import Xla
from tinygrad_lab.errors import LinAlgError, RangeError
from tinygrad_lab.kernels.registry import use_kernels
from tinygrad_lab.nn import functional as F
from tinygrad_lab.ops import factors, indexing, linalg
from tinygrad_lab.ops.random import Draw

EXAMPLES = examples()
TOLERANCE = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-11}
ODD = [
    np.nan,
    np.inf,
    -np.inf,
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -2.5,
    1.0,
    1000.0,
    -1000.0,
    1e-3,
]  # no subnormal results
SIX = ("scalars", "moons", "mlp", "cnn", "gpt", "hvp")
slow = pytest.mark.slow


@pytest.fixture
def jax():
    return pytest.importorskip("jax", reason="needs jaxlib: install the `xla` extra")


def on_xla(function):
    return tl.compile(function, backend="xla", fullgraph=True)


def assert_same(got, wanted, what=""):
    assert (got.dtype, got.shape, got.device) == (wanted.dtype, wanted.shape, wanted.device), what
    got, wanted, close = (
        got.detach().cpu().numpy(),
        wanted.detach().cpu().numpy(),
        TOLERANCE.get(got.dtype.name),
    )
    if close:
        np.testing.assert_allclose(got, wanted, rtol=close, atol=close, err_msg=what)
    else:
        np.testing.assert_array_equal(got, wanted, err_msg=what)


def agree(function, *calls):
    """Capture with the first arguments, and then replay with each. The function returns a dict of tensors."""
    step = on_xla(function)
    for arrays in (calls[0], *calls):
        ours, plain = ([tl.tensor(array) for array in arrays] for _ in range(2))
        got = step(*ours)
        with use_kernels(False):  # the plain ops are the specification
            wanted = function(*plain)
        assert got.keys() == wanted.keys() and wanted
        for key in wanted:
            assert_same(got[key], wanted[key], key)
        for a, b in zip(ours, plain):
            assert_same(a, b, "an argument")
    assert step._state.replays == len(calls)
    return latest_of(step).run.__self__.executable


def with_gradients(name, function, *operands):
    """A function's result, and the gradient of each float operand for an uneven seed."""
    operands = [x.detach().requires_grad_(x.is_floating_point()) for x in operands]
    result = function(*operands)
    found = {name: result.detach()}
    if result.requires_grad:
        seed = tl.tensor(signed(*result.shape, phase=2.0), dtype=result.dtype, device=result.device)
        grads = tl.autograd.grad(result, [x for x in operands if x.requires_grad], seed, allow_unused=True)
        found |= {f"{name}, gradient {k}": grad for k, grad in enumerate(grads) if grad is not None}
    return found


def agree_on_ops(cases, *changes):
    """All in one program, since each compilation takes a while. Each change makes other operands."""

    def function(*tensors):
        found, rest = {}, iter(tensors)
        for k, (op, operands) in enumerate(cases):
            found |= with_gradients(f"{op.name} (case {k})", op, *[next(rest) for _ in operands])
        return found

    arrays = [np.array(array, order="C") for _, operands in cases for array in operands]
    agree(function, *([change(a) if a.dtype.kind == "f" else a for a in arrays] for change in changes))


def is_matrix_op(op):
    return type(op).__module__.endswith(("linalg", "factors")) and op.name != "matmul"


def program_of(op, operands):
    inputs = tuple(Var.like(np.asarray(array), "x") for array in operands)
    like = operands[: op.changed] if hasattr(op, "changed") else [op(*operands)]
    outputs = tuple(Var.like(np.asarray(array), "y") for array in like)
    return Program(inputs, [Equation(0, op, inputs, outputs)], outputs, {})


def test_every_op_is_lowered_or_listed():
    ours = {op for op in ops.registered() if op.__module__.startswith("tinygrad_lab.ops.")}
    assert ours - {type(op) for op, _ in EXAMPLES} == {Draw, *LEFT_OUT}
    for op, operands in EXAMPLES:
        program = program_of(op, operands)
        assert not unsupported(program) and "func.func @main" in module_of(program).text


PLAIN = [case for case in EXAMPLES if not hasattr(case[0], "changed") and not is_matrix_op(case[0])]


@slow
def test_each_op_and_its_gradient_also_at_ties_and_on_odd_numbers(jax):
    rng = np.random.default_rng(0)
    changes = [np.copy, np.round, np.zeros_like, np.ones_like, *[lambda a: rng.choice(ODD, a.shape)] * 20]
    cases = [case for case in PLAIN if case[0].name != "bucket"]  # its edges must be in order
    agree_on_ops(cases, *(lambda a, f=f: np.asarray(f(a), "float32") for f in changes))


@slow
@pytest.mark.parametrize("dtype", ["float64", "float16"])
def test_each_op_and_its_gradient_in_other_floats(jax, dtype, monkeypatch):
    monkeypatch.setitem(runner._OPTIONS, "xla_backend_optimization_level", 0)  # it compiles sooner
    agree_on_ops(PLAIN, lambda a: a.astype(dtype), lambda a: (a * 1.03).astype(dtype))


@slow
def test_each_matrix_op_and_its_gradient(jax):
    large = signed(9, 9) ** 3 + np.eye(9)
    cases = [case for case in EXAMPLES if is_matrix_op(case[0])]
    cases += [(linalg.Det(), (large,)), (factors.SingularVectors("U", full=True), (signed(3, 2),))]
    agree_on_ops(cases, np.copy, lambda a: a * 1.5)


def test_a_singular_matrix_raises_and_nothing_is_written(jax):
    def function(x, calls):
        calls += 1
        return tl.linalg.inv(x)

    step, calls = on_xla(function), tl.zeros(())
    step(tl.eye(2), calls)
    assert step(tl.tensor([[0.0, 2], [4, 0]]), calls).tolist() == [[0, 0.25], [0.5, 0]]
    with pytest.raises(LinAlgError, match="singular"):
        step(tl.ones(2, 2), calls)
    assert calls.item() == 2


@slow
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_each_update(jax, dtype):
    cases = [case for case in EXAMPLES if hasattr(case[0], "changed")]
    for op, operands in cases:
        arrays = [np.array(a, dtype if a.ndim else None) for a in operands]
        outputs = Xla(program_of(op, arrays)).run(*arrays)
        close = TOLERANCE["float32" if op.name == "muon_step" else dtype]  # its step is always a float32
        np.testing.assert_allclose(np.stack(outputs), op.forward(*arrays), close, close)


def of_whole_numbers(a, b):
    found = {
        "add": a + b, "mul": a * b, "div": a / b, "and": a & b, "xor": a ^ b, "not": ~a, "less": a < b,
        "max": tl.maximum(a, b), "amin": a.amin(0), "sum": a.sum(), "prod": a.prod(), "cumsum": a.cumsum(0),
        "any": a.any(), "all": b.all(), "argsort": a.argsort(descending=True, stable=True), "float": a.half(),
        "where": tl.where(a > b, a, b), "bool": a.bool(), "narrowed": a.to(tl.int8),
        "add into": a.index_add(0, tl.tensor([1, 1]), b[:2]),
    }  # fmt: skip
    if a.dtype != tl.bool:
        found |= {
            "floor": a // b, "rest": a % b, "fmod": tl.fmod(a, b), "trunc": a.div(b, rounding_mode="trunc"),
            "neg": -a, "abs": a.abs(), "sign": a.sign(), "cube": a**3, "pow": a**b, "dot": a @ b,
            "left": a << b.abs(), "right": a >> b.abs(), "argmax": a.argmax(), "relu": a.relu(),
        }  # fmt: skip
    return found


@slow
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int64"])
def test_whole_numbers(jax, dtype):
    a, b = np.array([[7, -7, 7, -7, 0, -128, -1, 2, 0, 127], [2, 2, -2, -2, 5, -1, -3, 64, 64, 127]])
    agree(of_whole_numbers, (b.astype(dtype), b.astype(dtype)), (a.astype(dtype), b.astype(dtype)))


def written(x, index, new):
    def changed(write):
        def function(x, new):
            write(y := x.clone(), new)
            return y

        return function

    writes = {
        "rows": lambda y, new: y.__setitem__(index, new),
        "columns": lambda y, new: y.T.__setitem__((slice(None), index), new.T),
        "cells": lambda y, new: y.__setitem__((index, index), new[:, 0]),
        "added": lambda y, new: y.index_put_((index,), new, accumulate=True),
        "scatter": lambda y, new: y.scatter_(0, index.remainder(3)[:, None], new),
        "steps": lambda y, new: y[::2, 1:].mul_(new[0, 1:]),
        "diagonal": lambda y, new: y.diagonal().copy_(new[0]),
        "flat": lambda y, new: y.view(-1)[2:5].add_(new[1]),
        "narrow": lambda y, new: y.narrow(1, 1, 1).fill_(2),
    }
    found = with_gradients("read", lambda x: x[index, None, index], x)
    for name, write in writes.items():
        found |= with_gradients(name, changed(write), x, new)
    x[1:, 0] += new[:2, 1]
    return found


def test_writes_at_negative_and_repeated_indices(jax):
    x, new = signed(3, 3), signed(4, 3, phase=1.0)
    agree(written, *((x, np.array(index), new) for index in ([0, 1, 2, 0], [-1, 2, -3, 2], [1, 1, 1, -2])))


@slow
def test_empty_tensors(jax):
    def function(none, x, index):
        forms = {
            "sum": lambda e, x: e.sum(0) + e.mean(0).isnan() + e.prod(0) + x[0],
            "matmul": lambda e, x: e.T @ e + x,
            "cat": lambda e, x: tl.cat([e, x, e]).softmax(1),
            "gather": lambda e, x: x[index] + e.cumsum(0).sort(0).values,
            "write": lambda e, x: x.index_put((index,), e),
            "linear": lambda e, x: F.linear(e, x, x[0]).sum(0),
            "loss": lambda e, x: F.cross_entropy(e, index),
            "pad": lambda e, x: F.pad(e, (0, 0, 1, 1)),
            "det": lambda e, x: tl.linalg.det(e @ e.T),
        }
        return {k: v for name, f in forms.items() for k, v in with_gradients(name, f, none, x).items()}

    agree(function, (np.zeros((0, 3)), signed(3, 3), np.zeros(0, "int64")))


IMAGES = {
    "conv": lambda x, w: F.conv2d(x, w, w[:, 0, 0, 0], padding=1),
    "strides": lambda x, w: F.conv2d(x, w, stride=(2, 3), padding=(3, 0), dilation=(2, 1)),
    "same": lambda x, w: F.conv2d(x, w[..., :2], padding="same"),
    "grey": lambda x, w: F.conv2d(x[:, :1], w[:, :1], stride=2, padding=(1, 2), dilation=(1, 2)),
    "groups": lambda x, w: F.conv2d(x, w[:, :1], groups=2),
    "line": lambda x, w: F.conv1d(x[:, :, 0], w[:, :, 0], stride=2),
    "transposed": lambda x, w: F.conv_transpose2d(x, w[:2], stride=2),
    "tiles": lambda x, w: F.max_pool2d(x * 0.3 + 0.1, 2),
    "overlap": lambda x, w: F.max_pool2d(x, 3, 2, 1),
    "ceil": lambda x, w: F.max_pool2d(x, (2, 3), ceil_mode=True, padding=1),
    "mean": lambda x, w: F.avg_pool2d(x, 3, 2, 1),
}


@slow
def test_convolution_and_pooling(jax):
    def function(x, w):
        return {k: v for name, f in IMAGES.items() for k, v in with_gradients(name, f, x, w).items()}

    x, w = (signed(*shape).astype("float32") for shape in ((2, 2, 7, 8), (4, 2, 3, 3)))
    holes = np.where(x > 0.9, np.nan, x)
    agree(function, (x, w), (np.round(x), w), (holes, w))


def test_xla_does_no_algebra_that_floats_would_show(jax):
    def function(x, tiny, scores):
        scaled = scores * 1.1e10
        found = {"sum": (x + 1e8) - 1e8, "log": x.exp().log(), "ratio": tiny / tiny / tiny}
        found |= {"half": (x / 7).half().float() - x / 7, "softmax": scaled.softmax(1)}
        return found | {"best": (scaled + x == (scaled + x).amax(1, keepdim=True)).sum(1)}

    arrays = np.array([49, 98, 3]), np.full(3, 1e-25), signed(50, 3)
    agree(function, [array.astype("float32") for array in arrays])


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=slow)])
def test_equal_products_cancel(jax, dtype):
    """Fused with the subtraction, one of the two would not be rounded."""

    def function(a, b, w):
        found = with_gradients("tie", lambda a, b: (a * w - b * w).abs(), a, b)
        found |= {"root": (a**2 - b**2).sqrt(), "moved": ((a * w).T + (-(b * w)).T).sign()}
        return found | {"silu": (F.silu(a) - F.silu(b)).sign(), "minus zero": 1 / (-a.abs() * 0)}

    a, w = signed(8, 8).astype(dtype), signed(8, 8, phase=1.0).astype(dtype)
    agree(function, (a, a, w))


@slow
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_casts_that_overflow_and_remainders_of_zero(jax, dtype):
    def function(x, large):
        found = {str(whole): x.to(whole) for whole in (tl.int64, tl.int32, tl.int8, tl.uint8)}
        return found | {"large": large.int(), "rest": 1 / (x % 1), "negative rest": 1 / (x % -1)}

    large = np.array([2.0**31, 2.0**31 - 128, -(2.0**31), -1e20], "float32")
    agree(function, (np.array(ODD, dtype), large))


@slow
@pytest.mark.parametrize("sorts", [False, True])
def test_a_long_chain_of_tiny_values_is_not_fused(jax, sorts):
    def chain(x, w):
        for k in range(12):
            x = (x @ w + x[k % 3]).erf().softmax(0)
        x = x + (x[0] * x[1] - x[1] * x[0]).sign()  # 0, if both products are rounded
        return x.sort().values if sorts else x

    step = agree(lambda x, w: with_gradients("chain", chain, x, w), (signed(3), 9 * signed(3, 3)))
    assert ("xla_cpu_small_call" in step.get_hlo_text()) != sorts


def test_large_maxima_keep_nan(jax):
    def function(x):
        found = {"relu": x.relu().sum(1), "clamp": x.clamp(max=0.5).sum(1), "argmax": x.argmax(1)}
        return found | {"amax": x.amax(1), "min": x.min(), "pool": F.max_pool1d(x[None], 2).sum(2)}

    x = signed(200, 600).astype("float32")
    x[::3, 77] = np.nan
    agree(function, [np.round(x, 1) + 1])


def test_a_long_sum_keeps_its_small_terms(jax):
    agree(lambda x: {"sum": x.sum(), "columns": x.mean(0)}, [np.full((500_000, 3), 0.1, "float32")])


def test_draws_come_from_the_engines_stream(jax):
    many = tl.full((100_000,), 0.1)  # so many that the rounding of their running sum shows

    def function(x):
        return F.dropout(x, 0.5) + tl.randn(4), tl.multinomial(many, 50, replacement=True)

    found = []
    for step in (on_xla(function), function):
        tl.manual_seed(3)
        found.append([t for _ in range(3) for t in step(tl.arange(1.0, 5))] + [tl.rand(2)])
    for got, wanted in zip(*found):
        assert_same(got, wanted)


@pytest.mark.parametrize(
    "read", [lambda x, i: x[i], lambda x, i: x[i * 2], lambda x, i: indexing.Gather()(x, i)]
)
def test_an_index_out_of_bounds_raises_before_any_write(jax, read):
    step, x = on_xla(lambda x, i: x.add_(read(x, i).sum())), tl.ones(3)
    for _ in range(2):
        step(x, tl.tensor([1]))
    with pytest.raises(RangeError, match="out of bounds"):
        step(x, tl.tensor([3]))
    assert x.tolist() == [4, 4, 4]


def test_results_have_memory_of_their_own(jax):
    x, y, z = Var("x", (2000,), np.dtype("f8")), Var("y", (), np.dtype("f8")), Var("z", (), np.dtype("f8"))
    run = Xla(Program([x, y, z], [], [x, x, y, z], {y: z, z: y})).run
    arrays = np.ones(4000)[::2], np.array(2.0), np.array(3.0)
    first, second = run(*arrays), run(*arrays)
    assert [a.sum() for a in (*first, *second)] == [2000, 2000, 2, 3, 2000, 2000, 3, 2]
    assert all(a.flags.owndata and a.flags.writeable and a.flags.c_contiguous for a in first)
    assert (arrays[1], arrays[2]) == (2, 3)


def test_float64_leaves_jax_as_it_was(jax):
    agree(lambda x: {"small": (x + 1e-12 - x) * 1e12}, [np.ones(2)])
    assert jax.numpy.asarray(np.ones(2)).dtype == np.float32


def test_tensors_on_the_cupy_double_go_by_the_cpu(jax, gpu):
    def function(x, index, count):
        x += 1
        count += 1
        return x[index.abs()], x.cpu()

    step = tl.compile(function, fullgraph=True)
    x, index, count = tl.arange(3.0).cuda(), tl.tensor([-2, 0]).cuda(), tl.zeros(())
    step(x, index, count)
    entry = latest_of(step)
    picked, host = Xla(entry.captured).run(*entry.fetch(function, (x, index, count), {})[0])
    assert type(picked) is type(x.array) and type(host) is np.ndarray
    assert (picked.get().tolist(), host.tolist(), x.tolist(), count.item()) == (
        [4, 2],
        [2, 3, 4],
        [2, 3, 4],
        2,
    )


def test_an_op_with_no_instructions_is_named_and_runs_on_numpy(jax):
    class Twice(ops.Elementwise):
        reads, pure = ((),), True

        def forward(self, x):
            return x + x

    step, x = tl.compile(lambda x: Twice()(x), backend="xla"), tl.ones(2)
    step(x)
    assert unsupported(latest_of(step).portable) == ["twice"]
    with pytest.raises(NotCapturedError, match="twice"):
        step.stablehlo()
    with pytest.warns(UserWarning, match="numpy back end.*twice"):
        assert step(x + 1).tolist() == [4, 4]


def test_the_text_needs_no_jaxlib_and_running_it_names_the_extra(monkeypatch):
    for name in ("jax", "jax.extend.backend", "jaxlib"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr(runner, "_libraries", runner._libraries.__wrapped__)

    def function(x, weight):
        return (x @ weight).tanh()

    plain, operands = tl.compile(function), (tl.ones(2, 3), tl.ones(3))
    plain(*operands)
    assert "%weight: tensor<3xf32>" in plain.stablehlo()
    assert "%tanh = stablehlo.tanh %matmul : tensor<2xf32>" in plain.stablehlo()
    with pytest.raises(ImportError, match="`xla` extra"):
        step = on_xla(function)
        step(*operands), step(*operands)


def test_jax_compiles_the_text_as_it_is(jax):
    step = tl.compile(lambda x, größe: (x * größe).sum(1).softmax(0))
    x, size = tl.randn(2, 3), tl.randn(3)
    wanted, device = step(x, size), runner._device(False)
    executable = device.client.compile_and_load(step.stablehlo(), [device])
    (got,) = executable.execute([jax.device_put(t.numpy(), device) for t in (x, size)])
    np.testing.assert_allclose(got, wanted.numpy(), rtol=1e-5)


@pytest.mark.parametrize("name", [n if n == "hvp" else pytest.param(n, marks=slow) for n in SIX])
def test_the_workloads_train_as_they_do_eagerly(jax, name):
    step, plain = on_xla(WORKLOADS[name](tl).on_tensors), WORKLOADS[name](tl).on_tensors
    for _ in range(5):
        assert_same(step(), plain())
    assert latest_of(step).run.__self__.executable
