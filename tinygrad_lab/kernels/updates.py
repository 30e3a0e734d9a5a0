"""The optimizers' steps in place, since a new array costs more than its arithmetic."""

import math

from ..arrays.devices import Array, xp
from ..core.op import Op
from ..ops.updates import AdamStep, Count, RmspropStep, SgdStep, Update
from .memory import blocks
from .registry import in_place, in_place_kernel, kernel


@kernel(Count, SgdStep, AdamStep, RmspropStep)
def _on_copies(op: Update, *arrays: Array) -> tuple[Array, Op]:
    result = xp(arrays[0]).stack(arrays[: op.changed])
    in_place(op)(op, *[result[k, ...] for k in range(op.changed)], *arrays[op.changed :])  # type: ignore[misc]
    return result, op


def _blend(average: Array, new: Array, keep: float, scratch: Array) -> None:
    """average = keep · average + (1 − keep) · new."""
    average *= keep
    average += xp(new).multiply(new, 1 - keep, out=scratch)


@in_place_kernel(Count)
def _count(op: Count, steps: Array) -> None:
    steps[()] = steps.item() + 1


@in_place_kernel(SgdStep)
def _sgd(op: SgdStep, p: Array, *operands: Array) -> None:
    (*velocities, grad, lr), settings = operands, op.settings
    grad, momentum, dampening = (
        op.slope(grad, p, settings["weight_decay"]),
        settings["momentum"],
        settings["dampening"],
    )
    for velocity in velocities:
        velocity *= momentum
        velocity += (1 - dampening) * grad if dampening else grad
        grad = grad + momentum * velocity if settings["nesterov"] else velocity
    p -= lr.item() * grad


@in_place_kernel(AdamStep)
def _adam(op: AdamStep, p: Array, *operands: Array) -> None:
    (*averages, grad, rate, count), settings, arrays = operands, op.settings, xp(p)
    (beta1, beta2), decay, lr, steps = (
        settings["betas"],
        settings["weight_decay"],
        rate.item(),
        int(count.item()),
    )
    if decay and settings["decoupled_weight_decay"]:
        p *= 1 - lr * decay
    grad = op.slope(grad, p, 0 if settings["decoupled_weight_decay"] else decay)
    bias1, bias2 = 1 - beta1**steps, math.sqrt(1 - beta2**steps)
    for part, g, mean, square, *largest in blocks(p, grad, *averages):
        scratch = arrays.empty_like(part)
        _blend(mean, g, beta1, scratch)
        _blend(square, arrays.multiply(g, g, out=scratch), beta2, scratch)
        if largest:
            square = arrays.maximum(largest[0], square, out=largest[0])
        arrays.sqrt(square, out=scratch)
        scratch += settings["eps"] * bias2
        arrays.divide(mean, scratch, out=scratch)
        scratch *= lr * bias2 / bias1
        part -= scratch


@in_place_kernel(RmspropStep)
def _rmsprop(op: RmspropStep, p: Array, square: Array, *operands: Array) -> None:
    (*others, grad, lr), settings, arrays = operands, op.settings, xp(p)
    grad, scratch = op.slope(grad, p, settings["weight_decay"]), arrays.empty_like(p)
    _blend(square, arrays.multiply(grad, grad, out=scratch), settings["alpha"], scratch)
    if settings["centered"]:
        _blend(others[0], grad, settings["alpha"], scratch)
        square = square - others[0] * others[0]
    arrays.sqrt(square, out=scratch)
    scratch += settings["eps"]
    direction = arrays.divide(grad, scratch, out=scratch)
    if settings["momentum"]:
        direction = others[-1]
        direction *= settings["momentum"]
        direction += scratch
    p -= arrays.multiply(direction, lr.item(), out=scratch)
