"""Gradient clipping."""

import warnings
from collections.abc import Iterable

from ...modes import no_grad
from ...tensors.arguments import checked
from ...tensors.data import tensor
from ...tensors.functions import stack
from ...tensors.gradients import listed
from ...tensors.tensor import Tensor


@checked
@no_grad
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Shrink all gradients by one factor, so that together they are at most `max_norm` long.

    Their direction is kept. Returns their length before clipping.
    """
    parameters = listed(parameters)
    if not parameters:
        warnings.warn("clip_grad_norm_ got no parameters. A generator can be used only once.", stacklevel=4)
    grads = [p.grad for p in parameters if p.grad is not None]
    if not grads:
        return tensor(0.0)
    total = stack([grad.norm(float(norm_type)).to(grads[0].device) for grad in grads]).norm(float(norm_type))
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"The gradients' norm is {total.item()}. detect_anomaly() can find the source.")
    factor = (max_norm / (total + 1e-6)).clamp(max=1)  # not an `if`, which would wait for the GPU
    for grad in grads:
        grad.mul_(factor.to(grad.device))
    return total


@checked
@no_grad
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Cut each cell of each gradient off at ±clip_value. This changes their direction."""
    for p in listed(parameters):
        if p.grad is not None:
            p.grad.clamp_(-float(clip_value), float(clip_value))
