"""A few cells at each end of a large op, and the routes between them.

Probing a rule costs as much as running it. So the step is first cut down to the sample, the channel or the
rows that the cells lie in, along every axis whose cells the op treats one by one.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays.devices import Shape
from .._numbers import Index, unravel
from ..sources.program import Record, Step, Value
from .axes import axis_names
from .probe import Link, Probe

Window = list[tuple[int, int]]  # per axis: start and stop
Plane = Callable[[Value], Sequence[int]]  # the axes along which a value's window may extend


class Lens(NamedTuple):
    windows: dict[Value, Window]
    links: list[Link]  # with cells numbered in the whole tensors
    source: int  # the result's cell that it was put on, or that leads to the one that it was put on


def _key(window: Window) -> Any:
    return (*(slice(*span) for span in window), ...)


def _whole(shape: Shape) -> Window:
    return [(0, size) for size in shape]


def inside(window: Window, shape: Shape) -> list[int]:
    """The numbers of a window's cells, in reading order."""
    cells = np.zeros((), "int64")
    for span, size in zip(window, shape):
        cells = cells[..., None] * size + np.arange(*span)
    return cells.reshape(-1).tolist()


def _around(index: Index, bounds: Window, axes: Sequence[int], sizes: Sequence[int]) -> Window:
    """Up to `sizes` cells along the last of `axes`, near `index` and within `bounds`."""
    window = [(k, k + 1) for k in index]
    for axis, size in zip(reversed(axes), reversed(sizes)):
        low, high = min(bounds[axis][0], index[axis]), max(bounds[axis][1], index[axis] + 1)
        start = max(low, min(index[axis] - (size - 1) // 2, high - size))
        window[axis] = start, min(start + size, high)
    return window


def regions(step: Step, k: int, window: Window) -> list[Window]:
    """The part of each operand, and of the result, that can have a route to this window of number k."""
    names = axis_names(step) if step.op.pure and not step.op.view else []
    if not names:
        return [_whole(record.shape) for record in step.records]
    free = {pair for pair in zip(names[-1], step.output.shape) if "*" not in pair[0] and pair[1] > 1}
    free &= {pair for own, record in zip(names[:-1], step.records) for pair in zip(own, record.shape)}
    spans = {pair: span for pair, span in zip(zip(names[k], step.records[k].shape), window) if pair in free}
    return [
        [spans.get((name, size), (0, size)) for name, size in zip(own, record.shape)]
        for own, record in zip(names, step.records)
    ]


def cost(step: Step) -> int:
    """About how many cells one probe handles."""
    parts = regions(step, -1, [(0, 1)] * len(step.output.shape))
    return sum(math.prod(stop - start for start, stop in part) for part in parts)


class _Cut:
    """A step on parts of its operands, with its own numbering of their cells."""

    def __init__(self, step: Step, grad: np.ndarray, parts: list[Window]) -> None:
        self.parts, self.shapes = parts, [record.shape for record in step.records]
        arrays = [None if a is None else a[_key(part)] for a, part in zip(step.arrays, parts)]
        records = [
            Record(tuple(stop - start for start, stop in part), old.dtype, old.block)
            for part, old in zip(parts, step.records)
        ]
        olds = zip([*step.inputs, step.output], records, arrays)
        *inputs, output = (replace(value, record=record, known=array) for value, record, array in olds)
        self.step = replace(step, inputs=inputs, output=output, records=records, known=arrays)
        self.probe = Probe(self.step, step.op, np.array(grad[_key(parts[-1])]))

    def cells(self, k: int, window: Window) -> list[int]:
        """Those of a window that are in the part."""
        pairs = zip(window, self.parts[k])
        moved = [(max(a, low) - low, min(b, high) - low) for (a, b), (low, high) in pairs]
        return inside(moved, self.step.records[k].shape)

    def index(self, k: int, cell: int) -> Index:
        return tuple(n + low for n, (low, _) in zip(unravel(cell, self.step.records[k].shape), self.parts[k]))

    def whole_cell(self, k: int, cell: int) -> int:
        return int(np.ravel_multi_index(self.index(k, cell), self.shapes[k]))


def find_lens(step: Step, grad: np.ndarray, value: Value, cell: int, plane: Plane, sample: int = 0) -> Lens:
    """Put the lens on a cell of the result or of an operand. A weight's routes are those of one `sample`."""
    output, index, anchors = step.output, unravel(cell, value.shape), {}
    if value is not output:
        anchors[value] = index
        index = _source_of(step, grad, step.inputs.index(value), index, sample)
    is_window = step.op.look.windows or step.op.look.products
    window = _around(index, _whole(output.shape), plane(output), (2, 2) if is_window else (2, 3))
    cut = _Cut(step, grad, regions(step, -1, window))
    sources, windows = cut.cells(-1, window), {output: window}
    pull = cut.probe.pull(sources, cut.cells(-1, [(k, k + 1) for k in index])[0])
    names, agreed = axis_names(step), dict[str, tuple[int, int]]()
    for i, operand in sorted(enumerate(step.inputs), key=lambda pair: pair[1] not in anchors):
        if operand.size and operand not in windows:
            # Along an axis that the op sums over, both factors show the same cells.
            summed = (
                {axis: name for axis, name in enumerate(names[i]) if name not in names[-1]} if names else {}
            )
            spans = {
                axis: agreed[name]
                for axis, name in summed.items()
                if agreed.get(name, (0, math.inf))[1] <= operand.shape[axis]
            }
            windows[operand] = _matching(cut, i, pull.get(i), anchors.get(operand), plane(operand), spans)
            agreed |= {name: windows[operand][axis] for axis, name in summed.items()}
    wanted = {i: cut.cells(i, windows[step.inputs[i]]) for i in cut.probe.operands if step.inputs[i].size}
    links = [
        link._replace(
            source=cut.whole_cell(-1, link.source), target=cut.whole_cell(link.operand, link.target)
        )
        for link in cut.probe.links(sources, wanted)
    ]
    return Lens(windows, links, int(np.ravel_multi_index(index, output.shape)))


def _matching(
    cut: _Cut, i: int, pull: Any, anchor: Index | None, axes: Sequence[int], spans: dict[int, tuple[int, int]]
) -> Window:
    """An operand's window: what the result's reaches within `spans`, around the cell that gets most."""
    part, shape = cut.parts[i], cut.step.records[i].shape
    pull = np.zeros(shape) if pull is None else pull.reshape(shape)
    for axis, places in enumerate(np.ix_(*(np.arange(*span) for span in part))):
        start, stop = spans.get(axis, part[axis])
        is_on_show = (axis in axes) | (places < start + 4)  # the first tiles are
        pull = pull * ((start <= places) & (places < stop)) * np.where(is_on_show, 1, 1e-9)
    corner = tuple(spans.get(axis, span)[0] for axis, span in enumerate(part))
    index = anchor or (cut.index(i, int(pull.argmax())) if pull.any() else corner)
    spot = [(a, b) if k in axes else (index[k], index[k] + 1) for k, (a, b) in enumerate(part)]
    reached = np.argwhere(pull[_key([(a - low, b - low) for (a, b), (low, _) in zip(spot, part)])])
    if not len(reached):
        return _around(index, [spans.get(axis, span) for axis, span in enumerate(part)], axes, (3, 3))
    bounds = [(low + int(n.min()), low + int(n.max()) + 1) for n, (low, _) in zip(reached.T, part)]
    return _around(index, bounds, axes, (4, 4))


def _source_of(step: Step, grad: np.ndarray, i: int, index: Index, sample: int) -> Index:
    """A cell of the result with a route to this cell of an operand: if possible, one that has a gradient."""
    parts = regions(step, i, [(k, k + 1) for k in index])
    for tried in _by_sample(step, parts, sample):
        cut = _Cut(step, grad, tried)
        (target,) = cut.cells(i, [(k, k + 1) for k in index])
        if i in cut.probe.operands and (source := cut.probe.one_source(i, target)) is not None:
            return cut.index(-1, source)
    return tuple(low for low, _ in parts[-1])


def _by_sample(step: Step, parts: list[Window], sample: int) -> Iterator[list[Window]]:
    """First only the sample on show, which is quicker to search. Then all."""
    if parts[-1] and parts[-1][0][1] - parts[-1][0][0] > 1:
        window = [(sample % step.output.shape[0], sample % step.output.shape[0] + 1), *parts[-1][1:]]
        if (fewer := regions(step, -1, window)) != parts:
            yield fewer
    yield parts
