"""`set_printoptions` shows the cells and digits that PyTorch's does."""

import re

import numpy as np
import pytest

import tinygrad_lab as tl

ROWS = np.sin(np.arange(1.0, 61)).reshape(6, 10).astype("float32") + 2
WIDE = np.array([1.2345e-6, 3.21987, 12345.678], "float32")


@pytest.fixture(autouse=True)
def _put_back(torch):
    yield
    for lib in (tl, torch):
        lib.set_printoptions(profile="default")


def cells(x):
    return re.findall(r"-?\d+\.\d*(?:e[-+]\d+)?|\.\.\.", str(x))


@pytest.mark.parametrize(
    ("values", "calls"),
    [
        (ROWS, [{"precision": 2}]),
        (ROWS, [{"threshold": 10}]),
        (ROWS, [{"threshold": 10}, {"edgeitems": 1, "precision": 5}]),
        (ROWS, [{"profile": "short", "threshold": 5}]),
        (ROWS, [{"precision": 1}, {"profile": "default"}]),
        (np.tile(ROWS, (20, 1)), [{"profile": "full"}]),
        (ROWS, [{"sci_mode": True}]),
        (ROWS, [{"sci_mode": True}, {"precision": 3}]),
        (WIDE, [{"sci_mode": False}]),
    ],
)
def test_the_same_cells_and_digits(torch, values, calls):
    for lib in (tl, torch):
        for options in calls:
            lib.set_printoptions(**options)
    assert cells(tl.tensor(values)) == cells(torch.tensor(values))


def test_the_width_of_a_line():
    tl.set_printoptions(linewidth=200)
    assert str(tl.tensor(ROWS)).count("\n") == 5
    tl.set_printoptions(linewidth=40)
    assert str(tl.tensor(ROWS)).count("\n") == 17


@pytest.mark.parametrize("options", [{"profile": "long"}, {"precision": -1}, {"edgeitems": 1.5}])
def test_a_bad_option_changes_nothing(options):
    before = str(tl.tensor(ROWS))
    with pytest.raises(ValueError, match=next(iter(options))):
        tl.set_printoptions(threshold=1, **options)
    assert str(tl.tensor(ROWS)) == before
