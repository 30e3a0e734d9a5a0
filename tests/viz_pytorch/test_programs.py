"""Awkward PyTorch programs: listening to them changes nothing, and their pictures are true."""

import contextlib
import random

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import viz

torch = pytest.importorskip("torch", reason="needs PyTorch: install the `torch` extra")
from torch.utils.checkpoint import checkpoint  # noqa: E402

from tests.viz_pytorch.test_graphs import gradient, leaf, notes  # noqa: E402
from tests.viz_pytorch.test_ops import assert_routes_add_up, nn  # noqa: E402

pytestmark = pytest.mark.usefixtures("rough_layout")


class ExpInPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.exp_())
        return x

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[0]


class SinInNumPy(torch.autograd.Function):
    """Its ctx shares the operand's memory, and its backward spoils the rest."""

    @staticmethod
    def forward(ctx, x):
        ctx.x, ctx.scale, ctx.turns = x.detach().numpy(), np.full(2, 0.5, np.float32), iter([1])
        return torch.from_numpy(np.sin(ctx.x))

    @staticmethod
    def backward(ctx, g):
        ctx.scale *= 2
        return g * torch.from_numpy(np.cos(ctx.x) * ctx.scale * next(ctx.turns))


class TwoResults(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.set_materialize_grads(False)
        return x * 2, x * 3

    @staticmethod
    def backward(ctx, g, unused):
        return g * 2 if unused is None else None


class OwnGraph(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        with torch.enable_grad():
            ctx.x = x.detach().requires_grad_()
            ctx.y = ctx.x.sin()
        return ctx.y.detach()

    @staticmethod
    def backward(ctx, g):
        return torch.autograd.grad(ctx.y, ctx.x, g)


class OnlyOnce(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.slopes = (2 for _ in range(1))
        return x * 2

    @staticmethod
    def backward(ctx, g):
        return g * next(ctx.slopes)


class HoldsLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, layer):
        ctx.layer = layer
        return layer(x)

    @staticmethod
    def backward(ctx, g):
        return g @ ctx.layer.weight, None


def dirty_view(x):
    y = x * 2
    ExpInPlace.apply(y[:1])
    return y


def per_example(x):
    return torch.func.vmap(torch.func.grad(lambda v: (v * x).tanh().sum()))(torch.eye(2))


FORWARDS = {
    "mark_dirty": lambda x: ExpInPlace.apply(x * 2),
    "numpy": SinInNumPy.apply,
    "no zeros": lambda x: TwoResults.apply(x)[0],
    "vmap": lambda x: torch.vmap(torch.sin)(x),
    "vmap of grad": per_example,
    "jacfwd": torch.func.jacfwd(torch.tanh),
}
SLOW = ("vmap of grad", "jacfwd")  # these import PyTorch's compiler


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize("name", [pytest.param(k, marks=[pytest.mark.slow] * (k in SLOW)) for k in FORWARDS])
def test_the_picture_and_the_program_get_the_plain_gradient(name, is_after):
    x = leaf(0.5, -1)
    (true,) = torch.autograd.grad((FORWARDS[name](x) * x).sum(), x)
    with viz.record():
        loss = (FORWARDS[name](x) * x).sum()
    view = None if is_after else viz.show(loss)
    loss.backward()
    x.data -= 0.25
    assert torch.equal(x.grad, true)
    assert_routes_add_up(view or viz.show(loss), {"x": x})


def test_a_function_that_writes_to_a_view():
    x = leaf(0.5, -1)
    with viz.record():
        loss = dirty_view(x).sum()
    np.testing.assert_allclose(gradient(viz.show(loss), x), [2 * np.e, 2], rtol=1e-6)


@pytest.mark.parametrize("function", [OwnGraph, OnlyOnce])
@pytest.mark.parametrize("listening", [viz.record, contextlib.nullcontext])
def test_a_backward_that_can_run_only_once_is_left_for_the_user(function, listening):
    x = leaf(0, 0)
    with listening():
        loss = function.apply(x).sum()
    view = viz.show(loss)
    assert "cannot be probed" in notes(view) and not view._trace["marks"]
    loss.backward()
    assert x.grad.tolist() == ([1, 1] if function is OwnGraph else [2, 2])


def test_a_layer_on_a_ctx_serves_until_it_is_updated():
    x, layer = leaf(1, 2), nn.Linear(2, 2)
    with viz.record():
        loss = HoldsLayer.apply(x, layer).sum()
    loss.backward()
    assert_routes_add_up(viz.show(loss), {"x": x})
    nn.init.zeros_(layer.weight)
    assert "have changed since" in notes(viz.show(loss))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
def test_an_encoder_keeps_its_path_for_inference():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()
    x, padding = torch.randn(2, 3, 4), torch.tensor([[False, False, True], [False, True, True]])
    with torch.no_grad():
        true = model(x, src_key_padding_mask=padding)
    with viz.watch(model), viz.record():
        with torch.no_grad():
            assert torch.equal(model(x, src_key_padding_mask=padding), true)
        assert leaf(1).exp().grad_fn.metadata


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_tracing_works_and_torchscript_says_what_was_not_seen():
    model, x = nn.Sequential(nn.Linear(2, 2), nn.GELU()), torch.randn(1, 2)
    with viz.record():
        loss = torch.jit.trace(model, x)(x).sum()
    before = viz.show(loss)
    loss.backward()
    assert_routes_add_up(before, dict(model.named_parameters()))
    assert "TorchScript" in notes(viz.show(loss))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_compiled_model_stays_one_graph():
    model, x = nn.Linear(2, 2), torch.randn(3, 2)
    with viz.watch(model), viz.record():
        loss = torch.compile(model, backend="aot_eager", fullgraph=True)(x).sum()
        loss.backward()
    assert model.bias.grad.tolist() == [3, 3]
    view = viz.show(loss)
    assert "torch.compile" in notes(view) and not view._trace["marks"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_tensors_with_no_memory_of_their_own_are_let_through():
    x = leaf(1, 2, 3)
    with viz.watch([x]), viz.record():
        rows = torch.nested.as_nested_tensor([x[:, None], x[:2, None]], layout=torch.jagged)
        (rows * 2).values().sum().backward()
        torch.masked.as_masked_tensor(x * 2, x > 1).exp()
    assert x.grad.tolist() == [4, 4, 2]


def test_the_loss_of_a_model_inside_a_checkpoint_is_watched():
    model = nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with viz.watch(model, optimizer) as run:
        loss = checkpoint(model, leaf(1, 2), use_reentrant=True).sum()
        loss.backward()
        optimizer.step()
    assert run.loss == loss.item()


def test_a_modules_backward_hook_gets_a_note():
    layer = nn.Tanh()
    layer.register_full_backward_hook(lambda module, coming, going: (2 * coming[0],))
    assert "backward hooks are not run" in notes(viz.show(layer(leaf(1, 2)).sum()))


def test_a_hook_leaves_pythons_random_numbers():
    x, state = leaf(1, 2), random.getstate()
    x.register_hook(lambda g: g * random.random())
    viz.show(x.sum())
    assert random.getstate() == state


def test_a_leaf_with_one_use_freed_and_one_not():
    x = leaf(1, 2)
    loss = x.cumsum(0).sum() + (x.lgamma() * 2).sum()
    loss.backward()
    np.testing.assert_array_equal(gradient(viz.show(loss), x), x.grad)


def test_an_lstm_with_two_results():
    rnn, xs = nn.LSTM(2, 3), torch.randn(3, 1, 2, requires_grad=True)
    with viz.record():
        out, (_, c) = rnn(xs)
        loss = out[-1].sum() + c.sum()
    loss.backward()
    assert_routes_add_up(viz.show(loss), {"xs": xs, **dict(rnn.named_parameters())})


def test_each_result_of_a_closed_group_has_a_connector():
    cell, x = nn.LSTMCell(2, 3), leaf(1, 2)
    with viz.record():
        h, c = cell(x, cell(x))
        loss = (h * c).sum()
    item = next(item for item in viz.show(loss)._trace["items"] if item["label"] == "LSTMCell")
    stage = item["backward"]["stage"]
    grads = [p for p in stage["panels"] if p["tensor"] in item["outputs"] and p["part"] == "grad"]
    starts = [float(s["at"]["d"][1:].partition(",")[0]) for s in stage["shapes"] if s["kind"] == "route"]
    assert len(grads) == 2
    assert all(any(p["x"] < x < p["x"] + p["w"] for x in starts) for p in grads)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_the_other_librarys_tensor_can_be_numbers_but_is_not_in_the_graph(is_swapped):
    x, other = [leaf(1, 2), tl.tensor([1.0, 2.0], requires_grad=True)][:: -1 if is_swapped else 1]
    loss = (x * x).sum()
    assert viz.check_gradients(loss, {x: 2 * other})
    view = viz.show(x * 3, other)
    assert [route.amount for route in view.routes(x)] == [3, 6]
    for ask in (view.explain, view.causes, view.routes, lambda key: viz.check_gradients(loss, {key: x})):
        with pytest.raises(TypeError, match="different libraries"):
            ask(other)
