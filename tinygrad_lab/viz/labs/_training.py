"""Watch a model learn, in a loop of the lab's or of your own."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ... import optim
from ...modes import enable_grad
from ...ops.conventions import convention
from ...tensors.tensor import Tensor
from .._numbers import precise
from ._examples import Examples
from ._lab import Lab, box, described
from ._monitor import Monitor
from ._training_picture import Frame, picture

_PAUSE = 0.25  # seconds between redraws, at least
_MORE = 100  # steps for each press of the button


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
    """A live loss curve, gradient norms by layer, and for 2-D points the decision boundary.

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
        self.losses: list[float] = []
        self._model, self._data, self._recipe = model, data, recipe
        self._monitor, self._optimizer = Monitor(model), recipe.optimizer
        self._stopped = ""
        self._frames: list[Frame] = []  # kept further and further apart, for the slider
        self._latest = self._frame()
        self._next_frame, self._next_draw = 1, 0.0
        self._slider = ipywidgets.SelectionSlider(options=[0], description="Look back at step")
        self._button = ipywidgets.Button(description=f"Train {_MORE} more", layout={"display": "none"})
        self._button.add_class("tl-primary").on_click(self._train_more)
        super().__init__(title, [], [box("tl-controls tl-footer", self._slider, self._button)])
        self._watch(self._slider)

    @property
    def norms(self) -> dict[str, float | None]:
        return {reading.name: reading.norm for reading in self._monitor.readings()}

    @property
    def flags(self) -> dict[str, str]:
        return {reading.name: reading.flag for reading in self._monitor.readings() if reading.flag}

    @property
    def dead(self) -> dict[str, int]:
        return {reading.name: reading.dead for reading in self._monitor.readings() if reading.units}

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
        value = float(loss.item() if isinstance(loss, Tensor) else loss)
        self._monitor.measure()
        self.losses.append(value)
        step = len(self.losses)
        if step >= self._next_frame:
            self._next_frame = step + 1 + step // 3
            self._frames.append(self._frame(run_model=bool(self._data and self._data.plane)))
        if self._stills:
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
        self._catch_up()

    def _ipython_display_(self) -> None:
        if not self._shown and self.losses:
            self._catch_up()
        super()._ipython_display_()

    def _draw(self) -> str:
        frames = {frame.step: frame for frame in [*self._frames, self._latest]}
        frame, data = frames.get(self._slider.value, self._latest), self._data
        scored = f"{data.sampled:,} examples" if data and data.sampled else "this data"
        return picture(self.losses, frame, data.plane if data else None, scored, self._stopped)

    def _check_trainable(self, steps: Any) -> Examples:
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ValueError(f"steps must be a whole number of at least 0, not {steps!r}.")
        if self._data is None:
            raise TypeError("To train, the lab needs data: labs.training(model, x, y, steps=200).")
        return self._data

    @enable_grad()
    def train(self, steps: int) -> None:
        """Take more steps. It stops early, before the update, if the loss or a gradient is not finite."""
        data = self._check_trainable(steps)
        self._optimizer = self._optimizer or optim.Adam(self._model.parameters(), lr=self._recipe.lr)
        self._button.layout.display, self._button.disabled, self._stopped = None, True, ""
        self._model.train()
        try:
            for _ in range(steps):
                x, y = data.batch(self._recipe.batch_size)
                self._model.zero_grad()
                self._optimizer.zero_grad()
                with np.errstate(all="ignore"):
                    loss = (self._recipe.loss or data.usual_loss)(self._model(x), y)
                    loss.backward()
                    self.log(loss)
                    if not math.isfinite(self.losses[-1] + self._monitor.total):
                        self._stopped = (
                            f"Stopped at step {len(self.losses):,}: the loss or a gradient is not finite. "
                            "Start from a new model, with a lower learning rate or smaller weights."
                        )
                        break
                    self._optimizer.step()
        except Exception as error:
            self._stopped = f"Stopped at step {len(self.losses) + 1:,}. {described(error)}"
            raise
        finally:
            self._button.disabled = False
            self._catch_up()

    def _train_more(self, button: Any) -> None:
        if not button.disabled:  # a click can arrive on another thread, while a cell is training
            with suppress(Exception), convention(self._convention):  # the picture says what stopped it
                self.train(_MORE)

    def __repr__(self) -> str:
        if not self.losses:
            return f"{self._title}: no steps yet"
        lines = [f"{self._title}: step {len(self.losses):,}, loss {precise(self.losses[-1])}"]
        for name, norm, _, _, flag in self._monitor.readings():
            lines.append(
                f"  {name}: gradient norm {'none' if norm is None else precise(norm)} {flag}".rstrip()
            )
        return "\n".join(lines)
