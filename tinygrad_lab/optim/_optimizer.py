"""What all optimizers share: groups of parameters with their settings, and a state for each parameter."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..arrays.devices import xp
from ..arrays.quiet import quiet_here
from ..core.record import wrap
from ..core.state import state as engine
from ..errors import ArgumentError
from ..modes import enable_grad
from ..ops.updates import Count
from ..tensors.data import tensor
from ..tensors.gradients import clear_gradients
from ..tensors.tensor import Tensor
from ..tensors.writes import run_update

Group = dict[str, Any]  # "params", and the settings that apply to them
State = dict[str, Any]  # what an optimizer remembers about one parameter

_COUNT = Count()


class Optimizer:
    """To write your own, pass your default settings to `__init__` and override `step`."""

    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor) or not isinstance(params, Iterable):
            raise TypeError(
                f"An optimizer needs a list of tensors, such as [w] or model.parameters(), "
                f"not a {type(params).__name__}."
            )
        self.defaults = defaults
        self.state: dict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        listed = _ordered(params)
        if not listed:
            raise ArgumentError(
                "The optimizer got an empty parameter list. Keep layers in nn.ModuleList, not in a plain "
                "list, and wrap your own tensors in nn.Parameter."
            )
        for group in listed if isinstance(listed[0], dict) else [{"params": listed}]:
            self.add_param_group(group)

    def _parameters(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def add_param_group(self, param_group: Group) -> None:
        """Add {"params": ..., "lr": ...}. The settings that it leaves out take the defaults."""
        params, taken = _ordered(param_group["params"]), set(self._parameters())
        for p in params:
            if not isinstance(p, Tensor):
                raise TypeError(
                    f"An optimizer steps tensors, not {type(p).__name__}: pass model.parameters()."
                )
            if not p.is_leaf:
                raise ArgumentError(
                    f"A non-leaf tensor (shape {p.shape}, the result of {p.grad_fn}) gets no .grad, so it "
                    "cannot be optimized. Scale or move it first, and call requires_grad_() last."
                )
            if p in taken:
                raise ArgumentError(f"A parameter of shape {p.shape} is in two groups. Choose one for it.")
        if len(set(params)) < len(params):
            warnings.warn("A parameter is listed twice, so each step will update it twice.", stacklevel=2)
        group = self.defaults | param_group | {"params": params}
        self._check(group)
        self.param_groups.append(group)

    def _check(self, group: Group) -> None:
        """Refuse settings that make no sense."""

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradients, since backward adds to them."""
        clear_gradients(self._parameters(), set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a step method.")

    def state_dict(self) -> dict[str, Any]:
        """The settings and the state, with parameters named by position. It shares the live tensors."""
        number = {p: k for k, p in enumerate(self._parameters())}
        return {
            "state": {k: dict(self.state[p]) for p, k in number.items() if p in self.state},
            "param_groups": [g | {"params": [number[p] for p in g["params"]]} for g in self.param_groups],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`, PyTorch's too. On an error nothing changes."""
        if not {"state", "param_groups"} <= state_dict.keys():
            raise ArgumentError(
                f"An optimizer's state has 'state' and 'param_groups', not {list(state_dict)}."
            )
        groups = copy.deepcopy(state_dict["param_groups"])
        given, own = ([len(group["params"]) for group in gs] for gs in (groups, self.param_groups))
        if given != own:
            raise ArgumentError(f"This state is for groups of {given} parameters, but these have {own}.")
        if missing := [key for key in self.defaults if any(key not in group for group in groups)]:
            raise ArgumentError(
                f"This state is not from {type(self).__name__}: it has no {', '.join(missing)}."
            )
        numbers, saved = [k for group in groups for k in group["params"]], state_dict["state"]
        state = {p: self._restored(saved[k], p) for k, p in zip(numbers, self._parameters()) if k in saved}
        self.state = defaultdict(dict, state)
        self.param_groups = [new | {"params": old["params"]} for new, old in zip(groups, self.param_groups)]

    def _restored(self, saved: State, p: Tensor) -> State:
        """A copy of a parameter's state, on its device. The count of steps stays on the CPU."""
        state = {}
        for key, value in saved.items():
            if key == "step":
                value = tensor(float(value))
            elif hasattr(value, "shape"):
                value = tensor(value, p.dtype, p.device)
                if value.shape not in (p.shape, ()):
                    raise ArgumentError(
                        f"The saved {key} has shape {value.shape}, but its parameter {p.shape}."
                    )
            state[key] = value if isinstance(value, Tensor) else copy.deepcopy(value)
        return state

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for k, group in enumerate(self.param_groups):
            lines += [
                f"Parameter Group {k}",
                *(f"    {n}: {group[n]}" for n in sorted(group) if n != "params"),
            ]
        return "\n".join([*lines, ")"])


def _ordered(params: Any) -> list[Any]:
    if isinstance(params, set):
        raise TypeError("A set's order changes between runs, which would scramble a saved state. Use a list.")
    return [params] if isinstance(params, Tensor) else list(params)


class UpdateRule(Optimizer):
    """An optimizer that treats each parameter alone. Its formula is an op, in ops/updates.py."""

    def _check(self, group: Group) -> None:
        if isinstance(group.get("lr"), Tensor) and group["lr"].numel() != 1:
            raise ArgumentError(f"A Tensor lr must be 1-element, but this has shape {group['lr'].shape}.")
        for name in (
            "lr",
            "eps",
            "weight_decay",
            "momentum",
            "alpha",
            "lr_decay",
            "initial_accumulator_value",
        ):
            if name in self.defaults and not group[name] >= 0:
                raise ArgumentError(
                    f"{type(self).__name__} needs {name} to be at least 0, not {group[name]}."
                )

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. A `closure` is run first, and its loss returned."""
        loss = None if closure is None else enable_grad(closure)()
        for group in self.param_groups:
            quiet_here().run(self._update_group, group)
        return loss

    def _update_group(self, group: Group) -> None:
        settings = {name: value for name, value in group.items() if name not in ("params", "lr")}
        if isinstance(lr := group["lr"], Tensor):  # an operand, since schedules change it
            lr = lr.detach().double().cpu().reshape(())
        else:
            lr = wrap(np.array(float(lr)))
            for listener in engine.listeners:
                listener.on_setting(lr, group, "lr")
        for p in group["params"]:
            if (grad := p.grad) is not None:
                self._update(p, grad, lr, self.state[p], settings)

    def _update(self, p: Tensor, grad: Tensor, lr: Tensor, state: State, settings: Group) -> None:
        raise NotImplementedError


def remembered(state: State, key: str, p: Tensor) -> Tensor:
    """A parameter's running average. It starts at 0, and follows p's device and dtype."""
    value = state.get(key)
    if value is None:
        value = state[key] = wrap(xp(p).zeros_like(p.array))
    elif type(value.array) is not type(p.array) or value.array.dtype != p.array.dtype:
        value = state[key] = value.to(p)
    return value


def count_step(state: State) -> Tensor:
    """How many times this parameter has been updated, this time included."""
    if "step" not in state:
        state["step"] = tensor(0.0)
    run_update(_COUNT, state["step"])
    return state["step"]
