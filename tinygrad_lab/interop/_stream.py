"""PyTorch's random numbers on the CPU.

They come from the Mersenne Twister, which NumPy has. What is particular to PyTorch is how many of its
32-bit words each cell takes, and how it turns them into a number.
"""

import math
from typing import Any, Self

import numpy as np

from ..arrays.streams import Cells, Stream, largest_whole
from ..errors import ArgumentError

_WORDS = 624  # the twister makes this many at a time
_MOST_SHUFFLED = 2**32 // 20  # from here on, PyTorch shuffles in another way
# The bytes of `torch.get_rng_state()`. `spare` is the second of a pair of normal numbers.
_STATE = np.dtype(
    {
        "names": ["seed", "left", "seeded", "next", "words", "spare", "has_spare"],
        "formats": ["<u8", "<i4", "<i4", "<u8", f"({_WORDS},)<u8", "<f8", "<i4"],
        "offsets": [0, 8, 12, 16, 24, 5024, 5040],
        "itemsize": 5056,
    }
)


def _placed(values: np.ndarray, cells: Cells) -> np.ndarray:
    """Put a row of values into the cells, in the order in which those lie in memory."""
    if cells.axes is None:
        return values.reshape(cells.shape)
    return values.reshape([cells.shape[k] for k in cells.axes]).transpose(np.argsort(cells.axes).tolist())


def _box_muller(uniform: np.ndarray) -> np.ndarray:
    """In each block of 16, the first 8 give distances and the last 8 directions; a point is two normals."""
    blocks = uniform.reshape(-1, 2, 8)
    radius = np.sqrt(-2 * np.log(1 - blocks[:, 0]))
    angle = 2 * math.pi * blocks[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()


class PyTorchStream(Stream):
    in_pytorchs_order = True
    coin_dtype = weight_dtype = "float32"

    def __init__(self, seed: int) -> None:
        self.seed, self.source = seed, np.random.Generator(np.random.MT19937(0))
        np.random.RandomState(self.source.bit_generator).seed(seed % 2**32)  # the classic seeding
        self._spare: list[float] = []

    def get_state(self) -> bytes:
        twister, state = self.source.bit_generator.state["state"], np.zeros((), _STATE)
        is_fresh = twister["key"][0] == self.seed % 2**32
        state["seed"], state["seeded"], state["words"] = self.seed, True, twister["key"]
        state["left"], state["next"] = _WORDS + 1 - twister["pos"], 0 if is_fresh else twister["pos"]
        state["spare"], state["has_spare"] = sum(self._spare), len(self._spare)
        return state.tobytes()

    def set_state(self, state: bytes) -> None:
        (found,) = np.frombuffer(state, _STATE)
        if found["seeded"] != 1 or not 1 <= found["left"] <= _WORDS:
            raise ValueError("The twister cannot be in this state.")
        twister = {"key": found["words"].astype("uint32"), "pos": _WORDS + 1 - int(found["left"])}
        self.source.bit_generator.state = {"bit_generator": "MT19937", "state": twister}
        self.seed, self._spare = int(found["seed"]), [float(found["spare"])] if found["has_spare"] else []

    def on(self, library: Any) -> Self:
        """A program gets the same numbers on the GPU: they are made here, and sent there."""
        return self

    def _words(self, count: int, wide: bool = False) -> np.ndarray:
        """A wide word is two in a row, the high half first."""
        if wide:
            return self.source.integers(2**64, size=count, dtype="uint64")
        return self.source.bit_generator.random_raw(count)

    def _fractions(self, count: int, dtype: Any = np.float64) -> np.ndarray:
        """The low bits of a word, as many as the float holds, put behind the point."""
        kind, bits = ("float64", 53) if dtype == np.float64 else ("float32", 24)
        words = self._words(count, wide=bits > 32)
        words &= 2**bits - 1
        return words.view("int64").astype(kind) * 2.0**-bits

    def uniform(self, cells: Cells, low: float = 0.0, high: float = 1.0) -> np.ndarray:
        values = self._fractions(math.prod(cells.shape), cells.dtype)
        if (low, high) != (0, 1):  # the processor multiplies and adds with one rounding, so work more finely
            start, end = values.dtype.type(low), values.dtype.type(high)
            values = (values.astype(float) * (end - start) + start).astype(values.dtype)
        values = values.astype(cells.dtype, copy=False)
        values[values == high] = low  # what was rounded up to the end goes round to the start
        return _placed(values, cells)

    def normal(self, cells: Cells) -> np.ndarray:
        count = math.prod(cells.shape)
        if count < 16 or cells.axes is not None:
            return _placed(self._normal_pairs(count), cells)
        rest = count % 16
        drawn = self._fractions(count - rest if cells.dtype == np.float16 else count, cells.dtype)
        values = _box_muller(drawn[: count - rest])
        if rest:  # the last 16 are drawn again
            values = np.concatenate([values[: count - 16], _box_muller(self._fractions(16, cells.dtype))])
        return _placed(values, cells)

    def _normal_pairs(self, count: int) -> np.ndarray:
        """Two at a time. An odd one out waits for the next such draw."""
        turn, far = self._fractions((count - len(self._spare) + 1) // 2 * 2).reshape(-1, 2).T
        radius, angle = np.sqrt(-2 * np.log1p(-far)), 2 * math.pi * turn
        pairs = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
        values = np.concatenate([self._spare, pairs.ravel()])
        self._spare = values[count:].tolist()
        return values[:count]

    def exponential(self, cells: Cells) -> np.ndarray:
        return _placed(-np.log1p(-self._fractions(math.prod(cells.shape))), cells)

    def integers(self, cells: Cells, low: int, high: int) -> np.ndarray:
        words = self._words(math.prod(cells.shape), wide=high - low >= 2**28)
        return _placed((words % (high - low)).view("int64") + low, cells)

    def natural(self, cells: Cells) -> np.ndarray:
        words = self._words(math.prod(cells.shape), wide=cells.dtype.itemsize == 8)
        return _placed(words % (largest_whole(cells.dtype) + 1), cells)

    def permutation(self, cells: Cells) -> np.ndarray:
        """Fisher and Yates's shuffle: each place in turn swaps with itself or a later one."""
        (n,) = cells.shape
        if n >= _MOST_SHUFFLED:
            raise ArgumentError(
                f"randperm has PyTorch's order for under {_MOST_SHUFFLED:,} cells, not {n:,}."
            )
        places, order = np.arange(n - 1), list(range(n))
        for i, j in enumerate((places + self._words(len(places)).view("int64") % (n - places)).tolist()):
            order[i], order[j] = order[j], order[i]
        return np.array(order, "int64")

    def kept(self, cells: Cells, p: float) -> np.ndarray:
        if p == 1:  # nothing is drawn
            return np.zeros(cells.shape, bool)
        return _placed(self._fractions(math.prod(cells.shape)) < 1 - p, cells)
