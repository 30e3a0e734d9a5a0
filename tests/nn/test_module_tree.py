"""Module itself: registering, walking, hooks, copying, moving and loading."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict
from pathlib import Path

import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, identical, make, noise, ones, placed, refuses, same_state, twins
from tinygrad_lab import nn
from tinygrad_lab.core.state import state


def tangle(lib):
    """A model with a shared layer, a tied weight, both kinds of buffer, and parts that are None."""
    nn = lib.nn
    model, shared = nn.Module(), nn.Linear(2, 2)
    model.late = None
    model.body = nn.Sequential(OrderedDict(a=shared, norm=nn.BatchNorm1d(2), again=shared))
    model.heads = nn.ModuleDict(
        {"z": nn.Linear(2, 2, bias=False), "y": nn.ModuleList([nn.PReLU(), nn.ReLU()])}
    )
    model.heads.z.weight = shared.weight
    model.late = nn.Parameter(lib.ones(1))
    model.register_buffer("kept", lib.arange(2))
    model.register_buffer("scratch", lib.ones(2), persistent=False)
    model.register_buffer("absent", None)
    model.add_module("nothing", None)
    model.scratch, model.plain = lib.zeros(2), lib.ones(1)
    return model


@pytest.mark.parametrize(
    ("walk", "options"),
    [
        ("named_parameters", {}),
        ("named_parameters", {"prefix": "net", "remove_duplicate": False}),
        ("named_parameters", {"recurse": False}),
        ("named_buffers", {}),
        ("named_children", {}),
        ("named_modules", {}),
        ("named_modules", {"remove_duplicate": False}),
    ],
)
def test_walks_name_things_as_pytorch_does(torch, walk, options):
    ours, theirs = ([name for name, _ in getattr(tangle(lib), walk)(**options)] for lib in (tl, torch))
    assert ours == theirs


def test_state_dict_and_apply_follow_pytorchs_order(torch):
    ours, theirs = twins(torch, tangle)
    same_state(ours.state_dict(prefix="net."), theirs.state_dict(prefix="net."))
    visits = [], []
    for model, seen in zip((ours, theirs), visits):
        assert model.apply(lambda module, seen=seen: seen.append(type(module).__name__)) is model
    assert visits[0] == visits[1]
    assert ours.get_submodule("heads.y.1") is ours.heads["y"][-1]


def test_state_dict_shares_memory_but_has_no_history():
    layer = placed(nn.Linear(2, 2))
    weight = layer.state_dict()["weight"]
    weight.zero_()
    assert not weight.requires_grad and not layer.weight.any()
    assert layer.state_dict(keep_vars=True)["weight"] is layer.weight


def test_a_load_that_fails_changes_nothing():
    layer = placed(nn.Linear(2, 3))
    before = copy.deepcopy(layer.state_dict())
    wrong = {"weight": ones(3, 2), "bias": ones(1)}
    refuses(RuntimeError, ["bias", "(3,)", "(1,)"], lambda: layer.load_state_dict(wrong, strict=False))
    renamed = {"weight": ones(3, 2), "b": ones(3)}
    refuses(
        RuntimeError, ["Missing key(s): bias", "Unexpected key(s): b"], lambda: layer.load_state_dict(renamed)
    )
    same_state(layer.state_dict(), before)
    assert layer.load_state_dict(renamed, strict=False) == (["bias"], ["b"])
    identical(layer.weight, ones(3, 2))


def test_loading_a_models_own_tensors_under_swapped_names():
    model = placed(nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)))
    first, second = (p.detach().clone() for p in model.parameters())
    model.load_state_dict({"0.weight": model[1].weight, "1.weight": model[0].weight})
    identical(model[0].weight, second)
    identical(model[1].weight, first)


def test_loading_between_forward_and_backward_is_caught():
    layer = placed(nn.Linear(2, 2))
    loss = layer(ones(1, 2).requires_grad_()).sum()
    layer.load_state_dict(nn.Linear(2, 2).state_dict())
    refuses(RuntimeError, ["in-place"], loss.backward)


def test_to_keeps_identities_ties_and_gradients():
    model = placed(tangle(tl))
    weight = model.body.a.weight
    model.body(make(noise(3, 2, dtype="float32"))).square().sum().backward()
    assert model.to(tl.float64) is model and model.heads.z.weight is weight
    assert weight.dtype == weight.grad.dtype == model.scratch.dtype == tl.float64
    assert (model.kept.dtype, model.plain.dtype) == (tl.int64, tl.float32)
    model.zero_grad()
    model.body(make(noise(3, 2))).square().sum().backward()
    assert weight.is_leaf and weight.grad.dtype == tl.float64
    assert model.half().late.dtype == tl.float16 and model.float().late.dtype == tl.float32
    assert model.double().to("cpu").late.dtype == tl.float64
    refuses(TypeError, ["floating point"], lambda: model.to(tl.int64))


def test_freezing_and_clearing():
    model = placed(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1)))
    model[0].requires_grad_(False)
    model(ones(1, 2)).backward()
    model.zero_grad(set_to_none=False)
    assert model[0].weight.grad is None and model[1].weight.grad.tolist() == [[0, 0]]
    model.zero_grad()
    assert model[1].weight.grad is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_learns_alone_and_keeps_its_ties(duplicate):
    model = tangle(tl)
    twin = duplicate(model)
    same_state(twin.state_dict(), model.state_dict())
    assert twin.heads.z.weight is twin.body.a.weight and type(twin.late) is nn.Parameter
    placed(twin).heads.z(ones(2)).sum().backward()
    nn.init.zeros_(twin.late)
    assert twin.body.a.weight.grad is not None and model.body.a.weight.grad is None and model.late.item() == 1


def test_hooks_see_and_replace_inputs_and_outputs():
    layer, seen = nn.Identity(), []

    def double(module, inputs, output):
        seen.append((module, inputs[0].item(), output.item()))
        return output * 2

    handles = [layer.register_forward_hook(double), layer.register_forward_hook(double)]
    with layer.register_forward_pre_hook(lambda module, inputs: inputs[0] + 2):
        assert layer(ones()).item() == 12
    assert seen == [(layer, 3, 3), (layer, 3, 6)]
    handles[0].remove()
    assert layer(ones()).item() == 2


def test_each_call_opens_a_scope_that_does_not_keep_the_module_alive():
    model = placed(nn.Sequential(nn.Linear(2, 2)))
    output = model(ones(1, 2))
    scope, chain = output.grad_fn.scope, []
    while scope is not None:
        chain += [(scope.name, scope.module())] if scope.module else []
        scope = scope.parent
    assert chain == [("Linear", model[0]), ("Sequential", model)]
    refuses(RuntimeError, ["(1, 3)"], lambda: model(ones(1, 3)))
    assert state.scope is None


def test_a_model_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        model = placed(nn.Sequential(nn.Linear(2, 2), nn.ReLU()))
        output, watch = model(ones(1, 2)), weakref.ref(model[0])
        del model
        assert watch() is None and output.requires_grad
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", [lambda modules: nn.Sequential(*modules), nn.ModuleList])
def test_ordered_containers_act_as_lists(kind):
    a, b, c, d = (nn.Identity() for _ in range(4))
    row = kind([a, b]).append(c).insert(1, d)
    assert list(row) == [a, d, b, c] and row[-1] is c and list(row[1:].append(a)) == [d, b, c, a]
    row[0] = c
    del row[1]
    row += [a]
    assert list(row) == [c, b, c, a] and [name for name, _ in row.named_children()] == ["0", "1", "3"]
    refuses(IndexError, ["4"], lambda: row[4])


def test_module_dict_acts_as_a_dict():
    a, b = nn.ReLU(), nn.Tanh()
    table = nn.ModuleDict([("a", a)])
    table["b"] = b
    assert dict(table.items()) == {"a": a, "b": b} and "a" in table and table.b is b
    del table["a"]
    assert list(table.keys()) == list(table) == ["b"] and list(table.values()) == [b] and len(table) == 1


def test_a_parameter_can_be_updated_in_place_replaced_or_removed():
    layer = placed(nn.Linear(1, 1))
    weight = layer.weight
    with tl.no_grad():
        layer.weight -= layer.weight
    assert layer.weight is weight and weight.item() == 0 and type(weight * 2) is tl.Tensor
    layer.bias = None
    del layer.weight
    assert not list(layer.parameters()) and not hasattr(layer, "weight")


def test_subclasses_of_layers_keep_their_own_init():
    class Scaled(nn.LeakyReLU):
        def __init__(self):
            super().__init__(0.5)
            self.scale = nn.Parameter(3 * ones())

        def forward(self, x):
            return self.scale * super().forward(x)

    assert Scaled()(-ones()).item() == -1.5 and list(Scaled().state_dict()) == ["scale"]


def test_layers_from_the_first_release_lack_later_settings_and_still_run():
    model, x, output = pickle.loads((Path(__file__).parent / "samples/layers-1.pickle").read_bytes())
    model[2].register_full_backward_hook(lambda *args: None)
    close(model(x), output)
    assert "Embedding(3, 2)" in repr(model)
