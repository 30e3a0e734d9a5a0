"""What is recorded, kept and freed, and the errors that guard it."""

import copy
import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_lab as tl


def leaf(values=(1.0, 2.0)):
    return tl.tensor(values, requires_grad=True)


@pytest.fixture
def no_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def test_importing_loads_numpy_and_nothing_else():
    code = (
        "import sys, numpy, numpy.random; before = set(sys.modules); import tinygrad_lab;"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'tinygrad_lab'}"


def test_nothing_is_recorded_unless_an_input_needs_a_gradient():
    x = tl.ones(2, 2)
    assert all(y.node is None for y in (x.amax(0), x.max(), x.sum(), x.max(1).values, tl.maximum(x, x)))
    with tl.no_grad():
        assert (leaf() * 2).node is None


def test_only_what_the_needed_gradients_read_is_kept():
    h = leaf(np.ones(300)) + 1
    watch, y = weakref.ref(h.array), h * 2
    del h
    assert watch() is None and y.node.residuals == {1: 2}


def test_pictures_hold_the_values_as_recorded_and_never_a_large_buffer():
    w, big = leaf(), leaf(np.ones(1000))
    y, corner = w * w, (big * 2)[:2]
    y.sum().backward()
    with tl.no_grad():
        w -= w.grad
    assert y.node.saved[0].picture.tolist() == [1, 2] and y.node.residuals[0] is None
    assert corner.node.saved[-1].picture.base is None and corner.node.saved[0].picture is None


def test_a_long_chain_differentiates_and_is_freed_without_the_collector(no_cycle_collector):
    x = leaf(np.float64(1))
    y = x * 1.00001
    first = weakref.ref(y.node)
    for _ in range(99_999):
        y = y * 1.00001
    y.backward()
    assert x.grad.item() == pytest.approx(1.00001**100_000)
    del y
    assert first() is None


def test_memory_is_flat_over_a_thousand_training_steps(no_cycle_collector):
    model = tl.nn.Sequential(tl.nn.Linear(4, 8), tl.nn.ReLU(), tl.nn.Linear(8, 3))
    optimizer, x, y = tl.optim.Adam(model.parameters()), tl.randn(16, 4), tl.randint(3, (16,))

    def held_after(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            tl.nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
        objects = len(gc.get_objects())
        traces = tracemalloc.take_snapshot().traces
        return objects, sum(trace.size for trace in traces if trace.domain == np.lib.tracemalloc_domain)

    tracemalloc.start()
    try:
        held_after(5)
        (objects, array_bytes), (objects_later, array_bytes_later) = held_after(5), held_after(1000)
    finally:
        tracemalloc.stop()
    assert array_bytes_later == array_bytes > 0
    assert objects_later - objects < 50  # one object leaked per step would make 1,000


def test_a_failed_backward_changes_no_grad():
    a, b = leaf(), leaf()
    y = a.exp()
    loss = (y + b * 2).sum()
    y.detach().zero_()
    with pytest.raises(RuntimeError, match=r"exp saved its result .*shape \(2,\).* in-place"):
        loss.backward()
    assert a.grad is None and b.grad is None


@pytest.mark.parametrize(
    ("program", "error", "words"),
    [
        (lambda x: x + tl.ones(3), RuntimeError, r"add cannot broadcast shapes \(2,\) and \(3,\).*unsqueeze"),
        (lambda x: tl.ones(2, 3) @ x, RuntimeError, r"\(2, 3\) and \(2,\).*3 cells.*Transpose"),
        (lambda x: x @ x.double(), RuntimeError, r"float32 and tl.float64.*\.float\(\)"),
        (lambda x: (x * 2).backward(), RuntimeError, r"shape \(2,\).*not a scalar.*\.sum\(\)"),
        (lambda x: (x * 2).backward(tl.ones(3)), RuntimeError, r"shape \(3,\), but the output has \(2,\)"),
        (
            lambda x: [(y := x.exp().sum()).backward(), y.backward()],
            RuntimeError,
            "exp.*second time.*retain_graph",
        ),
        (lambda x: x.detach().sum().backward(), RuntimeError, "does not require grad.*requires_grad=True"),
        (lambda x: x.add_(1), RuntimeError, "leaf.*no_grad"),
        (lambda x: tl.no_grad(lambda y: y[0])(x * 2).mul_(2), RuntimeError, "made under no_grad"),
        (lambda x: tl.ones(1).expand(2).add_(1), RuntimeError, "expanded.*clone"),
        (lambda x: tl.ones(1).add_(x), RuntimeError, r"shape \(2,\) does not fit.*\(1,\)"),
        (lambda x: tl.ones(2, 3).T.view(6), RuntimeError, r"\(3, 2\) as \(6,\).*reshape"),
        (lambda x: tl.tensor([1, 2], requires_grad=True), RuntimeError, "floating point.*1.0 for 1"),
        (lambda x: np.asarray(x), RuntimeError, r"detach\(\)"),
        (lambda x: np.exp(x), TypeError, "ufunc"),
        (lambda x: bool(x), RuntimeError, r"2 cells.*any\(\)"),
        (lambda x: tl.exp(x, out=x), TypeError, "exp.* does not support the argument 'out'.*Assign"),
        (lambda x: x.sum(dim=0, axis=0), TypeError, "twice"),
        (lambda x: tl.exp(2.0), TypeError, r"needs a Tensor.*tl\.tensor"),
        (lambda x: x + [1, 2], TypeError, r"got list.*tl\.tensor"),
        (lambda x: x.to("tpu"), RuntimeError, "no device 'tpu'"),
        (lambda x: tl.tensor([[1], [2, 3]]), ValueError, "same length"),
        (lambda x: tl.tensor(np.ones(2, "uint16")), TypeError, "cannot hold uint16"),
        (lambda x: tl.autograd.grad(x.sum(), leaf()), RuntimeError, "not used.*allow_unused"),
        (lambda x: setattr(x, "grad", tl.ones(3)), RuntimeError, "must match"),
    ],
)
def test_errors_teach(program, error, words):
    with pytest.raises(error, match=words):
        program(leaf())


def test_hooks_see_the_whole_gradient_and_may_replace_it():
    x, other, seen = leaf(), leaf(), []
    h = x * 3
    h.retain_grad()
    h.register_hook(lambda g: seen.append(g.tolist()))
    handle = h.register_hook(lambda g: g.mul_(10))
    loss = (h + other + h).sum()
    loss.backward(retain_graph=True)
    assert (seen, h.grad.tolist(), x.grad.tolist(), other.grad.tolist()) == (
        [[2, 2]],
        [20, 20],
        [60, 60],
        [1, 1],
    )
    handle.remove()
    loss.backward(inputs=[x])
    assert (x.grad.tolist(), other.grad.tolist()) == ([66, 66], [1, 1])


def test_an_inner_grad_warns_unless_retained_and_follows_a_write():
    h = leaf() * 3
    with pytest.warns(UserWarning, match="retain_grad"):
        assert h.grad is None
    h.retain_grad()
    h.mul_(2).sum().backward()
    assert h.grad.tolist() == [1, 1]


def test_a_view_taken_before_its_base_became_a_leaf_stays_a_constant():
    x = tl.tensor([2.0, 3.0])
    first = x[0]
    (first * x.requires_grad_()).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_updates_through_data_keep_the_leaf():
    x = leaf()
    for _ in range(2):
        x.grad = None
        (x * x).sum().backward()
        x.data -= 0.25 * x.grad
    x.data, x.grad = x.data.double(), None
    (x * x).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([0.5, 1], tl.float64)


@pytest.mark.parametrize("twin_of", [copy.deepcopy, copy.copy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_leaf_has_its_own_gradient(twin_of):
    x = tl.tensor([1.0, 2.0], requires_grad=True, name="x")
    twin = twin_of(x)
    (twin * twin).sum().backward()
    assert (x.grad, twin.grad.tolist(), twin.name) == (None, [2, 4], "x")


def test_grad_modes():
    @tl.no_grad()
    def modes():
        yield tl.is_grad_enabled()
        with tl.enable_grad():
            inner = tl.is_grad_enabled()
        yield inner

    assert [(inner, tl.is_grad_enabled()) for inner in modes()] == [(False, True), (True, True)]
    with tl.set_grad_enabled(False):
        assert not tl.is_grad_enabled()
    with tl.inference_mode():
        assert not (leaf() * 2).requires_grad
    assert tl.set_grad_enabled(False)(tl.is_grad_enabled)() is False
    assert tl.is_grad_enabled()


def test_any_order():
    x = y = leaf(np.float64(0.5))
    y = (2 * x).sin()
    for _ in range(5):
        (y,) = tl.autograd.grad(y, x, create_graph=True)
    assert y.item() == pytest.approx(32 * np.cos(1))


def test_grad_accepts_only_inputs_at_its_default():
    x = leaf()
    assert tl.autograd.grad((x * x).sum(), x, only_inputs=True)[0].tolist() == [2, 4]
    with pytest.raises(RuntimeError, match="only_inputs"):
        tl.autograd.grad(x.sum(), x, only_inputs=False)
