"""The function form of each method, and the functions that are no one tensor's method."""

import builtins
from collections.abc import Sequence
from typing import Any

from ..arrays.devices import CPU
from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError, ShapeError
from ..modes import composite
from ..ops.kinks import Where
from ..ops.windows import Cat
from .arguments import Dims, axis_of, checked
from .checks import check_mask
from .tensor import Tensor
from .typed import types_on

T = Tensor

# fmt: off
add, sub, mul, div, neg, pow = T.add, T.sub, T.mul, T.div, T.neg, T.pow
reciprocal, square, sqrt, rsqrt, floor_divide = T.reciprocal, T.square, T.sqrt, T.rsqrt, T.floor_divide
remainder = T.remainder
exp, expm1, log, log1p, log2, log10 = T.exp, T.expm1, T.log, T.log1p, T.log2, T.log10
sin, cos, tan, asin, acos, atan = T.sin, T.cos, T.tan, T.asin, T.acos, T.atan
sinh, cosh, tanh, asinh, acosh, atanh = T.sinh, T.cosh, T.tanh, T.asinh, T.acosh, T.atanh
erf, sigmoid = T.erf, T.sigmoid
abs, sign, floor, ceil, round, trunc = T.abs, T.sign, T.floor, T.ceil, T.round, T.trunc
relu, maximum, minimum, clamp, clip = T.relu, T.maximum, T.minimum, T.clamp, T.clamp
masked_fill, nan_to_num = T.masked_fill, T.nan_to_num
eq, ne, lt, le, gt, ge = T.eq, T.ne, T.lt, T.le, T.gt, T.ge
logical_and, logical_or, logical_xor = T.logical_and, T.logical_or, T.logical_xor
logical_not, isnan, isinf, isfinite, isclose = T.logical_not, T.isnan, T.isinf, T.isfinite, T.isclose
all, any, equal, allclose = T.all, T.any, T.equal, T.allclose
sum, mean, prod, max, min, amax = T.sum, T.mean, T.prod, T.max, T.min, T.amax
amin, argmax, argmin, var, std, norm = T.amin, T.argmax, T.argmin, T.var, T.std, T.norm
logsumexp, softmax, log_softmax, cumsum = T.logsumexp, T.softmax, T.log_softmax, T.cumsum
cumprod, sort, argsort, topk = T.cumprod, T.sort, T.argsort, T.topk
reshape, flatten, unflatten, squeeze, unsqueeze = T.reshape, T.flatten, T.unflatten, T.squeeze, T.unsqueeze
permute, transpose, movedim, t, broadcast_to = T.permute, T.transpose, T.movedim, T.t, T.expand
tile, repeat_interleave, flip, roll, tril = T.tile, T.repeat_interleave, T.flip, T.roll, T.tril
triu, diag, diagonal, split, chunk, unbind = T.triu, T.diag, T.diagonal, T.split, T.chunk, T.unbind
clone, detach, numel, is_floating_point = T.clone, T.detach, T.numel, T.is_floating_point
pad, narrow, gather, scatter, scatter_add = T.pad, T.narrow, T.gather, T.scatter, T.scatter_add
index_select, index_add, nonzero = T.index_select, T.index_add, T.nonzero
matmul, mm, bmm, dot, outer, trace = T.matmul, T.mm, T.bmm, T.dot, T.outer, T.trace
inverse, det, slogdet = T.inverse, T.det, T.slogdet
bernoulli, multinomial = T.bernoulli, T.multinomial
addcdiv, addcmul, addmm, addmv, aminmax = T.addcdiv, T.addcmul, T.addmm, T.addmv, T.aminmax
argwhere, atan2, baddbmm, bincount, bitwise_and = T.argwhere, T.atan2, T.baddbmm, T.bincount, T.bitwise_and
bitwise_left_shift, bitwise_not, bitwise_or = T.bitwise_left_shift, T.bitwise_not, T.bitwise_or
bitwise_right_shift, bitwise_xor, bucketize = T.bitwise_right_shift, T.bitwise_xor, T.bucketize
clamp_max, clamp_min, corrcoef, count_nonzero = T.clamp_max, T.clamp_min, T.corrcoef, T.count_nonzero
cov, cross, cummax, cummin, deg2rad, diag_embed = T.cov, T.cross, T.cummax, T.cummin, T.deg2rad, T.diag_embed
diff, dist, erfinv, exp2, fliplr, flipud, fmod = T.diff, T.dist, T.erfinv, T.exp2, T.fliplr, T.flipud, T.fmod
frac, histc, histogram, hypot, index_copy = T.frac, T.histc, T.histogram, T.hypot, T.index_copy
index_fill, index_put, inner, is_complex, isin = T.index_fill, T.index_put, T.inner, T.is_complex, T.isin
isneginf, isposinf, kron, kthvalue, lerp = T.isneginf, T.isposinf, T.kron, T.kthvalue, T.lerp
logaddexp, logdet, logit, masked_scatter = T.logaddexp, T.logdet, T.logit, T.masked_scatter
masked_select, matrix_power, median, mode, mv = T.masked_select, T.matrix_power, T.median, T.mode, T.mv
nanmean, nansum, quantile, rad2deg, ravel = T.nanmean, T.nansum, T.quantile, T.rad2deg, T.ravel
rot90, searchsorted, select, take = T.rot90, T.searchsorted, T.select, T.take
take_along_dim, tensor_split, unique = T.take_along_dim, T.tensor_split, T.unique
unique_consecutive, xlogy, clamp_, fill_, relu_ = T.unique_consecutive, T.xlogy, T.clamp_, T.fill_, T.relu_
zero_ = T.zero_
copysign, diagflat, digamma, erfc, heaviside = T.copysign, T.diagflat, T.digamma, T.erfc, T.heaviside
hsplit, lgamma, renorm, scatter_reduce, vsplit = T.hsplit, T.lgamma, T.renorm, T.scatter_reduce, T.vsplit

S: Any = Tensor  # for the methods that spellings.py adds
absolute, arccos, arccosh, arcsin, arcsinh = S.absolute, S.arccos, S.arccosh, S.arcsin, S.arcsinh
arctan, arctan2, arctanh, divide, fix, ger = S.arctan, S.arctan2, S.arctanh, S.divide, S.fix, S.ger
greater, greater_equal, less, less_equal = S.greater, S.greater_equal, S.less, S.less_equal
moveaxis, multiply, negative, not_equal, sgn = S.moveaxis, S.multiply, S.negative, S.not_equal, S.sgn
subtract, swapaxes, swapdims, true_divide = S.subtract, S.swapaxes, S.swapdims, S.true_divide
abs_, acos_, asin_, atan_, ceil_, clip_, cos_ = S.abs_, S.acos_, S.asin_, S.atan_, S.ceil_, S.clip_, S.cos_
cosh_, erf_, exp_, expm1_, floor_, frac_, log_ = S.cosh_, S.erf_, S.exp_, S.expm1_, S.floor_, S.frac_, S.log_
log10_, log1p_, log2_, nan_to_num_, neg_ = S.log10_, S.log1p_, S.log2_, S.nan_to_num_, S.neg_
reciprocal_, round_, rsqrt_, sigmoid_, sin_ = S.reciprocal_, S.round_, S.rsqrt_, S.sigmoid_, S.sin_
sinh_, sqrt_, square_, tan_, tanh_, trunc_ = S.sinh_, S.sqrt_, S.square_, S.tan_, S.tanh_, S.trunc_

BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = types_on(CPU)[:6]
HalfTensor, FloatTensor, DoubleTensor = types_on(CPU)[6:]
# fmt: on


def is_tensor(obj: object) -> bool:
    return isinstance(obj, Tensor)


@checked
def where(condition: Tensor, input: Value = None, other: Value = None) -> Any:
    """`input` where the condition holds, and `other` elsewhere. With the condition alone: its positions."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    check_mask("where", condition)
    return apply(Where(), condition, input, other)


def listed_tensors(name: str, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not isinstance(tensors, Sequence) or not builtins.all(map(is_tensor, tensors)):
        raise TypeError(f"{name} needs a list of tensors, as in {name}([a, b]).")
    if not tensors:
        raise ArgumentError(f"{name} needs at least one tensor, but the list is empty.")
    return tensors


@checked
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along an axis that they already have."""
    if builtins.any(not x.shape for x in listed_tensors("cat", tensors)):
        raise ShapeError("cat cannot join 0-d tensors, which have no axis. Use stack.")
    shape = builtins.max((x.shape for x in tensors), key=len)
    axis = axis_of(dim, shape)
    # tensor([]) may start a result of any shape.
    parts = [x.reshape(*shape[:axis], 0, *shape[axis + 1 :]) if x.shape == (0,) else x for x in tensors]
    return apply(Cat(axis, [x.shape[axis] if axis < x.ndim else 0 for x in parts]), *parts)


@checked
@composite
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    if len(shapes := {x.shape: None for x in listed_tensors("stack", tensors)}) > 1:
        raise ShapeError(
            f"stack needs tensors of one shape, but got {list(shapes)}. cat can join unequal lengths."
        )
    return cat([x.unsqueeze(dim) for x in tensors], dim)


@checked
def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[Tensor, ...]:
    """Each vector repeated over the grid that they span. "xy" swaps the first two axes."""
    vectors = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], Sequence) else tensors
    if indexing not in ("ij", "xy") or builtins.any(x.ndim > 1 for x in listed_tensors("meshgrid", vectors)):
        raise ArgumentError("meshgrid needs vectors, and 'ij' or 'xy' as its indexing.")
    shape = [x.numel() for x in vectors]
    grids = [x.reshape(x.numel(), *[1] * (len(shape) - 1 - k)).expand(shape) for k, x in enumerate(vectors)]
    return tuple(x.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else x for x in grids)


concat = concatenate = cat


@checked
@composite
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The distance from each row of x1 to each row of x2."""
    if builtins.min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1] or p < 0:
        raise ShapeError(f"cdist needs p ≥ 0 and rows of one length, but got {x1.shape}, {x2.shape} and {p}.")
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, -1)


@checked
def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    mean = input.mean(None if isinstance(dim, bool) else dim, keepdim)
    return input.var(dim, unbiased, keepdim, correction=correction), mean


@checked
def std_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    mean = input.mean(None if isinstance(dim, bool) else dim, keepdim)
    return input.std(dim, unbiased, keepdim, correction=correction), mean


@checked
@composite
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float = 1, dim: int = -1) -> Tensor:
    """The area under straight lines through the points."""
    y = y.movedim(dim, -1)
    widths = dx if x is None else (x if x.ndim == 1 else x.movedim(dim, -1)).diff()
    return ((y[..., 1:] + y[..., :-1]) * widths).sum(-1) / 2


trapz = trapezoid
