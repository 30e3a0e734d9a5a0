"""Matrix products, inverses and determinants. The last two axes are the matrix; the others are a batch."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..arrays.routines import linalg
from ..core.op import OUTPUT, Op, Reads, Value, Values
from ..errors import ShapeError
from ..traits import Look, broadcast_shapes
from .indexing import Gather, ScatterAdd
from .kinks import Where
from .reductions import Sum
from .shapes import Reshape


def transposed(x: Value) -> Value:
    return x.swapaxes(-1, -2) if hasattr(x, "swapaxes") else x.mT


def as_rows(x: Value) -> Value:
    """All the leading axes as one: a batch of matrices becomes one tall matrix."""
    return x if len(x.shape) == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


class Matmul(Op):
    reads = ((1,), (0,))
    check_first = False  # the array library refuses shapes that do not fit
    formula, rules = "{a} @ {b}", ("g @ {b}ᵀ", "{a}ᵀ @ g")
    look = Look("{a} @ {b}", products=True, crossing=True)
    sentence = "A row of {a} met a column of {b}; the gradient returns to each, scaled by the other."
    each = (
        "A row of {a} collects its results' gradients, each scaled by the column of {b} that it met.",
        "A column of {b} collects its results' gradients, each scaled by the row of {a} that it met.",
    )

    def infer_shape(self, a: Shape, b: Shape) -> Shape:
        if not a or not b:
            raise ShapeError(
                f"matmul needs an axis on each side, but got shapes {a} and {b}. Use * to scale."
            )
        inner = b[-2] if len(b) > 1 else b[0]
        if a[-1] != inner:
            raise ShapeError(
                f"matmul cannot multiply shapes {a} and {b}: the left rows have {a[-1]} cells, but the "
                f"right columns have {inner}. Transpose one side, or check the size of the layer's input."
            )
        batch = broadcast_shapes(f"matmul of {a} and {b}", a[:-2], b[:-2]) if len(b) > 2 else a[:-2]
        return (*batch, *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return ("i k", "k j", "i j") if min(map(len, shapes[:2])) > 1 else ()

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        a, b = operands
        if len(a.shape) == 1 or len(b.shape) == 1:
            return self._with_vector(i, grad, operands)
        if i == 0:
            return self(grad, transposed(b))
        if len(b.shape) == 2:  # the product over all rows also sums over the batch
            return self(transposed(as_rows(a)), as_rows(grad))
        return self(transposed(a), grad)

    def _with_vector(self, i: int, grad: Value, operands: Values) -> Value:
        """A vector on the left acts as one row, and on the right as one column."""
        a, b = (operand.shape for operand in operands)
        rows, columns = (1, *a) if len(a) == 1 else a, (*b, 1) if len(b) == 1 else b
        grad = Reshape(self.infer_shape(rows, columns))(grad)
        if i == 0:
            return self(grad, transposed(Reshape(columns)(operands[1])))
        result = self(transposed(Reshape(rows)(operands[0])), grad)
        return Reshape(result.shape[:-1])(result) if len(b) == 1 else result


class OfSquare(Op):
    def infer_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2 or shape[-1] != shape[-2]:
            raise ShapeError(f"{self.name} needs a square matrix, or a batch of them, but got shape {shape}.")
        return shape


class Inv(OfSquare):
    reads = ((OUTPUT,),)
    formula, rules = "{x}⁻¹", ("−{y}ᵀ @ g @ {y}ᵀ",)
    sentence = "This is the matrix form of (1/x)′ = −1/x², with one factor on each side of g."

    def forward(self, x: Array) -> Array:
        return linalg("inv", x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return -(transposed(output) @ grad @ transposed(output))


class Solve(Op):
    """The y for which a @ y = b."""

    reads = ((0, OUTPUT), (0,))
    formula, rules = "{a}⁻¹ @ {b}", ("−solve({a}ᵀ, g) @ {y}ᵀ", "solve({a}ᵀ, g)")
    sentence = "Backward solves the transposed system."

    def infer_shape(self, a: Shape, b: Shape) -> Shape:
        if len(a) < 2 or len(b) < 2 or not a[-1] == a[-2] == b[-2]:
            raise ShapeError(f"solve needs shapes (..., n, n) and (..., n, k), but got {a} and {b}.")
        return (*broadcast_shapes("solve", a[:-2], b[:-2]), *b[-2:])

    def forward(self, a: Array, b: Array) -> Array:
        shape = self.infer_shape(a.shape, b.shape)  # CuPy's solve does not broadcast
        if 0 in shape:  # nor take an empty batch of right-hand sides
            return xp(b).zeros(shape, b.dtype)
        return linalg("solve", xp(a).broadcast_to(a, (*shape[:-1], shape[-2])), xp(b).broadcast_to(b, shape))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        grad_b = Solve()(transposed(operands[0]), grad)
        return grad_b if i == 1 else -(grad_b @ transposed(output))


class Cholesky(OfSquare):
    """The lower triangular y for which y @ yᵀ is the symmetric part of x."""

    reads = ((OUTPUT,),)
    formula, rules = "cholesky({x})", ("sym({y}⁻ᵀ @ Φ({y}ᵀ @ g) @ {y}⁻¹)",)
    sentence = "Φ keeps the lower triangle and halves the diagonal; sym averages a matrix with its transpose."

    def forward(self, x: Array) -> Array:
        return linalg("cholesky", (x + transposed(x)) / 2)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        arrays, n = xp(grad), grad.shape[-1]
        phi = arrays.tri(n, dtype=grad.dtype) - arrays.eye(n, dtype=grad.dtype) / 2
        inverse = Inv()(output)
        result = transposed(inverse) @ (transposed(output) @ grad * phi) @ inverse
        return (result + transposed(result)) / 2


def _per_matrix(value: Value) -> Value:
    return Reshape((*value.shape, 1, 1))(value)


class Det(OfSquare):
    reads: Reads = ((0,),)
    formula, rules = "det({x})", ("g · cofactors({x})",)
    sentence = "The determinant is linear in each cell, and the slope is that cell's cofactor."

    def infer_shape(self, shape: Shape) -> Shape:
        return super().infer_shape(shape)[:-2]

    def forward(self, x: Array) -> Array:
        return linalg("det", x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return _per_matrix(grad) * Cofactors()(*operands)


class Cofactors(OfSquare):
    """Cell (r, c) is ± the determinant of x without row r and column c: its *minor*."""

    reads = ((0,),)
    formula, rules = "cofactors({x})", ("Σ ±g · cofactors(each minor of {x})",)
    sentence = "Each cofactor is a smaller determinant, whose slopes are cofactors again."

    def _minors(self, x: Value) -> tuple[Gather, tuple[Array, Array], Array]:
        """The op and the indices that pick all n² minors, and their signs."""
        n = x.shape[-1]
        cell, rest = xp(x).arange(n), xp(x).arange(max(n - 1, 0))
        others = rest + (rest >= cell[:, None])
        signs = (1 - 2 * ((cell[:, None] + cell) % 2)).astype(np.dtype(x.dtype))
        return Gather(len(x.shape) - 2, 2), (others[:, None, :, None], others[None, :, None, :]), signs

    def forward(self, x: Array) -> Array:
        if x.shape[-1] > 8 and DetSign()(x).all():  # the minors take n⁴ cells, and an inverse n²
            return _per_matrix(Det()(x)) * transposed(Inv()(x))
        gather, indices, signs = self._minors(x)
        return Det()(gather(x, *indices)) * signs

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        if x.shape[-1] > 24:  # differentiate det(x) · x⁻ᵀ instead, which a singular matrix refuses
            inverse, cofactors = transposed(Inv()(x)), self(x)
            to_det = Sum((x.ndim - 2, x.ndim - 1), keepdim=True)(grad * inverse)
            return to_det * cofactors - cofactors @ transposed(grad) @ inverse
        gather, indices, signs = self._minors(x)
        to_minors = _per_matrix(grad * signs) * self(gather(x, *indices))
        return ScatterAdd(gather, x.shape)(to_minors, *indices)


class LogAbsDet(Det):
    reads = ((0, OUTPUT),)
    formula, rules = "log |det({x})|", ("g · {x}⁻ᵀ",)
    sentence = "This is the matrix form of (log x)′ = 1/x."

    def forward(self, x: Array) -> Array:
        return linalg("slogdet", x)[1]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,), singular = operands, _per_matrix(output == -np.inf)  # log 0 has no slope
        inverse = Inv()(Where()(singular, xp(x).eye(x.shape[-1], dtype=np.dtype(x.dtype)), x))
        return _per_matrix(grad) * Where()(singular, np.nan, transposed(inverse))


class DetSign(Det):
    reads = (None,)
    formula, rules = "the sign of det({x})", ("",)
    sentence = "The answer is −1, 0 or 1, which has no slope."

    def forward(self, x: Array) -> Array:
        return linalg("slogdet", x)[0]
