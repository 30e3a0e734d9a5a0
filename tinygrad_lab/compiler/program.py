"""A program is a flat list of equations, such as `c = mul(a, b)`.

Each value is made once and never changes, so equal equations give equal values, and their order matters
only where one needs another's result. A write in place becomes a new value. Which input takes which
value at the end is listed in `writes`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays.devices import Array, Shape, device_of
from ..core.op import NO_GRADIENT, Op
from ..core.sweep import fit
from ..ops.random import Draw


@dataclass(eq=False)
class Var:
    """A value: its type is known, and its numbers too if it is a constant."""

    name: str
    shape: Shape
    dtype: np.dtype
    device: str = "cpu"
    constant: Array = None

    @classmethod
    def like(cls, array: Array, name: str, is_constant: bool = False) -> Var:
        return cls(name, array.shape, array.dtype, device_of(array).type, array if is_constant else None)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def type(self) -> tuple[Shape, np.dtype, str]:
        return self.shape, self.dtype, self.device

    def __str__(self) -> str:
        return f"{self.constant.item():.6g}" if self.constant is not None and not self.shape else self.name


@dataclass(frozen=True, eq=False)
class Equation:
    """outputs = op(*inputs). Most have one output. An optimizer's has one for each thing it changes."""

    number: int  # its place in the captured program, which it keeps through every pass
    op: Any
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    phase: str = "forward"  # or "backward", or "update"
    tracked: tuple[bool, ...] = ()  # for each input: could a gradient flow back to it?

    @property
    def output(self) -> Var:
        return self.outputs[0]

    @property
    def has_effect(self) -> bool:
        """Does it matter that it runs, even if nothing reads its result?"""
        return isinstance(self.op, Draw | Check)

    def renamed(self, same: Mapping[Var, Var]) -> Equation:
        if not any(var in same for var in self.inputs):
            return self
        return replace(self, inputs=tuple(same.get(var, var) for var in self.inputs))

    def __str__(self) -> str:
        results = ", ".join(f"{var}: {var.dtype}{list(var.shape)}" for var in self.outputs)
        return f"{results}{' = ' * bool(results)}{self.op.name}({', '.join(map(str, self.inputs))})"


@dataclass(frozen=True)
class Program:
    inputs: Sequence[Var]
    equations: Sequence[Equation]
    outputs: Sequence[Var]
    writes: Mapping[Var, Var]  # an input, and the value that is left in its memory
    reasons: Mapping[int, str] = field(default_factory=dict)  # by number: what the last pass did to each

    @property
    def results(self) -> list[Var]:
        return [*self.outputs, *self.writes.values()]

    def constants(self) -> Iterator[Var]:
        used = (var for each in (*(e.inputs for e in self.equations), self.results) for var in each)
        return (var for var in dict.fromkeys(used) if var.constant is not None)

    def rewritten(
        self, equations: Sequence[Equation], reasons: Mapping[int, str], same: Mapping[Var, Var] | None = None
    ) -> Program:
        """With other equations. `same` has, for each value that is gone, the one that stands for it."""
        same = same or {}
        writes = {target: same.get(var, var) for target, var in self.writes.items()}
        writes = {target: var for target, var in writes.items() if var is not target}
        return Program(self.inputs, equations, [same.get(var, var) for var in self.outputs], writes, reasons)

    def __str__(self) -> str:
        lines = [f"input {var}: {var.dtype}{list(var.shape)}" for var in self.inputs]
        lines += [*map(str, self.equations), *(f"write {new} to {old}" for old, new in self.writes.items())]
        return "\n".join([*lines, f"return {', '.join(map(str, self.outputs))}"])


class Check:
    """A test that raises if it fails, as of a label's range. It has no result."""

    name = "check"

    def __init__(self, test: Callable[..., None]) -> None:
        self.test = test


class Gradient:
    """The whole rule of a fused op. Its inputs are g, the op's operands and the op's result.

    Its outputs are the gradients of the `wanted` operands, in their shapes and dtypes.
    """

    def __init__(self, of: Op, wanted: Sequence[int]) -> None:
        self.of, self.wanted, self.name = of, tuple(wanted), f"{of.name}_gradient"

    def __call__(self, grad: Any, *values: Any) -> list[Any]:
        """By the plain rule, on arrays or on tensors."""
        *operands, output = values
        return self.fitted(self.of.gradients(self.wanted, grad, operands, output), grad, operands)

    def fitted(self, parts: Sequence[Any], grad: Any, operands: Sequence[Any]) -> list[Any]:
        """Each in memory of its own, though a rule may hand g straight on."""
        assert not any(part is NO_GRADIENT for part in parts)
        parts = [fit(self.of, part, operands[i]) for i, part in zip(self.wanted, parts)]
        return [part * 1 if part is grad else part for part in parts]


class NotCapturedError(RuntimeError):
    """The function does something that a program cannot hold. `fullgraph=True` raises this."""
