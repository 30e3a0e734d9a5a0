"""The record of a computation: one node per op, pointing back at the nodes of its operands.

Nodes hold arrays and never Tensors, and all pointers lead into the past. With no cycles, a graph
is freed the moment that its last Tensor is.
"""

from __future__ import annotations

import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self

from .backend import Array, Shape
from .modes import state
from .op import OUTPUT, Op, Value, Values

PICTURE_CELLS = 256  # values up to this size stay in the graph, so that it can be drawn later

_clock = itertools.count()

# Makes a Tensor of a saved array again, at the node that it came from.
Revive = Callable[[Array, "Saved", "Node | None"], Value]


class Version:
    """Counts the writes to a block of memory. All the tensors that share the block share this."""

    count = 0
    shared = False  # can anything but its first tensor reach the memory, such as a view or NumPy?


class Unread:
    """Stands in for a value that no rule said it reads. It has a shape and a dtype, but no numbers."""

    __slots__ = ("dtype", "shape")
    shape: Shape
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"A backward rule used a value of shape {self.shape} that was not kept for it. "
            "List that operand's number, or OUTPUT, in the op's `reads`."
        )

    __array__ = __array_ufunc__ = __getitem__ = __bool__ = __float__ = __neg__ = __abs__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __lt__ = __le__ = __eq__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmatmul__ = __gt__ = __ge__ = _refuse
    reshape = astype = sum = _refuse
    T = mT = property(_refuse)
    __hash__ = object.__hash__


class Saved(Unread):
    """A value as the graph remembers it. The op that made it and the ops that use it may share one."""

    __slots__ = ("count", "mark", "name", "picture", "source", "version")

    def __init__(self, tensor: Any, array: Array) -> None:
        self.shape = array.shape
        self.dtype = array.dtype
        self.version: Version = tensor._version
        self.count = self.version.count
        self.mark = tensor._mark
        # The rest is for the visualizer. The picture is the tensor's own array until `copy_picture`.
        self.picture: Array = array if array.size <= PICTURE_CELLS else None
        self.name: str | None = tensor._name
        self.source = weakref.ref(tensor)

    def copy_picture(self) -> Self:
        """Call this before the tensor's memory can change."""
        if self.picture is not None:
            self.picture = self.picture.copy()
        return self

    @property
    def changed(self) -> bool:
        return self.version.count != self.count

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Node:
    """One use of an op or, with no op, a leaf: a tensor that the user asked gradients for."""

    __slots__ = (
        "__weakref__", "hooks", "inputs", "kept", "note_bytes", "notes", "op", "operands", "order",
        "output", "owner", "recompute", "refused", "scope",
    )  # fmt: skip

    def __init__(
        self,
        op: Op | None,
        inputs: Sequence[Node | None],
        operands: Sequence[Saved],
        output: Saved,
        kept: dict[int, Array],
    ) -> None:
        self.op: Any = op
        self.inputs = inputs  # per operand: its node, or None if it needs no gradient
        self.operands = operands
        self.output = output
        self.kept = kept  # the arrays that the rule reads, by operand number or OUTPUT; None once freed
        self.notes: Values = ()  # what a fused op's forward pass worked out for its rule
        self.note_bytes = 0  # what those took beside the result, for the visualizer
        self.order = next(_clock)  # always later than its inputs'
        self.scope = state.scope
        self.owner: weakref.ref[Any] | None = None  # the tensor whose .grad is filled from here
        self.hooks: Sequence[Callable[[Value], Value]] = ()  # each may replace the gradient that arrives
        self.recompute: Callable[[], None] | None = None  # brings back what checkpointing dropped
        self.refused = False  # did backward stop here, at a changed value? The visualizer marks that step

    def __repr__(self) -> str:
        return f"<{self.name()}>"

    def name(self) -> str:
        return "leaf" if self.op is None else self.op.name

    def saved(self, k: int) -> Saved:
        return self.output if k == OUTPUT else self.operands[k]

    def load(self, k: int, revive: Revive | None = None) -> Value:
        """Operand k, or the OUTPUT, exactly as it was when the op ran."""
        saved = self.output if k == OUTPUT else self.operands[k]
        if k == OUTPUT and self.op._takes_notes:  # such a rule finds the result among its notes
            return saved
        if saved.version.count != saved.count:
            self._refuse_changed(saved)
        array = self.kept[k]
        if array is None:
            array = self._recomputed(k)
        if revive is not None:
            return revive(array, saved, self if k == OUTPUT else self.inputs[k])
        return array if saved.shape else array[()]  # NumPy's scalars are quicker than 0-d arrays

    def notes_hold(self) -> bool:
        """If the result is among the notes, they are no good once it may have been written to."""
        return OUTPUT not in self.kept or not (self.output.changed or self.output.version.shared)

    def _recomputed(self, k: int) -> Array:
        if self.recompute is not None:
            self.recompute()
        if self.kept[k] is None:
            raise RuntimeError(
                f"Backward has already run through {self.name()} (result shape {self.output.shape}) and "
                "freed the values that it saved, so it cannot run a second time. Compute the forward "
                "pass again, or pass retain_graph=True to the first backward. In a training loop, "
                "detach() whatever you carry from one step to the next."
            )
        return self.kept[k]

    def _refuse_changed(self, saved: Saved) -> NoReturn:
        self.refused = True
        role = "its result" if saved is self.output else "an operand"
        label = f"{saved.name!r}, " if saved.name else ""
        raise RuntimeError(
            f"{self.name()} saved {role} ({label}shape {saved.shape}) for backward, but it has been "
            "modified by an in-place operation since, so the gradient would be wrong. Write "
            "`x = x + 1` for `x += 1`, change a clone(), or call backward before the update."
        )

    def release(self) -> None:
        """Drop the kept arrays. The node itself stays, so the graph can still be drawn."""
        self.recompute, self.notes = None, ()
        for k in self.kept:
            self.kept[k] = None


def history(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes that `roots` depend on, back to order `since`. Newest first, so each follows its uses."""
    seen = set(roots)
    stack = list(seen)  # not recursion, which a long chain would overflow
    while stack:
        for node in stack.pop().inputs:
            if node is not None and node not in seen and node.order >= since:
                seen.add(node)
                stack.append(node)
    return sorted(seen, key=operator.attrgetter("order"), reverse=True)
