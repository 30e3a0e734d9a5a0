"""PyTorch's way to add an op: `forward` and `backward` on tensors, with a context between them."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ..arrays.devices import Array, Shape, raw, xp
from ..core.op import NO_GRADIENT, OUTPUT, Op, Reads, Value, Values
from ..core.record import wrap
from ..core.state import state
from ..errors import UnsupportedError
from ..modes import Setting, no_grad
from ..tensors.creation import zeros
from ..tensors.functions import cat
from ..tensors.tensor import Tensor


class FunctionCtx:
    """Carries values from `forward` to `backward`. Anything but a tensor can be a plain attribute."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self._constants: tuple[Tensor, ...] = ()

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`. Only inputs and outputs keep their history, for second derivatives."""
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise TypeError("save_for_backward takes tensors. Keep anything else as an attribute: ctx.n = n.")
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        self._constants = outputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, PyTorch may hand `backward` None for an unused output. Here it always gets zeros."""

    def mark_dirty(self, *inputs: Tensor) -> None:
        raise UnsupportedError("A Function cannot change its inputs in place. Return a new tensor.")


class Function:
    """Subclass with static `forward(ctx, ...)` and `backward(ctx, grad)`, and call `apply`."""

    @staticmethod
    def forward(*args: Any) -> Any:
        raise NotImplementedError("A Function needs a static forward(ctx, ...) method.")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("A Function needs a static backward(ctx, grad) method.")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        ctx = FunctionCtx(tuple(isinstance(x, Tensor) and x.requires_grad for x in args))
        returned = cls._run(ctx, args)
        outputs = list(returned) if isinstance(returned, tuple) else [returned]
        call = _Call(cls, ctx, args, outputs)
        if call.places and call.positions:
            for place, output in zip(call.places, call.unpack(call(*call.take_operands()))):
                outputs[place] = output
        return tuple(outputs) if isinstance(returned, tuple) else outputs[0]

    @classmethod
    def _run(cls, ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
        watched = {x.version: x.version.count for x, needed in zip(args, ctx.needs_input_grad) if needed}
        with no_grad(), Setting("listeners", []):
            if hasattr(cls, "setup_context"):
                returned = cls.forward(*args)
                cls.setup_context(ctx, args, returned)
            else:
                returned = cls.forward(ctx, *args)
        if any(version.count != count for version, count in watched.items()):
            ctx.mark_dirty()
        return returned


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` whose steps cannot be recorded, so that a second derivative through it raises."""

    @functools.wraps(backward)
    def call(ctx: FunctionCtx, *grads: Any) -> Any:
        if not state.grad_enabled:
            return backward(ctx, *grads)
        sources = [x for x in (*grads, *ctx.saved_tensors) if isinstance(x, Tensor)]
        return _Once.apply(lambda: backward(ctx, *grads), *sources)

    return call


class _Once(Function):
    @staticmethod
    def forward(ctx: Any, compute: Callable[[], Any], *sources: Tensor) -> Any:
        return compute()

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError("A backward that is marked @once_differentiable cannot be differentiated in turn.")


def _position(tensor: Tensor, among: Sequence[Any]) -> int | None:
    return next((k for k, other in enumerate(among) if other is tensor), None)


class _Call(Op):
    """One call of a Function, as an op. An op has one result, so several are packed end to end."""

    promoted = slice(0)
    takes_tensors = True
    formula, sentence = "{name}.forward", "This rule is the Function's own backward method."
    reads: Reads

    def __init__(self, function: type[Function], ctx: FunctionCtx, args: Values, outputs: Values) -> None:
        self.function, self.ctx, self.name, self.count = function, ctx, function.__name__, len(args)
        self.positions = [k for k, x in enumerate(args) if isinstance(x, Tensor)]
        self.places = [
            k for k, y in enumerate(outputs)
            if isinstance(y, Tensor) and y.is_floating_point() and _position(y, ctx._constants) is None
        ]  # fmt: skip
        self.layouts = [(y.shape, y.dtype, y.device) if isinstance(y, Tensor) else None for y in outputs]
        self.operands, self.results = [args[k] for k in self.positions], [outputs[k] for k in self.places]
        # Each saved tensor becomes an operand or a result, which the node then guards and releases.
        self.saved = [None if x is None else self._locate(x) for x in ctx.saved_tensors]
        ctx.saved_tensors = ctx._constants = ()
        read = tuple({OUTPUT if role == "result" else k for role, k in filter(None, self.saved)})
        self.reads = (read,) * len(self.positions) + (None,) * (len(self.operands) - len(self.positions))
        self.rules = (f"{self.name}.backward(g)",) * len(self.operands)

    def _locate(self, tensor: Tensor) -> tuple[str, int]:
        if (k := _position(tensor, self.operands)) is not None:
            return "operand", k
        if (k := _position(tensor, self.results)) is not None:
            return "result", k
        self.operands.append(tensor)
        return "operand", len(self.operands) - 1

    def take_operands(self) -> list[Tensor]:
        """Hand the tensors over: an op that kept them would keep their memory for as long as the graph."""
        operands, self.operands = self.operands, []
        return operands

    def infer_shape(self, *shapes: Shape) -> Shape:
        parts = [self.layouts[place][0] for place in self.places]  # type: ignore[index]
        return parts[0] if len(parts) == 1 else (sum(math.prod(shape) for shape in parts),)

    def forward(self, *arrays: Array) -> Array:
        results, self.results = [wrap(y.array) for y in self.results], []
        with Setting("listeners", []):
            return raw(results[0].clone() if len(results) == 1 else cat([y.flatten() for y in results]))

    def unpack(self, packed: Tensor) -> list[Tensor]:
        layouts: list[Any] = [self.layouts[place] for place in self.places]
        if len(layouts) == 1:
            return [packed]
        parts = packed.split([math.prod(shape) for shape, _, _ in layouts])
        return [part.reshape(shape).to(dtype, copy=True) for part, (shape, dtype, _) in zip(parts, layouts)]

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        on_tensors = isinstance(grad, Tensor)
        with Setting("grad_enabled", on_tensors and state.grad_enabled):
            grads = dict(zip(self.places, self.unpack(_tensor(grad).contiguous())))
            incoming = [
                grads[k] if k in grads else layout and zeros(layout[0], dtype=layout[1], device=layout[2])
                for k, layout in enumerate(self.layouts)
            ]
            returned = self.function.backward(self._context(operands, output), *incoming)
        results = self._one_per_input(returned)
        chosen = [results[self.positions[i]] for i in wanted]
        return [NO_GRADIENT if x is None else x if on_tensors else raw(x) for x in chosen]

    def _context(self, operands: Values, output: Value) -> FunctionCtx:
        def restore(role: str, k: int) -> Tensor:
            return _tensor(operands[k]) if role == "operand" else self.unpack(_tensor(output))[k]

        ctx = copy.copy(self.ctx)
        ctx.saved_tensors = tuple(entry and restore(*entry) for entry in self.saved)
        return ctx

    def _one_per_input(self, returned: Any) -> Values:
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) < self.count or any(extra is not None for extra in results[self.count :]):
            raise RuntimeError(
                f"{self.name}.backward returned {len(results)} gradients for {self.count} inputs. "
                "Return one for each input of forward, with None for those that need none."
            )
        return results


def _tensor(value: Value) -> Tensor:
    return value if isinstance(value, Tensor) else wrap(xp(value).asarray(value))
