"""Matrix products. `tensordot` and `einsum` only arrange axes, so that one matmul does the work."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError, DtypeError, ShapeError
from ..modes import composite
from ..ops.linalg import Det, DetSign, Inv, LogAbsDet, Matmul
from .arguments import axis_of, checked, checked_methods
from .base import TensorBase


class SignAndLog(NamedTuple):
    sign: Any
    logabsdet: Any


def _need_axes(name: str, count: int, *tensors: Any) -> None:
    if any(x.ndim != count for x in tensors):
        shapes = " and ".join(str(x.shape) for x in tensors)
        raise ShapeError(f"{name} needs {count}-d tensors, but got {shapes}. matmul and einsum take any.")


def _added(x: Any, product: Any, beta: float, alpha: float) -> Any:
    x = x.expand(product.shape)
    if beta == 0:  # x is then ignored, even where it is NaN
        return x.masked_fill(x.new_ones((), dtype="bool"), 0).add(product, alpha=alpha)
    return (x if beta == 1 else x * beta).add(product, alpha=alpha)


@checked_methods
class Products(TensorBase):
    def matmul(self, other: Value) -> Self:
        if isinstance(self, TensorBase) and isinstance(other, TensorBase) and self.dtype is not other.dtype:
            raise DtypeError(
                f"matmul needs the same dtype on both sides, but got {self.dtype} and {other.dtype}. "
                "NumPy's floats are float64 and a layer's are float32: call .float() on the data."
            )
        return apply(Matmul(), self, other)

    __matmul__ = matmul

    def __rmatmul__(self, other: Value) -> Self:
        return Products.matmul(other, self)

    def mm(self, mat2: Value) -> Self:
        _need_axes("mm", 2, self, mat2)
        return self @ mat2

    def bmm(self, mat2: Value) -> Self:
        _need_axes("bmm", 3, self, mat2)
        if len(self) != len(mat2):
            raise ShapeError(f"bmm needs equal batch sizes, but got {self.shape} and {mat2.shape}.")
        return self @ mat2

    def dot(self, tensor: Value) -> Self:
        _need_axes("dot", 1, self, tensor)
        return self @ tensor

    @composite
    def outer(self, vec2: Value) -> Self:
        _need_axes("outer", 1, self, vec2)
        return self.unsqueeze(1) * vec2

    @composite
    def trace(self) -> Self:
        _need_axes("trace", 2, self)
        return self.diagonal().sum()

    def mv(self, vec: Value) -> Self:
        if (self.ndim, vec.ndim) != (2, 1):
            raise ShapeError(f"mv needs a matrix and a vector, but got {self.shape} and {vec.shape}.")
        return self @ vec

    @composite
    def addmm(self, mat1: Value, mat2: Value, *, beta: float = 1, alpha: float = 1) -> Self:
        """beta · self + alpha · mat1 @ mat2"""
        return _added(self, mat1.mm(mat2), beta, alpha)

    @composite
    def addmv(self, mat: Value, vec: Value, *, beta: float = 1, alpha: float = 1) -> Self:
        return _added(self, mat.mv(vec), beta, alpha)

    @composite
    def baddbmm(self, batch1: Value, batch2: Value, *, beta: float = 1, alpha: float = 1) -> Self:
        return _added(self, batch1.bmm(batch2), beta, alpha)

    @composite
    def inner(self, other: Value) -> Self:
        """The dot product of every row of one with every row of the other."""
        if self.shape and other.shape and self.shape[-1] != other.shape[-1]:
            raise ShapeError(f"inner needs rows of one length, but got {self.shape} and {other.shape}.")
        return tensordot(self, other, ([-1], [-1])) if self.shape and other.shape else self * other

    @composite
    def kron(self, other: Value) -> Self:
        """A block for each cell of this tensor: `other`, times that cell."""
        ndim = max(self.ndim, other.ndim)
        ours, theirs = ((1,) * (ndim - x.ndim) + x.shape for x in (self, other))
        blocks = self.reshape([n for size in ours for n in (size, 1)])
        blocks = blocks * other.reshape([n for size in theirs for n in (1, size)])
        return blocks.reshape([a * b for a, b in zip(ours, theirs)])

    @composite
    def cross(self, other: Value, dim: int | None = None) -> Self:
        """The cross product of vectors in space: along `dim`, or else the first axis of size 3."""
        dim = (self.shape.index(3) if 3 in self.shape else -1) if dim is None else dim
        if self.ndim != other.ndim or not self.size(dim) == other.size(dim) == 3:
            raise ShapeError(f"cross needs 3 cells along axis {dim} of both {self.shape} and {other.shape}.")
        return self.roll(-1, dim) * other.roll(1, dim) - self.roll(1, dim) * other.roll(-1, dim)

    @composite
    def matrix_power(self, n: int) -> Self:
        """The matrix times itself, n times, by repeated squaring. A negative n is a power of the inverse."""
        Inv().infer_shape(self.shape)
        if n == 0:  # the identity, which the matrix cannot change
            return self.masked_fill(self.new_ones((), dtype="bool"), 0) + self.new_ones(self.shape[-1]).diag()
        if n < 0:
            return self.inverse().matrix_power(-n)
        if n == 1:
            return self.clone()
        half = self.matrix_power(n // 2)
        return half @ half @ self if n % 2 else half @ half

    @composite
    def logdet(self) -> Self:
        sign, size = self.slogdet()
        return size + sign.log()  # NaN for a negative determinant

    def inverse(self) -> Self:
        return apply(Inv(), self)

    def det(self) -> Self:
        return apply(Det(), self)

    def slogdet(self) -> SignAndLog:
        return SignAndLog(apply(DetSign(), self), apply(LogAbsDet(), self))


# A term is a tensor with a label for each axis. Labels are letters, or numbers for the axes of "...".
Term = tuple[Any, list[Any]]


@checked
@composite
def einsum(equation: str, *operands: Any) -> Any:
    """Multiply the operands, and sum over each label that the result lacks: "ij,jk->ik" is matmul."""
    tensors = operands[0] if len(operands) == 1 and isinstance(operands[0], Sequence) else operands
    left, arrow, right = equation.replace(" ", "").partition("->")
    if left.count(",") + 1 != len(tensors):
        raise ArgumentError(
            f"einsum {equation!r} names {left.count(',') + 1} operands, but got {len(tensors)}."
        )
    terms = [(x, _labels(text, x.ndim)) for x, text in zip(tensors, left.split(","))]
    used = [label for _, labels in terms for label in labels]
    dots = len({label for label in used if isinstance(label, int)})
    if not arrow:  # the labels that appear once, in alphabetical order
        right = "..." + "".join(sorted(c for c in used if isinstance(c, str) and used.count(c) == 1))
    result = _labels(right, len(right.replace("...", "")) + (dots if "..." in right else 0))
    if len(set(result)) != len(result) or not set(result) <= set(used):
        raise ArgumentError(
            f"In einsum {equation!r}, each label of the result must be used once, and by an operand."
        )
    return _contract(_broadcast([_diagonals(*term) for term in terms]), result)


@checked
@composite
def tensordot(a: Any, b: Any, dims: Any = 2) -> Any:
    """Sum over the last `dims` axes of a and the first of b, or over two lists of axes."""
    ours, theirs = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    if len(ours) != len(theirs) or (isinstance(dims, int) and not 0 <= dims <= min(a.ndim, b.ndim)):
        raise ShapeError(f"tensordot cannot pair axes {dims} of shapes {a.shape} and {b.shape}.")
    shared = {axis_of(j, b.shape): axis_of(i, a.shape) for i, j in zip(ours, theirs)}
    left, right = list(range(a.ndim)), [shared.get(j, a.ndim + j) for j in range(b.ndim)]
    kept = [label for label in left + right if label not in shared.values()]
    return _contract(_broadcast([(a, left), (b, right)]), kept)


def _labels(text: str, ndim: int) -> list[Any]:
    before, dots, after = text.partition("...")
    spare = ndim - len(before + after)
    if not re.fullmatch("[a-zA-Z]*", before + after) or spare < 0 or (spare and not dots):
        raise ShapeError(f"The einsum term {text!r} must give a letter to each of {ndim} axes, or use '...'.")
    return [*before, *range(-spare, 0), *after]


def _diagonals(x: Any, labels: list[Any]) -> Term:
    """A label that one operand uses twice means its diagonal."""
    for first, label in enumerate(labels):
        if label in labels[first + 1 :]:
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second]:
                raise ShapeError(f"einsum uses {label!r} for two axes of different sizes in shape {x.shape}.")
            others = [other for axis, other in enumerate(labels) if axis not in (first, second)]
            return _diagonals(x.diagonal(0, first, second), [*others, label])
    return x, labels


def _broadcast(terms: list[Term]) -> list[Term]:
    """Give each label one size: an axis of size 1 stretches."""
    sizes: dict[Any, int] = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape):
            if size != 1 and sizes.setdefault(label, size) != size:
                shapes = " and ".join(str(x.shape) for x, _ in terms)
                raise ShapeError(
                    f"Shapes {shapes} do not fit: axis {label!r} is both {sizes[label]} and {size}."
                )
    full = [tuple(sizes.get(label, 1) for label in labels) for _, labels in terms]
    return [(x if x.shape == shape else x.expand(shape), labels) for (x, labels), shape in zip(terms, full)]


def _contract(terms: list[Term], result: list[Any]) -> Any:
    """Multiply the terms from left to right, summing over each label as soon as nothing later needs it."""
    term = terms[0]
    for k in range(1, len(terms)):
        needed = set(result).union(*(labels for _, labels in terms[k + 1 :]))
        term = _pair(_only(term, needed | set(terms[k][1])), _only(terms[k], needed | set(term[1])), needed)
    x, labels = _only(term, set(result))
    return x.permute([labels.index(label) for label in result])


def _only(term: Term, needed: set[Any]) -> Term:
    x, labels = term
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.sum(axes) if axes else x, [label for label in labels if label in needed]


def _pair(left: Term, right: Term, needed: set[Any]) -> Term:
    """(batch, rows, inner) @ (batch, inner, columns), where each of the four is a group of labels."""
    sizes = {label: size for x, labels in (left, right) for label, size in zip(labels, x.shape)}
    batch = [label for label in left[1] if label in right[1] and label in needed]
    inner = [label for label in left[1] if label in right[1] and label not in needed]
    rows = [label for label in left[1] if label not in right[1]]
    columns = [label for label in right[1] if label not in left[1]]

    def grouped(term: Term, *groups: list[Any]) -> Any:
        ordered = term[0].permute([term[1].index(label) for group in groups for label in group])
        return ordered.reshape([math.prod(sizes[label] for label in group) for group in groups])

    a, b, labels = (
        grouped(left, batch, rows, inner),
        grouped(right, batch, inner, columns),
        batch + rows + columns,
    )
    return (a @ b if inner else a * b).reshape([sizes[label] for label in labels]), labels
