"""Everything that the player shows, as one JSON document. docs/visualizer.md describes the format."""

from collections.abc import Iterator

from ...modes import Setting, enable_grad
from ...ops.conventions import TIE_RULES
from ...tensors.data import tensor
from ...tensors.pictures import PICTURE_CELLS
from .._numbers import Json, counted, listed, text_width
from ..analysis.backward import Backward
from ..analysis.memory import Memory
from ..analysis.names import name_values
from ..analysis.outline import Part, outline
from ..sources.engine import EngineProgram
from ..sources.program import Step, Value
from . import groups, panels
from .cells import Window
from .drawn import Drawn
from .items import ItemWriter
from .layout import Sketch, lay_out
from .levels import Level, few, levels_of, operands_shown
from .steps import drawn_cell, opening
from .words import other_grad, tied_cells

FORMAT, VERSION = "tinygrad-lab-trace", 1
DEFINITIONS = 3  # fused ops in one trace that open into their plain definition
DEFINITION_BYTES = 20_000_000  # the most that a large one may keep inside


def _hides_arrays(step: Step) -> bool:
    return step.inputs[0].record.nbytes <= step.extra_bytes <= DEFINITION_BYTES


class Builder:
    def __init__(self, backward: Backward, root: Part, windows: dict[Value, Window]) -> None:
        self.backward, self.program = backward, backward.program
        self.levels, self.shut = levels_of(root)
        if not root.steps:
            self.levels[0].boxes.append(self.program.root)
        self.items = [item for level in self.levels for item in level.items]
        self.passes = [backward]
        if any(self._shows_a_tie(item.steps[0]) for item in self.items if item.kind == "op"):
            self.passes += [Backward(self.program, backward.seed, rule) for rule in TIE_RULES]
        self.drawn = Drawn(self.items, self.passes, windows)

    def _shows_a_tie(self, step: Step) -> bool:
        """The switch costs four more passes, so a tie in a large result does not get one."""
        small = step.output.size <= PICTURE_CELLS
        return small and step in self.backward.sent and bool(tied_cells(step, step.op))

    def build(self, title: str | None = None) -> Json:
        memory, drawn = Memory(self.program), self.drawn
        opens = {level.part: k for k, level in enumerate(self.levels)}
        writers = [ItemWriter(backward, drawn, memory, opens) for backward in self.passes]
        items, *others = ([writer.entry(item) for item in self.items] for writer in writers)
        variants = {
            rule: {
                "tensors": {
                    str(k): {"grads": new} for k, new in enumerate(grads) if new != drawn.grads[0][k]
                },
                "items": {
                    str(k): _changes(items[k], new) for k, new in enumerate(entries) if new != items[k]
                },
            }
            for rule, grads, entries in zip(TIE_RULES, drawn.grads[1:], others)
        }
        self._flag_unrouted(items)
        self._add_definitions(items)
        trace = {
            "format": FORMAT,
            "version": VERSION,
            "title": title,
            "loss": drawn.ids[self.program.root],
            "tensors": drawn.tensors,
            "items": items,
            "levels": self._laid_out(items),
            "variants": variants,
            "peak_bytes": memory.peak,
            "stopped_at": self.backward.stopped_at,
            "marks": list(self._marks()),
            "notes": list(self._notes(writers[0])),
        }
        return {**trace, "opening": opening(trace)}

    def _marks(self) -> Iterator[Json]:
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
                "note": fault.note,
            }

    def _flag_unrouted(self, entries: list[Json]) -> None:
        """Name, on each tensor, a use whose routes the trace lacks: paths to its cells are incomplete."""
        routed = {i.steps[0] for i, entry in zip(self.items, entries) if i.kind == "op" and entry["whole"]}
        for value, k in self.drawn.ids.items():
            missing = [step for step in value.uses if step not in routed]
            if value in self.backward.hooked:
                self.drawn.tensors[k]["unrouted"] = {"op": "a hook", "times": [-1]}
            elif missing:
                times = [step.time for step in missing] if len(missing) <= 20 else [-1]
                self.drawn.tensors[k]["unrouted"] = {"op": missing[0].op.name, "times": times}

    def _add_definitions(self, entries: list[Json]) -> None:
        pairs = [(item.steps[0], entry) for item, entry in zip(self.items, entries) if item.kind == "op"]
        fused = [(step, entry) for step, entry in pairs if step.op.definition and step.complete]
        small = [(step, entry) for step, entry in fused if entry["whole"]]
        # A large op is worth opening if it hides arrays, as attention does its weights: one of each kind.
        large = {
            step.op.name: (step, entry)
            for step, entry in reversed(fused)
            if not entry["whole"] and step in self.backward.sent and _hides_arrays(step)
        }
        for step, entry in [*small[:DEFINITIONS], *large.values()]:
            entry["definition"] = self._definition(step)

    def _definition(self, step: Step) -> Json | None:
        """The trace of a fused op's plain definition, run on the same numbers with the same gradient."""
        assert step.op.definition is not None
        pairs = zip(step.inputs, step.arrays)
        with enable_grad(), Setting("listeners", []), Setting("scope", None):
            operands = [
                tensor(array, requires_grad=value.needs_grad, name=value.name) for value, array in pairs
            ]
            result = step.op.definition(*operands)
        if result.node is None or result.node.op is None or type(result.node.op) is type(step.op):
            return None
        result.name = step.output.name
        program = EngineProgram(result)
        name_values(program, {})
        root = outline(program, fold=True)
        trace = Builder(Backward(program, self.backward.gradient(step.output)), root, {}).build()
        trace["levels"][0]["title"] = f"definition of {step.op.name}"
        return trace

    def _laid_out(self, entries: list[Json]) -> list[Json]:
        numbers = {item: k for k, item in enumerate(self.items)}

        def box(thing: Part | Value) -> Json:
            if isinstance(thing, Value):
                (entry,) = self.drawn.entries([thing])
                return {"tensor": entry["id"], "w": entry["card"]["w"], "h": entry["card"]["h"]}
            entry = entries[numbers[thing]]
            width = max(text_width(entry["label"]), text_width(entry.get("detail", ""), 10.5)) + 16
            return {"item": numbers[thing], "w": width, "h": 24 if thing.kind == "op" else 38}

        boxes = [[box(thing) for thing in level.boxes] for level in self.levels]
        sketches = [Sketch([(b["w"], b["h"]) for b in own], lv.edges) for own, lv in zip(boxes, self.levels)]

        def placed(level: Level, own: list[Json], place: Json) -> Json:
            return {
                "w": place["w"],
                "h": place["h"],
                "boxes": [{**b, "x": x, "y": y} for b, (x, y) in zip(own, place["corners"])],
                "edges": [{"ends": list(ends), "d": d} for ends, d in zip(level.edges, place["paths"])],
            }

        return [
            {
                **self._first_step(level),
                "parent": level.parent,
                "items": [numbers[item] for item in level.items],
                **placed(level, own, place),
                "narrow": placed(level, own, place["narrow"]) if "narrow" in place else None,
            }
            for level, own, place in zip(self.levels, boxes, lay_out(sketches))
        ]

    def _first_step(self, level: Level) -> Json:
        """Step 0 of a level shows its inputs."""
        values = (box for box in level.boxes if isinstance(box, Value) and not level.part.holds(box.maker))
        inputs = list(dict.fromkeys(values))
        wanted = listed(value.name for value in inputs if value.needs_grad)
        text = (
            f"{counted(len(level.part.steps), 'op')} will run forward, each making a "
            "value from earlier ones. "
        )
        text += f"Then the gradient g runs back through them{f', to {wanted}' if wanted else ''}."
        if not level.items:
            text = f"{self.program.root.name} is a leaf: no op made it, so there is nothing to play."
        elif level.part.steps[0].kept is None:
            text += " Ops that run inside `with viz.record():` also show their source line."
        title = "graph" if level.parent is None else groups.crumb(level.part)
        stage = panels.stage([], self.drawn.entries(few(inputs, 4)), False, False, False)
        return {"title": title, "heading": "The inputs", "text": text, "stage": stage}

    def _notes(self, writer: ItemWriter) -> Iterator[str]:
        """What the picture leaves out, and the way to get it."""
        values, unknown = self.drawn.ids, self.backward.unknown
        large = [value for value in values if value.size > PICTURE_CELLS]
        if unknown or any(not value.is_known for value in large):
            lost = "values, and the gradients that depend on them," if unknown else "values"
            yield f"Some large {lost} were not kept. Run the forward pass inside `with viz.record():`."
        if self.backward.borrowed:
            yield "Leaves behind those steps show their .grad: the sum of every pass since it was cleared."
        if others := [value.name for value in values if self.backward.differs_from_grad(value)]:
            yield other_grad(others)
        if changed := [value.name for value in values if value.changed]:
            yield f"Changed in place between uses, and drawn as at the first: {listed(changed)}."
        if large:
            yield (
                f"Left out: the cells of {counted(len(large), 'tensor')} with over "
                f"{PICTURE_CELLS}. Heat maps "
                "show each block's most extreme cell. To pick cells: viz.show(loss, "
                "windows={x: np.s_[:4, :6]})."
            )
        if rest := [v for v in values if 0 < v.size <= PICTURE_CELLS and v not in self.drawn.numbered]:
            yield f"Left out, to keep the picture small: the cells of {counted(len(rest), 'small tensor')}."
        if writer.unrouted:
            steps = counted(len(writer.unrouted), "step")
            yield f"Left out: the routes of {steps}. view.routes and view.explain work them out."
        if self.shut:
            ops = counted(sum(len(part.steps) for part in self.shut), "op")
            groups = counted(len(self.shut), "group")
            yield f"Left out: {ops} in {groups} that cannot be opened. viz.describe(loss) lists every op."
        wide = [
            item for item in self.items if item.kind == "op" and len(operands_shown(item)) < len(item.inputs)
        ]
        if wide:
            shown = len(operands_shown(wide[0]))
            yield f"Left out: all but {shown} of the {len(wide[0].inputs)} operands of {wide[0].label}."


def _changes(old: Json, new: Json) -> Json:
    return {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)}
