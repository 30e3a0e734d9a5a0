"""What `viz.show` returns: a picture that displays itself, answers questions, and saves."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .._writing import write_whole
from ._live import address
from ._notebook import settle
from ._numbers import Index, listed, short
from .analysis.cause import DETACHED
from .analysis.leaks import WARNING
from .render import files, html, svg
from .render.brush import THEMES
from .sources import source_of
from .sources.program import Value
from .sources.untouched import same_random_state
from .trace.explain import explain, explain_whole
from .trace.flow import Flow, Route, SavedFlow
from .trace.schema import Layer, Trace
from .trace.steps import drawn_cell, moments, opening

if TYPE_CHECKING:
    from ._widget import PlayerWidget

_ANIMATED_FALLBACK = 160_000  # characters; past this, a page without scripts shows one step
_NOT_IN_GRAPH = (
    "the loss does not depend on it through any recorded op. It was detached, used only under no_grad "
    "or as a plain number, or not used at all."
)


class Words(str):
    """Text that a notebook shows as it reads, with no quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


class View:
    """A forward and backward pass, ready to play. `viz.show` and `viz.load` make one.

    Wherever a method takes a tensor, its name in the picture will do as well.
    """

    def __init__(self, trace: Trace, flow: Flow | None = None) -> None:
        self._trace, self._flow = trace, flow or SavedFlow(trace)
        self._builder: Any = None  # of a view that `show` made: it can work out what the trace lacks

    @property
    def steps(self) -> list[str]:
        """The title of each step. Step 0 shows the inputs."""
        items = self._trace["items"]
        return [
            f"{items[m.item]['label']}, {m.phase}" if m.item >= 0 else "the inputs"
            for m in moments(self._trace, 0)
        ]

    def routes(self, tensor: Any, index: int | Index | None = None) -> list[Route]:
        """The gradients that arrive at a tensor, or at one cell. Their amounts add up to its gradient."""
        found = self._find(tensor)
        if found is None:
            raise ValueError(f"No route leads to this tensor: {_NOT_IN_GRAPH}")
        with same_random_state():
            arrivals = self._flow.arrivals(found, None if index is None else self._index(found, index))
        return [route for route, _ in arrivals]

    def causes(self, tensor: Any) -> dict[str, float]:
        """Where a tensor's gradients of 0, NaN or infinity began: {cause: share of cells}, largest first."""
        found = self._find(tensor)
        if found is None:
            return {DETACHED: 1.0}
        shares = self._flow.shares(found)
        if isinstance(shares, str):
            raise ValueError(f"The causes for {self._flow.facts(found)[0]} are not known. {shares}")
        return shares

    def explain(self, tensor: Any, index: int | Index | None = None) -> str:
        """In words: why this cell got this gradient or, with no index, how the whole tensor's stands."""
        found = self._find(tensor)
        if found is None:
            name = getattr(tensor, "name", None) or "This tensor"
            return Words(f"{name} gets no gradient: {_NOT_IN_GRAPH}")
        with same_random_state():
            if index is None and math.prod(self._flow.facts(found)[1]) != 1:
                words = explain_whole(self._flow, found)
            else:
                words = explain(self._flow, found, self._index(found, () if index is None else index))
        return Words("\n".join([words, *self._warnings]))

    @property
    def notes(self) -> list[str]:
        """What the player says of the whole picture. Assign to it to say something else."""
        return list(self._trace["notes"])

    @notes.setter
    def notes(self, notes: Iterable[str]) -> None:
        self._trace["notes"] = [str(note) for note in notes]

    @property
    def marks(self) -> list[str]:
        """The note of each flagged gradient, the player's own too."""
        return [mark["note"] for mark in self._trace["marks"]]

    @property
    def _warnings(self) -> list[str]:
        """The notes that put every gradient in doubt."""
        return [note for note in self._trace["notes"] if note.startswith(WARNING)]

    def _warn(self, words: str) -> None:
        self._trace["notes"].insert(len(self._warnings), f"{WARNING} {words}")

    def mark(self, tensor: Any, index: int | Index | None, note: str) -> Self:
        """Flag a cell's gradient (or, with None, a whole tensor's) with a note. The player opens there."""
        found = self._find(tensor)
        key = None if found is None else self._flow.place(found)
        if key is None:
            raise ValueError("Only a tensor that is drawn in this picture can be marked.")
        entry = self._trace["tensors"][key]
        at = None if index is None else self._index(found, index)
        cell = None if at is None else drawn_cell(entry, at)
        uses = [
            item["time"][0] for item in self._trace["items"] if key in item["inputs"] and item["kind"] == "op"
        ]
        time = min(entry["grads"][-1]["time"] if entry["grads"] else max(uses, default=0), self._last_time())
        time = max(time, self._trace["stopped_at"] or 0)
        self._trace["marks"].append(
            {
                "time": time,
                "phase": "backward",
                "tensor": key,
                "cell": cell,
                "index": None if at is None else list(at),
                "note": str(note),
            }
        )
        self._trace["opening"] = opening(self._trace)
        return self

    def hide_values(self, *names: str) -> Self:
        """Draw the tensors of these names with their gradients alone."""
        for entry in self._trace["tensors"]:
            entry["value"] = None if entry["name"] in names else entry["value"]
        return self

    def hide_rules(self) -> Self:
        """Leave out the backward steps' formulas, for a learner who is about to derive them."""
        for item in self._trace["items"]:
            item["backward"]["formulas"] = []
        return self

    def before_backward(self) -> Self:
        """Open the player at the end of the forward pass, so that it gives no gradient away."""
        self._trace["opening"] = {"level": 0, "step": len(self._trace["levels"][0]["items"])}
        return self

    def _last_time(self) -> int:
        return max((item["time"][1] for item in self._trace["items"]), default=0)

    def _find(self, tensor: Any) -> Any:
        if isinstance(tensor, Value):
            return tensor
        if not isinstance(tensor, str) and source_of(tensor) is None:
            raise TypeError(
                f"Expected a Tensor, or its name in the picture, but got {type(tensor).__name__}."
            )
        return self._flow.find(tensor)

    def _index(self, found: Any, index: int | Index) -> Index:
        name, shape = self._flow.facts(found)
        try:
            parts = tuple(map(operator.index, index if isinstance(index, tuple | list) else (index,)))
        except TypeError:
            raise TypeError(f"A cell's index is whole numbers, such as (1, 0), not {index!r}.") from None
        if not parts and all(size == 1 for size in shape):
            return (0,) * len(shape)
        if len(parts) != len(shape) or not all(-size <= k < size for k, size in zip(parts, shape)):
            raise IndexError(f"{name} has shape {shape}, so it has no cell {parts}. Give one index per axis.")
        return tuple(k % size for k, size in zip(parts, shape))

    def svg(self, step: int | None = None, theme: str = "light") -> str:
        """The picture as SVG text: of one step, or with no step, an animation of them all."""
        settle(self)
        if theme not in THEMES:
            raise ValueError(f"There is no theme {theme!r}. Choose 'light' or 'dark'.")
        if step is None:
            return svg.animated(self._trace, THEMES[theme])
        count = len(self.steps)
        if not -count <= operator.index(step) < count:
            raise IndexError(f"There is no step {step}: this picture has steps 0 to {count - 1}.")
        return svg.still(self._trace, 0, step % count, THEMES[theme])

    def _poster(self, theme: str = "light") -> str:
        return svg.still(
            self._trace, self._trace["opening"]["level"], self._trace["opening"]["step"], THEMES[theme]
        )

    def _fallback(self) -> str:
        poster = self._poster()
        if self._trace["marks"] or len(poster) * len(self.steps) > 8 * _ANIMATED_FALLBACK:
            return poster
        film = self.svg()
        return film if len(film) <= _ANIMATED_FALLBACK else poster

    def save(self, path: str | os.PathLike[str], step: int | None = None, theme: str = "light") -> Path:
        """Write .html (the player, offline), .svg (animated, or one `step`), .png, .dot or .json."""
        settle(self)
        path = Path(path).expanduser()
        kind = path.suffix.lower()
        if kind not in (".html", ".svg", ".png", ".dot", ".json"):
            raise ValueError(
                f"Cannot tell what to write from the name {path.name!r}: end it in .html, "
                ".svg, .png, .dot or .json."
            )
        if kind not in (".svg", ".png") and (step is not None or theme != "light"):
            raise ValueError(f"step and theme are for .svg and .png. A {kind} file holds every step.")
        if kind == ".png":
            content = files.png(
                self._poster(theme) if step is None and theme in THEMES else self.svg(step, theme)
            )
        elif kind == ".svg":
            content = self.svg(step, theme).encode()
        elif kind == ".html":
            content = html.page(self._fragment(), path.stem).encode()
        elif kind == ".json":
            content = html.dumps(files.sealed(self._trace)).encode()
        else:
            content = files.dot(self._trace, 0).encode()
        write_whole(path, content)
        return path

    def widget(self, controls: bool = True) -> PlayerWidget:
        """The same player as an ipywidget, whose `step`, `ties` and picture Python can read and set."""
        from ._widget import PlayerWidget

        return PlayerWidget(self, controls)

    def __repr__(self) -> str:
        settle(self)

        def cells(layer: Layer | None) -> str:
            if not layer:
                return "not kept"
            numbers = [short(x) for x in layer.get("cells", ())]
            return (
                "; ".join(layer["stats"])
                if "stats" in layer
                else " ".join(numbers[:12]) + " …" * (len(numbers) > 12)
            )

        trace, top = self._trace, self._trace["levels"][0]
        ops = listed((trace["items"][k]["label"] for k in top["items"]), 12) or "no ops"
        lines = [f"Gradient flow through {ops}"]
        shown = list(dict.fromkeys(box["tensor"] for box in top["boxes"] if "tensor" in box))
        for tensor in (trace["tensors"][k] for k in shown[:20]):
            gradient = f" | gradient {cells(tensor['grads'][-1])}" if tensor["grads"] else ""
            lines.append(f"  {tensor['name']} {tuple(tensor['shape'])}: {cells(tensor['value'])}{gradient}")
        lines += [f"  … and {len(shown) - 20} more tensors"] * (len(shown) > 20)
        return "\n".join([*lines, *(mark["note"] for mark in trace["marks"]), *trace["notes"]])

    def _repr_html_(self) -> str:
        return self._fragment(address(self._builder))

    def _fragment(self, live: str = "") -> str:
        settle(self)
        return html.fragment([(self._trace, self._fallback(), repr(self).partition("\n")[0])], live)

    def _repr_svg_(self) -> str:
        return self._poster()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        return {"text/html": self._repr_html_(), "image/svg+xml": self._repr_svg_(), "text/plain": repr(self)}


class Comparison:
    """Several views that play together, each under its title. `viz.compare` makes one."""

    def __init__(self, views: Mapping[str, View], graphs: bool) -> None:
        for view in views.values():
            settle(view)
        self._views = {
            title: View({**view._trace, "title": title, "graph": graphs}) for title, view in views.items()
        }

    def __repr__(self) -> str:
        return "\n".join(f"{title}: {view!r}" for title, view in self._views.items())

    def _repr_html_(self) -> str:
        return html.fragment([(view._trace, view._poster(), title) for title, view in self._views.items()])

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the player as one offline .html file."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".html":
            raise ValueError(
                f"A comparison is saved as .html, not as {path.name!r}. Save each view for other formats."
            )
        write_whole(path, html.page(self._repr_html_(), path.stem).encode())
        return path
