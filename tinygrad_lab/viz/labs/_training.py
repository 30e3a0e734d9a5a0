"""Watch a model learn, in a loop of the lab's or of your own."""

import copy
import math
import threading
import time
import weakref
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
from .._numbers import counted, precise
from .._still import running_loop
from .._view import View
from ..training.findings import Finding
from ._examples import Examples
from ._fields import InputError, number
from ._interrupts import interrupt_between_steps
from ._lab import Lab, box, described
from ._monitor import Monitor
from ._training_picture import Frame, picture

_PAUSE = 0.25  # seconds between redraws, at least
_MORE = 100  # steps for each press of the button
_BROKEN = (
    "Stopped at step {:,}: the loss or a gradient is not finite. "
    "Reset, and try a lower learning rate or smaller weights."
)
_BAD_RATE = "The learning rate must be a number of at least 0, not {!r}. It stays as it was."
_TURN = 0.1  # seconds of training between two looks at the controls
_started: "weakref.WeakSet[Training]" = weakref.WeakSet()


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
    wait: bool = True,
) -> "Training":
    """The charts and findings of `viz.watch`, with controls, and for 2-D points the decision boundary.

    With `steps`, it trains `model` on `x` and `y`: by default with Adam at lr=0.01 on all the data at once,
    and cross-entropy for labels or mean squared error for other floats. `loss` takes (output, y).
    Without `steps`, call `.log(loss)` in your own loop, after `backward()`.

    threshold: the value above which a single output means class 1; 0, or 0.5 after an nn.Sigmoid.
    wait: if False, in a notebook, return at once and train while the kernel is idle.
    """
    if optimizer is not None and lr is not None:
        raise TypeError("Give lr or optimizer, not both: an optimizer has its own learning rate.")
    if batch_size is not None and (not isinstance(batch_size, int | np.integer) or batch_size < 1):
        raise ValueError(f"batch_size must be a whole number of at least 1, not {batch_size!r}.")
    if not isinstance(lr, int | float | np.number | None) or not (lr is None or 0 <= lr < math.inf):
        raise ValueError(f"lr must be a number of at least 0, not {lr!r}.")
    data = None if x is None and y is None else Examples(model, x, y, threshold)
    lab = Training(model, data, _Recipe(optimizer, 0.01 if lr is None else lr, loss, batch_size), title)
    if steps is not None:
        lab._check_trainable(steps)
    lab._start()
    if steps is not None:
        with suppress(KeyboardInterrupt):  # the caller still needs the lab, which says where it stopped
            lab.train(steps, wait=wait)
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
        self._job: object | None = None  # stands for the training that is under way
        self._turn = threading.RLock()  # a click can arrive on another thread, while a cell is training
        self._forget()
        self._notes = ipywidgets.HTML()
        self._slider = ipywidgets.SelectionSlider(options=[0], description="Look back at step")
        self._rate = ipywidgets.Text(description="Learning rate", continuous_update=False)
        self._go, self._pause, reset = (ipywidgets.Button(description=d) for d in ("", "Pause", "Reset"))
        self._go.add_class("tl-primary").add_class("tl-toggle").on_click(self._go_on)
        self._pause.add_class("tl-toggle").on_click(lambda _: self.pause())
        reset.on_click(lambda _: self.reset())
        self._rate.add_class("tl-rate").observe(self._rate_typed, "value")
        self._buttons = box("tl-buttons", self._go, self._pause, reset)
        self._rate.layout.display = self._buttons.layout.display = "none"
        controls = box("tl-controls tl-steering", self._slider, self._rate, self._buttons)
        super().__init__(title, [controls], [self._notes])
        self._set_buttons()
        self._watch(self._slider)

    def _forget(self) -> None:
        self._monitor = Monitor(self._model, self._data.sample_output if self._data else None)
        self._steps_left, self._stopped, self._bad_rate = 0, "", ""
        self._is_logging = False  # is a loop of the user's under way?
        self._frames: list[Frame] = []  # kept further and further apart, for the slider
        self._latest = self._frame()
        self._next_frame, self._next_draw = 1, 0.0

    @property
    def losses(self) -> list[float]:
        return self._monitor.losses

    @property
    def findings(self) -> list[Finding]:
        """What has gone wrong, as `viz.watch` reports it."""
        return self._monitor.run.findings

    def play(self, step: int | None = None) -> View:
        """The forward and backward pass of a step that the lab trained, or of the nearest that was kept."""
        return self._monitor.run.play(step)

    @property
    def norms(self) -> dict[str, float | None]:
        return {reading.name: reading.norm for reading in self._monitor.readings()}

    @property
    def flags(self) -> dict[str, str]:
        """For each layer that is still in trouble, the kind of finding."""
        return {reading.name: reading.flag for reading in self._monitor.readings() if reading.flag}

    @property
    def dead(self) -> dict[str, int]:
        """How many of the units after each layer no example has made fire lately."""
        return {reading.name: reading.dead for reading in self._monitor.readings()}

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
        self._monitor.log(loss)
        self._is_logging = True
        self._keep_up()

    def _keep_up(self) -> None:
        step = len(self.losses)
        if step >= self._next_frame:
            self._next_frame = step + 1 + step // 3
            self._frames.append(self._frame(run_model=bool(self._data and self._data.plane)))
        if self._saved.outputs:
            self._await_cell_end()
            if time.perf_counter() >= self._next_draw:
                self._catch_up()

    def _frame(self, run_model: bool = True) -> Frame:
        frame = Frame(len(self.losses), self._monitor.readings())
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
        if self._is_logging:
            self._is_logging = False
            self._monitor.conclude()
            self._catch_up()

    def _ipython_display_(self) -> None:
        if not self._shown and self.losses:
            self._catch_up()
        super()._ipython_display_()

    def _draw(self) -> str:
        frames = {frame.step: frame for frame in [*self._frames, self._latest]}
        frame, data = frames.get(self._slider.value, self._latest), self._data
        scored = f"{data.sampled:,} examples" if data and data.sampled else "this data"
        hint = "Press Train." if self._beginning else "In your own loop, call log(loss) after backward()."
        self._notes.value = self._monitor.report(self._is_logging or self._job is not None, hint)
        kinds = list(dict.fromkeys(finding.kind for finding in self.findings))
        trouble = self._bad_rate or self._stopped
        is_paused = self._job is None and self._steps_left > 0 and not self._stopped
        status = f"Paused, with {counted(self._steps_left, 'step')} to go." * is_paused
        top = picture(self.losses, frame, data.plane if data else None, scored, trouble, status, kinds)
        return top + self._monitor.run._charts(frame.step)

    def _settings_shown(self) -> str:
        return f"<span><b>Learning rate</b> {escape(self._rate.value)}</span>" * bool(self._beginning)

    def _still(self) -> str:
        return super()._still() + self._notes.value

    def _check_trainable(self, steps: Any) -> Examples:
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ValueError(f"steps must be a whole number of at least 0, not {steps!r}.")
        if self._data is None:
            raise TypeError("To train, the lab needs data: labs.training(model, x, y, steps=200).")
        return self._data

    def train(self, steps: int, *, wait: bool = True) -> None:
        """Take more steps. It stops early, before the update, if the loss or a gradient is not finite.

        With `wait=False`, in a notebook, it returns at once and trains while the kernel is idle.
        """
        self._check_trainable(steps)
        _started.add(self)
        for lab in [lab for lab in _started if lab._model is self._model]:  # as when a cell is run again
            lab.pause()
        loop = None if wait else running_loop()
        with self._turn:
            self._prepare()
            self._steps_left, self._stopped, self._job = steps, "", object()
            self._set_buttons()
            if loop is not None:
                loop.call_later(0.01, self._take_turn, self._job)
                return
            with interrupt_between_steps(self._interrupt):
                try:
                    self._pause.add_class("tl-interrupts")  # a busy kernel hears no click
                    self._train_until(math.inf)
                finally:
                    self._pause.remove_class("tl-interrupts")
                    self._halt()

    def _interrupt(self) -> None:
        self._job = None

    def pause(self) -> None:
        """Stop after the step in hand. The Train button then offers the steps that are left."""
        if self._job is not None:
            self._job = None
            with self._turn:
                self._halt()

    def _go_on(self, button: Any) -> None:
        if self._job is None:
            with suppress(Exception), convention(self._convention):  # the picture says what stopped it
                self.train(self._steps_left or _MORE, wait=False)

    def _take_turn(self, job: object) -> None:
        """Train for a moment, and then let the kernel hear the controls. This needs no thread."""
        with self._turn:
            if job is not self._job:
                return
            with suppress(Exception, KeyboardInterrupt), convention(self._convention):
                self._train_until(time.perf_counter() + _TURN)
            if job is self._job and self._steps_left > 0 and (loop := running_loop()):
                loop.call_later(0.01, self._take_turn, job)
            else:
                self._halt()

    @enable_grad()
    def _train_until(self, deadline: float) -> None:
        try:
            with np.errstate(all="ignore"), self._monitor.watching(self._optimizer):
                while self._job is not None and self._steps_left > 0 and time.perf_counter() < deadline:
                    self._take_step()
        except BaseException as error:
            why = described(error) if isinstance(error, Exception) else "It was interrupted."
            self._job, self._stopped = None, f"Stopped at step {len(self.losses) + 1:,}. {why}"
            raise

    def _prepare(self) -> None:
        self._optimizer = self._optimizer or optim.Adam(self._model.parameters(), lr=self._recipe.lr)
        if self._beginning is None:
            own = self._optimizer.state_dict() if hasattr(self._optimizer, "state_dict") else None
            self._beginning = copy.deepcopy((self._model.state_dict(), own))
        if groups := getattr(self._optimizer, "param_groups", None):
            with self._holding():
                self._rate.value, self._bad_rate = f"{float(groups[0].get('lr', 0)):g}", ""
            self._rate.layout.display = None
        self._buttons.layout.display = None
        self._model.train()

    def _take_step(self) -> None:
        assert self._data is not None
        x, y = self._data.batch(self._recipe.batch_size)
        self._model.zero_grad()
        self._optimizer.zero_grad()
        loss = (self._recipe.loss or self._data.usual_loss)(self._model(x), y)
        loss.backward()
        if self._monitor.run._ends_if_broken():
            self._steps_left, self._stopped = 0, _BROKEN.format(len(self.losses))
        else:
            self._optimizer.step()
            self._steps_left -= 1
        self._keep_up()

    def _halt(self) -> None:
        self._job = None
        if self._stopped or not self._steps_left:  # a pause must not hurry the verdict
            self._monitor.conclude()
        self._set_buttons()
        self._catch_up()

    def _set_buttons(self) -> None:
        """Pause is a button of its own, so that a press that reaches the kernel late starts nothing."""
        self._go.disabled, self._pause.disabled = self._job is not None, self._job is None
        # Not "Training…": a restart leaves the label standing, and it must still be true.
        self._go.description = "Train" if self._job else f"Train {self._steps_left or _MORE:,} more"

    def _rate_typed(self, change: Any) -> None:
        if self._held:
            return
        try:
            rate = number(self._rate.value, "")
        except InputError:
            rate = math.nan
        self._bad_rate = "" if rate >= 0 else _BAD_RATE.format(self._rate.value)
        groups = self._optimizer.param_groups
        first = groups[0].get("lr")
        for group in groups if rate >= 0 else ():  # the others keep their ratio to the first
            group["lr"] = rate * (group["lr"] / first) if first else rate
        if self._job is None:
            self._refresh()

    def reset(self) -> None:
        """Go back to the weights and batches of the lab's first step. The learning rate stays as it is."""
        self.pause()
        with self._turn:
            if self._beginning is not None and self._data is not None:
                weights, own = copy.deepcopy(self._beginning)
                self._model.load_state_dict(weights)
                self._data.rewind()
                if own is not None:
                    for saved, group in zip(own["param_groups"], self._optimizer.param_groups):
                        saved |= {"lr": group["lr"]} if "lr" in group else {}
                    self._optimizer.load_state_dict(own)
            self._forget()
            self._halt()

    def __repr__(self) -> str:
        if not self.losses:
            return f"{self._title}: no steps yet"
        lines = [f"{self._title}: step {len(self.losses):,}, loss {precise(self.losses[-1])}"]
        for name, norm, _, flag, _ in self._monitor.readings():
            lines.append(
                f"  {name}: gradient norm {'none' if norm is None else precise(norm)} {flag}".rstrip()
            )
        return "\n".join([*lines, *(f"  {finding}" for finding in self.findings)])
