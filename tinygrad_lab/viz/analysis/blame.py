"""Why one step sends 0, NaN or infinity to cells of one operand: a reason of its own, or one handed down."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.op import NO_GRADIENT
from ...core.sweep import unbroadcast
from ..sources.program import Step
from ..sources.replay import as_array
from ..sources.rules import Arrays
from .backward import Backward
from .cause import (
    CANCEL,
    FLAT,
    LATE_OVERFLOW,
    MASK_NAN,
    MASKED,
    SATURATED,
    STEEP,
    UNDERFLOW,
    UNUSED,
    Cause,
    Cells,
    Claims,
    blocked,
    latest_first,
    place_of,
)
from .origins import Origins, finite, mended, widened
from .rounding import jitter
from .walk import Parcel, pushed, tried

LIVE = "live"  # in a parcel, beside the causes: the cells that some gradient does reach

Masks = Iterator[tuple[Cause, np.ndarray]]
ALL = np.asarray(True)


class Blame:
    """`handed` has the causes of the result's gradient. Subclasses give the operand's, by `parcel`."""

    def __init__(self, backward: Backward, origins: Origins, step: Step, i: int, handed: Cells) -> None:
        self.backward, self.origins, self.step, self.i, self.handed = backward, origins, step, i, handed
        self.grad, self.place = backward.finished[step.output], place_of(step, backward.program)

    def own(self, kind: str, spoils: bool = False) -> Cause:
        return Cause(kind, self.place, spoils=spoils, time=self.step.time)

    def inherited(self, spoils: bool) -> Cells:
        return {cause: self.handed[cause] for cause in latest_first(self.handed) if cause.spoils == spoils}

    def odd_values(self) -> Iterator[tuple[int, Cause, np.ndarray]]:
        """The zeros, infinities and NaNs among the values that this operand's slope is made of."""
        step, last = self.step, len(self.step.inputs)
        for k in sorted((k % (last + 1) for k in step.op.reads[self.i] or ()), key=lambda k: k == self.i):
            if step.read[k]:
                yield from ((k, *pair) for pair in self.origins.seen_by(step, k).items())

    def met(self, cause: Cause) -> Cause:
        """A cause from the forward pass, which meets the gradient at this step."""
        return replace(cause, time=self.step.time)

    def odd_zero(self, cause: Cause) -> Cause:
        return replace(self.met(cause), via=self.place, spoils=False)

    def spoilt_values(self) -> list[tuple[int, Cause, np.ndarray]]:
        """The same without the zeros. A mask's −∞ is meant to be there, so it is blamed last."""
        found = []
        for k, cause, mask in sorted(self.odd_values(), key=lambda odd: odd[1].kind == MASKED):
            if (mask := mask & ~np.isfinite(as_array(self.step.known[k]))).any():
                found.append((k, self.met(cause) if cause.spoils else self.own(MASK_NAN, True), mask))
        return found


class CellByCell(Blame):
    """An elementwise op sends g × slope, so one of the two is to blame."""

    def parcel(self) -> Parcel:
        step, operand = self.step, self.step.inputs[self.i]
        amount = self.rule(self.grad).astype(operand.dtype, copy=False)
        zeros, spoilt = Claims(amount == 0), Claims(~np.isfinite(amount))
        live = ~zeros.left
        zeros.claim_each(self.zeros())
        spoilt.claim_each(self.spoilt())
        masks: Parcel = {**zeros.cells, **spoilt.cells, LIVE: live}
        if operand.shape == step.output.shape:
            return masks
        return {
            key: unbroadcast(step.op.name, np.asarray(mask, np.float32), operand.shape)
            for key, mask in masks.items()
        }

    def rule(self, grad: np.ndarray, arrays: Arrays | None = None) -> np.ndarray:
        """What the rule sends, before a broadcast's sum."""
        (result,) = tried(self.backward, self.step, [self.i], grad, arrays)
        return np.broadcast_to(result if hasattr(result, "shape") else 0.0, grad.shape)

    def zeros(self) -> Masks:
        flat = self.rule(np.ones_like(self.grad)) == 0
        stops = blocked(self.step, self.i, self.backward.program)
        if flat.any():
            if any(cause.kind == SATURATED for cause in stops):  # at ∞, the fault is the overflow
                yield from ((self.odd_zero(c), mask & flat) for _, c, mask in self.infinite_operands())
            yield from ((cause, mask & flat) for cause, mask in stops.items())
            yield from ((self.odd_zero(cause), mask & flat) for _, cause, mask in self.odd_values())
            wide = self.rule(np.ones(self.grad.shape), [*map(widened, self.step.residuals)])
            yield self.own(UNDERFLOW), flat & (wide != 0)
            yield self.own(FLAT), flat
        yield from self.inherited(spoils=False).items()
        yield from stops.items()  # a slope that is nearly 0 took a small gradient the rest of the way
        yield self.own(UNDERFLOW), ALL

    def infinite_operands(self) -> Iterator[tuple[int, Cause, np.ndarray]]:
        array = as_array(self.step.known[self.i])
        if array is not None and np.isinf(array).any():
            cells = self.origins.seen_by(self.step, self.i)
            yield from ((self.i, cause, mask & np.isinf(array)) for cause, mask in cells.items())

    def spoilt(self) -> Masks:
        yield from self.inherited(spoils=True).items()
        yield from ((cause, mask) for _, cause, mask in self.spoilt_values())
        steep = ~np.isfinite(self.rule(np.ones_like(self.grad)))
        if steep.any():
            for cause, mask in self.origins.seen_by(self.step, len(self.step.inputs)).items():
                yield (
                    self.met(cause),
                    steep & mask & cause.spoils,
                )  # log(0): the value broke where the slope did
            wide = self.rule(np.ones(self.grad.shape), [*map(widened, self.step.residuals)])
            yield self.own(STEEP, True), steep & ~np.isfinite(wide)
        yield self.own(LATE_OVERFLOW, True), ALL


class Mixing(Blame):
    """Any other op. Change one thing, run the real rule, and see which cells of the operand come to life."""

    def parcel(self, asked: np.ndarray) -> Parcel:
        amount = self.backward.amounts(self.step)[self.i]
        zeros, spoilt = Claims(asked & (amount == 0)), Claims(asked & ~np.isfinite(amount))
        if zeros:
            self.zeros(zeros)
        spoilt.claim_each(self.spoilt())
        return {**zeros.cells, **spoilt.cells, LIVE: amount != 0}

    def rule(self, grad: Any, arrays: Arrays | None = None) -> np.ndarray:
        self.origins.budget.spend(self.step.output.size)
        return pushed(self.backward, self.step, self.i, grad, arrays)

    def zeros(self, claims: Claims) -> None:
        claims.claim_each(blocked(self.step, self.i, self.backward.program).items())
        if not claims:
            return
        anywhere = np.abs(jitter(self.grad.shape, self.step.time))
        live, handed = anywhere * (self.grad != 0), self.inherited(spoils=False)
        if not self.step.op.ties and live.any():  # a contest has said all there is to say of its slopes
            claims.claim_each(self.despite(live))
        if claims and len(handed) == 1 and self.step.op.ties:
            claims.claim(next(iter(handed)))
        claims.claim_each((cause, self.rule(anywhere * mask) != 0) for cause, mask in handed.items())
        claims.claim_each(self.revived(anywhere))
        claims.claim(self.own(UNUSED if self.step.op.linear else FLAT))

    def despite(self, live: np.ndarray) -> Masks:
        """Why the result's cells that do have a gradient send nothing."""
        reached = self.rule(live) != 0
        # A power of 2 changes no digits, so what cancelled still does, but what underflowed comes back.
        exponent = int(np.frexp(np.abs(finite(self.grad)).max())[1])
        if exponent < 0:
            yield self.own(UNDERFLOW), reached & (self.rule(np.ldexp(self.grad, -exponent)) != 0)
        yield self.own(CANCEL), reached
        yield from self.revived(live)
        if self.step.op.linear:
            return
        arrays, is_product = self.step.residuals, self.step.op.look.products
        (wide,) = tried(self.backward, self.step, [self.i], widened(live), [*map(widened, arrays)])
        if np.shape(wide) == reached.shape and wide is not NO_GRADIENT:
            yield self.own(UNDERFLOW if is_product else SATURATED), wide != 0
        is_lone = self.step.inputs[self.i].shape[-1:] == (1,) or np.all(self.step.output.array == 1)
        if not is_product and not is_lone:  # a softmax of one cell is 1 at any scale
            yield self.own(SATURATED), self.rule(live, [*map(_scaled, arrays)]) != 0

    def revived(self, grad: np.ndarray) -> Masks:
        """The cells that would get a gradient, if one cause's odd values were ordinary."""
        for k, cause, mask in self.odd_values():
            arrays = self.step.residuals
            arrays[k] = mended(arrays[k], mask)
            yield self.odd_zero(cause), self.rule(grad, arrays) != 0

    def spoilt(self) -> Masks:
        clean, handed = [*map(finite, self.step.residuals)], self.inherited(spoils=True)
        for cause, mask in handed.items():  # even a slope of 0 lets a NaN through
            yield cause, np.isnan(self.rule(np.where(mask, np.nan, 0), clean))
        anywhere = jitter(self.grad.shape, self.step.time)
        for k, cause, mask in self.spoilt_values():
            arrays = list(clean)
            arrays[k] = np.where(mask, as_array(self.step.known[k]), clean[k])
            yield cause, ~np.isfinite(self.rule(anywhere, arrays))
        steep = ~np.isfinite(self.rule(anywhere))
        for cause in self.origins.seen_by(self.step, len(self.step.inputs)) if steep.any() else ():
            yield self.met(cause), steep & cause.spoils
        yield self.own(STEEP, True), steep
        yield self.own(LATE_OVERFLOW, True), ALL


def _scaled(array: Any) -> Any:
    """The same values, scaled to a moderate size. A probability of 1 no longer is one."""
    if array is None or array.dtype.kind != "f" or not array.any():
        return array
    return finite(array) / np.abs(finite(array)).max() * 0.875
