"""Read the key of x[key] as PyTorch does."""

import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import Shape, check_same_device, is_gpu_array
from ..errors import RangeError, ShapeError
from ..ops.indexing import Gather, check_range
from ..ops.shapes import Slice
from ..traits import broadcast_shapes
from .base import TensorBase
from .data import tensor
from .views import view

_ALL = slice(None)


_LIST_OF_INDICES = (
    "x[[i, j]] stacks i and j into one index for the first axis, as NumPy does. PyTorch reads it as x[i, j]. "
    "Write x[i, j] for that, or x[tl.stack([i, j])] for this."
)


def _is_several(item: Any) -> bool:
    return isinstance(item, TensorBase | np.ndarray | Sequence)


def _parts(key: Any, x: Any) -> list[Any]:
    """The key's parts as integers, slices, None, `...` and tensors. Index arrays are copied."""
    parts = []
    if isinstance(key, list) and len(key) < 32 and any(map(_is_several, key)):
        warnings.warn(_LIST_OF_INDICES, stacklevel=5)
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            part = slice(
                *(None if n is None else operator.index(n) for n in (part.start, part.stop, part.step))
            )
            if part.step is not None and part.step < 1:
                raise ValueError(f"A slice's step must be positive, not {part.step}. To reverse, use flip().")
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            part = int(part)
        elif part is not None and part is not ...:
            part = _index_tensor(part, x)
        parts.append(part)
    return parts


def _index_tensor(part: Any, x: Any) -> Any:
    if not (
        isinstance(part, TensorBase | np.ndarray | list | tuple | range | bool | np.bool_)
        or is_gpu_array(part)
    ):
        raise IndexError(
            f"{part!r} is not an index. Use integers, slices, None, ..., index tensors or masks."
        )
    index: Any = part
    if not isinstance(part, TensorBase):
        index = tensor(part, device=None if is_gpu_array(part) else "cpu")
    if isinstance(part, Sequence) and not index.array.size:
        index = index.to(dtype="int64")
    if index.array.dtype.kind == "f":
        raise IndexError(f"An index tensor holds integers or bools, not {index.dtype}. Call .long() on it.")
    if index.array.dtype == np.uint8:  # PyTorch once used this type for masks, and still reads it so
        index = index != 0
    if index.array.dtype.kind == "i" and not index.shape:
        return index.item()  # so that the result is a view, as in PyTorch
    if is_gpu_array(index.array):  # a CPU index may pick from the GPU, but not the other way round
        check_same_device("Indexing", [x.array, index.array])
    return index


def is_mask(part: Any) -> bool:
    return isinstance(part, TensorBase) and part.array.dtype.kind == "b"


def _axes_used(part: Any) -> int:
    return 0 if part is None or part is ... else part.ndim if is_mask(part) else 1


def _split_key(key: Any, x: Any) -> tuple[tuple[Any, ...], dict[int, Any]]:
    """A key for Slice, and the index tensors to apply after it, by axis of the slice.

    Taking the integers first is what makes x[1, :, [3, 0]] order its axes as PyTorch does, not as NumPy.
    """
    parts, shape = _parts(key, x), x.array.shape
    spare = len(shape) - sum(map(_axes_used, parts))
    if spare < 0 or sum(part is ... for part in parts) > 1:
        raise IndexError(f"There are too many indices for shape {shape}, which has {len(shape)} axes.")
    basic: list[Any] = []
    indices: dict[int, Any] = {}
    axis = dropped = 0
    for part in parts:
        if isinstance(part, int):
            if not -shape[axis] <= part < shape[axis]:
                raise RangeError(f"Index {part} is out of bounds for axis {axis} of shape {shape}.")
            dropped += 1
        if isinstance(part, TensorBase):
            for index in _positions(part, shape, axis):
                indices[len(basic) - dropped] = index.to(x.device)  # last: a check on the CPU needs no sync
                basic.append(_ALL if part.ndim else None)
        else:
            basic += [_ALL] * spare if part is ... else [part]
        axis += spare if part is ... else _axes_used(part)
    return tuple(basic), indices


def _positions(part: Any, shape: Shape, axis: int) -> list[Any]:
    """An index tensor as it is, or a mask as one index tensor for each of its axes."""
    if not is_mask(part):
        check_range(part.array, -shape[axis], shape[axis], "Index", f"This is axis {axis} of shape {shape}.")
        return [part]
    if part.shape != shape[axis : axis + part.ndim]:
        raise RangeError(f"A mask of shape {part.shape} does not match shape {shape} from axis {axis} on.")
    return list(part.nonzero(as_tuple=True))


def select_cells(x: Any, key: Any) -> tuple[Any, Gather | None, list[Any]]:
    """x[key] in two steps: a view of x, then a Gather from it if the key has index tensors."""
    basic, indices = _split_key(key, x)
    if not indices:
        return view(Slice(basic), x), None, []
    try:
        broadcast_shapes("Indexing", *(index.shape for index in indices.values()))
    except ShapeError as error:
        raise RangeError(str(error)) from None
    part_of_x, axes = x if all(part == _ALL for part in basic) else view(Slice(basic), x), list(indices)
    if axes[-1] - axes[0] >= len(axes):  # indices that are not neighbours put their axes first
        part_of_x, axes = part_of_x.movedim(axes, range(len(axes))), [0]
    return part_of_x, Gather(axes[0], len(indices)), list(indices.values())
