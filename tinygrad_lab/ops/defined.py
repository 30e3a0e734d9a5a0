"""The base of ops that are made of other ops."""

from collections.abc import Callable
from typing import Any

from ..arrays.devices import Array
from ..core.op import Op, Value


class Fused(Op):
    """An op whose result is that of its `definition`, which works on arrays and on Tensors alike."""

    definition: Callable[..., Value]

    def forward(self, *arrays: Any) -> Array:
        return self.definition(*arrays)
