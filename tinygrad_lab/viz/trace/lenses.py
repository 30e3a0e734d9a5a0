"""A lens in the trace: what it changes in a large step's entry and in its tensors'."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..analysis.lens import Lens, find_lens
from ..analysis.outline import Part
from ..sources.program import Step, Value
from . import closeups, plates, schema, tiles
from .drawn import Drawn
from .levels import operands_shown
from .words import Narration, Remark


def can_have_lens(drawn: Drawn, item: Part) -> bool:
    step = item.steps[0]
    is_large = any(map(drawn.is_large, (step.output, *operands_shown(item, close_up=True))))
    return len(item.steps) == 1 and is_large and step in drawn.backward.sent and step.output.size > 0


def lens_at(
    drawn: Drawn,
    item: Part,
    value: Value,
    cell: int,
    sample: int,
    why: str = "",
    planes: Mapping[Value, Sequence[int]] | None = None,
) -> schema.Lens:
    """`planes` has the rows and columns that the reader has chosen in the player."""
    step, pictures = item.steps[0], drawn.pictures

    def plane(value: Value) -> list[int]:
        own = pictures.of.get(value)
        if own is None:
            return [axis for axis, size in enumerate(value.shape) if size > 1][-2:]
        if len(own.shape) != len(value.shape):  # along one row of a flattened image
            return [len(value.shape) - 1]
        return sorted(axis for axis in (own.rows, own.columns) if axis is not None)

    lens = find_lens(step, drawn.backward.gradient(step.output), value, cell, plane, sample)
    shown = {step.output, *operands_shown(item, close_up=True)}
    windows = {value: window for value, window in lens.windows.items() if value in shown and value.shape}
    links = [link for link in lens.links if step.inputs[link.operand] in shown]
    lensed, tensors = drawn.through(windows)
    for each, window in windows.items():
        if "plate" in (tensor := drawn.tensors[drawn.ids[each]]):
            chosen = (planes or {}).get(each)
            own = tiles.arranged(each, pictures.axes[each], chosen) if chosen else pictures.of[each]
            plate = plates.plate(tensor, own) if chosen else tensor["plate"]
            tensors[tensor["id"]]["frame"] = plates.frame(tensor, window, own, plate["panels"][0])
    narration = Narration({"formulas": [], "text": ""}, list(_ties(step, lens)), (value, cell))
    routed = closeups.with_tables(lensed, step, links)
    forward, backward = (closeups.close_up(lensed, item, narration, back, routed) for back in (False, True))
    return {
        "why": why,
        "at": [drawn.ids[value], cell],
        "tensors": {str(key): change for key, change in tensors.items()},
        "item": {"routes": routed.tables, "forward": forward, "backward": backward},
    }


def keep_wide_only(lenses: list[schema.Lens]) -> None:
    for lens in lenses:
        for stage in (lens["item"]["forward"]["stage"], lens["item"]["backward"]["stage"]):
            if stage:
                stage.pop("narrow", None)


def _ties(step: Step, lens: Lens) -> Iterator[Remark]:
    """Whoever lost a tie, and the winner of that contest."""
    contests = {link.source for link in lens.links if link.reason == "lost a tie"}
    for link in lens.links:
        if link.source in contests and (link.reason == "lost a tie" or link.slope):
            yield Remark(step.inputs[link.operand], link.target, "value", "tie")


def worth_seeing(drawn: Drawn, item: Part) -> Iterator[tuple[Value, int, str]]:
    """Where to put the lens ahead of time, for a page with no kernel."""
    step, pictures = item.steps[0], drawn.pictures
    for value in (step.output, *operands_shown(item, close_up=True)):
        if value in pictures.of and (cell := pictures.first_broken(value)) is not None:
            yield value, cell, "the first NaN or ∞"
            break
    own, grad = pictures.of.get(step.output), drawn.backward.gradient(step.output)
    sizes = np.abs(np.nan_to_num(grad)) * np.where(
        step.output.array == 0, 1e-3, 1
    )  # a dead unit shows little
    sizes = sizes.reshape(own.shape if own else grad.shape)
    if own:  # among the tiles that open
        seen = np.zeros(own.shape, bool)
        for tile in own.tiles[:2]:
            seen[own.index_of(pictures.samples[0] % own.sample_count, tile)] = True
        if own.tile_count == 1 and any(
            pictures.of[v].tile_count > 1 for v in step.inputs if v in pictures.of
        ):
            seen &= sum(places >= 4 for places in np.ix_(*map(range, own.shape))) == 0  # and the operands'
        sizes = np.where(seen, sizes, -1)
    yield step.output, int(sizes.argmax()), "a large gradient"
    if step.op.ties and step.complete and (tie := _tie(drawn, step)) is not None:
        yield step.inputs[0], tie, "a tie"


def _tie(drawn: Drawn, step: Step) -> int | None:
    """A cell of the first operand that lost a tie."""
    value = step.inputs[0]
    lost = drawn.backward.blocked(step, 0).get("lost a tie")
    if lost is None or lost.shape != value.shape or not lost.any():
        return None
    return int(lost.argmax())
