"""Routes come from the real rules, so they must agree with the engine and with finite differences."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples, signed
from tests.viz.programs import gradient_in, leaf, summed, tie_and_pad, with_rule
from tinygrad_lab import viz
from tinygrad_lab.nn import functional as F


def recorded(op, arrays):
    operands = [tl.tensor(a, requires_grad=a.dtype.kind == "f", name=f"x{i}") for i, a in enumerate(arrays)]
    return operands, op(*operands)


DIFFERENTIABLE = [example for example in examples() if recorded(*example)[1].requires_grad]


def test_the_examples_cover_every_differentiable_op():
    covered = {type(op) for op, _ in DIFFERENTIABLE}
    own = {op for op in tl.ops.registered() if op.__module__.startswith("tinygrad_lab.ops")}
    assert {op for op in own if any(reads is not None for reads in op.reads)} == covered


@pytest.mark.usefixtures("rough_layout")
@pytest.mark.parametrize(("op", "arrays"), DIFFERENTIABLE, ids=[op.name for op, _ in DIFFERENTIABLE])
def test_every_ops_routes_sum_to_its_gradient(op, arrays):
    operands, y = recorded(op, arrays)
    g = signed(*y.shape, phase=2.0)
    view = viz.show(y, g)
    y.backward(tl.tensor(g))
    (item,) = view._trace["items"]
    assert item["whole"] and not item.get("nonlinear")
    for i, x in enumerate(operands):
        if x.grad is None:
            continue
        routes = view.routes(x)
        np.testing.assert_allclose(summed(routes, x.shape), x.grad.numpy(), atol=1e-9)
        np.testing.assert_allclose(gradient_in(view, x.name), x.grad.numpy(), rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(
            summed(viz.View(view._trace).routes(x), x.shape), x.grad.numpy(), atol=1e-5
        )
        for route in routes[:: len(routes) // 4 + 1] if op.name != "gate" else ():  # a gate jumps at 0
            nudge = np.zeros(x.shape)
            nudge[route.target] = 1e-6
            up, down = (op.forward(*arrays[:i], arrays[i] + d, *arrays[i + 1 :]) for d in (nudge, -nudge))
            if op.name != "cholesky":  # whose gradient is symmetric, though it reads one triangle
                assert route.slope == pytest.approx(np.asarray(up - down)[route.source] / 2e-6, abs=1e-5)
    assert "<svg" in view.svg(1) and "<svg" in view.svg(2)


def test_a_tie_by_hand():
    p = tie_and_pad()
    found = [(r.op, r.source, r.target, r.amount, r.reason) for r in p.view.routes(p.b)]
    assert found == [
        ("maximum", (0,), (0,), 2, None),
        ("maximum", (1,), (1,), 0, "lost a tie"),
        ("maximum", (2,), (2,), 0, "lost a maximum"),
        ("maximum", (3,), (3,), 0, "lost a tie"),
    ]
    assert [(r.source, r.target) for r in p.view.routes("m")] == [((k + 1,), (k,)) for k in range(4)]


@pytest.mark.parametrize(
    ("rule", "a", "b"),
    [
        ("last", [0, 0, 4, 0], [2, 3, 0, 5]),
        ("split", [0, 1.5, 4, 2.5], [2, 1.5, 0, 2.5]),
        ("all", [0, 3, 4, 5], [2, 3, 0, 5]),
    ],
)
def test_the_trace_holds_each_tie_rules_result(rule, a, b):
    trace = tie_and_pad().view._trace
    patch = trace["variants"][rule]
    tensors = {t["name"]: {**t, **patch["tensors"].get(str(t["id"]), {})} for t in trace["tensors"]}
    assert [tensors[name]["grads"][-1]["cells"] for name in "ab"] == [a, b]
    assert patch["items"]["0"]["backward"]["check"]["ok"] == (rule != "all")


def test_repeated_indices_arrive_separately():
    x = leaf([1, 2, 3])
    routes = viz.show(x[[2, 0, 2]], [10, 20, 30]).routes(x, 2)
    assert [(route.source, route.amount) for route in routes] == [((0,), 10), ((2,), 30)]


def test_a_cell_can_lose_one_pooling_window_and_win_the_next():
    x = leaf([[[9, 5, 5, 1]]])
    routes = viz.show(F.max_pool1d(x, 2, stride=1)).routes(x)
    assert [(r.source[-1], r.target[-1], r.reason) for r in routes] == [
        (0, 0, None), (0, 1, "lost a maximum"), (1, 1, None), (1, 2, "lost a tie"),
        (2, 2, None), (2, 3, "lost a maximum"),
    ]  # fmt: skip


def test_infinities_do_not_leak_into_other_routes():
    x = leaf([0, 4])
    assert [(r.source, r.target, r.amount) for r in viz.show(x.sqrt()).routes(x)] == [
        ((0,), (0,), np.inf),
        ((1,), (1,), 0.25),
    ]
    a = leaf([[1, 2]])
    routes = viz.show(a @ tl.tensor([[np.inf, 3], [4, 5]])).routes(a)
    assert [route.amount for route in routes] == [np.inf, 3, 4, 5]


@pytest.mark.parametrize("rule", [lambda g, x: 2 * x, lambda g, x: g * g * x, lambda g, x: g + 2 * x])
def test_a_rule_that_is_not_linear_in_g_is_called_out(rule):
    x = leaf([1, 2, 3])
    view = viz.show(with_rule(rule)(x), [2, 3, 4])
    np.testing.assert_allclose(gradient_in(view, "x"), rule(np.array([2, 3, 4]), np.array([1, 2, 3])))
    assert "not linear in g" in view._trace["items"][0]["backward"]["check"]["text"]
    assert "not linear in g" in view.explain(x, 0)


def test_a_rule_that_ignores_g_is_not_said_to_send_zeros():
    side = viz.show(with_rule(lambda g, x: np.ones_like(x))(leaf([1, 2])))._trace["items"][0]["backward"]
    assert side["stage"]["tags"] == {"under": [], "over": [], "tokens": []}
    assert "Zeros" not in side["text"] and "Dropped" not in side["text"]


def test_a_wrong_but_linear_rule_is_drawn_as_it_is():
    x = leaf([1, 2, 3])
    view = viz.show(with_rule(lambda g, x: 2 * g[::-1] * x)(x))
    assert [(r.source, r.target, r.amount) for r in view.routes(x)] == [
        ((2,), (0,), 2),
        ((1,), (1,), 4),
        ((0,), (2,), 6),
    ]


def test_a_rule_that_writes_to_its_arguments_cannot_change_the_picture():
    def rule(g, x):
        g *= x
        x *= 0
        return 2 * g

    x = leaf([1, 2, 3])
    view = viz.show(with_rule(rule)(x))
    assert summed(view.routes(x), 3).tolist() == gradient_in(view, "x").tolist() == [2, 4, 6]


def test_an_autograd_function_animates_too():
    class Cube(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, g):
            return 3 * g * ctx.saved_tensors[0] ** 2

    x = leaf([1, 2])
    assert [(r.op, r.amount) for r in viz.show(Cube.apply(x).sum()).routes(x)] == [("Cube", 3), ("Cube", 12)]


def test_routes_into_one_cell_of_a_large_tensor_are_worked_out_on_demand():
    x, w = tl.randn(90, 20), tl.randn(20, 60, requires_grad=True)
    view = viz.show((x @ w).sum())
    routes = view.routes(w, (3, 7))
    assert [route.source for route in routes] == [(row, 7) for row in range(90)]
    np.testing.assert_allclose([route.amount for route in routes], x[:, 3].numpy(), rtol=1e-6)
    with pytest.raises(viz.TooLargeError, match=r"view.routes\(x, index\)"):
        view.routes(w)


def test_a_closed_composite_has_the_routes_of_its_whole_chain():
    x, k = leaf(signed(1, 4, 4)), leaf(signed(1, 1, 2, 2))
    y = F.conv2d(x, k)
    trace = viz.show(y)._trace
    item = trace["items"][trace["levels"][0]["items"][0]]
    table = next(table for table in item["routes"] if trace["tensors"][table["tensor"]]["name"] == "x")
    first = [(t, s) for source, t, s in zip(table["source"], table["target"], table["slope"]) if source == 0]
    assert [target for target, _ in first] == [0, 1, 4, 5]
    np.testing.assert_allclose([slope for _, slope in first], k.detach().numpy().ravel(), rtol=1e-6)
