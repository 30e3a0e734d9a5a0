"""Write a note on each node that PyTorch makes.

Three things are listened to. Modules and functions give the groups. Primitive ops, below autograd, give the
values. A node is made before its op runs but tied to the result after, so each note waits for the next op.
"""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import torch
from torch.nn.modules import module as modules
from torch.overrides import TorchFunctionMode

from ....modes import Scope
from ..frames import Lines, local_names, users_frames
from . import private
from .functions import context_of
from .notes import NOWHERE, RECORDED, Call, Copier, Note, Seen, Where, among, swapped
from .private import Node
from .rules import NotKnown, never_rerun, random_state

_VIEWS = ("T", "mT", "H", "mH", "real", "imag", "data")  # the attributes that make tensors
_SHAPE_ONLY = ("new_", "_like", "_as", "to")  # how the names of functions that read no values start or end

# These have a fused path for inference, with other results, which they leave if any function mode is on.
_FUSED = (torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer, torch.nn.TransformerEncoder)


def is_traced() -> bool:
    """Under torch.compile and torch.jit.trace, whatever a listener did would become part of the model."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing() or private.compilation() is not None


class Recorder(TorchFunctionMode):
    key = RECORDED

    def __init__(self, max_bytes: float, caller: FrameType | None = None) -> None:
        super().__init__()
        self.copier, self._caller, self._lines = Copier(max_bytes), caller, Lines()
        self._ops = _Ops(self)
        self._scope: Scope | None = None
        self._waiting: tuple[Note, list[Any]] | None = None
        self._detached: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()
        self._where = NOWHERE
        self._has_drawn_mask = self._may_be_in_function = False
        self._last_view: torch.Tensor | None = None
        self._away = contextlib.ExitStack()  # it puts the mode back after one of _FUSED
        self._away_for: Scope | None = None

    @contextlib.contextmanager
    def listening(self) -> Any:
        self._thread, self._first = threading.get_ident(), private.next_number()
        entering = modules.register_module_forward_pre_hook(self._enter_module)
        leaving = modules.register_module_forward_hook(self._leave_module, always_call=True)
        try:
            with entering, leaving, self, self._away:
                yield
        finally:
            caller, self._caller = self._caller, None
            if caller and self._may_be_in_function:  # the loss itself may be a Function's result
                self._adopt(caller.f_locals.values())

    def see(self, tensor: torch.Tensor) -> Seen:
        seen = Seen(tensor, self.copier.copy(tensor))
        seen.name, seen.is_detached = self._where.names.get(id(tensor)), id(tensor) in self._detached
        return seen

    def _enter_module(self, module: torch.nn.Module, args: Any) -> None:
        if is_traced() or threading.get_ident() != self._thread:
            return
        is_tracked = self._adopt(among(args, torch.Tensor))
        self._scope = Scope(type(module).__name__, self._scope, weakref.ref(module))
        if isinstance(module, _FUSED) and not self._away_for and _only_infers(module, is_tracked):
            self._away_for = self._scope
            self._away.enter_context(private.aside(Recorder))

    def _leave_module(self, module: torch.nn.Module, args: Any, result: Any) -> None:
        if is_traced() or threading.get_ident() != self._thread:
            return
        if (scope := self._scope) and scope.module and scope.module() is module:
            if scope is self._away_for:
                self._away_for = None
                self._away.close()
            self._adopt(among(result, torch.Tensor))
            self._scope = scope.parent

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_traced():
            return function(*args, **(kwargs or {}))
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name == "__set__":  # autograd sets attributes while a node is half made, and holds its lock
            return function(*args, **kwargs)
        if name == "__get__" and (name := getattr(function.__self__, "__name__", "")) not in _VIEWS:
            return function(*args, **kwargs)
        tensors = [*among((args, kwargs), torch.Tensor)]
        is_tracked = self._adopt(tensors) or private.is_transforming()
        self._may_be_in_function |= is_tracked and not torch.is_grad_enabled()
        is_plain_backward = name in ("backward", "grad") and not kwargs.get("create_graph")
        if is_tracked and torch.is_grad_enabled() and not is_plain_backward:
            result = self._track(name, lambda: function(*args, **kwargs))
        else:
            result = function(*args, **kwargs)
        if name == "register_hook":
            self._note_hooks(args[0])
        elif is_tracked or any(id(tensor) in self._detached for tensor in tensors):
            self._note_detached(name, result)
        return result

    def _track(self, name: str, run: Callable[[], Any]) -> Any:
        outer, self._where = self._scope, self.whereabouts()
        self._scope = Scope(name.partition(".")[0].strip("_").replace("getitem", "index"), outer)
        try:
            with self._ops:
                return run()
        finally:
            with private.unseen():
                self._attach()
            self._scope, self._where, self._has_drawn_mask = outer, NOWHERE, False

    def whereabouts(self) -> Where:
        frames = users_frames(torch)
        is_installed = (
            "-packages" in frames[-1].f_code.co_filename
        )  # site-packages, or Debian's dist-packages
        return Where(self._lines.of(frames), local_names(frames[-1].f_locals.items()), is_installed)

    def run_op(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        with private.unseen():
            self._attach()
            tensors = [*among((args, kwargs), torch.Tensor)]
            is_tracked = any(x.requires_grad for x in tensors) and all(map(_is_plain, tensors))
            self._has_drawn_mask |= op is torch.ops.aten.bernoulli_.float
            base = private.base(tensors[0]) if is_tracked and private.writes_to_first(op) else None
            call = self._call(op, args, kwargs, base) if is_tracked and _may_make_node(op) else None
            self.before_op(op, tensors)
        result = op(*args, **kwargs)
        if call is not None:
            results = [base] if base is not None else [*result] if type(result) in (list, tuple) else [result]
            scope = Scope("dropout", self._scope) if self._has_drawn_mask else self._scope
            self._waiting, self._has_drawn_mask = (Note(scope, self._where, call), results), False
        return result

    def before_op(self, op: Any, tensors: list[torch.Tensor]) -> None:
        pass

    def _call(self, op: Any, args: Any, kwargs: dict[str, Any], base: torch.Tensor | None) -> Call:
        arguments = swapped({**dict(zip(private.argument_names(op), args)), **kwargs}, torch.Tensor, self.see)
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        state = random_state(next(among(arguments, Seen)).device) if is_random else None
        if base is None:
            return Call(op, arguments, None, (), state)
        window = args[0].shape, args[0].stride(), args[0].storage_offset() - base.storage_offset()
        return Call(op, arguments, self.see(base), window, state)

    def _attach(self) -> None:
        """By now autograd has given the last op's results their node."""
        waiting, self._waiting = self._waiting, None
        note, results = waiting or (None, [])
        for result in results:
            node: Node = getattr(result, "grad_fn", None)
            if note and self._is_new(node) and node.metadata.setdefault(self.key, note) is note:
                self.share_view(note.call, result)
                note.results[result.output_nr] = self.see(result)
                self._note_context(node, note)  # a library's custom op is a Function too

    def share_view(self, call: Any, result: torch.Tensor) -> None:
        """A view's values are a view of its operand's, so a weight's transpose costs no second copy."""
        whole = call.arguments.get("self")
        if not call.op.is_view or whole is None or whole.values is None or whole.place is None:
            return
        start = (result.data_ptr() - whole.place[0]) // result.element_size()
        with contextlib.suppress(RuntimeError):  # `see` compares the numbers, and copies if they differ
            start += whole.values.storage_offset()
            self.copier.share(result, view := whole.values.as_strided(result.shape, result.stride(), start))
            self._last_view = view  # the copier's hold is weak

    def _is_new(self, node: Node) -> bool:
        return node is not None and private.number(node) >= self._first

    def _adopt(self, things: Iterable[Any]) -> bool:
        """Note the nodes that no op made, such as a Function's. Says if any tensor needs a gradient."""
        with private.unseen():
            tensors = [x for x in things if isinstance(x, torch.Tensor) and x.requires_grad]
            for tensor in tensors:
                node = _node_of(tensor)
                if self._is_new(node) and _is_plain(tensor):
                    note = node.metadata.get(self.key) or self._first_note(node)
                    if tensor.output_nr not in note.results:
                        note.results[tensor.output_nr] = self.see(tensor)
        return bool(tensors)

    def _first_note(self, node: Node) -> Note:
        note = node.metadata[self.key] = Note(self._scope, NOWHERE)
        edges = enumerate(edge for edge, _ in node.next_functions)
        note.leaves = {k: self.see(edge.variable) for k, edge in edges if hasattr(edge, "variable")}
        self._note_context(node, note)
        return note

    def _note_context(self, node: Node, note: Note) -> None:
        if private.function_class(node) and note.context is None:
            with contextlib.suppress(RuntimeError, NotKnown):
                with never_rerun():
                    saved = node.saved_tensors
                note.context = context_of(node, saved, self.see)

    def _note_hooks(self, tensor: torch.Tensor) -> None:
        with private.unseen():
            if tensor.grad_fn is not None and (note := tensor.grad_fn.metadata.get(self.key)):
                note.hooks[tensor.output_nr] = private.hooks(tensor)

    def _note_detached(self, name: str, result: Any) -> None:
        """A constant that was made from something that needs a gradient."""
        if isinstance(result, torch.Tensor) and not (
            name.startswith(_SHAPE_ONLY) or name.endswith(_SHAPE_ONLY)
        ):
            with private.unseen():
                if result.is_floating_point() and not result.requires_grad:
                    self._detached[id(result)] = result


def _is_plain(tensor: torch.Tensor) -> bool:
    return not tensor.is_nested and not private.is_wrapped(tensor) and private.has_memory(tensor)


def _only_infers(module: torch.nn.Module, is_tracked: bool) -> bool:
    needs_grad = is_tracked or any(p.requires_grad for p in module.parameters())
    return not module.training and not (needs_grad and torch.is_grad_enabled())


@functools.cache
def _may_make_node(op: Any) -> bool:
    """These read a shape or a number, or are autograd's own way to save a tensor."""
    name = op.overloadpacket.__name__
    return not (name.endswith("_like") or name.startswith(("new_", "detach", "_local_scalar", "_foreach")))


def _node_of(tensor: torch.Tensor) -> Node:
    with contextlib.suppress(RuntimeError):  # a view that PyTorch refuses: the user's own call will say so
        return tensor.grad_fn


class _Ops(private.DispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = weakref.proxy(recorder)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._recorder.run_op(op, args, kwargs or {})
