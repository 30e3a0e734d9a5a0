"""One call that is captured: run the function, and work out its program and how that ties to its caller."""

import inspect
import io
from collections import Counter
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from ..tensors.base import TensorBase
from . import guards
from .binding import Binding
from .capture import Capture
from .chance import Chance
from .code import noting_calls, users_line
from .effects import LOST, Effects
from .later import Later
from .mentions import Mentions
from .program import NotCapturedError, Program, Var
from .reach import Place, Reach
from .spying import Spy, spying


class Recording:
    """After `run`, either `refusal` says why there is no program, or `program` is it.

    `unsettled` names something that the call added or changed which a replay could not, as an optimizer adds
    its state at its first step. The program is then of this call alone, and the next is captured again.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], fullgraph: bool) -> None:
        self.refusal = self.unsettled = ""
        self.program: Program | None = None
        self._call, self._fullgraph = (function, args, kwargs), fullgraph
        self._before, self._spy = Reach(*self._call), Spy()
        self.lazy = self._before.lazy
        self._capture = Capture(self._enter, self.refuse)
        self._inputs: dict[int, Var] = {}  # by the id of the array
        self._holders: dict[int, list[Place]] = {}  # the tensors from outside that have each array
        for place in (place for place in self._before.first.values() if place.array is not None):
            self._holders.setdefault(id(place.array), []).append(place)
        places = reversed(self._before.places.values())
        self._in_modules = {id(p.thing): p for p in places if p.parent and p.parent.key == "_parameters"}

    def refuse(self, reason: str, line: str = "") -> None:
        self.refusal = self.refusal or f"{line or users_line(self._call[0])}: {reason}."
        self._capture.mute()
        if self._fullgraph:
            raise NotCapturedError(f"This function cannot be compiled. At {self.refusal}")

    def _enter(self, thing: Any) -> Var | None:
        """The input that an array, or a tensor, from outside is. None for one that was made in the call."""
        if isinstance(thing, TensorBase):
            if id(thing) in self._spy.born:
                return None
            if id(thing) not in self._before.first:
                self.refuse(LOST)
            thing = thing.array
        if id(thing) in self._holders and id(thing) not in self._inputs:
            name = self._capture.name("_".join(self._called(self._holders[id(thing)][0])))
            self._inputs[id(thing)] = Var.like(thing, name)
        return self._inputs.get(id(thing))

    def _called(self, place: Place) -> list[str]:
        """Arguments go by their names, and an optimizer's state by its parameter's."""
        place = self._in_modules.get(id(place.thing), place)
        (root, *words), function = place.words, self._call[0]
        if place.parent and id(place.parent.key) in self._before.first:
            return [*self._called(self._before.first[id(place.parent.key)]), *words[-1:]]
        if (
            root == "args"
            and words
            and inspect.isfunction(function := getattr(function, "__wrapped__", function))
        ):
            names = function.__code__.co_varnames[: function.__code__.co_argcount]
            return [names[int(words[0])], *words[1:]] if int(words[0]) < len(names) else place.words
        return words if root in ("kwargs", "function") and words else place.words

    def run(self) -> Any:
        (function, args, kwargs), chance = self._call, Chance(self._before)
        ran, errors = set[CodeType](), list[str]()
        given = (place for place in self._before.places.values() if place.path[0] != "function")
        if any(isinstance(place.thing, np.ndarray) and len(place.path) < 4 for place in given):
            self.refuse("an argument is a NumPy array, whose numbers would be fixed. Pass a tensor")
        with spying(self._spy), self._capture, noting_calls(ran, errors):
            result = function(*args, **kwargs)
        after, binding, mentions = Reach(*self._call), Binding(self._before), Mentions(self._before, ran)
        if errors:
            self.refuse("it catches an error, which other numbers may not raise", errors[0])
        if objection := self.refusal or chance.objection(self._capture.draws) or _taking(mentions):
            self.refuse(objection)
        returned = "" if self.refusal else self._write_down(result, binding, after, mentions)
        if self.refusal:  # it still gets guards: in another mode, or with its hook gone, it may be captured
            self.program, binding, returned = None, Binding(self._before), "None"
        read = {(id(group), way[0]) for group, way in self._capture.settings.values()}
        guards.guard_settings(binding, after, self._input_places(), mentions, read)
        self.fetch, self.deliver = binding.functions(returned)
        return result

    def forget(self) -> None:
        """The capture and this refer to each other, and would keep the call's arrays until a collection."""
        vars(self._capture).clear()

    def _input_places(self) -> list[Place]:
        return [self._holders[key][0] for key in self._inputs]

    def _write_down(self, result: Any, binding: Binding, after: Reach, mentions: Mentions) -> str:
        capture, effects = self._capture, Effects(binding, self._capture, self._spy, mentions, self.refuse)
        returned = effects.built(result)
        effects.add_stores(after)
        effects.add_tensor_changes()
        self.unsettled = ".".join(self._called(effects.unsettled)) if effects.unsettled else ""
        writes = self._bind_inputs(binding)
        inputs = [*self._inputs.values(), *capture.settings]
        self.program = Program(inputs, capture.equations, effects.outputs, writes)
        if effects.live:
            later = Later(self.program, effects.live, len(self._inputs))
            # Of the tensors that have one array, the gradient is for the one that needs it.
            holders = (max(self._holders[key], key=lambda p: p.node is not None) for key in self._inputs)
            tensors, results = [*map(binding.handed, holders)], [f"t{k}" for k in effects.live]
            attach = f"{binding.constant(later)}.attach([{', '.join(results)}], [{', '.join(tensors)}], out)"
            self.program, binding.after = later.program, [*binding.after, attach]
        return returned

    def _bind_inputs(self, binding: Binding) -> dict[Var, Var]:
        """Returns the writes."""
        places, writes = self._input_places(), {}
        sharers = Counter(guards.owner(place.array) for place in places)
        for place, var in zip(places, self._inputs.values()):
            guards.guard_input(binding, self._holders[id(place.array)])
            binding.arrays.append(binding.array(place))
            if (new := self._capture.value(place.array)) is not var:
                writes[var] = new
                binding.before.append(f"mutable({binding.handed(place)})")
                if sharers[guards.owner(place.array)] > 1:
                    self._fullgraph = False  # the fault is not the function's, but this call's
                    self.refuse("it writes to a tensor that shares memory with another that it uses")
        guards.guard_sharing(binding, places)
        for group, way in self._capture.settings.values():
            if (found := self._before.first.get(id(group))) is None:
                self.refuse("its optimizer is made inside it, or cannot be found again")
                break
            number = binding.name(found) + "".join(f"[{key!r}]" for key in way)
            binding.arrays.append(f"np.array(float({number}))")
            if way == ("momentum",):  # with none, SGD leaves its velocity alone
                binding.require(number, "momentum")
        return writes


def _taking(mentions: Mentions) -> str:
    """Nothing tells whether an iterator has moved on, so one that the code reads is taken to have."""
    for place in (place for place in mentions.named if mentions.is_read(place) or len(place.path) == 2):
        if isinstance(place.thing, Iterator) and not isinstance(place.thing, io.IOBase):
            return f"it takes from the iterator {'.'.join(place.words)}, which a replay would not"
    return ""
