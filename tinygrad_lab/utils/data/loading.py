"""A DataLoader fetches the samples that a sampler names, and stacks them into batches."""

from collections.abc import Callable, Iterator
from typing import Any, Generic

from ...errors import ArgumentError
from ...tensors.arguments import checked
from ...tensors.data import tensor
from ...tensors.generators import Generator, draw_seed, stream_of
from ._collate import default_collate, default_convert
from ._datasets import IterableDataset, Sample, Subset, TensorDataset
from ._samplers import BatchSampler, RandomSampler, SequentialSampler, at_least


def get_worker_info() -> None:
    """None, as in PyTorch's main process: that is where every batch is loaded."""


class DataLoader(Generic[Sample]):
    """Iterate over a dataset in batches. With `shuffle`, each pass has a new order.

    It loads in this process, so `num_workers`, `pin_memory` and their kind are only accepted.
    """

    @checked
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if shuffle and sampler is not None:
            raise ArgumentError("A sampler sets the order itself, so leave out shuffle=True.")
        ordered = shuffle or sampler is not None
        if batch_sampler is not None and (ordered or batch_size != 1 or drop_last):
            raise ArgumentError(
                "A batch_sampler makes the batches, so leave out batch_size, shuffle, sampler and drop_last."
            )
        if isinstance(dataset, IterableDataset) and (ordered or batch_sampler is not None):
            raise ArgumentError("An IterableDataset has its own order, so leave out shuffle and samplers.")
        if batch_size is None and drop_last:
            raise ArgumentError("With batch_size=None there are no batches, so leave out drop_last.")
        is_sized = batch_size is not None and batch_sampler is None
        self.batch_size = at_least(1, "batch_size", batch_size) if is_sized else None
        self.dataset, self.drop_last, self.generator = dataset, drop_last, generator
        self._shuffle, self._sampler, self._batch_sampler = shuffle, sampler, batch_sampler
        self.collate_fn = collate_fn or (default_convert if batch_size is None else default_collate)
        self.num_workers, self.pin_memory = at_least(0, "num_workers", num_workers), pin_memory
        self.worker_init_fn, self.persistent_workers = worker_init_fn, persistent_workers
        self.prefetch_factor = prefetch_factor

    @property
    def sampler(self) -> Any:
        if self._sampler is not None:
            return self._sampler
        if self._shuffle:
            return RandomSampler(self.dataset, generator=self.generator)
        return SequentialSampler(self.dataset)

    @sampler.setter
    def sampler(self, sampler: Any) -> None:
        self._sampler = sampler

    @property
    def batch_sampler(self) -> Any:
        if self.batch_size is None:
            return self._batch_sampler
        return BatchSampler(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return len(requests(self, self.dataset))

    def __iter__(self) -> Iterator[Any]:
        order = iter(requests(self, self.dataset))
        if stream_of(self.generator).in_pytorchs_order:
            draw_seed(self.generator)  # for its workers, even when it has none
        return (fetch(self, self.dataset, request) for request in order)


def requests(loader: DataLoader, dataset: Any) -> Any:
    """For each batch, its indices; or the samples themselves, if the dataset has no indices."""
    if not isinstance(dataset, IterableDataset):
        return loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    return (
        dataset if loader.batch_size is None else BatchSampler(dataset, loader.batch_size, loader.drop_last)
    )


def fetch(loader: DataLoader, dataset: Any, request: Any) -> Any:
    """The batch for one of the `requests`."""
    if isinstance(dataset, IterableDataset):
        return loader.collate_fn(request)
    if loader.batch_sampler is None:
        return loader.collate_fn(dataset[request])
    while type(dataset) is Subset:
        dataset, request = dataset.dataset, [dataset.indices[i] for i in request]
    if type(dataset) is TensorDataset and loader.collate_fn is default_collate:
        return list(dataset[tensor([int(i) for i in request])])  # the same batch, in one lookup
    return loader.collate_fn([dataset[i] for i in request])
