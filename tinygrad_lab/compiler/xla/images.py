"""Convolution and pooling. Their definitions would do, but copy out every window, which XLA does slowly.

Both work with the channels last, as XLA's CPU likes them. Where one meets the other, the moves cancel.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape
from ...ops.convolution import Conv, MaxPool
from ...ops.windows import Unfold
from . import hlo
from .functions import maximum, where
from .rules import lowers
from .symbol import Symbol

_FEW = 27  # cells in a window, up to which each gets instructions of its own


def _channels_last(x: Symbol) -> Symbol:
    return x.transpose([0, *range(2, x.ndim), 1])


def _channels_first(x: Symbol) -> Symbol:
    return x.transpose([0, x.ndim - 1, *range(1, x.ndim - 1)])


def _convolved(x: Symbol, filters: Symbol, axes: str, shape: Shape, **window: Any) -> Symbol:
    """`axes` says where the batch (b), features (f), inputs (i), outputs (o) and the image (*) lie."""
    axes = axes.replace("*", ", ".join(map(str, range(x.ndim - 2))))
    settings = ", ".join(f"{name} = {np.array(value).tolist()}" for name, value in window.items())
    text = (
        f"stablehlo.convolution($, $) dim_numbers = {axes}, window = {{{settings}}} "
        "{batch_group_count = 1 : i64, feature_group_count = 1 : i64, "
        "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]}"
    )
    return hlo.emit(text, [x, filters], shape)


def _is_native(op: Conv, x: Symbol, weight: Symbol) -> bool:
    """XLA's CPU has fast code for float32 alone, and fills the gaps between groups with zeros."""
    return op.groups == 1 and x.dtype == np.float32 and x.size * weight.size > 0


@lowers(Conv)
def _conv(op: Conv, x: Symbol, weight: Symbol, *bias: Symbol) -> Symbol:
    if not _is_native(op, x, weight):
        return op.forward(x, weight, *bias)
    batch, channels, *size = op.infer_shape(x.shape, weight.shape)
    y = _convolved(
        _channels_last(x), weight, "[b, *, f]x[o, i, *]->[b, *, f]", (batch, *size, channels),
        stride=op.unfold.stride, pad=[*zip(op.before, op.after)], rhs_dilate=op.unfold.dilation,
    )  # fmt: skip
    return _channels_first(y + bias[0] if bias else y)


@lowers(Conv, backward=True)
def _conv_gradient(op: Conv, i: int, grad: Symbol, operands: Sequence[Symbol], output: Symbol) -> Symbol:
    """Both gradients are convolutions too: of g with the flipped filters, and of x with g."""
    if not _is_native(op, *operands[:2]):
        return op.backward(i, grad, operands, output)
    x, weight, g = _channels_last(operands[0]), operands[1], hlo.settled(_channels_last(grad))
    if i == 2:
        return g.reshape(-1, g.shape[-1]).sum(axis=0)
    stride, dilation, before = op.unfold.stride, op.unfold.dilation, np.array(op.before)
    reach = (np.array(op.unfold.kernel) - 1) * dilation  # from a window's first cell to its last
    # How far the last window ends beyond x. If the stride leaves some cells over, that is negative.
    after = (np.array(g.shape[1:-1]) - 1) * stride + reach + 1 - before - x.shape[1:-1]
    if i == 1:
        return _convolved(
            x, g, "[f, *, b]x[i, *, o]->[f, b, *]", weight.shape,
            stride=dilation, pad=[*zip(before, after)], rhs_dilate=stride,
        )  # fmt: skip
    to_x = _convolved(
        g, hlo.flip(weight, tuple(range(2, x.ndim))), "[b, *, f]x[i, o, *]->[b, *, f]", x.shape,
        pad=[*zip(reach - before, reach - after)], lhs_dilate=stride, rhs_dilate=dilation,
    )  # fmt: skip
    return _channels_first(to_x)


def _by_offset(unfold: Unfold, x: Symbol) -> list[list[range]]:
    """For each place within the kernel, the cells that it meets as the window slides, channels last."""
    counts = unfold.infer_shape(x.shape)[-len(unfold.kernel) :]
    each_axis = [
        [range(k * dilation, k * dilation + count * stride, stride) for k in range(size)]
        for size, stride, dilation, count in zip(unfold.kernel, unfold.stride, unfold.dilation, counts)
    ]
    return [[range(x.shape[0]), *ranges, range(x.shape[1])] for ranges in itertools.product(*each_axis)]


def _is_small_pool(op: MaxPool, x: Symbol) -> bool:
    return x.ndim == len(op.unfold.kernel) + 2 and math.prod(op.unfold.kernel) <= _FEW and x.size > 0


@lowers(MaxPool)
def _pool(op: MaxPool, x: Symbol) -> Symbol:
    if not _is_small_pool(op, x):
        return op.forward(x)
    last = _channels_last(x)
    return _channels_first(functools.reduce(maximum, [hlo.cut(last, at) for at in _by_offset(op.unfold, x)]))


@lowers(MaxPool, backward=True)
def _pool_gradient(op: MaxPool, i: int, grad: Symbol, operands: Sequence[Symbol], output: Symbol) -> Symbol:
    (x,) = operands
    if op.ties not in ("first", "last") or not _is_small_pool(op, x):
        return op.backward(i, grad, operands, output)
    last, g, best = _channels_last(x), _channels_last(grad), _channels_last(output)
    inside: Any = np.zeros((1, *x.shape[2:], 1), bool)
    inside[0, *(slice(before, size - after) for (before, after), size in zip(op.border, x.shape[2:]))] = True
    places = _by_offset(op.unfold, x)
    winner = hlo.constant(np.full(g.shape, -1, "int32"))
    for k, at in [*enumerate(places)][:: -1 if op.ties == "first" else 1]:  # each overrules those before it
        cells = hlo.cut(last, at)
        wins = (cells == best) | (cells != cells)
        may_win = inside[:, *(slice(r.start, r.stop, r.step) for r in at[1:-1])]
        winner = where(wins if may_win.all() else wins & may_win, k, winner)
    if op.unfold.stride == op.unfold.kernel and max(op.unfold.dilation) == 1:
        return _channels_first(_tiled(g, winner, op.unfold.kernel, last.shape))
    parts = [hlo.spread(where(winner == k, g, 0), at, last.shape) for k, at in enumerate(places)]
    return _channels_first(sum(parts[1:], parts[0]))


def _tiled(g: Symbol, winner: Symbol, kernel: Shape, shape: Shape) -> Symbol:
    """Windows that lie side by side need no sum: each cell asks whether it won its own."""

    def paired(counts: Sequence[int], sizes: Sequence[int]) -> list[int]:
        return [n for pair in zip(counts, sizes) for n in pair]

    ones = [1] * len(kernel)
    per_window = (g.shape[0], *paired(g.shape[1:-1], ones), g.shape[-1])
    offsets = np.arange(np.prod(kernel), dtype="int32").reshape(1, *paired(ones, kernel), 1)
    cells = where(hlo.settled(winner).reshape(per_window) == offsets, g.reshape(per_window), 0)
    covered = (shape[0], *np.multiply(g.shape[1:-1], kernel), shape[-1])
    return hlo.spread(cells.reshape(covered), [*map(range, covered)], shape)
