"""The player's steps, and what a trace holds at each."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .schema import Item, Layer, LensTensor, Mark, PartName, Phase, Place, Step, Tensor, Trace

NEVER = 10**9  # later than any op


class Moment(NamedTuple):
    """A `Step` that can be a key. At the start, its item is -1."""

    phase: Phase | Literal["start"]
    item: int
    made: int
    undone: int


def steps_of(items: Sequence[Item], chosen: Sequence[int], stopped_at: int | None) -> list[Step]:
    """Step 0 is the level before anything ran; then each item forward, then each item backward."""
    if not chosen:
        return [Step(phase="start", item=-1, made=NEVER, undone=-1)]
    spans = [(k, *items[k]["time"]) for k in chosen]
    reached = [(k, first) for k, first, last in reversed(spans) if last >= (stopped_at or 0)]
    return [
        Step(phase="start", item=chosen[0], made=spans[0][1], undone=NEVER),
        *(Step(phase="forward", item=k, made=last + 1, undone=NEVER) for k, _, last in spans),
        *(Step(phase="backward", item=k, made=NEVER, undone=first) for k, first in reached),
    ]


def moments(trace: Trace, level: int) -> list[Moment]:
    start, *others = (Moment(**step) for step in trace["levels"][level]["steps"])
    return [start._replace(item=-1), *others]


def layer_at(tensor: Tensor, part: PartName, moment: Moment) -> Layer | None:
    if part == "value":
        return tensor["value"] if tensor["made"] < moment.made else None
    return next((layer for layer in reversed(tensor["grads"]) if layer["time"] >= moment.undone), None)


def marks_on(trace: Trace, item: int) -> list[Mark]:
    first, last = trace["items"][item]["time"]
    return [mark for mark in trace["marks"] if first <= mark["time"] <= last]


def marks_at(trace: Trace, moment: Moment) -> list[Mark]:
    marks = [] if moment.phase == "start" else marks_on(trace, moment.item)
    return [mark for mark in marks if mark["phase"] == moment.phase]


def magnified(tensor: Tensor, change: LensTensor) -> Tensor:
    """A tensor with the numbers that a lens gives it."""
    old, new = tensor["value"], change["value"]
    return {
        **tensor,
        **change,
        "value": {**old, **new} if old and new else None,
        "grads": [{**layer, **cells} for layer, cells in zip(tensor["grads"], change["grads"])],
    }


def through_lens(trace: Trace, moment: Moment) -> Trace:
    """The trace with the first lens of this moment's item, if it has one."""
    lenses = None if moment.phase == "start" else trace["items"][moment.item].get("lenses")
    lenses = trace["items"][lenses]["lenses"] if isinstance(lenses, int) else lenses
    if not lenses or isinstance(lenses, int):
        return trace
    tensors, items, changed = list(trace["tensors"]), list(trace["items"]), lenses[0]["item"]
    for key, change in lenses[0]["tensors"].items():
        tensors[int(key)] = magnified(tensors[int(key)], change)
    item = items[moment.item] = items[moment.item].copy()
    item["forward"] = {**item["forward"], **changed["forward"]}
    item["backward"] = {**item["backward"], **changed["backward"]}
    marks = [mark.copy() for mark in trace["marks"]]
    for mark in marks:
        if mark["tensor"] is not None and (index := mark.get("index")):
            mark["cell"] = drawn_cell(tensors[mark["tensor"]], index)
    return {**trace, "tensors": tensors, "items": items, "marks": marks}


def opening(trace: Trace) -> Place:
    """The player opens at the first mark, inside any groups that hold it, or else at the end."""
    for level in reversed(range(len(trace["levels"]))):  # deeper levels come later
        for step, moment in enumerate(moments(trace, level) if trace["marks"] else ()):
            if any(mark is trace["marks"][0] for mark in marks_at(trace, moment)):
                return {"level": level, "step": step}
    return {"level": 0, "step": len(moments(trace, 0)) - 1}


def drawn_cell(entry: Tensor, index: Sequence[int]) -> int | None:
    """The place of an index among a trace tensor's drawn cells, if it is one of them."""
    window = entry["window"] or [[0, size] for size in entry["shape"]]
    if not entry["grid"] or not all(start <= k < stop for k, (start, stop) in zip(index, window)):
        return None
    cell = 0
    for k, (start, stop) in zip(index, window):
        cell = cell * (stop - start) + k - start
    return cell
