"""A Sampler gives the indices of one pass over a dataset."""

import itertools
from collections.abc import Iterator, Sized
from typing import Any, Generic, TypeVar

from ...errors import ArgumentError, ShapeError
from ...tensors.arguments import checked, whole
from ...tensors.data import as_tensor
from ...tensors.generators import Generator, draw_seed, stream_of
from ...tensors.random import randint, randperm

Index = TypeVar("Index")


def at_least(least: int, what: str, value: Any) -> int:
    if whole(value, what) < least:
        raise ArgumentError(f"{what} must be at least {least}, not {value}.")
    return int(value)


class Sampler(Generic[Index]):
    """Subclass this with `__iter__` and, if a loader is to know its length, `__len__`."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Older programs pass their dataset up to here. It is not needed."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method.")


class SequentialSampler(Sampler[int]):
    """0, 1, 2 and so on."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler[int]):
    """A new order for each pass. Without `replacement`, no index comes again until all have come."""

    @checked
    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._wanted = None if num_samples is None else at_least(1, "num_samples", num_samples)
        if self._wanted and not len(data_source):
            raise ArgumentError(f"RandomSampler cannot draw {num_samples} samples from an empty dataset.")

    @property
    def num_samples(self) -> int:
        return self._wanted or len(self.data_source)

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        size, left, generator = len(self.data_source), self.num_samples, self.generator
        # PyTorch shuffles with a generator of its own, and once more than it needs to.
        follows = stream_of(generator).in_pytorchs_order
        if follows and generator is None:
            generator = Generator().manual_seed(draw_seed())
        at_once = 32 if self.replacement else size
        while size and (left > 0 or (follows and left == 0)):
            if self.replacement:
                yield from randint(size, (min(left, at_once),), generator=generator).tolist()
            else:
                yield from randperm(size, generator=generator)[:left].tolist()
            left -= at_once


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a new order for each pass."""

    @checked
    def __init__(self, indices: Any, generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        for place in randperm(len(self), generator=self.generator).tolist():
            yield self.indices[place]


class WeightedRandomSampler(Sampler[int]):
    """Index i comes in proportion to `weights[i]`. This can even out classes of unequal size."""

    @checked
    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        self.weights = as_tensor(weights, dtype="float64")
        if self.weights.ndim != 1:
            raise ShapeError(f"The weights must be one number per sample, not shape {self.weights.shape}.")
        self.num_samples = at_least(1, "num_samples", num_samples)
        self.replacement, self.generator = replacement, generator

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        yield from self.weights.multinomial(len(self), self.replacement, generator=self.generator).tolist()


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists. `drop_last` leaves out a last list that is short."""

    @checked
    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        self.sampler, self.drop_last = sampler, drop_last
        self.batch_size = at_least(1, "batch_size", batch_size)

    def __len__(self) -> int:
        batches, rest = divmod(len(self.sampler), self.batch_size)
        return batches + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        order = iter(self.sampler)
        while batch := list(itertools.islice(order, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch
