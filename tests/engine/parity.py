"""Run one function on this engine and on PyTorch, and compare value, shape, dtype and gradients."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import strategies as st

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import signed

TOLERANCE = {"float64": 1e-8, "float32": 2e-4, "float16": 1e-2}
TIED = [-2.0, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 1.0, 2.0, 3.0]
EXTREME = [*TIED, 1e-20, -1e-20, 30.0, -95.0, 900.0, np.inf, -np.inf, np.nan]


def shapes(least=0, most=3):
    return st.lists(st.sampled_from([2, 3, 1, 3, 4, 0]), min_size=least, max_size=most).map(tuple)


@st.composite
def arrays(draw, shape=None, dtypes=("float64", "float32"), values=TIED):
    """Distinct values, or a few that repeat; laid out in order, transposed, or with gaps."""
    shape = draw(shapes()) if shape is None else shape
    rng, dtype = np.random.default_rng(draw(st.integers(0, 2**16))), draw(st.sampled_from(dtypes))
    cells = rng.choice(values, shape) if draw(st.booleans()) else rng.uniform(-3, 3, shape)
    array = np.array(abs(cells) if dtype == "uint8" else cells > 0 if dtype == "bool" else cells).astype(
        dtype
    )
    layout = draw(st.sampled_from(["rows", "columns", "gaps"])) if shape else "rows"
    return (
        array
        if layout == "rows"
        else array.copy("F")
        if layout == "columns"
        else array.repeat(2, -1)[..., ::2]
    )


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(draw(st.sampled_from([size, size, 1])) for size in kept)


def axis(x):
    return st.integers(-max(x.ndim, 1), max(x.ndim, 1) - 1)


def axes(x):
    return st.lists(axis(x), min_size=1, unique_by=lambda k: k % max(x.ndim, 1)).map(tuple)


def tensor_of(lib, array):
    """A tensor with the array's values and memory layout."""
    gaps = array.ndim and array.size and not (array.flags.c_contiguous or array.flags.f_contiguous)
    made = lib.from_numpy(array.repeat(2, -1) if gaps else array.copy("K"))
    made = made.to(devices.current) if lib is tl else made
    return made[..., ::2].detach() if gaps else made


def numpy(x):
    return np.asarray(x.detach().cpu().clone().numpy() if hasattr(x, "detach") else x)


def close(ours, theirs, what="value", tolerance=None):
    ours, theirs = numpy(ours), numpy(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), what
    tolerance = tolerance or TOLERANCE.get(theirs.dtype.name, 0)
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=what)


def pull(lib, outputs, leaves, create_graph=True):
    """The leaves' gradients under an uneven seed, with zeros for the unused."""
    outputs = [y for y in outputs if getattr(y, "requires_grad", False)]
    if not outputs:
        return [lib.zeros_like(x) for x in leaves]
    seeds = [tensor_of(lib, np.array(signed(*y.shape) + 1.5)).to(y.dtype) for y in outputs]
    return lib.autograd.grad(outputs, leaves, seeds, True, create_graph, materialize_grads=True)


def _run(lib, function, inputs, order):
    tensors = [tensor_of(lib, x) if isinstance(x, np.ndarray) else x for x in inputs]
    leaves = [x.requires_grad_() for x in tensors if order and lib.is_tensor(x) and x.is_floating_point()]
    result = function(lib, *tensors)
    found = [list(result) if isinstance(result, tuple | list) else [result]]
    for _ in range(order if leaves else 0):
        found.append(pull(lib, found[-1], leaves))
    return found, leaves


@dataclass
class Tally:
    """What `agree` did in the running test. conftest.py fails a test in which it compared nothing."""

    may_refuse: str | None = None  # the pattern in the test's `may_refuse` marker
    compared: int = 0
    refused: int = 0


tally = Tally()


def agree(torch, function, *inputs, order=2):
    """function(lib, *tensors) gives the same on both.

    PyTorch may raise only what the test's `may_refuse` marker names, and then we must raise too.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            theirs, _ = _run(torch, function, inputs, order)
        except (RuntimeError, IndexError, ValueError) as error:
            assert tally.may_refuse and re.search(tally.may_refuse, str(error)), f"PyTorch refuses: {error}"
            tally.refused += 1
            if not isinstance(error, NotImplementedError):  # that is a gap in PyTorch, and no rule
                both_refuse(torch, function, *inputs)
            return
    tally.compared += 1
    with tl.convention("pytorch"), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        ours, leaves = _run(tl, function, inputs, order)
    floats = [x.dtype.name for x in inputs if isinstance(x, np.ndarray) and x.dtype.kind == "f"]
    loosest = max((TOLERANCE[name] for name in floats), default=None)
    defined = all(np.isfinite(numpy(y)).all() for y in theirs[0]) if order == 2 else True
    for level, (mine, truth) in enumerate(zip(ours, theirs, strict=True)):
        for a, b in zip(mine, truth, strict=True):
            if level == 0 and leaves and hasattr(b, "requires_grad"):
                assert a.requires_grad == b.requires_grad
            if level == 2:  # at a singular point PyTorch's second derivative is often 0 * inf
                a, b = (np.where(np.isfinite(numpy(b)) & defined, numpy(x), 0) for x in (a, b))
            close(a, b, f"derivative {level}", loosest)
    if len(ours) > 1:  # `pull` ran the rules on Tensors; now run them on raw arrays
        outputs = [y for y in ours[0] if getattr(y, "requires_grad", False)]
        seeds = [tensor_of(tl, np.array(signed(*y.shape) + 1.5)) for y in outputs]
        for a, b in zip(tl.autograd.grad(outputs, leaves, seeds, materialize_grads=True), theirs[1]):
            close(a, b, "first derivative on arrays", loosest)


def both_refuse(torch, function, *inputs):
    """function(lib, *tensors) raises the same type of error on both."""
    with pytest.raises((RuntimeError, IndexError, ValueError)) as theirs:
        _run(torch, function, inputs, 0)
    with pytest.raises(theirs.type):
        _run(tl, function, inputs, 0)
