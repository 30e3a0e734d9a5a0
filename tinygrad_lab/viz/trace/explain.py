"""A gradient in words. For a cell: what arrives, and the chain rule. For a tensor: its size and causes."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._errors import NotKnown, TooLargeError
from .._numbers import Index, bracketed, cell_name, counted, listed, percent, precise, term
from ..analysis.cause import ROUND_OFF, advice
from .drawn import Drawn
from .flow import NOT_SAVED, Arrival, Flow, LiveFlow, Route

_CAUSE_CELLS = 30_000_000
LINES = 6  # arrivals written out
PATHS = 4
LONGEST_PATH = 12
MOST_CELLS = 3000  # that the search for paths visits
CAUSES = 8  # written out


class _Path(NamedTuple):
    value: float
    start: float
    cells: tuple[str, ...]
    slopes: tuple[float, ...]


def explain_whole(flow: Flow, tensor: Any) -> str:
    (name, shape), shares = flow.facts(tensor), flow.shares(tensor)
    lines = [f"{name} has shape {shape}. {flow.summary(tensor)}"]
    if isinstance(shares, str):
        lines += [] if shares in lines[0] else [f"The causes of any zeros are not known. {shares}"]
    elif shares:
        lines += _cause_lines(shares, math.prod(shape), flow.dead_units(tensor))
    else:
        lines.append("No cell's gradient is 0, NaN or infinite.")
    return "\n".join([*lines, *(note for note in flow.warnings(tensor) if note not in lines[-1])])


def _cause_lines(shares: dict[str, float], size: int, dead_units: dict[str, tuple[int, int]]) -> list[str]:
    count = round(sum(shares.values()) * size)
    lines, said = [f"In {count:,} of its {size:,} cells it is lost or spoilt:"], {""}
    for words, share in list(shares.items())[:CAUSES]:
        lines.append(f"  {percent(share, 1 + (share < 0.1))}: {words}.")
        if words in dead_units:
            lines[-1] += " Units that are off for every sample: {:,} of {:,}.".format(*dead_units[words])
        if advice(words) not in said:
            said.add(advice(words))
            lines.append(f"    {advice(words)}")
    if rest := list(shares.values())[CAUSES:]:
        lines.append(f"  {percent(sum(rest), 2)}: {counted(len(rest), 'rarer cause')}.")
    return lines


def explain(flow: Flow, tensor: Any, index: Index) -> str:
    name = cell_name(flow.facts(tensor)[0], index)
    gradient = flow.gradient(tensor, index)
    if isinstance(gradient, str):
        is_unknown = gradient.startswith((NotKnown.START, NOT_SAVED))
        return (
            f"The gradient of {name} is not known. {gradient}"
            if is_unknown
            else f"{name} has no gradient. {gradient}"
        )
    opening = f"{name} has gradient {precise(gradient)}"
    if tensor == flow.loss:
        return "\n".join([f"{opening}: the backward pass starts here.", *flow.warnings(tensor)])
    if cause := flow.cause(tensor, index) or _nearly_flat(flow, tensor, index, gradient):
        opening += f": {cause}"
    try:
        arrivals = flow.arrivals(tensor, index)
    except TooLargeError as error:
        return "\n".join([f"{opening}. {error}", *flow.warnings(tensor)])
    lines, warnings = [f"{opening}."], flow.warnings(tensor)
    strongest = sorted(arrivals, key=lambda arrival: -_size(arrival[0].amount))
    lines += [_arrival(flow, *arrival, bool(warnings)) for arrival in strongest[:LINES]]
    if rest := strongest[LINES:]:
        lines.append(
            f"  {precise(sum(route.amount for route, _ in rest))} from {counted(len(rest), 'weaker route')}"
        )
    if len(arrivals) > 1 and not warnings:
        overflow = math.isinf(gradient) and all(math.isfinite(route.amount) for route, _ in arrivals)
        why = ": the sum is too large for this dtype" if overflow else ""
        lines.append(f"These {len(arrivals):,} add up to {precise(gradient)}{why}.")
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


def _nearly_flat(flow: Flow, tensor: Any, index: Index, gradient: float) -> str | None:
    """Saturation also explains a gradient that is almost 0. Look for it along the strongest path."""
    here, cell = tensor, index
    for _ in range(LONGEST_PATH * 3 if 0 < abs(gradient) < 1e-2 else 0):
        try:
            route, source = max(flow.arrivals(here, cell), key=lambda arrival: _size(arrival[0].amount))
        except (TooLargeError, ValueError):  # too many routes, or none
            break
        if route.reason == "saturated":
            place = "" if here == tensor else f" at {cell_name(flow.facts(here)[0], cell)}"
            return f"almost zero, because {route.op} is saturated{place}"
        if not flow.is_cheap(source):
            break
        here, cell = source, route.source
    return None


def _known_arrivals(flow: Flow, tensor: Any, index: Index) -> list[Arrival]:
    try:
        return flow.arrivals(tensor, index)
    except TooLargeError:
        return []


def _chain_rule(flow: Flow, tensor: Any, index: Index, gradient: float) -> list[str]:
    known: dict[tuple[Any, Index], tuple[int, list[_Path]]] = {}
    partway: list[str] = []  # the cells where the search stopped, although gradient came to them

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
            for route, source in _known_arrivals(flow, here, cell) if near else ():
                before, strongest = into(source, route.source, depth + 1)
                count += before
                for path in strongest:
                    value = 0 if route.slope == route.amount == 0 else path.value * route.slope
                    paths.append(_Path(value, path.start, (*path.cells, name), (*path.slopes, route.slope)))
            if not paths:
                start = flow.gradient(here, cell)
                start = math.nan if isinstance(start, str) else start
                count, paths = 1, [_Path(start, start, (name,), ())]
                if here != flow.loss and (start != 0 or not near):
                    partway.append(name)
            known[here, cell] = count, sorted(paths, key=lambda path: -_size(path.value))[:PATHS]
        return known[here, cell]

    count, paths = into(tensor, index, 0)
    lines = [f"The chain rule, along {'its one path' if count == 1 else f'each of {count:,} paths'}:"]
    if partway:
        lines = [f"The chain rule, from where the search stopped. More paths may meet at {listed(partway)}:"]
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


def tell_causes(flow: LiveFlow, drawn: Drawn) -> None:
    """Write each tensor's causes into its entry, as far as a budget of about one more pass goes."""
    flow.causes.cells_left = _CAUSE_CELLS
    for value, entry in zip(drawn.values, drawn.tensors):
        if entry["grads"] and (shares := flow.causes.shares(value)) is not None:
            entry["causes"] = [[words, round(share, 7)] for words, share in shares.items()]
            if shares:
                grad = flow.backward.gradient(value)
                state = "0" if np.isfinite(grad).all() else "NaN or ∞" if grad.all() else "0, NaN or ∞"
                state += ", or only round-off" * any(words.startswith(ROUND_OFF) for words in shares)
                entry["why"] = (
                    f"{percent(sum(shares.values()))} of ∂L/∂{bracketed(value.name)} is {state}. Why:"
                )
