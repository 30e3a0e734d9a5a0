"""Where a value's zeros, infinities and NaNs came from in the forward pass.

A slope is made of values: that of a weight is its input. So a slope of 0 or NaN has its cause further back.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..sources.program import Program, Step, Value
from ..sources.replay import Written, as_array
from .cause import (
    FLAT,
    INVALID,
    MASK_NAN,
    MASKED,
    OVERFLOW,
    POLE,
    SATURATED,
    UNDERFLOW,
    Cause,
    Cells,
    Claims,
    blocked,
    place_of,
)
from .walk import Budget

MASK_LEVEL = -5e3  # anything this low stands for −∞, as a score does once −10,000 is added


def mended(array: Any, cells: np.ndarray) -> np.ndarray:
    """The same values, with an ordinary number in these cells."""
    return np.where(cells, array.dtype.type(0.625 if array.dtype.kind == "f" else 1), array)


def finite(array: Any) -> Any:
    return array if array is None or array.dtype.kind != "f" else mended(array, ~np.isfinite(array))


def _odd(array: np.ndarray) -> np.ndarray:
    return (array == 0) | (np.abs(array) >= -MASK_LEVEL) | ~np.isfinite(array)


class Origins:
    def __init__(self, program: Program, budget: Budget) -> None:
        self.program, self.budget = program, budget
        self._found: dict[Value, Cells] = {}

    def seen_by(self, step: Step, k: int) -> Cells:
        """The odd cells of a step's operand k, or of its result if k is past the operands."""
        value = (*step.inputs, step.output)[k]
        if value.maker is not None:
            self._trace(value)
        return self._operand(step, k) if k < len(step.inputs) else self._found[value]

    def _trace(self, target: Value) -> None:
        """Go back as far as values have odd cells, and then explain them from the oldest on."""
        steps, waiting, seen = [], [target], {target}
        while waiting:
            value = waiting.pop()
            if value.maker is None or value in self._found:
                continue
            self.budget.spend(value.size)
            if isinstance(value.known, Written) or (value.is_known and _odd(value.array).any()):
                steps.append(value.maker)
                waiting += [operand for operand in value.maker.inputs if operand not in seen]
                seen.update(value.maker.inputs)
            else:
                self._found[value] = {}
        steps.sort(key=lambda step: step.time)
        last_use = {value: step for step in steps for value in step.inputs}
        for step in steps:
            self._found[step.output] = self._made_by(step)
            for value in step.inputs:  # a loop of writes must not leave masks of its every state behind
                if isinstance(value.known, Written) and last_use[value] is step:
                    self._found.pop(value, None)

    def _operand(self, step: Step, i: int) -> Cells:
        value = step.inputs[i]
        cells = self._found.get(value, {}) if value.maker else self._given(step, i)
        if step.op.linear and not step.op.elementwise:  # it only moves cells: blame the op that uses them
            return cells
        place = place_of(step, self.program)
        return {replace(cause, place=cause.place or place): mask for cause, mask in cells.items()}

    def _given(self, step: Step, i: int) -> Cells:
        """The odd cells of a parameter or a constant. What they mean depends on how the step uses them."""
        value, array = step.inputs[i], as_array(step.known[i])
        if array is None or array.dtype.kind not in "fb":
            return {}
        if value.needs_grad and value in self._found:
            return self._found[value]
        claims, what = Claims(_odd(array)), "weights" if value.role == "parameter" else "input"
        is_mask = not value.needs_grad and (step.op.elementwise or step.op.in_place)
        if claims:
            claims.claim(Cause(f"NaN in the {what}", spoils=True), np.isnan(array))
            is_taken_away = step.op.linear and not array.all() and (array >= -MASK_LEVEL)  # x − 1e9 · mask
            is_low = (array <= MASK_LEVEL) | (is_taken_away & np.isfinite(array))
            claims.claim(Cause(MASKED, place_of(step, self.program)), is_mask & is_low)
            claims.claim(Cause(f"infinity in the {what}", spoils=True), np.isinf(array))
            claims.claim(self._zero(step, value, array), array == 0)
        if value.needs_grad:
            self._found[value] = claims.cells
        return claims.cells

    def _zero(self, step: Step, value: Value, array: np.ndarray) -> Cause:
        is_second_factor = step.op.look.products and value is not step.inputs[0]
        if value.role == "parameter" or (value.needs_grad and (is_second_factor or not array.any())):
            return Cause("zero weights")
        top = array.max()
        is_factor = step.op.elementwise and not step.op.linear and not value.needs_grad
        if not is_factor or not ((array == 0) | (array == top)).all():
            return Cause("zero input")
        # A composite that zeroes some cells and scales up the rest is its own explanation: "dropout".
        if top != 1 and array.ndim and step.scope is not None and step.scope.module is None:
            return Cause(step.scope.name)
        return Cause(MASKED if array.ndim else "a factor of 0")

    def _made_by(self, step: Step) -> Cells:
        output, place = step.output.array, place_of(step, self.program)
        sources = [(i, *pair) for i in range(len(step.inputs)) for pair in self._operand(step, i).items()]
        spoilt, zeros, low = Claims(~np.isfinite(output)), Claims(output == 0), Claims(output <= MASK_LEVEL)
        spoilt.claim_each(self._spread(step, [source for source in sources if source[1].spoils]))
        for cause, reached in self._spread(step, [s for s in sources if s[1].kind == MASKED]):
            spoilt.claim(Cause(MASK_NAN, place, spoils=True), reached & np.isnan(output))
            spoilt.claim(cause, reached)
        spoilt.claim_each(self._broken(step, output, place))
        zeros.claim_each(self._zeroed(step, sources, place))
        low.left = low.left & np.isfinite(output)
        if low and (step.op.elementwise or step.op.linear or step.op.look.coupled):
            low.claim_each((c, self._moved(step, i, mask)) for i, c, mask in sources if c.kind == MASKED)
        cells = spoilt.cells
        for cause, mask in (*zeros.cells.items(), *low.cells.items()):
            cells[cause] = cells[cause] | mask if cause in cells else mask
        return cells

    def _moved(self, step: Step, i: int, mask: np.ndarray) -> np.ndarray:
        """The result's cells that these cells of operand i go into, as far as shapes tell."""
        if step.op.linear and step.op.pure and not step.op.elementwise:
            if step.op.view:
                return np.asarray(step.op(mask))
            operands = [
                np.zeros(record.shape, np.float32) if record.dtype.kind == "f" else as_array(known)
                for record, known in zip(step.records[:-1], step.known)
            ]
            operands[i] = mask.astype(np.float32)
            if all(operand is not None for operand in operands):
                return np.asarray(step.op(*operands) != 0)
        return mask if step.op.elementwise or mask.shape == step.output.shape else np.asarray(True)

    def _can_rerun(self, step: Step) -> bool:
        return step.op.pure and step.complete and not (step.op.elementwise or step.op.linear)

    def _spread(
        self, step: Step, sources: list[tuple[int, Cause, np.ndarray]]
    ) -> Iterator[tuple[Cause, np.ndarray]]:
        """The result's cells that each source's infinities and NaNs would spoil, were they the only ones."""
        for i, cause, mask in sources:
            array = as_array(step.known[i])
            if array is None or not (mask := mask & ~np.isfinite(array)).any():
                continue
            if self._can_rerun(step):
                operands = [finite(operand) for operand in step.arrays[:-1]]
                sound = np.isfinite(step.op(*operands))
                operands[i] = np.where(mask, array, operands[i])
                yield cause, ~np.isfinite(step.op(*operands)) & (sound | cause.spoils)
            else:
                yield cause, self._moved(step, i, mask) & ~self._passed_over(step, i)

    def _passed_over(self, step: Step, i: int) -> np.ndarray:
        """Where an op that selects took its result from another operand."""
        masks = blocked(step, i, self.program).values() if step.op.look.selects else ()
        return np.asarray(sum(masks, np.False_) if step.op.elementwise else False, bool)

    def _broken(self, step: Step, output: np.ndarray, place: str) -> Iterator[tuple[Cause, np.ndarray]]:
        """The op made these from finite operands."""
        yield Cause(INVALID, place, spoils=True), np.isnan(output)
        for operand in step.arrays[:-1] if step.op.elementwise else ():
            yield Cause(POLE, place, spoils=True), operand == 0
        yield Cause(OVERFLOW, place, spoils=True), np.asarray(True)

    def _zeroed(
        self, step: Step, sources: list[tuple[int, Cause, np.ndarray]], place: str
    ) -> Iterator[tuple[Cause, np.ndarray]]:
        by_cell = [i for i in step.wanted if step.op.elementwise or _is_cell_for_cell(step, i)]
        stops = {i: blocked(step, i, self.program) for i in by_cell}
        # A cell that was 0 already was not made 0 by a constant, so operands with a history come first.
        for i, cause, mask in (source for source in sources if source[0] in stops):
            yield cause, mask & ~np.asarray(sum(stops[i].values(), np.False_), bool)
        for masks in stops.values():
            yield from masks.items()
        for i, cause, mask in (source for source in sources if source[0] not in stops):
            if self._can_rerun(step):
                operands = step.arrays[:-1]
                operands[i] = mended(operands[i], mask)
                yield cause, step.op(*operands) != 0
            else:
                yield cause, self._moved(step, i, mask)
        if step.op.look.coupled:
            yield from blocked(step, 0, self.program).items()
            yield Cause(SATURATED, place), np.asarray(True)
        if step.op.pure and step.complete and not step.op.linear:
            exact = np.abs(step.op(*map(widened, step.arrays[:-1])))
            yield Cause(UNDERFLOW, place), (exact > 0) & (exact < np.finfo(step.output.dtype).tiny)
        yield Cause("a result of 0" if step.op.pure else FLAT, place), np.asarray(True)


def _is_cell_for_cell(step: Step, i: int) -> bool:
    """A user's op cannot be run again, so its shapes are all there is to go by."""
    return not step.op.pure and step.inputs[i].shape == step.output.shape


def widened(array: Any) -> Any:
    """In float64, where a number that was too small for its own dtype is not 0."""
    return array if array is None or array.dtype.kind != "f" else array.astype(np.float64)
