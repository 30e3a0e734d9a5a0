"""A result may still need its backward pass, as that of `tl.compile(model)` does.

A replay builds no graph. So such a result gets one node, whose rule runs the captured equations again on
tensors, and sweeps through the graph that this leaves.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays.devices import Array, Wrapper, raw
from ..core.graph import Node
from ..core.op import NO_GRADIENT, Op, Value, Values
from ..core.record import record, wrap
from ..core.state import state
from ..modes import enable_grad
from ..ops.random import Draw
from ..tensors.gradients import grad as gradients_of
from .passes.dead_code import dead_code
from .program import Gradient, Program, Var


def on_tensors(program: Program, known: dict[Var, Any]) -> list[Any]:
    """Run a program with the engine. `known` has the inputs, and any results that are made already."""
    known = {**{var: wrap(var.constant) for var in program.constants()}, **known}
    for equation in (e for e in program.equations if e.outputs and e.output not in known):
        flags = equation.tracked or [False] * len(equation.inputs)
        operands = [
            known[x] if is_tracked else known[x].detach() for x, is_tracked in zip(equation.inputs, flags)
        ]
        result = equation.op(*operands)
        is_many = isinstance(equation.op, Gradient) or hasattr(equation.op, "changed")
        known.update(zip(equation.outputs, result if is_many else [result]))
    return [known[var] for var in program.outputs]


class Later:
    def __init__(self, program: Program, live: list[int], count: int) -> None:
        """`live` numbers the outputs that need a node. The first `count` inputs are tensors."""
        order = {var: place for place, equation in enumerate(program.equations) for var in equation.outputs}
        self.results = [program.outputs[k] for k in live]
        oldest_first = sorted(range(len(live)), key=lambda k: order.get(self.results[k], -1))
        self.parts = {k: _part(program, count, self.results[k], self.results) for k in oldest_first}
        read = {var for part in self.parts.values() for equation in part.equations for var in equation.inputs}
        # What cannot be had again is returned too: the draws, and the old values of what is written.
        self.kept = [e.output for e in program.equations if isinstance(e.op, Draw) and e.output in read]
        self.kept += [var for var in program.inputs if var in read and var in program.writes]
        self.kept += [var for var in program.inputs[count:] if var in read]
        self.program = replace(program, outputs=[*program.outputs, *self.kept])

    def attach(self, results: Sequence[Any], tensors: Sequence[Any], outputs: Sequence[Array]) -> None:
        kept = dict(zip(self.kept, outputs[len(outputs) - len(self.kept) :]))
        others = dict(zip(self.results, results))
        for k, part in self.parts.items():
            operands = [*tensors, *(others[var] for var in part.inputs[len(tensors) :])]
            op = _Compiled(part, kept)
            with enable_grad():
                record(op, op, operands, [tensor.array for tensor in operands], results[k])


def _part(program: Program, count: int, result: Var, results: list[Var]) -> Program:
    """What makes one result. Any other on the way is an operand, as the logits are of a loss."""
    others = {*results} - {result, *program.inputs}
    equations = [equation for equation in program.equations if others.isdisjoint(equation.outputs)]
    part = dead_code(Program((), [e for e in equations if e.outputs], [result], {}))
    met = dict.fromkeys(var for equation in part.equations for var in equation.inputs if var in others)
    return replace(part, inputs=[*program.inputs[:count], *met])


def spent(like: Array) -> Node:
    """The node for a result whose graph is used up, as a loss's is after the step. Backward raises there."""
    source, result = (wrap(np.broadcast_to(np.zeros((), like.dtype), like.shape)) for _ in range(2))
    with enable_grad():
        record(op := _Spent(), op, [source.requires_grad_()], [source.array], result)
    return result.node


class _Spent(Op):
    reads, formula, sentence = ((),), "a compiled function", "Its graph is used up."

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        raise RuntimeError(
            "Backward cannot run through this result a second time: the compiled function has freed its "
            "graph, or changed its weights in place. Use detach() of it."
        )


class _Compiled(Op):
    formula, sentence = "a compiled function", "Its equations run again as ops, and their rules are chained."

    def __init__(self, program: Program, kept: dict[Var, Array]) -> None:
        self.program, self.kept, self.name = program, kept, "compiled"
        used = {*program.outputs, *(var for equation in program.equations for var in equation.inputs)}
        self.used = [k for k, var in enumerate(program.inputs) if var in used]
        read = tuple(k for k in self.used if program.inputs[k] not in kept)
        self.reads = tuple(read if k in self.used else None for k in range(len(program.inputs)))

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        is_recorded, inputs = isinstance(grad, Wrapper) and state.grad_enabled, self.program.inputs
        known = {var: wrap(array) for var, array in self.kept.items()}
        with enable_grad():
            for k in self.used:
                value = known.get(inputs[k], operands[k])
                value = _tensor(value) if is_recorded else _tensor(raw(value))
                # Each gets a node of its own, in case one operand was made from another.
                known[inputs[k]] = value.clone() if value.requires_grad else value.requires_grad_(k in wanted)
            (result,) = on_tensors(self.program, known)
        sources = [known[inputs[k]] for k in wanted]
        found = gradients_of(result, sources, _tensor(grad), create_graph=is_recorded, allow_unused=True)
        return [NO_GRADIENT if g is None else g if isinstance(grad, Wrapper) else g.array for g in found]


def _tensor(value: Value) -> Any:
    return value if isinstance(value, Wrapper) else wrap(value[...])
