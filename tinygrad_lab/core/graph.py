"""The record of a computation: one node per op, pointing back at the nodes of its operands.

Nodes hold arrays and never Tensors, and all pointers lead into the past. With no cycles, a graph
is freed the moment that its last Tensor is.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..arrays.placeholder import Placeholder
from ..errors import already_freed, changed_since
from ..freeing import Deferred, should_defer
from .op import OUTPUT, Op, Value
from .state import state

_clock = itertools.count()


class Version:
    """Counts the in-place writes to a block of memory. Tensors that share the block share this."""

    count = 0
    shared = False  # can anything but its first tensor reach the memory?
    exposed = False  # can anything write to it uncounted, as NumPy can?


class Saved(Placeholder):
    """A value without its numbers: its shape, its dtype and its version."""

    __slots__ = ("count", "version")
    version: Version
    count: int  # the version's count when the op ran


class Node:
    """One use of an op or, with no op, a leaf: a tensor that the user asked gradients for."""

    __slots__ = (
        "__weakref__", "hooks", "inputs", "op", "order", "owner", "recompute", "refused", "residuals", "rule",
        "saved", "scope",
    )  # fmt: skip

    def __init__(
        self, op: Op | None, rule: Any, inputs: Sequence[Node | None], saved: list[Any], residuals: dict
    ) -> None:
        self.op: Any = op
        self.rule = rule  # what answers `gradients`: the op itself, unless a kernel stands in for it
        # Per operand: its node, or None if it needs no gradient. See freeing.py for the kind of list.
        self.inputs: Sequence[Node | None] = Deferred(inputs) if should_defer() else inputs
        self.saved = saved  # the shapes of the operands and then of the result, so saved[OUTPUT] is the last
        self.residuals = residuals  # the arrays that the rule reads, by operand number or OUTPUT
        self.order = next(_clock)  # always later than its inputs'
        self.scope = state.scope  # the layer or function that it ran in
        self.owner: Callable[[], Any] | None = None  # a weak reference to the tensor whose .grad this fills
        self.hooks: Sequence[Callable[[Value], Value]] = ()  # each may replace the gradient that arrives
        self.recompute: Callable[[], None] | None = None  # brings back what a checkpoint dropped
        self.refused = False  # did backward stop here, at a value that was overwritten?

    def __repr__(self) -> str:
        return f"<{self.name()}>"

    def name(self) -> str:
        return "leaf" if self.op is None else self.op.name

    def load(self) -> list[Value]:
        """The operands and then the result: arrays for the residuals, and shapes alone for the rest."""
        values = list(self.saved)
        for k in self.residuals:
            if values[k].version.count != values[k].count:
                self.refused = True
                raise changed_since(self.name(), "its result" if k == OUTPUT else "an operand", values[k])
            if self.residuals[k] is None and self.recompute:
                self.recompute()
            if self.residuals[k] is None:
                raise already_freed(self.name(), self.saved[OUTPUT].shape)
            values[k] = self.residuals[k] if values[k].shape else self.residuals[k][()]  # 0-d: a number
        return values

    def release(self) -> None:
        """Free the residuals. The node itself stays, so the graph can still be drawn."""
        for k in self.residuals:
            self.residuals[k] = None
        self.recompute = None
        if self.rule is not self.op:
            self.rule.release()


def history(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes that `roots` depend on, back to order `since`, newest first.

    An op always runs after the ops that made its operands, so this is a topological order.
    """
    seen = set(roots)
    stack = list(seen)  # not recursion, which a long chain would overflow
    while stack:
        for node in stack.pop().inputs:
            if node is not None and node not in seen and node.order >= since:
                seen.add(node)
                stack.append(node)
    return sorted(seen, key=operator.attrgetter("order"), reverse=True)
