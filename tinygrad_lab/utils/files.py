"""`save` and `load`. A file holds named arrays and a JSON note on how they nest, so loading runs no code."""

import functools
import io
import json
import os
import re
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._writing import write_whole
from ..arrays.devices import CPU, DeviceLike, library_for, to_device
from ..arrays.dtypes import as_dtype
from ..errors import ArgumentError, UnsupportedError
from ..nn import Parameter
from ..tensors.arguments import checked
from ..tensors.data import tensor
from ..tensors.tensor import Tensor

FORMAT_VERSION = 1
_NOTE = "__tinygrad_lab__"
_STORED = ("BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "F32", "F64")  # safetensors' names for our dtypes
_PICKLE = (
    "This file is a pickle, such as torch.save writes. Opening one can run any code, so load never does. "
    "In PyTorch, write the state_dict with safetensors.torch.save_file instead."
)

Arrays = dict[str, np.ndarray]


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


def _rebuild(tree: Any, arrays: Arrays, device: DeviceLike) -> Any:
    if not isinstance(tree, dict):
        return tree
    kind = tree["type"]
    if kind in ("dict", "ordered_dict"):
        pairs = [[_rebuild(x, arrays, device) for x in pair] for pair in tree["items"]]
        return (dict if kind == "dict" else OrderedDict)(pairs)
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_rebuild(item, arrays, device) for item in tree["items"])
    if kind == "array":
        return arrays[tree["name"]].copy()
    if device is None and tree["device"] != "cpu":
        try:
            library_for(tree["device"])
        except RuntimeError as error:
            raise RuntimeError("This was saved from a GPU. Load it with map_location='cpu'.") from error
    made = tensor(arrays[tree["name"]], device=device or tree["device"], requires_grad=tree["requires_grad"])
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
        if any(name.endswith("/data.pkl") for name in names):
            raise UnsupportedError(_PICKLE)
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
        raise UnsupportedError(f"This file holds {', '.join(odd)} tensors. In PyTorch, call .float() first.")
    return dict(sorted(safetensors.numpy.load(data).items())), note


def _decode(data: bytes) -> tuple[Arrays, str | None]:
    """The arrays in a file of either kind, and its note if `save` wrote it. The first bytes tell the kind."""
    if re.match(rb"\x80[\x02-\x05].{6}[^{]", data, re.DOTALL):
        raise UnsupportedError(_PICKLE)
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


@checked
def load(f: Any, map_location: DeviceLike = None, *, weights_only: bool | None = True) -> Any:
    """Read what `save` wrote, or any safetensors or npz file as a dict of tensors. It never unpickles.

    Tensors return to the device that they were saved from, unless `map_location` names another.
    """
    if weights_only is False:
        raise UnsupportedError("weights_only=False asks to unpickle, which load never does. Leave it out.")
    data, name = (
        (f.read(), getattr(f, "name", "This file")) if hasattr(f, "read") else (Path(f).read_bytes(), f)
    )
    try:
        arrays, text = _decode(data)
        note = None if text is None else json.loads(text)
        newer = note is not None and note["version"] > FORMAT_VERSION
        if note is not None and not newer and note["crc32"] != _checksum(note["tree"], arrays):
            raise ValueError("its contents do not match its checksum")
    except UnsupportedError:
        raise
    except Exception as error:  # each of the three parsers has its own errors for bytes that make no sense
        raise ArgumentError(
            f"{name} ({len(data):,} bytes) is damaged, or is not a safetensors or npz file of "
            f"numbers: {error}. If it was copied or downloaded, fetch it again."
        ) from error
    if note is None:
        return {key: tensor(array, device=map_location) for key, array in arrays.items()}
    if newer:
        raise ArgumentError(
            f"{name} has format version {note['version']}, and this tinygrad_lab reads up to "
            f"{FORMAT_VERSION}. Upgrade tinygrad_lab to open it."
        )
    return _rebuild(note["tree"], arrays, map_location)
