"""A function of the learner's, with its inputs in editable cells and the player below."""

import inspect
import io
import math
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np

from ...modes import Listener
from ...tensors.data import tensor
from ...tensors.tensor import Tensor
from .._numbers import cell_name, precise
from .._view import View
from .._widget import PlayerWidget
from ..sources.record import record
from ..sources.untouched import same_random_state
from ._fields import Cells, InputError, as_array, check_size
from ._lab import Lab, box, call, view_of
from ._markup import paragraph

MOST_CELLS = 64
_UNTRACED = "It seems that a value left the graph, through math, float(), .item(), NumPy or detach()."
_AGREES = "At these inputs it may not matter: nudging finds no slope that differs from its gradient."


def playground(function: Callable[..., Tensor], /, *inputs: Any, **named: Any) -> "Playground":
    """Play `function(*inputs, **named)` forward and backward, again after each edit of a cell."""
    return Playground(function, inputs, named)


class _Input(Cells):
    """Cells that remember what kind of tensor they stand for."""

    def __init__(self, name: str, value: Any) -> None:
        array = as_array(value, name)
        check_size(name, array.size, MOST_CELLS)
        super().__init__(name, array.shape)
        self.name = name
        self._like = value if isinstance(value, Tensor) else tensor(array if hasattr(value, "shape") else 0.0)
        self.is_float = self._like.is_floating_point()
        self.wants_grad = value.requires_grad if isinstance(value, Tensor) else self.is_float
        self.write(array)

    def tensor(self, nudge: Any = 0) -> Tensor:
        array, like = self.read() + nudge, self._like
        result = tensor(
            array, dtype=like.dtype, device=like.device, requires_grad=self.wants_grad, name=self.name
        )
        if not self.is_float and not np.array_equal(as_array(result, self.name), array):
            raise InputError(
                f"{self.name} holds whole numbers ({like.dtype}), and what was typed does not fit."
            )
        return result


class _Reads(Listener):
    """Did Python read a tensor's floats? Only then is the function run again, to check its slopes."""

    happened = False

    def on_peek(self, tensor: Any, how: str) -> None:
        self.happened |= tensor.is_floating_point() and "print" not in how


def _total(result: Tensor) -> float:
    return float(as_array(result, "The result").sum(dtype=float))


def _names(function: Any, count: int, named: dict[str, Any]) -> list[str]:
    """What the function calls its positional inputs."""
    try:
        signature = inspect.signature(getattr(function, "forward", function))
    except ValueError:
        return [f"x{k}" for k in range(count)]
    try:
        signature.bind(*range(count), **named)
    except TypeError as error:
        raise TypeError(f"The inputs do not fit the function's parameters {signature}: {error}.") from None
    plain = [p.name for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return [plain[k] if k < len(plain) else f"x{k}" for k in range(count)]


class Playground(Lab):
    """`view` is the latest picture that could be drawn, as `viz.show` gives it.

    `warning` says so if a value left the graph and came back as a constant, and is None otherwise.
    """

    def __init__(self, function: Any, inputs: tuple[Any, ...], named: dict[str, Any]) -> None:
        if not callable(function) or not (inputs or named):
            raise TypeError("playground takes a function and its inputs, as in labs.playground(f, x=[1, 2]).")
        self.view: View | None = None
        self.warning: str | None = None
        self._function, self._positional = function, _names(function, len(inputs), named)
        values = dict(zip(self._positional, inputs)) | named
        self._inputs = {name: _Input(name, value) for name, value in values.items()}
        if not any(cells.wants_grad for cells in self._inputs.values()):
            for cells in self._inputs.values():
                cells.wants_grad = cells.is_float
        fields = [field for cells in self._inputs.values() for field in cells.boxes]
        check_size("The input", len(fields), MOST_CELLS)
        self._stage = box("tl-stage")
        name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "f")
        controls = box("tl-controls", *self._inputs.values())
        super().__init__(f"Playground: {name}({', '.join(values)})", [controls], [self._stage])
        self._watch(*fields)
        self._start()

    def set(self, /, **inputs: Any) -> None:
        """Type new values into some inputs."""
        arrays = {name: as_array(value, name) for name, value in inputs.items()}
        for name, array in arrays.items():
            if name not in self._inputs:
                raise ValueError(f"There is no input {name!r}. The inputs are {', '.join(self._inputs)}.")
            if array.shape != self._inputs[name].shape:
                raise ValueError(f"{name} has shape {self._inputs[name].shape}, but {array.shape} was given.")
        with self._holding():
            for name, array in arrays.items():
                self._inputs[name].write(array)
        self._refresh()

    def _tensors(self, nudges: dict[str, np.ndarray]) -> dict[str, Tensor]:
        return {name: cells.tensor(nudges.get(name, 0)) for name, cells in self._inputs.items()}

    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        named = dict(inputs)
        positional = [named.pop(name) for name in self._positional]
        return call(self._function, *positional, **named)

    def _draw(self) -> str:
        inputs = self._tensors({})
        with record(), _Reads() as reads:
            result = self._run(inputs)
        if not result.requires_grad:
            raise InputError(
                "The result does not depend on any input that takes a gradient. Give a tensor "
                "requires_grad=True, and check for detach(), math, float(), .item() or NumPy on the way."
            )
        self.view = view_of(result, getattr(self._function, "__globals__", {}))
        slope = self._true_slope(self.view, inputs, result) if reads.happened else ""
        if slope and self.view._warnings:
            self.view._warn(slope)
        elif slope not in ("", _AGREES):
            self.view._warn(f"{_UNTRACED} {slope}")
        if self._stage.children:
            self._stage.children[0].view = self.view
        else:
            player = PlayerWidget(self.view, controls=False)
            player.observe(lambda change: self._saved.update_soon(), ["step", "ties"])
            self._stage.children = [player]
        self.warning = "\n".join(self.view._warnings) or None
        return paragraph(self.warning, "tl-alert tl-warning") if self.warning else ""

    def _true_slope(self, view: View, inputs: dict[str, Tensor], result: Tensor) -> str:
        """The first cell whose gradient is not the slope that nudging it gives. "" if it cannot tell."""
        middle = _total(result)
        noise = 8 * float(np.finfo(result.dtype.dtype).eps) * abs(middle)
        if self._total_at({}) != middle:  # it draws random numbers, or keeps state
            return ""
        for name, cells in self._inputs.items():
            found = view._flow.find(inputs[name])
            for index in np.ndindex(cells.shape) if cells.wants_grad else ():
                slope, error = self._nudged(name, index, middle, noise)
                shown = 0 if found is None else view._flow.gradient(found, index)
                if not isinstance(shown, str) and abs(slope - shown) > error:
                    return (
                        f"Nudging {cell_name(name, index)} gives a slope of about {precise(slope)}, "
                        f"but backpropagation gives {precise(shown)}."
                    )
        return _AGREES

    def _nudged(self, name: str, index: tuple[int, ...], middle: float, noise: float) -> tuple[float, float]:
        """A central difference, and how far off it may be: by rounding, a kink or a curve."""
        cells, nudge = self._inputs[name], np.zeros(self._inputs[name].shape)
        nudge[index] = h = 2.0**-8 * max(1.0, abs(cells.read()[index]))
        low, lower, higher, high = (self._total_at({name: side * nudge}) for side in (-1, -0.25, 0.25, 1))
        slope, closer = (high - low) / (2 * h), (higher - lower) / (h / 2)
        kink = abs(high - 2 * middle + low)
        return slope, (noise + kink) / h + 10 * abs(slope - closer) + 1e-3 * abs(slope)

    def _total_at(self, nudges: dict[str, np.ndarray]) -> float:
        """NaN if the function refuses these inputs."""
        with suppress(Exception), same_random_state(), redirect_stdout(io.StringIO()):
            return _total(self._run(self._tensors(nudges)))
        return math.nan

    def _still(self) -> str:
        players = "".join(player._saved_player() for player in self._stage.children)
        return f'{self._picture.value}<div class="tl-stage">{players}</div>'

    def __repr__(self) -> str:
        return f"{self._title}\n{self.error or repr(self.view)}"
