"""What each level of the graph shows. The top level is the whole program; opening a group gives another."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..analysis.outline import Part, children_of
from ..sources.program import Value

ITEM_BUDGET = 700  # ops and groups in one trace
OPEN_FOLD = 120  # a fold of more ops than this stays shut
MOST_OPERANDS = 6  # of one op or group, in the graph and in its close-up

T = TypeVar("T")
Box = Part | Value


@dataclass(eq=False)
class Level:
    part: Part
    parent: int | None
    items: list[Part]
    boxes: list[Box] = field(default_factory=list)
    edges: list[tuple[int, int]] = field(default_factory=list)


def levels_of(root: Part) -> tuple[list[Level], list[Part]]:
    """The levels, shallow ones first, and the groups that the budget leaves shut."""
    levels: list[Level] = []
    shut, room = [], ITEM_BUDGET
    waiting: deque[tuple[Part, int | None]] = deque([(root, None)])
    while waiting:
        part, parent = waiting.popleft()
        items = [] if part.kind == "fold" and len(part.steps) > OPEN_FOLD else children_of(part)
        if parent is not None and not 0 < len(items) <= room:
            shut.append(part)
            continue
        room -= len(items)
        waiting += [(item, len(levels)) for item in items if item.kind != "op"]
        levels.append(_connected(Level(part, parent, items)))
    return levels, shut


def few(things: Sequence[T], most: int = MOST_OPERANDS) -> list[T]:
    """The first few and the last."""
    return list(things) if len(things) <= most else [*things[: most - 1], things[-1]]


def operands_shown(item: Part, close_up: bool = False) -> list[Value]:
    """A closed group shows what flows through it, and keeps its weights and constants inside.

    The close-up of a single layer has room for its weights too.
    """
    if item.kind == "op":
        return few(item.inputs)

    def belongs_inside(value: Value) -> bool:
        if value.maker is not None:
            return False
        if item.kind in ("fold", "stretch") or value.role == "number":
            return True
        if value.role == "parameter":
            return item.kind == "module" and not (close_up and item.function)
        return not value.needs_grad and not value.role and len(item.steps) > 6

    through = [value for value in item.inputs if not belongs_inside(value)]
    if not through and item.kind in ("module", "composite"):  # its input has no name, but is an input
        through = [value for value in item.inputs if not value.role][:1]
    if close_up and not any(
        value.needs_grad for value in through
    ):  # then its weights are where gradient goes
        weights = [value for value in item.inputs if value.needs_grad]
        through += weights if len(weights) <= 3 else []
    if len(through) > MOST_OPERANDS:  # constants with no name give way first
        through = [value for value in through if value.needs_grad or value.role] or through
    return few(through)


def results_shown(item: Part) -> list[Value]:
    return item.outputs[-MOST_OPERANDS if len(item.outputs) <= MOST_OPERANDS else -1 :]


def _connected(level: Level) -> Level:
    place: dict[Box, int] = {}
    edges: dict[tuple[int, int], None] = {}

    def add(box: Box) -> int:
        place[box] = len(level.boxes)
        level.boxes.append(box)
        return place[box]

    shown = {item: [v for v in operands_shown(item) if v.role != "number"] for item in level.items}
    maker = {value: item for item in level.items for value in item.outputs}
    last_use: dict[Value, int] = {}
    for k, item in enumerate(level.items):
        tails = [
            place[value] if value in place else place[maker[value]] for value in item.inputs if value in maker
        ]
        for value in (value for value in shown[item] if value not in maker):
            # A weight drawn once per use keeps a long graph a chain, which lays out quickly and reads well.
            far = len(level.items) > 8 and value.maker is None and k - last_use.get(value, k) > 2
            tails.append(add(value) if value not in place or far else place[value])
            last_use[value] = k
        pill = add(item)
        edges.update(dict.fromkeys((tail, pill) for tail in tails))
        edges.update(dict.fromkeys((pill, add(value)) for value in results_shown(item)))
    level.edges = list(edges)
    return level
