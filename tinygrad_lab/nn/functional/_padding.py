"""Borders: of a constant, or of copies of the tensor's own cells."""

import math
from collections.abc import Sequence

from ...arrays.devices import Array, Shape, xp
from ...core.record import wrap
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...ops.indexing import Gather
from ...tensors.arguments import checked, whole
from ...tensors.tensor import Tensor
from .checks import need_choice, need_tensors


def take(x: Tensor, axis: int, index: Array) -> Tensor:
    """Read along an axis, at indices that are known to be in range."""
    return Gather(axis)(x, wrap(index.astype("int64")))


def along(values: Array, axis: int, x: Tensor) -> Tensor:
    """Line an array's last axis up with an axis of x."""
    return wrap(values.reshape(*values.shape, *[1] * (x.ndim - 1 - axis)))


def _pad_constant(x: Tensor, axis: int, before: int, after: int, value: float) -> Tensor:
    size, start = x.shape[axis], max(before, 0)
    if (extent := start + size + max(after, 0)) > size:
        x = x.pad(axis, start, extent)
        if value:
            place = xp(x.array).arange(extent) - start
            x = x.masked_fill(along((place < 0) | (place >= size), axis, x), value)
    return x if min(before, after) >= 0 else x.narrow(axis, start - before, before + size + after).clone()


def _pad_with_copies(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    """The border repeats cells of x, so each of those collects the gradients of its copies."""
    if mode == "circular" and min(before, after) < 0:  # it is the cropped tensor that wraps round
        x, before, after = (
            _pad_constant(x, axis, min(before, 0), min(after, 0), 0),
            max(before, 0),
            max(after, 0),
        )
    size, arrays = x.shape[axis], xp(x.array)
    limit = {"reflect": size - 1, "circular": size, "replicate": math.inf if size else 0}[mode]
    if max(before, after) > limit:
        raise ShapeError(f"{mode} padding can add at most {limit} cells to axis {axis} of shape {x.shape}.")
    place = arrays.arange(-before, size + after)
    if mode == "reflect":
        return take(x, axis, size - 1 - abs(size - 1 - abs(place)))
    return take(x, axis, place % size if mode == "circular" else arrays.clip(place, 0, size - 1))


@checked
@composite
def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Add a border: (left, right) for the last axis, then (top, bottom), and so on. Negative ones crop."""
    need_tensors("pad", input)
    need_choice("mode", mode, "constant", "reflect", "replicate", "circular")
    if not isinstance(pad, Sequence) or len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise ShapeError(f"pad needs a (before, after) pair for the last axes of {input.shape}, not {pad}.")
    if value and mode != "constant":
        raise ArgumentError(f"{mode} padding copies cells of the input, so it cannot use value={value}.")
    x, amounts = input, [whole(amount, "An amount of padding") for amount in pad]
    for axis, before, after in zip(reversed(range(x.ndim)), amounts[::2], amounts[1::2]):
        if before + x.shape[axis] + after < 0:
            raise ShapeError(f"pad {tuple(pad)} crops more than axis {axis} of shape {input.shape} holds.")
        if mode == "constant":
            x = _pad_constant(x, axis, before, after, value or 0)
        elif before or after:
            x = _pad_with_copies(x, axis, before, after, mode)
    return x.clone() if x is input else x


def bordered(x: Tensor, before: Shape, after: Sequence[int], value: float = 0) -> Tensor:
    """Constant padding of the last axes, with the amounts in the axes' own order."""
    for axis, amounts in enumerate(zip(before, after), x.ndim - len(before)):
        x = _pad_constant(x, axis, *amounts, value)
    return x
