"""From an equation to instructions. By default the op's own `forward`, rule or `update` runs on symbols."""

from collections.abc import Callable, Sequence
from typing import Any

from ...core.op import Op
from ...ops.reductions import Sum
from ...ops.updates import Update
from ..program import Gradient
from . import hlo
from .symbol import F, Symbol, provides

_FORWARD: dict[type, Callable[..., Symbol]] = {}
_BACKWARD: dict[type, Callable[..., Symbol]] = {}


def lowers(*ops: type, backward: bool = False) -> Callable[[F], F]:
    """Register what to run in place of `forward`, or of `backward`, for exactly these classes."""

    def register(function: Any) -> Any:
        (_BACKWARD if backward else _FORWARD).update(dict.fromkeys(ops, function))
        return function

    return register


@provides()
def lower(op: Op, *operands: Any) -> Symbol:
    """What `op(*operands)` does if one of them is a symbol."""
    found = _FORWARD.get(type(op))
    return found(op, *map(hlo.constant, operands)) if found else op.forward(*operands)


def results_of(op: Any, operands: Sequence[Symbol]) -> Sequence[Symbol]:
    if isinstance(op, Update):
        return op.update(*operands)
    if not isinstance(op, Gradient):
        return [lower(op, *operands)]
    (grad, *inputs, output), found = operands, _BACKWARD.get(type(op.of))
    if found:
        parts: Any = [found(op.of, i, grad, inputs, output) for i in op.wanted]
    else:
        parts = op.of.gradients(op.wanted, grad, inputs, output)
    return [_unbroadcast(part, inputs[i].shape) for i, part in zip(op.wanted, parts)]


def _unbroadcast(grad: Symbol, shape: Sequence[int]) -> Symbol:
    added = grad.ndim - len(shape)
    axes = tuple(k for k, size in enumerate(grad.shape) if k < added or size != shape[k - added])
    return Sum(axes)(grad).reshape(shape) if axes else grad
