"""What each axis of each value means. Ops say so, and a meaning follows its axis through the graph."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays.devices import Shape
from ..sources.program import Program, Step, Value

ROLES = ("sample", "channel", "row", "column", "head", "token", "query", "key")


class Axis(NamedTuple):
    role: str = ""
    labels: tuple[str, ...] = ()
    folded: Shape = ()  # the shape of the image that was flattened into it


class _Link(NamedTuple):
    """An operand's axis goes on as an axis of the result: whole, or the `part` of it."""

    operand: tuple[Value, int]
    result: tuple[Value, int]
    part: range | None = None
    is_product: bool = False  # is the op a sum of products?
    is_bridge: bool = False  # does it pass over ops in which the axis is merged with others?


def axis_names(step: Step) -> list[list[str]]:
    """A name for every axis of each operand and of the result, or [] if the op gives none."""
    shapes = [record.shape for record in step.records]
    names = [text.split() for text in step.op.name_axes(*shapes)]
    if len(names) != len(shapes) or any(len(own) > len(shape) for own, shape in zip(names, shapes)):
        return []
    return [[f"_{k}" for k in range(len(shape) - len(own), 0, -1)] + own for own, shape in zip(names, shapes)]


def find_axes(program: Program, given: Mapping[Value, Sequence[Axis]]) -> dict[Value, list[Axis]]:
    """An axis keeps the first meaning that reaches it: a given one, an op's own, and then a neighbour's."""
    axes = {value: [Axis()] * len(value.shape) for value in program.values}

    def fill(value: Value, axis: int, new: Axis) -> None:
        axes[value][axis] = Axis(*(old or other for old, other in zip(axes[value][axis], new)))  # type: ignore[arg-type]

    for value, meanings in given.items():
        for axis, meaning in enumerate(meanings):
            fill(value, axis, meaning)
    for value in filter(_is_data, program.values):
        fill(value, 1, Axis(folded=_image_shape(value.array)))
    links: list[_Link] = []
    for step in program.steps:
        if not given and all(record.nbytes <= 48 for record in step.records):  # too few cells for tiles
            continue
        names = axis_names(step)
        for value, own in zip([*step.inputs, step.output], names):
            for axis, name in enumerate(own):
                role = name.rstrip("0123456789*")
                fill(value, axis, Axis(role if role in ROLES else ""))
        links += _by_strides(step) if step.op.view and step.op.pure else _by_names(step, names)
        links += _over_merged_rows(step)

    def spread(links: Iterable[_Link], is_forward: bool, field: str) -> None:
        for operand, result, part, *_ in links:
            (value, axis), (other, its_axis) = (operand, result) if is_forward else (result, operand)
            meaning = getattr(axes[value][axis], field)
            if meaning and part is not None and field != "role":
                meaning = tuple(meaning[k] for k in part) if is_forward and field == "labels" else ()
            if meaning:
                fill(other, its_axis, Axis(**{field: meaning}))

    for field in ("role", "folded"):
        for is_forward in (True, False, True):
            spread(links if is_forward else reversed(links), is_forward, field)
    # Labels never turn round: in x + x.flip(0), the rows of the second term are not those that x names.
    steps = [link for link in links if link.is_bridge or _is_an_operand(link.operand[0], link.result[0])]
    behind = _behind(given, steps)
    spread((link for link in reversed(steps) if link.result in behind), False, "labels")
    ahead = {(value, axis) for value, own in given.items() for axis, each in enumerate(own) if each.labels}
    for link in steps:
        if link.operand in ahead:
            ahead.add(link.result)
            spread([link], True, "labels")
    for link in (link for link in links if link.is_product):  # but weights take the names of what they meet
        spread([link] * (link.result[0].role == "parameter"), True, "labels")
        spread([link] * (link.operand[0].role == "parameter"), False, "labels")
    return axes


def _is_an_operand(value: Value, result: Value) -> bool:
    return result.maker is not None and value in result.maker.inputs


def _over_merged_rows(step: Step) -> list[_Link]:
    """In (x.view(-1, n) @ w).view(batch, tokens, m), the last view gives back the leading axes of x."""
    product = step.inputs[0].maker if step.op.name in ("view", "reshape") else None
    merge = product.inputs[0].maker if product and product.op.look.products else None
    if merge is None or merge.op.name != step.op.name or len(merge.output.shape) != 2:
        return []
    x, y = merge.inputs[0], step.output
    is_restored = x.shape[:-1] == y.shape[:-1] and x.shape[-1:] == merge.output.shape[-1:]
    return [_Link((x, k), (y, k), is_bridge=True) for k in range(len(x.shape) - 1) if is_restored]


def _behind(given: Mapping[Value, Sequence[Axis]], links: list[_Link]) -> set[tuple[Value, int]]:
    """The labelled axes, and those that they came from."""
    found = {(value, axis) for value, own in given.items() for axis, each in enumerate(own) if each.labels}
    for link in reversed(links):
        found.update([link.operand] * (link.result in found))
    return found


def _by_names(step: Step, names: list[list[str]]) -> Iterator[_Link]:
    """An axis that the op sums over, as k in "i k" @ "k j", joins the two operands instead."""
    holders: dict[tuple[str, int], list[tuple[Value, int]]] = defaultdict(list)
    for value, own in zip([*step.inputs, step.output], names):
        for axis, name in enumerate(own):
            holders[name.rstrip("*"), value.shape[axis]].append((value, axis))
    for *others, last in holders.values():
        yield from (
            _Link(other, last, None, step.op.look.products) for other in others if other[0] is not last[0]
        )


def _by_strides(step: Step) -> Iterator[_Link]:
    """A view needs no names. Take it of cells 1 byte apart, and its strides say which axis is which."""
    value, result = step.inputs[0], step.output
    if not value.size or not result.size:
        return
    cells = np.empty(value.shape, "uint8")  # never touched, so it takes no memory
    view = step.op.forward(cells)
    start = np.unravel_index(view.ctypes.data - cells.ctypes.data, value.shape)
    for axis, (size, stride) in enumerate(zip(value.shape, cells.strides)):
        inside = [k for k, n in enumerate(view.shape) if n > 1 and stride <= view.strides[k] < stride * size]
        if len(inside) == 1 and view.strides[inside[0]] % stride == 0:
            first, skip = int(start[axis]), view.strides[inside[0]] // stride
            part = range(first, first + skip * view.shape[inside[0]], skip)
            if part[-1] < size and _stays_inside(view, inside[0], stride):
                yield _Link((value, axis), (result, inside[0]), None if len(part) == size else part)


def _stays_inside(view: np.ndarray, axis: int, stride: int) -> bool:
    """After a reshape, the view's finer axes may together step further than one cell of this axis."""
    finer = (k for k in range(view.ndim) if k != axis and view.strides[k] < stride)
    return sum((view.shape[k] - 1) * view.strides[k] for k in finer) < stride


def _is_data(value: Value) -> bool:
    """Is it a table of rows that came from outside, or a view of such a thing?"""
    if len(value.shape) != 2 or value.shape[1] < 64 or value.dtype.kind != "f" or not value.is_known:
        return False
    for _ in range(4):
        value = value.maker.inputs[0] if value.maker and value.maker.op.view else value
    return value.maker is None and value.role != "parameter"


def _image_shape(rows: np.ndarray) -> Shape:
    """Flattened square images give themselves away: a cell is like the one below it, a whole row later."""
    rows, count = rows[:64].astype("float64"), rows.shape[1]

    @np.errstate(all="ignore")
    def unlike(lag: int) -> float:
        return float(np.abs(rows[:, lag:] - rows[:, :-lag]).mean())

    for channels in ((), (3,)):
        side = math.isqrt(count // math.prod(channels))
        if side < 8 or math.prod(channels) * side**2 != count:
            continue
        # A signal of that period is as like itself many rows later, and an image is not.
        if unlike(side) < min(0.7 * unlike(side // 2), 0.85 * unlike(side * (side // 2))):
            return (*channels, side, side)
    return ()
