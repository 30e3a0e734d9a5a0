"""What the player says is true of this very program: of its constants, its numbers and its paths."""

import itertools
import re

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples
from tests.viz.programs import leaf
from tinygrad_lab import viz
from tinygrad_lab.viz._numbers import in_bytes, percent, precise, rough, short

pytestmark = pytest.mark.usefixtures("rough_layout")


def told(result, phase="backward"):
    return viz.show(result)._trace["items"][-1][phase]


def with_constants():
    """Each op that has several operands with gradients, with one of them alone needing its gradient."""
    for op, operands in {type(op): (op, operands) for op, operands in reversed(examples())}.values():
        able = [i for i, reads in enumerate(op.reads) if reads is not None]
        for i in able if len(able) > 1 else ():
            if operands[i].dtype.kind == "f":
                yield pytest.param(op, operands, i, id=f"{op.name}-{i}")


@pytest.mark.parametrize(("op", "operands", "i"), list(with_constants()))
def test_a_constant_is_promised_no_gradient(op, operands, i):
    tensors = [tl.tensor(x, requires_grad=k == i, name="PQR"[k]) for k, x in enumerate(operands)]
    side, mine = told(op(*tensors)), "PQR"[i]
    assert [formula.partition(" = ")[0] for formula in side["formulas"]] == [f"∂L/∂{mine}"]
    assert set(re.findall(r"([PQR]),? (?:which |so it )?(?:gets|collects|was added)", side["text"])) <= {mine}
    assert not re.search(r"\{|both get|returns to each|Each factor", side["text"])
    assert op.each or f"only {mine} needs a gradient" in side["text"]


@pytest.mark.parametrize(
    ("program", "formula", "text"),
    [
        (lambda x: x - 2, "g", "The result moves one for one with x, which gets the whole gradient."),
        (lambda x: 2 - x, "−g", "Raising x lowers the result, so its gradient changes sign."),
        (lambda x: x * -2, "g · (−2)", "The gradient is scaled by the other factor, (−2)."),
        (lambda x: x * 1.00001, "g · 1.000", "The gradient is scaled by the other factor, 1.000."),
        (lambda x: x / 2, "g / 2", "The gradient is divided by 2, as the value was."),
        (lambda x: x - x, "g − g", "x is used 2 times here, and gets the sum."),
        (lambda x: x**-1, "g · (−1) · x^((−1) − 1)", "and drops by one."),
        (lambda x: tl.where(x > 5, x, 0.0), "g · [False]", "Nothing reaches x: branch not taken."),
    ],
)
def test_the_words_for_a_number(program, formula, text):
    x = leaf(3, "x")
    side = told(program(x))
    assert side["formulas"] == [f"∂L/∂x = {formula}"] and side["text"].endswith(text)


def test_a_formula_reads_as_it_was_computed():
    x = leaf(3, "x")
    assert told((-x) ** 2, "forward")["formulas"] == ["result = (−x)^2"]
    assert told((x + 1).exp(), "forward")["formulas"] == ["result = exp(x + 1)"]
    assert told(x.clamp(max=2), "forward")["text"] == "With these numbers: 3, but at most 2 gives 2."


def test_a_subclass_with_its_own_sentence_keeps_it():
    class Scale(tl.ops.arithmetic.Mul):
        sentence = "Mine."

    assert told(Scale()(leaf(3, "x"), tl.tensor(2.0)))["text"] == "Mine. Here only x needs a gradient."


def test_a_shortened_number_is_near_and_looks_exact_only_if_it_is():
    mantissas = (1, 1.00001, 1.04, 1.25, 1.49999, 2, 9.4999, 9.96, 9.9996, 9.99996)
    for mantissa, power in itertools.product(mantissas, range(-9, 12)):
        x = float(f"{mantissa}e{power}")
        for spell, error in ((short, 0.05), (precise, 0.005)):
            text = spell(x)
            assert float(text) == pytest.approx(x, rel=error), text
            assert "." in text or float(text) == x or ("e" not in text and len(text) >= 3), (x, text)
        assert float(rough(x)) == pytest.approx(x, rel=0.05) and short(-x) == f"−{short(x)}"
    assert [short(x) for x in (149999, 100001, 100000)] == ["1.5e5", "1.0e5", "1e5"]


def test_only_all_is_100_percent():
    assert [percent(x) for x in (0, 0.004, 0.125, 0.996, 1)] == ["0%", "<1%", "13%", ">99%", "100%"]
    assert [in_bytes(count) for count in (1, 999, 1536)] == ["1 byte", "999 bytes", "1.54 kB"]
    values = -np.ones(5000)
    values[0] = 1
    x = leaf(values)
    assert "  >99.9%: " in viz.show(x.relu().sum()).explain(x)


def test_explain_does_not_count_paths_that_it_did_not_follow():
    x = leaf(1)
    h = x * 2
    assert "its one path" in viz.show(h * 3).explain(x)
    for _ in range(15):
        h = h * 1.5
    text = viz.show(h + h * 2).explain(x)
    assert "one path" not in text and "More paths may meet at" in text
