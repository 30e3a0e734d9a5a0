"""A linear op is a matrix, and its backward rule is that matrix's transpose. This lab measures both."""

from collections.abc import Callable
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ... import autograd
from ...arrays.dtypes import float64, get_default_dtype
from ...nn.functional import fold
from ...tensors.creation import zeros
from ...tensors.data import tensor
from ...tensors.tensor import Tensor
from .._numbers import counted, precise
from ._adjoint_picture import Measured, picture
from ._fields import InputError, as_array, check_size, numbers, text_field, typed
from ._lab import Lab, box, call
from ._linearity import measure

MOST_CELLS = 36
Function = Callable[..., Tensor]


class _Pair(NamedTuple):
    adjoint: str
    run: Function
    x: Any
    settings: dict[str, Any]
    # The range of each slider, from the shape of x and the other settings. Earlier ones limit later ones.
    ranges: dict[str, Callable[..., tuple[int, int]]]


def _scatter_add(x: Tensor, index: Tensor, size: int) -> Tensor:
    if len(index) != len(x):
        raise InputError(
            f"index needs an entry for each of x's {counted(len(x), 'cell')}, but has {len(index)}."
        )
    return zeros(size, *x.shape[1:], dtype=x.dtype).index_add(0, index, x)


def _fold(x: Tensor, stride: int) -> Tensor:
    if x.ndim != 2:
        raise InputError("fold takes a window in each row of x. Put ; between the rows, as in 1 2; 3 4.")
    windows, kernel = x.shape
    return fold(x.T[None], (1, (windows - 1) * stride + kernel), (1, kernel), stride=(1, stride)).flatten()


_PAIRS = {
    "pad": _Pair(
        "narrow", lambda x, start, extent: x.pad(-1, start, extent), [1, 2, 3],
        {"start": 1, "extent": 6},
        {"extent": lambda n, s: (n[-1], n[-1] + 6), "start": lambda n, s: (0, s["extent"] - n[-1])},
    ),
    "narrow": _Pair(
        "pad", lambda x, start, length: x.narrow(-1, start, length), [1, 2, 3, 4, 5, 6],
        {"start": 1, "length": 3},
        {"length": lambda n, s: (1, n[-1]), "start": lambda n, s: (0, n[-1] - s["length"])},
    ),
    "sum": _Pair(
        "broadcast", lambda x, axis: x.sum(axis), [[1, 2, 3], [4, 5, 6]], {"axis": 0},
        {"axis": lambda n, s: (0, len(n) - 1)},
    ),
    "broadcast": _Pair(
        "sum", lambda x, copies: x.broadcast_to((copies, *x.shape)), [1, 2, 3], {"copies": 2},
        {"copies": lambda n, s: (1, 4)},
    ),
    "gather": _Pair("scatter-add", lambda x, index: x[index], [5, 6, 7, 8], {"index": [2, 0, 2, 3, 2]}, {}),
    "scatter_add": _Pair(
        "gather", _scatter_add, [1, 2, 3, 4, 5], {"index": [2, 0, 2, 3, 2], "size": 4},
        {"size": lambda n, s: (1, 10)},
    ),
    "unfold": _Pair(
        "fold", lambda x, kernel, stride: x.unfold(-1, kernel, stride), [1, 2, 3, 4],
        {"kernel": 2, "stride": 1},
        {"kernel": lambda n, s: (1, n[-1]), "stride": lambda n, s: (1, 4)},
    ),
    "fold": _Pair("unfold", _fold, [[1, 2], [3, 4], [5, 6]], {"stride": 1}, {"stride": lambda n, s: (1, 4)}),
}  # fmt: skip


def adjoint(
    op: str | Function = "pad",
    x: Any = None,
    y: Any = None,
    *,
    backward: Function | None = None,
    **settings: Any,
) -> "Adjoint":
    """Show a linear op and its adjoint: both directions, both matrices, and ⟨Ax, y⟩ = ⟨x, Aᵀy⟩.

    op: "pad", "narrow", "sum", "broadcast", "gather", "scatter_add", "unfold", "fold", or a function of x.
    backward: a function of y to test as the adjoint, in place of the engine's backward pass.
    settings: where the op's controls start, such as `start=1, extent=6` for "pad".
    """
    return Adjoint(op, x, y, backward, settings)


def _pair(op: Any, x: Any) -> tuple[str, _Pair]:
    if callable(op):
        if x is None:
            raise TypeError("Give your function an input too, as in labs.adjoint(f, [1, 2, 3]).")
        name = getattr(op, "__name__", type(op).__name__).replace("<lambda>", "f")
        return name, _Pair("its gradient rule", op, x, {}, {})
    if not isinstance(op, str) or op not in _PAIRS:
        raise ValueError(f"The adjoint lab has no op {op!r}. Pass a function, or one of {', '.join(_PAIRS)}.")
    return op.replace("_", "-"), _PAIRS[op]


class Adjoint(Lab):
    """`matrix` is measured going forward, and `transpose` going back. `products` is (⟨Ax, y⟩, ⟨x, Aᵀy⟩).

    `holds` says that the op is linear, and that going back is its transpose.
    """

    def __init__(self, op: Any, x: Any, y: Any, backward: Function | None, settings: dict[str, Any]) -> None:
        self._name, self._pair = _pair(op, x)
        if unknown := settings.keys() - self._pair.settings.keys():
            known = ", ".join(self._pair.settings) or "none"
            raise TypeError(f"{self._name} has no setting {min(unknown)!r}. Its settings: {known}.")
        start = as_array(self._pair.x if x is None else x, "x")
        check_size("x", start.size, MOST_CELLS)
        self.matrix = self.transpose = np.zeros((0, 0))
        self.products, self.holds = (np.nan, np.nan), False
        self._backward, self._shape = backward, start.shape
        self._dtype = x.dtype if isinstance(x, Tensor) and x.is_floating_point() else get_default_dtype()
        if not callable(op) and backward is None:  # the user's functions may have weights of their own dtype
            self._dtype = float64
        self._x, self._y = (
            text_field("x", typed(start)),
            text_field("y", "" if y is None else typed(as_array(y, "y"))),
        )
        self._fitted: tuple[int, ...] | None = None  # the shape that y was last made to fit
        self._typed_y: dict[tuple[int, ...], np.ndarray] = {}  # by the shape it was typed for, latest last
        self._made_up = ""  # what the lab itself last put in y's box
        self._controls = {name: self._control(name, settings.get(name)) for name in self._pair.settings}
        self._asked = {name: value for name, value in settings.items() if name in self._pair.ranges}
        # The sliders as the user set them, before any was pushed aside.
        self._wanted = {name: self._controls[name].value for name in self._pair.ranges}
        fields = [self._x, self._y, *self._controls.values()]
        self._other = "your adjoint" if backward else self._pair.adjoint
        super().__init__(f"Adjoints: {self._name} and {self._other}", [box("tl-controls", *fields)])
        self._fit_sliders(start.shape or (1,))
        self._asked = {}
        for name in self._wanted:
            self._controls[name].observe(self._slid, "value")
        self._watch(*fields)
        self._start()

    def _control(self, name: str, value: Any) -> Any:
        value = self._pair.settings[name] if value is None else value
        if name == "index":
            return text_field(name, typed(as_array(value, name)))
        if not isinstance(value, int | np.integer):
            raise TypeError(f"{name} must be a whole number, not {value!r}.")
        return ipywidgets.IntSlider(value, min=min(value, 0), max=max(value, 1), description=name)

    def _slid(self, change: Any) -> None:
        if not self._held:
            self._wanted[change["owner"].description] = change["new"]

    def _fit_sliders(self, shape: tuple[int, ...]) -> None:
        """Keep each slider to the values that make sense. One that was pushed aside returns when it can."""
        for name, limits in self._pair.ranges.items():
            slider = self._controls[name]
            low, high = limits(shape, {key: control.value for key, control in self._controls.items()})
            if name in ("extent", "copies", "size", "stride"):  # no value is too high for these
                high = max(high, self._wanted[name])
            if not low <= self._asked.get(name, low) <= high:
                raise ValueError(
                    f"With x of shape {shape}, {name} must be from {low} to {high}, not {slider.value}."
                )
            slider.min = min(slider.min, low)
            slider.max, slider.min = high, low
            slider.value = min(max(self._wanted[name], low), high)

    def _settings(self) -> dict[str, Any]:
        settings = {name: control.value for name, control in self._controls.items()}
        if "index" in settings:
            index = numbers(settings["index"], "index", MOST_CELLS)
            if index.ndim != 1 or (index % 1).any() or abs(index).max() > 1e9:
                raise InputError("index must be one row of whole numbers, such as 2 0 2.")
            settings["index"] = tensor(index.astype(np.int64))
        return settings

    def _read_y(self, shape: tuple[int, ...]) -> np.ndarray:
        """When the result changes shape, y follows it. What was typed for a shape comes back with it."""
        size = int(np.prod(shape))
        check_size("The result", size, MOST_CELLS)
        y = numbers(self._y.value, "y", MOST_CELLS).ravel() if self._y.value.strip() else np.zeros(0)
        if not y.size:
            self._typed_y.clear()
        elif self._y.value != self._made_up:
            typed_for = shape if self._fitted is None else self._fitted
            self._typed_y.pop(typed_for, None)
            self._typed_y[typed_for], self._made_up = y, ""
        if not y.size or self._fitted not in (None, shape):
            y = self._typed_y.get(shape, next(reversed(self._typed_y.values()), np.zeros(0)))
            y = np.concatenate([y, (np.arange(size) * 3 + 1)[y.size :] % 7 + 1])[:size]
            self._y.value = self._made_up = typed(y.reshape(shape))
        self._fitted = shape
        if y.size != size:
            raise InputError(
                f"A x has {counted(size, 'cell')}, but y has {y.size}. Make them match, or empty y's box."
            )
        return y.reshape(shape)

    def _draw(self) -> str:
        self.products, self.holds = (np.nan, np.nan), False
        x = numbers(self._x.value, "x", MOST_CELLS)
        if len(self._shape) not in (1, 2) and x.size == np.prod(self._shape) and not self._pair.settings:
            x = x.reshape(self._shape)  # a box can only spell rows and columns
        self._fit_sliders(x.shape)
        settings = self._settings()

        def run(x: np.ndarray) -> tuple[Tensor, Tensor]:
            leaf = tensor(x, dtype=self._dtype, requires_grad=True)
            return leaf, call(lambda: self._pair.run(leaf.clone(), **settings))

        def forward(x: np.ndarray) -> np.ndarray:
            return as_array(run(x)[1], "The result").astype(float)

        def backward(y: np.ndarray) -> np.ndarray:
            if self._backward:
                found = call(self._backward, tensor(y, dtype=self._dtype))
                if found.shape != x.shape:
                    raise InputError(f"Your adjoint must give x's shape {x.shape}, not {found.shape}.")
            else:
                leaf, result = run(x)
                if not result.requires_grad:
                    raise InputError(
                        "The result has no gradient. Check for detach(), .item() or NumPy on the way."
                    )
                (found,) = autograd.grad(result, leaf, tensor(y, dtype=result.dtype), materialize_grads=True)
            return as_array(found, "The adjoint").astype(float)

        ax = forward(x)
        y = self._read_y(ax.shape)
        going = measure(forward, x, ax.size, self._dtype.dtype)
        returning = measure(backward, y, x.size, self._dtype.dtype)
        found = Measured(x, ax, y, backward(y), going, returning, self._dtype.dtype)
        self.matrix, self.transpose = going.matrix, returning.matrix
        self.products, self.holds = found.products(), found.holds()
        return picture(found, self._name, self._other)

    def __repr__(self) -> str:
        left, right = map(precise, self.products)
        return self.error or f"{self._title}\n  <Ax, y> = {left}, <x, A'y> = {right}\nA =\n{self.matrix}"
