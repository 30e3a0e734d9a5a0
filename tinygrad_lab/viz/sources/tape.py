"""The graphs of an engine that a learner wrote, as a source of pictures.

Its tensors are known by their fields, whatever their class. `op(*arrays, **options)` gave the result and
its `rule`, and `rule(grad)` gives one gradient for each of the `parents`.
"""

import contextlib
import copy
import functools
import inspect
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ... import ops
from ...core.op import OUTPUT, Op
from ...ops.kinks import Relu
from .._errors import WrongShape
from .program import MAX_OPS, Program, Record, Step, Value, no_graph, too_many_ops

_FIELDS = {"data", "requires_grad", "grad", "op", "options", "parents", "rule"}
_TWINS = {twin.name: twin for twin in (ops.Add, ops.Sub, ops.Mul, ops.Matmul, Relu)}


class TapeOp(Op):
    """One entry of the tape. It has no formula for its rule: the picture shows what the rule really does."""

    def __init__(self, tensor: Any, operands: list[np.ndarray], output: np.ndarray) -> None:
        self.op, self.options, self.rule = tensor.op, tensor.options, tensor.rule
        self.name, self.shapes = _name_of(tensor.op), [operand.shape for operand in operands]
        self.operands = operands
        kept = _kept_by(inspect.unwrap(self.rule))
        arrays = {**{i: parent.data for i, parent in enumerate(tensor.parents)}, OUTPUT: tensor.data}
        self.reads = (tuple(k for k, array in arrays.items() if id(array) in kept),) * len(operands)
        if self.name in _TWINS and _gives(twin := _TWINS[self.name](), operands, output):
            self.elementwise, self.look, self.formula = twin.elementwise, twin.look, twin.formula
            self.name_axes, self.blocked = twin.name_axes, twin.blocked  # type: ignore[method-assign]

    def forward(self, *arrays: Any) -> np.ndarray:
        return np.asarray(self._again(arrays)[0])

    def _again(self, arrays: Iterable[Any]) -> Any:
        """On copies, since the op may change its operands, or draw from a generator among its options."""
        return self.op(*map(np.array, arrays), **copy.deepcopy(self.options))

    def _rule_at(self, operands: Sequence[Any]) -> Any:
        """A search for causes asks what other operands would have got. A closure knows only its own."""
        arrays = [new if isinstance(new, np.ndarray) else own for own, new in zip(self.operands, operands)]
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(arrays, self.operands)):
            with contextlib.suppress(Exception):  # the op may refuse them
                return self._again(arrays)[1]
        return self.rule

    def gradients(self, wanted: Sequence[int], grad: Any, operands: Any, output: Any) -> list[np.ndarray]:
        """This engine does not sum a gradient down to its operand's shape, so the picture must not either."""
        parts = self._rule_at(operands)(grad)
        if not isinstance(parts, tuple | list) or len(parts) != len(self.shapes):
            raise TypeError(
                f"The rule of {self.name} must return a tuple with one gradient for each operand, "
                f"which makes {len(self.shapes)}. A tuple of one is written (grad_x,)."
            )
        results = [np.asarray(parts[i], np.float64) for i in wanted]
        for i, result in zip(wanted, results):
            if result.shape != self.shapes[i]:
                raise WrongShape(i, result)
        return results


class TapeProgram(Program):
    """Once the learner's backward pass has run, each gradient that is drawn is the `.grad` that it left."""

    was_freed, is_on_trial, hook_name = False, True, "your backward pass"

    def __init__(self, loss: Any, nearby: Iterable[Any] = ()) -> None:
        if not loss.requires_grad:
            raise no_graph(np.shape(loss.data))
        self.steps, self.values, self.paths = [], [], {}
        self._by_id: dict[int, Value] = {}
        for tensor in _tape(loss):
            self._add(tensor)
        self.root = self._by_id[id(loss)]
        if loss.grad is not None:
            self.seed = _fitting(loss.grad, self.root)
            for value in self.values:
                value.hooks = [functools.partial(_as_stored, value)] if value.needs_grad else ()
        for thing in nearby:
            self._name_parameters(thing)

    def _add(self, tensor: Any) -> None:
        array = np.array(tensor.data, np.float64)
        record = Record(array.shape, array.dtype, object())
        value = Value(record, array, bool(tensor.requires_grad), lambda: tensor)
        self._by_id[id(tensor)] = value
        self.values.append(value)
        if tensor.parents and value.needs_grad:
            inputs = [self._by_id[id(parent)] for parent in tensor.parents]
            op, every = TapeOp(tensor, [each.array for each in inputs], array), [*inputs, value]
            read = [k in (op.reads[0] or ()) for k in (*range(len(inputs)), OUTPUT)]
            records, known = [each.record for each in every], [each.known for each in every]
            value.maker = Step(len(self.steps), op, inputs, value, records, known, read)
            self.steps.append(value.maker)
            for each in dict.fromkeys(inputs):
                each.uses.append(value.maker)

    def _name_parameters(self, model: Any) -> None:
        """By their longest path, which is the one from the outermost module."""
        if hasattr(type(model), "named_parameters"):
            with contextlib.suppress(Exception):  # the learner may not have written the method yet
                for path, tensor in dict(model.named_parameters()).items():
                    if value := self.find(tensor):
                        value.name = max(value.name, str(path), key=len)

    @staticmethod
    def is_tensor(thing: object) -> bool:
        return _FIELDS.issubset(getattr(thing, "__dict__", ()))

    @staticmethod
    def to_numpy(tensor: Any) -> np.ndarray:
        return np.array(tensor.data)

    def refuse_other(self, tensor: Any) -> None:
        if not self.is_tensor(tensor):
            raise TypeError("The loss is of your own engine, and this tensor is not.")

    def find(self, tensor: Any) -> Value | None:
        return self._by_id.get(id(tensor))  # each value holds its tensor, so no id is used again

    def stored_grad(self, value: Value) -> np.ndarray | None:
        grad = value.tensor().grad
        return None if grad is None else np.array(grad, np.float64)

    def refuse_stale(self, step: Step, written: Collection[Hashable]) -> None:
        """This engine does not notice a write."""

    def undoing_hooks(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


def _tape(root: Any) -> list[Any]:
    """Each tensor after its parents. The picture does not lean on the learner's own sort."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        tensor, is_ready = stack.pop()
        if is_ready:
            order.append(tensor)
        elif id(tensor) not in seen:
            if not TapeProgram.is_tensor(tensor):
                raise TypeError(f"`parents` must hold tensors, but one holds a {type(tensor).__name__}.")
            seen.add(id(tensor))
            parents = tensor.parents if tensor.requires_grad else ()
            stack += [(tensor, True), *((parent, False) for parent in reversed(parents))]
        if len(seen) > 2 * MAX_OPS:
            raise too_many_ops(MAX_OPS)
    return order


def _fitting(grad: Any, value: Value) -> np.ndarray | None:
    return None if grad is None or np.shape(grad) != value.shape else np.array(grad, np.float64)


def _as_stored(value: Value, arrived: np.ndarray) -> np.ndarray:
    """The learner's `.grad`, unless it is what the rules sent, added up in another order."""
    stored = _fitting(value.tensor().grad, value)
    room = 1e-9 * np.abs(arrived[np.isfinite(arrived)]).max(initial=1e-3)
    return arrived if stored is None or np.allclose(stored, arrived, 0, room, equal_nan=True) else stored


def _name_of(op: Any) -> str:
    """`mul` for `mul_op`, and for a lambda inside `__mul__`."""
    parts = [part for part in getattr(op, "__qualname__", "").split(".") if part and part[0] != "<"]
    return parts[-1].removesuffix("_op").strip("_") if parts else "op"


def _kept_by(rule: Any) -> set[int]:
    """The identities of what a rule holds on to: its closure, or the arguments that were bound to it."""
    held = [*(getattr(rule, "__defaults__", None) or ()), *getattr(rule, "args", ())]
    held += getattr(rule, "keywords", {}).values()
    for cell in getattr(rule, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # a cell may be empty
            held.append(cell.cell_contents)
    return set(map(id, held))


def _gives(twin: Op, operands: list[np.ndarray], output: np.ndarray) -> bool:
    """An op is drawn in the manner of the engine's own only if it computes the same."""
    try:
        with np.errstate(all="ignore"):
            return np.array_equal(twin.forward(*operands), output)
    except (TypeError, ValueError):
        return False
