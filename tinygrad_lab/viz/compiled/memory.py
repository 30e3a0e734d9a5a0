"""The liveness plan as a chart's numbers: each buffer's life, and the bytes in use at each equation."""

from collections.abc import Mapping
from itertools import accumulate

from ...compiler.passes.liveness import Buffer, Plan
from ...compiler.program import Equation, Program, Var
from .._numbers import Json
from .passes import name_of, type_of

MOST_BUFFERS = 200
MOST_VALUES = 12  # named in one buffer
MOST_POINTS = 400  # along the time axis


class Usage:
    """Only what the call makes is counted: inputs and constants are there with or without a plan."""

    def __init__(self, program: Program, plan: Plan) -> None:
        self.program, self.length = program, len(program.equations)
        self.made = {var: place for place, e in enumerate(program.equations) for var in e.outputs}
        # An input is drawn only if a result is put into it, as a parameter's new value is.
        self.buffers = [b for b in dict.fromkeys(plan.buffers.values()) if b.values[-1] in self.made]
        self.buffers.sort(key=lambda buffer: (buffer.start < 0, buffer.start))
        self.own = [buffer for buffer in self.buffers if buffer.start >= 0]
        self.values = [var for buffer in self.buffers for var in buffer.values if var in self.made]

        with_plan, without = [0] * (self.length + 2), [0] * self.length
        for buffer in self.own:
            with_plan[buffer.start] += buffer.values[0].nbytes
            with_plan[buffer.end + 1] -= buffer.values[0].nbytes
        for var in self.values:  # with no plan, each has memory of its own until the call returns
            without[self.made[var]] += var.nbytes
        self.planned, self.unplanned = list(accumulate(with_plan[: self.length])), list(accumulate(without))
        self.peak, self.peak_without = max(self.planned, default=0), max(self.unplanned, default=0)

    def drawn(self) -> list[Buffer]:
        """The largest, and of equally large ones those that are used most often."""
        ranked = sorted(self.buffers, key=lambda buffer: (-buffer.values[0].nbytes, -len(buffer.values)))
        fitting = set(ranked[:MOST_BUFFERS])
        return [buffer for buffer in self.buffers if buffer in fitting]

    def points(self) -> list[int]:
        """The places that the chart stops at. In a long program, the fullest one of each stretch."""
        stretch = max(1, -(-self.length // MOST_POINTS))
        starts = range(0, self.length, stretch)
        return [max(range(k, min(k + stretch, self.length)), key=self.planned.__getitem__) for k in starts]

    def bar(self, buffer: Buffer, lines: Mapping[Equation, int]) -> Json:
        def held(var: Var) -> Json:
            if var not in self.made:
                return {"name": name_of(var), "start": -1, "phase": "input", "line": None}
            start = self.made[var]
            maker = self.program.equations[start]
            return {"name": name_of(var), "start": start, "phase": maker.phase, "line": lines.get(maker)}

        first, values = buffer.values[0], [held(var) for var in buffer.values[:MOST_VALUES]]
        if len(buffer.values) > MOST_VALUES:
            values[-1]["name"] = f"{len(buffer.values) - MOST_VALUES + 1:,} more values"
        return {
            "bytes": None if first.dtype == object else first.nbytes,
            "type": type_of(first),
            "values": values,
            "end": buffer.end,
        }
