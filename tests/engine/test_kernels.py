"""Every kernel gives what its plain op gives, forward and backward, in odd layouts, dtypes and sizes."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import SETTINGS, examples
from tests.engine.parity import numpy, tensor_of
from tinygrad_lab.arrays.routines import total
from tinygrad_lab.core.op import KERNELS
from tinygrad_lab.kernels.registry import OFFERED
from tinygrad_lab.ops import (  # fmt: skip
    attention,
    convolution,
    fused,
    indexing,
    kinks,
    linalg,
    powers,
    reductions,
    shapes,
    softmax,
    updates,
    windows,
    writes,
)

TOLERANCE = {"float64": 1e-11, "float32": 2e-5, "float16": 2e-2}  # as a share of the largest cell


def cases(n, m):
    """Ops with operands of about n by m cells. Kernels change course with size, so both must vary."""
    rng = np.random.default_rng([n, m])

    def real(*shape):
        return rng.standard_normal(shape)

    def conv(batch, channels, filters, stride, groups=1):
        unfold = windows.Unfold((3, 2), (stride, stride), (1, 2))
        op = convolution.Conv(unfold, (1, 2), (1, 0), groups=groups)
        return op, (real(batch, channels, n, m), real(filters, channels // groups, 3, 2), real(filters))

    x, cube, rows = real(n, m), real(3, n, m), rng.integers(-n, n, 3)
    corner, pool = shapes.Slice((slice(0, n, 2), m // 2)), windows.Unfold((2, 3), (2, 1), (1, 1))
    tied, lr = rng.integers(0, 3, (2, 2, n + 1, m + 2)).astype(float), np.array(0.1)
    for axes in ((0,), (1,), (2,), (0, 2), (1, 2), (0, 1, 2)):
        yield from [(op(axes, len(axes) == 2), (cube,)) for op in (reductions.Sum, reductions.Mean)]
    for offset in (0, 50):
        yield fused.Standardize((0, 2), 1e-2), (cube + offset,)
        yield fused.Moments((0, 2)), (cube + offset,)
        yield fused.LayerNorm((1,), 1e-2), (x + offset, real(m), real(m))
    for scale in (1, 40):
        yield from [(softmax.Softmax(axis), (cube * scale,)) for axis in (1, 2)]
        yield softmax.CausalSoftmax(1), (x * scale,)
        yield fused.CrossEntropy(ignore_index=m), (x * scale, np.arange(n) % (m + 1))
        yield fused.Gelu(), (x * scale,)
    for causal in (False, True):
        yield attention.Attention(causal), (real(2, n, 4), real(2, m, 4), real(2, m, 3))
    for rule in ("first", "last", "split"):
        yield convolution.MaxPool(pool, rule), (tied,)
    yield from [conv(1, 2, 3, 1), conv(3, 4, 2, 1), conv(2, 4, 6, 2, groups=2)]
    yield from [(linalg.Matmul(), pair) for pair in ((cube, real(m, 5)), (real(n, 1), real(1, m)), (x, x.T))]
    yield fused.Linear(), (cube, real(5, m), real(5))
    yield from [(kinks.Relu(), (x.round(),)), (kinks.Gate(), (cube, x > 0)), (powers.Power(3), (x,))]
    views = corner, windows.Narrow(1, m // 2, 1), shapes.Diagonal(), shapes.Strided(0, (n,), (m,))
    yield from [(op, (x,)) for op in (*views, shapes.Permute((1, 0)), shapes.Reshape((m, n)))]
    yield indexing.Gather(), (x, rows)
    yield indexing.GatherAlong(0), (x, rng.integers(0, n, (2, m)))
    yield indexing.ScatterAdd(indexing.Gather(), (n, m)), (real(3, m), rows)
    for write in (writes.Overwrite, writes.AddInto):
        yield write((corner,), ((n + 1) // 2,)), (x, real(1))
        yield write((), (n, m), indexing.Gather()), (x, real(3, m), rows)
    for flip in (False, True):
        settings = {
            key: value != flip if isinstance(value, bool) else value for key, value in SETTINGS.items()
        }
        yield updates.SgdStep(settings, 1), (x, -x, real(n, m), lr)
        yield updates.AdamStep(settings, 3, 2), (x, -x, x * x + 1, abs(x), real(n, m), lr, np.array(3.0))
        extra = [-x] * settings["centered"]
        yield updates.RmspropStep(settings, 2 + len(extra)), (x, x * x + 1, *extra, abs(x), real(n, m), lr)


LAYOUTS = {
    "rows": lambda x: x,
    "columns": lambda x: x.permute(*reversed(range(x.ndim))).contiguous().permute(*reversed(range(x.ndim))),
    "gaps": lambda x: x.repeat_interleave(2, -1)[..., ::2],
    "expanded": lambda x: x[..., :1].expand(x.shape),
}


def both_passes(op, operands, dtype, layout):
    """The result, and each operand's gradient under a seed in the same layout."""

    def tensor(array):
        if array.dtype.kind != "f" or not array.ndim:
            return tensor_of(tl, array)
        return LAYOUTS[layout](tensor_of(tl, array.astype(dtype))).detach()

    tensors = [tensor(np.array(x)) for x in operands]
    floats = [x for x, reads in zip(tensors, op.reads) if reads is not None and x.is_floating_point()]
    leaves = [x.requires_grad_() for x in floats]
    y = op(*tensors)
    seed = tensor(np.array(np.random.default_rng(0).standard_normal(y.shape))).to(y.dtype)
    results = [numpy(x) for x in (y, *(tl.autograd.grad(y, leaves, seed) if leaves else ()))]
    for x, before in zip(tensors, operands):
        np.testing.assert_array_equal(numpy(x), numpy(tensor(np.array(before))), "it changed an operand")
    return results


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("size", [(1, 1), (7, 5), (67, 71), (1100, 3), (2, 4200), "examples"], ids=str)
def test_each_kernel_equals_its_plain_op(size, dtype, layout):
    for op, operands in examples() if size == "examples" else cases(*size):
        if type(op) not in OFFERED:
            continue
        with tl.use_kernels(False):
            plain = both_passes(op, operands, dtype, layout)
        with tl.use_kernels(True):
            fast = both_passes(op, operands, dtype, layout)
        for k, (ours, truth) in enumerate(zip(fast, plain, strict=True)):
            bound = TOLERANCE[dtype] * np.abs(truth[np.isfinite(truth)]).max(initial=1)
            np.testing.assert_allclose(ours, truth, 0, bound, err_msg=f"{op.name} {k}", strict=True)


def test_no_kernel_is_left_out():
    assert {type(op) for op, _ in cases(2, 2)} | {updates.Count, total} == set(OFFERED)


@pytest.mark.parametrize("shape", [(3, 1, 20, 9), (5000, 2, 3), (2, 4100), (0, 300)])
def test_the_sum_that_undoes_broadcasting(shape):
    x = np.random.default_rng(0).standard_normal(shape).astype("float32")
    for order, count in itertools.product(itertools.permutations(range(x.ndim)), range(x.ndim + 1)):
        for axes in itertools.combinations(range(x.ndim), count):
            np.testing.assert_allclose(
                OFFERED[total](x.transpose(order), axes), total(x.transpose(order), axes), 0, 1e-3
            )


@pytest.mark.parametrize("mode", [False, True])
def test_only_a_view_shares_its_operands_memory(mode):
    with tl.use_kernels(mode):
        for op, operands in [*examples(), *cases(1, 1), *cases(67, 71)]:
            tensors = [tl.tensor(x) for x in operands]
            y = op(*tensors)
            assert op.view or not any(np.shares_memory(y.array, x.array) for x in tensors), op.name


def test_the_setting_holds_for_a_block_or_for_good():
    with tl.use_kernels(True):
        with tl.use_kernels(False):
            y = tl.nn.functional.gelu(tl.ones(3, requires_grad=True))
            assert not KERNELS and y.grad_fn.rule is y.grad_fn.op
        assert KERNELS == OFFERED
        tl.use_kernels(False)
        assert not KERNELS


@pytest.mark.parametrize(("value", "count"), [("0", 0), ("1", len(OFFERED))])
def test_the_environment_variable(value, count):
    code = "import tinygrad_lab.core.op as op; print(len(op.KERNELS))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"TINYGRAD_LAB_KERNELS": value}
    )
    assert int(printed) == count


def test_importing_allocates_no_large_array():
    code = "import numpy, tracemalloc as t; t.start(); import tinygrad_lab; print(t.get_traced_memory()[1])"
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 10e6


@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
def test_a_kernel_hides_no_nan(bad):
    for op, (*others, last) in cases(67, 71):
        if isinstance(op, fused.Gelu | attention.Attention):
            last = last.copy()
            last.flat[-1] = bad
            found = []
            for mode in (False, True):
                with tl.use_kernels(mode):
                    found.append(np.isnan(both_passes(op, (*others, last), "float32", "rows")[0]))
            np.testing.assert_array_equal(*found, op.name)
