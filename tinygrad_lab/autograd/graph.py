"""Choose how the graph keeps the values that backward needs."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import Array
from ..core.graph import Node
from ..core.op import OUTPUT, Op
from ..core.record import wrap
from ..core.state import state
from ..errors import ShapeError
from ..modes import Listener, Setting, no_grad
from ..tensors.tensor import Tensor

__all__ = ["saved_tensors_hooks"]


def _unseen(hook: Callable[[Any], Any], value: Any) -> Any:
    """A hook's own ops are no part of the computation."""
    with no_grad(), Setting("listeners", []):
        return hook(value)


def _as_tensor(node: Node, k: int) -> Tensor:
    """The saved operand itself. The result comes without its node, or the two would keep each other alive."""
    saved, array = node.saved[k], node.residuals[k]
    source = None if k == OUTPUT else saved.source()
    return source if source is not None and source.array is array else wrap(array, saved.version)


class saved_tensors_hooks(Listener):
    """In this block an op keeps `pack_hook(x)` for each x that it saves. `unpack_hook` gives x back."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        innermost = [x for x in state.listeners if isinstance(x, saved_tensors_hooks)][-1]
        if innermost is not self or (node := result.node) is None or node.recompute is not None:
            return
        if op.in_place:  # its result may not be written yet, so a hook would see the wrong values
            return
        packed = {k: _unseen(self.pack_hook, _as_tensor(node, k)) for k in node.residuals}
        node.residuals.update(dict.fromkeys(packed))
        reference = weakref.ref(node)  # weak, because the node points here
        node.recompute = lambda: self._unpack(reference(), packed)

    def _unpack(self, node: Any, packed: dict[int, Any]) -> None:
        for k, value in packed.items():
            x, saved = _unseen(self.unpack_hook, value), node.saved[k]
            if not isinstance(x, Tensor) or (x.shape, x.array.dtype) != (saved.shape, saved.dtype):
                raise ShapeError(
                    f"unpack_hook must return a tensor like the one that {node.name()} saved "
                    f"({saved.shape}, {saved.dtype}), but it returned {x!r}."
                )
            node.residuals[k] = x.array
