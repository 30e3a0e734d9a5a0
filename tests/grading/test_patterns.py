"""Every failure is described in words that are true of it, with no list of known mistakes."""

import pytest

from tests.grading.helpers import defined, solution
from tinygrad_lab import grading
from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.submission import Submission

PAD = "pad_backward(g, axis, start, length)"
CUT = "np.take(g, range(start, start + length), axis)"
MAXIMUM = "maximum_backward(g, a, b, ties)"
SHARES = "\n    s, t = dict(first={}, last={}, split={}, all=(1, 1))[ties]"
SHARES += "\n    return g * np.where(a == b, s, a > b), g * np.where(a == b, t, b > a)"
GATHER = "gather_backward(g, index, size)"

DESCRIBED = [
    (
        GATHER,
        "return np.bincount(index, g / np.bincount(index)[index] ** 2, size)",
        "only when an index repeats",
    ),
    (GATHER, "return 2 * np.bincount(index, g, size)", "right but for a factor of 2 (too large)"),
    (GATHER, "return np.bincount(index, g, size) / 3", "right but for a factor of 3 (too small)"),
    (GATHER, "return np.bincount(index, g, size) + 1", "is 1 too high in every cell"),
    (GATHER, "return np.bincount(index, g, size)[::-1]", "is in reverse order"),
    (GATHER, "return np.bincount(index, g, size)[:, None]", "has extra axes of length 1"),
    (
        "softmax_backward(g, s, axis)",
        "return s * (g - (g * s).sum(axis, keepdims=True)) * (2 if axis < 0 else 1)",
        "only when `axis` is negative",
    ),
    (PAD, f"return {CUT} * (g.ndim < 3)", "only when `grad` has 3 or more axes"),
    (PAD, f"return {CUT} + (start > 0)", "only when `start` is not 0"),
    (PAD, f"return {CUT}.ravel()", "has the right cells, but flattened"),
    ("exp_backward(g, x)", "return g * np.exp(abs(x))", "wrong only in cells where `x` < 0"),
    ("exp_backward(g, x)", "return g * g * np.exp(x)", "an extra factor of `grad`"),
    ("exp_backward(g, x)", "return -g * np.exp(x)", "right but for its sign"),
    (
        "mul_backward(g, a, b)",
        "return g * b, 3 * g * a",
        "`grad_a` is right. `grad_b` is right but for a factor of 3",
    ),
    ("mul_backward(g, a, b)", "return g * a, g * b", "have changed places"),
    ("power_backward(g, x, n)", "return g * abs(n) * x ** (n - 1 if n else 1)", "only when `n` is negative"),
    (MAXIMUM, SHARES.format((1, 0), (0, 1), (0.4, 0.6)), "`left` and `right` tie in some cell"),
    (MAXIMUM, SHARES.format((1, 0), (0, 1), (0.4, 0.6)), "`ties` is 'split'"),
    ("exp_backward(g, x)", "return g * 2.71828**x", "is off by 0.01% at most"),
    ("div_backward(g, a, b)", "return g / b, -g * a / (b * b + 1e-12)", "only when `b` has a tiny cell"),
    (
        "central_difference(f, x, h)",
        "h = min(h, 1); return (f(x + h) - f(x - h)) / (2 * h)",
        "only when `h` is 2 or more",
    ),
    (
        "sgd_step(p, g, v, lr, momentum)",
        "v = v * momentum + g if g.any() else v; return p - lr * v, v",
        "only when `grad` is all zeros",
    ),
    (
        "standardize_inputs(x, train)",
        "return (x - train.mean(0)) / train.std(0)",
        "only when a column of `train` is constant",
    ),
    (GATHER, "\n    return g[size + 9]", "IndexError: index"),
    ("gather_backward(g, index)", "return g", "It is called as `gather_backward(grad, index, size)`"),
    (GATHER, "return grd", "Nothing sets `grd`"),
    ("exp_backward(g, x, seen=[])", "seen.append(1); return g * np.exp(x) * len(seen)", "on the second call"),
]


def source(signature, body):
    return f"import numpy as np\ndef {signature}: {body}"


def saved(runner, name, text):
    return Submission({"a.py": [("a.py", text)]}, load(), runner).result(name)


@pytest.mark.parametrize(("signature", "body", "words"), DESCRIBED, ids=[row[2] for row in DESCRIBED])
def test_the_pattern_says_what_was_planted(runner, signature, body, words):
    name, text = signature.partition("(")[0], source(signature, body)
    for result in (grading.check(defined(name, text)), saved(runner, name, text)):
        assert words in result.pattern and words in result.message


def test_an_error_is_told_with_its_line_and_the_shapes_on_it(runner):
    text = source("exp_backward(g, x)", "\n    e = np.ones((7, 5))\n    return g @ e")
    pattern = saved(runner, "exp_backward", text).pattern
    assert "line 4: return g @ e" in pattern and "`g` has shape (1,), `e` has shape (7, 5)" in pattern


def test_one_method_of_a_class_is_singled_out(runner):
    text = solution("Dual").replace("math.cos(self.value) *", "3 * math.cos(self.value) *")
    assert "only when `f` uses `sin`" in saved(runner, "Dual", text).pattern


def test_what_a_failing_case_has_by_chance_is_not_blamed(runner):
    exercise = grading.exercise("adam_step")
    assert all((case["t"] > 100) == (case["v"].ndim == 3) for case in exercise._cases())
    text = exercise.solution.replace("**t", "**(t if t <= 100 else np.inf)")
    assert "only when `t` is" in saved(runner, "adam_step", text).pattern


def test_state_that_only_other_inputs_show(runner):
    text = source("exp_backward(g, x, seen={})", "return g * seen.setdefault(x.size > 1, np.exp(x))")
    result = saved(runner, "exp_backward", text)
    assert "right on a first call" in result.pattern and result.diagnosis == "keeps_state"


@pytest.mark.parametrize("body", ["return (", "import torch", "import os; os._exit(0)", "g += 1", "pass"])
def test_no_failure_is_without_a_pattern(runner, body):
    assert saved(runner, "exp_backward", source("exp_backward(g, x)", body)).pattern


def test_an_answer_that_stops_shows_the_input_on_which_it_did(runner):
    body = "\n    if x.ndim == 2: import os; os._exit(0)\n    return g * np.exp(x)"
    result = saved(runner, "exp_backward", source("exp_backward(g, x)", body))
    assert result._evidence.inputs["x"].ndim == 2 and 0 < result.share < 1


def test_a_large_failing_input_is_shrunk_and_still_fails():
    rule = defined("exp_backward", source("exp_backward(g, x)", "return g * np.exp(x) * (x.size < 20)"))
    exercise = grading.exercise("exp_backward")
    shown = grading.check(rule)._evidence
    assert 20 <= shown.inputs["x"].size <= min(c["x"].size for c in exercise._cases() if c["x"].size >= 20)
    rule = defined(
        "exp_backward", source("exp_backward(g, x)", "return g * np.exp(x) * (x.shape[-2:] != (3, 4))")
    )
    shown = grading.check(rule)._evidence
    assert shown.inputs["x"].size == 12 and not shown.got["grad_x"].any() and shown.want["grad_x"].all()


@pytest.mark.parametrize("other", ["g[:, start:start + length]", "None", "g", "1 / 0"])
def test_a_branch_for_each_of_two_axes_is_named_whatever_it_does_on_a_third(other):
    body = f"return {CUT} if axis % g.ndim < 2 else {other}"
    result = grading.check(defined("pad_backward", source(PAD, body)))
    assert result.diagnosis == "first_two_axes_only" and "2 or more" in result.pattern


@pytest.mark.parametrize(
    "shares",
    [((0.5, 0.5), (0.5, 0.5), (0.5, 0.5)), ((0.5, 0.5), (0, 1), (0.5, 0.5)), ((1, 0), (1, 0), (1, 0))],
)
def test_an_argument_that_has_an_effect_is_not_said_to_be_ignored(shares):
    result = grading.check(defined("maximum_backward", source(MAXIMUM, SHARES.format(*shares))))
    assert not result and result.diagnosis != "ignores_argument" and "always" not in result.message


def test_a_mistake_in_one_branch_is_not_claimed_for_all():
    result = grading.check(
        defined("maximum_backward", source(MAXIMUM, SHARES.format((0, 0), (0, 1), (0.5, 0.5))))
    )
    assert result.diagnosis == "ties_dropped" and "not on every input" in result.message


def test_a_program_of_one_line_is_not_taken_for_an_option(runner):
    text = solution("Linear").replace("2 / n_in", "9 / n_in").replace("+ self.bias", "+ self.bias * 3")
    assert "`program` is" not in saved(runner, "Linear", text).pattern
