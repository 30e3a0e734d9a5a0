"""An op: a function of arrays together with its gradient rule.

Write L for the loss, y = f(a, b, ...) for the op, and g for ∂L/∂y. The chain rule says

    ∂L/∂a = g · ∂y/∂a

so an op needs to know nothing about the rest of the program: given g, it returns ∂L/∂a.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import Array, Wrapper
from ..traits import Traits

# A rule runs on bare arrays for a first derivative. For higher ones the same rule runs on Tensors,
# so that its own steps are recorded. It may use whatever both have: operators and other ops.
Value = Any
Values = Sequence[Value]
Reads = tuple[tuple[int, ...] | None, ...]

OUTPUT = -1  # in `reads`: the op's result
NO_GRADIENT = object()  # what a rule returns to say that nothing flows to an operand

# A kernel is a faster way to the same numbers, for one class of op. Given the op and its operands, it
# returns the result and whatever should answer `gradients`: the op, or a faster stand-in for it.
KERNELS: dict[Any, Callable[..., Any]] = {}


class Op(Traits):
    """To add an op, declare `reads`, then write `forward` and `backward`. Its Traits are all optional."""

    # One entry per operand: the values that its gradient reads (operand numbers, or OUTPUT), or None
    # if it gets no gradient. Only these are kept for backward: they are the op's *residuals*.
    reads: Reads = ()

    def forward(self, *arrays: Any) -> Array:
        """The result, from bare arrays, which it must leave unchanged."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        """This op's *rule*: the gradient of operand `i` (0 for a, 1 for b), given the result's."""
        raise NotImplementedError(f"{type(self).__name__} needs a backward method.")

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        """The gradients of the `wanted` operands. Override this instead if they can share work."""
        results = []
        for i in wanted:
            results.append(self.backward(i, grad, operands, output))
        return results

    def __call__(self, *operands: Value) -> Value:
        """Compute the op. If an operand is a Tensor, so is the result, and the op is recorded."""
        for operand in operands:
            if isinstance(operand, Wrapper):  # a Tensor: this leads to `apply`, in record.py
                return operand.__tensor_op__(self, operands)  # type: ignore[attr-defined]
        kernel = KERNELS.get(type(self))
        return kernel(self, *operands)[0] if kernel else self.forward(*operands)

    @property
    def arity(self) -> int:
        return len(self.reads)


class Elementwise(Op):
    """An op that works cell by cell, after *broadcasting*: in (3,) + (2, 3), the 3 cells serve both rows."""

    elementwise = True
