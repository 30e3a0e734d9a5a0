"""A Dataset gives one sample at a time."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from ...errors import ArgumentError, RangeError, ShapeError
from ...nn.functional.checks import need_tensors
from ...tensors.arguments import checked
from ...tensors.generators import Generator
from ...tensors.random import randperm
from ...tensors.tensor import Tensor

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """Subclass this with `__len__` and `__getitem__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method.")

    def __add__(self, other: Any) -> "ConcatDataset":
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Sample]):
    """Subclass this with `__iter__`, for samples that come in their own order and have no index."""

    def __iter__(self) -> Iterator[Sample]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method.")


class TensorDataset(Dataset):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        need_tensors("TensorDataset", *tensors)
        if len({len(x) for x in tensors}) != 1:
            shapes = [x.shape for x in tensors]
            raise ShapeError(f"TensorDataset needs a row in each tensor for each sample, but got {shapes}.")
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)


class Subset(Dataset):
    """The samples of a dataset at the given indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[
            [self.indices[i] for i in index] if isinstance(index, list) else self.indices[index]
        ]


class ConcatDataset(Dataset):
    """Several datasets, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(part, IterableDataset) for part in self.datasets):
            raise ArgumentError("ConcatDataset needs one or more datasets that can be indexed.")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, index: Any) -> Any:
        if not -len(self) <= index < len(self):
            raise RangeError(f"Index {index} is out of range for a dataset of {len(self)} samples.")
        index = int(index) % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]


@checked
def random_split(dataset: Any, lengths: Sequence[Any], generator: Generator | None = None) -> list[Subset]:
    """Deal the samples into parts of the given lengths, or of fractions that sum to 1."""
    total, counts = len(dataset), list(lengths)
    if math.isclose(sum(counts), 1):
        counts = [math.floor(total * fraction) for fraction in counts]
        counts = [count + (k < total - sum(counts)) for k, count in enumerate(counts)]
    if sum(counts) != total or min(counts) < 0:
        raise ArgumentError(f"The lengths {lengths} must sum to the dataset's {total} samples, or to 1.")
    return [Subset(dataset, part.tolist()) for part in randperm(total, generator=generator).split(counts)]
