"""The picture of a learner's own engine shows what that engine did, and finds where it first went wrong."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import grading, viz

Tensor = grading.exercise("Tensor")._reference


def leaf(*data):
    return Tensor(data, requires_grad=True)


def played(loss, *seed):
    loss.backward(*seed)
    return loss


def test_its_routes_are_those_of_the_engine():
    def routes(make):
        x, b = make([[1.0, 2.0], [3.0, -4.0]], requires_grad=True), make([1.0, -2.5], requires_grad=True)
        h = (x.T @ x + b).relu()
        view = viz.show(played((h * h).sum()))
        assert not view._trace["marks"]
        return [sorted((r.source, r.target, r.amount) for r in view.routes(t) if r.amount) for t in (x, b, h)]

    assert routes(Tensor) == routes(tl.tensor)


def test_it_starts_from_the_seed_and_changes_nothing():
    w = leaf(1.0, 2.0)
    view = viz.show(played(w * 3, [1.0, 10.0]))
    assert [route.amount for route in view.routes(w)] == w.grad.tolist() == [3, 30]
    assert w.data.tolist() == [1, 2] and "not a scalar" not in repr(view)


def test_before_backward_it_says_who_added():
    w = leaf(1.0, 2.0)
    assert "ran your rules" in repr(viz.show((w * w).sum())) and w.grad is None


def test_zeros_are_followed_to_their_cause():
    w = leaf([1.0, -1.0], [2.0, 3.0])
    view = viz.show(played((Tensor([[2.0, 0.0]]) @ w).relu().sum()))
    assert view.causes(w) == {"zero input in matmul": 0.5, "dead unit in relu": 0.25}


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda g, x: (g * x,), "the rule of square sends 3 to w[0], and nudging w[0] shows that 6 is due"),
        (lambda g, x: (np.sum(g * 2 * x),), "the rule of square returns shape () for w"),
        (lambda g, x: g * 2 * x, "must return a tuple with one gradient for each operand"),
    ],
)
def test_a_wrong_rule_is_located(rule, words):
    def square_op(x):
        return x**2, lambda grad: rule(grad, x)

    w = leaf(3.0, 5.0)
    assert words in repr(viz.show(played(w.apply(square_op).sum())))


def test_a_gradient_that_is_not_the_sum_is_drawn_as_it_is():
    w = leaf(3.0)
    loss = (w * w).sum()
    loss.backward()
    view = viz.show(played(loss))
    assert "w[0] gets 3 + 3 = 6 from its 2 uses, but .grad holds 12. Does it still hold" in repr(view)
    assert view._flow.backward.gradient(view._flow.find("w")) == 12


def test_a_right_rule_is_never_accused():
    w, rng = leaf(0.0, 1e-7, 1e6, -2.0), np.random.default_rng(0)

    def noisy_op(x):
        factor = rng.random(x.shape)
        return x * factor, lambda grad: (grad * factor,)

    def deaf_op(_):
        return 2 * w.data, lambda grad: (2 * grad,)

    view = viz.show(played((w.relu() + w.apply(noisy_op) + w.apply(deaf_op) + w * w).sum()))
    assert not view._trace["marks"]
    assert "Not checked: noisy, whose op now gives" in repr(view) and "deaf, whose op ignores" in repr(view)
