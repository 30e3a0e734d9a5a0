"""What a pass did, as a listing: the lines that went, those that came, and those that stayed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ...compiler.program import Equation, Program, Var
from .._numbers import Json, clipped
from ..render.html import dumps


class Line(NamedTuple):
    equation: Equation
    fate: Literal["stayed", "went", "came"]
    reason: str = ""
    former: tuple[Var, ...] = ()  # its inputs before the pass, if it stayed


def changes(before: Program, after: Program) -> list[Line]:
    """Without the lines that went, this is `after`. Without those that came, it is `before`."""
    old = {equation.number: equation for equation in before.equations}
    staying = (old.keys() & {equation.number for equation in after.equations}) - after.reasons.keys()

    def gone(equations: Sequence[Equation]) -> Iterator[Line]:
        return (Line(e, "went", after.reasons.get(e.number, "")) for e in equations)

    lines: list[Line] = []
    went, came = _ahead_of(staying, before), _ahead_of(staying, after)
    for equation in [*(e for e in after.equations if e.number in staying), None]:
        number = None if equation is None else equation.number
        lines += gone(went.pop(number, []))
        lines += (Line(e, "came", after.reasons.get(e.number, "")) for e in came.pop(number, []))
        if equation is not None:
            lines.append(Line(equation, "stayed", former=old[equation.number].inputs))
    return lines


def _ahead_of(staying: set[int], program: Program) -> dict[int | None, list[Equation]]:
    """For each equation that stays, the changed ones just before it. None stands for the program's end."""
    runs: dict[int | None, list[Equation]] = {}
    run: list[Equation] = []
    for equation in program.equations:
        if equation.number in staying:
            runs[equation.number], run = runs.get(equation.number, []) + run, []
        else:
            run.append(equation)
    return {**runs, None: run}


def ends_first(count: int) -> list[int]:
    """0 to count − 1, from both ends inwards: the order in which a long listing's lines are let in."""
    return sorted(range(count), key=lambda k: min(k, count - 1 - k))


def changes_first(lines: Sequence[Line]) -> list[int]:
    """Each change with its neighbours, and then the rest."""
    order = ends_first(len(lines))
    near = [j for k in order if lines[k].fate != "stayed" for j in (k, k + 1, k - 1) if 0 <= j < len(lines)]
    return list(dict.fromkeys([*near, *order]))


def fitting(order: Iterable[int], make: Callable[[int], Json], room: int) -> list[Json]:
    """Let items in, in this order, until they fill so many characters. They come back sorted by place."""
    items = {}
    for k in order:
        item = make(k)
        if (room := room - len(dumps(item))) < 0:
            break
        items[k] = item
    return [items[k] for k in sorted(items)]


def name_of(var: Var) -> str:
    """A parameter's path says most at its end, as in `weight` and `bias`."""
    name = str(var)
    return name if len(name) <= 60 else f"{name[:20]}…{name[-39:]}"


def type_of(var: Var) -> str:
    """What a kernel keeps for its gradient is no array, so it has no shape to tell."""
    return "kept" if var.dtype == object else f"{var.dtype}{list(var.shape)}"


def _few(words: list[str], most: int = 8) -> list[str]:
    return words if len(words) <= most else [*words[: most - 1], f"… {len(words) - most + 1:,} more"]


def row_of(line: Line, place: int, source_line: int | None) -> Json:
    equation = line.equation
    former = dict(enumerate(line.former))
    return {
        "place": place,
        "line": source_line,
        "phase": equation.phase,
        "fate": line.fate,
        "reason": clipped(line.reason, 60),
        "results": ", ".join(_few([name_of(var) for var in equation.outputs])),
        "op": clipped(equation.op.name, 40),
        "operands": _few([name_of(var) for var in equation.inputs]),
        "rewired": [k for k, var in enumerate(equation.inputs[:7]) if str(former.get(k, var)) != str(var)],
        "type": type_of(equation.output) if equation.outputs else "",
    }
