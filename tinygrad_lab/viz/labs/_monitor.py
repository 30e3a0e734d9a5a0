"""The training lab's view of a run. All judging is `viz.watch`'s: this feeds it, and reads its verdict."""

import math
import statistics
from collections.abc import Callable
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple

from ... import nn
from ...arrays.quiet import quiet
from ...tensors.tensor import Tensor
from .._numbers import listed, percent, precise
from ..training import picture
from ..training.engine import Tap
from ..training.parameters import Parameters
from ..training.readings import Step
from ..training.run import Run
from ._markup import paragraph
from ._unheard import Unheard

_FLAGS = ("not finite", "exploding", "saturated", "dead", "no gradient", "vanishing")  # the gravest first
_GAP = 13  # steps between close looks at a loop of the user's
_SPARE_LOOKS = 40  # beyond those, while something looks wrong
_UNSEEN = (
    "The lab could not see the activations, so it has not looked for dead or saturated units. "
    "Give it x and y, or use viz.watch."
)


class Reading(NamedTuple):
    name: str
    norm: float | None  # None: no .grad at all
    dead: int
    flag: str
    note: str  # beside its bar


class Monitor:
    """`sample` runs the model on the lab's data, for when a logged loss no longer has its activations."""

    def __init__(self, model: Any, sample: Callable[[], Tensor] | None) -> None:
        self._parameters, self._sample = Parameters(model), sample
        self.run = Run(self._parameters, None, "", live=False)
        self.run._on_step, self.run._goes_on = self._add, True
        self.losses: list[float] = []
        self._gradients: dict[str, float | None] = {}
        self._judge, self._unheard = self.run._judge, Unheard(self._parameters)
        self._next_look, self._spare_looks, self._is_blind = 1, _SPARE_LOOKS, False

    def watching(self, optimizer: Any) -> Run:
        self.run._optimizer, self._unheard = optimizer, Unheard(self._parameters)
        return self.run

    def conclude(self) -> None:
        self._judge.conclude()

    def _add(self, step: Step) -> None:
        self.losses.append(math.nan if step.loss is None else step.loss)
        self._gradients = step.gradients

    def log(self, loss: Tensor | float) -> None:
        """Count a step of the user's own loop, which nothing listened to."""
        step = Step(self.run.steps + 1, float(loss.item() if isinstance(loss, Tensor) else loss))
        step.set_gradients(quiet().run(self._parameters.gradients))
        if not step.norms:
            raise RuntimeError(
                "No parameter has a gradient. Call log(loss) after loss.backward() and before zero_grad(), "
                "and check that the lab was given this same model."
            )
        quiet().run(self._unheard.add)
        is_due = step.number >= self._next_look
        if is_due or (self._spare_looks > 0 and self._judge.is_suspicious):
            self._next_look = step.number + min(step.number, _GAP)
            self._spare_looks = _SPARE_LOOKS if not self._judge.is_suspicious else self._spare_looks - 1
            step.is_close, self._is_blind = True, not quiet().run(self._look, loss, step)
        step.is_close |= self._is_blind  # the gradients are then all that there is to look at
        self.run._add(step)

    def _look(self, loss: Tensor | float, step: Step) -> bool:
        tap = Tap(self._parameters, None, None)
        if isinstance(loss, Tensor) and tap.look_back(loss, step):
            return True
        with suppress(Exception):  # the picture says so if the model cannot run on the lab's x
            is_seen = self._sample is not None and tap.look_back(self._sample(), step)
            step.batch, step.broken = 0, None  # those were not of the user's batch
            return is_seen
        return False

    def readings(self) -> list[Reading]:
        troubles, vitals, found = self._judge.troubles(), self._judge.vitals, []
        if "exploding" in dict(troubles):  # its finding names the cause, and its flag the bar
            steepest = max(self._gradients, key=lambda layer: self._gradients[layer] or 0)
            troubles = [(kind, steepest if kind == "exploding" else layer) for kind, layer in troubles]
        for layer, norm in self._gradients.items():
            flag = next((kind for kind in _FLAGS if (kind, layer) in troubles), "")
            dead, units = self._dead(layer)
            if not flag and 0 < units <= 2 * dead and not vitals.is_thriving:
                flag = "dead"
            saturated, note = vitals.shares.get(("saturated", layer), 0), flag
            if dead and flag in ("", "dead"):
                note = f"{dead}/{units} dead"
            elif saturated >= 0.5 and flag in ("", "saturated"):
                note = f"{percent(saturated)} saturated"
            found.append(Reading(self._parameters.labels[layer], norm, dead, flag, note))
        return found

    def _dead(self, layer: str) -> tuple[int, int]:
        """How many of its units are dead, and of how many. Small batches show it in the gradients first."""
        silence = self._judge.vitals.silences.get(layer)
        flat = (round(silence.share * len(silence.rows)), len(silence.rows)) if silence else (0, 0)
        if self._may_saturate(layer) or not self._gradients[layer]:  # then a row of zeros proves nothing
            return flat
        return flat if flat[0] else self._unheard.count(layer)

    def _may_saturate(self, layer: str) -> bool:
        if not self._is_blind:
            return ("saturated", layer) in self._judge.vitals.shares
        kinds = {type(module) for module in getattr(self._parameters.model, "modules", list)()}
        return nn.ReLU not in kinds or not kinds.isdisjoint({nn.Tanh, nn.Sigmoid})

    def _drift(self, is_alone: bool) -> str:
        """What the curve shows already, though it is too early or too mild for a finding."""
        vitals, first = self._judge.vitals, self.losses[0]
        end = statistics.median(self.losses[-min(10, 1 + len(self.losses) // 4) :])
        span = f"it began at {precise(first)}, and is near {precise(end)}"
        if end - first > 2 * abs(first):
            return f"The loss has risen: {span}. The run may be diverging."
        if not is_alone:
            return ""
        if not end < vitals.start:
            return f"No finding yet, but the loss has not fallen: {span}."
        if end < min(0, 3 * first) and vitals.gradient > 2 * vitals.first_gradient:
            return f"The loss is below 0 and ever steeper: {span}. Check its sign, or it may diverge."
        if vitals.best > 0 and end > max(4 * vitals.best, vitals.start / 4):
            return f"The loss had come down to {precise(vitals.best)}, but is back near {precise(end)}."
        return ""

    def report(self, is_running: bool, hint: str) -> str:
        """The findings. A tick needs more than their absence: the loss must have fallen, in full view."""
        if not self.losses:
            return f'<div class="tl-w-findings"><p class="tl-w-quiet">No steps yet. {hint}</p></div>'
        found, readings, others = self.run.findings, self.readings(), []
        for flag in sorted({reading.flag for reading in readings} - {"", *(f.kind for f in found)}):
            names = listed([reading.name for reading in readings if reading.flag == flag], 3)
            others.append(f"<p>{flag.capitalize()} in <b>{escape(names)}</b>, at the latest step.</p>")
        if not any(finding.kind in ("diverging", "not finite") for finding in found):
            others += map(paragraph, filter(None, [self._drift(is_alone=not found)]))
        others += [paragraph(_UNSEEN, "tl-w-quiet")] * self._is_blind
        players = {} if is_running else self.run._players()
        is_running &= not found or bool(self.run.playable)  # a logged step can never be played
        return picture.findings(found, players, len(self.losses), is_running, others)
