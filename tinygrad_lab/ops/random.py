"""A random draw is an op with no operands, so a trace that is played again draws afresh."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.devices import Array, DeviceLike, Shape, library_for
from ..arrays.streams import Cells, Stream
from ..core.op import Op


class Draw(Op):
    """Numbers from a method of the Stream that `stream()` gives."""

    reads = ()
    formula = "{method} numbers, in shape {shape}"
    sentence = "Random numbers come from no tensor, so there is nothing to send a gradient to."

    def __init__(
        self, stream: Callable[[], Stream], method: str, cells: Cells, device: DeviceLike, *arguments: Any
    ) -> None:
        self.stream, self.method, self.arguments = stream, method, arguments
        self.cells, self.shape, self.device = cells, tuple(cells.shape), device

    def infer_shape(self) -> Shape:
        return self.shape

    def forward(self) -> Array:
        library = library_for(self.device)
        stream = self.stream() if library is np else self.stream().on(library)
        values = getattr(stream, self.method)(self.cells, *self.arguments)
        return library.asarray(values, dtype=self.cells.dtype)


class Shares(Op):
    """Each row's running share of its total. Unlike `cumsum`, it rounds to the row's dtype at each step."""

    reads = (None,)
    formula = "running share of {x}"
    sentence = "These edges only decide which position is drawn, and a position has no slope."

    def infer_shape(self, weights: Shape) -> Shape:
        return weights

    def forward(self, weights: Array) -> Array:
        totals = weights.cumsum(axis=-1)
        return totals / totals[..., -1:]
