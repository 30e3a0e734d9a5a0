"""What a call leaves behind: its result, `.grad`s, and tensors that it keeps in variables or attributes.

Each becomes a statement of `deliver`, and each new tensor among them an output of the program.
"""

from collections.abc import Callable
from typing import Any

from ..core.graph import Node, history
from ..tensors.base import Size, TensorBase, has_grad_hooks, stored_grad
from .binding import Binding
from .capture import Capture
from .later import spent
from .mentions import Mentions
from .program import Var
from .reach import Place, Reach, attributes_of, has_tensors, is_ours, is_plain, is_record
from .spying import Spy

LOST = "it uses a tensor that a replay could not find again. Pass that as an argument"


class Effects:
    def __init__(
        self, binding: Binding, capture: Capture, spy: Spy, mentions: Mentions, refuse: Callable[[str], None]
    ) -> None:
        self.outputs: list[Var] = []
        self.live: list[int] = []  # the outputs that backward may yet run through
        self.unsettled: Place | None = None  # something that the call changed, and a replay could not
        self._binding, self._capture, self._spy, self._refuse = binding, capture, spy, refuse
        self._before, self._mentions = binding.reach, mentions
        self._names: dict[int, str] = {}  # of the new tensors and containers, by id
        self._blocks: dict[Any, str] = {}  # the name of a tensor, for each block of memory
        self._outside = {id(p.array): p for p in reversed(self._before.first.values()) if p.array is not None}

    def built(self, thing: Any) -> str:
        """The expression that makes a result again, from the program's outputs."""
        binding, found = self._binding, self._before.first.get(id(thing))
        if found or is_plain(thing) or type(thing) is Size:
            if found and found.array is not None:
                self._capture.enter(thing)
            return binding.handed(found) if found else binding.constant(thing)
        if isinstance(thing, TensorBase):
            return self._tensor(thing)
        if id(thing) not in self._names:  # one that is both returned and kept is still one object
            text, name = self._container(thing), f"group{len(binding.made)}"
            binding.made.append(f"{name} = {text}")
            self._names[id(thing)] = name
        return self._names[id(thing)]

    def _container(self, thing: Any) -> str:
        binding = self._binding
        if isinstance(thing, dict) and all(map(is_plain, thing)) and _is_container(thing):
            pairs = ", ".join(f"({binding.constant(key)}, {self.built(x)})" for key, x in thing.items())
            return f"{binding.constant(type(thing))}([{pairs}])"
        if _is_container(thing) and not isinstance(thing, dict):
            kind = binding.constant(getattr(thing, "_make", type(thing)))
            return f"{kind}([{', '.join(map(self.built, thing))}])"
        if is_record(thing):
            kind, parts = binding.constant(type(thing)), self._container(attributes_of(thing))
            return f"{binding.constant(_record)}({kind}, {parts})"
        self._refuse(f"it returns or keeps a {type(thing).__name__}. Use tensors, in tuples, lists or dicts")
        return "None"

    def _output(self, var: Var, order: tuple[int, ...]) -> str:
        """A program's outputs lie in reading order. A result must lie as it did, for `view` to work on it."""
        name, array = f"t{len(self.outputs)}", f"out[{len(self.outputs)}]"
        if list(order) != sorted(order):
            array += f".transpose({order}).copy().transpose({tuple(map(order.index, range(len(order))))})"
        self.outputs.append(var)
        self._binding.made.append(f"{name} = wrap({array})")
        return name

    def _values(self, tensor: Any, is_live: bool = False) -> str:
        """A tensor that shared its memory with an input, or with another result, does so again."""
        var = self._capture.value(tensor.array)
        memory = self._capture.memory_of(tensor.array)
        block = memory.base or memory
        if block not in self._blocks and (place := self._outside.get(block.key)):
            self._blocks[block] = self._binding.handed(place)
        if is_live or (block is memory and block not in self._blocks):
            self._blocks.setdefault(memory, name := self._output(var, memory.order))
            return name
        if block not in self._blocks:
            self._blocks[block] = self._output(block.var, block.order)
        text = f"{self._blocks[block]}.detach()"
        for op in memory.path:
            text = f"{self._binding.constant(op)}({text})"
        name = f"view{len(self._binding.made)}"
        self._binding.made.append(f"{name} = {text}{'.detach()' * tensor.requires_grad}")
        return name

    def _tensor(self, tensor: Any) -> str:
        if id(tensor) not in self._names:
            self._capture.enter(tensor)
            is_live = not tensor.is_leaf and _can_run_backward(tensor.node)
            name = self._names[id(tensor)] = self._values(tensor, is_live)
            if type(tensor) is not tensor.tensor_class or stored_grad(tensor) is not None:
                self._refuse("it returns or keeps a new Parameter, or a new tensor with a .grad")
            elif tensor.requires_grad and tensor.is_leaf:
                self._binding.after.append(f"{name}.requires_grad_()")
            elif is_live:
                self.live.append(len(self.outputs) - 1)
            elif tensor.requires_grad:
                self._binding.after.append(f"{name}.node = {self._binding.constant(spent(tensor.array))}")
        return self._names[id(tensor)]

    def add_stores(self, after: Reach) -> None:
        """Compare what the function could reach before the call and after it."""
        gone: set[Place | None] = set()
        for old in self._before.places.values():
            new = after.places.get(old.path)
            if old.parent in gone or old.key == "_grad":
                gone.add(old)
            elif after.changed(old):
                gone.add(old)
                self._replace(old, new)
            elif new and old.keys is not None and new.keys is not None and len(old.keys) != len(new.keys):
                parts = [place.thing for place in after.places.values() if place.parent is new]
                is_used = old.is_strict or is_ours(old.thing) or old in self._mentions.whole
                if is_used or has_tensors(parts):
                    self.unsettled = self.unsettled or old

    def _replace(self, old: Place, new: Place | None) -> None:
        """A counter that the step only adds to is left alone: like a print, it is of the capture alone."""
        is_carried = old.key == "training" or has_tensors([old.thing, new and new.thing])
        if new and is_carried and _is_buildable(new.thing):
            self._binding.store(old, self.built(new.thing))
        elif is_carried or old.is_strict or self._mentions.is_read(old) or (new and is_ours(new.thing)):
            self.unsettled = self.unsettled or old

    def add_tensor_changes(self) -> None:
        """What happened to the tensors from outside, beside writes to their memory."""
        spy, binding, first = self._spy, self._binding, self._before.first
        if not first.keys() >= {*spy.grads_read, *spy.grads_set, *spy.rebound}:
            return self._refuse(LOST)
        for key, tensor in (spy.grads_read | spy.grads_set).items():
            binding.require(
                f"bool({binding.name(first[key])}._after_hooks) is {has_grad_hooks(tensor)}", first[key]
            )
        for key in spy.grads_read:
            grad = self._before.places[(*first[key].path, "_grad")]
            binding.require(f"({binding.name(grad)} is None) is {grad.thing is None}", grad)
        for key, tensor in spy.rebound.items():
            binding.after.append(f"{binding.handed(first[key])}.data = {self._values(tensor)}")
        for key, tensor in spy.grads_set.items():
            slot = f"{binding.handed(first[key])}._grad"
            binding.before += [] if key in spy.grads_read else [f"{slot} = None"]  # to free its memory
            binding.after.append(f"{slot} = {self.built(stored_grad(tensor))}")
        for place in (place for place in first.values() if place.array is not None):
            self._add_history_change(place, place.node, place.thing.node)

    def _add_history_change(self, place: Place, old: Node | None, new: Node | None) -> None:
        if old is not new and any(node is not None and node.op is not None for node in (old, new)):
            self._refuse("it changes the history of a tensor from outside, by a write in place")
        elif (old is None) != (new is None):
            self._binding.after.append(f"{self._binding.handed(place)}.requires_grad_({new is not None})")


def _is_container(thing: Any) -> bool:
    return type(thing).__name__ in ("dict", "OrderedDict", "list", "tuple") or hasattr(thing, "_make")


def _record(kind: Any, parts: dict[str, Any]) -> Any:
    """Made without `__init__`, whose work the parts have in them already."""
    thing = kind.__new__(kind)
    for name, part in parts.items():
        object.__setattr__(thing, name, part)
    return thing


def _is_buildable(thing: Any) -> bool:
    thing = attributes_of(thing) if is_record(thing) else thing
    if _is_container(thing):
        return all(map(_is_buildable, thing.values() if isinstance(thing, dict) else thing))
    return is_plain(thing) or (isinstance(thing, TensorBase) and type(thing) is thing.tensor_class)


def _can_run_backward(root: Node) -> bool:
    """Not if a backward pass has freed what it needs, or an update has changed that."""
    kept = ((node, node.saved[k], array) for node in history([root]) for k, array in node.residuals.items())
    return not any((array is None and not node.recompute) or saved.changed for node, saved, array in kept)
