"""Generators of random numbers, and the one way to draw from them."""

from __future__ import annotations

import copy
import functools
import weakref
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import devices
from ..arrays.devices import DeviceLike
from ..arrays.streams import Cells, Stream
from ..core.record import apply, wrap
from ..core.state import state as this_thread
from ..errors import ArgumentError, DtypeError
from ..modes import check
from ..ops.random import Draw
from .arguments import whole

GENERATORS: weakref.WeakSet[Generator] = weakref.WeakSet()  # checkpointing rewinds them all


class Generator:
    """A stream of random numbers. One stream serves both devices."""

    stream_class: ClassVar[type[Stream]] = Stream

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self.device = devices.device(device or "cpu")
        self.manual_seed(67280421310721)  # as in PyTorch, a new Generator always starts the same way
        GENERATORS.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.device, self.stream = state["device"], state.get("stream") or Stream(state["_seed"])
        if "_stream" in state:  # pickled by the first release
            self.stream.source = state["_stream"]
        GENERATORS.add(self)

    @property
    def stream(self) -> Stream:
        own, copies = vars(self)["stream"], this_thread.streams
        if copies is not None and self not in copies:
            copies[self] = copy.deepcopy(own)
        return own if copies is None else copies[self]

    @stream.setter
    def stream(self, stream: Stream) -> None:
        if this_thread.streams is not None and "stream" in vars(self):
            this_thread.streams[self] = stream
        else:
            vars(self)["stream"] = stream

    def manual_seed(self, seed: int) -> Self:
        self.stream = self.stream_class(whole(seed, "A seed") % 2**64)
        return self

    def seed(self) -> int:
        """Start from an unpredictable seed, and return it."""
        return self.manual_seed(int(np.random.default_rng().integers(2**63))).initial_seed()

    def initial_seed(self) -> int:
        return self.stream.seed

    def clone_state(self) -> Self:
        """Another generator, which goes on from where this one stands."""
        return copy.deepcopy(self)

    def get_state(self) -> Any:
        """Where the stream stands, as a tensor of bytes that `save` can store."""
        return wrap(np.array(bytearray(self.stream.get_state())))

    def set_state(self, new_state: Any) -> Self:
        try:
            self.stream.set_state(bytes(new_state.tolist()))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ArgumentError(
                "This is not a state from get_state() or get_rng_state(). "
                "PyTorch's states fit only under as_torch(), and this engine's own only without it."
            ) from error
        return self


default_generator = Generator()
default_generator.seed()
get_rng_state, set_rng_state = default_generator.get_state, default_generator.set_state
initial_seed, seed = default_generator.initial_seed, default_generator.seed


def manual_seed(seed: int) -> Generator:
    """Make every later draw repeatable, on both devices."""
    return default_generator.manual_seed(int(seed) if isinstance(seed, float) else seed)


def stream_of(generator: Generator | None = None) -> Stream:
    if not isinstance(generator, Generator | None):
        raise TypeError(f"generator= needs a Generator of this engine, not {generator!r}.")
    return (generator or default_generator).stream


def draw(method: str, cells: Cells, device: DeviceLike, generator: Generator | None, *arguments: Any) -> Any:
    """A tensor of numbers from this method of the generator's Stream."""
    if cells.dtype.kind != "f" and method in ("uniform", "normal", "exponential"):
        raise DtypeError(
            f"Random real numbers need a float dtype, not {cells.dtype}. For whole ones, use randint."
        )
    return apply(Draw(functools.partial(stream_of, generator), method, cells, device, *arguments))


def draw_seed(generator: Generator | None = None) -> int:
    """A seed for another generator."""
    return int(stream_of(generator).natural(Cells((), np.dtype("int64"))))


def require(condition: Any, message: str) -> None:
    def test(truths: Any) -> None:
        if not truths.all():
            raise ArgumentError(message)

    check(test, condition.array) if hasattr(condition, "array") else test(np.asarray(condition))
