"""A model's weights, by layer: their gradients, their learning rates, and how far they move."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ...arrays.devices import Array, raw
from ...tensors.base import stored_grad
from ...tensors.tensor import Tensor
from .forward import is_finite, norm, rms
from .readings import Step


class Parameters:
    """A model's layers: the modules that own parameters, or each tensor of a list or dict."""

    kind: Any = Tensor
    tap: Any = None  # what hears their training, if they are not our engine's

    def __init__(self, model: Any) -> None:
        self.model = model
        self.layers: dict[str, list[Any]] = {}
        self.labels: dict[str, str] = {}  # "0" alone says little, so it is shown as "Linear 0"
        if hasattr(model, "named_modules"):
            for path, module in model.named_modules():
                if own := list(module.parameters(recurse=False)):
                    kind = type(module).__name__
                    self.layers[path] = own
                    self.labels[path] = f"{kind} {path}" if path.isdigit() else path or kind
        elif isinstance(model, Mapping):
            self.layers = {str(key): [x] for key, x in model.items()}
            self.labels = {key: key for key in self.layers}
        elif hasattr(model, "__iter__"):
            self.layers = {
                str(k): [x] for k, x in enumerate([model] if isinstance(model, self.kind) else model)
            }
            self.labels = {k: f"{getattr(x, 'name', '') or 'tensor'} {k}" for k, (x,) in self.layers.items()}
        self.all = [p for own in self.layers.values() for p in own]
        if not all(isinstance(p, self.kind) for p in self.all) or not (self.all or hasattr(model, "modules")):
            found = f"{type(model).__module__}.{type(model).__name__}".removeprefix("builtins.")
            raise TypeError(f"The model must be an nn.Module, or a list or dict of tensors, not {found}.")
        if not any(p.requires_grad for p in self.all):
            raise ValueError(
                "The model has no parameter that requires a gradient, so there is nothing to train."
            )
        self.owners = {id(p): layer for layer, own in reversed(self.layers.items()) for p in own}

    def array(self, tensor: Any) -> Array:
        return raw(tensor)

    def grad(self, parameter: Any) -> Any:
        return stored_grad(parameter)

    def norm(self, tensor: Any) -> float:
        return norm(self.array(tensor))

    def writes(self) -> int:
        """A number that changes whenever a parameter is written to."""
        return sum([id(p.array) + p.version.count for p in self.all])

    def gradients(self, of: Callable[[Any], Any] | None = None) -> dict[str, float | None]:
        found, of = {}, of or self.grad
        for layer, own in self.layers.items():
            if grads := [of(p) for p in own if p.requires_grad]:
                norms = [self.norm(grad) for grad in grads if grad is not None]
                found[layer] = math.hypot(*norms) if norms else None
        return found

    def rates(self, optimizer: Any) -> dict[str, float]:
        return {
            self.owners[id(p)]: float(group.get("lr", math.nan))
            for group in getattr(optimizer, "param_groups", ())
            for p in group["params"]
            if id(p) in self.owners
        }

    def copy(self) -> dict[int, Array]:
        return {id(p): self.array(p).copy() for p in self.all if p.requires_grad}

    def compare(self, before: dict[int, Array], step: Step) -> None:
        """Measure how far each layer has moved since `copy`."""
        for layer, own in self.layers.items():
            pairs = [(before[id(p)], self.array(p)) for p in own if id(p) in before]
            if pairs and all(type(old) is type(new) and old.shape == new.shape for old, new in pairs):
                step.weights[layer] = rms([old for old, _ in pairs])
                step.moves[layer] = rms([new - old for old, new in pairs])

    def blame_weights(self, step: Step) -> None:
        """If a step broke, NaN or infinity may have been in the weights already."""
        for layer, own in self.layers.items() if step.is_broken else ():
            if not all(is_finite(self.array(p)) for p in own):
                step.broken = layer, "its weights"
                return
