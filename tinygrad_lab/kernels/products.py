"""Matrix products. One large product beats many small ones."""

from ..arrays.devices import Array
from ..core.op import Op
from ..ops.fused import Linear
from ..ops.linalg import Matmul, as_rows
from .memory import BLOCK, keep_freed_memory
from .registry import kernel


@kernel(Matmul)
def _matmul(op: Matmul, a: Array, b: Array) -> tuple[Array, Op]:
    if a.size > BLOCK:
        keep_freed_memory()
    if b.ndim == 2 <= a.ndim and a.shape[-1] == 1 == len(b) and a.size * b.size > 1024:
        return a * b, op  # there is nothing to sum, and @ is slow at that
    if a.ndim > 2 and b.ndim == 2:
        return (as_rows(a) @ b).reshape(*a.shape[:-1], b.shape[1]), op
    return a @ b, op


@kernel(Linear)
def _linear(op: Linear, x: Array, weight: Array, bias: Array = None) -> tuple[Array, Op]:
    if x.size > BLOCK:
        keep_freed_memory()
    y = as_rows(x) @ weight.T
    if bias is not None:
        y += bias
    return y if x.ndim == 2 else y.reshape(*x.shape[:-1], len(weight)), op
