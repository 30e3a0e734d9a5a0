"""Shared memory and memory order never show in a value or a gradient."""

import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F


def image():
    return tl.arange(96.0).reshape(2, 3, 4, 4).sin().requires_grad_()


def convolved(x):
    return F.conv2d(x, tl.ones(3, 3, 2, 2))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: convolved(x).mean((2, 3)).relu(),
        lambda x: x[:, [0, 2]],
        lambda x: x.repeat_interleave(2, 1),
        lambda x: F.interpolate(x, scale_factor=2),
        lambda x: F.pad(x, (1, 1, 1, 1), "reflect"),
        lambda x: x.T.softmax(1),
        lambda x: tl.cat([x.T, x.T]),
        lambda x: F.layer_norm(x.T, 2),
    ],
)
def test_a_new_result_can_be_viewed_flat_and_written_through_the_view(function):
    y = function(image().detach())
    doubled = (y * 2).tolist()
    y.view(-1).mul_(2)
    assert y.tolist() == doubled


def test_a_function_may_view_its_gradient_and_what_it_saved():
    class Square(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return (2 * ctx.saved_tensors[0].view(-1) * grad.view(-1)).view(grad.shape)

    x = image()
    ours, plain = (tl.autograd.grad(convolved(f(convolved(x))).sum(), x) for f in (Square.apply, tl.square))
    assert tl.allclose(*ours, *plain)


def test_a_grad_may_seed_the_pass_that_adds_to_it():
    for order in (1, -1):
        a, b = tl.ones(2, requires_grad=True), tl.ones(2, requires_grad=True)
        a.grad = tl.tensor([1.0, 2.0])
        tl.add(*(a, b)[::order]).backward(a.grad)
        assert (a.grad.tolist(), b.grad.tolist()) == ([2, 4], [1, 2])


def test_a_view_still_reaches_a_leaf_that_was_frozen_and_changed_meanwhile():
    w = tl.tensor([1.0, 2.0], requires_grad=True)
    first = w[0]
    w.requires_grad_(False).mul_(3)
    assert (first * 1).item() == 3
    w.requires_grad_()
    (first * first).backward()
    assert w.grad.tolist() == [6, 0]


def test_a_frozen_parameter_keeps_its_hook_through_a_change_of_dtype():
    layer = tl.nn.Linear(1, 1)
    layer.bias.register_hook(lambda grad: grad * 5)
    assert not layer.requires_grad_(False).double().bias.requires_grad
    layer.requires_grad_()(tl.ones(1).double()).backward()
    assert layer.bias.grad.item() == 5


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copied_model_starts_with_no_gradients(twin_of):
    model = tl.nn.Linear(1, 1)
    model(tl.ones(1)).backward()
    twin = twin_of(model)
    twin(tl.ones(1)).backward()
    assert twin.bias.grad.item() == model.bias.grad.item() == 1


def test_threads_lose_no_share_of_a_gradient():
    x = tl.ones(300_000, requires_grad=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: x.sum().backward(), range(100)))
    assert (x.grad == 100).all()


def test_a_gradient_overflows_as_quietly_as_a_value():
    x = tl.ones(1, requires_grad=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(2):
            (x * 3e38).backward()
    assert x.grad.item() == tl.inf


def test_detach_in_place_cuts_the_history_from_then_on():
    w = tl.tensor(3.0, requires_grad=True)
    state = w * w
    (state.detach_() * w).backward()
    assert w.grad.item() == 9 and state.is_leaf and not state.requires_grad
    with pytest.raises(RuntimeError, match="view"):
        (w * w).view(1).detach_()


def test_a_view_of_a_detached_tensor_loses_its_history_when_that_is_overwritten():
    state = tl.ones(2, requires_grad=True) * 2
    first = state[0]
    state.detach_().zero_()
    assert not first.requires_grad


@pytest.mark.parametrize("head", [lambda y: y.flatten(1).square(), lambda y: y.mean((2, 3)), lambda y: y])
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_gradient_never_shows_a_convolutions_memory_order(head, create_graph):
    h = convolved(image())
    (gradient,) = tl.autograd.grad(head(h.relu()).sum(), h, create_graph=create_graph)
    assert gradient.is_contiguous() and gradient.view(-1).shape == (h.numel(),)


def test_large_gelu_of_an_expanded_tensor_can_be_viewed_flat():
    assert F.gelu(tl.ones(1, 64).expand(100, 64)).view(-1).shape == (6400,)
