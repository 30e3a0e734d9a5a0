"""The player as an ipywidget, for when Python drives it or follows it."""

from typing import Any

import anywidget
import ipywidgets
import traitlets

from ..ops.conventions import TIE_RULES
from ._live import answer
from ._notebook import settle
from ._still import WAKE, Still, view_bundle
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
    A notebook that is reopened with no kernel shows the player where it was left.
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
        self._still = Still(self._draw_still)
        row = ipywidgets.HBox([self._slider, self._rules]).add_class("tl-controls")
        super().__init__([self._canvas, *[row] * bool(controls), self._still.pulse])
        self.add_class(self._still.live)
        self.observe(lambda change: self._still.update_soon(), ["view", "step", "ties"])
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

    def _saved_player(self) -> str:
        """The player as it stands, in HTML that needs no kernel."""
        trace: Any = {**self.view._trace, "opening": {"level": 0, "step": self.step}}
        player = html.fragment([(trace, self.view.svg(self.step), repr(self.view).partition("\n")[0])])
        return f'<div data-ties="{self.ties or ""}">{player}</div>'

    def _draw_still(self) -> tuple[str, str]:
        words = f"A saved widget: it plays, but Python no longer follows it. {WAKE}"
        note = f'<div style="margin:4px 2px;font-size:12px;opacity:.7">{words}</div>'
        return self._saved_player() + note, repr(self.view)

    def _ipython_display_(self, **options: Any) -> None:
        self._still.show(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """For a host that takes one output only. Where widgets cannot run, it shows a picture of the step."""
        return view_bundle(self) | {"text/plain": repr(self.view), "image/svg+xml": self.view.svg(self.step)}
