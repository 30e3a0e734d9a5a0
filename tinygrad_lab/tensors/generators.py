"""Streams of random numbers, and the one way to draw from them."""

from __future__ import annotations

import functools
import json
import weakref
from typing import Any, Self

import numpy as np

from ..arrays import devices
from ..arrays.devices import DeviceLike, Shape, library_for
from ..arrays.dtypes import DtypeLike
from ..arrays.random import KeyedStream
from ..core.record import apply, wrap
from ..errors import ArgumentError, DtypeError
from ..ops.random import Draw
from .arguments import whole
from .data import numpy_dtype

GENERATORS: weakref.WeakSet[Generator] = weakref.WeakSet()  # checkpointing rewinds them all


class Generator:
    """A stream of random numbers. One stream serves both devices."""

    def __init__(self, device: DeviceLike = "cpu") -> None:
        GENERATORS.add(self)
        self.device = devices.device(device or "cpu")
        self.manual_seed(67280421310721)  # as in PyTorch, a new Generator always starts the same way

    def manual_seed(self, seed: int) -> Self:
        self._seed = whole(seed, "A seed") % 2**64
        self._stream = np.random.default_rng(self._seed)
        return self

    def seed(self) -> int:
        """Start from an unpredictable seed, and return it."""
        return self.manual_seed(int(np.random.default_rng().integers(2**63)))._seed

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> Any:
        """Where the stream stands, as a tensor of bytes that `save` can store."""
        return wrap(np.array(bytearray(json.dumps(self._stream.bit_generator.state), "ascii")))

    def set_state(self, new_state: Any) -> Self:
        try:
            self._stream.bit_generator.state = json.loads(bytes(new_state.tolist()))
        except (ValueError, TypeError, KeyError) as error:
            raise ArgumentError("This is not a state from get_state() or get_rng_state().") from error
        return self


default_generator = Generator()
default_generator.seed()
get_rng_state, set_rng_state = default_generator.get_state, default_generator.set_state


def manual_seed(seed: int) -> Generator:
    """Make every later draw repeatable, on both devices."""
    return default_generator.manual_seed(seed)


def _stream(generator: Generator | None, device: DeviceLike) -> Any:
    """The GPU's numbers follow from a key that the CPU's stream gives, so there is one state to save."""
    host, library = (generator or default_generator)._stream, library_for(device)
    return host if library is np else KeyedStream(library, int(host.integers(2**63)))


def draw(
    method: str,
    shape: Shape,
    dtype: DtypeLike,
    device: DeviceLike,
    generator: Generator | None,
    bounds: Shape = (),
) -> Any:
    """A tensor of numbers from this method of NumPy's Generator."""
    kind = numpy_dtype(dtype)
    if kind.kind != "f" and not bounds:
        raise DtypeError(f"Random real numbers need a float dtype, not {kind}. For whole ones, use randint.")
    return apply(Draw(functools.partial(_stream, generator, device), method, shape, kind, bounds))


def require(condition: Any, message: str) -> None:
    if not (condition.all() if hasattr(condition, "all") else condition):
        raise ArgumentError(message)
