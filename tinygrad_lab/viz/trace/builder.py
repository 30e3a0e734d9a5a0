"""Everything that the player shows, as one JSON document. docs/trace.md describes the format."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from ...ops.conventions import TIE_RULES
from ...tensors.pictures import PICTURE_CELLS
from ..analysis.axes import Axis, find_axes
from ..analysis.backward import Backward
from ..analysis.lens import Window, cost
from ..analysis.memory import Memory
from ..analysis.outline import outline
from ..sources.program import Step, Value
from . import definitions, graphs, lenses
from .drawn import Drawn, values_shown
from .items import ItemWriter
from .levels import levels_of, operands_shown
from .notes import left_out
from .pictures import Pictures
from .schema import FORMAT, VERSION, Gradient, Item, ItemChange, Lens, Mark, Tensor, Trace, Variant
from .steps import drawn_cell, opening
from .words import tied_cells

PIXELS = 400_000  # for a trace's own tiles, and half as many for those of its definitions
LENSES, LENS_CELLS = 48, 3_000_000  # that are worked out ahead, and the cells that one probe of each handles
_MANY_STEPS = 120  # past which those lenses have no layout for narrow cells, to keep the page small


@dataclass(frozen=True)
class Options:
    fold: bool = True
    windows: Mapping[Value, Window] = field(default_factory=dict)
    meanings: Mapping[Value, Sequence[Axis]] = field(default_factory=dict)
    planes: Mapping[Value, Sequence[int]] = field(
        default_factory=dict
    )  # the axes to draw as rows and columns
    extras: Sequence[
        tuple[Step, np.ndarray, str, str]
    ] = ()  # arrays to draw at a step, with a name and words
    aims: Mapping[Value, int] = field(default_factory=dict)  # a cell of each that gets the first lens
    pixels: int = PIXELS
    lenses: int = LENSES
    is_nested: bool = False


class Builder:
    """It outlives `build`, to answer what a player with a live kernel asks."""

    def __init__(self, backward: Backward, options: Options) -> None:
        self.backward, self.program, self.options = backward, backward.program, options
        self.levels, self.shut = levels_of(outline(self.program, options.fold))
        if not self.program.steps:
            self.levels[0].boxes.append(self.program.root)
        self.items = [item for level in self.levels for item in level.items]
        self.passes = [backward]
        if any(self._shows_a_tie(item.steps[0]) for item in self.items if item.kind == "op"):
            self.passes += [Backward(self.program, backward.seed, rule) for rule in TIE_RULES]
        values, axes = values_shown(self.items, self.program.root), find_axes(self.program, options.meanings)
        pictures = Pictures(backward, values, axes, options.planes, options.pixels)
        self.drawn = Drawn(self.items, self.passes, options.windows, pictures)
        self.opened: dict[int, Builder] = {}  # the definitions, by item
        self.trace: Trace  # once it is built

    def _shows_a_tie(self, step: Step) -> bool:
        """The switch costs four more passes, so a tie in a large op does not get one."""
        small = all(value.size <= PICTURE_CELLS for value in (*step.inputs, step.output))
        return small and step in self.backward.sent and bool(tied_cells(step, step.op))

    def build(self, title: str | None = None) -> Trace:
        """One run of Graphviz lays out the trace and all its definitions."""
        builders = list(self._write(title))
        placed = graphs.laid_out([(each.levels, each.drawn, each.trace["items"]) for each in builders])
        for each, levels in zip(builders, placed):
            each.trace["levels"] = levels
            each.trace["opening"] = opening(each.trace)
            if each.options.is_nested:
                levels[0]["title"], each.trace["title"] = each.trace["title"] or "", None
        return self.trace

    def _write(self, title: str | None) -> Iterator[Builder]:
        """Write all but the levels. Yields each builder that does so: this one, and its definitions'."""
        memory, drawn, pictures = Memory(self.program), self.drawn, self.drawn.pictures
        opens = {level.part: k for k, level in enumerate(self.levels)}
        drawn.extras += [(step, drawn.add(array, name, words)) for step, array, name, words in self._extras()]
        passes = zip(self.passes, [drawn, *map(drawn.variant, range(len(drawn.variants)))])
        writers = [ItemWriter(backward, own, memory, opens) for backward, own in passes]
        items, *others = ([writer.entry(item) for item in self.items] for writer in writers)
        variants = {
            rule: _variant(drawn.tensors, grads, items, entries)
            for rule, grads, entries in zip(TIE_RULES, drawn.variants, others)
        }
        self._flag_unrouted(items)
        self._add_lenses(items)
        self.trace = {
            "format": FORMAT,
            "version": VERSION,
            "title": title,
            "loss": drawn.ids[self.program.root],
            "tensors": drawn.tensors,
            "items": items,
            "levels": [],
            "opening": {"level": 0, "step": 0},
            "variants": variants,
            "samples": {"held": pictures.samples, "count": pictures.sample_count},
            "peak_bytes": memory.peak,
            "stopped_at": self.backward.stopped_at,
            "marks": list(self._marks()),
            "notes": list(left_out(drawn, self.items, self.shut, writers[0].unrouted, writers[0].refused)),
        }
        yield self
        yield from self._add_definitions(items)

    def _extras(self) -> Iterator[tuple[Step, np.ndarray, str, str]]:
        fault = self.backward.fault
        if fault and fault.returned is not None:
            yield (
                fault.step,
                fault.returned,
                f"returned {fault.returned.shape}",
                "This is what the rule returned.",
            )
        yield from self.options.extras

    def _marks(self) -> Iterator[Mark]:
        if fault := self.backward.fault:
            key = self.drawn.ids.get(fault.value) if fault.value else None
            cell = (
                None if key is None or fault.cell is None else drawn_cell(self.drawn.tensors[key], fault.cell)
            )
            yield {
                "time": fault.step.time,
                "phase": "backward",
                "tensor": key,
                "cell": cell,
                "index": None if key is None or fault.cell is None else list(fault.cell),
                "note": fault.note,
            }

    def _flag_unrouted(self, entries: list[Item]) -> None:
        """Name, on each tensor, a use whose routes the trace lacks: paths to its cells are incomplete."""
        routed = {i.steps[0] for i, entry in zip(self.items, entries) if i.kind == "op" and entry["whole"]}
        for value, k in self.drawn.ids.items():
            missing = [step for step in value.uses if step not in routed]
            if value in self.backward.hooked:
                self.drawn.tensors[k]["unrouted"] = {"op": self.program.hook_name, "times": [-1]}
            elif missing:
                times = [step.time for step in missing] if len(missing) <= 20 else [-1]
                self.drawn.tensors[k]["unrouted"] = {"op": missing[0].op.name, "times": times}

    def _add_lenses(self, entries: list[Item]) -> None:
        """A layer of one op shares that op's lenses. Views come last: they only move cells."""
        able = [(k, item) for k, item in enumerate(self.items) if lenses.can_have_lens(self.drawn, item)]
        sample = self.drawn.pictures.samples[0]
        count, cells, first = self.options.lenses, LENS_CELLS, dict[Step, int]()
        for k, item in sorted(able, key=lambda pair: pair[1].steps[0].op.view):
            step = item.steps[0]
            if "routes" in entries[k]:  # between the user's own windows
                continue
            if first.setdefault(step, k) != k and entries[first[step]]["inputs"] == entries[k]["inputs"]:
                entries[k]["lenses"] = first[step]
                continue
            own = entries[k]["lenses"] = list[Lens]()
            shown = operands_shown(item, close_up=True)
            aimed = [(v, cell, "the marked cell") for v, cell in self._aims(step).items() if v in shown]
            for value, cell, why in (*aimed, *(lenses.worth_seeing(self.drawn, item) if count > 0 else ())):
                if cost(step) <= cells:
                    count, cells = count - 1, cells - cost(step)
                    refusals = [] if step.op.pure else [Exception]  # a user's rule may refuse probes
                    with contextlib.suppress(*refusals):
                        own.append(lenses.lens_at(self.drawn, item, value, cell, sample, why))
            if len(self.items) > _MANY_STEPS:
                lenses.keep_wide_only(own)

    def _aims(self, step: Step) -> Mapping[Value, int]:
        """A note that names a wrong gradient's cell has the lens on that cell."""
        fault = self.backward.fault
        if self.program.is_on_trial and fault and fault.step is step and fault.value and fault.cell:
            return {fault.value: int(np.ravel_multi_index(fault.cell, fault.value.shape))}
        return self.options.aims

    def _add_definitions(self, entries: list[Item]) -> Iterator[Builder]:
        ops = {item.steps[0]: k for k, item in enumerate(self.items) if item.kind == "op"}
        able = [(step, entries[k]["whole"]) for step, k in ops.items() if self._can_open(step)]
        held = definitions.held([pair for pair in able if pair[1] or not self.options.is_nested])
        for step, _ in able:
            entries[ops[step]]["defined"] = True
        for step in held:
            if inner := self.definition(
                ops[step], PIXELS // 2 // len(held), max(1, LENSES // 2 // len(held))
            ):
                yield from inner._write(f"definition of {step.op.name}")
            entries[ops[step]].update({"definition": inner.trace if inner else None, "defined": bool(inner)})

    def _can_open(self, step: Step) -> bool:
        return definitions.can_open(step) and self.backward.gradient(step.output) is not None

    def definition(self, k: int, pixels: int = PIXELS, lenses: int = LENSES) -> Builder | None:
        """A builder for a fused op's definition, with the same gradient and the same meanings of axes."""
        step = self.items[k].steps[0]
        if (found := definitions.run(step)) is None:
            return None
        program, outer = found
        meanings = {inner: self.drawn.pictures.axes[value] for inner, value in outer.items()}
        options = Options(meanings=meanings, pixels=pixels, lenses=lenses, is_nested=True)
        self.opened[k] = Builder(Backward(program, self.backward.gradient(step.output)), options)
        return self.opened[k]


def _variant(
    tensors: list[Tensor], grads: list[list[Gradient]], items: list[Item], others: list[Item]
) -> Variant:
    def changes(old: Mapping[str, object], new: Mapping[str, object]) -> ItemChange:
        return cast(ItemChange, {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)})

    return {
        "tensors": {str(k): {"grads": new} for k, new in enumerate(grads) if new != tensors[k]["grads"]},
        "items": {str(k): changes(items[k], new) for k, new in enumerate(others) if new != items[k]},
    }
