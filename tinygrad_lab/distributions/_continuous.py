"""Distributions of real numbers. Each draw is plain noise, stretched and moved, so `rsample` has a slope."""

import math

from ..core.op import Value
from ..modes import composite
from ..tensors.arguments import checked
from ..tensors.random import rand, randn
from ..tensors.tensor import Tensor
from ._distribution import Distribution, Shape, broadcast

LOG_ROOT_2PI = math.log(2 * math.pi) / 2


class Normal(Distribution):
    """The bell curve, with mean `loc` and standard deviation `scale`."""

    has_rsample, _tensors = True, ("loc", "scale")

    @checked
    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)
        self._require("a loc", "that is a number", self.loc, lambda x: x == x)
        self._require("a scale", "above 0", self.scale, lambda x: x > 0)

    mean = mode = property(lambda self: self.loc)
    stddev = property(lambda self: self.scale)
    variance = property(lambda self: self.scale**2)

    @composite
    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc + noise * self.scale

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        self._check_value(value, "that are numbers", lambda x: x == x)
        return -((value - self.loc) ** 2) / (2 * self.variance) - self.scale.log() - LOG_ROOT_2PI

    @composite
    def entropy(self) -> Tensor:
        return 0.5 + LOG_ROOT_2PI + self.scale.log()

    @composite
    def cdf(self, value: Tensor) -> Tensor:
        """The chance of a draw below `value`."""
        self._check_value(value, "that are numbers", lambda x: x == x)
        return (1 + ((value - self.loc) / self.scale / math.sqrt(2)).erf()) / 2

    @composite
    def icdf(self, value: Tensor) -> Tensor:
        """The number below which a draw falls with chance `value`."""
        return self.loc + self.scale * (2 * value - 1).erfinv() * math.sqrt(2)


class Uniform(Distribution):
    """Every number from `low` up to, but not including, `high` is as likely."""

    has_rsample, _tensors = True, ("low", "high")

    @checked
    def __init__(self, low: Value, high: Value, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast(low, high)
        super().__init__(self.low.shape, validate_args=validate_args)
        self._require("a low", "below its high", self.low, lambda x: x < self.high)

    mean = property(lambda self: (self.high + self.low) / 2)
    mode = property(lambda self: self.high * math.nan)
    variance = property(lambda self: (self.high - self.low) ** 2 / 12)

    def _check_range(self, value: Tensor) -> None:
        self._check_value(value, "from low to high", lambda x: (x >= self.low) & (x <= self.high))

    @composite
    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(
            rand(self._extended_shape(sample_shape), dtype=self.low.dtype, device=self.low.device)
        )

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        self._check_range(value)
        inside = (self.low <= value) & (self.high > value)
        return inside.to(self.low.dtype).log() - self.entropy()

    @composite
    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    @composite
    def cdf(self, value: Tensor) -> Tensor:
        """The chance of a draw below `value`."""
        self._check_range(value)
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        """The number below which a draw falls with chance `value`."""
        return self.low + value * (self.high - self.low)
