"""Methods that replace every cell."""

from __future__ import annotations

from typing import Self

from ..core.op import Value
from ..errors import ArgumentError
from .arguments import checked_methods
from .base import TensorBase
from .data import to_write
from .writes import check_fits, write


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
