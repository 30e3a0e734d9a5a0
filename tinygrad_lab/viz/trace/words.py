"""What the player says about one step: sentences about these very numbers, and tags on single cells."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.op import Op
from ...tensors.pictures import PICTURE_CELLS
from .._numbers import bracketed, cell_name, clipped, listed, precise, short, spelled, term, unravel
from ..analysis.backward import Backward
from ..analysis.probe import Link
from ..sources.program import Step, Value
from ..sources.rules import call_rule, fitted, float_operands
from .cells import norm
from .schema import Check, Facts, PartName, Told

_TIE_OUTCOMES = {
    "first": "the first takes all of the gradient, and the other gets 0 although it equals the result",
    "last": "the last takes all of the gradient, and the other gets 0 although it equals the result",
    "split": "the tied cells share the gradient equally",
    "all": "each tied cell gets the whole gradient",
}
_OBVIOUS = ("lost a m", "lost a tie", "not selected", "cut off", "bound not reached")


def not_linear(op: str) -> str:
    return f"The rule of {op} is not linear in g, as every true gradient rule is. Its routes do not add up."


def other_grad(names: list[str]) -> str:
    return (
        f"The .grad of {listed(names)} is not the gradient drawn here: it holds other passes too, or was "
        "clipped, or backward ran with another starting gradient or other hooks."
    )


def name_cell(value: Value, cell: int) -> str:
    return cell_name(value.name, unravel(cell, value.shape))


def name_cells(value: Value, cells: Any) -> str:
    named = [name_cell(value, cell) for cell in cells[:4]]
    return listed(named if len(cells) <= 4 else [*named[:3], f"{len(cells) - 3:,} more"])


def tied_cells(step: Step, op: Op) -> dict[int, list[int]]:
    """Per operand, the cells whose share depends on the tie rule."""
    if not op.ties or not step.complete:
        return {}
    operands, ones = float_operands(step), np.ones(step.output.shape, step.output.dtype)

    def shares(rule: str) -> list[np.ndarray]:
        results = call_rule(step, op.with_ties(rule), operands, ones, step.arrays)
        return [fitted(step, i, result) for i, result in zip(operands, results)]

    rules = zip(operands, shares("first"), shares("last"), shares("all"))
    tied = {
        i: np.flatnonzero((np.abs(every - first) > 0) | (np.abs(every - last) > 0)).tolist()
        for i, first, last, every in rules
    }
    return {i: cells for i, cells in tied.items() if cells}


class Findings(NamedTuple):
    """What running and probing a step's rule has shown."""

    step: Step
    op: Op  # under the tie rule of this pass
    sent: dict[int, np.ndarray]
    links: list[Link]
    whole: bool  # are these all its routes, and not only those of a window?
    nonlinear: bool


class Remark(NamedTuple):
    """A tag on a cell of a value, whether or not that cell is drawn."""

    value: Value
    cell: int
    part: PartName
    kind: str
    text: str = ""


class Narration(NamedTuple):
    told: Told
    tags: Sequence[Remark] = ()
    focus: tuple[Value, int] | None = None


def _operand_names(step: Step) -> list[str]:
    """As short as still tells them apart."""
    full = [value.name for value in step.inputs]
    brief = [v.name.rpartition(".")[2] if v.role == "parameter" else v.name for v in step.inputs]
    choices = ([clipped(name, 24) for name in brief], brief, full)
    return next([*map(bracketed, names)] for names in choices if len(set(names)) >= len(set(full)))


class Narrator:
    def __init__(self, findings: Findings, backward: Backward) -> None:
        self.step, self.op, self.sent, self.links, self.whole, self.nonlinear = findings
        self.backward, step = backward, findings.step
        self.grad = backward.gradient(step.output)
        is_small = all(value.size <= PICTURE_CELLS for value in step.inputs)  # a large one has its causes
        self.tied = tied_cells(step, self.op) if self.sent and (is_small or self.links) else {}
        self.names = _operand_names(step)
        self.arrivals: dict[tuple[Value, int], list[Link]] = defaultdict(list)
        for link in self.links:
            if link.operand in self.sent:
                self.arrivals[step.inputs[link.operand], link.target].append(link)
        sources = {link.source for link in self.links}
        traced = self.whole and not self.nonlinear  # a rule that ignores g sends gradient along no route
        self.dropped = [
            cell
            for cell in range(step.output.size if traced and step.span == 1 else 0)
            if cell not in sources
        ]
        self.filled = [
            (value, cell)
            for value in dict.fromkeys(step.inputs[i] for i in self.sent if traced)
            for cell in range(value.size)
            if (value, cell) not in self.arrivals
        ]

    def traits(self) -> Facts:
        """What the player needs to choose a way of writing this step's arithmetic."""
        look, has_two_factors = self.op.look, len(set(self.step.inputs[:2])) == 2
        is_sum = look.products and self.whole and has_two_factors and any(k.operand == 0 for k in self.links)
        traits = Facts(products=is_sum, jacobian=look.coupled and self.whole, nonlinear=self.nonlinear)
        return {**traits, "ties": self.op.ties} if self.op.ties and self.tied else traits

    def forward(self) -> Narration:
        step, output = self.step, self.step.output
        formula = step.fill(self.op.formula, self.names) or f"{self.op.name}({', '.join(self.names)})"
        shapes = listed(
            f"{value.name} {value.shape}" for value in dict.fromkeys(step.inputs) if value.role != "number"
        )
        text = [f"From {shapes} comes {output.name}, of shape {output.shape}."]
        if (
            output.array is not None
            and output.size == 1
            and all(value.size == 1 for value in step.inputs)
            and step.complete
        ):
            numbers = [bracketed(spelled(array)) for array in step.arrays[:-1] if array is not None]
            working = step.fill(self.op.formula, numbers) or output.name
            joint = "gives" if re.search("[a-z] [^Σ]", working) else "="  # not "3, but at most 2 = 2"
            text = [f"With these numbers: {working} {joint} {spelled(output.array)}."]
        text += [
            f"{value.name} is broadcast: each of its cells is used {output.size // value.size} times."
            for value in self._broadcast()
        ]
        text += (
            [f"{self._tie_places()}: either choice gives the same value, but not the same gradient."]
            if self.tied
            else []
        )
        text += (
            [f"{name_cells(output, self.dropped)} came from no cell with a gradient."] if self.dropped else []
        )
        text += (
            [f"The result does not use {listed(name_cell(*cell) for cell in self.filled)}."]
            if self.filled
            else []
        )
        if output.array is not None and np.isnan(output.array).any():
            text.append(f"The result is NaN at {name_cells(output, np.flatnonzero(np.isnan(output.array)))}.")
        tags = [*self._tie_tags(), *(Remark(output, cell, "value", "border") for cell in self.dropped)]
        tags += [Remark(value, cell, "value", "border") for value, cell in self.filled]
        busiest = max({link.source for link in self.links}, key=self._fan_in().__getitem__, default=None)
        focus = (
            None
            if busiest is None or (not output.shape and len(self.links) <= 2 and text[0][0] == "W")
            else (output, busiest)
        )
        left = (
            ""
            if formula.replace("·", "*").replace("−", "-") == output.name.replace("−", "-")
            else f"{output.name} = "
        )
        return Narration({"formulas": [left + formula], "text": " ".join(text)}, tags, focus)

    def _fan_in(self) -> dict[int, tuple[int, int]]:
        counts: dict[int, int] = defaultdict(int)
        for link in self.links:
            counts[link.source] += 1
        return {source: (count, -source) for source, count in counts.items()}

    def _broadcast(self) -> list[Value]:
        values = dict.fromkeys(self.step.inputs if self.op.elementwise else ())
        return [
            value for value in values if 0 < value.size < self.step.output.size and value.role != "number"
        ]

    def back(self) -> Narration:
        step = self.step
        rules = [
            (self.names[i], self.op.rules[i])
            for i in step.wanted
            if i < len(self.op.rules) and self.op.rules[i]
        ]
        sums = {
            name: [step.fill(rule, self.names) for other, rule in rules if other == name]
            for name, _ in rules[:4]
        }
        formulas = [f"∂L/∂{name} = {' + '.join(terms).replace('+ −', '− ')}" for name, terms in sums.items()]
        text = [*self._idea(), *self._observations()]
        tags = [*self._tie_tags(), *self._sum_tags()]
        for _, pairs in itertools.groupby(enumerate(self.dropped), lambda pair: pair[1] - pair[0]):
            run = [cell for _, cell in pairs]  # neighbours share one label
            tags += [
                Remark(step.output, cell, "grad", "dropped", "dropped" * (cell == run[(len(run) - 1) // 2]))
                for cell in run
            ]
        tags += [Remark(value, cell, "grad", "filled") for value, cell in self.filled]
        focus = self._focus()
        working = self.working(*focus) if focus and focus[0] is not step.output else ""
        told = Told(
            formulas=formulas, text=" ".join(filter(None, text)), check=self._check(), working=working
        )
        return Narration(told, tags, focus)

    def _idea(self) -> Iterable[str]:
        """The op's own words, about only those operands that get a gradient."""
        step, op, wanted = self.step, self.op, self.step.wanted
        constants = [i for i, reads in enumerate(op.reads) if reads is not None and i not in wanted]
        if constants and max(wanted) < len(op.each):
            yield from dict.fromkeys(step.fill(op.each[i], self.names) for i in wanted)
        else:
            yield step.fill(op.sentence, self.names)
            if constants and op.sentence:
                asked = list(dict.fromkeys(self.names[i] for i in wanted))
                yield f"Here only {listed(asked)} {'need' if asked[1:] else 'needs'} a gradient."
        for value in dict.fromkeys(step.inputs[i] for i in wanted):
            if (uses := step.inputs.count(value)) > 1:
                yield f"{value.name} is used {uses} times here, and gets the sum."

    def _observations(self) -> Iterable[str]:
        step = self.step
        if self.grad is None or not self.sent:
            if why := next(filter(None, map(self.backward.unknown.get, step.inputs)), ""):
                yield f"The gradient here is not known. {why}"
            elif self.backward.stopped_at is None or step.time > self.backward.stopped_at:
                yield "No gradient came here." if self.grad is None else "The rule returns no gradient."
            return
        if self.tied and self.op.ties:
            outcome = _TIE_OUTCOMES[self.op.ties]
            yield (
                f"{self._tie_places()}: "
                + (
                    outcome
                    if self.op.elementwise
                    else outcome.replace(
                        "other gets 0 although it equals", "others get 0 although they equal"
                    )
                )
                + "."
            )
        blocked: dict[str, list[str]] = defaultdict(list)
        for (value, cell), links in self.arrivals.items():
            if all(link.reason for link in links) and not str(links[0].reason).startswith(_OBVIOUS):
                blocked[str(links[0].reason)].append(name_cell(value, cell))
        for reason, cells in blocked.items():
            amount = "Almost nothing" if reason == "saturated" else "Nothing"
            yield f"{amount} reaches {listed(cells)}: {reason}."
        if self.dropped:
            amounts = (
                f"{precise(self.grad.flat[cell])} at {name_cell(step.output, cell)}" for cell in self.dropped
            )
            yield f"Dropped here: {listed(amounts)}."
        if self.filled:
            yield f"Zeros come back to {listed(name_cell(*cell) for cell in self.filled)}."
        for value in self._broadcast():
            if value.needs_grad:
                copies = step.output.size // value.size
                yield f"{value.name} was broadcast, so each of its cells adds up {copies} gradients."
        met = [v.name for v in dict.fromkeys(step.inputs) if self._earlier(v) is not None]
        if met:
            yield f"Gradients meet at {listed(met)}: this one adds to what a later step sent."
        if step.output in self.backward.hooked:
            who = self.backward.program.hook_name.capitalize()
            yield f"{who} changed the gradient of {step.output.name} on its way in."
        if not self.whole:
            leaving = listed(f"{norm(sent)} to {step.inputs[i].name}" for i, sent in self.sent.items())
            yield f"A gradient of norm {norm(self.grad)} comes in, and the rule sends {leaving}."

    def _tie_places(self) -> str:
        i = max(self.tied, key=lambda i: self.step.inputs[i].size)
        value, cells = self.step.inputs[i], self.tied[i]
        if not self.op.elementwise:
            return f"{name_cells(value, cells)} tie"
        if not value.shape:
            return "This is a tie"
        places = (unravel(cell, value.shape) for cell in cells[:200])
        written = listed(str(index[0]) if len(index) == 1 else cell_name("", index) for index in places)
        written = written if len(cells) <= 200 else f"{len(cells):,} in all"
        return f"Position {written} is a tie" if len(cells) == 1 else f"Positions {written} are ties"

    def _tie_tags(self) -> list[Remark]:
        return [
            Remark(self.step.inputs[i], cell, "value", "tie", "tie")
            for i, cells in self.tied.items()
            for cell in cells[:256]
        ]

    def _earlier(self, value: Value) -> np.ndarray | None:
        """The gradient that a value had before this step ran backward."""
        return self.backward.gradient(value, self.step.time + self.step.span)

    def _terms(self, value: Value, cell: int) -> list[float]:
        earlier = self._earlier(value)
        arriving = [link.amount for link in self.arrivals[value, cell] if link.amount != 0]
        return ([] if earlier is None or earlier.flat[cell] == 0 else [float(earlier.flat[cell])]) + arriving

    def _sum_tags(self) -> list[Remark]:
        tied = {(self.step.inputs[i], cell) for i, cells in self.tied.items() for cell in cells}
        tags = []
        for value, cell in self.arrivals if self.whole and not self.nonlinear else ():
            terms = self._terms(value, cell)
            text = "+".join(map(short, terms)).replace("+−", "−")
            if len(terms) > 1 and (value, cell) not in tied and len(text) <= (7 if value.size > 1 else 14):
                tags.append(Remark(value, cell, "grad", "sum", text))
        return tags

    def _focus(self) -> tuple[Value, int] | None:
        """The cell that shows the idea best: where most gradients meet, or a result with its whole window."""
        if not self.arrivals or self.grad is None:
            return None
        grad, fault = self.grad, self.backward.fault
        if fault and fault.step is self.step and fault.value and fault.cell is not None:
            broken = (
                fault.value,
                int(np.ravel_multi_index(fault.cell, fault.value.shape)) if fault.cell else 0,
            )
            if broken in self.arrivals:
                return broken
        # Where a few results fan out to many cells, as in a sum, the idea is in one result's routes.
        fans_out = len(self.links) == len(self.arrivals) > max(6, 2 * self.step.output.size) and not self.tied
        if (
            self.op.look.products
            or (fans_out and not self.filled)
            or (self.op.look.windows and not self.tied)
        ):
            return self.step.output, min(
                {link.source for link in self.links}, key=lambda cell: (grad.flat[cell] == 0, cell)
            )

        if self.op.look.windows:
            tied = {(i, cell) for i, cells in self.tied.items() for cell in cells}
            return self.step.output, next(
                (k.source for k in self.links if (k.operand, k.target) in tied), self.links[0].source
            )

        def interest(key: tuple[Value, int]) -> tuple[bool, int, bool, bool]:
            links = self.arrivals[key]
            lost = any(link.reason == "lost a tie" for link in links)
            return (
                lost,
                len(self._terms(*key)),
                any(link.slope not in (0, 1) for link in links),
                any(link.amount for link in links),
            )

        return max(self.arrivals, key=interest)

    def working(self, value: Value, cell: int) -> str:
        """The arithmetic of one cell, for saved pictures. The player writes it for any cell."""
        total, earlier = self.backward.gradient(value, self.step.time), self._earlier(value)
        if self.grad is None or total is None:  # another use of the value could not be asked
            return ""
        links, grad = self.arrivals[value, cell], self.grad
        terms = [] if earlier is None else [f"{term(earlier.flat[cell])} from before"]
        terms += [
            term(grad.flat[link.source]) + ("" if link.slope == 1 else f" × {term(link.slope)}")
            for link in links
        ]
        if terms == [term(total.flat[cell])]:
            return ""
        shown = self.whole and not self.nonlinear and len(terms) <= 6
        steps = f"{' + '.join(terms)} = " if shown and value not in self.backward.hooked else ""
        return f"∂L/∂{name_cell(value, cell)} = {steps}{precise(total.flat[cell])}"

    def _check(self) -> Check | None:
        if self.nonlinear:
            return {"ok": False, "text": not_linear(self.op.name)}
        if self.grad is None or not self.sent or not self.whole or not np.isfinite(self.grad).all():
            return None
        if self.op.look.shift_invariant:
            total = float(self.sent[0].sum())
            zero = abs(total) <= 1e-3 * float(np.abs(self.grad).sum())
            return (
                {"ok": True, "text": "The gradients sum to 0: shifting every input alike changes nothing."}
                if zero
                else None
            )
        if not self.op.ties or (self.step.span > 1 and not self.op.look.windows):
            return None
        shares = np.bincount(
            [link.source for link in self.links], [link.slope for link in self.links], self.grad.size
        )
        operands = sorted({link.operand for link in self.links})
        sums = [sum(link.amount for link in self.links if link.operand == i) for i in operands]
        out = " + ".join(map(term if len(sums) > 1 else precise, sums))
        account = f"{precise(float(self.grad.sum()))} in, {out} out."
        account += "" if set(operands) <= set(self.sent) else " A constant's share is discarded."
        if np.allclose(shares, 1, atol=1e-2):
            return {"ok": True, "text": f"Conserved: {account}"}
        return {"ok": False, "text": f"Not conserved: {account} “{self.op.ties}” is no subgradient."}
