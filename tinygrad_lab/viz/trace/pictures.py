"""The tiles of a trace's larger tensors, within one budget of pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..analysis.axes import Axis
from ..analysis.backward import Backward
from ..sources.program import Value
from . import cells, plates, scene, tiles
from .panels import FEW_CELLS
from .schema import Layer, TileMap
from .tiles import Arrangement

MOST_SAMPLES = 8
_SHARP = 12  # tensors that keep fine tiles, however many others there are


class Pictures:
    def __init__(
        self,
        backward: Backward,
        values: Sequence[Value],
        axes: Mapping[Value, list[Axis]],
        chosen: Mapping[Value, Sequence[int]],
        pixels: int,
    ) -> None:
        """`chosen` has the user's own rows and columns."""
        self.axes, self._backward = axes, backward
        self._facts: dict[tuple[Value, int | None], tuple[Layer, float]] = {}
        self._masks: dict[Value, np.ndarray | None] = {}
        values = [v for v in values if v.size > FEW_CELLS or (v.size and self.has_labels(v)) or v in chosen]
        self.of: dict[Value, Arrangement] = {}
        broken: list[int] = []
        for k, value in enumerate(values):  # those of the first level come first
            share = max(2 * pixels // (3 * len(values)), pixels // 48 * (k < _SHARP))
            own = tiles.arranged(value, axes[value], chosen.get(value)).within(share)
            if (cell := self.first_broken(value)) is not None:  # it must be among the tiles that are held
                sample, tile = own.place_of(cell)
                own = replace(own, first=0 if tile in own.tiles[:2] else tile - tile % 2)
                broken += [sample] * (own.sample is not None)
            self.of[value] = own
        batches = [own for own in self.of.values() if own.sample is not None]
        self.sample_count = max((own.sample_count for own in batches), default=1)
        room = pixels - 2 * sum(own.sample_pixels for own in self.of.values() if own.sample is None)
        fitting = room // max(1, 2 * sum(own.sample_pixels for own in batches))
        first = range(max(1, min(fitting, MOST_SAMPLES, self.sample_count)))
        self.samples = list(dict.fromkeys([*broken[-1:], *first]))  # the player opens on the first of these

    def add(self, value: Value) -> None:
        """One more value, which is drawn like any other of its shape."""
        like = next((other for other in self.of if other.shape == value.shape), None)
        self.axes = {**self.axes, value: self.axes[like] if like else [Axis()] * len(value.shape)}
        if value.size > FEW_CELLS:
            self.of[value] = self.of[like] if like else tiles.arranged(value, self.axes[value])

    def has_labels(self, value: Value) -> bool:
        return any(axis.labels for axis in self.axes[value])

    def masked(self, value: Value) -> np.ndarray | None:
        if value not in self._masks:
            self._masks[value] = tiles.masked_cells(value)
        return self._masks[value]

    def first_broken(self, value: Value) -> int | None:
        """The first cell whose value or gradient is NaN or ∞, though no mask made it so."""
        for array in (value.array, self._backward.gradient(value)):
            if array is not None and not (finite := np.isfinite(array)).all():
                finite |= False if (masked := self.masked(value)) is None else masked
                if not finite.all():
                    return int(finite.argmin())
        return None

    def _hidden(self, value: Value, array: np.ndarray, time: int | None) -> np.ndarray | None:
        masked = self.masked(value)
        return masked if masked is None or time is None else masked & (array == 0)

    def _facts_of(self, value: Value, array: np.ndarray, time: int | None) -> tuple[Layer, float]:
        """Its statistics, and the size that gets the deepest colour."""
        if (value, time) not in self._facts:
            masked = self._hidden(value, array, time)
            units = next((k for k, axis in enumerate(self.axes[value]) if axis.role == "channel"), None)
            facts = plates.summary(array, "value" if time is None else "grad", masked, units)
            facts["stats"], said = cells.statistics(array), facts
            if time is not None and value.is_known:  # a NaN among the values explains those of the gradient
                values, _ = self._facts_of(value, value.array, None)
                said = values if values["broken"] else facts
            kind = "label broken" if said["broken"] else "label"
            facts["foot"] = [scene.text(0, 0, said["flag"], kind)] if said["flag"] else []
            self._facts[value, time] = facts, tiles.colour_scale(array if masked is None else array[~masked])
        return self._facts[value, time]

    def layer(
        self, value: Value, array: np.ndarray, time: int | None, own: Arrangement, samples: Sequence[int]
    ) -> Layer:
        """A value's numbers or, with a `time`, its gradient's at that time."""
        (facts, scale), masked = self._facts_of(value, array, time), self._hidden(value, array, time)

        def tile(sample: int, k: int) -> str:
            mask = None if masked is None else own.plane(masked, sample, k)
            return tiles.letters(own.plane(array, sample, k), own.pixels, scale, mask)

        held = dict.fromkeys(sample % own.sample_count for sample in samples)
        return {**facts, "tiles": {str(sample): [tile(sample, k) for k in own.tiles] for sample in held}}

    def for_another_pass(self) -> None:
        """Forget the gradients' statistics."""
        self._facts = {key: facts for key, facts in self._facts.items() if key[1] is None}


def described(own: Arrangement) -> TileMap:
    """What the player needs to find a cell among the tiles, and to offer others."""
    return {
        "shape": list(own.shape),
        "names": [plates.axis_name(own, k) for k in range(len(own.shape))],
        "rows": own.rows,
        "columns": own.columns,
        "sample": own.sample,
        "pixels": list(own.pixels),
        "first": own.first,
        "count": own.tile_count,
        "captions": plates.captions(own),
    }
