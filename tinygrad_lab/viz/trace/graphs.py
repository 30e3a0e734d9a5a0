"""The levels of a trace: each one's boxes and edges in their places, and its first step."""

from collections.abc import Sequence

from .._numbers import Json, counted, listed, text_width
from ..analysis.outline import Part
from ..sources.program import Value
from . import closeups, groups
from .drawn import Drawn
from .layout import Sketch, lay_out
from .levels import Level, few


def laid_out(traces: Sequence[tuple[list[Level], Drawn, list[Json]]]) -> list[list[Json]]:
    """For each trace, given as its levels, its tensors and its items' entries: the entries of its levels."""
    unplaced = [[_unplaced(level, own, drawn, items) for level in own] for own, drawn, items in traces]
    pairs = [pair for (levels, *_), entries in zip(traces, unplaced) for pair in zip(levels, entries)]
    sketches = [Sketch([(b["w"], b["h"]) for b in entry["boxes"]], level.edges) for level, entry in pairs]
    for (level, entry), place in zip(pairs, lay_out(sketches)):
        narrow = _placed(level, entry["boxes"], place["narrow"]) if "narrow" in place else None
        entry.update(_placed(level, entry["boxes"], place), narrow=narrow)
    return unplaced


def _unplaced(level: Level, levels: list[Level], drawn: Drawn, entries: list[Json]) -> Json:
    first = sum(len(other.items) for other in levels[: levels.index(level)])
    numbers = {item: k for k, item in enumerate(level.items, first)}

    def box(thing: Part | Value) -> Json:
        if isinstance(thing, Value):
            (entry,) = drawn.entries([thing])
            return {"tensor": entry["id"], "w": entry["card"]["w"], "h": entry["card"]["h"]}
        entry = entries[numbers[thing]]
        width = (
            max(text_width(entry["label"], bold=thing.kind != "op"), text_width(entry.get("detail", ""), 11))
            + 16
        )
        return {"item": numbers[thing], "w": width, "h": 24 if thing.kind == "op" else 38}

    boxes = [box(thing) for thing in level.boxes]
    return {**_first_step(level, drawn), "parent": level.parent, "items": [*numbers.values()], "boxes": boxes}


def _placed(level: Level, boxes: list[Json], place: Json) -> Json:
    return {
        "w": place["w"],
        "h": place["h"],
        "boxes": [{**box, "x": x, "y": y} for box, (x, y) in zip(boxes, place["corners"])],
        "edges": [{"ends": list(ends), "d": d} for ends, d in zip(level.edges, place["paths"])],
    }


def _first_step(level: Level, drawn: Drawn) -> Json:
    """Step 0 of a level shows its inputs."""
    values = (box for box in level.boxes if isinstance(box, Value) and not level.part.holds(box.maker))
    inputs = list(dict.fromkeys(values))
    wanted = listed(value.name for value in inputs if value.needs_grad)
    text = f"{counted(len(level.part.steps), 'op')} will run forward, each making a value from earlier ones. "
    text += f"Then the gradient g runs back through them{f', to {wanted}' if wanted else ''}."
    if not level.items:
        text = f"{drawn.backward.program.root.name} is a leaf: no op made it, so there is nothing to play."
    elif level.part.steps[0].kept is None:
        text += " Ops that run inside `with viz.record():` also show their source line."
    title = "graph" if level.parent is None else groups.crumb(level.part)
    side = closeups.inputs_side(drawn.entries(few(inputs, 4)))
    return {"title": title, "heading": "The inputs", "text": text, **side}
