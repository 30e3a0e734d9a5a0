"""The tensors of a trace: which values are drawn, which of them with numbers, and their entries."""

import bisect
import copy
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from ...tensors.pictures import PICTURE_CELLS
from ..analysis.backward import Backward
from ..analysis.lens import Window, inside
from ..analysis.outline import Part
from ..sources.program import Record, Step, Value
from . import cards, cells, panels, plates, scene
from .levels import operands_shown, results_shown
from .pictures import Pictures, described
from .schema import Gradient, Layer, LensTensor, Tensor
from .steps import magnified
from .tiles import Arrangement

CELL_BUDGET = 16_000  # cells with their numbers in one trace; other tensors are drawn as tiles


def values_shown(items: Sequence[Part], root: Value) -> list[Value]:
    shown = (v for item in items for v in (*operands_shown(item, close_up=True), *results_shown(item)))
    in_graph = (v for item in items for v in operands_shown(item) if v.role != "number")  # may be others
    return list(dict.fromkeys([*shown, root, *in_graph]))


class Drawn:
    def __init__(
        self, items: list[Part], passes: list[Backward], windows: Mapping[Value, Window], pictures: Pictures
    ) -> None:
        """`items` come shallowest first, and so get the budget first. `passes[0]` is the recorded one."""
        self.windows, self.backward, self.pictures = windows, passes[0], pictures
        self.values = values_shown(items, self.backward.program.root)
        self.ids = {value: k for k, value in enumerate(self.values)}
        self.extras: list[tuple[Step, Tensor]] = []  # to draw beside the operands of a backward step
        self.numbered: set[Value] = set(windows)
        room = CELL_BUDGET
        for value in self.values:
            if 0 < value.size <= min(PICTURE_CELLS, max(room, panels.FEW_CELLS)):
                self.numbered.add(value)
                room -= value.size
        self._places: dict[Value, dict[int, int]] = {}
        # The player can stand only before or after an item.
        self._moments = sorted({t for item in items for t in (item.steps[0].time, item.steps[-1].time + 1)})
        self.variants = []  # per tie rule, each value's gradients
        for backward in passes[1:]:
            self.variants.append([self._grads(value, backward) for value in self.values])
            pictures.for_another_pass()
        self.tensors = [self.entry(value) for value in self.values]

    def entries(self, values: Iterable[Value]) -> list[Tensor]:
        return [self.tensors[self.ids[value]] for value in values]

    def cells(self, value: Value | None) -> dict[int, int]:
        """From a cell's place in the tensor to its place among the drawn cells."""
        if value is None or value not in self.numbered or value not in self.ids:
            return {}
        if value not in self._places:
            window = self.windows.get(value)
            places = inside(window, value.shape) if window else range(value.size)
            self._places[value] = dict(zip(places, itertools.count()))
        return self._places[value]

    def is_whole(self, value: Value) -> bool:
        return len(self.cells(value)) == value.size and value not in self.windows

    def is_large(self, value: Value) -> bool:
        """Does it take a lens to see its numbers?"""
        return value in self.pictures.of and value not in self.numbered

    def times(self, value: Value, backward: Backward) -> list[int]:
        """When its gradient grew, except at times that no step of the player stops at."""
        return [*{bisect.bisect_right(self._moments, time): time for time in backward.times(value)}.values()]

    def _layer(
        self,
        value: Value,
        array: np.ndarray,
        time: int | None,
        own: Arrangement | None,
        samples: Sequence[int],
    ) -> Layer:
        layer: Layer = cells.numbers(array, self.windows.get(value)) if value in self.numbered else {}
        if own:
            layer |= self.pictures.layer(value, array, time, own, samples or self.pictures.samples)
        return layer or {"stats": ["no cells"]}

    def _grads(
        self, value: Value, backward: Backward, own: Arrangement | None = None, samples: Sequence[int] = ()
    ) -> list[Gradient]:
        """The running total after each addition."""
        own = own or self.pictures.of.get(value)
        totals = ((time, backward.gradient(value, time)) for time in self.times(value, backward))
        return [{"time": time, **self._layer(value, total, time, own, samples)} for time, total in totals]

    def entry(self, value: Value, own: Arrangement | None = None, samples: Sequence[int] = ()) -> Tensor:
        """By default, with the tiles that the trace holds."""
        own, window, key = own or self.pictures.of.get(value), self.windows.get(value), self.ids[value]
        layer = self._layer(value, value.array, None, own, samples) if value.is_known else None
        grads = self._grads(value, self.backward, own, samples)
        others = (each for variant in self.variants for each in (variant[key] if grads else ()))
        tensor: Tensor = {
            "id": key,
            "name": value.name,
            "shape": list(value.shape),
            "dtype": value.record.type_name,
            "needs_grad": value.needs_grad,
            "made": value.maker.time if value.maker else -1,
            "grid": panels.grid_of(cells.shape_of(window) if window else value.shape)
            if value in self.numbered
            else None,
            "window": [list(span) for span in window] if window else None,
            "value": layer,
            "grads": grads,
            "digits": cells.digits([layer or {}, *grads, *others]),
            "card": scene.blank(),
        }
        if not grads:
            tensor["no_gradient"] = no_gradient(value, self.backward)
        if own:
            tensor["map"] = described(own)
            if self.pictures.has_labels(value):
                tensor["labels"] = [list(axis.labels) for axis in self.pictures.axes[value]]
            if len(value.shape) > 1 or not self.is_whole(value) or "labels" in tensor:
                tensor["plate"] = plates.plate(tensor, own)
        return {**tensor, "card": cards.card(tensor)}

    def add(self, array: np.ndarray, name: str, words: str) -> Tensor:
        """An array that is no part of the graph, such as a wrong gradient, as one more tensor."""
        value = Value(Record(array.shape, array.dtype), array, name=name)
        self.ids[value] = len(self.values)
        self.values.append(value)
        self.numbered.update([value] if 0 < array.size <= PICTURE_CELLS else [])
        self.pictures.add(value)
        self.tensors.append({**self.entry(value), "no_gradient": words})
        return self.tensors[-1]

    def variant(self, k: int) -> Self:
        """The same tensors under another tie rule."""
        other = copy.copy(self)
        other.tensors = [{**tensor, "grads": grads} for tensor, grads in zip(self.tensors, self.variants[k])]
        other.tensors += self.tensors[len(other.tensors) :]
        return other

    def through(self, windows: Mapping[Value, Window]) -> tuple[Self, dict[int, LensTensor]]:
        """The same tensors under a lens, and what that changes in their entries."""
        other, changes = copy.copy(self), {}
        other.windows, other.numbered, other._places = windows, self.numbered | set(windows), {}
        other.tensors = list(self.tensors)
        for value, window in windows.items():
            key, layer = self.ids[value], cells.numbers(value.array, window) if value.is_known else None
            totals = (self.backward.gradient(value, time) for time in self.times(value, self.backward))
            grads = [cells.numbers(total, window) for total in totals]
            changes[key] = LensTensor(
                grid=panels.grid_of(cells.shape_of(window)),
                window=[list(span) for span in window],
                value=layer,
                grads=grads,
                digits=cells.digits([layer or {}, *grads]),
            )
            other.tensors[key] = magnified(self.tensors[key], changes[key])
        return other, changes


def no_gradient(value: Value, backward: Backward) -> str:
    if not value.needs_grad:
        return "It is a constant here: it was made without requires_grad=True, under no_grad, or detached."
    if value in backward.unknown:
        return backward.unknown[value]
    if backward.stopped_at is not None:
        return "The backward pass stopped with an error before it got here."
    return "On every path from the loss, some rule returns None in place of a gradient."
