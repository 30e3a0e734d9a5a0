"""A tensor is drawn as what it is, and shrinking it tells no lies."""

import json
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz import networks
from tests.viz.networks import F, entry
from tests.viz.programs import leaf
from tinygrad_lab import nn, viz

pytestmark = pytest.mark.usefixtures("rough_layout")


def pixels(tensor, part="value", sample=0, tile=0):
    layer = tensor["value"] if part == "value" else tensor["grads"][-1]
    return np.array(list(layer["tiles"][str(sample)][tile])).reshape(tensor["map"]["pixels"])


def drawn(values, **options):
    x = leaf(values, "x")
    return entry(viz.show(x.sum(), **{key: {x: option} for key, option in options.items()}), "x")


def roles(tensor):
    own = tensor["map"]
    return [None if own[key] is None else own["names"][own[key]] for key in ("sample", "rows", "columns")]


def test_images_and_filters_keep_their_shapes():
    p = networks.cnn()
    x, weight, pooled = (entry(p.view, name) for name in ("x", "net.4.weight", "net.3.out"))
    assert roles(x) == roles(pooled) == ["sample", "row", "column"]
    np.testing.assert_array_equal(pixels(x, sample=3) == "0", p.x.numpy()[3, 0] == 0)
    assert (pooled["map"]["count"], pooled["map"]["pixels"]) == (12, [14, 14])
    assert (
        weight["map"]["names"] == ["filter", "channel", "row", "column"] and weight["map"]["sample"] is None
    )
    signs = np.char.islower(pixels(weight, tile=13))
    np.testing.assert_array_equal(signs, p.net[4].weight.detach().numpy()[1, 1] > 0)


def test_an_image_stays_one_with_its_channels_last():
    x = networks.blobs().expand(8, 3, 28, 28).permute(0, 2, 3, 1).clone().requires_grad_()
    view = viz.show(F.conv2d(x.permute(0, 3, 1, 2), tl.ones(2, 3, 3, 3)).sum())
    assert [entry(view, "x")["map"][key] for key in ("sample", "rows", "columns", "count")] == [0, 1, 2, 3]


def test_flattened_images_and_the_weights_that_meet_them_are_unflattened_but_noise_is_not():
    layer, waves = (
        nn.Linear(784, 20),
        (tl.arange(784) * (2 * np.pi / 28) + tl.rand(8, 1)).sin() + tl.rand(8, 784) / 9,
    )
    for x, shape in ((networks.blobs().flatten(1), [28, 28]), (tl.rand(8, 784), [784]), (waves, [784])):
        x.name = "x"
        view = viz.show(layer(x).sum())
        assert [entry(view, name)["map"]["shape"][1:] for name in ("x", "weight")] == [shape, shape]


@pytest.mark.parametrize("words", [networks.WORDS, networks.WORDS * 3], ids=["plain", "fused"])
def test_attention_has_a_tile_per_head_with_its_tokens_and_its_mask(words):
    trace = networks.transformer(words).view._trace
    traces = [trace, *(item["definition"] for item in trace["items"] if item.get("definition"))]
    weights = [
        t for each in traces for t in each["tensors"] if t["name"].startswith(("causal_softmax", "weights"))
    ]
    assert len(weights) == 2
    for tensor in weights:
        assert tensor["map"]["names"][:2] == ["sample", "head"] and tensor["map"]["count"] == 4
        assert tensor["labels"] == [[], [], words, words]
        masked = pixels(tensor) == "~"
        assert masked[0, -1] and not masked[-1].any() and 0.4 < masked.mean() < 0.5


def test_every_attention_norm_and_loss_opens():
    items = networks.transformer(networks.WORDS * 3).view._trace["items"]
    opened = [item["op"] for item in items if item.get("definition")]
    assert sorted(opened) == ["attention"] * 2 + ["cross_entropy"] + ["layer_norm"] * 5


LETTERS = list("abcdef")


@pytest.mark.parametrize(
    ("function", "labels"),
    [
        (lambda x: x.transpose(0, 1), [LETTERS, [], []]),
        (lambda x: x[:, 1::2], [[], list("bdf"), []]),
        (lambda x: x[2, 2:5], [list("cde"), []]),
        (lambda x: x.reshape(6, 6, 2, 3).sum(0), [LETTERS, [], []]),
        (lambda x: x @ x.mT, [[], LETTERS, LETTERS]),
        (lambda x: x.softmax(1) * tl.ones(2, 1, 1, 1), [[], [], LETTERS, []]),
        (lambda x: tl.cat([x, x], 2), [[], LETTERS, []]),
        (lambda x: x.flip(1), None),
        (lambda x: x[:, tl.arange(6).flip(0)], None),
        (lambda x: x.reshape(6, 36), None),
        (lambda x: x.reshape(6, 4, 9), None),
        (lambda x: x.reshape(6, 2, 3, 6), None),
        (lambda x: x.reshape(36, 6)[3:9], None),
        (lambda x: x.diagonal(0, 0, 1) * 1, "either"),
        (lambda x: tl.cat([x, x], 1), None),
        (lambda x: x.sum(1), None),
    ],
)
def test_labels_follow_their_axis_and_no_other(function, labels):
    x = tl.randn(6, 6, 6, requires_grad=True)
    y = function(x)
    found = entry(viz.show(y.sum(), labels={x: {-2: LETTERS}}), "y").get("labels")
    assert found == labels or (labels == "either" and found in (None, [[], LETTERS]))


def test_labels_do_not_leak_to_another_operand_but_weights_take_them():
    x, pos, other = (tl.randn(6, 6, requires_grad=True) for _ in range(3))
    layer = nn.Linear(6, 6)
    flipped, beside, hidden = x.flip(0), other + pos, layer(x)
    again = layer(hidden)
    loss = (x + flipped).sum() + (beside @ (x + pos).T).sum() + again.sum()
    view = viz.show(loss, labels={x: {0: LETTERS, 1: list("uvwxyz")}})
    assert [entry(view, name).get("labels") for name in ("flipped", "beside", "pos")] == [None] * 3
    assert entry(view, "hidden")["labels"] == entry(view, "again")["labels"] == [LETTERS, []]
    assert entry(view, "weight")["labels"] == [[], list("uvwxyz")]
    assert entry(viz.show(loss, labels={again: {0: LETTERS}}), "x")["labels"] == [LETTERS, []]


def test_the_user_chooses_the_axes():
    values = np.random.default_rng(0).standard_normal((9, 5, 7))
    tensor = drawn(values, axes=(2, 0))
    np.testing.assert_array_equal(np.char.islower(pixels(tensor, tile=3)), values[:, 3].T > 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"labels": {0: ["a"]}}, ValueError, "needs 2 labels, but there are 1"),
        ({"labels": {2: ["a"]}}, IndexError, "no axis 2"),
        ({"labels": ["a", "b"]}, TypeError, "need their axis"),
        ({"axes": (0, 0)}, ValueError, "two different"),
    ],
)
def test_bad_labels_and_axes(options, error, message):
    with pytest.raises(error, match=message):
        drawn(np.ones((2, 3)), **options)


def test_a_label_stays_text():
    x = leaf([[1, 2], [3, 4]])
    view = viz.show(x.sum(), labels={x: {0: ["</script>", "<b>&"]}})
    assert "&lt;b&gt;&amp;" in view.svg(-1) and view._repr_html_().count("</script>") == 2


def test_zeros_keep_their_share_even_at_a_stride():
    values = np.zeros((512, 512))
    values[1::2, 1::2] = 1
    tensor = drawn(values)
    assert (pixels(tensor) == "0").mean() == pytest.approx(0.75, abs=0.03) and tensor["value"][
        "zeros"
    ] == 0.75


@pytest.mark.parametrize("cell", [(0, 0, 0, 0), (17, 21, 99, 70), (19, 29, 50, 130)])
def test_one_nan_is_never_lost(cell):
    values = np.ones((20, 30, 100, 131), "float16")
    values[cell] = np.nan
    x = tl.tensor(values, requires_grad=True)
    view = viz.show(x.sum())
    tensor, sample = entry(view, "x"), view._trace["samples"]["held"][0]
    assert sample == cell[0] and tensor["value"]["flag"] == "1 NaN"
    assert (pixels(tensor, "value", sample, cell[1] - tensor["map"]["first"]) == "!").sum() == 1


def test_one_outlier_blanks_nothing_and_one_lone_cell_still_shows():
    values = np.random.default_rng(0).uniform(0.5, 1, (200, 200))
    values[5, 5] = -1e9
    letters = pixels(drawn(values))
    assert (letters == "I").sum() == 1 and (letters >= "e").sum() == letters.size - 1
    assert (pixels(drawn(values < 0)) != "0").sum() == 1


@pytest.mark.parametrize("name", ["trace_v1_large.json", "trace_v2.json"])
def test_a_stored_trace_of_a_large_tensor_opens(name):
    path = Path(__file__).with_name(name)
    view = viz.load(path)
    assert json.loads(path.read_text("utf-8"))["version"] == int(name[7])
    assert (pixels(entry(view, "x"), "grad")[0] == "0").all() and "<image" in view.svg(-1)
    assert "50% zero" in repr(view)


def test_blank_channels_are_counted_and_a_card_gives_its_gradients_size():
    x = tl.ones(4, 32, 5, 5, requires_grad=True)
    pooled = F.max_pool2d(x, 1)
    view = viz.show((pooled * (tl.arange(32) < 27)[:, None, None]).sum() * 3e-12)
    grad = entry(view, "x")["grads"][-1]
    assert "5/32 channels all 0" in [shape.get("text") for shape in grad["summary"]]
    assert grad["flag"] == "g ≈ 3e-12"


def test_a_fold_does_not_chart_a_nan_as_a_number():
    h = leaf([1e30])
    for _ in range(40):
        h = h * 2
    (fold,) = (item for item in viz.show(h)._trace["items"] if item["kind"] == "fold")
    assert fold["forward"]["rounds"][:2] == [30.6, 30.9] and fold["forward"]["rounds"][-1] is None
