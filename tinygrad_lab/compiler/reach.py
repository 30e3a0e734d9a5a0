"""Find all that a function can get at: through its arguments, its closure, its globals and their parts.

Each thing is known by the way to it, such as `model._modules["fc"]._parameters["weight"]`. A replay takes
that way again, and so finds today's weight even if it has been replaced.
"""

from __future__ import annotations

import functools
import os
import sysconfig
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..tensors.base import TensorBase, stored_grad
from ..tensors.generators import Generator

MOST_ITEMS, MOST_PLACES = 20_000, 200_000  # of one list or dict, and in all
_FEW = 8  # a list this short may hold settings; a longer one is taken to hold data
_PACKAGE = __name__.partition(".")[0]
_LIBRARIES = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib") + os.sep)


@dataclass(eq=False)
class Place:
    """`thing` is `parent.thing[key]`, or that attribute of it."""

    parent: Place | None
    key: Any
    is_item: bool
    thing: Any
    is_strict: bool = (
        False  # is every plain value here a guard? So it is in arguments, modules and optimizers
    )
    is_named: bool = False  # is it a variable that the code names?
    first: Place | None = None  # where the same thing was found before
    keys: tuple[Any, ...] | None = None  # of its parts, if it was opened
    was: Any = None  # of a tensor: its array, and its node

    @functools.cached_property
    def path(self) -> tuple[Any, ...]:
        key = self.key if is_plain(self.key) else ("id", id(self.key))
        return (*(self.parent.path if self.parent else ()), key)

    @property
    def words(self) -> list[str]:
        """What a person would call it: ["model", "fc", "weight"]."""
        if self.key == "cell_contents" and self.parent and self.parent.parent and self.parent.parent.parent:
            return [self.parent.parent.parent.thing.__code__.co_freevars[self.parent.key]]
        if self.parent is None or self.parent.key == "__globals__":
            return [str(self.key)]
        is_quiet = not isinstance(self.key, str | int) or (str(self.key)[:1] == "_" and self.key != "_grad")
        return self.parent.words if is_quiet else [*self.parent.words, str(self.key).strip("_")]


def is_plain(thing: Any) -> bool:
    if type(thing) is tuple:
        return all(map(is_plain, thing))
    return thing is None or isinstance(thing, int | float | str | bytes | np.generic | range | slice)


def is_ours(thing: Any) -> bool:
    """A module, an optimizer or the like."""
    return any(kind.__module__.partition(".")[0] == _PACKAGE for kind in type(thing).__mro__)


def is_library(file: str) -> bool:
    return "-packages" in file or file.startswith(_LIBRARIES)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _codes(inner) if isinstance(inner, CodeType) else ()


class Reach:
    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.words: set[str] = set()  # every name and string in the user's code that was met
        self.places: list[Place] = []
        self.first: dict[int, Place] = {}  # by the id of the thing
        roots = {"args": args, "kwargs": kwargs, "function": function}
        waiting = deque(
            Place(None, key, False, thing, key != "function", True) for key, thing in roots.items()
        )
        while waiting and len(self.places) < MOST_PLACES:
            self.places.append(place := waiting.popleft())
            if isinstance(place.thing, TensorBase):
                place.was = place.thing.array, place.thing.node
            if not is_plain(place.thing) or place.parent is None:
                first = self.first.setdefault(id(place.thing), place)
                place.first = None if first is place or place.key == "__globals__" else first
                waiting += [] if place.first else self._parts(place)

    def _parts(self, place: Place) -> list[Place]:
        thing, is_strict = place.thing, place.is_strict
        if place.key == "__globals__" and place.parent:
            names = {name for code in _codes(place.parent.thing.__code__) for name in code.co_names}
            return [
                Place(place, name, True, thing[name], False, True) for name in sorted(names & thing.keys())
            ]
        if isinstance(thing, dict | list | tuple | deque):
            if len(thing) > MOST_ITEMS:
                return []
            items = dict(thing.items() if isinstance(thing, dict) else enumerate(thing))
            place.keys, is_named = tuple(items), not isinstance(thing, dict) and len(items) <= _FEW
            is_named |= place.key == "__closure__"
            return [Place(place, key, True, item, is_strict, is_named) for key, item in items.items()]
        own, is_strict = self._attributes(thing), is_strict or is_ours(thing)
        if hasattr(thing, "__dict__") and not isinstance(
            thing, TensorBase | ModuleType | type | FunctionType
        ):
            place.keys = tuple(vars(thing))
        is_code = isinstance(thing, type | ModuleType | FunctionType)
        return [
            Place(place, key, False, part, is_strict and not is_code and key != "__class__", _is_wiring(key))
            for key, part in own.items()
        ]

    def _attributes(self, thing: Any) -> dict[str, Any]:
        if isinstance(thing, TensorBase):
            return {"_grad": stored_grad(thing)}
        if isinstance(thing, FunctionType):
            is_users = not is_library(thing.__code__.co_filename)
            for code in _codes(thing.__code__) if is_users else ():
                self.words |= {*code.co_names, *(text for text in code.co_consts if isinstance(text, str))}
            names = ["__closure__", *["__globals__", "__defaults__", "__kwdefaults__"] * is_users]
        elif isinstance(thing, ModuleType):
            is_users = not is_library(getattr(thing, "__file__", None) or _LIBRARIES[0])
            names = sorted(self.words & vars(thing).keys()) if is_users else []
        elif isinstance(thing, type):
            own = (vars(kind) for kind in thing.__mro__ if _is_users_class(kind))
            names = [key for parts in own for key, part in parts.items() if _is_class_part(key, part)]
        elif isinstance(thing, MethodType | functools.partial | property):
            names = ["__self__", "__func__", "func", "args", "keywords", "fget"]
        elif isinstance(thing, Generator | np.ndarray):
            names = []
        elif hasattr(type(thing), "is_opaque"):  # another compiled function's programs
            names = ["function"]
        else:
            slots = [name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ())]
            names = [*getattr(thing, "__dict__", ()), *(name for name in slots if name[:2] != "__")]
            names = ["cell_contents"] if type(thing).__name__ == "cell" else names
            names += ["__class__"] * _is_users_class(type(thing))
        return dict(_existing(thing, names))


def _existing(thing: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        try:
            yield name, getattr(thing, name)
        except (AttributeError, ValueError):  # an empty slot, or an empty cell
            continue


def _is_wiring(key: str) -> bool:
    return key.startswith("__") or key in ("cell_contents", "func", "args", "keywords", "fget")


def _is_class_part(key: str, part: Any) -> bool:
    return key == "__call__" or (key[:2] != "__" and type(part).__name__ != "member_descriptor")


@functools.lru_cache(maxsize=256)
def _is_users_class(kind: type) -> bool:
    codes = [part.__code__ for part in vars(kind).values() if isinstance(part, FunctionType)]
    has_library_code = any(is_library(code.co_filename) for code in codes if code.co_name != "__repr__")
    is_python = bool(kind.__flags__ & 512)  # and not written in C
    return is_python and not has_library_code and kind.__module__.partition(".")[0] != _PACKAGE
