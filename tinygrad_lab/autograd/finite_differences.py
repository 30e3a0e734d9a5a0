"""Check gradients against their definition: ∂f/∂x ≈ (f(x + h) − f(x − h)) / 2h.

The two can disagree although the rule is right: at a kink, or when rounding swamps so small a step.
A failure therefore says which of these it is.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays.devices import CPU, to_device
from ..errors import ArgumentError, DtypeError
from ..modes import enable_grad
from ..tensors.arguments import checked
from ..tensors.data import tensor
from ..tensors.gradients import listed
from ..tensors.pictures import expose
from ..tensors.tensor import Tensor
from .functional import pull, unit_vectors

_SEED = -1.7  # a seed of 1 would pass a rule that forgets to multiply by the incoming gradient
_MOST_CELLS = 10_000_000  # of the Jacobian, which is built whole

_ADVICE = {
    "wrong rule": "The function is smooth here, so the backward rule is wrong.",
    "kink": "This is a kink or a jump: the slope is {left:.6g} from the left and {right:.6g} from the right. "
    "Backward's value lies between them, which is all one can ask. Check at a point away from it.",
    "not finite": "The function or its slope is not finite here. Check at a point inside its domain.",
    "rounding": "This is {dtype} rounding: a step of {eps:g} is lost in it, and the rule passes a check "
    "with more precision. Use float64 inputs of moderate size.",
}


class GradcheckError(RuntimeError):
    """A failed check. `cause` is "wrong rule", "kink", "rounding" or "not finite"."""

    def __init__(self, message: str, cause: str = "wrong rule") -> None:
        super().__init__(message)
        self.cause = cause


class _Mismatch(NamedTuple):
    cause: str
    text: str
    left: float
    right: float


def flat(tensors: Sequence[Tensor]) -> np.ndarray:
    """All the cells, end to end, in float64."""
    return np.concatenate([np.zeros(0), *(to_device(x.array, CPU).ravel() for x in tensors)])


def uneven_like(x: Tensor) -> Tensor:
    """Distinct values of both signs. With a gradient of all ones, a misplaced cell would not show."""
    values = np.sin(1.7 * np.arange(1, x.numel() + 1)) + 0.25
    return tensor(values.reshape(x.shape), x.dtype, x.device)


def _variables(inputs: Sequence[Any]) -> list[Tensor]:
    return [x for x in inputs if isinstance(x, Tensor) and x.requires_grad]


def _outputs(func: Callable[..., Any], inputs: Sequence[Any]) -> list[Tensor]:
    outputs = listed(func(*inputs))
    if not all(isinstance(y, Tensor) for y in outputs):
        raise TypeError("The function to check must return a Tensor or a tuple of Tensors.")
    return [y for y in outputs if y.is_floating_point()]


def _slopes(func: Callable[..., Any], inputs: Sequence[Any], step: float) -> np.ndarray:
    """The Jacobian from one side: a row per output cell, and a column per input cell."""
    here, columns = flat(_outputs(func, inputs)), []
    for x in _variables(inputs):
        expose(x)
        for cell in np.ndindex(x.shape):
            old = x.array[cell].copy()
            try:  # in place, so that a function may reach its inputs through a model
                x.array[cell] = old + step
                columns.append((flat(_outputs(func, inputs)) - here) / step)
            finally:
                x.array[cell] = old
    return np.array(columns).reshape(len(columns), len(here)).T


def _locate(flat_index: int, tensors: Sequence[Tensor]) -> tuple[int, tuple[int, ...]]:
    """Which tensor, and which of its cells, a position in `flat(tensors)` is."""
    cells = [(k, cell) for k, x in enumerate(tensors) for cell in np.ndindex(x.shape)]
    return cells[flat_index]


@np.errstate(all="ignore")
def _worst(
    func: Callable[..., Any], inputs: Sequence[Any], eps: float, atol: float, rtol: float
) -> _Mismatch | None:
    xs, ys = _variables(inputs), _outputs(func, inputs)
    if flat(xs).size * flat(ys).size > _MOST_CELLS:
        raise ArgumentError(f"The Jacobian would have over {_MOST_CELLS:,} cells. Check on smaller tensors.")
    rows = [flat(pull([y], xs, [unit], False)) / _SEED for y in ys for unit in unit_vectors(y, _SEED)]
    left, right = _slopes(func, inputs, -eps), _slopes(func, inputs, eps)
    backward, central = np.array(rows).reshape(left.shape), (left + right) / 2
    error, allowed = abs(backward - central), atol + rtol * abs(central)
    bad = ~(error <= allowed) | ~np.isfinite(central)
    if not bad.any():
        return None
    between = (backward >= np.minimum(left, right) - atol) & (backward <= np.maximum(left, right) + atol)
    noise = 4 * np.finfo(float).eps * abs(flat(ys))[:, None] / eps
    excuses = {"not finite": ~np.isfinite(central), "rounding": error <= noise, "kink": between}
    wrong = bad & ~np.any(list(excuses.values()), axis=0)  # no excuse elsewhere may hide a wrong cell
    ranked = np.where(wrong if wrong.any() else bad, np.nan_to_num(error, nan=np.inf), -1)
    at = np.unravel_index(ranked.argmax(), ranked.shape)
    (output, output_cell), (variable, cell) = _locate(int(at[0]), ys), _locate(int(at[1]), xs)
    position = next(k for k, x in enumerate(inputs) if x is xs[variable])
    text = (
        f"{bad.sum()} of {bad.size} cells of the Jacobian disagree. The worst is output {output} cell "
        f"{output_cell} with respect to input {position} cell {cell}: backward gives {backward[at]:.6g}, "
        f"and finite differences give {central[at]:.6g}."
    )
    cause = next((name for name, mask in excuses.items() if mask[at]), "wrong rule")
    return _Mismatch(cause, text, left[at], right[at])


def _second_opinion(func: Callable[..., Any], inputs: Sequence[Any], *limits: float) -> _Mismatch | None:
    """The check again, clear of rounding: in float64 if the function allows, else with a long step."""
    wide = [
        x.detach().double().requires_grad_(x.requires_grad)
        if isinstance(x, Tensor) and x.is_floating_point()
        else x
        for x in inputs
    ]
    with contextlib.suppress(DtypeError):
        ys = _outputs(func, wide)
        if all(y.dtype.itemsize == 8 for y in ys) and any(
            flat(pull(ys, _variables(wide), list(map(uneven_like, ys)), False))
        ):
            return _worst(func, wide, *limits)
    return _worst(func, inputs, 1e-2, 1e-2, 1e-2)


@checked
@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Compare backward with finite differences for each input that requires grad. Use float64 inputs."""
    inputs = listed(inputs)
    if not _variables(inputs):
        raise ArgumentError("There is nothing to check: give at least one input requires_grad=True.")
    if any(x.numel() > 1 and 0 in x.squeeze().array.strides for x in _variables(inputs)):
        raise ArgumentError("The cells of an expanded input cannot be moved one by one. Pass a clone().")
    found = _worst(func, inputs, eps, atol, rtol)
    if found is None or not raise_exception:
        return found is None
    coarsest = min((x.dtype for x in _variables(inputs) + _outputs(func, inputs)), key=lambda d: d.itemsize)
    if coarsest.itemsize < 8:
        found = _second_opinion(func, inputs, eps, atol, rtol) or found._replace(cause="rounding")
    advice = _ADVICE[found.cause].format(left=found.left, right=found.right, dtype=coarsest.name, eps=eps)
    raise GradcheckError(f"{found.text}\n{advice}", found.cause)


@enable_grad()
def gradgradcheck(func: Callable[..., Any], inputs: Any, grad_outputs: Any = None, **options: Any) -> bool:
    """`gradcheck` on the gradient, as a function of the inputs and of the incoming gradients after them."""
    inputs = listed(inputs)
    if grad_outputs is None:
        grad_outputs = [uneven_like(y).requires_grad_() for y in _outputs(func, inputs)]

    def gradient(*args: Any) -> list[Tensor]:
        own, seeds = args[: len(inputs)], list(args[len(inputs) :])
        return pull(_outputs(func, own), _variables(own), seeds, create_graph=True)

    return gradcheck(gradient, [*inputs, *listed(grad_outputs)], **options)
