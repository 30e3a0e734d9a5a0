"""The comparison with PyTorch can fail."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.parity import agree


@pytest.mark.parametrize(
    "function",
    [
        lambda lib, x: x + 1e-6 * (lib is tl),
        lambda lib, x: x.float() if lib is tl else x,
        lambda lib, x: x * x.detach() if lib is tl else x * x,
        lambda lib, x: x.reshape(7),  # both raise, and the test did not say that they might
    ],
)
def test_a_difference_or_a_refusal_fails(torch, function):
    with pytest.raises(AssertionError):
        agree(torch, function, np.arange(3.0))


@pytest.mark.may_refuse("invalid for input")
def test_a_refusal_must_be_the_one_named_and_ours_too(torch):
    agree(torch, lambda lib, x: x, np.arange(3.0))
    agree(torch, lambda lib, x: x.reshape(7), np.arange(3.0))
    with pytest.raises(AssertionError):
        agree(torch, lambda lib, x: x.sum(5), np.arange(3.0))
    with pytest.raises(pytest.fail.Exception):
        agree(torch, lambda lib, x: x if lib is tl else x.reshape(7), np.arange(3.0))
