"""Divide a loop into steps, and choose those that get a close look.

Usually `optimizer.step()` ends a step, which may have had many backward passes. If the loop never calls it,
a step has ended when the next backward pass finds the gradients cleared or the weights changed.
"""

import math
from collections.abc import Callable
from typing import Any

from ...arrays.quiet import quiet
from .engine import Tap
from .findings import Judge
from .parameters import Parameters
from .readings import Step
from .vitals import SETTLING

_GAP = 13  # steps between close looks. It is prime, so that it seldom keeps time with the loop's own cycles
_SPARE_LOOKS, _SPARE_PER_STEP = 30.0, 0.03  # the budget for looks that are not yet due
_MISSED_UPDATES = 5  # in a row, before they count as steps
_MOST_PASSES = 1000  # backward passes in one step


class Stepper:
    def __init__(
        self, parameters: Parameters, optimizer: Any, judge: Judge, deliver: Callable[[Step], None]
    ) -> None:
        self.parameters, self.optimizer, self.judge, self.deliver = parameters, optimizer, judge, deliver
        self.tap = (parameters.tap or Tap)(parameters, optimizer, self)
        self.step: Step | None = None  # the one in progress
        self.total, self.passes = 0.0, 0  # of its losses
        self.weights: dict[int, Any] = {}  # from before its update, if it gets a close look
        self.writes = 0
        self.is_updating = False
        self.missed: list[Step] = []  # ended with no update, and not yet counted
        self.next_look, self.spare_looks = 0, _SPARE_LOOKS

    def before_backward(self, is_cleared: bool) -> None:
        if self.step is not None and not self.is_updating:
            has_changed = self.writes != self.parameters.writes()
            if is_cleared or has_changed or self.passes >= _MOST_PASSES:
                self._end_without_update()

    def during_backward(self, loss: float) -> None:
        if self.is_updating:  # a closure that runs again, within one update
            return
        step = self.step or self._begin()
        if not self.passes and step.number <= SETTLING:
            step.stale = tuple(
                layer for layer, norm in quiet().run(self.parameters.gradients).items() if norm
            )
        self.total, self.passes = self.total + loss, self.passes + 1
        step.loss = self.total / self.passes
        # With no optimizer.step() to wait for, the weights may have changed by the time the step ends.
        is_last_chance = self.optimizer is None or not self.judge.steps
        if is_last_chance and not step.is_close and self._deserves_look(step, is_surprising=False):
            self._look(step)

    def before_update(self) -> None:
        if self.is_updating:
            return
        # Passes that led to no update served something else, as a generator's do for a discriminator.
        self.missed = [step for step in self.missed if step.is_broken]
        self._count_missed()
        step, self.is_updating = self.step or self._begin(), True
        step.number, step.rates = self.judge.steps + 1, self.parameters.rates(self.optimizer)
        step.set_gradients(quiet().run(self.parameters.gradients))
        vitals, is_rich = self.judge.vitals, self.spare_looks > _SPARE_LOOKS / 2  # noise must not spend all
        is_news = vitals.is_surprising(step) or (is_rich and vitals.has_shifted(step))
        if step.is_close or self._deserves_look(step, is_news):
            self._look(step)
            if step.number <= SETTLING or self.judge.is_suspicious:
                self._measure_clipping(step)

    def after_update(self) -> None:
        if self.step is not None and self.is_updating:
            self.tap.forget()
            self.deliver(self._finish(self.step))

    def ends_if_broken(self) -> bool:
        if self.step is None:
            return False
        self.step.set_gradients(quiet().run(self.parameters.gradients))
        if is_broken := self.step.is_broken:
            self.before_update()
            self.after_update()
        return is_broken

    def stop(self, is_clean: bool) -> None:
        """A last pass with no update is a step only if it broke, or if the loop makes no other kind."""
        if self.step is None and not self.judge.is_over and (loss := self.tap.abandoned_loss()) is not None:
            self.during_backward(loss)  # the loop saw that it was not finite, and stopped before backward
        step = self.step
        if step is not None and not self.is_updating:
            step.set_gradients(quiet().run(self.tap.arrived))
            is_usual = self.optimizer is None or not self.judge.steps or self.judge.vitals.was_skipped
            if step.is_broken or (is_usual and is_clean):
                self._end_without_update()
        if not self.judge.steps or any(step.is_broken for step in self.missed):
            self._count_missed()

    def _begin(self) -> Step:
        self.step = Step(self.judge.steps + len(self.missed) + 1)
        self.total, self.passes, self.writes = 0.0, 0, self.parameters.writes()
        return self.step

    def _deserves_look(self, step: Step, is_surprising: bool) -> bool:
        if step.number >= self.next_look or (step.is_broken and not self.judge.is_over):
            return True
        if self.spare_looks < 1 or self.judge.is_over or not (is_surprising or self.judge.is_suspicious):
            return False
        self.spare_looks -= 1
        return True

    def _look(self, step: Step) -> None:
        step.is_close, self.weights = True, self.weights or self.parameters.copy()
        self.next_look = step.number + min(step.number, max(_GAP, step.number // 200 | 1))
        quiet().run(self.tap.look, step, self.weights)
        step.batch *= self.passes

    def _measure_clipping(self, step: Step) -> None:
        sent = max(filter(None, quiet().run(self.tap.arrived).values()), default=0)
        if 0 < 2 * (got := max(step.norms.values(), default=0)) < sent < math.inf:
            step.clipping = sent / got

    def _finish(self, step: Step) -> Step:
        if step.is_close:
            quiet().run(self.parameters.compare, self.weights, step)
        self.step, self.weights, self.is_updating = None, {}, False
        self.spare_looks = min(_SPARE_LOOKS, self.spare_looks + _SPARE_PER_STEP)
        return step

    def _end_without_update(self) -> None:
        assert self.step is not None
        step, is_still = self.step, self.writes == self.parameters.writes()
        step.set_gradients(quiet().run(self.tap.arrived))
        step.passes = self.passes
        is_news = not self.missed and not self.judge.vitals.was_skipped
        if is_still and not step.is_close and self._deserves_look(step, is_news):
            self._look(step)
        self.tap.forget(only_last_pass=True)
        self.missed.append(self._finish(step))
        step.skipped = is_still and not any(step.moves.values())
        is_habit = self.judge.vitals.was_skipped or len(self.missed) >= _MISSED_UPDATES
        if self.optimizer is None or is_habit or not step.skipped:
            self._count_missed()

    def _count_missed(self) -> None:
        while self.missed:
            self.deliver(self.missed.pop(0))
