"""Every op on "cuda", and each place where CuPy's own answer would be wrong for us."""

import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import examples, signed
from tests.engine.parity import close
from tinygrad_lab.arrays.devices import CPU, CUDA
from tinygrad_lab.ops.shapes import Transfer

pytestmark = pytest.mark.usefixtures("gpu")
F = tl.nn.functional
EXAMPLES = examples()
every_op = pytest.mark.parametrize(("op", "operands"), EXAMPLES, ids=[op.name for op, _ in EXAMPLES])


def made(values, **options):
    return tl.tensor(values, device=devices.current, **options)


@pytest.mark.slow
@every_op
def test_op_passes_its_check(op, operands):
    assert tl.check_op(Transfer(CUDA, CPU) if isinstance(op, Transfer) else op, *map(made, operands))


@every_op
def test_op_matches_the_cpu_in_float32(op, operands):
    def run(device):
        xs = [tl.tensor(x, "float32" if x.dtype.kind == "f" else None, device) for x in operands]
        leaves = [x.requires_grad_() for x in xs if x.is_floating_point()]
        y = (Transfer(xs[0].device, xs[0].device) if isinstance(op, Transfer) else op)(*xs)
        if not y.requires_grad:
            return [y]
        seed = tl.tensor(signed(*y.shape) + 1.5, y.dtype, device)
        return [y, *tl.autograd.grad(y, leaves, seed, materialize_grads=True)]

    for ours, truth in zip(run("cuda"), run("cpu"), strict=True):
        assert ours.is_cuda
        close(ours, truth)


@pytest.mark.parametrize("view", [lambda x: x.diagonal(), lambda x: x.expand(3, 2, 2)[0], lambda x: x.T[0]])
def test_a_write_through_a_view_is_seen_by_the_graph(view):
    x = made([[1.0, 2], [3, 4]], requires_grad=True)
    y = x * 1
    loss = (y * y).sum()
    view(y).zero_()
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()
    y.sum().backward()
    assert x.grad.tolist() == (y != 0).tolist()


@pytest.mark.parametrize(("a", "b"), [(1.0, 0.1), (-1.0, 0.1), (1.0, -0.1), (1.0, math.inf), (-7.5, 2.5)])
def test_floor_division_is_pythons(a, b):
    x, y = made([a], dtype="float64"), made([b], dtype="float64")
    assert ((x // y).item(), (x % y).item()) == divmod(a, b)


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "argsort"])
@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_a_scan_along_any_axis_can_be_viewed(name, dtype):
    cube = (5 * signed(2, 3, 4)).astype(dtype)
    close(getattr(made(cube).add(0), name)(1).view(-1), getattr(tl.tensor(cube), name)(1).view(-1))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, bad: x[bad],
        lambda x, bad: x[bad.cpu()],
        lambda x, bad: x.__setitem__(bad, 0),
        lambda x, bad: x.gather(1, bad[:, None]),
        lambda x, bad: x.scatter(1, bad[:, None], 0),
        lambda x, bad: x.index_select(0, bad),
        lambda x, bad: x.index_add(0, bad, x),
        lambda x, bad: F.embedding(bad, x),
        lambda x, bad: F.one_hot(bad, 3),
        lambda x, bad: F.cross_entropy(x, bad),
        lambda x, bad: F.nll_loss(x, bad),
    ],
)
@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_raises_and_does_not_wrap(call, index):
    with pytest.raises(IndexError, match=f"{index} is out of bounds"):
        call(made(signed(2, 3)), made([0, index]))


def test_overlapping_and_repeated_writes():
    x = made([1.0, 2, 3, 4])
    x[1:] = x[:-1]
    assert x.tolist() == [1, 1, 2, 3]
    new = made([5.0, 6], requires_grad=True)
    x[[0, 0]] = new  # either may win, but the winner is the one that gets the gradient
    x.sum().backward()
    assert new.grad.tolist() == (new == x[0]).tolist()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16"])
def test_repeated_indices_add_up_in_small_dtypes(dtype):
    total = made([0, 0], dtype=dtype).index_add(0, made([1, 1, 0]), made([1, 2, 4], dtype=dtype))
    assert total.tolist() == [4, 3] and total.dtype.name == dtype


def test_erf_keeps_float16():
    close(made([0.5], dtype="float16").erf(), np.float16([math.erf(0.5)]))


@pytest.mark.parametrize("call", [tl.linalg.inv, tl.linalg.cholesky, lambda a: tl.linalg.solve(a, a)])
def test_a_singular_matrix_raises(call):
    with pytest.raises(tl.linalg.LinAlgError):
        call(made([[1.0, 2], [2, 4]]))


def test_solve_with_no_right_hand_sides():
    assert tl.linalg.solve(made(np.eye(2)[None]), made(np.ones((1, 2, 0)))).shape == (1, 2, 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda **o: tl.zeros(2, 3, **o),
        lambda **o: tl.ones((), dtype=tl.half, **o),
        lambda **o: tl.empty(2, 0, **o),
        lambda **o: tl.full((2,), 7, **o),
        lambda **o: tl.scalar_tensor(3, **o),
        lambda **o: tl.arange(5, 0, -2, **o),
        lambda **o: tl.arange(tl.tensor(0, **o), 1, tl.tensor(0.3, **o), **o),
        lambda **o: tl.linspace(0, 1, 5, **o),
        lambda **o: tl.eye(2, 3, **o),
        lambda **o: tl.tensor([tl.ones((), **o), 2], **o),
        lambda **o: tl.as_tensor(np.eye(2), **o),
        lambda **o: tl.tensor(tl.ones(2, **o)),
        lambda **o: tl.full_like(tl.ones(2, **o), 3),
        lambda **o: tl.ones(2, **o).new_zeros(3),
    ],
)
def test_generators(make):
    assert make(device="cuda").is_cuda
    close(make(device="cuda"), make(device="cpu"))


@pytest.mark.parametrize(
    "draw",
    [
        lambda **o: tl.rand(30, dtype=tl.half, device="cuda", **o),
        lambda **o: tl.randn(30, device="cuda", **o),
        lambda **o: tl.randint(-5, 5, (30,), device="cuda", **o),
        lambda **o: tl.randperm(30, device="cuda", **o),
        lambda **o: tl.zeros(30, device="cuda").exponential_(**o),
        lambda **o: tl.full((30,), 0.5, device="cuda").bernoulli(**o),
        lambda **o: tl.ones(30, device="cuda").multinomial(30, **o),
        lambda **o: tl.ones(30, device="cuda").multinomial(30, True, **o),
    ],
)
def test_a_seed_or_a_saved_state_repeats_the_draws(draw):
    tl.cuda.manual_seed(7)
    state, first = tl.get_rng_state(), draw()
    assert first.is_cuda and not first.equal(draw())
    tl.set_rng_state(state)
    assert first.equal(draw()) and first.equal(draw(generator=tl.Generator("cuda").manual_seed(7)))
