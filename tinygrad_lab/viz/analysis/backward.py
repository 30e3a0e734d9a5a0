"""The backward pass of a picture: it listens to the engine's sweep, which runs on a mirror of the graph."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ...arrays.devices import to_device
from ...core.graph import Node
from ...core.op import Op
from ...core.sweep import sweep
from ...kernels.windows import Patchwork, windowed_rule
from ...modes import Listener, Setting, no_grad
from .._errors import NotKnown, WrongShape
from ..sources.program import Program, Step, Value
from ..sources.rules import call_rule, fitted, mirror
from ..sources.untouched import same_random_state
from .faults import Fault, first_not_finite
from .gradients import Gradients
from .trial import first_untrue

_NOT_KEPT = "large values that were not kept. Run the forward pass inside `with viz.record():`."


class Backward(Gradients):
    """Every gradient of a program, and how it grew. `ties` overrides every op's tie rule."""

    def __init__(self, program: Program, seed: np.ndarray, ties: str | None = None) -> None:
        super().__init__(program, seed)
        self.ties = ties
        self.unknown: dict[Value, str] = {}  # behind a rule that cannot be run, and why not
        self.hooked: set[Value] = set()  # a hook changed the gradient
        self.borrowed: set[Value] = set()  # unknown leaves that show their .grad instead
        self.fault: Fault | None = None
        self.stopped_at: int | None = None
        self.notes = list(program.notes)
        with np.errstate(all="ignore"), same_random_state(), program.undoing_hooks():
            _Pass(self).run()
            self._settle_unknown()
            if program.is_on_trial and not self.fault:
                self.fault, self.notes = first_untrue(self)
            self.fault = self.fault or first_not_finite(self)

    def op(self, step: Step) -> Op:
        return step.op.with_ties(self.ties) if self.ties and step.op.ties else step.op

    def blocked(self, step: Step, i: int) -> dict[str, np.ndarray]:
        """The op's own reasons for stopping gradients, each with its mask."""
        *operands, output = step.arrays
        with np.errstate(all="ignore"):
            return self.op(step).blocked(i, operands, output)

    def is_unfinished(self, value: Value) -> bool:
        """Did the pass stop before all the uses of a value had sent their gradients?"""
        return self.stopped_at is not None and any(use.time <= self.stopped_at for use in value.uses)

    def differs_from_grad(self, value: Value) -> bool:
        """Did the engine's own backward pass, which has run, leave this leaf another `.grad`?"""
        theirs = self.program.stored_grad(value) if self.program.was_freed else None
        if theirs is None or theirs.shape != value.shape or value not in self.finished:
            return False
        ours = self.finished[value]
        room = self.program.eps**0.5 * np.abs(ours[np.isfinite(ours)]).max(initial=1e-3)
        return not np.allclose(ours, theirs, 0, room, equal_nan=True)

    def _settle_unknown(self) -> None:
        for value in self.unknown:
            grad = None if self.ties else self.program.stored_grad(value)  # all that survives
            self.replace(value, grad)
            self.borrowed.update([] if grad is None else [value])


class _Pass(Listener):
    """Runs the sweep once, and files what it hears."""

    def __init__(self, backward: Backward) -> None:
        self.backward, self.program = backward, backward.program
        self.leaves = [value for value in self.program.values if value.needs_grad and not value.maker]
        self.written: set[Hashable] = set()
        self.at = self.program.root  # the value whose hooks or rule are running

    def run(self) -> None:
        nodes = mirror(
            self.leaves, self.program.steps, lambda step: _Rule(self, step), lambda step: step.wanted
        )
        for value, node in nodes.items():
            node.hooks = [functools.partial(self._run_hooks, value)] if value.hooks else ()
        try:
            with no_grad(), Setting("listeners", [self]):
                seeds = {nodes[self.program.root]: self.backward.seed}
                found = sweep(seeds, {nodes[leaf] for leaf in self.leaves}, retain_graph=True)
            self.backward.finished.update(
                {v: np.asarray(found[nodes[v]]) for v in self.leaves if nodes[v] in found}
            )
        except Exception as error:
            self._blame(error)

    def on_gradient(self, node: Node, i: int, gradient: Any) -> None:
        if isinstance(node.rule, _Rule) and node.rule.step in self.backward.sent:
            self.backward.add(
                node.rule.step, i, gradient, is_passed_on=node.rule.fast is not None and node.op.in_place
            )

    def _run_hooks(self, value: Value, before: np.ndarray) -> np.ndarray:
        if value in self.backward.unknown:
            return before
        self.at, after = value, to_device(np.array(before), value.device)
        for hook in value.hooks:
            after = hook(after)
        after = np.asarray(to_device(after, "cpu"))
        if not np.array_equal(before, after, equal_nan=True):
            self.backward.hooked.add(value)
        self.backward.finished[value] = after
        return after

    def _blame(self, error: Exception) -> None:
        value, text = self.at, f"{type(error).__name__}: {error}"
        if step := value.maker:
            self.backward.withdraw(step)
            self.backward.fault = _misshapen(step, error) or Fault(
                step, f"Backward stops here with {text}", *self._culprit(step)
            )
            self.backward.stopped_at = step.time
        elif value.uses:
            self.backward.fault = Fault(value.uses[0], f"A hook on {value.name} raises {text}", value)
        else:
            raise error

    def _culprit(self, step: Step) -> tuple[Any, ...]:
        """If the rule failed by returning a wrong shape: the operand, and what was returned for it."""
        try:
            results = call_rule(
                step, self.backward.op(step), step.wanted, self.backward.gradient(step.output)
            )
        except Exception:
            return ()
        for i, result in zip(step.wanted, results):
            try:
                fitted(step, i, result)
            except Exception:
                return step.inputs[i], None, result if isinstance(result, np.ndarray) else None
        return ()


def _misshapen(step: Step, error: Exception) -> Fault | None:
    if not isinstance(error, WrongShape):
        return None
    value = step.inputs[error.operand]
    note = (
        f"The first wrong gradient: the rule of {step.op.name} returns shape {error.returned.shape} for "
        f"{value.name}, which has shape {value.shape}. The picture stops here."
    )
    return Fault(step, note, value, None, error.returned)


class _Rule:
    """What answers `gradients` for one step of the mirror."""

    def __init__(self, run: _Pass, step: Step) -> None:
        self.run, self.step, rule = run, step, windowed_rule(step.op, step.records[0])
        self.fast = None if rule is step.op else rule  # so that a picture of slices costs what they touch

    def accepts_patchwork(self, grad: Patchwork) -> bool:
        accepts = getattr(self.fast, "accepts_patchwork", None)
        return bool(accepts and accepts(grad))

    def gradients(self, wanted: Sequence[int], grad: Any, *shapes: Any) -> Sequence[Any]:
        step, backward = self.step, self.run.backward
        self.run.at, arrays = step.output, step.residuals
        backward.program.refuse_stale(step, self.run.written)
        if not isinstance(grad, Patchwork):
            grad = backward.finished[step.output] = np.asarray(grad)
        try:
            if step.output in backward.unknown or any(
                read and a is None for read, a in zip(step.read, arrays)
            ):
                raise NotKnown(backward.unknown.get(step.output, _NOT_KEPT))
            backward.sent[step] = {}
            if self.fast:
                return self.fast.backward(wanted, grad, step.operands_for_rule)
            return call_rule(step, backward.op(step), wanted, grad, arrays, self.run.written)
        except NotKnown as why:
            backward.withdraw(step)
            backward.unknown.update((step.inputs[i], str(why)) for i in wanted)
            return [
                np.broadcast_to(np.zeros((), step.records[i].dtype), step.records[i].shape) for i in wanted
            ]
