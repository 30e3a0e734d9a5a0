"""The ways in: from a tensor or a file to a picture or a table."""

import os
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .._writing import printable
from ..tensors.tensor import Tensor
from ._notebook import show_later
from ._numbers import counted, in_bytes, listed
from ._options import labelled, per_value, plane_of, window_of
from ._view import Comparison, View, Words
from .analysis.backward import Backward
from .analysis.leaks import leaks
from .analysis.memory import Memory
from .analysis.names import name_values, reachable
from .render.files import read_trace
from .sources import numbers_of, source_of
from .sources.program import Program
from .sources.untouched import same_random_state
from .trace.builder import Builder, Options
from .trace.explain import tell_causes
from .trace.flow import LiveFlow

if TYPE_CHECKING:
    from .compiled.view import CompiledView


@overload
def show(
    loss: Tensor,
    gradient: Any = None,
    *,
    windows: Mapping[Any, Any] | None = None,
    fold: bool = True,
    title: str | None = None,
    labels: Mapping[Any, Mapping[int, Iterable[Any]]] | None = None,
    axes: Mapping[Any, tuple[int, int]] | None = None,
) -> View: ...
@overload
def show(loss: Callable[..., Any], *, title: str | None = None) -> "CompiledView": ...
def show(
    loss: Tensor | Callable[..., Any],
    gradient: Any = None,
    *,
    windows: Mapping[Any, Any] | None = None,
    fold: bool = True,
    title: str | None = None,
    labels: Mapping[Any, Mapping[int, Iterable[Any]]] | None = None,
    axes: Mapping[Any, tuple[int, int]] | None = None,
) -> "View | CompiledView":
    """Play the forward and backward pass behind `loss`, before or after `backward()`.

    It never changes a `.grad` or frees the graph.

    Given a function from `tl.compile`, it plays that function's program instead, pass by pass.

    gradient: where the backward pass starts, in the shape of `loss`; ones by default.
    labels: names along an axis, as `{x: {1: ["the", "cat"]}}`. They follow it through the graph.
    axes: the axes to draw as a large tensor's rows and columns, as `{x: (1, 2)}`.
    windows: cells of large tensors to draw with numbers, as `{x: np.s_[0, :4, :6]}`.
    fold: draw a long repeat as its first and last round.
    """
    is_in_cell = sys._getframe(1).f_globals.get("__name__") == "__main__"  # and not asked by a library
    if callable(loss):
        others = {"gradient": gradient, "windows": windows, "labels": labels, "axes": axes}
        passes = _passes_of(loss, title, [name for name, value in others.items() if value is not None])
        if is_in_cell:
            show_later(passes)
        return passes
    program = program_behind("show", loss)
    flow = LiveFlow(Backward(program, seed_of(program, gradient)))
    options = Options(
        fold,
        per_value(flow, "windows", windows, window_of),
        per_value(flow, "labels", labels, labelled),
        per_value(flow, "axes", axes, plane_of),
    )
    view = picture_of(flow, options, title)
    if cut := [value.name for value in flow.places if value.is_detached and value.size > 1]:
        view._trace["notes"].append(f"Gradients stop at {listed(cut)}: made by detach() or under no_grad.")
    if gradient is None and program.seed is None and program.root.size != 1:
        note = f"{program.root.name} is not a scalar, so L here is its sum: each cell starts with gradient 1."
        view._trace["notes"].insert(0, note)
    if is_in_cell:
        show_later(view)
    return view


def _passes_of(step: Callable[..., Any], title: str | None, options: list[str]) -> "CompiledView":
    from .compiled.view import CompiledView, compiled_behind  # here, since that loads the compiler

    if (compiled := compiled_behind(step)) is None:
        raise TypeError(
            f"viz.show needs a Tensor or a function from tl.compile, but got a plain {type(step).__name__}. "
            "Show the loss that it returns, or make step = tl.compile(...), call that once, and show it."
        )
    if options:
        raise TypeError(f"viz.show takes {listed(options)} for a loss, but not for a compiled function.")
    return CompiledView(compiled, title)


def picture_of(flow: LiveFlow, options: Options, title: str | None = None) -> View:
    with same_random_state():
        builder = Builder(flow.backward, options)
        view = View(builder.build(title), flow)
        tell_causes(flow, builder.drawn)
    view._trace["notes"][:0] = flow.program.leaks
    flow.places, view._builder = builder.drawn.ids, builder
    return view


def load(path: str | os.PathLike[str]) -> View:
    """Open a picture that `view.save("name.json")` wrote."""
    return View(read_trace(Path(path).expanduser()))


def compare(views: Mapping[str, View], *, graphs: bool = True) -> Comparison:
    """Views that play in step, each under its title. `graphs=False` leaves only their close-ups."""
    if (
        not isinstance(views, Mapping)
        or not views
        or not all(isinstance(view, View) for view in views.values())
    ):
        raise TypeError('compare takes titles and views, as in {"mine": viz.show(a), "right": viz.show(b)}.')
    return Comparison(views, graphs)


def describe(loss: Tensor) -> str:
    """Print, and return, a table with a line per op: what it saves, and when backward releases it."""
    program = program_behind("describe", loss)
    paths = program.paths
    memory, last = Memory(program), 2 * len(program.steps)
    rows = [("step", "op", "result", "shape", "saves", "adds", "held", "released", "in", "source")]
    for step in program.steps:
        held, redone = memory.held[step], memory.redone[step]
        inside = (paths.get(scope) or scope.name if scope.module else scope.name for scope in step.scopes)
        names = list(inside)
        names = [name for name, deeper in zip(names, [*names[1:], ""]) if not deeper.startswith(f"{name}.")]
        rows.append(
            (
                str(step.time + 1),
                step.op.name,
                step.output.name,
                str(step.output.shape),
                (listed(memory.names(step)) or "nothing") + (" (recomputed)" if redone else ""),
                in_bytes(held) if held else "-",
                in_bytes(memory.forward[step.time]),
                f"step {last - step.time}" if held or redone else "-",
                " > ".join(names),
                step.kept.lines[-1][1] if step.kept else "",
            )
        )
    columns = [column for column in zip(*rows) if any(column[1:]) or not program.steps]
    widths = [max(map(len, column)) for column in columns]
    lines = [
        "  ".join(text.ljust(width) for text, width in zip(row, widths)).rstrip() for row in zip(*columns)
    ]
    lines.append(
        f"{counted(len(program.steps), 'op')}. Held for backward at the peak: {in_bytes(memory.peak)}."
    )
    text = "\n".join(lines)
    print(printable(text))
    return _Printed(text)


class _Printed(Words):
    """Text that has been printed already, so a notebook does not show it again."""

    def _ipython_display_(self) -> None:
        pass


def program_behind(function: str, loss: Any) -> Program:
    """The graph of a loss, with names from the variables of whoever called `viz.{function}`."""
    if (source := source_of(loss)) is None:
        hint = " Pass the tensor itself, not its .item()." if isinstance(loss, float) else ""
        raise TypeError(
            f"viz.{function} needs a Tensor of tinygrad_lab or PyTorch, but got "
            f"{type(loss).__module__}.{type(loss).__name__}.{hint}"
        )
    caller = sys._getframe(2)
    variables = ChainMap(caller.f_locals, caller.f_globals)
    program = source(loss, (thing for _, thing in reachable(variables)))
    name_values(program, variables)
    program.leaks = leaks(program, variables)
    return program


def seed_of(program: Program, gradient: Any) -> np.ndarray:
    shape, dtype = program.root.shape, program.root.dtype
    if gradient is None:
        return np.ones(shape, dtype) if program.seed is None else program.seed
    seed = numbers_of(gradient).astype(dtype)
    if seed.shape != shape:
        raise ValueError(
            f"The starting gradient has shape {seed.shape}, but the tensor has shape "
            f"{shape}. They must match."
        )
    return seed
