"""A run's numbers over time. When the columns run out, neighbours merge, so memory stays the same."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from .readings import Step

COLUMNS = 256
MEASURES = ("activation", "gradient", "update", "dead", "saturated")
Measures = dict[str, Mapping[str, float]]


class History:
    """Each column is the mean of `span` steps. It is NaN where nothing was measured."""

    def __init__(self, layers: Sequence[str]) -> None:
        self.layers, self.span, self._last = list(layers), 1, 0
        self.latest: Measures = {}  # as last measured, in a step whose numbers were finite
        self.latest_loss = math.nan
        self._row = {layer: k for k, layer in enumerate(layers)}
        self._sums = {name: np.zeros((COLUMNS, len(layers), 2)) for name in MEASURES}  # a total and a count
        self._losses = np.zeros((COLUMNS, 2))
        self._extremes = np.full((COLUMNS, 2), math.inf)  # the least of loss, and of −loss
        self._waiting: list[tuple[int, float | None, Measures]] = []  # filing many at once is much quicker

    def add(self, step: Step, dead: Mapping[str, float]) -> None:
        measures: Measures = {"gradient": step.norms}
        if step.is_close:
            measures |= {"activation": step.activations, "update": step.ratios, "dead": dead}
            measures["saturated"] = {layer: flat.cells for layer, flat in step.saturated.items()}
        if not step.is_broken:
            self.latest |= measures
            self.latest_loss = math.nan if step.loss is None else step.loss
        if step.number > COLUMNS * self.span:
            self._catch_up()
            self._merge()
        self._last = step.number
        self._waiting.append(((step.number - 1) // self.span, step.loss, measures))
        if len(self._waiting) >= 64:
            self._catch_up()

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        for column, loss, measures in waiting:
            if loss is not None and math.isfinite(loss):
                self._losses[column] += loss, 1
                low, minus_high = self._extremes[column]
                self._extremes[column] = min(low, loss), min(minus_high, -loss)
            for name, values in measures.items():
                sums = self._sums[name][column]
                for layer, value in values.items():
                    if math.isfinite(value):
                        sums[self._row[layer], 0] += value
                        sums[self._row[layer], 1] += 1

    def _merge(self) -> None:
        half = COLUMNS // 2
        for sums in (*self._sums.values(), self._losses):
            sums[:half], sums[half:] = sums[0::2] + sums[1::2], 0
        self._extremes[:half] = np.minimum(self._extremes[0::2], self._extremes[1::2])
        self._extremes[half:] = math.inf
        self.span *= 2

    @property
    def steps(self) -> np.ndarray:
        """The last step of each column."""
        return np.minimum(np.arange(1, math.ceil(self._last / self.span) + 1) * self.span, self._last)

    def _mean(self, sums: np.ndarray) -> np.ndarray:
        self._catch_up()
        used = sums[: len(self.steps)]
        with np.errstate(all="ignore"):
            return used[..., 0] / used[..., 1]

    @property
    def loss(self) -> np.ndarray:
        return self._mean(self._losses)

    @property
    def loss_range(self) -> np.ndarray:
        """The least and the greatest loss in each column."""
        self._catch_up()
        return self._extremes[: len(self.steps)] * [1, -1]

    def __getitem__(self, measure: str) -> dict[str, np.ndarray]:
        """A measure's columns, for each layer that has it."""
        if measure not in MEASURES:
            raise KeyError(f"There is no measure {measure!r}. Choose from {', '.join(MEASURES)}.")
        rows = zip(self.layers, self._mean(self._sums[measure]).T)
        return {layer: row for layer, row in rows if not np.isnan(row).all()}
