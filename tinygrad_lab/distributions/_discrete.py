"""Distributions of a choice. Each is made from probabilities or from logits, and finds the other."""

import math
from typing import Any

import numpy as np

from ..core.op import Value
from ..errors import ArgumentError, ShapeError
from ..modes import composite
from ..nn.functional import binary_cross_entropy_with_logits
from ..tensors.arguments import checked
from ..tensors.creation import arange
from ..tensors.tensor import Tensor
from ._distribution import Distribution, Shape, broadcast, derived, joint_shape


def _inside(probs: Tensor) -> Tensor:
    """Keep away from 0 and 1, whose logits are infinite."""
    margin = float(np.finfo(probs.array.dtype).eps)
    return probs.clamp(margin, 1 - margin)


class _Choice(Distribution):
    has_enumerate_support, _tensors = True, ("probs", "logits")

    def _one_of(self, probs: Value, logits: Value) -> Tensor:
        if (probs is None) == (logits is None):
            raise ArgumentError(f"{type(self).__name__} needs either probs or logits, and not both.")
        return broadcast(logits if probs is None else probs)[0]

    @property
    def param_shape(self) -> Any:
        return next(iter(self._given().values())).shape

    def _outcomes(self, count: int, dtype: Any, expand: bool) -> Tensor:
        values = arange(count, dtype=dtype, device=self.probs.device).view(-1, *[1] * len(self.batch_shape))
        return values.expand(count, *self.batch_shape) if expand else values


class Bernoulli(_Choice):
    """1 with probability `probs`, and otherwise 0. `logits` is the log of the odds."""

    @checked
    def __init__(self, probs: Value = None, logits: Value = None, validate_args: bool | None = None) -> None:
        given = self._one_of(probs, logits)
        super().__init__(given.shape, validate_args=validate_args)
        if logits is None:
            self._require("probs", "from 0 to 1", given, lambda p: (p >= 0) & (p <= 1))
            self.probs = given
        else:
            self._require("logits", "that are numbers", given, lambda x: x == x)
            self.logits = given

    probs = derived(lambda self: self.logits.sigmoid())
    mean = property(lambda self: self.probs)
    mode = property(
        lambda self: (self.probs > 0.5).type_as(self.probs).masked_fill(self.probs == 0.5, math.nan)
    )
    variance = property(lambda self: self.probs * (1 - self.probs))

    @derived
    def logits(self) -> Tensor:
        probs = _inside(self.probs)
        return probs.log() - (-probs).log1p()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        self._check_value(value, "of 0 or 1", lambda x: (x == 0) | (x == 1))
        logits, value = broadcast(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    @composite
    def entropy(self) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every outcome, along a new first axis."""
        return self._outcomes(2, self.probs.dtype, expand)


class Categorical(_Choice):
    """A position along the last axis. Neither `probs` nor `logits` has to be normalized."""

    @checked
    def __init__(self, probs: Value = None, logits: Value = None, validate_args: bool | None = None) -> None:
        given = self._one_of(probs, logits)
        if not given.ndim:
            raise ShapeError("Categorical needs an axis of choices, but got a single number.")
        super().__init__(given.shape[:-1], validate_args=validate_args)
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
            self._require("probs", "of at least 0, with a finite sum above 0", self.probs, lambda p: p >= 0)
        else:
            self.logits = given - given.logsumexp(-1, keepdim=True)
            self._require("logits", "that are not NaN, +inf or all −inf", self.logits, lambda x: x == x)

    probs = derived(lambda self: self.logits.softmax(-1))
    logits = derived(lambda self: _inside(self.probs).log())
    mode = property(lambda self: self.probs.argmax(-1))
    mean = variance = property(lambda self: self.probs.new_full(self.batch_shape, math.nan))  # only labels

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape, rows = (
            self._extended_shape(sample_shape),
            self.probs.detach().reshape(-1, self.param_shape[-1]),
        )
        return rows.multinomial(math.prod(sample_shape), replacement=True).T.reshape(shape)

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        count = self.param_shape[-1]
        self._check_value(value, f"from 0 to {count - 1}", lambda x: (x >= 0) & (x < count) & (x == x.long()))
        shape = joint_shape(value.shape, self.batch_shape)
        table = self.logits if shape == self.batch_shape else self.logits.expand(*shape, count)
        return table.gather(-1, value.long().expand(shape).unsqueeze(-1)).squeeze(-1)

    @composite
    def entropy(self) -> Tensor:
        lowest = float(np.finfo(self.logits.array.dtype).min)  # so that an impossible choice adds 0, not NaN
        return -(self.logits.clamp(min=lowest) * self.probs).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every outcome, along a new first axis."""
        return self._outcomes(self.param_shape[-1], "int64", expand)
