"""`torch.save(model)` and its `torch.load`, with no pickle.

Our files hold only plain values, so other objects go in as a table of those: for each, its kind and its
parts, where `[k]` stands for row k. Loading imports nothing and calls no constructor. It looks a class up
among those that the program has already, makes a blank object, and fills in its attributes.
"""

import argparse
import collections
import dataclasses
import functools
import sys
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from ..arrays.devices import device
from ..arrays.dtypes import as_dtype, dtype
from ..errors import ArgumentError, UnsupportedError
from ..nn import Module, functional
from ..optim import Optimizer
from ..optim.lr_scheduler import LRScheduler
from ..tensors.base import Size
from ..tensors.tensor import Tensor
from ..utils import files
from ..utils.data import Dataset
from ._wrapping import package

_TABLE = "objects, which torch.load rebuilds under as_torch"
_PLAIN = (type(None), bool, int, float, str, np.generic)
_HOLDERS = (Module, Optimizer, LRScheduler, Dataset, argparse.Namespace, SimpleNamespace)
_MAPPINGS = {kind.__name__: kind for kind in (dict, collections.OrderedDict, collections.Counter)}
_SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, Size, bytes)}
_FACTORIES: dict[str, Any] = {kind.__name__: kind for kind in (list, dict, set, int, float)}
_IN_ANY_FILE = {"cells", "dict", "OrderedDict", "list", "tuple"}


def _is_allowed(thing: Any) -> bool:
    """A file may name the script's own definitions, and classes that only hold weights or settings."""
    if not isinstance(thing, type):
        return isinstance(thing, FunctionType) and thing.__module__ == "__main__"
    if thing.__module__ == "__main__" or thing.__module__.startswith("tinygrad_lab.nn."):
        return thing.__new__ is object.__new__ or issubclass(thing, _HOLDERS)
    return issubclass(thing, _HOLDERS) or dataclasses.is_dataclass(thing)


def _find(name: str) -> Any:
    """The class or function of this name, if it is defined already and allowed. Otherwise None."""
    home, _, path = name.partition(":")
    if home == "F":
        return getattr(functional, path) if path in functional.__all__ else None
    if home == "torch":  # the function forms of a tensor's methods, such as tanh
        return getattr(package(), path) if path in package().__all__ and hasattr(Tensor, path) else None
    found: Any = sys.modules.get(home)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if _is_allowed(found) else None


def _name_of(thing: Any) -> str:
    for name in (
        f"F:{thing.__name__}",
        f"torch:{thing.__name__}",
        f"{thing.__module__}:{thing.__qualname__}",
    ):
        if _find(name) is thing:
            return name
    raise TypeError(
        f"torch.save cannot store {thing.__module__}.{thing.__qualname__} here, since it never pickles. It "
        "stores models, optimizers, data sets and settings, with the classes and functions at the top level "
        "of the script. Save the model's state_dict() instead."
    )


class _Packer:
    def __init__(self) -> None:
        self.rows: list[Any] = []
        self.seen: dict[int, tuple[int, Any]] = {}  # so a tied weight has one row; the value keeps its id

    def pack(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return value
        if id(value) not in self.seen:
            self.seen[id(value)] = (k := len(self.rows)), value
            self.rows.append(None)
            self.rows[k] = self._row(value)
        return [self.seen[id(value)][0]]

    def _pairs(self, mapping: Any) -> list[Any]:
        return [(self.pack(key), self.pack(item)) for key, item in mapping.items()]

    def _row(self, value: Any) -> tuple[Any, ...]:
        kind = type(value)
        if isinstance(value, Tensor | np.ndarray):
            return "cells", value
        if isinstance(value, dtype | device):
            return ("dtype", value.name) if isinstance(value, dtype) else ("device", value.type)
        if kind is collections.defaultdict and value.default_factory in _FACTORIES.values():
            return "defaultdict", self._pairs(value), value.default_factory.__name__
        if isinstance(value, dict):
            return kind.__name__ if kind in _MAPPINGS.values() else "dict", self._pairs(value)
        if base := next((base for base in kind.__mro__ if base in _SEQUENCES.values()), None):
            return base.__name__, [self.pack(item) for item in value]
        if kind is functools.partial:
            return "partial", [self.pack(x) for x in (value.func, value.args, value.keywords, vars(value))]
        if isinstance(value, type | FunctionType):
            return "name", _name_of(value)
        name = _name_of(kind)
        if any(getattr(base, "__slots__", ()) for base in kind.__mro__):
            raise TypeError(f"torch.save cannot store a {kind.__name__} here, since it has __slots__.")
        return "object", self._pairs(vars(value)), name


class _Unpacker:
    def __init__(self, rows: list[Any]) -> None:
        self.rows = rows
        self.made: dict[int, Any] = {}

    def unpack(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        (k,) = value
        if k not in self.made:
            kind, parts, *rest = self.rows[k]
            self.made[k] = made = self._new(kind, parts, *rest)
            if kind == "list":  # filled after it exists, since a part may point back at it
                made += map(self.unpack, parts)
            elif kind in (*_MAPPINGS, "defaultdict", "object"):
                for key, item in parts:
                    (vars(made) if kind == "object" else made)[self.unpack(key)] = self.unpack(item)
        return self.made[k]

    def _new(self, kind: str, parts: Any, name: str = "") -> Any:
        match kind:
            case "cells":
                return parts
            case "dtype" | "device":
                return as_dtype(parts) if kind == "dtype" else device(parts)
            case "defaultdict":
                return collections.defaultdict(_FACTORIES[name])
            case "partial":
                function, args, keywords, own = map(self.unpack, parts)
                vars(made := functools.partial(function, *args, **keywords)).update(own)
                return made
            case "name":
                return _needed(parts)
            case "object":
                return (
                    SimpleNamespace() if _needed(name) is SimpleNamespace else object.__new__(_needed(name))
                )
        if kind in _MAPPINGS:
            return _MAPPINGS[kind]()
        return [] if kind == "list" else _SEQUENCES[kind](map(self.unpack, parts))


def _needed(name: str) -> Any:
    if (found := _find(name)) is None:
        raise UnsupportedError(
            f"This file needs {name.replace(':', '.'):.200}, which this program has not defined, or which a "
            "file may not name. load imports nothing: define or import the model's classes first."
        )
    return found


def save(obj: Any, f: Any, **options: Any) -> None:
    """Write tensors, plain values, and whole models, optimizers and data sets."""
    packer = _Packer()
    packer.pack(obj)
    is_plain = all(row[0] in _IN_ANY_FILE for row in packer.rows)
    files.save(obj if is_plain else {_TABLE: packer.rows}, f, **options)


def load(f: Any, map_location: Any = None, *, weights_only: bool | None = None, **options: Any) -> Any:
    """Read what `save` wrote. As in PyTorch, a whole model needs `weights_only=False`."""
    found = files.load(f, map_location, **options)
    if not isinstance(found, dict) or list(found) != [_TABLE]:
        return found
    try:
        names = [row[-1] for row in found[_TABLE] if row[0] in ("object", "name", "partial")]
        if not names or weights_only is False:
            return _Unpacker(found[_TABLE]).unpack([0])
    except UnsupportedError:
        raise
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise ArgumentError(
            f"This file is damaged: its table of objects makes no sense ({error})."
        ) from error
    raise UnsupportedError(
        f"This file holds a whole {str(names[0]).rpartition(':')[2]:.200}, and not only weights. "
        "If you trust it, call torch.load(..., weights_only=False)."
    )
