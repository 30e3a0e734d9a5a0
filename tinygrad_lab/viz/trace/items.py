"""The entry of each op or closed group in a trace: its routes, and its forward and backward step."""

import itertools
from typing import NamedTuple

from .._numbers import counted, in_bytes, listed
from ..analysis.backward import Backward
from ..analysis.chain import as_one_step
from ..analysis.memory import Memory
from ..analysis.outline import Part
from ..analysis.probe import Link, Probe, is_linear
from ..sources.program import Step
from ..sources.rules import call_rule, fitted
from . import cards, closeups, groups
from .drawn import Drawn
from .levels import operands_shown, results_shown
from .schema import Facts, Held, Item, Side, Source
from .words import Findings, Narration, Narrator

ROUTE_BUDGET = 30_000
PROBE_BUDGET = 5_000  # output cells that are probed, times the ops that each probe runs


class _Probed(NamedTuple):
    step: Step
    probe: Probe
    links: list[Link]


class ItemWriter:
    """Writes the items of one backward pass. The budgets go to those that it is asked for first."""

    def __init__(
        self,
        backward: Backward,
        drawn: Drawn,
        memory: Memory,
        opens: dict[Part, int],
    ) -> None:
        self.backward, self.drawn, self.memory, self.opens = backward, drawn, memory, opens
        self.routes_left, self.probes_left = ROUTE_BUDGET, PROBE_BUDGET
        self.unrouted: list[Part] = []  # for lack of budget
        self.refused: list[str] = []  # the ops whose rules raise when they are probed

    def entry(self, item: Part) -> Item:
        first, last, ids = item.steps[0], item.steps[-1], self.drawn.ids
        probed, is_op, opens = self._route(item), item.kind == "op", item in self.opens
        routed = closeups.with_tables(self.drawn, probed.step, probed.links) if probed else None
        narrator = Narrator(self._findings(item, probed), self.backward) if probed or is_op else None
        facts = self._facts(narrator, probed) if narrator else Facts()
        if routed:
            facts["routes"] = routed.tables
        if not is_op:
            button = f"Open its {counted(len(item.steps), 'op')}" if first is not last else "Open it"
            facts.update({"level": self.opens.get(item), "path": item.path, "opens": button})
        label = _op_label(first) if is_op else groups.title(item)
        forward, back = self._narrations(item, narrator)
        return {
            "kind": item.kind,
            "label": label,
            "time": [first.time, last.time],
            "inputs": [ids[v] for v in (first.inputs if first is last else item.inputs) if v in ids],
            "outputs": [ids[value] for value in results_shown(item)],
            "source": _source(item),
            "pill": cards.pill(label, None if is_op else groups.detail(item, opens)),
            **facts,
            "forward": self._side(item, forward, False, routed),
            "backward": self._side(item, back, True, routed),
        }

    def _facts(self, narrator: Narrator, probed: _Probed | None) -> Facts:
        silent = {
            f"{self.drawn.ids[value]}:{cell}": probed.probe.silence(probed.step.inputs.index(value), cell)
            for value, cell in narrator.filled
            if probed
        }
        return {**narrator.traits(), "op": narrator.op.name, "whole": narrator.whole, "silent": silent}

    def _narrations(self, item: Part, narrator: Narrator | None) -> tuple[Narration, Narration]:
        if narrator is None:
            forward, back = (Narration({"formulas": [], "text": ""}) for _ in range(2))
        else:
            forward, back = narrator.forward(), narrator.back()
        if narrator is None or len(item.steps) > 1:  # a layer of one op is told as that op
            summary = groups.summary(item, item in self.opens)
            is_routed = narrator and narrator.whole and narrator.sent
            flow = back.told["text"] if is_routed else groups.flow(item, self.backward)
            forward.told.update({"formulas": [], "text": f"{groups.purpose(item)} {summary}".strip()})
            back.told["text"] = f"{groups.idea(item) or summary} {flow}".strip()
            back.told["rounds"] = groups.rounds(item, self.backward.gradient)
            forward.told["rounds"] = groups.rounds(item, lambda value: value.array)
        return forward, back

    def _route(self, item: Part) -> _Probed | None:
        """An item's routes between the cells that are drawn."""
        shown = operands_shown(item, close_up=True)
        sources = self.drawn.cells(item.outputs[0])
        if not sources or not any(map(self.drawn.cells, shown)) or item.steps[0] not in self.backward.sent:
            return None
        ends = (*shown, item.outputs[0])
        if any(map(self.drawn.is_large, ends)) and not any(value in self.drawn.windows for value in ends):
            return None  # it has a lens instead
        step = item.steps[0] if item.kind == "op" else as_one_step(item, self.backward)
        grad = self.backward.gradient(item.outputs[0])
        if step is None or grad is None:
            return None
        cost = (
            len(sources)
            * len(item.steps)
            * (1 + len(step.inputs) // 4 + max(v.size for v in step.inputs) // 20_000)
        )
        links = None
        if cost <= self.probes_left:
            self.probes_left -= cost
            try:
                probe = Probe(step, self.backward.op(step), grad)
                visible = {
                    i: self.drawn.cells(step.inputs[i])
                    for i in probe.operands
                    if item.kind == "op" or step.inputs[i] in shown
                }
                links = probe.links_among(sources, visible, self.routes_left)
            except Exception:  # a user's rule may refuse the probes' gradients; its real result is drawn
                self.refused += [step.op.name] * (item.kind == "op")
                return None
        if links is None:
            self.unrouted.append(item)
            return None
        self.routes_left -= len(links)
        return _Probed(step, probe, links)

    def _findings(self, item: Part, routed: _Probed | None) -> Findings:
        step = routed.step if routed else item.steps[0]
        op, sent = self.backward.op(step), self.backward.amounts(step)
        if routed is None:
            return Findings(step, op, sent, [], whole=False, nonlinear=False)
        probe = routed.probe
        if item.kind != "op":
            wanted = [i for i in step.wanted if step.inputs[i] in operands_shown(item, close_up=True)]
            sent = {
                i: fitted(step, i, result)
                for i, result in zip(wanted, call_rule(step, op, wanted, probe.grad))
            }
        whole = all(map(self.drawn.is_whole, (step.output, *(step.inputs[i] for i in sent))))
        return Findings(
            step, op, sent, routed.links, whole, whole and not is_linear(step, routed.links, probe.grad, sent)
        )

    def _side(self, item: Part, narration: Narration, backward: bool, routed: closeups.Routed | None) -> Side:
        """The forward or backward step of an item: its words, its close-up and its memory."""
        drawn = closeups.close_up(self.drawn, item, narration, backward, routed)
        return {**narration.told, **drawn, **self._held(item, backward)}

    def _held(self, item: Part, backward: bool) -> Held:
        memory, first, last = self.memory, item.steps[0], item.steps[-1]
        held, redone = (sum(sizes[step] for step in item.steps) for sizes in (memory.held, memory.redone))
        read = listed(memory.names(first)) if item.kind == "op" else ""
        if backward:
            words = [f"Reads {read}." if read else "Reads no saved values." if item.kind == "op" else ""]
            words += [f"Computes {in_bytes(redone)} again, for the checkpoint."] if redone else []
            words += [f"Releases {in_bytes(held + redone)}."] if held or redone else []
            peak = max(memory.during[first.time : last.time + 1])
            return {"memory": " ".join(words).strip(), "live": memory.backward[first.time], "peak": peak}
        text = f"Saves {read or 'values'} for backward: {in_bytes(held) if held else 'held already'}."
        if redone:
            text = f"The checkpoint keeps {in_bytes(held)}, and drops {in_bytes(redone)} until backward."
        elif not read and not held:
            text = "Saves nothing for backward."
        return {"memory": text, "live": memory.forward[last.time], "peak": memory.forward[last.time]}


def _source(item: Part) -> Source | None:
    """The innermost line that the whole item ran under: for a module, the line that called it."""
    first, last = item.steps[0].kept, item.steps[-1].kept
    if first is None or last is None:
        return None
    shared = [
        a for a, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first.lines, last.lines))
    ]
    code, where = (shared if shared and item.kind not in ("fold", "stretch") else last.lines)[-1]
    return {"code": code, "where": where} if code else None


def _op_label(step: Step) -> str:
    """A plain number is written in its op's pill, and gets no card."""
    numbers = [value.name for value in step.inputs if value.role == "number"]
    if step.op.look.ordered and step.inputs[0].role == "number":  # "sub 1" would read as x − 1
        return step.fill(step.op.formula, [numbers[0], "…"])
    return " ".join([step.op.name, *numbers[:2]])
