"""A piece of PyTorch's graph as a Step: its operands in order, its op, and its twin if that agrees."""

import contextlib
from typing import Any

import numpy as np
import torch

from ....core.op import OUTPUT, Op
from ....kernels.windows import windowed_rule
from ....ops.conventions import convention
from ....ops.fused import Linear
from ..._errors import NotKnown
from ..program import Kept, Record, Step, Value
from ..rules import fitted
from . import private
from .ops import NodeOp
from .pieces import Graph, Piece
from .twins import TWINS, Made
from .values import Operand

_TRUSTED_CELLS = 1_000_000  # a recorded op that is larger is not run twice more to check its twin
_RECOMPUTED_BYTES = 50_000_000
_POINTWISE = ("dropout", "leaky_relu", "elu", "hardtanh", "hardswish", "hardsigmoid", "softplus", "threshold")


def step_of(piece: Piece, time: int, graph: Graph) -> Step:
    with contextlib.suppress(_NoTwin), np.errstate(all="ignore"):
        return _twinned(piece, time, graph)
    step = _step(piece, time, piece.operands, _name(piece))
    step.op.elementwise = _is_pointwise(piece, step)
    return step


class _NoTwin(Exception):
    """We have no op for this node, or not with its settings."""


def _name(piece: Piece) -> str:
    if piece.kind == "copy_slices" and piece.note and piece.note.call:  # a write through a view
        name = piece.note.call.op.overloadpacket.__name__
        return "overwrite" if name in ("copy_", "fill_", "zero_") else name
    return piece.kind.removeprefix("unsafe_")


def _is_pointwise(piece: Piece, step: Step) -> bool:
    ops = None if private.function_class(piece.node) else getattr(torch.ops.aten, piece.kind, None)
    tags = [tag for name in ops.overloads() for tag in getattr(ops, name).tags] if ops else []
    shapes = [record.shape for record in step.records]
    try:
        fits = np.broadcast_shapes(*shapes) == shapes[-1] and not _is_complex(step)
    except ValueError:
        return False
    return fits and (torch.Tag.pointwise in tags or piece.kind in _POINTWISE) and piece.kind != "copy"


def _is_complex(step: Step) -> bool:
    return any(value.record.type_name.startswith("complex") for value in (*step.inputs, step.output))


def _step(piece: Piece, time: int, operands: dict[str, Operand], name: str) -> Step:
    names, inputs = list(operands), [operand.value for operand in operands.values()]
    edges, ask = [i for i, value in enumerate(inputs) if value.needs_grad], piece.ask

    def rule(grad: np.ndarray) -> dict[int, np.ndarray | None]:
        return {names.index(name): part for name, part in ask(grad).items()}

    op, values = (
        NodeOp(name, piece.kind, piece.node.name(), rule, edges, len(inputs)),
        [*inputs, piece.output],
    )
    known: list[Any] = [value.known if array is None else array for value, array, _ in operands.values()]
    known.append(piece.output.known)
    read = [value in piece.saved and array is not None for value, array in zip(values, known)]
    step = Step(time, op, inputs, piece.output, [value.record for value in values], known, read)
    if piece.note:
        step.kept = Kept([], None, [operand.name for operand in operands.values()], piece.note.where.lines)
    step.extra_bytes = piece.other_bytes
    return step


def _twinned(piece: Piece, time: int, graph: Graph) -> Step:
    twin, names = _twin(piece)
    operands = {name: _operand(piece, name, twin, graph) for name in names}
    if any(operand.value.needs_grad and name not in names for name, operand in piece.operands.items()):
        raise _NoTwin
    step = _step(piece, time, operands, twin.name if piece.kind == "convolution" else _name(piece))
    if _is_complex(step):
        raise _NoTwin
    _promote(step, twin)
    op: Any = step.op
    op.take_words(twin)
    if twin.view:
        step.output.record.block = step.records[0].block
    if step.known[-1] is None and graph.is_trusted:
        step.known[-1] = _recomputed(step, twin)
    reads = {k % len(step.known) for i in step.wanted for k in twin.reads[i] or ()}
    if all(step.known[k] is not None for k in reads):
        step.read = [read or k in reads for k, read in enumerate(step.read)]
        is_large = sum(value.size for value in step.inputs) > _TRUSTED_CELLS
        is_checked = (piece.is_recorded and is_large) or _check(step, twin)
        if is_checked or piece.is_recorded or graph.is_trusted:
            op.take_numbers([*zip(step.records, step.known)])
    step.output.known = step.known[-1]
    if op.pure and windowed_rule(twin, step.records[0]) is not twin:
        step.op, twin.name = twin, op.name  # so that a loop of slices costs what it touches
    return step


def _twin(piece: Piece) -> tuple[Op, list[str]]:
    if piece.kind == "linear" and not private.function_class(piece.node):
        return Linear("bias" in piece.operands), list(piece.operands)
    if piece.kind not in TWINS or private.function_class(piece.node):
        raise _NoTwin
    shapes = [operand.value.shape for operand in piece.operands.values()]
    made = Made(
        piece.settings, dict(zip(piece.operands, shapes)), piece.output.shape, piece.number, piece.is_recorded
    )
    try:
        with convention("pytorch"):
            found = TWINS[piece.kind][1](made)
    except (LookupError, TypeError, ArithmeticError):  # a setting is gone, or the operand has no axes
        found = None
    if found is None:
        raise _NoTwin
    return found[0], found[1].split()


def _operand(piece: Piece, name: str, twin: Op, graph: Graph) -> Operand:
    """A constant may be among the settings. One that nothing kept is drawn in the result's shape."""
    if name in piece.operands:
        return piece.operands[name]
    listed = piece.settings.get(name.rstrip("0123456789"))
    thing = listed[int(name[-1])] if isinstance(listed, list | tuple) else piece.settings.get(name)
    if thing is not None:
        return graph.values.constant(thing)
    if not twin.elementwise:
        raise _NoTwin
    record = Record(
        piece.output.shape, np.dtype(bool) if name in ("mask", "condition") else piece.output.dtype
    )
    return Operand(Value(record, None), None)


def _promote(step: Step, twin: Op) -> None:
    """Our ops get their operands in the result's dtype."""
    dtype = step.output.dtype
    for k in range(len(step.inputs))[twin.promoted]:
        if step.records[k].dtype != dtype:
            step.records[k] = Record(step.records[k].shape, dtype, step.records[k].block)
            step.known[k] = None if step.known[k] is None else step.arrays[k].astype(dtype)


def _recomputed(step: Step, twin: Op) -> np.ndarray | None:
    if any(array is None for array in step.known[:-1]) or step.output.record.nbytes > _RECOMPUTED_BYTES:
        return None
    with contextlib.suppress(ValueError, IndexError, RuntimeError):
        result = np.asarray(twin(*step.arrays[:-1]), step.output.dtype)
        if result.shape == step.output.shape:
            return result
    raise _NoTwin


def _check(step: Step, twin: Op) -> bool:
    """A twin must send a random gradient where the node does. False if the node cannot be asked."""
    grad = np.random.default_rng(0).standard_normal(step.output.shape, np.float32).astype(step.output.dtype)
    seen = [record if array is None else array for record, array in zip(step.records, step.known)]
    try:
        theirs = step.op.gradients(step.wanted, grad, seen[:-1], seen[OUTPUT])
    except NotKnown:
        return False
    except RuntimeError as error:  # it is for the backward pass to report this
        raise _NoTwin from error
    try:
        ours = twin.gradients(step.wanted, grad, seen[:-1], seen[OUTPUT])
        pairs = [(fitted(step, i, a), fitted(step, i, b)) for i, a, b in zip(step.wanted, ours, theirs)]
    except (ValueError, IndexError, RuntimeError) as error:
        raise _NoTwin from error
    eps = max(value.record.eps for value in (*step.inputs, step.output) if value.needs_grad)
    for a, b in pairs:
        if np.array_equal(a, b):
            continue
        finite = np.isfinite(a) & np.isfinite(b)
        room = max(eps**0.5, 8 * eps) * np.abs(b[finite]).max(initial=1e-2)
        if np.abs(a - b)[finite].max(initial=0) > room:
            raise _NoTwin
    return True


def is_confirmed(step: Step) -> bool:
    """Do the operands that we have give the result that we have?"""
    if not step.op.pure or not step.complete:
        return False
    *operands, result = step.arrays
    with np.errstate(all="ignore"):
        return np.allclose(step.op(*operands), result, 8 * step.output.record.eps, 0)
