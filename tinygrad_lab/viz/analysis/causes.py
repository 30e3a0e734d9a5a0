"""Root causes: for each cell whose gradient is 0, NaN, infinite or mere round-off, where that began.

Each cause is a mask over a value's cells. The masks go from the loss towards the inputs as gradients do:
a step hands on those of its result, and adds its own (blame.py). A healthy gradient needs no masks.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.record import wrap
from ...modes import Setting, enable_grad
from .._numbers import Index
from ..sources.engine import EngineProgram
from ..sources.program import Step, Value
from ..sources.untouched import same_random_state
from .backward import Backward
from .blame import LIVE, CellByCell, Mixing
from .cause import (
    CANCEL,
    DEAD,
    DETACHED,
    FLAT,
    LATE_OVERFLOW,
    ROUND_OFF,
    UNDERFLOW,
    UNUSED,
    Cause,
    Cells,
    Claims,
    blocked,
    place_of,
)
from .origins import Origins
from .rounding import Rounding, jitter
from .walk import Budget, OutOfCells, Parcel, Walk, is_windowed


class Causes(Budget):
    """The causes of every value's gradient, worked out when asked for. Set `cells_left` to bound the work."""

    def __init__(self, backward: Backward) -> None:
        self.backward, self._tracer = backward, _Tracer(backward, self)
        self._shares: dict[Value, dict[str, float]] = {}

    def shares(self, value: Value) -> dict[str, float] | None:
        """The share of a value's cells that each cause accounts for, largest first. None if not known."""
        if value not in self._shares:
            if (cells := self._cells(value)) is None:
                return None
            counts: Counter[str] = Counter()
            for cause in sorted(cells):
                counts[cause.words] += int(np.count_nonzero(cells[cause]))
            self._shares[value] = {words: n / value.size for words, n in counts.most_common() if n}
        return dict(self._shares[value])

    def of_cell(self, value: Value, index: Index) -> Cause | None:
        return next((cause for cause, mask in (self._cells(value) or {}).items() if mask[index]), None)

    def dead_units(self, value: Value) -> dict[str, tuple[int, int]]:
        """For each dead-unit cause of a value: how many units are off for every sample, and of how many."""
        program = self.backward.program
        places = {cause.place for cause in self._cells(value) or () if cause.kind == DEAD}
        always_off: dict[tuple[str, int], np.ndarray] = {}  # a loop uses one layer many times
        for step in (step for step in program.steps if places and place_of(step, program) in places):
            for cause, mask in blocked(step, 0, program).items():
                if cause.kind == DEAD:
                    off = _always(np.broadcast_to(mask, step.output.shape))
                    key = cause.words, off.size if step.scope else id(step.inputs[0])
                    always_off[key] = always_off.get(key, True) & off
        counts: dict[str, tuple[int, int]] = {}
        for (words, _), off in always_off.items():
            dead, units = counts.get(words, (0, 0))
            counts[words] = dead + int(off.sum()), units + off.size
        return counts

    def _cells(self, value: Value) -> Cells | None:
        backward = self.backward
        if not value.needs_grad:
            return {Cause("detached, or a constant"): np.broadcast_to(True, value.shape)}
        if value in backward.unknown or backward.is_unfinished(value):
            return None
        if not backward.times(value):
            return {Cause(f"{DETACHED}: a rule returns None"): np.broadcast_to(True, value.shape)}
        try:
            with _probing():
                return self._tracer.at(value)
        except OutOfCells:
            return None


@contextmanager
def _probing() -> Iterator[None]:
    with np.errstate(all="ignore"), same_random_state():
        yield


def _always(off: np.ndarray) -> np.ndarray:
    """Which units are off throughout. An image's units are its channels; otherwise they are the last axis."""
    units = 1 if off.ndim > 3 else off.ndim - 1
    return np.asarray(off.all(tuple(axis for axis in range(off.ndim) if axis != units)))


class _Tracer(Walk[Cells]):
    def __init__(self, backward: Backward, budget: Budget) -> None:
        super().__init__(backward, budget)
        self.program = backward.program
        self.origins, self.rounding = Origins(self.program, budget), Rounding(backward, budget)
        self.copies = {value.original: value for value in self.program.values if value.original}
        self._is_healthy: dict[Value, bool] = {}

    def at(self, target: Value) -> Cells:
        if target not in self.found:
            self.rounding.at(target)  # in one sweep, and not one for each value on the way
        return super().at(target)

    def is_healthy(self, value: Value) -> bool:
        if value not in self._is_healthy:
            grad = self.backward.finished.get(value)
            self._is_healthy[value] = grad is not None and not _ailing(grad).any()
        return self._is_healthy[value]

    def send(self, step: Step, wanted: list[int], found: Cells) -> dict[int, Parcel]:
        wanted = [i for i in wanted if not self.is_healthy(step.inputs[i])]
        if wanted and is_windowed(step):
            live = self.backward.finished[step.output] != 0
            return self.through_window(step, wanted, {**found, LIVE: live})
        return {i: self._parcel(step, i, found) for i in wanted}

    def _parcel(self, step: Step, i: int, handed: Cells) -> Parcel:
        if step.op.elementwise:
            return CellByCell(self.backward, self.origins, step, i, handed).parcel()
        grad = self.backward.finished.get(step.inputs[i])
        asked = np.asarray(True) if grad is None else _ailing(grad)
        parcel = Mixing(self.backward, self.origins, step, i, handed).parcel(asked)
        flat = Cause(FLAT, place_of(step, self.program), time=step.time)
        if flat in parcel and step.op.definition and step.op.pure and step.complete:
            claims = Claims(parcel.pop(flat))
            claims.claim_each((replace(flat, kind=c.kind), mask) for c, mask in self._inside(step, i).items())
            claims.claim(flat)
            parcel |= {cause: mask | parcel.get(cause, False) for cause, mask in claims.cells.items()}
        return parcel

    def _inside(self, step: Step, i: int) -> Cells:
        """A fused op may hide a mask. Its definition has it in the open, and is traced like any program."""
        operands: list[Any] = [wrap(array.copy()) for array in step.arrays[:-1]]
        with enable_grad(), Setting("listeners", []):
            operands[i].requires_grad_()
            program = EngineProgram(step.op.definition(*operands))  # type: ignore[misc]
        value, seed = program.find(operands[i]), jitter(step.output.shape, 0).astype(step.output.dtype)
        return _Tracer(Backward(program, seed), self.budget).at(value) if value else {}

    def settle(self, value: Value, arrived: Parcel) -> Cells:
        grad = self.backward.gradient(value)
        if value is self.program.root:
            start = Claims(_ailing(grad))
            start.claim(Cause("the starting gradient is 0"), grad == 0)
            start.claim(Cause("the starting gradient is not finite", spoils=True))
            return start.cells
        noise = self.rounding.noise(value, grad)
        if noise is None and self.is_healthy(value):
            return {}
        masks = {key: np.asarray(part) for key, part in arrived.items() if isinstance(key, Cause)}
        live, place = np.asarray(arrived.get(LIVE, False), bool), place_of(self.uses(value)[0], self.program)
        hook = f"set by {self.program.hook_name} on {value.name}" if value in self.backward.hooked else ""

        spoilt = Claims(~np.isfinite(grad))
        spoilt.claim_by_rank({cause: part for cause, part in masks.items() if cause.spoils})
        spoilt.claim(Cause(hook, spoils=True) if hook else Cause(LATE_OVERFLOW, place, spoils=True))

        zeros = Claims(grad == 0)
        zeros.claim(Cause(hook) if hook else Cause(CANCEL, place, time=self.uses(value)[0].time), live)
        zeros.claim_by_rank({cause: part for cause, part in masks.items() if not cause.spoils and cause.rank})
        if value in self.copies:
            use = self.copies[value].uses[0]
            zeros.claim(Cause(f"detached before {place_of(use, self.program)}", time=use.time))
        zeros.claim_by_rank({cause: part for cause, part in masks.items() if not cause.spoils})
        if zeros:
            zeros.claim(self._out_of_reach(value))
        return {**spoilt.cells, **self._with_noise(value, zeros.cells, noise, place)}

    def _with_noise(self, value: Value, zeros: Cells, noise: np.ndarray | None, place: str) -> Cells:
        """Among round-off, a sum that came to exactly 0 did so by chance, so it is round-off too."""
        if noise is None:
            return zeros
        later = (cause for step in self.uses(value) for cause in self.found.get(step.output, ()))
        cause = next((cause for cause in later if cause.kind == ROUND_OFF), Cause(ROUND_OFF, place))
        for chance in [each for each in zeros if each.kind in (CANCEL, UNDERFLOW, ROUND_OFF)]:
            noise = noise | zeros.pop(chance)
        return {**zeros, cause: np.asarray(noise)}

    def _out_of_reach(self, value: Value) -> Cause:
        """No window covers these cells. The first op to leave any out has the words for that."""
        step = self.uses(value)[0]
        while True:
            operand = next(i for i in self.backward.sent[step] if step.inputs[i] is value)
            for cause, mask in blocked(step, operand, self.program).items():
                if np.any(mask):
                    return cause
            if step.output in self.backward.finished:
                return Cause(UNUSED, place_of(step, self.program))
            value, step = step.output, self.uses(step.output)[0]


def _ailing(grad: np.ndarray) -> np.ndarray:
    return np.asarray((grad == 0) | ~np.isfinite(grad))
