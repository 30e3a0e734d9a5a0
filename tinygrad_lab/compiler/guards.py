"""What a program takes for granted, as tests that `fetch` runs before each replay.

Inputs must keep their types. Plain values must stay as they were: all those in arguments, layers and
optimizers, and any other that the code names, unless the call itself changes it.
"""

import copy
from collections.abc import Collection
from types import CellType, FunctionType, MethodType
from typing import Any

from ..tensors.base import TensorBase
from .binding import Binding
from .mentions import FEW, Mentions
from .reach import CONTAINERS, Place, Reach, contents_of, has_tensors, is_plain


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
    binding: Binding, after: Reach, inputs: list[Place], mentions: Mentions, read: Collection[tuple[int, str]]
) -> None:
    """`read` has the optimizers' settings that are inputs, as (id of the group, key)."""
    ways = {step for place in inputs for step in place.way}
    for place in binding.reach.places.values():
        if place.key == "_grad" or (_is_free_to_move(place, read) and place.key not in mentions.names.values):
            continue
        if not (place in mentions.named or place in ways or place.first in ways):
            continue
        new = after.places.get(place.path)
        if (
            after.changed(place)
            and place.key != "training"
            and not has_tensors([place.thing, new and new.thing])
        ):
            continue
        _guard_value(binding, place)
        is_steady = place.is_strict or place in ways or (new and len(new.keys or ()) == len(place.keys or ()))
        if is_steady and place.keys is not None and place.key != "__globals__":
            _guard_keys(binding, place, place.keys, is_whole=place in mentions.whole)


def _is_free_to_move(place: Place, read: Collection[tuple[int, str]]) -> bool:
    """Is it a setting that schedules change, and either an input or of an optimizer that took no step?"""
    group = place.parent and place.parent.thing
    if place.key not in ("lr", "momentum", "betas") or not isinstance(group, dict) or "params" not in group:
        return False
    return is_plain(place.thing) and ((id(group), place.key) in read or (id(group), "lr") not in read)


def _guard_value(binding: Binding, place: Place) -> None:
    """The same number, or an object of the same kind."""
    thing, x, constant = place.thing, binding.name(place), binding.constant
    if place.first is not None:
        binding.require(f"{x} is {binding.name(place.first)}", place)
    elif is_plain(thing) and place.parent:  # by repr, since 1 == 1.0 == True and NaN != NaN
        binding.require(f"{x} is {constant(thing)} or {constant(_spelled)}({x}) == {repr(thing)!r}", place)
    elif place.array is not None:
        guard_type(binding, place)
    elif isinstance(thing, TensorBase):  # it has no shape yet
        binding.require(f"type({x}) is {constant(type(thing))}", place)
    elif isinstance(thing, FunctionType):
        binding.require(f"{x}.__code__ is {constant(thing.__code__)}", place)
    elif place.contents is not None:
        binding.require(f"{constant(contents_of)}({x}) == {constant(place.contents)}", place)
    elif place.keys is not None or isinstance(thing, MethodType | CellType):
        binding.require(f"type({x}) is {constant(type(thing))}", place)
    else:
        binding.require(f"{x} is {constant(thing)} or ({x} == {constant(thing)}) is True", place)


def _spelled(thing: Any) -> str | None:
    return repr(thing) if is_plain(thing) else None


def _is_table(thing: Any) -> bool:
    parts = thing.values() if isinstance(thing, dict) else thing
    return all(is_plain(x) or (type(x) is list and all(map(is_plain, x))) for x in parts)


def _guard_keys(binding: Binding, place: Place, keys: tuple[Any, ...], is_whole: bool) -> None:
    """Nothing has been added or taken away. A long table of plain values is compared in one go."""
    x, thing = binding.name(place), place.thing
    if not isinstance(thing, CONTAINERS):
        if hasattr(thing, "__dict__") and not isinstance(thing, MethodType):
            binding.require(f"len({x}.__dict__) == {len(vars(thing))}", place)
    elif is_whole and len(keys) > FEW and _is_table(thing):
        binding.require(f"{x} == {binding.constant(copy.deepcopy(thing))}", place)
    elif isinstance(thing, dict) and keys and all(map(is_plain, keys)):
        binding.require(f"tuple({x}) == {binding.constant(keys)}", place)
    else:
        binding.require(f"len({x}) == {len(keys)}", place)
