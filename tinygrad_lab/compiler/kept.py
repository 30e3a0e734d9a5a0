"""The two halves of a kernel that keeps work from its forward pass for its gradient."""

from collections.abc import Sequence
from typing import Any

from ..arrays.devices import Array
from ..arrays.placeholder import Placeholder
from ..core.op import Op
from .program import Gradient, Var


class Keeping:
    """Gives the op's result, and then what the kernel kept."""

    def __init__(self, of: Op, kernel: Any) -> None:
        self.of, self.name, self.run = of, of.name, kernel.run
        self.keeps_result = kernel.keeps_result

    def __call__(self, *arrays: Array) -> tuple[Array, Any]:
        return self.run(self.of, *arrays)


class KeptGradient:
    """Takes what was kept, g, and the operands that the rule reads. Gives the wanted gradients."""

    def __init__(self, gradient: Gradient, operands: Sequence[Var]) -> None:
        self.gradient, self.name, op = gradient, gradient.name, gradient.of
        self.read = sorted({k for i in gradient.wanted for k in op.reads[i] or ()})
        self._shapes = [Placeholder() for _ in operands]
        for shape, var in zip(self._shapes, operands):
            shape.shape, shape.dtype = var.shape, var.dtype

    def __call__(self, kept: Any, grad: Array, *arrays: Array) -> list[Array]:
        operands, (op, wanted) = list(self._shapes), (self.gradient.of, self.gradient.wanted)
        for k, array in zip(self.read, arrays):
            operands[k] = array
        if kept is op or kept.residuals is None:  # the kernel left these numbers to the plain rule
            return self.gradient.fitted(op.gradients(wanted, grad, operands, None), grad, operands)
        return self.gradient.fitted(kept.backward(wanted, grad, operands), grad, operands)
