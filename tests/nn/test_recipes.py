"""Pruning, averaged weights, and the hooks on accumulated gradients and on saved tensors."""

import copy
import importlib
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import nn
from tinygrad_lab.autograd.graph import saved_tensors_hooks
from tinygrad_lab.nn.utils import prune
from tinygrad_lab.optim import swa_utils


def cells(lib, seed, *shape):
    return lib.tensor(np.random.default_rng(seed).normal(size=shape).tolist(), dtype=lib.float64)


def network(lib):
    model = lib.nn.Sequential(lib.nn.Linear(4, 5), lib.nn.BatchNorm1d(5), lib.nn.Tanh(), lib.nn.Linear(5, 3))
    for k, p in enumerate(model.double().parameters()):
        p.data = cells(lib, k, *p.shape)
    return model


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    for name in ours:
        np.testing.assert_allclose(ours[name].tolist(), theirs[name].tolist(), 1e-7, 1e-9, err_msg=name)


def test_pruning_again_and_again(torch):
    def run(lib):
        tools, model = importlib.import_module(f"{lib.__name__}.nn.utils.prune"), network(lib)
        assert not tools.is_pruned(model)
        tools.l1_unstructured(model[0], "weight", 0.3)
        tools.ln_structured(model[0], "weight", 0.4, n=2, dim=0)
        tools.ln_structured(model[0], "weight", 1, n=1, dim=0)
        tools.ln_structured(model[3], "weight", 1, n=float("inf"), dim=-1)
        tools.identity(model[1], "bias")
        tools.global_unstructured([(model[k], "weight") for k in (0, 3)], tools.L1Unstructured, amount=0.25)
        model(cells(lib, 9, 6, 4)).square().sum().backward()
        tools.remove(model[3], "weight")
        assert tools.is_pruned(model) and not tools.is_pruned(model[3])
        return model.state_dict() | {f"{name}.grad": p.grad for name, p in model.named_parameters()}

    assert_same(run(tl), run(torch))


@pytest.mark.parametrize("amount", [-1, 1.5, 7])
def test_a_refused_amount_prunes_nothing(amount):
    layer = nn.Linear(2, 3)
    with pytest.raises(ValueError, match="amount"):
        prune.l1_unstructured(layer, "weight", amount)
    with pytest.raises(ValueError, match="not pruned"):
        prune.remove(layer, "weight")


@pytest.mark.parametrize("rule", [None, "avg_fn", "multi_avg_fn"])
def test_averaged_weights(torch, rule):
    def run(lib):
        tools, model = lib.optim.swa_utils, network(lib)
        average = tools.AveragedModel(model, **{rule: getattr(tools, f"get_ema_{rule}")(0.7)} if rule else {})
        for k in range(3):
            model(cells(lib, k, 6, 4)).sin().sum().backward()
            for p in model.parameters():
                p.data -= 0.1 * p.grad
            average.update_parameters(model)
        before = copy.deepcopy(average.state_dict())
        tools.update_bn([(cells(lib, k, 6, 4), 0) for k in range(2)], average.eval())
        assert not average.training and average.module[1].momentum == 0.1
        return before | {f"later {name}": x for name, x in average.state_dict().items()}

    assert_same(run(tl), run(torch))
    with pytest.raises(ValueError, match="decay"):
        swa_utils.get_ema_avg_fn(2)


def test_a_hook_sees_the_accumulated_gradient():
    w, seen = tl.tensor([3.0], requires_grad=True), []
    with w.register_post_accumulate_grad_hook(lambda p: seen.append(p.grad.item())):
        for _ in range(2):
            (w * w).backward()
        tl.autograd.grad(w * w, w)
    (w * w).backward()
    assert seen == [6, 12]
    with pytest.raises(RuntimeError, match="leaf"):
        (w * 2).register_post_accumulate_grad_hook(print)


def test_saved_tensors_can_be_kept_elsewhere(torch):
    def run(lib):
        model, x = network(lib), cells(lib, 9, 6, 4).requires_grad_()
        with lib.autograd.graph.saved_tensors_hooks(
            lambda t: (t.tolist(), t.dtype), lambda kept: lib.tensor(kept[0], dtype=kept[1])
        ):
            y = model(x).sigmoid_() * 2
            y[0] = y[1].exp()
            y = y.clone().mul_(x[:, :3]).relu_()
            loss = lib.nn.functional.max_pool1d(y, 2).sum() + y.softmax(1).square().sum()
        (slope,) = lib.autograd.grad(loss, x, create_graph=True)
        slope.square().sum().backward()
        return {"slope": slope, "x": x.grad}

    assert_same(run(tl), run(torch))


def test_backward_reads_what_the_innermost_hook_unpacks():
    x = tl.tensor([1.0, 2.0], requires_grad=True)
    with saved_tensors_hooks(pytest.fail, pytest.fail), saved_tensors_hooks(lambda t: t, lambda t: t * 10):
        y = x.exp()
    y.sum().backward()
    np.testing.assert_allclose(x.grad.tolist(), 10 * np.exp([1, 2]), 1e-6)
    with saved_tensors_hooks(lambda t: t, lambda t: t[:1]):
        y = x.exp()
    with pytest.raises(RuntimeError, match="unpack_hook"):
        y.sum().backward()
    with saved_tensors_hooks(lambda t: t, lambda t: t):
        node = weakref.ref(x.exp().node)
    assert node() is None
