"""Run an op that does not promise to be `pure`, as a learner's first one may not be.

Its forward method might keep or return the arrays that it is handed, and its rule might write to them.
Neither may change another op's gradient unnoticed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import is_gpu_array, raw, xp
from ..arrays.promotion import promote
from ..arrays.routines import overlap
from ..core.graph import Version
from ..core.op import Op, Value, Values
from ..core.record import Traced, apply, record, run, wrap
from ..ops.shapes import Copy
from .pictures import expose
from .views import linked, view


def call(op: Op, operands: Values) -> Any:
    """What `op(*operands)` does when an operand is a Tensor."""
    if op.pure and not op.view:
        return apply(op, *operands)
    if op.pure and len(operands) == len(op.reads) == 1 and not op.floating:
        return view(op, operands[0])
    for operand in operands:
        if isinstance(operand, Traced):
            expose(operand)
    tensors, arrays = promote(op, operands, wrap)
    output, _ = run(op, arrays)
    if type(output) is not np.ndarray and not is_gpu_array(output):
        raise TypeError(f"The forward method of {op.name} returned {output!r}, where an array is needed.")
    shared = [array for array in arrays if output is array or overlap(output, array)]
    is_view = op.view and bool(shared) and shared[0] is tensors[0].array
    if not is_view and (shared or not (op.elementwise or output.flags.c_contiguous)):
        output = output.copy()
    result = wrap(output, tensors[0].version if is_view else None)
    expose(result)
    record(op, _Guarded(op, [x.version for x in (*tensors, result)]), tensors, arrays, result)
    return linked(result, op, tensors[0]) if is_view else result


class _Guarded:
    """Stands in for the op in its node, and hands the rule copies: other rules read the same arrays."""

    def __init__(self, op: Op, versions: list[Version]) -> None:
        self.op, self.versions = op, versions

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        if isinstance(grad, Traced):
            results = one_each(self.op, wanted, apply(Copy(), grad), operands, output)
            return [wrap(xp(x).asarray(x)) if _is_array(x) else x for x in results]
        *operands, output = map(self._lent, [*operands, output], self.versions)
        return [raw(x) for x in one_each(self.op, wanted, grad.copy(), operands, output)]

    def _lent(self, value: Value, version: Version) -> Value:
        if not _is_array(value):
            return value
        if self.op.takes_tensors:  # it may write to them on purpose. That is counted, as any write is
            return wrap(xp(value).asarray(value), version)
        return value.copy()

    def release(self) -> None:
        """It has no residuals of its own."""


def one_each(op: Op, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
    results = list(op.gradients(wanted, grad, operands, output))
    if len(results) != len(wanted):
        raise RuntimeError(
            f"The rule of {op.name} returned {len(results)} gradients for {len(wanted)} wanted."
        )
    return results


def _is_array(value: Value) -> bool:
    return isinstance(value, np.ndarray | np.generic) or is_gpu_array(value)
