"""Samplers and loaders give PyTorch's batches from PyTorch's seed, and leave the stream where it does."""

import random

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.interop.seeded import same_from_a_seed
from tinygrad_lab.interop import _workers
from tinygrad_lab.utils import data

pytestmark = pytest.mark.usefixtures("pytorchs_stream")

SAMPLERS = {
    "sequential": lambda d, g: d.SequentialSampler(range(7)),
    "shuffled": lambda d, g: d.RandomSampler(range(7), generator=g),
    "a few": lambda d, g: d.RandomSampler(range(7), num_samples=3, generator=g),
    "more than all": lambda d, g: d.RandomSampler(range(7), num_samples=17, generator=g),
    "with replacement": lambda d, g: d.RandomSampler(range(7), True, 70, g),
    "a subset": lambda d, g: d.SubsetRandomSampler(np.array([6, 0, 3, 2]), g),
    "weighted": lambda d, g: d.WeightedRandomSampler([1, 0, 5, 2, 0.5], 12, generator=g),
    "weighted, once each": lambda d, g: d.WeightedRandomSampler([1, 0, 5, 2, 0.5], 3, False, g),
}


def passes(t, loader):
    """Two whole passes and a broken one, with the program's own draws in between."""
    found = [len(loader)]
    for _ in range(2):
        batches = iter(loader)
        found += [t.rand(1), *([batch, t.rand(1)] for batch in batches)]
    return [*found, next(iter(loader))]


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers(torch, name, own):
    def program(t):
        d, rows = t.utils.data, t.utils.data.TensorDataset(t.arange(7) * 10)
        sampler = SAMPLERS[name](d, t.Generator().manual_seed(5) if own else None)
        yield from (len(sampler), list(sampler))
        yield passes(t, d.DataLoader(rows, 2, sampler=sampler))
        yield passes(t, d.DataLoader(rows, batch_sampler=d.BatchSampler(sampler, 3, True)))
        yield passes(t, d.DataLoader(rows, None, sampler=sampler))

    same_from_a_seed(torch, lambda t: list(program(t)))


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("size", [9, 10])
def test_shuffling_and_splitting(torch, size, drop_last, own):
    def program(t):
        d, options = t.utils.data, {"generator": t.Generator().manual_seed(5)} if own else {}
        train, test = d.random_split(d.TensorDataset(t.randn(size + 4, 2)), [size, 4], **options)
        loaders = d.DataLoader(train, 3, True, drop_last=drop_last, **options), d.DataLoader(test + train, 3)
        return [train.indices, len(loaders[0].sampler), *(passes(t, loader) for loader in loaders)]

    same_from_a_seed(torch, program)


def with_workers(t):
    return _workers if t is tl else t.utils.data


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"persistent_workers": True, "prefetch_factor": 1}])
@pytest.mark.filterwarnings("ignore:.*(fork|pin_memory|worker processes)")
def test_each_worker_draws_its_own_numbers(torch, options):
    def program(t):
        class Noisy(t.utils.data.Dataset):
            def __len__(self):
                return 11

            def __getitem__(self, index):
                worker = with_workers(t).get_worker_info()
                return index, t.randn(3), random.random(), np.random.rand(), worker.id, worker.seed

        random.seed(1)
        np.random.seed(2)
        loader = with_workers(t).DataLoader(Noisy(), 2, True, num_workers=2, pin_memory=True, **options)
        return passes(t, loader), random.random(), np.random.rand(), with_workers(t).get_worker_info()

    same_from_a_seed(torch, program)


@pytest.mark.parametrize(("workers", "shares"), [(0, False), (2, False), (2, True)])
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_a_dataset_with_no_indices(torch, workers, shares):
    def program(t):
        class Counting(t.utils.data.IterableDataset):
            start = 0

            def __iter__(self):
                return ((k, t.rand(2), np.ones(1)) for k in range(self.start, 7))

        def share(number):
            with_workers(t).get_worker_info().dataset.start = 4 * number

        options = {"num_workers": workers, "worker_init_fn": share if shares else None}
        return [list(with_workers(t).DataLoader(Counting(), size, **options)) for size in (2, None)]

    same_from_a_seed(torch, program)


@pytest.mark.parametrize(
    ("words", "attempt"),
    [
        ("batch_sampler", lambda: data.DataLoader([1], 2, batch_sampler=[[0]])),
        ("own order", lambda: data.DataLoader(data.IterableDataset(), shuffle=True)),
        ("drop_last", lambda: data.DataLoader([1], None, drop_last=True)),
        ("num_samples", lambda: data.RandomSampler([1], num_samples=0)),
        ("empty", lambda: data.RandomSampler([], num_samples=2)),
        ("per sample", lambda: data.WeightedRandomSampler([[1.0]], 1)),
        ("negative", lambda: list(data.WeightedRandomSampler([-1.0, 2.0], 1))),
        ("batch_size", lambda: data.BatchSampler([1], 0, False)),
        ("out of range", lambda: data.ConcatDataset([[1], [2]])[2]),
    ],
)
def test_slips_are_named(words, attempt):
    with pytest.raises(ValueError, match=words):
        attempt()
