"""Tie a program to the Python around it, by two small generated functions.

`fetch` takes the way to each input again, and gives None if a *guard* fails: if anything that the program
took for granted is no longer so. `deliver` leaves the results where the plain call would have left them.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ..core.record import wrap
from ..tensors.base import TensorBase
from ..tensors.generators import Generator
from ..tensors.writes import mutable
from .reach import Place, Reach, is_plain

_SMALL_ARRAY = 65_536  # bytes. The numbers of a NumPy array up to this size are a guard


def owner(array: Any) -> int:
    """Equal for arrays in one block of memory."""
    return id(array if array.base is None else array.base)


def _is_still_a_leaf(node: Any) -> bool:
    return node is not None and node.op is None and not node.hooks


class Binding:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self._globals: dict[str, Any] = {"np": np, "wrap": wrap, "mutable": mutable, "owner": owner}
        self._globals["is_leaf"] = _is_still_a_leaf
        self._names: dict[Place, str] = {}
        self._fetch: list[str] = []
        self._deliver: list[str] = []
        self._handed: dict[str, None] = {}  # what `fetch` passes to `deliver`
        self._arrays: list[str] = []
        self._typed: set[Place] = set()

    def constant(self, thing: Any) -> str:
        self._globals[name := f"c{len(self._globals)}"] = thing
        return name

    def _at(self, place: Place, holder: str) -> str:
        """The expression for a place, given the name of its parent."""
        if not place.is_item:
            return f"{holder}.{place.key}" if place.key.isidentifier() else f"vars({holder})[{place.key!r}]"
        if type(place.key) in (str, int):
            return f"{holder}[{place.key!r}]"
        is_found = isinstance(place.key, TensorBase) and id(place.key) in self.reach.first
        key = self.name(self.reach.first[id(place.key)]) if is_found else self.constant(place.key)
        return f"{holder}[{key}]"

    def name(self, place: Place) -> str:
        """The variable that `fetch` has this place's thing in."""
        if place.parent is None:
            return str(place.key)
        if place not in self._names:
            way = self._at(place, self.name(place.parent))
            if type(place.parent.thing).__name__ == "defaultdict":  # looking must not add a key
                way = f"{way[:-1].replace('[', '.get(', 1)})"
            self._names[place] = f"v{len(self._names)}"
            self._fetch.append(f"{self._names[place]} = {way}")
        return self._names[place]

    def handed(self, place: Place) -> str:
        self._handed[name := self.name(place)] = None
        return name

    def require(self, place: Place, test: str) -> None:
        """`test` has {} for the place."""
        name = self.name(place)
        self._fetch.append(f"if not ({test.replace('{}', name)}): return {'.'.join(place.words)!r}")

    def guard(self, place: Place) -> None:
        """That the thing here is as it was: the same value, or an object of the same kind and parts."""
        thing = place.thing
        if place.first is not None:
            self.require(place, f"{{}} is {self.name(place.first)}")
        elif is_plain(thing):
            same = self.constant(thing)
            self.require(place, f"{{}} is {same} or (repr({{}}) == {repr(thing)!r})")
        elif isinstance(thing, TensorBase):
            self.guard_type(place)
        elif isinstance(thing, FunctionType):
            self.require(place, f"{{}}.__code__ is {self.constant(thing.__code__)}")
        elif isinstance(thing, np.ndarray) and thing.nbytes <= _SMALL_ARRAY:
            now = self.constant((thing.shape, thing.dtype, thing.tobytes()))
            self.require(place, f"({{}}.shape, {{}}.dtype, {{}}.tobytes()) == {now}")
        elif (place.keys is None and not isinstance(thing, MethodType)) or isinstance(thing, Generator):
            is_wiring = type(thing).__name__ == "cell" or place.key == "__globals__"
            same = "" if is_wiring else self.constant(thing)
            self._fetch += (
                []
                if is_wiring
                else [
                    f"if {self.name(place)} is not {same} and {self.name(place)} != {same}: return {'.'.join(place.words)!r}"
                ]
            )
        else:
            self.require(place, f"type({{}}) is {self.constant(type(thing))}")

    def guard_size(self, place: Place) -> None:
        if isinstance(place.thing, dict | list | tuple) and place.keys is not None:
            is_ordered = (
                isinstance(place.thing, dict) and len(place.keys) > 1 and all(map(is_plain, place.keys))
            )
            same = (
                f"tuple({{}}) == {self.constant(place.keys)}"
                if is_ordered
                else f"len({{}}) == {len(place.keys)}"
            )
            self.require(place, same)

    def guard_type(self, place: Place) -> None:
        """A tensor's strides decide which of its reshapes are views, so they are part of its type."""
        if place not in self._typed:
            self._typed.add(place)
            array, name = place.was[0], self.name(place)
            self._fetch.append(f"{name}a = {name}.array")
            layout = f" and {{}}a.strides == {array.strides}" if array.size > 1 else ""
            kind, dtype = self.constant(type(array)), self.constant(array.dtype)
            self.require(
                place,
                f"type({{}}a) is {kind} and {{}}a.dtype == {dtype} and {{}}a.shape == {array.shape}{layout}",
            )

    def add_input(self, place: Place, others: list[Place], is_written: bool) -> None:
        """`others` are more tensors with the very same array."""
        for each in (place, *others):
            self.guard_type(each)
            node = each.was[1]
            is_leaf = node is not None and node.op is None
            self.require(
                each, "{}.node is None" if node is None else "is_leaf({}.node)" if is_leaf else "{}.grad_fn"
            )
        for other in others:
            self.require(other, f"{{}}a is {self.name(place)}a")
        self._arrays.append(f"{self.name(place)}a")
        if is_written:
            self._deliver.insert(0, f"mutable({self.handed(place)})")

    def add_setting(self, place: Place, key: str) -> None:
        self._arrays.append(f"np.array(float({self.name(place)}[{key!r}]))")

    def guard_sharing(self, places: list[Place]) -> None:
        """Inputs must share memory with one another just as they did."""
        first: dict[int, Place] = {}
        for place in places:
            if (other := first.setdefault(owner(place.was[0]), place)) is not place:
                self.require(place, f"owner({{}}a) == owner({self.name(other)}a)")
        if len(first) > 1:
            arrays = ", ".join(f"{self.name(place)}a" for place in first.values())
            owners = f"{{id(a if a.base is None else a.base) for a in ({arrays})}}"
            self._fetch.append(f"if len({owners}) != {len(first)}: return 'which tensors share memory'")

    def store(self, place: Place, value: str) -> None:
        assert place.parent is not None
        self.handed(place.parent)
        if isinstance(place.key, TensorBase):
            self.handed(self.reach.first[id(place.key)])
        self.then(f"{self._at(place, self.name(place.parent))} = {value}")

    def then(self, statement: str) -> None:
        self._deliver.append(statement)

    def functions(self, returned: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """`fetch(function, args, kwargs)` gives the inputs and what is handed on, or names what has changed."""
        handed = "".join(f"{name}, " for name in self._handed)
        touches = [line for line in self._deliver if line.startswith("mutable(")]
        lines = [
            "def fetch(function, args, kwargs):",
            "  try:",
            *(f"    {line}" for line in [*self._fetch, f"arrays = [{', '.join(self._arrays)}]"]),
            "  except (AttributeError, LookupError, TypeError, ValueError):",
            "    return 'what the function can reach'",
            f"  return arrays, ({handed})",
            "def deliver(run, arrays, handed):",
            f"  ({handed}) = handed",
            *(f"  {line}" for line in touches),
            "  out = run(*arrays)",
            *(f"  {line}" for line in self._deliver if not line.startswith("mutable(")),
            f"  return {returned}",
        ]
        exec("\n".join(lines), self._globals)
        return self._globals.pop("fetch"), self._globals.pop("deliver")
