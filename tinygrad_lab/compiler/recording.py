"""One call that is captured: run the function, and work out its program and what it did to its surroundings."""

from __future__ import annotations

import inspect
import linecache
import random
import sys
from collections import deque
from types import FrameType
from typing import Any

import numpy as np

from ..arrays.devices import Array
from ..core.graph import history
from ..core.state import state
from ..source import SourceLine
from ..tensors.base import TensorBase, stored_grad
from ..tensors.generators import GENERATORS
from .binding import Binding, owner
from .capture import Capture
from .later import Later
from .program import NotCapturedError, Program, Var
from .reach import Place, Reach, is_library, is_ours, is_plain
from .spying import Spy, spying


class Recording:
    """After `run`, either `refusal` says why there is no program, or `program` is it.

    `unsettled` names something that the call added or changed which a replay could not, as an optimizer adds
    its state at its first step. The program is then of this call alone, and the next is captured again.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], fullgraph: bool) -> None:
        self.call, self._fullgraph = (function, args, kwargs), fullgraph
        self.refusal = self.unsettled = ""
        self.program: Program | None = None
        self._before, self._spy = Reach(*self.call), Spy()
        self._binding, self._capture = Binding(self._before), Capture(self._enter, self.refuse)
        self._holders: dict[int, list[Place]] = {}  # by array: the tensors from outside that have it
        for place in self._before.places:
            if place.was and place.first is None:
                self._holders.setdefault(id(place.was[0]), []).append(place)
        self._inputs: dict[int, Var] = {}  # by array
        self._outputs: dict[int, tuple[str, Var]] = {}  # by tensor
        self._live: list[int] = []  # the outputs that backward may yet run through

    def refuse(self, reason: str, frame: FrameType | None = None) -> None:
        if not self.refusal:
            self.refusal = f"{users_line(frame or sys._getframe(1), self.call[0])}: {reason}."
        if self._capture in state.listeners:
            self._capture.mute()
        if self._fullgraph:
            raise NotCapturedError(f"This function cannot be compiled. At {self.refusal}")

    def _enter(self, thing: Any) -> Var | None:
        """The input that an array, or a tensor, from outside is. None for one that was made in the call."""
        if isinstance(thing, TensorBase):
            if id(thing) in self._spy.born:
                return None
            if id(thing) not in self._before.first:
                self.refuse("it uses a tensor that a replay could not find again. Pass that as an argument")
            thing = thing.array
        if id(thing) in self._holders and id(thing) not in self._inputs:
            place = self._holders[id(thing)][0]
            self._inputs[id(thing)] = Var.like(thing, self._capture.name("_".join(self._called(place))))
        return self._inputs.get(id(thing))

    def _called(self, place: Place) -> list[str]:
        """Arguments go by their names, and an optimizer's state by its parameter's."""
        words = place.words
        if (
            place.parent
            and isinstance(place.parent.key, TensorBase)
            and id(place.parent.key) in self._before.first
        ):
            return [*self._called(self._before.first[id(place.parent.key)]), words[-1]]
        if words[0] == "args" and inspect.isroutine(self.call[0]):
            names = [*inspect.signature(self.call[0]).parameters]
            return [names[int(words[1])], *words[2:]] if int(words[1]) < len(names) else words
        return words[words[0] in ("kwargs", "function") and len(words) > 1 :]

    def run(self) -> Any:
        function, args, kwargs = self.call
        self._check_arguments()
        chance = _Chance()
        with spying(self._spy), self._capture:
            result = function(*args, **kwargs)
        after = {place.path: place for place in Reach(*self.call).places}
        if not self.refusal and (why := chance.other_use(self._capture.draws)):
            self.refuse(why)
        returned = "None" if self.refusal else self._write_down(result, after)
        if self.refusal:
            self._binding, self.program, returned = Binding(self._before), None, "None"
        self._add_guards(after)
        self.fetch, self.deliver = self._binding.functions(returned)
        del self._before, self._spy, self._binding, self._capture, self._holders, self.call
        return result

    def _check_arguments(self) -> None:
        for place in self._before.places:
            if isinstance(place.thing, np.ndarray) and place.path[0] != "function" and len(place.path) < 4:
                self.refuse("an argument is a NumPy array, whose numbers would be fixed. Pass a tensor")

    def _write_down(self, result: Any, after: dict[Any, Place]) -> str:
        capture, binding = self._capture, self._binding
        returned = self._built(result)
        self._add_stores(after)
        self._add_tensor_changes()
        arrays = {key: self._holders[key][0].was[0] for key in list(self._inputs)}
        writes = {
            var: new for key, var in self._inputs.items() if (new := capture.value(arrays[key])) is not var
        }
        self._check_sharing(
            [arrays[key] for key, var in self._inputs.items() if var in writes], [*arrays.values()]
        )
        for key, var in self._inputs.items():
            binding.add_input(self._holders[key][0], self._holders[key][1:], var in writes)
        binding.guard_sharing([self._holders[key][0] for key in self._inputs])
        for _, settings, key in capture.settings:
            if id(settings) not in self._before.first:
                self.refuse("its optimizer is made inside it, or cannot be found again")
            else:
                binding.add_setting(self._before.first[id(settings)], key)
        inputs = [*self._inputs.values(), *(var for var, _, _ in capture.settings)]
        self.program = Program(inputs, capture.equations, [var for _, var in self._outputs.values()], writes)
        if self._live:
            self._add_history(self.program, writes)
        return returned

    def _add_history(self, program: Program, writes: Any) -> None:
        later = Later(program, self._live, [self._holders[key][0].was[1] is not None for key in self._inputs])
        tensors = "".join(f"{self._binding.handed(self._holders[key][0])}, " for key in self._inputs)
        results = "".join(f"{[*self._outputs.values()][k][0]}, " for k in self._live)
        self.program = later.program
        self._binding.then(f"{self._binding.constant(later)}.attach(({results}), ({tensors}), out)")

    def _check_sharing(self, written: list[Array], arrays: list[Array]) -> None:
        """A write would change both of two inputs that share memory. Such a call is run as it is."""
        owners = [owner(array) for array in arrays]
        if any(
            owners.count(owner(array)) > 1
            for array in written
            if array.base is not None or len(set(owners)) < len(owners)
        ):
            self._fullgraph = False
            self.refuse("it writes to a tensor that shares memory with another that it uses")

    def _built(self, thing: Any) -> str:
        """The expression that makes this result again, from the program's outputs."""
        binding = self._binding
        if isinstance(thing, TensorBase) and id(thing) in self._spy.born:
            return self._output(thing)
        if is_plain(thing):
            return binding.constant(thing)
        if id(thing) in self._before.first:
            return binding.handed(self._before.first[id(thing)])
        if type(thing) is dict and all(map(is_plain, thing)):
            return f"{{{', '.join(f'{binding.constant(k)}: {self._built(v)}' for k, v in thing.items())}}}"
        if type(thing) in (list, tuple) or hasattr(thing, "_make"):
            kind = binding.constant(getattr(thing, "_make", type(thing)))
            return f"{kind}([{', '.join(map(self._built, thing))}])"
        if isinstance(thing, tuple) and all(type(item) is int for item in thing):  # a Size
            return binding.constant(thing)
        self.refuse(f"it returns or keeps a {type(thing).__name__}. Use tensors, in tuples, lists or dicts")
        return "None"

    def _output(self, tensor: Any) -> str:
        if id(tensor) not in self._outputs:
            number = len(self._outputs)
            self._outputs[id(tensor)] = f"t{number}", self._capture.value(tensor.array)
            self._binding.then(f"t{number} = wrap(out[{number}])")
            if type(tensor) is not tensor.tensor_class or stored_grad(tensor) is not None:
                self.refuse("it returns or keeps a new Parameter, or a new tensor with a .grad")
            elif tensor.requires_grad and tensor.is_leaf:
                self._binding.then(f"t{number}.requires_grad_()")
            elif tensor.requires_grad and _can_run_backward(tensor.node):
                self._live.append(number)
        return self._outputs[id(tensor)][0]

    def _add_stores(self, after: dict[Any, Place]) -> None:
        """Compare what the function could reach before the call and after it."""
        stored: set[Place | None] = set()
        for old in self._before.places:
            new = after.get(old.path)
            if old.parent in stored or old.key == "_grad":
                stored.add(old)
            elif new is None or (new.thing is not old.thing and not _is_equal(old.thing, new.thing)):
                stored.add(old)
                self._add_store(old, new)
            elif old.keys and new.keys and _is_equal(old.keys, new.keys):
                pass
            elif len(old.keys or ()) != len(new.keys or ()) and (
                old.is_strict or is_ours(old.thing) or _has_tensors(new.thing)
            ):
                self.unsettled = self.unsettled or ".".join(self._called(old))

    def _add_store(self, old: Place, new: Place | None) -> None:
        has_tensors = _has_tensors(old.thing) or (new is not None and _has_tensors(new.thing))
        if new is not None and (has_tensors or old.key == "training") and _is_buildable(new.thing):
            self._binding.store(old, self._built(new.thing))
        elif has_tensors or old.is_strict or is_ours(old.thing):
            self.unsettled = self.unsettled or ".".join(self._called(old))

    def _add_tensor_changes(self) -> None:
        """What happened to the tensors from outside, beside writes to their memory."""
        spy, binding, first = self._spy, self._binding, self._before.first
        for tensor in (*spy.grads_read.values(), *spy.grads_set.values(), *spy.rebound.values()):
            if id(tensor) not in first:
                return self.refuse(
                    "it uses a tensor that a replay could not find again. Pass that as an argument"
                )
        grads = {id(p.parent.thing): p for p in self._before.places if p.key == "_grad" and p.parent}
        for key in spy.grads_read:
            binding.require(grads[key], "{} is None" if grads[key].thing is None else "{} is not None")
        for key, tensor in spy.rebound.items():
            binding.then(f"{binding.handed(first[key])}.data = {self._output(self._detached(tensor))}")
        for key, tensor in spy.grads_set.items():
            binding.then(f"{binding.handed(first[key])}._grad = {self._built(stored_grad(tensor))}")
        for place in (place for places in self._holders.values() for place in places):
            old, new = place.was[1], place.thing.node
            if old is not new and any(node is not None and node.op is not None for node in (old, new)):
                self.refuse("it changes the history of a tensor from outside, by a write in place")
            elif (old is None) != (new is None):
                binding.then(f"{binding.handed(place)}.requires_grad_({new is not None})")

    def _detached(self, tensor: Any) -> Any:
        twin = tensor.detach()
        self._spy.born[id(twin)] = twin
        return twin

    def _add_guards(self, after: dict[Any, Place]) -> None:
        """Every setting that the function could have read, but for those that it changes itself."""
        named: set[Place | None] = {None}
        ways = {place for key in self._inputs for holder in self._holders[key] for place in _way(holder)}
        read = {(id(settings), key) for _, settings, key in self._capture.settings}
        for place in self._before.places:
            parent, new = place.parent, after.get(place.path)
            is_named = parent in named and (
                place.is_named or (is_plain(place.key) and place.key in self._before.words)
            )
            named.update([place] * is_named)
            is_changed = new is None or (
                new.thing is not place.thing and not _is_equal(place.thing, new.thing)
            )
            is_wanted = (
                is_named or place.is_strict or place in ways or (place.first in ways and place.key != "_grad")
            )
            if (
                place.key == "_grad"
                or place.key == "function"
                or (parent and (id(parent.thing), place.key) in read)
            ):
                continue
            if is_wanted and (
                not is_changed
                or place.key == "training"
                or _has_tensors(place.thing)
                or (new and _has_tensors(new.thing))
            ):
                self._binding.guard(place)
                if place.first is None and (
                    place.is_strict or place in ways or (new and len(new.keys or ()) == len(place.keys or ()))
                ):
                    self._binding.guard_size(place)


def _way(place: Place | None) -> list[Place]:
    return [*_way(place.parent), place] if place else []


def _is_equal(a: Any, b: Any) -> bool:
    """A bound method is a new object each time that it is looked up."""
    return (is_plain(a) and is_plain(b) and repr(a) == repr(b)) or (inspect.ismethod(a) and a == b)


def _has_tensors(thing: Any) -> bool:
    if isinstance(thing, dict | list | tuple | deque):
        return any(map(_has_tensors, thing.values() if isinstance(thing, dict) else thing))
    return isinstance(thing, TensorBase)


def _is_buildable(thing: Any) -> bool:
    if type(thing) in (dict, list, tuple):
        return all(map(_is_buildable, thing.values() if isinstance(thing, dict) else thing))
    return is_plain(thing) or (isinstance(thing, TensorBase) and type(thing) is thing.tensor_class)


def _can_run_backward(root: Any) -> bool:
    """Not if a backward pass has freed what it needs, or an update has changed that."""
    return not any(
        array is None or node.saved[k].changed
        for node in history([root])
        for k, array in node.residuals.items()
    )


def users_line(frame: FrameType | None, function: Any) -> str:
    """The innermost line of the user's that is running, or else where the function begins."""
    while (
        frame is not None
        and is_library(frame.f_code.co_filename)
        and frame.f_code is not Recording.run.__code__
    ):
        frame = frame.f_back
    if frame is not None and frame.f_code is not Recording.run.__code__:
        return line_of(frame.f_code.co_filename, frame.f_lineno)
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    return line_of(code.co_filename, code.co_firstlineno) if code else repr(function)


def line_of(file: str, number: int) -> str:
    code = linecache.getline(file, number).strip()
    return f"{SourceLine(file, number).notebook_cell or file}, line {number}" + f" (`{code}`)" * bool(code)


class _Chance:
    """Where the random streams stood before the call."""

    def __init__(self) -> None:
        self.streams = {
            generator: (generator.stream, generator.stream.get_state()) for generator in GENERATORS
        }
        self.others = _other_streams()

    def other_use(self, draws: list[tuple[Any, Array]]) -> str:
        """Draw it all again. If that gives other numbers or ends elsewhere, the streams were moved unheard."""
        if _other_streams() != self.others:
            return "it draws from Python's or NumPy's random numbers, which a replay would not. Use tl.rand"
        ours = {generator.stream: generator.stream.get_state() for generator in self.streams}
        why = "it seeds or rewinds a random stream, as manual_seed, a DataLoader or a checkpoint does"
        if any(g.stream is not stream for g, (stream, _) in self.streams.items()) or any(
            op.stream() not in ours for op, _ in draws
        ):
            return why
        try:
            for stream, before in self.streams.values():
                stream.set_state(before)
            is_same = all(bool((op.forward() == values).all()) for op, values in draws)
            return "" if is_same and all(stream.get_state() == end for stream, end in ours.items()) else why
        finally:
            for stream, end in ours.items():
                stream.set_state(end)


def _other_streams() -> Any:
    return random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]
