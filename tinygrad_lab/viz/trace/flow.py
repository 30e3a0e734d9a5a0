"""The routes into any cell: worked out from a live graph on demand, or read from a saved trace."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...tensors.pictures import PICTURE_CELLS
from .._errors import NotKnown, TooLargeError
from .._numbers import Index, listed, precise, unravel
from ..analysis.backward import Backward
from ..analysis.cause import CANCEL, DEAD, FLAT, UNDERFLOW, Cause
from ..analysis.causes import Causes
from ..analysis.probe import Link, Probe, is_linear
from ..sources.program import Step, Value
from .drawn import no_gradient
from .schema import Item, Trace
from .steps import drawn_cell
from .words import not_linear, other_grad

MAX_PROBES = 4096  # output cells that `routes` will try one by one
_CHECKED_USES = 50  # of one tensor, for a rule that is not linear. A loop repeats the same few
NOT_SAVED = "That cell is not in the saved picture."
_NO_CAUSES = "The saved picture does not hold them. Ask the view that viz.show returned."
_UNFINISHED = "This is only part of its gradient: backward stopped with an error before the rest arrived."
_BORROWED = "The number is its .grad: the sum of every pass since it was cleared, not of this one alone."


@dataclass(frozen=True)
class Route:
    """Gradient that one op sends from a cell of its result to a cell of an operand."""

    op: str
    source: Index  # in the op's result
    target: Index  # in the operand
    amount: float  # the source's gradient × slope
    reason: str | None  # why the route is blocked, such as "lost a tie"; None if it is open
    slope: float  # ∂source/∂target
    result: str  # the name of the op's result


Arrival = tuple[Route, Any]  # with the tensor that it comes from


class Flow(Protocol):
    """What `routes` and `explain` ask of a picture. A tensor is whatever `find` returns."""

    loss: Any

    def find(self, tensor: Any) -> Any: ...
    def place(self, tensor: Any) -> int | None: ...  # its number in the trace
    def facts(self, tensor: Any) -> tuple[str, Index]: ...
    def gradient(self, tensor: Any, index: Index) -> float | str: ...  # or why it has none
    def arrivals(self, tensor: Any, index: Index | None) -> list[Arrival]: ...
    def cause(self, tensor: Any, index: Index) -> str | None: ...  # of a 0, NaN, infinity or round-off
    def shares(self, tensor: Any) -> dict[str, float] | str: ...  # of each cause, or why they are not known
    def dead_units(self, tensor: Any) -> dict[str, tuple[int, int]]: ...
    def summary(self, tensor: Any) -> str: ...  # of its whole gradient
    def is_cheap(self, tensor: Any) -> bool: ...  # are its arrivals quickly known, and complete?
    def warnings(self, tensor: Any) -> list[str]: ...


def _by_name(name: str, names: list[str]) -> int:
    if name not in names:
        raise KeyError(
            f"No tensor in this picture is named {name!r}. It has {listed(dict.fromkeys(names), 12)}."
        )
    return len(names) - 1 - names[::-1].index(name)


class LiveFlow:
    def __init__(self, backward: Backward) -> None:
        self.backward, self.program, self.loss = backward, backward.program, backward.program.root
        self.places: dict[Value, int] = {}
        self.causes = Causes(backward)
        self._probes: dict[Step, Probe] = {}
        self._linear: dict[Step, bool] = {}
        self._links: dict[Step, dict[tuple[int, int], list[Link]]] = {}

    def find(self, tensor: Any) -> Value | None:
        if isinstance(tensor, str):
            return self.program.values[_by_name(tensor, [value.name for value in self.program.values])]
        self.program.refuse_other(tensor)
        return self.program.find(tensor)

    def place(self, tensor: Value) -> int | None:
        return self.places.get(tensor)

    def facts(self, tensor: Value) -> tuple[str, Index]:
        return tensor.name, tensor.shape

    def gradient(self, tensor: Value, index: Index) -> float | str:
        grad = self.backward.gradient(tensor)
        return no_gradient(tensor, self.backward) if grad is None else float(grad[index])

    def _uses(self, tensor: Value) -> list[tuple[Step, int]]:
        steps = (step for step in reversed(tensor.uses) if step in self.backward.sent)
        return [(step, i) for step in steps for i in self.backward.sent[step] if step.inputs[i] is tensor]

    def _probe(self, step: Step) -> Probe:
        if step not in self._probes:
            self._probes[step] = Probe(step, step.op, self.backward.gradient(step.output))
        return self._probes[step]

    def _all_links(self, step: Step) -> dict[tuple[int, int], list[Link]]:
        if step not in self._links:
            if (
                step.output.size > MAX_PROBES
                or step.output.size * max(v.size for v in step.inputs) > 20_000_000
            ):
                raise TooLargeError(
                    f"{step.op.name} makes {step.output.size:,} cells from "
                    f"{listed(str(v.shape) for v in step.inputs)}, "
                    "too many to list every route. Ask for one cell's: view.routes(x, index)."
                )
            found = defaultdict(list)
            for link in self._probe(step).links(range(step.output.size)):
                found[link.operand, link.target].append(link)
            self._links[step] = dict(found)
        return self._links[step]

    def _links_into(self, step: Step, i: int, index: Index | None) -> list[Link]:
        if index is None:
            links = (
                link
                for (operand, _), links in self._all_links(step).items()
                if operand == i
                for link in links
            )
            return sorted(links, key=lambda link: (link.target, link.source))
        cell = int(np.ravel_multi_index(index, step.inputs[i].shape)) if index else 0
        if _is_small(step):
            return self._all_links(step).get((i, cell), [])
        probe = self._probe(step)
        return list(probe.links(probe.sources_of(i, cell), {i: [cell]}))

    def arrivals(self, tensor: Value, index: Index | None) -> list[Arrival]:
        if tensor in self.backward.unknown:
            raise TooLargeError(
                f"The routes into {tensor.name} are not known. {no_gradient(tensor, self.backward)}"
                + f" {_BORROWED}" * (tensor in self.backward.borrowed)
            )

        def route(step: Step, link: Link) -> Route:
            source, target = unravel(link.source, step.output.shape), unravel(link.target, tensor.shape)
            return Route(step.op.name, source, target, link.amount, link.reason, link.slope, step.output.name)

        found = []
        for step, i in self._uses(tensor):
            with _probing(step):
                found += [(route(step, link), step.output) for link in self._links_into(step, i, index)]
        return found

    def cause(self, tensor: Value, index: Index) -> str | None:
        self.causes.cells_left = math.inf  # a question is not bound by the picture's budget
        cause = self.causes.of_cell(tensor, index)
        return cause.story if cause else None

    def shares(self, tensor: Value) -> dict[str, float] | str:
        self.causes.cells_left = math.inf
        shares = self.causes.shares(tensor)
        if shares is None:
            return self.backward.unknown.get(tensor, _UNFINISHED)
        return shares

    def dead_units(self, tensor: Value) -> dict[str, tuple[int, int]]:
        return self.causes.dead_units(tensor)

    def summary(self, tensor: Value) -> str:
        grad = self.backward.gradient(tensor)
        if grad is None:
            return _without_gradient(no_gradient(tensor, self.backward))
        return _sizes(grad) + f" {_BORROWED}" * (tensor in self.backward.borrowed)

    def is_cheap(self, tensor: Value) -> bool:
        return (
            len(tensor.uses) <= 400
            and all(map(_is_small, tensor.uses))
            and tensor not in self.backward.hooked
        )

    def warnings(self, tensor: Value) -> list[str]:
        who, is_hooked = self.backward.program.hook_name.capitalize(), tensor in self.backward.hooked
        notes = [f"{who} changed the gradient of {tensor.name} after it arrived."] * is_hooked
        notes += [_UNFINISHED] * self.backward.is_unfinished(tensor)
        notes += [other_grad([tensor.name])] * self.backward.differs_from_grad(tensor)
        steps = list(dict.fromkeys(step for step, _ in self._uses(tensor) if _is_small(step)))
        for step in steps[:_CHECKED_USES]:
            with suppress(_Refused), _probing(step):
                notes += [] if self._is_linear(step) else [not_linear(step.op.name)]
        return list(dict.fromkeys(notes))

    def _is_linear(self, step: Step) -> bool:
        if step not in self._linear:
            links = [link for links in self._all_links(step).values() for link in links]
            self._linear[step] = is_linear(step, links, self._probe(step).grad, self.backward.amounts(step))
        return self._linear[step]


class _Refused(TooLargeError):
    """A rule took the real gradient, but not a probe's."""


@contextmanager
def _probing(step: Step) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if step.op.pure or type(error) is TooLargeError:
            raise
        why = error if isinstance(error, NotKnown) else f"It raises {type(error).__name__}: {error}"
        raise _Refused(f"The rule of {step.op.name} cannot be probed. {why}") from error


def _without_gradient(why: str) -> str:
    is_unknown = why.startswith(NotKnown.START)
    return f"Its gradient is not known. {why}" if is_unknown else f"It has no gradient. {why}"


def _sizes(grad: np.ndarray) -> str:
    sizes = np.abs(grad[np.isfinite(grad)], dtype=np.float64)
    if not sizes.any():
        return "Its gradient has no cell that is finite and not 0."
    subject = "Its gradient" if sizes.size == grad.size else "Where it is finite, its gradient"
    return f"{subject} has a mean size of {precise(sizes.mean())}, and at most {precise(sizes.max())}."


def _is_small(step: Step) -> bool:
    return all(value.size <= PICTURE_CELLS for value in (*step.inputs, step.output))


class SavedFlow:
    """A loaded trace knows only the cells and routes that were in its picture."""

    def __init__(self, trace: Trace) -> None:
        self.tensors, self.loss = trace["tensors"], trace["loss"]
        self.stopped_at = -1 if trace["stopped_at"] is None else trace["stopped_at"]
        self.ops = [item for item in trace["items"] if item["kind"] == "op"]

    def find(self, tensor: Any) -> int:
        name = tensor if isinstance(tensor, str) else tensor.name
        if name is None:
            raise TypeError('A loaded picture knows its tensors by name only: write view.routes("a").')
        return _by_name(name, [entry["name"] for entry in self.tensors])

    def place(self, tensor: int) -> int:
        return tensor

    def facts(self, tensor: int) -> tuple[str, Index]:
        return self.tensors[tensor]["name"], tuple(self.tensors[tensor]["shape"])

    def _index(self, tensor: int, cell: int) -> Index:
        entry = self.tensors[tensor]
        window = entry["window"] or [[0, size] for size in entry["shape"]]
        inside = unravel(cell, [stop - start for start, stop in window])
        return tuple(start + k for (start, _), k in zip(window, inside))

    def gradient(self, tensor: int, index: Index) -> float | str:
        entry = self.tensors[tensor]
        if not entry["grads"]:
            return str(entry["no_gradient"])
        cell = drawn_cell(entry, index)
        return NOT_SAVED if cell is None else float(entry["grads"][-1]["cells"][cell])

    def _uses(self, tensor: int) -> list[Item]:
        uses = (item for item in self.ops if tensor in item["inputs"] and self.tensors[tensor]["needs_grad"])
        return sorted(uses, key=lambda item: -item["time"][0])

    def arrivals(self, tensor: int, index: Index | None) -> list[Arrival]:
        if not self.is_cheap(tensor):
            raise TooLargeError(
                f"The saved picture lacks the routes from {self.tensors[tensor]['unrouted']['op']} into "
                f"{self.tensors[tensor]['name']}. Ask the view that viz.show returned."
            )
        found = []
        for item in self._uses(tensor):
            (result,) = item["outputs"]
            for table in (table for table in item["routes"] if table["tensor"] == tensor):
                rows = enumerate(zip(table["target"], table["source"], table["amount"], table["slope"]))
                for k, (target, source, amount, slope) in sorted(rows, key=lambda row: row[1][:2]):
                    ends = self._index(result, source), self._index(tensor, target)
                    reason, name = table["reasons"].get(str(k)), self.tensors[result]["name"]
                    found.append(
                        (Route(item["op"], *ends, float(amount), reason, float(slope), name), result)
                    )
        return [arrival for arrival in found if index in (None, arrival[0].target)]

    def shares(self, tensor: int) -> dict[str, float] | str:
        saved = self.tensors[tensor].get("causes")
        return _NO_CAUSES if saved is None else {str(words): float(share) for words, share in saved}

    def dead_units(self, tensor: int) -> dict[str, tuple[int, int]]:
        return {}

    def summary(self, tensor: int) -> str:
        entry = self.tensors[tensor]
        if not entry["grads"]:
            return _without_gradient(entry["no_gradient"])
        layer = entry["grads"][-1]
        if "stats" in layer:
            return f"Its gradient: {'; '.join(layer['stats'])}."
        return _sizes(np.array([float(cell) for cell in layer["cells"]]))

    def cause(self, tensor: int, index: Index) -> str | None:
        """A trace has no masks, so follow a 0 towards the loss along the routes that were drawn."""
        if self.gradient(tensor, index) != 0:
            return None
        waiting, seen, aside = [(tensor, index)], {(tensor, index)}, []
        while waiting:
            here, cell = waiting.pop()
            if here == self.loss:
                return "the starting gradient is 0"
            aside += self._silences(here, cell)
            for route, source in self.arrivals(here, cell) if self.is_cheap(here) else ():
                if route.amount != 0:
                    return Cause(CANCEL, route.op).words
                if route.slope == 0:
                    return Cause(
                        DEAD if route.reason == "dead ReLU" else route.reason or FLAT, route.op
                    ).story
                if self.gradient(source, route.source) != 0:
                    return Cause(UNDERFLOW, route.op).words
                if (source, route.source) not in seen:
                    seen.add((source, route.source))
                    waiting.append((source, route.source))
        return aside[-1] if aside else None

    def _silences(self, tensor: int, index: Index) -> list[str]:
        """Why some uses send a cell no route at all."""
        key = f"{tensor}:{drawn_cell(self.tensors[tensor], index)}"
        return list(
            dict.fromkeys(item["silent"][key] for item in self._uses(tensor) if key in item["silent"])
        )

    def is_cheap(self, tensor: int) -> bool:
        return "unrouted" not in self.tensors[tensor]

    def warnings(self, tensor: int) -> list[str]:
        uses = self._uses(tensor)
        notes = [_UNFINISHED] * any(item["time"][0] <= self.stopped_at for item in uses)
        return notes + [not_linear(item["op"]) for item in uses if item.get("nonlinear")]
