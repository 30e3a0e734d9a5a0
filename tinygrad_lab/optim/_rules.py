"""SGD, Adam and their kind: their settings and state. Their formulas are in ops/updates.py."""

from collections.abc import Iterable
from typing import Any

from ..errors import ArgumentError
from ..ops.updates import AdadeltaStep, AdagradStep, AdamStep, MuonStep, RmspropStep, SgdStep
from ..tensors.arguments import checked
from ..tensors.tensor import Tensor
from ..tensors.writes import run_update
from ._optimizer import Group, State, UpdateRule, count_step, remembered


class SGD(UpdateRule):
    """p −= lr · g. With momentum, the step follows a velocity v = momentum · v + g instead."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"nesterov": nesterov, "maximize": maximize})

    def _check(self, group: Group) -> None:
        super()._check(group)
        if group["nesterov"] and (not group["momentum"] or group["dampening"]):
            raise ArgumentError("nesterov=True needs a momentum above 0, and no dampening.")

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        if state.get("momentum_buffer") is None:  # the first gradient is not dampened
            settings = settings | {"dampening": 0}
        velocity = [remembered(state, "momentum_buffer", p)] if settings["momentum"] else []
        run_update(SgdStep(settings, len(velocity)), p, *velocity, grad, lr)


class Adam(UpdateRule):
    """p −= lr · mean(g) / √mean(g²), with running means: each cell moves by about lr, whatever its scale."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "amsgrad": amsgrad}
        super().__init__(
            params, defaults | {"maximize": maximize, "decoupled_weight_decay": decoupled_weight_decay}
        )

    def _check(self, group: Group) -> None:
        super()._check(group)
        if len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"]):
            raise ArgumentError(f"betas must be two numbers, at least 0 and below 1, not {group['betas']}.")

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        steps = count_step(state)
        means = [remembered(state, "exp_avg", p), remembered(state, "exp_avg_sq", p)]
        means += [remembered(state, "max_exp_avg_sq", p)] if settings["amsgrad"] else []
        run_update(AdamStep(settings, len(means), numbers=2), p, *means, grad, lr, steps)


class AdamW(Adam):
    """Adam whose weight decay shrinks p directly, so that it is not divided by √mean(g²)."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize, decoupled_weight_decay=True
        )


class RMSprop(UpdateRule):
    """p −= lr · g / √mean(g²), with a running mean. `centered` divides by g's standard deviation."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "centered": centered}
        super().__init__(params, defaults | {"weight_decay": weight_decay, "maximize": maximize})

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        count_step(state)
        used = {"square_avg": True, "grad_avg": settings["centered"], "momentum_buffer": settings["momentum"]}
        means = [remembered(state, key, p) for key in used if used[key]]
        run_update(RmspropStep(settings, len(means)), p, *means, grad, lr)


class Adagrad(UpdateRule):
    """p −= lr · g / √Σ g², summed over all the steps so far: a cell that is seldom pushed moves further."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay}
        super().__init__(
            params, defaults | {"initial_accumulator_value": initial_accumulator_value, "maximize": maximize}
        )

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        steps = count_step(state)
        if "sum" not in state:
            state["sum"] = p.new_full(p.shape, self.defaults["initial_accumulator_value"])
        run_update(AdagradStep(settings, 1, numbers=2), p, remembered(state, "sum", p), grad, lr, steps)


class Adadelta(UpdateRule):
    """RMSprop's step, times the size of the recent steps. That gives it the units of p, so lr can stay 1."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay, "maximize": maximize}
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        super()._check(group)
        if not 0 <= group["rho"] <= 1:
            raise ArgumentError(f"rho is the share of a running mean that is kept, so not {group['rho']}.")

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        count_step(state)
        means = remembered(state, "square_avg", p), remembered(state, "acc_delta", p)
        run_update(AdadeltaStep(settings, 2), p, *means, grad, lr)


class Muon(UpdateRule):
    """Momentum for matrices, with the step's singular values all brought near 1.

    It is meant for hidden layers' weights. Give biases, norms and embeddings to AdamW.
    """

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "nesterov": nesterov}
        rounds = {"ns_coefficients": ns_coefficients, "eps": eps, "ns_steps": ns_steps}
        super().__init__(params, defaults | rounds | {"adjust_lr_fn": adjust_lr_fn})
        for p in self._parameters():
            _need_matrix(p)

    def _check(self, group: Group) -> None:
        super()._check(group)
        if group["adjust_lr_fn"] not in (None, "original", "match_rms_adamw"):
            raise ArgumentError(
                f"adjust_lr_fn {group['adjust_lr_fn']!r} is not supported. "
                "Choose 'original' or 'match_rms_adamw'."
            )

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        _need_matrix(p)  # PyTorch finds these three faults at the step too
        if settings["ns_steps"] >= 100:
            raise ArgumentError(f"ns_steps must be less than 100, not {settings['ns_steps']}. 5 is usual.")
        if len(settings["ns_coefficients"]) != 3:
            raise ArgumentError(
                f"ns_coefficients must be exactly 3 values, not {settings['ns_coefficients']}."
            )
        run_update(MuonStep(settings, 1), p, remembered(state, "momentum_buffer", p), grad, lr)


def _need_matrix(p: Tensor) -> None:
    if p.ndim != 2:
        raise ArgumentError(
            f"Muon only supports 2D parameters, but one has shape {tuple(p.shape)}. Give it "
            "[p for p in model.parameters() if p.ndim == 2], and the others to AdamW."
        )
