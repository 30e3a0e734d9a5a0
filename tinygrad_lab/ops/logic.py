"""Ops whose results are truth values or positions. Those cannot change smoothly, so they have no gradient."""

from ..arrays.devices import Array, Shape, xp
from ..core.op import Elementwise, Op, Reads
from .reductions import Reduction, Scan


class Predicate(Elementwise):
    """The array library's function of this name, such as `less` or `isnan`."""

    reads: Reads = (None, None)
    formula = "{name}, cell by cell"
    sentence = "The answer is yes or no, which has no slope."

    def __init__(self, name: str, arity: int = 2) -> None:
        self.name, self.reads = name, (None,) * arity

    def forward(self, *arrays: Array) -> Array:
        return getattr(xp(arrays[0]), self.name)(*arrays)


class Search(Reduction):
    """`all`, `any`, or along one axis `argmax` and `argmin`, which return the first of a tie."""

    reads = (None,)
    formula = "{name} of {x} over axes {axes}"
    sentence = "The answer is a position or a truth value, which has no slope."

    def __init__(self, name: str, axes: Shape, keepdim: bool = False) -> None:
        super().__init__(axes, keepdim)
        self.name = name

    def forward(self, x: Array) -> Array:
        axis = self.axes[0] if len(self.axes) == 1 else self.axes
        return getattr(x, self.name)(axis=axis, keepdims=self.keepdim)


class Argsort(Scan):
    """The positions that sort x. Tied cells keep their order, and NaN counts as the largest."""

    reads = (None,)
    formula = "the order that sorts {x} along axis {axis}"
    sentence = "The answer is a list of positions, which has no slope."

    def __init__(self, axis: int, descending: bool = False) -> None:
        self.axis, self.descending = axis, descending

    def forward(self, x: Array) -> Array:
        if not self.descending:
            return xp(x).argsort(x, axis=self.axis, kind="stable")
        backwards = xp(x).argsort(xp(x).flip(x, self.axis), axis=self.axis, kind="stable")
        return x.shape[self.axis] - 1 - xp(x).flip(backwards, self.axis)


class Nonzero(Op):
    """The positions of the cells that are not 0, with a row for each axis. Their number depends on x."""

    reads = (None,)
    check_first = False
    formula = "where {x} is not 0"
    sentence = "The answer is a list of positions, which has no slope."

    def infer_shape(self, shape: Shape) -> Shape:
        return (len(shape), -1)

    def forward(self, x: Array) -> Array:
        return xp(x).stack(x.nonzero())


class Bucket(Op):
    """For each value, how many edges in the same row lie below it, or on the "right" side at it too.

    Each row of edges is sorted.
    """

    reads = (None, None)
    formula = "the bucket of each of {b}, between the edges {a}"
    sentence = "The answer is a list of positions, which has no slope."

    def __init__(self, side: str = "right") -> None:
        self.side = side

    def infer_shape(self, edges: Shape, values: Shape) -> Shape:
        return values

    def forward(self, edges: Array, values: Array) -> Array:
        return xp(edges).stack([xp(edges).searchsorted(*rows, self.side) for rows in zip(edges, values)])
