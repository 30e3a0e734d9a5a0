"""The picture shows the engine's gradient, whatever a rule or its user does."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import viz
from tinygrad_lab.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("rough_layout")


def square_with(rule):
    class Square(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return rule(ctx.saved_tensors[0], grad)

    return Square.apply


class Scribbles(tl.Op):
    reads = ((0,),)

    def forward(self, x):
        return x * x

    def backward(self, i, grad, operands, output):
        (x,) = operands
        x *= 2
        grad *= x
        return grad


def hooked(x):
    y = x * x
    y.register_hook(lambda grad: grad.mul_(5))
    return y


# Functions of a tensor of threes, and the gradient that the engine gives each cell.
PROGRAMS = {
    "a rule returns None": (lambda x: square_with(lambda x, g: None)((x - 3).sqrt()) + x, 1),
    "a rule changes its residual": (lambda x: square_with(lambda x, g: x.mul_(2) * g)(x * 1), 6),
    "a rule changes its gradient": (lambda x: square_with(lambda x, g: g.mul_(2 * x))(x) + x, 7),
    "a rule is not linear": (lambda x: square_with(lambda x, g: (g * x).clamp(max=4))(x) * 10, 4),
    "an op changes both": (lambda x: Scribbles()(x) + x * x, 12),
    "a hook changes its gradient": (lambda x: hooked(x) + x, 31),
    "a checkpoint": (lambda x: checkpoint(lambda t: t * t * tl.ones_like(t), x), 6),
}


@pytest.mark.parametrize("cells", [2, 300, 4097])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_picture_and_then_the_engine(name, cells):
    program, slope = PROGRAMS[name]
    x = tl.full((cells,), 3.0, requires_grad=True)
    with viz.record():
        loss = program(x).sum()
    view = viz.show(loss)
    assert view.explain(x, 0).startswith(f"x[0] has gradient {slope}"), view.explain(x, 0)
    loss.backward()
    np.testing.assert_array_equal([x.grad.numpy(), x.detach().numpy()], [[slope] * cells, [3] * cells])


@pytest.mark.parametrize("cells", [4096, 4097])
def test_probing_a_rule_that_works_in_place_changes_no_value(cells):
    h = tl.ones(cells, requires_grad=True) * 3
    view = viz.show(square_with(lambda x, g: x.mul_(2) * g)(h).sum())
    assert [route.amount for route in view.routes(h, 0)] == [6]
    assert f"h ({cells},): mean 3," in repr(view)


def test_a_gradient_that_is_not_known_is_not_called_missing():
    x = tl.ones(300, requires_grad=True)
    loss = checkpoint(lambda t: (t * tl.ones(300)).tanh(), x).sum()
    assert "has no gradient" not in viz.show(loss).explain(x, 0)


def test_a_name_that_is_not_text():
    x = tl.ones(1, requires_grad=True)
    x.name = 3
    assert viz.show(x.sum()).explain(x, 0).startswith("3[0] has gradient 1")


def test_a_grad_that_the_picture_cannot_repeat_is_pointed_out():
    x = tl.ones(2, requires_grad=True)
    y = x * x
    loss = y.sum()
    with y.register_hook(lambda grad: grad * 10):
        loss.backward()
    view = viz.show(loss)
    assert all(
        "The .grad of x is not the gradient drawn" in text for text in (view.explain(x, 0), repr(view))
    )
    x.grad /= 10
    assert ".grad" not in repr(viz.show(loss))


def test_the_picture_does_not_use_up_a_hook_that_removes_itself():
    x = tl.ones(1, requires_grad=True)
    y = x * x
    handle = y.register_hook(lambda grad: handle.remove() or grad * 10)
    viz.show(y)
    y.backward()
    assert x.grad.item() == 20
