"""Hold JSON from a file to the types of schema.py."""

import functools
import reprlib
import types
import typing
from typing import Any, Literal

_hints = functools.cache(typing.get_type_hints)


def check(thing: Any, kind: Any, where: str = "trace") -> None:
    """Raise a TypeError that says where `thing` is not a `kind`. Keys that the schema lacks are let be."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        kind = next((option for option in inner if _looks_like(thing, option)), inner[0])
        return check(thing, kind, where)
    if not _looks_like(thing, kind):
        raise TypeError(f"{where} cannot be {reprlib.repr(thing)}")
    if typing.is_typeddict(kind):
        for key, own in _hints(kind).items():
            if key in thing:
                check(thing[key], own, f"{where}.{key}")
            elif key in kind.__required_keys__:
                raise TypeError(f"{where} has no {key}")
    elif origin is dict:
        for key, each in thing.items():
            check(each, inner[1], f"{where}.{key}")
    elif origin in (list, tuple):
        for k, each in enumerate(thing):
            check(each, inner[k if origin is tuple else 0], f"{where}[{k}]")


def _looks_like(thing: Any, kind: Any) -> bool:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return thing in inner
    if origin is tuple:
        return isinstance(thing, list | tuple) and len(thing) == len(inner)
    return isinstance(
        thing, dict if typing.is_typeddict(kind) else int | float if kind is float else origin or kind
    )
