"""Make the values that a file from `torch.save` describes: its tensors and plain containers, and no more."""

import collections
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import devices
from ..arrays.dtypes import DTYPES
from ..arrays.routines import strided
from ..core.record import wrap
from ..errors import UnsupportedError
from ..nn import Parameter
from ..tensors.base import Size
from ..tensors.pictures import share
from ..tensors.tensor import Tensor
from ._pickles import Name, Recipe
from ._torch_files import Storage, unknown_dtype

DEEPEST = 100  # containers inside containers
LONGEST_KEY = 100  # values in a tuple that is a key
MOST_COPIED = 2**24  # items or bytes that recipes may copy, beyond four times the size of the file

Place = Callable[[Tensor, str], Tensor]  # puts a CPU tensor on the device for the one that it was saved from

_DTYPES = {f"torch.{dtype.name}": dtype for dtype in DTYPES.values()}
_OTHER_DTYPE = r"torch\.((bfloat|float|complex|q?u?int|bits)\d\w*)"
_PLAIN = {f"builtins.{kind.__name__}": kind for kind in (list, dict, set, int, float)}  # a defaultdict's


def _tensor(
    storage: Tensor, start: int, shape: Any, steps: Any, requires_grad: bool = False, *rest: Any
) -> Any:
    """Cell (i, j) is cell `start + i * steps[0] + j * steps[1]` of the storage."""
    if any(rest[1:]):  # after the hooks, which are never saved, come marks for a delayed sign change
        raise UnsupportedError("This file holds a negated or conjugated view. In PyTorch, clone() it first.")
    if len(shape) != len(steps) or not all(type(n) is int and n >= 0 for n in (start, *shape, *steps)):
        raise ValueError("a tensor's shape and strides make no sense")
    cells = share(storage).reshape(-1)
    if not math.prod(shape):
        array = cells[:0].reshape(shape)
    elif start + sum((size - 1) * step for size, step in zip(shape, steps)) < cells.size:
        array = strided(cells[start:], tuple(shape), tuple(step * cells.itemsize for step in steps))
    else:
        raise ValueError(f"a tensor of shape {tuple(shape)} reaches beyond its storage")
    return wrap(array, storage.version).requires_grad_(requires_grad)


def _typed_tensor(storage: Tensor, *arguments: Any) -> Any:
    """The form for newer dtypes: the storage holds bytes, and the dtype follows the hooks."""
    *layout, dtype = arguments[:6]
    if dtype is not storage.dtype:
        raise unknown_dtype(f"untyped {dtype.name}")
    return _tensor(storage, *layout, *arguments[6:])


def _parameter(data: Tensor, requires_grad: bool, hooks: Any, attributes: Any = None) -> Parameter:
    return Parameter(data, requires_grad)


def _device(kind: str, index: int | None = None) -> devices.device:
    if kind not in ("cpu", "cuda"):
        raise UnsupportedError(f"This file holds the device {kind!r:.40}, which this engine does not have.")
    return devices.device(kind)


def _bytes(text: str | bytes = b"", encoding: str = "latin1") -> bytes:
    """Older pickles hold bytes as the text with the same numbers."""
    if not isinstance(text, str | bytes) or encoding not in ("latin1", "latin-1"):
        raise ValueError("its bytes are not bytes")
    return text.encode("latin1") if isinstance(text, str) else text


def _numpy_dtype(code: str, align: bool, copy: bool, state: tuple[Any, ...]) -> np.dtype:
    if not re.fullmatch(r"b1|[iu][1248]|f[248]", code):
        raise UnsupportedError(f"This file holds NumPy data of type {code!r:.40}. load reads only numbers.")
    return np.dtype(code).newbyteorder(state[1])


def _numpy_array(data: Any, dtype: np.dtype, shape: Any, order: Any) -> np.ndarray:
    if not isinstance(dtype, np.dtype):
        raise ValueError("an array has no dtype")
    data = bytes(data) if isinstance(data, bytearray) else _bytes(data)
    return np.frombuffer(data, dtype).reshape(shape, order=order).astype(dtype.newbyteorder("="))


def _hashable(key: Any) -> Any:
    """Tuples can repeat one another, so a few bytes could describe a key that takes years to hash."""
    parts = [key]
    for part in parts:
        parts += part if isinstance(part, tuple) else ()
        if len(parts) > LONGEST_KEY:
            raise UnsupportedError(f"This file has a key of over {LONGEST_KEY:,} values, which load refuses.")
    return key


def _mapping(kind: type) -> Callable[..., Any]:
    def make(pairs: Any = ()) -> Any:
        pairs = pairs.items() if isinstance(pairs, dict) else _listed(pairs)
        return kind({_hashable(key): value for key, value in map(_listed, pairs)})

    return make


def _listed(items: Any = ()) -> list[Any]:
    if not isinstance(items, list | tuple):
        raise ValueError("a container's items are not a list")
    return list(items)


_MAKERS: dict[str, Callable[..., Any]] = {
    "builtins.list": _listed,
    "builtins.dict": _mapping(dict),
    "builtins.set": lambda items=(): set(map(_hashable, _listed(items))),
    "builtins.frozenset": lambda items=(): frozenset(map(_hashable, _listed(items))),
    "builtins.bytes": _bytes,
    "builtins.bytearray": lambda *data: bytearray(_bytes(*data)),
    "_codecs.encode": _bytes,
    "collections.OrderedDict": _mapping(collections.OrderedDict),
    "collections.Counter": _mapping(collections.Counter),
    "collections.defaultdict": lambda kind=None: collections.defaultdict(kind),
    "collections.deque": lambda items=(), most=None: collections.deque(_listed(items), most),
    "torch.Size": lambda sizes: Size(_listed(sizes)),
    "torch.device": _device,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _typed_tensor,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "numpy.core.multiarray.scalar": lambda dtype, data: _numpy_array(data, dtype, (), "C")[()],
    "numpy.core.numeric._frombuffer": _numpy_array,
}
_FROM_STATE: dict[str, Callable[..., Any]] = {  # these take the recipe's state as a last argument
    "numpy.dtype": _numpy_dtype,
    "numpy.core.multiarray._reconstruct": lambda state: _numpy_array(
        state[4], state[2], state[1], "F" if state[3] else "C"
    ),
}


def _refusal(name: str, path: tuple[Any, ...]) -> UnsupportedError:
    if dtype := re.fullmatch(_OTHER_DTYPE, name):
        return unknown_dtype(dtype[1])
    keys = [str(key) if isinstance(key, str | int) else "…" for key in path]
    place = f" at {'.'.join(keys)!r:.200}" if path else ""
    return UnsupportedError(
        f"This file's pickle needs {name:.200}{place}. Making that could run any code, so load never does, "
        "whatever weights_only says. It reads dense tensors, arrays, numbers, strings and plain containers "
        "of them. In PyTorch, save only those: for a model, its state_dict()."
    )


class Builder:
    """Follows the recipes that it knows. A value that the file uses twice is made once."""

    def __init__(self, place: Place, file_size: int) -> None:
        self.place, self.allowance = place, MOST_COPIED + 4 * file_size
        self.made: dict[int, tuple[Any, Any]] = {}  # by id, with the description, which keeps the id taken

    def build(self, value: Any, path: tuple[Any, ...] = (), depth: int = 0) -> Any:
        if isinstance(value, Name):
            if value.path not in _DTYPES | _PLAIN:
                raise _refusal(value.path, path)
            return (_DTYPES | _PLAIN)[value.path]
        if not isinstance(value, tuple | Recipe | Storage):
            return value
        if depth > DEEPEST:
            raise UnsupportedError(f"This file nests values over {DEEPEST} deep, which is load's limit.")
        if id(value) not in self.made:
            self.made[id(value)] = value, self._new(value, path, depth + 1)
            if isinstance(value, Recipe) and value.items:  # after it exists, since a list may hold itself
                self._fill(self.made[id(value)][1], value.items, path, depth + 1)
        return self.made[id(value)][1]

    def _new(self, value: Any, path: tuple[Any, ...], depth: int) -> Any:
        if isinstance(value, tuple):
            return tuple([self.build(item, path, depth) for item in value])
        if isinstance(value, Storage):
            cells = np.frombuffer(value.data, value.dtype.dtype.newbyteorder(value.byte_order))
            cells = cells.view("uint8") if cells.dtype.kind == "b" else cells  # any byte but 0 is True
            return self.place(wrap(cells.astype(value.dtype.dtype)), value.location)
        maker, arguments = value.maker.replace("numpy._core.", "numpy.core."), value.arguments
        if maker == "torch._tensor._rebuild_from_type_v2":  # a tensor with attributes, which are dropped
            inner, kind, arguments, _ = arguments
            maker = inner.path if kind.path == "torch.Tensor" else kind.path
        if maker not in _MAKERS and maker not in _FROM_STATE:
            raise _refusal(maker, path)
        if maker in _FROM_STATE:
            arguments = (*arguments, value.state) if maker == "numpy.dtype" else (value.state,)
        made = self.build(arguments, path, depth)
        self._count(made[0] if maker.endswith("_reconstruct") else made)
        return (_MAKERS.get(maker) or _FROM_STATE[maker])(*made)

    def _count(self, arguments: tuple[Any, ...]) -> None:
        """A recipe copies its arguments, and a small file could hand one long argument to many recipes."""
        sized = str | bytes | bytearray | list | tuple | dict
        self.allowance -= len(arguments) + sum(len(x) for x in arguments if isinstance(x, sized))
        if self.allowance < 0:
            raise UnsupportedError("This file describes far more data than it holds, which load refuses.")

    def _fill(self, container: Any, items: list[Any], path: tuple[Any, ...], depth: int) -> None:
        if isinstance(container, dict):
            for key, item in zip(items[::2], items[1::2], strict=True):
                key = _hashable(self.build(key, path, depth))
                container[key] = self.build(item, (*path, key), depth)
        elif isinstance(container, set):
            container.update([_hashable(self.build(item, path, depth)) for item in items])
        else:
            container.extend([self.build(item, (*path, k), depth) for k, item in enumerate(items)])
