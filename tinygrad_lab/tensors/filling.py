"""Methods that replace every cell."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

from ..core.op import Value
from ..errors import ArgumentError
from .arguments import checked_methods
from .base import TensorBase
from .data import shape_of, to_write
from .writes import check_fits, rearrange, write


@checked_methods
class Filling(TensorBase):
    def copy_(self, src: Value) -> Self:
        """Take the values of `src`, broadcast and converted to fit."""
        value = to_write(self, src)
        check_fits(value, self.shape)
        write(self, value)
        return self

    def fill_(self, value: Value) -> Self:
        if getattr(value, "ndim", 0):
            raise ArgumentError(f"fill_ takes one number, not shape {value.shape}. Use copy_().")
        return self.copy_(value)

    def zero_(self) -> Self:
        return self.copy_(0)

    def apply_(self, callable: Callable[[Any], Any]) -> Self:
        """Replace each cell with what a Python function makes of it. That has no gradient."""
        if self.requires_grad:
            raise RuntimeError("apply_ would lose this tensor's gradient. Use tensor functions, or detach().")
        return self.copy_(self.new_tensor([callable(x) for x in self.flatten().tolist()]).reshape(self.shape))

    def resize(self, *sizes: Any) -> Self:
        """The older name of `reshape`."""
        return self.reshape(*sizes)

    def resize_(self, *sizes: Any) -> Self:
        """Take another shape, and keep the first cells. Any new ones are 0."""
        shape = shape_of(sizes)
        if shape == self.shape:
            return self
        if self.requires_grad:
            raise RuntimeError("A tensor that requires grad cannot be resized. Write x = x.reshape(...).")
        if math.prod(shape) == self.numel() and self.is_contiguous():
            return rearrange(self, lambda x: x.view(shape))
        kept = self.flatten()[: math.prod(shape)]
        self.data = kept.pad(0, 0, math.prod(shape)).reshape(shape)
        return self

    def resize_as_(self, other: TensorBase) -> Self:
        return self.resize_(other.shape)
