"""Rearranging and indexing, against PyTorch."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lab as tl
from tests.engine.parity import agree, arrays, axes, axis, broadcastable, shapes

# Each takes the library, a tensor, two of its axes and a number from -2 to 3.
MOVES = {
    "reshape": lambda t, x, i, j, n: (t.reshape(x, x.shape[::-1]), x.reshape(-1), x.reshape(1, -1, 1)),
    "reshape_by": lambda t, x, i, j, n: x.reshape(n, -1),
    "view": lambda t, x, i, j, n: x.view(-1),
    "flatten": lambda t, x, i, j, n: (t.flatten(x), x.flatten(i, j)),
    "squeeze": lambda t, x, i, j, n: (x.squeeze(), t.squeeze(x, i), x.squeeze((j,))),
    "unsqueeze": lambda t, x, i, j, n: t.unsqueeze(x, n),
    "transpose": lambda t, x, i, j, n: (t.transpose(x, i, j), x.T, x.movedim(i, j), x.contiguous()),
    "t": lambda t, x, i, j, n: t.t(x),
    "mT": lambda t, x, i, j, n: x.unsqueeze(0).mT,
    "expand": lambda t, x, i, j, n: x.expand(2, *[3 if size == 1 else -1 for size in x.shape]),
    "broadcast_to": lambda t, x, i, j, n: t.broadcast_to(x, (2, 3, 3)),
    "repeat": lambda t, x, i, j, n: x.repeat(2, abs(n), 1),
    "tile": lambda t, x, i, j, n: t.tile(x, (abs(n), 2)),
    "repeat_interleave": lambda t, x, i, j, n: t.repeat_interleave(x, abs(n)),
    "repeat_each": lambda t, x, i, j, n: x.repeat_interleave(t.arange(x.shape[i] if x.ndim else 1), i),
    "flip": lambda t, x, i, j, n: (t.flip(x, (i,)), x.flip(j)),
    "roll": lambda t, x, i, j, n: (t.roll(x, n), x[None].roll((n, 1), (i, j))),
    "tril": lambda t, x, i, j, n: (t.tril(x, n), t.triu(x, n)),
    "diag": lambda t, x, i, j, n: t.diag(x, n),
    "diagonal": lambda t, x, i, j, n: t.diagonal(x, n, i, j),
    "cat": lambda t, x, i, j, n: t.cat([x, x.double() * x, x], i),
    "stack": lambda t, x, i, j, n: t.stack((x, x * x), n),
    "split": lambda t, x, i, j, n: t.split(x[None], abs(n) + 1, i),
    "sections": lambda t, x, i, j, n: x[None].split([1, 0, 2], i),
    "chunk": lambda t, x, i, j, n: t.chunk(x[None], n, i),
    "unbind": lambda t, x, i, j, n: t.unbind(x, i),
    "narrow": lambda t, x, i, j, n: t.narrow(x, i, n, 2),
    "unfold": lambda t, x, i, j, n: x.unfold(i, 2, n),
    "meshgrid": lambda t, x, i, j, n: t.meshgrid(
        x.flatten(), x.sum(), x.flatten()[:2], indexing=["ij", "xy"][n % 2]
    ),
    "nonzero": lambda t, x, i, j, n: (x.nonzero(), *t.where(x > 0)),
}


@pytest.mark.may_refuse("[dD]im|shape|size|range|matrices|1D or 2D|greater than 0|must be > 0")
@pytest.mark.parametrize("name", MOVES)
@settings(max_examples=30)
@given(data=st.data(), x=arrays(), n=st.integers(-2, 3))
def test_move(torch, name, data, x, n):
    agree(torch, MOVES[name], x, data.draw(axis(x)), data.draw(axis(x)), n)


@given(data=st.data(), x=arrays())
def test_permute_and_flip(torch, data, x):
    order = [k - x.ndim * data.draw(st.booleans()) for k in data.draw(st.permutations(range(x.ndim)))]
    dims = data.draw(axes(x))
    agree(torch, lambda lib, x: (lib.permute(x, order), x.flip(dims)), x)


@st.composite
def keys(draw, shape):
    """Any mix of integers, slices, None, ..., lists, index tensors and masks."""
    bound, parts, used = st.none() | st.integers(-4, 4), [], 0
    while used < len(shape) and draw(st.integers(0, 6)):
        size, rng = shape[used], np.random.default_rng(draw(st.integers(0, 99)))
        kind = draw(st.sampled_from(["int", "slice", "list", "array", "mask", "none"] if size else ["slice"]))
        span = draw(st.integers(1, 2)) if kind == "mask" else kind != "none"
        parts.append({
            "int": lambda: int(rng.integers(-size, size)),  # noqa: B023
            "slice": lambda: slice(draw(bound), draw(bound), draw(st.sampled_from([None, 2]))),
            "list": lambda: rng.integers(-size, size, 2).tolist(),  # noqa: B023
            "array": lambda: rng.integers(-size, size, draw(st.sampled_from([(), (2,), (3, 1), (0,)]))),  # noqa: B023
            "mask": lambda: rng.random(shape[used : used + span]) < 0.6,  # noqa: B023
            "none": lambda: None,
        }[kind]())  # fmt: skip
        used += span
    if draw(st.booleans()):
        parts.insert(draw(st.integers(0, len(parts))) if used >= len(shape) else len(parts), ...)
    return [np.array(part) if isinstance(part, np.generic) else part for part in parts]


@pytest.mark.may_refuse("could not be broadcast")
@settings(max_examples=300)
@given(data=st.data(), x=shapes(most=4).flatmap(arrays))
def test_read_and_write_with_any_key(torch, data, x):
    key = data.draw(keys(x.shape))
    agree(torch, lambda lib, x, *key: x[key], x, *key)
    try:
        cells = torch.arange(x.size).reshape(x.shape)[tuple(key)]
    except IndexError:
        return

    def written(lib, x, value, *key):
        y = x * x
        y[key] = value
        return y

    agree(torch, written, x, 7.0, *key)
    if len(cells.unique()) == cells.numel():  # PyTorch leaves a repeated write open
        value = data.draw(arrays(data.draw(broadcastable(tuple(cells.shape))), dtypes=[x.dtype.name]))
        agree(torch, written, x, value, *key)


def test_a_repeated_write_gives_the_gradient_to_the_value_that_stayed():
    y, new = tl.zeros(2), tl.tensor([5.0, 7.0], requires_grad=True)
    y[[0, 0]] = new
    y.sum().backward()
    assert (y.tolist(), new.grad.tolist()) == ([7, 0], [0, 1])


@settings(max_examples=60)
@given(data=st.data(), x=arrays(), seed=st.integers(0, 99))
def test_gather_scatter_and_their_relatives(torch, data, x, seed):
    dim, rng = data.draw(axis(x)), np.random.default_rng(seed)
    size = x.shape[dim] if x.ndim else 1
    if not size:
        return
    shape = [3 if k == dim % x.ndim else data.draw(st.integers(min(n, 1), n)) for k, n in enumerate(x.shape)]
    index, src = np.array(rng.integers(0, size, shape)), data.draw(arrays(tuple(shape), [x.dtype.name]))
    agree(torch, lambda t, x, i, s: (t.gather(x, dim, i), t.scatter_add(x, dim, i, s)), x, index, src)
    agree(torch, lambda t, x, i: t.scatter(x, dim, i, 2.5), x, index)
    order = np.array(np.argsort(x, dim) if x.ndim else 0)
    agree(torch, lambda t, x, i: t.scatter(x, dim, i, x * x), x, order)
    rows = rng.integers(0, size, 3 if x.ndim else 1)
    agree(torch, lambda t, x, i: t.index_add(x, dim, i, t.index_select(x, dim, i) ** 2, alpha=2), x, rows)


@pytest.mark.parametrize("bad", [-1, 3])
@pytest.mark.parametrize("name", ["gather", "index_select"])
def test_an_index_out_of_range_is_named(name, bad):
    with pytest.raises(IndexError, match=rf"index {bad} is out of bounds.*0 to 2"):
        getattr(tl, name)(tl.ones(3), 0, tl.tensor([0, bad]))


def test_raw_operands_and_indices_are_copied_on_entry():
    x, index, scale = tl.tensor([1.0, 2.0, 3.0], requires_grad=True), np.array([0, 0]), np.array([1.0, 10.0])
    y = scale * x[index]
    index[:], scale[:] = 2, 0
    y.sum().backward()
    assert x.grad.tolist() == [11, 0, 0]


def test_a_shape_is_a_size_and_still_a_tuple(torch):
    for lib in (tl, torch):
        shape = lib.zeros(8, 2, 3).size()
        assert isinstance(shape, tuple) and shape == (8, 2, 3) and {shape: 1}[8, 2, 3] and shape.numel() == 48
        assert all(isinstance(x, lib.Size) for x in (shape[1:], shape + (1,), shape * 2))
        assert lib.FloatTensor(shape).shape == lib.Tensor(shape).shape == shape
        assert lib.LongTensor(shape[1:]).shape == (2, 3)
        assert lib.tensor(shape).tolist() == lib.Tensor(tuple(shape)).tolist() == [8, 2, 3]


def test_a_list_of_index_tensors_warns_that_pytorch_differs():
    x, i, j = tl.arange(9).reshape(3, 3), tl.tensor([0, 1]), tl.tensor([2, 2])
    with pytest.warns(UserWarning, match="PyTorch reads it as") as caught:
        assert x[[i, j]].tolist() == x.numpy()[np.array([[0, 1], [2, 2]])].tolist()
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="PyTorch reads it as") as caught:
        x[[i, j]] = 0
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert x[[0, 1]].shape == x[i, :].shape == (2, 3)
