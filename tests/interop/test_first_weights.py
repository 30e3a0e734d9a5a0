"""Layers start from PyTorch's weights, and drop out PyTorch's cells."""

import pytest

import tinygrad_lab as tl
from tests.interop.seeded import same_from_a_seed

pytestmark = pytest.mark.usefixtures("pytorchs_stream")

INITS = [
    ("uniform_", {"a": -1}), ("normal_", {"std": 0.02}), ("xavier_uniform_", {}), ("xavier_normal_", {}),
    ("kaiming_uniform_", {"a": 5**0.5}), ("kaiming_normal_", {"mode": "fan_out"}), ("orthogonal_", {}),
    ("orthogonal_", {"gain": 2**0.5}), ("trunc_normal_", {}), ("trunc_normal_", {"std": 0.02}),
    ("trunc_normal_", {"mean": 1, "std": 2, "a": 0, "b": 3}), ("trunc_normal_", {"a": 1.5, "b": 4}),
    ("trunc_normal_", {"std": 9}),
]  # fmt: skip


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "options"), INITS)
def test_init(torch, name, options, dtype):
    def program(t):
        shapes = [(2, 3), (7, 7), (9, 4), (4, 3, 2, 2)]
        weights = [t.zeros(shape, dtype=getattr(t, dtype), requires_grad=True) for shape in shapes]
        return [getattr(t.nn.init, name)(weight, **options) for weight in (*weights, weights[2].detach().T)]

    same_from_a_seed(torch, program, looser=5)


def test_eye(torch):
    same_from_a_seed(torch, lambda t: t.nn.init.eye_(t.nn.Linear(3, 2).weight))


def test_trunc_normal_has_the_right_mean_in_an_endless_tail():
    cells = tl.nn.init.trunc_normal_(tl.empty(4000), a=1, b=tl.inf)
    assert cells.min() >= 1 and cells.mean().item() == pytest.approx(0.24197 / 0.15866, abs=0.03)


@pytest.mark.parametrize(
    ("words", "attempt"),
    [
        ("two axes", lambda: tl.nn.init.orthogonal_(tl.empty(3))),
        ("floating", lambda: tl.nn.init.orthogonal_(tl.empty(3, 3).long())),
        ("a <= b", lambda: tl.nn.init.trunc_normal_(tl.empty(3), a=1, b=0)),
        ("std > 0", lambda: tl.nn.init.trunc_normal_(tl.empty(3), std=0)),
    ],
)
def test_slips_are_named(words, attempt):
    with pytest.raises(RuntimeError, match=words):
        attempt()
