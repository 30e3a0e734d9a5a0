"""`with viz.record():` keeps what a graph does not: source lines, local names, large values."""

import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from ...arrays.devices import Array, to_device
from ...core.graph import Node, Version
from ...core.op import OUTPUT, Op
from ...core.state import state
from ...modes import Listener
from ...tensors.pictures import PICTURE_CELLS, Remembered
from .frames import PACKAGE, Lines, local_names, users_frames
from .program import Kept
from .untouched import has_pytorch

# An entry lives exactly as long as its node.
KEPT: weakref.WeakKeyDictionary[Node, Kept] = weakref.WeakKeyDictionary()
# The memory of constants made from tensors that need gradients, but for a composite's own, as in softmax.
DETACHED: weakref.WeakSet[Version] = weakref.WeakSet()


class record(Listener):
    """Keep source lines, local variables' names and large values of the ops run in this block.

    Values are copied, so the picture survives `backward()` and `optimizer.step()`. Past `max_bytes`,
    copying stops and the picture says what is missing. Everything is freed with the graph.
    It sees PyTorch's ops too, if the program has imported PyTorch.
    """

    def __init__(self, max_bytes: int = 1_000_000_000) -> None:
        self._room, self._is_short = max_bytes, False
        self._lines = Lines()
        self._copies: weakref.WeakValueDictionary[Any, np.ndarray] = weakref.WeakValueDictionary()

    def __enter__(self) -> Self:
        if not has_pytorch():
            return super().__enter__()
        from .pytorch.recorder import Recorder

        both = ExitStack()
        both.enter_context(Recorder(self._room, sys._getframe(1)).listening())
        both.callback(super().__enter__().close)
        self.close = both.close
        return self

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        node = result.node
        is_constant = (
            node is None and result.array.dtype.kind == "f" and (not state.scope or state.scope.module)
        )
        if is_constant and any(x.node is not None or x.version in DETACHED for x in operands):
            DETACHED.add(result.version)
        if node is None or node.op is not op:
            return
        frames = users_frames()
        names = local_names((*_attention_names(), *frames[-1].f_locals.items()))  # the user's win
        copies = [self._operand(node, k, array) for k, array in enumerate(arrays)]
        is_derived = op.in_place or (op.pure and op.view and self._can_view_again(node))
        KEPT[node] = Kept(
            copies,
            None if is_derived else self._copy(result.array, node.saved[OUTPUT]),
            [names.get(id(operand)) for operand in operands],
            self._lines.of(frames),
        )

    def _can_view_again(self, node: Node) -> bool:
        """A view is taken again from its base, unless that may be missing or NumPy may have changed it."""
        return _is_whole_view(node) or not (self._is_short or node.saved[0].version.exposed)

    def _operand(self, node: Node, k: int, array: Array) -> np.ndarray | None:
        """A loop over the rows of a large tensor must not copy it, or even compare it, at each turn."""
        source = node.inputs[k]
        is_read = k in node.residuals or (node.saved[k].version.exposed and _is_whole_view(node))
        if source is not None and source in KEPT and not is_read:  # the op that made it has the values
            return None
        return self._copy(array, node.saved[k], compare=is_read)

    def _copy(self, array: Array, saved: Remembered, compare: bool = False) -> np.ndarray | None:
        """One copy serves every op that saw the same tensor with the same contents."""
        if array.size <= PICTURE_CELLS:
            return None
        key = saved.source, array.dtype, saved.version, saved.count
        known = self._copies.get(key)
        if known is not None and not (compare and saved.version.exposed):
            return known
        host = to_device(array, "cpu")
        if known is not None and np.array_equal(known, host):
            return known
        if host.nbytes > self._room:
            self._is_short = True
            return None
        self._room -= host.nbytes
        copy = self._copies[key] = host.copy("K")  # in the same layout, so that its views are views again
        return copy


def _is_whole_view(node: Node) -> bool:
    """Such as `x.T`, which is too large to copy at each turn of a loop."""
    base, result = node.saved[0], node.saved[OUTPUT]
    return node.op.view and result.version is base.version and result.nbytes >= base.nbytes


def _attention_names() -> Iterator[tuple[str, Any]]:
    """Our own attention code has names that a reader looks for: q, k, v, scores and weights."""
    frame = sys._getframe(2)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        if "attention" in frame.f_code.co_qualname.lower():
            arguments = frame.f_code.co_varnames[: frame.f_code.co_argcount]  # these were made elsewhere
            yield from (pair for pair in frame.f_locals.items() if pair[0] not in arguments)
        frame = frame.f_back
