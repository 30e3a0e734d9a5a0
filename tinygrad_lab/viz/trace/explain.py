"""Why one cell got its gradient, in words: what arrives, the chain rule, and a zero's cause."""

import math
from typing import Any, NamedTuple

from .._errors import TooLargeError
from .._numbers import Index, cell_name, counted, listed, precise, term
from .drawn import UNKNOWN
from .flow import NOT_SAVED, Flow, Route

LINES = 6  # arrivals written out
PATHS = 4
LONGEST_PATH = 12
MOST_CELLS = 3000  # that the search for paths visits
MOST_CAUSES = 40  # cells that the search for a zero's cause visits


class _Path(NamedTuple):
    value: float
    start: float
    cells: tuple[str, ...]
    slopes: tuple[float, ...]


def explain(flow: Flow, tensor: Any, index: Index) -> str:
    name = cell_name(flow.facts(tensor)[0], index)
    gradient = flow.gradient(tensor, index)
    if isinstance(gradient, str):
        is_unknown = gradient in (UNKNOWN, NOT_SAVED)
        return (
            f"The gradient of {name} is not known. {gradient}"
            if is_unknown
            else f"{name} has no gradient. {gradient}"
        )
    opening = f"{name} has gradient {precise(gradient)}"
    if tensor == flow.loss:
        return "\n".join([f"{opening}: the backward pass starts here.", *flow.warnings(tensor)])
    try:
        arrivals = flow.arrivals(tensor, index)
    except TooLargeError as error:
        return "\n".join([f"{opening}. {error}", *flow.warnings(tensor)])
    causes = _causes(flow, tensor, index, gradient)
    lines = [f"{opening}: {listed(causes, 3)}." if causes else f"{opening}."]
    warnings = flow.warnings(tensor)
    strongest = sorted(arrivals, key=lambda arrival: -_size(arrival[0].amount))
    lines += [_arrival(flow, *arrival, bool(warnings)) for arrival in strongest[:LINES]]
    if rest := strongest[LINES:]:
        lines.append(
            f"  {precise(sum(route.amount for route, _ in rest))} from {counted(len(rest), 'weaker route')}"
        )
    if len(arrivals) > 1 and not warnings:
        overflow = math.isinf(gradient) and all(math.isfinite(route.amount) for route, _ in arrivals)
        why = ": the sum is too large for this dtype" if overflow else ""
        lines.append(f"These {len(arrivals)} add up to {precise(gradient)}{why}.")
    if arrivals and not warnings and flow.is_cheap(tensor):
        lines += _chain_rule(flow, tensor, index, gradient)
    return "\n".join([*lines, *warnings])


def _size(x: float) -> float:
    return math.inf if math.isnan(x) else abs(x)


def _arrival(flow: Flow, route: Route, source: Any, doubtful: bool) -> str:
    incoming = flow.gradient(source, route.source)
    line = f"  {precise(route.amount)} from {cell_name(route.result, route.source)} through {route.op}"
    if not doubtful and not isinstance(incoming, str):
        line += f": its gradient {precise(incoming)} × slope {term(route.slope)}"
    return line + (f" ({route.reason})" if route.reason else "")


def _causes(flow: Flow, tensor: Any, index: Index, gradient: float) -> list[str]:
    """Follow a zero towards the loss until something explains it. Saturation also explains a near-zero."""
    causes: dict[str, str] = {}  # by reason: the first place where it was met
    waiting, seen = [(tensor, index)], {(tensor, index)}
    for _ in range(MOST_CAUSES if gradient == 0 or abs(gradient) < 1e-2 else 0):
        if not waiting:
            break
        here, cell = waiting.pop()
        place = "" if (here, cell) == (tensor, index) else f" at {cell_name(flow.facts(here)[0], cell)}"
        try:
            arrivals = flow.arrivals(here, cell)
        except TooLargeError:
            continue
        if gradient != 0:
            for route, source in sorted(arrivals, key=lambda arrival: -_size(arrival[0].amount))[:1]:
                if route.reason == "saturated":
                    return [f"almost zero, because {route.op} is saturated{place}"]
                waiting += [(source, route.source)] if flow.is_cheap(source) else []
            continue
        found = flow.silences(here, cell) if here != flow.loss else ["the starting gradient is 0"]
        if any(route.amount != 0 for route, _ in arrivals):
            found, arrivals = ["its routes cancel"], []
        for route, source in arrivals:
            if route.reason or route.slope == 0:
                found.append(
                    f"{route.reason or 'a slope of 0'} in {route.op}".replace("ReLU in relu", "ReLU")
                )
            elif flow.gradient(source, route.source) != 0:
                found.append(f"too small for this dtype after {route.op}")
            elif (source, route.source) not in seen:
                seen.add((source, route.source))
                waiting.append((source, route.source))
        for reason in found:
            causes.setdefault(reason, reason + place)
    return list(causes.values()) or (["every gradient that reaches it is 0 already"] if gradient == 0 else [])


def _chain_rule(flow: Flow, tensor: Any, index: Index, gradient: float) -> list[str]:
    known: dict[tuple[Any, Index], tuple[int, list[_Path]]] = {}

    def into(here: Any, cell: Index, depth: int) -> tuple[int, list[_Path]]:
        """How many paths lead here, and the strongest few. Long ones start at a known gradient."""
        if (here, cell) not in known:
            name = cell_name(flow.facts(here)[0], cell)
            near = (
                depth < LONGEST_PATH
                and len(known) < MOST_CELLS
                and flow.is_cheap(here)
                and not flow.warnings(here)
            )
            count, paths = 0, []
            for route, source in flow.arrivals(here, cell) if near else ():
                before, strongest = into(source, route.source, depth + 1)
                count += before
                for path in strongest:
                    value = 0 if route.slope == route.amount == 0 else path.value * route.slope
                    paths.append(_Path(value, path.start, (*path.cells, name), (*path.slopes, route.slope)))
            if not paths:
                start = flow.gradient(here, cell)
                start = math.nan if isinstance(start, str) else start
                count, paths = 1, [_Path(start, start, (name,), ())]
            known[here, cell] = count, sorted(paths, key=lambda path: -_size(path.value))[:PATHS]
        return known[here, cell]

    count, paths = into(tensor, index, 0)
    lines = [f"The chain rule, along {'its one path' if count == 1 else f'each of {count:,} paths'}:"]
    for path in paths:
        product = " × ".join(map(term, (path.start, *path.slopes)))
        lines.append(f"  {' → '.join(path.cells)}: {product} = {precise(path.value)}")
    rest = gradient - sum(path.value for path in paths)
    if count > 1 and not math.isfinite(rest):
        lines.append(
            "With ∞ or NaN about, the order of adding and multiplying matters, so paths need not add up."
        )
    elif count > len(paths):
        rest = 0 if abs(rest) < 1e-5 * abs(gradient) else rest  # mere rounding
        lines.append(f"  {counted(count - len(paths), 'weaker path')}: {precise(rest)}")
    return lines
