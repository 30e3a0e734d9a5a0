"""Every tensor and model in these tests is made here, on the device that `tests.devices` names."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.parity import agree, close, numpy, pull, tensor_of


def make(values, lib=tl, dtype=None, grad=False):
    """A tensor from an array, or from a list, whose floats become float32."""
    array = np.array(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray) and array.dtype.kind == "f":
        array = array.astype("float32")
    return tensor_of(lib, array).requires_grad_(grad)


def noise(*shape, seed=0, dtype="float64"):
    return np.array(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def ones(*shape):
    return make(np.ones(shape, "float32"))


def placed(module):
    return module.to(devices.current) if isinstance(module, tl.nn.Module) else module


def twins(torch, build, *first_inputs):
    """build(lib) on both libraries, in float64, with ours loaded from PyTorch's state_dict."""
    ours, theirs = placed(build(tl)).double(), build(torch).double()
    if first_inputs:  # for a lazy layer
        theirs(*(make(x, torch) for x in first_inputs))
    with torch.no_grad():
        for k, p in enumerate(theirs.parameters()):
            p.copy_(make(noise(*p.shape, seed=k) / 3, torch))
    assert not any(ours.load_state_dict(theirs.state_dict()))
    return ours, theirs


def flat(result):
    return [y for x in result for y in flat(x)] if isinstance(result, tuple | list) else [result]


def same_program(torch, program):
    """program(lib) gives the same tensors, and the same other values, on both libraries."""
    for k, (a, b) in enumerate(zip(flat(program(tl)), flat(program(torch)), strict=True)):
        if torch.is_tensor(b):
            close(a, b, f"result {k}")
        else:
            assert not tl.is_tensor(a) and a == b, f"result {k}"


def same_state(ours, theirs, tolerance=None):
    assert list(ours) == list(theirs)
    for name in theirs:
        close(ours[name], theirs[name], name, tolerance)


def identical(a, b):
    np.testing.assert_array_equal(numpy(a), numpy(b), strict=True)


def same_function(torch, name, *inputs, order=2, **options):
    """F.name(*inputs, **options) on both libraries. Arrays among the options get no gradient."""

    def call(lib, *tensors):
        fixed = {key: tensor_of(lib, x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
        return getattr(lib.nn.functional, name)(*tensors, **fixed)

    agree(torch, call, *inputs, order=order)


def same_call(torch, ours, theirs, *inputs, **options):
    """One call of twin modules: the same outputs, gradients and new state."""
    found = []
    for lib, module in ((tl, ours), (torch, theirs)):
        tensors = [make(x, lib, grad=x.dtype.kind == "f") for x in inputs]
        fixed = {key: make(x, lib) if isinstance(x, np.ndarray) else x for key, x in options.items()}
        with tl.convention("pytorch"):
            result = module(*tensors, **fixed)
        outputs = [y for y in (result if isinstance(result, tuple) else [result]) if y is not None]
        leaves = [x for x in (*tensors, *module.parameters()) if x.requires_grad]
        found.append([*outputs, *pull(lib, outputs, leaves)])
    for k, (a, b) in enumerate(zip(*found, strict=True)):
        close(a, b, f"result {k}")
    same_state(ours.state_dict(), theirs.state_dict())


def refuses(error, words, call):
    """The call raises, with each of the words in its message."""
    with pytest.raises(error) as caught:
        call()
    for word in words:
        assert word in str(caught.value)
