"""All that the visualizer uses of PyTorch's private names. Nothing else needs a look when PyTorch changes."""

import functools
import operator
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch

VERSIONS = "2.5 to 2.14"

Node = Any  # a grad_fn


def _get(thing: Any, name: str) -> Any:
    try:
        return operator.attrgetter(name)(thing)
    except AttributeError:
        raise RuntimeError(
            f"The visualizer reads PyTorch's graph through {name}, which PyTorch {torch.__version__} does "
            f"not have. It works with PyTorch {VERSIONS}."
        ) from None


class DispatchMode(_get(torch, "utils._python_dispatch.TorchDispatchMode")):  # type: ignore[misc]
    """Sees each primitive op, below autograd."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise the first op would import PyTorch's compiler, which takes seconds


_NO_FUNCTION_MODES = _get(torch, "_C.DisableTorchFunction")
_FUNCTION_MODES = _get(torch, "_C._EnableTorchFunction")
_NO_DISPATCH_MODES = _get(torch, "utils._python_dispatch._disable_current_modes")  # subclasses keep theirs
_count_dispatch_modes = _get(torch, "_C._len_torch_dispatch_stack")
_NO_AUTOCAST = _get(torch, "_C._DisableAutocast")
_NO_TRANSFORMS = _get(torch, "_C._DisableFuncTorch")
is_transforming = _get(torch, "_C._are_functorch_transforms_active")  # inside torch.func's vmap or grad
is_wrapped = _get(torch, "_C._functorch.is_functorch_wrapped_tensor")  # by one of those
compilation = _get(torch, "_guards.TracingContext.try_get")  # the one in progress, or None
next_number = _get(torch, "autograd._get_sequence_nr")  # that a new node would get


@contextmanager
def unseen() -> Iterator[None]:
    """What the visualizer does with tensors is no part of the user's program."""
    no_modes = _NO_DISPATCH_MODES() if _count_dispatch_modes() else nullcontext()
    with _NO_FUNCTION_MODES(), no_modes, _NO_AUTOCAST(), _NO_TRANSFORMS():
        yield


@contextmanager
def seen_by(mode: Any) -> Iterator[None]:
    """A function mode that works even inside `unseen`."""
    with _FUNCTION_MODES(), mode:
        yield


@contextmanager
def aside(kind: type) -> Iterator[None]:
    """Take the innermost function modes off for a while, as far as they are of this kind."""
    with ExitStack() as popped:
        while isinstance(_get(torch, "overrides._get_current_function_mode")(), kind):
            popped.enter_context(_get(torch, "overrides._pop_mode_temporarily")())
        yield


def number(node: Node) -> int:
    """Nodes are numbered as they are made."""
    return _get(node, "_sequence_nr")()


def results(node: Node) -> list[Any]:
    """The shape and dtype of each result. To backward they are inputs, hence the name."""
    return list(_get(node, "_input_metadata"))


def function_class(node: Node) -> Any:
    """The user's `autograd.Function` that made a node, if one did."""
    return getattr(node, "_forward_cls", None)


@functools.cache
def saved_names(kind: type) -> list[str]:
    return [name.removeprefix("_saved_") for name in dir(kind) if name.startswith("_saved_")]


def saved(node: Node, name: str) -> Any:
    """A tensor or a setting that a node keeps. It raises if the tensor is freed, or was changed since."""
    return node.saved_tensors if function_class(node) else getattr(node, f"_saved_{name}")


@functools.cache
def argument_names(op: Any) -> list[str]:
    return [argument.name for argument in _get(op, "_schema").arguments]


@functools.cache
def writes_to_first(op: Any) -> bool:
    first = _get(op, "_schema").arguments[:1]
    return bool(first and first[0].alias_info and first[0].alias_info.is_write)


def base(tensor: torch.Tensor) -> torch.Tensor | None:
    """The tensor that this one is a view of."""
    return _get(tensor, "_base")


def has_memory(tensor: torch.Tensor) -> bool:
    """A subclass that handles its own ops, such as a DTensor, may have no numbers of its own to read."""
    return not _get(torch, "_C._dispatch_keys")(tensor).has(_get(torch, "_C.DispatchKey.Python"))


def version(tensor: torch.Tensor) -> int:
    """It counts the writes in place."""
    return _get(tensor, "_version")


def hooks(tensor: torch.Tensor) -> dict[int, Any]:
    """Those of `register_hook`. The dict changes as they come and go."""
    return _get(tensor, "_backward_hooks") or {}
