"""Carry something other than the gradient from the loss to one value, along the gradient's own routes."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, Generic, TypeVar

import numpy as np

from ...core.op import NO_GRADIENT
from ...kernels.windows import Patchwork, windowed_rule
from ..sources.program import Step, Value
from ..sources.rules import Arrays, call_rule, fitted
from .backward import Backward

Found = TypeVar("Found")
Parcel = dict[Any, Any]  # arrays in the shape of a value. Those from its different uses add, key by key

_STEP_COST = 5000  # a step on tiny tensors takes about as long as this many cells


class OutOfCells(Exception):
    """The work that was allowed is used up."""


class Budget:
    cells_left: float = math.inf

    def spend(self, cells: int) -> None:
        if self.cells_left <= 0:
            raise OutOfCells
        self.cells_left -= cells + _STEP_COST


class Walk(ABC, Generic[Found]):
    """A backward sweep that goes only as far as it is asked to, and remembers what it found.

    Where the gradient travelled as a Patchwork, so does the parcel, and nothing is remembered:
    a loop of n slices or writes would otherwise leave n whole arrays behind.
    """

    def __init__(self, backward: Backward, budget: Budget) -> None:
        self.backward, self.budget = backward, budget
        self.found: dict[Value, Found] = {}

    @abstractmethod
    def settle(self, value: Value, arrived: Parcel) -> Found:
        """What is true of a value, once all its uses have sent their parcels."""

    @abstractmethod
    def send(self, step: Step, wanted: list[int], found: Found) -> dict[int, Parcel]:
        """A parcel for each of the wanted operands, from what is true of the step's result."""

    def at(self, target: Value) -> Found:
        if target in self.found:
            return self.found[target]
        values, steps = self._ahead(target)
        pending: dict[Value, Parcel] = defaultdict(dict)
        for step in steps:
            result, wanted = step.output, [i for i in self.backward.sent[step] if step.inputs[i] in values]
            if result in self.backward.finished:
                self.budget.spend(result.size)
                if result not in self.found:
                    self.found[result] = self._settled(result, pending.pop(result, {}))
                parcels = self.send(step, wanted, self.found[result])
            else:
                self.budget.spend(0)
                parcels = self.through_window(step, wanted, pending.pop(result, {}))
            for i, parcel in parcels.items():
                _add(pending[step.inputs[i]], parcel, step.inputs[i].dtype)
        self.budget.spend(target.size)
        found = self._settled(target, pending[target])
        if target in self.backward.finished:
            self.found[target] = found
        return found

    def uses(self, value: Value) -> list[Step]:
        """The steps that sent a value a gradient."""
        sent = self.backward.sent
        return [step for step in value.uses if any(step.inputs[i] is value for i in sent.get(step, ()))]

    def _ahead(self, target: Value) -> tuple[set[Value], list[Step]]:
        """The unsettled values between a target and the loss, and their uses, latest first."""
        values, waiting, steps = {target}, [target], set()
        while waiting:
            for step in self.uses(waiting.pop()):
                steps.add(step)
                if step.output not in values and step.output not in self.found:
                    values.add(step.output)
                    waiting.append(step.output)
        return values, sorted(steps, key=lambda step: -step.time)

    def _settled(self, value: Value, arrived: Parcel) -> Found:
        return self.settle(value, {key: _dense(part) for key, part in arrived.items()})

    def through_window(self, step: Step, wanted: list[int], parcel: Parcel) -> dict[int, Parcel]:
        """Take a parcel back through a slice, a gather or a write, at the cost of the cells it touches."""
        rule, operands = windowed_rule(step.op, step.records[0]), step.operands_for_rule
        parcels: dict[int, Parcel] = {i: {} for i in wanted}
        for key, part in parcel.items() if wanted else ():
            if not (isinstance(part, Patchwork) and rule.accepts_patchwork(part)):
                part = np.asarray(_dense(part), step.output.dtype)
            for i, result in zip(wanted, rule.backward(wanted, part, operands)):
                parcels[i][key] = result if isinstance(result, Patchwork) else fitted(step, i, result)
        return parcels


def is_windowed(step: Step) -> bool:
    return windowed_rule(step.op, step.records[0]) is not step.op


def tried(
    backward: Backward, step: Step, wanted: list[int], grad: Any, arrays: Arrays | None = None
) -> list[Any]:
    """What a step's rule returns, given another gradient and perhaps other values."""
    try:
        return call_rule(step, backward.op(step), wanted, np.asarray(grad), arrays)
    except Exception:
        if step.op.pure:
            raise
        return [NO_GRADIENT] * len(wanted)  # a user's rule may refuse numbers that it would never meet


def pushed(backward: Backward, step: Step, i: int, grad: Any, arrays: Arrays | None = None) -> np.ndarray:
    """The same for operand i, in its shape."""
    return fitted(step, i, tried(backward, step, [i], np.asarray(grad, step.output.dtype), arrays)[0])


def _dense(part: Any) -> Any:
    return part.dense() if isinstance(part, Patchwork) else part


def _add(total: Parcel, parcel: Parcel, dtype: np.dtype) -> None:
    for key, part in parcel.items():
        if key in total:  # a Patchwork adds numbers, not masks
            a, b = (x if isinstance(x, Patchwork) else np.asarray(x, dtype) for x in (total[key], part))
            part = a + b
        total[key] = part
