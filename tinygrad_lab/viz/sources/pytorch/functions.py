"""Ask a user's `autograd.Function` for its gradients. Each call gets a fresh copy of its ctx."""

import contextlib
import copy
import inspect
from collections.abc import Callable, Collection, Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch.nn.modules import module as modules

from ..._errors import NotKnown
from . import private
from .notes import Note, Seen, mapped
from .private import Node
from .rules import NOT_KEPT, Grads, Guard, Rule, Saved, why_lost

_OPAQUE = {
    "CheckpointFunction": "a checkpoint, which cannot be probed. Give it use_reentrant=False.",
    "CompiledFunction": "code from torch.compile, which cannot be probed. Show the plain model.",
}


class _Layers:
    """A module on a ctx. It may be large, so it is shared, and serves only until its weights change."""

    def __init__(self, module: torch.nn.Module) -> None:
        self.module, self.versions = module, [*map(private.version, module.parameters())]

    def unchanged(self) -> torch.nn.Module:
        if _Layers(self.module).versions != self.versions:
            raise NotKnown(f"a {type(self.module).__name__} on a ctx, whose weights have changed since.")
        return self.module


class _NoCopy(Exception):
    """Why a ctx cannot be copied."""


def _duplicate(thing: Any) -> Any:
    """An array or an object on a ctx may be changed by backward, or may share memory with a weight."""
    if callable(thing):
        return thing
    try:
        return copy.deepcopy(thing)
    except Exception:
        if isinstance(thing, Iterator):
            raise _NoCopy("its backward can run only once.") from None
        return thing  # such as a lock or a handle


def context_of(node: Node, saved: Any, see: Callable[[torch.Tensor], Seen]) -> dict[str, Any] | str:
    """A copy of a ctx, or else why there can be none."""

    def keep(thing: Any) -> Any:
        if not isinstance(thing, torch.Tensor):
            return _Layers(thing) if isinstance(thing, torch.nn.Module) else _duplicate(thing)
        if not private.has_memory(thing):
            raise _NoCopy(f"it keeps a {type(thing).__name__}.")
        if thing.grad_fn is not None and private.number(thing.grad_fn) > private.number(node):
            raise _NoCopy("it keeps a graph of its own, which its backward would use up.")
        return see(thing)

    name = private.function_class(node).__name__
    try:
        return _OPAQUE.get(name) or mapped({**vars(node), "saved_tensors": saved}, keep)
    except _NoCopy as why:
        return f"{name}, which cannot be probed: {why}"


def _restored(thing: Any) -> Any:
    if not isinstance(thing, Seen):
        return thing.unchanged() if isinstance(thing, _Layers) else _duplicate(thing)
    if thing.values is None:
        raise NotKnown(NOT_KEPT)
    return thing.values.to(thing.device, copy=True).requires_grad_(thing.needs_grad)


def _copied(tensor: torch.Tensor) -> Seen:
    return Seen(tensor, tensor.detach().to("cpu", copy=True))


def _takes_none(function: Any) -> bool:
    """Does it get None for a result that is not used? A ctx does not say, so its code is asked."""
    codes = (getattr(inspect.unwrap(f), "__code__", None) for f in (function.forward, function.setup_context))
    return any("set_materialize_grads" in code.co_names for code in codes if code)


def function_rule(
    node: Node, note: Note | None, live: Saved, used: Collection[int], device: torch.device
) -> Rule:
    function, results = private.function_class(node), private.results(node)
    backward = function.vjp if function.backward is torch.autograd.Function.backward else function.backward
    reason = f"{function.__name__}, which cannot be probed: its backward trains layers or calls backward()."
    guard, context = Guard(lambda name: name == "backward", reason), note.context if note else None
    filled = used if _takes_none(function) else range(len(results))
    if context is None and live.lost:
        context = _OPAQUE.get(function.__name__) or why_lost(note)
    elif context is None:
        context = context_of(node, live.things["tensors"], _copied)

    def zeros(k: int) -> torch.Tensor | None:
        return torch.zeros(results[k].shape, dtype=results[k].dtype, device=device) if k in filled else None

    def rule(grads: dict[int, torch.Tensor]) -> Grads:
        if isinstance(context, str):
            raise NotKnown(context)
        ctx = SimpleNamespace(**mapped(context, _restored), needs_input_grad=node.needs_input_grad)
        slots = [grads[k].clone() if k in grads else zeros(k) for k in range(len(results))]
        with (
            modules.register_module_forward_pre_hook(guard.refuse_training),
            torch.no_grad(),
            private.seen_by(guard),
        ):
            returned = backward(ctx, *slots)
        return _by_edge(node, returned if isinstance(returned, tuple) else (returned,))

    return rule


def additive(rule: Rule, grads: dict[int, torch.Tensor], node: Node) -> Rule:
    """Each result is drawn as a step of its own, which is right only if their gradients add."""

    def refuse(grads: dict[int, torch.Tensor]) -> Grads:
        raise NotKnown(f"{node.name()}, which cannot be probed: it is not linear in its results' gradients.")

    with contextlib.suppress(Exception):  # it is for the backward pass to report that
        apart = [rule({k: grad}) for k, grad in grads.items()]
        for whole, *parts in zip(rule(grads), *apart):
            if whole is not None and whole.numel() and whole.isfinite().all():
                error = whole - sum(part for part in parts if part is not None)
                if error.abs().max() > 4 * torch.finfo(whole.dtype).eps ** 0.5 * whole.abs().max():
                    return refuse
    return rule


def _by_edge(node: Node, returned: tuple[Any, ...]) -> Grads:
    """A Function returns a gradient for each argument, but has an edge only for each tensor."""
    needs = node.needs_input_grad
    if len(returned) < len(needs) or any(extra is not None for extra in returned[len(needs) :]):
        raise RuntimeError(f"{node.name()} returned {len(returned)} gradients for {len(needs)} arguments.")
    needed = iter([grad for grad, is_needed in zip(returned, needs) if is_needed])
    return [None if edge is None else next(needed) for edge, _ in node.next_functions]
