"""Random numbers on the GPU, with no state there.

CuPy's generators are slow to make, and can be neither saved nor rewound. So cell k is a hash of a key
and k, which is the k-th number of the generator SplitMix64. The key comes from the CPU's stream.
"""

import math
from typing import Any

import numpy as np

from .devices import Array, Shape

_STEP, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class KeyedStream:
    """The methods of NumPy's Generator that the engine uses, for one draw."""

    def __init__(self, library: Any, key: int) -> None:
        self._library, self._key = library, np.uint64(key)

    def _words(self, size: Shape) -> Array:
        words = self._library.arange(1, math.prod(size) + 1, dtype="uint64") * np.uint64(_STEP) + self._key
        for shift, factor in _MIXERS:
            words = (words ^ (words // np.uint64(2**shift))) * np.uint64(factor)
        return (words ^ (words // np.uint64(2**31))).reshape(size)

    def random(self, size: Shape, dtype: Any = "float64") -> Array:
        bits = np.finfo(dtype).nmant + 1  # as many as the dtype holds exactly, so that none rounds up to 1
        return (self._words(size) // np.uint64(2 ** (64 - bits))).astype(dtype) * 2.0**-bits

    def standard_exponential(self, size: Shape, dtype: Any) -> Array:
        return (-self._library.log1p(-self.random(size))).astype(dtype)

    def standard_normal(self, size: Shape, dtype: Any) -> Array:
        """Box and Muller's method: a random direction, at a distance whose square is exponential."""
        arrays, pairs = self._library, self.random((2, *size))
        radius = arrays.sqrt(-2 * arrays.log1p(-pairs[0, ...]))
        return (radius * arrays.cos(2 * math.pi * pairs[1, ...])).astype(dtype)

    def integers(self, low: int, high: int, size: Shape) -> Array:
        return (self._words(size) % np.uint64(high - low)).astype("int64") + low
