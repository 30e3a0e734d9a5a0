from collections import namedtuple

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, make, noise
from tinygrad_lab.utils.data import DataLoader, Dataset, Subset, TensorDataset, random_split

Pair = namedtuple("Pair", "left right")


def same_batch(ours, theirs):
    if hasattr(theirs, "shape"):
        close(ours, theirs)
    elif isinstance(theirs, str):
        assert ours == theirs
    else:
        assert type(ours) is type(theirs) and len(ours) == len(theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            same_batch(ours[key], theirs[key])


@pytest.mark.parametrize(
    "options",
    [{}, {"batch_size": 3}, {"batch_size": 3, "drop_last": True}, {"batch_size": 9}, {"sampler": [4, 0, 4]}],
)
def test_batches_are_pytorchs(torch, options):
    found = []
    for lib in (tl, torch):
        rows = lib.utils.data.TensorDataset(make(noise(7, 2), lib), make(np.arange(7), lib))
        nested = [
            {
                "x": rows[i][0],
                "id": i,
                "rest": (i / 2, i > 2, f"n{i}", Pair(np.ones(2, "f4") * i, np.int32(i))),
            }
            for i in range(7)
        ]
        datasets = rows, lib.utils.data.Subset(rows, [6, 1, 0, 2, 3]), nested
        loaders = [lib.utils.data.DataLoader(dataset, **options) for dataset in datasets]
        found.append([list(loader) for loader in loaders])
        assert [len(loader) for loader in loaders] == [len(batches) for batches in found[-1]]
    same_batch(*found)


def test_shuffling_visits_each_sample_once_and_repeats_under_a_seed():
    x = make(np.arange(30))
    loader = DataLoader(TensorDataset(x, -x), 4, shuffle=True)

    def epoch(loader):
        batches = list(loader)
        assert all(tl.equal(a, -b) for a, b in batches)
        return [i for a, _ in batches for i in a.tolist()]

    tl.manual_seed(1)
    first, second = epoch(loader), epoch(loader)
    assert sorted(first) == sorted(second) == list(range(30)) and first != second
    assert epoch(DataLoader(loader.dataset, 4, True, generator=tl.Generator().manual_seed(1))) == first


def test_a_batch_is_a_copy():
    x = make(np.ones((4, 2)))
    for (batch,) in DataLoader(TensorDataset(x), 2):
        batch.zero_()
    assert x.all()


def test_your_own_getitem_and_collate_fn_are_used():
    class Doubled(TensorDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] * 2

    class Squares(Dataset[int]):
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return index**2

    assert next(iter(DataLoader(Subset(Doubled(make([1, 2, 3])), [2, 0]), 2))).tolist() == [6, 2]
    assert list(DataLoader(Squares(), 2, collate_fn=sum)) == [1, 13, 16]


@pytest.mark.parametrize("lengths", [[7, 4], [0.8, 0.2], [0.34, 0.33, 0.33]])
def test_random_split_deals_every_sample_once(torch, lengths):
    parts = random_split(range(11), lengths)
    assert [len(part) for part in parts] == [
        len(p) for p in torch.utils.data.random_split(range(11), lengths)
    ]
    assert sorted(sample for part in parts for sample in part) == list(range(11))


def test_workers_and_pinning_change_nothing():
    found = []
    for options in ({}, {"num_workers": 2, "pin_memory": True, "persistent_workers": True}):
        tl.manual_seed(3)
        loader = DataLoader(range(9), 4, shuffle=True, **options)
        found.append([batch.tolist() for _ in range(2) for batch in loader])
    assert found[0] == found[1]
