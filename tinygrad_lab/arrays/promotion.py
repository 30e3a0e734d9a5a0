"""Bring an op's operands to one device and one dtype."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import asarray, ndarray

from .devices import Array, Wrapper, check_same_device, is_gpu_array, xp
from .dtypes import Number, as_dtype, get_default_dtype, result_type
from .quiet import quiet

Wrap = Callable[[Array], Any]
Promoted = tuple[Sequence[Any], list[Array]]

_PLAIN = {float, int}


def promote(op: Any, operands: Sequence[Any], wrap: Wrap) -> Promoted:
    """Each operand as a Tensor, and as the array that `forward` gets. The sweep undoes any cast."""
    if len(operands) != len(op.reads):
        raise TypeError(
            f"{op.name} got {len(operands)} operands, so its `reads` needs {len(operands)} entries: for each "
            "operand, the values that its gradient reads. For a product, reads = ((1,), (0,))."
        )
    arrays: list[Array] = []
    for x in operands:  # the usual case: NumPy floats of one dtype
        array = getattr(x, "array", None)
        if type(array) is not ndarray or (arrays and array.dtype is not arrays[0].dtype):
            return _mixed(op, operands, wrap)
        arrays.append(array)
    return (operands, arrays) if arrays and arrays[0].dtype.kind == "f" else _mixed(op, operands, wrap)


def _mixed(op: Any, operands: Sequence[Any], wrap: Wrap) -> Promoted:
    if len(operands) == 2:  # next most usual: such a tensor and a Python number
        x, number = operands
        if swapped := type(x) in _PLAIN:
            number, x = operands
        array = getattr(x, "array", None)
        if type(number) in _PLAIN and type(array) is ndarray and array.dtype.kind == "f":
            cell = quiet().run(asarray, number, array.dtype)
            return ((wrap(cell), x), [cell, array]) if swapped else ((x, wrap(cell)), [array, cell])
    arrays = quiet().run(
        _common, op, [x.array if isinstance(x, Wrapper) else _enter(op, x) for x in operands]
    )
    return [_beside(x, a) if isinstance(x, Wrapper) else wrap(a) for x, a in zip(operands, arrays)], arrays


def _beside(tensor: Any, array: Array) -> Any:
    """A 0-d CPU tensor that joins GPU tensors makes a recorded trip, so that its gradient comes back."""
    return tensor if type(tensor.array) is type(array) else tensor.cuda()


def _enter(op: Any, operand: object) -> Any:
    """An operand that is not a Tensor. An array is copied, since its owner could change it unseen."""
    if isinstance(operand, np.number | np.bool_):
        return operand.item()
    if isinstance(operand, Number):
        return operand
    array: Array = operand
    if isinstance(operand, np.ndarray) or is_gpu_array(operand):
        return xp(array).array(array, dtype=as_dtype(array.dtype).dtype)
    raise TypeError(
        f"{op.name} works on tensors, arrays and numbers, but got {type(operand).__name__}. "
        "Make a tensor of it with tl.tensor(...)."
    )


def _common(op: Any, values: list[Any]) -> list[Array]:
    library, dtype = _library(op, values), result_type(values[op.promoted])
    if op.floating and dtype.kind != "f":
        dtype = get_default_dtype().dtype
    promoted = range(len(values))[op.promoted]
    return [_convert(value, library, dtype if k in promoted else None) for k, value in enumerate(values)]


def _library(op: Any, values: list[Any]) -> Any:
    """NumPy or CuPy. As in PyTorch, a 0-d CPU tensor may join GPU tensors, as a number would."""
    on_gpu = [value for value in values if type(value) is not np.ndarray and is_gpu_array(value)]
    if not on_gpu:
        return np
    check_same_device(op.name, [x for x in values if is_gpu_array(x) or np.ndim(x) > 0])
    return xp(on_gpu[0])


def _convert(value: Any, library: Any, dtype: np.dtype | None) -> Array:
    if isinstance(value, Number) or xp(value) is not library:
        cell = np.array(value).astype(dtype or result_type([value]))  # too large: inf, or it wraps round
        return cell if library is np else library.full((), cell.item(), cell.dtype)
    return value if dtype is None else value.astype(dtype, copy=False)
