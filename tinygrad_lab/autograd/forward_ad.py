"""Forward mode: each value carries a tangent, its rate of change along one direction of the inputs.

An op turns its operands' tangents t into its result's, J t, as it runs, so no graph is needed.
No op has a rule for this. Its backward rule computes Jᵀ g, and that is enough to find J t.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ..arrays.devices import Array
from ..core.op import NO_GRADIENT, OUTPUT, Op
from ..core.state import state
from ..core.sweep import fit
from ..errors import ShapeError
from ..modes import Listener, Setting, enable_grad
from ..tensors.checks import as_floats
from ..tensors.creation import zeros_like
from ..tensors.data import as_tensor
from ..tensors.gradients import grad
from ..tensors.tensor import Tensor

__all__ = ["dual_level", "make_dual", "unpack_dual"]


class _Key:
    """Stands for one value, whichever tensors hold it. Its tangents last as long as it does."""


def _key_for(result: Tensor) -> _Key:
    if result.trace_key is None:
        result.trace_key = _Key()
        if result.node is not None:  # so that a rule that reads this result finds its tangent too
            result.node.saved[OUTPUT].trace_key = result.trace_key
    return result.trace_key


class dual_level(Listener):
    """Inside this block, tangents travel with the values. Nest it for higher derivatives."""

    needs_tensors = True  # so that tangents travel through a backward pass too

    def __init__(self) -> None:
        self._tangents: weakref.WeakKeyDictionary[_Key, Tensor] = weakref.WeakKeyDictionary()

    def __enter__(self) -> Self:
        self._tangents.clear()
        return super().__enter__()

    def _tangent(self, tensor: Tensor) -> Tensor | None:
        _ = tensor.node  # brings an outdated view up to date
        return None if tensor.trace_key is None else self._tangents.get(tensor.trace_key)

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        if not result.dtype.is_floating_point:
            return
        found = {i: self._tangent(x) for i, x in enumerate(operands) if op.reads[i] is not None}
        if moving := {i: tangent for i, tangent in found.items() if tangent is not None}:
            key = _key_for(result)
            # The tangent's own arithmetic is hidden from this level, but outer levels differentiate it.
            with Setting("listeners", state.listeners[: state.listeners.index(self)]):
                values = [
                    x.to(result.device if x.ndim == 0 else None, a.dtype) for x, a in zip(operands, arrays)
                ]
                tangents = {i: tangent.to(values[i]) for i, tangent in moving.items()}
                self._tangents[key] = _push(op, values, result, tangents).to(result)


def _push(op: Op, operands: list[Tensor], output: Tensor, tangents: dict[int, Tensor]) -> Tensor:
    """J t."""
    if op.linear:  # the op is its own Jacobian; operands that stand still have tangent 0
        still = [x if reads is None else zeros_like(x) for x, reads in zip(operands, op.reads)]
        return op(*[tangents.get(i, x) for i, x in enumerate(still)])
    if op.elementwise:  # J is diagonal, so J t = Jᵀ t
        parts = [op.gradients([i], t.expand(output.shape), operands, output)[0] for i, t in tangents.items()]
        return sum(map(as_tensor, parts[1:]), as_tensor(parts[0])).expand(output.shape)
    return _transpose_rule(op, operands, output, tangents)


def _transpose_rule(op: Op, operands: list[Any], output: Tensor, tangents: dict[int, Tensor]) -> Tensor:
    """g ↦ Jᵀ g is linear, so its own gradient, from the seed t, is J t. Any g will do."""
    g = zeros_like(output, requires_grad=True)
    with enable_grad():
        results = zip(tangents, op.gradients(list(tangents), g, operands, output))
        pulled = {i: fit(op, result, operands[i]) for i, result in results if result is not NO_GRADIENT}
    if not all(isinstance(x, Tensor) and x.requires_grad for x in pulled.values()):
        raise RuntimeError(
            f"Forward mode cannot pass through {op.name}: its backward rule does not compute its result "
            "from the incoming gradient with tensor ops. Avoid NumPy and detach() there."
        )
    recorded = state.grad_enabled and any(x.requires_grad for x in (output, *tangents.values()))
    seeds = [tangents[i] for i in pulled]
    return grad(list(pulled.values()), g, seeds, create_graph=recorded, materialize_grads=True)[0]


def _level() -> dual_level:
    for listener in reversed(state.listeners):
        if isinstance(listener, dual_level):
            return listener
    raise RuntimeError("Tangents exist only inside `with forward_ad.dual_level():`.")


def make_dual(tensor: Tensor, tangent: Tensor) -> Tensor:
    """A copy of `tensor` that carries `tangent`."""
    if tangent.shape != tensor.shape:
        raise ShapeError(f"A tangent has the shape of its value, {tensor.shape}, not {tangent.shape}.")
    level, dual = _level(), as_floats(tensor, "A tangent").clone()
    level._tangents[_key_for(dual)] = tangent.to(tensor, copy=True)
    return dual


class _Dual(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def unpack_dual(tensor: Tensor) -> _Dual:
    """The value without its tangent, and the tangent: None if the value does not depend on a dual."""
    level = _level()
    tangent = level._tangent(tensor)
    with Setting("listeners", state.listeners[: state.listeners.index(level)]):
        return _Dual(tensor.clone(), None if tangent is None else tangent.clone())
