"""The two layouts of `torch.save`. Both hold a pickle, and beside it the *storages*: blocks of raw cells."""

import io
import pickle
import zipfile
from dataclasses import dataclass
from typing import Any

from ..arrays.dtypes import as_dtype
from ..errors import UnsupportedError
from ._pickles import read_pickle

MOST_UNPACKED = 2**30  # bytes, unless the file itself is larger
_MAGIC = 0x1950A86A20F9469CFC6C  # the older layout starts with a pickle of this number
_OLD_STARTS = tuple(pickle.dumps(_MAGIC, protocol) for protocol in (2, 3, 4, 5))
_CELLS = {
    "Bool": "bool", "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64",
    "Half": "float16", "Float": "float32", "Double": "float64", "Untyped": "uint8",
}  # fmt: skip


@dataclass(eq=False)
class Storage:
    dtype: Any
    count: int
    location: str  # the device that it was saved from
    data: bytes | memoryview = b""
    byte_order: str = "<"


def unknown_dtype(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"This file holds {name} tensors, and this engine has no such dtype. In PyTorch, call .float() first."
    )


class _Storages(dict[str, Storage]):
    def named(self, key: tuple[Any, ...]) -> Any:
        """The one Storage for a key in the pickle, which each of its tensors repeats."""
        if key[0] == "module":  # the older layout keeps the source of a model's class
            return key[1]
        _, kind, name, location, count, *window = key
        cells = kind.path.rpartition(".")[2].removesuffix("Storage")
        if cells not in _CELLS:
            raise unknown_dtype(cells.lower())
        if any(window):
            raise UnsupportedError("This file is from before PyTorch 0.4. Load and save it in PyTorch first.")
        if (type(name), type(location), type(count)) != (str, str, int) or count < 0:
            raise ValueError("a storage has no name, device or size")
        return self.setdefault(name, Storage(as_dtype(_CELLS[cells]), count, location))


def _pickle_in(archive: zipfile.ZipFile) -> str | None:
    return next((name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"), None)


def _read_zip(archive: zipfile.ZipFile, main: str, file_size: int) -> Any:
    folder, names = main.removesuffix("data.pkl"), set(archive.namelist())
    if f"{folder}constants.pkl" in names:
        raise UnsupportedError("This is a TorchScript program, which is code. Save its state_dict() instead.")
    if (size := sum(entry.file_size for entry in archive.infolist())) > max(file_size, MOST_UNPACKED):
        raise UnsupportedError(
            f"This file unpacks to {size:,} bytes, and load unpacks at most {MOST_UNPACKED:,}. "
            "Load and save it in PyTorch, which does not compress."
        )
    if not any(entry.CRC for entry in archive.infolist()):  # PyTorch can be told to write no checksums
        for entry in archive.infolist():
            del entry.CRC

    def read(name: str) -> bytes:
        with archive.open(folder + name) as member:
            return member.read(archive.getinfo(folder + name).file_size)

    order = read("byteorder") if f"{folder}byteorder" in names else b"little"
    storages = _Storages()
    tree = read_pickle(io.BytesIO(read("data.pkl")), storages.named)
    for name, storage in storages.items():
        storage.data, storage.byte_order = read(f"data/{name}"), {b"little": "<", b"big": ">"}[order]
        if len(storage.data) != storage.count * storage.dtype.itemsize:
            raise ValueError(f"storage {name} does not have the size that its tensors expect")
    return tree


def _read_old(data: bytes) -> Any:
    """Five pickles, of which the last lists the storages. Then each storage, after its number of cells."""
    stream, storages = io.BytesIO(data), _Storages()
    _magic, _version, _machine, tree, names = [read_pickle(stream, storages.named) for _ in range(5)]
    if not all(type(name) is str for name in names.items) or sorted(names.items) != sorted(storages):
        raise ValueError("its list of storages does not match its tensors")
    start = stream.tell()
    for name in names.items:
        storage = storages[name]
        end = start + 8 + storage.count * storage.dtype.itemsize
        if end > len(data) or int.from_bytes(data[start : start + 8], "little") != storage.count:
            raise ValueError(f"storage {name} does not have the size that its tensors expect")
        storage.data, start = memoryview(data)[start + 8 : end], end
    return tree


def is_torch_file(data: bytes) -> bool:
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _pickle_in(archive) is not None
    return data.startswith(_OLD_STARTS)


def read_torch_file(data: bytes) -> Any:
    """What the file describes, as `read_pickle` gives it, with a filled Storage under each tensor."""
    if data.startswith(_OLD_STARTS):
        return _read_old(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return _read_zip(archive, _pickle_in(archive) or "", len(data))
