"""A random draw is an op with no operands, so a trace that is played again draws afresh."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from ..arrays.devices import CPU, Array, DeviceLike, Shape, library_for, to_device, xp
from ..arrays.streams import Cells, Stream
from ..core.op import OUTPUT, Elementwise, Op, Value, Values
from .elementary import Exp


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


class NormalQuantile(Elementwise):
    """The number below which a normal draw falls with chance x. Neither array library has it."""

    reads, floating = ((OUTPUT,),), True
    formula, rules = "normal quantile of {x}", ("g · √(2π) · exp({y}² / 2)",)
    sentence = "It undoes the area under the bell curve, so its slope is 1 over that curve's height."

    def forward(self, x: Array) -> Array:
        ends, inverse = {0: -math.inf, 1: math.inf}, NormalDist().inv_cdf
        cells = [
            inverse(p) if 0 < p < 1 else ends.get(p, math.nan) for p in to_device(x, CPU).ravel().tolist()
        ]
        return xp(x).asarray(np.array(cells, x.dtype).reshape(x.shape))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return grad * (math.sqrt(2 * math.pi) * Exp()(output * output / 2))
