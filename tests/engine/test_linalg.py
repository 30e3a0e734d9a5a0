"""Matrix products and linear algebra, against PyTorch."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
from tests.engine.op_examples import signed
from tests.engine.parity import agree, arrays, both_refuse, broadcastable, shapes

sizes = st.sampled_from([2, 3, 1, 0])
EQUATIONS = """ij,jk->ik ij,jk ii ii->i ij->ji ij-> ba i,j i,i bij,bjk->bik bhqd,bhkd->bhqk ij,ij->ij
ij,jk,kl->li iij,j->ij iji->j ...ij,...jk->...ik ...i,i i...->... a,a,a->a ,i->i Ab,bc ij,kl->il"""


@pytest.mark.may_refuse("must be a|tensors expected|Expected 1-D|expected a matrix")
@settings(max_examples=80)
@given(data=st.data(), batch=shapes(most=2), n=sizes, k=sizes, m=sizes)
def test_matmul(torch, data, batch, n, k, m):
    left, right = (
        data.draw(st.sampled_from([(*data.draw(broadcastable(batch)), *s), (k,)])) for s in ((n, k), (k, m))
    )
    a, b = (data.draw(arrays(shape, ["float64"])) for shape in (left, right))
    for name in ("matmul", "mm", "bmm", "dot", "outer"):
        agree(torch, lambda lib, a, b, name=name: getattr(lib, name)(a, b), a, b)
    agree(torch, lambda lib, a: lib.trace(a), a)


@pytest.mark.parametrize("equation", EQUATIONS.split())
@settings(max_examples=8)
@given(data=st.data(), batch=shapes(most=2))
def test_einsum(torch, equation, data, batch):
    size = {letter: data.draw(sizes) for letter in sorted(set(equation)) if letter.isalpha()}
    operands = []
    for term in equation.partition("->")[0].split(","):
        parts = [
            data.draw(broadcastable(batch)) if c == "." else (size[c],) for c in term.replace("...", ".")
        ]
        operands.append(data.draw(arrays(sum(parts, ()), ["float64"])))
    agree(torch, lambda lib, *xs: lib.einsum(equation, *xs), *operands)


@pytest.mark.parametrize("dims", [0, 1, 2, ([0, -1], [2, 1]), ([1], [0]), ([0], [0])])
def test_tensordot(torch, dims):
    check = both_refuse if dims == ([0], [0]) else agree
    check(torch, lambda lib, a, b: lib.tensordot(a, b, dims), signed(2, 3, 3), signed(3, 3, 2))


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "cholesky", "solve"])
@settings(max_examples=20)
@given(data=st.data(), batch=shapes(most=2), n=sizes, dtype=st.sampled_from(["float32", "float64"]))
def test_square_matrices(torch, name, data, batch, n, dtype):
    operands = [data.draw(arrays((*batch, n, n), [dtype])) + 12 * np.eye(n, dtype=dtype)]
    if name == "solve":
        shape = data.draw(st.sampled_from([(n,), (*batch, n), (n, 2), (*batch, n, 1)]))
        operands.append(data.draw(arrays(shape, [dtype])))
    if name == "slogdet":  # our sign is a constant, and PyTorch's has a gradient of 0
        agree(
            torch, lambda lib, a: ((pair := lib.linalg.slogdet(-a)).sign.detach(), pair.logabsdet), *operands
        )
    else:
        agree(torch, lambda lib, *xs: getattr(lib.linalg, name)(*xs), *operands)


def test_upper_cholesky_and_a_large_determinant(torch):
    agree(torch, lambda lib, a: lib.linalg.cholesky(a, upper=True), signed(3, 3) + 4 * np.eye(3))
    agree(torch, lambda lib, a: lib.linalg.det(a), signed(9, 9) + np.eye(9))


def test_a_singular_determinant_has_the_cofactors_as_its_gradient():
    a = tl.tensor([[1.0, 2.0], [2.0, 4.0]], requires_grad=True)
    tl.linalg.det(a).backward()
    assert a.grad.tolist() == [[4, -2], [-2, 1]]


@pytest.mark.parametrize("name", ["inv", "cholesky"])
def test_a_bad_matrix_is_named(name):
    with pytest.raises(tl.linalg.LinAlgError, match=r"singular|positive definite"):
        getattr(tl.linalg, name)(tl.ones(2, 2))


@pytest.mark.parametrize("order", [None, "fro", 1, -1, np.inf, -np.inf])
@pytest.mark.parametrize("dim", [None, 1, (0, 1), (1, 0)])
def test_norm(torch, order, dim):
    check = both_refuse if (order, dim) == ("fro", 1) else agree
    check(
        torch,
        lambda lib, a: (lib.linalg.norm(a, order, dim), lib.linalg.norm(a, order, dim, True)),
        signed(2, 3),
    )


def test_det_slogdet_and_inverse_are_methods_and_functions_too(torch):
    matrix = np.array([[1.0, 2.0], [3.0, 4.0]])
    agree(torch, lambda lib, a: (a.det(), lib.inverse(a), lib.slogdet(a).logabsdet), matrix)
