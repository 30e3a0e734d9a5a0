"""What is kept of a PyTorch node. A note lives in the node's `metadata`, and is freed with it.

No note holds a node or a tensor of the graph, so none keeps a graph alive.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from ....modes import Scope
from .private import Node, has_memory

RECORDED, WATCHED = "tinygrad_lab.record", "tinygrad_lab.watch"  # keys in `metadata`

_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)


def as_numpy(tensor: torch.Tensor) -> np.ndarray:
    """It may share memory. A complex number becomes a pair, and a float that NumPy lacks a float32."""
    tensor = tensor.detach().to_dense().cpu().resolve_conj().resolve_neg()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    is_odd = tensor.is_floating_point() and tensor.dtype not in _NUMPY_FLOATS
    return (tensor.float() if is_odd else tensor).numpy(force=True)


def as_torch(array: np.ndarray, dtype: torch.dtype, device: Any) -> torch.Tensor:
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    tensor = torch.from_numpy(array)
    return (torch.view_as_complex(tensor.contiguous()) if dtype.is_complex else tensor).to(device, dtype)


def among(thing: Any, kind: type) -> Iterator[Any]:
    """The things of one kind, however deep in lists, tuples and dicts."""
    if isinstance(thing, kind):
        yield thing
    elif isinstance(thing, list | tuple | dict):
        for item in thing.values() if isinstance(thing, dict) else thing:
            yield from among(item, kind)


def mapped(thing: Any, change: Callable[[Any], Any]) -> Any:
    """The same lists, tuples and dicts, made anew, with each thing in them changed."""
    if type(thing) is dict:
        return {key: mapped(item, change) for key, item in thing.items()}
    if type(thing) in (list, tuple):
        return type(thing)(mapped(item, change) for item in thing)
    return change(thing)


def swapped(thing: Any, kind: type, swap: Callable[[Any], Any]) -> Any:
    """As `mapped`, but only the things of one kind are changed."""
    return mapped(thing, lambda item: swap(item) if isinstance(item, kind) else item)


class Seen:
    """A tensor as an op saw it."""

    def __init__(self, tensor: torch.Tensor, values: torch.Tensor | None) -> None:
        self.values = values  # None if they were not kept
        self.shape, self.dtype, self.device = tuple(tensor.shape), tensor.dtype, tensor.device
        self.needs_grad, self.tensor = tensor.requires_grad, weakref.ref(tensor)
        self.place = place_of(tensor)
        self.name: str | None = None
        self.is_detached = False


def place_of(tensor: torch.Tensor) -> tuple[Any, ...] | None:
    """It is equal for tensors that are the same cells of memory."""
    if not has_memory(tensor):
        return None
    with contextlib.suppress(RuntimeError):  # a sparse or a traced tensor has no such place
        return tensor.data_ptr(), tuple(tensor.shape), tensor.stride(), tensor.dtype, tensor.device
    return None


class Copier:
    """Copies tensors to the CPU, until `room` bytes are used. Those that have not changed share one copy."""

    def __init__(self, room: float) -> None:
        self.room = room
        self._copies: weakref.WeakValueDictionary[Any, torch.Tensor] = weakref.WeakValueDictionary()

    def copy(self, tensor: torch.Tensor) -> torch.Tensor | None:
        if not has_memory(tensor):
            return None
        place, now = place_of(tensor), tensor.detach()
        if tensor.is_meta or (place is None and tensor.layout is torch.strided):
            return None
        # PyTorch does not count a write through `.data`, so only the numbers can tell.
        known, size = self._copies.get(place), tensor.numel() * tensor.element_size()
        if known is not None and torch.equal(known, now.cpu()):
            return known
        if size > self.room:
            return None
        self.room -= size
        return self.share(tensor, now.to("cpu", copy=True))

    def share(self, tensor: torch.Tensor, copy: torch.Tensor) -> torch.Tensor:
        if (place := place_of(tensor)) is not None:
            self._copies[place] = copy
        return copy


class Call(NamedTuple):
    """One primitive op as it ran, with a Seen in place of each tensor."""

    op: Any
    arguments: dict[str, Any]
    base: Seen | None  # of a view that it wrote to
    window: tuple[Any, ...]  # that view's shape, strides and offset in the base
    random_state: torch.Tensor | None


class Where(NamedTuple):
    lines: list[tuple[str, str]]  # the calls that led to an op: their code, and where
    names: dict[int, str]  # of the innermost one's variables, by id
    is_installed: bool = False  # is that one in an installed package, and so not the user's own?


NOWHERE = Where([("", "")], {})


@dataclass
class Note:
    scope: Scope | None
    where: Where
    call: Call | None = None
    results: dict[int, Seen] = field(default_factory=dict)
    hooks: dict[int, dict[int, Any]] = field(default_factory=dict)  # by result

    # Only for a Function, whose call is not seen.
    leaves: dict[int, Seen] = field(default_factory=dict)  # by edge
    context: dict[str, Any] | str | None = None  # its ctx with `saved_tensors`, or why there is no copy

    def all_seen(self) -> Iterator[Seen]:
        return among([self.call, self.results, self.leaves, self.context], Seen)


def note_of(node: Node) -> Note | None:
    return node.metadata.get(RECORDED) or node.metadata.get(WATCHED)
