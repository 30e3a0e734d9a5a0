"""Linear layers, dropout and attention."""

import math

from ...arrays.streams import cells_of
from ...core.record import apply, wrap
from ...errors import DtypeError, ShapeError
from ...modes import composite
from ...ops.attention import Attention
from ...ops.fused import Linear
from ...ops.indexing import check_range
from ...ops.softmax import CausalSoftmax, later
from ...tensors.arguments import Dims, checked
from ...tensors.creation import arange
from ...tensors.functions import where
from ...tensors.generators import draw
from ...tensors.tensor import Tensor
from .checks import (
    need_floats,
    need_fraction,
    need_mask,
    need_same_dtype,
    need_tensors,
    widened,
)


@checked
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input @ weightᵀ + bias. The weight has a row for each output feature.

    Backward: each result is a row of the input times a row of the weight; its gradient returns to each,
    times the other.
    """
    need_same_dtype("linear", input, weight, bias)
    shape = weight.array.shape
    if len(shape) not in (1, 2) or input.array.shape[-1:] != shape[-1:]:
        raise ShapeError(
            f"linear cannot apply a weight of shape {weight.shape} to an input of shape {input.shape}: the "
            "weight is (out_features, in_features), and the input's last axis must be in_features. Make the "
            "layer with that size, or flatten the input first."
        )
    if len(shape) == 2 and bias is None:
        return apply(Linear(bias=False), input, weight)
    if len(shape) == 2 and bias is not None and bias.array.shape == shape[:1]:
        return apply(Linear(), input, weight, bias)
    output = input @ weight.T
    return output if bias is None else output + bias


@checked
@composite
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input1ᵀ · W · input2 + bias, with a matrix W for each output feature."""
    need_same_dtype("bilinear", input1, input2, weight, bias)
    widths = input1.shape[-1:] + input2.shape[-1:]
    if weight.ndim != 3 or weight.shape[1:] != widths or input1.shape[:-1] != input2.shape[:-1]:
        raise ShapeError(
            f"bilinear with a weight of shape {weight.shape} needs two inputs that end in {weight.shape[1:]} "
            f"features and are otherwise alike, but got {input1.shape} and {input2.shape}."
        )
    return linear((input1.unsqueeze(-1) * input2.unsqueeze(-2)).flatten(-2), weight.flatten(1), bias)


@checked
def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """A new last axis, with 1 at each label. By default there are just enough classes for the largest."""
    need_tensors("one_hot", tensor)
    if tensor.array.dtype.kind not in "iu":
        raise DtypeError(f"one_hot needs whole numbers as labels, not {tensor.dtype}. Call .long() on them.")
    tensor = tensor.long()
    classes = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    check_range(tensor.array, 0, classes, "Label", f"one_hot is making {classes} classes.")
    return (tensor.unsqueeze(-1) == arange(classes, device=tensor.device)).long()


@checked
@composite
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each cell with chance p, and scale up the rest so that the expected value is unchanged."""
    need_tensors("dropout", input)
    need_fraction("The dropout probability", p)
    if not training or p == 0:
        return input
    need_floats("dropout", input)
    kept = draw("kept", cells_of(input.array, gaps=False), input.device, None, float(p))
    mask = kept / (1 - p) if p < 1 else kept
    mask.name = "dropout_mask"
    return input.mul_(mask) if inplace else input * mask


@checked
@composite
@widened
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1, or divide it by eps if it is shorter than that."""
    need_floats("normalize", input)
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)


def _scaled(query: Tensor, scale: float | None) -> Tensor:
    return query * (max(query.shape[-1], 1) ** -0.5 if scale is None else scale)


def _worth_fusing(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """The fused op keeps all three operands and finds all their gradients. A small table is better drawn."""
    alike = len({(x.shape[:-2], x.requires_grad) for x in (query, key, value)}) == 1
    return alike and math.prod(query.shape[:-1]) * key.shape[-2] > 4096


def _shared(x: Tensor, query: Tensor) -> Tensor:
    """Each head of x, once for each head of the query that it serves."""
    if min(x.ndim, query.ndim) < 3 or query.shape[-3] % x.shape[-3]:
        raise ShapeError(
            f"The heads (axis −3) of shape {x.shape} must divide those of the query, {query.shape}."
        )
    return x.repeat_interleave(query.shape[-3] // x.shape[-3], -3)


def attention_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool = False, scale: float | None = None
) -> Tensor:
    """How much each query takes from each key: softmax(q · kᵀ / √width + mask)."""
    scores = _scaled(query, scale) @ key.mT
    if is_causal and mask is None:
        return CausalSoftmax(scores.ndim - 1)(scores)
    if is_causal:
        scores = scores.masked_fill(wrap(later(scores)), -math.inf)
    if mask is None:
        return scores.softmax(-1)
    need_mask("attn_mask", mask)
    mask.detach().expand(scores.shape)  # refuses a mask that would enlarge the result
    scores = scores + mask if mask.dtype.is_floating_point else where(mask, scores, -math.inf)
    blind = (scores == -math.inf).all(-1, keepdim=True)  # softmax would give these queries 0 / 0
    return scores.masked_fill(blind, 0).softmax(-1, query.dtype).masked_fill(blind, 0)


@checked
@composite
@widened
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Each query takes a weighted mean of the values, by how well it matches their keys.

    A bool mask is True where a query may look, and a float mask is added to the scores.
    With `is_causal`, no query looks at a later position. With `enable_gqa`, neighbouring heads of the
    query share one head of the key and the value.
    """
    need_floats("attention", query)
    need_same_dtype("attention", query, key, value)
    too_few = min(query.ndim, key.ndim, value.ndim) < 2
    if too_few or query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ShapeError(
            "Attention needs a query (..., L, E), a key (..., S, E) and a value (..., S, V), but got "
            f"{query.shape}, {key.shape} and {value.shape}."
        )
    if enable_gqa:
        key, value = _shared(key, query), _shared(value, query)
    plain = attn_mask is None and not dropout_p and not isinstance(scale, Tensor)
    if plain and _worth_fusing(query, key, value):
        return Attention(is_causal)(_scaled(query, scale), key, value)
    weights = attention_weights(query, key, attn_mask, is_causal, scale)
    return (dropout(weights, dropout_p) if dropout_p else weights) @ value
