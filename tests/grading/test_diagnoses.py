"""Wrong answers as learners write them. None shares its text with an exercise's list of known mistakes."""

import numpy as np
import pytest

from tests.grading.helpers import GATHER, OVERWRITES, defined, solution
from tinygrad_lab import grading
from tinygrad_lab.grading.check import cards

SORT = """
    order, seen, stack = [], set(), [(root, iter(root.parents))]
    while stack:
        parent = next(stack[-1][1], None)
        if parent is None: order.append(stack.pop()[0])
        elif parent not in seen: seen.add(parent); stack.append((parent, iter(parent.parents)))"""
SWEEP = """
    root.grad = 1
    for n in order[::-1]:
        for p, s in zip(n.parents, n.slopes): p.grad += n.grad * s"""
MICROGRAD_SORT = """
    order, seen = [], set()
    def build(v):
        if v not in seen:
            seen.add(v)
            for child in v.parents: build(child)
            order.append(v)
    build(root)"""
CLEAR = "\n    for n in order: n.grad = 0 if n.parents else n.grad"
WINDOWS = """
    out = np.zeros_like(x)
    for i in range(g.shape[0]):
        for j in range(g.shape[1]):
            r, c = i * stride[0], j * stride[1]
            w = x[r:r + size[0], c:c + size[1]]
            a, b = divmod(int(np.argmax(w)), size[1])
            {}
    return out"""
MOVED = "np.moveaxis(np.moveaxis(g, axis, 0)[{}], 0, axis)"

# fmt: off
WRONG = [
    ("overwrites_gradient", "backpropagate(root)", SORT + CLEAR + SWEEP.replace("+=", "=")),
    ("stale_inner_gradients", "backpropagate(root)", SORT + SWEEP),
    ("resets_leaves", "backpropagate(root)", SORT + "\n    for n in order: n.grad = 0" + SWEEP),
    ("recursive_sort", "backpropagate(root)", MICROGRAD_SORT + CLEAR + SWEEP),
    ("stale_inner_gradients", "backpropagate(root)", MICROGRAD_SORT + SWEEP),
    ("recursive_sort", "topological_sort(root)", MICROGRAD_SORT + "\n    return order"),
    ("no_topological_order", "backpropagate(root)", """
    def go(n):
        for p, s in zip(n.parents, n.slopes): p.grad += s * n.grad; go(p)
    root.grad = 1; go(root)"""),
    ("no_topological_order", "backpropagate(root)", """
    def go(n):
        for p, s in zip(n.parents, n.slopes): p.grad += s * n.grad
        for p in n.parents: go(p)
    root.grad = 1; go(root)"""),
    ("one_traversal_per_path", "backpropagate(root)", """
    stack = [(root, 1)]
    while stack:
        n, g = stack.pop(); n.grad += g
        stack += [(p, g * s) for p, s in zip(n.parents, n.slopes)]"""),
    ("finished_at_first_visit", "backpropagate(root)", """
    root.grad, queue, seen = 1, [root], {root}
    while queue:
        n = queue.pop(0)
        for p, s in zip(n.parents, n.slopes):
            p.grad += s * n.grad
            if p not in seen: seen.add(p); queue.append(p)"""),
    ("ignores_grad", "sum_backward(g, shape, axis, keepdims)", "return np.ones(shape)"),
    ("ignores_grad", "maximum_backward(g, a, b, ties)", """
    share = dict(first=(1, 0), last=(0, 1), split=(.5, .5), all=(1, 1))[ties]
    return (a > b) + share[0] * (a == b), (b > a) + share[1] * (a == b)"""),
    ("ignores_grad", "gather_backward(g, index, size)", "return np.bincount(index, minlength=size)"),
    ("ignores_argument", "pad_backward(g, axis, start, length)", "return g[start:start + length]"),
    ("ignores_argument", "pad_backward(g, axis, start, length)", "return " + MOVED.format(":length")),
    ("ignores_argument", "pad_backward(g, axis, start, length)", "return np.take(g, range(length), axis)"),
    ("ignores_argument", "maximum_backward(g, a, b, ties)", "return g * (a >= b), g * (a < b)"),
    ("ignores_argument", "gather_backward(g, index, size)", "return np.bincount(index, g)"),
    ("mean_instead_of_sum", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.mean(0)
    for i, n in enumerate(shape): g = g.mean(i, keepdims=True) if n == 1 else g
    return g"""),
    ("size_one_axes_not_summed", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.sum(0)
    return g"""),
    ("size_one_axes_not_summed", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.sum(0)
    return g.reshape(shape)"""),
    ("size_one_axes_dropped", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.sum(0)
    for i, n in enumerate(shape): g = g.sum(i) if n == 1 else g
    return g"""),
    ("size_one_axes_dropped", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.sum(0)
    return g.sum(tuple(i for i, n in enumerate(shape) if n == 1 and g.shape[i] != 1))"""),
    ("leading_axes_not_summed", "unbroadcast(g, shape)", """
    for i, n in enumerate(shape): g = g.sum(i, keepdims=True) if n == 1 else g
    return g"""),
    ("wrong_axis", "unbroadcast(g, shape)", """
    while g.ndim > len(shape): g = g.sum(-1)
    for i, n in enumerate(shape): g = g.sum(i, keepdims=True) if n == 1 else g
    return g"""),
    ("no_unbroadcast", "unbroadcast(g, shape)", "return g"),
    ("no_unbroadcast", "broadcast_mul_backward(g, a, b)", "return b * g, a * g"),
    ("input_for_output", "exp_backward(g, x)", "return x * g"),
    ("reduced_axis_not_restored", "sum_backward(g, shape, axis, keepdims)", "return g * np.ones(shape)"),
    ("mean_divides_by_output_size", "mean_backward(g, shape, axis)",
     "return np.ones(shape) * np.expand_dims(g, axis) / np.size(g)"),
    ("transpose_of_vector", "matmul_backward(g, a, b)", "return np.dot(g, b.T), np.dot(a.T, g)"),
    ("batch_axes_not_summed", "batched_matmul_backward(g, a, b)", "return g @ b.mT, a.mT @ g"),
    ("repeated_indices_overwrite", "gather_backward(g, index, size)", """
    out = np.zeros(size)
    for i, v in zip(index, g): out[i] = v
    return out"""),
    ("ties_counted_twice", "maximum_backward(g, a, b, ties)",
     "return g * (a == np.maximum(a, b)), g * (b == np.maximum(a, b))"),
    ("ties_dropped", "maximum_backward(g, a, b, ties)", "return g * (a > b), g * (b > a)"),
    ("ties_dropped", "maximum_backward(g, a, b, ties)",
     "return g * (a >= b if ties in 'first all' else a > b), g * (b >= a if ties in 'last all' else b > a)"),
    ("approximate_tie", "amax_backward(g, x, axis)", """
    mask = abs(x - x.max(axis, keepdims=True)) < 0.01
    return np.expand_dims(g, axis) * mask / mask.sum(axis, keepdims=True)"""),
    ("overlapping_windows_overwrite", "max_pool_backward(g, x, size, stride)",
     WINDOWS.format("out[r + a, c + b] = g[i, j]")),
    ("height_width_swapped", "max_pool_backward(g, x, size, stride)",
     WINDOWS.replace("stride[0], j * stride[1]", "stride[1], j * stride[0]")
     .format("out[r + a, c + b] += g[i, j]")),
    ("negative_zero_slice", "pad_backward(g, axis, start, length)",
     "return " + MOVED.format("start:-(g.shape[axis] - start - length)")),
    ("permutation_not_inverted", "permute_backward(g, axes)", "return np.transpose(g, axes)"),
    ("inverted_with_negative_axes", "permute_backward(g, axes)", "return np.transpose(g, np.argsort(axes))"),
    ("diagonal_only", "softmax_backward(g, s, axis)", "return g * (s - s * s)"),
    ("unstable_exponentials", "stable_softmax(x, axis)",
     "return np.exp(x) / np.exp(x).sum(axis, keepdims=True)"),
    ("nan_from_untaken_branch", "safe_sqrt_backward(g, x)", "return np.where(x > 0, g, 0) * 0.5 * x**-0.5"),
    ("power_rule_at_zero", "power_backward(g, x, n)", "return n * x ** (n - 1) * g"),
    ("n_for_n_minus_one", "var_backward(g, x, axis, ddof)",
     "return 2 / x.shape[axis] * (x - x.mean(axis, keepdims=True)) * np.expand_dims(g, axis)"),
    ("optimizer_keeps_graph", "train_loop(params, loss_fn, lr, steps)", """
    history = []
    for _ in range(steps):
        for p in params: p.grad = 0
        history.append(loss_fn()); history[-1].backward()
        for p in params: p.data = p.data - lr * p.grad
    return history"""),
    ("float32_differences", "numerical_gradient(f, x, h)", """
    x, out = x * 1.0, np.zeros(x.shape)
    for i in np.ndindex(x.shape):
        old = x[i]; x[i] = old + h; up = f(x); x[i] = old - h; out[i] = (up - f(x)) / (2 * h); x[i] = old
    return out"""),
    ("changes_input", "tanh_backward(g, out)", "g *= 1 - out**2; return g"),
    ("returns_none", "unbroadcast(g, shape)", "pass"),
    ("returns_none", "mul_backward(g, a, b)", "return g * b, None"),
]
NONSENSE = [
    ("gather_backward(g, index, size)", "return np.full(size, 42.0)"),
    ("gather_backward(g, index, size)", "return np.zeros(size)"),
    ("maximum_backward(g, a, b, ties)", "return g * 0, g * 0"),
    ("maximum_backward(g, a, b, ties)", "return g * 7 + 1, a"),
    ("pad_backward(g, axis, start, length)", "return 3 * g.take(range(start, start + length), axis)"),
    ("unbroadcast(g, shape)", "return np.zeros(shape)"),
    ("unbroadcast(g, shape)", "raise ValueError('operands could not be broadcast together')"),
    ("unbroadcast(g, shape)", "return undefined_name"),
    ("softmax_backward(g, s, axis)", "return np.full(s.shape, np.nan)"),
    ("backpropagate(root)", "return 1 / 0"),
    ("has_planted_bug(f, vjp)", "return False"),
    # On a few inputs, these give what some known mistake gives there: zeros, an input, or the first cell.
    ("backpropagate(root)", SORT + CLEAR + SWEEP.replace("[::-1]:", "[::-1]:\n        if not n.grad: break")),
    ("clip_gradients(w, b, most)", """
    norms = np.linalg.norm(w), np.linalg.norm(b)
    scale = 1 if max(norms) <= most else most / np.hypot(*norms)
    return w * scale, b * scale"""),
    ("max_pool_backward(g, x, size, stride)",
     WINDOWS.replace("argmax(w)", "argmax(w.clip(0))").format("out[r + a, c + b] += g[i, j]")),
]
# fmt: on


def check(signature, body):
    name = signature.partition("(")[0]
    return grading.check(defined(name, f"def {signature}: {body}"))


@pytest.mark.parametrize(("mistake", "signature", "body"), WRONG, ids=[f"{m}-{s[:9]}" for m, s, _ in WRONG])
def test_the_mistake_is_named(mistake, signature, body):
    result = check(signature, body)
    assert (result.passed, result.diagnosis) == (False, mistake), result.message


@pytest.mark.parametrize(("signature", "body"), NONSENSE)
def test_it_does_not_guess(signature, body):
    result = check(signature, body)
    assert (result.status, result.diagnosis) == ("failed", None)
    assert "none of the known mistakes" in result.message


def test_an_error_is_to_be_fixed_and_a_wrong_value_worked_through():
    assert "Fix the error" in check("unbroadcast(g, shape)", "return undefined_name").message
    assert "by hand" in check("unbroadcast(g, shape)", "return np.zeros(shape)").message


def test_a_notebook_offers_a_hint_only_after_a_failure():
    wrong, right = (check("exp_backward(g, x)", f"return {rule}") for rule in ("None", "g * np.exp(x)"))
    assert "grading.hint(&quot;exp_backward&quot;)" in cards.feedback(wrong)
    assert "grading.hint" not in cards.feedback(right) + cards.card(wrong)


def test_feedback_gives_the_smallest_input_and_both_values():
    result = grading.check(defined("gather_backward", OVERWRITES))
    first, second = result._evidence.inputs["grad"]
    assert "index = [0, 0]" in result.message
    assert f"yours   [{second:g}]\n  correct [{first + second:g}]" in result.message


def test_two_mistakes_at_once_are_both_named():
    assert "second mistake: recursive_sort" in check("backpropagate(root)", MICROGRAD_SORT + SWEEP).message


def test_a_change_in_place_is_noted_beside_another_mistake():
    result = check("exp_backward(g, x)", "g *= x; return g")
    assert result.diagnosis == "input_for_output" and "changes its input `grad`" in result.message


@pytest.mark.parametrize("seed", range(5))
def test_every_valid_subgradient_passes(seed):
    rng = np.random.default_rng(seed)

    def amax_backward(grad, x, axis):
        shares = (x == x.max(axis, keepdims=True)) * rng.random(x.shape)
        return np.expand_dims(grad, axis) * shares / shares.sum(axis, keepdims=True)

    def relu_backward(grad, x):
        return grad * np.where(x == 0, rng.random(x.shape), x > 0)

    assert grading.check(amax_backward) and grading.check(relu_backward)


def test_an_invalid_subgradient_fails():
    def amax_backward(grad, x, axis):  # shares of 2 and -1 add up to one, too
        tied = x == x.max(axis, keepdims=True)
        first, count = tied & (tied.cumsum(axis) == 1), tied.sum(axis, keepdims=True)
        return np.expand_dims(grad, axis) * (count * first - (tied & ~first))

    assert not grading.check(amax_backward)
    assert not check("relu_backward(g, x)", "return g * np.heaviside(x, 1.5)")
    assert not check("clamp_backward(g, x, lo, hi)", "return g * np.heaviside(x - lo, -1) * (x <= hi)")


def test_right_answers_in_other_styles_pass():
    assert check("backpropagate(root)", SORT + CLEAR + SWEEP)
    assert check("exp_backward(g, x)", "return (g * np.exp(x)).astype(np.float32)")
    assert check("gather_backward(g, index, size)", "return [sum(g[index == i]) for i in range(size)]")
    assert grading.check(defined("gather_backward", GATHER))


def test_a_slope_saved_too_late_is_named():
    late = solution("Value").replace("(other.data, self.data))", "Late(other, self))")
    late += "class Late:\n def __init__(s, *v): s.v = v\n def __iter__(s): return (v.data for v in s.v)"
    assert grading.check(defined("Value", late)).diagnosis == "saved_input_changed"
