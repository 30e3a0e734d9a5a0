"""A step's close-up in the trace: its routes between drawn cells, its tags, and where its tensors stand."""

from collections.abc import Sequence
from typing import NamedTuple

from ...traits import Look
from .._numbers import encode
from ..analysis.outline import Part
from ..analysis.probe import Link
from ..sources.program import Step
from . import panels
from .drawn import Drawn
from .levels import operands_shown, results_shown
from .overlays import Painter, Tag
from .schema import CloseUp, RouteTable, Shown, Stage, Tensor
from .words import Narration


class Routed(NamedTuple):
    step: Step
    links: Sequence[Link]
    tables: list[RouteTable]


def with_tables(drawn: Drawn, step: Step, links: Sequence[Link]) -> Routed:
    sources, tables = drawn.cells(step.output), []
    for i in sorted({link.operand for link in links}):
        mine, targets = [link for link in links if link.operand == i], drawn.cells(step.inputs[i])
        table: RouteTable = {
            "tensor": drawn.ids[step.inputs[i]],
            "source": [sources[link.source] for link in mine],
            "target": [targets[link.target] for link in mine],
            "slope": [encode(link.slope) for link in mine],
            "amount": [encode(link.amount) for link in mine],
            "reasons": {str(k): link.reason for k, link in enumerate(mine) if link.reason},
        }
        tables.append(table)
    return Routed(step, links, tables)


def close_up(
    drawn: Drawn,
    item: Part,
    narration: Narration,
    backward: bool,
    routed: Routed | None,
) -> CloseUp:
    """Large tensors are plates, above the stage."""
    tags = [
        Tag(drawn.ids[value], drawn.cells(value)[cell], part, kind, text)
        for value, cell, part, kind, text in narration.tags
        if cell in drawn.cells(value)
    ]
    value, cell = narration.focus or (None, 0)
    focus = [drawn.ids[value], drawn.cells(value)[cell]] if value and cell in drawn.cells(value) else None
    tops = drawn.entries(results_shown(item))
    extras = [tensor for step, tensor in drawn.extras if backward and item.steps == [step]]
    bottoms = [*drawn.entries(operands_shown(item, close_up=True)), *extras]
    step, links, tables = routed or (item.steps[0], [], [])
    selects = not backward and (bool(step.op.ties) or step.op.look.selects)
    side = CloseUp(plates=plates_of([*bottoms, *tops]), stage=None, focus=focus, many=False, selects=selects)
    if routed is None and any(map(_lacks_numbers, (*tops, *bottoms))):
        return side
    links = [link for link in links if step.inputs[link.operand].needs_grad or not backward]
    bottoms = [tensor for tensor in bottoms if not _lacks_numbers(tensor)]
    plain = not any(tensor["window"] or not tensor["grid"] for tensor in (*tops, *bottoms))
    rows = all(map(panels.is_row, (*tops, *bottoms)))
    look, stage = item.steps[0].op.look if item.kind == "op" else Look(), None
    if look.crossing and links and plain and len(bottoms) == 2:
        stage = panels.crossing_stage(tops[0], bottoms[0], bottoms[1], backward)
    lines = links if plain else [link for link in links if not (link.reason or "").startswith("lost a m")]
    side["many"] = bool(stage) or len(lines) > (4 if look.coupled else 16 if rows else 6)
    is_tagged = any(tag.text for tag in tags)
    if stage is None:
        moves = {link.source - link.target for link in links}
        offset = min(moves) if plain and rows and len(moves) == len(bottoms) == 1 else None
        stage = panels.stage(tops, bottoms, backward, is_tagged, bool(routed), offset)
    for each in _with_narrow(stage, tops, bottoms, backward, is_tagged, bool(routed)):
        painter = Painter(drawn.tensors, tops[0]["id"], each, backward)
        each["routes"], each["tags"] = painter.routes(tables, side), painter.tags(tags)
    return {**side, "stage": stage}


def _with_narrow(
    stage: Stage,
    tops: Sequence[Tensor],
    bottoms: Sequence[Tensor],
    backward: bool,
    tagged: bool,
    routed: bool,
) -> list[Stage]:
    """Give a wide stage with numbers a narrow twin, so that they need not shrink. Returns them both."""
    if stage["w"] > panels.SNUG + 10 and any(panel["font"] for panel in stage["panels"]):
        narrow = panels.stage(tops, bottoms, backward, tagged, routed, snug=True)
        if narrow["w"] < 0.9 * stage["w"]:
            stage["narrow"] = narrow
            return [stage, narrow]
    return [stage]


def inputs_side(tensors: Sequence[Tensor]) -> Shown:
    stage = None if any(map(_lacks_numbers, tensors)) else panels.stage([], tensors, False, False, False)
    if stage:
        _with_narrow(stage, [], tensors, False, False, False)
    return {"plates": plates_of(tensors), "stage": stage}


def _lacks_numbers(tensor: Tensor) -> bool:
    return "plate" in tensor and not tensor["grid"]


def plates_of(tensors: Sequence[Tensor]) -> list[int]:
    """All of them, if any is large or has labels. With no stage, a card stands in for a missing plate."""
    is_wanted = any(_lacks_numbers(tensor) or tensor["window"] or "labels" in tensor for tensor in tensors)
    return list(dict.fromkeys(t["id"] for t in tensors)) if is_wanted else []
