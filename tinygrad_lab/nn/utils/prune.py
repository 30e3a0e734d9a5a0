"""Pruning: switch some weights off. `weight` becomes `weight_orig * weight_mask` before each forward pass."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, TypeVar

from ...errors import ArgumentError, ShapeError
from ...modes import no_grad
from ...tensors.arguments import axis_of
from ...tensors.creation import ones_like
from ...tensors.functions import cat
from ...tensors.random import rand
from ...tensors.tensor import Tensor
from .._module import Module
from ._weights import take_parameter

__all__ = [
    "L1Unstructured", "RandomUnstructured", "custom_from_mask", "global_unstructured", "identity",
    "is_pruned", "l1_unstructured", "ln_structured", "random_unstructured", "remove",
]  # fmt: skip

M = TypeVar("M", bound=Module)


class _Masking:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, module: Module, inputs: Any) -> None:
        weight, mask = (getattr(module, f"{self.name}_{part}") for part in ("orig", "mask"))
        setattr(module, self.name, mask * weight)


def _count(amount: float, size: int) -> int:
    """A whole number is a count, and a float is a share."""
    if not 0 <= amount <= (size if isinstance(amount, Integral) else 1):
        raise ArgumentError(f"amount must be a share from 0.0 to 1.0 or a count up to {size}, not {amount}.")
    return int(amount) if isinstance(amount, Integral) else round(amount * size)


class L1Unstructured:
    """Choose the weights that are nearest to 0."""

    def __init__(self, amount: float) -> None:
        self.amount = amount

    def choose(self, cells: Tensor) -> Tensor:
        return cells.abs().topk(_count(self.amount, len(cells)), largest=False).indices


class RandomUnstructured:
    """Choose weights at random."""

    def __init__(self, amount: float) -> None:
        self.amount = amount

    def choose(self, cells: Tensor) -> Tensor:
        count = _count(self.amount, len(cells))
        luck = rand(len(cells), dtype=cells.dtype, device=cells.device) if count else cells
        return luck.topk(count).indices


def _mask_of(module: Module, name: str) -> Tensor:
    return module._buffers.get(f"{name}_mask", ones_like(getattr(module, name)))


@no_grad
def _thinned(weight: Tensor, mask: Tensor, choose: Callable[[Tensor], Tensor]) -> Tensor:
    """The mask with more zeros. Only the weights that are still on take part in the choice."""
    flat = mask.flatten().clone()
    alive = (flat == 1).nonzero().flatten()
    flat[alive[choose(weight.flatten()[alive])]] = 0
    return flat.reshape(mask.shape)


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    """Switch off the weights where `mask` is 0, as well as those that are off already."""
    old, hook = _mask_of(module, name), _Masking(name)
    if mask.shape != old.shape:
        raise ShapeError(f"The mask has shape {mask.shape}, but {name} has {old.shape}.")
    if f"{name}_mask" not in module._buffers:
        module.register_parameter(f"{name}_orig", take_parameter(module, name))
        module.register_forward_pre_hook(hook)
    module.register_buffer(f"{name}_mask", old * mask.detach().to(old))
    hook(module, ())
    return module


def identity(module: M, name: str) -> M:
    """Add a mask that keeps everything, so that a pruned model's state_dict fits."""
    return custom_from_mask(module, name, _mask_of(module, name))


def global_unstructured(
    parameters: Iterable[tuple[Module, str]], pruning_method: Any, **options: Any
) -> None:
    """Choose among the weights of several layers at once, so that some lose more than others."""
    places = list(parameters)
    masks = [_mask_of(*place) for place in places]
    weights = cat([getattr(*place).detach().flatten() for place in places])
    joined = _thinned(weights, cat([mask.flatten() for mask in masks]), pruning_method(**options).choose)
    for (module, name), old, new in zip(places, masks, joined.split([mask.numel() for mask in masks])):
        custom_from_mask(module, name, new.reshape(old.shape))


def l1_unstructured(module: M, name: str, amount: float) -> M:
    global_unstructured([(module, name)], L1Unstructured, amount=amount)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    global_unstructured([(module, name)], RandomUnstructured, amount=amount)
    return module


def ln_structured(module: M, name: str, amount: float, n: float, dim: int) -> M:
    """Switch off whole slices along `dim`, such as channels: those with the least n-norm."""
    weight, mask = getattr(module, name).detach(), _mask_of(module, name).clone()
    if weight.ndim < 2:
        raise ShapeError(f"Structured pruning needs at least 2 axes, but {name} has shape {weight.shape}.")
    weight, slices = (x.movedim(axis_of(dim, x.shape), 0) for x in (weight, mask))
    alive = (slices.flatten(1).sum(1) != 0).nonzero().flatten()
    norms = weight.flatten(1)[alive].norm(n, 1)
    slices[alive[norms.topk(_count(amount, len(alive)), largest=False).indices]] = 0
    return custom_from_mask(module, name, mask)


def _maskings(module: Module) -> list[Any]:
    return [hook for hook in module._pre_hooks if isinstance(getattr(hook, "func", None), _Masking)]


def remove(module: M, name: str) -> M:
    """Make the zeros part of the weight, which is a plain Parameter again."""
    hooks = [hook for hook in _maskings(module) if hook.func.name == name]
    if not hooks:
        raise ArgumentError(f"{type(module).__name__}.{name} is not pruned, so there is no mask to remove.")
    module._pre_hooks.remove(hooks[0])
    weight = getattr(module, f"{name}_orig")
    weight.data = weight.detach() * getattr(module, f"{name}_mask")
    for part in (name, f"{name}_orig", f"{name}_mask"):
        delattr(module, part)
    module.register_parameter(name, weight)
    return module


def is_pruned(module: Module) -> bool:
    return any(map(_maskings, module.modules()))
