"""Find all that a function can get at: through its arguments, its closure, its globals and their parts.

Each thing is known by the way to it, such as `model._modules["fc"]._parameters["weight"]`. A replay takes
that way again, and so finds today's weight even if it has been replaced.
"""

from __future__ import annotations

import enum
import functools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..nn import Module, UninitializedBuffer, UninitializedParameter
from ..tensors.base import TensorBase
from ..tensors.generators import Generator
from .code import PACKAGE, is_library, names_in

MOST_ITEMS, MOST_PLACES = 20_000, 200_000  # of one list or dict, and in all
_SMALL_ARRAY = 65_536  # bytes. The numbers of a NumPy array up to this size are a guard
CONTAINERS = (dict, list, tuple, deque)
_PLAIN = (int, float, str, bytes, np.generic, range, slice, enum.Enum)
_CODE = (FunctionType, ModuleType, type)


@dataclass(eq=False)
class Place:
    """`thing` is `parent.thing[key]`, or that attribute of it. The roots are the call's parts."""

    parent: Place | None
    key: Any
    is_item: bool
    thing: Any
    is_strict: bool  # is every plain value here a guard? So it is in arguments, modules and optimizers
    first: Place | None = None  # where the same thing was found before
    keys: tuple[Any, ...] | None = None  # of its items or attributes, if it was opened
    array: Any = None  # of a tensor, when it was found
    node: Any = None
    contents: Any = None  # of a set or a small NumPy array, when it was found

    @functools.cached_property
    def path(self) -> tuple[Any, ...]:
        key = self.key if is_plain(self.key) else ("id", id(self.key))
        return (*(self.parent.path if self.parent else ()), key)

    @property
    def way(self) -> list[Place]:
        return [*(self.parent.way if self.parent else ()), self]

    @property
    def word(self) -> str:
        """How code refers to it: "x" for a variable, and ".x" for an attribute or a key."""
        is_variable = self.key == "cell_contents" or (self.parent and self.parent.key == "__globals__")
        return self.words[0] if is_variable else f".{self.key}" if type(self.key) is str else ""

    @property
    def words(self) -> list[str]:
        """What a person would call it: ["model", "fc", "weight"]."""
        if self.key == "cell_contents":
            function, _, cell, _ = self.way[-4:]
            return [function.thing.__code__.co_freevars[cell.key]]
        if self.parent is None or self.parent.key == "__globals__":
            return [str(self.key)]
        is_told = isinstance(self.key, str | int) and (self.key == "_grad" or str(self.key)[:1] != "_")
        return [*self.parent.words, str(self.key).strip("_")] if is_told else self.parent.words


def is_plain(thing: Any) -> bool:
    if type(thing) is tuple:
        return all(map(is_plain, thing))
    return thing is None or isinstance(thing, _PLAIN)


def is_record(thing: Any) -> bool:
    """Is it just its attributes, so that it can be made again from them?"""
    return type(thing) is SimpleNamespace or (is_dataclass(type(thing)) and not is_ours(thing))


def contents_of(thing: Any) -> Any:
    """A copy to compare with later, of what can change but is not searched."""
    if isinstance(thing, np.ndarray) and thing.nbytes <= _SMALL_ARRAY:
        return thing.shape, thing.dtype, thing.tobytes()
    return frozenset(thing) if isinstance(thing, set) else None


def is_users_part(thing: Any, key: Any) -> bool:
    """Is this an attribute that only the user's own code would read? `training` is read by every layer."""
    if isinstance(thing, CONTAINERS) or type(key) is not str or key[:1] == "_" or key == "training":
        return False
    ours = [kind for kind in type(thing).__mro__ if kind.__module__.partition(".")[0] == PACKAGE]
    return _is_users_class(type(thing)) and all(kind in Module.__mro__ for kind in ours)


def is_ours(thing: Any) -> bool:
    """A module, an optimizer or the like."""
    return any(kind.__module__.partition(".")[0] == PACKAGE for kind in type(thing).__mro__)


def has_tensors(thing: Any, depth: int = 4) -> bool:
    if isinstance(thing, CONTAINERS) and depth:
        return any(has_tensors(x, depth - 1) for x in (thing.values() if isinstance(thing, dict) else thing))
    if depth and not isinstance(thing, (TensorBase, *_CODE)) and not is_plain(thing):
        return has_tensors(attributes_of(thing), depth)
    return isinstance(thing, TensorBase)


def attributes_of(thing: Any) -> dict[str, Any]:
    slots = [name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ())]
    names = [*getattr(thing, "__dict__", ()), *(name for name in slots if name[:2] != "__")]
    return dict(_existing(thing, names))


class Reach:
    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.places: dict[Any, Place] = {}  # by path, nearest first
        self.first: dict[int, Place] = {}  # by the id of the thing
        self.lazy = 0  # how many of the places have a weight that has no shape yet
        self._words: set[str] = set()  # of the user's code that was met
        roots = {"args": args, "kwargs": kwargs, "function": function}
        waiting = deque(Place(None, key, False, thing, key != "function") for key, thing in roots.items())
        while waiting and len(self.places) < MOST_PLACES:
            place = waiting.popleft()
            self.places[place.path], thing = place, place.thing
            if isinstance(thing, UninitializedParameter | UninitializedBuffer):
                self.lazy += 1
            elif isinstance(thing, TensorBase) and hasattr(thing, "array"):
                place.array, place.node = thing.array, thing.node
            place.contents = contents_of(thing)
            if place.parent is None or place.key == "__globals__":
                waiting += self._parts(place)
            elif not is_plain(thing):
                first = self.first.setdefault(id(thing), place)
                place.first = None if first is place else first
                waiting += [] if place.first else self._parts(place)

    def changed(self, old: Place) -> bool:
        """Has another thing taken a place that an earlier search found?"""
        new = self.places.get(old.path)
        if new is None or new.thing is old.thing:
            return new is None
        if isinstance(old.thing, MethodType):  # it is a new object each time that it is looked up
            return old.thing != new.thing
        return not (is_plain(old.thing) and is_plain(new.thing) and repr(old.thing) == repr(new.thing))

    def _parts(self, place: Place) -> list[Place]:
        thing = place.thing
        if place.key == "__globals__" and place.parent:
            names = sorted(names_in(place.parent.thing.__code__).variables & thing.keys())
            place.keys = tuple(names)
            return [Place(place, name, True, thing[name], False) for name in names]
        if isinstance(thing, CONTAINERS):
            items = dict(thing.items() if isinstance(thing, dict) else enumerate(thing))
            place.keys = tuple(items)
            items = items if len(items) <= MOST_ITEMS else {}
            return [Place(place, key, True, item, place.is_strict) for key, item in items.items()]
        parts = dict(_existing(thing, self._attributes(thing)))
        is_object = hasattr(type(thing), "__weakref__") or is_record(thing)
        if is_object and not isinstance(thing, (TensorBase, Generator, *_CODE)):
            place.keys = tuple(parts)
        is_strict = (place.is_strict or is_ours(thing)) and not isinstance(thing, _CODE)
        loose = {"__class__", *(key for key in parts if is_strict and is_users_part(thing, key))}
        return [Place(place, key, False, part, is_strict and key not in loose) for key, part in parts.items()]

    def _attributes(self, thing: Any) -> list[str]:
        """A library's globals and classes are taken never to change."""
        if isinstance(thing, TensorBase):
            return ["_grad"]
        if isinstance(thing, FunctionType):
            if is_library(thing.__code__.co_filename):
                return ["__closure__"]
            self._words |= names_in(thing.__code__).all
            return ["__closure__", "__globals__", "__defaults__", "__kwdefaults__", *vars(thing)]
        if isinstance(thing, ModuleType):
            file = vars(thing).get("__file__")
            return sorted(self._words & vars(thing).keys()) if file and not is_library(file) else []
        if isinstance(thing, type):
            own = (pair for kind in thing.__mro__ if _is_users_class(kind) for pair in vars(kind).items())
            return [key for key, part in own if key[:2] != "__" or isinstance(part, FunctionType)]
        if isinstance(thing, MethodType | functools.partial | property | CellType):
            return ["__self__", "__func__", "func", "args", "keywords", "fget", "cell_contents"]
        if isinstance(thing, Generator | np.ndarray):
            return []
        if hasattr(type(thing), "reachable"):  # another compiled function, whose programs are its own affair
            return list(thing.reachable)
        return [*attributes_of(thing), *["__class__"] * _is_users_class(type(thing))]


def _existing(thing: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        try:
            yield name, getattr(thing, name)
        except (AttributeError, ValueError):  # an empty slot, or an empty cell
            continue


def _is_users_class(kind: type) -> bool:
    files = [part.__code__.co_filename for part in vars(kind).values() if isinstance(part, FunctionType)]
    is_python = bool(kind.__flags__ & 512)  # and not written in C
    is_theirs = bool(files) and all(map(is_library, files)) and not hasattr(kind, "__dataclass_fields__")
    return is_python and not is_theirs and kind.__module__.partition(".")[0] != PACKAGE
