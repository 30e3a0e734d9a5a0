"""Layers as single ops. Each is defined by plainer ops, and has a rule that was worked out by hand.

One op keeps fewer values for backward than its parts would, and gives a kernel a whole layer to speed up.
The visualizer can open it into its definition.
"""

import math
from collections.abc import Sequence

from ..arrays.devices import Array, Shape, xp
from ..core.op import Reads, Value, Values
from ..traits import Look, numbered_axes
from .defined import Fused
from .elementary import Erf, Exp, Rsqrt
from .indexing import GatherAlong
from .kinks import Gate
from .linalg import Matmul, as_rows, transposed
from .reductions import Mean, Reduction, Sum
from .shapes import Detach, Reshape, Slice
from .softmax import LogSoftmax, Softmax


class Linear(Fused):
    reads: Reads = ((1,), (0,), ())
    check_first = False
    formula, rules = "{a} @ {b}ᵀ + bias", ("g @ {b}", "gᵀ @ {a}", "Σ g over the batch")
    sentence = (
        "Each output is a row of {a} times a row of {b}; its gradient returns to each, scaled by the other."
    )
    each = (
        "A row of {a} collects its outputs' gradients, scaled by the weights that it met.",
        "Each weight collects its output's gradients, scaled by the cells of {a} that it met.",
        "{c} was added to every row, so it gets the sum of their gradients.",
    )
    look = Look(products=True)

    def __init__(self, bias: bool = True) -> None:
        if not bias:
            self.reads, self.formula = self.reads[:2], "{a} @ {b}ᵀ"

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return ("in", "out in", *["out"] * (len(shapes) - 2))

    def definition(self, x: Value, weight: Value, bias: Value = None) -> Value:
        product = Matmul()(x, transposed(weight))
        return product if bias is None else product + bias

    def infer_shape(self, x: Shape, weight: Shape, *bias: Shape) -> Shape:
        return (*x[:-1], weight[0])

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x, weight, *_), rows = operands, as_rows(grad)
        if i == 0:
            return rows @ weight if x.ndim == 2 else (rows @ weight).reshape(x.shape)
        return rows.T @ as_rows(x) if i == 1 else rows  # the sweep sums the rows: the bias was broadcast


def centered(x: Value, axes: Shape) -> Value:
    """x − mean. Measured from the first cell, equal values differ by exactly 0, whatever the offset."""
    first = Slice(tuple(slice(1 if axis in axes else None) for axis in range(x.ndim)))
    x = x - first(Detach()(x))
    return x - Mean(axes, keepdim=True)(x)


class Standardize(Fused):
    """Mean 0 and variance 1 over `axes`: the heart of batch, layer and group norm."""

    reads = ((0,),)
    formula, rules = "({x} − mean) / σ over axes {axes}", ("(g − mean(g) − {y} · mean(g · {y})) / σ",)
    sentence = "Shifting or scaling a whole group changes nothing, so those two parts of g are taken out."
    look = Look(opens=True)

    def __init__(self, axes: Shape, eps: float) -> None:
        self.axes, self.eps, self.mean = tuple(sorted(axes)), eps, Mean(axes, keepdim=True)

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return [numbered_axes(len(shapes[0]), self.axes)] * 2

    def _with_scale(self, x: Value) -> tuple[Value, Value]:
        """The result, and 1 / σ."""
        x = centered(x, self.axes)
        scale = Rsqrt()(self.mean(x * x) + self.eps)
        return x * scale, scale

    def definition(self, x: Value) -> Value:
        return self._with_scale(x)[0]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        y, scale = self._with_scale(operands[0])
        return (grad - self.mean(grad) - y * self.mean(grad * y)) * scale


class Moments(Reduction):
    """The mean and the variance over `axes`, as two rows of constants: batch norm's running statistics."""

    reads = (None,)
    formula = "the mean and variance of {x} over axes {axes}"
    sentence = "These are only remembered for later batches, so no gradient flows through them."

    def infer_shape(self, shape: Shape) -> Shape:
        return (2, *super().infer_shape(shape))

    def forward(self, x: Array) -> Array:
        mean = Mean(self.axes, self.keepdim)
        return xp(x).stack([mean(x), mean(centered(x, self.axes) ** 2)])


class LayerNorm(Fused):
    """Standardize over the last axes, then scale and shift."""

    reads = ((0, 1), (0,), ())
    formula = "standardize({a}) · {b} + {c}"
    rules = ("g · {b}, back through standardize", "Σ g · standardize({a})", "Σ g")
    sentence = "Shifting or scaling a whole group of {a} changes nothing, so those parts are taken out."
    each = (
        sentence,
        "{b} scaled every group, so it collects their gradients, each times the standardized cell.",
        "{c} shifted every group, so it gets the sum of their gradients.",
    )
    look = Look(opens=True)

    def __init__(self, axes: Shape, eps: float) -> None:
        self.standardize = Standardize(axes, eps)

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        count = len(self.standardize.axes)
        return [numbered_axes(count, range(count))] * 4

    def definition(self, x: Value, weight: Value, bias: Value) -> Value:
        return self.standardize(x) * weight + bias

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        x, weight, _ = operands
        if i == 0:
            return self.standardize.backward(0, grad * weight, [x], None)
        return grad * self.standardize(x) if i == 1 else grad  # the sweep sums these over the rows


def _normal_cdf(x: Value) -> Value:
    return 0.5 * (1 + Erf()(x * math.sqrt(0.5)))


class Gelu(Fused):
    """x · Φ(x), where Φ is the chance that a standard normal number is below x."""

    reads = ((0,),)
    floating = elementwise = True
    formula, rules = "{x} · Φ({x})", ("g · (Φ({x}) + {x} · Φ′({x}))",)
    sentence = "A smooth ReLU: the slope rises from 0 to 1, with a slight dip and overshoot on the way."

    def definition(self, x: Value) -> Value:
        return x * _normal_cdf(x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,) = operands
        bell = Exp()(-0.5 * x * x) / math.sqrt(2 * math.pi)
        return grad * (_normal_cdf(x) + x * bell)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"saturated": operands[0] < -4.4}  # where the slope is under 1e-4


class CrossEntropy(Fused):
    """The mean of −log softmax(x)[label] over the rows of x, but for those labelled `ignore_index`."""

    reads = ((0, 1), None)
    promoted = slice(0, 1)
    formula, rules = "mean of −log softmax({a})[{b}]", ("g · (softmax({a}) − onehot({b})) / n", "")
    sentence = "Each score's gradient is its probability, less 1 for the right class, shared over the n rows."
    look = Look(opens=True)

    def __init__(self, ignore_index: int = -100) -> None:
        self.ignore_index = ignore_index

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return ("sample* class", "sample*", "")

    def definition(self, x: Value, labels: Value) -> Value:
        kept = labels != self.ignore_index
        picked = GatherAlong(1)(LogSoftmax(1)(x), (labels * kept)[:, None])
        return -Sum((0,))(Gate()(Reshape(kept.shape)(picked), kept)) / Sum((0,))(kept).astype(x.dtype)

    def infer_shape(self, x: Shape, labels: Shape) -> Shape:
        return ()

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        x, labels = operands
        kept, one_hot = labels != self.ignore_index, labels[:, None] == xp(x).arange(x.shape[1])
        share = Gate()(grad / Sum((0,))(kept).astype(x.dtype), kept)
        return (Softmax(1)(x) - one_hot.astype(x.dtype)) * share[:, None]
