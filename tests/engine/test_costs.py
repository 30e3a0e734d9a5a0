"""Slices, writes and views cost what they touch. Work is counted in bytes and calls, never in seconds."""

import sys
import traceback
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import viz
from tinygrad_lab.freeing import Deferred
from tinygrad_lab.viz.sources.engine import EngineProgram


def allocated(function):
    """The most bytes alive at once, and the sum of the rises between one Python call and the next."""
    peak = total = before = 0

    def count(frame, event, arg):
        nonlocal peak, total, before
        if event == "call":
            now, most = tracemalloc.get_traced_memory()
            peak, total, before = max(peak, most), total + most - before, now
            tracemalloc.reset_peak()

    tracemalloc.start()
    sys.setprofile(count)
    try:
        function()
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    return np.array([peak, total])


def reading(take, axis=0):
    def loss(n):
        x = tl.ones(*np.roll([n, 32, 32], axis).tolist(), requires_grad=True)
        return x, sum(take(x, t).sum() for t in range(n)), 1

    return loss


def writing(put, axis=0):
    def loss(n):
        h, out = tl.ones(32, 32, requires_grad=True), tl.zeros(*np.roll([n, 32, 32], axis).tolist())
        for t in range(n):
            put(out, t, h * 2)
        return h, out.sum(), 2 * n

    return loss


def recurrence(n):
    x, out = tl.ones(32, 32, requires_grad=True), tl.zeros(n, 32, 32)
    out[0] = x
    for t in range(1, n):
        out[t] = out[t - 1] + 1
    return x, out[-1].sum(), 1


def chain_of_views(n):
    x = tl.ones(32, 32, requires_grad=True)
    views = [x * 1]
    for _ in range(n):
        views.append(views[-1].T[:])
        views[-1][0, 0] += 1
    return x, views[-1].sum(), 1


def by_columns(write):
    def loss(n):
        x, total = tl.ones(n, 1024, requires_grad=True), 0
        h = x.T * 1
        for t in range(n):
            row = h.T.view(-1)[1024 * t : 1024 * (t + 1)]
            total = total + (row.add_(1) if write else row).sum()
        return x, total, 1

    return loss


def parts(n):
    x = tl.ones(n, 32, 32, requires_grad=True)
    return x, sum(row.sum() for row in x.unbind(0)), 1


LOOPS = {
    "x[t]": reading(lambda x, t: x[t]),
    "x[:, t]": reading(lambda x, t: x[:, t], 1),
    "x[..., t]": reading(lambda x, t: x[..., t], 2),
    "x.T[t]": reading(lambda x, t: x.transpose(0, 1)[t], 1),
    "narrow": reading(lambda x, t: x.narrow(1, t, 1), 1),
    "x[index]": reading(lambda x, t: x[tl.tensor([t])]),
    "x[:, index]": reading(lambda x, t: x[:, tl.tensor([t])], 1),
    "unbind": parts,
    "pieces of a view": reading(lambda x, t: sum(part[t] for part in x.transpose(0, 1).split(4, 1)), 1),
    "flat, by columns": by_columns(write=False),
    "flat, by columns, written": by_columns(write=True),
    "out[t] =": writing(lambda out, t, h: out.__setitem__(t, h)),
    "out[..., t] =": writing(lambda out, t, h: out.__setitem__((..., t), h), 2),
    "out[index] =": writing(lambda out, t, h: out.__setitem__(tl.tensor([t]), h)),
    "out[:, t].add_": writing(lambda out, t, h: out[:, t].add_(h), 1),
    "recurrence": recurrence,
    "chain of views": chain_of_views,
}


@pytest.fixture(autouse=True)
def _kernels():
    with tl.use_kernels(True):  # the plain rule of x[t] is an array the size of x
        yield


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
@pytest.mark.slow
def test_ten_times_the_steps_take_ten_times_the_work(loop):
    def run(n):
        x, loss, slope = loop(n)
        loss.backward()
        assert (x.grad == slope).all()

    run(20)
    assert (allocated(lambda: run(200)) < 14 * allocated(lambda: run(20))).all()  # n² would be 100


@pytest.mark.slow
@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_so_does_the_picture(loop, recorded):
    def peak(n):
        tracemalloc.start()
        try:
            with viz.record() if recorded else tl.enable_grad():
                _, loss, _ = loop(n)
            viz.show(loss)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(20)
    assert peak(200) < 14 * peak(20)


@pytest.mark.parametrize("change", ["none", "in place", "through .data", "through NumPy"])
@pytest.mark.parametrize("stay_alive", [False, True])
def test_views_that_are_not_copied_keep_their_values(change, stay_alive):
    x, loss, seen, alive = tl.randn(1024, 32, requires_grad=True), 0, {}, []
    with viz.record():
        h = x.T * 1 if change == "in place" else x
        for t in range(3):
            for view in (h.T, h.T[1:], h.T.reshape(-1)[1024 * t : 1024 * (t + 1)], h[::2].T[1:]):
                seen[view.node] = np.array(view.tolist(), np.float32)
                loss = loss + view.sum()
                alive += [view] * stay_alive
            if change == "in place":
                h[t] += 1
            elif change == "through .data":
                h.data.add_(1)
            elif change == "through NumPy":
                h.detach().numpy()[:] += 1
    values = EngineProgram(loss)._by_node
    assert all(np.array_equal(values[node].array, array) for node, array in seen.items())


def test_freeing_a_deep_graph_nests_only_so_far():
    """Freeing nests in C from one deferred node to the next, and a browser's stack holds a few thousand."""
    x, depths, watchers, deferred = tl.ones(1, requires_grad=True), [], [], []
    for step in range(20_000):
        x = x + x
        deferred += [step] * isinstance(x.grad_fn.inputs, Deferred)
        watchers.append(
            weakref.ref(x.grad_fn, lambda _: depths.append(len(list(traceback.walk_stack(None)))))
        )
    del x
    assert (
        len(depths) == 20_000 and max(depths) - min(depths) <= 1
    )  # no deferred list is freed inside another
    assert np.diff([0, *deferred, 20_000]).max() < 500


def test_a_small_program_makes_few_calls():
    a, b = tl.ones(3, requires_grad=True), tl.ones(3, requires_grad=True)
    (a * b).sum().backward()
    a.grad = b.grad = None
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    (a * b).sum().backward()
    sys.setprofile(None)
    assert len(calls) <= 52
