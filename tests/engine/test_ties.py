"""Ties, kinks and the pad/narrow pair, against hand calculations."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices

G = [2.0, 3.0, 4.0, 5.0]


def leaf(values):
    return tl.tensor(values, requires_grad=True, device=devices.current)


def gradients(output, seed, *leaves):
    return [g.tolist() for g in tl.autograd.grad(output, leaves, tl.tensor(seed))]


@pytest.mark.parametrize(
    ("ties", "left", "right"),
    [
        (None, [0, 3, 4, 5], [2, 0, 0, 0]),
        ("first", [0, 3, 4, 5], [2, 0, 0, 0]),
        ("last", [0, 0, 4, 0], [2, 3, 0, 5]),
        ("split", [0, 1.5, 4, 2.5], [2, 1.5, 0, 2.5]),
        ("all", [0, 3, 4, 5], [2, 3, 0, 5]),
    ],
)
def test_maximum_and_minimum(ties, left, right):
    a, b = leaf([1.0, 3, 2, 5]), leaf([4.0, 3, 0, 5])
    assert gradients(tl.maximum(a, b, ties=ties), G, a, b) == [left, right]
    assert gradients(-tl.minimum(-a, -b, ties=ties), G, a, b) == [left, right]


@pytest.mark.parametrize("ties", ["first", "last"])
def test_the_gradients_partition_the_incoming_one_beside_nan_and_inf(ties):
    a, b = leaf([np.nan, 1, np.nan, np.inf]), leaf([1, np.nan, np.nan, np.inf])
    left, right = np.array(gradients(tl.maximum(a, b, ties), G, a, b))
    assert (left + right).tolist() == G and not (left * right).any()


@pytest.mark.parametrize(
    ("ties", "rows", "whole"),
    [
        (None, [[1, 1, 0], [0, 6, 0]], [[2, 2, 0], [0, 2, 0]]),
        ("first", [[2, 0, 0], [0, 6, 0]], [[6, 0, 0], [0, 0, 0]]),
        ("last", [[0, 2, 0], [0, 6, 0]], [[0, 0, 0], [0, 6, 0]]),
        ("all", [[2, 2, 0], [0, 6, 0]], [[6, 6, 0], [0, 6, 0]]),
    ],
)
def test_reductions(ties, rows, whole):
    x = leaf([[4.0, 4, 1], [0, 4, 2]])
    assert gradients(x.amax(1, ties=ties), [2.0, 6.0], x) == [rows]
    assert gradients(-(-x).amin(-1, keepdim=True, ties=ties), [[2.0], [6.0]], x) == [rows]
    assert gradients(x.max(ties=ties), 6.0, x) == gradients(-tl.min(-x, ties=ties), 6.0, x) == [whole]


@pytest.mark.parametrize(
    ("name", "slopes"),
    [  # maximum's left operand, amax's first cell, relu, abs, clamp's lower and upper bound
        ("default", [1, 0.5, 0, 0, 1, 1]),
        ("pytorch", [0.5, 0.5, 0, 0, 1, 1]),
        ("jax", [0.5, 0.5, 0, 1, 0.5, 0.5]),
        ("topos", [1, 0.5, 1, 1, 1, 1]),
        ("dfdx", [0.5, 1, 0, 0, 1, 1]),
        ("numr", [1, 0.5, 0, 0, 0, 0]),
        ("rust-autograd", [1, 1, 0, 0, 0, 0]),
    ],
)
def test_an_op_keeps_the_convention_it_was_recorded_under(name, slopes):
    x = leaf([0.0, 0.0])
    with tl.convention(name):
        ys = [x.maximum(0)[0], x.amax(), x.relu()[0], x.abs()[0], x.clamp(0, 1)[0], x.clamp(-1, 0)[0]]
        smooth, follows_index = x.logsumexp(0) + x.softmax(0)[0] + x.norm(), x.max(0).values
    assert [gradients(y, 1.0, x)[0][0] for y in ys] == slopes
    assert gradients(smooth, 1.0, x) == [[0.75, 0.25]]
    assert gradients(follows_index, 1.0, x) == [[1, 0]]


def test_unknown_rules_list_the_choices():
    with pytest.raises(ValueError, match="first, last, split, all"):
        tl.maximum(leaf(1.0), leaf(1.0), ties="left")
    with pytest.raises(ValueError, match="pytorch, jax"):
        tl.convention("keras")
    with pytest.raises(ValueError, match="follows the index"):
        leaf([1.0]).max(0, ties="all")


def test_pad_and_narrow_are_each_others_backward_and_read_no_values():
    x, g = leaf([1.0, 2.0]), leaf([3.0, 4.0, 5.0, 6.0, 7.0])
    padded = tl.pad(x, 0, 1, 5)
    (back,) = tl.autograd.grad(padded, x, g, create_graph=True)
    (again,) = tl.autograd.grad(back, g, x, create_graph=True)
    assert (padded.tolist(), back.tolist(), again.tolist()) == ([0, 1, 2, 0, 0], [4, 5], [0, 1, 2, 0, 0])
    assert [y.grad_fn.name() for y in (padded, back, again)] == ["pad", "narrow", "pad"]
    assert not padded.node.residuals and not back.node.residuals


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: tl.pad(x, 2, 0, 5), r"Axis 2 .* \(2, 3\).* -2 to 1"),
        (lambda x: tl.pad(x, 1, 3, 5), r"3 cells .* start 3 .* extent of 5"),
        (lambda x: tl.pad(x, 1, -1, 5), "start -1"),
        (lambda x: tl.pad(x[0, 0], 0, 0, 5), r"shape \(\)"),
        (lambda x: tl.narrow(x, -3, 0, 1), "Axis -3"),
        (lambda x: tl.narrow(x, 1, 2, 2), r"2 cells from start 2.* has 3"),
        (lambda x: tl.narrow(x, 1, 1, -1), "-1 cells"),
        (lambda x: tl.narrow(x, 1, -4, 1), "start -4"),
    ],
)
def test_a_bad_window_gives_the_numbers(call, words):
    with pytest.raises(IndexError, match=words):
        call(tl.ones(2, 3))
