import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.engine.parity import arrays, broadcastable, close, shapes
from tests.nn.helpers import identical, make, noise, same_function, same_program

REDUCTION = st.sampled_from(["mean", "sum", "none"])
pytestmark = pytest.mark.filterwarnings("ignore:.*(likely wrong|batchmean)")


def like(x, shape=None):
    return arrays(x.shape if shape is None else shape, [x.dtype.name])


def chances(x):
    """Values from 0 to 1, both ends included."""
    return np.array(abs(x) / 3, x.dtype)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mse_loss", {}),
        ("l1_loss", {}),
        ("huber_loss", {}),
        ("huber_loss", {"delta": 0.4}),
        ("smooth_l1_loss", {"beta": 2.0}),
        ("smooth_l1_loss", {"beta": 0.0}),
    ],
)
@settings(max_examples=20)
@given(data=st.data(), x=arrays(), reduction=REDUCTION)
def test_regression(torch, name, options, data, x, reduction):
    target = data.draw(like(x, data.draw(st.just(x.shape) | broadcastable(x.shape))))
    same_function(torch, name, x, target, reduction=reduction, **options)


@st.composite
def classified(draw):
    """Scores, labels of which some are ignored, and options."""
    classes, rest = draw(st.sampled_from([3, 1, 4])), draw(shapes(0, 2))
    x = draw(arrays((*rest[:1], classes, *rest[1:])))
    ignore_index = draw(st.sampled_from([-100, 0, -1]))
    labels = np.random.default_rng(draw(st.integers(0, 99))).choice([*range(classes), ignore_index], rest)
    options = {"reduction": draw(REDUCTION), "ignore_index": ignore_index}
    if draw(st.booleans()):
        options["weight"] = chances(draw(like(x, (classes,)))) + 0.25
    return x, np.array(labels), options


@settings(max_examples=60)
@given(classified())
def test_nll_loss(torch, case):
    x, labels, options = case
    same_function(torch, "nll_loss", x, labels, **options)


@settings(max_examples=80)
@given(classified(), st.sampled_from([0.0, 0.2, 1.0]))
def test_cross_entropy_of_labels(torch, case, smoothing):
    x, labels, options = case
    same_function(torch, "cross_entropy", x, labels, label_smoothing=smoothing, **options)


@settings(max_examples=40)
@given(st.data(), classified(), st.sampled_from([0.0, 0.2]))
def test_cross_entropy_of_probabilities(torch, data, case, smoothing):
    x, _, options = case
    del options["ignore_index"]
    same_function(
        torch, "cross_entropy", x, chances(data.draw(like(x))), label_smoothing=smoothing, **options
    )


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_cross_entropy_of_masked_and_huge_scores(torch, dtype):
    x = np.array([[0.5, -np.inf, 1000], [1, 2, -np.inf], [-np.inf, 0, 0], [-900, 900, 0]], dtype)
    for reduction in ("mean", "none"):
        same_function(torch, "cross_entropy", x, np.array([0, 1, -100, 0]), order=1, reduction=reduction)


def test_a_large_half_precision_batch_does_not_overflow():
    scores, labels = make(np.zeros((70_000, 3), "float16")), make(np.zeros(70_000, "int64"))
    close(F.cross_entropy(scores, labels), np.log(3).astype("float16"))


@settings(max_examples=30)
@given(data=st.data(), x=arrays(), reduction=REDUCTION, weighted=st.booleans())
def test_binary_cross_entropy(torch, data, x, reduction, weighted):
    weight = data.draw(like(x, data.draw(broadcastable(x.shape)))) if weighted else None
    p, target = np.array(0.05 + 0.9 * chances(x)), chances(data.draw(like(x)))
    same_function(torch, "binary_cross_entropy", p, target, weight=weight, reduction=reduction)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_binary_cross_entropy_of_certainties(torch, dtype):
    p, target = np.meshgrid(np.array([0, 1e-30, 1e-7, 1], dtype), np.array([0, 0.3, 1], dtype))
    same_function(torch, "binary_cross_entropy", p, target, order=1, reduction="none")


@settings(max_examples=40)
@given(data=st.data(), x=arrays(values=[0.0, 0.0, 1.0, -30.0, 95.0, -900.0, 900.0]), reduction=REDUCTION)
def test_binary_cross_entropy_with_logits(torch, data, x, reduction):
    names = data.draw(st.sets(st.sampled_from(["weight", "pos_weight"])))
    options = {name: chances(data.draw(like(x, data.draw(broadcastable(x.shape))))) for name in sorted(names)}
    target = chances(data.draw(like(x)))
    same_function(torch, "binary_cross_entropy_with_logits", x, target, reduction=reduction, **options)


@settings(max_examples=30)
@given(data=st.data(), x=arrays(), reduction=REDUCTION | st.just("batchmean"), log_target=st.booleans())
def test_kl_div(torch, data, x, reduction, log_target):
    target = np.array(chances(data.draw(like(x, data.draw(broadcastable(x.shape))))) + 0.1)
    same_function(torch, "kl_div", x, target, reduction=reduction, log_target=log_target)


def test_kl_div_counts_impossible_targets_as_zero(torch):
    same_function(torch, "kl_div", noise(2, 2), target=np.array([[0, 1], [0.5, 0.5]]), reduction="batchmean")


@pytest.mark.parametrize("loss", [F.mse_loss, F.l1_loss, F.huber_loss, F.smooth_l1_loss])
def test_a_broadcast_target_warns_with_the_shapes(loss):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loss(make(noise(3, 1)), make(noise(3)))
    (warning,) = caught
    assert all(shape in str(warning.message) for shape in ("(3, 1)", "(3,)", "(3, 3)"))
    assert warning.filename == __file__


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32"])
def test_labels_of_any_integer_type(dtype):
    """The default ignore_index, -100, is 156 as a uint8: that class must still count."""
    x, labels = make(noise(3, 200), grad=True), np.array([156 if dtype == "uint8" else 100, 0, 7])
    for loss in (F.cross_entropy, F.nll_loss, lambda x, y: F.cross_entropy(x, y, label_smoothing=0.1)):
        narrow, wide = loss(x, make(labels.astype(dtype))), loss(x, make(labels))
        identical(narrow, wide)
        identical(*(tl.autograd.grad(y, x)[0] for y in (narrow, wide)))


@pytest.mark.parametrize("old", [{"size_average": False}, {"size_average": True}, {"reduce": False}])
def test_the_old_ways_to_choose_a_reduction(torch, old):
    def program(lib):
        inputs = make(noise(2, 3), lib), make([0, 2], lib)
        with pytest.warns(UserWarning, match="reduction="):
            return lib.nn.CrossEntropyLoss(**old)(*inputs), lib.nn.functional.nll_loss(*inputs, **old)

    same_program(torch, program)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "huber_loss"])
def test_a_weight_for_each_cell(torch, name, reduction):
    same_function(torch, name, noise(4), noise(4, seed=1), weight=abs(noise(4, seed=2)), reduction=reduction)
