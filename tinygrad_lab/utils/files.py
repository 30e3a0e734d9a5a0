"""`save` and `load`. Our files hold named arrays and a JSON note on how they nest. Loading runs no code."""

import functools
import io
import json
import os
import re
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._writing import write_whole
from ..arrays.devices import CPU, DeviceLike, to_device
from ..arrays.dtypes import as_dtype
from ..cuda import is_available as has_gpu
from ..errors import ArgumentError, UnsupportedError
from ..nn import Parameter
from ..tensors.arguments import checked
from ..tensors.data import tensor
from ..tensors.tensor import Tensor
from ._recipes import Builder, Place
from ._torch_files import is_torch_file, read_torch_file, unknown_dtype

FORMAT_VERSION = 1
_NOTE = "__tinygrad_lab__"
_STORED = ("BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "F32", "F64")  # safetensors' names for our dtypes

Arrays = dict[str, np.ndarray]
MapLocation = DeviceLike | Mapping[str, DeviceLike] | Callable[[Any, str], Any]


def _describe(value: Any, path: tuple[Any, ...], arrays: Arrays) -> Any:
    """The value as JSON. Each array moves to `arrays`, named by its path, as in "model.0.weight"."""
    name = ".".join(map(str, path)) or "tensor"
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Tensor | np.ndarray):
        name = "".join(c if c.isprintable() and c != "\\" else "_" for c in name)  # zip would alter these
        while name in arrays or name in (_NOTE, "__metadata__"):
            name += "~"
        array = to_device(value.array, CPU) if isinstance(value, Tensor) else value
        arrays[name] = np.asarray(array, as_dtype(array.dtype).dtype, order="C")
        if not isinstance(value, Tensor):
            return {"type": "array", "name": name}
        kind = "parameter" if isinstance(value, Parameter) else "tensor"
        return {"type": kind, "name": name, "device": value.device.type, "requires_grad": value.requires_grad}
    if isinstance(value, Mapping):
        items = [[_describe(x, (*path, key), arrays) for x in (key, item)] for key, item in value.items()]
        return {"type": "ordered_dict" if isinstance(value, OrderedDict) else "dict", "items": items}
    if isinstance(value, list | tuple):
        items = [_describe(item, (*path, k), arrays) for k, item in enumerate(value)]
        return {"type": "list" if isinstance(value, list) else "tuple", "items": items}
    place = f" at {name!r}" if path else ""
    raise TypeError(
        f"save cannot store the {type(value).__name__}{place}. It never pickles, so "
        "it stores only tensors, arrays, numbers, strings and None, in dicts, lists and tuples."
        + (" Save its state_dict() instead." if hasattr(value, "state_dict") else "")
    )


def _rebuild(tree: Any, arrays: Arrays, place: Place) -> Any:
    if not isinstance(tree, dict):
        return tree
    kind = tree["type"]
    if kind in ("dict", "ordered_dict"):
        pairs = [[_rebuild(x, arrays, place) for x in pair] for pair in tree["items"]]
        return (dict if kind == "dict" else OrderedDict)(pairs)
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_rebuild(item, arrays, place) for item in tree["items"])
    if kind == "array":
        return arrays[tree["name"]].copy()
    location = "cuda:0" if tree["device"] == "cuda" else tree["device"]
    made = place(tensor(arrays[tree["name"]], device=CPU), location).requires_grad_(tree["requires_grad"])
    return Parameter(made, made.requires_grad) if kind == "parameter" else made


def _checksum(tree: Any, arrays: Arrays) -> int:
    total = zlib.crc32(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total)
        total = zlib.crc32(array.tobytes(), total)
    return total


def _encode(arrays: Arrays, note: str, as_npz: bool) -> bytes:
    if not as_npz:
        import safetensors.numpy

        return safetensors.numpy.save(arrays, {"format": "pt", "writer": "tinygrad_lab", _NOTE: note})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # np.savez would take an array named "file" for its own
        for name, array in ({_NOTE: np.frombuffer(note.encode(), "uint8")} | arrays).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def _read_npz(data: bytes) -> tuple[Arrays, str | None]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        read = functools.partial(np.lib.format.read_array, allow_pickle=False)
        arrays = {name.removesuffix(".npy"): read(archive.open(name)) for name in names}
    if odd := {str(array.dtype) for array in arrays.values() if array.dtype.kind not in "biuf"}:
        raise ValueError(f"it holds {', '.join(odd)}")
    return arrays, arrays.pop(_NOTE).tobytes().decode() if _NOTE in arrays else None


def _read_safetensors(data: bytes) -> tuple[Arrays, str | None]:
    import safetensors.numpy

    length = int.from_bytes(data[:8], "little")  # of the JSON header that follows
    if data[8:9] != b"{" or 8 + length > len(data):
        raise ValueError("it has no complete header")
    header = json.loads(data[8 : 8 + length])
    metadata = header.pop("__metadata__", None) or {}
    note = metadata[_NOTE] if metadata.get("writer") == "tinygrad_lab" else metadata.get(_NOTE)
    if note is None and (odd := {entry["dtype"] for entry in header.values()}.difference(_STORED)):
        raise unknown_dtype(", ".join(odd))
    return dict(sorted(safetensors.numpy.load(data).items())), note


def _decode(data: bytes) -> tuple[Arrays, str | None]:
    """The arrays in a file of either kind, and its note if `save` wrote it. The first bytes tell the kind."""
    if re.match(rb"\x80[\x02-\x05].{6}[^{]", data, re.DOTALL):
        raise UnsupportedError(
            "This file is a pickle, but not a whole one from torch.save, or is damaged. Opening a pickle "
            "can run any code, so load never does. Write it with torch.save, or as safetensors."
        )
    return _read_npz(data) if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) else _read_safetensors(data)


@checked
def save(obj: Any, f: Any) -> None:
    """Write tensors, or dicts, lists and tuples of tensors and plain values, to a path or a binary file.

    The format is safetensors, or NumPy's npz if the name ends in ".npz".
    """
    arrays: Arrays = {}
    tree = _describe(obj, (), arrays)
    note = json.dumps({"version": FORMAT_VERSION, "tree": tree, "crc32": _checksum(tree, arrays)})
    name = f if isinstance(f, str | os.PathLike) else getattr(f, "name", "")
    data = _encode(arrays, note, as_npz=str(name).lower().endswith(".npz"))
    if hasattr(f, "write"):
        f.write(data)
    else:
        write_whole(Path(f), data)


class _DeviceError(ArgumentError):
    """The file is sound, but its tensors cannot go where they are meant to."""


class _NewerError(ArgumentError):
    """A later release wrote the file."""


def _place(map_location: MapLocation, loaded: Tensor, location: str) -> Tensor:
    """Move a CPU tensor to the device that stands for the one that it was saved from."""
    target: Any = map_location.get(location) if isinstance(map_location, Mapping) else map_location
    try:
        if callable(target):  # PyTorch's form, as in `lambda storage, location: storage`
            target = getattr(target(loaded, location), "device", None)
        if target is not None:
            return loaded.to(device=target)
    except Exception as error:
        raise _DeviceError(f"map_location={map_location!r} does not work here: {error}") from error
    if location.startswith("cpu"):
        return loaded
    if location.startswith("cuda") and has_gpu():
        return loaded.cuda()
    raise _DeviceError(f"This was saved from a GPU ({location:.40}). Load it with map_location='cpu'.")


def _read(data: bytes, place: Place) -> Any:
    if is_torch_file(data):
        return Builder(place, len(data)).build(read_torch_file(data))
    arrays, text = _decode(data)
    if text is None:
        return {key: place(tensor(array, device=CPU), "cpu") for key, array in arrays.items()}
    note = json.loads(text)
    if note["version"] > FORMAT_VERSION:
        raise _NewerError(
            f"This file has format version {note['version']}, and this tinygrad_lab reads up to "
            f"{FORMAT_VERSION}. Upgrade tinygrad_lab to open it."
        )
    if note["crc32"] != _checksum(note["tree"], arrays):
        raise ValueError("its contents do not match its checksum")
    return _rebuild(note["tree"], arrays, place)


@checked
def load(
    f: Any, map_location: MapLocation = None, *, weights_only: bool | None = True, mmap: bool | None = None
) -> Any:
    """Read what `save` or `torch.save` wrote, or any safetensors or npz file as a dict of tensors.

    Tensors return to the device that they were saved from, unless `map_location` names another.
    No code from the file ever runs, so `weights_only` changes nothing. Nor does `mmap`.
    """
    if isinstance(f, io.TextIOBase):
        raise TypeError("load needs a binary file, but this one is open as text. Open it with mode 'rb'.")
    data, name = (
        (f.read(), getattr(f, "name", "This file")) if hasattr(f, "read") else (Path(f).read_bytes(), f)
    )
    try:
        return _read(data, functools.partial(_place, map_location))
    except (UnsupportedError, _DeviceError, _NewerError, MemoryError):
        raise
    except Exception as error:  # each parser has its own errors for bytes that make no sense
        raise ArgumentError(
            f"{name} ({len(data):,} bytes) is damaged, or is not a safetensors, npz or torch.save file of "
            f"numbers: {error}. If it was copied or downloaded, fetch it again."
        ) from error
