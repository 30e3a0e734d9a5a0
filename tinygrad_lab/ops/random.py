"""A random draw is an op with no operands, so a trace that is played again draws afresh."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.devices import Array, Shape, xp
from ..core.op import Op


class Draw(Op):
    """Numbers from a method of NumPy's Generator. `stream()` gives the generator, for the right device."""

    reads = ()
    formula = "{method} numbers, in shape {shape}"
    sentence = "Random numbers come from no tensor, so there is nothing to send a gradient to."

    def __init__(
        self, stream: Callable[[], Any], method: str, shape: Shape, dtype: np.dtype, bounds: Shape = ()
    ) -> None:
        self.stream, self.method, self.shape, self.dtype, self.bounds = stream, method, shape, dtype, bounds

    def infer_shape(self) -> Shape:
        return self.shape

    def forward(self) -> Array:
        draw = getattr(self.stream(), self.method)
        if self.method == "integers":
            values = draw(*self.bounds, self.shape)
        else:
            values = draw(size=self.shape, dtype=np.promote_types(self.dtype, "float32"))
        if self.method == "random" and self.dtype == np.float16:  # round down, or some would reach 1
            values = xp(values).floor(values * 2048) / 2048
        return xp(values).asarray(values, dtype=self.dtype)
