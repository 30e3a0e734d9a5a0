"""What the training lab measures at each step: the size of each layer's gradient, and its silent units."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import nn
from ...arrays.devices import to_device, xp
from ...tensors.tensor import Tensor

EXPLODING = 1e3  # a norm above this
VANISHING = 1e-3  # a norm below this fraction of the largest
DEAD_STEPS = 20  # a unit is dead after so many steps without gradient
DEAD_SHARE = 0.5  # a layer is flagged when this much of it is dead


class Reading(NamedTuple):
    name: str
    norm: float | None  # None: no .grad at all
    dead: int
    units: int
    flag: str


class _Layer:
    def __init__(self, name: str, parameters: Sequence[Tensor], weight: Tensor | None = None) -> None:
        self.name, self.parameters, self.weight = name, parameters, weight
        self.norm: float | None = None
        self.last_heard = np.zeros(0 if weight is None else len(weight), int)  # a step for each unit

    def measure(self, step: int) -> None:
        squares = []
        for parameter in self.parameters:
            if parameter.grad is not None:
                grad = parameter.grad.array.astype(float)  # in float32, 1e-23 squared would be 0
                if parameter is self.weight:  # a row of the weight is one unit
                    rows = grad.reshape(len(grad), -1)
                    by_unit = to_device(xp(grad).einsum("ij,ij->i", rows, rows), "cpu")
                    self.last_heard[by_unit != 0] = step
                    squares.append(float(by_unit.sum()))
                else:
                    squares.append(float(xp(grad).vdot(grad, grad)))
        self.norm = math.sqrt(sum(squares)) if squares else None


def _layers(model: Any) -> list[_Layer]:
    if isinstance(model, nn.Module):
        layers = []
        for path, module in model.named_modules():
            kind, own = type(module).__name__, list(module.parameters(recurse=False))
            has_units = isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d) and module.weight.requires_grad
            name = f"{kind} {path}" if path.isdigit() else path or kind
            layers.append(_Layer(name, own, module.weight if has_units else None))
        return layers
    if isinstance(model, Tensor):
        model = [model]
    named = list(
        model.items()
        if isinstance(model, Mapping)
        else enumerate(model)
        if hasattr(model, "__iter__")
        else ()
    )
    if not named or not all(isinstance(tensor, Tensor) for _, tensor in named):
        raise TypeError(
            f"The model must be an nn.Module, or a list or dict of tensors, not {type(model).__name__}."
        )
    return [
        _Layer(str(key) if isinstance(model, Mapping) else f"{x.name or 'tensor'} {key}", [x])
        for key, x in named
    ]


class Monitor:
    def __init__(self, model: Any) -> None:
        self._layers = [layer for layer in _layers(model) if any(p.requires_grad for p in layer.parameters)]
        if not self._layers:
            raise ValueError(
                "The model has no parameter that requires a gradient, so there is nothing to train."
            )
        self._step = 0

    def measure(self) -> None:
        for layer in self._layers:
            layer.measure(self._step + 1)
        if all(layer.norm is None for layer in self._layers):
            raise RuntimeError(
                "No parameter has a gradient. Call log(loss) after loss.backward() and before zero_grad(), "
                "and check that the lab was given this same model."
            )
        self._step += 1

    @property
    def total(self) -> float:
        return sum(layer.norm or 0 for layer in self._layers)

    def readings(self) -> list[Reading]:
        norms = [layer.norm for layer in self._layers if layer.norm is not None]
        explodes = not all(norm <= EXPLODING for norm in norms)
        found = []
        for layer in self._layers if self._step else ():
            silent = self._step - layer.last_heard >= DEAD_STEPS
            dead, units, norm = int(silent.sum()), len(silent), layer.norm
            if norm is None:
                flag, dead = "no gradient", 0
            elif not norm <= EXPLODING:
                flag = "exploding"
            elif dead and dead >= DEAD_SHARE * units:
                flag = "dead"
            else:
                flag = "vanishing" if not explodes and norm < VANISHING * max(norms) else ""
            found.append(Reading(layer.name, norm, dead, units, flag))
        return found
