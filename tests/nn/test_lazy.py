"""Lazy layers, and the containers of parameters."""

import copy
import pickle
from collections import OrderedDict

import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, identical, make, noise, ones, placed, refuses, same_program, same_state
from tinygrad_lab import nn, optim


def lazy(nn=nn):
    return nn.Sequential(nn.LazyConv2d(4, 2, groups=2), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(3))


def test_it_becomes_the_ordinary_layer_with_the_same_draws(torch):
    ours, theirs = lazy(), lazy(torch.nn)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert repr(ours[3].weight) == repr(theirs[3].weight) and ours[3].has_uninitialized_params()
    ours(tl.ones(2, 2, 3, 3)), theirs(torch.ones(2, 2, 3, 3))
    assert repr(ours) == repr(theirs) and type(ours[3]) is nn.Linear and type(ours[3].bias) is nn.Parameter
    tl.manual_seed(0)
    for layer, plain in ((ours[0], nn.Conv2d(2, 4, 2, groups=2)), (ours[3], nn.Linear(16, 3))):
        same_state(layer.state_dict(), plain.state_dict())


def test_it_can_be_moved_frozen_copied_and_given_to_an_optimizer_first():
    model = placed(lazy()).double()
    model[0].requires_grad_(False)
    optimizer, x = optim.SGD(model.parameters(), 1.0), make(noise(2, 2, 3, 3))
    optimizer.zero_grad()
    optimizer.step()
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model):
        assert twin[3].has_uninitialized_params()
        twin(x).sum().backward()
        assert twin[0].weight.grad is None and twin[1].running_var.dtype == tl.float64
    before = model[3].bias.detach().clone()
    optimizer.step()
    close(model[3].bias, before - 2)


def test_it_loads_a_state_before_its_first_input():
    trained, fresh, x = placed(lazy()), placed(lazy()), make(noise(2, 2, 3, 3, dtype="float32"))
    fresh.load_state_dict(trained.state_dict())
    trained(x)
    refuses(
        RuntimeError, ["3.bias", "before it had values"], lambda: trained.load_state_dict(fresh.state_dict())
    )
    refuses(RuntimeError, ["Missing"], lambda: fresh.load_state_dict({"3.bias": ones(3)}))
    assert isinstance(fresh[3].bias, nn.UninitializedParameter)
    fresh.load_state_dict(trained.state_dict())
    identical(fresh.eval()(x), trained.eval()(x))
    assert repr(fresh) == repr(trained)


def test_part_of_a_state_is_kept_and_must_fit():
    layer = placed(nn.LazyLinear(2))
    layer.load_state_dict({"bias": ones(2)}, strict=False)
    assert layer(0 * ones(3)).tolist() == [1, 1] and layer.weight.all()
    layer = placed(nn.LazyLinear(2, bias=False))
    layer.load_state_dict({"weight": ones(5, 3)})
    refuses(RuntimeError, ["(2, 3)", "(5, 3)"], lambda: layer(ones(3)))


@pytest.mark.parametrize(
    "use", [lambda w: w.numel(), lambda w: w.shape, nn.init.normal_, lambda w: w + 1, lambda w: w.data]
)
def test_a_weight_with_no_shape_says_so(use):
    refuses(ValueError, ["no shape yet", "one batch"], lambda: use(nn.LazyLinear(2).weight))


def test_a_refused_input_leaves_it_lazy():
    layer = placed(nn.LazyConv2d(4, 1, groups=2))
    refuses(RuntimeError, ["(3, 3)", "unsqueeze"], lambda: layer(ones(3, 3)))
    refuses(ValueError, ["(3, 1, 1)", "2 groups"], lambda: layer(ones(3, 1, 1)))
    assert layer(ones(6, 1, 1)).shape == (4, 1, 1)


def test_a_lazy_layer_of_your_own():
    class Shift(nn.LazyModuleMixin, nn.Module):
        def __init__(self):
            super().__init__()
            self.by = nn.UninitializedParameter()
            self.register_buffer("seen", nn.UninitializedBuffer())

        def initialize_parameters(self, x):
            for tensor in (self.by, self.seen):
                tensor.materialize(x.shape)
                nn.init.ones_(tensor)

        def forward(self, x):
            return x + self.by

    shift = placed(Shift())
    assert shift(ones(2)).tolist() == shift(ones(2)).tolist() == [2, 2]
    assert shift.by.requires_grad and not shift.seen.requires_grad


def report(container):
    names = [name for name, _ in container.named_parameters()]
    return len(container), names, [*container.state_dict().values()], repr(container).replace("torch.", "tl.")


def test_parameter_list(torch):
    def program(lib):
        found = lib.nn.ParameterList([lib.ones(2, 3), lib.nn.Parameter(lib.zeros(1).double(), False)])
        found.append("text").extend(lib.full((1,), float(k)) for k in range(2))
        found += [None]
        found[-2] = lib.ones(())
        sum(p.sum() for p in found[::3]).backward()
        with pytest.raises(IndexError):
            found[6]
        with pytest.raises(TypeError):
            found.extend(lib.ones(2))
        return report(found), report(found[1:4]), list(found), found[0].grad, found[1].requires_grad

    same_program(torch, program)


def test_parameter_dict(torch):
    def program(lib):
        found = lib.nn.ParameterDict({"b": lib.ones(2), "a": lib.ones(1, 2).double()})
        found.update(OrderedDict(z=lib.ones(1), y=3))
        found.update([("x", lib.zeros(2))])
        found["b"] = lib.zeros(3)
        del found["z"]
        seen = [report(found), "a" in found, "z" in found, found.a, found.get("z", 4), list(reversed(found))]
        seen += [found.setdefault("w", lib.ones(1)), found.pop("a"), found.popitem(), list(found.items())]
        seen += [
            report(found | found.fromkeys(["k"], lib.ones(1))),
            report(found.copy()),
            list(found.values()),
        ]
        with pytest.raises(AttributeError):
            found["a"]
        with pytest.raises(TypeError):
            found.copy()[0] = lib.ones(1)
        found.clear()
        return seen, report(found)

    same_program(torch, program)
    refuses(KeyError, ["'train'"], lambda: nn.ParameterDict({"train": ones(1)}))


def test_lists_of_modules_add_pop_and_print_repeats_once(torch):
    def program(lib):
        nn = lib.nn
        blocks = nn.ModuleList([nn.ReLU(), nn.Linear(1, 1)]) + nn.ModuleList([nn.Linear(1, 1), nn.Tanh()])
        chain, named = nn.Sequential(nn.ReLU()) + nn.Sequential(*blocks), nn.ModuleDict({"a": blocks})
        parameter = named.get_parameter("a.1.bias") is blocks[1].bias
        return parameter, [repr(x) for x in (named, chain.pop(1), chain, named.pop("a"), named)]

    same_program(torch, program)
