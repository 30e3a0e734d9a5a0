"""The ops whose `forward` cannot run on symbols, mostly because it needs strides or writes to memory."""

from typing import Any

import numpy as np

from ...core.op import Op
from ...ops import indexing, linalg, logic, random, reductions, shapes, special, windows, writes
from . import hlo, matrices
from .functions import aligned, sorts_before, where
from .indexing import cell_numbers, fitted, ranges_of, scatter, with_block
from .rules import lowers
from .symbol import Symbol


@lowers(shapes.Copy, shapes.Transfer)
def _copy(op: Any, x: Symbol) -> Symbol:
    return hlo.constant(x, getattr(op, "dtype", None))


@lowers(reductions.Broadcast)
def _broadcast(op: reductions.Broadcast, x: Symbol) -> Symbol:
    return hlo.broadcast_to(x, op.shape)


@lowers(special.Lgamma)
def _lgamma(op: special.Lgamma, x: Symbol) -> Symbol:
    wide = x.astype("float64")  # in float32, XLA's series lose digits near their zeros
    y = op.forward(wide) if op.order < 2 else hlo.cellwise("chlo.polygamma", *aligned(op.order - 1, wide))
    if op.order == 0:  # SciPy's values where there is no one limit, and where XLA has none
        y = where(wide == -np.inf, wide, y)
    elif op.order == 1:
        y = where(wide == 0, -1 / wide, y)
    else:
        y = where(wide == np.inf, 0, y)
    return y.astype(x.dtype)


@lowers(logic.Bucket)
def _bucket(op: logic.Bucket, edges: Symbol, values: Symbol) -> Symbol:
    edges, values = edges[:, None, :], values[:, :, None]
    is_below = sorts_before(edges, values) if op.side == "left" else ~sorts_before(values, edges)
    return is_below.sum(axis=2, dtype="int64")


@lowers(random.Shares)
def _shares(op: random.Shares, weights: Symbol) -> Symbol:
    """Rounded just as the plain op is, or the same random number could pick a neighbour."""
    totals = hlo.in_turn(weights.reshape(-1, weights.shape[-1]).T).T.reshape(weights.shape)
    return totals / totals[..., -1:]


@lowers(linalg.Cofactors)
def _cofactors(op: linalg.Cofactors, x: Symbol) -> Symbol:
    return op.forward(x) if x.shape[-1] <= 8 else matrices.cofactors(x)


# Views that NumPy takes by strides, and their adjoints.


@lowers(shapes.Diagonal)
def _diagonal(op: shapes.Diagonal, x: Symbol) -> Symbol:
    *batch, rows, columns = x.shape
    return x.reshape(*batch, rows * columns)[..., :: columns + 1][..., : min(rows, columns)]


@lowers(shapes.Strided)
def _strided(op: shapes.Strided, x: Symbol) -> Symbol:
    cells = hlo.constant(np.full(op.shape, op.start))
    return x.reshape(-1)[sum((hlo.iota(op.shape, k) * step for k, step in enumerate(op.steps)), cells)]


@lowers(windows.Pad)
def _pad(op: windows.Pad, x: Symbol) -> Symbol:
    ranges = hlo.along(op.axis, range(op.start, op.start + x.shape[op.axis]), x.shape)
    return hlo.spread(x, ranges, op.infer_shape(x.shape))


@lowers(shapes.Place)
def _place(op: shapes.Place, x: Symbol) -> Symbol:
    if type(op.part) is not shapes.Slice:
        return _put_back(op.part, hlo.constant(np.zeros(op.shape, x.dtype)), x)
    ranges, backwards = ranges_of(op.part.key, op.shape)
    x = fitted(x, op.part.infer_shape(op.shape)).reshape([*map(len, ranges)])
    return hlo.spread(hlo.flip(x, backwards), ranges, op.shape)


def _offsets(op: windows.Unfold, k: int, positions: int) -> list[range]:
    """For each place within the kernel along its axis k, the cells that it meets as the window slides."""
    starts = range(0, op.kernel[k] * op.dilation[k], op.dilation[k])
    return [range(start, start + positions * op.stride[k], op.stride[k]) for start in starts]


@lowers(windows.Unfold)
def _unfold(op: windows.Unfold, x: Symbol) -> Symbol:
    """An axis at a time, so that a 7 × 7 kernel takes 14 slices and not 49."""
    n, shape = len(op.kernel), op.infer_shape(x.shape)
    for k in range(n):
        at = x.ndim - n
        parts = [hlo.cut(x, hlo.along(at + k, cells, x.shape)) for cells in _offsets(op, k, shape[k - n])]
        x = hlo.concatenate([part.reshape(*part.shape[:at], 1, *part.shape[at:]) for part in parts], at)
    return x


@lowers(windows.Fold)
def _fold(op: windows.Fold, x: Symbol) -> Symbol:
    n = len(op.size)
    for k in reversed(range(n)):
        at, parts = x.ndim - n - 1, []
        for offset, cells in enumerate(_offsets(op.unfold, k, x.shape[k - n])):
            part = x[(*[slice(None)] * at, offset)]
            shape = (*part.shape[: at + k], op.size[k], *part.shape[at + k + 1 :])
            parts.append(hlo.spread(part, hlo.along(at + k, cells, shape), shape))
        x = sum(parts[1:], parts[0])
    return x


# Writes. Nothing changes in place here: each gives a new value, and XLA decides where that lives.


@lowers(indexing.ScatterAdd)
def _scatter_add(op: indexing.ScatterAdd, x: Symbol, *indices: Symbol) -> Symbol:
    zeros = np.zeros(op.shape, np.promote_types(x.dtype, "float32") if x.dtype.kind == "f" else x.dtype)
    return scatter("add", hlo.constant(zeros), op.gather.key(*indices), x).astype(x.dtype)


@lowers(writes.LastWriter)
def _last_writer(op: writes.LastWriter, *indices: Symbol) -> Symbol:
    """Every place offers its number to the cell that it names, and the largest stays."""
    named = [(size, part) for size, part in zip(op.shape, op.gather.key(*indices)) if hasattr(part, "shape")]
    sizes, key = zip(*named)
    numbers = cell_numbers(op.infer_shape(*(index.shape for index in indices)))
    return scatter("maximum", hlo.constant(np.zeros(sizes, "int64")), key, numbers)[key]


@lowers(writes.Overwrite, writes.AddInto)
def _write(op: writes.Write, old: Symbol, new: Symbol, *indices: Symbol) -> Symbol:
    """Go down the path to the window, change that, and put each view back into the one that it came from."""
    views, adds = [old], isinstance(op, writes.AddInto)
    for step in op.path:
        views.append(step(views[-1]))
    window, new = views.pop(), new.astype(old.dtype)
    if op.gather is None:
        window = fitted(new, window.shape) + window if adds else fitted(new, window.shape)
    else:
        if new.ndim and not adds:  # XLA lets any value of a repeated index win, so all become the last
            shape = op.gather.infer_shape(op.shape, *(index.shape for index in indices))
            last, lead = writes.LastWriter(op.gather, op.shape)(*indices), op.gather.lead
            in_a_row = fitted(new, shape).reshape(*shape[:lead], last.size, *shape[lead + last.ndim :])
            new = indexing.Gather(lead)(in_a_row, last)
        window = scatter("add" if adds else "", window, op.gather.key(*indices), new)
    for step in reversed(op.path):
        window = _put_back(step, views.pop(), window)
    return window


def _put_back(view: Op, base: Symbol, new: Symbol) -> Symbol:
    """`base`, changed so that this view of it holds `new`."""
    if not new.size:
        return base
    if isinstance(view, shapes.Reshape | shapes.Permute):
        return view.backward(0, new, [base], None)
    if isinstance(view, windows.Narrow):
        return with_block(
            base, hlo.along(view.axis, range(view.start, view.start + view.length), base.shape), new
        )
    if type(view) is shapes.Slice:
        ranges, backwards = ranges_of(view.key, base.shape)
        return with_block(base, ranges, hlo.flip(new.reshape([*map(len, ranges)]), backwards))
    return scatter("", base.reshape(-1), view(cell_numbers(base.shape)), new).reshape(base.shape)
