"""Activations: without one between them, two linear layers are just another linear layer."""

import math
import warnings

from ...arrays.dtypes import DtypeLike
from ...errors import ShapeError
from ...modes import composite
from ...ops.elementary import Softplus
from ...ops.fused import Gelu
from ...tensors.arguments import checked
from ...tensors.checks import widen
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ...tensors.writes import update
from .checks import need_choice, need_floats, need_same_dtype, need_tensors, widened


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
