"""Read an image at points that a network chose. Blending neighbours gives those points a gradient too."""

import itertools
import math
from collections.abc import Sequence

from ...errors import ShapeError
from ...modes import composite
from ...tensors.arguments import checked, sizes_of
from ...tensors.creation import arange
from ...tensors.functions import stack, where
from ...tensors.tensor import Tensor
from ._resizing import cubic
from .checks import need_choice, need_floats, need_same_dtype, widened


@checked
@composite
@widened
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """For each pixel (x, y) of an image of this size, the point theta @ (x, y, 1). Both run from −1 to 1."""
    need_floats("affine_grid", theta)
    size = sizes_of([size])
    sides, n = size[2:], len(size) - 2
    if n not in (2, 3) or theta.shape != (size[0], n, n + 1) or min(size) < 1:
        raise ShapeError(
            "affine_grid needs a theta of shape (batch, 2, 3) and a size (batch, channels, height, width), "
            f"or (batch, 3, 4) and one more axis, but got {theta.shape} and {size}."
        )

    def centers(axis: int, count: int) -> Tensor:
        steps = 2 * arange(count, dtype=theta.dtype, device=theta.device) + 1 - count
        line = steps / (max(count - 1, 1) if align_corners else count)
        return line.reshape(count, *[1] * (n - 1 - axis)).expand(sides)

    points = stack([*(centers(axis, sides[axis]) for axis in reversed(range(n))), theta.new_ones(sides)], -1)
    return (points.reshape(-1, n + 1) @ theta.mT).reshape(size[0], *sides, n)


def _brought_inside(place: Tensor, size: int, padding_mode: str, corners: bool) -> Tensor:
    if padding_mode == "zeros":
        return place
    if padding_mode == "reflection":
        low, span = (0, size - 1) if corners else (-0.5, size)
        if span:
            turned = (place - low) % (2 * span)
            place = low + where(turned > span, 2 * span - turned, turned)
    return place.masked_fill(place <= 0, 0).masked_fill(place >= size - 1, size - 1)


def _taps(
    point: Tensor, size: int, mode: str, padding_mode: str, corners: bool
) -> list[tuple[Tensor, Tensor]]:
    """Along one axis: the cells that each point reads, with their weights."""
    place = (point + 1) / 2 * (size - 1) if corners else ((point + 1) * size - 1) / 2
    place = place if mode == "bicubic" else _brought_inside(place, size, padding_mode, corners)
    if mode == "nearest":
        return [(place.detach().round(), 1 + (place - place))]
    left = place.detach().floor()
    t = place - left
    if mode == "bilinear":
        return [(left, 1 - t), (left + 1, t)]
    weights = cubic(1 + t)[1], cubic(t)[0], cubic(1 - t)[0], cubic(2 - t)[1]
    return [(_brought_inside(left + k, size, padding_mode, corners), w) for k, w in enumerate(weights, -1)]


@checked
@composite
@widened
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Read an image at each (x, y) of the grid, where −1 and 1 are its edges."""
    need_floats("grid_sample", input)
    need_same_dtype("grid_sample", input, grid)
    need_choice("mode", mode, "bilinear", "nearest", "bicubic")
    need_choice("padding_mode", padding_mode, "zeros", "border", "reflection")
    sizes, n = input.shape[2:], input.ndim - 2
    if n not in (2, 3) or 0 in sizes or (grid.ndim, len(grid), *grid.shape[-1:]) != (n + 2, len(input), n):
        raise ShapeError(
            "grid_sample needs an input (batch, channels, height, width) and a grid (batch, rows, "
            f"columns, 2), or one more axis in each, but got {input.shape} and {grid.shape}."
        )
    points, cells = grid.flatten(1, -2).unsqueeze(1).unbind(-1)[::-1], input.flatten(2)
    axes = [_taps(point, size, mode, padding_mode, bool(align_corners)) for point, size in zip(points, sizes)]
    terms = []
    for corner in itertools.product(*axes):
        index, inside = cells.new_zeros(()).long(), cells.new_ones(()).bool()
        for (place, _), size in zip(corner, sizes):
            fits = (place >= 0) & (place < size)
            index, inside = index * size + where(fits, place, 0).long(), inside & fits
        values = where(inside, cells.gather(2, index.expand(-1, cells.shape[1], -1)), 0)
        terms.append(math.prod((weight for _, weight in corner), start=values))
    return sum(terms[1:], terms[0]).unflatten(2, grid.shape[1:-1])
