"""Products of many cells. Their rules never divide, so they hold at zeros, to every order."""

from ..arrays.devices import Array, xp
from ..core.op import OUTPUT, Value, Values
from .kinks import Where
from .reductions import Reduction, Scan
from .shapes import Flip
from .windows import Narrow, Pad


def _wide(x: Array) -> str:
    """Each factor adds a rounding error, and thousands of float32's would show."""
    return "float64" if x.dtype.kind == "f" else "int64"


def _narrowed(result: Array, x: Array) -> Array:
    return result.astype(x.dtype, copy=False) if x.dtype.kind == "f" else result


def _shifted(x: Value, axis: int, by: int) -> Value:
    """x moved `by` cells along an axis, later if positive, with zeros moving in."""
    size = x.shape[axis]
    kept = Narrow(axis, max(-by, 0), size - abs(by))(x)
    return Pad(axis, max(by, 0), size)(kept)


def _before(running: Value, axis: int) -> Value:
    """From running products, the product of the cells before each one: 1 for the first."""
    shape = [size if k == axis else 1 for k, size in enumerate(running.shape)]
    first = xp(running).arange(shape[axis]).reshape(shape) == 0
    return Where()(first, 1, _shifted(running, axis, min(1, shape[axis])))


class Prod(Reduction):
    """The product along one axis."""

    reads = ((0,),)
    formula, rules = "Π {x} over axes {axes}", ("g · (the product of the other cells)",)
    sentence = "Each factor's slope is the product of all the others."

    def __init__(self, axis: int, keepdim: bool = False) -> None:
        super().__init__((axis,), keepdim)

    def forward(self, x: Array) -> Array:
        return _narrowed(x.prod(axis=self.axes, keepdims=self.keepdim, dtype=_wide(x)), x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        (x,), (axis,), flip = operands, self.axes, Flip(self.axes)
        before = _before(Cumprod(axis)(x), axis)
        after = flip(_before(Cumprod(axis)(flip(x)), axis))
        return self.unreduce(grad, x.shape) * (before * after)


class Cumprod(Scan):
    reads = ((0, OUTPUT),)
    formula = "running product of {x} along axis {axis}"
    rules = ("Σ g · (the other factors), over this product and the later ones",)
    sentence = "A cell is a factor of its own product and of every later one."

    def forward(self, x: Array) -> Array:
        return _narrowed(x.cumprod(axis=self.axis, dtype=_wide(x)), x)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        # The gradient is (the product before cell k) · s[k], where s[k] = g[k] + x[k+1] · s[k+1].
        # Each round doubles how far that recurrence has been unrolled.
        axis, size = self.axis, grad.shape[self.axis]
        total, factor, reach = grad, _shifted(operands[0].astype("float64"), axis, -min(1, size)), 1
        while reach < size:
            total = total + factor * _shifted(total, axis, -reach)
            factor = factor * _shifted(factor, axis, -reach)
            reach *= 2
        return _before(output, axis) * total
