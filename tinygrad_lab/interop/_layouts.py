"""How results lie in memory. It changes no value, but dropout and `rand_like` draw in that order.

Where operands lie differently, as a transposed one and a plain one do, NumPy makes a plain result and
PyTorch follows the first operand.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays.devices import Array
from ..ops.arithmetic import Add, Div, Mul, Sub
from ._wrapping import package, wrap


def _axes_by_stride(shape: tuple[int, ...], operands: Sequence[Array]) -> list[int]:
    """From the widest stride down. For two axes, the first operand that moves along both decides."""
    strides = [np.broadcast_to(x, shape).strides for x in operands]

    def is_wider(a: int, b: int) -> bool | None:
        return next((s[a] > s[b] for s in strides if s[a] and s[b] and s[a] != s[b]), None)

    axes = list(range(len(shape)))
    for start in reversed(range(len(axes) - 1)):  # each axis sinks past those that are wider
        place = start
        for later in range(start + 1, len(axes)):
            if (sinks := is_wider(axes[later], axes[place])) is False:
                break
            if sinks:
                axes[place], axes[later], place = axes[later], axes[place], later
    return axes


def _laid_like(result: Array, operands: Sequence[Array]) -> Array:
    axes = _axes_by_stride(result.shape, operands)
    return np.ascontiguousarray(result.transpose(axes)).transpose(np.argsort(axes))


def _following_the_first(forward: Callable[..., Array]) -> Callable[..., Array]:
    """For the forward method of an op on two arrays."""

    @functools.wraps(forward)
    def call(op: Any, a: Array, b: Array) -> Array:
        result = forward(op, a, b)
        if type(a) is type(b) is np.ndarray and a.ndim > 1 and b.ndim > 1 and not a.flags.c_contiguous:
            return _laid_like(result, (a, b))
        return result

    return call


def _following_the_input(make: Callable[..., Any]) -> Callable[..., Any]:
    """For `zeros_like` and its kind."""

    @functools.wraps(make)
    def call(input: Any, *args: Any, **options: Any) -> Any:
        made = make(input, *args, **options)
        if not (made.is_cuda or input.is_cuda or input.is_contiguous() or "memory_format" in options):
            made.array = _laid_like(made.array, [input.array])
        return made

    return call


def lay_out_as_pytorch() -> None:
    for op in (Add, Sub, Mul, Div):
        wrap(op, "forward", _following_the_first)
    for name in ("empty_like", "full_like", "ones_like", "zeros_like"):
        wrap(package(), name, _following_the_input)
