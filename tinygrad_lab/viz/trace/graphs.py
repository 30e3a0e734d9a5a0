"""The levels of a trace: each one's boxes and edges in their places, and its steps."""

from collections.abc import Sequence

from .._numbers import counted, listed
from ..analysis.outline import Part
from ..sources.program import Value
from . import closeups, groups, schema
from .drawn import Drawn
from .layout import Layout, Sketch, lay_out
from .levels import Level, few
from .schema import Box, Edge, Graph, Item
from .steps import steps_of


def laid_out(traces: Sequence[tuple[list[Level], Drawn, list[Item]]]) -> list[list[schema.Level]]:
    """For each trace, given as its levels, its tensors and its items' entries: the entries of its levels."""
    written = [[_unplaced(level, own, drawn, items) for level in own] for own, drawn, items in traces]
    entries = [entry for entries in written for entry in entries]
    for entry, layout in zip(entries, lay_out([_sketch(entry) for entry in entries])):
        entry["narrow"] = _placed(entry, layout["narrow"]) if "narrow" in layout else None
        if "tight" in layout:
            entry["tight"] = _placed(entry, layout["tight"])
        entry.update({**_placed(entry, layout)})
    return written


def _sketch(graph: Graph) -> Sketch:
    ends = (edge["ends"] for edge in graph["edges"])
    return Sketch([(box["w"], box["h"]) for box in graph["boxes"]], [(tail, head) for tail, head in ends])


def _placed(graph: Graph, layout: Layout) -> Graph:
    return {
        "w": layout["w"],
        "h": layout["h"],
        "boxes": [{**box, "x": x, "y": y} for box, (x, y) in zip(graph["boxes"], layout["corners"])],
        "edges": [{**edge, "d": d} for edge, d in zip(graph["edges"], layout["paths"])],
    }


def light(boxes: list[Box], edges: list[Edge]) -> None:
    """An item's step lights its pill, its edges, and the cards at their ends."""
    for box in boxes:
        box["lit"] = [box["item"]] if "item" in box else []
    for edge in edges:
        ends = [boxes[k] for k in edge["ends"]]
        edge["lit"] = [box["item"] for box in ends if "item" in box]
        for box in ends:
            box["lit"] += edge["lit"] if "tensor" in box else []


def _unplaced(level: Level, levels: list[Level], drawn: Drawn, entries: list[Item]) -> schema.Level:
    first = sum(len(other.items) for other in levels[: levels.index(level)])
    numbers = {item: k for k, item in enumerate(level.items, first)}

    def box(thing: Part | Value) -> Box:
        if isinstance(thing, Value):
            card = drawn.tensors[drawn.ids[thing]]["card"]
            return Box(tensor=drawn.ids[thing], x=0, y=0, w=card["w"], h=card["h"], lit=[])
        pill = entries[numbers[thing]]["pill"]
        return Box(item=numbers[thing], x=0, y=0, w=pill["w"], h=pill["h"], lit=[])

    boxes, edges = [*map(box, level.boxes)], [Edge(ends=[*ends], d="", lit=[]) for ends in level.edges]
    light(boxes, edges)
    values = (box for box in level.boxes if isinstance(box, Value) and not level.part.holds(box.maker))
    inputs = list(dict.fromkeys(values))
    return {
        "title": "graph" if level.parent is None else groups.crumb(level.part),
        "parent": level.parent,
        "items": [*numbers.values()],
        "steps": steps_of(entries, [*numbers.values()], drawn.backward.stopped_at),
        "heading": "The inputs",
        "text": _introduction(level, inputs, drawn.backward.program.root),
        **closeups.inputs_side(drawn.entries(few(inputs, 4))),
        **Graph(w=0, h=0, boxes=boxes, edges=edges),
        "narrow": None,
    }


def _introduction(level: Level, inputs: list[Value], root: Value) -> str:
    if not level.items:
        return f"{root.name} is a leaf: no op made it, so there is nothing to play."
    wanted = listed(value.name for value in inputs if value.needs_grad)
    text = f"{counted(len(level.part.steps), 'op')} will run forward, each making a value from earlier ones. "
    text += f"Then the gradient g runs back through them{f', to {wanted}' if wanted else ''}."
    if level.part.steps[0].kept is None:
        text += " Ops that run inside `with viz.record():` also show their source line."
    return text
