"""What all distributions share: their shapes, their checks and their printing."""

import functools
from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from ..arrays.devices import xp
from ..errors import ArgumentError, ShapeError
from ..modes import check, enable_grad, no_grad
from ..tensors.arguments import sizes_of
from ..tensors.base import Size
from ..tensors.data import tensor
from ..tensors.tensor import Tensor
from ..traits import broadcast_shapes

Shape = Sequence[int]


def broadcast(*values: Any) -> list[Tensor]:
    """Tensors of one shape. A number takes the dtype and device of the first tensor."""
    for value in values:
        if not isinstance(value, Tensor | Real):
            raise ArgumentError(f"A distribution needs tensors or numbers, not a {type(value).__name__}.")
    model = next((x for x in values if isinstance(x, Tensor)), tensor(0.0))
    tensors = [x if isinstance(x, Tensor) else model.new_tensor(x) for x in values]
    shape = joint_shape(*(x.shape for x in tensors))
    return [x if x.shape == shape else x.expand(shape) for x in tensors]


def joint_shape(*shapes: Shape) -> Size:
    return Size(broadcast_shapes("A distribution", *map(tuple, shapes)))


def derived(method: Callable[[Any], Tensor]) -> Any:
    """A parameter that follows from another. It is found once, and with a gradient even under `no_grad`."""
    return functools.cached_property(enable_grad(method))


class Distribution:
    """One independent draw, of `event_shape`, for each cell of `batch_shape`."""

    has_rsample = has_enumerate_support = False
    _validate_args = True
    _tensors: tuple[str, ...] = ()  # the names of its tensors

    if TYPE_CHECKING:  # each kind has `mean`, `variance` and `mode`, where they exist

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose whether parameters and values are checked. On a GPU, each check waits for its answer."""
        Distribution._validate_args = bool(value)

    def _require(self, what: str, rule: str, values: Tensor, test: Callable[[Tensor], Tensor]) -> None:
        def refuse(valid: Any, numbers: Any) -> None:
            if not valid.all():
                wrong = xp(numbers).broadcast_to(numbers, valid.shape)[~valid][0].item()
                advice = " Find where a NaN began with detect_anomaly." if wrong != wrong else ""
                raise ArgumentError(f"{name} needs {what} {rule}, but found {wrong}.{advice}")

        if self._validate_args:
            name = type(self).__name__
            check(refuse, test(values.detach()).array, values.array)

    def _check_value(self, value: Tensor, rule: str, test: Callable[[Tensor], Tensor]) -> None:
        if self._validate_args and not isinstance(value, Tensor):
            raise ArgumentError(f"The value must be a Tensor, not {value!r}. Wrap it in tensor(...).")
        if self._validate_args:
            if value.shape[value.ndim - len(self.event_shape) :] != self.event_shape:
                raise ShapeError(f"A value must end in shape {self.event_shape}, but got {value.shape}.")
            joint_shape(value.shape, self._extended_shape())
            self._require("values", rule, value, test)

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        if not isinstance(sample_shape, Sequence | Tensor):
            raise TypeError(f"Draws are counted by a shape, as in sample((5,)), not by {sample_shape!r}.")
        return Size(sizes_of([list(sample_shape)])) + self.batch_shape + self.event_shape

    def _given(self) -> dict[str, Tensor]:
        return {name: vars(self)[name] for name in self._tensors if name in vars(self)}

    def expand(self, batch_shape: Shape) -> Self:
        """The same distribution, for a larger batch."""
        grown, axes = object.__new__(type(self)), len(self.batch_shape)
        wider = {name: x.expand(*batch_shape, *x.shape[axes:]) for name, x in self._given().items()}
        vars(grown).update(vars(self) | wider, batch_shape=Size(batch_shape))
        return grown

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws, through which no gradient flows. `sample_shape` goes in front of the batch's."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws, through which gradients reach the parameters."""
        raise NotImplementedError(
            f"{type(self).__name__} has no rsample: its draws are no smooth function of its parameters. "
            "Use sample(), and differentiate log_prob() of the result."
        )

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the probability, or of the density, at `value`."""
        raise NotImplementedError(f"{type(self).__name__} has no log_prob.")

    def entropy(self) -> Tensor:
        """The mean of −log_prob over draws, in nats."""
        raise NotImplementedError(f"{type(self).__name__} has no entropy.")

    def perplexity(self) -> Tensor:
        return self.entropy().exp()

    def __repr__(self) -> str:
        parts = (f"{name}: {x if x.numel() == 1 else repr(x.shape)}" for name, x in self._given().items())
        return f"{type(self).__name__}({', '.join(parts)})"


def sum_last(values: Tensor, count: int) -> Tensor:
    return values.sum(tuple(range(-count, 0))) if count else values


class Independent(Distribution):
    """Count the last axes of a batch as one event, so that their log probabilities add up."""

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        base, count = base_distribution, reinterpreted_batch_ndims
        if not 0 <= count <= len(base.batch_shape):
            raise ShapeError(f"A batch of shape {base.batch_shape} cannot give {count} axes to its events.")
        self.base_dist, self.reinterpreted_batch_ndims, self.has_rsample = base, count, base.has_rsample
        kept = len(base.batch_shape) - count
        super().__init__(base.batch_shape[:kept], base.batch_shape[kept:] + base.event_shape, validate_args)

    mean = property(lambda self: self.base_dist.mean)
    mode = property(lambda self: self.base_dist.mode)
    variance = property(lambda self: self.base_dist.variance)

    def expand(self, batch_shape: Shape) -> Self:
        count = self.reinterpreted_batch_ndims
        return type(self)(self.base_dist.expand((*batch_shape, *self.event_shape[:count])), count)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return sum_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
