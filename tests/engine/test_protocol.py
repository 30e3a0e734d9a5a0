"""One rule protocol: an op's own methods always count, wherever it was defined."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples, signed
from tests.engine.parity import close
from tinygrad_lab import viz
from tinygrad_lab.ops import convolution, fused, windows

LARGE = [
    (fused.Gelu(), (signed(80, 80).astype("float32"),)),
    (fused.LayerNorm((1,), 1e-5), (signed(80, 80), signed(80), signed(80))),
    (convolution.MaxPool(windows.Unfold((2, 2), (2, 2), (1, 1))), (signed(4, 4, 20, 20),)),
    (windows.Narrow(0, 1, 1), (signed(80, 80),)),
]
DIFFERENTIABLE = [(op, xs) for op, xs in [*examples(), *LARGE] if op.reads[0] is not None]
every_op = pytest.mark.parametrize(
    ("op", "arrays"), DIFFERENTIABLE, ids=[op.name for op, _ in DIFFERENTIABLE]
)


def as_subclass(op, **members):
    twin = object.__new__(type(type(op).__name__, (type(op),), members))
    vars(twin).update(vars(op))
    return twin


def run(op, arrays):
    x = tl.tensor(arrays[0], requires_grad=True)
    x.name = "x"
    return x, op(x, *map(tl.tensor, arrays[1:]))


@every_op
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_subclass_that_overrides_backward_gets_its_own_rule(op, arrays, create_graph):
    def sevens(self, i, grad, operands, output):
        return grad.sum() * 0 + np.full(operands[i].shape, 7.0)

    x, y = run(as_subclass(op, backward=sevens), arrays)
    (grad,) = tl.autograd.grad(y.sum(), x, create_graph=create_graph)
    assert (grad == 7).all()


@every_op
def test_a_subclass_may_build_on_its_parents_rule(op, arrays):
    def doubled(self, *arguments):
        return 2 * type(op).backward(self, *arguments)

    (x, y), (twin, z) = run(op, arrays), run(as_subclass(op, backward=doubled), arrays)
    seed = tl.tensor(signed(*y.shape), dtype=y.dtype)
    close(tl.autograd.grad(z, twin, seed)[0], 2 * tl.autograd.grad(y, x, seed)[0])


@pytest.mark.slow
@pytest.mark.parametrize(("op", "arrays"), DIFFERENTIABLE[::6])
def test_an_op_is_drawn_the_same_from_any_module(op, arrays):
    def picture(module):
        _, y = run(as_subclass(op, __module__=module), arrays)
        return viz.show(y).svg(2)

    assert picture("__main__") == picture(type(op).__module__)
