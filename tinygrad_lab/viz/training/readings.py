"""What is measured in a training step, as plain numbers that owe nothing to any tensor library."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._view import View

SMALL_BATCH = 16  # examples; the loss of fewer is too noisy to trust one step
GRAPH_BYTES = 50_000_000  # a step that needs more than this to be played is not kept

Graph = Callable[[str], View]  # a step's graph and values, which make a View when given a title


class Flat(NamedTuple):
    """Where the activation function after a layer had no slope."""

    cells: float  # the share of all its cells
    units: np.ndarray  # for each unit: was it flat on every example?
    rows: int  # how many examples that is
    is_output: bool  # does no further layer read it?


@dataclass
class Step:
    """One update of the weights. Each dict is by layer, and the gradients are those of every step."""

    number: int
    loss: float | None = None  # None if no backward pass was seen
    gradients: dict[str, float | None] = field(default_factory=dict)  # norms; frozen layers are left out
    norms: dict[str, float] = field(default_factory=dict)  # the same, without those that are None
    rates: dict[str, float] = field(default_factory=dict)  # of the layers that are in the optimizer
    skipped: bool = False  # did it end without optimizer.step(), and with the weights as they were?
    passes: int = 1  # how many backward passes it had, if it was skipped
    stale: tuple[str, ...] = ()  # layers that began it with old gradients; known for the first steps only

    # Measured only when the step gets a close look.
    is_close: bool = False
    batch: int = 0  # examples, over all its backward passes
    clipping: float = 1.0  # how many times larger backward made the gradients than the optimizer got them
    data: float = math.nan  # for a small batch: a checksum of its inputs and targets
    activations: dict[str, float] = field(default_factory=dict)  # root mean square, in the order of use
    dead: dict[str, Flat] = field(default_factory=dict)
    saturated: dict[str, Flat] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)  # root mean square, before the update
    moves: dict[str, float] = field(default_factory=dict)  # root mean square of the update
    broken: tuple[str, str] | None = None  # the layer where NaN or infinity first appears, and in what
    graph: Graph | None = None

    def set_gradients(self, gradients: dict[str, float | None]) -> None:
        self.gradients = gradients
        self.norms = {layer: norm for layer, norm in gradients.items() if norm is not None}

    @property
    def is_broken(self) -> bool:
        return not math.isfinite((self.loss or 0) + sum(self.norms.values()))

    @property
    def ratios(self) -> dict[str, float]:
        """‖update‖ / ‖weights‖, for the layers whose weights are not all 0."""
        return {
            layer: move / self.weights[layer] for layer, move in self.moves.items() if self.weights[layer]
        }
