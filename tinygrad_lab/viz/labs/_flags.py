"""The training lab's reading of a single step: each layer's gradient norm, and a flag if it looks wrong.

A flag speaks of the latest step alone. A finding of `viz.watch` needs the trouble to last.
"""

from typing import NamedTuple

import numpy as np

from ... import nn
from ...arrays.devices import to_device
from ..training.parameters import Parameters
from ..training.readings import Step
from ..training.symptoms import EXPLODING, VANISHING

DEAD_STEPS = 20  # a unit is dead after so many steps without gradient
DEAD_SHARE = 0.5  # a layer is flagged when this much of it is dead


class Reading(NamedTuple):
    name: str
    norm: float | None  # None: no .grad at all
    dead: int
    units: int
    flag: str


class Flags:
    def __init__(self, parameters: Parameters) -> None:
        model, self._labels = parameters.model, parameters.labels
        self._weights = {
            path: module.weight
            for path, module in (model.named_modules() if isinstance(model, nn.Module) else ())
            if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d) and module.weight.requires_grad
        }
        self._silent_steps = {path: np.zeros(len(weight), int) for path, weight in self._weights.items()}
        self._gradients: dict[str, float | None] = {}

    def add(self, step: Step) -> None:
        self._gradients = step.gradients
        for path, weight in self._weights.items():
            if weight.grad is not None:  # a row of the weight is one unit
                is_heard = to_device((weight.grad.array != 0).reshape(len(weight), -1).any(1), "cpu")
                self._silent_steps[path] = np.where(is_heard, 0, self._silent_steps[path] + 1)

    def readings(self) -> list[Reading]:
        norms = [norm for norm in self._gradients.values() if norm is not None]
        explodes = not all(norm <= EXPLODING for norm in norms)
        found = []
        for path, norm in self._gradients.items():
            silent = self._silent_steps.get(path, np.zeros(0)) >= DEAD_STEPS
            dead, units = int(silent.sum()), len(silent)
            if norm is None:
                flag, dead = "no gradient", 0
            elif not norm <= EXPLODING:
                flag = "exploding"
            elif dead and dead >= DEAD_SHARE * units:
                flag = "dead"
            else:
                flag = "vanishing" if not explodes and norm < VANISHING * max(norms) else ""
            found.append(Reading(self._labels[path], norm, dead, units, flag))
        return found
