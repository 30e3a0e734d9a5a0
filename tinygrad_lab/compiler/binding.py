"""Tie a program to the Python around it, by two small generated functions.

`fetch` takes the way to each input again. It gives up if a *guard* fails: if anything that the program took
for granted is no longer so. `deliver` runs the program, and leaves its results where the plain call would.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.record import wrap
from ..tensors.writes import mutable
from .reach import Place, Reach


class Binding:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.arrays: list[str] = []  # an expression for each input of the program
        self.before: list[str] = []  # the statements of `deliver`, before and after the program has run
        self.made: list[str] = []  # those that make the results, which come first after it
        self.after: list[str] = []
        self._globals: dict[str, Any] = {"np": np, "wrap": wrap, "mutable": mutable}
        self._names: dict[Any, str] = {}
        self._fetch: dict[str, None] = {}  # its lines, each once
        self._handed: dict[str, None] = {}  # what `fetch` passes on to `deliver`

    def constant(self, thing: Any) -> str:
        name = f"c{id(thing)}"
        self._globals[name] = thing
        return name

    def name(self, place: Place) -> str:
        """The variable that `fetch` puts this place's thing in."""
        if place.parent is None:
            return str(place.key)
        if place not in self._names:
            is_lazy = isinstance(place.parent.thing, defaultdict)  # looking must not add a key
            way = f"{self.name(place.parent)}.get({self._key(place)})" if is_lazy else self._way(place)
            self._names[place] = f"v{len(self._names)}"
            self._fetch[f"{self._names[place]} = {way}"] = None
        return self._names[place]

    def array(self, place: Place) -> str:
        """The variable for a tensor's array."""
        self._fetch[f"{self.name(place)}a = {self.name(place)}.array"] = None
        return f"{self.name(place)}a"

    def _way(self, place: Place) -> str:
        assert place.parent is not None
        holder = self.name(place.parent)
        if not place.is_item and place.key.isidentifier():
            return f"{holder}.{place.key}"
        return f"{holder if place.is_item else f'vars({holder})'}[{self._key(place)}]"

    def _key(self, place: Place) -> str:
        """An optimizer's state has parameters as its keys, and they are fetched like anything else."""
        if type(place.key) in (str, int):
            return repr(place.key)
        found = self.reach.first.get(id(place.key))
        return self.handed(found) if found and found.array is not None else self.constant(place.key)

    def handed(self, place: Place) -> str:
        self._handed[self.name(place)] = None
        return self.name(place)

    def require(self, test: str, about: Place | str) -> None:
        words = about if isinstance(about, str) else ".".join(about.words)
        self._fetch[f"if not ({test}): return {words!r}"] = None

    def store(self, place: Place, value: str) -> None:
        assert place.parent is not None
        self.handed(place.parent)
        self.after.append(f"{self._way(place)} = {value}")

    def functions(self, returned: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """`fetch` gives the last two arguments of `deliver`, or else the name of what has changed."""
        handed = f"({''.join(f'{name}, ' for name in self._handed)})"
        lines = [
            "def fetch(function, args, kwargs):",
            "  try:",
            *(f"    {line}" for line in [*self._fetch, f"return [{', '.join(self.arrays)}], {handed}"]),
            "  except (AttributeError, LookupError, TypeError, ValueError):",
            "    return 'what the function can reach'",
            "def deliver(run, arrays, handed):",
            *(
                f"  {line}"
                for line in [
                    f"{handed} = handed",
                    *self.before,
                    "out = run(*arrays)",
                    *self.made,
                    *self.after,
                ]
            ),
            f"  return {returned}",
        ]
        exec("\n".join(lines), self._globals)
        return self._globals.pop("fetch"), self._globals.pop("deliver")
