"""The lens shows the true numbers and routes of any cell, though it probes only a part of the op."""

import json

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples, signed
from tests.viz import networks
from tinygrad_lab import viz
from tinygrad_lab.viz._live import answer
from tinygrad_lab.viz.analysis.backward import Backward
from tinygrad_lab.viz.analysis.lens import find_lens, inside
from tinygrad_lab.viz.sources.engine import EngineProgram

pytestmark = pytest.mark.usefixtures("rough_layout")
EXAMPLES = [(op, arrays) for op, arrays in examples() if any(reads is not None for reads in op.reads)]


@pytest.mark.parametrize(("op", "arrays"), EXAMPLES, ids=[op.name for op, _ in EXAMPLES])
def test_a_cut_op_has_the_slopes_of_the_whole_one(op, arrays):
    """Windows one cell high make the cut as deep as the op's `name_axes` allows."""
    xs = [tl.tensor(a, requires_grad=a.dtype.kind == "f" and r is not None) for a, r in zip(arrays, op.reads)]
    y, leaves = op(*xs), {i: x for i, x in enumerate(xs) if x.requires_grad}
    backward = Backward(EngineProgram(y), signed(*y.shape) + np.full(y.shape, 2.0))
    (step,) = backward.program.steps
    for value in (step.output, step.inputs[min(leaves)]):
        cell = value.size - 1
        lens = find_lens(step, backward.seed, value, cell, lambda v: range(len(v.shape))[-1:])
        assert cell in inside(lens.windows[value], value.shape)
        for source in inside(lens.windows[step.output], y.shape):
            truths = tl.autograd.grad(
                y.flatten()[source], [*leaves.values()], None, True, materialize_grads=True
            )
            for i, truth in zip(leaves, truths):
                slopes = {k.target: k.slope for k in lens.links if (k.operand, k.source) == (i, source)}
                cells = inside(lens.windows[step.inputs[i]], truth.shape)
                assert [slopes.get(k, 0) for k in cells] == pytest.approx(truth.flatten()[cells].tolist())


def ask(view, **request):
    reply = json.loads(answer(view._builder, {"path": [], "sample": 0, **request}))
    assert "error" not in reply, reply
    return reply


@pytest.mark.parametrize("network", [networks.cnn, networks.transformer, networks.rnn])
def test_any_cell_of_any_large_op(network):
    view, rng = network().view, np.random.default_rng(0)
    drawn, items = view._builder.drawn, view._trace["items"]
    large = {item["op"]: k for k, item in enumerate(items) if "lenses" in item and item["kind"] == "op"}
    assert len(large) > 3
    for k in large.values():
        for key in {*items[k]["inputs"], *items[k]["outputs"]}:
            value = drawn.values[key]
            if value.shape:
                cell = int(rng.integers(value.size))
                lens = ask(view, kind="lens", item=k, tensor=key, cell=cell)
                shown = lens["tensors"][str(key)]
                cells = inside(shown["window"], value.shape)
                assert cell in cells
                assert shown["value"]["cells"] == pytest.approx(value.array.flat[cells], rel=1e-6)
                panels = lens["item"]["backward"]["stage"]["panels"]
                assert all(panel["font"] for panel in panels), "its numbers must be written"


def test_the_matching_window_of_a_pool_has_the_winners_and_pytorchs_gradient(torch):
    values = np.random.default_rng(0).standard_normal((8, 4, 26, 26))
    x, theirs = tl.tensor(values, requires_grad=True), torch.tensor(values, requires_grad=True)
    view = viz.show(networks.F.max_pool2d(x, 2).square().sum())
    torch.nn.functional.max_pool2d(theirs, 2).square().sum().backward()
    item = view._trace["items"][0]
    cell = int(np.ravel_multi_index((5, 3, 7, 10), (8, 4, 13, 13)))
    shown = ask(view, kind="lens", item=0, tensor=item["outputs"][0], cell=cell)["tensors"][
        str(item["inputs"][0])
    ]
    assert shown["window"] == [[5, 6], [3, 4], [14, 18], [20, 24]]
    assert shown["grads"][-1]["cells"] == pytest.approx(
        theirs.grad[5, 3, 14:18, 20:24].flatten().tolist(), 1e-6
    )


def test_both_factors_show_the_same_channel():
    view = networks.cnn().view
    k, item = next((k, i) for k, i in enumerate(view._trace["items"]) if i.get("path") == "net.4")
    x, weight, _ = item["inputs"]
    lens = ask(view, kind="lens", item=k, tensor=weight, cell=(5 * 12 + 9) * 9, sample=6)["tensors"]
    assert lens[str(x)]["window"][:2] == [[6, 7], [9, 10]] and lens[str(weight)]["window"][:2] == [
        [5, 6],
        [9, 10],
    ]


def test_a_saved_page_holds_the_first_nan_a_large_gradient_and_a_tie():
    values = np.random.default_rng(0).standard_normal((4, 2, 20, 20))
    values[0, 0, 2, 2:4], values[3, 1, 9, 9] = 9, np.nan
    x = tl.tensor(values, requires_grad=True)
    item = viz.show(networks.F.max_pool2d(x, 2).sum())._trace["items"][0]
    windows = {lens["why"]: lens["tensors"][str(item["inputs"][0])] for lens in item["lenses"]}
    assert list(windows) == ["the first NaN or ∞", "a large gradient", "a tie"]
    assert "nan" in windows["the first NaN or ∞"]["value"]["cells"]
    assert windows["a tie"]["value"]["cells"].count(9) == 2


def test_the_kernel_gives_other_samples_tiles_axes_and_definitions():
    p = networks.cnn(batch=20)
    key = networks.entry(p.view, "x")["id"]
    (x,) = ask(p.view, kind="tiles", tensors=[{"id": key, "first": 0}], sample=19)["tensors"]
    assert [letter == "0" for letter in x["value"]["tiles"]["19"][0]] == (p.x[19] == 0).flatten().tolist()
    (x,) = ask(p.view, kind="axes", tensors=[{"id": key, "axes": [0, 3], "first": 9}])["tensors"]
    assert [letter == "0" for letter in x["value"]["tiles"]["0"][0]] == (p.x[:, 0, 9] == 0).flatten().tolist()
    k = next(
        k
        for k, item in enumerate(p.view._trace["items"])
        if item.get("op") == "conv2d" and item["kind"] == "op"
    )
    assert "matmul, backward" in viz.View(ask(p.view, kind="definition", item=k)["definition"]).steps
    assert ask(p.view, kind="lens", path=[k], item=1, tensor=None)["item"]["routes"]
