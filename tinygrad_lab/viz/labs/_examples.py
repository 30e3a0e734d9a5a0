"""The training lab's data: batches of it, the usual loss for it, and how a model does on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ... import nn
from ...modes import enable_grad, no_grad
from ...nn import functional as F
from ...tensors.data import tensor
from ...tensors.tensor import Tensor
from ._fields import InputError, as_array
from ._training_picture import Plane

_MOST_SCORED = 2000  # labels on which the accuracy is measured
_SAMPLE = 256  # examples on which the activations are measured, about


@contextmanager
def _unnoticed(model: nn.Module) -> Iterator[None]:
    """Look at a model without moving batch norm's averages or using up dropout's random numbers."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        with no_grad(), np.errstate(all="ignore"):
            yield
    finally:
        for module, mode in modes:
            module.training = mode


def _like(parameter: Tensor, value: Any, name: str) -> Tensor:
    data = value.detach() if isinstance(value, Tensor) else tensor(as_array(value, name))
    return data.to(parameter.device, parameter.dtype if data.is_floating_point() else data.dtype)


class Examples:
    """Inputs and targets. Integers are class labels, and so are targets that are all 0 and 1, or all ±1."""

    def __init__(self, model: Any, x: Any, y: Any, threshold: float | None) -> None:
        if x is None or y is None or not isinstance(model, nn.Module):
            raise TypeError("To use data, the lab needs an nn.Module, inputs x and targets y.")
        self._model, parameter = model, next(model.parameters())
        self._x, self._y = _like(parameter, x, "x"), _like(parameter, y, "y")
        if not any(isinstance(module, nn.Embedding) for module in model.modules()):
            self._x = self._x.to(parameter.dtype)  # [[0, 1], [1, 0]] are points, and not indices
        if not self._x.numel() or not self._x.shape or self._x.shape[:1] != self._y.shape[:1]:
            raise ValueError(
                f"x and y need a row for each example, but have shapes {self._x.shape} and {self._y.shape}."
            )
        self._squashed = isinstance(list(model.modules())[-1], nn.Sigmoid)
        self._threshold = 0.5 * self._squashed if threshold is None else float(threshold)
        self.rewind()

        targets = as_array(self._y, "y").reshape(len(self._y), -1)
        self._binary = targets.shape[1] == 1 and np.unique(targets).tolist() in ([0, 1], [-1, 1])
        self.labelled = self._binary or not self._y.is_floating_point()
        count = min(len(targets), max(1, _MOST_SCORED // targets.shape[1]))
        chosen = np.linspace(0, len(targets) - 1, count).astype(int)
        self.sampled = count if count < len(targets) else None
        self._scored = self._x[chosen]
        self._sample = self._scored[:: 1 + count // _SAMPLE | 1]  # odd, in case the classes alternate
        self._labels = (targets[chosen] > 0 if self._binary else targets[chosen]).ravel()
        is_flat = self._x.shape[1:] == (2,) and self._x.is_floating_point() and targets.shape[1] == 1
        self.plane = None
        if self.labelled and is_flat:
            self.plane = Plane(as_array(self._scored, "x"), self._labels)

    def rewind(self) -> None:
        """Deal the same batches again."""
        self._shuffler, self._order = np.random.default_rng(0), np.zeros(0, int)

    def batch(self, size: int | None) -> tuple[Tensor, Tensor]:
        """Each example comes once in each pass. A last batch that would be short is left out."""
        if size is None or size >= len(self._x):
            return self._x, self._y
        if len(self._order) < size:
            self._order = self._shuffler.permutation(len(self._x))
        chosen, self._order = np.split(self._order, [size])
        return self._x[chosen], self._y[chosen]

    def usual_loss(self, output: Tensor, y: Tensor) -> Tensor:
        one_each = output.numel() == y.numel()
        if not self.labelled:
            if not one_each or (output.ndim == y.ndim and output.shape != y.shape):
                raise InputError(
                    f"The model gives shape {output.shape}, but y has shape {y.shape}. "
                    "Class labels must be integers."
                )
            return F.mse_loss(output, y.reshape(output.shape))
        y = y > 0 if self._binary else y
        if not one_each:
            return F.cross_entropy(output.reshape(-1, output.shape[-1]), y.flatten().long())
        if ((y != 0) & (y != 1)).any():
            raise InputError("A model with one output needs two classes. For regression, give y as floats.")
        loss = F.binary_cross_entropy if self._squashed else F.binary_cross_entropy_with_logits
        return loss(output, y.reshape(output.shape).to(output.dtype))

    def accuracy(self) -> float | None:
        if not self.labelled:
            return None
        scores = self._scores(self._scored, self._labels.size)
        return float(np.mean((scores.argmax(1) == self._labels) & ~np.isnan(scores).any(1)))

    def sample_output(self) -> Tensor:
        """A pass with a graph, in which batch norm uses the batch as it does in training."""
        norms: list[Any] = [m for m in self._model.modules() if getattr(m, "track_running_stats", False)]
        norms = [norm for norm in norms if norm.training]
        with _unnoticed(self._model), enable_grad():
            try:
                for norm in norms:
                    norm.training, norm.track_running_stats = True, False
                return self._model(self._sample)
            finally:
                for norm in norms:
                    norm.track_running_stats = True

    def on_the_plane(self) -> np.ndarray | None:
        if self.plane is None:
            return None
        grid = tensor(self.plane.grid, dtype=self._x.dtype, device=self._x.device)
        return self._scores(grid, len(grid))

    def _scores(self, x: Tensor, count: int) -> np.ndarray:
        """A score per class. A single output is class 1's score, and competes with the threshold."""
        with _unnoticed(self._model):
            scores = as_array(self._model(x), "The model's output").reshape(count, -1)
        if scores.shape[1] > 1:
            return scores
        if self.plane:
            self.plane.caption = f"Boundary, where the output is {self._threshold:g}"
        return np.hstack([np.full_like(scores, self._threshold), scores])
