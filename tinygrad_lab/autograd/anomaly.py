"""Find where a NaN or an inf is born."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import CPU, Array, raw, to_device
from ..core.graph import Node
from ..core.op import Op
from ..core.state import state
from ..core.sweep import Sparse
from ..modes import Block, Listener
from ..source import SourceLine, calling_line


def _first(mask: np.ndarray) -> tuple[int, ...] | None:
    return tuple(np.argwhere(mask)[0].tolist()) if mask.any() else None


class detect_anomaly(Listener):
    """Inside this block, the first NaN or inf, forward or backward, raises with its op, cell and line.

    An inf that an op was given, such as the -inf of an attention mask, is taken to be deliberate.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self._on = check_nan
        self._lines: weakref.WeakKeyDictionary[Node, SourceLine | None] = weakref.WeakKeyDictionary()

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        if result.node is not None:
            self._lines[result.node] = calling_line()
        output = to_device(result.array, CPU)
        if not self._on or op.in_place or np.isfinite(output).all():
            return
        inputs = [to_device(array, CPU) for array in arrays]
        if op.elementwise:
            inputs = [np.broadcast_to(x, output.shape) for x in inputs]
        given_inf = sum(np.isinf(x) if op.elementwise else np.isinf(x).any() for x in inputs)
        if (cell := _first(np.isnan(output) | (np.isinf(output) & (given_inf == 0)))) is None:
            return
        cause = f" Its operands there: {', '.join(str(x[cell]) for x in inputs)}." if op.elementwise else ""
        if any(np.isnan(x).any() for x in inputs):
            cause += " An operand already held NaN, so check the data and whatever ran before this block."
        raise RuntimeError(
            f"{op.name} gave {output[cell]} in cell {cell} of its result (shape {output.shape}).{cause}"
            f"{_where(calling_line())}"
        )

    def on_gradient(self, node: Node, i: int, gradient: Any) -> None:
        gradient = np.asarray(
            to_device(gradient.dense() if isinstance(gradient, Sparse) else raw(gradient), CPU)
        )
        if self._on and (cell := _first(~np.isfinite(gradient))) is not None:
            picture = node.saved[i].picture
            value = "" if picture is None else f" The operand there is {picture[cell]}."
            raise RuntimeError(
                f"The backward rule of {node.name()} gave {gradient[cell]} in cell {cell} of the gradient "
                f"for operand {i} (shape {gradient.shape}).{value}{_where(self._lines.get(node))}"
            )


def _where(line: SourceLine | None) -> str:
    if line is None:
        return "\nRun the forward pass inside detect_anomaly too, to see the op's source line."
    place = f"in notebook {line.notebook_cell}" if line.notebook_cell else f"at {line.file}"
    return f"\nThe op was called {place}, line {line.number}:\n    {line.text}"


class set_detect_anomaly(Block):
    """Turn anomaly detection on or off: for good as a plain call, or for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        listeners = state.listeners
        self.close = functools.partial(listeners.__setitem__, slice(None), list(listeners))
        others = [listener for listener in listeners if not isinstance(listener, detect_anomaly)]
        listeners[:] = [*others, detect_anomaly(check_nan)] if mode else others

    def __enter__(self) -> Any:
        pass
