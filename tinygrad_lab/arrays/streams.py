"""A stream turns a seed into arrays of random numbers.

This is the engine's own. `as_torch` swaps in a subclass, in interop/, that gives PyTorch's numbers.
"""

from __future__ import annotations

import copy
import json
from typing import Any, NamedTuple

import numpy as np

from .devices import Array, Shape, xp
from .dtypes import get_default_dtype
from .random import KeyedStream


class Cells(NamedTuple):
    """What a draw fills. This stream goes in reading order, but PyTorch's goes by how they lie in memory."""

    shape: Shape
    dtype: np.dtype
    axes: Shape | None = None  # unless they are contiguous: the axes, from the widest stride down


def cells_of(array: Array, dtype: Any = None, gaps: bool = True) -> Cells:
    """An array's own cells or, without its gaps, those of a new array that is laid out like it."""
    kind, strides = np.dtype(dtype or array.dtype), array.strides
    if array.flags.c_contiguous:
        return Cells(array.shape, kind)
    moving = [k for k in range(array.ndim) if strides[k] and array.shape[k] > 1]  # the rest stay in place
    by_stride = sorted(moving, key=lambda k: -abs(strides[k]))
    places = dict(zip(moving, by_stride))
    axes = tuple(places.get(k, k) for k in range(array.ndim))
    return Cells(array.shape, kind, axes if gaps or by_stride != moving else None)


class Stream:
    """NumPy's default generator. A seed gives the same numbers in every release."""

    # Should layers, samplers and loaders make PyTorch's draws in PyTorch's order, the needless ones too?
    in_pytorchs_order = False
    coin_dtype, weight_dtype = "float16", "float64"  # the least precision of bernoulli and of multinomial

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.source: Any = np.random.default_rng(seed)

    def get_state(self) -> bytes:
        return json.dumps(self.source.bit_generator.state).encode("ascii")

    def set_state(self, state: bytes) -> None:
        self.source.bit_generator.state = json.loads(state)

    def on(self, library: Any) -> Stream:
        """The stream for one draw on the GPU. It follows from a key, so there is only one state to save."""
        keyed = copy.copy(self)
        keyed.source = KeyedStream(library, int(self.source.integers(2**63)))
        return keyed

    def _floats(self, method: str, cells: Cells) -> Array:
        return getattr(self.source, method)(size=cells.shape, dtype=np.promote_types(cells.dtype, "float32"))

    def uniform(self, cells: Cells, low: float = 0.0, high: float = 1.0) -> Array:
        values = self._floats("random", cells)
        if cells.dtype == np.float16:  # round down, or some would reach 1
            values = xp(values).floor(values * 2048) / 2048
        if (low, high) == (0, 1):
            return values
        return (values * (high - low)).astype(cells.dtype, copy=False) + low

    def normal(self, cells: Cells) -> Array:
        return self._floats("standard_normal", cells)

    def exponential(self, cells: Cells) -> Array:
        return self._floats("standard_exponential", cells)

    def integers(self, cells: Cells, low: int, high: int) -> Array:
        return self.source.integers(low, high, cells.shape)

    def natural(self, cells: Cells) -> Array:
        """Whole numbers from 0 to the largest that the dtype can count to."""
        return self.integers(cells, 0, largest_whole(cells.dtype) + 1)

    def permutation(self, cells: Cells) -> Array:
        values = self.source.random(cells.shape)
        return xp(values).argsort(values, kind="stable")

    def kept(self, cells: Cells, p: float) -> Array:
        """Dropout's choice: False with chance p."""
        return self.uniform(cells._replace(dtype=get_default_dtype().dtype)) >= p


def largest_whole(dtype: np.dtype) -> int:
    if dtype.kind == "f":
        return 2 ** (np.finfo(dtype).nmant + 1)
    return 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
