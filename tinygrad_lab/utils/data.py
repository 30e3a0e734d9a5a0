"""A Dataset gives one sample at a time; a DataLoader shuffles samples and stacks them into batches."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ..errors import ArgumentError, ShapeError, UnsupportedError
from ..nn.functional.checks import need_tensors
from ..tensors.arguments import checked, whole
from ..tensors.data import tensor
from ..tensors.functions import stack
from ..tensors.generators import Generator
from ..tensors.random import randperm
from ..tensors.tensor import Tensor

__all__ = ["DataLoader", "Dataset", "Subset", "TensorDataset", "default_collate", "random_split"]

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """Subclass this with `__len__` and `__getitem__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method.")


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


def _check_sizes(sizes: set[Any]) -> None:
    if len(sizes) > 1:
        raise ShapeError(f"Samples of sizes {sorted(sizes)} cannot be stacked. Pad them in a collate_fn.")


def default_collate(batch: Sequence[Any]) -> Any:
    """Turn a list of samples inside out: one sample's structure, with a stacked tensor in each place."""
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray | np.generic) and not isinstance(first, str):
        _check_sizes({x.shape for x in batch})
        return stack([x if isinstance(x, Tensor) else tensor(x) for x in batch])
    if isinstance(first, int | float):
        return tensor(batch, dtype="float64" if isinstance(first, float) else None)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(f"A DataLoader cannot stack a {type(first).__name__}. Give it a collate_fn.")
    _check_sizes({len(sample) for sample in batch})
    fields = [default_collate(field) for field in zip(*batch)]
    return type(first)(*fields) if hasattr(first, "_fields") else fields


class DataLoader:
    """Iterate over a dataset in batches. With `shuffle`, each pass has a new order."""

    @checked
    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        *,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        generator: Generator | None = None,
    ) -> None:
        if whole(batch_size, "batch_size") < 1:
            raise ArgumentError(f"batch_size must be at least 1, not {batch_size}.")
        if shuffle and sampler is not None:
            raise ArgumentError("A sampler sets the order itself, so leave out shuffle=True.")
        if num_workers or pin_memory:
            raise UnsupportedError("DataLoader loads in this process: leave out num_workers and pin_memory.")
        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.sampler, self._shuffle, self.generator = sampler, shuffle, generator
        self.collate_fn = collate_fn or default_collate

    def _indices(self) -> Any:
        return range(len(self.dataset)) if self.sampler is None else self.sampler

    def __len__(self) -> int:
        batches, rest = divmod(len(self._indices()), self.batch_size)
        return batches + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        order = self._indices()
        order = iter(randperm(len(order), generator=self.generator).tolist() if self._shuffle else order)
        while indices := list(itertools.islice(order, self.batch_size)):
            if len(indices) == self.batch_size or not self.drop_last:
                yield self._batch(self.dataset, indices)

    def _batch(self, dataset: Any, indices: list[Any]) -> Any:
        while type(dataset) is Subset:
            dataset, indices = dataset.dataset, [dataset.indices[i] for i in indices]
        if type(dataset) is TensorDataset and self.collate_fn is default_collate:
            return list(dataset[tensor(indices)])  # the same batch, with one lookup for all its rows
        return self.collate_fn([dataset[i] for i in indices])
