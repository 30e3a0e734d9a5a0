import re

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.labs.page import cells, control, words
from tinygrad_lab.viz import labs

PAD = [[0, 0], [1, 0], [0, 1], [0, 0]]
SUM = [[1, 0, 1, 0], [0, 1, 0, 1]]
GATHER = [[0, 0, 1], [1, 0, 0], [0, 0, 1]]
UNFOLD = [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("op", "x", "settings", "matrix"),
    [
        ("pad", [1, 2], {"start": 1, "extent": 4}, PAD),
        ("narrow", [1, 2, 3, 4], {"start": 1, "length": 2}, np.transpose(PAD)),
        ("sum", [[1, 2], [3, 4]], {"axis": 0}, SUM),
        ("broadcast", [1, 2], {"copies": 2}, np.transpose(SUM)),
        ("gather", [1, 2, 3], {"index": [2, 0, 2]}, GATHER),
        ("scatter_add", [1, 2, 3], {"index": [2, 0, 2], "size": 3}, np.transpose(GATHER)),
        ("unfold", [1, 2, 3], {"kernel": 2, "stride": 1}, UNFOLD),
        ("fold", [[1, 2], [3, 4]], {"stride": 1}, np.transpose(UNFOLD)),
    ],
)
def test_matrices_by_hand(op, x, settings, matrix):
    lab = labs.adjoint(op, x, **settings)
    assert np.array_equal(lab.matrix, matrix) and np.array_equal(lab.transpose.T, matrix) and lab.holds
    lab = labs.adjoint(op)
    for name in settings.keys() - {"index", "size"}:
        for end in ("max", "min"):
            control(lab, name).value = getattr(control(lab, name), end)
            assert lab.holds, (name, end, lab.error)


def test_sliders_and_boxes_move_the_numbers():
    lab = labs.adjoint("pad", [1, 2, 3], [10, 20, 30, 40, 50], start=1, extent=5)
    assert (cells(lab, "forward"), cells(lab, "backward")) == ("0 1 2 3 0", "20 30 40")
    assert lab.products == (200, 200)
    control(lab, "start").value = 2
    assert lab.products == (260, 260)
    control(lab, "extent").value = 3  # start has to follow, and so does y
    assert (control(lab, "start").value, control(lab, "y").value) == (0, "10 20 30")
    control(lab, "x").value = "1 1 1 1"
    assert cells(lab, "forward") == "1 1 1 1"
    control(lab, "y").value = "1 2"
    assert "A x has 4 cells, but y has 2" in lab.error and not lab.holds


def test_a_convolution_of_the_users():
    kernel = tl.tensor([[[0.1, -0.7]]])
    lab = labs.adjoint(lambda x: tl.nn.functional.conv1d(x, kernel), tl.randn(1, 1, 3))
    np.testing.assert_allclose(lab.transpose, [[0.1, 0], [-0.7, 0.1], [0, -0.7]], rtol=1e-6)
    assert lab.holds


@pytest.mark.parametrize(
    "function",
    [
        tl.relu, tl.abs, tl.log, tl.round, lambda x: x + 1, lambda x: x + 1e-9, lambda x: x * x,
        lambda x: x.clamp(-10, 10), lambda x: x.clamp(max=1e20), lambda x: x + 1e-12 * x**2,
        lambda x: tl.where(x.abs() < 1e-6, 0, x), lambda x: 1e-9 * x.relu(), lambda x: 1e4 * (x / 1e4).tanh(),
    ],
)  # fmt: skip
def test_what_is_not_linear_is_told_so(function):
    lab = labs.adjoint(function, [1, 2, 3])
    assert not lab.holds and "not linear" in words(lab)


def test_it_shows_an_input_at_which_the_matrix_fails():
    said = words(labs.adjoint(lambda x: x.clamp(-10, 10), [1, 2, 3]))
    x, k, found, forecast = re.search(
        r"At x = \((.*?)\), cell (.) of the result is (\S+), but A gives (.+)\.", said
    ).groups()
    assert found in ("10", "−10") and forecast == x.split(", ")[int(k)] != found


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(), lambda x: (x - x.mean()).sum(), lambda x: x.cumsum(0) / 3, lambda x: 1e12 * x,
        lambda x: 1e-12 * x.flip(0), lambda x: x @ tl.linspace(-1, 1, 6).view(3, 2), lambda x: 0 * x,
        lambda x: tl.cat([x, x[:1]]).diff(), lambda x: tl.nn.functional.avg_pool1d(x[None], 2, 1),
    ],
)  # fmt: skip
def test_rounding_does_not_make_a_linear_function_look_otherwise(function):
    lab = labs.adjoint(function, [1, 2, 3])
    assert lab.holds and "may not be linear" not in words(lab)


def test_it_does_not_vouch_for_inputs_that_it_has_not_tried():
    said = words(labs.adjoint(lambda x: tl.where(x == 77.7, 0, x), [1, 2, 3]))
    assert "every x and y that was tried" in said and "it uses a comparison" in said


def test_totals_that_differ_are_never_called_equal():
    x = [[1e8, 2], [1, 3], [-1e8, 1]]
    lab = labs.adjoint("sum", x, [2, 5])
    assert lab.products == (32, 32) and "Equal" in words(lab)
    for lab in labs.adjoint(lambda x: x.sum(0), x, [2, 5]), labs.adjoint("sum", [[1e20], [1], [-1e20]]):
        assert lab.holds and lab.products[0] != lab.products[1]
        assert "Equal" not in words(lab) and "only by rounding" in words(lab)


def test_a_huge_entry_hides_no_wrong_one():
    lab = labs.adjoint(lambda x: x * tl.tensor([1e8, 1]), [1, 2], backward=lambda y: y * tl.tensor([1e8, 2]))
    assert not lab.holds and "1 outlined cell" in words(lab)


def test_a_slider_that_returns_brings_back_what_was_typed():
    lab = labs.adjoint("pad", [1, 2, 3], start=2, extent=5)
    control(lab, "y").value = "10 20 30 40 50"
    for extent in (4, 3, 4, 7, 5):
        control(lab, "extent").value = extent
    assert (control(lab, "y").value, control(lab, "start").value) == ("10 20 30 40 50", 2)
    control(lab, "extent").value = 3
    control(lab, "y").value = "7 8 9"
    for extent, y in (5, "10 20 30 40 50"), (3, "7 8 9"):
        control(lab, "extent").value = extent
        assert control(lab, "y").value == y
    assert "y 7 8 9 start 0 extent 3" in words(lab)  # the saved picture has the settings too


def test_a_wrong_adjoint_is_caught_even_when_the_products_agree():
    lab = labs.adjoint(lambda x: x.roll(1), [1, 1, 1], backward=lambda y: y.roll(1))
    assert lab.products[0] == lab.products[1] and not lab.holds
    assert "6 outlined cells. The products agree only for this x and y" in words(lab)
    assert labs.adjoint(lambda x: x.roll(1), [1, 2, 3], backward=lambda y: y.roll(-1)).holds


def test_a_wrong_backward_rule_is_caught():
    class Double(tl.Op):
        reads = ((),)

        def infer_shape(self, shape):
            return shape

        def forward(self, x):
            return 2 * x

        def backward(self, i, grad, operands, output):
            return grad

    lab = labs.adjoint(Double(), [1, 2], [1, 1])
    assert lab.products == (6, 3) and not lab.holds


def test_errors_show_in_place():
    def mine(x):
        raise KeyError("<oops>")

    assert "mine raised KeyError: '<oops>' Line" in words(labs.adjoint(mine, [1]))
    assert "`return` missing" in labs.adjoint(lambda x: None, [1]).error
    assert "detach()" in labs.adjoint(lambda x: x.detach(), [1]).error
    assert "x's shape (2,), not (1,)" in labs.adjoint(tl.neg, [1, 2], backward=lambda y: y[:1]).error
    assert "has 40 cells" in labs.adjoint(lambda x: x.repeat(20), [1, 2]).error
    assert "whole numbers" in labs.adjoint("gather", index=[0.5]).error
    assert "9" in labs.adjoint("gather", index=[9]).error


def test_bad_calls():
    with pytest.raises(ValueError, match="start must be from 0 to 3, not 5"):
        labs.adjoint("pad", start=5)
    with pytest.raises(TypeError, match="Its settings: start, extent"):
        labs.adjoint("pad", length=2)
    with pytest.raises(ValueError, match="no op 'conv'"):
        labs.adjoint("conv")
