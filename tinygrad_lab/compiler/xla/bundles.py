"""Each buffer that enters or leaves XLA costs microseconds, so small values travel end to end in one."""

import itertools
from collections.abc import Sequence
from typing import Any

from . import hlo
from .symbol import Symbol

_SMALL = 1024  # cells


class Bundles:
    """`groups` has the numbers of the values in each buffer. Those numbered in `alone` share with none."""

    def __init__(self, values: Sequence[Symbol], alone: set[int]) -> None:
        groups: dict[Any, list[int]] = {}
        for k, x in enumerate(values):
            groups.setdefault(x.dtype.name if x.size <= _SMALL and k not in alone else k, []).append(k)
        self.values, self.groups = values, list(groups.values())
        places = {}
        for number, group in enumerate(self.groups):
            for k, end in zip(group, itertools.accumulate(values[k].size for k in group)):
                places[k] = number, slice(end - values[k].size, end) if group[1:] else ..., values[k].shape
        self._places = [places[k] for k in range(len(values))]

    def joined(self) -> list[Symbol]:
        """A symbol for each buffer."""
        groups = ([self.values[k] for k in group] for group in self.groups)
        return [hlo.concatenate([x.reshape(-1) for x in xs]) if xs[1:] else xs[0] for xs in groups]

    def split(self, buffers: Sequence[Any]) -> list[Any]:
        """The values again, from arrays or from symbols."""
        return [buffers[number][stretch].reshape(shape) for number, stretch, shape in self._places]
