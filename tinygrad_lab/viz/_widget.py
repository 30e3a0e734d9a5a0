"""The player as an ipywidget, for when Python drives it or follows it."""

from typing import Any

import anywidget
import ipywidgets
import traitlets

from ..ops.conventions import TIE_RULES
from ._live import answer
from ._notebook import settle
from .render import html


class _Canvas(anywidget.AnyWidget):
    _esm = html.bundle() + "export default { render: widgetRenderer(STYLE) };"
    trace = traitlets.Unicode().tag(sync=True)
    is_live = traitlets.Bool().tag(sync=True)  # can it ask for more than the trace holds?
    step = traitlets.Int().tag(sync=True)
    ties = traitlets.Unicode(None, allow_none=True).tag(sync=True)


class PlayerWidget(ipywidgets.VBox):
    """The player above ipywidgets controls that are tied to it, both ways.

    Read, set, observe or link `step` and `ties`. Assign another view to `view`, and the player shows it
    at once, keeping its place if the program is the same. `controls=False` leaves only the player.
    """

    view = traitlets.Instance("tinygrad_lab.viz.View")
    step = traitlets.Int()
    ties = traitlets.Enum(TIE_RULES, None, allow_none=True)  # None: as recorded

    def __init__(self, view: Any, controls: bool = True) -> None:
        self._canvas = _Canvas(layout={"width": "100%"})
        self._slider = ipywidgets.IntSlider(description="Step", style={"description_width": "initial"})
        self._rules = ipywidgets.Dropdown(
            description="Ties", options=[("as recorded", None), *((rule, rule) for rule in TIE_RULES)]
        )
        row = ipywidgets.HBox([self._slider, self._rules])
        super().__init__([self._canvas, row] if controls else [self._canvas])
        self._canvas.on_msg(self._answer)
        self.view = view
        for name, other, its_name in (
            ("step", self._canvas, "step"),
            ("step", self._slider, "value"),
            ("ties", self._canvas, "ties"),
            ("ties", self._rules, "value"),
        ):
            traitlets.link((self, name), (other, its_name))

    def _answer(self, canvas: _Canvas, message: dict[str, Any], buffers: Any) -> None:
        canvas.send({"id": message["id"], "reply": answer(self.view._builder, message["request"])})

    @traitlets.validate("step")
    def _within_steps(self, proposal: Any) -> int:
        return max(0, min(int(proposal["value"]), len(self.view.steps) - 1))

    @traitlets.observe("view")
    def _show(self, change: Any) -> None:
        settle(self.view)
        old, trace = change["old"], self.view._trace
        same = hasattr(old, "steps") and old.steps == self.view.steps and not trace["marks"]
        start = trace["opening"]["step"] if trace["opening"]["level"] == 0 else len(self.view.steps) - 1
        step = self.step if same else start
        with self._canvas.hold_sync():
            self._canvas.is_live = self.view._builder is not None
            self._canvas.trace = html.dumps(trace)
            self._slider.max = len(self.view.steps) - 1
            self.step = step
        self._rules.layout.display = None if trace["variants"] else "none"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """Where widgets cannot run, as on GitHub, a picture of the step shows instead."""
        return {
            **super()._repr_mimebundle_(**kwargs),
            "text/plain": repr(self.view),
            "image/svg+xml": self.view.svg(self.step),
        }
