"""Cell-by-cell functions and dtype promotion, against PyTorch."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.parity import EXTREME, agree, arrays, broadcastable, shapes

UNARY = """neg reciprocal square sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh
cosh tanh asinh acosh atanh erf sigmoid abs sign floor ceil round trunc relu nan_to_num isnan isinf isfinite
logical_not clone detach"""
BINARY = "add sub mul div pow maximum minimum remainder eq ne lt le gt ge logical_and logical_or logical_xor"
DTYPES = ("bool", "uint8", "int32", "int64", "float16", "float32", "float64")
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "eq", "and_", "or_", "xor")
few = settings(max_examples=20)


def call(name, *args, **options):
    return lambda lib, *xs: getattr(lib, name)(*xs, *args, **options)


@pytest.mark.parametrize("name", UNARY.split())
@settings(max_examples=10)
@given(x=arrays())
def test_unary(torch, name, x):
    agree(torch, call(name), x)


@pytest.mark.may_refuse("[bB]ool")
@pytest.mark.parametrize("name", UNARY.split())
def test_unary_at_singular_points_and_in_every_dtype(torch, name):
    for dtype in ("float32", "float64"):
        agree(torch, call(name), np.array(EXTREME, dtype), order=1)
    for dtype in DTYPES:
        agree(torch, call(name), np.array([0, 1, 2], dtype), order=0)


@pytest.mark.parametrize("name", BINARY.split())
@few
@given(data=st.data(), shape=shapes())
def test_binary_with_broadcasting(torch, name, data, shape):
    a, b = (data.draw(arrays(data.draw(broadcastable(shape)))) for _ in range(2))
    agree(torch, call(name), a, b, order=1 if name == "pow" else 2)


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_at_every_pair_of_singular_points(torch, name):
    points = [-2.0, -1.0, 0.0, 0.5, 1.0, 2.0, np.inf, -np.inf, np.nan]
    agree(torch, call(name), *np.array(list(itertools.product(points, points))).T.copy(), order=1)


def test_pow_to_second_order(torch):
    agree(torch, call("pow"), np.array([0.5, 2.0, 3.0]), np.array([[-1.5], [1.0], [2.0]]))
    for n in (0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5, 2.0):
        agree(torch, lambda lib, x, n=n: (x**n, (abs(n) + 1) ** x), np.array([-2.0, 0.0, 0.5, 3.0]))


@pytest.mark.may_refuse("bool tensor|bitwise_.* not implemented")
@pytest.mark.parametrize("name", OPERATORS)
def test_promotion(torch, name):
    tensors = [np.array(values, dtype) for dtype in DTYPES for values in (3, [1, 2])]
    for a, b in itertools.product([*tensors, 2, 2.5], repeat=2):
        kinds = {getattr(x, "dtype", None) for x in (a, b)}
        if kinds != {None} and not (np.dtype(bool) in kinds and name in ("pow", "floordiv", "mod")):
            agree(torch, lambda lib, a, b: getattr(operator, name)(a, b), a, b, order=0)


@pytest.mark.may_refuse("bool tensor|can't be cast")
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv"])
def test_in_place_promotion(torch, name):
    tensors = [np.array([1, 2], dtype) for dtype in DTYPES]
    for a, b in itertools.product(tensors, [*tensors, 2, 2.5]):
        agree(torch, lambda lib, a, b: getattr(operator, name)(a, b), a, b, order=0)


def test_half_precision_times_a_number_that_does_not_fit_it(torch):
    agree(torch, lambda lib, x: (x * 65536, 1e5 * x, x / 1e-7 / 1e7), np.array([0.001], "float16"), order=0)


@few
@given(x=arrays(), y=arrays(shape=()), mode=st.sampled_from(["floor", "trunc"]))
def test_options(torch, x, y, mode):
    agree(torch, lambda lib, x, y: (lib.add(x, y, alpha=3), x.sub(y, alpha=0.5), x.round(decimals=1)), x, y)
    agree(
        torch, lambda lib, x: (x.div(0.75, rounding_mode=mode), (x * 4).long().div(-3, rounding_mode=mode)), x
    )
    agree(torch, lambda lib, x: (x * 1).addcmul_(x, x, value=2).addcdiv_(x, x * x + 1, value=-0.5), x)
    agree(torch, lambda lib, x: lib.floor_divide(x, 0.75), x, order=0)
    agree(
        torch, lambda lib, x: (lib.equal(x, x + 0), lib.allclose(x, x + 1e-9), x.allclose(x + 1)), x, order=0
    )
    agree(torch, lambda lib, x: (x.half(), x.float(), x.double(), x.long(), x.int(), x.bool()), x, order=0)


@pytest.mark.may_refuse("must not be None")
@few
@given(
    x=arrays(values=EXTREME), low=st.sampled_from([None, -1, 0.0, 2]), high=st.sampled_from([None, 1.0, 0])
)
def test_clamp(torch, x, low, high):
    agree(torch, call("clamp", low, high), x)


@few
@given(data=st.data(), shape=shapes())
def test_selection(torch, data, shape):
    x = data.draw(arrays(shape, values=EXTREME))
    y = data.draw(arrays(data.draw(broadcastable(shape)), dtypes=[x.dtype.name]))
    mask = data.draw(arrays(data.draw(broadcastable(shape)), dtypes=["bool"]))
    agree(torch, lambda lib, m, x, y: (lib.where(m, x, y), lib.where(m, x, 0.0), x.where(m, y)), mask, x, y)
    agree(torch, lambda lib, m, x: (x.masked_fill(m, -np.inf), lib.where(m, 1, 2.5), ~m), mask, x)
    agree(
        torch,
        lambda lib, x, y: (x.clamp(min=y), x.clamp(max=y)),
        np.array(np.nan_to_num(x, posinf=9, neginf=9)),
        y,
    )


def test_an_infinite_gradient_stops_at_a_closed_gate(torch):
    x = np.array([-1.0, 4.0])
    for gate in (lambda x: x.relu(), lambda x: x.clamp(min=0), lambda x: x.maximum(x.detach() * 0)):
        agree(torch, lambda lib, x, gate=gate: gate(x).sqrt(), x, order=1)
