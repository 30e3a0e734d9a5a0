"""The function form of each method, and the functions that are no one tensor's method."""

import builtins
from collections.abc import Sequence
from typing import Any

from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError, ShapeError
from ..modes import composite
from ..ops.kinks import Where
from ..ops.windows import Cat
from .arguments import axis_of, checked
from .checks import check_mask
from .data import are_sizes, tensor
from .tensor import Tensor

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
# fmt: on


def FloatTensor(*data: Any) -> Tensor:
    """The older way to make a float32 tensor, from data or from sizes."""
    return Tensor(*data).float()


def LongTensor(*data: Any) -> Tensor:
    """The older way to make an int64 tensor, from data or from sizes."""
    return Tensor(*data).long() if are_sizes(data) else tensor(*data, dtype="int64")  # type: ignore[misc]


def is_tensor(obj: object) -> bool:
    return isinstance(obj, Tensor)


@checked
def where(condition: Tensor, input: Value = None, other: Value = None) -> Any:
    """`input` where the condition holds, and `other` elsewhere. With the condition alone: its positions."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    check_mask("where", condition)
    return apply(Where(), condition, input, other)


def _tensors(name: str, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not isinstance(tensors, Sequence) or not builtins.all(map(is_tensor, tensors)):
        raise TypeError(f"{name} needs a list of tensors, as in {name}([a, b]).")
    if not tensors:
        raise ArgumentError(f"{name} needs at least one tensor, but the list is empty.")
    return tensors


@checked
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along an axis that they already have."""
    if builtins.any(not x.shape for x in _tensors("cat", tensors)):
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
    if len(shapes := {x.shape: None for x in _tensors("stack", tensors)}) > 1:
        raise ShapeError(
            f"stack needs tensors of one shape, but got {list(shapes)}. cat can join unequal lengths."
        )
    return cat([x.unsqueeze(dim) for x in tensors], dim)


@checked
def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[Tensor, ...]:
    """Each vector repeated over the grid that they span. "xy" swaps the first two axes."""
    vectors = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], Sequence) else tensors
    if indexing not in ("ij", "xy") or builtins.any(x.ndim > 1 for x in _tensors("meshgrid", vectors)):
        raise ArgumentError("meshgrid needs vectors, and 'ij' or 'xy' as its indexing.")
    shape = [x.numel() for x in vectors]
    grids = [x.reshape(x.numel(), *[1] * (len(shape) - 1 - k)).expand(shape) for k, x in enumerate(vectors)]
    return tuple(x.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else x for x in grids)
