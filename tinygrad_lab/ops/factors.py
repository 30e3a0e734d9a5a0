"""Factors of a matrix. An op has one result, so each factor is an op, and finds the others as it needs them.

Vectors have no derivative where two eigenvalues or singular values are equal, and their rules give NaN there.
"""

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..arrays.routines import linalg
from ..core.op import OUTPUT, Op, Reads, Value, Values
from ..errors import ShapeError
from .kinks import Where
from .linalg import Inv, OfSquare, transposed
from .shapes import Reshape


def _row(values: Value) -> Value:
    """Multiplying a matrix by this scales each of its columns."""
    return Reshape((*values.shape[:-1], 1, values.shape[-1]))(values)


def _turning(vectors: Value, grad: Value, values: Value) -> Value:
    """How much the loss wants each pair of vectors to turn towards each other, over their values' gap."""
    overlap, diagonal = transposed(vectors) @ grad, xp(grad).eye(values.shape[-1], dtype=np.dtype(bool))
    return (overlap - transposed(overlap)) / Where()(diagonal, 1, _row(values) - transposed(_row(values)))


class Eigenvalues(OfSquare):
    """Those of the symmetric part of x, in rising order."""

    reads = ((0,),)
    formula, rules = "eigenvalues({x})", ("V @ diag(g) @ Vᵀ",)
    sentence = "An eigenvalue is vᵀ @ {x} @ v for its eigenvector v, so its slope is v @ vᵀ."

    def infer_shape(self, shape: Shape) -> Shape:
        return super().infer_shape(shape)[:-1]

    def forward(self, x: Array) -> Array:
        return linalg("eigh", (x + transposed(x)) / 2)[0]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        vectors = Eigenvectors()(*operands)
        return (vectors * _row(grad)) @ transposed(vectors)


class Eigenvectors(OfSquare):
    reads = ((0, OUTPUT),)
    formula, rules = "eigenvectors({x})", ("{y} @ (skew({y}ᵀ @ g) / (λⱼ − λᵢ)) @ {y}ᵀ",)
    sentence = "A change in {x} turns two eigenvectors towards each other: the more, the closer their values."

    def forward(self, x: Array) -> Array:
        return linalg("eigh", (x + transposed(x)) / 2)[1]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return output @ (_turning(output, grad, Eigenvalues()(*operands)) / 2) @ transposed(output)


class OfMatrix(Op):
    def sizes(self, shape: Shape) -> tuple[Shape, int, int]:
        if len(shape) < 2:
            raise ShapeError(f"{self.name} needs a matrix, or a batch of them, but got shape {shape}.")
        return shape[:-2], shape[-2], shape[-1]


class SingularValues(OfMatrix):
    """The s in x = U @ diag(s) @ Vᵀ, in falling order."""

    reads = ((0,),)
    formula, rules = "singular values({x})", ("U @ diag(g) @ Vᵀ",)
    sentence = "A singular value is uᵀ @ {x} @ v for its two vectors, so its slope is u @ vᵀ."

    def infer_shape(self, shape: Shape) -> Shape:
        batch, rows, columns = self.sizes(shape)
        return (*batch, min(rows, columns))

    def forward(self, x: Array) -> Array:
        return linalg("svd", x, full_matrices=False)[1]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return (SingularVectors("U")(*operands) * _row(grad)) @ transposed(SingularVectors("V")(*operands))


class SingularVectors(OfMatrix):
    """U or V, with a column for each singular value. `full` adds columns to make a square, as constants."""

    reads: Reads = ((0, OUTPUT),)
    formula, rules = "singular vectors {side} of {x}", ("the turning of {y}'s columns that g asks for",)
    sentence = "A change in {x} turns two vectors towards each other: the more, the closer their values."

    def __init__(self, side: str, full: bool = False) -> None:
        self.side, self.full, self.reads = side, full, (None,) if full else self.reads

    def infer_shape(self, shape: Shape) -> Shape:
        batch, rows, columns = self.sizes(shape)
        length = rows if self.side == "U" else columns
        return (*batch, length, length if self.full else min(rows, columns))

    def forward(self, x: Array) -> Array:
        u, _, vt = linalg("svd", x, full_matrices=self.full)
        return u if self.side == "U" else transposed(vt)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        s, other = SingularValues()(*operands), SingularVectors("V" if self.side == "U" else "U")(*operands)
        change = output @ (_turning(output, grad, s * s) * _row(s))
        if output.shape[-2] > output.shape[-1]:  # the columns can also turn out of the space that they span
            change = change + (grad - output @ (transposed(output) @ grad)) / _row(s)
        return change @ transposed(other) if self.side == "U" else other @ transposed(change)


class Orthonormal(OfMatrix):
    """The Q in x = Q @ R, where R is upper triangular. x has at least as many rows as columns."""

    reads = ((0, OUTPUT),)
    formula, rules = "the Q of {x} = Q @ R", ("(g − {y} @ mirror(gᵀ @ {y})) @ R⁻ᵀ",)
    sentence = "The columns must stay orthonormal. mirror copies a lower triangle over the upper one."

    def infer_shape(self, shape: Shape) -> Shape:
        self.sizes(shape)
        return shape

    def forward(self, x: Array) -> Array:
        return linalg("qr", x)[0]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        overlap, lower = transposed(grad) @ output, xp(grad).tri(grad.shape[-1], dtype=np.dtype(bool))
        mirrored = Where()(lower, overlap, transposed(overlap))
        return (grad - output @ mirrored) @ Inv()(transposed(operands[0]) @ output)


class Pinv(OfMatrix):
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as 0."""

    reads = ((0, OUTPUT),)
    formula, rules = "{x}⁺", ("−{y}ᵀ @ g @ {y}ᵀ, and a term for each space that {x} misses",)
    sentence = "For a matrix that has an inverse, this is the rule of the inverse."

    def __init__(self, rtol: float) -> None:
        self.rtol = rtol

    def infer_shape(self, shape: Shape) -> Shape:
        batch, rows, columns = self.sizes(shape)
        return (*batch, columns, rows)

    def forward(self, x: Array) -> Array:
        u, s, vt = linalg("svd", x, full_matrices=False)
        return (transposed(vt) * _row(xp(x).where(s > self.rtol * s[..., :1], 1 / s, 0))) @ transposed(u)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,), y, yt, gt = operands, output, transposed(output), transposed(grad)
        return (gt - x @ (y @ gt)) @ (y @ yt) + yt @ (y @ (gt - gt @ (y @ x))) - yt @ (grad @ yt)
