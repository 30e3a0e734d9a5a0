"""Normalization: standardize some cells together, and then scale and shift them."""

import math

from ...arrays.devices import Shape, check_same_device, xp
from ...errors import ArgumentError, ShapeError
from ...modes import composite, no_grad
from ...ops.fused import LayerNorm, Moments, Standardize
from ...tensors.arguments import checked
from ...tensors.checks import widen
from ...tensors.tensor import Tensor
from ._padding import bordered
from .checks import Sizes, need_floats, need_same_dtype, need_shape, per_axis, widened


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


def _follow(running: Tensor | None, seen: Tensor, momentum: float) -> None:
    if running is not None:
        running.copy_(running * (1 - momentum) + seen * momentum)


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
            _follow(running_mean, mean, momentum)
            # The running variance estimates the population's, so it divides by count − 1.
            _follow(running_var, variance * (count / (count - 1)), momentum)
    return _scale_channels(output, weight, bias)


@checked
@composite
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel of each sample by itself, which removes an image's own contrast."""
    _check_channels(
        "instance_norm", input, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias
    )
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    axes, count = tuple(range(2, input.ndim)), math.prod(input.shape[2:])
    if count == 1:
        raise ShapeError(f"instance_norm needs more than 1 value in each channel of a sample: {input.shape}.")
    if input.numel() and (running_mean is not None or running_var is not None):
        with no_grad():
            _follow(running_mean, widen(input).mean(axes).mean(0), momentum)
            _follow(running_var, widen(input).var(axes).mean(0), momentum)
    return _scale_channels(_standardize(input, axes, eps), weight, bias)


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


@checked
@composite
@widened
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by (k + alpha · the mean square of `size` neighbouring channels) ^ beta, as AlexNet does."""
    need_floats("local_response_norm", input)
    if input.ndim < 3:
        raise ShapeError(f"local_response_norm needs (batch, channels, length, ...), not {input.shape}.")
    (size,) = per_axis("size", size, 1)
    squares = bordered(input.square().movedim(1, -1), (size // 2,), ((size - 1) // 2,))
    return input / (k + alpha * squares.unfold(-1, size, 1).mean(-1).movedim(-1, 1)) ** beta
