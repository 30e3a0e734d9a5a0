import numpy as np
import pytest

import tinygrad_lab as tl
from tests.labs.page import cells, control, words
from tinygrad_lab.viz import labs


def test_each_rule_and_the_interval():
    lab = labs.ties([1, 3, 2, 5], [4, 3, 0, 5], [2, 3, 4, -5])
    expected = {
        "first": ("0 3 4 −5", "2 0 0 0"),
        "last": ("0 0 4 0", "2 3 0 −5"),
        "split": ("0 1.5 4 −2.5", "2 1.5 0 −2.5"),
        "all": ("0 3 4 −5", "2 3 0 −5"),
        "interval": ("0 0…3 4 −5…0", "2 0…3 0 −5…0"),
    }
    assert {rule: (cells(lab, f"{rule} a"), cells(lab, f"{rule} b")) for rule in expected} == expected
    assert lab.conserved == {"first": True, "last": True, "split": True, "all": False}
    assert "✗ 4 in, 2 out rust-autograd" in words(lab)
    assert "numr" not in lab.gradients  # it has no maximum


def test_errors_that_cancel_are_not_called_conserved():
    lab = labs.ties([1, 1], [1, 1], [1, -1])
    assert not lab.conserved["all"] and "errors only cancel" in words(lab)


def test_a_near_tie_is_no_tie():
    lab = labs.ties([1, 1e-20], [1 + 2e-16, 0], [1, 1])
    assert [side.tolist() for side in lab.interval["a"]] == [[0, 1], [0, 1]]
    assert all(lab.conserved.values()) and "every rule agrees" in words(lab)


@pytest.mark.parametrize(
    ("op", "x", "grad", "low", "high", "libraries"),
    [
        ("amax", [7, 1, 7], [6], [0, 0, 0], [6, 0, 6], {"pytorch": [3, 0, 3], "dfdx": [6, 0, 6]}),
        ("max_pool", [1, 4, 0, 0], [2, 3], [0, 2, 0, 0], [0, 2, 3, 3], {"dfdx": [0, 2, 3, 3]}),
        ("relu", [-1, 0, 2], [2, 3, 4], [0, 0, 4], [0, 3, 4], {"jax": [0, 0, 4], "topos": [0, 3, 4]}),
        ("abs", [-1, 0], [2, 3], [-2, -3], [-2, 3], {"pytorch": [-2, 0], "jax": [-2, 3]}),
        ("clamp", [0, 1, 2], [2, 4, 6], [0, 0, 0], [2, 4, 0], {"jax": [1, 2, 0], "numr": [0, 0, 0]}),
    ],
)
def test_other_ops(op, x, grad, low, high, libraries):
    lab = labs.ties(x, grad=grad, op=op)
    assert [side.tolist() for side in lab.interval["x"]] == [low, high]
    assert {name: lab.gradients[name]["x"].tolist() for name in libraries} == libraries


def test_the_pytorch_row_is_what_pytorch_gives(torch):
    a, b, g = np.random.default_rng(0).integers(0, 3, (3, 8)).astype(float)
    left = torch.tensor(a, requires_grad=True)
    torch.minimum(left, torch.tensor(b)).backward(torch.tensor(g))
    with tl.no_grad(), tl.convention("dfdx"):  # the caller's modes do not leak in
        lab = labs.ties(a, b, g, op="minimum")
    assert lab.gradients["pytorch"]["a"].tolist() == left.grad.tolist()


@pytest.mark.parametrize(
    ("box", "text", "message"),
    [
        ("a", "1 two 3 4", "“two” is not a number"),
        ("a", "1 1/0 3 4", "“1/0” is not a number"),
        ("a", "<b>", "“<b>” is not a number"),
        ("a", "", "a is empty"),
        ("a", "nan 1 2 3", "out of range"),
        ("a", "1 2", "a has 2 cells and b has 4"),
        ("a", "1 2; 3 4", "one row"),
        ("a", "1 2; 3", "equally long"),
        ("b", "1 " * 9, "from 1 to 8"),
        ("gradient g", "1", "The result has 4 cells"),
    ],
)
def test_bad_input_is_explained_and_kept(box, text, message):
    lab = labs.ties()
    field = control(lab, box)
    good, field.value = field.value, text
    assert message in lab.error and message in words(lab) and field.value == text
    field.value = good
    assert lab.error is None


def test_switching_op_keeps_what_was_typed():
    lab = labs.ties()
    control(lab, "a").value = "[9, 1/2, −1, 5]"
    for op in control(lab, "Op").options[::-1]:
        control(lab, "Op").value = op
        assert lab.error is None
    assert cells(lab, "a") == "9 0.5 −1 5"


def test_bad_calls():
    with pytest.raises(ValueError, match="Choose from maximum"):
        labs.ties(op="max")
    with pytest.raises(TypeError, match="takes 1 input"):
        labs.ties([1], [2], op="relu")
    with pytest.raises(TypeError, match="a must be a number"):
        labs.ties("abc", [1])


def test_a_conserved_gradient_shows_equal_totals_at_any_size():
    for grad, total in ([1e20, 1, -1e20], "1"), ([1e-15, 1e-15, 1e-15], "3e−15"):
        said = words(labs.ties([1, 1, 1], [1, 1, 1], grad=grad)).replace("e-", "e−")
        assert said.count(f"✓ {total} in, {total} out") == said.count("✓") > 0


def test_a_made_up_gradient_still_follows_the_inputs_after_a_change_of_op():
    lab = labs.ties(op="relu")
    for op in ("amax", "relu"):
        control(lab, "Op").value = op
    control(lab, "x").value = "0 1"
    assert lab.error is None
