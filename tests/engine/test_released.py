"""Tensors and random states that the first release stored open as they were."""

import json
import pickle
import pkgutil
from pathlib import Path

import tinygrad_lab as tl

SAMPLES = Path(__file__).parent / "samples"


def test_a_pickled_model_and_tensors():
    model, x, labels, dtype, device = pickle.loads((SAMPLES / "objects-1.pickle").read_bytes())
    assert (x.tolist(), x.requires_grad, x.name) == ([[1, 2]], True, "x")
    assert (labels.tolist(), dtype, device) == ([1], tl.float64, tl.device("cpu"))
    model(x).sum().backward()
    assert model[0].weight.grad.tolist() == [[1, 2]] and x.grad.tolist() == [[3, 4]]


def test_a_random_state_goes_on_with_the_same_draws():
    sample = json.loads((SAMPLES / "random-1.json").read_text("utf-8"))
    tl.set_rng_state(tl.tensor(sample["state"], dtype=tl.uint8))
    draws = [
        tl.rand(3),
        tl.randn(3),
        tl.randint(9, (3,)),
        tl.randperm(5),
        tl.nn.functional.dropout(tl.ones(6)),
    ]
    draws += [tl.multinomial(tl.ones(5), 3), tl.bernoulli(tl.full((6,), 0.5)), tl.nn.Linear(2, 1).weight]
    assert [x.tolist() for x in draws] == sample["draws"]


def test_a_pickle_finds_every_released_function_and_class():
    for where, public in json.loads((SAMPLES / "names-1.json").read_text("utf-8")):
        assert pkgutil.resolve_name(where) == pkgutil.resolve_name(public), where
