"""An op: a function of arrays together with its gradient rule.

Write L for the loss, y = f(a, b, ...) for the op, and g for ∂L/∂y. The chain rule says

    ∂L/∂a = g · ∂y/∂a

so an op needs to know nothing about the rest of the program: given g, it returns ∂L/∂a.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .backend import Array, Shape
from .errors import ShapeError

# A rule runs on raw arrays for a first derivative. For higher ones the same rule runs on Tensors,
# so that its own steps are recorded. It may use whatever both have: operators and other ops.
Value = Any
Values = Sequence[Value]
Reads = tuple[tuple[int, ...] | None, ...]

OUTPUT = -1  # in `reads`: the op's result


class Traced:
    """What ops know of a Tensor: it wraps an array, and it can record an op."""

    _array: Array
    _apply: ClassVar[Callable[..., Any]]
    _apply_foreign: ClassVar[Callable[..., Any]]

    @staticmethod
    def _differentiate(op: Op, wanted: Sequence[int], grad: Value, operands: Values) -> Values:
        raise NotImplementedError


def raw(value: Value) -> Array:
    """The bare array, for what a rule treats as constant, such as the mask of who won a maximum."""
    return value._array if isinstance(value, Traced) else value


class Op:
    """Subclass this to add an op: declare `reads`, then write `forward` and `backward`."""

    # One entry per operand: the values that its gradient reads (operand numbers, or OUTPUT), or None
    # if it gets no gradient. Only what is listed is kept for backward.
    reads: Reads = ()

    # What the visualizer says. {a}, {b}, {c} name the operands ({x} is {a}), {y} the result, and
    # any other field is an attribute of the op.
    name = "op"
    formula = ""
    rules: tuple[str, ...] = ()  # each operand's gradient
    sentence = ""

    promoted = slice(None)  # the operands that are brought to one dtype: not masks or indices
    floating = False  # do integers become floats first, as in exp?
    elementwise = False  # does each cell of the result depend only on the same cell of each operand?
    linear = False  # is the op linear in its promoted operands, taken together?
    view = False  # may the result share the first operand's memory?
    check_first = False  # must `infer_shape` run before `forward`? By default, if the op has its own
    ties: str | None = None  # the tie rule, if the op has one
    definition: Callable[..., Value] | None = None  # for a fused op: the same function in plain ops

    _built_in = False  # is it one of this library's own?
    _slices = False  # is the result a view of some of the operand's cells, as of a slice?
    _takes_notes = False  # see `Noting` in ops/fused.py

    def __init_subclass__(cls) -> None:
        cls._built_in = cls.__module__.startswith("tinygrad_lab.ops.")
        cls._slices &= cls._built_in  # a user's subclass may have a rule of its own
        if "infer_shape" in vars(cls) and "check_first" not in vars(cls):
            cls.check_first = True
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    def __call__(self, *operands: Value) -> Value:
        """Compute the op. If an operand is a Tensor, so is the result, and the op is recorded."""
        for operand in operands:
            if isinstance(operand, Traced):
                return (operand._apply if self._built_in else operand._apply_foreign)(self, *operands)
        return self.forward(*operands)

    @property
    def arity(self) -> int:
        return len(self.reads)

    def infer_shape(self, *shapes: Any) -> Shape:
        """The result's shape, or an error that says why there is none. By default, broadcast."""
        return broadcast_shapes(self.name, *shapes)

    def forward(self, *arrays: Any) -> Array:
        """The result, from raw arrays, which it must leave unchanged."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        """The gradient of operand `i`, given the result's. The sweep undoes any broadcasting."""
        raise NotImplementedError(f"{type(self).__name__} needs a backward method.")

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        """The gradients of the `wanted` operands. Override this instead if they can share work."""
        results = []
        for i in wanted:
            results.append(self.backward(i, grad, operands, output))
        return results

    def blocked(self, i: int, operands: Sequence[Array], output: Array) -> dict[str, Array]:
        """Why cells of operand `i` get no gradient, as {reason: mask}, for the visualizer.

        It sees all the values, as NumPy arrays. A mask has the result's shape if the op is
        elementwise, and otherwise the operand's.
        """
        return {}

    def with_ties(self, ties: str) -> Self:
        """The same op under another tie rule."""
        other = copy.copy(self)
        other.ties = ties
        return other

    def fill(self, text: str, names: Sequence[str] = "abc", result: str = "y") -> str:
        """Put names and attributes into `formula`, `sentence` or one of the `rules`."""
        fields = {**dict(zip("abc", names)), "x": names[0], "y": result}
        return re.sub(r"\{(\w+)\}", lambda m: str(fields.get(m[1], getattr(self, m[1], m[0]))), text)


class Elementwise(Op):
    """An op that works cell by cell, after broadcasting."""

    elementwise = True


def broadcast_shapes(name: str, *shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(
            f"{name} cannot broadcast shapes {' and '.join(map(str, shapes))}. Lined up from the right, "
            "each pair of sizes must be equal or include a 1. Add an axis with unsqueeze, or reshape."
        ) from None
