"""Change the learning rate as training goes on. Call `scheduler.step()` after `optimizer.step()`."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..errors import ArgumentError
from ..nn.functional.checks import need_choice, need_fraction
from ..tensors.arguments import checked
from ._optimizer import Optimizer

__all__ = [
    "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "ExponentialLR", "LRScheduler",
    "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "OneCycleLR", "PolynomialLR",
    "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip


def _checked(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"A scheduler needs an optimizer, not {type(optimizer).__name__}.")
    return optimizer


class LRScheduler:
    """To write your own, override `get_lr`. `last_epoch` counts the steps, and `base_lrs` is the start."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        _checked(optimizer)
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
        self._set(self.get_lr())

    def _set(self, rates: Iterable[float]) -> None:
        for group, lr in zip(self.optimizer.param_groups, rates):
            group["lr"] = lr
        self._last_lr = self._current()

    def _rewind(self) -> None:
        """Make the next step the first."""
        self.last_epoch, self._step_count = -1, 0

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


class MultiStepLR(LRScheduler):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    @checked
    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = dict(Counter(milestones)), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * self.gamma ** self.milestones.get(self.last_epoch, 0) for lr in self._current()]


class ExponentialLR(LRScheduler):
    """Multiply the rate by `gamma` at every step."""

    @checked
    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * self.gamma if self._step_count > 1 else lr for lr in self._current()]


class LinearLR(LRScheduler):
    """Scale the rate by a factor that goes from `start_factor` to `end_factor` in a line: a warm-up."""

    @checked
    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ArgumentError(
                f"The factors lie from 0 to 1, the first above 0: not {start_factor}, {end_factor}."
            )
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.start_factor + (self.end_factor - self.start_factor) * epoch / self.total_iters

    def get_lr(self) -> list[float]:
        if self.last_epoch == 0:
            return [lr * self.start_factor for lr in self._current()]
        if self._step_count == 1 or self.last_epoch > self.total_iters:
            return self._current()
        return [
            lr * self._factor(self.last_epoch) / self._factor(self.last_epoch - 1) for lr in self._current()
        ]


class ConstantLR(LRScheduler):
    """Scale the rate by `factor` for the first `total_iters` steps."""

    @checked
    def __init__(
        self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        need_fraction("factor", factor)
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self.last_epoch == 0:
            return [lr * self.factor for lr in self._current()]
        return [lr / self.factor if self.last_epoch == self.total_iters else lr for lr in self._current()]


class PolynomialLR(LRScheduler):
    """Fall to 0 in `total_iters` steps, as (the share of steps left) to this power."""

    @checked
    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = _period("total_iters", total_iters), power
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        left = self.total_iters - self.last_epoch
        if self._step_count == 1 or self.last_epoch == 0 or left < 0:
            return self._current()
        return [lr * (left / (left + 1)) ** self.power for lr in self._current()]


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


class MultiplicativeLR(LambdaLR):
    """Multiply the rate by `lr_lambda(steps so far)` at every step."""

    def get_lr(self) -> list[float]:
        if self._step_count == 1:
            return self._current()
        return [lr * factor(self.last_epoch) for lr, factor in zip(self._current(), self.lr_lambdas)]


def _cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


def _per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    count = len(optimizer.param_groups)
    if isinstance(value, Sequence) and len(value) != count:
        raise ArgumentError(f"There are {count} parameter groups, but {name} has {len(value)} values.")
    return list(value) if isinstance(value, Sequence) else [value] * count


class CosineAnnealingWarmRestarts(LRScheduler):
    """Fall along half a cosine in `T_0` steps, then start again, and take `T_mult` times as long."""

    @checked
    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = _period("T_0", T_0), _period("T_mult", T_mult), eta_min
        self.T_i, self.T_cur = T_0, float(last_epoch)  # this round's length, and the steps into it
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def _rewind(self) -> None:
        super()._rewind()
        self.T_i, self.T_cur = self.T_0, -1

    def step(self, epoch: float | None = None) -> None:
        """Go on by one step, or to `epoch`, which may be a fraction."""
        if epoch is None:
            self.T_cur += 1
        elif epoch >= 0:
            self.T_i, self.T_cur, self.last_epoch = self.T_0, epoch, math.floor(epoch) - 1
        else:
            raise ArgumentError(f"There is no epoch {epoch}.")
        while self.T_cur >= self.T_i:
            self.T_i, self.T_cur = self.T_i * self.T_mult, self.T_cur - self.T_i
        super().step()


class OneCycleLR(LRScheduler):
    """Rise to `max_lr` and fall far below the start, while momentum does the opposite. Step each batch."""

    @checked
    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        need_choice("anneal_strategy", anneal_strategy, "cos", "linear")
        need_fraction("pct_start", pct_start)
        if cycle_momentum and not {"momentum", "betas"} & optimizer.defaults.keys():
            raise ArgumentError(f"{type(optimizer).__name__} has no momentum. Pass cycle_momentum=False.")
        total = (epochs or 0) * (steps_per_epoch or 0) if total_steps is None else total_steps
        self.total_steps = _period("total_steps, or else epochs · steps_per_epoch,", total)
        self.anneal_strategy, self.cycle_momentum = anneal_strategy, cycle_momentum
        # The corners of the schedule: a step, and the group's entries that give its rate and momentum.
        start, peak = ("initial_lr", "max_momentum"), pct_start * total - 1
        back = [(2 * peak, *start)] * three_phase
        self._corners = [
            (0.0, *start),
            (peak, "max_lr", "base_momentum"),
            *back,
            (total - 1.0, "min_lr", start[1]),
        ]
        given = {"max_lr": max_lr} | {"base_momentum": base_momentum, "max_momentum": max_momentum}
        for name, value in given.items() if last_epoch == -1 else ():
            for group, each in zip(optimizer.param_groups, _per_group(name, value, optimizer)):
                group[name] = each
                group["initial_lr"] = group["max_lr"] / div_factor
                group["min_lr"] = group["initial_lr"] / final_div_factor
        super().__init__(optimizer, last_epoch)

    def _now(self, group: dict[str, Any], column: int) -> float:
        phases: list[Any] = list(itertools.pairwise(self._corners))
        a, b = next((phase for phase in phases if self.last_epoch <= phase[1][0]), phases[-1])
        start, end, share = group[a[column]], group[b[column]], (self.last_epoch - a[0]) / (b[0] - a[0] or 1)
        return _cosine(start, end, share) if self.anneal_strategy == "cos" else start + (end - start) * share

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ArgumentError(f"This is step {self.last_epoch}, but the cycle has only {self.total_steps}.")
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            momentum = self._now(group, 2)
            group.update(
                {"betas": (momentum, group["betas"][1])} if "betas" in group else {"momentum": momentum}
            )
        return [self._now(group, 1) for group in self.optimizer.param_groups]

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if "_schedule_phases" in state_dict:  # PyTorch's form of the corners
            ends = [(p["end_step"], p["end_lr"], p["end_momentum"]) for p in state_dict["_schedule_phases"]]
            ours = {"_corners": [self._corners[0], *ends], "anneal_strategy": state_dict["_anneal_func_type"]}
            state_dict = {key: value for key, value in state_dict.items() if key in vars(self)} | ours
        super().load_state_dict(state_dict)


class SequentialLR(LRScheduler):
    """One schedule after another. At each milestone the next one starts, from its own beginning."""

    @checked
    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if len(milestones) != len(schedulers) - 1:
            raise ArgumentError(
                f"{len(schedulers)} schedules need a milestone between each two, not {milestones}."
            )
        if any(s.optimizer is not optimizer or isinstance(s, ReduceLROnPlateau) for s in schedulers):
            raise ArgumentError("Each schedule must be for this optimizer, and none a ReduceLROnPlateau.")
        self._schedulers, self._milestones = list(schedulers), list(milestones)
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        schedule = self._schedulers[sum(self.last_epoch >= at for at in self._milestones)]
        if self.last_epoch in (0, *self._milestones):
            self._set(self.base_lrs)
            schedule._rewind()
        schedule.step()
        return self._current()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        own = {"base_lrs": self.base_lrs, "_step_count": self._step_count}  # PyTorch's state lacks these
        super().load_state_dict({**own, **state_dict, "_schedulers": self._schedulers})
        for schedule, state in zip(self._schedulers, state_dict["_schedulers"]):
            schedule.load_state_dict(state)


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rate by `factor` when a measure has not improved for more than `patience` steps."""

    @checked
    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        need_choice("mode", mode, "min", "max")
        need_choice("threshold_mode", threshold_mode, "rel", "abs")
        if factor >= 1:
            raise ArgumentError(f"factor must be below 1, to lower the rate, not {factor}.")
        self.optimizer, self.min_lrs = _checked(optimizer), _per_group("min_lr", min_lr, optimizer)
        self.mode, self.factor, self.patience, self.cooldown, self.eps = mode, factor, patience, cooldown, eps
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = self._current()

    def _improves(self, value: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return value < bar if self.mode == "min" else value > bar

    def get_lr(self) -> list[float]:
        floors = _per_group("min_lr", self.min_lrs, self.optimizer)
        lowered = (max(lr * self.factor, floor) for lr, floor in zip(self._current(), floors))
        return [new if old - new > self.eps else old for old, new in zip(self._current(), lowered)]

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        """Give it the measure, such as the loss on held-out data."""
        self.last_epoch += 1
        if improves := self._improves(float(metrics)):
            self.best = float(metrics)
        self.num_bad_epochs = 0 if improves or self.cooldown_counter else self.num_bad_epochs + 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        is_due = self.num_bad_epochs > self.patience
        self._set(self.get_lr() if is_due else self._current())
        if is_due:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
