"""Linear layers, lookups, dropout, normalization and attention."""

import math

from ...arrays.devices import Shape, check_same_device, xp
from ...arrays.streams import cells_of
from ...core.record import apply, wrap
from ...errors import ArgumentError, DtypeError, ShapeError
from ...modes import composite, no_grad
from ...ops.attention import Attention
from ...ops.fused import LayerNorm, Linear, Moments, Standardize
from ...ops.indexing import Gather, check_range
from ...ops.softmax import CausalSoftmax, later
from ...tensors.arguments import Dims, checked
from ...tensors.checks import widen
from ...tensors.creation import arange
from ...tensors.functions import where
from ...tensors.generators import draw
from ...tensors.tensor import Tensor
from .checks import (
    Sizes,
    need_floats,
    need_fraction,
    need_mask,
    need_same_dtype,
    need_shape,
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


def padding_row(padding_idx: int, rows: int) -> int:
    if not -rows <= padding_idx < rows:
        raise ArgumentError(f"padding_idx {padding_idx} is not one of the table's {rows} rows.")
    return padding_idx % rows


@checked
@composite
def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """Look up a row of `weight` for each id. The row at `padding_idx` gets no gradient.

    Backward: each gradient returns to the row that was looked up. A row used twice gets the sum.
    """
    need_tensors("embedding", input, weight)
    if input.array.dtype.kind not in "iu":
        raise DtypeError(f"embedding needs whole numbers as ids, not {input.dtype}. Call .long() on them.")
    if weight.ndim != 2:
        raise ShapeError(f"embedding needs a matrix with a row for each id, not shape {weight.shape}.")
    advice = f"The embedding has {len(weight)} rows: num_embeddings must exceed the largest id."
    input = input.long() if input.element_size() < 4 else input
    check_range(input.array, 0, len(weight), "Id", advice)
    rows = Gather()(weight, input)
    if padding_idx is None:
        return rows
    return where((input == padding_row(padding_idx, len(weight))).unsqueeze(-1), rows.detach(), rows)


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
    return input.mul_(mask) if inplace else input * mask


@checked
@composite
@widened
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1, or divide it by eps if it is shorter than that."""
    need_floats("normalize", input)
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)


def _standardize(input: Tensor, axes: Shape, eps: float) -> Tensor:
    """(x − mean) / √(variance + eps) over `axes`."""
    return Standardize(axes, eps)(widen(input)).to(input.dtype)


def _per_channel(values: Tensor, x: Tensor) -> Tensor:
    """Line a vector up with axis 1 of x."""
    return values if x.ndim == 2 else values.reshape(len(values), *[1] * (x.ndim - 2))


def _scale_channels(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * _per_channel(weight, x)
    return x if bias is None else x + _per_channel(bias, x)


def _check_channels(name: str, input: Tensor, **vectors: Tensor | None) -> None:
    need_floats(name, input)
    need_same_dtype(name, input, *vectors.values())
    if input.ndim < 2:
        raise ShapeError(f"{name} needs an input of shape (batch, channels, ...), not {input.shape}.")
    need_shape(name, input.shape[1:2], input, **vectors)
    check_same_device(name, [x.array for x in (input, *vectors.values()) if x is not None])


@checked
@composite
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel: by this batch when training, and otherwise by the running statistics."""
    _check_channels(
        "batch_norm", input, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias
    )
    if not training:
        if running_mean is None or running_var is None:
            raise ArgumentError("batch_norm needs running_mean and running_var unless training=True.")
        mean, variance = _per_channel(running_mean, input), _per_channel(running_var, input)
        return _scale_channels((input - mean) * (variance + eps).rsqrt(), weight, bias)
    count = len(input) * math.prod(input.shape[2:])
    if count == 1:
        raise ShapeError(
            f"batch_norm needs more than 1 value per channel when training, but got shape {input.shape}: "
            "one value has no spread. Call model.eval() to predict, or use drop_last=True when loading."
        )
    axes = (0, *range(2, input.ndim))
    output = _standardize(input, axes, eps)
    if count and (running_mean is not None or running_var is not None):
        with no_grad():
            mean, variance = Moments(axes)(widen(input))
            # The running variance estimates the population's, so it divides by count − 1.
            for running, seen in ((running_mean, mean), (running_var, variance * (count / (count - 1)))):
                if running is not None:
                    running.copy_(running * (1 - momentum) + seen * momentum)
    return _scale_channels(output, weight, bias)


@checked
@composite
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each sample's channels in groups, so that no sample depends on the rest of its batch."""
    _check_channels("group_norm", input, weight=weight, bias=bias)
    if num_groups < 1 or input.shape[1] % num_groups:
        raise ShapeError(f"The channels of shape {input.shape} do not divide into {num_groups} groups.")
    groups = input.reshape(len(input), num_groups, math.prod(input.shape[1:]) // num_groups)
    return _scale_channels(_standardize(groups, (2,), eps).reshape(input.shape), weight, bias)


def _last_axes(name: str, input: Tensor, normalized_shape: Sizes, **tensors: Tensor | None) -> Shape:
    need_floats(name, input)
    need_same_dtype(name, input, *tensors.values())
    shape = (normalized_shape,) if isinstance(normalized_shape, int) else tuple(normalized_shape)
    if not shape or input.shape[-len(shape) :] != shape:
        raise ShapeError(f"{name} needs an input whose shape ends in {shape}, but got {input.shape}.")
    need_shape(name, shape, input, **tensors)
    return tuple(range(input.ndim - len(shape), input.ndim))


@checked
@composite
def layer_norm(
    input: Tensor,
    normalized_shape: Sizes,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize over the last axes, then scale and shift."""
    axes = _last_axes("layer_norm", input, normalized_shape, weight=weight, bias=bias)
    if weight is not None and bias is not None and input.requires_grad and input.element_size() > 2:
        return LayerNorm(axes, eps)(input, weight, bias)
    output = _standardize(input, axes, eps)
    output = output if weight is None else output * weight
    return output if bias is None else output + bias


@checked
@composite
@widened
def rms_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide by the root mean square over the last axes: layer norm without the centering."""
    axes = _last_axes("rms_norm", input, normalized_shape, weight=weight)
    eps = float(xp(input.array).finfo(input.array.dtype).eps) if eps is None else eps
    output = input * (input.square().mean(axes, keepdim=True) + eps).rsqrt()
    return output if weight is None else output * weight


def _scaled(query: Tensor, scale: float | None) -> Tensor:
    return query * (max(query.shape[-1], 1) ** -0.5 if scale is None else scale)


def _worth_fusing(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """The fused op keeps all three operands and finds all their gradients. A small table is better drawn."""
    alike = len({(x.shape[:-2], x.requires_grad) for x in (query, key, value)}) == 1
    return alike and math.prod(query.shape[:-1]) * key.shape[-2] > 4096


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
) -> Tensor:
    """Each query takes a weighted mean of the values, by how well it matches their keys.

    A bool mask is True where a query may look, and a float mask is added to the scores.
    With `is_causal`, no query looks at a later position.
    """
    need_floats("attention", query)
    need_same_dtype("attention", query, key, value)
    too_few = min(query.ndim, key.ndim, value.ndim) < 2
    if too_few or query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ShapeError(
            "Attention needs a query (..., L, E), a key (..., S, E) and a value (..., S, V), but got "
            f"{query.shape}, {key.shape} and {value.shape}."
        )
    plain = attn_mask is None and not dropout_p and not isinstance(scale, Tensor)
    if plain and _worth_fusing(query, key, value):
        return Attention(is_causal)(_scaled(query, scale), key, value)
    weights = attention_weights(query, key, attn_mask, is_causal, scale)
    return (dropout(weights, dropout_p) if dropout_p else weights) @ value
