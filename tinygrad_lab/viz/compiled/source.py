"""The generated Python, and the line of it that does each equation."""

import re
from bisect import bisect_right
from collections import defaultdict

from ...compiler.program import Equation, Var
from ...compiler.python import Python
from ...ops.updates import Update
from .._numbers import clipped
from .passes import ends_first, fitting, name_of

ROOM = 300_000  # characters


def excerpt(source: str) -> list[tuple[int, str]]:
    """Numbered lines: all of them, or as many as fit from both ends."""
    lines = [(k, clipped(text, 240)) for k, text in enumerate(source.splitlines(), 1)]
    return fitting(ends_first(len(lines)), lines.__getitem__, ROOM)


def lines_of(python: Python) -> dict[Equation, int]:
    """The source keeps the equations' order, so each is on the next statement that names its result."""
    lines = ["", *python.source.splitlines()]
    naming: dict[str, list[int]] = defaultdict(list)
    for k, line in enumerate(lines):
        if re.match(r" {4}(?!del )\w", line):
            for name in set(re.findall(r"(?<![.\w])\w+", re.sub(r"do_check\w*\(.*", "do_check", line))):
                naming[name].append(k)
    found, last = {}, 0
    for equation in python.program.equations:
        places = naming[python.name(equation.output) if equation.outputs else "do_check"]
        k = bisect_right(places, last)
        if getattr(equation.op, "in_place", False):  # it may begin by copying what it changes
            k += k + 1 < len(places) and lines[places[k]].endswith(".copy()")
        if k < len(places):
            found[equation] = last = places[k]
    read_at: dict[Var, int] = {}
    for equation in reversed(python.program.equations):  # a view may be written out where it is read
        if equation not in found and equation.outputs and equation.output in read_at:
            found[equation] = read_at[equation.output]
        if equation in found:
            read_at.update(dict.fromkeys(equation.inputs, found[equation]))
    return found


def renamings(python: Python, lines: dict[Equation, int]) -> dict[int, str]:
    """After `matmul += b`, the source's `matmul` is the equations' `add`. These lines say so beside them."""
    return {
        line: name_of(equation.output)
        for equation, line in lines.items()
        if equation.outputs and equation.output in python.plan.reused and not isinstance(equation.op, Update)
    }
