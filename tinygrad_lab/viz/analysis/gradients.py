"""What each step sent to each of its operands, and so every value's gradient at every moment."""

import bisect
import itertools
from typing import Any

import numpy as np

from ...kernels.windows import Patchwork, windowed_rule
from ..sources.program import Program, Step, Value

_PASSED_ON = object()  # what a write sent to the old values: too large to keep for each of many writes


class Gradients:
    def __init__(self, program: Program, seed: np.ndarray) -> None:
        self.program, self.seed = program, seed
        self.sent: dict[Step, dict[int, Any]] = {}  # by operand. `amounts` gives them as arrays
        self.finished: dict[Value, np.ndarray] = {}  # complete, and after the hooks
        self._arrivals: dict[Value, list[tuple[int, Any]]] = {program.root: [(len(program.steps), seed)]}
        self._running: dict[Value, list[np.ndarray]] = {}

    def add(self, step: Step, i: int, amount: Any, is_passed_on: bool) -> None:
        if isinstance(amount, Patchwork):  # the sweep goes on to change it
            amount = _PASSED_ON if is_passed_on else amount.copy()
        else:
            amount = np.asarray(amount)
        self.sent[step][i] = amount
        self._arrivals.setdefault(step.inputs[i], []).append((step.time, amount))

    def withdraw(self, step: Step) -> None:
        """Forget what a step sent before it failed."""
        for i in self.sent.pop(step, ()):
            self._arrivals[step.inputs[i]].pop()

    def replace(self, value: Value, gradient: np.ndarray | None) -> None:
        self.finished.pop(value, None)
        self._arrivals[value] = [] if gradient is None else [(value.uses[0].time, gradient)]

    def times(self, value: Value) -> list[int]:
        """When a value's gradient grew: the times of the steps that sent it something, latest first."""
        return list(dict.fromkeys(time for time, _ in self._arrivals.get(value, ())))

    def amounts(self, step: Step) -> dict[int, np.ndarray]:
        return {i: self._sum([(step.time, amount)]) for i, amount in self.sent.get(step, {}).items()}

    def gradient(self, value: Value, after: int = -1) -> Any:
        """A value's gradient, or None, once the steps from `after` on have run backward."""
        arrivals = self._arrivals.get(value, [])
        count = bisect.bisect_right(arrivals, -after, key=lambda arrival: -arrival[0])
        if not count:
            return None
        if count == len(arrivals) and value in self.finished:
            return self.finished[value]
        if value not in self._running and all(isinstance(amount, np.ndarray) for _, amount in arrivals):
            with np.errstate(all="ignore"):
                totals = itertools.accumulate(amount for _, amount in arrivals)
                self._running[value] = [np.asarray(total) for total in totals]
        return self._running[value][count - 1] if value in self._running else self._sum(arrivals[:count])

    @np.errstate(all="ignore")
    def _sum(self, arrivals: list[tuple[int, Any]]) -> np.ndarray:
        """Add amounts up. What a write passed on is made again, from the later end of its chain of writes."""
        chain: list[tuple[Step | None, list[Any]]] = []
        while True:
            write = next((self.program.steps[time] for time, x in arrivals if x is _PASSED_ON), None)
            chain.append((write, [amount for _, amount in arrivals if amount is not _PASSED_ON]))
            if write is None or write.output in self.finished:
                break
            arrivals = self._arrivals[write.output]
        total: Any = None if write is None else self.finished[write.output]
        for write, amounts in reversed(chain):
            if write is not None:
                (total,) = windowed_rule(write.op, write.records[0]).backward(
                    [0], total, write.operands_for_rule
                )
            for amount in amounts:
                amount = amount.copy() if isinstance(amount, Patchwork) else amount
                total = amount if total is None else total + amount
        return total.dense() if isinstance(total, Patchwork) else np.asarray(total)
