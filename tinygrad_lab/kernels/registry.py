"""How kernels are registered, and switched on and off."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..arrays.devices import Array, Wrapper
from ..core.op import KERNELS, Op, Value, Values
from ..modes import Block

K = TypeVar("K")

OFFERED: dict[Any, Callable[..., Any]] = {}  # every kernel. KERNELS has those that are in use
_IN_PLACE: dict[type, Callable[..., Any]] = {}
_AT_START = os.environ.get("TINYGRAD_LAB_KERNELS") != "0"


class use_kernels(Block):
    """Turn the fast kernels on or off, in all threads: for good as a plain call, or for a `with` block.

    They start on, unless the environment variable TINYGRAD_LAB_KERNELS is 0.
    """

    def __init__(self, mode: bool) -> None:
        self.close = functools.partial(KERNELS.update, OFFERED) if KERNELS else KERNELS.clear
        KERNELS.update(OFFERED) if mode else KERNELS.clear()

    def __enter__(self) -> Any:
        pass


def kernel(*ops: Any) -> Callable[[K], K]:
    """Register a function `(op, *arrays) -> (result, rule)`, or a FastRule, for exactly these classes.

    A subclass may override anything, so it runs its own methods.
    """

    def register(offer: Any) -> Any:
        for op in ops:
            OFFERED[op] = getattr(offer, "run", offer)
        KERNELS.update(OFFERED if _AT_START else {})
        return offer

    return register


def in_place_kernel(*ops: type) -> Callable[[K], K]:
    """Register a function `(op, *arrays) -> rule` that leaves the result in its first operands."""

    def register(function: Any) -> Any:
        _IN_PLACE.update(dict.fromkeys(ops, function))
        return function

    return register


def in_place(op: Op) -> Callable[..., Any] | None:
    return _IN_PLACE.get(type(op)) if KERNELS else None


class FastRule:
    """One call of an op, as a kernel with a backward pass of its own. It stands in for the op in its node.

    `forward` may leave `residuals`: arrays that the plain rule would have to compute again.
    """

    keeps_result = False  # is the result itself a residual? Then `forward` must be able to run again
    residuals: Any = ()  # None once they are released, or where only the plain rule will do
    nbytes = 0  # what they take, beside the result

    def __init__(self, op: Any) -> None:
        self.op = op

    @classmethod
    def run(cls, op: Op, *arrays: Array) -> tuple[Array, Any]:
        rule = cls(op)
        if not rule.serves(*arrays):
            return op.forward(*arrays), op
        result = rule.forward(*arrays)
        rule.nbytes = sum([array.nbytes for array in rule.residuals or () if array is not result])
        return result, rule

    def serves(self, *arrays: Any) -> bool:
        return True

    def forward(self, *arrays: Any) -> Array:
        return self.op.forward(*arrays)

    def backward(self, wanted: Sequence[int], grad: Array, operands: Values) -> Values:
        raise NotImplementedError

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        for value in (grad, *operands):
            if isinstance(value, Wrapper):  # a derivative of this gradient may follow, so it must be recorded
                return self.op.gradients(wanted, grad, operands, output)
        if self.keeps_result and (self.residuals is None or output.changed or output.version.exposed):
            self.forward(*operands)
        if self.residuals is None:
            return self.op.gradients(wanted, grad, operands, output)
        return self.backward(wanted, grad, operands)

    def release(self) -> None:
        self.residuals = None if self.residuals else self.residuals
