"""Of all that a function can reach, which parts did this call depend on? Its code tells, by their names.

A trainer's `self.epoch` is no guard of a step that never mentions it. Its `self.scale` is, if it does.
"""

from collections import defaultdict
from types import CellType, CodeType, FunctionType, MethodType

from .code import Names, is_library, names_in
from .reach import CONTAINERS, Place, Reach, is_users_part

FEW = 64  # a longer list is taken to hold data, and not settings
_LISTS = ("__globals__", "__closure__", "__defaults__", "__kwdefaults__", "keywords")
_WIRING = ("__class__", "func", "args", "keywords")
_NONE = Names(set(), set(), set(), set(), set())
_BY_ANY_NAME = {"vars", "__dict__", "asdict", "astuple"}


class Mentions:
    """`ran` is the code that the call ran. If that is not known, all the code in reach counts."""

    def __init__(self, reach: Reach, ran: set[CodeType]) -> None:
        places = reach.places.values()
        functions = [place for place in places if isinstance(place.thing, FunctionType)]
        self._codes = ran or {place.thing.__code__ for place in functions}
        users = [names_in(code) for code in self._codes if not is_library(code.co_filename)]
        self.names = Names(*(set().union(*sets) for sets in zip(_NONE, *users)))
        self.named: set[Place] = set()  # the code has a name for each step of the way to these
        self.whole: set[Place] = set()  # containers, any of whose items the code may have used
        self._parts: dict[Place | None, list[Place]] = defaultdict(list)
        for place in places:
            self._parts[place.parent].append(place)
        self._walk([*self._parts[None], *(p for p in functions if p.thing.__code__ in self._codes)])

    def is_read(self, place: Place) -> bool:
        """Was its value used? That of a counter, which is only added to, was not."""
        return place in self.named and (place.word in self.names.read or place.parent in self.whole)

    def _walk(self, roots: list[Place]) -> None:
        """The walk goes on through what has no name, as a library's object, to any module inside it."""
        waiting, seen = [(place, True, False) for place in roots], set()
        while waiting:
            if (visit := waiting.pop()) in seen:
                continue
            seen.add(visit)
            place, is_named, is_whole = visit
            is_whole = is_named and (is_whole or place.word in self.names.whole or place.key in _LISTS[2:])
            self.named.update([place] * is_named)
            self.whole.update([place] * (is_whole and isinstance(place.thing, CONTAINERS)))
            waiting += [(place.first, is_named, is_whole)] if place.first else []
            for part in () if self._is_idle(place.thing) else self._parts[place]:
                is_part = is_whole and part.is_item and len(place.keys or ()) <= FEW
                if (has_name := self._has_name(place, part)) or not is_users_part(place.thing, part.key):
                    waiting.append((part, part.is_strict or is_part or (is_named and has_name), is_part))

    def _is_idle(self, thing: object) -> bool:
        code = thing.__code__ if isinstance(thing, FunctionType) else None
        return code is not None and code not in self._codes and not is_library(code.co_filename)

    def _has_name(self, holder: Place, part: Place) -> bool:
        if isinstance(holder.thing, FunctionType | MethodType | CellType) or holder.key in _LISTS:
            return True
        if type(part.key) is not str:
            return type(part.key) is int and len(holder.keys or ()) <= FEW
        if is_users_part(holder.thing, part.key) and self.names.all & _BY_ANY_NAME:
            return True
        words = self.names.all if callable(part.thing) or part.is_item else self.names.values
        return part.key in words or part.key in _WIRING
