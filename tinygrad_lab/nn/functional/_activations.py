"""Activations: without one between them, two linear layers are just another linear layer."""

import math
import warnings

from ...arrays.dtypes import DtypeLike
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...ops.elementary import Softplus
from ...ops.fused import Gelu
from ...tensors.arguments import checked
from ...tensors.checks import widen
from ...tensors.creation import empty, zeros_like
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ...tensors.writes import update
from .checks import need_choice, need_floats, need_same_dtype, need_tensors, widened

# With these, SELU turns numbers of mean 0 and variance 1 into others that have the same.
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


@checked
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)."""
    need_tensors("relu", input)
    return input.relu_() if inplace else input.relu()


@checked
@composite
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where it is positive, else negative_slope · x: no cell is ever dead."""
    need_floats("leaky_relu", input)
    if inplace:
        return update(input, leaky_relu, negative_slope)
    return where(input > 0, input, input * negative_slope)


@checked
@composite
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU that learns its slope: one for all channels, or one for each."""
    need_same_dtype("prelu", input, weight)
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.shape not in ((), (1,), (channels,)):
        raise ShapeError(f"prelu on shape {input.shape} needs 1 or {channels} slopes, not {weight.shape}.")
    slope = weight.reshape(weight.numel(), *[1] * (input.ndim - 2)) if input.ndim else weight.reshape(())
    positive = input > 0
    return where(positive, input, slope * input.masked_fill(positive, 0))


@checked
@composite
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, else alpha · (exp(x) − 1)."""
    need_floats("elu", input)
    if inplace:
        return update(input, elu, alpha)
    # Backward visits the unused branch too. If exp overflowed there, 0 · inf would make NaN.
    positive = input > 0
    return where(positive, input, alpha * input.masked_fill(positive, 0).expm1())


@checked
@composite
@widened
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """x times the chance that a standard normal number is below x."""
    need_floats("gelu", input)
    need_choice("approximate", approximate, "none", "tanh")
    if approximate == "tanh":
        return 0.5 * input * (1 + (math.sqrt(2 / math.pi) * (input + 0.044715 * input**3)).tanh())
    return Gelu()(input)


@checked
@composite
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x · sigmoid(x)."""
    need_floats("silu", input)
    if inplace:
        return update(input, silu)
    x = widen(input)
    return (x * x.sigmoid()).to(input.dtype)


@checked
@composite
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, gated by the sigmoid of the second half."""
    need_floats("glu", input)
    if not input.shape or input.size(dim) % 2:
        raise ShapeError(f"glu halves axis {dim}, so its size must be even, but the shape is {input.shape}.")
    value, gate = input.chunk(2, dim)
    return value * gate.sigmoid()


@checked
@composite
@widened
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta · x)) / beta, or just x once beta · x passes the threshold."""
    need_floats("softplus", input)
    scaled = input if beta == 1 else input * beta
    smooth = Softplus()(scaled)
    return where(scaled > threshold, input, smooth if beta == 1 else smooth / beta)


@checked
@composite
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An ELU, scaled so that a mean of 0 and a variance of 1 last from layer to layer."""
    need_floats("selu", input)
    if inplace:
        return update(input, selu)
    return SELU_SCALE * elu(input, SELU_ALPHA)


@checked
@composite
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, else alpha · (exp(x / alpha) − 1): an ELU with no kink."""
    need_floats("celu", input)
    if inplace:
        return update(input, celu, alpha)
    if alpha == 0:
        raise ArgumentError("celu divides by alpha, so it cannot be 0.")
    positive = input > 0
    return where(positive, input, alpha * (input.masked_fill(positive, 0) / alpha).expm1())


@checked
@composite
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x · tanh(softplus(x))."""
    need_floats("mish", input)
    if inplace:
        return update(input, mish)
    return input * Softplus()(input).tanh()


def _cut_off(x: Tensor, low: float, high: float) -> Tensor:
    """Unlike clamp, this has a slope of 0 at the bounds themselves."""
    return x.masked_fill(x <= low, low).masked_fill(x >= high, high)


@checked
@composite
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """x, cut off at the two bounds."""
    need_floats("hardtanh", input)
    if inplace:
        return update(input, hardtanh, min_val, max_val)
    if min_val > max_val:
        raise ArgumentError(f"hardtanh needs its lower bound first, but got {min_val} and {max_val}.")
    return _cut_off(input, min_val, max_val)


@checked
@composite
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """A ReLU that stops rising at 6."""
    need_floats("relu6", input)
    if inplace:
        return update(input, relu6)
    return _cut_off(input, 0, 6)


@checked
@composite
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A straight line from 0 at −3 to 1 at 3."""
    need_floats("hardsigmoid", input)
    if inplace:
        return update(input, hardsigmoid)
    return (_cut_off(input, -3, 3) + 3) / 6


@checked
@composite
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x · hardsigmoid(x): SiLU with no exponential."""
    need_floats("hardswish", input)
    if inplace:
        return update(input, hardswish)
    return input * hardsigmoid(input)


@checked
@composite
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """x where it is above the threshold, else `value`."""
    need_tensors("threshold", input)
    return (input.masked_fill_ if inplace else input.masked_fill)(input <= threshold, value)


@checked
@composite
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 within ±lambd, else x."""
    need_floats("hardshrink", input)
    return input.masked_fill(input.abs() <= lambd, 0)


@checked
@composite
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """x, moved towards 0 by lambd, but not past it."""
    need_floats("softshrink", input)
    if lambd < 0:
        raise ArgumentError(f"softshrink needs a lambd of at least 0, not {lambd}.")
    return (input - lambd * input.detach().sign()).masked_fill(input.abs() <= lambd, 0)


@checked
@composite
def tanhshrink(input: Tensor) -> Tensor:
    """x − tanh(x)."""
    need_floats("tanhshrink", input)
    return input - input.tanh()


@checked
@composite
def softsign(input: Tensor) -> Tensor:
    """x / (1 + |x|)."""
    need_floats("softsign", input)
    return input / (1 + input.abs())


@checked
@composite
def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(x)), which stays finite where the sigmoid would round to 0."""
    need_floats("logsigmoid", input)
    return -Softplus()(-input)


def _softmax_axis(name: str, input: Tensor, dim: int | None) -> int:
    need_tensors(name, input)
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
        warnings.warn(f"{name} got no dim, so it uses dim={dim}. Say which axis sums to 1.", stacklevel=4)
    return dim


@checked
def softmax(input: Tensor, dim: int | None = None, *, dtype: DtypeLike = None) -> Tensor:
    """Turn scores into probabilities, which sum to 1 along `dim`."""
    dim = _softmax_axis("softmax", input, dim)
    return input.softmax(dim, dtype)


@checked
def log_softmax(input: Tensor, dim: int | None = None, *, dtype: DtypeLike = None) -> Tensor:
    """log(softmax(x)), which stays finite where the probability would round to 0."""
    dim = _softmax_axis("log_softmax", input, dim)
    return input.log_softmax(dim, dtype)


@checked
def softmin(input: Tensor, dim: int | None = None, *, dtype: DtypeLike = None) -> Tensor:
    """softmax(−x): the smallest score is the likeliest."""
    dim = _softmax_axis("softmin", input, dim)
    return (-input).softmax(dim, dtype)


@checked
@composite
def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, *, dim: int = -1) -> Tensor:
    """Draw a class by the softmax of these scores, as a one-hot vector that `tau` blurs so it has a slope.

    Backward: with `hard` the result is sharp, but the gradient is still that of the blurred vector.
    """
    need_floats("gumbel_softmax", logits)
    noise = -empty(logits.shape, dtype=logits.dtype, device=logits.device).exponential_().log()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    return zeros_like(soft).scatter(dim, soft.argmax(dim, keepdim=True), 1.0) - soft.detach() + soft
