"""From symptoms to findings: wait until one has lasted, and report its root rather than every effect."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .._numbers import listed
from .._view import View
from .readings import Graph, Step
from .symptoms import KINDS, Symptom
from .vitals import Vitals

_MOST_OF_A_KIND = 3
_EPISODE = 50  # steps; symptoms of one kind that begin closer than this are one fault
_CAUSES = ("steps too large", "exploding", "diverging")


@dataclass(eq=False)
class Finding:
    """What went wrong, in which layer (a module path; "" is the whole model), and from which step."""

    kind: str
    layer: str
    step: int
    message: str
    layers: list[str] = field(repr=False)  # all that it affects, the root first
    _play: Callable[[int], View] = field(init=False, repr=False)

    def play(self) -> View:
        """The forward and backward pass of that step, or of the nearest one that was kept."""
        return self._play(self.step)

    def __str__(self) -> str:
        return f"Step {self.step:,}, {self.kind}: {self.message}"


@dataclass
class _Suspicion:
    """One symptom in one layer, since it was first seen."""

    first: Step
    symptom: Symptom
    sightings: int = 0
    lapses: int = 0  # in a row
    is_plain: bool = False
    graph: tuple[int, Graph] | None = None  # of the first step that has one

    @property
    def has_lasted(self) -> bool:
        return self.sightings >= self.symptom.patience


def _is_plain(kind: str, suspicion: _Suspicion) -> bool:
    return suspicion.is_plain and not suspicion.lapses and (kind in _CAUSES or suspicion.first.number == 1)


class Judge:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self.labels, self.vitals, self.steps = labels, Vitals(), 0
        self.findings: list[Finding] = []
        self.graphs: dict[int, Graph] = {}  # of the steps at which findings began
        self._open: dict[str, dict[str, _Suspicion]] = {kind: {} for kind in KINDS}
        self._reported: dict[str, set[str]] = {kind: set() for kind in KINDS}
        self.is_over = False  # after a NaN, every number is a symptom

    @property
    def is_suspicious(self) -> bool:
        """Would a close look at the next step help to decide something?"""
        return any(
            layer not in self._reported[kind] and suspicion.sightings < 20
            for kind, suspicions in self._open.items()
            for layer, suspicion in suspicions.items()
            if KINDS[kind].needs_close_look or suspicion.graph is None
        )

    def troubles(self) -> list[tuple[str, str]]:
        """What is wrong at the latest step, as kinds and layers: reported already, or too plain to doubt."""
        return [
            (kind, layer)
            for kind, suspicions in self._open.items()
            for layer, suspicion in suspicions.items()
            if layer in self._reported[kind]
            or (_is_plain(kind, suspicion) and not self._is_explained(kind, suspicion))
        ]

    def add(self, step: Step) -> None:
        self.steps += 1
        self.vitals.notice(step)
        if not self.is_over:
            for name, kind in KINDS.items():
                if step.is_close or not kind.needs_close_look:
                    self._examine(name, step)
            self.is_over = bool(self._open["not finite"])
            for name, suspicions in self._open.items():
                if suspicions:
                    self._report(name, functools.partial(self._has_lasted, name))
        self.vitals.add(step)

    def conclude(self) -> None:
        """The run has ended. What was plainly wrong to its last step need not wait any longer."""
        for name in KINDS:
            self._report(name, functools.partial(_is_plain, name))

    def _examine(self, kind: str, step: Step) -> None:
        before = self._open[kind]
        began = {layer: suspicion.first for layer, suspicion in before.items()}
        symptoms = list(KINDS[kind].check(step, self.vitals, began))
        if not symptoms and not before:
            return
        now = {}
        for symptom in symptoms:
            # The layer with the largest gradient changes from step to step, within one explosion.
            known = next(iter(before.values()), None) if kind == "exploding" else before.get(symptom.layer)
            suspicion = known or _Suspicion(dataclasses.replace(step, graph=None), symptom)
            if kind != "exploding":
                suspicion.symptom = symptom
            suspicion.sightings, suspicion.lapses = suspicion.sightings + 1, 0
            suspicion.is_plain |= symptom.is_plain
            if suspicion.graph is None and step.graph and symptom.layer not in self._reported[kind]:
                suspicion.graph = step.number, step.graph
            now[suspicion.symptom.layer] = suspicion
        for layer, suspicion in before.items() if kind in _CAUSES else ():  # an unstable run swings
            if layer not in now and suspicion.lapses < 1:
                suspicion.lapses += 1
                now[layer] = suspicion
        self._open[kind] = now

    def _has_lasted(self, kind: str, suspicion: _Suspicion) -> bool:
        """What comes with a blow-up is part of it, however briefly it was seen."""
        if suspicion.has_lasted or kind not in _CAUSES:
            return suspicion.has_lasted
        blown = ["diverging", "steps too large"] if kind == "exploding" else ["diverging"]
        is_blown = any(other.has_lasted for name in blown for other in self._open[name].values())
        has_overflowed = self.is_over and bool(self._open["diverging"] or self._open["exploding"])
        return has_overflowed or (is_blown and suspicion.symptom.patience <= 10)

    def _is_explained(self, kind: str, suspicion: _Suspicion) -> bool:
        if kind == "no gradient" and suspicion.first.gradients[suspicion.symptom.layer] == 0:
            flat = self._open["dead"] or self._open["saturated"] or self._reported["saturated"]
            return bool(flat)  # flat units make exact zeros
        causes = (other for cause in KINDS[kind].explained_by for other in self._open[cause].values())
        return any(cause.is_plain for cause in causes)

    def _report(self, kind: str, is_due: Callable[[_Suspicion], bool]) -> None:
        fresh = [s for layer, s in self._open[kind].items() if layer not in self._reported[kind]]
        due = [s for s in fresh if is_due(s) and not self._is_explained(kind, s)]
        if not due:
            return
        root = min(due, key=lambda suspicion: suspicion.first.number)
        since, layers = root.first.number, [s.symptom.layer for s in (root, *due) if s is not root]
        earlier = [finding for finding in self.findings if finding.kind == kind]
        self._reported[kind] |= {root.symptom.layer, *layers}
        if earlier and (
            since - earlier[-1].step < _EPISODE or len(earlier) >= _MOST_OF_A_KIND or kind in _CAUSES
        ):
            earlier[-1].layers += [root.symptom.layer, *layers]
        else:
            message = self._message(kind, root.symptom, since, layers)
            self.findings.append(
                Finding(kind, root.symptom.layer, since, message, [root.symptom.layer, *layers])
            )
            self.findings.sort(key=lambda finding: (finding.step, list(KINDS).index(finding.kind)))
            self.graphs.update([root.graph] if root.graph else [])
        for suspicion in due:
            suspicion.graph = None

    def _message(self, kind: str, symptom: Symptom, since: int, others: list[str]) -> str:
        fact = symptom.fact.replace("{layer}", self.labels.get(symptom.layer, "the loss"))
        names = listed((self.labels[layer] for layer in others), 3)
        also = f"It also affects {names}." if others and "{layer}" in symptom.fact else ""
        cause = "" if symptom.advice else self.vitals.cause(since)
        return " ".join(filter(None, [fact, also, cause, symptom.advice or KINDS[kind].advice]))
