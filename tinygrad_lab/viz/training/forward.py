"""One forward pass, read as layers: a value belongs to the last layer whose weights went into it.

So `F.relu(self.fc(x))` and `Sequential(Linear, ReLU)` read alike, and both blame the linear layer.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays.devices import Array, Shape, to_device, xp
from .readings import Flat, Step

_SAMPLE_CELLS = 100_000  # of one activation; past this, only some of the examples are read
_DEAD_SHARE = 0.005  # of a negative input. A unit that passes less is dead; LeakyReLU passes 0.01
_CERTAIN = 0.995  # a softmax with this much in one place has 2% of its steepest slope


@dataclass(eq=False)
class Call:
    """One op of the pass. `flat` says where an activation function has no slope: {kind: mask}."""

    name: str
    inputs: list["Call | None"]
    arrays: Sequence[Array]
    output: Array
    layers: list[str]  # those whose parameters are among its operands
    flat: Callable[[Array, Array], dict[str, np.ndarray]] | None

    use: "Call | None" = None  # the latest op, up to this one, that applied a layer's weights to data
    time: int = 0

    @property
    def layer(self) -> str | None:
        return self.use.layers[0] if self.use else None


def norm(array: Array) -> float:
    if array.dtype.itemsize >= 4:
        square = float(xp(array).vdot(array, array))
        if 1e-30 < square < 1e30:
            return math.sqrt(square)
    wide = array.astype(float)  # in float32, 1e-23 squared would be 0
    return math.sqrt(float(xp(wide).vdot(wide, wide)))


def rms(arrays: Sequence[Array]) -> float:
    return math.hypot(*map(norm, arrays)) / math.sqrt(sum(array.size for array in arrays) or 1)


def is_finite(array: Array) -> bool:
    return array.dtype.kind != "f" or bool(xp(array).isfinite(array).all())


def measure(calls: list[Call], shapes: Mapping[str, Shape], step: Step) -> None:
    """Fill in a step's activations. `calls` are oldest first, and `shapes` are the layers' weights'."""
    uses = _find_uses(calls)
    hidden: set[Call | None] = set()  # values that a later layer reads
    for call in reversed(calls):
        if call.use is call or call in hidden:
            hidden.update(call.inputs)
    for layer, call in uses.items():
        step.activations[layer] = rms([_some_rows(call.output)])
        step.batch = len(call.output) if call.output.ndim > 1 else 1
    step.dead, step.saturated = {}, {}
    for call in calls:
        if call.flat and call.use and call.output.size:
            layer = call.use.layers[0]
            for kind, mask in call.flat(_some_rows(call.arrays[0]), _some_rows(call.output)).items():
                found = step.dead if kind == "dead" else step.saturated
                found[layer] = _joined(found.get(layer), _flat(mask, shapes[layer], call not in hidden))
    known = step.dead.keys() | step.saturated.keys()
    for call in calls:
        if call.use and call.use is not call and (layer := call.use.layers[0]) not in known:
            if _is_softmax(call):
                mask = to_device(_some_rows(call.output).max(-1, keepdims=True) > _CERTAIN, "cpu")
                step.saturated[layer] = _flat(mask, shapes[layer], call not in hidden)
            elif call in hidden and _is_rectified(call.use.output, call.output):
                x, y = _some_rows(call.use.output), _some_rows(call.output)
                step.dead[layer] = _flat(to_device(abs(y) < -_DEAD_SHARE * x, "cpu"), shapes[layer], False)
            elif call in hidden and _is_clipped(call.use.output, call.output):
                mask = to_device(_some_rows(call.use.output) != _some_rows(call.output), "cpu")
                step.saturated[layer] = _flat(mask, shapes[layer], False)
    step.broken = _first_broken(calls[-1]) if calls else None
    for call in calls:
        call.use = None  # a call that refers to itself would keep its arrays until the next collection


def _find_uses(calls: list[Call]) -> dict[str, Call]:
    """Give each call its `use`, and return each layer's last one."""
    uses = {}
    for time, call in enumerate(calls):
        inputs, call.time = [x for x in call.inputs if x is not None], time
        call.layers += [x.layers[0] for x in inputs if x.layers and not x.use]  # such as w.T
        earlier = [x.use for x in inputs if x.use]
        has_data = earlier or len(call.layers) < sum(x.ndim > 0 for x in call.arrays)
        is_penalty = earlier and not call.output.shape  # as in loss + (w * w).sum()
        if call.layers and has_data and not is_penalty:
            call.use = uses[call.layers[0]] = call
        elif earlier:
            call.use = max(earlier, key=lambda use: use.time)
    return uses


def _is_rectified(x: Array, y: Array) -> bool:
    """GELU, SiLU or a home-made ReLU is known by its values: they are within |x| / 2 of max(x, 0)."""
    if x.shape != y.shape or x.ndim < 2:
        return False
    x, y = x[:2], y[:2]
    return bool((x < 0).any() and (abs(y - x.clip(0, None)) <= abs(x) / 2).all())


def _is_clipped(x: Array, y: Array) -> bool:
    """So is a hard tanh: it is x, held at a bound on each side of 0."""
    if x.shape != y.shape or x.ndim < 2 or not x.size:
        return False
    x, y = x[:8], y[:8]
    low, high = y.min(), y.max()
    return bool(x.min() < low < 0 < high < x.max() and (y == x.clip(low, high)).all())


def _is_softmax(call: Call) -> bool:
    """So is a softmax: it turns each row into shares of 1."""
    x, y = call.arrays[0], call.output
    if len(call.arrays) > 1 or x.shape != y.shape or y.ndim < 2 or y.shape[-1] < 3 - (y.ndim == 2):
        return False  # half the rows of causal attention over two tokens have only one choice
    x, y = x[:2], y[:2]
    return bool(y.size and (abs(y.sum(-1) - 1) < 1e-3).all() and y.min() >= 0 and (x != y).any())


def _some_rows(array: Array) -> Array:
    stride = min(array.size // _SAMPLE_CELLS, len(array) // 8) if array.ndim > 1 else 0
    return array[:: stride | 1] if stride > 1 else array  # odd, in case the examples alternate in class


def _flat(mask: np.ndarray, weight: Shape, is_output: bool) -> Flat:
    """A unit is a channel (axis 1) after a convolution or a batch norm, and else a place on the last axis."""
    mask = np.atleast_2d(mask)
    is_norm = len(weight) == 1 and (mask.ndim > 3 or weight[0] == mask.shape[1] != mask.shape[-1])
    axis = 1 if len(weight) > 2 or is_norm else mask.ndim - 1
    units = np.asarray(mask.all(tuple(k for k in range(mask.ndim) if k != axis)))
    return Flat(np.count_nonzero(mask) / mask.size, units, mask.size // len(units), is_output)


def _joined(old: Flat | None, new: Flat) -> Flat:
    """A layer may be used many times, as in an RNN."""
    if old is None or len(old.units) != len(new.units):
        return new
    rows = old.rows + new.rows
    cells = (old.cells * old.rows + new.cells * new.rows) / rows
    return Flat(cells, old.units & new.units, rows, old.is_output and new.is_output)


def _first_broken(loss: Call) -> tuple[str, str] | None:
    """Follow NaN or infinity back from the loss. One that never gets there, as a mask's −∞, is harmless."""
    call: Call | None = loss
    culprit = None
    while call is not None and not is_finite(call.output):
        culprit = call
        call = next((x for x, array in zip(call.inputs, call.arrays) if not is_finite(array)), None)
    if culprit is None:
        return None
    is_given = not all(map(is_finite, culprit.arrays))
    return culprit.layer or "", f"the {'data given to' if is_given else 'result of'} {culprit.name}"
