"""Slices and writes that cost what they touch.

The plain rule of x[t] puts g among zeros in the shape of x, so a loop over n rows would cost n². Here it
returns "g, in this window", and the sum of all such gradients is made in one array.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..arrays.devices import Array, Shape, Wrapper, xp
from ..arrays.routines import add_at
from ..core.graph import Node
from ..core.op import Op, Value, Values
from ..core.sweep import Sparse
from ..ops.indexing import Gather, GatherAlong, ScatterAdd
from ..ops.shapes import Diagonal, Permute, Reshape, Slice, Strided
from ..ops.windows import Narrow
from ..ops.writes import AddInto, Overwrite
from .registry import FastRule, kernel

LARGE = 4096  # bytes. The plain rules are quicker on less
_LONGEST_PATH = 8


class _Patch(NamedTuple):
    """Values to add to a window, which `path`, `shape` and `gather` describe as they do for a Write."""

    path: tuple[Op, ...]
    shape: Shape
    gather: Gather | None
    indices: Values
    values: Array


def _laid_out(array: Array, path: Sequence[Op]) -> Array:
    """`x.T.view(-1)` is a view only where x lies in memory by columns, so its gradient must lie so too."""
    if len(path) < 2 or not (isinstance(path[0], Permute) and isinstance(path[1], Reshape | Strided)):
        return array
    turned, back = path[0](array), tuple(path[0].axes.index(k) for k in range(array.ndim))
    return array if turned.flags.c_contiguous else turned.copy().transpose(back)


class Patchwork(Sparse):
    """A sum of patches and, once there is one, of an array that nothing else refers to.

    The sweep holds each of these in one place, so adding to it may change it.
    """

    __array_ufunc__ = None  # makes `array + patchwork` call __radd__

    def __init__(self, like: Any, patches: list[_Patch], array: Array = None) -> None:
        self.shape, self.dtype, self.patches, self._array = like.shape, like.dtype, patches, array
        self._cells = sum(patch.values.size for patch in patches)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Wrapper):
            return other + self._merge()
        if isinstance(other, Patchwork):
            self.patches += other.patches
            self._cells += other._cells
            array = other._array
        else:
            array = xp(other).array(other, order="C") if self._array is None else other
        if self._array is None:
            self._array = array
        elif array is not None:
            self._array += array
        if self._array is not None or 2 * self._cells > math.prod(self.shape):
            self._merge()
        return self

    __radd__ = __add__

    def _merge(self) -> Array:
        if self._array is None:
            self._array = xp(self.patches[0].values).zeros(self.shape, self.dtype)
        for patch in self.patches:
            self._array = _laid_out(self._array, patch.path)
            AddInto(patch.path, patch.shape, patch.gather).write(self._array, patch.values, *patch.indices)
        self.patches, self._cells = [], 0
        return self._array

    def copy(self) -> Patchwork:
        return Patchwork(self, list(self.patches), None if self._array is None else self._array.copy())

    def dense(self) -> Array:
        return self.copy()._merge()

    def finished(self, node: Node, is_wanted: bool) -> Value:
        """It stays as it is for a rule that can take it, if nobody else will look at it."""
        accepts = getattr(node.rule, "accepts_patchwork", None)
        return self if accepts and accepts(self) and not (is_wanted or node.hooks) else self._merge()

    def is_short(self) -> bool:
        return self._array is None and all(len(patch.path) < _LONGEST_PATH for patch in self.patches)


class _Viewing(FastRule):
    def accepts_patchwork(self, grad: Patchwork) -> bool:
        return grad.is_short()

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        if isinstance(grad, Patchwork):  # the windows of a view are windows of its base
            patches = [patch._replace(path=(self.op, *patch.path)) for patch in grad.patches]
        elif grad.size < math.prod(operands[0].shape):
            patches = [_Patch((self.op,), grad.shape, None, (), grad)]
        else:
            return [self.op.backward(0, grad, operands, None)]
        return [Patchwork(operands[0], patches)]


class _Gathering(FastRule):
    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        x, *indices = operands
        # An index may repeat, and float16 is too narrow to add up in.
        if 16 * grad.size > math.prod(x.shape) or (
            grad.itemsize < 4 and any(index.size > 1 for index in indices)
        ):
            return [self.op.backward(0, grad, operands, None)]
        return [Patchwork(x, [_Patch((), x.shape, self.op, indices, grad)])]


class _Writing(FastRule):
    """A chain of writes passes one array back, and each clears its own window in it."""

    def accepts_patchwork(self, grad: Patchwork) -> bool:
        return True

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        array = grad._merge() if isinstance(grad, Patchwork) else xp(grad).array(grad, order="C")
        array = _laid_out(array, self.op.path)
        results = {0: Patchwork(array, [], array)}
        if 1 in wanted:
            results[1] = self.op.backward(1, array, operands, None).copy()
        if isinstance(self.op, Overwrite):
            self.op.write(array, 0, *operands[2:])
        return [results[i] for i in wanted]


_RULES: dict[type, type[FastRule]] = {
    **dict.fromkeys((Slice, Narrow, Diagonal, Strided, Permute, Reshape), _Viewing),
    **dict.fromkeys((Gather, GatherAlong), _Gathering),
    **dict.fromkeys((Overwrite, AddInto), _Writing),
}


def windowed_rule(op: Op, first: Any) -> Any:
    """The rule for an op whose first operand has this size: a fast one if the op has one, else its own."""
    return _RULES[type(op)](op) if type(op) in _RULES and first.nbytes > LARGE else op


@kernel(*_RULES)
def _windowed(op: Op, *arrays: Array) -> tuple[Array, Any]:
    return op.forward(*arrays), windowed_rule(op, arrays[0])


@kernel(ScatterAdd)
def _scatter_add(op: ScatterAdd, x: Array, *indices: Array) -> tuple[Array, Op]:
    """Whole rows, as in an embedding: add.at is quickest on a flat array."""
    if type(op.gather) is not Gather or (op.gather.axis, len(indices)) != (0, 1) or len(op.shape) < 2:
        return op.forward(x, *indices), op
    result, width = op.zeros(x), math.prod(op.shape[1:])
    cells = indices[0].astype("int64").reshape(-1, 1) * width + xp(x).arange(width)
    add_at(result.reshape(-1), cells.reshape(-1), x.reshape(-1))
    return result.astype(x.dtype, copy=False), op
