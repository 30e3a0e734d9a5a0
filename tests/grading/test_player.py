"""The player shows what the learner's rule really does."""

import numpy as np
import pytest
from bs4 import BeautifulSoup

from tests.grading.helpers import OVERWRITES, defined
from tinygrad_lab import grading
from tinygrad_lab.grading.check import _player, cards, proof

UNSUMMED = "def unbroadcast(grad, shape):\n    return grad\n"


def views(name, source):
    result = grading.check(defined(name, source))
    return result._evidence.inputs["grad"], *_player.views(*result._replay, result._evidence).values()


def test_an_overwritten_gradient_has_no_route():
    grad, yours, right = views("gather_backward", OVERWRITES)
    assert [(route.source, route.amount) for route in yours.routes("x")] == [((1,), grad[1])]
    assert [route.amount for route in right.routes("x")] == grad.tolist()
    assert "First wrong cell: grad_x[0]" in repr(yours)


def test_a_wrong_shape_is_drawn_as_it_is_and_not_unbroadcast():
    grad, yours, _ = views("unbroadcast", UNSUMMED)
    assert [(route.target, route.amount) for route in yours.routes("x")] == [((0,), grad[0]), ((1,), grad[1])]
    assert "should have shape (1,)" in repr(yours)


@pytest.mark.slow
@pytest.mark.parametrize(
    "exercise", [e for e in grading.exercises() if e._spec.forward], ids=lambda e: e.name
)
def test_every_known_mistake_is_drawn_with_its_own_numbers(exercise):
    for mistake in exercise._spec.mistakes:
        rule = exercise._rules_of(mistake)[0]
        evidence = proof.verdict(exercise, rule, "")._evidence
        shown = _player.both_rules(exercise, rule, evidence)
        if "out" in evidence.wrong:  # an op's forward pass is wrong, so its rule is another function's
            assert not shown
        elif evidence.wrong:
            label, _ = evidence.first_wrong()
            flow = shown["Your rule"]._flow
            drawn = flow.backward.gradient(flow.find(label.removeprefix("grad_")))
            np.testing.assert_array_equal(drawn, evidence.got[label])
            assert evidence.difference() in shown["Your rule"].svg(-1) + repr(shown["Your rule"])
        elif not evidence.got:
            is_small = evidence.case["out"].size <= _player.MAX_CELLS  # a rule may fail by its memory alone
            assert list(shown) == ["The right rule"] * is_small


def test_a_card_sets_an_exception_apart_and_keeps_it_text():
    source = "def exp_backward(grad, x):\n    raise ValueError('<i>no</i>')"
    shown = BeautifulSoup(cards.card(grading.check(defined("exp_backward", source))), "html.parser")
    assert shown.select_one(".tlg-raised").text == "ValueError: <i>no</i>"
    assert shown.i is None and "It fails on all" in shown.text
