"""Without `as_torch`, a seed gives the numbers that it gave in the first release."""

import json
import pickle
from pathlib import Path

import tinygrad_lab as tl
from tests.interop.released_draws import digests

SAMPLES = Path(__file__).with_name("samples")


def test_every_kind_of_draw():
    assert digests(tl) == json.loads((SAMPLES / "draws-1.json").read_text())


def test_a_pickled_generator_goes_on_where_it_was():
    generator = pickle.loads((SAMPLES / "generator-1.pickle").read_bytes())
    assert generator.initial_seed() == 3
    assert tl.randint(100, (5,), generator=generator).tolist() == [17, 23, 18, 80, 86]
