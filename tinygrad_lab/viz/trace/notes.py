"""The notes under the player."""

from collections.abc import Iterator

from ...tensors.pictures import PICTURE_CELLS
from .._errors import NotKnown
from .._numbers import counted, listed
from ..analysis.outline import Part
from .drawn import Drawn
from .levels import operands_shown
from .words import other_grad


def left_out(
    drawn: Drawn, items: list[Part], shut: list[Part], unrouted: list[Part], refused: list[str]
) -> Iterator[str]:
    """What the picture leaves out, and the way to get it."""
    values, unknown = drawn.ids, drawn.backward.unknown
    reasons = dict.fromkeys(why.removeprefix(NotKnown.START) for why in unknown.values())
    yield from (f"Some gradients are not known. They depend on {why}" for why in reasons)
    if (lost := [value for value in values if not value.is_known]) and not any(
        "record" in why for why in reasons
    ):
        size = "large " * all(value.size > PICTURE_CELLS for value in lost)
        yield f"Some {size}values were not kept. Run the forward pass inside `with viz.record():`."
    yield from drawn.backward.notes
    if drawn.backward.borrowed:
        yield "Leaves behind those steps show their .grad: the sum of every pass since it was cleared."
    if others := [value.name for value in values if drawn.backward.differs_from_grad(value)]:
        yield other_grad(others)
    if changed := [value.name for value in values if value.changed]:
        yield f"Changed in place between uses, and drawn as at the first: {listed(changed)}."
    if rest := [v for v in values if 0 < v.size <= PICTURE_CELLS and v not in drawn.numbered]:
        yield f"Left out, to keep the picture small: the cells of {counted(len(rest), 'small tensor')}."
    if unrouted:
        steps = counted(len(unrouted), "step")
        yield f"Left out: the routes of {steps}. view.routes and view.explain work them out."
    if refused:
        yield f"Left out: the routes of {listed(dict.fromkeys(refused))}, whose rule cannot be probed."
    if shut:
        ops = counted(sum(len(part.steps) for part in shut), "op")
        groups = counted(len(shut), "group")
        yield f"Left out: {ops} in {groups} that cannot be opened. viz.describe(loss) lists every op."
    wide = [item for item in items if item.kind == "op" and len(operands_shown(item)) < len(item.inputs)]
    if wide:
        shown = len(operands_shown(wide[0]))
        yield f"Left out: all but {shown} of the {len(wide[0].inputs)} operands of {wide[0].label}."
