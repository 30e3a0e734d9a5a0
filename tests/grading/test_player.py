"""The player shows what the learner's rule really does."""

import numpy as np
import pytest

from tests.browser.conftest import _tab, browser, lab  # noqa: F401
from tests.grading.helpers import OVERWRITES, defined
from tinygrad_lab import grading
from tinygrad_lab.grading.check import _player, proof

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
        shown = _player.views(exercise, rule, evidence)
        if evidence.wrong:
            label, _ = evidence.first_wrong()
            flow = shown["Your rule"]._flow
            drawn = flow.backward.gradient(flow.find(label.removeprefix("grad_")))
            np.testing.assert_array_equal(drawn, evidence.got[label])
            assert evidence.difference() in shown["Your rule"].svg(-1) + repr(shown["Your rule"])
        elif not evidence.got:
            assert list(shown) == ["The right rule"]


@pytest.mark.slow
@pytest.mark.browser
def test_in_jupyterlab(lab):  # noqa: F811
    grad = grading.check(defined("unbroadcast", UNSUMMED))._evidence.inputs["grad"]
    lab.run(f"from tinygrad_lab import grading\n{UNSUMMED}grading.check(unbroadcast)")
    yours, right = lab.player(0), lab.player(1)
    assert lab.page.locator(".tlg-chip").all_inner_texts() == ["no unbroadcast"]
    assert yours.numbers("x", pane=".closeup") == [f"{g:g}" for g in grad]
    assert right.numbers("x", pane=".closeup") == [f"{grad.sum():g}"]
    assert yours.root.locator(".closeup .outline.marked").count() == 1
