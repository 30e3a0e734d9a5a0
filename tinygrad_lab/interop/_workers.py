"""A DataLoader's workers, acted out in this process.

In PyTorch each worker is a process with its own seeds, and they take the batches in turn. A dataset that
draws random numbers therefore gives other samples with workers than without.
"""

import collections
import contextlib
import copy
import itertools
import random
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ..tensors.generators import Generator, default_generator, draw_seed
from ..utils.data import IterableDataset, loading


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    seed: int
    dataset: Any


_working: ContextVar[WorkerInfo | None] = ContextVar("working", default=None)


def get_worker_info() -> WorkerInfo | None:
    """The worker that is loading, or None."""
    return _working.get()


class _Worker:
    def __init__(self, loader: loading.DataLoader, number: int, seed: int) -> None:
        dataset = (
            copy.copy(loader.dataset) if loader.worker_init_fn else loader.dataset
        )  # which may change it
        self.info = WorkerInfo(number, loader.num_workers, seed + number, dataset)
        numpys_seed = np.random.SeedSequence([number, seed % 2**32, seed >> 32, 0]).generate_state(4)
        self.states: tuple[Any, Any, Any] = (
            Generator().manual_seed(self.info.seed).stream,
            random.Random(self.info.seed).getstate(),
            np.random.RandomState(numpys_seed).get_state(),
        )
        if loader.worker_init_fn:
            with self.at_work():
                loader.worker_init_fn(number)

    def _swap(self) -> None:
        """Exchange the program's random states, of this engine, Python and NumPy, for the ones kept here."""
        stream, pythons, numpys = self.states
        self.states = default_generator.stream, random.getstate(), np.random.get_state()
        default_generator.stream = stream
        random.setstate(pythons)
        np.random.set_state(numpys)

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        self._swap()
        token = _working.set(self.info)
        try:
            yield
        finally:
            _working.reset(token)
            self._swap()

    def fetch(self, loader: loading.DataLoader, request: Any) -> Any:
        with self.at_work():
            return loading.fetch(loader, self.info.dataset, request)

    def whole_pass(self, loader: loading.DataLoader) -> Iterator[Any]:
        """Each worker goes through all of an IterableDataset, unless that asks `get_worker_info`."""
        with self.at_work():
            order = iter(loading.requests(loader, self.info.dataset))
        while True:
            with self.at_work():
                found = list(itertools.islice(order, 1))
            if not found:
                return
            yield self.fetch(loader, found[0])


def _in_turn(passes: list[Iterator[Any]]) -> Iterator[Any]:
    waiting = collections.deque(passes)
    while waiting:
        turn = waiting.popleft()
        for batch in itertools.islice(turn, 1):
            waiting.append(turn)
            yield batch


def _read_ahead(waiting: collections.deque[Any], rest: Iterator[Any]) -> Iterator[Any]:
    while waiting:
        waiting.extend(itertools.islice(rest, 1))
        yield waiting.popleft()


class DataLoader(loading.DataLoader[loading.Sample]):
    __doc__ = loading.DataLoader.__doc__
    _workers: tuple[_Worker, ...] = ()

    def __iter__(self) -> Iterator[Any]:
        if not self.num_workers:
            return super().__iter__()
        if not (self.persistent_workers and self._workers):
            seed = draw_seed(self.generator)
            self._workers = tuple(_Worker(self, number, seed) for number in range(self.num_workers))
        if isinstance(self.dataset, IterableDataset):
            return _in_turn([worker.whole_pass(self) for worker in self._workers])
        # The sampler runs ahead of the program, to keep the workers busy, so its draws come earlier.
        order, lead = iter(loading.requests(self, self.dataset)), self.prefetch_factor or 2
        order = _read_ahead(collections.deque(itertools.islice(order, lead * self.num_workers)), order)
        return (worker.fetch(self, request) for worker, request in zip(itertools.cycle(self._workers), order))
