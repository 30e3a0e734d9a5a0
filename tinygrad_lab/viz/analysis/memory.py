"""What each op saves for backward, and how many bytes are held as the two passes run."""

import itertools
from collections import defaultdict

from ...modes import Scope
from ..sources.program import Program, Step, Value


class Memory:
    """Memory that several ops save counts once: from the first of them, until that one has run backward.

    Inside a checkpoint, what the ops read is dropped on the way forward, and held again only while
    backward is inside it. The checkpoint's inputs are held throughout.
    """

    def __init__(self, program: Program) -> None:
        steps = program.steps
        self.reads = {step: _read_values(step) for step in steps}
        self.regions: dict[Step, list[Step]] = {}
        for scope, run in itertools.groupby(steps, _checkpoint):
            members = list(run)
            self.regions.update(dict.fromkeys(members, members) if scope else {})

        sizes: dict[int, int] = defaultdict(int)
        holders: dict[int, Step] = {}  # per block of memory: the first step to keep it going forward
        again: dict[int, Step] = {}  # the same, for what is computed again
        for step in steps:
            for value, block in self.reads[step].items():
                sizes[block] = max(sizes[block], value.record.nbytes)
                region = self.regions.get(step)
                inside = region and value.maker and value.maker.time >= region[0].time
                (again if inside else holders).setdefault(block, step)
            if step.extra_bytes:
                sizes[id(step)] = step.extra_bytes
                (again if step in self.regions else holders)[id(step)] = step
            for value in self._carried_in(step):
                readers = (self.reads[user].get(value) for user in (value.maker, *value.uses) if user)
                block = next(filter(None, readers), id(value))
                sizes[block] = max(sizes[block], value.record.nbytes)
                holders.setdefault(block, step)
        again = {
            block: step for block, step in again.items() if holders.get(block, steps[-1]).time >= step.time
        }
        self.held = self._per_step(holders, sizes)
        self.redone = self._per_step(again, sizes)

        self.forward = list(itertools.accumulate(self.held[step] for step in steps))
        self.during, self.backward = [0] * len(steps), [0] * len(steps)
        for step, kept in zip(steps, self.forward):
            earlier = self.during[step.time - 1] - self.forward[step.time - 1] if self._continues(step) else 0
            self.during[step.time] = kept + earlier + self.redone[step]
            self.backward[step.time] = self.during[step.time] - self.held[step] - self.redone[step]
        self.peak = max(self.during, default=0)

    def names(self, step: Step) -> list[str]:
        """What a step saves. A kernel may also keep arrays from inside its op, which no picture shows."""
        return [value.name for value in self.reads[step]] + ["arrays of its own"] * bool(step.extra_bytes)

    def _continues(self, step: Step) -> bool:
        return step in self.regions and self.regions[step][0] is not step

    def _carried_in(self, step: Step) -> list[Value]:
        """A checkpoint keeps its inputs, whether or not a rule reads them: it will run from them again."""
        if step not in self.regions:
            return []
        first = self.regions[step][0]
        made_before = [value for value in step.inputs if value.maker and value.maker.time < first.time]
        return made_before or [
            value for value in step.inputs[:1] if step is first and value.role != "parameter"
        ]

    @staticmethod
    def _per_step(holders: dict[int, Step], sizes: dict[int, int]) -> dict[Step, int]:
        result: dict[Step, int] = defaultdict(int)
        for block, step in holders.items():
            result[step] += sizes[block]
        return result


def _read_values(step: Step) -> dict[Value, int]:
    """The values that a step's rule reads, each with the identity of its block of memory."""
    values = zip([*step.inputs, step.output], step.records, step.read)
    return {value: id(saved.block) for value, saved, read in values if read}


def _checkpoint(step: Step) -> Scope | None:
    return next((scope for scope in step.scopes if scope.name == "checkpoint" and not scope.module), None)
