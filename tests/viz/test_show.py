"""`show` draws what was recorded, leaves the graph alone, and marks where a backward pass goes wrong."""

import gc
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import gradient_in, leaf, tie_and_pad, with_rule
from tinygrad_lab import nn, viz
from tinygrad_lab.utils.checkpoint import checkpoint
from tinygrad_lab.viz.sources import engine as _program
from tinygrad_lab.viz.sources import record as _record

pytestmark = pytest.mark.usefixtures("rough_layout")


def names(view):
    return [tensor["name"] for tensor in view._trace["tensors"]]


def test_it_can_open_before_any_gradient_is_shown():
    x = tl.tensor(3.0, requires_grad=True)
    view = viz.show((x * x * 7).exp().log())
    assert ">42<" in view._repr_svg_()
    assert view.before_backward() is view and view.steps[view._trace["opening"]["step"]] == "log, forward"
    assert ">63<" in view._repr_svg_() and ">42<" not in view._repr_svg_()


def test_hidden_rules_leave_the_numbers_and_the_forward_formula():
    x, w = tl.tensor(3.0, requires_grad=True), tl.tensor(7.0, requires_grad=True)
    view = viz.show(x * w)
    assert "g · w" in view.svg(-1)
    assert view.hide_rules() is view
    assert "g · w" not in view.svg(-1) and "x · w" in view.svg(1) and ">7<" in view.svg(-1)


def test_a_number_on_the_left_is_written_on_the_left():
    x = tl.tensor(3.0, requires_grad=True)
    labels = [item["label"] for item in viz.show(2 ** (4 / (1 - (x - 1))))._trace["items"]]
    assert labels == ["sub 1", "1 − …", "4 / …", "2^…"]


def test_it_changes_no_grad_and_frees_nothing():
    p = tie_and_pad()
    assert p.a.grad is None
    p.loss.backward()
    viz.show(p.loss)
    assert p.a.grad.tolist() == [0, 3, 4, 5]


@pytest.mark.parametrize("width", [3, 40], ids=["small", "large"])
@pytest.mark.parametrize("retain", [False, True])
def test_the_picture_is_the_same_after_backward_and_the_update(width, retain):
    model, x = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)), tl.randn(9, width)
    optimizer = tl.optim.SGD(model.parameters(), lr=0.5)
    with viz.record():
        loss = (model(x) ** 2).mean()
    before = viz.show(loss)._trace
    loss.backward(retain_graph=retain)
    optimizer.step()
    assert viz.show(loss)._trace == before


def test_without_record_large_values_are_drawn_while_they_survive():
    w, x = tl.randn(30, 30, requires_grad=True), tl.randn(30, 30)
    loss = ((x @ w).tanh() @ w).sum()
    before = viz.show(loss)._trace
    loss.backward()
    assert viz.show(loss)._trace == before
    w.data = w.data * 2  # the recorded weights are now gone, and the new ones must not stand in
    view = viz.show(loss)
    assert view._trace["tensors"][names(view).index("w")]["value"] is None
    assert "viz.record()" in repr(view) and "show their .grad" in repr(view)


def test_record_stops_copying_at_its_limit_and_dies_with_the_graph():
    x = tl.randn(30, 30, requires_grad=True)
    with viz.record(max_bytes=4000):
        y = x.exp()
    kept = _record.KEPT[y.node]
    assert kept.operands[0] is not None and kept.output is None
    copy = weakref.ref(kept.operands[0])
    del y, kept
    gc.collect()
    assert copy() is None


def test_names_come_from_name_variable_module_path_or_expression():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(2, 2)

        def forward(self, x):
            hidden = self.layer(x)
            return hidden * hidden

    model, data, extras = Net(), leaf([1, 2], name="given"), [leaf(1)]
    with viz.record():
        result = (model(data) + extras[0] * 2).sum()
    assert {"given", "layer.weight", "hidden", "extras[0]", "extras[0] * 2", "result"} <= set(
        names(viz.show(result))
    )


def test_a_variable_written_in_place_names_its_newest_value():
    x = leaf([1, 2])
    y = x * 2
    y += 1
    view = viz.show(y.sum())
    assert view._trace["tensors"][names(view).index("y")]["value"]["cells"] == [3, 5]


def test_a_constant_that_changed_between_uses_is_drawn_twice():
    x, c = leaf([1, 2]), tl.ones(2)
    y = x + c
    c += 1
    cells = [
        tensor["value"]["cells"] for tensor in viz.show(y + c)._trace["tensors"] if not tensor["needs_grad"]
    ]
    assert cells == [[1, 1], [2, 2]]


def test_each_step_has_its_source_line():
    sources = [item["source"] for item in tie_and_pad().view._trace["items"]]
    assert [source["code"] for source in sources[:2]] == ["m = tl.maximum(a, b)", "p = tl.pad(m, 0, 1, 6)"]
    assert sources[0]["where"].startswith("programs.py, line ")


def test_a_closed_module_shows_the_line_that_called_it():
    class Twice(nn.Module):
        def forward(self, x):
            y = x.exp()
            return y.sin()

    with viz.record():
        y = Twice()(leaf(1))
    sources = [item["source"]["code"] for item in viz.show(y)._trace["items"]]
    assert sources == ["y = Twice()(leaf(1))", "y = x.exp()", "return y.sin()"]


def test_rounding_to_half_precision_is_not_called_a_wrong_rule():
    view = viz.show(leaf([0.1, 0.7]).half().float(), [0.3333, 0.777])
    assert not any(item.get("nonlinear") for item in view._trace["items"])


def test_hooks_count():
    x = leaf([1, 2])
    y = x * 3
    y.register_hook(lambda g: g * 10)
    view = viz.show(y.sum())
    assert gradient_in(view, "x").tolist() == [30, 30]
    assert "hook" in view.explain(y, 0)


def test_the_graph_of_a_gradient_shows_narrow_as_pads_derivative():
    x = leaf([1, 2, 3])
    (slope,) = tl.autograd.grad((tl.pad(x, 0, 1, 5) ** 3).sum(), x, create_graph=True)
    view = viz.show(slope)
    assert {"pad, forward", "narrow, forward"} <= set(view.steps)
    assert gradient_in(view, "x").tolist() == [6, 12, 18]


def opens_at(view):
    (mark,) = view._trace["marks"]
    return view.steps[view._trace["opening"]["step"]], mark


def test_the_first_nan_is_marked():
    x = leaf([4, 0])
    title, mark = opens_at(viz.show((tl.sqrt(x + 0) * tl.tensor([1.0, 0])).sum()))
    assert (title, mark["cell"]) == ("sqrt, backward", 1) and "0 × ∞" in mark["note"]


def test_a_still_of_the_first_nan_works_out_that_cell():
    x = leaf([4, -1])
    assert "∂L/∂x[1] = 1 × NaN = NaN" in viz.show(x.sqrt()).svg(-1)


def test_a_rule_that_raises_ends_the_playback():
    view = viz.show(with_rule(lambda g, x: 1 / 0)(leaf([1, 2]).exp()).sum())
    title, mark = opens_at(view)
    assert title == view.steps[-1] == "mine, backward" and "ZeroDivisionError" in mark["note"]


def test_a_gradient_of_the_wrong_shape_is_drawn():
    view = viz.show(with_rule(lambda g, x: (2 * g * x)[:2])(leaf([1, 2, 3])))
    assert "shape (2,) for an operand of shape (3,)" in opens_at(view)[1]["note"]
    assert view._trace["tensors"][names(view).index("returned (2,)")]["value"]["cells"] == [2, 4]
    assert "returned (2,)" in view.svg(-1)


def test_a_saved_value_that_changed_is_marked():
    y = leaf([1, 2]).exp()
    loss = (y * 2).sum()
    y += 1
    assert "in-place" in opens_at(viz.show(loss))[1]["note"]


def test_an_update_before_backward_is_marked_once_backward_has_refused():
    w = leaf([1, 2])
    loss = (w * w).sum()
    with tl.no_grad():
        w -= 1
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()
    assert opens_at(viz.show(loss))[0] == "mul, backward"


def test_a_callers_mark_opens_at_the_step_that_wrote_the_cell():
    p = tie_and_pad()
    title, mark = opens_at(p.view.mark(p.m, 2, "Look here."))
    assert (title, mark["cell"], mark["note"]) == ("pad, backward", 2, "Look here.")


def live_bytes(loss):
    trace = viz.show(loss)._trace
    items = [trace["items"][k] for k in trace["levels"][0]["items"]]
    live = [item["forward"]["live"] for item in items] + [
        item["backward"]["live"] for item in reversed(items)
    ]
    return live, trace["peak_bytes"]


def test_memory_follows_reads():
    x = leaf([1, 2, 3])  # 12 bytes, like each result
    # exp keeps its result and sin reads that same memory; add keeps nothing; mul keeps only the number.
    assert live_bytes((x.exp().sin() + x) * 2) == ([12, 12, 12, 16, 12, 12, 12, 0], 16)


def test_checkpointing_lowers_the_peak():
    def block(h):
        return h.tanh().tanh().tanh().tanh()

    plain = saved = leaf(np.ones(25))  # 100 bytes
    for _ in range(4):
        plain, saved = block(plain), checkpoint(block, saved)
    assert live_bytes(plain)[1] == 1600
    assert live_bytes(saved) == ([100, 200, 300, 400, 300, 200, 100, 0], 800)


def test_describe_prints_a_line_per_op(capsys):
    a, b = leaf([1, 2]), leaf([3, 4])
    loss = (a * b).sum()
    text = viz.describe(loss)
    assert capsys.readouterr().out == text + "\n"
    assert text.splitlines() == [
        "step  op   result  shape  saves    adds      held      released",
        "1     mul  a * b   (2,)   a and b  16 bytes  16 bytes  step 4",
        "2     sum  loss    ()     nothing  -         16 bytes  -",
        "2 ops. Held for backward at the peak: 16 bytes.",
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: leaf([1, 2]),
        lambda: (leaf(np.zeros((0, 3))) * 2).sum(),
        lambda: leaf(np.ones((2, 0))).sum(1),
        lambda: (leaf([np.nan, np.inf, -np.inf, 1e-30, -1e30]) * 2).amax(),
        lambda: leaf(np.full((30, 30), np.nan)).exp(),
        lambda: leaf(np.ones((2, 2, 2, 2, 2))).half().sum((0, 3)).double(),
        lambda: tl.stack([leaf(k) for k in range(60)]).sum(),
        lambda: tl.cat([leaf([k]) for k in range(9)]),
    ],
)
def test_odd_graphs_draw_in_every_format(make, tmp_path):
    view = viz.show(make())
    for suffix in ("html", "svg", "dot", "json"):
        assert view.save(tmp_path / f"g.{suffix}").stat().st_size > 50
    assert repr(viz.load(tmp_path / "g.json")) == repr(view)


def test_bad_input_is_refused_with_the_way_out(monkeypatch):
    with pytest.raises(TypeError, match=r"not its \.item\(\)"):
        viz.show(1.5)
    with pytest.raises(ValueError, match="requires_grad=True"):
        viz.show(tl.ones(2).sum())
    with pytest.raises(ValueError, match=r"shape \(3,\), but the tensor has shape \(2,\)"):
        viz.show(leaf([1, 2]) * 2, [1, 2, 3])
    monkeypatch.setattr(_program, "MAX_OPS", 2)
    with pytest.raises(viz.TooLargeError, match=r"more than 2 ops.*detach"):
        viz.show(leaf(1).exp().exp().exp())


def test_a_constant_that_was_cut_off_from_the_graph_says_so():
    w, x = leaf([1, 2]), leaf([3, 4])
    with viz.record():
        loss = ((w * 2).detach().tanh() * x * tl.ones(2)).sum()
    view = viz.show(loss)
    assert "Gradients stop at detached₁: made by detach()" in repr(view) and "const₁" in names(view)


def test_attention_has_its_own_names_inside():
    layer, x = nn.MultiheadAttention(4, 2), tl.randn(3, 1, 4)
    with viz.record():
        loss = layer(x, x, x)[0].sum()
    found = set(names(viz.show(loss)))
    assert {"q", "k", "v", "scores", "weights"} <= found and not {"query", "value"} & found
