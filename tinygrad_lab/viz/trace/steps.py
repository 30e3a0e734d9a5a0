"""The player's steps, and what a trace holds at each. This mirrors viz/model.js."""

import math
from typing import NamedTuple

from .._numbers import Index, Json


class Moment(NamedTuple):
    """Ops before `made` have run forward, and those from `undone` on have run backward."""

    phase: str
    item: int
    made: float
    undone: float


def moments(trace: Json, level: int) -> list[Moment]:
    """Step 0 is the level before anything ran; then each item forward, then each item backward."""
    spans = [(k, *trace["items"][k]["time"]) for k in trace["levels"][level]["items"]]
    stopped = -1 if trace["stopped_at"] is None else trace["stopped_at"]
    return [
        Moment("start", -1, spans[0][1], math.inf) if spans else Moment("start", -1, math.inf, -1),
        *(Moment("forward", k, last + 1, math.inf) for k, _, last in spans),
        *(Moment("backward", k, math.inf, first) for k, first, last in reversed(spans) if last >= stopped),
    ]


def layer_at(tensor: Json, part: str, moment: Moment) -> Json | None:
    if part == "value":
        return tensor["value"] if tensor["made"] < moment.made else None
    return next((layer for layer in reversed(tensor["grads"]) if layer["time"] >= moment.undone), None)


def marks_at(trace: Json, moment: Moment) -> list[Json]:
    first, last = trace["items"][moment.item]["time"] if moment.phase != "start" else (0, -1)
    return [
        mark for mark in trace["marks"] if mark["phase"] == moment.phase and first <= mark["time"] <= last
    ]


def through_lens(trace: Json, moment: Moment) -> Json:
    """The trace with the first lens of this moment's item, if it has one."""
    item = {} if moment.phase == "start" else trace["items"][moment.item]
    lenses = item.get("lenses")
    lenses = trace["items"][lenses]["lenses"] if isinstance(lenses, int) else lenses
    if not lenses:
        return trace
    tensors, items, changed = list(trace["tensors"]), list(trace["items"]), lenses[0]["item"]
    for key, change in lenses[0]["tensors"].items():
        old = tensors[int(key)]
        value = old["value"] and old["value"] | change["value"]
        grads = [layer | cells for layer, cells in zip(old["grads"], change["grads"])]
        tensors[int(key)] = old | change | {"value": value, "grads": grads}
    items[moment.item] = (
        item | changed | {phase: item[phase] | changed[phase] for phase in ("forward", "backward")}
    )
    marks = [
        mark | {"cell": drawn_cell(tensors[mark["tensor"]], mark["index"])} if mark.get("index") else mark
        for mark in trace["marks"]
    ]
    return trace | {"tensors": tensors, "items": items, "marks": marks}


def opening(trace: Json) -> Json:
    """The player opens at the first mark, inside any groups that hold it, or else at the end."""
    for level in reversed(range(len(trace["levels"]))):  # deeper levels come later
        for step, moment in enumerate(moments(trace, level) if trace["marks"] else ()):
            if any(mark is trace["marks"][0] for mark in marks_at(trace, moment)):
                return {"level": level, "step": step}
    return {"level": 0, "step": len(moments(trace, 0)) - 1}


def drawn_cell(entry: Json, index: Index) -> int | None:
    """The place of an index among a trace tensor's drawn cells, if it is one of them."""
    window = entry["window"] or [[0, size] for size in entry["shape"]]
    if not entry["grid"] or not all(start <= k < stop for k, (start, stop) in zip(index, window)):
        return None
    cell = 0
    for k, (start, stop) in zip(index, window):
        cell = cell * (stop - start) + k - start
    return cell
