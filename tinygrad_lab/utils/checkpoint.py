"""Activation checkpointing: trade time for memory by computing saved values again when backward asks."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..arrays.devices import Array, Shape
from ..core.graph import Node, Version
from ..core.op import Op
from ..core.state import state
from ..kernels.registry import FastRule
from ..modes import Listener, Setting, composite, enable_grad
from ..tensors.generators import GENERATORS, Generator
from ..tensors.tensor import Tensor

__all__ = ["checkpoint"]


@composite
def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,  # PyTorch's two methods give the same gradients
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """function(*args, **kwargs), with the same graph but none of the arrays that backward needs.

    Backward runs the function again to get them, with the same random numbers: dropout repeats its mask.
    """
    if not state.grad_enabled:
        return function(*args, **kwargs)
    given = {x.version for x in (*args, *kwargs.values()) if isinstance(x, Tensor)}
    with _Forget(lambda: function(*args, **kwargs), preserve_rng_state) as forget:
        result = function(*args, **kwargs)
    # The function may keep its own buffers up to date, as batch norm does, but its arguments must last.
    forget.inputs = {v: count for v, count in forget.inputs.items() if v.count == count or v in given}
    return result


def _shapes_kept(node: Node) -> dict[int, Shape]:
    return {k: node.saved[k].shape for k in node.residuals}


class _Forget(Listener):
    """The first run: drop each saved array, and note what the second run depends on."""

    def __init__(self, run: Callable[[], Any], same_random: bool) -> None:
        self.run, self.convention = run, state.convention
        self.random = {g: g.get_state() for g in GENERATORS} if same_random else {}
        self.nodes: list[weakref.ref[Node]] = []  # weak, because the nodes point here
        self.inputs: dict[Version, int] = {}  # the memory that was read but not made here
        self.made: set[Version] = set()

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        for x in operands:
            if x.version not in self.made:
                self.inputs.setdefault(x.version, x.version.count)
        self.made.add(result.version)
        if (node := result.node) is not None and node.residuals:
            self.nodes.append(weakref.ref(node))
            node.release()
            node.recompute = self.recompute

    def recompute(self) -> None:
        if any(version.count != count for version, count in self.inputs.items()):
            raise RuntimeError(
                "A tensor that a checkpointed function reads was modified by an in-place operation, so "
                "running it again would give other values. Change a clone(), or call backward first."
            )
        refill = _Refill(iter(list(self.nodes)))
        with (
            enable_grad(),
            Setting("listeners", [*(x for x in state.listeners if x.compiles), refill]),
            Setting("convention", self.convention),
            _rewound(self.random),
        ):
            self.run()
        if next(refill.nodes, None) is not None:
            raise RuntimeError(_DIFFERENT.format("fewer ops"))


class _Refill(Listener):
    """The second run: hand each saved array to the matching node of the first."""

    def __init__(self, nodes: Iterator[weakref.ref[Node]]) -> None:
        self.nodes = nodes

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        twin = result.node
        node = next(self.nodes, lambda: None)() if twin is not None and twin.residuals else None
        if node is None or node.recompute is None:  # it is gone, or backward is done with it
            return
        if (node.op.name, _shapes_kept(node)) != (op.name, _shapes_kept(twin)):
            raise RuntimeError(
                _DIFFERENT.format(f"{op.name} of shape {result.shape} in place of {node.name()}")
            )
        node.residuals.update(twin.residuals)
        if isinstance(node.rule, FastRule) and isinstance(twin.rule, FastRule) and not node.rule.keeps_result:
            node.rule.residuals = twin.rule.residuals  # but not the second result, whose writes go unwatched


_DIFFERENT = (
    "A checkpointed function must do the same when backward runs it again, but it ran {}. "
    "Check for a change of train() or eval(), or of any value that it branches on."
)


@contextmanager
def _rewound(states: dict[Generator, Tensor]) -> Iterator[None]:
    now = {generator: generator.get_state() for generator in states}
    try:
        for generator, then in states.items():
            generator.set_state(then)
        yield
    finally:
        for generator, later in now.items():
            generator.set_state(later)
