"""PyTorch's other ways to say the same: in place, with `out=`, with a number first, or with an older name."""

import operator
import pickle

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import signed
from tests.engine.parity import agree, close, tensor_of
from tinygrad_lab.tensors import spellings
from tinygrad_lab.tensors.ufuncs import Ufuncs

X, Y = signed(3, 3) / 3 + 0.5, signed(3, 3, phase=1.0) + 1.5
WHOLE = np.array([[5, 2], [7, 1]])
ARGUMENTS = {
    "addmm": (Y, Y), "baddbmm": (Y[None], Y[None]), "addmv": (Y, Y[0]), "cumsum": (1,), "cumprod": (0,),
    "lerp": (Y, 0.3), "masked_scatter": (X > 0.5, Y), "clamp_min": (0.5,), "clamp_max": (0.5,),
    "clamp": (0.4, 0.6), "transpose": (0, 1), "movedim": (0, 1), "unsqueeze": (1,), "outer": (Y[0],),
    "copysign": (-Y,), "renorm": (2, 0, 0.8), "scatter_reduce": (0, WHOLE % 2, Y[:2, :2].copy(), "mean"),
}  # fmt: skip
BINARY = "atan2 div eq floor_divide fmod ge gt hypot le lt mul ne remainder sub xlogy and or xor shift"


def operands(name):
    first = WHOLE if "bitwise" in name else {"baddbmm": X[None], "addmv": X[0], "outer": X[0]}.get(name, X)
    other = (WHOLE.T if first is WHOLE else Y,) if {name, name.split("_")[-1]} & {*BINARY.split()} else ()
    return first + 1 if name == "acosh" else first, *ARGUMENTS.get(name, other)


@pytest.mark.parametrize("name", spellings._NEW_VALUES.split())
def test_in_place_form(torch, name):
    def change(lib, x, *others):
        base = lib.stack([x, x])
        part = base[1]
        assert getattr(part, name + "_")(*others) is part
        return base

    if name in ("acosh", "asinh", "atanh", "floor_divide") or "logical" in name:  # PyTorch has no true rule
        agree(torch, change, *operands(name), order=0)
    else:
        agree(torch, change, *operands(name), order=1)
    leaf = tl.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf"):
        getattr(leaf, name + "_")(*operands(name)[1:])


@pytest.mark.parametrize(("synonym", "name"), spellings._SYNONYMS.items())
def test_synonym(torch, synonym, name):
    agree(torch, lambda lib, x, *others: getattr(x, synonym)(*others), *operands(name), order=0)
    assert hasattr(tl, synonym) == hasattr(torch, synonym)


def test_each_function_is_the_method_of_its_name_and_can_be_pickled(torch):
    for name in tl.__all__:
        function = getattr(tl, name)
        if getattr(function, "__module__", None) == "tinygrad_lab" or name.endswith("_"):
            assert hasattr(torch, name) and pickle.loads(pickle.dumps(function)) is function
        if hasattr(tl.Tensor, getattr(function, "__name__", "?")) and "." in function.__qualname__:
            assert function.__name__ == getattr(tl.Tensor, name).__name__, name


SHAPE_CHANGES = [
    lambda x: x.t_(),
    lambda x: x.unsqueeze_(1),
    lambda x: x.unsqueeze_(0).transpose_(0, 2).squeeze_(),
    lambda x: x.squeeze_().t_().t_(),
]


@pytest.mark.parametrize("change", SHAPE_CHANGES)
@pytest.mark.parametrize("of_view", [False, True])
def test_views_keep_up_with_a_change_of_shape(torch, change, of_view):
    def program(lib, x, y):
        base = x * 2
        row, target = base[1], base[:, :] if of_view else base
        assert change(target) is target
        later = target[0]
        row.mul_(y[0].detach()).add_(y[1])
        target[-1] += y[2].sin()
        return base, row, row[1:], target, later

    agree(torch, program, X, Y)
    agree(torch, program, X, Y, order=0)


def test_a_leaf_changes_shape_only_under_no_grad():
    w = tensor_of(tl, signed(2, 3)).requires_grad_()
    with pytest.raises(RuntimeError, match="leaf"):
        w.t_()
    with tl.no_grad():
        w.t_()
    (w * w).sum().backward()
    assert w.is_leaf
    close(w.grad, 2 * signed(2, 3).T)
    assert tl.zeros(0, 2).t_().shape == (2, 0)


def test_resize(torch):
    agree(torch, lambda lib, x: (x[0], x.resize_(1, 9).mul_(2), x.clone().resize_(2, 2)), X, order=0)
    assert tl.ones(2).resize_as_(tl.ones(3)).tolist() == [1, 1, 0]
    with pytest.raises(RuntimeError, match="reshape"):
        tl.ones(2, requires_grad=True).resize_(1, 2)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div", "true_divide", "floor_divide", "multiply"])
def test_a_number_as_the_first_operand(torch, name):
    options = {"add": {"alpha": 3}, "sub": {"alpha": 2}, "div": {"rounding_mode": "trunc"}}.get(name, {})
    order = 0 if name == "floor_divide" else 2
    for first in (7, -2.5, np.float64(3)):
        for second in (Y, Y.astype("float16"), WHOLE, 2, 0.5):
            function = lambda lib, a, b: getattr(lib, name)(a, b)  # noqa: E731
            agree(torch, function, first, second, order=order)
            agree(torch, lambda lib, a, b: getattr(lib, name)(a, other=b, **options), first, second, order=0)
    agree(torch, lambda lib, x: (lib.pow(2, x), lib.remainder(7, x.detach()), lib.mul(input=2, other=x)), Y)


def test_out(torch):
    def program(lib, x, y):
        base, grown, pair = x * 0, x.new_empty(0), (x.new_empty(0), x.new_empty(0).long())
        assert lib.matmul(x, y, out=base) is base
        lib.add(x[0], y[1], out=base[2])
        lib.cat([x, y], out=grown)
        return base, grown, lib.max(x, 1, out=pair).values, *pair, lib.mul(x, x, out=x)

    agree(torch, program, X, Y, order=0)
    with pytest.raises(RuntimeError, match="cannot be stored"):
        tl.exp(tl.ones(2), out=tl.ones(2).long())


@pytest.mark.parametrize("word", ["Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"])
def test_typed_tensors(torch, word):
    def facts(lib):
        kind = getattr(lib, f"{word}Tensor")
        x, other = kind([[1, 0]]), lib.ones(2)
        made = [x, other.type(kind), other.type(x.type()), x.new([1]), x.type(lib.Tensor)]
        made.append(getattr(other, word.lower())())
        shapes = [tuple(y.shape) for y in (kind(), kind(2, np.int64(3)), kind(x.shape), x.new(3, 1))]
        return [(y.tolist(), y.type(), isinstance(y, kind), y.itemsize, y.nbytes) for y in made], shapes

    assert facts(tl) == facts(torch)


def test_options_that_only_say_how_memory_is_used(torch):
    def facts(lib):
        x = lib.ones(2, 3, layout=lib.strided, pin_memory=False).T
        made = [x.clone(memory_format=kind) for kind in (lib.preserve_format, lib.contiguous_format)]
        made.append(lib.zeros_like(x, memory_format=lib.contiguous_format))
        return [(y.tolist(), y.stride(), str(y.layout)) for y in made], x.apply_(lambda v: v + 1).tolist()

    assert facts(tl) == facts(torch)
    with pytest.raises(TypeError, match="memory_format"):
        tl.ones(2).clone(memory_format="channels_last")


def test_an_assigned_buffer_is_registered(torch):
    def facts(lib):
        model = lib.nn.Linear(1, 1)
        model.kept, model.lost = lib.nn.Buffer(lib.ones(2)), lib.nn.Buffer(lib.ones(1), persistent=False)
        model.type(lib.DoubleTensor)
        return list(model.state_dict()), [(name, x.type()) for name, x in model.named_buffers()]

    assert facts(tl) == facts(torch)


def test_questions_about_memory(torch):
    def facts(lib):
        x = tensor_of(lib, signed(2, 3, 4))
        views = [x, x.mT, x[1, 1:, ::2], x[:, :1].expand(2, 5, 4)[1]]
        return [(y.stride(), y.stride(-1), y.storage_offset(), y.data_ptr() - x.data_ptr()) for y in views]

    assert facts(tl) == facts(torch)


def test_next_functions_lead_where_pytorchs_do(torch):
    def walk(node):
        if node is None or hasattr(node, "variable"):
            return node and node.variable.tolist()
        return [(walk(source), k) for source, k in node.next_functions]

    def tree(lib):
        a, b = (tensor_of(lib, x).requires_grad_() for x in (X, Y))
        c = 1 + 2 * a.sin() * 3
        assert c.grad_fn is c.grad_fn and (c + c).grad_fn.next_functions == ((c.grad_fn, 0),) * 2
        assert (a * 2).grad_fn.next_functions[0][0].variable is a
        picked = lib.where(a > 0, c, b.detach() * b).gather(0, (a > 0).long())
        return walk((lib.cat([picked @ b, a.sum().detach() * b]) ** 2).sum().grad_fn)

    assert tree(tl) == tree(torch)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "mod", "pow", "matmul", "lt", "ge", "eq"])
def test_an_array_on_the_left_keeps_the_graph(name):
    function, x = getattr(operator, name), tensor_of(tl, Y).requires_grad_()
    for left in (x.array * 0.7, np.float32(2))[: 1 if name == "matmul" else 2]:
        ours, truth = function(left, x), function(tl.tensor(left), x)
        close(ours, truth)
        if truth.requires_grad:
            close(*(tl.autograd.grad(y.sum(), x)[0] for y in (ours, truth)))


def test_a_numpy_number_on_the_left_counts_as_a_number():
    x = tl.tensor(0.1)
    assert np.float64(0.1) == x and (np.float64(2) * x).dtype == tl.float32
    assert (np.ma.array([2.0]) * x.requires_grad_()).requires_grad


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (np.exp, r"tl\.exp\("),
        (np.abs, r"tl\.abs\("),
        (np.cbrt, "tensor functions"),
        (lambda x: np.maximum(0, x), r"tl\.maximum\("),
        (lambda x: np.add(x, 1), r"tl\.add\("),
        (lambda x: operator.iadd(np.ones(2), x), "a = a [+] x"),
        (np.mean, r"x\.mean\(\)"),
        (np.std, r"x\.std\(\)"),
    ],
)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_numpy_on_a_tensor_teaches(call, advice, requires_grad):
    with pytest.raises(TypeError, match=advice + r".*detach\(\)\.cpu\(\)\.numpy\(\)"):
        call(tl.ones(2, device=devices.current, requires_grad=requires_grad))


@pytest.mark.filterwarnings("ignore:__array_wrap__")  # PyTorch's own
def test_under_as_torch_numpy_computes_where_no_gradient_is_lost(torch, monkeypatch):
    monkeypatch.setattr(Ufuncs, "lenient", True)
    for call in (np.exp, lambda x: np.maximum(x, 0.5), lambda x: np.sqrt(x.sum()), np.isnan):
        ours, theirs = call(tl.tensor(X)), call(torch.tensor(X))
        assert isinstance(ours, tl.Tensor)
        close(ours.double(), theirs.double())
    with pytest.raises(TypeError, match=r"tl\.exp"):
        np.exp(tl.ones(2, requires_grad=True))


def test_once_differentiable():
    class Cube(tl.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        @tl.autograd.once_differentiable
        def backward(ctx, grad):
            return grad * tl.tensor(3 * ctx.saved_tensors[0].detach().numpy() ** 2)

    x = tl.tensor(2.0, requires_grad=True)
    (slope,) = tl.autograd.grad(Cube.apply(x), x, create_graph=True)
    assert slope == 12 == tl.autograd.grad(Cube.apply(x), x)[0]
    with pytest.raises(RuntimeError, match="once_differentiable"):
        slope.backward()


def test_assert_close_passes_and_fails_with_pytorchs(torch):
    def verdicts(lib):
        x = lib.tensor([1.0, 0.0])
        cases = [(x, x + 5e-6), (x, x + 2e-5), (x, x.double()), (x, x[None]), (x / x, x / x), (1.0, 1 + 1e-9)]
        cases += [
            ({"a": [x]}, {"a": [x]}),
            ({"a": [x]}, {"a": [-x]}),
            ([x], [x, x]),
            (x.long(), x.long() + 1),
        ]
        for case in cases:
            for options in ({}, {"equal_nan": True, "check_dtype": False}, {"rtol": 0, "atol": 1}):
                try:
                    yield lib.testing.assert_close(*case, **options)
                except AssertionError:
                    yield "fails"

    assert list(verdicts(tl)) == list(verdicts(torch))
