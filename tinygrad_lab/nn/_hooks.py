"""Hooks: functions that a module calls around its forward pass, and around its part of the backward pass."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ..core.state import state
from ..errors import ShapeError
from ..tensors.creation import zeros
from ..tensors.functions import cat
from ..tensors.gradients import RemovableHandle
from ..tensors.tensor import Tensor

Hook = Callable[..., Any]
Values = tuple[Any, ...]


def _added(hooks: list[Hook], hook: Hook, prepend: bool, **options: bool) -> RemovableHandle:
    entry = functools.partial(hook)  # a new object, so that one function can be added twice
    vars(entry).update(options)
    handle = RemovableHandle(hooks, entry)
    if prepend:
        hooks.insert(0, hooks.pop())
    return handle


class Hooked:
    """The part of Module that keeps and runs hooks. Loops are over copies, as a hook may remove itself."""

    forward: Callable[..., Any]

    def _clear_hooks(self) -> None:
        self._pre_hooks: list[Hook] = []
        self._hooks: list[Hook] = []
        self._backward_pre_hooks: list[Hook] = []
        self._backward_hooks: list[Hook] = []

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, inputs)` before each forward. A result other than None replaces the inputs."""
        return _added(self._pre_hooks, hook, prepend, with_kwargs=with_kwargs)

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, inputs, output)` after each forward. A result replaces the output."""
        return _added(self._hooks, hook, prepend, with_kwargs=with_kwargs, always_call=always_call)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` as backward enters the module. A result replaces `grad_output`."""
        return _added(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` as backward leaves. A result replaces `grad_input`.

        These are tuples, with an entry for each positional input or each output.
        """
        return _added(self._backward_hooks, hook, prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The older name of `register_full_backward_hook`."""
        message = (
            "register_backward_hook acts as register_full_backward_hook here: grad_input has an entry for "
            "each input of the module, where PyTorch has one for each operand of the module's last op."
        )
        warnings.warn(message, FutureWarning, stacklevel=2)
        return self.register_full_backward_hook(hook)

    def _forward_with_hooks(self, args: Values, kwargs: dict[str, Any]) -> Any:
        waiting, output = list(self._hooks), None

        def after(hook: Hook) -> Any:
            return hook(self, args, *[kwargs] * getattr(hook, "with_kwargs", False), output)

        try:
            for hook in tuple(self._pre_hooks):
                if getattr(hook, "with_kwargs", False):
                    args, kwargs = hook(self, args, kwargs) or (args, kwargs)
                elif (changed := hook(self, args)) is not None:
                    args = changed if isinstance(changed, tuple) else (changed,)
            call = _Call(self, args)
            args = call.enter(args)
            output = self.forward(*args, **kwargs)
            waiting = list(self._hooks)
            while waiting:
                if (changed := after(waiting.pop(0))) is not None:
                    output = changed
            return call.leave(output)
        finally:
            for hook in waiting:  # there are some only after an error
                if getattr(hook, "always_call", False):
                    after(hook)


class _Call:
    """The backward hooks of one call. They run as hooks on copies of its inputs and outputs.

    Only this call uses those copies, so their gradients are its own share and no other's.
    """

    def __init__(self, module: Hooked, inputs: Values) -> None:
        self.module, self.count = module, len(inputs)
        self.pre_hooks, self.hooks = tuple(module._backward_pre_hooks), tuple(module._backward_hooks)
        self.grad_output: Values | None = None
        self.copied: list[tuple[Tensor, Tensor]] = []
        self.inputs_have_gradients = False

    def enter(self, inputs: Values) -> Values:
        copies = _tapped(inputs, self._at_inputs, fill=True) if self.hooks else inputs
        self.copied = [(x, copy) for x, copy in zip(inputs, copies) if copy is not x]
        self.inputs_have_gradients = bool(self.copied)
        return copies

    def leave(self, output: Any) -> Any:
        if not self.hooks and not self.pre_hooks:
            return output
        if not isinstance(output, Tensor | tuple):
            message = f"Backward hooks need a tensor or a tuple as the output, not a {type(output).__name__}."
            warnings.warn(message, stacklevel=4)
        outputs = output if isinstance(output, tuple) else (output,)
        copies = _tapped(outputs, self._at_outputs, fill=False)
        while self.copied:  # emptied, since the graph holds this object
            x, copy = self.copied.pop()
            if copy.version.count:  # as by ReLU(inplace=True), so the caller's tensor must change too
                x.copy_(next((new for old, new in zip(outputs, copies) if old is copy), copy))
        if not isinstance(output, tuple):
            return copies[0]
        return type(output)(*copies) if hasattr(output, "_fields") else copies

    def _at_outputs(self, grads: Values) -> Values:
        for hook in self.pre_hooks:
            grads = _replaced(grads, hook(self.module, grads), "grad_output")
        self.grad_output = grads
        if not self.inputs_have_gradients and any(
            x is not None for x in self._at_inputs((None,) * self.count)
        ):
            raise ShapeError("A backward hook returned a gradient, but no input of its module needs one.")
        return grads

    def _at_inputs(self, grads: Values) -> Values:
        grad_output, self.grad_output = self.grad_output, None
        for hook in self.hooks if grad_output is not None else ():
            grads = _replaced(grads, hook(self.module, grads, grad_output), "grad_input")
        return grads


def _replaced(old: Values, new: Any, name: str) -> Values:
    def layout(x: Any) -> Any:
        return (tuple(x.shape), x.dtype) if isinstance(x, Tensor) else x

    if new is None:
        return old
    fits = isinstance(new, Sequence) and len(new) == len(old)
    if not fits or any(a is not None and b is not None and layout(a) != layout(b) for a, b in zip(old, new)):
        found = [*map(layout, new)] if isinstance(new, Sequence) else f"a {type(new).__name__}"
        raise ShapeError(
            f"A backward hook must return None or a tuple like {name}, which holds {[*map(layout, old)]}, "
            f"but it returned {found}."
        )
    return tuple(new)


def _tapped(values: Values, hook: Callable[[Values], Values], fill: bool) -> Values:
    """Copy the tensors that need gradients. `hook` gets all those gradients at once, and returns new ones.

    A tensor that got no gradient has None there, or zeros with `fill`.
    """
    tensors = {k: x for k, x in enumerate(values) if isinstance(x, Tensor) and x.requires_grad}
    if not tensors or not state.grad_enabled:
        return values
    layouts, count = {k: (x.shape, x.dtype) for k, x in tensors.items()}, len(values)
    others = {k: x for k, x in enumerate(values) if fill and isinstance(x, Tensor) and k not in tensors}
    blanks = {k: functools.partial(zeros, x.shape, dtype=x.dtype, device=x.device) for k, x in others.items()}
    used: set[int] = set()

    def apart(joined: Tensor) -> dict[int, Tensor]:
        if len(layouts) == 1:
            return dict.fromkeys(layouts, joined)
        parts = zip(joined.split([shape.numel() for shape, _ in layouts.values()]), layouts.items())
        return {k: part.reshape(shape).to(dtype, copy=True) for part, (k, (shape, dtype)) in parts}

    def arrive(joined: Tensor) -> Tensor:
        old = apart(joined)
        grads = {k: grad for k, grad in old.items() if fill or k in used or len(old) == 1}
        new = hook(tuple(blanks[k]() if k in blanks else grads.get(k) for k in range(count)))
        used.clear()
        return _joined([x.new_zeros(x.shape) if new[k] is None else new[k] for k, x in old.items()])

    # A tensor's hook runs once its gradient is complete. To wait for several, join them end to end.
    joined = _joined(list(tensors.values()))
    joined.register_hook(arrive)
    copies = apart(joined)
    for k, copy in copies.items() if len(copies) > 1 else ():
        copy.register_hook(lambda grad, k=k: used.add(k))  # type: ignore[misc]
    return tuple(copies.get(k, value) for k, value in enumerate(values))


def _joined(tensors: list[Tensor]) -> Tensor:
    return tensors[0].clone() if len(tensors) == 1 else cat([x.flatten() for x in tensors])
