"""The backward pass of a picture. It runs the real rules on copies, and leaves the graph alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.backend import device, device_of, to_device
from ..core.op import Op
from ..core.sweep import NO_GRADIENT, fit
from ._numbers import Index, cell_name, precise
from ._program import Program, Step, Value
from ._untouched import same_grads, same_random_state

Arrays = Sequence[np.ndarray | None]


class Fault(NamedTuple):
    """Where a backward pass went wrong."""

    step: Step
    note: str
    value: Value | None = None
    cell: Index | None = None
    returned: np.ndarray | None = None  # a gradient of the wrong shape


def call_rule(
    step: Step, op: Op, wanted: list[int], grad: np.ndarray, arrays: Arrays | None = None
) -> list[Any]:
    """What a rule returns. As in the engine, it sees only the values that it said it reads."""
    if arrays is None:
        arrays = [array if read else None for read, array in zip(step.read, step.arrays)]
    # Copies, so that a rule that wrongly writes to its arguments cannot change the picture.
    seen: list[Any] = [
        saved if array is None else _guarded(array) for saved, array in zip(step.records, arrays)
    ]
    grad = _guarded(grad)
    if not type(op).__module__.startswith(("tinygrad_lab.ops.", "tinygrad_lab.viz.")):
        home = _home(step.output)  # the user's own rule may hold tensors of that device
        grad, *seen = (to_device(x, home) if isinstance(x, np.ndarray) else x for x in (grad, *seen))
    with np.errstate(all="ignore"):
        return [to_device(result, "cpu") for result in op.gradients(wanted, grad, seen[:-1], seen[-1])]


def _home(value: Value) -> device:
    """The device that a value was made on. If it is large and gone, the values before it tell."""
    while (tensor := value.saved.source()) is None and value.saved.picture is None and value.maker:
        if value.maker.op.name == "transfer":
            return vars(value.maker.op)["target"]
        value = next(source for source in value.maker.inputs if source.node)
    return device_of(value.saved.picture if tensor is None else tensor._array)


def float_operands(step: Step) -> list[int]:
    """The operands that the rule could be asked about, constants included, if all its values are known."""
    able = (
        i for i, value in enumerate(step.inputs) if value.dtype.kind == "f" and step.op.reads[i] is not None
    )
    return list(able) if step.complete else step.wanted


def _guarded(array: np.ndarray) -> np.ndarray:
    return array.copy() if array.size <= 4096 else array


def fitted(step: Step, i: int, result: Any) -> np.ndarray:
    saved = step.node.operands[i]
    if result is NO_GRADIENT:
        return np.zeros(saved.shape, saved.dtype)
    with np.errstate(all="ignore"):
        return np.asarray(to_device(fit(step.op, result, saved), "cpu"))


class Backward:
    """Every gradient of a program, and how it grew. `ties` overrides every op's tie rule."""

    def __init__(self, program: Program, seed: np.ndarray, ties: str | None = None) -> None:
        self.program, self.seed, self.ties = program, seed, ties
        self.totals: dict[Value, list[tuple[int, np.ndarray]]] = {program.root: [(len(program.steps), seed)]}
        self.sent: dict[Step, dict[int, np.ndarray]] = {}
        self.unknown: set[Value] = set()  # behind a rule whose large values are gone
        self.hooked: set[Value] = set()  # a hook changed the gradient
        self.borrowed: set[Value] = set()  # unknown leaves that show their .grad instead
        self.fault: Fault | None = None
        self.stopped_at: int | None = None
        leaves = (value.saved.source() for value in program.values if value.node and not value.maker)
        self._updatable = {id(leaf._version) for leaf in leaves if leaf is not None}
        has_hooks = any(value.node and value.node.hooks for value in program.values)
        with np.errstate(all="ignore"), same_random_state(), same_grads(program.values if has_hooks else ()):
            self._run()

    def op(self, step: Step) -> Op:
        return step.op.with_ties(self.ties) if self.ties and step.op.ties else step.op

    def gradient(self, value: Value, after: int = -1) -> np.ndarray | None:
        """A value's gradient once the steps from `after` on have run backward. By default, at the end."""
        return next((total for time, total in reversed(self.totals.get(value, ())) if time >= after), None)

    def is_unfinished(self, value: Value) -> bool:
        """Did the pass stop before all the uses of a value had sent their gradients?"""
        return self.stopped_at is not None and any(use.time <= self.stopped_at for use in value.uses)

    def _run(self) -> None:
        for step in reversed(self.program.steps):
            missing = any(read and array is None for read, array in zip(step.read, step.arrays))
            try:
                self._refuse_stale(step)
                if step.output not in self.unknown:
                    self._run_hooks(step.output)
                if step.output in self.unknown or missing:
                    self.unknown.update(step.inputs[i] for i in step.wanted)
                else:
                    self._step(step)
            except Exception as error:
                note = f"Backward stops here with {type(error).__name__}: {error}"
                self.fault = Fault(step, note, *self._culprit(step))
                self.stopped_at = step.time
                break
        for value in self.unknown:
            self.totals.pop(value, None)
            leaf = value.saved.source() if value.maker is None else None
            if leaf is not None and leaf._grad is not None and self.ties is None:  # all that survives
                self.borrowed.add(value)
                self.totals[value] = [(value.uses[0].time, np.array(to_device(leaf._grad._array, "cpu")))]
        for value in self.totals if self.stopped_at is None else ():
            try:
                if value.maker is None and value not in self.unknown:
                    self._run_hooks(value)
            except Exception as error:
                if not value.uses:
                    raise
                self.fault = Fault(
                    value.uses[0], f"A hook on {value.name} raises {type(error).__name__}: {error}", value
                )

    def _refuse_stale(self, step: Step) -> None:
        """Raise what backward would. An update of the leaves is no fault, unless backward came after it."""
        for k, array in step.node.kept.items():
            saved = step.node.saved(k)
            waiting = array is not None and saved.changed
            if waiting and (step.node.refused or id(saved.version) not in self._updatable):
                step.node.load(k)

    def _run_hooks(self, value: Value) -> None:
        if value.node is None or not value.node.hooks:
            return
        time, before = self.totals[value][-1]
        after = to_device(before.copy(), _home(value))
        for hook in value.node.hooks:
            after = hook(after)
        after = to_device(after, "cpu")
        if not np.array_equal(before, after, equal_nan=True):
            self.hooked.add(value)
            self.totals[value][-1] = (time, np.asarray(after))

    def _step(self, step: Step) -> None:
        grad = self.totals[step.output][-1][1]
        results = call_rule(step, self.op(step), step.wanted, grad)
        self.sent[step] = sent = {
            i: fitted(step, i, result) for i, result in zip(step.wanted, results, strict=True)
        }
        for i, amount in sent.items():
            history = self.totals.setdefault(step.inputs[i], [])
            total = np.asarray(history[-1][1] + amount) if history else amount
            if history and history[-1][0] == step.time:  # the same tensor on both sides, as in x * x
                history.pop()
            history.append((step.time, total))
            self._watch(step, step.inputs[i], total)

    def _watch(self, step: Step, value: Value, total: np.ndarray) -> None:
        """Keep the first NaN; or, while there is none, the first infinity."""
        if (self.fault and "NaN" in self.fault.note.partition(":")[0]) or np.isfinite(total).all():
            return
        bad = np.isnan(total) if np.isnan(total).any() else None if self.fault else np.isinf(total)
        if bad is None:
            return
        index = tuple(int(k) for k in np.argwhere(bad)[0])
        number = precise(total[index])
        note = f"The first {number} in a gradient: {step.op.name} gives it to {cell_name(value.name, index)}."
        broken = next(
            (s for s in self.program.steps if s.output.array is not None and np.isnan(s.output.array).any()),
            None,
        )
        if broken is not None:
            note += (
                f" The forward pass had NaN already, first from {broken.op.name}, in {broken.output.name}."
            )
        elif number == "NaN" and (first := self.fault) and first.value:  # the fault so far is an infinity
            place = cell_name(first.value.name, first.cell or ())
            note += f" Look first at {first.step.op.name}, which gave ∞ to {place}: 0 × ∞ and ∞ − ∞ are NaN."
        elif number == "NaN":
            note += " NaN comes from 0 × ∞, 0 / 0 or ∞ − ∞, and spreads to every gradient behind it."
        self.fault = Fault(step, note, value, index)

    def _culprit(self, step: Step) -> tuple[Any, ...]:
        """If the rule failed by returning a wrong shape: the operand, and what was returned for it."""
        try:
            results = call_rule(step, self.op(step), step.wanted, self.totals[step.output][-1][1])
        except Exception:
            return ()
        for i, result in zip(step.wanted, results):
            try:
                fitted(step, i, result)
            except Exception:
                return step.inputs[i], None, result if isinstance(result, np.ndarray) else None
        return ()
