"""The XLA back end, beside the plain engine."""

import subprocess
import sys
import warnings

import numpy as np
import pytest

import tinygrad_lab as tl
from benchmarks.workloads import WORKLOADS
from tests.engine.op_examples import examples, signed
from tinygrad_lab import nn, ops
from tinygrad_lab.compiler.compiled import latest_of
from tinygrad_lab.compiler.program import Equation, NotCapturedError, Program, Var
from tinygrad_lab.compiler.xla.module import LEFT_OUT, module_of, unsupported
from tinygrad_lab.errors import LinAlgError, RangeError
from tinygrad_lab.nn import functional as F
from tinygrad_lab.ops.random import Draw

EXAMPLES = examples()
TOLERANCE = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-11}
ODD = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 1.0, 100.0, -100.0, 1e-3]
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
    assert got.flags.writeable and got.flags.c_contiguous
    if close:
        np.testing.assert_allclose(got, wanted, rtol=close, atol=close, err_msg=what)
    else:
        np.testing.assert_array_equal(got, wanted, err_msg=what)


def agree(function, *calls, device="cpu"):
    """Capture with the first arguments, and then replay with each. The function returns a dict of tensors."""
    step = on_xla(function)
    for arrays in (calls[0], *calls):
        ours, plain = ([tl.tensor(array, device=device) for array in arrays] for _ in range(2))
        got, wanted = step(*ours), function(*plain)
        assert got.keys() == wanted.keys() and wanted
        for key in wanted:
            assert_same(got[key].contiguous(), wanted[key], key)
        for a, b in zip(ours, plain):
            assert_same(a.contiguous(), b, "an argument")
    assert latest_of(step).run.__self__.executable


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

    arrays = [np.array(array) for _, operands in cases for array in operands]
    agree(function, *([change(a) if a.dtype.kind == "f" else a for a in arrays] for change in changes))


def is_matrix_op(op):
    return type(op).__module__.endswith(("linalg", "factors")) and op.name != "matmul"


ON_XLA = [case for case in EXAMPLES if case[0].name != "transfer" or case[0].source == case[0].target]


def test_every_op_is_lowered_or_listed():
    ours = {op for op in ops.registered() if op.__module__.startswith("tinygrad_lab.ops.")}
    assert ours - {type(op) for op, _ in EXAMPLES} == {Draw, *LEFT_OUT}
    for op, operands in EXAMPLES:
        inputs = [Var.like(np.asarray(array), "x") for array in operands]
        is_update = hasattr(op, "changed")
        like = operands[: op.changed] if is_update else [op(*operands)]
        outputs = [Var.like(np.asarray(array), "y") for array in like]
        program = Program(inputs, [Equation(0, op, tuple(inputs), tuple(outputs))], outputs, {})
        assert not unsupported(program) and "func.func @main" in module_of(program).text


@slow
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_each_op_and_its_gradient(jax, dtype):
    cases = [case for case in EXAMPLES if not hasattr(case[0], "changed")]
    cases = [case for case in cases if dtype != "float16" or not is_matrix_op(case[0])]
    agree_on_ops(cases, lambda a: a.astype(dtype), lambda a: (a * 1.03).astype(dtype))


@slow
def test_each_op_at_ties_and_on_odd_numbers(jax):
    cases = [case for case in EXAMPLES if not hasattr(case[0], "changed") and not is_matrix_op(case[0])]
    cases = [case for case in cases if case[0].name != "bucket"]  # its edges must be in order
    rng = np.random.default_rng(0)
    odd = [lambda a: rng.choice(ODD, a.shape)] * 12
    agree_on_ops(cases, np.copy, np.round, np.zeros_like, np.ones_like, *odd)
