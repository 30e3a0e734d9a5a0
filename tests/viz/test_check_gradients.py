"""`check_gradients` passes right answers from another order of working, and names planted mistakes."""

import contextlib
import math
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf
from tinygrad_lab import viz
from tinygrad_lab.viz import check_gradients

pytestmark = pytest.mark.usefixtures("rough_layout")
N, WORDS = 32, 27


def forward(seed=0):
    """A character model with batch norm and cross-entropy written out, in float32."""
    tl.manual_seed(seed)
    ids, labels = tl.randint(0, WORDS, (N, 3)), tl.randint(0, WORDS, (N,))
    shapes = (WORDS, 10), (30, 64), (64,), (64, WORDS), (WORDS,), (1, 64)
    table, w1, b1, w2, b2, shift = ((tl.randn(shape) * 0.3).requires_grad_() for shape in shapes)
    gain = (tl.randn(1, 64) * 0.1 + 1).requires_grad_()
    emb = table[ids]
    flat = emb.view(N, -1)
    pre = flat @ w1 + b1
    mean = 1 / N * pre.sum(0, keepdim=True)
    diff = pre - mean
    var = 1 / (N - 1) * (diff**2).sum(0, keepdim=True)
    inv = (var + 1e-5) ** -0.5
    raw = diff * inv
    act = gain * raw + shift
    h = act.tanh()
    logits = h @ w2 + b2
    top = logits.max(1, keepdim=True).values
    counts = (logits - top).exp()
    total = counts.sum(1, keepdim=True)
    probs = counts * total**-1
    logp = probs.log()
    loss = -logp[range(N), labels].mean()
    return SimpleNamespace(**locals())


def by_hand(p):
    """The short formulas, which round differently from the engine's step-by-step pass."""
    v = SimpleNamespace(**{k: t.detach().numpy() for k, t in vars(p).items() if isinstance(t, tl.Tensor)})
    hot, d = np.eye(WORDS, dtype="float32")[v.labels], SimpleNamespace()
    d.logp = -hot / N
    d.probs = d.logp / v.probs
    d.total = 1 / v.total / N
    d.counts = d.probs / v.total + d.total
    d.top = np.zeros((N, 1))
    d.logits = (v.probs - hot) / N
    d.h, d.w2, d.b2 = d.logits @ v.w2.T, v.h.T @ d.logits, d.logits.sum(0)
    d.act = d.h / np.cosh(v.act) ** 2
    d.gain, d.shift, d.raw = (v.raw * d.act).sum(0)[None], d.act.sum(0)[None], v.gain * d.act
    d.inv = (v.diff * d.raw).sum(0)[None]
    d.var = -0.5 * v.inv**3 * d.inv
    d.diff = v.inv * d.raw + 2 / (N - 1) * v.diff * d.var
    d.mean = -d.diff.sum(0)[None]
    d.pre = v.gain * v.inv / N * (N * d.act - d.shift - N / (N - 1) * v.raw * d.gain)
    d.flat, d.w1, d.b1 = d.pre @ v.w1.T, v.flat.T @ d.pre, d.pre.sum(0)
    d.emb, d.table = d.flat.reshape(v.emb.shape), np.zeros_like(v.table)
    np.add.at(d.table, v.ids, d.emb)
    return v, d


def check(p, d):
    return check_gradients(p.loss, {getattr(p, name): grad for name, grad in reversed(vars(d).items())})


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("after_backward", [False, True])
def test_right_answers_pass(recorded, after_backward):
    for seed in range(3):
        with viz.record() if recorded else contextlib.nullcontext():
            p = forward(seed)
        if after_backward:
            p.loss.backward()
        result = check(p, by_hand(p)[1])
        assert result and result.passed and result.first_wrong is None, result
        assert (p.w1.grad is None) != after_backward


def overwritten(v, d):
    table = np.zeros_like(v.table)
    table[v.ids] = d.emb
    return table


def one_cell(v, d):
    d.h[3, 5] *= 1.01
    return d.h


@pytest.mark.parametrize(
    ("name", "wrong", "words"),
    [
        ("logits", lambda v, d: d.logits * N, "factor of 32 (is a 1 / n missing, with n = 32?)"),
        ("logp", lambda v, d: -d.logp, "the wrong sign"),
        ("w2", lambda v, d: d.w2.T, "transposed"),
        ("b2", lambda v, d: d.logits, "a missing sum over axis 0"),
        ("b2", lambda v, d: d.logits[0], "a missing sum"),
        ("gain", lambda v, d: d.gain[0], "the right numbers in the wrong shape"),
        ("gain", lambda v, d: d.gain[:, :5], "the wrong shape: it has shape (1, 5)"),
        ("act", lambda v, d: d.h, "a missing local slope"),
        ("counts", lambda v, d: d.probs / v.total, "a missing path: nothing is added for its use in sum"),
        ("diff", lambda v, d: v.inv * d.raw + 2 / N * v.diff * d.var, "is off by a factor of 0.9688"),
        ("var", lambda v, d: d.var * (N - 1) / N, "n and n − 1"),
        ("pre", lambda v, d: v.gain * v.inv / N * (N * d.act - d.shift - v.raw * d.gain), "it differs in"),
        ("table", overwritten, "a repeated index is overwritten"),
        ("h", one_cell, "it differs in 1 of 2,048 cells, at [3, 5]"),
        ("h", lambda v, d: d.h * math.nan, "NaN"),
        ("b1", lambda v, d: d.b1 + 1e-4, "it differs in 64 of 64"),
    ],
)
def test_a_mistake_is_found_and_named(name, wrong, words):
    p = forward()
    v, d = by_hand(p)
    setattr(d, name, wrong(v, d))
    if name not in ("table", "b1"):
        d.table = d.table * 2  # a gradient further from the loss is wrong too
    result = check(p, d)
    assert not result and result.first_wrong is getattr(p, name)
    assert words in result.message


def test_a_square_operand_the_wrong_way_round_and_a_missing_mask():
    x, w = leaf([[1, -2], [3, 4]]), leaf([[1, 2], [-3, 5]])
    y = x @ w
    loss = (y.relu() * tl.tensor([[1.0, 2], [3, 5]])).sum()
    dy = np.array([[1.0, 0], [0, 5]])
    assert check_gradients(loss, {y: dy.tolist(), x: tl.tensor(dy).to(w.dtype) @ w.T})
    assert "w is the wrong way round" in check_gradients(loss, {x: dy @ w.detach().numpy()}).message
    assert "it is transposed" in check_gradients(loss, {w: dy.T @ x.detach().numpy()}).message
    assert "a missing mask" in check_gradients(loss, {y: [[1, 2], [3, 5]]}).message


def test_a_tiny_gradient_is_held_to_its_own_size():
    x = leaf([1, 2, 3])
    loss = (x * x).sum() * 1e-20
    assert check_gradients(loss, {x: [2e-20, 4e-20, 6e-20]})
    assert "factor of 0.5" in check_gradients(loss, {x: [1e-20, 2e-20, 3e-20]}).message


def test_the_view_opens_at_the_wrong_cell():
    p = forward()
    v, d = by_hand(p)
    result = check_gradients(p.loss, {p.logits: d.logits, p.h: one_cell(v, d)})
    trace = result.view._trace
    (mark,) = trace["marks"]
    entry = trace["tensors"][mark["tensor"]]
    assert entry["shape"] == [N, 64] and mark["index"] == [3, 5]
    trace = result.view._trace
    item = next(item for item in trace["items"] if item["time"] == [mark["time"]] * 2)
    assert item["lenses"][0]["at"] == [entry["id"], 3 * 64 + 5]
    assert trace["tensors"][item["lenses"][0]["item"]["backward"]["plates"][-2]]["name"].startswith(
        "your ∂L/∂"
    )
    assert result.view.steps[trace["opening"]["step"]] == "matmul, backward"
    assert result.wrong.cell == (3, 5) and np.array_equal(result.wrong.given, d.h)
    assert [line.split()[1] for line in repr(result).splitlines()[1:]] == ["right", "wrong:"]
    assert "<pre" in result._repr_html_()


def test_a_mistake_in_the_middle_of_a_loop_is_drawn():
    states = [leaf([1, 2])]
    for _ in range(40):
        states.append(states[-1] * 1)
    result = check_gradients(states[-1].sum(), {states[20]: [1, 2]})
    assert result.view._trace["marks"][0]["cell"] == 1


def test_bad_input_gets_a_clear_error():
    x, constant = leaf([1, 2]), tl.ones(2)
    loss = (x * constant).sum()
    for gradients, error, words in [
        ({}, ValueError, "nothing to check"),
        ([x], TypeError, "takes a dict"),
        ({"x": [1, 1]}, TypeError, "key must be a tensor"),
        ({leaf([1]): [1]}, ValueError, "does not depend on"),
        ({constant: [1, 2]}, ValueError, "It is a constant"),
        ({x: None}, TypeError, "not NoneType"),
        ({x: [[1], [1, 2]]}, ValueError, "equal length"),
    ]:
        with pytest.raises(error, match=words):
            check_gradients(loss, gradients)


def test_cells_that_are_too_small_to_judge_are_pointed_out():
    x, scale = tl.ones(500, requires_grad=True), tl.tensor([1e8] + [1.0] * 499)
    loss = (x * scale).sum()
    assert "499 cells of x differ" in check_gradients(loss, {x: scale * (scale > 1)}).message
    assert check_gradients(loss, {x: scale}).message == "Right: 1 gradient checked."


def test_a_small_error_is_written_with_enough_digits_to_see_it():
    x = tl.tensor([-0.5, 2.0], dtype=tl.float64, requires_grad=True)
    result = check_gradients((x * x).sum() / 3, {x: [-0.333344, 4 / 3]})
    assert "x[0] should get −0.33333, not −0.33334." in result.message
