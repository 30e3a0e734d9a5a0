"""What every lab shares: controls above a picture, errors shown in place, and a still for later."""

import base64
import functools
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
import numpy as np

from ..._paths import data_dir
from ...core.state import state
from ...modes import enable_grad
from ...ops.conventions import convention
from ...tensors.tensor import Tensor
from .._notebook import shell
from .._numbers import clipped
from .._show import show
from .._still import WAKE, Still
from .._view import View
from ..training.picture import style as watch_style
from ._fields import InputError

_PACKAGE = str(Path(__file__).parents[2])
_in_this_cell: list["Lab"] = []


@functools.cache
def style() -> str:
    """The labs' style sheet, with the player's colours."""
    return watch_style() + (data_dir("viz") / "labs.css").read_text(encoding="utf-8")


class Lab:
    """A subclass lays out its controls, and writes `_draw` and `__repr__`."""

    def __init__(self, title: str, controls: Sequence[Any], below: Sequence[Any] = ()) -> None:
        self.error: str | None = None
        self._title, self._saved = title, Still(self._draw_still)
        self._convention = state.convention  # an edit comes after the caller's `with` block has ended
        self._controls_shown = controls
        self._held = self._shown = False
        self._alert, self._picture = ipywidgets.HTML(), ipywidgets.HTML()
        self._body = box("tl-body", self._picture, *below)
        heading = ipywidgets.HTML(f"<style>{style()}</style>{self._heading()}")
        parts = [heading, self._saved.pulse, *controls, self._alert, self._body]
        self.widget = box(f"tl-lab {self._saved.live}", *parts)

    def _draw(self) -> str:
        """Read the controls, run the engine, and return the picture as HTML."""
        raise NotImplementedError

    def _heading(self, note: str = "") -> str:
        return f'<div class="tl-heading"><b>{escape(self._title)}</b> <span>{note}</span></div>'

    def _refresh(self, change: Any = None) -> None:
        if self._held:
            return
        try:
            with self._holding(), convention(self._convention), np.errstate(all="ignore"):
                self._picture.value, self.error = self._draw(), None
        except Exception as error:  # in a widget's callback, a traceback would go to a log that nobody reads
            self.error = described(error)
        self._alert.value = f'<p class="tl-alert" role="alert">{escape(self.error)}</p>' if self.error else ""
        (self._body.add_class if self.error else self._body.remove_class)("tl-stale")
        self._saved.update()

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Change controls without a redraw for each."""
        before, self._held = self._held, True
        try:
            yield
        finally:
            self._held = before

    def _watch(self, *controls: Any) -> None:
        for control in controls:
            control.observe(self._refresh, "value")

    def _start(self) -> None:
        self._refresh()
        if hasattr(shell(), "kernel"):
            self._ipython_display_()

    def _still(self) -> str:
        """An untrusted notebook drops SVG and style sheets, and then shows each plot as an image."""
        return re.sub(r'<svg [^>]*aria-label="([^"]*)".*?</svg>', _as_image, self._picture.value, flags=re.S)

    def _settings_shown(self) -> str:
        """What the boxes and sliders held, so that the reader can set them again."""
        controls = (c for row in self._controls_shown for c in getattr(row, "children", ()))
        return "".join(
            f"<span><b>{escape(control.description)}</b> {escape(str(control.value))}</span> "
            for control in controls
            if hasattr(control, "value") and control.layout.display != "none"
        )

    def _draw_still(self) -> tuple[str, str]:
        heading, stale = self._heading(f"A saved picture. {WAKE}"), " tl-stale" if self.error else ""
        return (
            f'<style>{style()}</style><div class="tl-lab tl-still">{heading}'
            f'<div class="tl-settings">{self._settings_shown()}</div>{self._alert.value}'
            f'<div class="tl-body{stale}">{self._still()}</div></div>'
        ), self.error or repr(self)

    def _ipython_display_(self) -> None:
        if self._shown:  # the call has shown it, and now it is the cell's last expression too
            return
        self._shown = self._await_cell_end()
        self._saved.show(self.widget)

    def _await_cell_end(self) -> bool:
        running = shell()
        if running is not None and self not in _in_this_cell:
            if _end_cell not in running.events.callbacks["post_run_cell"]:
                running.events.register("post_run_cell", _end_cell)
            _in_this_cell.append(self)
        return running is not None

    def _cell_ended(self) -> None:
        self._shown = False


def _end_cell(result: Any) -> None:
    while _in_this_cell:
        _in_this_cell.pop()._cell_ended()


def _as_image(svg: re.Match[str]) -> str:
    data = base64.b64encode(svg[0].encode()).decode()
    image = f'<img class="tl-spare" alt="{svg[1]}" src="data:image/svg+xml;base64,{data}">'
    return f'{image}<div class="tl-drawn" style="display:none">{svg[0]}</div>'


def box(classes: str, *children: Any) -> Any:
    widget = ipywidgets.Box(children)
    for name in classes.split():
        widget.add_class(name)
    return widget


def described(error: Exception) -> str:
    """What went wrong and, if it was in the learner's code, on which line."""
    if isinstance(error, InputError):
        return str(error)
    text = clipped(f"{type(error).__name__}: {error}", 600)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(_PACKAGE) and "-packages" not in frame.filename:
            line = f"\nLine {frame.lineno}: {frame.line}" if frame.line else ""
            return f"{'Your function' if frame.name == '<lambda>' else frame.name} raised {text}{line}"
    return text


def callers_variables() -> dict[str, Any]:
    """The variables of whoever called the function that calls this."""
    frame = sys._getframe(2)
    return {**frame.f_globals, **frame.f_locals}


def view_of(loss: Tensor, variables: Mapping[str, Any]) -> View:
    """`show` names tensors after its caller's variables, so call it from among the learner's."""
    return eval("_show(_loss)", {**variables, "__name__": __name__, "_show": show, "_loss": loss})


@enable_grad()
def call(function: Any, *arguments: Any, **named: Any) -> Tensor:
    """Run a learner's function, which must give a tensor."""
    result = function(*arguments, **named)
    if not isinstance(result, Tensor):
        found = "nothing. Is a `return` missing?" if result is None else f"a {type(result).__name__}."
        if isinstance(result, float | np.ndarray | np.generic):
            found += " math, float(), .item() and NumPy leave the graph: use tensor methods, such as x.sin()."
        raise InputError(f"The function must return one tensor, but it returned {found}")
    return result
