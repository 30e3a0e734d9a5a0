"""Watch a model learn, in a loop of the lab's or of your own."""

import asyncio
import copy
import math
import time
from collections.abc import Callable
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ... import optim
from ...modes import enable_grad
from ...ops.conventions import convention
from ...tensors.tensor import Tensor
from .._numbers import listed, precise
from .._view import View
from ..training import picture as charts
from ..training.findings import Finding
from ..training.parameters import Parameters
from ..training.readings import Step
from ..training.run import Run
from ._examples import Examples
from ._flags import Flags
from ._lab import Lab, box, described
from ._training_picture import Frame, picture

_PAUSE = 0.25  # seconds between redraws, at least
_MORE = 100  # steps for each press of the button
_TRAIN = f"Train {_MORE} more"
_BROKEN = (
    "Stopped at step {:,}: the loss or a gradient is not finite. "
    "Start again, with a lower learning rate or smaller weights."
)
_TURN = 0.1  # seconds of training between two looks at the controls


def training(
    model: Any,
    x: Any = None,
    y: Any = None,
    *,
    steps: int | None = None,
    lr: float | None = None,
    optimizer: Any = None,
    loss: Callable[[Tensor, Tensor], Tensor] | None = None,
    batch_size: int | None = None,
    threshold: float | None = None,
    title: str = "Training",
) -> "Training":
    """The charts and findings of `viz.watch`, with controls, and for 2-D points the decision boundary.

    With `steps`, it trains `model` on `x` and `y`: by default with Adam at lr=0.01 on all the data at once,
    and cross-entropy for labels or mean squared error for other floats. `loss` takes (output, y).
    Without `steps`, call `.log(loss)` in your own loop, after `backward()`.

    threshold: the value above which a single output means class 1; 0, or 0.5 after an nn.Sigmoid.
    """
    if optimizer is not None and lr is not None:
        raise TypeError("Give lr or optimizer, not both: an optimizer has its own learning rate.")
    if batch_size is not None and (not isinstance(batch_size, int | np.integer) or batch_size < 1):
        raise ValueError(f"batch_size must be a whole number of at least 1, not {batch_size!r}.")
    if not isinstance(lr, int | float | np.number | None) or not (lr is None or lr >= 0):
        raise ValueError(f"lr must be a number of at least 0, not {lr!r}.")
    data = None if x is None and y is None else Examples(model, x, y, threshold)
    lab = Training(model, data, _Recipe(optimizer, 0.01 if lr is None else lr, loss, batch_size), title)
    if steps is not None:
        lab._check_trainable(steps)
    lab._start()
    if steps is not None:
        with suppress(KeyboardInterrupt):  # the caller still needs the lab, which says where it stopped
            lab.train(steps)
    return lab


class _Recipe(NamedTuple):
    optimizer: Any
    lr: float
    loss: Callable[[Tensor, Tensor], Tensor] | None
    batch_size: int | None


class Training(Lab):
    """`losses` has a number per step. `norms`, `flags`, `dead` and `accuracy` describe the latest step."""

    def __init__(self, model: Any, data: Examples | None, recipe: _Recipe, title: str) -> None:
        self._model, self._data, self._recipe, self._optimizer = model, data, recipe, recipe.optimizer
        self._beginning: tuple[Any, Any] | None = None  # the model's and the optimizer's state, for Reset
        self._forget()
        self._steps_left, self._is_training = 0, False
        self._notes = ipywidgets.HTML()
        self._slider = ipywidgets.SelectionSlider(options=[0], description="Look back at step")
        self._rate = ipywidgets.Text(description="Learning rate", continuous_update=False)
        self._button, reset = ipywidgets.Button(description=_TRAIN), ipywidgets.Button(description="Reset")
        self._button.add_class("tl-primary").on_click(self._train_or_pause)
        reset.on_click(lambda _: None if self._is_training else self.reset())
        self._rate.add_class("tl-rate").observe(self._rate_typed, "value")
        self._buttons = box("tl-buttons", self._button, reset)
        self._rate.layout.display = self._buttons.layout.display = "none"
        controls = box("tl-controls tl-steering", self._slider, self._rate, self._buttons)
        super().__init__(title, [controls], [self._notes])
        self._watch(self._slider)

    def _forget(self) -> None:
        self.losses: list[float] = []
        parameters = Parameters(self._model)
        self._run, self._flags = Run(parameters, None, "", live=False), Flags(parameters)
        self._run._on_step = self._add
        self._stopped = ""
        self._frames: list[Frame] = []  # kept further and further apart, for the slider
        self._latest = self._frame()
        self._next_frame, self._next_draw = 1, 0.0

    @property
    def findings(self) -> list[Finding]:
        """What has gone wrong, as `viz.watch` reports it."""
        return self._run.findings

    def play(self, step: int | None = None) -> View:
        """The forward and backward pass of a step that the lab trained, or of the nearest that was kept."""
        return self._run.play(step)

    @property
    def norms(self) -> dict[str, float | None]:
        return {reading.name: reading.norm for reading in self._flags.readings()}

    @property
    def flags(self) -> dict[str, str]:
        return {reading.name: reading.flag for reading in self._flags.readings() if reading.flag}

    @property
    def dead(self) -> dict[str, int]:
        return {reading.name: reading.dead for reading in self._flags.readings() if reading.units}

    @property
    def accuracy(self) -> float | None:
        """Of the model as it is now, on up to 2,000 of the lab's labels. None if it has none."""
        return None if self._data is None else self._data.accuracy()

    def log(self, loss: Tensor | float) -> None:
        """Record one step. Call it after `backward()`, while the gradients are there."""
        if isinstance(loss, Tensor) and loss.numel() != 1:
            raise ValueError(
                f"The loss must be one number, but has shape {loss.shape}. Reduce it with .mean()."
            )
        self._run._log(float(loss.item() if isinstance(loss, Tensor) else loss))
        self._keep_up()

    def _add(self, step: Step) -> None:
        self.losses.append(math.nan if step.loss is None else step.loss)
        self._flags.add(step)

    def _keep_up(self) -> None:
        step = len(self.losses)
        if step >= self._next_frame:
            self._next_frame = step + 1 + step // 3
            self._frames.append(self._frame(run_model=bool(self._data and self._data.plane)))
        if self._stills:
            self._await_cell_end()
            if time.perf_counter() >= self._next_draw:
                self._catch_up()

    def _frame(self, run_model: bool = True) -> Frame:
        frame = Frame(len(self.losses), self._flags.readings())
        if self._data is None or not run_model:
            return frame
        try:
            return frame._replace(accuracy=self._data.accuracy(), scores=self._data.on_the_plane())
        except Exception as error:  # a picture must not end a run
            return frame._replace(trouble=f"The model could not be run on the lab's x. {described(error)}")

    def _catch_up(self) -> None:
        """Draw the latest step, and then wait long enough that drawing stays a small part of the run."""
        began = time.perf_counter()
        self._latest = self._frame()
        with self._holding():
            self._slider.options = sorted({frame.step for frame in self._frames} | {len(self.losses)})
            self._slider.value = len(self.losses)
        self._refresh()
        now = time.perf_counter()
        self._next_draw = now + max(_PAUSE, 10 * (now - began))

    def _cell_ended(self) -> None:
        super()._cell_ended()
        self._catch_up()

    def _ipython_display_(self) -> None:
        if not self._shown and self.losses:
            self._catch_up()
        super()._ipython_display_()

    def _draw(self) -> str:
        frames = {frame.step: frame for frame in [*self._frames, self._latest]}
        frame, data = frames.get(self._slider.value, self._latest), self._data
        scored = f"{data.sampled:,} examples" if data and data.sampled else "this data"
        self._notes.value = self._findings()
        top = picture(self.losses, frame, data.plane if data else None, scored, self._stopped)
        return top + self._run._charts(frame.step)

    def _findings(self) -> str:
        """The run's findings, and the flags of the latest step that they do not cover."""
        if not self.losses:
            words = (
                "Press Train." if self._beginning else "In your own loop, call log(loss) after backward()."
            )
            return f'<div class="tl-w-findings"><p class="tl-w-quiet">No steps yet. {words}</p></div>'
        found, flags, others = self.findings, self.flags, []
        for flag in sorted(set(flags.values()) - {finding.kind for finding in found}):
            names = listed([name for name in flags if flags[name] == flag], 3)
            others.append(f"<p>{flag.capitalize()} in <b>{escape(names)}</b>, at the latest step.</p>")
        is_running = self._is_training or self._steps_left > 0
        players = {} if is_running else self._run._players()
        return charts.findings(found, players, len(self.losses), is_running, others)

    def _still(self) -> str:
        return super()._still() + self._notes.value

    def _check_trainable(self, steps: Any) -> Examples:
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ValueError(f"steps must be a whole number of at least 0, not {steps!r}.")
        if self._data is None:
            raise TypeError("To train, the lab needs data: labs.training(model, x, y, steps=200).")
        return self._data

    def train(self, steps: int) -> None:
        """Take more steps. It stops early, before the update, if the loss or a gradient is not finite."""
        self._check_trainable(steps)
        self._steps_left, self._button.disabled = steps, True
        try:
            self._train_until(math.inf)
        finally:
            self._halt()

    @enable_grad()
    def _train_until(self, deadline: float) -> None:
        self._prepare()
        self._is_training, self._stopped = True, ""
        try:
            with np.errstate(all="ignore"), self._run:
                while self._steps_left > 0 and time.perf_counter() < deadline:
                    self._steps_left -= 1
                    self._take_step()
        except BaseException as error:
            why = described(error) if isinstance(error, Exception) else "It was interrupted."
            self._steps_left, self._stopped = 0, f"Stopped at step {len(self.losses) + 1:,}. {why}"
            raise
        finally:
            self._is_training = False

    def _prepare(self) -> None:
        self._optimizer = self._optimizer or optim.Adam(self._model.parameters(), lr=self._recipe.lr)
        self._run._optimizer = self._optimizer
        if self._beginning is None:
            own = self._optimizer.state_dict() if hasattr(self._optimizer, "state_dict") else None
            self._beginning = copy.deepcopy((self._model.state_dict(), own))
        if groups := getattr(self._optimizer, "param_groups", None):
            with self._holding():
                self._rate.value, self._rate.layout.display = f"{groups[0].get('lr', 0):g}", None
        self._buttons.layout.display = None
        self._model.train()

    def _take_step(self) -> None:
        assert self._data is not None
        x, y = self._data.batch(self._recipe.batch_size)
        self._model.zero_grad()
        self._optimizer.zero_grad()
        loss = (self._recipe.loss or self._data.usual_loss)(self._model(x), y)
        loss.backward()
        if self._run._ends_if_broken():
            self._steps_left, self._stopped = 0, _BROKEN.format(len(self.losses))
        else:
            self._optimizer.step()
        self._keep_up()

    def _halt(self) -> None:
        self._steps_left, self._button.disabled, self._button.description = 0, False, _TRAIN
        self._catch_up()

    def _train_or_pause(self, button: Any) -> None:
        if self._steps_left > 0 and not button.disabled:
            self._steps_left = 0  # the next turn finds nothing to do
        elif not button.disabled:  # a click can arrive on another thread, while a cell is training
            self._steps_left, button.description = _MORE, "Pause"
            self._take_turn()

    def _take_turn(self) -> None:
        """Train for a moment, and then let the kernel hear the controls. With no event loop, train on."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        with suppress(Exception), convention(self._convention):  # the picture says what stopped it
            self._train_until(time.perf_counter() + _TURN if loop else math.inf)
        if loop and self._steps_left > 0:
            loop.call_later(0.01, self._take_turn)
        else:
            self._halt()

    def _rate_typed(self, change: Any) -> None:
        if self._held:
            return
        try:
            rate = float(self._rate.value)
        except ValueError:
            rate = math.nan
        if 0 <= rate < math.inf:
            self._stopped = ""
            for group in self._optimizer.param_groups:
                group["lr"] = rate
        else:
            self._stopped = f"The learning rate must be a number of at least 0, not {self._rate.value!r}."
        self._refresh()

    def reset(self) -> None:
        """Go back to the weights from before the lab's first step. The learning rate stays as it is."""
        if self._beginning is not None:
            weights, own = self._beginning
            self._model.load_state_dict(weights)
            if own is not None:
                rates = [
                    {"lr": group["lr"]} if "lr" in group else {} for group in self._optimizer.param_groups
                ]
                groups = [group | rate for group, rate in zip(own["param_groups"], rates)]
                self._optimizer.load_state_dict(own | {"param_groups": groups})
        self._forget()
        self._halt()

    def __repr__(self) -> str:
        if not self.losses:
            return f"{self._title}: no steps yet"
        lines = [f"{self._title}: step {len(self.losses):,}, loss {precise(self.losses[-1])}"]
        for name, norm, _, _, flag in self._flags.readings():
            lines.append(
                f"  {name}: gradient norm {'none' if norm is None else precise(norm)} {flag}".rstrip()
            )
        return "\n".join(lines)
