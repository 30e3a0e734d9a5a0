"""Change the learning rate as training goes on. Call `scheduler.step()` after `optimizer.step()`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import ArgumentError
from ..tensors.arguments import checked
from ._optimizer import Optimizer

__all__ = ["CosineAnnealingLR", "LRScheduler", "LambdaLR", "StepLR"]


class LRScheduler:
    """To write your own, override `get_lr`. `last_epoch` counts the steps, and `base_lrs` is the start."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"A scheduler needs an optimizer, not {type(optimizer).__name__}.")
        if last_epoch != -1 and any("initial_lr" not in group for group in optimizer.param_groups):
            raise KeyError(
                "To resume at last_epoch, load the optimizer's state first: it has the initial_lr."
            )
        self.optimizer, self.last_epoch = optimizer, last_epoch
        self.base_lrs: list[Any] = [
            group.setdefault("initial_lr", group["lr"]) for group in optimizer.param_groups
        ]
        self._step_count = 0
        self.step()

    def get_lr(self) -> list[float]:
        """Each group's learning rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} needs a get_lr method.")

    def _current(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def step(self) -> None:
        self.last_epoch += 1
        self._step_count += 1
        for group, lr in zip(self.optimizer.param_groups, self.get_lr()):
            group["lr"] = lr
        self._last_lr = self._current()

    def get_last_lr(self) -> list[float]:
        return list(self._last_lr)

    def state_dict(self) -> dict[str, Any]:
        """Where the schedule stands. The rate itself is in the optimizer's state, so save both."""
        return {key: value for key, value in vars(self).items() if key not in ("optimizer", "lr_lambdas")}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if missing := self.state_dict().keys() - state_dict.keys():
            raise ArgumentError(f"This state is not from {type(self).__name__}: it has no {sorted(missing)}.")
        vars(self).update({key: value for key, value in state_dict.items() if key != "lr_lambdas"})


def _period(name: str, steps: int) -> int:
    if steps < 1:
        raise ArgumentError(f"{name} must be at least 1, not {steps}.")
    return steps


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` steps."""

    @checked
    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = _period("step_size", step_size), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [lr * self.gamma if due else lr for lr in self._current()]


class CosineAnnealingLR(LRScheduler):
    """Fall from the starting rate to `eta_min` along half a cosine, in `T_max` steps, then rise again."""

    @checked
    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = _period("T_max", T_max), eta_min
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> list[float]:
        # Each rate comes from the one before, so that other changes to it are kept.
        if self._step_count == 1:
            return self._current()
        before, now, floor = self._height(self.last_epoch - 1), self._height(self.last_epoch), self.eta_min
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # at the bottom there is nothing to scale
            return [lr + (base - floor) * now for lr, base in zip(self._current(), self.base_lrs)]
        return [floor + (lr - floor) * now / before for lr in self._current()]


class LambdaLR(LRScheduler):
    """The starting rate times `lr_lambda(steps so far)`: one function for all groups, or one for each."""

    @checked
    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        count = len(optimizer.param_groups)
        self.lr_lambdas = list(lr_lambda) if isinstance(lr_lambda, Sequence) else [lr_lambda] * count
        if len(self.lr_lambdas) != count:
            raise ArgumentError(f"There are {count} parameter groups, but {len(self.lr_lambdas)} functions.")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [base * factor(self.last_epoch) for base, factor in zip(self.base_lrs, self.lr_lambdas)]
