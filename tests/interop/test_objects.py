"""Whole models in files, as `torch.save` and `torch.load` keep them under `as_torch`."""

import os
import sys

import pytest

import tinygrad_lab as tl
from tinygrad_lab import nn
from tinygrad_lab.interop._objects import _TABLE, load, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt"


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(4, 2, 2, bidirectional=True),
        lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, activation="gelu"), 2),
        lambda: nn.Sequential(nn.utils.weight_norm(nn.Conv1d(3, 2, 2)), nn.BatchNorm1d(2), nn.MaxPool1d(2)),
        lambda: nn.Sequential(nn.LazyLinear(2), nn.LayerNorm(2), nn.Unflatten(2, (1, 2)), nn.Dropout()),
        lambda: nn.utils.prune.l1_unstructured(nn.Linear(4, 2), "weight", 3),
    ],
)
def test_a_model_comes_back_whole(path, make):
    model, x = make().eval(), tl.randn(2, 3, 4)
    expected = model(x)[0]
    save(model, path)
    again = load(path, weights_only=False)
    assert repr(again) == repr(model) and tl.equal(again(x)[0], expected)
    assert all(isinstance(p, nn.Parameter) and p.requires_grad for p in again.parameters())
    with pytest.raises(NotImplementedError, match=f"whole {type(model).__name__}.*weights_only=False"):
        load(path)


def test_plain_values_need_no_trust(path):
    values = {"kinds": [tl.float64, tl.device("cpu"), b"ab", {1}, frozenset({(2, 3)})]}
    save(values, path)
    assert load(path) == values
    save(nn.Linear(1, 1).state_dict(), path)
    assert list(tl.load(path)) == ["weight", "bias"]


@pytest.mark.parametrize("part", [lambda x: x, os.getcwd, tl.load, sys.stdout, range(3), iter([])])
def test_what_cannot_be_stored_is_refused_before_writing(path, part):
    model = nn.Linear(1, 1)
    model.part = part
    with pytest.raises(TypeError, match="cannot store"):
        save(model, path)
    assert not path.exists()


@pytest.mark.parametrize("kind", ["name", "object"])
@pytest.mark.parametrize("name", ["os:makedirs", "pathlib:Path", "torch:load", "this:s", "__main__:Absent"])
def test_a_file_cannot_name_other_code(path, kind, name):
    tl.save({_TABLE: [("name", name) if kind == "name" else ("object", [], name)]}, path)
    with pytest.raises(NotImplementedError, match="has not defined"):
        load(path, weights_only=False)
    assert "this" not in sys.modules


@pytest.mark.parametrize("rows", [[], [("list", [[5]])], [("tuple", [[0]])], [("what", [])], 3])
def test_a_senseless_table_is_damage(path, rows):
    tl.save({_TABLE: rows}, path)
    with pytest.raises(ValueError, match="damaged"):
        load(path, weights_only=False)
