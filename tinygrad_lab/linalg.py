"""Linear algebra, under the names of `torch.linalg`. The last two axes are the matrix."""

import math
from typing import Any

from .arrays.dtypes import DtypeLike
from .errors import LinAlgError, ShapeError, UnsupportedError
from .modes import composite
from .ops.linalg import Cholesky, Det, Inv, Solve
from .tensors.arguments import Dims, axis_of, checked, sizes_of
from .tensors.products import SignAndLog
from .tensors.tensor import Tensor

__all__ = ["LinAlgError", "cholesky", "det", "inv", "norm", "slogdet", "solve"]


@checked
def inv(A: Tensor) -> Tensor:
    return Inv()(A)


@checked
def det(A: Tensor) -> Tensor:
    return Det()(A)


@checked
def slogdet(A: Tensor) -> SignAndLog:
    """The determinant's sign and the log of its size, which cannot overflow."""
    return Tensor.slogdet(A)


@checked
def solve(A: Tensor, B: Tensor) -> Tensor:
    """The X for which A @ X = B. B may be a vector, or one vector for each matrix."""
    if B.ndim == 1 or B.shape == A.shape[:-1]:
        return Solve()(A, B.unsqueeze(-1)).squeeze(-1)
    return Solve()(A, B)


@checked
@composite
def cholesky(A: Tensor, *, upper: bool = False) -> Tensor:
    """The triangular L for which L @ L.mT = A. It reads one triangle, and its gradient is symmetric."""
    Cholesky().infer_shape(A.shape)
    A = A.mT if upper else A
    mirrored = A.detach().tril() + A.detach().tril(-1).mT
    factor = Cholesky()(A - A.detach() + mirrored)  # the values of `mirrored`, with the history of A
    return factor.mT if upper else factor


@checked
@composite
def norm(
    A: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: DtypeLike = None
) -> Tensor:
    """A vector norm along one axis, or a matrix norm ("fro", ±1 or ±inf) over two."""
    axes = [axis_of(axis, A.shape) for axis in (range(A.ndim) if dim is None else sizes_of([dim]))]
    if ord is None or (len(axes) == 1 and ord != "fro") or (len(axes) == 2 and ord == "fro"):
        return A.norm(ord, axes, keepdim, dtype)
    if len(axes) != 2:
        raise ShapeError(f"linalg.norm cannot take ord={ord!r} over {len(axes)} axes of shape {A.shape}.")
    if ord not in (1, -1, math.inf, -math.inf):
        raise UnsupportedError(f"The matrix norm ord={ord!r} needs singular values. Use 'fro', ±1 or ±inf.")
    sums = A.norm(1, axes[0 if abs(ord) == 1 else 1], True, dtype)  # of each column, or of each row
    return sums.amax(axes, keepdim) if ord > 0 else sums.amin(axes, keepdim)
