"""A module's hooks see, and change, what they do in PyTorch."""

import gc
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, make, noise, ones, placed, refuses, same_program
from tinygrad_lab import nn

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook")


def module(lib, forward):
    return type("Custom", (lib.nn.Module,), {"forward": staticmethod(forward)})()


def leaves(lib, *shapes):
    return [make(noise(*shape, seed=k), lib, grad=True) for k, shape in enumerate(shapes)]


def scaled(grads, factor):
    return tuple(None if g is None else g * factor for g in grads)


def spy_on(layer, seen, change):
    """Two hooks of each kind, which note what they get."""
    for k, prepend in enumerate((False, True), 2):

        def before(module, grad_output, k=k):
            seen.extend([f"before {k}", module is layer, grad_output])
            return scaled(grad_output, k) if change else None

        def after(module, grad_input, grad_output, k=k):
            seen.extend([f"after {k}", module is layer, grad_input, grad_output])
            return scaled(grad_input, -k) if change else None

        layer.register_full_backward_pre_hook(before, prepend)
        layer.register_full_backward_hook(after, prepend)


PROGRAMS = {
    "an input that is used outside too": (lambda a: a.sin(), lambda m, a, b: (m(a) * a).sum() + b),
    "called twice": (lambda a: a.sin(), lambda m, a, b: (m(m(a)) * m(b)).sum()),
    "it returns its input": (lambda a: a, lambda m, a, b: (m(a) * a * b).sum()),
    "one tensor twice": (lambda a, b: a * b.exp(), lambda m, a, b: m(a, a).sum() * b),
    "mixed inputs": (lambda a, n, c, b: a * n * c + b, lambda m, a, b: m(a, 3, a.detach(), b).square().sum()),
    "an unused input": (lambda a, b: a.exp(), lambda m, a, b: m(a, b).sum() + b),
    "an unused output": (lambda a, b: (a * b, "x", b.exp(), a > 0), lambda m, a, b: m(a, b)[0].sin().sum()),
    "two dtypes": (lambda a, b: (a * 2, b * 3), lambda m, a, b: sum(y.sum() for y in m(a.float(), b))),
    "a keyword": (lambda a, by: a * by, lambda m, a, b: m(a, by=b).sum()),
    "no input has a gradient": (lambda a, by: a * by, lambda m, a, b: (m(a.detach(), by=b) * a).sum()),
    "a nested output": (
        lambda a, b: (a * b, (a.cos(), b)),
        lambda m, a, b: (y := m(a, b))[0].sum() + y[1][0].sum(),
    ),
}


@pytest.mark.parametrize("change", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_backward_hooks(torch, name, change):
    forward, loss_of = PROGRAMS[name]

    def program(lib):
        layer, seen, inputs = module(lib, forward), [], leaves(lib, (2, 3), ())
        spy_on(layer, seen, change)
        loss = loss_of(layer, *inputs)
        loss.backward(retain_graph=True)
        loss.backward()
        return seen, [x.grad for x in inputs]

    same_program(torch, program)


def test_second_derivatives_pass_through_hooks(torch):
    def program(lib):
        layer, (a, b) = module(lib, lambda a, b: (a * b).sin()), leaves(lib, (3,), (3,))
        layer.register_full_backward_hook(lambda m, grads, _: (grads[0] * 2, grads[1]))
        first = lib.autograd.grad(layer(a, b).sum(), [a, b], create_graph=True)
        return first, lib.autograd.grad((first[0] * first[1]).sum(), [a, b])

    same_program(torch, program)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_guided_backpropagation_through_an_in_place_relu(torch):
    def program(lib):
        relu, (x,), seen = lib.nn.ReLU(inplace=True), leaves(lib, (8,)), []
        relu.register_backward_hook(lambda m, gi, go: seen.append(go[0]) or (gi[0].clamp(min=0),))
        h = x * 2
        relu(h)  # its result is in h
        (h * make(noise(8, seed=5), lib)).sum().backward()
        return h, seen, x.grad

    same_program(torch, program)


def test_the_older_name_says_how_it_differs():
    with pytest.warns(FutureWarning, match="last op"):
        nn.ReLU().register_backward_hook(print)


def test_a_hook_goes_with_its_handle_and_keeps_nothing_alive():
    layer, seen, x = placed(nn.Linear(2, 2)), [], ones(2).requires_grad_()
    with layer.register_full_backward_hook(lambda *args: seen.append(1)):
        with tl.no_grad():
            assert not layer(x).requires_grad
        gc.disable()
        try:
            y = layer(x)
            y.sum().backward()
            node = weakref.ref(y.grad_fn.inputs[0])
            del y
            assert node() is None
        finally:
            gc.enable()
    layer(x).sum().backward()
    assert seen == [1]


@pytest.mark.parametrize(
    ("words", "result", "grad"),
    [
        (["grad_input", "(2,)", "a Tensor"], lambda: ones(2), True),
        (["(2,)", "(3,)"], lambda: (ones(3),), True),
        (["float32", "float64"], lambda: (ones(2).double(),), True),
        (["grad_input", "[None, None]"], lambda: (None, None), True),
        (["no input"], lambda: (ones(2),), False),
    ],
)
def test_a_result_that_does_not_fit(words, result, grad):
    layer = placed(nn.Linear(2, 1))
    layer.register_full_backward_hook(lambda *args: result())
    refuses(RuntimeError, words, layer(ones(2).requires_grad_(grad)).backward)
    assert layer.weight.grad is None


def test_none_in_a_result_stops_that_gradient():
    layer, (a, b) = module(tl, lambda a, b: a * b), leaves(tl, (), ())
    layer.register_full_backward_hook(lambda m, grads, _: (None, grads[1]))
    layer(a, b).backward()
    close(tl.stack([a.grad, b.grad]), np.array([0, a.item()]))


def test_options_of_forward_hooks(torch):
    def program(lib):
        layer, seen = module(lib, lambda n, by=1: 12 // n * by), []
        layer.register_forward_pre_hook(lambda m, args, kw: (args, {"by": kw["by"] + 1}), with_kwargs=True)
        layer.register_forward_pre_hook(lambda m, args: args[0] * 2, prepend=True)
        layer.register_forward_hook(lambda m, args, kw, y: y + kw["by"], with_kwargs=True)
        layer.register_forward_hook(lambda m, args, y: y * 10, prepend=True)
        layer.register_forward_hook(lambda m, args, y: seen.append(y), always_call=True)
        result = layer(3, by=4)
        with pytest.raises(ZeroDivisionError):
            layer(0, by=4)
        return result, seen

    same_program(torch, program)
