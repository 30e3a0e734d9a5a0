"""`viz.watch`, and the run that it returns: its findings, its picture, and the steps that it can play."""

import operator
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from ..._writing import write_whole
from .._notebook import shell
from .._numbers import counted, precise
from .._view import View
from ..render.html import page
from ..sources.untouched import has_pytorch
from . import picture
from .findings import Finding, Judge
from .history import History
from .parameters import Parameters
from .readings import Graph, Step
from .steps import Stepper

_LANDMARKS = 4  # steps that are kept for playing, beside the latest close look and those of the findings
_PLAYERS = 3  # findings whose player is in the page
_PAUSE = 0.3  # seconds between redraws, at least


def watch(model: Any, optimizer: Any = None, *, title: str = "Training", live: bool = True) -> "Run":
    """Watch a training loop, as `with viz.watch(model, optimizer) as run:`. It changes no result.

    model: an nn.Module, or a list or dict of tensors, ours or PyTorch's.
    optimizer: each of its `step()` calls ends a step. Leave it out if the loop updates the weights itself.
    live: in a notebook, draw the run as it goes.
    """
    if optimizer is not None and not (hasattr(optimizer, "step") and hasattr(optimizer, "param_groups")):
        raise TypeError(
            f"The second argument must be an optimizer, such as tl.optim.SGD(model.parameters(), lr=0.1), "
            f"not {type(optimizer).__name__}. Leave it out if the loop updates the weights itself."
        )
    parameters = _parameters_of(model)
    if optimizer is not None and not parameters.rates(optimizer):
        raise ValueError(
            "The optimizer holds none of this model's parameters, so it belongs to another model. "
            "If you made the model again, make the optimizer again too."
        )
    return Run(parameters, optimizer, str(title), live)


def _parameters_of(model: Any) -> Parameters:
    model = list(model) if isinstance(model, Iterator) else model
    if has_pytorch():
        from .pytorch import TorchParameters

        if TorchParameters.fits(model):
            return TorchParameters(model)
    return Parameters(model)


class Run:
    """A watched run. `steps` counts its updates from 1, and `history` has its numbers over time."""

    def __init__(self, parameters: Parameters, optimizer: Any, title: str, live: bool) -> None:
        self.title, self.history = title, History(list(parameters.layers))
        self.loss: float | None = None  # of the latest step
        self._parameters, self._optimizer, self._live = parameters, optimizer, live
        self._judge = Judge(parameters.labels)
        self._on_step: Callable[[Step], None] = lambda step: None  # for the training lab
        self._goes_on = False  # the lab trains in many short `with` blocks, and only the last is an end
        self._stepper: Stepper | None = None
        self._graphs: dict[int, Graph] = {}
        self._pages: dict[int, str] = {}
        self._display: Any = None
        self._next_draw = 0.0

    @property
    def steps(self) -> int:
        return self._judge.steps

    @property
    def findings(self) -> list[Finding]:
        """What has gone wrong, earliest first."""
        for finding in self._judge.findings:
            finding._play = self.play
        return list(self._judge.findings)

    def __enter__(self) -> Self:
        if self._stepper is not None:
            raise RuntimeError("This run is already watching. One `with` block around the loop is enough.")
        if self._live and hasattr(shell(), "kernel"):
            from IPython.display import display

            self._display = display(self._bundle(is_running=True), raw=True, display_id=True)
        self._next_draw = time.perf_counter() + _PAUSE
        self._stepper = Stepper(self._parameters, self._optimizer, self._judge, self._add)
        self._stepper.tap.attach()
        return self

    def __exit__(self, error_type: Any, *error: Any) -> None:
        stepper, self._stepper = self._stepper, None
        assert stepper is not None
        stepper.tap.detach()
        stepper.stop(is_clean=error_type is None)
        stepper.tap.forget()
        if not self._goes_on:
            self._judge.conclude()
        if self._display is not None:
            self._display.update(self._bundle(), raw=True)

    def _ends_if_broken(self) -> bool:
        """After backward: if the loss or a gradient is not finite, count the step now, with no update."""
        return self._stepper is not None and self._stepper.ends_if_broken()

    def _add(self, step: Step) -> None:
        step.number, self.loss = self.steps + 1, step.loss
        self._judge.add(step)
        silences = self._judge.vitals.silences
        self.history.add(step, {layer: silences[layer].share for layer in step.dead})
        if step.graph:
            self._keep(step.number, step.graph)
        self._on_step(step)
        if self._display is not None and (began := time.perf_counter()) >= self._next_draw:
            self._display.update(self._bundle(is_running=True), raw=True)
            now = time.perf_counter()
            self._next_draw = now + max(_PAUSE, 50 * (now - began))  # drawing takes 2% of the time

    def _keep(self, number: int, graph: Graph) -> None:
        """Keep the first and the latest, and between them drop the one that leaves the smallest gap."""
        self._graphs[number] = graph
        if len(kept := sorted(self._graphs)) > _LANDMARKS + 1:
            del self._graphs[min(zip(kept, kept[1:], kept[2:]), key=lambda three: three[2] - three[0])[1]]

    @property
    def playable(self) -> list[int]:
        """The steps whose graphs and values are kept."""
        return sorted(self._graphs | self._judge.graphs)

    def _nearest(self, step: int) -> int:
        if not self.playable:
            raise ValueError(
                "No step of this run is kept for playing: none was watched in a `with` block, or their "
                "graphs are too large. Call viz.show(loss) on a smaller batch."
            )
        return min(self.playable, key=lambda kept: (abs(kept - step), -kept))

    def play(self, step: int | None = None) -> View:
        """A step's forward and backward pass, or else the nearest in `playable`. The title says which."""
        asked = self.steps if step is None else operator.index(step)
        if self.steps and not 1 <= asked <= self.steps:
            raise IndexError(f"There is no step {asked}: this run has steps 1 to {self.steps:,}.")
        shown = self._nearest(asked)
        title = f"Step {shown:,}" + f", the nearest to step {asked:,} that was kept" * (shown != asked)
        return (self._graphs | self._judge.graphs)[shown](title)

    def _players(self) -> dict[int, tuple[int, str]]:
        """For the first few findings' steps: the step that is shown, and its player as HTML."""
        steps = list(dict.fromkeys(finding.step for finding in self.findings))[:_PLAYERS]
        for step in steps if self.playable else ():
            if step not in self._pages:
                try:
                    self._pages[step] = self.play(step)._repr_html_()
                except Exception:  # the charts must still appear; `finding.play()` raises this again
                    self._pages[step] = ""
        return {step: (self._nearest(step), self._pages[step]) for step in steps if self._pages.get(step)}

    def _charts(self, marked: int | None = None) -> str:
        """The loss and the layers over time, as HTML, with a line at the `marked` step."""
        return picture.charts(self.history, self._parameters.labels, self.findings, marked)

    def _html(self, is_running: bool) -> str:
        facts = [("step", f"{self.steps:,}")] + [("loss", precise(self.loss or 0))] * (self.loss is not None)
        notes = picture.findings(self.findings, {} if is_running else self._players(), self.steps, is_running)
        return picture.card(self.title, facts, self._charts(), notes)

    def _bundle(self, is_running: bool = False) -> dict[str, str]:
        return {"text/html": self._html(is_running), "text/plain": repr(self)}

    def _repr_html_(self) -> str:
        return self._html(is_running=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the charts, the findings and their players as one offline .html file."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".html":
            raise ValueError(f"A run is saved as .html, not as {path.name!r}.")
        write_whole(path, page(self._repr_html_(), self.title).encode())
        return path

    def __repr__(self) -> str:
        loss = "" if self.loss is None else f", loss {precise(self.loss)}"
        lines = [f"  {finding}" for finding in self.findings] or ["  No findings."]
        return "\n".join([f"{self.title}: {counted(self.steps, 'step')}{loss}", *lines])
