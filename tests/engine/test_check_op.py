"""`check_op` passes every op of the engine, and fails each kind of broken op."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples, signed
from tinygrad_lab.autograd import GradcheckError
from tinygrad_lab.ops.logic import Nonzero
from tinygrad_lab.ops.random import Draw

EXAMPLES = examples()
every_op = pytest.mark.parametrize(("op", "operands"), EXAMPLES, ids=[op.name for op, _ in EXAMPLES])


def test_every_registered_op_has_an_example():
    ours = {op for op in tl.ops.registered() if op.__module__.startswith("tinygrad_lab.")}
    no_fixed_result = {Draw, Nonzero}  # in its values or its shape. test_tracing.py has both
    assert ours == {type(op) for op, _ in EXAMPLES} | no_fixed_result


@every_op
def test_op_passes(op, operands):
    assert tl.check_op(op, *operands)


@every_op
def test_op_has_words_for_the_visualizer(op, operands):
    rules = [op.rules[i] for i, reads in enumerate(op.reads) if reads is not None]
    for text in (op.formula, op.sentence, *rules):
        assert text and "{" not in op.fill(text)


class Cube(tl.Op):
    reads = ((0,),)

    def forward(self, x):
        return x * x * x

    def backward(self, i, grad, operands, output):
        return grad * 3 * operands[0] ** 2


def broken(**parts):
    return type("Broken", (Cube,), parts)()


def in_place(self, i, grad, operands, output):
    grad *= 3 * operands[0] ** 2
    return grad


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"infer_shape": lambda self, shape: shape[::-1]}, r"infer_shape gives \(3, 2\)"),
        ({"reads": ((),)}, "`reads`"),
        ({"reads": ((tl.OUTPUT,),)}, "`reads`"),
        ({"forward": lambda self, x: np.power(x, 3, out=x)}, "changed its operands"),
        ({"backward": lambda self, i, g, xs, y: g * 2 * xs[0] ** 2}, "rule is wrong"),
        ({"backward": lambda self, i, g, xs, y: 3 * xs[0] ** 2}, "rule is wrong"),
        ({"backward": lambda self, i, g, xs, y: abs(g) * 3 * xs[0] ** 2}, "rule is wrong"),
        ({"backward": lambda self, i, g, xs, y: g.T}, r"returned shape \(3, 2\)"),
        ({"backward": lambda self, i, g, xs, y: None}, "returned None"),
        ({"backward": in_place}, "changed the incoming gradient"),
        ({"backward": lambda self, i, g, xs, y: g * 3 * tl.ops.raw(xs[0]) ** 2}, "second order"),
        ({"linear": True}, "forward mode differs"),
        ({"definition": lambda self, x: x * x}, "plain definition"),
    ],
)
def test_broken_op_fails_with_its_fault(parts, words):
    with pytest.raises(GradcheckError, match=words):
        tl.check_op(broken(**parts), signed(2, 3))


def test_a_users_op_passes_and_is_registered():
    assert tl.check_op(Cube(), [0.5, -2.0])
    assert Cube in tl.ops.registered()


def test_an_op_that_returns_its_operand_does_not_alias_it():
    x = tl.tensor([1.0, 2.0])
    for forward in (lambda self, x: x, lambda self, x: x[::-1]):
        broken(forward=forward)(x).zero_()
    assert x.tolist() == [1, 2]
