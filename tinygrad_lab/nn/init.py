"""Starting values for weights, written in place. Too small, gradients vanish; too large, they explode."""

import math
from statistics import NormalDist

import numpy as np

from ..errors import ArgumentError, ShapeError
from ..tensors.arguments import checked
from ..tensors.checks import widen
from ..tensors.creation import eye
from ..tensors.data import from_numpy
from ..tensors.functions import where
from ..tensors.generators import Generator
from ..tensors.tensor import Tensor
from .functional.checks import need_choice, need_floats

__all__ = [
    "calculate_gain", "constant_", "eye_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "orthogonal_", "trunc_normal_", "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip


@checked
def constant_(tensor: Tensor, val: float) -> Tensor:
    tensor.detach().fill_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


@checked
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    tensor.detach().uniform_(a, b, generator=generator)
    return tensor


@checked
def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    tensor.detach().normal_(mean, std, generator=generator)
    return tensor


@checked
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal numbers, each drawn again until it is from `a` to `b`. Those bounds do not scale with `std`."""
    need_floats("trunc_normal_", tensor)
    if not (a <= b and 0 < std < math.inf and math.isfinite(mean)):
        raise ArgumentError(f"trunc_normal_ needs a <= b and std > 0, but got {a=}, {b=}, {mean=}, {std=}.")
    bell, peak = NormalDist(mean, std), max(a, min(mean, b))
    is_wide = bell.cdf(b) - bell.cdf(a) > 0.3
    if not is_wide:  # cut off an endless tail where the bell is e⁻⁵⁰ of its peak, or less
        a, b = (peak - 10 * std if a == -math.inf else a), (peak + 10 * std if b == math.inf else b)

    def attempt(cells: Tensor) -> Tensor:
        """Fill the cells, and say which of them must be drawn again."""
        if is_wide:
            cells.normal_(mean, std, generator=generator)
            return (cells < a) | (cells > b)
        # Few would land in so small a range. Draw evenly in it, and keep each by the bell's height there.
        cells.uniform_(a, b, generator=generator)
        log_height = (((peak - mean) / std) ** 2 - ((widen(cells) - mean) / std) ** 2) / 2
        return cells.clone().uniform_(generator=generator).log() > log_height

    values, fresh = tensor.detach(), tensor.detach().clone()
    refused = attempt(values)
    for _ in range(100_000):
        if not refused.any():
            return tensor
        again = attempt(fresh)
        values.copy_(where(refused, fresh, values))
        refused &= again
    raise ArgumentError(f"Hardly any numbers with {mean=} and {std=} lie from {a=} to {b=}.")


def eye_(tensor: Tensor) -> Tensor:
    """Ones on the diagonal: a layer that starts by passing its input on."""
    if tensor.ndim != 2:
        raise ShapeError(f"eye_ needs a matrix, not shape {tensor.shape}.")
    tensor.detach().copy_(eye(*tensor.shape, device=tensor.device))
    return tensor


@checked
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Perpendicular rows, or columns if those are fewer, of length `gain`. Later axes count as one.

    Such a matrix turns vectors without stretching them, so a long chain of them loses no gradient.
    """
    need_floats("orthogonal_", tensor)
    if tensor.ndim < 2:
        raise ShapeError(f"orthogonal_ needs two axes or more, not shape {tensor.shape}.")
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    noise = tensor.new_zeros(rows, columns).normal_(generator=generator).cpu().double().numpy()
    q, r = np.linalg.qr(noise.T if rows < columns else noise)
    q = q * np.where(np.diag(r) < 0, -gain, gain)  # QR favours some signs. Now every rotation is as likely
    tensor.detach().copy_(from_numpy(q.T if rows < columns else q).reshape(tensor.shape))
    return tensor


@checked
def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how much an activation shrinks its input. `param` is a leaky slope."""
    slope = 0.01 if param is None else param
    gains = {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2)), "selu": 0.75}
    convolutions = [f"conv{kind}{axes}d" for kind in ("", "_transpose") for axes in (1, 2, 3)]
    gains |= dict.fromkeys(("linear", "sigmoid", *convolutions), 1.0)
    if nonlinearity not in gains:
        raise ArgumentError(f"There is no gain for {nonlinearity!r}. Choose from {', '.join(gains)}.")
    return gains[nonlinearity]


def fans(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed one output, and how many outputs one input feeds."""
    if tensor.ndim < 2:
        raise ShapeError(f"Shape {tensor.shape} has no fan in and fan out. For a bias, use zeros_.")
    outputs, inputs, *kernel = tensor.shape
    return max(inputs * math.prod(kernel), 1), max(outputs * math.prod(kernel), 1)


@checked
def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Variance 2 / (fan in + fan out): between steady activations and steady gradients."""
    return normal_(tensor, 0, gain * math.sqrt(2 / sum(fans(tensor))), generator)


@checked
def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """The same variance as xavier_normal_, since uniform numbers within ±b have variance b² / 3."""
    bound = gain * math.sqrt(6 / sum(fans(tensor)))
    return uniform_(tensor, -bound, bound, generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    mode = mode.lower()
    need_choice("mode", mode, "fan_in", "fan_out")
    return calculate_gain(nonlinearity, a) / math.sqrt(fans(tensor)[mode == "fan_out"])


@checked
def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Variance gain² / fan: "fan_in" keeps activations steady, and "fan_out" gradients."""
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@checked
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """The same variance as kaiming_normal_."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)
