import inspect

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, make, noise, numpy, refuses, same_state
from tinygrad_lab import optim
from tinygrad_lab.ops.updates import _bfloat16

OPTIONS = [
    {},
    {"lr": 0.1, "nesterov": False, "weight_decay": 0, "adjust_lr_fn": "original"},
    {"lr": 0.1, "momentum": 0.3, "adjust_lr_fn": "match_rms_adamw", "eps": 7.7},
    {"lr": 0.1, "momentum": 0, "ns_coefficients": (1.5, -0.5, 0), "ns_steps": 3},
    {"lr": 0.1, "ns_steps": 0},
]


def setup(lib, options, dtype="float64", shapes=((2, 3), (5, 3), (4, 4), (1, 3), (0, 3))):
    params = [make(noise(*shape, dtype=dtype), lib, grad=True) for shape in shapes]
    return params, lib.optim.Muon([{"params": params[:-2]}, {"params": params[-2:], "lr": 0.02}], **options)


def train(params, optimizer, scale=1.0):
    optimizer.zero_grad()
    sum((p * scale).sin().sum() for p in params).backward()
    optimizer.step()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("options", OPTIONS)
def test_muon_follows_pytorchs_trajectory(torch, options, dtype):
    ours, theirs = setup(tl, options, dtype), setup(torch, options, dtype)
    for scale in (0.0, 1.0, 2.0, 0.5):  # the first gradient is 0
        train(*ours, scale)
        train(*theirs, scale)
        for a, b in zip(ours[0], theirs[0]):
            close(a, b, f"scale {scale}")
    mine, truth = ours[1].state_dict(), theirs[1].state_dict()
    assert mine["param_groups"] == truth["param_groups"]
    for k, state in truth["state"].items():
        same_state(mine["state"][k], state)


def test_a_large_matrix_differs_by_less_than_bfloat16s_own_rounding(torch):
    """Long sums are added in another order, which tips a few roundings the other way."""
    moves = []
    for lib in (tl, torch):
        p = make(np.zeros((96, 40), "float32"), lib, grad=True)
        p.grad = make(noise(96, 40, dtype="float32"), lib)
        lib.optim.Muon([p], lr=(40 / 96) ** 0.5).step()
        moves.append(numpy(p))
    assert np.linalg.norm(moves[0] - moves[1]) < 0.015 * np.linalg.norm(moves[1])
    assert np.abs(np.linalg.svd(moves[0], compute_uv=False) - 1).max() < 0.4


def test_rounding_is_bfloat16s_with_ties_to_even(torch):
    bits = (np.arange(0x3F00, 0x4100, dtype="uint32")[:, None] << 16) + np.uint32([0, 0x7FFF, 0x8000, 0x8001])
    x = bits.view("float32") * np.float32([1, -1, 2**-60, -(2**60)])[:, None, None]
    np.testing.assert_array_equal(_bfloat16(x), torch.tensor(x).bfloat16().float().numpy())


def test_muon_has_pytorchs_arguments_and_continues_from_its_state(torch):
    ours, theirs = (inspect.signature(lib.optim.Muon).parameters.values() for lib in (tl, torch))
    assert [(p.name, p.default, p.kind) for p in ours] == [(p.name, p.default, p.kind) for p in theirs]
    ours, theirs = setup(tl, {}), setup(torch, OPTIONS[2])
    train(*theirs)
    for a, b in zip(ours[0], theirs[0]):
        a.detach().copy_(b.detach())
    ours[1].load_state_dict(theirs[1].state_dict())
    train(*ours)
    train(*theirs)
    for a, b in zip(ours[0], theirs[0]):
        close(a, b)


def test_muon_refuses_what_pytorch_refuses_and_when(torch):
    for lib in (tl, torch):
        for options in ({"lr": -1}, {"momentum": -1}, {"weight_decay": -1}, {"adjust_lr_fn": "mine"}):
            with pytest.raises(ValueError):
                setup(lib, options)
        with pytest.raises(ValueError, match="1-element"):
            setup(lib, {"lr": lib.ones(2)})
        with pytest.raises(ValueError, match="only supports 2D parameters"):
            setup(lib, {}, shapes=[(2, 2), (2, 2), (3,)])
        for options, words in (
            ({"ns_steps": 100}, "less than 100"),
            ({"ns_coefficients": (1, 2)}, "exactly 3"),
        ):
            params, optimizer = setup(lib, options)
            with pytest.raises(ValueError, match=words):
                train(params, optimizer)
    params, optimizer = setup(tl, {})
    bias = make(noise(3), grad=True)
    optimizer.add_param_group({"params": [bias]})
    refuses(ValueError, ["(3,)", "AdamW"], lambda: train([bias], optimizer))


def test_a_compiled_muon_reads_its_settings_at_each_call():
    def run(wrap):
        params = [make(noise(*shape, dtype="float32"), grad=True) for shape in [(2, 3), (5, 3)]]
        optimizer = optim.Muon(params)
        step, group = wrap(lambda: train(params, optimizer)), optimizer.param_groups[0]
        for k in range(7):
            group["lr"], group["momentum"] = 0.1 / (k + 1), 0.9 if k < 5 else 0.5
            step()
        return step, [*params, *(optimizer.state[p]["momentum_buffer"] for p in params)]

    (_, plain), (step, compiled) = run(lambda f: f), run(lambda f: tl.compile(f, fullgraph=True))
    assert "muon_step" in step.source()
    for a, b in zip(compiled, plain):
        close(a, b)
