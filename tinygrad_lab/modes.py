"""The `with` blocks and decorators that change the engine's state, and put it back."""

from __future__ import annotations

import functools
import inspect
import io
import weakref
from collections.abc import Callable, Generator, Sequence
from typing import Any, Self, TypeVar, cast

from .arrays.devices import Array
from .core.graph import Node
from .core.op import Op
from .core.state import state

F = TypeVar("F", bound=Callable[..., Any])


class Block(io.IOBase):
    """A `with` block that is undone even by Ctrl-C, which can strike as any Python function starts.

    An `__exit__` of our own would be such a function. This one is borrowed from files: it is written in
    C, and only calls `close`, which each kind of block therefore builds from built-in functions.
    """

    closed = True  # so that `close` is not called again when the object is freed
    close: Any


def is_grad_enabled() -> bool:
    """Are ops being recorded for backward?"""
    return state.grad_enabled


class Setting(Block):
    """Give a field of `state` a value, inside a `with` block or a decorated function."""

    def __init__(self, field: str, value: Any) -> None:
        self._field, self._value = field, value
        self._outer: list[Any] = []
        # Each call of `close` pops a value from `_outer`, and gives it back to the field.
        self.close = map(functools.partial(setattr, state, field), iter(self._outer.pop, ...)).__next__

    def __enter__(self) -> Any:
        self._outer += [getattr(state, self._field)]
        vars(state)[self._field] = self._value  # after a call such as setattr, Ctrl-C could strike again

    def __call__(self, function: F) -> F:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with Setting(self._field, self._value):  # a fresh one: calls may recurse or be in threads
                result = function(*args, **kwargs)
            return self._resumed(result) if inspect.isgenerator(result) else result

        return cast(F, call)

    def _resumed(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """A generator runs in pieces, and the setting must hold in each piece but not between."""
        reply = None
        while True:
            try:
                with Setting(self._field, self._value):
                    item = generator.send(reply)
            except StopIteration as stop:
                return stop.value
            reply = yield item


def _grad_mode(enabled: bool, function: Callable[..., Any] | None) -> Any:
    setting = Setting("grad_enabled", enabled)
    return setting if function is None else setting(function)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record nothing, as `with no_grad():` or as a decorator."""
    return _grad_mode(False, function)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record again inside `no_grad`."""
    return _grad_mode(True, function)


def inference_mode(mode: bool | Callable[..., Any] = True) -> Any:
    """The same as `no_grad`; `inference_mode(False)` is `enable_grad`."""
    return no_grad(mode) if callable(mode) else _grad_mode(not mode, None)


class set_grad_enabled(Setting):
    """Turn recording on or off: for good as a plain call, or for a block or decorated function."""

    def __init__(self, mode: bool) -> None:
        super().__init__("grad_enabled", bool(mode))
        super().__enter__()

    def __enter__(self) -> Any:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.close()
        return super().__call__(function)


class Listener(Block):
    """Watches the engine inside a `with` block.

    The visualizer, anomaly detection, checkpointing, forward mode and the compiler are all listeners.
    """

    needs_tensors = False  # must backward rules run on Tensors, so that `on_op` sees their ops?
    compiles = False  # will it run what it hears again? Then it must hear all arithmetic, but no bookkeeping

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        """An op ran on Tensors, recorded or not. `arrays` holds the operands after promotion.

        If the op is `in_place`, the result may be the first operand's memory, not yet written to.
        """

    def on_gradient(self, node: Node, i: int, gradient: Any) -> None:
        """The sweep sent a gradient from `node` to its operand `i`. It may be Sparse."""

    def on_write(self, target: Any) -> None:
        """This tensor is about to be changed in place."""

    def on_copy(self, target: Any, source: Any) -> None:
        """With no op, `target` has taken the values of `source`, as at the end of a write in place."""

    def on_peek(self, tensor: Any, how: str) -> None:
        """A tensor's numbers went to Python, as by `item`."""

    def on_check(self, test: Callable[..., None], arrays: Sequence[Array]) -> None:
        """`test(*arrays)` ran, and would have raised for bad numbers, such as a label out of range."""

    def on_setting(self, tensor: Any, settings: dict[str, Any], key: str) -> None:
        """This new tensor is `settings[key]`, such as a learning rate."""

    def __enter__(self) -> Self:
        self.close = functools.partial(state.listeners.remove, weakref.proxy(self))
        state.listeners += [self]
        return self


def peek(tensor: Any, how: str) -> Array:
    """A tensor's array, for Python to read its numbers."""
    for listener in state.listeners:
        listener.on_peek(tensor, how)
    return tensor.array


def check(test: Callable[..., None], *arrays: Array) -> None:
    """Run a test of some numbers, in a way that a compiled step can repeat."""
    test(*arrays)
    for listener in state.listeners:
        listener.on_check(test, arrays)


class Scope:
    """One call of a composite or a module. The visualizer draws the ops inside as one box."""

    __slots__ = ("module", "name", "parent")

    def __init__(self, name: str, parent: Scope | None, module: weakref.ref[Any] | None = None) -> None:
        self.name, self.parent, self.module = name, parent, module


def composite(function: F) -> F:
    """Mark a function that is made of other ops. It needs no backward rule: theirs are chained."""
    name = function.__name__.lstrip("_")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        outer = state.scope
        state.scope = Scope(name, outer)
        try:
            return function(*args, **kwargs)
        finally:
            state.scope = outer

    return cast(F, call)
