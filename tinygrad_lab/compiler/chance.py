"""A replay repeats a step's draws. Check that those are all that the step did with random numbers."""

import pickle
import random
from typing import Any

import numpy as np

from ..arrays.devices import Array
from ..ops.random import Draw
from ..tensors.generators import GENERATORS
from .reach import Reach

_SOURCES = (random.Random, np.random.Generator, np.random.RandomState)
_FOREIGN = "it draws from Python's or NumPy's random numbers, which a replay would not. Use tl.rand"
_MOVED = "it seeds or rewinds a random stream, as manual_seed, a DataLoader or a checkpoint does"


class Chance:
    """Where the streams stand before the call."""

    def __init__(self, reach: Reach) -> None:
        self._others = [place.thing for place in reach.first.values() if isinstance(place.thing, _SOURCES)]
        self._streams = {generator: generator.stream for generator in GENERATORS}
        self._starts, self._foreign = self._states(), _foreign_states(self._others)

    def _states(self) -> dict[Any, bytes]:
        return {stream: stream.get_state() for stream in self._streams.values()}

    def objection(self, draws: list[tuple[Draw, Array]]) -> str:
        """Draw it all again. If that gives other numbers or ends elsewhere, a stream was moved unheard."""
        if _foreign_states(self._others) != self._foreign:
            return _FOREIGN
        ends, is_seeded = self._states(), any(g.stream is not old for g, old in self._streams.items())
        if is_seeded or any(op.stream() not in ends for op, _ in draws):
            return _MOVED
        try:
            _restore(self._starts)
            is_same = all(bool((op.forward() == values).all()) for op, values in draws)
            return "" if is_same and self._states() == ends else _MOVED
        finally:
            _restore(ends)


def _restore(states: dict[Any, bytes]) -> None:
    for stream, state in states.items():
        stream.set_state(state)


def _foreign_states(others: list[Any]) -> Any:
    own = [None if isinstance(source, random.SystemRandom) else pickle.dumps(source) for source in others]
    return random.getstate(), pickle.dumps(np.random.get_state()), own
