"""`explain` gives the chain rule in numbers, and for a zero its cause."""

import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf, tie_and_pad
from tinygrad_lab import viz

pytestmark = pytest.mark.usefixtures("rough_layout")


def test_two_paths_add():
    a, b = leaf(2), leaf(-3)
    c = a * b
    loss = (c + 10) * a
    assert viz.show(loss).explain(a).splitlines() == [
        "a has gradient −2.",
        "  −6 from c through mul: its gradient 2 × slope (−3)",
        "  4 from loss through mul: its gradient 1 × slope 4",
        "These 2 add up to −2.",
        "The chain rule, along each of 2 paths:",
        "  loss → c + 10 → c → a: 1 × 2 × 1 × (−3) = −6",
        "  loss → a: 1 × 4 = 4",
    ]


@pytest.mark.parametrize("hidden", [False, True], ids=["directly", "two ops later"])
@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: tl.maximum(x, tl.tensor(0.0)), "lost a maximum"),
        (lambda x: x.amax(), "lost a maximum"),
        (lambda x: x.max(0).values, "lost a maximum"),
        (lambda x: tl.maximum(tl.tensor(-1.0), x), "lost a tie"),
        (tl.relu, "dead ReLU"),
        (lambda x: tl.narrow(x, 0, 1, 2), "cut off by narrow"),
        (lambda x: tl.tanh(x * 30), "saturated"),
        (lambda x: tl.sigmoid(x * 12), "saturated"),
        (lambda x: x.detach() * leaf(1), "detached"),
        (lambda x: x.detach() * x[1], "detached"),
        (lambda x: x - x, "cancel"),
        (lambda x: x * tl.tensor([0.0, 1, 1]), "a slope of 0 in mul"),
        (lambda x: x.clamp(min=0), "clamped"),
    ],
)
def test_a_zero_has_its_cause(function, cause, hidden):
    x = leaf([-1, 2, 3])
    with viz.record():
        loss = function((x + 0) * 1 if hidden else x).sum()
    assert cause in viz.show(loss).explain(x, (0,)).splitlines()[0]


def test_a_live_cell_is_given_no_cause():
    x = leaf([-1, 2])
    assert viz.show(tl.relu(x).sum()).explain(x, -1).splitlines()[0] == "x[1] has gradient 1."


def test_a_zero_in_a_large_tensor_has_its_cause():
    x = (-tl.ones(40, 40)).requires_grad_()
    assert "dead ReLU" in viz.show((tl.relu(x * 2) @ tl.ones(40, 30)).sum()).explain(x, (5, 6))


def test_paths_are_counted_and_not_listed():
    h = x = leaf(1.0)
    for _ in range(10):
        h = h + h
    text = viz.show(h).explain(x)
    assert "each of 1,024 paths" in text and "1,020 weaker paths: 1020" in text


def test_a_loaded_picture_explains_the_same(tmp_path):
    p = tie_and_pad()
    loaded = viz.load(p.view.save(tmp_path / "g.json"))
    for name in ("a", "b", "m", "p"):
        assert loaded.routes(name) == p.view.routes(name)
        assert [loaded.explain(name, k) for k in range(4)] == [p.view.explain(name, k) for k in range(4)]


def test_bad_questions_get_clear_answers():
    p = tie_and_pad()
    assert "constant" in p.view.explain(p.w, 0)
    with pytest.raises(IndexError, match=r"a has shape \(4,\), so it has no cell \(4,\)"):
        p.view.explain(p.a, 4)
    with pytest.raises(IndexError, match="one index per axis"):
        p.view.explain(p.a, ())
    with pytest.raises(TypeError, match="whole numbers"):
        p.view.explain(p.a, 1.5)
    with pytest.raises(KeyError, match="It has a, b"):
        p.view.routes("q")
    with pytest.raises(ValueError, match="does not depend on it"):
        p.view.routes(leaf(1))
