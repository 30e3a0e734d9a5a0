"""The forward pass: run an op, and leave a node in the graph for the backward pass to find."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, ClassVar

from numpy import asarray, generic

from ..arrays.devices import Array, Wrapper
from ..arrays.promotion import promote
from ..arrays.quiet import quiet
from .graph import Node, Saved, Version
from .op import KERNELS, Op, Value
from .state import state

_shape = operator.attrgetter("shape")


class Traced(Wrapper):
    """A tensor, as far as backpropagation cares: an array and, if it needs a gradient, a node."""

    __slots__ = ("__dict__", "__weakref__", "version")
    version: Version
    node: Node | None
    tensor_class: ClassVar[type[Traced]]  # Tensor, which adds PyTorch's methods to this class

    @staticmethod
    def remember(tensors: Sequence[Any], arrays: Sequence[Array]) -> list[Saved]:
        """A Saved for each of these tensors. Tensor does this in tensors/pictures.py."""
        raise NotImplementedError


def wrap(array: Array, version: Version | None = None, kind: type | None = None) -> Any:
    """A Tensor around `array`, with no copy and no history."""
    tensor: Any = object.__new__(kind or Traced.tensor_class)
    tensor.array, tensor.version, tensor.node = array, version or Version(), None
    return tensor


def apply(op: Op, *operands: Value) -> Any:
    """Run an op on tensors, and record it. `a * b` is `apply(Mul(), a, b)`."""
    tensors, arrays = promote(op, operands, wrap)  # numbers become tensors, and all get one dtype
    output, rule = run(op, arrays)
    result = wrap(output)
    record(op, rule, tensors, arrays, result)
    return result


def run(op: Op, arrays: Sequence[Array]) -> tuple[Array, Any]:
    """`op.forward(*arrays)`, and what has its rule. `quiet` lets log(0) be -inf with no warning."""
    if op.check_first:
        op.infer_shape(*map(_shape, arrays))
    kernel = KERNELS.get(type(op))
    try:
        output, rule = quiet().run(kernel, op, *arrays) if kernel else (quiet().run(op.forward, *arrays), op)
    except (ValueError, IndexError):
        op.infer_shape(*map(_shape, arrays))  # if the shapes are at fault, this explains how
        raise
    if isinstance(output, generic):  # NumPy turns a 0-d result into a number
        return asarray(output), rule
    if op.pure and not (op.elementwise or op.view or output.flags.c_contiguous):
        return output.copy(), rule  # as in PyTorch, a new result lies in memory row by row
    return output, rule


def record(op: Op, rule: Any, tensors: Sequence[Traced], arrays: Sequence[Array], result: Traced) -> None:
    """Give the result a node if an operand needs a gradient. Keep only what those gradients read."""
    inputs: list[Node | None] = []
    residuals, values, is_needed = {}, [*arrays, result.array], False
    for i, tensor in enumerate(tensors if state.grad_enabled else ()):  # under no_grad, none is needed
        reads = op.reads[i]
        source = None if reads is None else tensor.node
        inputs.append(source)
        if source is not None:
            is_needed = True
            for k in reads:  # type: ignore[union-attr]
                residuals[k] = values[k]
    if is_needed and result.array.dtype.kind == "f":  # whole numbers have no gradient
        result.node = Node(op, rule, inputs, result.remember([*tensors, result], values), residuals)
    for listener in state.listeners:
        listener.on_op(op, tensors, arrays, result)
