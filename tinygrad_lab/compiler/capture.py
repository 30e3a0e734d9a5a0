"""Listen to one plain call, and write down each op as an equation.

The backward pass needs nothing special: its rules run on tensors, as they do for a second derivative, so
their ops are heard like any others.

Values are known by their arrays. A view is remembered as the way to it from its base, so that after a
write to either, it is taken again from the base's new value.
"""

from __future__ import annotations

import sys
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays.devices import Array, Wrapper, raw, xp
from ..autograd.graph import saved_tensors_hooks
from ..core.graph import Node
from ..core.op import Op
from ..core.record import wrap
from ..core.state import state
from ..core.sweep import sweep
from ..kernels.registry import FastRule
from ..modes import Listener
from ..ops.logic import Nonzero
from ..ops.random import Draw
from ..ops.shapes import Copy, Reshape, Slice, Transfer
from ..ops.updates import Update
from ..ops.windows import Cat
from ..ops.writes import Overwrite
from ..tensors.base import has_grad_hooks
from .code import is_library
from .program import Check, Equation, Gradient, Var
from .scheduled import Scheduled, moving_settings
from .spying import watch

_HOOKS = ("_pre_hooks", "_hooks", "_backward_pre_hooks", "_backward_hooks")  # of a module


@dataclass(eq=False)
class _Memory:
    """What one array holds now."""

    var: Var
    base: _Memory | None = None  # of a view
    path: tuple[Op, ...] = ()
    seen: Var | None = None  # the base's value when `var` was taken from it
    key: int = 0  # the id of the array
    order: tuple[int, ...] = ()  # of its axes in memory, if that is not reading order
    watcher: Any = None  # drops this when the array dies, since another may then get its id


class Capture(Listener):
    """`enter` gives the input that a tensor or an array from outside is, and `refuse(reason)` gives up."""

    needs_tensors = compiles = True

    def __init__(self, enter: Callable[[Any], Var | None], refuse: Callable[[str], None]) -> None:
        self.equations: list[Equation] = []
        # The inputs that are an optimizer's settings, each with its group and the keys that lead to it.
        self.settings: dict[Var, tuple[Any, tuple[Any, ...]]] = {}
        self.draws: list[tuple[Draw, Array]] = []
        self.nodes: set[Node] = set()
        self.enter, self._refuse = enter, refuse
        self._memory: dict[int, _Memory] = {}
        self._rows: dict[int, tuple[Array, tuple[Var, ...]]] = {}  # of the updates' results, by array
        self._fixed: set[Var] = set()  # made from constants alone
        self._names: Counter[str] = Counter()
        self._gradients: dict[Node, Var] = {}  # the value of each node
        self._scopes: set[Any] = set()
        self._phase = "forward"

    def mute(self) -> None:
        """The rest of the call runs as it would with nobody listening."""
        deaf = {name: lambda *heard: None for name in vars(Listener) if name.startswith("on_")}
        vars(self).update(deaf, needs_tensors=False)

    def name(self, stem: str) -> str:
        self._names[stem] += 1
        return stem if self._names[stem] == 1 else self.name(f"{stem}_{self._names[stem]}")

    def value(self, array: Array) -> Var:
        """The value that an array holds now. One that was made here, but by no op, is a constant."""
        if id(array) in self._rows and id(array) not in self._memory:
            self._store(array, self._stacked(*self._rows[id(array)]))
        if id(array) not in self._memory:
            var = self.enter(array) or Var.like(array.copy(), self.name("const"), is_constant=True)
            self._remember(array, _Memory(var))
        memory = self._memory[id(array)]
        if memory.base and memory.seen is not memory.base.var:
            memory.seen = memory.var = memory.base.var
            for op in memory.path:
                like = Var("", op.infer_shape(memory.var.shape), *memory.var.type[1:])
                memory.var = self._emit(op, [memory.var], [like], (True,))[0]
        return memory.var

    def memory_of(self, array: Array) -> _Memory:
        return self._memory[id(array)]

    def _emit(
        self, op: Any, inputs: Sequence[Var], like: Sequence[Var], tracked: Any = ()
    ) -> tuple[Var, ...]:
        outputs = tuple(Var(self.name(op.name), *var.type) for var in like)
        phase = "update" if isinstance(op, Update) else self._phase
        self.equations.append(Equation(len(self.equations), op, tuple(inputs), outputs, phase, tracked))
        if not isinstance(op, Draw) and all(map(self._is_fixed, inputs)):
            self._fixed.update(outputs)
        return outputs

    def _is_fixed(self, var: Var) -> bool:
        return var.constant is not None or var in self._fixed

    def _stacked(self, array: Array, rows: tuple[Var, ...]) -> Var:
        shape = (1, *rows[0].shape)
        parts = [self._emit(Reshape(shape), [row], [replace(row, shape=shape)])[0] for row in rows]
        return self._emit(Cat(0, [1] * len(rows)), parts, [Var.like(array, "")])[0]

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        if type(op) is Slice and id(arrays[0]) in self._rows and type(op.key[0]) is int and len(op.key) == 1:
            return self._store(result.array, self._rows[id(arrays[0])][1][op.key[0]])
        self._phase = "backward" if _is_in_backward() else "forward" if state.grad_enabled else self._phase
        self._note_modules(state.scope)
        inputs = [self._operand(tensor, array) for tensor, array in zip(operands, arrays)]
        self._check_op(op, inputs, result)
        if isinstance(op, Update):  # its result is a stack, which the optimizer takes apart at once
            op, inputs = self._with_momentum(op, inputs)
            self._rows[id(result.array)] = result.array, self._emit(op, inputs, inputs[: op.changed])
        elif op.view and result.array is arrays[0]:  # as from detach
            self._note_node(result.node, inputs, inputs[0])
        elif op.view and result.version is operands[0].version:
            outer, var = self._memory[id(arrays[0])], self._result(op, inputs, operands, result)
            base = outer.base or outer
            self._remember(result.array, _Memory(var, base, (*outer.path, op), base.var))
        else:
            self._store(result.array, self._result(op, inputs, operands, result))

    def _with_momentum(self, op: Update, inputs: list[Var]) -> tuple[Update, list[Var]]:
        """The learning rate tells the update's group. It may just have been sent to the GPU."""
        sources = set(inputs)
        for equation in reversed(self.equations[-2 * len(inputs) :]):
            if isinstance(equation.op, Transfer | Copy) and equation.output in sources:
                sources.update(equation.inputs)
        groups = [self.settings[var][0] for var in sources if var in self.settings]
        if groups and (ways := moving_settings(op)):
            return Scheduled(op), inputs + [self._setting(groups[0], way) for way in ways]
        return op, inputs

    def _note_node(self, node: Node | None, inputs: list[Var], var: Var) -> None:
        if node is not None:
            self.nodes.add(node)
            self._gradients[node] = var
            if isinstance(node.rule, FastRule) and node.op.definition:
                node.rule = _Whole(self, node.rule, (*inputs, var))

    def _note_modules(self, scope: Any) -> None:
        while scope is not None and scope not in self._scopes:
            self._scopes.add(scope)
            if scope.module and any(hooks for name, hooks in vars(scope.module()).items() if name in _HOOKS):
                self._refuse(f"{scope.name} has a hook")
            scope = scope.parent

    def _operand(self, tensor: Any, array: Array) -> Var:
        self.enter(tensor)
        var = self.value(tensor.array)
        if tensor.node is not None:
            self._gradients.setdefault(tensor.node, var)
        if array is not tensor.array:  # it was promoted
            (var,) = self._emit(Copy(array.dtype), [var], [Var.like(array, "")], (tensor.node is not None,))
            self._store(array, var)
        return var

    def _check_op(self, op: Op, inputs: list[Var], result: Any) -> None:
        if isinstance(op, Nonzero) and not self._is_fixed(inputs[0]):
            self._refuse("a shape depends on data here, as that of x[mask] does. Try where or masked_fill")
        elif not op.pure and not isinstance(op, Draw | Transfer):
            self._refuse(f"{op.name} is an Op or a Function of your own, which may do anything")
        elif any(isinstance(listener, saved_tensors_hooks) for listener in state.listeners):
            self._refuse("hooks pack the saved tensors")
        elif isinstance(op, Draw):
            self.draws.append((op, result.array.copy()))

    def _result(self, op: Op, inputs: list[Var], operands: Sequence[Any], result: Any) -> Var:
        like = Var.like(result.array, "")
        is_whole = isinstance(op, Overwrite) and not (op.path or op.gather) and inputs[1].type == like.type
        if is_whole and result.node is None:
            return inputs[1]
        tracked = tuple(result.node is not None and self._has_history(tensor) for tensor in operands)
        (var,) = self._emit(op, inputs, [like], tracked)
        self._note_node(result.node, inputs, var)
        return var

    def _has_history(self, tensor: Any) -> bool:
        """A leaf that was made here, as by x.detach().requires_grad_(), leads no further back."""
        node = tensor.node
        return node is not None and (node.op is not None or self.enter(node.owner()) is not None)

    def _remember(self, array: Array, memory: _Memory) -> _Memory:
        memory.key, memory.watcher = id(array), watch(array, self._memory)
        if not array.flags.c_contiguous:
            memory.order = tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
        self._memory[id(array)] = memory
        return memory

    def _store(self, array: Array, var: Var) -> None:
        memory = self._memory.get(id(array)) or self._remember(array, _Memory(var))
        memory.var = var
        if base := memory.base:
            write = Overwrite(memory.path, array.shape)
            memory.seen = base.var = self._emit(write, [base.var, var], [base.var], (True, True))[0]

    def on_write(self, target: Any) -> None:
        self.enter(target)  # the write's own op may name only the tensor that this one is a view of

    def on_copy(self, target: Any, source: Any) -> None:
        self.enter(source)
        self.enter(target)  # it may be an input that is written and never read
        self._store(target.array, self.value(source.array))

    def on_gradient(self, node: Node, i: int, gradient: Any) -> None:
        source: Any = node.inputs[i]
        if node not in self.nodes or (source.op is not None and source not in self.nodes):
            self._refuse("backward goes on into a graph that was made before the call. Pass detach() of it")
        elif node.hooks or source.hooks or has_grad_hooks(source.owner and source.owner()):
            self._refuse("a tensor has a hook")
        elif source in self._gradients and id(raw(gradient)) in self._memory:
            var = self.value(raw(gradient))
            if self.equations and var in self.equations[-1].outputs and not var.name.startswith("grad_"):
                var.name = self.name(f"grad_{self._gradients[source].name.removeprefix('grad_')}")

    def on_peek(self, tensor: Any, how: str) -> None:
        self.enter(tensor)
        if not self._is_fixed(self.value(tensor.array)):
            self._refuse(f"Python reads a tensor's numbers, by {how}, and may branch on them")

    def on_check(self, test: Callable[..., None], arrays: Sequence[Array]) -> None:
        if not all(map(self._is_fixed, inputs := [*map(self.value, arrays)])):
            self._emit(Check(test), inputs, [])

    def on_setting(self, tensor: Any, settings: Any, key: str) -> None:
        self._store(tensor.array, self._setting(settings, (key,)))

    def _setting(self, group: Any, way: tuple[Any, ...]) -> Var:
        known = (var for var, (other, its_way) in self.settings.items() if other is group and its_way == way)
        var = next(known, None) or Var(self.name(way[0]), (), np.dtype("float64"))
        self.settings[var] = group, way
        return var

    def add_gradient(self, op: Gradient, inputs: Sequence[Var], results: Sequence[Array]) -> None:
        self._phase = "backward"
        for array, var in zip(results, self._emit(op, inputs, [Var.like(array, "") for array in results])):
            self._store(array, var)


def _is_in_backward() -> bool:
    frame: Any = sys._getframe(2)
    while frame and frame.f_code is not sweep.__code__ and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return frame is not None and frame.f_code is sweep.__code__


class _Whole:
    """Stands in for a kernel in its node, so that its rule becomes one equation and not a dozen."""

    def __init__(self, capture: Capture, rule: FastRule, values: tuple[Var, ...]) -> None:
        self.capture, self.rule, self.values = weakref.ref(capture), rule, values
        self.release = rule.release

    def gradients(self, wanted: Sequence[int], grad: Any, operands: Any, output: Any) -> Any:
        capture, rule = self.capture(), self.rule
        is_alone = capture is not None and state.listeners == [capture] and isinstance(grad, Wrapper)
        if not is_alone or state.grad_enabled:  # a derivative of this gradient may follow
            return rule.gradients(wanted, grad, operands, output)
        op, arrays = Gradient(rule.op, wanted), [*map(raw, operands)]
        parts = op.fitted(rule.gradients(wanted, grad.array, arrays, raw(output)), grad.array, arrays)
        results = [xp(grad).asarray(part) for part in parts]
        capture.add_gradient(op, [capture.value(grad.array), *self.values], results)  # type: ignore[union-attr]
        return [*map(wrap, results)]
