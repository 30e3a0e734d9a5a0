"""Cell-by-cell functions that are short formulas in other ones, so they need no rule of their own."""

from __future__ import annotations

import math
from typing import Any, Self

from ..core.op import Value
from ..core.record import apply
from ..errors import ArgumentError
from ..modes import composite
from ..ops.kinks import Where
from .arguments import axis_of, checked_methods
from .base import TensorBase
from .checks import kind_of
from .data import to_write


def _both(a: Value, b: Value) -> tuple[Any, Any]:
    """Two operands, of which one may be a number, as tensors of the dtype in which they meet."""
    like = (a if isinstance(a, TensorBase) else b).new_zeros((), dtype=kind_of(a, b))
    return to_write(like, a), to_write(like, b)


@checked_methods
class Formulas(TensorBase):
    @composite
    def lerp(self, end: Value, weight: Value) -> Self:
        """The point that lies `weight` of the way from this one to `end`."""
        return self + weight * (end - self)

    @composite
    def addcmul(self, tensor1: Value, tensor2: Value, *, value: float = 1) -> Self:
        return self.add(tensor1 * tensor2, alpha=value)

    @composite
    def addcdiv(self, tensor1: Value, tensor2: Value, *, value: float = 1) -> Self:
        return self.add(tensor1 / tensor2, alpha=value)

    def clamp_min(self, min: Value) -> Self:
        return self.clamp(min=min)

    def clamp_max(self, max: Value) -> Self:
        return self.clamp(max=max)

    @composite
    def frac(self) -> Self:
        return self - self.trunc()

    @composite
    def fmod(self, other: Value) -> Self:
        """The remainder with the sign of this tensor, as in C. That of `%` has the sign of `other`."""
        a, b = _both(self, other)
        sign = (1 - 2 * (a < 0)).to(a.dtype)
        return sign * ((sign * a) % b.abs())

    @composite
    def copysign(self, other: Value) -> Self:
        a, b = (x * 1.0 for x in _both(self, other))
        return a.abs() * (1 - 2 * ((b < 0) | (1 / b < 0)))  # 1 / b tells −0 from 0

    @composite
    def heaviside(self, values: Value) -> Self:
        """0 below 0, 1 above it, and `values` at it."""
        return values.where(self.eq(0), self.gt(0).to(self.dtype))

    @composite
    def renorm(self, p: float, dim: int, maxnorm: float) -> Self:
        """Shrink each slice along `dim` whose norm is over `maxnorm` to that norm."""
        others = [axis for axis in range(self.ndim) if axis != axis_of(dim, self.shape)]
        if not others or p <= 0 or maxnorm < 0:
            raise ArgumentError(f"renorm needs 2 axes, p > 0, maxnorm ≥ 0: got {self.shape}, {p}, {maxnorm}.")
        norms = self.norm(p, others, keepdim=True)
        return self.mul((maxnorm / (norms + 1e-7)).where(norms > maxnorm, 1.0))

    @composite
    def exp2(self) -> Self:
        return _both(2.0, self)[0].pow(self)

    def deg2rad(self) -> Self:
        return self.mul(math.pi / 180)

    def rad2deg(self) -> Self:
        return self.mul(180 / math.pi)

    @composite
    def logit(self, eps: float | None = None) -> Self:
        """log(p / (1 − p)), the inverse of sigmoid. `eps` keeps p that far from 0 and 1."""
        p: Any = self if eps is None else self.clamp(eps, 1 - eps)
        return p.log() - (1 - p).log()

    @composite
    def logaddexp(self, other: Value) -> Self:
        """log(exp(a) + exp(b)), with the larger taken out first so that nothing overflows."""
        a, b = _both(self, other)
        peak = a.detach().maximum(b.detach()).nan_to_num(0, 0, 0)
        return peak + ((a - peak).exp() + (b - peak).exp()).log()

    @composite
    def xlogy(self, other: Value) -> Self:
        """x · log(y), but 0 where x is 0 even if y is 0 too, as an entropy needs."""
        x, y = _both(self, other)
        return x * apply(Where(), (x == 0) & ((y <= 0) | y.isinf()), 1, y).log()
