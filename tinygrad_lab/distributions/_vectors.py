"""Distributions whose draws are vectors, with cells that depend on one another."""

from typing import Any, Self

from ..core.op import Value
from ..errors import ArgumentError, ShapeError
from ..linalg import cholesky, inv
from ..modes import composite
from ..nn.functional.checks import need_tensors
from ..tensors.arguments import checked, whole
from ..tensors.creation import arange
from ..tensors.random import randn
from ..tensors.tensor import Tensor
from ._continuous import LOG_ROOT_2PI
from ._discrete import Categorical
from ._distribution import Distribution, Shape, derived, joint_shape


class Multinomial(Distribution):
    """How often each position comes, in `total_count` draws from a Categorical."""

    @checked
    def __init__(
        self,
        total_count: int = 1,
        probs: Value = None,
        logits: Value = None,
        validate_args: bool | None = None,
    ) -> None:
        self.total_count = whole(total_count, "total_count")
        self._one = Categorical(probs, logits, validate_args)
        super().__init__(self._one.batch_shape, self._one.param_shape[-1:], validate_args)

    probs = property(lambda self: self._one.probs)
    logits = property(lambda self: self._one.logits)
    mean = property(lambda self: self.total_count * self.probs)
    variance = property(lambda self: self.mean * (1 - self.probs))

    def expand(self, batch_shape: Shape) -> Self:
        grown = super().expand(batch_shape)
        grown._one = self._one.expand(batch_shape)
        return grown

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        counts = self.probs.new_zeros(self._extended_shape(sample_shape))
        drawn = self._one.sample((self.total_count, *sample_shape)).movedim(0, -1)
        return counts.scatter_add(-1, drawn, counts.new_ones(drawn.shape))

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        """The chance of one order of the draws, times the number of orders: n! / (k₁! · k₂! · ...)."""
        self._check_value(
            value,
            f"that are counts, at most {self.total_count} in all",
            lambda x: (x >= 0) & (x == x.long()) & (x.sum(-1, keepdim=True) <= self.total_count),
        )
        numbers = arange(self.total_count + 1, dtype="float64", device=value.device)
        log_factorial, counts = numbers.clamp(min=1).log().cumsum(0), value.long()
        orders = log_factorial[counts.sum(-1)] - log_factorial[counts].sum(-1)
        return orders.type_as(self.logits) + (self.logits.masked_fill(counts == 0, 0) * value).sum(-1)


class MultivariateNormal(Distribution):
    """loc + scale_tril @ noise. Give that triangle, or the covariance that it makes, or its inverse."""

    has_rsample, _tensors = True, ("loc", "covariance_matrix", "precision_matrix", "scale_tril")

    @checked
    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        matrices = zip(self._tensors[1:], (covariance_matrix, precision_matrix, scale_tril))
        given: list[tuple[str, Any]] = [(name, matrix) for name, matrix in matrices if matrix is not None]
        if len(given) != 1:
            raise ArgumentError(f"MultivariateNormal needs just one of {', '.join(self._tensors[1:])}.")
        ((name, matrix),) = given
        need_tensors("MultivariateNormal", loc, matrix)
        if not loc.ndim or matrix.shape[-2:] != loc.shape[-1:] * 2:
            raise ShapeError(f"A loc of shape {loc.shape} does not fit a {name} of shape {matrix.shape}.")
        super().__init__(joint_shape(loc.shape[:-1], matrix.shape[:-2]), loc.shape[-1:], validate_args)
        self._require("a loc", "that is a number", loc, lambda x: x == x)
        self.loc = loc.expand(self._extended_shape())
        setattr(self, name, matrix.expand(*self.loc.shape, -1))
        if scale_tril is None:
            self._require(f"a {name}", "that is symmetric", matrix, lambda x: x.isclose(x.mT, atol=1e-6))
            matrix = cholesky(matrix if precision_matrix is None else inv(matrix))
        self._require("a triangle", "with zeros above", matrix, lambda x: x == x.tril())
        self._require("a diagonal", "above 0", matrix.diagonal(0, -2, -1), lambda x: x > 0)
        self._triangle = matrix  # one for all of the batch, if it was given so

    scale_tril = derived(lambda self: self._triangle.expand(*self.loc.shape, -1))
    covariance_matrix = derived(lambda self: self.scale_tril @ self.scale_tril.mT)
    precision_matrix = derived(lambda self: inv(self.covariance_matrix))
    mean = mode = property(lambda self: self.loc)
    variance = property(lambda self: (self.scale_tril**2).sum(-1))

    def _log_volume(self) -> Tensor:
        """−log of the density at the peak."""
        return (self._triangle.diagonal(0, -2, -1).log() + LOG_ROOT_2PI).sum(-1)

    @composite
    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc + (self._triangle @ noise.unsqueeze(-1)).squeeze(-1)

    @composite
    def log_prob(self, value: Tensor) -> Tensor:
        self._check_value(value, "that are numbers", lambda x: x == x)
        noise = inv(self._triangle.tril()) @ (value - self.loc).unsqueeze(-1)  # that would give this draw
        return -0.5 * (noise**2).sum((-2, -1)) - self._log_volume()

    @composite
    def entropy(self) -> Tensor:
        return (self.event_shape[0] / 2 + self._log_volume()).expand(self.batch_shape)
