"""A kernel's residuals save time and change no result, whatever happens between forward and backward."""

import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import signed
from tests.engine.parity import agree, close, tensor_of
from tinygrad_lab.ops.fused import Gelu
from tinygrad_lab.utils.checkpoint import checkpoint

LAYERS = {
    "gelu": lambda F, x: F.gelu(x),
    "max_pool": lambda F, x: F.max_pool2d(x, 2),
    "standardize": lambda F, x: F.layer_norm(x, (6,)),
    "layer_norm": lambda F, x: F.layer_norm(x, (6,), x[0, 0], x[0, 1]),
    "attention": lambda F, x: F.scaled_dot_product_attention(x, x.sin(), x.cos(), is_causal=True),
    "cross_entropy": lambda F, x: F.cross_entropy(x[0], (x[1, :, 0] > 0).long()),
}
X = signed(2, 70, 6) * 2


@pytest.fixture(autouse=True)
def _with_kernels():
    with tl.use_kernels(True):
        yield


def gradient(lib, name, between=lambda y: None, run=lambda layer, x: layer(x)):
    """The second of two passes, under a seed that differs from the first."""
    x = tensor_of(lib, X).requires_grad_()
    y = run(lambda x: LAYERS[name](lib.nn.functional, x), x)
    loss = (y * tensor_of(lib, np.array(signed(*y.shape) + 0.5))).sum()
    between(y)
    lib.autograd.grad(loss * 3, x, retain_graph=True)
    return lib.autograd.grad(loss, x)[0]


@pytest.mark.parametrize("name", LAYERS)
def test_they_serve_two_passes_and_go_with_the_last(torch, name):
    close(gradient(tl, name), gradient(torch, name))
    y = LAYERS[name](tl.nn.functional, tensor_of(tl, X).requires_grad_())
    node, loss = y.node, y.sum()
    assert node.name() == name
    kept = [weakref.ref(array) for array in getattr(node.rule, "residuals", ())]
    assert kept or devices.current == "cuda"  # two of the kernels are for the CPU alone
    del y
    loss.backward()
    assert not [array for array in kept if array() is not None and array().size > 256]
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


@pytest.mark.parametrize("name", LAYERS)
def test_a_write_to_the_result_changes_no_gradient(torch, name):
    writes = [lambda y: y.mul_(-3), lambda y: y.data.zero_()]
    if devices.current == "cpu":
        writes.append(lambda y: y.detach().numpy().fill(7))
    for write in writes:
        close(gradient(tl, name, write), gradient(torch, name))


@pytest.mark.parametrize("name", LAYERS)
def test_a_checkpoint_drops_them_and_brings_them_back(torch, name):
    def is_empty(y):
        assert not getattr(y.node.rule, "residuals", ())

    close(gradient(tl, name, is_empty, checkpoint), gradient(torch, name))


@pytest.mark.parametrize("name", LAYERS)
def test_second_order(torch, name):
    agree(torch, lambda lib, x: LAYERS[name](lib.nn.functional, x), X)


@pytest.mark.parametrize("name", ["gelu", "max_pool", "standardize", "layer_norm"])
def test_a_write_to_the_operand_is_still_refused(name):
    x = tensor_of(tl, X).requires_grad_() * 1
    y = LAYERS[name](tl.nn.functional, x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an in-place"):
        y.sum().backward()


@pytest.mark.parametrize("name", LAYERS)
def test_a_write_to_the_result_of_a_checkpoints_second_run(torch, name):
    x, results = tensor_of(tl, X).requires_grad_(), []

    def layer(x):
        results.append(LAYERS[name](tl.nn.functional, x))
        return results[-1]

    y = checkpoint(layer, x)
    loss = (y * tensor_of(tl, np.array(signed(*y.shape) + 0.5))).sum()
    tl.autograd.grad(loss, x, retain_graph=True)
    results[1].data.mul_(10)
    close(tl.autograd.grad(loss, x)[0], gradient(torch, name))


def test_an_outer_checkpoint_refills_an_inner_one():
    def outer(x, run):
        h = x * 3
        h += run(lambda h: tl.nn.functional.gelu(h * 2), h)
        return h.cos()

    x = tensor_of(tl, X).requires_grad_()
    nested, plain = checkpoint(outer, x, checkpoint), outer(x, lambda layer, h: layer(h))
    close(tl.autograd.grad(nested.sum(), x)[0], tl.autograd.grad(plain.sum(), x)[0])


@pytest.mark.parametrize("after", ["relu", "gelu", "max_pool"])
def test_a_layers_result_lies_in_reading_order(torch, after):
    def stage(lib, x, weight):
        F = lib.nn.functional
        y = F.conv2d(x, weight)
        y = F.max_pool2d(y, 2) if after == "max_pool" else getattr(F, after)(y)
        return y.view(len(y), -1)

    agree(torch, stage, signed(4, 2, 12, 12), signed(3, 2, 3, 3))
    agree(torch, stage, signed(4, 4, 12, 12), signed(3, 4, 3, 3))


def test_a_users_subclass_runs_its_own_forward():
    class Doubled(Gelu):
        def forward(self, x):
            return 2 * super().forward(x)

        def gradients(self, wanted, grad, operands, output):
            return super().gradients(wanted, 2 * grad, operands, output)

    x = tensor_of(tl, X).requires_grad_()
    y, truth = Doubled()(x).mul_(3), 6 * tl.nn.functional.gelu(x)
    close(y, truth)
    close(tl.autograd.grad(y.sum(), x)[0], tl.autograd.grad(truth.sum(), x)[0])
