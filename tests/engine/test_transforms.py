"""Jacobians and their products, forward mode, Function, checkpointing, gradcheck and anomaly detection."""

import weakref

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import signed
from tests.engine.parity import agree
from tinygrad_lab.autograd import GradcheckError, forward_ad, functional, gradcheck
from tinygrad_lab.utils.checkpoint import checkpoint


def leaf(values, dtype=tl.float64):
    return tl.tensor(values, dtype, devices.current, requires_grad=True)


def pair(a, b):
    return (a @ b).tanh(), (a * a).softmax(1).amax(0)


def score(a, b):
    return (pair(a, b)[0] ** 3).sum()


def flattened(value):
    return [x for part in value for x in flattened(part)] if isinstance(value, tuple) else [value]


TRANSFORMS = {
    "vjp": lambda f, a, b, **o: f.vjp(pair, (a, b), (a[:, 0].detach(), b.detach()), **o),
    "jvp": lambda f, a, b, **o: f.jvp(pair, (a, b), (a.cos().detach(), b.exp().detach()), **o),
    "jacobian": lambda f, a, b, **o: f.jacobian(pair, (a, b), **o),
    "same input twice": lambda f, a, b, **o: f.jacobian(lambda x, y: x * y.sin(), (b, b), **o),
    "hessian": lambda f, a, b, **o: f.hessian(score, (a, b), **o),
    "hessian of one": lambda f, a, b, **o: f.hessian(lambda x: x.prod(), b, **o),
    "hvp": lambda f, a, b, **o: f.hvp(score, (a, b), (a.cos().detach(), b.exp().detach()), **o),
}


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_functional(torch, name, create_graph):
    def run(lib, a, b):
        results = flattened(TRANSFORMS[name](lib.autograd.functional, a, b, create_graph=create_graph))
        return [x + 0 * b.sum() for x in results] if create_graph else results

    agree(torch, run, signed(2, 3), signed(3, phase=1.0), order=1)


def test_jacobian_by_columns_equals_jacobian_by_rows():
    xs = leaf(signed(2, 3)), leaf(signed(3))
    rows, columns = (
        flattened(functional.jacobian(pair, xs, strategy=s)) for s in ("reverse-mode", "forward-mode")
    )
    assert all(a.shape == b.shape and a.allclose(b) for a, b in zip(rows, columns, strict=True))


def test_a_linear_function_has_a_zero_hessian_unless_strict():
    assert functional.hessian(lambda x: x.sum(), leaf([1.0])).tolist() == [[0]]
    with pytest.raises(RuntimeError, match="independent"):
        functional.hessian(lambda x: x.sum(), leaf([1.0]), strict=True)


def test_forward_mode_needs_no_graph_and_keeps_no_old_values():
    with tl.no_grad(), forward_ad.dual_level():
        y = forward_ad.make_dual(tl.tensor([2.0]), tl.tensor([1.0])) ** 2
        old = weakref.ref(y.array)
        y = y @ y
        assert old() is None and y.node is None
        assert forward_ad.unpack_dual(y).tangent.item() == 32


def test_nested_tangents_are_not_confused():
    one = tl.tensor(1.0)

    def slope(f, x):
        return functional.jvp(f, x, one)[1]

    assert slope(lambda x: x * slope(lambda y: x + y, one), one).item() == 1
    assert slope(lambda x: slope(lambda y: (y[None] @ y[None]) * y, x), one * 2).item() == 12


def test_forward_over_reverse_is_a_hessian_vector_product():
    x, v = leaf([1.0, 2.0]), tl.tensor([1.0, 10.0], tl.float64)
    _, product = functional.jvp(lambda x: tl.autograd.grad(x.exp().prod(), x)[0], x, v)
    assert product.tolist() == pytest.approx([11 * np.exp(3)] * 2)


def polar(lib):
    class Polar(lib.autograd.Function):
        @staticmethod
        def forward(ctx, r, scale, angle):
            x, y, ctx.scale = scale * r * angle.cos(), scale * r * angle.sin(), scale
            ctx.save_for_backward(angle, x, y, None)
            return x, r > 0, y

        @staticmethod
        def backward(ctx, gx, _, gy):
            angle, x, y, _ = ctx.saved_tensors
            return ctx.scale * (gx * angle.cos() + gy * angle.sin()), None, gy * x - gx * y

    return Polar.apply


def test_function_with_several_outputs(torch):
    agree(torch, lambda lib, r, angle: polar(lib)(r, 2.0, angle), signed(3), signed(2, 3))
    agree(torch, lambda lib, r, angle: polar(lib)(r, 2.0, angle)[2], signed(3), signed(2, 3))
    r, angle = leaf([2.0]), leaf([0.0])
    assert functional.jvp(lambda a: polar(tl)(r, 2.0, a)[2], angle, angle + 1)[1].item() == 4


def test_function_with_an_output_marked_non_differentiable(torch):
    def run(lib, x):
        class Pair(lib.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                constant = x + 1
                ctx.mark_non_differentiable(constant)
                return x * 2, constant

            @staticmethod
            def backward(ctx, grad, unused):
                return grad * 2

        return Pair.apply(x)

    agree(torch, run, signed(3))


class Masked(tl.autograd.Function):
    """A ReLU that saves a value of its own, and edits the incoming gradient."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x < 0, x)
        return x.clamp(min=0)

    @staticmethod
    def backward(ctx, grad):
        grad[ctx.saved_tensors[0]] = 0
        return grad


def test_function_guards_what_it_saves():
    x, other = leaf([-1.0, 2.0]), leaf([0.0, 0.0])
    loss = (Masked.apply(x) + other).sum()
    loss.backward()
    assert (x.grad.tolist(), other.grad.tolist(), loss.item()) == ([0, 1], [1, 1], 2)
    with pytest.raises(RuntimeError, match="already run through Masked"):
        loss.backward()
    loss = Masked.apply(x).sum()
    x.detach().zero_()
    with pytest.raises(RuntimeError, match=r"Masked saved .* in-place"):
        loss.backward()


def test_function_errors():
    def made(forward, backward):
        return type("Mine", (tl.autograd.Function,), {"forward": forward, "backward": backward}).apply

    x = leaf(1.0)
    with pytest.raises(RuntimeError, match="1 gradients for 2 inputs"):
        made(lambda ctx, a, b: a + b, lambda ctx, g: g)(x, x).backward()
    with pytest.raises(NotImplementedError, match="in place"):
        made(lambda ctx, a: a.mul_(2), lambda ctx, g: g)(x * 1)
    with pytest.raises(RuntimeError, match="Forward mode cannot pass through Mine"):
        functional.jvp(made(lambda ctx, a: a, lambda ctx, g: g.detach()), x)
    made(lambda ctx, a: a, lambda ctx, g: None)(x).backward()
    assert x.grad is None


def test_checkpoint_gives_the_same_derivatives_and_replays_dropout():
    def derivatives(wrap):
        tl.manual_seed(1)
        x, w, own = leaf(signed(4, 3)), leaf(signed(3, 3)), tl.Generator()

        def block(h):
            noise = tl.rand(3, generator=own, device=h.device)
            return tl.nn.functional.dropout(wrap(tl.tanh, h @ w), 0.5).sin() * noise

        loss = wrap(block, wrap(block, x)).sum()
        first = tl.autograd.grad(loss, [x, w], create_graph=True)
        second = tl.autograd.grad((first[0] ** 2).sum(), [x, w])
        return [*first, *second, tl.rand(1)]

    for plain, saved in zip(derivatives(lambda f, x: f(x)), derivatives(checkpoint), strict=True):
        assert plain.allclose(saved)


def test_checkpoint_keeps_no_inner_arrays_and_runs_once_more():
    inner = []

    def block(x):
        h = x.exp()
        inner.append(weakref.ref(h.array))
        return h.sin().sum()

    loss = checkpoint(block, leaf(np.zeros(300)))
    assert inner[0]() is None
    loss.backward()
    assert [watch() for watch in inner] == [None, None]


def test_checkpoint_refuses_to_recompute_something_else():
    bias, steps = leaf([1.0]), [tl.sin, tl.cos]
    loss = checkpoint(lambda x: (x + bias).tanh(), leaf([1.0]))
    bias.detach().zero_()
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()
    with pytest.raises(RuntimeError, match=r"sin of shape .* in place of cos"):
        checkpoint(lambda x: steps.pop()(x), bias).backward()


def wrong_in_last_cell(x):
    return x * x + (x - x.detach()) * x.new_tensor([0, 0, 0.5])


@pytest.mark.parametrize(
    ("function", "values", "dtype", "cause", "words"),
    [
        (wrong_in_last_cell, [1, 2, 3], tl.float64, "wrong rule", r"input 0 cell \(2,\).*6\.5.*give 6"),
        (wrong_in_last_cell, [1, 2, 3], tl.float32, "wrong rule", r"cell \(2,\).*6\.5"),
        (lambda x: wrong_in_last_cell(x) + 9 * x.relu(), [0, 2, 3], tl.float64, "wrong rule", r"cell \(2,\)"),
        (lambda x: tl.maximum(x, x, "all"), [1], tl.float64, "wrong rule", "gives 2"),
        (tl.relu, [1, 0], tl.float64, "kink", "0 from the left and 1 from the right"),
        (tl.max, [1, 1, 1], tl.float64, "kink", "kink"),
        (tl.abs, [100, 0], tl.float32, "rounding", "float32 rounding"),
        (lambda x: x.float().exp(), [1, 2], tl.float64, "rounding", "float32 rounding"),
        (lambda x: x @ x.new_ones(2, dtype=tl.float32), [100, 2], tl.float32, "rounding", "float32"),
        (lambda x: x + 1e12, [1], tl.float64, "rounding", "float64 rounding"),
        (tl.sqrt, [0], tl.float64, "not finite", "domain"),
    ],
)
def test_gradcheck_names_the_cause(function, values, dtype, cause, words):
    x = leaf(values, dtype)
    with pytest.raises(GradcheckError, match=words) as caught:
        gradcheck(function, x)
    assert caught.value.cause == cause
    assert not gradcheck(function, x, raise_exception=False)
    assert x.tolist() == values and x.grad is None


def test_gradcheck_passes_a_right_function():
    xs = leaf(signed(2, 3)), leaf(signed(3))
    assert gradcheck(pair, xs) and tl.autograd.gradgradcheck(pair, xs)


def test_detect_anomaly_names_op_cell_and_line():
    x = leaf([4.0, 0.0])
    with tl.autograd.detect_anomaly():
        x.masked_fill(x == 0, -np.inf).softmax(0)[0].backward()  # a deliberate inf
        with pytest.raises(RuntimeError, match=r"(?s)log gave -inf in cell \(1,\).*line \d+:\s+x.log\(\)"):
            x.log()
        root = x.sqrt()
        with pytest.raises(RuntimeError, match=r"(?s)rule of sqrt gave inf in cell \(1,\).*root = x.sqrt"):
            root.sum().backward()
    with tl.autograd.set_detect_anomaly(True), pytest.raises(RuntimeError, match="div gave nan"):
        x / x
    assert (x / x).isnan().tolist() == [False, True]
