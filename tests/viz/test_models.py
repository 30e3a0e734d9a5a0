"""Real models: groups, folds, budgets, windows and layout."""

import itertools
import signal
import subprocess
import threading

import numpy as np
import pytest

import tinygrad_lab as tl
from benchmarks.visualizer import rnn, transformer
from tests.viz.programs import gradient_in, leaf, tie_and_pad
from tinygrad_lab import viz
from tinygrad_lab.viz.trace import layout


def top_labels(view):
    trace = view._trace
    return [trace["items"][k]["label"] for k in trace["levels"][0]["items"]]


def assert_tidy(view):
    """In every level, no two boxes overlap and all lie on the page."""
    levels = view._trace["levels"]
    for level in [
        *levels,
        *filter(None, (level.get(key) for level in levels for key in ("narrow", "tight"))),
    ]:
        boxes = [(b["x"], b["y"], b["x"] + b["w"], b["y"] + b["h"]) for b in level["boxes"]]
        assert all(
            x >= 0 and y >= 0 and right <= level["w"] and foot <= level["h"] for x, y, right, foot in boxes
        )
        for a, b in itertools.combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def shown(forward, **options):
    with viz.record():
        loss = forward()
    return viz.show(loss, **options)


def test_a_transformer_starts_as_its_blocks(tmp_path):
    view = shown(transformer(6))
    assert top_labels(view) == ["Block"] * 6 + ["pow", "mean"]
    assert all((level["narrow"] or level)["w"] <= 900 for level in view._trace["levels"])
    assert_tidy(view)
    assert view.save(tmp_path / "g.html").stat().st_size < 1_000_000


def test_a_long_rnn_folds_and_says_so(tmp_path):
    view = shown(rnn(300))
    one_round = ["matmul", "matmul", "add", "add", "tanh"]
    assert top_labels(view) == [*one_round, "298 more rounds", *one_round, "pow", "mean"]
    assert "Left out: 1,490 ops" in repr(view)
    assert_tidy(view)
    assert view.save(tmp_path / "g.html").stat().st_size < 1_000_000


def test_gradients_and_routes_are_right_across_a_fold():
    w, h, states = leaf(1.01), leaf(1), []
    for _ in range(200):
        h = h * w
        states.append(h)
    view = viz.show(tl.stack(states).sum())
    expected = sum(n * 1.01 ** (n - 1) for n in range(1, 201))
    assert gradient_in(view, "w") == pytest.approx(expected, rel=1e-4)
    assert len(view.routes(w)) == 200
    assert view.routes(states[100])[0].op == "reshape"
    assert_tidy(view)


def test_unfolded_it_splits_into_stretches():
    h = leaf(1)
    for _ in range(100):
        h = h.sin()
    assert top_labels(viz.show(h, fold=False)) == [f"ops {k + 1}–{k + 20}" for k in range(0, 100, 20)]


@pytest.mark.slow
@pytest.mark.parametrize("forward", [lambda: transformer(60), lambda: rnn(3000)], ids=["transformer", "rnn"])
def test_ten_times_the_ops_stay_within_the_budget(forward, tmp_path):
    assert shown(forward()).save(tmp_path / "g.html").stat().st_size < 1_000_000


@pytest.mark.usefixtures("rough_layout")
def test_a_large_tensor_has_statistics_and_a_window():
    values = np.arange(600.0).reshape(20, 30)
    values[0, 0] = -1000
    x = leaf(values)
    view = viz.show((x * x).sum(), windows={x: np.s_[2, 4:7]})
    entry = view._trace["tensors"][0]
    assert entry["value"]["stats"] == ["mean 298, std 181", "−1000 to 599"]
    assert (entry["value"]["cells"], entry["grads"][-1]["cells"]) == ([64, 65, 66], [128, 130, 132])


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (np.s_[:, :], viz.TooLargeError, "600 cells"),
        (np.s_[25], IndexError, "index 25"),
        (np.s_[0, 0, 0], IndexError, "too many axes"),
        (np.s_[::2], TypeError, "no step"),
        (np.s_[3:3], IndexError, "empty"),
    ],
)
def test_a_bad_window_is_refused(key, error, message):
    x = leaf(np.ones((20, 30)))
    with pytest.raises(error, match=message):
        viz.show(x.sum(), windows={x: key})


@pytest.mark.usefixtures("rough_layout")
def test_a_fused_op_opens_into_a_definition_with_the_same_gradient():
    x = leaf([1, 2, 4])
    view = viz.show(tl.softmax(x, 0), [1, 0, 3])
    plain = viz.View(view._trace["items"][0]["definition"])
    assert "exp, forward" in plain.steps
    np.testing.assert_allclose(gradient_in(plain, "x"), gradient_in(view, "x"), atol=1e-6)


@pytest.mark.usefixtures("rough_layout")
def test_large_attention_opens_into_its_weights_and_counts_what_its_kernel_keeps():
    x = tl.randn(2, 64, 4, requires_grad=True)
    with viz.record(), tl.use_kernels(True):
        y = tl.nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)
    view = viz.show(y.sum())
    (item,) = (item for item in view._trace["items"] if item.get("definition"))
    assert "causal_softmax, backward" in viz.View(item["definition"]).steps
    weights, mixed, sums = 2 * (32 * 32 + 32 * 64), 2 * 64 * 4, 2 * 64  # in two bands of 32 queries
    assert view._trace["peak_bytes"] == 4 * (weights + mixed + sums + 2 * x.numel() + 1)
    assert "and arrays of its own" in viz.describe(y.sum())


@pytest.fixture
def stuck_graphviz(monkeypatch):
    """Graphviz never answers. Gives the child processes that were started."""
    children = []

    class Watched(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            children.append(self)

    monkeypatch.setattr(layout, "_known", {})
    monkeypatch.setattr(layout, "_CHILD", "import time; time.sleep(60)")
    monkeypatch.setattr(subprocess, "Popen", Watched)
    return children


def test_layout_has_a_time_limit(stuck_graphviz, monkeypatch):
    monkeypatch.setattr(layout, "TIME_LIMIT", 0.2)
    with pytest.raises(viz.TooLargeError, match=r"viz\.describe"):
        tie_and_pad()
    assert stuck_graphviz[0].wait(5) != 0


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_layout_can_be_interrupted(stuck_graphviz):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            layout.lay_out([layout.Sketch([(10, 10)], [])])
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert stuck_graphviz[0].wait(5) != 0
