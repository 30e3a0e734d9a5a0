import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.labs.page import cells, control, controls, still, words
from tinygrad_lab.viz import labs
from tinygrad_lab.viz.labs._predict import is_right


@pytest.fixture
def quiz():
    x = tl.tensor([3659.5, -1.0], requires_grad=True)
    return labs.predict((x.relu() ** 2).sum(), x, question="<i>Why</i>?")


def sent_to_the_page(quiz):
    shown = [str(getattr(widget, "value", "")) for widget in controls(quiz.widget)]
    return still(quiz).replace(quiz._saved.key, "") + repr(quiz) + "".join(shown)


def test_nothing_is_given_away(quiz):
    assert "7319" not in sent_to_the_page(quiz) and "<i>Why</i>?" in words(quiz)
    control(quiz, "Check").click()
    assert "Type a guess" in quiz.error
    control(quiz, "∂L/∂x[1]").value = "zero"
    control(quiz, "Check").click()
    assert "x[1]: “zero” is not a number" in quiz.error
    control(quiz, "∂L/∂x[1]").value = "0"
    control(quiz, "Check").click()
    assert quiz.marks == {"x[1]": True} and "dead ReLU" in words(quiz)
    assert "1 cell still to guess" in words(quiz) and "7319" not in sent_to_the_page(quiz)
    control(quiz, "Reveal").click()
    assert cells(quiz, "guess") == "7319 0" and "x[0] has gradient 7319" in words(quiz)


def test_marks(quiz):
    assert not quiz.guess([7319, 7319])
    assert quiz.marks == {"x[0]": True, "x[1]": False}
    assert "✗ You said 7319. x[1] has gradient 0" in words(quiz)
    assert quiz.guess([7319, 0])


def test_after_a_step_it_asks_about_the_recorded_values():
    w, b = tl.tensor([[1.0, 2.0]], requires_grad=True), tl.tensor(3.0, requires_grad=True)
    hidden = w * w
    loss = (hidden * b).sum()
    loss.backward()
    tl.optim.SGD([w, b], lr=1).step()
    quiz = labs.predict(loss, w, hidden, b)
    assert cells(quiz, "w") == "1 2" and quiz.guess([[6, 12]], [[3, 3]], 5)
    assert w.grad.tolist() == [[6, 12]]


@pytest.mark.parametrize(
    ("guess", "answer", "right"),
    [
        (0.33, 1 / 3, True), (0.3, 1 / 3, False), (0.34, 1 / 3, False), (-0.33, 1 / 3, False),
        (0.67, 2 / 3, True), (0.1, 0.10000000149, True), (49, 50, False), (1000, 1001, False),
        (2, 2.4, False), (1, 0.999, True), (0, 0.001, False), (0, 1e-9, True), (0.001, 0, False),
        (2.5e-5, 2.47e-5, True), (999_999, 1e6, False), (math.inf, math.inf, True), (0, math.nan, False),
        (12, 12.3, True), (55, 54.6, True), (54, 54.6, False), (13, 12.3, False), (12.3, 12.34, True),
        (12.4, 12.34, False), (120, 123.4, True), (120, 123, False), (100, 123.4, False), (-55, -54.6, True),
        (10, 9.96, True), (10, 9.6, False), (0.1, 0.096, False), (4.9e8, 485165184, True),
        (1 / 3, 0.333334, True), (1 / 3, 0.334, False), (0.12, 0.125, True), (0.13, 0.125, True),
        (6, 5.999996, True),
    ],
)  # fmt: skip
def test_rounding(guess, answer, right):
    assert is_right(float(guess), float(answer)) is right


def test_every_rounding_to_two_or_more_digits_passes():
    for answer in np.random.default_rng(0).normal(size=200) * np.logspace(-6, 3, 200):
        for digits in (2, 3, 4):
            assert is_right(float(f"{answer:.{digits}g}"), answer) and not is_right(answer * 1.11, answer)


def enter(quiz, label, text):
    field = control(quiz, label)
    field.value = text
    field._handle_custom_msg({"event": "submit"}, [])


def test_enter_checks_and_an_edit_takes_the_verdict_away(quiz):
    enter(quiz, "∂L/∂x[0]", "7319")
    enter(quiz, "∂L/∂x[1]", "0")
    assert "✓ 2 of 2 right" in words(quiz)
    control(quiz, "∂L/∂x[1]").value = "5"
    assert quiz.marks == {"x[0]": True} and "1 of 1 right. 1 cell to check" in words(quiz)
    assert "✓ 1 of" not in words(quiz) and "x[1] has" not in words(quiz) and cells(quiz, "guess") == "7319 5"
    control(quiz, "∂L/∂x[0]").value = ""
    assert quiz.marks == {} and "right" not in words(quiz) and quiz.error is None


def test_an_explanation_keeps_blank_cells_secret():
    x, u = tl.tensor(1.0, requires_grad=True), tl.tensor(1.0, requires_grad=True)
    y = 3 * x
    loss = 7319 * (y + u)
    for blank in (
        y,
        u,
    ):  # one lies on x's way to the loss, and the other has the gradient of a cell that does
        quiz = labs.predict(loss, x, blank)
        enter(quiz, "∂L/∂x", "1")
        assert "x has gradient 21957" in words(quiz) and "7319" not in sent_to_the_page(quiz)
        quiz.reveal()
        assert "its gradient 7319 × slope 3" in words(quiz)


def test_a_cause_keeps_a_blank_zero_secret():
    x = tl.tensor(1.0, requires_grad=True)
    y = -x
    quiz = labs.predict(y.relu(), x, y)
    enter(quiz, "∂L/∂x", "0")
    assert "relu" not in words(quiz).lower()


def test_bad_calls():
    x, unused = tl.ones(2, requires_grad=True), tl.ones(2, requires_grad=True)
    constant, large = tl.ones(2), tl.ones(37, requires_grad=True)
    for arguments, message in [
        ((x * 2, x), "must be one number"),
        ((x.sum(), unused), "nothing to predict"),
        (((x * constant).sum(), constant), "nothing to predict"),
        ((large.sum(), large), "from 1 to 36"),
    ]:
        with pytest.raises(ValueError, match=message):
            labs.predict(*arguments)
    with pytest.raises(ValueError, match="shapes"):
        labs.predict(x.sum(), x).guess([1])
