"""The tensors of a trace: which values are drawn, which of them with numbers, and their entries."""

import bisect
from collections.abc import Iterable

import numpy as np

from ...tensors.pictures import PICTURE_CELLS
from .._numbers import Json
from ..analysis.backward import Backward
from ..analysis.outline import Part
from ..sources.program import Record, Value
from . import cells, panels
from .cells import Window
from .levels import operands_shown, results_shown

CELL_BUDGET = 16_000  # cells with their numbers in one trace; other tensors become heat maps
UNKNOWN = "It depends on large values that were not kept. Run the forward pass inside `with viz.record():`."


class Drawn:
    def __init__(self, items: list[Part], passes: list[Backward], windows: dict[Value, Window]) -> None:
        """`items` come shallowest first, and so get the budget first. `passes[0]` is the recorded one."""
        self.windows, self.backward = windows, passes[0]
        shown = (v for item in items for v in (*operands_shown(item, close_up=True), *results_shown(item)))
        self.ids = {value: k for k, value in enumerate(dict.fromkeys([*shown, passes[0].program.root]))}
        self.numbered: set[Value] = set(windows)
        room = CELL_BUDGET
        for value in self.ids:
            if 0 < value.size <= min(room, PICTURE_CELLS):
                self.numbered.add(value)
                room -= value.size
        self._places: dict[Value, dict[int, int]] = {}
        # The player can stand only before or after an item.
        self._moments = sorted({t for item in items for t in (item.steps[0].time, item.steps[-1].time + 1)})
        self.grads = [[self._grads(value, backward) for value in self.ids] for backward in passes]
        self.tensors = [self._entry(value, [each[k] for each in self.grads]) for value, k in self.ids.items()]
        fault = self.backward.fault
        self.returned = None if fault is None or fault.returned is None else self._extra(fault.returned)

    def entries(self, values: Iterable[Value]) -> list[Json]:
        return [self.tensors[self.ids[value]] for value in values]

    def cells(self, value: Value | None) -> dict[int, int]:
        """From a cell's place in the tensor to its place among the drawn cells."""
        if value is None or value not in self.numbered or value not in self.ids:
            return {}
        if value not in self._places:
            places = cells.cut(np.arange(value.size).reshape(value.shape), self.windows.get(value))
            self._places[value] = {cell: k for k, cell in enumerate(places.reshape(-1).tolist())}
        return self._places[value]

    def is_whole(self, value: Value) -> bool:
        return len(self.cells(value)) == value.size and value not in self.windows

    def _layer(self, value: Value, array: np.ndarray) -> Json:
        return cells.layer(array, value in self.numbered, self.windows.get(value))

    def _grads(self, value: Value, backward: Backward) -> list[Json]:
        """The running total after each addition, except those that no step of the player stops at."""
        times = {bisect.bisect_right(self._moments, time): time for time in backward.times(value)}.values()
        return [{"time": time, **self._layer(value, backward.gradient(value, time))} for time in times]

    def _entry(self, value: Value, grads: list[list[Json]]) -> Json:
        window = self.windows.get(value)
        layer = self._layer(value, value.array) if value.is_known else None
        shape = [stop - start for start, stop in window] if window else value.shape
        tensor = {
            "id": self.ids[value],
            "name": value.name,
            "shape": list(value.shape),
            "dtype": value.dtype.name,
            "needs_grad": value.needs_grad,
            "made": value.maker.time if value.maker else -1,
            "grid": panels.grid_of(shape) if value in self.numbered else None,
            "heat": cells.heat_shape(value.shape),
            "window": [list(span) for span in window] if window else None,
            "value": layer,
            "grads": grads[0],
            "digits": cells.digits([layer or {}, *(each for variant in grads for each in variant)]),
        }
        if not grads[0]:
            tensor["no_gradient"] = no_gradient(value, self.backward)
        return {**tensor, "card": panels.card(tensor)}

    def _extra(self, array: np.ndarray) -> Json:
        """A gradient of the wrong shape is one more tensor, drawn beside the operand it was meant for."""
        value = Value(Record(array.shape, array.dtype), array)
        value.name, self.ids[value] = f"returned {array.shape}", len(self.ids)
        self.numbered.update([value] if 0 < array.size <= PICTURE_CELLS else [])
        self.tensors.append({**self._entry(value, [[]]), "no_gradient": "This is what the rule returned."})
        return self.tensors[-1]


def no_gradient(value: Value, backward: Backward) -> str:
    if not value.needs_grad:
        return "It is a constant here: it was made without requires_grad=True, under no_grad, or detached."
    if value in backward.unknown:
        return UNKNOWN
    if backward.stopped_at is not None:
        return "The backward pass stopped with an error before it got here."
    return "On every path from the loss, some rule returns None in place of a gradient."
