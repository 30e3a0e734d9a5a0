"""Linear algebra, under the names of `torch.linalg`. The last two axes are the matrix."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .arrays.dtypes import DtypeLike
from .arrays.limits import finfo
from .errors import ArgumentError, LinAlgError, ShapeError
from .modes import composite
from .ops.factors import Eigenvalues, Eigenvectors, Orthonormal, Pinv, SingularValues, SingularVectors
from .ops.linalg import Cholesky, Det, Inv, Solve
from .tensors.arguments import Dims, axis_of, checked, sizes_of
from .tensors.functions import cat
from .tensors.products import SignAndLog
from .tensors.tensor import Tensor

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "eigh", "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm",
    "matrix_power", "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet", "solve", "solve_triangular",
    "svd", "svdvals", "vecdot", "vector_norm",
]  # fmt: skip

matmul, matrix_power = Tensor.matmul, Tensor.matrix_power


class Eigen(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVD(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class OlderSVD(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


class LeastSquares(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _from_triangle(A: Tensor, upper: bool) -> Tensor:
    """The symmetric matrix that one triangle of A describes, with the history of all of A."""
    Cholesky().infer_shape(A.shape)
    A = A.mT if upper else A
    return A - A.detach() + (A.detach().tril() + A.detach().tril(-1).mT)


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
def solve_triangular(A: Tensor, B: Tensor, *, upper: bool) -> Tensor:
    """`solve`, reading one triangle of A."""
    return Solve()(A.triu() if upper else A.tril(), B)


@checked
@composite
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """The X for which A @ X = input, given the Cholesky factor of A."""
    L = input2.mT if upper else input2
    return solve_triangular(L.mT, solve_triangular(L, input, upper=False), upper=True)


@checked
@composite
def cholesky(A: Tensor, *, upper: bool = False) -> Tensor:
    """The triangular L for which L @ L.mT = A. It reads one triangle, and its gradient is symmetric."""
    factor = Cholesky()(_from_triangle(A, upper))
    return factor.mT if upper else factor


@checked
@composite
def norm(
    A: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: DtypeLike = None
) -> Tensor:
    """A vector norm along one axis, or a matrix norm ("fro", "nuc", ±1, ±2 or ±inf) over two."""
    axes = [axis_of(axis, A.shape) for axis in (range(A.ndim) if dim is None else sizes_of([dim]))]
    if ord is None or (len(axes) == 1 and not isinstance(ord, str)) or (len(axes) == 2 and ord == "fro"):
        return A.norm(ord, axes, keepdim, dtype)
    if len(axes) != 2:
        raise ShapeError(f"linalg.norm cannot take ord={ord!r} over {len(axes)} axes of shape {A.shape}.")
    if ord in ("nuc", 2, -2):
        values = svdvals(A.to(dtype=dtype).movedim(axes, (-2, -1)))
        found = values.sum(-1) if ord == "nuc" else values.amax(-1) if ord > 0 else values.amin(-1)
        return found.unsqueeze(min(axes)).unsqueeze(max(axes)) if keepdim else found
    if ord not in (1, -1, math.inf, -math.inf):
        raise ArgumentError(f"There is no matrix norm ord={ord!r}. Use 'fro', 'nuc', ±1, ±2 or ±inf.")
    sums = A.norm(1, axes[0 if abs(ord) == 1 else 1], True, dtype)  # of each column, or of each row
    return sums.amax(axes, keepdim) if ord > 0 else sums.amin(axes, keepdim)


@checked
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: DtypeLike = None
) -> Tensor:
    return x.norm(ord, dim, keepdim, dtype)


@checked
def matrix_norm(
    A: Tensor, ord: Any = "fro", dim: Dims = (-2, -1), keepdim: bool = False, *, dtype: DtypeLike = None
) -> Tensor:
    if len(sizes_of([dim])) != 2 or A.ndim < 2:
        raise ShapeError(f"matrix_norm needs two axes, but got {dim} of shape {A.shape}.")
    return norm(A, ord, dim, keepdim, dtype=dtype)


@checked
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    return input.cross(other, dim)


@checked
@composite
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    return (x * y).sum(dim)


@checked
@composite
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of all the matrices, from left to right."""
    if len(tensors) < 2:
        raise ArgumentError(f"multi_dot needs at least two tensors, but got {len(tensors)}.")
    return functools.reduce(matmul, tensors)


def _symmetric(A: Tensor, UPLO: str) -> Tensor:
    if UPLO.upper() not in ("L", "U"):
        raise ArgumentError(f"UPLO names the triangle to read, 'L' or 'U', and cannot be {UPLO!r}.")
    return _from_triangle(A, UPLO.upper() == "U")


@checked
@composite
def eigh(A: Tensor, UPLO: str = "L") -> Eigen:
    """A symmetric matrix's eigenvalues, in rising order, and its eigenvectors as columns, of either sign."""
    A = _symmetric(A, UPLO)
    return Eigen(Eigenvalues()(A), Eigenvectors()(A))


@checked
@composite
def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    return Eigenvalues()(_symmetric(A, UPLO))


@checked
def svdvals(A: Tensor) -> Tensor:
    return SingularValues()(A)


@checked
@composite
def svd(A: Tensor, full_matrices: bool = True) -> SVD:
    """A = U @ diag(S) @ Vh. With `full_matrices`, vectors that have no value make U and Vh square."""
    sides = [SingularVectors(side)(A) for side in "UV"]
    for k, vectors in enumerate(sides):
        if full_matrices and vectors.shape[-1] < vectors.shape[-2]:
            sides[k] = cat([vectors, SingularVectors("UV"[k], full=True)(A)[..., vectors.shape[-1] :]], -1)
    return SVD(sides[0], svdvals(A), sides[1].mT)


@checked
def older_svd(input: Tensor, some: bool = True) -> OlderSVD:
    """`tl.svd`, which gives V where `linalg.svd` gives its transpose."""
    U, S, Vh = svd(input, not some)
    return OlderSVD(U, S, Vh.mT)


@checked
@composite
def qr(A: Tensor, mode: str = "reduced") -> QR:
    """A = Q @ R, where Q has orthonormal columns and R is upper triangular."""
    if mode != "reduced":
        raise ArgumentError(f"qr has only the mode 'reduced', in which R has no rows of zeros, not {mode!r}.")
    Orthonormal().infer_shape(A.shape)
    Q = Orthonormal()(A[..., : A.shape[-2]])
    return QR(Q, (Q.mT @ A).triu())


def _rounding(A: Tensor, rtol: float | None) -> float:
    """Below this share of the largest singular value, another may be no more than a rounding error."""
    return finfo(A.dtype).eps * max(A.shape[-2:], default=1) if rtol is None else rtol


@checked
def pinv(A: Tensor, rtol: float | None = None) -> Tensor:
    return Pinv(_rounding(A, rtol))(A)


@checked
def matrix_rank(A: Tensor, *, rtol: float | None = None) -> Tensor:
    values = svdvals(A.detach())
    return (values > _rounding(A, rtol) * values[..., :1]).sum(-1)


@checked
@composite
def lstsq(A: Tensor, B: Tensor, rcond: float | None = None) -> LeastSquares:
    """The shortest X that makes A @ X nearest to B. As in PyTorch, two of the other fields are empty."""
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    X = pinv(A, rcond) @ (B.unsqueeze(-1) if is_vector else B)
    return LeastSquares(
        X.squeeze(-1) if is_vector else X, A.new_empty(0), matrix_rank(A, rtol=rcond), A.new_empty(0)
    )
