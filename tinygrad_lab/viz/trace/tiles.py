"""A large tensor as small images: which axes run where, and a letter for each pixel.

"0" is exactly zero, a to i are positive and A to I negative, "!" is NaN or ∞, and "~" is masked.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays.devices import Shape
from ..analysis.axes import Axis
from ..sources.program import Value

LONGEST_SIDE = 64  # pixels of one tile
MOST_TILES = 8  # of one sample, that a trace holds
_DEPTHS = 9


@dataclass(frozen=True)
class Arrangement:
    """How a tensor is cut into tiles. Its axes are those of `shape`, where a flattened image is whole."""

    shape: Shape
    axes: tuple[Axis, ...]
    rows: int | None
    columns: int | None
    sample: int | None  # one sample is shown at a time. The axes that are left count the tiles
    first: int = 0  # tile
    side: int = LONGEST_SIDE

    @property
    def tile_axes(self) -> list[int]:
        return [k for k in range(len(self.shape)) if k not in (self.rows, self.columns, self.sample)]

    @property
    def tile_count(self) -> int:
        return math.prod(self.shape[k] for k in self.tile_axes)

    @property
    def tiles(self) -> range:
        most = MOST_TILES * (2 if math.prod(self.cells) <= 49 else 1)
        return range(self.first, min(self.first + most, self.tile_count))

    @property
    def sample_count(self) -> int:
        return 1 if self.sample is None else self.shape[self.sample]

    @property
    def cells(self) -> tuple[int, int]:
        rows, columns = (1 if k is None else self.shape[k] for k in (self.rows, self.columns))
        return rows, columns

    @property
    def pixels(self) -> tuple[int, int]:
        rows, columns = self.cells
        return min(rows, self.side), min(columns, self.side * (2 if rows == 1 else 1))

    def index_of(self, sample: int, tile: int) -> tuple[int | slice, ...]:
        place: dict[int | None, int] = {self.sample: sample}
        place.update(zip(self.tile_axes, map(int, np.unravel_index(tile, self._tile_shape))))
        return tuple(place.get(k, slice(None)) for k in range(len(self.shape)))

    def place_of(self, cell: int) -> tuple[int, int]:
        """The sample and the tile that hold a cell, which is numbered in reading order."""
        index = np.unravel_index(cell, self.shape)
        tile = np.ravel_multi_index([index[k] for k in self.tile_axes], self._tile_shape)
        return 0 if self.sample is None else int(index[self.sample]), int(tile)

    @property
    def _tile_shape(self) -> Shape:
        return tuple(self.shape[k] for k in self.tile_axes)

    def plane(self, array: np.ndarray, sample: int, tile: int) -> np.ndarray:
        plane = np.asarray(array.reshape(self.shape)[self.index_of(sample, tile)])
        is_turned = self.rows is not None and self.columns is not None and self.rows > self.columns
        return (plane.T if is_turned else plane).reshape(self.cells)

    def within(self, pixels: int) -> "Arrangement":
        """Coarse enough for one sample to fit."""
        fits = (s for s in (64, 48, 32, 24) if replace(self, side=s).sample_pixels <= pixels)
        return replace(self, side=next(fits, 16))

    @property
    def sample_pixels(self) -> int:
        return max(1, len(self.tiles) * math.prod(self.pixels))


def arranged(value: Value, meanings: Sequence[Axis], chosen: Sequence[int] | None = None) -> Arrangement:
    """Images and attention lie as their ops say. Otherwise the last two axes are the rows and columns."""
    shape, axes = list(value.shape), list(meanings)
    if chosen is None and axes and (image := axes[-1].folded):
        shape[-1:], axes[-1:] = image, [Axis(role) for role in ("channel", "row", "column")[-len(image) :]]
    roles, long = [axis.role for axis in axes], [k for k, size in enumerate(shape) if size != 1]
    pair = next((pair for pair in (("row", "column"), ("query", "key")) if set(pair) <= set(roles)), None)
    plane = [roles.index(role) for role in pair] if pair else long[-2:]
    plane = list(chosen or (plane if all(k in long for k in plane) else long[-2:]))
    rest = [k for k in range(len(shape)) if k not in plane]
    is_batch = value.role != "parameter" and len(value.shape) > (3 if pair else 2) and rest[:1] == [0]
    sample = next((k for k in rest if roles[k] == "sample" and len(shape) == len(value.shape)), None)
    if value.role == "parameter" and pair and rest:
        axes[rest[0]] = axes[rest[0]]._replace(role="filter")
    rows, columns = [None, None, *plane][-2:]
    return Arrangement(tuple(shape), tuple(axes), rows, columns, 0 if sample is None and is_batch else sample)


def colour_scale(array: np.ndarray) -> float:
    """The size that gets the deepest colour: not the largest, or one outlier would blank the rest."""
    sizes = np.abs(some_cells(array).astype(float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if sizes.size:
        return float(np.quantile(sizes, 0.98, method="lower"))
    return float(np.abs(array[np.isfinite(array)].astype(float)).max(initial=0)) or 1


def some_cells(array: np.ndarray, most: int = 8192) -> np.ndarray:
    return array.reshape(-1) if array.size <= most else array.flat[_scattered(array.size, most)]


@functools.lru_cache(maxsize=64)
def _scattered(size: int, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).integers(0, size, count))


def letters(plane: np.ndarray, pixels: tuple[int, int], scale: float, masked: np.ndarray | None) -> str:
    """Each pixel is one real cell of its block. An average or a maximum would hide the zeros."""
    chosen = _one_per_block(plane.shape, pixels)
    shown = plane[chosen].astype(float)
    hidden = np.zeros(pixels, bool) if masked is None else masked[chosen]
    if plane.shape != pixels:  # the tile's largest cell, and every NaN or ∞, take their blocks' pixels
        for cells in _outstanding(plane if masked is None else np.where(masked, 0, plane)):
            blocks = tuple(np.asarray(k) * few // many for k, few, many in zip(cells, pixels, plane.shape))
            shown[blocks], hidden[blocks] = plane[cells], False if masked is None else masked[cells]
    with np.errstate(all="ignore"):
        depth = np.clip(np.ceil(_DEPTHS * np.abs(shown) / scale), 1, _DEPTHS)
    codes = np.select(
        [hidden, ~np.isfinite(shown), shown == 0, shown > 0],
        [ord("~"), ord("!"), ord("0"), ord("a") - 1 + depth],
        ord("A") - 1 + depth,
    )
    return codes.astype("uint8").tobytes().decode()


def _outstanding(plane: np.ndarray) -> list[tuple[Any, ...]]:
    """The largest finite cell, and then those that are not finite. A finite plane is not copied."""
    sizes = np.maximum(plane.max(1).astype(float), -plane.min(1).astype(float))
    if np.isfinite(sizes).all():
        return [(row := sizes.argmax(), np.abs(plane[row].astype(float)).argmax())]
    broken = ~np.isfinite(plane)
    return [*_outstanding(np.where(broken, 0, plane)), np.nonzero(broken)]


@functools.lru_cache(maxsize=64)
def _one_per_block(cells: tuple[int, int], pixels: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """At random, since a fixed place could miss every cell that a stride of 2 reaches."""
    rng, chosen = np.random.default_rng(0), []
    for many, few, block in zip(cells, pixels, np.indices(pixels)):
        chosen.append(rng.integers(-(-block * many // few), -(-(block + 1) * many // few)))
    return tuple(chosen)


def masked_cells(value: Value) -> np.ndarray | None:
    """Around a softmax, in its mask, its scores and its weights: the cells that are kept out of it."""
    steps = (step for step in (value.maker, *value.uses[:1]) if step and step.op.look.coupled)
    step = next((step for step in steps if step.complete and step.inputs[0].shape == value.shape), None)
    if step is None:
        masked = np.isneginf(value.array) if value.is_known and _leads_to_softmax(value) else np.False_
        return np.asarray(masked) if masked.any() else None
    *operands, output = step.arrays
    masked = (operands[0] <= -1e4) | step.op.blocked(0, operands, output).get("masked", False)
    masked &= value.array == value.array  # a NaN must still show
    return masked if masked.any() else None


def _leads_to_softmax(value: Value) -> bool:
    for _ in range(4):
        if not value.uses or value.dtype.kind != "f":
            break
        if value.uses[0].op.look.coupled or not value.uses[0].op.elementwise:
            return value.uses[0].op.look.coupled
        value = value.uses[0].output
    return False
