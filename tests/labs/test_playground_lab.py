import html
import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.labs.page import control, still, words
from tinygrad_lab.viz import labs


def gradient(lab, name, index):
    return sum(route.amount for route in lab.view.routes(name, index))


def test_an_edit_reruns_the_function_and_leaves_the_users_tensor():
    w = tl.tensor([1.0, 2.0])
    lab = labs.playground(lambda w: (w**3).sum(), w)
    assert gradient(lab, "w", 1) == 12
    control(lab, "w[1]").value = "1/2"
    assert gradient(lab, "w", 1) == 0.75
    assert (w.tolist(), w.grad, w.requires_grad) == ([1, 2], None, False)


def test_an_edit_keeps_the_convention_that_the_lab_was_made_under():
    with tl.convention("pytorch"):
        lab = labs.playground(lambda a, b: a.maximum(b), 1, 2)
    lab.set(a=2)
    assert gradient(lab, "a", ()) == 0.5


def test_indices_stay_whole():
    lab = labs.playground(lambda x, index: x[index].sum(), x=[1, 2, 3], index=np.array([2, 2]))
    assert gradient(lab, "x", 2) == 2
    lab.set(index=[0, 2])
    assert (gradient(lab, "x", 0), gradient(lab, "x", 2)) == (1, 1)
    control(lab, "index[0]").value = "0.5"
    assert "whole numbers" in lab.error


def test_a_module_plays_and_gets_no_grad():
    layer = tl.nn.Linear(2, 1)
    lab = labs.playground(layer, [1, 2])
    assert "gradient 2" in lab.view.explain(layer.weight, (0, 1)) and layer.weight.grad is None


def test_a_function_that_raises_and_then_recovers():
    def scaled(x):
        return x * (1 / x.item())

    lab = labs.playground(scaled, 0)
    assert lab.view is None
    assert (
        lab.error.startswith("scaled raised ZeroDivisionError") and "return x * (1 / x.item())" in lab.error
    )
    lab.set(x=4)
    assert lab.error is None and gradient(lab, "x", ()) == 0.25
    control(lab, "x").value = ""
    assert "x: the box is empty" in words(lab) and "tinygrad-player" in still(lab)


def test_a_value_that_leaves_the_graph_is_reported_with_the_true_slope():
    lab = labs.playground(lambda x: x * math.sin(x), x=1.0)
    assert "x left the graph through math" in lab.warning and lab.warning in html.unescape(still(lab))
    assert "slope of about 1.382, but backpropagation gives 0.8415" in lab.warning  # sin 1 + cos 1
    lab.set(x=2)
    assert "about 0.07" in lab.warning and "gives 0.9093" in lab.warning
    assert "Nudging x[0]" in labs.playground(lambda x: x * np.exp(x.detach().numpy()), [1, 2]).warning
    assert labs.playground(lambda x: x * x.sin() if x.item() > 0 else 2 * x, x=1.0).warning is None
    assert "use **" in labs.playground(lambda x: x ^ 2, x=1.0).error
    assert "such as x.sin()" in labs.playground(lambda x: math.sin(x), x=1.0).error


def test_a_constant_that_cancels_is_not_said_to_spoil_the_gradient():
    warning = labs.playground(lambda x: (x - x.max().item()).softmax(0)[0], [1, 2, 3.5]).warning
    assert "detach() if you mean a constant" in warning and "nudging finds no slope that differs" in warning
    assert labs.playground(lambda x: (x - x.max().detach()).softmax(0)[0], [1, 2, 3.5]).warning is None


def with_no_grad(x):
    with tl.no_grad():
        return math.sin(1 * x)


@pytest.mark.parametrize(
    "sine",
    [
        with_no_grad,
        lambda x: np.sin(x.detach().clone().double().numpy()),
        lambda x: float(repr(math.sin(x))),
        lambda x: tl.full((), x).sin(),
        lambda x: tl.Tensor([x]).sin().sum(),
    ],
)
def test_a_roundabout_way_out_is_found_by_nudging(sine):
    lab = labs.playground(lambda x: x * sine(x), x=1.0)
    assert "left the graph" in lab.warning and "about 1.382" in lab.view.explain("x")


def test_reading_a_value_is_no_leak_however_rough_the_function(capsys):
    for rough in (tl.relu, tl.floor, tl.nn.functional.dropout, lambda x: (2000 * x).sin(), lambda x: x + 1e7):

        def function(x, rough=rough):
            print(x.tolist())
            return rough(x)

        assert labs.playground(function, [0, 1, 0.5]).warning is None
    assert capsys.readouterr().out == "[0.0, 1.0, 0.5]\n" * 5


def test_bad_calls():
    assert "returned a float" in labs.playground(lambda x: x.item(), 1).error
    assert "detach()" in labs.playground(lambda x: x.detach(), 1).error
    with pytest.raises(TypeError, match="missing a required argument: 'b'"):
        labs.playground(lambda a, b: a * b, a=1)
    with pytest.raises(ValueError, match="from 1 to 64"):
        labs.playground(tl.relu, np.zeros(100_000))
    with pytest.raises(ValueError, match="no input 'y'"):
        labs.playground(lambda x: -x, 1).set(y=1)
