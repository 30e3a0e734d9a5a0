"""Units that no gradient reaches. Row i of a Linear's or a convolution's weight is unit i's own."""

import numpy as np

from ... import nn
from ...arrays.devices import to_device
from ..training.parameters import Parameters

_PATIENCE = 20  # steps


class Unheard:
    """For each unit: how many steps have passed since its weights had a gradient."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        modules = parameters.model.named_modules() if isinstance(parameters.model, nn.Module) else ()
        self._modules = {path: m for path, m in modules if isinstance(m, nn.Linear | nn.Conv1d | nn.Conv2d)}
        self._steps: dict[str, np.ndarray] = {}

    def add(self) -> None:
        for layer, module in self._modules.items():
            own = dict(module.named_parameters(recurse=False))
            if "weight" in own and (grad := self._parameters.grad(own["weight"])) is not None:
                rows = self._parameters.array(grad).reshape(len(grad), -1)
                is_heard = to_device(rows.any(axis=1), "cpu")
                self._steps[layer] = np.where(is_heard, 0, self._steps.get(layer, 0) + 1)

    def count(self, layer: str) -> tuple[int, int]:
        """How many of its units have long had no gradient, and how many it has."""
        steps = self._steps.get(layer, np.zeros(0))
        return int(np.count_nonzero(steps >= _PATIENCE)), len(steps)
