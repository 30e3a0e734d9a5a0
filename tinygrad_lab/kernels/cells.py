"""Ops that work cell by cell, where NumPy's obvious routine is not its quickest."""

import math

import numpy as np

from ..arrays.devices import Array, xp
from ..core.op import Op
from ..ops.kinks import Gate, Relu
from ..ops.powers import Power
from .registry import kernel


def select(values: Array, mask: Array, out: np.ndarray | None = None) -> Array:
    """`where(mask, values, 0)`. All-zero bits are the float 0, so multiply the bits by 0 or 1."""
    if type(values) is not np.ndarray:
        return xp(values).where(mask, values, 0)
    bits = f"i{values.itemsize}"
    if out is None and 0 in values.strides and mask.shape == values.shape:
        out = np.empty_like(mask, values.dtype)  # a broadcast has no memory order of its own
    product = np.multiply(values.view(bits), mask, out=None if out is None else out.view(bits))
    return product.view(values.dtype)


@kernel(Gate)
def _gate(op: Gate, x: Array, switch: Array) -> tuple[Array, Op]:
    return select(x, switch if switch.dtype.kind == "b" else switch != 0), op


@kernel(Relu)
def _relu(op: Relu, x: Array) -> tuple[Array, Op]:
    """clip is slower to start than maximum with a number, but then three times as quick."""
    return xp(x).clip(x, 0, math.inf) if x.size > 4096 and x.dtype.kind == "f" else op.forward(x), op


@kernel(Power)
def _power(op: Power, x: Array) -> tuple[Array, Op]:
    """The cube in GELU's tanh form. NumPy's own is many times slower."""
    return x * x * x if op.exponent == 3 else x**op.exponent, op
