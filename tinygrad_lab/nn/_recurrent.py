"""Recurrent layers: a cell in a loop over time. The cells' maths is in `functional/_recurrent.py`."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from ..arrays.devices import DeviceLike, Shape
from ..arrays.dtypes import DtypeLike
from ..core.state import state as engine
from ..errors import ArgumentError, ShapeError
from ..modes import Scope, Setting
from ..tensors.arguments import checked, whole
from ..tensors.creation import empty
from ..tensors.functions import cat, stack
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._module import Module, Parameter
from .functional import gru_cell, lstm_cell, rnn_cell
from .functional.checks import need_choice, need_fraction, need_same_dtype, need_tensors
from .utils.rnn import PackedSequence

State = tuple[Tensor, ...]  # (h,), or an LSTM's (h, c)
_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")


class _Recurrent(Module):
    """What cells and layers share: their weights, and the checks on their input and state."""

    _gates: int  # each weight stacks this many matrices: 1 in a plain RNN, 3 in a GRU and 4 in an LSTM
    proj_size = 0

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        if min(whole(input_size, "input_size"), whole(hidden_size, "hidden_size")) < 1:
            raise ArgumentError(f"The sizes must be at least 1, not {input_size} and {hidden_size}.")
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def _add_weights(self, suffix: str, inputs: int, device: DeviceLike, dtype: DtypeLike) -> None:
        rows = self._gates * self.hidden_size
        bias = (rows,) if self.bias else None
        projection = (self.proj_size, self.hidden_size) if self.proj_size else None
        shapes = (rows, inputs), (rows, self.proj_size or self.hidden_size), bias, bias, projection
        for name, shape in zip(_WEIGHTS, shapes):
            if shape:
                setattr(self, name + suffix, Parameter(empty(shape, device=device, dtype=dtype)))

    def _weights(self, suffix: str) -> list[Any]:
        return [getattr(self, name + suffix, None) for name in _WEIGHTS]

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size)
        for weight in self.parameters():
            init.uniform_(weight, -bound, bound)

    def _step(self, x: Tensor, state: State, weights: list[Any]) -> State:
        w_ih, w_hh, b_ih, b_hh, w_hr = weights
        if self._gates == 4:
            return lstm_cell(x, state[0], state[1], w_ih, w_hh, b_ih, b_hh, w_hr)
        if self._gates == 3:
            return (gru_cell(x, state[0], w_ih, w_hh, b_ih, b_hh),)
        return (rnn_cell(x, state[0], w_ih, w_hh, b_ih, b_hh, self.nonlinearity),)

    def _check_input(self, input: Tensor, *layouts: tuple[str, ...]) -> None:
        need_tensors(type(self).__name__, input)
        if input.ndim - 1 not in map(len, layouts) or input.shape[-1] != self.input_size:
            wanted = " or ".join(f"({', '.join([*axes, str(self.input_size)])})" for axes in layouts)
            raise ShapeError(
                f"{type(self).__name__} with input_size={self.input_size} needs an input of shape {wanted}, "
                f"but got {input.shape}."
            )

    def _first_state(self, hx: Any, input: Tensor, lead: Shape, meaning: str) -> State:
        """The state that the caller gave, or zeros. `lead` is its shape without the features."""
        name, shapes = type(self).__name__, [(*lead, self.proj_size or self.hidden_size)]
        shapes += [(*lead, self.hidden_size)] * (self._gates == 4)
        if hx is None:
            return tuple(input.new_zeros(shape) for shape in shapes)
        if self._gates == 4 and not (isinstance(hx, Sequence) and len(hx) == 2):
            raise ArgumentError(f"{name}'s state is a pair (h, c), of shapes {shapes[0]} and {shapes[1]}.")
        given = tuple(hx) if self._gates == 4 else (hx,)
        need_same_dtype(name, input, *given)
        for role, part, shape in zip("hc", given, shapes):
            if part.shape != shape:
                raise ShapeError(
                    f"{name} on an input of shape {input.shape} needs a state {role} of shape {shape}, but "
                    f"got {part.shape}. {meaning}"
                )
        return given

    def _describe(self, **usual: Any) -> str:
        return f"{self.input_size}, {self.hidden_size}{self._unusual(**usual)}".replace("'", "")


class RNNCellBase(_Recurrent):
    """One time step, for a loop of your own."""

    nonlinearity = "tanh"

    @checked
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, device, dtype)
        if not bias:
            self.bias_ih = self.bias_hh = None
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        """The new state, from a (batch, input_size) input and the old state, which is zeros by default."""
        self._check_input(input, ("batch",), ())
        state = self._first_state(hx, input, input.shape[:-1], "It has a row for each row of the input.")
        state = self._step(input, state, self._weights(""))
        return state if len(state) == 2 else state[0]

    def extra_repr(self) -> str:
        return self._describe(bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One step of a plain recurrent network: `h = cell(x, h)`."""

    _gates = 1

    @checked
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        need_choice("nonlinearity", nonlinearity, "tanh", "relu")
        super().__init__(input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = nonlinearity


class LSTMCell(RNNCellBase):
    """One step of an LSTM: `h, c = cell(x, (h, c))`."""

    _gates = 4


class GRUCell(RNNCellBase):
    """One step of a GRU: `h = cell(x, h)`."""

    _gates = 3


class RNNBase(_Recurrent):
    """Layers of cells. Each runs along the whole sequence, and its states are the next layer's inputs."""

    @checked
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self.num_layers, self.batch_first, self.dropout = num_layers, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._check_settings()
        for layer in range(num_layers):
            below = (proj_size or hidden_size) * len(self._suffixes(layer)) if layer else input_size
            for suffix in self._suffixes(layer):
                self._add_weights(suffix, below, device, dtype)
        self._flat_weights_names = list(self._parameters)  # PyTorch's name, which textbooks read
        self.reset_parameters()

    def _check_settings(self) -> None:
        need_fraction("The dropout probability", self.dropout)
        for name in ("bias", "batch_first"):
            if not isinstance(value := getattr(self, name), bool):
                raise TypeError(f"{name} must be True or False, not {value!r}. Pass the options by name.")
        if whole(self.num_layers, "num_layers") < 1:
            raise ArgumentError(f"num_layers must be at least 1, not {self.num_layers}.")
        if self.proj_size and (self._gates != 4 or not 0 < self.proj_size < self.hidden_size):
            raise ArgumentError(
                f"proj_size is for an LSTM, and lies between 0 and hidden_size, but {type(self).__name__} "
                f"got {self.proj_size} with hidden_size={self.hidden_size}."
            )
        if self.dropout and self.num_layers == 1:
            warnings.warn("dropout acts between layers, so with num_layers=1 it does nothing.", stacklevel=4)

    def _suffixes(self, layer: int) -> list[str]:
        """How the names of a layer's weights end, for each direction."""
        return [f"_l{layer}", f"_l{layer}_reverse"][: 2 if self.bidirectional else 1]

    @property
    def all_weights(self) -> list[list[Tensor]]:
        suffixes = (suffix for layer in range(self.num_layers) for suffix in self._suffixes(layer))
        return [[w for w in self._weights(suffix) if w is not None] for suffix in suffixes]

    def flatten_parameters(self) -> None:
        """PyTorch arranges the weights' memory for cuDNN here. These cells read them wherever they lie."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """The last layer's h at every step, and every layer's state after its last step."""
        if isinstance(input, PackedSequence):
            self._check_input(input.data, ("the steps of all sequences",))
            sizes = input.batch_sizes.tolist()
            first = _reordered(self._start(hx, input.data, sizes[:1]), input.sorted_indices)
            data, last = self._run_layers(input.data, first, sizes)
            output: Any = PackedSequence(data, *input[1:])
            last = _reordered(last, input.unsorted_indices)
        else:
            self._check_input(
                input, ("batch", "steps") if self.batch_first else ("steps", "batch"), ("steps",)
            )
            swap = self.batch_first and input.ndim == 3
            x = input.transpose(0, 1) if swap else input
            if not len(x):
                raise ShapeError(f"A sequence needs at least one step, but shape {input.shape} has none.")
            output, last = self._run_layers(x, self._start(hx, input, x.shape[1:-1]), None)
            output = output.transpose(0, 1) if swap else output
        return output, last if len(last) == 2 else last[0]

    def _start(self, hx: Any, input: Tensor, batch: Sequence[int]) -> State:
        meaning = (
            "It is (layers · directions, batch, features), even with batch_first. Check that "
            f"batch_first={self.batch_first} fits the input, and whether the last batch is smaller."
        )
        return self._first_state(hx, input, (self.num_layers * len(self._suffixes(0)), *batch), meaning)

    def _run_layers(self, x: Tensor, first: State, sizes: list[int] | None) -> tuple[Tensor, State]:
        last: list[State] = []
        for layer in range(self.num_layers):
            if layer:
                x = F.dropout(x, self.dropout, self.training)
            directions = []
            for suffix in self._suffixes(layer):
                with self._group(layer, suffix):
                    output, state = self._run(x, tuple(part[len(last)] for part in first), suffix, sizes)
                directions.append(output)
                last.append(state)
            x = cat(directions, -1) if self.bidirectional else directions[0]
        return x, tuple(stack(parts) for parts in zip(*last))

    def _group(self, layer: int, suffix: str) -> Any:
        """If there are several passes along the sequence, the visualizer draws each as a box."""
        if self.num_layers == 1 and not self.bidirectional:
            return contextlib.nullcontext()
        return Setting("scope", Scope(f"layer {layer}{' reversed' * ('reverse' in suffix)}", engine.scope))

    def _run(self, x: Tensor, state: State, suffix: str, sizes: list[int] | None) -> tuple[Tensor, State]:
        """One pass along the sequence. If it is packed, `sizes` says how many rows of x each step has."""
        weights, outputs, order = self._weights(suffix), [], -1 if "reverse" in suffix else 1
        for x_t in _steps(x, sizes, order):
            if x_t.shape[:-1] == state[0].shape[:-1]:
                state = new = self._step(x_t, state, weights)
            else:  # only the longest sequences reach this step, and the others keep their state
                new = self._step(x_t, tuple(part[: len(x_t)] for part in state), weights)
                state = tuple(cat([moved, part[len(x_t) :]]) for moved, part in zip(new, state))
            new[0].name = "h"
            outputs.append(new[0])
        return (cat if sizes else stack)(outputs[::order]), state

    def extra_repr(self) -> str:
        return self._describe(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )


def _steps(x: Tensor, sizes: list[int] | None, order: int) -> Iterable[Tensor]:
    """Each step's input, cut out only when its turn comes, so that the graph repeats step by step."""
    if sizes is None:
        return (x[t] for t in range(len(x))[::order])
    return (x[end - n : end] for n, end in list(zip(sizes, itertools.accumulate(sizes)))[::order])


def _reordered(state: State, order: Tensor | None) -> State:
    return state if order is None else tuple(part.index_select(1, order) for part in state)


class RNN(RNNBase):
    """A plain recurrent network: `outputs, h = rnn(x)`, where x is (steps, batch, input_size)."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **options: Any,
    ) -> None:
        need_choice("nonlinearity", nonlinearity, "tanh", "relu")
        super().__init__(input_size, hidden_size, num_layers, *args, **options)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory: `outputs, (h, c) = lstm(x)`, where x is (steps, batch, input_size)."""

    _gates = 4


class GRU(RNNBase):
    """Gated recurrent units: `outputs, h = gru(x)`, where x is (steps, batch, input_size)."""

    _gates = 3
