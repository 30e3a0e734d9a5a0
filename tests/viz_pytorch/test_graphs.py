"""What a picture of a PyTorch graph says, and what it leaves alone."""

import copy
import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from tinygrad_lab import viz

torch = pytest.importorskip("torch", reason="needs PyTorch: install the `torch` extra")
from torch.utils.checkpoint import checkpoint  # noqa: E402

from tests.viz_pytorch.test_ops import F, assert_routes_add_up, nn  # noqa: E402

pytestmark = pytest.mark.usefixtures("rough_layout")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def leaf(*numbers):
    return torch.tensor(numbers, dtype=torch.float32, requires_grad=True)


def notes(view):
    return " ".join(view._trace["notes"])


def gradient(view, tensor):
    return view._flow.backward.gradient(view._find(tensor))


def small_cnn():
    return nn.Sequential(
        nn.Conv2d(1, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(inplace=True), nn.MaxPool2d(2),
        nn.Flatten(), nn.Dropout(), nn.Linear(48, 4),
    )  # fmt: skip


def test_a_tie_is_shared_as_pytorch_shares_it():
    a, b = leaf(1, 2, 3), leaf(1, 5, 0)
    view = viz.show(torch.maximum(a, b).sum())
    assert [route.amount for route in view.routes(a)] == [0.5, 0, 1]
    assert "lost a maximum" in view.explain(a, 1)
    assert set(view._trace["variants"]) == {"first", "last", "split", "all"}


def test_the_routes_are_those_of_the_node_and_not_of_our_op(monkeypatch):
    from tinygrad_lab.viz.sources.pytorch import steps

    monkeypatch.setattr(steps, "_check", lambda step, twin: True)
    monkeypatch.setattr("tinygrad_lab.ops.elementary.Sin.backward", lambda *args: 1 / 0)
    x = leaf(0.5)
    assert viz.show(x.sin()).routes(x)[0].slope == pytest.approx(np.cos(0.5))


@pytest.mark.parametrize("is_after", [False, True])
def test_nothing_changes(is_after):
    model, images = small_cnn(), torch.randn(4, 1, 8, 8)
    twin, start = copy.deepcopy(model), torch.get_rng_state()
    twin(images).sum().backward()
    end = torch.get_rng_state()
    torch.set_rng_state(start)
    with viz.record():
        loss = model(images).sum()
    if is_after:
        loss.backward()
    view = viz.show(loss)
    view.explain(model[0].weight), view.routes(model[6].bias)
    if not is_after:
        assert all(p.grad is None for p in model.parameters())
        loss.backward()
    assert torch.equal(torch.get_rng_state(), end)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    for p, other in zip(model.parameters(), twin.parameters()):
        assert torch.equal(p.grad, other.grad)
        np.testing.assert_allclose(gradient(view, p), other.grad, atol=1e-4)


def test_modules_are_groups_and_causes_name_them():
    model, images = small_cnn(), torch.randn(4, 1, 8, 8, requires_grad=True)
    with viz.record():
        features = model[:3](images)
        pooled = model[3:5](features)
        loss = F.cross_entropy(model[5:](pooled), torch.arange(4))
    view = viz.show(loss)
    assert {"Conv2d", "BatchNorm2d", "Linear"} <= {item["label"] for item in view._trace["items"]}
    assert next(iter(view.causes(pooled))).startswith("dropout")
    assert next(iter(view.causes(features))).startswith("lost a maximum in max_pool2d")
    assert next(iter(view.causes(model[0].bias))).startswith("round-off")
    assert any(item.get("lenses") for item in view._trace["items"] if item.get("op") == "conv2d")
    assert any(
        "pooled = model[3:5]" in (item["source"] or {}).get("code", "") for item in view._trace["items"]
    )


def test_dead_units_masks_and_nan_have_their_causes():
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
    nn.init.constant_(model[0].bias, -50)
    x = leaf(0, 4)
    with viz.record():
        loss = model(torch.randn(5, 4)).sum() + (x.sqrt() * 0).sum()
    view = viz.show(loss)
    assert view.causes(model[0].weight) == {"dead unit in relu (model.1)": 1}
    assert "infinite slope in sqrt" in view.causes(x)
    assert view.causes(torch.ones(1, requires_grad=True)) == {"detached or unused": 1}
    assert "gets no gradient" in view.explain(torch.ones(1, requires_grad=True))


def test_the_picture_keeps_the_values_from_before_an_update():
    w = leaf(1, 2)
    with viz.record():
        losses = []
        for _ in range(2):
            losses.append((w * w).sum())
            losses[-1].backward()
            w.data -= 0.25 * w.grad  # PyTorch counts no version for this
            w.grad = None
    assert [gradient(viz.show(loss), w).tolist() for loss in losses] == [[2, 4], [1, 2]]


def test_without_record_a_freed_graph_says_how_to_get_the_rest():
    x = leaf(1, 2)
    y = x.exp()
    loss = (y + 1).sum()
    loss.backward()
    view = viz.show(loss)
    assert gradient(view, y).tolist() == [1, 1]
    np.testing.assert_array_equal(gradient(view, x), x.grad)
    assert "backward() has freed" in notes(view) and "viz.record()" in view.explain(x, 0)


def test_a_freed_graph_is_worked_out_again_only_if_that_gives_the_same_loss():
    x, w = leaf(1, 2), leaf(3, 4)
    loss = (x * w).pow(2).sum()
    loss.backward()
    assert_routes_add_up(viz.show(loss), {"x": x, "w": w})
    w.data -= 0.001
    view = viz.show(loss)
    assert "backward() has freed" in notes(view) and not view._find("x * w").is_known


def test_a_view_outlives_the_backward_pass_that_frees_its_graph():
    x = leaf(1, 2)
    loss = (x * x).sum()
    view = viz.show(loss)
    loss.backward()
    assert [route.amount for route in view.routes(x, 1)] == [2, 2]


def test_a_stale_value_stops_backward_where_pytorch_would():
    x = leaf(1, 2)
    with viz.record():
        y = x.exp()
        y += 1
        loss = y.sum()
    assert "modified by an inplace operation" in viz.show(loss)._trace["marks"][0]["note"]


def test_an_update_before_the_picture_is_no_fault():
    layer, x = nn.Linear(2, 2), leaf(1, 2)[None]
    with viz.record():
        loss = layer(x).sum()
    true = layer.weight.sum(0).detach()
    with torch.no_grad():
        layer.weight += 1
    np.testing.assert_allclose(gradient(viz.show(loss), x)[0], true, rtol=1e-6)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, factor, x, shift):
        ctx.save_for_backward(x)
        ctx.factors = [factor]
        return factor * x**2 + shift, x * 3, x > 0

    @staticmethod
    def backward(ctx, g, other, _):
        return None, g.mul_(2 * ctx.factors.pop()) * ctx.saved_tensors[0] + 3 * other, None


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_function_with_several_results_that_spoils_its_ctx(is_recorded):
    x = leaf(1, -2)
    with viz.record() if is_recorded else torch.enable_grad():
        first, second, _ = Scale.apply(5, x, torch.ones(2))
        loss = (first * second).sum()
    before = viz.show(loss)
    loss.backward()
    assert_routes_add_up(viz.show(loss) if is_recorded else before, {"x": x})


def function(backward, forward=lambda x: x * 2):
    def keep(ctx, x):
        ctx.save_for_backward(x)
        return forward(x)

    return type(
        "Mine",
        (torch.autograd.Function,),
        {"forward": staticmethod(keep), "backward": staticmethod(backward)},
    )


def test_a_function_that_is_the_loss_and_is_wrong():
    x = leaf(1, 2)
    with viz.record():
        loss = function(lambda ctx, g: g * ctx.saved_tensors[0] + 1, torch.sum).apply(x)
    loss.backward()
    view = viz.show(loss)
    assert gradient(view, x).tolist() == [2, 3]
    assert "not linear in g" in view.explain(x, 0)


def test_a_function_that_raises_is_marked():
    x = leaf(1, 2)
    view = viz.show(function(lambda ctx, g: 1 / 0).apply(x).sum())
    assert "ZeroDivisionError" in view._trace["marks"][0]["note"]


def test_a_function_that_refuses_probes_still_passes_its_gradient():
    def picky(ctx, g):
        assert g.all() and g.isfinite().all(), "only real gradients"
        return 2 * g

    x = leaf(1, 2)
    view = viz.show(function(picky).apply(x * 3).sum())
    assert gradient(view, x).tolist() == [6, 6]
    assert "cannot be probed" in notes(view)
    assert "has gradient 2" in view.explain("x * 3", 0)


@pytest.mark.parametrize("is_reentrant", [False, True])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_checkpoint_is_never_run_again(is_reentrant, is_recorded):
    block, x, w = (
        nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)),
        torch.randn(3, 2).requires_grad_(),
        leaf(1, 2),
    )
    with viz.record() if is_recorded else torch.enable_grad():
        loss = (checkpoint(block, x, use_reentrant=is_reentrant) ** 3 * w).sum()
    view = viz.show(loss)
    assert block[1].num_batches_tracked == 1 and block[0].weight.grad is None and torch.is_grad_enabled()
    loss.backward()
    if is_recorded and not is_reentrant:
        assert_routes_add_up(view, {"x": x, "weight": block[0].weight})
    else:
        assert ("cannot be probed" if is_reentrant else "viz.record()") in notes(view)
        assert_routes_add_up(view, {"w": w})


def test_hooks_change_the_picture_as_they_change_the_gradient():
    x = leaf(1, 2)

    def forward():
        y = x * 2
        y.register_hook(lambda g: g * torch.rand(1).ceil() * 10)
        return y.sum()

    handle = x.register_hook(lambda g: handle.remove() or g + 1)
    with viz.record():
        loss = forward()
    state = torch.get_rng_state()
    view = viz.show(loss)
    assert torch.equal(state, torch.get_rng_state())
    loss.backward()
    assert gradient(view, x).tolist() == x.grad.tolist() == [21, 21]


def test_a_gradient_penalty():
    x, w = leaf(1, 2), leaf(0.5, -1)
    with viz.record():
        (slope,) = torch.autograd.grad((x * w).tanh().sum(), x, create_graph=True)
        loss = (slope**2).sum()
    loss.backward()
    assert_routes_add_up(viz.show(loss), {"x": x, "w": w})


def test_a_detached_tensor_is_named():
    x = leaf(1, 2)
    with viz.record():
        h = x * 2
        loss = (h.detach() * h + torch.zeros_like(h)).sum()
    assert "Gradients stop at h.detach():" in notes(viz.show(loss))


def test_autocast():
    layer, x = nn.Linear(3, 3), torch.randn(2, 3)
    with viz.record(), torch.autocast("cpu", torch.bfloat16):
        loss = layer(x).softmax(1)[:, 0].sum()
    loss.backward()
    view = viz.show(loss)
    np.testing.assert_allclose(gradient(view, layer.weight), layer.weight.grad, atol=1e-6)
    assert "bfloat16" in {tensor["dtype"] for tensor in view._trace["tensors"]}
    assert not any(item.get("nonlinear") for item in view._trace["items"]) and not notes(view)


def test_labels_follow_tokens_into_attention():
    table, layer = nn.Embedding(9, 16), nn.TransformerEncoderLayer(16, 2, 8, 0, batch_first=True)
    ids, words = torch.randint(9, (3, 5)), list("abcde")
    with viz.record():
        loss = layer(table(ids)).square().sum()
    view = viz.show(loss, labels={ids: {1: words}})
    attention = next(item for item in view._trace["items"] if item.get("op") == "attention")
    assert len(attention["definition"]["levels"][0]["items"]) > 3  # it opens onto its ops
    assert view._trace["tensors"][attention["outputs"][0]]["labels"][2] == words
    assert any(
        tensor.get("labels", [])[2:] == [words, words] for tensor in attention["definition"]["tensors"]
    )


def test_labels_pass_a_layer_that_merges_the_batch_with_the_tokens():
    x, w = torch.randn(2, 3, 8, requires_grad=True), torch.randn(8, 8, requires_grad=True)
    with viz.record():
        y = torch.addmm(w[0], x.view(-1, 8), w).view(2, 3, 8)
    trace = viz.show(y, labels={x: {1: "abc"}})._trace
    assert trace["tensors"][trace["loss"]]["labels"] == [[], ["a", "b", "c"], []]


def test_check_gradients():
    x, w = torch.randn(4, 3), torch.randn(3, 3, requires_grad=True)
    h = x @ w
    y = h.tanh()
    loss = y.sum()
    assert viz.check_gradients(loss, {h: 1 - y**2, w: x.T @ (1 - y**2)})
    result = viz.check_gradients(loss, {h: 1 - y**2, w: (1 - y**2).T @ x})
    assert (
        result.first_wrong is w and "transpos" in result.message and "tinygrad-player" in result._repr_html_()
    )


def test_exports(tmp_path):
    x = leaf(1, -2)
    with viz.record():
        loss = F.silu(x).sum()
    view = viz.show(loss, torch.tensor(2.0))
    for kind in ("html", "svg", "dot", "json"):
        assert "silu" in view.save(tmp_path / f"a.{kind}").read_text()
    assert viz.load(tmp_path / "a.json").routes("x")[0].amount == pytest.approx(
        view.routes(x)[0].amount, 1e-3
    )
    assert "silu" in viz.describe(loss)


def test_a_tensor_with_no_graph_and_a_leaf():
    with pytest.raises(ValueError, match="has no graph"):
        viz.show(torch.ones(2))
    assert viz.show(leaf(1, 2)).steps == ["the inputs"]


def test_past_its_budget_record_says_so():
    x = torch.randn(100, requires_grad=True)
    with viz.record(max_bytes=100):
        loss = x.sin().sum()
    np.testing.assert_allclose(gradient(viz.show(loss), x), x.detach().cos())
    loss.backward()
    assert "max_bytes" in notes(viz.show(loss))


def test_record_leaves_nothing_behind_after_an_error():
    layer = nn.Linear(2, 2)
    with pytest.raises(RuntimeError, match="shapes"), viz.record():
        layer(torch.ones(1, 3))
    assert not layer(torch.ones(2)).grad_fn.metadata and not nn.modules.module._global_forward_hooks


def test_the_copies_die_with_the_graph():
    def note():
        with viz.record():
            loss = leaf(1, 2).exp().sum()
        return weakref.ref(*loss.grad_fn.next_functions[0][0].metadata.values())

    gc.disable()
    try:
        assert note()() is None
    finally:
        gc.enable()


def test_a_missing_private_name_is_a_clear_error():
    from tinygrad_lab.viz.sources.pytorch import private

    with pytest.raises(RuntimeError, match=r"_input_metadata.*It works with PyTorch"):
        private.results(object())


def test_pytorch_is_never_imported_for_our_own_programs():
    program = """
import sys, tinygrad_lab as tl
from tinygrad_lab import viz
layer = tl.nn.Linear(2, 1)
with viz.watch(layer), viz.record():
    loss = layer(tl.ones(2)).sum()
viz.show(loss)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
