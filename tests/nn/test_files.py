import io
import json
import math
import os
import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_lab as tl
from tests.nn.helpers import close, identical, make, noise, ones, placed, refuses, same_state
from tinygrad_lab import nn
from tinygrad_lab.utils import files as _files
from tinygrad_lab.utils.data import DataLoader, TensorDataset

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(params=["state.safetensors", "state.npz"])
def path(request, tmp_path):
    return tmp_path / request.param


def sample():
    """What the committed files of format version 1 hold."""
    return {
        "model": OrderedDict([("0.weight", tl.tensor([[1.5, -2.0]])), ("0.bias", tl.tensor([0.25]))]),
        "optimizer": {"state": {0: {"step": tl.tensor(3.0)}}, "param_groups": [{"betas": (0.9, 0.999)}]},
        "scale": nn.Parameter(tl.tensor(2.0, dtype=tl.float64)),
        "history": np.array([3, 1], "int16"),
        "notes": ["é", None, True, 2**70, math.inf],
    }


def same(loaded, original):
    assert type(loaded) is type(original)
    if isinstance(original, tl.Tensor | np.ndarray):
        identical(loaded, original)
        for attribute in ("requires_grad", "device"):
            assert getattr(loaded, attribute, None) == getattr(original, attribute, None)
    elif isinstance(original, dict):
        same(list(loaded.items()), list(original.items()))
    elif isinstance(original, list | tuple):
        for a, b in zip(loaded, original, strict=True):
            same(a, b)
    else:
        assert repr(loaded) == repr(original)


@pytest.mark.parametrize("name", ["v1.safetensors", "v1.npz"])
def test_files_of_version_1_still_open(name):
    same(tl.load(SAMPLES / name), sample())


def test_round_trip_of_every_dtype_layout_and_structure(path):
    x = make(noise(3, 4))
    dtypes = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
    values = [
        sample(),
        x,
        [make(np.arange(3).astype(dtype)) for dtype in dtypes],
        (x.T, x[::2, 1], x[0].expand(2, 4), x[0, 0], x[:0], make([math.nan, -0.0], grad=True)),
        {"a.b": x, "a": {"b": -x}, 1: x * 2, "1": x * 3, (1, 2): x * 4, None: {}, "type": math.nan},
        dict.fromkeys(["file", "allow_pickle", "__metadata__", "__tinygrad_lab__", "", "a/b", "π"], x),
        {"w": x, "w.npy": -x, "archive/data.pkl": x, "nul\0": x, "nul": -x, "back\\slash": x},
        {},
        "no tensors",
    ]
    for value in values:
        tl.save(value, path)
        same(tl.load(path), value)
    assert os.listdir(path.parent) == [path.name]


def test_loaded_tensors_are_writable_leaves_on_the_chosen_device():
    buffer = io.BytesIO()
    tl.save([make([1.0], grad=True) * 2, ones(2), np.float32(0.5)], buffer)
    result, plain, number = tl.load(io.BytesIO(buffer.getvalue()), map_location="cpu", weights_only=True)
    assert result.is_leaf and result.device == "cpu" and plain.add_(1).tolist() == [2, 2] and number == 0.5


def test_resumed_training_is_identical(path):
    data = TensorDataset(make(noise(12, 3, dtype="float32")), make(np.arange(12) % 2))

    def start():
        model = placed(nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Dropout(0.3), nn.Linear(5, 2)))
        optimizer = tl.optim.AdamW(model.parameters(), lr=0.05)
        return model, optimizer, tl.optim.lr_scheduler.CosineAnnealingLR(optimizer, 5)

    def train(model, optimizer, scheduler):
        for _ in range(2):
            for x, y in DataLoader(data, 4, shuffle=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(x), y).backward()
                optimizer.step()
            scheduler.step()
        return [part.state_dict() for part in (model, optimizer, scheduler)]

    original = start()
    tl.save({"parts": train(*original), "random": tl.get_rng_state()}, path)
    uninterrupted = train(*original)
    resumed, saved = start(), tl.load(path)
    for part, state in zip(resumed, saved["parts"]):
        part.load_state_dict(state)
    tl.set_rng_state(saved["random"])
    same(train(*resumed), uninterrupted)


def test_weights_go_to_pytorch_and_back(torch, tmp_path):
    from safetensors.torch import load_file, save_file

    ours, theirs, again = (
        lib.nn.Sequential(lib.nn.Conv2d(1, 2, 2), lib.nn.BatchNorm2d(2)) for lib in (tl, torch, tl)
    )
    x = noise(2, 1, 3, 3, dtype="float32")
    tl.save(placed(ours).state_dict(), tmp_path / "ours.safetensors")
    theirs.load_state_dict(load_file(tmp_path / "ours.safetensors"))
    close(ours(make(x)), theirs(make(x, torch)))
    save_file(theirs.state_dict(), tmp_path / "theirs.safetensors")
    again.load_state_dict(tl.load(tmp_path / "theirs.safetensors"))
    same_state(again.state_dict(), ours.state_dict())


def test_npz_goes_to_numpy_and_back(tmp_path):
    tl.save({"w": make(noise(2))}, tmp_path / "ours.npz")
    with np.load(tmp_path / "ours.npz") as archive:
        identical(archive["w"], noise(2))
    np.savez_compressed(tmp_path / "theirs.npz", w=noise(2))
    identical(tl.load(tmp_path / "theirs.npz")["w"], noise(2))


def test_no_cut_or_changed_byte_gives_wrong_values(path):
    original = {"w": tl.tensor([1.0, 2.0]), "lr": 0.125}
    tl.save(original, path)
    data = path.read_bytes()
    for k in range(len(data)):
        refuses(ValueError, ["damaged"], lambda k=k: tl.load(io.BytesIO(data[:k])))
        try:
            loaded = tl.load(io.BytesIO(data[:k] + bytes([data[k] ^ 1]) + data[k + 1 :]))
        except ValueError as error:
            assert "damaged" in str(error)
        else:  # a byte that nothing reads, such as a zip's timestamp
            same(loaded, original)


class Marks:
    """Unpickling this makes a folder."""

    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_nothing_is_ever_unpickled(torch, tmp_path):
    marks = Marks(tmp_path / "ran")
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(marks))
    torch.save(marks, tmp_path / "zip.pt")
    torch.save(marks, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    for name, word in (("plain.pt", "safetensors"), ("zip.pt", "mkdir"), ("old.pt", "mkdir")):
        refuses(NotImplementedError, ["pickle", word], lambda name=name: tl.load(tmp_path / name))
    np.savez(tmp_path / "objects.npz", x=np.array([marks]))
    refuses(ValueError, ["objects.npz", "numbers"], lambda: tl.load(tmp_path / "objects.npz"))
    refuses(TypeError, ["weights_only"], lambda: tl.load(tmp_path / "zip.pt", weights_only=False))
    assert not (tmp_path / "ran").exists()


def test_a_dtype_that_we_lack_is_named(torch, tmp_path):
    from safetensors.torch import save_file

    save_file({"w": torch.ones(2, dtype=torch.bfloat16)}, tmp_path / "w.safetensors")
    refuses(TypeError, ["BF16", ".float()"], lambda: tl.load(tmp_path / "w.safetensors"))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    note = {"__tinygrad_lab__": json.dumps({"version": _files.FORMAT_VERSION + 1})}
    safetensors.numpy.save_file({}, tmp_path / "new.safetensors", note)
    refuses(ValueError, ["version 2", "Upgrade"], lambda: tl.load(tmp_path / "new.safetensors"))


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    tl.save("old", path)
    refuses(
        TypeError,
        ["Linear", "'run.model'", "state_dict()"],
        lambda: tl.save({"run": {"model": nn.Linear(1, 1)}}, path),
    )
    refuses(FileNotFoundError, ["folder"], lambda: tl.save(1, path.parent / "missing" / path.name))

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    refuses(OSError, ["No space"], lambda: tl.save("new", path))
    assert tl.load(path) == "old" and os.listdir(path.parent) == [path.name]
