"""Pad and Narrow are adjoint, so each is the other's backward rule. So are Unfold and Fold.

A linear op multiplies by a matrix A, and its gradient multiplies by the transpose of A. Narrow's
matrix is some rows of the identity. The transpose puts those cells back, among zeros: that is Pad.
"""

import itertools
from collections.abc import Sequence

from ..arrays.devices import Array, Shape, xp
from ..arrays.routines import strided
from ..core.op import Op, Reads, Value, Values
from ..errors import RangeError, ShapeError
from ..traits import Look
from .shapes import check_axis


def _window(axis: int, start: int, length: int) -> tuple[slice, ...]:
    return (slice(None),) * axis + (slice(start, start + length),)


def _resized(name: str, shape: Shape, axis: int, size: int) -> Shape:
    check_axis(name, axis, shape)
    return (*shape[:axis], size, *shape[axis + 1 :])


def _apart(axis: int, shapes: Sequence[Shape]) -> list[str]:
    """Names for the axes of shapes that share all but one."""
    return [
        " ".join(f"own{k}" if each == axis else str(each) for each in range(len(shape)))
        for k, shape in enumerate(shapes)
    ]


class Pad(Op):
    """Place x at `start` along `axis`, inside zeros. Its adjoint is Narrow."""

    reads = ((),)  # the operand's shape is enough
    linear = True
    formula = "{x} at {start} among zeros, {full_extent} long on axis {axis}"
    rules = ("narrow(g), to where {x} was placed",)
    sentence = "The border is constant, so its gradient is dropped; the rest goes back unchanged."

    def __init__(self, axis: int, start: int, full_extent: int) -> None:
        self.axis, self.start, self.full_extent = axis, start, full_extent

    def infer_shape(self, shape: Shape) -> Shape:
        result = _resized("pad", shape, self.axis, self.full_extent)
        length = shape[self.axis]
        if not 0 <= self.start <= self.full_extent - length:
            raise RangeError(
                f"pad cannot place {length} cells (axis {self.axis} of shape {shape}) at start {self.start} "
                f"in a full extent of {self.full_extent}: it needs 0 <= start and start + {length} <= extent."
            )
        return result

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return _apart(self.axis, shapes)

    def forward(self, x: Array) -> Array:
        result = xp(x).zeros(self.infer_shape(x.shape), x.dtype)
        result[_window(self.axis, self.start, x.shape[self.axis])] = x
        return result

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Narrow(self.axis, self.start, operands[0].shape[self.axis])(grad)


class Narrow(Op):
    """Keep `length` cells from `start` along `axis`. Its adjoint is Pad."""

    reads = ((),)
    linear = view = True
    formula = "{length} cells of {x} from {start}, on axis {axis}"
    rules = ("pad(g), back to the shape of {x}",)
    sentence = "The cells that were cut off never reached the result, so they get zeros."

    def __init__(self, axis: int, start: int, length: int) -> None:
        self.axis, self.start, self.length = axis, start, length

    def infer_shape(self, shape: Shape) -> Shape:
        result = _resized("narrow", shape, self.axis, self.length)
        if not 0 <= self.start <= self.start + self.length <= shape[self.axis]:
            raise RangeError(
                f"narrow cannot take {self.length} cells from start {self.start}: axis {self.axis} of shape "
                f"{shape} has {shape[self.axis]}, and the window must lie inside it."
            )
        return result

    def forward(self, x: Array) -> Array:
        return x[_window(self.axis, self.start, self.length)]

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Pad(self.axis, self.start, operands[0].shape[self.axis])(grad)

    def blocked(self, i: int, operands: Values, output: Array) -> dict[str, Array]:
        return {"cut off by narrow": self.backward(i, xp(output).ones_like(output), operands, output) == 0}


class Cat(Op):
    """Join operands of the given `lengths` end to end along `axis`."""

    reads: Reads = ((), ())  # an empty entry for each operand, however many
    linear = True
    formula = "the operands, end to end along axis {axis}"
    sentence = "Each operand gets back the stretch of the gradient that it filled."

    def __init__(self, axis: int, lengths: Sequence[int]) -> None:
        self.axis, self.starts = axis, [0, *itertools.accumulate(lengths)]
        self.reads, self.rules = (
            ((),) * len(lengths),
            ("narrow(g), to this operand's stretch",) * len(lengths),
        )

    def infer_shape(self, *shapes: Shape) -> Shape:
        results = [_resized("cat", shape, self.axis, self.starts[-1]) for shape in shapes]
        for shape, result in zip(shapes, results):
            if result != results[0]:
                raise ShapeError(
                    f"cat cannot join shapes {shapes[0]} and {shape} along axis {self.axis}: "
                    "all their other axes must match."
                )
        return results[0]

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return _apart(self.axis, shapes)

    def forward(self, *parts: Array) -> Array:
        return xp(parts[0]).concatenate(parts, axis=self.axis)

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Narrow(self.axis, self.starts[i], operands[i].shape[self.axis])(grad)


class Unfold(Op):
    """Copy out every sliding window of the last axes: (..., *size) becomes (..., *kernel, *positions)."""

    reads = ((),)
    linear = True
    formula, rules = "the {kernel} windows of {x}, at stride {stride}", ("fold(g)",)
    sentence = "A cell collects a gradient from every window that it appears in."
    look = Look(windows=True)

    def __init__(self, kernel: Shape, stride: Shape, dilation: Shape) -> None:
        self.kernel, self.stride, self.dilation = kernel, stride, dilation

    def infer_shape(self, shape: Shape) -> Shape:
        if min(*self.kernel, *self.stride, *self.dilation) < 1:
            raise ShapeError(
                f"A window's kernel {self.kernel}, stride {self.stride} and dilation {self.dilation} "
                "must all be at least 1."
            )
        n = len(self.kernel)
        spans = tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation))
        if len(shape) < n or any(span > size for span, size in zip(spans, shape[-n:])):
            raise ShapeError(
                f"A window that spans {spans} does not fit in the last axes of shape {shape}. "
                "Use a smaller kernel, or add padding."
            )
        positions = [(size - span) // s + 1 for size, span, s in zip(shape[-n:], spans, self.stride)]
        return (*shape[:-n], *self.kernel, *positions)

    def windows(self, x: Array) -> Array:
        """The windows as a view of x, in which overlapping ones share memory."""
        n = len(self.kernel)
        within = [step * d for step, d in zip(x.strides[-n:], self.dilation)]
        between = [step * s for step, s in zip(x.strides[-n:], self.stride)]
        return strided(x, self.infer_shape(x.shape), (*x.strides[:-n], *within, *between))

    def by_offset(self, windows: Array) -> list[Array]:
        """For each place within the kernel, the view of that cell of every window."""
        everywhere = [slice(None)] * len(self.kernel)
        return [
            windows[(..., *offset, *everywhere)] for offset in itertools.product(*map(range, self.kernel))
        ]

    def add_into(self, windows: Array, values: Array) -> None:
        """windows += values. At one offset no two windows share a cell, so += misses nothing."""
        for place, part in zip(self.by_offset(windows), self.by_offset(values)):
            place += part

    def forward(self, x: Array) -> Array:
        return self.windows(x).copy()

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return Fold(self, operands[0].shape[-len(self.kernel) :])(grad)


class Fold(Op):
    """Add the windows of `unfold` back into their places, in last axes of the given `size`."""

    reads = ((),)
    linear = True
    formula, rules = "the windows in {x}, added into size {size}", ("unfold(g)",)
    sentence = "Each window gets a copy of the gradient at the place where it was added."

    def __init__(self, unfold: Unfold, size: Shape) -> None:
        self.unfold, self.size = unfold, size

    def infer_shape(self, shape: Shape) -> Shape:
        result = (*shape[: -2 * len(self.size)], *self.size)
        if self.unfold.infer_shape(result) != shape:
            raise ShapeError(
                f"Folding to {result} takes shape {self.unfold.infer_shape(result)}, not {shape}."
            )
        return result

    def forward(self, x: Array) -> Array:
        result = xp(x).zeros(self.infer_shape(x.shape), x.dtype)
        self.unfold.add_into(self.unfold.windows(result), x)
        return result

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return self.unfold(grad)
