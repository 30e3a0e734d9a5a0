"""What an op may declare beside its two rules: how its operands are prepared, and how it is drawn."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays.devices import Array, Shape
from .errors import ShapeError


class Look(NamedTuple):
    """How the visualizer presents an op. It knows no op by name."""

    expression: str = ""  # what to call an unnamed result, as "{a} + {b}"
    ordered: bool = False  # would "sub 1" misread when the number is the left operand?
    selects: bool = False  # is each result one of the operands' cells?
    products: bool = False  # is each result a sum of products of the first two operands' cells?
    crossing: bool = False  # do the rows of the first operand meet the columns of the second?
    windows: bool = False  # does each result come from a window of cells, which may overlap its neighbours?
    coupled: bool = False  # does every result in a row depend on every operand cell in it?
    shift_invariant: bool = False  # does adding one number to a whole row change nothing?
    opens: bool = False  # is its definition worth opening even when it is large, as attention's is?


class Traits:
    """The optional part of an op. docs/adding-an-op.md explains each entry."""

    promoted = slice(None)  # the operands that are brought to one dtype: not masks or indices
    floating = False  # do integers become floats first, as in exp?
    elementwise = False  # does each cell of the result depend only on the same cell of each operand?
    linear = False  # is the op linear in its promoted operands, taken together?
    view = False  # may the result share the first operand's memory?
    in_place = False  # may the engine let the result take over the first operand's memory?
    pure = False  # do its methods depend on their arguments alone, and change none of them?
    takes_tensors = False  # does its rule want the saved Tensors themselves, as a Function's does?
    check_first = False  # must `infer_shape` run before `forward`? By default, if the op has its own
    ties: str | None = None  # the tie rule, if the op has one
    definition: Callable[..., Any] | None = None  # for a fused op: the same function in plainer ops

    # What the visualizer says. {a}, {b}, {c} name the operands ({x} is {a}), {y} the result, and
    # any other field is an attribute of the op.
    name = "op"
    formula = ""
    rules: tuple[str, ...] = ()  # each operand's gradient
    sentence = ""
    each: tuple[str, ...] = ()  # a sentence for each operand, used instead where some need no gradient
    look = Look()

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        cls.pure = own.get("pure", False)  # a subclass may do anything, so each class promises for itself
        if "infer_shape" in own and "check_first" not in own:
            cls.check_first = True
        if "name" not in own:
            cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()
        if "forward" in own and "look" not in own:
            cls.look = Look()
        if "sentence" in own and "each" not in own:
            cls.each = ()

    def infer_shape(self, *shapes: Any) -> Shape:
        """The result's shape, or an error that says why there is none. By default, broadcast."""
        return broadcast_shapes(self.name, *shapes)

    def blocked(self, i: int, operands: Sequence[Array], output: Array) -> dict[str, Array]:
        """Why cells of operand `i` get no gradient, as {reason: mask}, for the visualizer.

        It sees all the values, as NumPy arrays. A mask has the result's shape if the op is
        elementwise, and otherwise the operand's.
        """
        return {}

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        """Names for the last axes of each operand, and then of the result, as in ("i k", "k j", "i j").

        Axes of one name and size are one axis, and so are leading ones that broadcast together. A star,
        as in "j*", says that cells along it depend on one another or on their position. A name that starts
        with sample, channel, row, column, head, token, query or key also says how to draw the axis.
        """
        return [""] * len(shapes) if self.elementwise else ()

    def with_ties(self, ties: str) -> Self:
        """The same op under another tie rule."""
        other = copy.copy(self)
        other.ties = ties
        return other

    def fill(self, text: str, names: Sequence[str] = "abc", result: str = "y") -> str:
        """Put names and attributes into `formula`, `sentence` or one of the `rules`."""
        fields = {**dict(zip("abc", names)), "x": names[0], "y": result}
        return re.sub(r"\{(\w+)\}", lambda m: str(fields.get(m[1], getattr(self, m[1], m[0]))), text)


def numbered_axes(count: int, starred: Collection[int] = ()) -> str:
    return " ".join(f"{axis}{'*' * (axis in starred)}" for axis in range(count))


def broadcast_shapes(name: str, *shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(
            f"{name} cannot broadcast shapes {' and '.join(map(str, shapes))}. Lined up from the right, "
            "each pair of sizes must be equal or include a 1. Add an axis with unsqueeze, or reshape."
        ) from None
