"""Measure a function's matrix, and look for an input at which that matrix is wrong."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays.devices import Array
from ...core.op import OUTPUT, Op
from ...core.record import Traced
from ...modes import Listener
from .._numbers import precise
from ._fields import InputError

Function = Callable[[np.ndarray], np.ndarray]
_SIZES = (0, 1, -1, 2, 3, -3, 4, 6, -6, 9, 12, -12, 18, 24, 30)  # of the inputs to try, as powers of ten


def tolerance(dtype: np.dtype) -> float:
    """What rounding may do to a sum, as a share of its terms' sizes."""
    return max(1e-5, 8 * float(np.finfo(dtype).eps))


class Linearity(NamedTuple):
    matrix: np.ndarray
    miss: tuple[np.ndarray, int, float, float] | None  # an input, a cell, its value and the matrix's forecast
    doubts: list[str]  # steps that are not linear by nature, though no input showed it

    @property
    def is_linear(self) -> bool:
        return self.miss is None

    def counterexample(self, name: str, matrix: str) -> str:
        if self.miss is None:
            return ""
        x, cell, found, forecast = self.miss
        cells = ", ".join(map(precise, x.flat[:8])) + ", …" * (x.size > 8)
        if precise(found) == precise(forecast):
            return f"At {name} = ({cells}), cell {cell} of the result is off by {precise(found - forecast)}."
        return (
            f"At {name} = ({cells}), cell {cell} of the result is {precise(found)}, "
            f"but {matrix} gives {precise(forecast)}."
        )


class _Doubts(Listener):
    """A linear op's rule needs no value that depends on x. Nor does a linear function look at one."""

    def __init__(self) -> None:
        self.found: dict[str, None] = {}

    def on_op(self, op: Op, operands: Sequence[Traced], arrays: Sequence[Array], result: Traced) -> None:
        if (node := result.node) is not None and node.op is op:
            is_doubtful = any(k == OUTPUT or node.inputs[k] is not None for k in node.residuals)
        else:
            is_doubtful = result.array.dtype.kind != "f" and any(x.node is not None for x in operands)
        if is_doubtful:
            self.found[op.name if result.node else "a comparison"] = None

    def on_peek(self, tensor: Any, how: str) -> None:
        if tensor.node is not None and "print" not in how:
            self.found["x's values in Python"] = None


def measure(function: Function, x: np.ndarray, rows: int, dtype: np.dtype) -> Linearity:
    """Column j is what becomes of a 1 in cell j. The function is linear if that predicts other inputs."""

    def flat(x: np.ndarray) -> np.ndarray:
        if (result := function(x)).size != rows:
            raise InputError("The size of the result depends on the values, so this function is not linear.")
        return result.ravel()

    def columns(height: float) -> np.ndarray:
        return np.transpose([flat(height * one.reshape(x.shape)) for one in np.eye(x.size)]) / height + 0.0

    with _Doubts() as doubts:
        flat(x)
    matrix, round_off = columns(1), 0 if doubts.found else 8 * float(np.finfo(dtype).eps)
    for height in (0.7, 1.3) if ((abs(matrix) > 0) & (abs(matrix) < round_off)).any() else ():
        is_noise = (abs(matrix) < round_off) & ~np.isclose(columns(height), matrix, rtol=1e-3, atol=0)
        matrix[is_noise] = 0  # a true entry does not change with the probe
    for trial in _trials(x, dtype):
        found, forecast = flat(trial), matrix @ trial.ravel()
        terms, largest = abs(matrix) @ abs(trial.ravel()), abs(trial).max()
        if trial.any() and max(terms.max(), largest) > float(np.finfo(dtype).max) / 1000:
            continue  # it may overflow on the way
        allowed = tolerance(dtype) * terms + round_off * largest + float(np.finfo(dtype).tiny) * trial.any()
        if (missed := np.flatnonzero(~(abs(found - forecast) <= allowed))).size:
            k = int(missed[0])
            return Linearity(matrix, (trial, k, found[k], forecast[k]), [])
    return Linearity(matrix, None, [*doubts.found])


def _trials(x: np.ndarray, dtype: np.dtype) -> Iterator[np.ndarray]:
    """The plainest first, since a miss is shown. A clamp or a threshold acts only at some sizes."""
    yield from (np.zeros_like(x), x, -x)
    random = np.random.default_rng(0)
    for power in _SIZES:
        trial = (random.uniform(1, 9, x.shape) * random.choice([-1, 1], x.shape)).round(1) * 10.0**power
        if abs(trial).max() < float(np.finfo(dtype).max):
            yield from (np.asarray(trial), np.asarray(-trial))
