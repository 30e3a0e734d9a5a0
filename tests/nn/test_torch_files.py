"""`load` on the files of `torch.save`. The truth is what was saved, or what `torch.load` makes of it."""

import argparse
import collections
import io
import pickle
import pickletools
import zipfile

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.nn.helpers import close, identical, make, noise, placed, refuses
from tinygrad_lab.utils import _pickles, _torch_files

DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")


@pytest.fixture(params=["zip", "old", "zip, protocol 5"])
def saved(request, torch):
    def save(value):
        buffer, protocol = io.BytesIO(), 5 if "5" in request.param else 2
        torch.save(value, buffer, pickle, protocol, _use_new_zipfile_serialization="zip" in request.param)
        return buffer.getvalue()

    return save


def load(data, *args, **options):
    return tl.load(io.BytesIO(data), *args, **options)


def zipped(torch, value):
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


def rewritten(data, change, compression=zipfile.ZIP_STORED):
    """The archive with `change(name, bytes)` applied to each member, and with right checksums."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name.partition("/")[2], old.read(name)), compression)
    return buffer.getvalue()


def holding(torch, program):
    return rewritten(zipped(torch, 0), lambda name, data: program if name == "data.pkl" else data)


def test_every_dtype_and_layout(torch, saved):
    for name in DTYPES:
        x = torch.from_numpy(abs(noise(3, 4, 2) * 9).astype(name))
        views = [x, x.permute(2, 0, 1), x[1:, ::2, 1], x[2, 3, 1], x[:0], x[1, :1].expand(3, 5, 2)]
        views += [x.flatten().unfold(0, 5, 2), x.diagonal(), x.new_zeros(0, 3), x[3:]]
        for ours, theirs in zip(load(saved(views), devices.current), views, strict=True):
            identical(ours, theirs.numpy())
            assert type(ours) is tl.Tensor and ours.device == devices.current and not ours.requires_grad
            if ours.numel():
                assert tuple(step // ours.array.itemsize for step in ours.array.strides) == theirs.stride()


def test_plain_values_and_containers(torch, saved):
    values = [
        None, True, -3, 2**70, 0.1, float("inf"), "é", b"\xff\x00", b"", bytearray(b"a"), (), (1, (2,), 3, 4),
        {1, "a"}, frozenset([2]), {(1, 2): [], None: {}}, collections.OrderedDict(b=1, a=2), [*range(1500)],
        collections.Counter([3, 3]), collections.defaultdict(list, a=[1]), collections.deque([1, 2], 5),
        np.float64(0.25), np.int32(7), np.bool_(True), noise(2, 3), noise(2, 3).T, np.zeros((0, 2), "uint8"),
    ]  # fmt: skip
    assert repr(load(saved(values))) == repr(values)
    size, dtype, device = load(saved([torch.Size([2, 3]), torch.float16, torch.device("cuda:1")]))
    assert (type(size), size, dtype, device) == (tl.Size, (2, 3), tl.float16, tl.device("cuda"))
    values.append(values)
    assert (again := load(saved(values)))[-1] is again


def test_shared_memory_is_shared_again(torch, saved):
    x = torch.arange(6.0)
    whole, same, part, other = load(saved([x, x, x[2:].view(2, 2).T, x.clone()]), devices.current)
    weight = tl.ones(6, device=devices.current, requires_grad=True)
    loss = (weight * whole).sum()
    part[0] = -1
    assert same is whole and whole.tolist() == [0, 1, -1, 3, -1, 5] and other.tolist() == x.tolist()
    refuses(RuntimeError, ["in-place"], loss.backward)


def test_parameters_and_gradient_flags(torch, saved):
    noted, frozen = torch.nn.Parameter(torch.ones(2)), torch.nn.Parameter(torch.ones(2), False)
    noted.note = "dropped"
    values = [noted, frozen, noted * 3, torch.nn.Buffer(torch.ones(1))]
    loaded = load(saved(values), devices.current)
    assert [(type(x).__name__, x.requires_grad, x.is_leaf, x.tolist()) for x in loaded] == [
        (type(x).__name__, x.requires_grad, True, x.tolist()) for x in values
    ]
    (loaded[0] * loaded[2]).sum().backward()
    assert loaded[0].grad.tolist() == [3, 3] and loaded[2].grad.tolist() == [1, 1]


@pytest.mark.parametrize("kind", ["AdamW", "SGD", "RMSprop"])
def test_training_goes_on_from_a_checkpoint(torch, saved, tmp_path, kind):
    def start(lib):
        nn = lib.nn
        model = nn.Sequential(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(8, 2))
        model = placed(model) if lib is tl else model
        options = {"momentum": 0.9} if kind == "SGD" else {"eps": 1e-3}
        optimizer = getattr(lib.optim, kind)(model.parameters(), lr=0.01, **options)
        return model, optimizer, lib.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)

    def train(lib, model, optimizer, scheduler):
        for _ in range(3):
            optimizer.zero_grad()
            model(make(noise(4, 1, 3, 3, dtype="float32"), lib)).square().mean().backward()
            optimizer.step()
            scheduler.step()
        return model.state_dict()

    ours, theirs = start(tl), start(torch)
    train(torch, *theirs)
    (tmp_path / "run.pt").write_bytes(saved([part.state_dict() for part in theirs]))
    for part, state in zip(ours, tl.load(tmp_path / "run.pt", weights_only=False, mmap=True)):
        part.load_state_dict(state)
    for a, b in zip(train(tl, *ours).values(), train(torch, *theirs).values(), strict=True):
        close(a, b)


def from_device(torch, saved, monkeypatch, location):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: location)
    return saved({"w": torch.arange(4.0)[1:]})


@pytest.mark.parametrize("location", ["cuda:0", "cuda:3", "mps"])
def test_a_file_from_a_gpu_needs_a_map_location(torch, saved, monkeypatch, location):
    data = from_device(torch, saved, monkeypatch, location)
    monkeypatch.setattr("tinygrad_lab.utils.files.has_gpu", lambda: False)
    for unmapped in (None, {"cuda:7": "cpu"}, lambda storage, location: None):
        refuses(RuntimeError, [location, "map_location='cpu'"], lambda how=unmapped: load(data, how))
    for how in ("cpu", tl.device("cpu"), {location: "cpu"}, lambda storage, location: storage):
        assert load(data, how)["w"].device == "cpu" and load(data, how)["w"].tolist() == [1, 2, 3]
    refuses(RuntimeError, ["map_location", "tpu"], lambda: load(data, "tpu"))


def test_a_file_from_a_gpu_returns_to_the_gpu(torch, saved, monkeypatch, gpu):
    w = load(from_device(torch, saved, monkeypatch, "cuda:1"))["w"]
    assert w.is_cuda and w.tolist() == [1, 2, 3]


class Custom(dict):
    pass


@pytest.mark.filterwarnings("ignore")
def test_anything_else_is_refused_by_name(torch, saved):
    cases = {
        "torch.nn.modules.linear.Linear at 'run.0'": torch.nn.Linear(1, 1),
        "argparse.Namespace": argparse.Namespace(lr=1),
        "Custom": Custom(a=1),
        "builtins.print": print,
        "bfloat16": torch.ones(1, dtype=torch.bfloat16),
        "complex": torch.ones(1, dtype=torch.complex64),
        "uint16": torch.ones(1, dtype=torch.uint16),
        "float8": torch.ones(1, dtype=torch.float8_e5m2),
        "sparse": torch.eye(2).to_sparse(),
        "meta": torch.ones(1, device="meta"),
        "negated": torch.ones(1)._neg_view(),
        "only numbers": np.array([None]),
    }
    for words, value in cases.items():
        data = saved({"run": [value]})
        if words in ("uint16", "float8") and not data.startswith(b"PK"):
            continue  # PyTorch cannot read these back either
        refuses(NotImplementedError, [words], lambda data=data: load(data, weights_only=False))


@pytest.mark.filterwarnings("ignore")
def test_torchscript_and_text_mode_are_refused(torch, tmp_path):
    torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save(tmp_path / "script.pt")
    refuses(NotImplementedError, ["TorchScript"], lambda: tl.load(tmp_path / "script.pt"))
    with open(tmp_path / "script.pt", encoding="utf-8") as text:
        refuses(TypeError, ["'rb'"], lambda: tl.load(text))


def test_a_cut_file_is_called_damaged(torch, saved):
    data = saved({"w": torch.ones(3)})
    for k in range(0, len(data), 3):
        refuses((ValueError, NotImplementedError), ["damaged"], lambda k=k: load(data[:k]))


def test_no_changed_byte_of_an_archive_gives_wrong_values(torch):
    data = zipped(torch, {"w": torch.tensor([1.0, 2.0]), "lr": 0.125})
    for k in range(len(data)):
        try:
            loaded = load(data[:k] + bytes([data[k] ^ 1]) + data[k + 1 :])
        except ValueError as error:
            assert "damaged" in str(error)
        else:  # a byte that nothing reads
            assert (loaded["w"].tolist(), loaded["lr"]) == ([1, 2], 0.125)


def test_a_tensor_must_lie_inside_its_storage(torch):
    data = zipped(torch, torch.arange(9.0)[2::3])  # start 2, shape (3,), steps (3,)
    for new in (b"K\x03K\x03\x85", b"K\x02K\x04\x85", b"J\xff\xff\xff\xffK\x03\x85"):
        changed = rewritten(data, lambda name, old, new=new: old.replace(b"K\x02K\x03\x85", new))
        refuses(ValueError, ["damaged", "a tensor"], lambda changed=changed: load(changed))
    short = rewritten(data, lambda name, old: old[:-4] if name == "data/0" else old)
    refuses(ValueError, ["damaged", "size"], lambda: load(short))


def test_other_writers_choices(torch):
    data = zipped(torch, torch.tensor([1.0, -2.5]))
    swapped = {"byteorder": b"big", "data/0": np.array([1, -2.5], ">f4").tobytes()}
    torch.serialization.set_crc32_options(False)
    try:
        unchecked = zipped(torch, torch.tensor([1.0, -2.5]))
    finally:
        torch.serialization.set_crc32_options(True)
    for variant in (rewritten(data, swapped.get), rewritten(data, {}.get, zipfile.ZIP_DEFLATED), unchecked):
        assert load(variant).tolist() == [1, -2.5]


def test_the_limits(torch, monkeypatch):
    deep, key = [], ()
    for _ in range(101):
        deep = [deep]
    for _ in range(12):
        key = (key, key)
    refuses(NotImplementedError, ["100 deep"], lambda: load(zipped(torch, deep)))
    refuses(NotImplementedError, ["key of over"], lambda: load(zipped(torch, {key: 1})))
    text = pickle.dumps("x" * 100_000, 2)[2:-1]  # remembered as value 0
    copies = b"(" + text + b"c_codecs\nencode\nq\x010" + b"h\x01h\x00\x85R" * 1000 + b"t."
    refuses(NotImplementedError, ["far more data"], lambda: load(holding(torch, copies)))
    monkeypatch.setattr(_torch_files, "MOST_UNPACKED", 10_000)
    large = zipped(torch, torch.zeros(10_000))
    assert load(large).shape == (10_000,)
    refuses(NotImplementedError, ["unpacks"], lambda: load(rewritten(large, {}.get, zipfile.ZIP_DEFLATED)))
    monkeypatch.setattr(_pickles, "MOST_INSTRUCTIONS", 100)
    refuses(NotImplementedError, ["100 instructions"], lambda: load(zipped(torch, [0] * 100)))


def test_a_file_cannot_change_the_objects_that_it_names(torch):
    state = pickletools.optimize(pickle.dumps({"name": "changed"}, 2))[2:-1]
    refuses(ValueError, ["damaged"], lambda: load(holding(torch, b"ctorch\nfloat32\n" + state + b"b.")))
    assert tl.float32.name == "float32"
