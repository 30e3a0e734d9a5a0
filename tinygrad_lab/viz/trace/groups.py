"""What the player says about a closed group."""

import inspect
from collections import Counter
from collections.abc import Callable

import numpy as np

from ...nn import functional
from ...tensors.tensor import Tensor
from .._numbers import clipped, counted, listed
from ..analysis.backward import Backward
from ..analysis.outline import Part
from ..sources.program import Value
from .cells import norm
from .levels import operands_shown, results_shown


def title(part: Part) -> str:
    if part.kind == "fold":
        return f"{len(part.children) // part.period} more rounds"
    return clipped(part.label, 26)


def crumb(part: Part) -> str:
    return f"{title(part)} {clipped(part.path, 26)}".strip()


def detail(part: Part, opens: bool) -> str:
    path = part.path if len(part.path) <= 18 else f"…{part.path[-17:]}"
    count = counted(len(part.steps), "op") if len(part.steps) > 1 or not path else ""
    return " · ".join(filter(None, (path, count))) + (" ▸" if opens else "")


def summary(part: Part, opens: bool) -> str:
    members = part.children[: part.period] if part.kind == "fold" else part.children
    counts = Counter(member.label for member in members)
    made_of = listed((label if n == 1 else f"{n} × {label}" for label, n in counts.items()), 6)
    weights = sum(value.size for value in part.inputs if value.role == "parameter")
    text = f"Each round is {made_of}" if part.kind == "fold" else f"Inside: {made_of}"
    text += f", with {counted(weights, 'parameter')}." if weights else "."
    if part.kind == "fold":
        text += " The first and the last round are drawn on either side."
    if not opens:
        way = "fold=False unfolds them" if part.kind == "fold" else "viz.describe(loss) lists the ops"
        text += f" The cells in between are left out; {way}."
    return text


def _paragraphs(part: Part) -> list[str]:
    """The docstring of the library's function."""
    function = getattr(functional, part.function, None) or getattr(Tensor, part.function, None)
    return [text.replace("\n", " ") for text in ((function and inspect.getdoc(function)) or "").split("\n\n")]


def purpose(part: Part) -> str:
    return _paragraphs(part)[0]


def idea(part: Part) -> str:
    """The idea behind the group's backward pass, if its function gives one."""
    texts = (text.removeprefix("Backward: ") for text in _paragraphs(part) if text.startswith("Backward: "))
    return next((text[0].upper() + text[1:] for text in texts), "")


def flow(part: Part, backward: Backward) -> str:
    def norms(values: list[Value]) -> str:
        grads = ((value, backward.gradient(value, part.steps[0].time)) for value in values)
        return listed(f"{norm(grad)} at {value.name}" for value, grad in grads if grad is not None)

    coming, going = norms(results_shown(part)), norms(operands_shown(part, close_up=True))
    after = f", and after this step {going}" if going else ""
    return f"The gradient's norm is {coming}{after}." if coming else ""


def rounds(part: Part, array_of: Callable[[Value], np.ndarray | None]) -> list[float | None] | None:
    """For a fold: log10 of a norm in each round, which shows it vanish or explode. None is NaN or ∞."""
    if part.kind != "fold":
        return None
    # Follow what one round hands to the next.
    first, second = part.children[: part.period], part.children[part.period : 2 * part.period]
    handed = [k for k, a in enumerate(first) if any(set(a.outputs) & set(b.inputs) for b in second)]
    ends = part.children[(handed or [part.period - 1])[-1] :: part.period]
    arrays = (array_of(end.steps[-1].output) for end in ends[:: -(-len(ends) // 100)])
    with np.errstate(all="ignore"):
        sizes = [np.log10(np.linalg.norm(a.astype(float).ravel())) for a in arrays if a is not None]
    return [round(max(float(x), -46), 2) if x < np.inf else None for x in sizes] or None
