"""The steps as a tree: modules and composites hold their ops, repeats fold, and long stretches split."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...modes import Scope
from ..sources.program import Program, Step, Value

LEVEL_ITEMS = 40  # the most that one level of the graph shows
FOLD_ROUNDS, FOLD_ITEMS = 5, 24  # a run folds from this many rounds, and this many items in all
LONGEST_ROUND = 80


@dataclass(eq=False)
class Part:
    """One op, or a group of consecutive ops."""

    kind: str  # "op", "module", "composite", "fold" or "stretch"
    label: str
    steps: list[Step]
    children: list[Part]
    path: str = ""  # of a module
    function: str = ""  # of a composite, or of a module that only calls one
    period: int = 0  # of a fold: the children in one round

    def holds(self, step: Step | None) -> bool:
        return step is not None and self.steps[0].time <= step.time <= self.steps[-1].time

    @cached_property
    def inputs(self) -> list[Value]:
        values = (value for step in self.steps for value in step.inputs)
        return [value for value in dict.fromkeys(values) if not self.holds(value.maker)]

    @cached_property
    def outputs(self) -> list[Value]:
        values = (step.output for step in self.steps)
        return [value for value in values if not value.uses or not self.holds(value.uses[-1])]

    @cached_property
    def pattern(self) -> Hashable:
        return (self.label, len(self.steps))


def outline(program: Program, fold: bool) -> Part:
    parts = _grouped([(step, step.scopes) for step in program.steps], 0, program.paths, fold)
    # A model that is nearly the whole program would make a first picture of one box, so it starts open.
    while True:
        large = [p for p in parts if p.kind == "module" and len(p.steps) > 0.6 * len(program.steps)]
        if not large or not any(child.kind != "op" for child in large[0].children):
            return Part("stretch", "graph", program.steps, _split(parts))
        k = parts.index(large[0])
        parts = [*parts[:k], *large[0].children, *parts[k + 1 :]]


def _grouped(
    steps: Sequence[tuple[Step, list[Scope]]], depth: int, paths: dict[Scope, str], fold: bool
) -> list[Part]:
    parts = []
    for scope, run in itertools.groupby(steps, lambda pair: pair[1][depth] if depth < len(pair[1]) else None):
        inside = list(run)
        if scope is None:
            parts += [Part("op", step.op.name, [step], []) for step, _ in inside]
            continue
        children = _grouped(inside, depth + 1, paths, fold)
        module = scope.module and scope.module()
        if len(inside) == 1 and not any(value.role == "parameter" for value in children[0].inputs if module):
            parts += children  # a box around one op would only hide it, unless it also holds weights
            continue
        function = "" if scope.module else scope.name
        if len(children) == 1 and children[0].kind in ("composite", "op"):  # a layer calls its function
            function = function or children[0].function or children[0].label
            children = children[0].children or children
        kind, path = ("module", paths.get(scope, "")) if scope.module else ("composite", "")
        parts.append(Part(kind, scope.name, [step for step, _ in inside], _split(children), path, function))
    return _folded(parts) if fold else parts


def _joined(kind: str, label: str, parts: list[Part], period: int = 0) -> Part:
    return Part(kind, label, [step for part in parts for step in part.steps], parts, period=period)


def _folded(parts: list[Part]) -> list[Part]:
    """Keep the first and last round of each long repeat, and put the rounds between them into one part."""
    result, done = [], 0
    for start, stop, period in _repeats([part.pattern for part in parts]):
        middle = parts[start + period : stop - period]
        fold = _joined("fold", f"× {len(middle) // period}", middle, period)
        result += [*parts[done : start + period], fold]
        done = stop - period
    return result + parts[done:]


def _repeats(patterns: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    """Runs of whole rounds that do not overlap, as (start, stop, period). Longer runs go first."""
    if len(patterns) < FOLD_ITEMS:
        return []
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(pattern, len(numbers)) for pattern in patterns])
    runs = []
    for period in range(1, min(LONGEST_ROUND, len(codes) // FOLD_ROUNDS) + 1):
        same = np.concatenate([[False], codes[period:] == codes[:-period], [False]])
        bounds = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2)
        long = bounds[bounds[:, 1] - bounds[:, 0] >= period * (FOLD_ROUNDS - 1)]
        runs += [(start, stop + period, period) for start, stop in long.tolist()]
    free, chosen = np.ones(len(codes), bool), []
    for start, stop, period in sorted(runs, key=lambda run: (run[0] - run[1], run[2])):
        left = start + np.flatnonzero(free[start:stop])
        rounds = len(left) // period
        if rounds >= FOLD_ROUNDS and rounds * period >= FOLD_ITEMS and left[-1] - left[0] == len(left) - 1:
            stop = int(left[-1]) + 1
            chosen.append((stop - rounds * period, stop, period))
            free[left] = False
    return sorted(chosen)


def _split(parts: list[Part], period: int = 1) -> list[Part]:
    """Too many parts for one level become a few stretches, each of whole rounds."""
    while len(parts) > LEVEL_ITEMS:
        size = math.ceil(len(parts) / math.ceil(len(parts) / (LEVEL_ITEMS * 0.6)) / period) * period
        runs = [parts[k : k + size] for k in range(0, len(parts), size)]
        labels = [f"ops {run[0].steps[0].time + 1}–{run[-1].steps[-1].time + 1}" for run in runs]
        parts = [
            run[0] if len(run) == 1 else _joined("stretch", label, run) for run, label in zip(runs, labels)
        ]
        period = 1
    return parts


def children_of(part: Part) -> list[Part]:
    return _split(part.children, part.period or 1)
