"""A training step waits for the GPU only where docs/gpu.md says so."""

import sys
from collections import Counter

import pytest

import tinygrad_lab as tl
from benchmarks import workloads
from tests import devices
from tests.cuda import double_array
from tinygrad_lab import nn
from tinygrad_lab.utils.checkpoint import checkpoint
from tinygrad_lab.utils.data import DataLoader, TensorDataset

pytestmark = pytest.mark.usefixtures("gpu")
F = nn.functional


@pytest.fixture
def syncs(monkeypatch):
    """Call a function, and count its syncs by the function that made each."""
    if sys.modules["cupy"].ndarray is not double_array.ndarray:
        # The real CuPy reports each sync to this hook, from compiled code, which has no frame of its own.
        hook = "cupy._core.syncdetect._declare_synchronize"
        monkeypatch.setattr(hook, lambda: double_array.SYNCS.append(sys._getframe(1).f_code.co_name))

    def count(function):
        double_array.SYNCS.clear()
        function()
        return Counter(double_array.SYNCS)

    return count


@pytest.mark.parametrize(
    ("name", "index_checks"),
    [("scalars", 0), ("moons", 1), ("mlp", 1), ("hvp", 0)]
    + [pytest.param(*case, marks=pytest.mark.slow) for case in (("cnn", 1), ("gpt", 2))],
)
def test_the_benchmarks_steps(syncs, name, index_checks):
    step, on_cpu = (getattr(workloads, name)(tl, device) for device in (devices.current, "cpu"))
    for _ in range(2):  # the first step also makes the optimizer's state
        losses = [on_cpu()]
        assert syncs(lambda: losses.append(step())) == Counter(item=1, in_range=index_checks)  # noqa: B023
        assert losses[1] == pytest.approx(losses[0], rel=1e-3)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lambda y, labels: F.mse_loss(y, y.flip(0)) + F.binary_cross_entropy_with_logits(y, y.sigmoid()), {}),
        (
            lambda y, labels: F.cross_entropy(y, labels, y.new_ones(4), label_smoothing=0.1),
            {"in_range": 1},
        ),
        (
            lambda y, labels: F.binary_cross_entropy(y.sigmoid(), y.new_ones(y.shape)),
            {"_need_probabilities": 1},
        ),
    ],
)
def test_a_step_with_loading_dropout_batch_norm_checkpointing_and_clipping(syncs, loss, expected):
    stem = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(2))
    block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    head = nn.Sequential(nn.BatchNorm1d(4, momentum=None), nn.Dropout(0.5), nn.Flatten(), nn.Linear(16, 4))
    model = nn.ModuleList([stem, block, head]).cuda()
    optimizer = tl.optim.AdamW(model.parameters())
    scheduler = tl.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10)
    data = TensorDataset(tl.randn(8, 1, 6, 6).cuda(), tl.randint(4, (8,)).cuda())
    mask, before = tl.ones(4, 4).triu(1).bool().cuda(), stem[0].weight.cpu()

    def epoch():
        for x, labels in DataLoader(data, 8, shuffle=True):
            optimizer.zero_grad(set_to_none=False)
            loss(head(checkpoint(block, stem(x), mask)), labels).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            optimizer.step()
            scheduler.step()

    assert syncs(epoch) == syncs(epoch) == expected
    assert not stem[0].weight.cpu().equal(before)


def test_what_waits_and_what_does_not(syncs):
    x = tl.arange(6.0, device="cuda")
    index = x.long()
    for call in (
        x.cpu,
        x.tolist,
        x.nonzero,
        lambda: x[x > 2],
        lambda: x[index],
        lambda: index // (index + 1),
    ):
        assert syncs(call).total() == 1
    free = (
        x.sort,
        x.argmax,
        x.cpu().cuda,
        lambda: x[[0, 2]],
        lambda: x.__setitem__(x > 2, 0),
        lambda: index // 2,
    )
    for call in free:
        assert not syncs(call)
