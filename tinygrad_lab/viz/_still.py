"""A widget that outlives its kernel.

A reopened notebook has no widgets. So showing one makes two outputs: the widget, and a still in plain HTML
that is kept up to date and is hidden while the widget is there. Inside the widget is a Pulse, which says so
when the kernel has gone. viz/still.js is the browser's side of both.
"""

import asyncio
import uuid
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from ._notebook import shell
from .render import html

WAKE = "To wake it, run the cells above, then this one."
_SCRIPT = html.bundle("still.js", ())
_TAG = "tinygrad-still-1"
_SOON = 0.3  # seconds


def running_loop() -> asyncio.AbstractEventLoop | None:
    """A kernel's event loop, which Pyodide has too. Any other may never get a turn."""
    try:
        return asyncio.get_running_loop() if hasattr(shell(), "kernel") else None
    except RuntimeError:
        return None


def view_bundle(widget: Any) -> dict[str, Any]:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}


class Pulse(anywidget.AnyWidget):
    """It answers the browser whenever a control is used, so that silence means something."""

    _esm = _SCRIPT + "export default { render: renderPulse };"
    key = traitlets.Unicode().tag(sync=True)
    comm_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, key: str) -> None:
        super().__init__(key=key)
        self.comm_id = self.model_id
        self.on_msg(lambda pulse, message, buffers: pulse.send({}))


class Still:
    """`draw` gives the still as HTML and as text. The widget must hold `pulse`, and have the class `live`."""

    def __init__(self, draw: Callable[[], tuple[str, str]]) -> None:
        self.key, self._draw = uuid.uuid4().hex[:12], draw
        self.pulse, self.live = Pulse(self.key), f"tl-live-{self.key}"
        self.outputs: list[Any] = []
        self._is_due = False

    def show(self, widget: Any) -> None:
        display(view_bundle(widget), raw=True)
        self.outputs += filter(None, [display(self.bundle(), raw=True, display_id=True)])

    def update(self) -> None:
        self._is_due = False
        bundle = self.bundle() if self.outputs else None
        for output in self.outputs:
            output.update(bundle, raw=True)

    def update_soon(self) -> None:
        """One update for many changes, as when the player plays."""
        if (loop := running_loop()) is None:
            self.update()
        elif self.outputs and not self._is_due:
            self._is_due = True
            loop.call_later(_SOON, lambda: self.update() if self._is_due else None)

    def bundle(self) -> dict[str, str]:
        page, text = self._draw()
        still, live, output = f".tl-still-{self.key}", f".{self.live}", ".jp-OutputArea-child"
        swap = (
            f":is(.jp-OutputArea, body:not(:has(.jp-OutputArea))):has({live}) {still},"
            f"{output}:has({live}) + {output}:has({still}),"
            f"{output}:not(:has({live})):has(+ {output} {still}) {{ display: none; }}"
        )
        return {
            "text/html": f'<style>{swap}</style><div class="tl-saved {still[1:]}">{page}'
            f'<{_TAG} data-key="{self.key}"></{_TAG}></div>'
            f'<script type="module">{_SCRIPT}defineStill("{_TAG}");</script>',
            "text/plain": text,
        }
