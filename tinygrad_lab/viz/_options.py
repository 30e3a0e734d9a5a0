"""Read what `viz.show` is told about single tensors: their windows, labels and axes."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from ..tensors.pictures import PICTURE_CELLS
from ._errors import TooLargeError
from .analysis.axes import Axis
from .analysis.lens import Window
from .sources import source_of
from .sources.program import Value
from .trace.flow import LiveFlow

T = TypeVar("T")


def per_value(flow: LiveFlow, option: str, given: Any, read: Callable[[Value, Any], T]) -> dict[Value, T]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"`{option}` is a dict with tensors as its keys, not {type(given).__name__}.")
    found = {}
    for tensor, setting in (given or {}).items():
        value = flow.find(tensor) if isinstance(tensor, str) or source_of(tensor) else None
        if value is None:
            raise ValueError(
                f"Each key of `{option}` must be a tensor that the loss depends on, or its name. Ops on "
                "constants alone are not in the graph, so name a constant as it enters the model."
            )
        found[value] = read(value, setting)
    return found


def _axis_of(value: Value, axis: Any) -> int:
    count = len(value.shape)
    if not hasattr(axis, "__index__") or not -count <= axis < count:
        raise IndexError(f"{value.name} has shape {value.shape}, so it has no axis {axis!r}.")
    return operator.index(axis) % count


def labelled(value: Value, labels: Any) -> list[Axis]:
    if not isinstance(labels, Mapping):
        raise TypeError(f'The labels of {value.name} need their axis, as in {{1: ["the", "cat"]}}.')
    axes = [Axis()] * len(value.shape)
    for given, words in labels.items():
        axis, words = (
            _axis_of(value, given),
            tuple(map(str, words.tolist() if hasattr(words, "tolist") else words)),
        )
        if len(words) != value.shape[axis]:
            raise ValueError(
                f"Axis {given} of {value.name}, shape {value.shape}, needs {value.shape[axis]} labels, "
                f"but there are {len(words)}."
            )
        axes[axis] = Axis(labels=words)
    return axes


def plane_of(value: Value, axes: Any) -> list[int]:
    plane = [_axis_of(value, axis) for axis in axes] if isinstance(axes, tuple | list) else []
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(
            f"The axes of {value.name} are two different ones, for rows and columns, not {axes!r}."
        )
    return plane


def window_of(value: Value, key: Any) -> Window:
    """Turn what would index the tensor, such as `np.s_[0, :4]`, into a span per axis."""
    parts = list(key) if isinstance(key, tuple) else [key]
    if any(part is ... for part in parts):
        k = next(k for k, part in enumerate(parts) if part is ...)
        parts[k : k + 1] = [slice(None)] * (len(value.shape) - len(parts) + 1)
    asked = f"The window {key!r} of {value.name}, shape {value.shape},"
    if len(parts) > len(value.shape):
        raise IndexError(f"{asked} has too many axes.")
    window = []
    for part, size in zip([*parts, *[slice(None)] * len(value.shape)], value.shape):
        if isinstance(part, int | np.integer):
            if not -size <= part < size:
                raise IndexError(f"{asked} has index {part} on an axis of size {size}.")
            window.append((int(part % size), int(part % size) + 1))
        elif isinstance(part, slice) and part.step in (None, 1):
            window.append(part.indices(size)[:2])
        else:
            raise TypeError(f"{asked} may hold only integers and slices with no step, as in np.s_[0, :4].")
    count = math.prod(max(0, stop - start) for start, stop in window)
    if count == 0:
        raise IndexError(f"{asked} is empty.")
    if count > PICTURE_CELLS:
        raise TooLargeError(
            f"{asked} has {count:,} cells, and at most {PICTURE_CELLS} can be drawn. Narrow it."
        )
    return window
