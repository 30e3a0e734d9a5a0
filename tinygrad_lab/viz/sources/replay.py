"""Find the values that a graph's ops saw, or compute them again."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...arrays.devices import Array, to_device
from ...arrays.quiet import quiet
from ...arrays.routines import overlap
from ...core.graph import Node
from ...core.op import OUTPUT, Op

REPLAY_BYTES = 500_000_000
SMALL_PART = 1 / 16  # of a tensor that is written to: a view up to this size is copied out of it


class _Writes:
    """A large tensor and the writes to it. One array moves through its states, so none is stored."""

    def __init__(self, start: np.ndarray) -> None:
        self.start, self.array, self.done = start, start.copy("K"), 0
        self.writes: list[tuple[Any, list[np.ndarray]]] = []

    def after(self, count: int) -> np.ndarray:
        if count < self.done:
            self.array, self.done = self.start.copy("K"), 0
        for op, operands in self.writes[self.done : count]:
            quiet().run(op.write, self.array, *operands)
        self.done = count
        return self.array


class Written(NamedTuple):
    """The values of a large tensor after `number` writes, or of some `views` of it, one after another."""

    writes: _Writes
    number: int
    dtype: np.dtype
    views: tuple[Op, ...] = ()

    @property
    def is_latest(self) -> bool:
        return not self.views and self.number == len(self.writes.writes)

    def moving(self) -> np.ndarray:
        """Its values, until another state of the same tensor is asked for."""
        array = self.writes.after(self.number)
        for op in self.views:
            array = quiet().run(op, array)
        return array


Known = np.ndarray | Written | None  # None if the value is large and nothing kept it


def as_array(known: Known) -> Any:
    return known.moving().copy("K") if isinstance(known, Written) else known


class Replay:
    def __init__(self) -> None:
        self._room = REPLAY_BYTES
        self._copies: dict[tuple[int, np.dtype], tuple[Array, np.ndarray]] = {}

    def found(self, node: Node, k: int, recorded: np.ndarray | None, is_recorded: bool) -> Known:
        """The values as the op saw them: from its picture, `record`, its residuals, or the live tensor."""
        saved = node.saved[k]
        array, residual = saved.picture, None if saved.changed else node.residuals.get(k)
        if residual is not None and saved.version.exposed:  # NumPy may have changed what the rule will read
            array = residual
        is_doubtful = is_recorded and saved.version.exposed  # what `record` has is as the op saw it
        if array is None and recorded is None and not saved.changed and not is_doubtful:
            array, tensor = residual, saved.source()
            if array is None and tensor is not None and tensor.version is saved.version:
                array = tensor.array
        if array is None:
            return recorded
        if (key := (id(array), saved.dtype)) not in self._copies:  # a copy, since the view outlives updates
            self._copies[key] = array, np.array(to_device(array, "cpu"), saved.dtype)
        return self._copies[key][1]

    def again(self, node: Node, operands: list[Known]) -> Known:
        """A large result that nothing kept. Only a pure op is sure to give it again."""
        op, size = node.op, node.saved[OUTPUT].nbytes
        if not op.pure or any(operand is None for operand in operands):
            return None
        first, *others = operands
        is_view = op.view and not others
        if is_view and isinstance(first, Written) and size > SMALL_PART * first.writes.start.nbytes:
            return first._replace(dtype=node.saved[OUTPUT].dtype, views=(*first.views, op))
        if op.in_place and isinstance(first, Written) and first.is_latest:
            writes = first.writes
        elif size * (not op.view or isinstance(first, Written)) > self._room:
            return None
        elif op.in_place:
            writes, self._room = _Writes(as_array(first)), self._room - size
        else:
            return self._computed(op, first, others)
        writes.writes.append((op, [*map(as_array, others)]))
        return Written(writes, len(writes.writes), node.saved[OUTPUT].dtype)

    def _computed(self, op: Op, first: Any, others: list[Known]) -> np.ndarray:
        others = [*map(as_array, others)]
        moving = first.moving() if isinstance(first, Written) else None
        result = np.asarray(quiet().run(op, first if moving is None else moving, *others))
        if moving is not None or not overlap(result, first):  # even a reshape may have had to copy
            self._room -= result.nbytes
        return result.copy() if moving is not None and overlap(result, moving) else result
