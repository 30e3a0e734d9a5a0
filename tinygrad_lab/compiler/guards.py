"""What a program takes for granted, as tests that `fetch` runs before each replay.

Inputs must keep their types. Plain values must stay as they were: all those in arguments, modules and
optimizers, and any other that the code names, unless the call itself changes it.
"""

from collections.abc import Collection
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from ..tensors.base import TensorBase
from .binding import Binding
from .code import is_library, names_in
from .reach import CONTAINERS, Place, Reach, has_tensors, is_plain

_FEW = 8  # a list this short may hold settings; a longer one is taken to hold data
_SMALL_ARRAY = 65_536  # bytes. The numbers of a NumPy array up to this size are a guard


def owner(array: Any) -> int:
    """Equal for arrays in one block of memory."""
    return id(array if array.base is None else array.base)


def guard_type(binding: Binding, place: Place) -> None:
    """A tensor's strides decide which of its reshapes are views, so they are part of its type."""
    a, was = binding.array(place), place.array
    tests = [f"type({a}) is {binding.constant(type(was))}", f"{a}.shape == {was.shape}"]
    tests += [f"({a}.dtype is {binding.constant(was.dtype)} or {a}.dtype == {binding.constant(was.dtype)})"]
    binding.require(" and ".join(tests + [f"{a}.strides == {was.strides}"] * (was.size > 1)), place)


def guard_input(binding: Binding, holders: list[Place]) -> None:
    """`holders` are tensors with the very same array."""
    for place in holders:
        guard_type(binding, place)
        node = f"{binding.name(place)}.node"
        if place.node is None or place.node.op is not None:
            binding.require(f"{node} is None" if place.node is None else f"{node}.op is not None", place)
        else:
            binding.require(f"{node}.op is None and bool({node}.hooks) is {bool(place.node.hooks)}", place)
        if place is not holders[0]:
            binding.require(f"{binding.array(place)} is {binding.array(holders[0])}", place)


def guard_sharing(binding: Binding, inputs: list[Place]) -> None:
    """Inputs must share memory with one another just as they did."""
    first: dict[int, str] = {}
    function, about = binding.constant(owner), "which tensors share memory"
    for place in inputs:
        if (other := first.setdefault(owner(place.array), binding.array(place))) != binding.array(place):
            binding.require(f"{function}({binding.array(place)}) == {function}({other})", about)
    if len(first) > 1:
        owners = f"{{id(a if a.base is None else a.base) for a in ({', '.join(first.values())})}}"
        binding.require(f"len({owners}) == {len(first)}", about)


def guard_settings(
    binding: Binding, after: Reach, inputs: list[Place], ran: set[CodeType], read: Collection[tuple[int, str]]
) -> None:
    """`ran` is the code that the call ran. `read` has the items that are inputs, as (id of the dict, key)."""
    ways, named = {step for place in inputs for step in place.way}, _named(binding.reach, ran)
    for place in binding.reach.places.values():
        parent, new = place.parent, after.places.get(place.path)
        if place.key == "_grad" or (parent and place.is_item and (id(parent.thing), place.key) in read):
            continue
        is_carried = place.key == "training" or has_tensors([place.thing, new and new.thing])
        is_wanted = place.is_strict or place in named or place in ways or place.first in ways
        if is_wanted and (is_carried or not after.changed(place)):
            _guard_value(binding, place)
            is_steady = (
                place.is_strict or place in ways or (new and len(new.keys or ()) == len(place.keys or ()))
            )
            if isinstance(place.thing, CONTAINERS) and place.keys is not None and is_steady:
                _guard_keys(binding, place, place.keys)


def _named(reach: Reach, ran: set[CodeType]) -> set[Place]:
    """The places that the code which ran has a name for, at every step of the way to them."""
    functions = [place.thing for place in reach.first.values() if isinstance(place.thing, FunctionType)]
    codes = ran or {getattr(place.thing, "__code__", None) for place in reach.places.values()} - {None}
    users = [names_in(code) for code in codes if code and not is_library(code.co_filename)]
    values, every = ({word for names in users for word in getattr(names, kind)} for kind in ("values", "all"))
    idle = {id(f) for f in functions if f.__code__ not in codes and not is_library(f.__code__.co_filename)}
    named: set[Place] = set()
    for place in reach.places.values():
        parent, key, thing = place.parent, place.key, place.thing
        if parent is None or (isinstance(thing, FunctionType) and thing.__code__ in codes):
            named.add(place)
        elif (parent in named or parent.is_strict) and id(parent.thing) not in idle:
            is_wiring = isinstance(parent.thing, FunctionType | MethodType | CellType) or parent.key in _LISTS
            is_short = type(key) is int and len(parent.keys or ()) <= _FEW
            is_word = type(key) is str and (key in (every if callable(thing) else values) or key in _WIRING)
            if is_wiring or is_short or is_word or (place.is_item and type(key) is str and key in every):
                named.update([place, *(place.first.way if place.first else ())])
    return named


_LISTS = ("__globals__", "__closure__", "__defaults__", "__kwdefaults__", "keywords")
_WIRING = ("__class__", "func", "args", "keywords")


def _guard_value(binding: Binding, place: Place) -> None:
    """The same number, or an object of the same kind."""
    thing, x, constant = place.thing, binding.name(place), binding.constant
    if place.first is not None:
        binding.require(f"{x} is {binding.name(place.first)}", place)
    elif is_plain(thing) and place.parent:  # by repr, since 1 == 1.0 == True and NaN != NaN
        binding.require(f"{x} is {constant(thing)} or {constant(_spelled)}({x}) == {repr(thing)!r}", place)
    elif isinstance(thing, TensorBase):
        guard_type(binding, place) if place.array is not None else binding.require("False", place)
    elif isinstance(thing, FunctionType):
        binding.require(f"{x}.__code__ is {constant(thing.__code__)}", place)
    elif isinstance(thing, np.ndarray) and thing.nbytes <= _SMALL_ARRAY:
        now = constant((thing.shape, thing.dtype, thing.tobytes()))
        binding.require(f"({x}.shape, {x}.dtype, {x}.tobytes()) == {now}", place)
    elif place.keys is not None or isinstance(thing, MethodType | CellType) or place.key == "__globals__":
        binding.require(f"type({x}) is {constant(type(thing))}", place)
    else:
        binding.require(f"{x} is {constant(thing)} or ({x} == {constant(thing)}) is True", place)


def _spelled(thing: Any) -> str | None:
    return repr(thing) if is_plain(thing) else None


def _guard_keys(binding: Binding, place: Place, keys: tuple[Any, ...]) -> None:
    x = binding.name(place)
    if isinstance(place.thing, dict) and keys and all(map(is_plain, keys)):
        binding.require(f"tuple({x}) == {binding.constant(keys)}", place)
    else:
        binding.require(f"len({x}) == {len(keys)}", place)
