"""NumPy's functions for symbols: they promote, broadcast, and treat NaN as NumPy does."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np

from . import hlo
from .symbol import FUNCTIONS, Symbol, provides

_SAME_NAME = "add subtract multiply sqrt log tanh tan floor ceil"
_INSTRUCTIONS = {
    **{name: name for name in _SAME_NAME.split()},
    **{name: f"chlo.{name}" for name in ("sinh", "cosh", "erf", "erfc")},
    **{f"arc{name}": f"chlo.a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "negative": "negate", "exp": "exponential", "expm1": "exponential_minus_one", "log1p": "log_plus_one",
    "sin": "sine", "cos": "cosine", "arctan2": "atan2", "round": "round_nearest_even", "fmod": "remainder",
    "erfinv": "chlo.erf_inv", "gammaln": "chlo.lgamma", "psi": "chlo.digamma",
    "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor", "invert": "not",
    "left_shift": "shift_left",
}  # fmt: skip
_DIRECTIONS = {
    "equal": "EQ", "not_equal": "NE", "less": "LT", "less_equal": "LE", "greater": "GT", "greater_equal": "GE"
}  # fmt: skip


def _common_dtype(values: Sequence[Any]) -> np.dtype:
    """NumPy's choice, but that a 0-d float64, such as a learning rate, leaves float32 arrays float32."""
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in values))
    with_axes = {x.dtype for x in values if getattr(x, "ndim", 0)}
    return np.dtype("float32") if with_axes == {np.dtype("float32")} else dtype


def aligned(*values: Any, dtype: Any = None) -> list[Symbol]:
    """In one dtype and one shape."""
    dtype = _common_dtype(values) if dtype is None else dtype
    shape = np.broadcast_shapes(*(getattr(x, "shape", ()) for x in values))
    return [
        hlo.broadcast_to(hlo.constant(x, dtype), shape)
        if isinstance(x, Symbol) or np.ndim(x)
        else hlo.constant(np.broadcast_to(np.asarray(x).astype(dtype), shape))
        for x in values
    ]


def _beneath_transposes(function: Callable[..., Symbol]) -> Callable[..., Symbol]:
    """f(xᵀ, yᵀ) = f(x, y)ᵀ. So an image stays with its channels last from one convolution to the next."""

    def moved(*values: Any) -> Symbol:
        orders = {getattr(x, "order", ()) for x in values if getattr(x, "ndim", 0)}
        if len(orders) != 1 or not (order := orders.pop()):
            return function(*values)
        return function(*(x.operands[0] if getattr(x, "ndim", 0) else x for x in values)).transpose(order)

    return wraps(function)(moved)


@_beneath_transposes
def _cellwise(name: str, *values: Any) -> Symbol:
    operands = aligned(*values)
    return hlo.cellwise(hlo.named(name, operands[0].dtype), *operands)


@_beneath_transposes
def _compare(direction: str, a: Any, b: Any) -> Symbol:
    is_wide = type(b) is int and a.dtype.kind != "f"  # the number may not fit in a's dtype
    return hlo.compare(direction, *aligned(a, b, dtype="int64" if is_wide else None))


def _logical(name: str, *values: Any) -> Symbol:
    return hlo.cellwise(name, *aligned(*values, dtype=bool))


FUNCTIONS.update({name: partial(_cellwise, theirs) for name, theirs in _INSTRUCTIONS.items()})
FUNCTIONS.update({name: partial(_compare, theirs) for name, theirs in _DIRECTIONS.items()})
FUNCTIONS.update({f"logical_{name}": partial(_logical, name) for name in ("and", "or", "xor", "not")})
FUNCTIONS.update(
    copy=lambda x: x,
    absolute=lambda x: x if x.dtype.kind in "bu" else hlo.cellwise("abs", x),
    zeros_like=lambda x: hlo.constant(np.zeros(x.shape, x.dtype)),
    isnan=lambda x: x != x,
    isinf=lambda x: abs(x) == np.inf,
    isfinite=lambda x: abs(x) < np.inf,
    trunc=lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    log2=lambda x: _logarithm(x, 2),
    log10=lambda x: _logarithm(x, 10),
    right_shift=lambda x, n: _cellwise(
        f"shift_right_{'logical' if x.dtype.kind == 'u' else 'arithmetic'}", x, n
    ),
    floor_divide=lambda a, b: divmod(a, b)[0],
    remainder=lambda a, b: divmod(a, b)[1],
    stack=lambda parts: hlo.concatenate([part.reshape(1, *part.shape) for part in parts]),
)


@provides()
@_beneath_transposes
def where(condition: Any, a: Any, b: Any) -> Symbol:
    dtype, shape = _common_dtype([a, b]), np.broadcast_shapes(*(getattr(x, "shape", ()) for x in (a, b)))
    condition = hlo.constant(condition, bool)
    shape = np.broadcast_shapes(shape, condition.shape)
    operands = [hlo.broadcast_to(x, shape) for x in (condition, *aligned(a, b, dtype=dtype))]
    return hlo.emit("stablehlo.select $, $, $", operands, shape, dtype)


# XLA hands large maxima and minima to a library that drops NaN. These keep it.


@provides()
def maximum(a: Any, b: Any) -> Symbol:
    return where((a > b) | (a != a), a, b)


@provides()
def minimum(a: Any, b: Any) -> Symbol:
    return where((a < b) | (a != a), a, b)


def _best(name: str, x: Symbol, axis: Any = None, keepdims: bool = False) -> Symbol:
    best = _reduce(name, x, axis, keepdims)
    return where((x != x).any(axis, keepdims), np.nan, best) if x.dtype.kind == "f" else best


def _logarithm(x: Symbol, base: int) -> Symbol:
    """Exact at the powers of the base, since a floor often follows."""
    y = np.log(x.astype("float64")) / float(np.log(base))
    whole = np.round(y)
    return where(float(base) ** whole == x.astype("float64"), whole, y).astype(x.dtype)


@provides()
def hypot(a: Symbol, b: Symbol) -> Symbol:
    """The squares themselves could overflow."""
    long, short = np.maximum(abs(a), abs(b)), np.minimum(abs(a), abs(b))
    length: Any = where(short == 0, long, long * np.sqrt(1 + (short / long) ** 2))
    return where(np.isinf(a) | np.isinf(b), np.inf, length)


@provides()
def power(x: Any, n: Any) -> Symbol:
    if _common_dtype([x, n]).kind == "f":
        if isinstance(n, Symbol) or n not in (0.5, 2):
            return _cellwise("power", x, n)
        return np.sqrt(x) if n == 0.5 else x * x
    # Whole numbers, by repeated squaring: XLA's own reads only the lowest six bits of n.
    result, square = aligned(1, x, n)[:2]
    for bit in range(8 * n.itemsize - (n.dtype.kind == "i") if isinstance(n, Symbol) else n.bit_length()):
        result, square = where((n & (1 << bit)) != 0, result * square, result), square * square
    return result


@provides("divmod")
def _divmod(a: Any, b: Any) -> tuple[Symbol, Symbol]:
    """XLA rounds a quotient towards 0, and NumPy down."""
    a, b = aligned(a, b)
    if a.dtype == np.float16:
        quotient, rest = _divmod(a.astype("float32"), b.astype("float32"))
        return quotient.astype(a.dtype), rest.astype(a.dtype)
    rest = np.fmod(a, b)
    flipped = (rest != 0) & ((rest < 0) != (b < 0))
    if a.dtype.kind == "f":
        quotient = where(b == 0, a / b, np.round((a - rest) / b) - flipped)
        zero = where(b < 0, -abs(rest), abs(rest))  # even a remainder of 0 has b's sign
        return quotient, where(flipped, rest + b, where(rest == 0, zero, rest))
    quotient = hlo.cellwise("divide", a, b) - flipped
    return where(b == 0, 0, quotient), where(b == 0, 0, where(flipped, rest + b, rest))


@provides()
def divide(a: Any, b: Any) -> Symbol:
    return hlo.cellwise("divide", *aligned(a, b, dtype=_common_dtype([a, b, 1.0])))


@provides()
def swapaxes(x: Symbol, first: int, second: int) -> Symbol:
    axes = list(range(x.ndim))
    axes[first], axes[second] = axes[second], axes[first]
    return hlo.transpose(x, axes)


@provides()
def matmul(a: Any, b: Any) -> Symbol:
    dtype = _common_dtype([a, b])
    wide = {"float16": "float32", "bool": "int32"}.get(dtype.name, dtype)
    a, b = hlo.constant(a, wide), hlo.constant(b, wide)
    if b.ndim <= 2 or a.ndim == 1:
        return hlo.dot(a, b, ([a.ndim - 1], [max(b.ndim - 2, 0)])).astype(dtype)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (hlo.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (a, b))
    return hlo.dot(a, b, ([a.ndim - 1], [a.ndim - 2]), range(len(batch))).astype(dtype)


def _reduce(name: str, x: Symbol, axis: Any = None, keepdims: bool = False, dtype: Any = None) -> Symbol:
    axes = range(x.ndim) if axis is None else sorted(int(k) % x.ndim for k in np.atleast_1d(axis))
    result = hlo.reduce(name, hlo.constant(x, dtype), axes)
    return result.reshape([1 if k in axes else n for k, n in enumerate(x.shape)]) if keepdims else result


def _running(name: str, x: Symbol, axis: int, dtype: Any = None) -> Symbol:
    return hlo.running(name, hlo.constant(x, dtype), axis % x.ndim)


def _first_best(name: str, x: Symbol, axis: int, keepdims: bool = False) -> Symbol:
    """argmax and argmin. A NaN beats every number."""
    is_best = (x == _best(name, x, axis, keepdims=True)) | (x != x)
    return _reduce("minimum", where(is_best, hlo.iota(x.shape, axis), x.shape[axis]), axis, keepdims)


FUNCTIONS.update(
    sum=partial(_reduce, "add"), prod=partial(_reduce, "multiply"),
    max=partial(_best, "maximum"), min=partial(_best, "minimum"),
    any=partial(_reduce, "maximum", dtype=bool), all=partial(_reduce, "minimum", dtype=bool),
    cumsum=partial(_running, "add"), cumprod=partial(_running, "multiply"),
    argmax=partial(_first_best, "maximum"), argmin=partial(_first_best, "minimum"),
)  # fmt: skip


def sorts_before(a: Any, b: Any) -> Any:
    return (a < b) | ((a == a) & (b != b))  # NaN comes last


@provides()
def argsort(x: Symbol, axis: int, kind: str = "stable") -> Symbol:
    """Sort the positions along with x. XLA's total order would tell −0 from 0, and one NaN from another."""
    if x.dtype.kind == "f":
        x = where(x != x, np.nan, where(x == 0, 0, x))
    cell, order = hlo.type_of((), x.dtype), ", TOTALORDER" * (x.dtype.kind == "f")
    text = (
        f'"stablehlo.sort"($, $) <{{dimension = {axis} : i64, is_stable = true}}> ({{\n'
        f"^cells(%a.cell: {cell}, %b.cell: {cell}, %a.place: tensor<i64>, %b.place: tensor<i64>):\n"
        f"  %is.less = stablehlo.compare LT, %a.cell, %b.cell{order} : ({cell}, {cell}) -> tensor<i1>\n"
        "  stablehlo.return %is.less : tensor<i1>\n})"
    )
    operands = [x, hlo.iota(x.shape, axis)]
    return hlo.emit_many(text, operands, operands)[1]
