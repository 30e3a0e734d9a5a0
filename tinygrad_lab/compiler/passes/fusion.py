"""Fusion: find a few equations that one kernel does better together.

A pattern looks at one equation, and at those that made its inputs. It returns what to put in their place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.op import KERNELS
from ...ops.arithmetic import Add
from ...ops.convolution import MaxPool
from ...ops.fused import Linear
from ...ops.kinks import Gate, Relu
from ...ops.linalg import Matmul
from ...ops.shapes import Permute, Place
from ...ops.windows import Cat, Narrow, Pad
from ...ops.writes import AddInto
from ..kept import Keeping, KeptGradient
from ..program import Equation, Gradient, Program, Var
from .dead_code import tidied

Changes = dict[Equation, list[Equation]]


class _Links:
    """Who makes each value, and who reads it. None stands for the program's caller."""

    def __init__(self, program: Program) -> None:
        self.makers = {var: equation for equation in program.equations for var in equation.outputs}
        self.readers: dict[Var, list[Any]] = defaultdict(list)
        for reader, inputs in (*((e, e.inputs) for e in program.equations), (None, program.results)):
            for var in inputs:
                self.readers[var].append(reader)

    def made_by(self, var: Var, *kinds: type, readers: int = 1) -> Equation | None:
        """The equation of one of these kinds that made a value, if it has just so many readers."""
        maker = self.makers.get(var)
        return maker if maker and type(maker.op) in kinds and len(self.readers[var]) == readers else None


def linear_layer(add: Equation, links: _Links) -> Changes:
    """x @ wᵀ + b adds its bias in place."""
    if type(add.op) is not Add or not (product := links.made_by(add.inputs[0], Matmul)):
        return {}
    (x, turned), bias = product.inputs, add.inputs[1]
    turn = links.makers.get(turned)
    if not (turn and type(turn.op) is Permute and turn.op.axes == (1, 0)) or bias.shape != turned.shape[1:]:
        return {}
    return {product: [], add: [replace(add, op=Linear(), inputs=(x, turn.inputs[0], bias))]}


def joined_pads(add: Equation, links: _Links) -> Changes:
    """The gradient of split is a sum of padded parts. If they fill the whole, that is one cat."""
    is_last = type(add.op) is Add and not any(
        reader and type(reader.op) is Add for reader in links.readers[add.output]
    )
    parts, waiting, inner = [], [*add.inputs] if is_last else [], []
    while waiting:
        if (
            maker := links.made_by(waiting.pop(), Add, Pad)
        ) is None or maker.output.shape != add.output.shape:
            return {}
        waiting += maker.inputs if type(maker.op) is Add else ()
        parts += [maker] if type(maker.op) is Pad else []
        inner.append(maker)
    parts.sort(key=lambda pad: pad.op.start)
    if len({pad.op.axis for pad in parts}) != 1:
        return {}
    cat = Cat(parts[0].op.axis, [pad.inputs[0].shape[pad.op.axis] for pad in parts])
    if cat.starts != [*(pad.op.start for pad in parts), parts[0].op.full_extent]:
        return {}
    return {**{e: [] for e in inner}, add: [replace(add, op=cat, inputs=tuple(p.inputs[0] for p in parts))]}


def add_into_window(add: Equation, links: _Links) -> Changes:
    """total + (g among zeros) touches only g's window, so a loop over n rows costs n and not n²."""
    for total, placed in (add.inputs, add.inputs[::-1]) if type(add.op) is Add else ():
        if (place := links.made_by(placed, Pad, Place)) and total.type == placed.type:
            op, (part,) = place.op, place.inputs
            window = op.part if type(op) is Place else Narrow(op.axis, op.start, part.shape[op.axis])
            return {place: [], add: [replace(add, op=AddInto((window,), part.shape), inputs=(total, part))]}
    return {}


def pool_before_relu(pool: Equation, links: _Links) -> Changes:
    """max(relu(x)) = relu(max(x)), so ReLU and its gradient need only see the few cells that won."""
    relu = links.made_by(pool.inputs[0], Relu, readers=3) if type(pool.op) is MaxPool else None
    if relu is None or relu.op.slope_at_zero:
        return {}
    _, back, gate = links.readers[relu.output]
    if not (gate and back and isinstance(back.op, Gradient) and back.inputs[-1] is pool.output):
        return {}
    if (
        type(gate.op) is not Gate
        or gate.inputs != (back.output, relu.output)
        or len(links.readers[back.output]) > 1
    ):
        return {}
    (x,), y, g = relu.inputs, pool.output, back.inputs[0]
    best, passed = replace(y, name=f"{y.name}_raw"), replace(g, name=f"grad_{y.name}_raw")
    return {
        relu: [],
        pool: [replace(pool, inputs=(x,), outputs=(best,)), replace(relu, inputs=(best,), outputs=(y,))],
        back: [replace(gate, inputs=(g, y), outputs=(passed,))],
        gate: [replace(back, inputs=(passed, x, best), outputs=gate.outputs)],
    }


def shared_work(forward: Equation, links: _Links) -> Changes:
    """A kernel can keep what it worked out on the way forward, such as 1 / σ, for its gradient."""
    kernel = getattr(KERNELS.get(type(forward.op)), "__self__", None)
    readers = links.readers[forward.output] if kernel else ()
    backs = [e for e in readers if e and isinstance(e.op, Gradient) and e.inputs[-1] is forward.output]
    if not backs:
        return {}
    kept = Var(f"{forward.output.name}_kept", (0,), np.dtype(object))
    changes = {forward: [replace(forward, op=Keeping(forward.op, kernel), outputs=(forward.output, kept))]}
    for back in backs:
        op = KeptGradient(back.op, forward.inputs)
        changes[back] = [
            replace(back, op=op, inputs=(kept, back.inputs[0], *(forward.inputs[k] for k in op.read)))
        ]
    return changes


PATTERNS: list[Callable[[Equation, _Links], Changes]] = [
    linear_layer, joined_pads, add_into_window, pool_before_relu, shared_work,
]  # fmt: skip


def fusion(program: Program) -> Program:
    reasons: dict[int, str] = {}
    for pattern in PATTERNS:
        changes: Changes = {}
        for found in _matches(pattern, program):
            if changes.keys().isdisjoint(found):
                changes |= found
                reasons |= {
                    equation.number: f"fused: {pattern.__name__.replace('_', ' ')}" for equation in found
                }
        program = program.rewritten(
            [new for old in program.equations for new in changes.get(old, [old])], reasons
        )
    return tidied(program)


def _matches(pattern: Callable[[Equation, _Links], Changes], program: Program) -> Iterator[Changes]:
    links = _Links(program)
    return (pattern(equation, links) for equation in program.equations)
